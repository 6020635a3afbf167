"""Laws that are alike: the model for groups that overlap, or have few rows.

Free curves then follow the shape of the noise rather than the groups. But real groups, such as sexes or
species, tend to have nearly parallel laws, like noises and like shares, and to differ a little in x too.
"""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans, vq

from lossbook.branches.curve import LINE_VARIANCE, MOST_BENT_FEATURES, Curve
from lossbook.branches.mixture import LEAST_NOISE, TAILS, TAME, Mixture, least_squares
from lossbook.branches.sample import Sample
from lossbook.branches.shares import Shares
from lossbook.branches.starts import STRAY_DENSITY, bands
from lossbook.inputs import Floats

SLOPE_VARIANCE = 0.03  # prior variance of a law's slope about the common one, on standardised data
# Priors as imagined rows: each law has some with the common noise, and some more for its share; and the
# clouds in x have some with the table's spread, so that they cannot collapse onto the levels of a category.
NOISE_ROWS, SHARE_ROWS, SPREAD_ROWS = 10, 10, 2
PLAINER = 5.0  # the evidence by which a freer model must lead, since it also gains from misshapen noise
ROUNDS = 15


def alike(data: Sample, mean: Curve, count: int) -> Mixture:
    """The best of a few starts; `mean` is the least-squares curve through all rows."""
    line, _ = least_squares(Curve.straight(data.x), data, np.ones(len(data)), 1)
    # If the groups differ in x, the line through all rows runs through each. Then try y, and clouds of rows.
    starts = bands(data.y - line(data.x), count), bands(data.y, count), _clouds(data, count)
    fits = [_fitted(data, line, start) for start in starts]
    if mean.outer.size:
        fits.append(_fitted(data, mean, bands(data.y - mean(data.x), count)))
    return max(fits, key=lambda fit: fit.evidence - PLAINER * bool(fit.curves[0].outer.size))


def _clouds(data: Sample, count: int) -> Floats:
    """Membership of k-means clusters of the features and the target: shape (count, rows)."""
    points = np.vstack([data.x[1:], data.y]).T.clip(-TAME, TAME)
    cloud = vq(points, kmeans(points, count, iter=3, rng=0)[0])[0]
    return (cloud == np.arange(count)[:, None]).astype(float)


def _fitted(data: Sample, base: Curve, membership: Floats) -> Mixture:
    """Fit laws that all have the bends of `base`, and nearly the same straight part, by EM."""
    x, target, count = data.x.astype(float), (data.y - base(data.x)).clip(-TAME, TAME), len(membership)
    slopes = np.diag(np.arange(len(x)) > 0) / SLOPE_VARIANCE
    prior = np.kron(np.eye(count) - 1 / count, slopes) + np.eye(count * len(x)) / LINE_VARIANCE
    variance = np.full((count, 1), target.var() + LEAST_NOISE**2)
    for _ in range(ROUNDS):
        weighted = (membership / variance)[:, None] * x
        gram = np.einsum("kl,kij->kilj", np.eye(count), weighted @ x.T).reshape(prior.shape)
        lines = np.linalg.solve(gram + prior, (weighted @ target).ravel()).reshape(count, -1)
        squares, sizes = (target - lines @ x) ** 2, membership.sum(axis=1, keepdims=True)
        own = np.sum(membership * squares, axis=1, keepdims=True)
        variance = (own + NOISE_ROWS * own.sum() / len(data)) / (sizes + NOISE_ROWS) + LEAST_NOISE**2
        shares = _shares(data, membership)
        density = shares(data.terms) * np.exp(-squares / (2 * variance)) / np.sqrt(variance)
        membership = density / (density.sum(axis=0) + STRAY_DENSITY)
    curves = tuple(replace(base, line=base.line + line) for line in lines)
    model = Mixture(curves, np.sqrt(variance[:, 0]), shares, data.span, data.grain, tail=TAILS[-1])
    shared = (count - 1) * base.price  # the common bends are paid for once
    return replace(model, evidence=model.refined(data, 0).evidence + shared)


def _shares(data: Sample, membership: Floats) -> Shares:
    """The shares if each law's rows form a Gaussian cloud in x, all of one shape (linear discriminants)."""
    x = data.terms[1 : min(len(data.x), 1 + MOST_BENT_FEATURES)]
    sizes = membership.sum(axis=1, dtype=float) + 1
    centres = membership @ x.T / sizes[:, None]
    scatter = x @ x.T - centres.T * sizes @ centres + SPREAD_ROWS * np.eye(len(x))
    slopes = np.linalg.solve(scatter / len(data), centres.T).T
    weights = np.zeros((len(sizes), len(data.terms)))
    weights[:, 0] = np.log(sizes + SHARE_ROWS) - np.sum(slopes * centres, axis=1) / 2
    weights[:, 1 : 1 + len(x)] = slopes
    return Shares(sizes / sizes.sum(), weights, price=slopes[1:].size / 2)  # what they gain by chance
