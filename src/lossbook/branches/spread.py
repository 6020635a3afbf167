"""How the noise changes along x: not at all, or as the exponential of a quadratic where that pays.

All branches share the shape, and each has its own size. With even noise alone, a mixture would gain by
sorting the rows into quiet and noisy ones, whichever law they obey.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from lossbook.inputs import Floats

WIDEST = 3.0  # in logs: the shape stays within a factor of 20 of 1, also far from the rows
LONGEST_STEP = 1.0  # in logs, at any row: a longer one could overshoot
RIDGE = 1.0  # a standard normal prior on the weights, since the terms of a category repeat each other
TINY = 1e-9  # so that a branch without rows, or without noise, divides nothing by zero


@dataclass(frozen=True, eq=False)
class Spread:
    """The shape is kept up to date; `price` is positive when it is in force."""

    weights: Floats = field(default_factory=lambda: np.zeros(1))  # (terms,), once fitted
    sizes: Floats = field(default_factory=lambda: np.ones(1))  # the shape's root mean square in each branch
    price: float = 0.0

    def __call__(self, terms: Floats) -> Floats | float:
        """Each branch's noise at each row, over its usual noise: shape (branches, rows), or just 1."""
        if not self.price:
            return 1.0
        return np.exp(_logs(self.weights, terms)) / self.sizes[:, None].astype(terms.dtype)

    def improved(self, terms: Floats, membership: Floats, squares: Floats) -> Spread:
        """One step of Fisher scoring on the weighted `squares` of the residuals: shape (branches, rows)."""
        mass, counts = membership.sum(axis=0), membership.sum(axis=1) + TINY

        def fit(weights: Floats) -> tuple[Floats, float]:
            """Each row's squared residual over its variance, and the log likelihood."""
            logs = _logs(weights, terms)
            evened = squares * np.exp(-2 * logs)
            variance = evened.sum(axis=1) / counts + TINY
            return 1 / variance @ evened, -mass @ logs - counts @ np.log(variance) / 2

        weights = np.broadcast_to(self.weights, len(terms))
        hessian = 2 * (terms * mass) @ terms.T + RIDGE * np.eye(len(terms))
        step = np.linalg.solve(hessian, terms @ (fit(weights)[0] - mass) - RIDGE * weights)
        weights = weights + step / max(np.abs(step @ terms).max() / LONGEST_STEP, 1)
        price = (len(terms) - 1) * np.log(mass.sum() + 1) / 2  # as in BIC
        pays = fit(weights)[1] - price > fit(0 * weights)[1]
        sizes = np.sqrt((membership @ np.exp(2 * _logs(weights, terms)) + TINY) / counts)
        return Spread(weights, sizes, price if pays else 0.0)

    def reordered(self, order: np.ndarray) -> Spread:
        """The same for the branches in another order."""
        return replace(self, sizes=np.broadcast_to(self.sizes, len(order))[order])


EVEN = Spread()


def _logs(weights: Floats, terms: Floats) -> Floats:
    return (weights.astype(terms.dtype) @ terms).clip(-WIDEST, WIDEST)
