"""Several curves, each with its own noise and share, plus outliers; fitted by expectation-maximisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np
from scipy.special import softmax

from lossbook.branches.curve import Curve
from lossbook.branches.sample import Sample
from lossbook.branches.shares import Shares
from lossbook.branches.spread import EVEN, Spread
from lossbook.inputs import Floats
from lossbook.weighting.noise import log_student

TAILS = (3.0, 6.0, 15.0, 100.0)  # degrees of freedom that the Student-t noise may take
TAME = 8.0  # in standard deviations of y: a first fit pulls wilder targets in to here
USUAL_OUTLIERS = 0.005  # the mean of an exponential prior on the share of outliers
LEAST_NOISE = 1e-3  # in standard deviations of y, so that a law without noise has a finite likelihood
MOST_OUTLIERS = 0.4  # beyond this share, the outliers would be the law
SETTLED = 4e-4  # for each row: EM stops once three rounds have gained less evidence than this
# A model leaves nothing to find if its noises are alike and small (in standard deviations of y), at most two
# rows are far from every curve, and the errors' skewness and excess kurtosis are those of Gaussian samples.
ALIKE, SMALL_NOISE, FAR, SKEWNESS, KURTOSIS = 1.25, 0.25, 4, 0.25, 0.4


@dataclass(frozen=True, eq=False)
class Mixture:
    """p(y | x) = (1 - outliers) sum_k share_k(x) t((y - curve_k(x)) / noise_k(x)) + outliers / span."""

    curves: tuple[Curve, ...]
    noise: Floats  # each branch's, as a root mean square over its rows
    shares: Shares
    span: float
    grain: float = 0.0  # the step to which y was rounded
    outliers: float = 0.01
    tail: float = 6.0
    evidence: float = -np.inf  # log likelihood minus the price of the parameters
    spread: Spread = EVEN

    def __len__(self) -> int:
        return len(self.curves)

    @property
    def exact(self) -> np.ndarray:
        """Which branches' noise is below what the fit can resolve?"""
        return self.noise < 2 * LEAST_NOISE

    @classmethod
    def start(cls, data: Sample, membership: Floats, curves: Sequence[Curve], steps: int = 2) -> Mixture:
        """Fit each curve by least squares to the rows that `membership` (branches, rows) gives it."""
        membership = membership.astype(data.y.dtype)
        fits = [
            least_squares(curve, data, weight, steps)
            for curve, weight in zip(curves, membership, strict=True)
        ]
        fitted, noise = zip(*fits, strict=True)
        shares = Shares.constant((membership.sum(axis=1) + 0.5) / (membership.sum() + 0.5), data.terms)
        for _ in range(2):
            shares = shares.improved(data.terms, membership)
        return cls(fitted, np.array(noise), shares, data.span, data.grain)

    def values(self, x: Floats) -> Floats:
        """Every curve at every row: shape (branches, rows)."""
        return np.array([curve(x) for curve in self.curves])

    def noises(self, data: Sample) -> Floats:
        """Every branch's noise at every row: shape (branches, rows), or (branches, 1) if it is even."""
        return np.maximum(self.noise[:, None].astype(data.y.dtype) * self.spread(data.terms), LEAST_NOISE)

    def log_densities(self, data: Sample, residuals: Floats) -> Floats:
        """log p(y, branch | x), of shape (branches + 1, rows); the last class is the outliers."""
        joint = np.empty((len(self) + 1, len(data)), residuals.dtype)
        joint[:-1] = log_student(residuals, self.noises(data), self.tail)
        joint[:-1] += np.log(self.shares(data.terms) * (1 - self.outliers))
        joint[-1] = log(self.outliers / self.span)
        return joint

    def membership(self, data: Sample) -> Floats:
        """p(branch | x, y), of shape (branches, rows); a column's shortfall from 1 is its outlier chance."""
        return self._expect(data, data.y - self.values(data.x))[0]

    def chances(self, data: Sample) -> Floats:
        """p(branch | x, y) if no row is an outlier."""
        return softmax(self.log_densities(data, data.y - self.values(data.x))[:-1], axis=0)

    def refined(self, data: Sample, steps: int) -> Mixture:
        """Run up to `steps` rounds of EM, and stop early once the evidence has settled."""
        model, history = self, []
        residuals = data.y - model.values(data.x)
        for step in range(steps + 1):
            if step % 4 == 3:
                options = [replace(model, tail=tail) for tail in TAILS]
                model = options[np.argmax([option._expect(data, residuals)[1] for option in options])]
            membership, likelihood = model._expect(data, residuals)
            history.append(likelihood - model._price(len(data)))
            if step == steps or (step >= 4 and abs(history[-1] - history[-4]) < 0.1 + SETTLED * len(data)):
                break
            model, residuals = model._maximise(data, residuals, membership, thorough=step % 3 == 0)
        return replace(model, evidence=history[-1])

    def explains(self, data: Sample) -> bool:
        """Is nothing left but the same small Gaussian noise around every one of several curves?

        A law that is still missing would show as stray rows, or as one wide or misshapen branch.
        """
        if len(self) < 2 or self.noise.max() > min(ALIKE * self.noise.min(), SMALL_NOISE):
            return False
        scaled = (data.y - self.values(data.x)) / self.noises(data)
        if np.sum(np.abs(scaled).min(axis=0) > FAR) > 2:
            return False
        membership = self.membership(data)
        m2, m3, m4 = (np.sum(membership * scaled.clip(-9, 9) ** k) / membership.sum() for k in (2, 3, 4))
        return bool(abs(m3) < SKEWNESS * m2**1.5 and abs(m4 - 3 * m2**2) < KURTOSIS * m2**2)

    def centred(self, data: Sample) -> Mixture:
        """Shift each curve to its rows' mean, which a fit with tamed targets misses on a long tail."""
        chances, errors = self.chances(data), data.y - self.values(data.x)
        shifts = np.sum(chances * errors, axis=1) / (chances.sum(axis=1) + 1)
        return replace(self, curves=tuple(map(Curve.raised, self.curves, shifts, strict=True)))

    def reordered(self, order: np.ndarray) -> Mixture:
        """The same model with its branches in another order."""
        shares = replace(self.shares, overall=self.shares.overall[order], weights=self.shares.weights[order])
        curves = tuple(self.curves[k] for k in order)
        spread = self.spread.reordered(order)
        return replace(self, curves=curves, noise=self.noise[order], shares=shares, spread=spread)

    def _price(self, n_rows: int) -> float:
        noise_and_share = len(self) * log(n_rows)  # two parameters a branch, as in BIC
        strays = self.outliers / USUAL_OUTLIERS  # or calling a rare law's rows outliers would cost nothing
        varying = self.shares.price + self.spread.price
        return sum(curve.price for curve in self.curves) + varying + noise_and_share + strays

    def _expect(self, data: Sample, residuals: Floats) -> tuple[Floats, float]:
        joint = np.exp(self.log_densities(data, residuals).clip(-40))
        total = joint.sum(axis=0)
        return joint[:-1] / total, float(np.log(total).sum(dtype=float))

    def _maximise(
        self, data: Sample, residuals: Floats, membership: Floats, thorough: bool
    ) -> tuple[Mixture, Floats]:
        """Constant shares and even noise settle quickly, so only a `thorough` round asks if they vary."""
        noises, shares, spread = self.noises(data), self.shares, self.spread
        # Student-t noise is Gaussian noise whose precision varies by row; this is its expected value.
        weights = membership * (self.tail + 1) / (self.tail + (residuals / noises) ** 2)
        curves = tuple(
            _refit(curve, data.x, data.y, weight, noise)
            for curve, weight, noise in zip(self.curves, weights, noises, strict=True)
        )
        residuals = data.y - np.array([curve(data.x) for curve in curves])
        if thorough or shares.price:
            shares = shares.improved(data.terms, membership)
        if thorough or spread.price:
            free = ~data.on_bound  # a floor hides the noise
            spread = spread.improved(data.terms, membership * free, weights * free * residuals**2)
        evened = residuals / spread(data.terms)
        model = replace(
            self,
            curves=curves,
            shares=shares,
            spread=spread,
            noise=np.array([_noise(*branch) for branch in zip(evened, weights, curves, strict=True)]),
            outliers=float(np.clip(1 - membership.sum() / len(data), 1e-4, MOST_OUTLIERS)),
        )
        return model, residuals


