"""Robust weights: how far each row's target can be trusted, judged by what the other rows predict for it.

VILoss divides a row's distance from the mean of its grid cell by the cell's spread. The same three parts
are here, each rebuilt:

- cells are the leaves of random trees grown on ranks, so no extreme value or idle feature can empty them;
- the centre is a prediction made without the row, and follows the local slope;
- the spread is the usual size of that prediction's error at that place and on that side.

The weight is then the probability that the row's error is ordinary noise and not corruption.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special, stats
from scipy.optimize import nnls
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import check_random_state

from lossbook.inputs import Floats, as_pair

MIN_ROWS = 20  # fewer rows cannot tell noise from corruption, and are all trusted
_JUDGES = 24  # trees that have not seen a given row, on average
_ROWS_PER_TREE = 8000
_ROUNDS, _WARY_ROUNDS = 11, 5
_LIGHT_CORRUPTION = 0.05  # below this share, the noise gets the benefit of the doubt
_SMALLEST_SCALE = 0.02  # as a share of the targets' spread, so a noise-free law has no zero threshold


class Assessment(NamedTuple):
    """For each row: the target that the other rows predict, and the probability that its own is sound."""

    expected: Floats
    trust: Floats


def robust_weights(X: Any, y: Any, *, random_state: int | None = 0) -> Floats:
    """Return one positive weight per row, with mean 1: near 0 for a corrupt target, about equal otherwise.

    Pass training rows only. With several target columns, a row is trusted as far as all of them are.
    """
    features, targets = as_pair(X, y)
    trust = np.min([assess(features, column, random_state).trust for column in targets.T], axis=0)
    return as_weights(trust)


def as_weights(trust: Floats) -> Floats:
    """Scale trust to mean 1. Sound rows weigh exactly alike, so clean data is fitted as without weights."""
    weights = np.minimum(trust, 0.9)
    return weights / weights.mean()


def assess(X: Floats, y: Floats, random_state: int | None = 0) -> Assessment:
    """Judge one target column of checked data.

    A wary start finds heavy corruption, which a trusting one would take for wide noise. If it finds little,
    a trusting start decides, which is kinder to true extremes.
    """
    centre, unit = np.median(y), _spread(y)
    if len(y) < MIN_ROWS or unit == 0:
        return Assessment(np.full(len(y), centre), np.ones(len(y)))
    ranks = stats.rankdata(X, axis=0) / (len(y) + 1) * 2 - 1
    cells = _Cells(ranks, stats.rankdata(y) - (len(y) + 1) / 2, check_random_state(random_state))
    basis, scaled = _basis(X, ranks), np.clip((y - centre) / unit, -1e20, 1e20)
    expected, trust = _alternate(cells, basis, scaled, wary=True)
    if 1 - trust.mean() < _LIGHT_CORRUPTION:
        expected, trust = _alternate(cells, basis, scaled, wary=False)
    return Assessment(centre + unit * expected, trust)


class _Cells:
    """The leaves of a random forest. A row's neighbours share its leaf in trees that never saw the row."""

    def __init__(self, X: Floats, y: Floats, random: np.random.RandomState) -> None:
        points, rows = np.ascontiguousarray(X, dtype=np.float32), len(y)
        sample = min(rows * 2 // 3, _ROWS_PER_TREE)
        tree = ExtraTreeRegressor(min_samples_leaf=2, max_features=min(X.shape[1], 20), random_state=random)
        members, visitors = [], []
        for _ in range(_JUDGES * rows // (rows - sample)):
            seen, unseen = np.split(random.permutation(rows), [sample])
            leaf = tree.fit(points[seen], y[seen]).apply(points)
            shape, share = (tree.tree_.node_count, rows), 1 / tree.tree_.n_node_samples[leaf[seen]]
            members.append(sparse.csr_array((share, (leaf[seen], seen)), shape))
            visitors.append(sparse.csr_array((np.ones(len(unseen)), (leaf[unseen], unseen)), shape))
        self.members, self.visitors = sparse.vstack(members), sparse.vstack(visitors).T.tocsr()

    def means(self, weights: Floats, *values: Floats) -> Floats:
        """Return, for each of `values`, every row's weighted mean over its neighbours."""
        weighted = np.column_stack([weights, *(weights * column for column in values)])
        sums = (self.visitors @ (self.members @ weighted)).T
        return sums[1:] / np.maximum(sums[0], 1e-300)


def _alternate(cells: _Cells, basis: Floats, y: Floats, wary: bool) -> Assessment:
    """Predict from the trusted rows and update the trust, in turns. `y` is centred and scaled."""
    ones = np.ones(len(y))
    # A value that many rows share, such as the 0 of a count, says nothing about the noise of the others.
    informative = y != 0 if np.mean(y == 0) > 0.25 else ones > 0
    trust, rate = 1 / (1 + (y / (2 if wary else 20)) ** 4), 0.1 if wary else 0.01
    for step in range(_ROUNDS):
        # Corruption is scattered: where most neighbours are doubted too, the prediction is at fault.
        (doubt,) = cells.means(ones, 1 - trust)
        trust = np.maximum(trust, np.clip(4 * (doubt - doubt.mean() - 0.3), 0, 1) * (np.abs(y) < 100))
        if step % 2 == 0:  # the dearest part, and it changes little
            trend = _ridge_leaving_one_out(basis, y, trust)
        local, local_trend, local_square = cells.means(trust, y, trend, y**2)
        # No guess may count negatively: a mean that leaves a row out would then give that row away.
        guesses = np.column_stack([ones, -ones, trend, local, local + trend - local_trend])
        expected = _blend(guesses, y, trust)
        error, weights = y - expected, trust * informative + 1e-300
        size, warming_up = np.abs(error), wary and step < _WARY_ROUNDS
        if step in (0, 3):
            shape = _noise_shape(basis, size, informative)
        if step == 0 or warming_up:
            scale = np.maximum(shape * np.median((size / shape)[informative]), _SMALLEST_SCALE)
        if warming_up:
            trust = 1 / (1 + (error / (3 * scale)) ** 4)
            continue
        levels = expected - np.quantile(expected, [[0.1], [0.5], [0.9]])
        clues = [ones, shape, *np.maximum(levels, 0), *np.maximum(-levels, 0), *cells.means(trust, size)]
        clues += [np.abs(local_square - local**2) ** 0.5, np.abs(trend - local)]  # how far guesses disagree
        scale, sided = _noise_scale(np.column_stack(clues), error, weights, scale)
        width = 4 * np.maximum(sided, np.average(np.abs(y), weights=weights))
        trust, rate = _noise_or_corruption(error, sided, width, rate)
    return Assessment(expected, trust)


def _noise_shape(basis: Floats, size: Floats, informative: np.ndarray) -> Floats:
    """Return how the errors' size varies with the features, up to a factor; logs tame the outliers."""
    typical = max(np.median(size[informative]), _SMALLEST_SCALE)
    logs = np.log(np.clip(size / typical, 0.1, 5))
    return np.exp(np.clip(_ridge_leaving_one_out(basis, logs, 1.0 * informative), -2, 2))


def _noise_scale(clues: Floats, error: Floats, weights: Floats, previous: Floats) -> tuple[Floats, Floats]:
    """Regress the errors' size on the clues; also return it widened on the long side of skewed noise."""
    size = np.abs(error)
    typical = max(np.average(size, weights=weights), _SMALLEST_SCALE)
    scale = _blend(clues, size, weights / (previous + typical) ** 2)
    scale = np.maximum(scale, max(typical / 3, _SMALLEST_SCALE))
    side = (error > 0).astype(int)
    ratio = (np.bincount(side, weights * size / scale, 2) + 5) / (np.bincount(side, weights, 2) + 5)
    return scale, scale * np.clip(ratio, 1, 2)[side]


def _noise_or_corruption(error: Floats, scale: Floats, width: Floats, rate: float) -> tuple[Floats, float]:
    """Fit a mixture of narrow noise and wide corruption, both Student t; return the trust and the rate.

    Noise is allowed heavy tails (3 degrees of freedom), so that clean data keeps its extremes, unless the
    errors are plainly light-tailed (12) or corruption is common.
    """
    corruption = stats.t.logpdf(error, 2, scale=width)

    def likelihood(noise: Floats) -> float:
        rates = (1 / len(error), 0.01, 0.03)
        return max(np.logaddexp(noise + np.log1p(-r), corruption + np.log(r)).sum() for r in rates)

    # 1.15 and 0.9 turn a mean absolute error into the scale of each distribution.
    light, heavy = stats.t.logpdf(error, 12, scale=1.15 * scale), stats.t.logpdf(error, 3, scale=0.9 * scale)
    if rate < _LIGHT_CORRUPTION and likelihood(light) > likelihood(heavy) + 2:
        noise = light
    else:
        noise = stats.t.logpdf(error, min(3 + 150 * rate, 12), scale=scale)
    for _ in range(10):
        trust = special.expit(noise - corruption - special.logit(rate))
        rate = float(np.clip(1 - trust.mean(), 0.1 / len(error), 0.45))
    return trust, rate


def _blend(columns: Floats, y: Floats, weights: Floats) -> Floats:
    """Return the weighted least-squares fit to `y` with no negative coefficient."""
    root = np.sqrt(weights)
    return columns @ nnls(columns * root[:, None], y * root, maxiter=1000)[0]


def _spread(values: Floats) -> float:
    """Return the median distance from the median among the values that differ from it; 0 if none does."""
    distance = np.abs(values - np.median(values))
    return float(np.median(distance[distance > 0])) if distance.any() else 0.0


def _basis(X: Floats, ranks: Floats) -> Floats:
    """Return a constant too large to feel the ridge, and for each feature a line and a cubic in its rank."""
    lines = np.clip((X - np.median(X, axis=0)) / [_spread(column) or 1 for column in X.T], -30, 30)
    return np.column_stack([np.full(len(X), 100.0), lines, ranks, ranks**2, ranks**2 * ranks])


def _ridge_leaving_one_out(basis: Floats, y: Floats, weights: Floats) -> Floats:
    """Predict each row by a weighted ridge regression on all the others, at the best of a few penalties."""
    spectrum, axes = np.linalg.eigh(basis.T @ (basis * weights[:, None]))
    rotated = basis @ axes
    shrink = 1 / (np.maximum(spectrum, 0)[:, None] + np.logspace(-2, 3, 6))
    fitted = rotated @ (shrink * (rotated.T @ (weights * y))[:, None])
    leverage = weights[:, None] * (rotated**2 @ shrink)
    left_out = (fitted - leverage * y[:, None]) / (1 - leverage)
    return left_out[:, np.argmin(weights @ np.abs(y[:, None] - left_out))]
