"""The branches paper's two data sets, and parallel laws for experiments that need a constant gap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from lossbook.inputs import Floats

TRAINING_SHARE = 0.8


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


def _wave(x: Floats, height: float) -> Floats:
    return np.sin(3 * x[0]) / 2 + height


@dataclass(frozen=True)
class Rows:
    """Features (rows, features), targets, and the index of the law behind each target."""

    x: Floats
    y: Floats
    law: np.ndarray


@dataclass(frozen=True)
class BranchSet:
    """Laws on the box [-reach, reach]^features, seen at `rows` uniform points through Gaussian `noise`."""

    laws: tuple[Callable[[Floats], Floats], ...]
    features: int
    reach: float
    noise: float
    rows: int

    def __post_init__(self) -> None:
        if self.rows < 20 or not self.noise >= 0 or not self.reach > 0:
            raise ValueError(
                "a branch set needs rows >= 20, noise >= 0 and reach > 0, "
                f"but has rows={self.rows}, noise={self.noise} and reach={self.reach}"
            )

    def values(self, x: Floats) -> Floats:
        """Every law at every row of `x`, as (laws, rows)."""
        return np.array([law(x.T) for law in self.laws])

    def grid(self) -> Floats:
        """Evenly spaced points for drawing, as (points, features); the last feature changes fastest."""
        axis = np.linspace(-self.reach, self.reach, 121 if self.features == 1 else 33)
        return np.stack(np.meshgrid(*[axis] * self.features, indexing="ij"), -1).reshape(-1, self.features)

    def draw(self, shares: Sequence[float], seed: int) -> tuple[Rows, Rows]:
        """Mix the laws in exactly these shares, and split the rows at random into training and test rows.

        One seed gives the same points and noise at all shares, so comparisons across shares are paired.
        """
        if len(shares) != len(self.laws) or min(shares) < 0 or not np.isclose(sum(shares), 1):
            raise ValueError(f"shares must be {len(self.laws)} fractions that sum to 1, but are {shares}")
        rng = np.random.default_rng(seed)
        x = rng.uniform(-self.reach, self.reach, (self.rows, self.features))
        law = np.searchsorted(np.cumsum(shares), (rng.permutation(self.rows) + 0.5) / self.rows)
        y = self.values(x)[law, np.arange(self.rows)] + self.noise * rng.normal(size=self.rows)
        cut = round(TRAINING_SHARE * self.rows)
        return Rows(x[:cut], y[:cut], law[:cut]), Rows(x[cut:], y[cut:], law[cut:])


# The paper gives the laws and the 1-D domain. The rest is our reading: it calls the 2-D set "very noisy".
ONE_DIMENSION = BranchSet((bump, trough), features=1, reach=6.0, noise=5.0, rows=2000)
TWO_DIMENSIONS = BranchSet((cubic_sigmoid, quartic_sigmoid), features=2, reach=2.0, noise=0.1, rows=20000)


def parallel(count: int, noise: float = 0.0) -> BranchSet:
    """`count` copies of one wave, evenly spaced from height 0 to height 1."""
    laws = tuple(partial(_wave, height=height) for height in np.linspace(0, 1, count))
    return BranchSet(laws, features=1, reach=1.0, noise=noise, rows=5000)
