"""What a perfect learner would predict under each loss, and experiments that hold networks to that."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from scipy.optimize import elementwise
from scipy.stats import norm

from lossbook.data.branch_sets import ONE_DIMENSION, parallel
from lossbook.experiments.branches_fit import (
    LOG_COSH,
    MAE,
    MSE,
    Rival,
    Training,
    curves,
    loss_of,
    train,
    two,
)
from lossbook.experiments.store import Tables, experiment
from lossbook.inputs import Floats

#: A log-cosh whose scale is far below the gap of the parallel laws.
SHARP = ("log-cosh", 0.01)
THREE_LAWS = ((0.6, 0.2, 0.2), (0.3, 0.4, 0.3), (0.4, 0.3, 0.3), (0.45, 0.2, 0.35))
_NOISE_QUANTILES = norm.ppf((np.arange(256) + 0.5) / 256)


def optimum(rival: Rival, laws: Floats, shares: Sequence[float], noise: float = 0.0) -> Floats:
    """At each point, the prediction of least expected loss, given the laws' values there as (laws, points).

    The losses are convex, so it is the root of the expected slope. Gaussian noise enters by its quantiles.
    """
    loss, weights = loss_of(rival), torch.tensor(shares, dtype=torch.float64)[:, None, None]
    offsets = noise * _NOISE_QUANTILES if noise else np.zeros(1)

    def expected_slope(guess: Floats, *values: Floats) -> Floats:
        targets = torch.tensor(np.stack(values)[..., None] + offsets)
        prediction = torch.tensor(guess, requires_grad=True)
        expected = (weights * loss(prediction[:, None].expand_as(targets), targets)).sum()
        return torch.autograd.grad(expected, prediction)[0].numpy()

    margin = 1 + 4 * noise
    bracket = (laws.min(axis=0) - margin, laws.max(axis=0) + margin)
    return elementwise.find_root(expected_slope, bracket, args=tuple(laws), tolerances={"xatol": 1e-9}).x


@experiment()
def branches_optimum(seeds: int, steps: int) -> Tables:
    """Five losses on the 1-D set; then, on parallel laws, the phase diagram, noise, and three laws."""
    training = Training(steps)
    rivals = [MSE, MAE, LOG_COSH, ("log-cosh", 100.0), ("Huber", 50.0)]
    laid_over = curves(*train(ONE_DIMENSION, two([0.6]), rivals, seeds, training), 0)
    scales = [("log-cosh", 1 / ratio) for ratio in (0.25, 1, 4, 20, 100)]
    phase, _ = train(parallel(2), two((0.55, 0.6, 0.7, 0.9)), scales, seeds, training)
    noisy = [
        train(parallel(2, noise), two((0.6, 0.8)), [SHARP], seeds, training)[0].assign(noise=noise)
        for noise in (0.05, 0.1, 0.2, 0.4)
    ]
    three, on_grid = train(parallel(3, 0.02), THREE_LAWS, [SHARP], seeds, training)
    tables = {"curves": laid_over, "phase": phase, "noise": pd.concat(noisy), "three": three}
    return tables | {"three_curves": curves(three, on_grid, 2)}
