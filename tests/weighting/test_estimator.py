import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from lossbook import BranchRegressor, WeightedRegressor, vi_weights


def scaled(regressor=None):
    return make_pipeline(StandardScaler(), regressor or Ridge(1e-3))


@pytest.fixture
def line():
    """y = 3x, but for every tenth row."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200)})
    return X, 3 * X.x + 0.1 * rng.normal(size=200) + 20 * (X.index % 10 == 0)


@parametrize_with_checks([WeightedRegressor(Ridge()), WeightedRegressor(Ridge(), "viloss")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model",
    [
        WeightedRegressor(LinearRegression()),
        make_pipeline(StandardScaler(), WeightedRegressor(LinearRegression())),
        WeightedRegressor(make_pipeline(make_column_transformer((StandardScaler(), ["x"])), Ridge(1e-3))),
    ],
    ids=["alone", "in a pipeline", "around a pipeline"],
)
def test_the_line_is_recovered(model, line):
    assert model.fit(*line).predict(pd.DataFrame({"x": [0.0, 1.0]})) == pytest.approx([0, 3], abs=0.05)


def test_held_out_targets_do_not_reach_their_own_predictions(line):
    X, y = line
    model = WeightedRegressor(LinearRegression())
    before, after = (cross_val_predict(model, X, t, cv=KFold(2)) for t in (y, y.where(X.index >= 100, -y)))
    np.testing.assert_array_equal(before[:100], after[:100])
    assert not np.allclose(before[100:], after[100:])


def test_each_weighting_is_used(line):
    np.testing.assert_allclose(WeightedRegressor(Ridge(), "viloss").fit(*line).weights_, vi_weights(*line))
    only_shifted = WeightedRegressor(LinearRegression(), lambda X, y: y - 3 * X[:, 0] > 10).fit(*line)
    assert only_shifted.estimator_.intercept_ == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WeightedRegressor(KNeighborsRegressor()), "KNeighborsRegressor.fit takes no sample_weight"),
        (
            WeightedRegressor(VotingRegressor([("a", scaled(KNeighborsRegressor()))])),
            "KNeighborsRegressor.fit takes no sample_weight",
        ),
        (WeightedRegressor(Ridge(), "robsut"), "'robust', 'viloss' or a function, not 'robsut'"),
        (WeightedRegressor(Ridge(), lambda X, y: [1, 2]), r"\(200,\), but it returned \(2,\)"),
        (WeightedRegressor(Ridge(), lambda X, y: y), "none negative"),
    ],
)
def test_errors_name_the_cause(model, message, line):
    with pytest.raises(ValueError, match=message):
        model.fit(*line)


def test_a_text_column_is_named(line):
    with pytest.raises(ValueError, match="column 'town', row 0"):
        WeightedRegressor(Ridge()).fit(line[0].assign(town="Leeds"), line[1])


@pytest.mark.parametrize(
    "regressor",
    [
        GridSearchCV(Ridge(), {"alpha": [1e-3, 1e-2]}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1e-3]}, cv=2),
        TransformedTargetRegressor(LinearRegression(), transformer=StandardScaler()),
        TransformedTargetRegressor(),
        StackingRegressor([("line", LinearRegression())], LinearRegression(), cv=2),
        StackingRegressor([("a", scaled()), ("b", Ridge(1e-3))], scaled(), cv=2),
        VotingRegressor([("a", scaled()), ("b", make_pipeline(StandardScaler(), scaled())), ("c", "drop")]),
        VotingRegressor([("a", GridSearchCV(scaled(), {"ridge__alpha": [1e-3]}, cv=2))]),
        make_pipeline(StandardScaler(), VotingRegressor([("a", TransformedTargetRegressor(scaled()))])),
        GridSearchCV(VotingRegressor([("a", scaled())]), {"a__ridge__alpha": [1e-3]}, cv=2),
    ],
)
def test_the_weights_reach_a_regressor_inside_another(regressor, line):
    predicted = WeightedRegressor(regressor).fit(*line).predict(pd.DataFrame({"x": [0.0, 1.0]}))
    assert predicted == pytest.approx([0, 3], abs=0.05)


def test_an_encoder_may_hand_over_a_sparse_matrix():
    kind = np.arange(300)[:, None] % 12
    y = kind[:, 0] + 0.1 * np.random.default_rng(0).normal(size=300) + 50 * (np.arange(300) < 9)
    model = make_pipeline(OneHotEncoder(), WeightedRegressor(Ridge(1e-3))).fit(kind, y)
    np.testing.assert_allclose(model.predict(kind[:12]), range(12), atol=0.1)


@pytest.mark.parametrize("model", [WeightedRegressor(Ridge()), BranchRegressor()])
def test_masks_and_a_reordered_index_are_refused(model, line):
    X, y = line
    with pytest.raises(ValueError, match="index of y"):
        model.fit(X, y.sort_values())
    for pair in (np.ma.masked_greater(X.to_numpy(), 2), y), (X, np.ma.masked_greater(y.to_numpy(), 9)):
        with pytest.raises(ValueError, match="masked"):
            model.fit(*pair)
