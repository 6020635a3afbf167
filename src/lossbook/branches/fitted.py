"""A fitted mixture in the units of the user's table."""

from typing import NamedTuple

import numpy as np

from lossbook.branches.mixture import Mixture, nearest
from lossbook.branches.sample import Sample, Units
from lossbook.branches.valley import LEAST_SHARE
from lossbook.inputs import Floats

NO_NOISE = 1e-6  # of what the mixture allows for: less is the computer's own rounding


class Branches(NamedTuple):
    """`model` has its largest branch first. Peeling also needs their first `order`, and its `reach`."""

    units: Units
    model: Mixture
    order: np.ndarray
    reach: float

    @classmethod
    def of(cls, units: Units, model: Mixture, reach: float = 0.0) -> Branches:
        """Put the branches of `model` in the order of their size."""
        order = np.argsort(-model.shares.overall, kind="stable")
        return cls(units, model.reordered(order), np.argsort(order), reach)

    def noise(self, X: Floats, y: Floats, sound: np.ndarray) -> Floats:
        """The scale of each branch's noise, as a root mean square over its share of these rows.

        An exact branch's is read from the errors of its `sound` rows.
        """
        fitted = np.sqrt(np.average(self.noises(X) ** 2, axis=1, weights=self.shares(X)))
        own = self.model.membership(self.sample(X, y)) * sound
        own *= self.labels(X, y)[0] == np.c_[: len(own)]
        shown = np.sqrt(np.sum((own * (y - self.values(X))) ** 2, axis=1) / own.sum(axis=1).clip(1))
        is_none = own.any(axis=1) & (shown < NO_NOISE * fitted)
        return np.select([is_none, self.model.exact], [0, np.minimum(shown, fitted)], fitted)

    def sample(self, X: Floats, y: Floats) -> Sample:
        """The rows as the mixture sees them."""
        return Sample(self.units.features(X), self.units.target(y))

    def values(self, X: Floats) -> Floats:
        """Every curve at every row: shape (branches, rows)."""
        return self.units.restored(self.model.values(self.units.features(X)))

    def noises(self, X: Floats) -> Floats:
        """Every branch's noise at every row: shape (branches, rows)."""
        return self.model.noises(self.sample(X, X[:, 0])) * self.units.step(self.values(X))

    def shares(self, X: Floats) -> Floats:
        """The probability of each branch before y is seen: shape (branches, rows)."""
        return self.model.shares(self.sample(X, X[:, 0]).terms)

    def slopes(self, X: Floats) -> Floats:
        """The derivative of every curve: shape (branches, features, rows)."""
        units, slopes = self.units, np.zeros((len(self.model), *X.T.shape))
        standard = np.array([curve.gradient(units.features(X))[1:] for curve in self.model.curves])
        slopes[:, units.columns] = standard / (units.x_scale * units.x_logs.step(X[:, units.columns])).T
        return slopes * units.step(self.values(X))[:, None]

    def labels(self, X: Floats, y: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest branch, and whether the curves alone would disown it as an outlier."""
        model, data = self.model, self.sample(X, y)
        residuals = data.y - model.values(data.x)
        if self.reach:  # the paper's rule: the first curve that comes near enough
            near = (np.abs(residuals) <= self.reach * model.noise[:, None])[self.order]
            return self.order[near.argmax(axis=0)], ~near.any(axis=0)
        densities = model.log_densities(data, residuals)
        disowned = densities.argmax(axis=0) == len(model)
        # Where a branch does not exist its curve is a guess, which may pass near an outlier by chance.
        densities[:-1][disowned & (model.shares(data.terms) < LEAST_SHARE)] = -np.inf
        return densities[:-1].argmax(axis=0), disowned

    def members(self, X: Floats, y: Floats) -> np.ndarray:
        """Which rows each branch claims, outliers aside: shape (branches, rows)."""
        branch, disowned = self.labels(X, y)
        return (branch == np.arange(len(self.model))[:, None]) & ~disowned

    def distances(self, X: Floats, y: Floats) -> Floats:
        """How far each row lies above the nearest curve, in that curve's noise scales."""
        data = self.sample(X, y)
        return nearest((data.y - self.model.values(data.x)) / self.model.noises(data))
