"""`BranchRegressor`: the scikit-learn face of the search and of the paper's loop."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import ThreadpoolController

from lossbook.branches.describe import describe, draw
from lossbook.branches.hidden_feature import held_out_test
from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search, through_means
from lossbook.branches.valley import separations
from lossbook.branches.verdicts import SLIP_REACH, is_slipped, scatter, slips, suspicions
from lossbook.inputs import Floats, as_matrix, as_pair, require_same_order
from lossbook.weighting.faults import SOUND, screen
from lossbook.weighting.robust import CERTAIN, CORRUPT, as_weights

SEARCH_ROWS = 4000  # the search sees a random subsample of this size
POLISH_ROWS = 50_000  # and its result is refined on one of this size
RESAMPLE, RESAMPLE_ROWS = 0.8, 1000  # a resample has this share of the rows, but no more than this many
MOST_SEARCHES = 3  # each search after the first leaves out the slips that the last one took for a branch
MISFIT = 0.02  # if the mixture disowns this share of the sound rows, its curves have missed the law
LEAST_ROWS = 5  # for each branch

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
    `fit` sets ``n_branches_``; ``labels_``, each training row's branch (0 is the largest, -1 corrupt);
    ``verdicts_``, a frame that says more about each row; ``test_``, the hidden-feature test of this fit;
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
        count, rng = self._checked_count(len(y)), np.random.default_rng(self.random_state)
        column, is_code = screen(X, y)
        if self.method == "peel" or np.sum(column == SOUND) < LEAST_ROWS * (count or 1):
            column[:], is_code[:] = SOUND, False
        self._table, kept = (X.copy(), y.copy()), column == SOUND
        if self.method == "peel":
            suspicion = self._peel(X, y, count, rng)
        else:
            kept[kept] = self._search(X[kept], y[kept], count, rng)
            suspicion = np.full(len(y), CERTAIN)
            suspicion[kept] = self._judge(X[kept], y[kept], rng)
        self.n_branches_, self.shares_ = len(self._model), self._model.shares.overall
        self.noise_ = self._model.noise * self._units.y_scale
        self.labels_ = np.where(suspicion > CORRUPT, -1, self._labels(self._sample(X, y), outliers=False))
        self.verdicts_ = self._verdicts(X, y, suspicion, column, is_code)
        return self

    def predict(self, X: Any) -> Floats:
        """The value of the likeliest branch at each row, rather than a mean that may lie on none."""
        values = self.predict_branches(X)
        return values[np.arange(len(values)), self.branch_shares(X).argmax(axis=1)]

    def predict_branches(self, X: Any) -> Floats:
        """The value of every branch: shape (rows, branches). See `branch_shares` for where each exists."""
        check_is_fitted(self)
        return self._values(self._checked(X, reset=False)).T

    def branch_shares(self, X: Any) -> Floats:
        """The probability of each branch before y is seen: shape (rows, branches), near 0 where absent."""
        check_is_fitted(self)
        x = self._units.features(self._checked(X, reset=False))
        return self._model.shares(Sample(x, x[0]).terms).T.copy()

    def assign(self, X: Any, y: Any) -> np.ndarray:
        """The branch of each row, or -1 if it is corrupt. A row is judged like the nearest training row."""
        check_is_fitted(self)
        data = self._sample(*self._checked_pair(X, y, reset=False))
        if self._table is None or self._reach:
            return self._labels(data, outliers=True)
        known, new = self._places(self._sample(*self._table)), self._places(data)
        nearest = KDTree(known).query(new)[1]
        unheard_of = (self._labels(data, outliers=True) < 0) & (
            np.abs(new - known[nearest])[:, -1] > np.log(2)
        )
        return np.where((self.labels_[nearest] < 0) | unheard_of, -1, self._labels(data, outliers=False))

    def assign_proba(self, X: Any, y: Any) -> Floats:
        """The probability of each branch, given that the row is sound: shape (rows, branches)."""
        check_is_fitted(self)
        return self._model.chances(self._sample(*self._checked_pair(X, y, reset=False))).T

    def summary(self) -> pd.DataFrame:
        """A row for each branch: its share, noise and range, and its formula if straight, else its slopes."""
        check_is_fitted(self)
        units, laws = self._units, []
        for branch, curve in enumerate(self._model.curves):
            if (rows := self.labels_ == branch).any() and self._table:
                X, y = (part[rows] for part in self._table)
            else:  # no rows to go by, so describe the curve at the table's centre
                X, y = np.zeros((1, self.n_features_in_)), np.full(1, np.nan)
                X[:, units.columns] = units.x_centre
            slopes, noise = np.zeros(X.shape[1]), self.noise_[branch]
            slopes[units.columns] = (
                curve.gradient(units.features(X))[1:].mean(1) * units.y_scale / units.x_scale
            )
            frame, values = pd.DataFrame(X, columns=self._names()), self._values(X)[branch]
            law = describe(frame, y, values, slopes, noise, bent=curve.outer.size > 0)
            laws.append({"rows": rows.sum(), "share": self.shares_[branch], "noise": noise} | law)
        return pd.DataFrame(laws).rename_axis("branch")

    def plot(self, X: Any, y: Any, feature: int | str | None = None, ax: Any = None) -> Any:
        """Draw y against a feature, by default the one that matters most, with each branch's rows marked.

        With one feature the curves are drawn too. Returns the matplotlib axes.
        """
        import matplotlib.pyplot as plt

        labels, names, title = self.assign(X, y), self._names(), getattr(y, "name", None) or "y"
        X, y = self._checked_pair(X, y, reset=False)
        if feature is None:
            x = self._units.features(X[labels >= 0])
            feature = self._units.columns[
                sum(np.abs(c.gradient(x)[1:]).sum(1) for c in self._model.curves).argmax()
            ]
        if feature not in [*names, *range(len(names))]:
            raise ValueError(f"feature must be one of {names} or its position, got {feature!r}")
        position, ax = names.index(feature) if isinstance(feature, str) else feature, ax or plt.subplots()[1]
        draw(ax, X[:, position], y, labels, self._values(X).T if len(self._units.columns) == 1 else None)
        ax.set_xlabel(names[position], parse_math=False)
        ax.set_ylabel(title, parse_math=False)
        return ax

    @one_thread
    def stability(self, resamples: int = 10) -> pd.Series:
        """How often each number of laws is found in random four fifths of the sound rows (at most 1,000)."""
        check_is_fitted(self)
        if self._table is None:
            raise ValueError("this model was stored without its rows: fit it again")
        rng, counts = np.random.default_rng(self.random_state), []
        _, data = prepare(*(part[self.labels_ >= 0] for part in self._table), rng)
        for _ in range(resamples):
            rows = rng.permutation(len(data))[: min(round(RESAMPLE * len(data)), RESAMPLE_ROWS)]
            counts.append(len(Search(data[rows], rng).best()))
        return pd.Series(counts, name="laws").value_counts(normalize=True).sort_index()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _peel(self, X: Floats, y: Floats, count: int | None, rng: np.random.Generator) -> Floats:
        """Run the paper's loop. Return the suspicion, which passes CORRUPT where no curve is within reach."""
        from lossbook.branches.peel import REACH, peel  # imports torch

        self._units, data = prepare(X, y, rng)
        self._adopt(model := peel(data[:POLISH_ROWS], count, rng), REACH)
        self.test_ = held_out_test(model, separations(model, data[:SEARCH_ROWS]), data[:SEARCH_ROWS])
        data = self._sample(X, y)
        distance = np.abs(data.y - model.values(data.x)) / model.noise[:, None]
        return np.minimum(distance.min(axis=0) - REACH + CORRUPT, CERTAIN)

    def _search(self, X: Floats, y: Floats, count: int | None, rng: np.random.Generator) -> np.ndarray:
        """Find the branches. Return which rows were kept: a branch of slipped decimals is no law."""
        kept = np.ones(len(y), bool)
        for left in reversed(range(MOST_SEARCHES)):
            self._units, data = prepare(X[kept], y[kept], rng)
            search = Search(data[:SEARCH_ROWS], rng)
            self._adopt(model := search.best())
            labels, values = self._labels(self._sample(X, y), outliers=True), self._values(X)
            noise, before = scatter(y - values, labels), kept.sum()
            far = np.abs(y - values) > SLIP_REACH * noise[:, None]
            for k in range(1, len(model)) if left and len(model) != count else []:
                if (rows := labels == k).any() and is_slipped(y[rows], values[:k, rows], noise[:k]):
                    kept &= ~(rows & far[:k].all(axis=0))
            if kept.sum() == before:
                break
        model = search.exactly(count, model) if count else model
        self.test_ = search.test(model)
        self._adopt(model.refined(data[:POLISH_ROWS], 15) if len(data) > SEARCH_ROWS else model)
        return kept

    def _judge(self, X: Floats, y: Floats, rng: np.random.Generator) -> Floats:
        """Judge each row within its nearest branch, so that a minority is not called corrupt."""
        data, suspicion = self._sample(X, y), np.empty(len(y))
        branch, errors = self._labels(data, outliers=False), y - self._values(X)
        for k in np.unique(branch):
            rows = branch == k
            suspicion[rows] = suspicions(X[rows], y[rows], errors[k, rows], rng)
        sound = suspicion <= CORRUPT
        disowned = self._labels(data, outliers=True) < 0
        if np.mean(sound & disowned) > MISFIT or np.any(~sound & ~disowned):  # the curves saw other rows
            data = data[rng.permutation(np.flatnonzero(sound))[:POLISH_ROWS]]
            self._adopt(through_means(data, self._model.chances(data), rng).centred(data))
        return suspicion

    def _verdicts(
        self, X: Floats, y: Floats, suspicion: Floats, column: np.ndarray, is_code: np.ndarray
    ) -> pd.DataFrame:
        """Name each corrupt row's fault, and find the law from which its expected value comes."""
        data, values, corrupt = self._sample(X, y), self._values(X), self.labels_ < 0
        factor, slipped_from = slips(y, values, self.noise_)
        faults = {"": ~corrupt, "code": is_code, "feature": column >= 0, "slip": np.isfinite(factor)}
        fault = np.select(list(faults.values()), list(faults), "outlier")
        commonest = self._model.shares(data.terms).argmax(axis=0)
        law = np.select([~corrupt, fault == "slip"], [self.labels_, slipped_from], commonest)
        rows = np.arange(len(y))
        verdicts = {
            "branch": self.labels_,
            "fault": fault,
            "factor": np.where(fault == "slip", factor, np.nan),
            "column": np.where(column >= 0, np.take(self._names(), column.clip(0)), ""),
            "expected": np.where(column >= 0, np.nan, values[law, rows]),
            "probability": np.where(
                corrupt, expit(suspicion), expit(-suspicion) * self._model.chances(data)[law, rows]
            ),
            "weight": as_weights(suspicion),
            "suspicion": suspicion,
        }
        return pd.DataFrame(verdicts)

    def _adopt(self, model: Mixture, reach: float = 0.0) -> None:
        """Keep a model, with its largest branch first."""
        order = np.argsort(-model.shares.overall, kind="stable")
        self._model, self._peel_order, self._reach = model.reordered(order), np.argsort(order), reach

    def _labels(self, data: Sample, *, outliers: bool) -> np.ndarray:
        """Each row's likeliest branch; with `outliers`, -1 where the curves alone would disown the row."""
        model = self._model
        residuals = data.y - model.values(data.x)
        if self._reach:  # the paper's rule: the first curve that comes near enough
            near = (np.abs(residuals) <= self._reach * model.noise[:, None])[self._peel_order]
            return np.where(near.any(axis=0), self._peel_order[near.argmax(axis=0)], -1)
        labels = model.log_densities(data, residuals)[: len(model) + outliers].argmax(axis=0)
        return np.where(labels == len(model), -1, labels)

    def _places(self, data: Sample) -> Floats:
        """Rows as points: their leading features, then their error on a scale that turns logarithmic."""
        z = (data.y - self._model.values(data.x)) / self._model.noise[:, None]
        return np.vstack([data.x[1:7], np.arcsinh(z[np.abs(z).argmin(axis=0), np.arange(len(data))])]).T

    def _values(self, X: Floats) -> Floats:
        return self._model.values(self._units.features(X)) * self._units.y_scale + self._units.y_centre

    def _sample(self, X: Floats, y: Floats) -> Sample:
        return Sample(self._units.features(X), self._units.target(y))

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))

    def _checked(self, X: Any, *, reset: bool) -> Floats:
        if hasattr(X, "detach"):
            X = as_matrix(X, "X")
        elif hasattr(X, "iloc") or np.ma.isMaskedArray(X):
            as_matrix(X, "X")  # for its errors, which name the column and the row, and see masks
        return as_matrix(
            validate_data(self, X, reset=reset, accept_sparse=True, ensure_all_finite=False), "X"
        )

    def _checked_pair(self, X: Any, y: Any, *, reset: bool) -> tuple[Floats, Floats]:
        if y is None:
            raise ValueError("BranchRegressor requires y to be passed, but the target y is None")
        require_same_order(X, y)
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
        if n_rows < LEAST_ROWS * (count or 1):
            raise ValueError(
                f"too few rows: each branch needs at least {LEAST_ROWS}, but n_samples = {n_rows}"
            )
        return count
