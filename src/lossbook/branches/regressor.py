"""`BranchRegressor`: the scikit-learn face of the search and of the paper's loop."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import ThreadpoolController

from lossbook.branches.attempts import SEARCH_ROWS, best_attempt
from lossbook.branches.describe import describe
from lossbook.branches.fitted import Branches
from lossbook.branches.logs import covered
from lossbook.branches.means import at_means
from lossbook.branches.sample import prepare
from lossbook.branches.search import Search, through_means
from lossbook.branches.slips import in_slipped_branch, slips_in_logs, stuck
from lossbook.branches.verdicts import by_precedent, suspicions, verdicts
from lossbook.inputs import Floats, as_matrix, as_pair, count, require_among, require_same_order
from lossbook.weighting.estimator import Regressor
from lossbook.weighting.faults import SOUND, screen
from lossbook.weighting.rounds import CERTAIN, CORRUPT

POLISH_ROWS = 50_000  # the search's result is refined on a random subsample of this size
RESAMPLE, RESAMPLE_ROWS = 0.8, 1000  # a resample has this share of the rows, but no more than this many
MOST_SEARCHES = 3  # each search after the first leaves out the slips that the last one took for a branch
MISFIT = 0.02  # if the mixture disowns this share of the sound rows, its curves have missed the law
LARGEST = 1e100  # a target beyond it is a placeholder, whose square would overflow
LEAST_ROWS = 5  # for each branch

# The matrices are small: threads would only wait for each other, and their number would change the rounding.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class BranchRegressor(Regressor, BaseEstimator):
    """Find the laws y = f_k(x) that are mixed in one table, how many there are, and which row obeys which.

    Parameters
    ----------
    n_branches : "auto" or int
        How many laws to fit. "auto" keeps a law only if a valley separates it from every other.
    method : "mixture" or "peel"
        "peel" is the loop of Moshagen et al. (2021): fit with log-cosh, set the near rows aside, repeat.
        It stops early if no rows are left. "mixture" fits all laws together.
    random_state : int, numpy Generator or None
        Seeds the starts of the search.

    Notes
    -----
    `fit` sets ``n_branches_``; ``labels_``, each training row's branch (0 is the largest, -1 corrupt);
    ``verdicts_``, a frame that says more about each row; ``test_``, the hidden-feature test (not for "peel");
    ``shares_``, each branch's share of the sound rows; and ``noise_``, the scale of each branch's noise.
    """

    _table: tuple[Floats, Floats] | None = None  # the training rows, which a stored model may lack

    def __init__(
        self, n_branches: int | str = "auto", method: str = "mixture", random_state: Any = 0
    ) -> None:
        self.n_branches = n_branches
        self.method = method
        self.random_state = random_state

    @one_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Find the branches and give each row its verdict."""
        X, y = self._checked_pair(X, y, reset=True)
        laws, rng = self._checked_count(len(y)), np.random.default_rng(self.random_state)
        column, is_code = screen(X, y)
        if self.method == "peel" or np.sum(column == SOUND) < LEAST_ROWS * (laws or 1):
            column[:], is_code[:] = SOUND, False
        kept, suspicion = column == SOUND, np.full(len(y), CERTAIN)
        fit = self._peel if self.method == "peel" else self._mix
        found, suspicion[kept] = fit(X[kept], y[kept], laws, rng)

        self._units, self._model, self._peel_order, self._reach = found
        self._table = X.copy(), y.copy()
        self.n_branches_ = len(found.model)
        self.shares_ = found.model.shares.overall
        self.noise_ = found.noise(X[kept], y[kept], suspicion[kept] <= CORRUPT)
        blamed = np.where(column >= 0, np.take(self._names(), column.clip(0)), "")
        self.verdicts_ = verdicts(found, X, y, suspicion, blamed, is_code)
        self.labels_ = self.verdicts_.branch.to_numpy(copy=True)
        return self

    def predict(self, X: Any) -> Floats:
        """The value of the likeliest branch at each row, rather than a mean that may lie on none."""
        values = self.predict_branches(X)
        return values[np.arange(len(values)), self.branch_shares(X).argmax(axis=1)]

    def predict_branches(self, X: Any) -> Floats:
        """The value of every branch: shape (rows, branches). See `branch_shares` for where each exists."""
        return self._found().values(self._checked(X, reset=False)).T

    def branch_shares(self, X: Any) -> Floats:
        """The probability of each branch before y is seen: shape (rows, branches), near 0 where absent."""
        return self._found().shares(self._checked(X, reset=False)).T.copy()

    def assign(self, X: Any, y: Any) -> np.ndarray:
        """The branch of each row, or -1 if it is corrupt. A row is judged like the nearest training row."""
        found, (X, y) = self._found(), self._checked_pair(X, y, reset=False)
        branch, corrupt = found.labels(X, y)
        if self._table and not found.reach:
            corrupt = by_precedent(found, X, y, self._table, self.labels_ < 0)
        return np.where(corrupt, -1, branch)

    def assign_proba(self, X: Any, y: Any) -> Floats:
        """The probability of each branch, given that the row is sound: shape (rows, branches)."""
        found = self._found()
        return found.model.chances(found.sample(*self._checked_pair(X, y, reset=False))).T

    def summary(self) -> pd.DataFrame:
        """A row for each branch: its share, noise and range, and its formula if straight, else its slopes."""
        found, laws = self._found(), []
        X, y = self._table or (np.zeros((0, self.n_features_in_)), np.zeros(0))
        for branch in range(self.n_branches_):
            rows = self.labels_ == branch
            noise, own = self.noise_[branch], rows[: len(y)]
            sizes = {"rows": rows.sum(), "share": self.shares_[branch], "noise": noise}
            laws.append(sizes | describe(found, branch, noise, X[own], y[own], self._names()))
        return pd.DataFrame(laws).rename_axis("branch")

    def plot(self, X: Any, y: Any, feature: int | str | None = None, ax: Any = None) -> Any:
        """Draw y against a feature, by default the one that matters most, with each branch's rows marked.

        With one feature the curves are drawn too. Returns the matplotlib axes.
        """
        import matplotlib.pyplot as plt

        from lossbook.branches.drawing import draw

        labels, names, title = self.assign(X, y), self._names(), getattr(y, "name", None) or "y"
        X, y = self._checked_pair(X, y, reset=False)
        if feature is None:
            sound = X[labels >= 0] if labels.max() >= 0 else X
            effects = np.abs(self._found().slopes(sound)).sum(axis=(0, 2)) * sound.std(axis=0)
            feature = int(np.lexsort([effects, pd.DataFrame(sound).nunique() > 2])[-1])  # no 0/1 column
        if feature not in [*names, *range(len(names))]:
            raise ValueError(f"feature must be one of {names} or its position, got {feature!r}")
        position, ax = names.index(feature) if isinstance(feature, str) else feature, ax or plt.subplots()[1]
        draw(ax, self._found(), X, y, labels, position)
        ax.set_xlabel(names[position], parse_math=False)
        ax.set_ylabel(title, parse_math=False)
        return ax

    @one_thread
    def stability(self, resamples: int = 10) -> pd.Series:
        """How often each number of laws is found in random four fifths of the sound rows (at most 1,000)."""
        check_is_fitted(self)
        if self._table is None:
            raise ValueError("this model was stored without its rows: fit it again")
        rng, (X, y), counts = np.random.default_rng(self.random_state), self._table, []
        _, data = prepare(X[self.labels_ >= 0], y[self.labels_ >= 0], rng, self._units.in_logs)
        for _ in range(count("resamples", resamples)):
            rows = rng.permutation(len(data))[: min(round(RESAMPLE * len(data)), RESAMPLE_ROWS)]
            counts.append(len(Search(data[rows], rng).best()[0]))
        return pd.Series(counts, name="laws").value_counts(normalize=True).sort_index()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _peel(self, X: Floats, y: Floats, laws: int | None, rng: Generator) -> tuple[Branches, Floats]:
        """Run the paper's loop. The suspicion passes CORRUPT where no curve is within reach."""
        from lossbook.branches.peel import REACH, peel  # imports torch

        units, data = prepare(X, y, rng)
        found = Branches.of(units, peel(data[:POLISH_ROWS], laws, rng), REACH)
        return found, np.minimum(np.abs(found.distances(X, y)) - REACH + CORRUPT, CERTAIN)

    def _mix(self, X: Floats, y: Floats, laws: int | None, rng: Generator) -> tuple[Branches, Floats]:
        """Search for the branches, judge the rows, and make the curves agree with the verdicts."""
        kept, slipped = np.ones(len(y), bool), slips_in_logs(X, y, rng)
        for _ in range(MOST_SEARCHES):
            kept &= ~slipped
            units, data, search, model, self.test_ = best_attempt(X[kept], y[kept], rng)
            if len(model) in (1, laws):
                break
            found = Branches.of(units, model)
            if not (slipped := in_slipped_branch(found, X, y, kept) | stuck(found, X, y, kept)).any():
                break
        if laws:
            model = search.exactly(laws, model)
        if len(data) > SEARCH_ROWS:
            model = model.refined(data[:POLISH_ROWS], 15)

        found, suspicion = at_means(Branches.of(units, model), X[kept], y[kept]), np.full(len(y), CERTAIN)
        suspicion[kept] = suspicions(found, X[kept], y[kept], self.random_state)
        sound, disowned = suspicion <= CORRUPT, found.labels(X, y)[1]
        if units.in_logs:
            kept &= covered(y)
        if np.mean(kept & sound & disowned) > MISFIT or np.any(kept & ~sound & ~disowned):
            rows = rng.permutation(np.flatnonzero(kept & sound))[:POLISH_ROWS]
            data = found.sample(X[rows], y[rows])
            model = replace(through_means(data, found.model.chances(data), rng), spread=found.model.spread)
            found = at_means(Branches.of(units, model.centred(data)), X[rows], y[rows])
        return found, suspicion

    def _found(self) -> Branches:
        check_is_fitted(self)
        return Branches(self._units, self._model, self._peel_order, self._reach)

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

    def _checked(self, X: Any, *, reset: bool) -> Floats:
        if hasattr(X, "detach"):
            X = as_matrix(X, "X")
        elif hasattr(X, "iloc") or np.ma.isMaskedArray(X):
            as_matrix(X, "X")  # for its errors, which name the column and the row, and see masks
        X = validate_data(self, X, reset=reset, accept_sparse=True, ensure_all_finite=False)
        return as_matrix(X, "X")

    def _checked_pair(self, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Floats]:
        if y is None:
            raise ValueError("BranchRegressor requires y to be passed, but the target y is None")
        require_same_order(X, y)
        X, targets = as_pair(self._checked(X, reset=reset), y)
        if reset and np.median(np.abs(targets)) > LARGEST:
            raise ValueError(f"most targets are beyond ±{LARGEST:g}: give them in a larger unit")
        targets = targets.clip(-LARGEST, LARGEST)
        is_vector = (y if hasattr(y, "ndim") else np.asarray(y)).ndim == 1
        return X, targets[:, 0] if is_vector else column_or_1d(targets, warn=True)

    def _checked_count(self, n_rows: int) -> int | None:
        """Check the parameters; return the number of branches asked for, or None for "auto"."""
        require_among("method", self.method, ("mixture", "peel"))
        given = self.n_branches
        laws = None if given == "auto" else count("n_branches, unless 'auto',", given)
        if n_rows < LEAST_ROWS * (laws or 1):
            raise ValueError(
                f"too few rows: each branch needs at least {LEAST_ROWS}, but n_samples = {n_rows}"
            )
        return laws
