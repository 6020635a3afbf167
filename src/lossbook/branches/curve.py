"""One law: a straight line plus a layer of tanh units, fitted to weighted rows by Gauss-Newton steps.

The weights have a Gaussian prior whose variances are learnt from the data (MacKay's evidence framework). So a
curve is as straight as its rows allow, ignores features that do not matter, and knows the price of its bends.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from lossbook.inputs import Floats

MOST_BENT_FEATURES = 12  # the tanh layer sees this many leading features; the line sees them all
LINE_VARIANCE = 4.0  # prior variance of the line's coefficients, on standardised data
UNUSED_VARIANCE = 1e-3  # a feature whose prior variance falls below this leaves the tanh layer
BEND_PRICE = 2.0  # for the learnt variances, without which a nearly straight network would tie with a line
LAYERS = {  # by the number of features: (units, steepness) at each level of detail
    1: ((6, 0.6), (10, 1.7), (28, 5.0)),
    2: ((8, 0.6), (16, 1.2), (26, 2.0)),
    3: ((6, 0.6), (10, 0.8), (16, 1.2)),
}


@dataclass(frozen=True)
class Curve:
    """f(x) = line . x + outer . tanh(inner . x[inputs]), where x[0] = 1.

    All methods take `x` of shape (1 + features, rows).
    """

    line: Floats
    outer: Floats  # (units,)
    inner: Floats  # (inputs, units)
    anchor: Floats  # prior mean of `inner`
    inputs: np.ndarray  # the rows of x that feed the tanh layer
    variances: Floats  # prior variance of `outer`, then of each row of `inner`
    damping: float = 1.0
    freedom: float = 0.0  # effective number of parameters
    price: float = 0.0  # minus the log of the Occam factor

    @classmethod
    def straight(cls, x: Floats) -> Curve:
        """A curve without tanh units."""
        none = np.zeros((0, 0))
        return cls(np.zeros(len(x)), np.zeros(0), none, none, np.zeros(0, int), np.ones(1))

    @classmethod
    def bendable(cls, x: Floats, detail: int, rng: np.random.Generator) -> Curve:
        """A flat curve whose units bend at places spread over `x`; `detail` picks a layer from LAYERS."""
        n_features = min(len(x) - 1, MOST_BENT_FEATURES)
        units, steepness = LAYERS[min(n_features, 3)][detail]
        slopes = rng.normal(size=(n_features, units))
        slopes *= steepness / np.linalg.norm(slopes, axis=0)
        slopes *= np.sign(slopes[0])
        ranks = ((rng.permutation(units) + 0.5) / units * x.shape[1]).astype(int)
        bends = np.sort(slopes.T @ x[1 : 1 + n_features], axis=1)[np.arange(units), ranks]
        inner = np.vstack([-bends, slopes])
        # With few features, idle units keep their places, ready for use. With many, the pull must be
        # towards zero, or irrelevant features could never leave.
        anchor = inner if n_features <= 2 else np.zeros_like(inner)
        variances = np.r_[0.3, np.mean(inner**2, axis=1).clip(0.01)]
        return cls(np.zeros(len(x)), np.zeros(units), inner, anchor, np.arange(1 + n_features), variances)

    def __call__(self, x: Floats) -> Floats:
        return self.line.astype(x.dtype) @ x + self.outer.astype(x.dtype) @ self._units(x)

    def gradient(self, x: Floats) -> Floats:
        """The derivative along each row of `x`, at each of its columns."""
        gradient = np.repeat(self.line[:, None], x.shape[1], axis=1)
        gradient[self.inputs] += (self.inner * self.outer) @ (1 - self._units(x) ** 2)
        return gradient

    def raised(self, by: float) -> Curve:
        """The same curve with a higher intercept."""
        return replace(self, line=np.r_[self.line[0] + by, self.line[1:]])

    def improved(self, x: Floats, y: Floats, precision: Floats) -> Curve:
        """One Levenberg-Marquardt step on sum(precision * residual^2) / 2 plus the prior."""
        root = np.sqrt(precision).astype(x.dtype)
        jacobian = self._jacobian(x, root)
        start = np.concatenate([self.line, self.outer, self.inner.ravel()])
        n_linear, n_units = len(x) + len(self.outer), len(self.outer)
        residual = root * y - start[:n_linear].astype(x.dtype) @ jacobian[:n_linear]
        offset = start - np.concatenate([np.zeros(n_linear), self.anchor.ravel()])
        prior = 1 / np.concatenate([np.full(len(x), LINE_VARIANCE), np.repeat(self.variances, n_units)])
        hessian = (jacobian @ jacobian.T).astype(float)
        diagonal = hessian.diagonal() * (1 + 2e-6) + prior  # the excess covers float32 rounding
        gradient = jacobian @ residual - prior * offset
        before = residual @ residual + prior @ offset**2

        curve, damping = self, self.damping
        for _ in range(4):
            # Only the inner weights act nonlinearly, so only they are damped. Without outer weights they
            # do not act at all, and must not drift.
            brake = prior * (damping if self.outer.any() else 1e6)
            brake[:n_linear] = 0
            np.fill_diagonal(hessian, diagonal + brake)
            _, step, failed = lapack.dposv(hessian, gradient)
            trial = self._with_weights(start + step)
            residual = root * (y - trial(x))
            if not failed and residual @ residual + prior @ (offset + step) ** 2 <= before * (1 + 1e-5):
                curve, offset, damping = trial, offset + step, max(damping / 3, 0.1)
                break
            damping = min(damping * 8, 1e8)

        np.fill_diagonal(hessian, diagonal)
        return curve._with_evidence(hessian, prior, offset, damping)

    def _units(self, x: Floats) -> Floats:
        return np.tanh(self.inner.T.astype(x.dtype) @ x[self.inputs])

    def _jacobian(self, x: Floats, root: Floats) -> Floats:
        units, weighted = self._units(x), x * root
        n_linear = len(x) + len(units)
        jacobian = np.empty((n_linear + self.inner.size, x.shape[1]), x.dtype)
        jacobian[: len(x)] = weighted
        np.multiply(units, root, out=jacobian[len(x) : n_linear])
        steepness = (1 - units * units) * self.outer[:, None].astype(x.dtype)
        by_input = jacobian[n_linear:].reshape(*self.inner.shape, x.shape[1])
        np.multiply(weighted[self.inputs, None], steepness, out=by_input)
        return jacobian

    def _with_weights(self, weights: Floats) -> Curve:
        a, b = len(self.line), len(self.line) + len(self.outer)
        parts = weights[:a], weights[a:b], weights[b:].reshape(self.inner.shape)
        return Curve(*parts, self.anchor, self.inputs, self.variances, self.damping, self.freedom, self.price)

    def _with_evidence(self, hessian: Floats, prior: Floats, offset: Floats, damping: float) -> Curve:
        """Price the curve by Laplace's approximation, and move the prior variances towards the best."""
        factor, failed = lapack.dpotrf(hessian, lower=True)
        if failed:
            return replace(self, damping=damping)
        inverse, _ = lapack.dtrtri(factor, lower=True)
        determined = 1 - prior * np.einsum("ij,ij->j", inverse, inverse)  # 1: by the data, 0: by the prior
        price = np.log(factor.diagonal()).sum() + (prior @ offset**2 - np.log(prior).sum()) / 2
        if not self.outer.size:
            return replace(self, damping=damping, freedom=determined.sum(), price=price)
        groups = (len(self.variances), -1)
        size = (offset[len(self.line) :] ** 2).reshape(groups).sum(axis=1)
        count = determined[len(self.line) :].reshape(groups).sum(axis=1)
        best = (size + 0.01 * self.variances) / (count + 0.01)
        variances = np.minimum(np.maximum(best, self.variances / 2), self.variances * 2).clip(1e-5, 1e4)
        variances[:2] = min(variances[0], 10), max(variances[1], 0.05)
        used = (variances[1:] > UNUSED_VARIANCE) | self.anchor.any(axis=1)
        layer = self.outer, self.inner[used], self.anchor[used], self.inputs[used]
        variances = np.concatenate([variances[:1], variances[1:][used]])
        return Curve(self.line, *layer, variances, damping, determined.sum(), price + BEND_PRICE)
