"""What the other rows say about a row: its expected target, and the usual size of the error there."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.optimize import nnls
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from lossbook.inputs import Floats

JUDGES = 24  # trees that have not seen a given row, on average
ROWS_PER_TREE = 8000
MOST_TREND_FEATURES = 100  # the trend's cost grows with their cube; the trees see them all
EXTRAPOLATION = 0.25  # where the trend leaves the neighbours behind, it may be off by this part of the way
WIDER = 2  # otherwise a row's noise is at most this many times its neighbours'
RIDGE = 0.01  # in rows, so that a clue that only distrusted rows show cannot be fitted to excuse them
SMALLEST_SCALE = 0.02  # as a share of the targets' spread, so a noise-free law has no zero threshold


class Guess(NamedTuple):
    """How each row differs from what the others expect."""

    error: Floats
    clues: list[Floats]  # to where errors will be large
    leap: Floats  # from the neighbours' mean to the trend
    against: np.ndarray  # whether the target leaps farther than that the other way


class Others:
    """Guesses that leave each row out: from a smooth trend, and from its neighbours in random trees.

    `y` is centred and scaled. A row's neighbours share its leaf in trees that never saw the row.
    """

    def __init__(self, X: Floats, y: Floats, rng: np.random.Generator) -> None:
        rows, order = len(y), stats.rankdata(y) - (len(y) + 1) / 2
        ranks = stats.rankdata(X, axis=0) / (rows + 1) * 2 - 1
        telling = np.argsort(-np.abs(order @ ranks), kind="stable")[:MOST_TREND_FEATURES]
        self.y, self.basis = y, _basis(X[:, telling], ranks[:, telling])
        points, sample = np.ascontiguousarray(ranks, dtype=np.float32), min(rows * 2 // 3, ROWS_PER_TREE)
        random = np.random.RandomState(rng.integers(2**31))
        tree = ExtraTreeRegressor(min_samples_leaf=2, max_features=min(X.shape[1], 20), random_state=random)
        leaves, samples, nodes = [], [], 0
        with config_context(skip_parameter_validation=True):  # the checks would take longer than the trees
            for _ in range(JUDGES * rows // (rows - sample)):
                samples.append(some := rng.permutation(rows) < sample)
                tree.fit(points[some], order[some], check_input=False)
                leaves.append(nodes + tree.apply(points, check_input=False))
                nodes += tree.tree_.node_count
        leaf, seen = np.concatenate(leaves), np.concatenate(samples)
        row, size = np.arange(len(leaf)) % rows, np.bincount(leaf[seen])
        self.members = sparse.csr_array((1 / size[leaf[seen]], (leaf[seen], row[seen])), (nodes, rows))
        self.visitors = sparse.csr_array(
            (np.ones(np.count_nonzero(~seen)), (row[~seen], leaf[~seen])), (rows, nodes)
        )

    def means(self, weights: Floats, *values: Floats) -> Floats:
        """Return, for each of `values`, every row's weighted mean over its neighbours."""
        weighted = np.column_stack([weights, *(weights * column for column in values)])
        sums = (self.visitors @ (self.members @ weighted)).T
        return sums[1:] / np.maximum(sums[0], 1e-300)

    def trend(self, values: Floats, weights: Floats) -> Floats:
        """Predict each row by a weighted ridge regression on the others, at the best of a few penalties."""
        spectrum, axes = np.linalg.eigh(self.basis.T @ (self.basis * weights[:, None]))
        rotated = self.basis @ axes
        shrink = 1 / (np.maximum(spectrum, 0)[:, None] + np.logspace(-2, 3, 6))
        fitted = rotated @ (shrink * (rotated.T @ (weights * values))[:, None])
        leverage = weights[:, None] * (rotated**2 @ shrink)
        left_out = (fitted - leverage * values[:, None]) / (1 - leverage)
        return left_out[:, np.argmin(weights @ np.abs(values[:, None] - left_out))]

    def guess(self, trust: Floats, judged: np.ndarray | bool = True) -> Guess:
        """Blend the trend, the neighbours' mean, and that mean moved along the trend, to suit `judged`."""
        y, ones, trend = self.y, np.ones(len(trust)), self.trend(self.y, trust)
        local, local_trend, local_square = self.means(trust, y, trend, y**2)
        # No guess may count negatively: a mean that leaves a row out would then give that row away.
        expected = _blend([ones, -ones, trend, local, local + trend - local_trend], y, trust * judged)
        levels, leap = expected - np.quantile(expected, [[0.1], [0.5], [0.9]]), trend - local
        scatter = np.abs(local_square - local**2) ** 0.5
        clues = [ones, *np.maximum(levels, 0), *np.maximum(-levels, 0), scatter]
        return Guess(y - expected, clues, np.abs(leap), (y - local) * leap < -(leap**2))

    def shape(self, error: Floats) -> Floats:
        """Return how the errors' size varies with the features, up to a factor; logs tame the outliers."""
        logs = np.log(np.clip(np.abs(error) / max(np.median(np.abs(error)), SMALLEST_SCALE), 0.1, 5))
        return np.exp(np.clip(self.trend(logs, np.ones(len(error))), -2, 2))

    def scale(
        self, guess: Guess, shape: Floats, trust: Floats, judged: np.ndarray, previous: Floats
    ) -> Floats:
        """Regress the size of the trusted, judged errors on the clues and on all the neighbours' errors."""
        size = np.abs(guess.error)
        typical = max(np.average(size, weights=trust * judged), SMALLEST_SCALE)
        clues = [shape, *guess.clues, guess.leap, *self.means(trust, size)]
        scale = _blend(clues, size, trust * judged / (previous + typical) ** 2)
        # A row far out in x may miss by much, but that is no excuse for going the opposite way.
        unexcused = np.minimum(scale, WIDER * self.means(trust, scale)[0])
        scale = np.where(guess.against, unexcused, np.maximum(scale, EXTRAPOLATION * guess.leap))
        return scale.clip(max(typical / 3, SMALLEST_SCALE))


def spread(values: Floats) -> float:
    """Return the median distance from the median among the values that differ from it; 1 if none does."""
    distance = np.abs(values - np.median(values))
    return float(np.median(distance[distance > 0])) if distance.any() else 1.0


def _blend(columns: list[Floats], y: Floats, weights: Floats) -> Floats:
    """Return the weighted least-squares fit to `y` with no negative coefficient."""
    matrix = np.column_stack(columns)
    norms = weights @ matrix**2 + RIDGE
    matrix /= np.sqrt(norms)
    # The same problem with a row for each column. The 1e-8 keeps it solvable when large columns are equal.
    factor = np.linalg.cholesky(matrix.T @ (matrix * weights[:, None]) + np.diag(RIDGE / norms + 1e-8))
    return matrix @ nnls(factor.T, np.linalg.solve(factor, (weights * y) @ matrix), maxiter=1000)[0]


def _basis(X: Floats, ranks: Floats) -> Floats:
    """Return a constant too large to feel the ridge, and for each feature a line and a cubic in its rank."""
    lines = np.clip((X - np.median(X, axis=0)) / [spread(column) for column in X.T], -1e5, 1e5)
    return np.column_stack([np.full(len(X), 100.0), lines, ranks, ranks**2, ranks**2 * ranks])
