"""Test metrics, as ratios of sums over rows, so that a bootstrap can resample blocks of rows cheaply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from lossbook.losses import Loss

#: From (prediction, target, X) to each element's part in the top and in the bottom of a ratio.
Terms = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[Any, Any]]


@dataclass(frozen=True)
class Metric:
    """A ratio of two sums over the test rows, or its square root.

    Args:
        terms: Takes predictions (fits, rows, outputs), targets (rows, outputs) and the rows' features. It
            returns the terms of the top, as (fits, rows, any number), and those of the bottom.
        root: Take the square root of the ratio.
        is_score: More is better. Otherwise the metric is an error.
        over_seeds: How the seeds' values become one.
        chosen_by: The name of another metric, if that one picks the rate and the epoch.
    """

    terms: Terms
    root: bool = False
    is_score: bool = False
    over_seeds: Callable[..., Any] = np.mean
    chosen_by: str | None = None

    @classmethod
    def of(cls, loss: Loss) -> Metric:
        """The mean of a loss, in the targets' own units."""
        return cls(partial(_loss, loss))

    def value(self, top: Any, bottom: Any) -> np.ndarray:
        """The metric from its two sums. An empty ratio is 0. A diverged fit has error inf and score 0."""
        ratio = np.asarray(top, dtype=np.float64) / np.where(bottom == 0, 1, bottom)
        ratio = np.where(np.isfinite(ratio), ratio, 0 if self.is_score else np.inf)
        return np.sqrt(ratio) if self.root else ratio


def _median(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """`np.median`, which takes six times as long on the many short rows of a bootstrap."""
    count = values.shape[axis]
    return np.sort(values, axis).take([(count - 1) // 2, count // 2], axis).mean(axis)


def _loss(loss: Loss, prediction: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    predicted = torch.tensor(prediction, dtype=torch.float64)
    values = np.asarray(loss(predicted, torch.tensor(target).expand_as(predicted)))
    if values.shape != prediction.shape:
        raise ValueError(f"the metric {loss} must give a value for each element: try reduction='none'")
    return values, 1


def _absolute(prediction: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return np.abs(prediction - target), 1


def _relative(prediction: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return np.abs(prediction - target) / np.where(target != 0, np.abs(target), np.inf), target != 0


def _squared(prediction: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return np.square(prediction - target), 1


def _accuracy(logit: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return (logit > 0) == (target == 1), 1


def _precision(logit: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return (logit > 0) & (target == 1), logit > 0


def _recall(logit: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    return (logit > 0) & (target == 1), target == 1


def _f1(logit: np.ndarray, target: np.ndarray, X: np.ndarray) -> tuple[Any, Any]:
    alarm, event = np.int8(logit > 0), np.int8(target == 1)
    return 2 * alarm * event, alarm + event


#: MAPE leaves out true values of exactly 0. One near 0 can make a seed's MAPE huge, hence the median.
ERRORS = {
    "mae": Metric(_absolute),
    "mape": Metric(_relative, over_seeds=_median),
    "rmse": Metric(_squared, root=True),
}
#: A classifier predicts logits, and raises an alarm above a probability of one half.
SCORES = {
    "f1": Metric(_f1, is_score=True),
    "accuracy": Metric(_accuracy, is_score=True, chosen_by="f1"),
    "precision": Metric(_precision, is_score=True, chosen_by="f1"),
    "recall": Metric(_recall, is_score=True, chosen_by="f1"),
}