def nearest(errors: Floats) -> Floats:
    """Each row's error to its nearest curve, from those to all curves: shape (branches, rows)."""
    return errors[np.abs(errors).argmin(axis=0), np.arange(errors.shape[1])]


def least_squares(curve: Curve, data: Sample, weight: Floats, steps: int) -> tuple[Curve, float]:
    """Improve `curve` on weighted rows, with wild targets pulled in; return it and its noise."""
    y, weight = data.y.clip(-TAME, TAME), weight.astype(data.y.dtype)
    noise = _noise(y - curve(data.x), weight, curve) if curve.freedom else 0.2
    for _ in range(steps):
        curve = _refit(curve, data.x, y, weight, noise)
        noise = _noise(y - curve(data.x), weight, curve)
    return curve, noise


def best_curve(data: Sample, rng: np.random.Generator, weight: Floats, *known: Curve) -> Curve:
    """Fit a line, curves of growing detail and any `known` ones; return the one with most evidence."""
    rows = weight > 0.05 if np.any(weight > 0.05) else slice(None)
    data, weight = data[rows], weight[rows]

    def cost(fit: tuple[Curve, float]) -> float:
        return weight.sum() * np.log(fit[1]) - fit[0].freedom / 2 + fit[0].price

    fresh = [Curve.bendable(data.x, detail, rng) for detail in range(3)]
    fits = sorted((least_squares(curve, data, weight, 3) for curve in fresh), key=cost)
    if len(data.x) <= 3:  # with more features a curve learns too slowly to be judged so early
        fits = fits[:1]
    fits = [least_squares(curve, data, weight, 5) for curve, _ in fits]
    fits += [least_squares(curve, data, weight, 5) for curve in known]
    fits.append(least_squares(Curve.straight(data.x), data, weight, 2))
    return min(fits, key=cost)[0]


def _refit(curve: Curve, x: Floats, y: Floats, weight: Floats, noise: Floats | float) -> Curve:
    rows = np.flatnonzero(weight > 0.01)  # the other rows would cost time and change nothing
    return curve.improved(x.take(rows, axis=1), y[rows], (weight / noise**2)[rows])


def _noise(residual: Floats, weight: Floats, curve: Curve) -> float:
    """The residuals' scale, allowing for the degrees of freedom that the curve has used up."""
    spare = float(weight.sum()) - curve.freedom
    if spare < 2:  # the curve can pass through all of its rows, which says nothing about the noise
        return 1.0
    return max((float(weight @ residual**2) / spare) ** 0.5, LEAST_NOISE)
