"""Re-weighting as a scikit-learn regressor."""

from collections.abc import Callable
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, clone, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from lossbook import inputs
from lossbook.weighting.robust import robust_weights
from lossbook.weighting.viloss import vi_weights


class Regressor(RegressorMixin):
    """What lossbook's regressors share."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`. As in `fit`, an `X` and `y` whose indexes differ in order are refused."""
        inputs.require_same_order(X, y)
        return super().score(X, y, sample_weight)


class WeightedRegressor(MetaEstimatorMixin, Regressor, BaseEstimator):
    """Fit a copy of `estimator` with weights computed from the rows given to `fit`, and from no others.

    `estimator` is a regressor that takes `sample_weight` or passes it on, as pipelines and stacks do.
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
        model = _with_weighable_members(clone(self.estimator))
        keyword = _weight_keyword(model)
        inputs.require_same_order(X, y)
        for name, values in ("X", X), ("y", y):
            if hasattr(values, "iloc") or np.ma.isMaskedArray(values):
                inputs.as_matrix(values, name)  # unlike scikit-learn's check, it names columns and sees masks
        many = get_tags(self).target_tags.multi_output
        features, y = validate_data(self, X, y, accept_sparse=True, y_numeric=True, multi_output=many)
        self.weights_ = self._weigh(features, y)
        self.estimator_ = model.fit(X, y, **{keyword: self.weights_})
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


class _Member(Pipeline):
    """A pipeline that takes plain `sample_weight`, the only keyword that an ensemble hands to its members."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        name, last = self.steps[-1]
        weights = {} if sample_weight is None else {f"{name}__{_weight_keyword(last)}": sample_weight}
        super().fit(X, y, **weights)
        return self


def _with_weighable_members(model: Any) -> Any:
    """If there is a stack or a vote in `model`, let the pipelines in it take weights as regressors do."""
    parts = model.get_params()
    is_ensemble = any(name.split("__")[-1] == "estimators" for name in parts)
    if is_ensemble and not get_config()["enable_metadata_routing"]:
        for name in sorted(parts, key=len, reverse=True):  # the innermost first
            if type(parts[name]) is Pipeline and is_regressor(parts[name]):
                model.set_params(**{name: _Member(**parts[name].get_params(deep=False))})
    return model


def _weight_keyword(estimator: Any) -> str:
    """Return the argument of `estimator.fit` that carries the weights to the regressor."""
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword if get_config()["enable_metadata_routing"] else f"{name}__{keyword}"
    if not any(each.kind is each.VAR_KEYWORD for each in signature(estimator.fit).parameters.values()):
        raise ValueError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so it cannot be re-weighted"
        )
    # It passes its keywords on, as a search or a target transformer does: ask the regressor inside.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return "sample_weight" if inner is None else _weight_keyword(inner)
