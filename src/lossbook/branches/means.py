"""The last touch to the curves: straighten those that only chance has bent, and undo the bias of logs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lossbook.branches.curve import Curve
from lossbook.branches.fitted import Branches
from lossbook.branches.logs import covered
from lossbook.branches.mixture import LEAST_NOISE
from lossbook.branches.sample import Units
from lossbook.inputs import Floats
from lossbook.weighting.ties import FLAT

OVERSHOOT = 1.5  # a lifted curve's total is at most this times its rows', whatever a few huge ratios say
SPARE_ROWS = 2  # beyond its parameters: with fewer rows, a branch keeps its curve


@dataclass(frozen=True, kw_only=True)
class Line(Curve):
    """A straight line in the user's units, seen through the `units`. It is final: EM cannot move it."""

    units: Units
    weights: Floats  # the intercept, and a slope for each of the units' columns

    def __call__(self, x: Floats) -> Floats:
        return self.units.target(self._value(x))

    def gradient(self, x: Floats) -> Floats:
        """As `Curve.gradient`."""
        steps = self.units.x_logs.step(self.units.restored_features(x)) * self.units.x_scale
        return np.vstack([0 * x[0], (self.weights[1:] * steps).T / self.units.step(self._value(x))])

    def _value(self, x: Floats) -> Floats:
        return self.weights[0] + self.units.restored_features(x) @ self.weights[1:]


def at_means(found: Branches, X: Floats, y: Floats) -> Branches:
    """Replace each curve by a line that fits its rows as well; else, in logs, lift it to their mean."""
    units, data, curves = found.units, found.sample(X, y), list(found.model.curves)
    members = found.members(X, y) & (covered(y) if units.in_logs else True)
    values, noises, scales = found.values(X), found.noises(X), found.model.noise.copy()
    for k, (curve, rows) in enumerate(zip(found.model.curves, members, strict=True)):
        if rows.sum() < len(data.x) + SPARE_ROWS:
            continue
        line = partial(Line, **vars(Curve.straight(data.x)), units=units)
        # The mixture saw a flat tariff with its rounding undone, so it may have taken rows of another law.
        if np.mean(y[rows] == np.median(y[rows])) >= (FLAT if len(curves) > 1 else 1):
            curves[k] = line(weights=np.r_[np.median(y[rows]), np.zeros(len(units.columns))])
            scales[k] = LEAST_NOISE
            continue
        if is_straight(curve, units) and not found.model.exact[k]:  # an exact line would show EM's prior
            continue
        if units.in_logs and y[rows].any():
            curves[k] = curve.raised(_lift(y[rows], values[k, rows]) / units.y_scale)
        fitted = line(weights=influence(X[rows][:, units.columns], noises[k, rows]) @ y[rows])
        own, noise = data[rows], (noises[k] / units.step(values[k]))[rows]
        bent, straight = (np.sum(((own.y - each(own.x)) / noise) ** 2) for each in (curves[k], fitted))
        # A curve gains about 1 for each parameter by chance, and a line needs some room besides.
        if straight < bent + 2 * curve.freedom + np.log(len(own)):
            curves[k] = fitted
    return found._replace(model=replace(found.model, curves=tuple(curves), noise=scales))


def _lift(y: Floats, values: Floats) -> float:
    """In logs: from a curve's `values` to the mean of the targets around them."""
    factor = min(np.mean(np.abs(y / values)), OVERSHOOT * np.abs(y).sum() / np.abs(values).sum())
    return float(np.log(factor) * np.sign(y.sum()))


def is_straight(curve: Curve, units: Units) -> bool:
    """Is the curve a line in the user's units?"""
    return isinstance(curve, Line) or not (curve.outer.size or units.in_logs)


def influence(X: Floats, noises: Floats) -> Floats:
    """A weighted least-squares line's intercept and slopes, as sums of the targets: (1 + features, rows)."""
    root = 1 / noises / np.linalg.norm(1 / noises)
    centre, scale = root**2 @ X, np.where(np.ptp(X, axis=0), X.std(axis=0), np.inf)
    slopes = np.linalg.pinv((X - centre) / scale * root[:, None], rtol=1e-9) * root / scale[:, None]
    return np.vstack([root**2 - centre @ slopes, slopes])
