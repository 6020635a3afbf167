"""Losses for awkward regression data. Each name is imported on first use, so this import is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lossbook import datasets, losses, metrics, models
    from lossbook.branches.hidden_feature import hidden_feature_test
    from lossbook.branches.regressor import BranchRegressor
    from lossbook.comparison.compare import compare
    from lossbook.data.split import Data
    from lossbook.losses import VILoss
    from lossbook.weighting.estimator import WeightedRegressor
    from lossbook.weighting.robust import robust_weights, suspicion_scores
    from lossbook.weighting.viloss import choose_divisions, localized_deviation, vi_weights

_HOMES = {
    "BranchRegressor": "branches.regressor",
    "Data": "data.split",
    "VILoss": "losses",
    "WeightedRegressor": "weighting.estimator",
    "choose_divisions": "weighting.viloss",
    "compare": "comparison.compare",
    "hidden_feature_test": "branches.hidden_feature",
    "localized_deviation": "weighting.viloss",
    "robust_weights": "weighting.robust",
    "suspicion_scores": "weighting.robust",
    "vi_weights": "weighting.viloss",
}

__all__ = [
    "BranchRegressor",
    "Data",
    "VILoss",
    "WeightedRegressor",
    "choose_divisions",
    "compare",
    "datasets",
    "hidden_feature_test",
    "localized_deviation",
    "losses",
    "metrics",
    "models",
    "robust_weights",
    "suspicion_scores",
    "vi_weights",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"lossbook.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"lossbook.{name}")
    raise AttributeError(f"module 'lossbook' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
