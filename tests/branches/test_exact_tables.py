"""Tables as an office keeps them: exact formulas, price lists, and amounts that span decades."""

import numpy as np
import pytest

import lossbook as lb


def flagged_by_weights(X, y):
    return set(np.flatnonzero(lb.robust_weights(X, y) < 0.1))


def flagged_by_branches(X, y):
    return set(np.flatnonzero(lb.BranchRegressor().fit(X, y).labels_ < 0))


either = pytest.mark.parametrize("flagged", [flagged_by_weights, flagged_by_branches])


@either
def test_small_typing_errors_in_an_exact_sum_are_found(flagged):
    items = np.arange(1.0, 121)
    amount = (12.35 * items + 4.9).round(2)
    amount[[20, 55, 90]] += 0.9, -9, 2.7
    assert flagged(items[:, None], amount) == {20, 55, 90}


@either
@pytest.mark.parametrize("seed", range(3))
def test_an_invoice_loses_only_its_mistyped_row(flagged, seed):
    rng = np.random.default_rng(seed)
    items, price = rng.integers(1, 30, 80), rng.lognormal(3, 1, 80).round(2)
    items[0], price[0] = 12, 20
    amount = items * price
    amount[0] = 249
    assert flagged(np.column_stack([items, price]), amount) == {0}


@either
def test_a_minimum_fee_is_no_typing_error(flagged):
    weight = np.arange(0.0, 100)
    assert not flagged(weight[:, None], 2.35 * weight.clip(3))


@either
@pytest.mark.parametrize("factor", [0, 1e-3, 1e3])
def test_a_feature_in_another_unit_is_found_among_amounts_that_span_decades(flagged, factor):
    rng = np.random.default_rng(0)
    size = np.r_[300, 700, 10 ** rng.uniform(1, 4, 100)]
    cost = 3 * size**0.75 * rng.lognormal(0, 0.05, len(size))
    size[:2] *= factor
    assert flagged(size[:, None], cost) == {0, 1}


def test_a_law_that_turns_down_at_its_sparse_end_keeps_its_rows():
    rng = np.random.default_rng(0)
    dose = np.r_[np.geomspace(0.05, 12, 100), 20, 45]
    effect = dose / (1 + (dose / 5) ** 2) * rng.lognormal(0, 0.05, len(dose))
    assert not flagged_by_weights(dose[:, None], effect)


@pytest.mark.parametrize("rows", [150, 400])
def test_two_price_lists_in_steps_are_two_laws(rows):
    rng = np.random.default_rng(0)
    weight, express = rng.uniform(0, 20, rows).round(1), rng.random(rows) < 0.35
    zone = np.digitize(weight, [5, 12])
    price = np.where(express, 14.9 + 4 * zone, 4.9 + 2.5 * zone)
    assert np.array_equal(lb.BranchRegressor().fit(weight[:, None], price).labels_, express)
    assert lb.BranchRegressor().fit(weight[~express, None], price[~express]).n_branches_ == 1


@pytest.mark.parametrize(("repeats", "label"), [(7, -1), (30, 1)])
def test_a_repeated_target_is_stuck_until_it_is_common(repeats, label):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 200)
    y = np.where(np.arange(200) < repeats, 45.5, rng.normal(10 + 2 * x, 0.5))
    labels = lb.BranchRegressor().fit(x[:, None], y).labels_
    assert set(labels[:repeats]) == {label} and not labels[repeats:].any()


def test_a_near_miss_belongs_to_the_flat_law_beside_it_which_has_no_noise():
    rng = np.random.default_rng(0)
    sales = rng.uniform(0, 1e5, 200)
    salary = np.where(np.arange(200) < 60, 25_000, rng.normal(60_000 + 0.2 * sales, 800).round())
    salary[:2] = 25_900, 24_000
    model = lb.BranchRegressor().fit(sales[:, None], salary)
    assert list(model.labels_[:3]) == [-1, -1, 1]
    assert model.verdicts_.expected[:3].tolist() == pytest.approx([25_000] * 3)
    assert model.summary().loc[1, ["noise", "formula"]].tolist() == [0, "25000"]


def test_a_formula_gives_its_law_with_many_terms_and_far_from_the_origin():
    rng = np.random.default_rng(0)
    X = 2000 + rng.uniform(0, 30, (200, 7))
    model = lb.BranchRegressor().fit(X, rng.normal(100_000.43 + X @ np.linspace(0.1, 0.4, 7), 0.2))
    intercept, *terms = (term.split() for term in model.summary().formula[0].split(" + "))
    values = float(intercept[0][1:]) + sum(float(term[0][1:]) * X[:, int(term[-1][1:])] for term in terms)
    assert values == pytest.approx(model.predict(X), abs=0.03)


def test_a_curve_that_rises_and_falls_says_so():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 2, (200, 1))
    formula = lb.BranchRegressor().fit(x, rng.normal(-(x[:, 0] ** 2), 0.1)).summary().formula[0]
    low, high = map(float, formula.removesuffix(")").split("(from ")[1].split(" to "))
    assert (low, high) == pytest.approx((-3.4, 1.4), abs=0.5)


@either
def test_the_few_rows_that_needed_rounding_are_sound(flagged):
    rng = np.random.default_rng(0)
    amount, rate = rng.uniform(10, 900, 200).round(2), np.ones(200)
    rate[::25] = rng.uniform(0.8, 1.3, 8).round(4)
    assert not flagged(np.column_stack([amount, rate]), (amount * rate).round(2))


@pytest.mark.parametrize("seed", range(3))
@either
def test_a_large_order_of_cheap_items_is_sound(flagged, seed):
    rng = np.random.default_rng(seed)
    items, price = rng.integers(1, 50, 200), rng.uniform(2, 99, 200).round(2)
    items[:2], price[:2] = (209, 160), (24.5, 7.8)
    assert not flagged(np.column_stack([items, price]), items * price)


@pytest.mark.parametrize("seed", range(3))
def test_a_bulk_discount_is_no_corruption(seed):
    rng = np.random.default_rng(seed)
    items, price = np.r_[rng.integers(50, 53, 8), rng.integers(1, 50, 192)], rng.uniform(2, 99, 200).round(2)
    assert not flagged_by_branches(
        np.column_stack([items, price]), items * price * np.where(items < 50, 1, 0.9)
    )


def test_a_row_beside_a_flat_tariff_stays_with_its_own_law():
    rng = np.random.default_rng(0)
    x, is_flat = rng.uniform(0, 50, 200), np.arange(200) < 40
    y = np.where(is_flat, 87.5, rng.normal(10 + 3 * x, 2).round(2))
    x[-2:], y[-2:] = 25.5, (87.26, 87.7)
    assert np.array_equal(lb.BranchRegressor().fit(x[:, None], y).labels_, is_flat)


def test_an_exact_tariff_has_the_least_squares_line():
    rng = np.random.default_rng(0)
    x, is_dear = rng.uniform(100, 1000, 200).round(1), rng.random(200) < 0.3
    y = np.where(is_dear, 0.31 * x + 20, 0.1234 * x + 7).round(2)
    law = lb.BranchRegressor().fit(x[:, None], y).summary().loc[0]
    assert law["slope x0"] == pytest.approx(np.polyfit(x[~is_dear], y[~is_dear], 1)[0], abs=1e-7)
