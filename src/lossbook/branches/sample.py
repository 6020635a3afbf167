"""Standardised rows, on which nothing depends on units, repeated rows or the rounding of y."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lossbook.branches.curve import MOST_BENT_FEATURES
from lossbook.branches.logs import NO_LOGS, Logs, covered
from lossbook.branches.shares import share_terms
from lossbook.inputs import Floats
from lossbook.weighting.ties import are_lists, bounds, originals, spread_ties

FARTHEST = 1e6  # in standard deviations: a value beyond could overflow
MOST_FEATURES = 200  # the search's memory grows with their square


@dataclass(frozen=True)
class Sample:
    """Rows to fit: `x` has shape (1 + features, rows) and starts with a row of ones."""

    x: Floats
    y: Floats
    grain: float = 0.0  # the step to which y had been rounded
    free: tuple[float, float] = -np.inf, np.inf  # the range of y that is clear of a floor and a ceiling

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> Sample:
        return replace(self, x=np.ascontiguousarray(self.x[:, rows]), y=self.y[rows])

    @property
    def span(self) -> float:
        """The range over which outliers spread: so wide that a rare level of a coarse y is none."""
        return max(float(np.ptp(self.y)), 4.0, 30 * self.grain)

    @cached_property
    def on_bound(self) -> np.ndarray:
        """Which rows lie on a floor or a ceiling?"""
        return (self.y <= self.free[0]) | (self.y >= self.free[1])

    @cached_property
    def terms(self) -> Floats:
        """What the branches' shares may depend on."""
        return share_terms(self.x)


@dataclass(frozen=True)
class Units:
    """The map from a user's table to standardised rows."""

    columns: np.ndarray
    x_centre: Floats
    x_scale: Floats
    y_centre: float
    y_scale: float
    x_logs: Logs = NO_LOGS  # the logs come first; the centres and scales are theirs
    y_logs: Logs = NO_LOGS

    @classmethod
    def of(cls, X: Floats, y: Floats, columns: np.ndarray, in_logs: bool) -> Units:
        """The units in which these columns and the target are standard."""
        x_logs, y_logs = (Logs.of(X[:, columns]), Logs.of(y[y != 0])) if in_logs else (NO_LOGS, NO_LOGS)
        y_centre, y_scale = map(float, _centre_and_scale(y_logs(y)))
        return cls(columns, *_centre_and_scale(x_logs(X[:, columns])), y_centre, y_scale, x_logs, y_logs)

    @property
    def in_logs(self) -> bool:
        """Are the curves fitted to logs?"""
        return bool(self.y_logs.knee)

    def features(self, X: Floats) -> Floats:
        """Standardised features as `Sample.x` holds them."""
        standard = (self.x_logs(X[:, self.columns]) - self.x_centre) / self.x_scale
        return np.vstack([np.ones(len(X)), standard.T.clip(-FARTHEST, FARTHEST)])

    def restored_features(self, x: Floats) -> Floats:
        """The columns in use, in the user's units: shape (rows, columns)."""
        return self.x_logs.undo(x[1:].T * self.x_scale + self.x_centre)

    def target(self, y: Floats) -> Floats:
        """The standardised target."""
        return (self.y_logs(y) - self.y_centre) / self.y_scale

    def restored(self, standard: Floats) -> Floats:
        """Standardised targets in the user's units."""
        return self.y_logs.undo(standard * self.y_scale + self.y_centre)

    def step(self, y: Floats) -> Floats:
        """How large one standard unit is at each of these targets."""
        return self.y_scale * self.y_logs.step(y)


def prepare(X: Floats, y: Floats, rng: np.random.Generator, in_logs: bool = False) -> tuple[Units, Sample]:
    """Standardise and shuffle the rows, so that every leading slice is a random subsample."""
    order = rng.permutation(np.unique(originals(X, y)))
    if in_logs:
        order = order[covered(y)[order]]
    X, typed, (y, grain) = X[order], y[order], spread_ties(y[order], rng)
    if in_logs:
        y[typed == 0] = 0  # near 0, logs would blow the undone rounding up
    columns = np.flatnonzero(np.ptp(X, axis=0) > 0) if np.ptp(X, axis=0).any() else np.arange(1)
    units = Units.of(X, y, columns, in_logs)
    standard = units.target(y).clip(-FARTHEST, FARTHEST)
    if len(columns) > MOST_BENT_FEATURES:
        columns = columns[_by_importance(units.features(X[:2000])[1:].T, standard[:2000], rng)]
        # With under two rows to a feature, a line can pass through either of two laws' rows exactly.
        units = Units.of(X, y, columns[: np.clip(len(y) // 2, MOST_BENT_FEATURES, MOST_FEATURES)], in_logs)
    floor, ceiling = (standard[typed == bound].astype(np.float32) for bound in bounds(typed))
    free = float(floor.max(initial=-np.inf)), float(ceiling.min(initial=np.inf))
    x = units.features(X)
    grain = grain / float(np.median(units.step(y))) if grain and not are_lists(x[1:7].T, typed) else 0.0
    return units, Sample(x.astype(np.float32), standard.astype(np.float32), grain, free)


def _centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """Mean and standard deviation by column, with the most extreme values pulled in."""
    tame = np.clip(values, *np.quantile(values, [0.02, 0.98], axis=0))
    scale = np.where(np.ptp(tame, axis=0) > 0, tame.std(axis=0), np.ptp(values, axis=0))
    return tame.mean(axis=0), np.where(scale > 0, scale, 1.0)


def _by_importance(X: Floats, y: Floats, rng: np.random.Generator) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and only wide tables need it

    forest = ExtraTreesRegressor(30, min_samples_leaf=5, random_state=rng.integers(2**31))
    return np.argsort(-forest.fit(X, y.clip(-4, 4)).feature_importances_, kind="stable")
