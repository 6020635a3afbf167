import numpy as np
import pytest

from lossbook import BranchRegressor


@pytest.mark.parametrize("dropouts", [1, 8, 60])
def test_a_loggers_rows_of_zeros_do_not_bend_the_law(rng, flagged, weather, dropouts):
    X = weather
    y = 400 + X @ [2, -0.5, 0] + rng.normal(size=200)
    X[:dropouts], y[:dropouts] = 0, 0
    assert flagged(X, y) == flagged(np.c_[X, :200], y) == list(range(dropouts))  # a clock runs on
    model = BranchRegressor().fit(X, y)
    assert set(model.verdicts_.fault[:dropouts]) == {"code"}
    assert model.predict([[20, 60, 1010]]).item() == pytest.approx(410, abs=0.5)


def test_closed_days_are_kept(rng, flagged):
    X = np.column_stack([rng.poisson(120, 200), rng.integers(6, 12, 200)]) * (np.c_[:200] >= 8)
    assert flagged(X, 12 * X[:, 0] * rng.normal(1, 0.05, 200)) == []


def test_zeros_that_two_switches_explain_are_kept(rng, flagged):
    age, claims = rng.uniform(20, 70, 200), rng.random(200) < 0.7
    assert flagged(np.c_[age, claims, claims], claims * rng.normal(500, 50, 200)) == []


def test_dropouts_are_found_if_the_features_give_much_of_the_target(rng, flagged, weather):
    X = weather[:, :2]
    y = 400 + X @ [8, 2] + rng.normal(0, 10, 200)
    X[:8], y[:8] = 0, 0
    assert flagged(X, y) == list(range(8))


@pytest.mark.parametrize(
    "doses",
    [
        lambda rng: rng.uniform(20, 100, (200, 2)),
        lambda rng: rng.choice([1.0, 2, 5, 10, 20, 50, 100], (200, 1)),
    ],
)
def test_a_control_group_is_kept_if_the_law_levels_off(rng, flagged, doses):
    X = doses(rng) * (np.c_[:200] >= 12)
    y = 100 * X.sum(axis=1) / (20 + X.sum(axis=1)) * rng.normal(1, 0.01, 200)
    assert flagged(X, y) == []


def test_failed_readings_are_found_among_true_zeros(rng, flagged):
    sun = np.r_[800, 600, 400, rng.uniform(-1000, 1000, 397).clip(0)]
    power = sun * rng.normal(5, 0.2, 400)
    assert flagged(sun, power) == []
    power[:3] = 0
    assert flagged(sun, power) == [0, 1, 2]
    assert BranchRegressor().fit(sun[:, None], power).n_branches_ == 1


def test_zeros_that_come_by_chance_are_kept(rng, flagged):
    age = rng.uniform(20, 70, 400)
    assert flagged(age, (rng.uniform(20, 60, 400) < age) * rng.normal(500, 20, 400)) == []


def test_zeros_past_a_threshold_are_kept_unless_it_is_a_time(rng, flagged):
    order = np.sort(rng.lognormal(3.3, 0.5, 300))
    shipping = rng.normal(8, 0.5, 300) * (np.arange(300) < 292)
    assert flagged(order, shipping) == []
    assert flagged(np.arange(300), shipping) == list(range(292, 300))


@pytest.mark.parametrize("is_product", [False, True])
def test_zeros_that_a_line_overshoots_are_kept_only_for_a_product(rng, flagged, is_product):
    X = rng.normal([22, 45], [1.5, 5], (300, 2))
    y = (X.prod(axis=1) if is_product else X @ [60, 4] - 900) + rng.normal(0, 30, 300)
    X[:10], y[:10] = 0, 0
    assert flagged(X, y) == ([] if is_product else list(range(10)))


def test_an_exact_fee_is_kept_beside_free_shipping(rng, flagged):
    order, kg = rng.lognormal(3.6, 0.6, 800), rng.gamma(3, 1, 800).round(1)
    assert flagged(np.c_[order, kg], ((order < 50) * (4 + 0.8 * kg)).round(2)) == []
