import numpy as np
import pytest

from lossbook import BranchRegressor, robust_weights

SEEDS = pytest.mark.parametrize("seed", range(3))


def flagged(X, y):
    return np.flatnonzero(robust_weights(X, y) < 0.5).tolist()


def weather(rng):
    return np.column_stack([rng.uniform(15, 30, 200), rng.uniform(40, 80, 200), rng.normal(1010, 8, 200)])


@SEEDS
@pytest.mark.parametrize("dropouts", [1, 8, 60])
def test_a_loggers_rows_of_zeros_do_not_bend_the_law(seed, dropouts):
    X = weather(rng := np.random.default_rng(seed))
    y = 400 + X @ [2, -0.5, 0] + rng.normal(size=200)
    X[:dropouts], y[:dropouts] = 0, 0
    assert flagged(X, y) == flagged(np.c_[X, :200], y) == list(range(dropouts))  # a clock runs on
    model = BranchRegressor().fit(X, y)
    assert set(model.verdicts_.fault[:dropouts]) == {"code"}
    assert model.predict([[20, 60, 1010]]).item() == pytest.approx(410, abs=0.5)


@SEEDS
def test_closed_days_are_kept(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.poisson(120, 200), rng.integers(6, 12, 200)]) * (np.c_[:200] >= 8)
    assert flagged(X, 12 * X[:, 0] * rng.normal(1, 0.05, 200)) == []


@SEEDS
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("law", [lambda x: 90 - 70 * np.exp(-x / 8), lambda x: 10 * np.minimum(x, 8)])
def test_far_rows_on_a_plateau_are_kept_and_those_off_it_are_not(seed, way, law):
    rng = np.random.default_rng(seed)
    x = np.r_[60, 100, 180, rng.uniform(0, 10, 200)]
    y = law(x) + rng.normal(0, 2, len(x))
    assert flagged(x, way * y) == []
    y[:3] = law(x[:3] / 60)
    assert flagged(x, way * y) == [0, 1, 2]


@SEEDS
def test_zeros_that_two_switches_explain_are_kept(seed):
    rng = np.random.default_rng(seed)
    age, claims = rng.uniform(20, 70, 200), rng.random(200) < 0.7
    assert flagged(np.c_[age, claims, claims], claims * rng.normal(500, 50, 200)) == []


@SEEDS
def test_a_total_is_found_though_its_features_follow_it(seed):
    X = weather(rng := np.random.default_rng(seed))
    y = X @ [2, 1, 0.1] + rng.normal(size=200)
    X[-1], y[-1] = X[:-1].sum(axis=0), y[:-1].sum()
    assert flagged(X, y.round(2)) == [199]
    assert BranchRegressor().fit(X, y).verdicts_.fault[199] == "outlier"
