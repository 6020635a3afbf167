"""Bootstrap intervals over seeds and blocks of test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lossbook.inputs import Floats

DRAWS = 2000


@dataclass(frozen=True)
class Estimate:
    """A value with its bootstrap draws.

    Estimates over equally many seeds share their resampling, so arithmetic between them is paired.
    `per_seed` holds the value of each seed alone.
    """

    value: float
    draws: Floats
    per_seed: Floats

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        low, high = np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def __format__(self, spec: str) -> str:
        """`f"{estimate:.2f}"` gives "0.31 [0.28, 0.35]"."""
        low, high = self.interval()
        return f"{self.value:{spec}} [{low:{spec}}, {high:{spec}}]".replace("-", "−")

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self._combine(np.subtract, other)

    def __rsub__(self, other: float) -> "Estimate":
        return (self - other) * -1

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        return self._combine(np.multiply, other)

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        return self._combine(np.divide, other)

    def _combine(self, operation: np.ufunc, other: "Estimate | float") -> "Estimate":
        parts = (other.value, other.draws, other.per_seed) if isinstance(other, Estimate) else (other,) * 3
        value, draws, per_seed = map(operation, (self.value, self.draws, self.per_seed), parts)
        return Estimate(float(value), draws, per_seed)


def resample(count: int, stream: int = 0) -> np.ndarray:
    """The (DRAWS, count) indices of a bootstrap; always the same for the same arguments."""
    return np.random.default_rng([stream, count]).integers(count, size=(DRAWS, count))


def estimate(per_seed: Any, summary: Any = np.mean) -> Estimate:
    """Summarise one value per seed, given in the order of the seeds, by `np.mean` or `np.median`."""
    values = np.asarray(per_seed, dtype=np.float64)
    return Estimate(float(summary(values)), summary(values[resample(len(values))], axis=1), values)
