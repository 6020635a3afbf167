"""Bootstrap intervals over seeds and blocks of test rows."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from lossbook.inputs import Floats

DRAWS = 2000


@dataclass(frozen=True, repr=False)
class Estimate:
    """A value with its bootstrap draws.

    Estimates over equally many seeds share their resampling, so arithmetic between them is paired.
    `per_seed` holds the value of each seed alone.
    """

    value: float
    draws: Floats
    per_seed: Floats

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        with np.errstate(invalid="ignore"):  # the draws of a diverged fit are infinite
            low, high = np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def spread(self) -> tuple[float, float, float]:
        """The value, and the two ends of its 95% interval."""
        return self.value, *self.interval()

    def __repr__(self) -> str:
        return f"{self:.4g}"

    def __format__(self, spec: str) -> str:
        """`f"{estimate:.2f}"` gives "0.31 [0.28, 0.35]"."""
        low, high = self.interval()
        return f"{self.value:{spec}} [{low:{spec}}, {high:{spec}}]".replace("-", "−")

    def __sub__(self, other: Estimate | float) -> Estimate:
        return self._combine(np.subtract, other)

    def __rsub__(self, other: float) -> Estimate:
        return (self - other) * -1

    def __mul__(self, other: Estimate | float) -> Estimate:
        return self._combine(np.multiply, other)

    def __truediv__(self, other: Estimate | float) -> Estimate:
        return self._combine(np.divide, other)

    def _combine(self, operation: np.ufunc, other: Estimate | float) -> Estimate:
        parts = (other.value, other.draws, other.per_seed) if isinstance(other, Estimate) else (other,) * 3
        with np.errstate(invalid="ignore", divide="ignore"):
            value, draws, per_seed = map(operation, (self.value, self.draws, self.per_seed), parts)
        return Estimate(float(value), draws, per_seed)


@cache
def resample(count: int, stream: int = 0) -> np.ndarray:
    """The (DRAWS, count) indices of a bootstrap; always the same for the same arguments."""
    return np.random.default_rng([stream, count]).integers(count, size=(DRAWS, count))


@cache
def resampled_counts(blocks: int) -> Floats:
    """How often each block is drawn, as (DRAWS, blocks), independently of the seeds' resampling."""
    return np.sum(resample(blocks, stream=1)[:, :, None] == np.arange(blocks), axis=1, dtype=np.float64)


def estimate(per_seed: Any, summary: Any = np.mean, runs: Floats | None = None) -> Estimate:
    """Summarise one value per seed, given in the order of the seeds, by a mean or a median.

    `runs` holds each seed's values under resampled test rows, as (DRAWS, seeds). A bootstrap of few seeds is
    too narrow, so their part in it is stretched to the width of Student's t.
    """
    values = np.asarray(per_seed, dtype=np.float64)
    if not (count := len(values)):
        raise ValueError("an estimate needs at least one seed, but seeds is 0")
    stretch = stdtrit(count - 1, 0.975) / ndtri(0.975) * (count / (count - 1)) ** 0.5 if count > 1 else 1
    drawn = values.take(resample(count)) if runs is None else np.take_along_axis(runs, resample(count), 1)
    rows_only, both = summary(values[None] if runs is None else runs, axis=1), summary(drawn, axis=1)
    with np.errstate(invalid="ignore"):
        return Estimate(float(summary(values)), rows_only + stretch * (both - rows_only), values)


def proportion(per_seed: Any) -> Estimate:
    """The mean of values between 0 and 1, whose interval stays within those bounds."""
    found = estimate(per_seed)
    return Estimate(found.value, found.draws.clip(0, 1), found.per_seed)
