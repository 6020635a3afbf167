"""The paper's loop: fit a network with the log-cosh loss, set aside the rows near it, and repeat on the rest.

The paper leaves the distance threshold and the stopping rule open; the constants below are our choices.
"""

import numpy as np
import torch
from scipy.special import ndtri  # the Gaussian quantile function

from lossbook.branches.curve import Curve
from lossbook.branches.mixture import LEAST_NOISE, TAILS, Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.search import MOST_BRANCHES, ROWS_PER_BRANCH
from lossbook.branches.shares import Shares
from lossbook.inputs import Floats
from lossbook.losses import log_cosh

REACH = 3.0  # a row belongs to a curve within this many standard deviations of the noise
LEFTOVER = 0.04  # "no relevant data remains" once fewer than this share of the rows is unclassified
LOSS_SCALE = 0.05  # in standard deviations of y: log-cosh follows a branch only if this is far below the gap


def peel(data: Sample, n_branches: int | None, rng: np.random.Generator) -> Mixture:
    """Return the curves in the order in which they were peeled off; `None` goes on until few rows remain."""
    curves, noises, sizes, rest = [], [], [], data
    for _ in range(n_branches or MOST_BRANCHES):
        curve = log_cosh_fit(rest, rng)
        distance = np.abs(rest.y - curve(rest.x))
        noise = inlier_noise(distance)
        curves.append(curve)
        noises.append(noise)
        sizes.append(np.sum(distance <= REACH * noise))
        rest = rest[distance > REACH * noise]
        if len(rest) < (2 if n_branches else max(LEFTOVER * len(data), ROWS_PER_BRANCH)):
            break
    shares = Shares.constant(np.array(sizes) / sum(sizes), data.terms)
    return Mixture(tuple(curves), np.array(noises), shares, span=1.0, tail=TAILS[-1])


def log_cosh_fit(data: Sample, rng: np.random.Generator, scale: float = LOSS_SCALE) -> Curve:
    """Minimise log-cosh by reweighted least squares: a row's weight is the loss's slope over its residual."""
    curve = Mixture.start(data, np.ones((1, len(data))), [Curve.bendable(data.x, 1, rng)], steps=5).curves[0]
    for _ in range(60):
        residual = torch.from_numpy(np.abs(data.y - curve(data.x)) + 1e-6)
        slope = torch.func.grad(lambda r: log_cosh(r, torch.zeros_like(r), scale=scale).sum())(residual)
        # Dividing by the mean of slope * residual puts the loss on the scale of a log likelihood.
        precision = slope / residual / (slope * residual).mean().clamp(min=LEAST_NOISE**2)
        curve = curve.improved(data.x, data.y, precision.numpy())
    return curve


def inlier_noise(distance: Floats) -> float:
    """The noise of the rows near the curve, judged from the nearest quarter, then from all in reach."""
    noise = np.quantile(distance, 0.25) / ndtri(0.625)
    for _ in range(10):
        noise = max(np.median(distance[distance <= REACH * noise]) / ndtri(0.75), LEAST_NOISE)
    return float(noise)
