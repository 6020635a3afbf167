"""Losses for awkward regression data. Each name is imported on first use, so this import is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lossbook import losses
    from lossbook.branches.hidden_feature import hidden_feature_test
    from lossbook.branches.regressor import BranchRegressor
    from lossbook.losses import VILoss
    from lossbook.weighting.estimator import WeightedRegressor
    from lossbook.weighting.robust import robust_weights
    from lossbook.weighting.viloss import choose_divisions, localized_deviation, vi_weights

_HOMES = {
    "BranchRegressor": "branches.regressor",
    "VILoss": "losses",
    "WeightedRegressor": "weighting.estimator",
    "choose_divisions": "weighting.viloss",
    "hidden_feature_test": "branches.hidden_feature",
    "localized_deviation": "weighting.viloss",
    "robust_weights": "weighting.robust",
    "vi_weights": "weighting.viloss",
}

__all__ = [
    "BranchRegressor",
    "VILoss",
    "WeightedRegressor",
    "choose_divisions",
    "hidden_feature_test",
    "localized_deviation",
    "losses",
    "robust_weights",
    "vi_weights",
]


def __getattr__(name: str) -> Any:
    if name == "losses":
        return import_module("lossbook.losses")
    if name in _HOMES:
        return getattr(import_module(f"lossbook.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lossbook' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
