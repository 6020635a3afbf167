import numpy as np
import pytest

from lossbook import BranchRegressor


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("law", [lambda x: 90 - 70 * np.exp(-x / 8), lambda x: 10 * np.minimum(x, 8)])
def test_far_rows_on_a_plateau_are_kept_and_those_off_it_are_not(rng, flagged, way, law):
    x = np.r_[60, 100, 180, rng.uniform(0, 10, 200)]
    y = law(x) + rng.normal(0, 2, len(x))
    assert flagged(x, way * y) == []
    y[:3] = law(x[:3] / 60)
    assert flagged(x, way * y) == [0, 1, 2]


def test_a_total_is_found_though_its_features_follow_it(rng, flagged, weather):
    X = weather
    y = X @ [2, 1, 0.1] + rng.normal(size=200)
    X[-1], y[-1] = X[:-1].sum(axis=0), y[:-1].sum()
    assert flagged(X, y.round(2)) == [199]
    assert BranchRegressor().fit(X, y).verdicts_.fault[199] == "outlier"


def test_refunds_are_kept_but_a_wrong_sign_and_a_code_are_not(rng, flagged):
    X = np.column_stack([np.r_[[-1] * 6, -2, -3, rng.integers(1, 20, 292)], rng.uniform(5, 50, 300)])
    y = X.prod(axis=1).round(2)
    assert flagged(X, y) == [] == np.flatnonzero(BranchRegressor().fit(X, y).labels_ < 0).tolist()
    y[100] *= -1
    assert flagged(X, y) == [100]
    X[:8, 0], y[:8] = -1, rng.integers(1, 20, 8) * X[:8, 1]
    assert flagged(X, y) == [*range(8), 100]


def test_no_answer_is_found_in_a_rating_that_is_a_feature(rng, flagged):
    rating = rng.integers(1, 6, 400)
    y = 2 + rating + rng.normal(0, 1.5, 400)
    rating[:30] = 9
    assert flagged(rating, y) == list(range(30))


def test_a_wrong_sign_in_a_count_is_found_beside_refunds(rng, flagged):
    X = np.column_stack([rng.integers(1, 20, 400), rng.uniform(20, 50, 400)])
    y = X.prod(axis=1) * rng.uniform(0.9, 1, 400)
    X[:30, 0] *= -1
    y[20:30] *= -1
    assert flagged(X, y) == list(range(20))


def test_a_group_in_another_unit_is_found_in_a_long_tailed_feature(rng, flagged):
    area = rng.lognormal(4.7, 0.35, 500)
    price = 3000 * area * rng.lognormal(0, 0.1, 500)
    area[:15] *= 10.76
    assert flagged(area, price) == list(range(15))
