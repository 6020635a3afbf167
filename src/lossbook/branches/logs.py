"""In logs, amounts that span decades have an even noise, and the small ones as much room as the large."""

from dataclasses import dataclass

import numpy as np

from lossbook.inputs import Floats

STRAYS = 0.02  # of the rows: so many may be 0, or have the other sign
KNEE = 0.01  # of the smallest usual value: nearer to 0, the log gives way to a straight line
FARTHEST = 80  # in logs: a curve's guess beyond would overflow in single precision


@dataclass(frozen=True)
class Logs:
    """The inverse hyperbolic sine, a log that passes through 0. A column whose `knee` is 0 stays as it is."""

    knee: Floats | float = 0.0

    @classmethod
    def of(cls, values: Floats) -> Logs:
        """A column that reaches 0 is bent only beyond its usual size, or a curve would explode out there."""
        middle = np.median(values, axis=0)
        least = np.quantile(values * np.sign(middle), STRAYS, axis=0, method="lower")
        return cls(np.where(least > 0, KNEE * least, np.median(np.abs(values), axis=0)))

    def __call__(self, values: Floats) -> Floats:
        return np.where(self.knee, np.arcsinh(values / np.where(self.knee, self.knee, 1)), values)

    def undo(self, logs: Floats) -> Floats:
        """The values that have these logs."""
        return np.where(self.knee, self.knee * np.sinh(logs.clip(-FARTHEST, FARTHEST)), logs)

    def step(self, values: Floats) -> Floats:
        """How much each value changes with its log."""
        return np.where(self.knee, np.hypot(values, self.knee), 1)


NO_LOGS = Logs()


def have_logs(y: Floats) -> np.ndarray:
    """Which targets have the usual sign? A fit in logs leaves out the others."""
    return y * np.sign(np.median(y)) > 0
