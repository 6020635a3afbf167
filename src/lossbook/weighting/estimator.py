"""Re-weighting as a scikit-learn regressor."""

from collections.abc import Callable
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from lossbook import inputs
from lossbook.weighting.robust import robust_weights
from lossbook.weighting.viloss import vi_weights


class WeightedRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """Fit a copy of `estimator` with weights computed from the rows given to `fit`, and from no others.

    `estimator` is a regressor that takes `sample_weight` or passes it on, as a pipeline or a search does.
    `weighting` is "robust", "viloss", or a function from (X, y) to one weight per row. After `fit`,
    `estimator_` is the fitted copy and `weights_` holds the weights.
    """

    def __init__(
        self, estimator: Any, weighting: str | Callable[..., Any] = "robust", random_state: int | None = 0
    ) -> None:
        self.estimator = estimator
        self.weighting = weighting
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        keyword = _weight_keyword(self.estimator)
        inputs.require_same_order(X, y)
        for name, values in ("X", X), ("y", y):
            if hasattr(values, "iloc") or np.ma.isMaskedArray(values):
                inputs.as_matrix(values, name)  # unlike scikit-learn's check, it names columns and sees masks
        many = get_tags(self).target_tags.multi_output
        features, y = validate_data(self, X, y, accept_sparse=True, y_numeric=True, multi_output=many)
        self.weights_ = self._weigh(features, y)
        self.estimator_ = clone(self.estimator).fit(X, y, **{keyword: self.weights_})
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self, "estimator_")
        validate_data(self, X, accept_sparse=True, reset=False)
        return self.estimator_.predict(X)

    def _weigh(self, X: Any, y: Any) -> inputs.Floats:
        if self.weighting == "robust":
            return robust_weights(X, y, random_state=self.random_state)
        if self.weighting == "viloss":
            return vi_weights(X, y)
        if not callable(self.weighting):
            raise ValueError(f"weighting must be 'robust', 'viloss' or a function, not {self.weighting!r}")
        return inputs.row_weights(self.weighting(X, y), len(y), "weighting")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


def _weight_keyword(estimator: Any) -> str:
    """Return the argument of `estimator.fit` that carries the weights to the regressor."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword if get_config()["enable_metadata_routing"] else f"{name}__{keyword}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if not any(each.kind is each.VAR_KEYWORD for each in signature(estimator.fit).parameters.values()):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so it cannot be re-weighted"
        )
    # It passes its keywords on, as a search or a target transformer does: ask the regressor inside.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return "sample_weight" if inner is None else _weight_keyword(inner)
