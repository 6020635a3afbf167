"""Synth-1D and Synth-2D of the viloss paper's appendix."""

from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from lossbook.data.split import Data
from lossbook.inputs import Floats


def law(X: Floats) -> Floats:
    """The true target of features (rows, 1) or (rows, 2). The paper's x_3 is read as x_2."""
    if X.shape[1] == 1:
        return X**6 + 0.3
    return -X[:, :1] + X[:, 1:] ** 6 + X[:, 1:] ** 3 + 0.3


def synthetic(
    seed: int = 0,
    *,
    dimensions: Literal[1, 2] = 1,
    centre: float = 0.35,
    spread: float = 0.25,
    noise: float = 0.01,
    corrupted: float = 0.05,
    shift: float | None = None,
    corrupt_test: bool = False,
) -> Data:
    """Draw Synth-1D (300 rows) or Synth-2D (1,000), of which 70% train. The paper gives none of the options.

    Features are Gaussian around `centre` with sd `spread`, cut to (0, 1). Targets have Gaussian `noise`.
    A `corrupted` share of the training targets, and with `corrupt_test` of the test targets too, is moved up
    or down by as much as `shift`. Without a `shift`, they are replaced by uniform draws from the law's range.
    """
    if dimensions not in (1, 2) or not 0 <= corrupted <= 1 or spread <= 0:
        raise ValueError(
            "dimensions must be 1 or 2, corrupted a share from 0 to 1 and spread positive, "
            f"but they are {dimensions!r}, {corrupted!r} and {spread!r}"
        )
    rng = np.random.default_rng([seed, dimensions, 0])
    low, high = ndtr((np.array([0, 1]) - centre) / spread)
    X = centre + spread * ndtri(rng.uniform(low, high, size=({1: 300, 2: 1000}[dimensions], dimensions)))
    truth = law(X)
    data = Data.split(X, truth + noise * rng.normal(size=truth.shape), seed=None)

    def spoilt(y: Floats) -> Floats:
        draw = rng.uniform(size=y.shape)
        wrong = truth.min() + np.ptp(truth) * draw if shift is None else y + shift * (2 * draw - 1)
        return np.where((rng.permutation(len(y)) < round(corrupted * len(y)))[:, None], wrong, y)

    return Data(data.X, spoilt(data.y), data.X_test, spoilt(data.y_test) if corrupt_test else data.y_test)
