"""Synth-1D and Synth-2D of the viloss paper's appendix."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from lossbook.data.split import Split
from lossbook.inputs import Floats

ROWS = {1: 300, 2: 1000}
#: The paper gives none of these. The chapter on the synthetic sets shows how they follow from its figures.
CENTRE, SPREAD, NOISE, CORRUPTED = 0.35, {1: 0.7, 2: 0.25}, 0.01, 0.05


def law(x: Floats) -> Floats:
    """The true target of features (rows, 1) or (rows, 2). The paper's x_3 is read as x_2."""
    if x.shape[1] == 1:
        return x**6 + 0.3
    return -x[:, :1] + x[:, 1:] ** 6 + x[:, 1:] ** 3 + 0.3


def synth(
    dimensions: int,
    seed: int,
    *,
    spread: float | None = None,
    noise: float = NOISE,
    corrupted: float = CORRUPTED,
    corruption: Literal["replaced", "shifted"] = "replaced",
) -> Split:
    """Draw Synth-1D or Synth-2D. The test targets are noisy but never corrupted.

    Features are Gaussian with sd `spread`, cut to (0, 1). A `corrupted` share of the training targets is
    replaced by a uniform draw from the law's range, or shifted up or down by as much as half that range.
    """
    if not 0 <= corrupted <= 1:
        raise ValueError(f"corrupted must be a share from 0 to 1, but it is {corrupted!r}")
    spread = SPREAD[dimensions] if spread is None else spread
    rng = np.random.default_rng([seed, dimensions, 0])
    low, high = ndtr((np.array([0, 1]) - CENTRE) / spread)
    x = CENTRE + spread * ndtri(rng.uniform(low, high, size=(ROWS[dimensions], dimensions)))
    truth = law(x)
    split = Split.of(x, truth + noise * rng.normal(size=truth.shape))
    draw = np.ptp(truth) * rng.uniform(size=split.y.shape)
    wrong = {"shifted": split.y + draw - np.ptp(truth) / 2, "replaced": truth.min() + draw}[corruption]
    is_wrong = rng.permutation(len(split.y)) < round(corrupted * len(split.y))
    return replace(split, y=np.where(is_wrong[:, None], wrong, split.y))
