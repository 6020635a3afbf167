"""The laws of the branches paper, and sets of rows that mix several laws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace as Rows

import numpy as np
from scipy.special import expit

from lossbook.inputs import Floats


def bump(x: Floats) -> Floats:
    """Phi_1 in one dimension (eq. 10). Like every law, it takes x of shape (features, rows)."""
    return ((x[0] - 4) * (x[0] + 4)) ** 2


def trough(x: Floats) -> Floats:
    """Phi_2 in one dimension (eq. 11): Phi_1 with its middle set to zero."""
    return np.where(np.abs(x[0]) <= 4, 0.0, bump(x))


def cubic_sigmoid(x: Floats) -> Floats:
    """Phi_1 in two dimensions (eqs. 13 and 15)."""
    return expit(x[0] * x[1] * (2 * x[0] + 2 * x[1]))


def quartic_sigmoid(x: Floats) -> Floats:
    """Phi_2 in two dimensions (eqs. 14 and 16)."""
    return expit(x[0] * x[1] * (x[0] ** 2 + x[1] ** 2))


@dataclass(frozen=True)
class BranchSet:
    """Laws on the box [-reach, reach]^features, seen at `rows` uniform points through Gaussian `noise`."""

    laws: tuple[Callable[[Floats], Floats], ...]
    features: int
    reach: float
    noise: float
    rows: int

    def values(self, x: Floats) -> Floats:
        """Every law at every row of `x`, as (laws, rows)."""
        return np.array([law(x.T) for law in self.laws])

    def draw(self, shares: Sequence[float], seed: int) -> tuple[Rows, Rows]:
        """Training and test rows (`x`, `y`, `law`). A seed keeps its points and noise at all shares."""
        if self.rows < 20 or not self.noise >= 0 or not self.reach > 0:
            raise ValueError(f"a set needs rows >= 20, noise >= 0 and reach > 0, but this is {self}")
        if len(shares) != len(self.laws) or min(shares) < 0 or not np.isclose(sum(shares), 1):
            raise ValueError(f"shares must be {len(self.laws)} fractions that sum to 1, but are {shares}")
        rng = np.random.default_rng(seed)
        x = rng.uniform(-self.reach, self.reach, (self.rows, self.features))
        law = np.searchsorted(np.cumsum(shares), (rng.permutation(self.rows) + 0.5) / self.rows)
        y = self.values(x)[law, np.arange(self.rows)] + self.noise * rng.normal(size=self.rows)
        cut = round(0.8 * self.rows)  # the paper's split
        return Rows(x=x[:cut], y=y[:cut], law=law[:cut]), Rows(x=x[cut:], y=y[cut:], law=law[cut:])


def parallel(count: int, noise: float = 0.0) -> BranchSet:
    """`count` copies of one wave, evenly spaced from height 0 to height 1."""
    waves = [partial(lambda up, x: np.sin(3 * x[0]) / 2 + up, up) for up in np.linspace(0, 1, count)]
    return BranchSet(tuple(waves), features=1, reach=1.0, noise=noise, rows=5000)
