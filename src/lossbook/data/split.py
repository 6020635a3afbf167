"""Training and test rows, and the windows of a time series."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lossbook.inputs import Floats

TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Split:
    """Features (rows, features) or (rows, steps, features) and targets (rows, outputs), unscaled."""

    x: Floats
    y: Floats
    x_test: Floats
    y_test: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, share: float = TRAINING_SHARE, shuffle: int | None = None) -> "Split":
        """The first `share` of the rows train: in their order, or shuffled with the seed `shuffle`."""
        if shuffle is not None:
            order = np.random.default_rng([shuffle, 3]).permutation(len(x))
            x, y = x[order], y[order]
        cut = round(share * len(x))
        return cls(x[:cut], y[:cut], x[cut:], y[cut:])


def windows(x: Floats, y: Floats, steps: int) -> tuple[Floats, Floats]:
    """Pair each run of `steps` feature rows with the target at its last step. No target enters a window."""
    return sliding_window_view(x, steps, axis=0).transpose(0, 2, 1), y[steps - 1 :]


def last_step(x: Floats) -> Floats:
    """The features that VILoss grids: a window's last step, or a plain row."""
    return x[:, -1] if x.ndim == 3 else x
