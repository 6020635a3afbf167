"""In logs, amounts that span decades have an even noise, and the small ones as much room as the large."""

from dataclasses import dataclass

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.ratios import have_logs
from lossbook.weighting.ties import BOUND

STRAYS = 0.02  # of the rows: so many may be 0, or have the other sign
KNEE = 0.01  # of the smallest usual value: nearer to 0, the log gives way to a straight line
LONG = 4.5  # times the usual size: a tail that reaches farther is long, and a Gaussian one does not
FARTHEST = 80  # in logs: a curve's guess beyond would overflow in single precision


@dataclass(frozen=True)
class Logs:
    """The inverse hyperbolic sine, a log that passes through 0. A column whose `knee` is 0 stays as it is."""

    knee: Floats | float = 0.0

    @classmethod
    def of(cls, values: Floats) -> Logs:
        """Of a column that reaches 0, only a long tail is bent, along which a curve would explode."""
        least = np.quantile(values * np.sign(np.median(values, axis=0)), STRAYS, axis=0, method="lower")
        usual, large = np.quantile(np.abs(values), [0.5, 1 - STRAYS], axis=0)
        return cls(np.where(least > 0, KNEE * least, usual * (large > LONG * usual)))

    def __call__(self, values: Floats) -> Floats:
        return np.where(self.knee, np.arcsinh(values / np.where(self.knee, self.knee, 1)), values)

    def undo(self, logs: Floats) -> Floats:
        """The values that have these logs."""
        return np.where(self.knee, self.knee * np.sinh(logs.clip(-FARTHEST, FARTHEST)), logs)

    def step(self, values: Floats) -> Floats:
        """How much each value changes with its log."""
        return np.where(self.knee, np.hypot(values, self.knee), 1)


NO_LOGS = Logs()


def covered(y: Floats) -> np.ndarray:
    """The rows that a fit in logs sees: those with the usual sign, and zeros if they are enough for a law."""
    return have_logs(y) | (y == 0) & (np.mean(y == 0) >= BOUND)
