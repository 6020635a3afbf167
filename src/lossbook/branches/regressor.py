"""`BranchRegressor`: the scikit-learn face of the search and of the paper's loop."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import ThreadpoolController

from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search
from lossbook.inputs import Floats, as_matrix, as_pair

SEARCH_ROWS = 4000  # the search sees a random subsample of this size
POLISH_ROWS = 50_000  # and its result is refined on one of this size

# The matrices are small: threads would only wait for each other, and their number would change the rounding.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class BranchRegressor(RegressorMixin, BaseEstimator):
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
    `fit` sets ``n_branches_``; ``labels_``, each training row's branch (0 is the largest, -1 an outlier);
    ``shares_``, each branch's share of the rows that are not outliers; and ``noise_``, the scale of each
    branch's noise in the units of y.
    """

    def __init__(
        self, n_branches: int | str = "auto", method: str = "mixture", random_state: Any = 0
    ) -> None:
        self.n_branches = n_branches
        self.method = method
        self.random_state = random_state

    @one_thread
    def fit(self, X: Any, y: Any) -> Self:
        """Find the branches and label the rows."""
        X, y = self._checked_pair(X, y, reset=True)
        count = self._checked_count(len(y))
        rng = np.random.default_rng(self.random_state)
        self._units, data = prepare(X, y, rng)
        if self.method == "peel":
            from lossbook.branches.peel import REACH, peel  # imports torch

            self._model, self._reach = peel(data[:POLISH_ROWS], count, rng), REACH
        else:
            search = Search(data[:SEARCH_ROWS], rng)
            self._model, self._reach = search.exactly(count) if count else search.best(), 0.0
            if len(data) > SEARCH_ROWS:
                self._model = self._model.refined(data[:POLISH_ROWS], 15)

        order = np.argsort(-self._model.shares.overall, kind="stable")
        self._model, self._peel_order = self._model.reordered(order), np.argsort(order)
        self.n_branches_ = len(self._model)
        self.shares_ = self._model.shares.overall
        self.noise_ = self._model.noise * self._units.y_scale
        self.labels_ = self._labels(self._sample(X, y))
        return self

    def predict(self, X: Any) -> Floats:
        """The value of the likeliest branch at each row, rather than a mean that may lie on none."""
        values = self.predict_branches(X)
        return values[np.arange(len(values)), self.branch_shares(X).argmax(axis=1)]

    def predict_branches(self, X: Any) -> Floats:
        """The value of every branch: shape (rows, branches). See `branch_shares` for where each exists."""
        x = self._features(X)
        return self._model.values(x).T * self._units.y_scale + self._units.y_centre

    def branch_shares(self, X: Any) -> Floats:
        """The probability of each branch before y is seen: shape (rows, branches), near 0 where absent."""
        x = self._features(X)
        return self._model.shares(Sample(x, x[0]).terms).T.copy()

    def assign(self, X: Any, y: Any) -> np.ndarray:
        """The branch of each row, or -1 for an outlier."""
        check_is_fitted(self)
        return self._labels(self._sample(*self._checked_pair(X, y, reset=False)))

    def assign_proba(self, X: Any, y: Any) -> Floats:
        """The probability of each branch, given that the row is no outlier: shape (rows, branches)."""
        check_is_fitted(self)
        data = self._sample(*self._checked_pair(X, y, reset=False))
        return softmax(self._model.log_densities(data, data.y - self._model.values(data.x))[:-1], axis=0).T

    def _labels(self, data: Sample) -> np.ndarray:
        model = self._model
        residuals = data.y - model.values(data.x)
        if self._reach:  # the paper's rule: the first curve that comes near enough
            near = (np.abs(residuals) <= self._reach * model.noise[:, None])[self._peel_order]
            return np.where(near.any(axis=0), self._peel_order[near.argmax(axis=0)], -1)
        labels = model.log_densities(data, residuals).argmax(axis=0)
        return np.where(labels == len(model), -1, labels)

    def _sample(self, X: Floats, y: Floats) -> Sample:
        return Sample(self._units.features(X), self._units.target(y))

    def _features(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._units.features(self._checked(X, reset=False))

    def _checked(self, X: Any, *, reset: bool) -> Floats:
        if hasattr(X, "detach"):
            X = as_matrix(X, "X")
        elif hasattr(X, "iloc"):
            as_matrix(X, "X")  # for its errors, which name the column and the row
        return as_matrix(validate_data(self, X, reset=reset, ensure_all_finite=False), "X")

    def _checked_pair(self, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Floats]:
        if y is None:
            raise ValueError("BranchRegressor requires y to be passed, but the target y is None")
        X, targets = as_pair(self._checked(X, reset=reset), y)
        is_vector = (y if hasattr(y, "ndim") else np.asarray(y)).ndim == 1
        return X, targets[:, 0] if is_vector else column_or_1d(targets, warn=True)

    def _checked_count(self, n_rows: int) -> int | None:
        """Check the parameters; return the number of branches asked for, or None for "auto"."""
        if self.method not in ("mixture", "peel"):
            raise ValueError(f"method must be 'mixture' or 'peel', got {self.method!r}")
        count = None
        if self.n_branches != "auto":
            if (
                not isinstance(self.n_branches, Integral)
                or isinstance(self.n_branches, bool)
                or self.n_branches < 1
            ):
                raise ValueError(f"n_branches must be 'auto' or a positive integer, got {self.n_branches!r}")
            count = int(self.n_branches)
        if n_rows < 5 * (count or 1):
            raise ValueError(f"too few rows: each branch needs at least 5, but n_samples = {n_rows}")
        return count
