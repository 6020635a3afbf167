"""Laws that are alike: the model for groups that overlap, or have few rows.

Free curves then follow the shape of the noise rather than the groups. But real groups, such as sexes or
species, tend to have nearly parallel laws, like noises and like shares, and to differ a little in x too.
These are priors, which enough rows overrule.
"""

from dataclasses import replace

import numpy as np

from lossbook.branches.curve import LINE_VARIANCE, MOST_BENT_FEATURES, Curve
from lossbook.branches.mixture import LEAST_NOISE, TAILS, TAME, Mixture, least_squares
from lossbook.branches.sample import Sample
from lossbook.branches.shares import Shares, softmax_shares
from lossbook.inputs import Floats

SLOPE_VARIANCE = 0.03  # prior variance of a law's slope about the common one, on standardised data
# Priors as imagined rows: each law has some with the common noise, and some more for its share; and the
# clouds in x have some with the table's spread, so that they cannot collapse onto the levels of a category.
NOISE_ROWS, SHARE_ROWS, SPREAD_ROWS = 10, 10, 2
STRAY_DENSITY = 1e-3  # stands for the outliers, so that far rows pull no line
PLAINER = 5.0  # the evidence by which a freer model must lead, since it also gains from misshapen noise
FIRST_VARIANCE = 0.1  # of the noise: so small that each line starts near its own rows
ROUNDS = 15


def alike(data: Sample, mean: Curve, count: int) -> Mixture:
    """Straight laws, or laws with the bends of `mean`, the least-squares curve through all rows."""
    line, _ = least_squares(Curve.straight(data.x), data, np.ones(len(data)), 1)
    # If the groups differ in x, the line through all rows runs through both, and only y tells them apart.
    straight = shifted(line, data, np.array([bands(data.y - line(data.x), count), bands(data.y, count)]))
    if not mean.outer.size:
        return straight
    bent = shifted(mean, data, bands(data.y - mean(data.x), count)[None])
    return bent if bent.evidence > straight.evidence + PLAINER else straight


def shifted(base: Curve, data: Sample, membership: Floats, clouds: int = MOST_BENT_FEATURES) -> Mixture:
    """Fit laws that are `base` plus a line each, by EM from many starts at once; return the best.

    `membership` has the shape (starts, laws, rows). The laws' rows may differ in the first `clouds` features.
    """
    x, target, count = data.x, (data.y - base(data.x)).clip(-TAME, TAME), membership.shape[1]
    products = (x[:, None] * x).reshape(len(x) ** 2, -1).T.astype(float)
    pull = (np.arange(len(x)) > 0) / SLOPE_VARIANCE
    lines, variance = np.zeros((1, 1, len(x))), np.full(1, FIRST_VARIANCE)
    for _ in range(ROUNDS):
        weight = membership / variance
        gram = (weight @ products).reshape(-1, count, len(x), len(x)) + np.diag(pull + 1 / LINE_VARIANCE)
        aim = weight @ (x * target).T + pull * lines.mean(axis=1, keepdims=True)
        lines = np.linalg.solve(gram, aim[..., None])[..., 0]
        squares, sizes = (target - lines @ x) ** 2, membership.sum(axis=2, keepdims=True) + 1
        own = np.sum(membership * squares, axis=2, keepdims=True)
        common = own.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
        variance = (own + NOISE_ROWS * common) / (sizes + NOISE_ROWS) + LEAST_NOISE**2
        odds = _discriminants(data, clouds, membership, sizes)
        bells = np.exp(-np.minimum(squares / (2 * variance), 30)) / np.sqrt(variance)
        density = softmax_shares(odds, data.terms) * bells
        total = density.sum(axis=1, keepdims=True) + STRAY_DENSITY
        membership = density / total
    best = np.log(total).sum(axis=(1, 2)).argmax()
    curves = tuple(replace(base, line=base.line + line) for line in lines[best])
    price = np.count_nonzero(odds[best, 1:, 1:]) / 2  # what each weight gains by chance
    shares = Shares(sizes[best, :, 0] / sizes[best].sum(), odds[best], price)
    model = Mixture(curves, np.sqrt(variance[best, :, 0]), shares, data.span, data.grain, tail=TAILS[-1])
    return replace(
        model, evidence=model.refined(data, 0).evidence + (count - 1) * base.price
    )  # one bend's price


def bands(values: Floats, count: int) -> Floats:
    """Membership of `count` equally full bands of `values`: shape (count, rows)."""
    band = np.argsort(np.argsort(values, kind="stable")) * count // len(values)
    return (band == np.arange(count)[:, None]).astype(float)


def _discriminants(data: Sample, clouds: int, membership: Floats, sizes: Floats) -> Floats:
    """The weights of the shares, if each law's rows form a Gaussian cloud in x, all of one shape."""
    x = data.terms[1 : min(len(data.x), 1 + clouds)]
    centres = membership @ x.T / sizes
    scatter = x @ x.T - centres.mT @ (sizes * centres) + SPREAD_ROWS * np.eye(len(x))
    slopes = np.linalg.solve(scatter / len(data), centres.mT).mT
    weights = np.zeros((*sizes.shape[:2], len(data.terms)))
    weights[..., 0] = np.log(sizes[..., 0] + SHARE_ROWS) - np.sum(slopes * centres, axis=2) / 2
    weights[..., 1 : 1 + len(x)] = slopes
    return weights
