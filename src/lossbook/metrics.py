"""Test metrics, as ratios of sums over rows, so that a bootstrap can resample blocks of rows cheaply."""

import numpy as np

#: The four sums behind each kind of task's metrics.
REGRESSION_SUMS = ("count", "error", "nonzero", "relative")
CLASSIFICATION_SUMS = ("tp", "fp", "fn", "tn")
#: Metrics for which less is better.
ERRORS = ("mape", "mae")


def regression_terms(prediction: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """Each element's part in REGRESSION_SUMS. A true value of exactly 0 is left out of MAPE."""
    error, nonzero = np.abs(prediction - target), target != 0
    return [np.ones_like(target), error, nonzero, error / np.where(nonzero, np.abs(target), np.inf)]


def classification_terms(logit: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """Each element's part in CLASSIFICATION_SUMS, at a probability threshold of one half."""
    alarm, event = logit > 0, target > 0.5
    return [alarm & event, alarm & ~event, ~alarm & event, ~alarm & ~event]


def score(metric: str, sums: np.ndarray) -> np.ndarray:
    """A metric from the four sums along the last axis. An empty ratio is 0, and a diverged error is inf."""
    a, b, c, d = np.moveaxis(np.asarray(sums, dtype=np.float64), -1, 0)
    top, bottom = {
        "mae": (b, a),
        "mape": (d, c),
        "accuracy": (a + d, a + b + c + d),
        "precision": (a, a + b),
        "recall": (a, a + c),
        "f1": (2 * a, 2 * a + b + c),
    }[metric]
    return np.where(np.isfinite(top), top / np.maximum(bottom, 1), np.inf)
