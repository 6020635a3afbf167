"""Noise that changes along x, targets that span decades, and new rows unlike the training rows."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from lossbook import BranchRegressor, robust_weights


def amounts(seed, rows=400, decades=3):
    """A feature that spans decades, 5% noise, and a coin that comes up for a third of the rows."""
    rng = np.random.default_rng(seed)
    return 10 ** rng.uniform(0, decades, rows), rng.normal(1, 0.05, rows), rng.random(rows) < 1 / 3


@pytest.mark.parametrize("unit", [1e-3, 1, -20])
def test_two_prices_are_told_apart_at_the_cheap_end_too(unit):
    x, noise, dear = amounts(0, decades=4)
    law = unit * x * np.where(dear, 4, 2)
    model = BranchRegressor().fit(x[:, None], law * noise)
    np.testing.assert_array_equal(model.labels_, dear)
    np.testing.assert_allclose(model.verdicts_.expected, law, rtol=0.03)
    assert model.stability(3).to_dict() == {2: 1}


def test_a_law_that_exists_only_among_the_small_values_is_found():
    x, noise, coin = amounts(1)
    dear = coin & (x < 30)
    model = BranchRegressor().fit(x[:, None], x * np.where(dear, 6, 3) * noise)
    np.testing.assert_array_equal(model.labels_, dear)


@pytest.mark.parametrize("base", [0, 20])
def test_a_formula_holds_at_both_ends_of_the_decades(base):
    x, noise, _ = amounts(2, decades=4)
    y = (base + 3 * x) * noise
    law = BranchRegressor().fit(x[:, None], y).summary().iloc[0]
    assert law.straight
    assert law.intercept == pytest.approx(base, abs=0.1 + 0.03 * base)
    assert abs(law["slope x0"] - 3) < 1.5 * law["margin x0"] < 0.06
    assert law.noise == pytest.approx(0.05 * np.sqrt(np.mean(y**2)), rel=0.15)


def test_a_power_law_is_not_called_straight():
    x, noise, _ = amounts(3)
    law = BranchRegressor().fit(x[:, None], x**0.75 * noise).summary().iloc[0]
    assert not law.straight
    assert [float(number) for number in re.findall(r"\d\.\d+", law.formula)] == pytest.approx(
        [1, 0.75], abs=0.02
    )
    assert law["slope x0"] == pytest.approx(np.polyfit(x, x**0.75, 1)[0], rel=0.03)


@pytest.mark.parametrize("factor", [0.1, 2.5, 10, -1])
def test_errors_in_small_amounts_are_found_in_old_rows_and_new(factor):
    x, noise, _ = amounts(4)
    wrong = np.arange(400) < 3  # more would be a law
    model = BranchRegressor().fit(x[:, None], 3 * x * noise * np.where(wrong, factor, 1))
    np.testing.assert_array_equal(model.labels_, -1 * wrong)
    clean, (new, noise, _) = BranchRegressor().fit(x[:, None], 3 * x * noise), amounts(5)
    assert np.mean(clean.assign(new[:, None], 3 * new * noise) < 0) < 0.01
    assert (clean.assign(new[:, None], 3 * new * noise * factor) < 0).all()


def test_outliers_do_not_hide_near_a_curve_whose_law_is_absent_there():
    x, noise, coin = amounts(6, rows=1000, decades=2)
    cheap, wrong = coin & (x > 10), (x < 8) & (np.arange(1000) < 40)
    y = x * np.where(cheap, 1.6, 3) * noise * np.where(wrong, np.resize([0.1, -1], 1000), 1)
    np.testing.assert_array_equal(BranchRegressor().fit(x[:, None], y).labels_, np.where(wrong, -1, cheap))


@pytest.mark.parametrize("law", [lambda x: 100 * np.sqrt(x), lambda x: 20 + x**2 / 30])
def test_sound_rows_beyond_the_table_are_not_blamed_for_the_curves_guess(law):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(10, 100, (600, 1)), rng.uniform(100, 150, (200, 1))
    model = BranchRegressor().fit(x, rng.normal(law(x[:, 0]), 4))
    y = rng.normal(law(new[:, 0]), 4)
    assert (model.assign(new, y) == 0).all()
    assert (model.assign(new, y * 10) == -1).all()
    assert (model.assign(x * 100, law(x[:, 0])) == -1).all()  # a wrong feature is no excuse


def test_the_rows_between_two_sharp_heaps_are_no_corruption_if_they_are_many():
    rng = np.random.default_rng(0)
    y = np.r_[rng.normal(1000, 10, 100), rng.normal(2000, 10, 100), rng.uniform(600, 2400, 100)]
    assert np.mean(BranchRegressor(2).fit(rng.random((300, 1)), y).labels_ < 0) <= 0.01


@pytest.mark.parametrize("seed", range(4))
def test_a_curved_discount_ends_where_its_rows_do_though_the_noise_grows(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, 800)
    discount = (x > 1) & (rng.random(800) < 1 / 3)
    y = (1 + 5 * x**2) * np.where(discount, 0.6, 1) * rng.normal(1, 0.04, 800)
    assert np.mean(BranchRegressor().fit(x[:, None], y).labels_ != discount) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_handover_is_not_spliced(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, 1000)
    upper = (x > 0.55) | ((x > 0.45) & (rng.random(1000) < 0.5))
    labels = BranchRegressor().fit(x[:, None], x + 0.5 * upper + 0.03 * rng.normal(size=1000)).labels_
    assert np.mean(labels == upper) in (0, 1)


def test_a_loose_power_law_gives_its_mean_at_every_size():
    x, noise, _ = amounts(7, decades=6)
    y = 10 * x**0.75 * np.exp(10 * (noise - 1))  # the noise is 0.5 in logs
    ratio = BranchRegressor().fit(x[:, None], y).predict(x[:, None]) / (10 * x**0.75)
    np.testing.assert_allclose(ratio, np.exp(0.5**2 / 2), rtol=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_loose_law_six_times_another_is_no_slip(seed):
    x, noise, large = amounts(seed, rows=100, decades=6)
    model = BranchRegressor().fit(x[:, None], x**0.75 * 6.0**large * np.exp(5 * (noise - 1)))
    np.testing.assert_array_equal(model.labels_, large)


def test_nothing_paid_for_no_items_is_sound():
    items, (_, noise, _) = np.arange(400) % 40, amounts(8)
    model = BranchRegressor().fit(items[:, None], (5.37 * items * noise).round(2))
    assert (model.labels_ == 0).all()
    assert model.assign([[0], [20]], [0, 0]).tolist() == [0, -1]
    assert robust_weights(items[:, None], 5.37 * items * noise).min() > 0.5


def test_a_line_that_was_found_in_logs_goes_on_straight():
    x, noise, dear = amounts(9)
    model = BranchRegressor().fit(x[:, None], np.where(dear, 40 + 8 * x, 10 + 5 * x) * noise)
    far = np.array([[-100], [0], [1e5]])
    np.testing.assert_allclose(model.predict_branches(far), [10, 40] + far * [5, 8], rtol=0.05)
    assert model.assign([[1e200]], [5]).tolist() == [-1]


def test_refunds_do_not_blur_the_sales():
    x, noise, dear = amounts(10, rows=200)
    refund = np.arange(200) < 16
    model = BranchRegressor().fit(x[:, None], x * np.where(dear, 8, 5) * noise * np.where(refund, -1, 1))
    np.testing.assert_array_equal(model.labels_[~refund], dear[~refund])


def test_an_exact_table_reports_its_rounding_as_the_noise():
    x, _, reduced = amounts(11)
    model = BranchRegressor().fit(x[:, None], (x * np.where(reduced, 1.07, 1.19)).round(2))
    assert 0.002 < model.noise_.min() <= model.noise_.max() < 0.02


def test_a_plot_of_decades_is_logarithmic_and_holds_a_wrong_sign_at_its_edge():
    x, noise, _ = amounts(12)
    X, y = np.c_[x, np.arange(400) % 2], 3e-12 * x * noise * np.where(np.arange(400) % 2, 30, 1)
    y[0] *= -1
    axes = BranchRegressor().fit(X, y).plot(X, y, ax=Figure().subplots())
    assert (axes.get_xlabel(), axes.get_xscale(), axes.get_yscale()) == ("x0", "log", "log")
    assert 0 < axes.collections[-1].get_offsets()[0, 1] < y[1:].min()


def test_the_largest_rows_of_an_exponential_law_are_sound():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.exp(X @ [1, 0.5, -1]) * amounts(13, rows=300)[1]
    assert (BranchRegressor().fit(X, y).labels_ == 0).all()
    assert robust_weights(X, y).min() > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_largest_rows_of_a_small_table_are_sound(seed):
    x, noise, dear = amounts(seed, rows=40)
    np.testing.assert_array_equal(BranchRegressor().fit(x[:, None], x * 3.0**dear * noise).labels_, dear)


@pytest.mark.parametrize(("factor", "count", "label"), [(-1, 6, -1), (0, 4, -1), (0, 30, 2)])
def test_zeros_and_wrong_signs_join_neither_of_two_laws(factor, count, label):
    x, noise, dear = amounts(14)
    y = x**0.9 * 3.0**dear * noise * np.where(np.arange(400) < count, factor, 1)
    assert (BranchRegressor().fit(x[:, None], y).labels_[:count] == label).all()


def test_idle_features_do_not_hide_that_the_noise_is_a_percentage():
    x, noise, dear = amounts(15, rows=300)
    X = np.c_[x, np.random.default_rng(0).normal(size=(300, 15))]
    np.testing.assert_array_equal(BranchRegressor().fit(X, x * 3.0**dear * noise).labels_, dear)


@pytest.mark.parametrize("ceiling", [np.inf, 1])
def test_a_floor_is_no_law_and_does_not_narrow_the_noise_beside_it(ceiling):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (2000, 3))
    y = rng.normal(X[:, 0] + X[:, 1] * X[:, 2] + 0.2, 0.4).clip(0, ceiling)
    model = BranchRegressor().fit(X[:1000], y[:1000])
    assert model.n_branches_ == 1
    assert np.mean(model.assign(X[1000:], y[1000:]) < 0) < 0.003


def test_a_formula_words_a_switch_as_a_condition():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hours": rng.uniform(1, 9, 200), "wet": rng.integers(2, size=200)})
    law = BranchRegressor().fit(X, 3 * X.hours + 5 * X.wet + rng.normal(size=200)).summary().iloc[0]
    assert re.fullmatch(r"\(.+\) \+ \(.+\) × hours \+ \(.+\) if wet", law.formula)
    assert re.fullmatch(r"hours [\d.]+ to [\d.]+", law["where"])


@pytest.mark.parametrize("seed", range(3))
def test_fifty_rows_are_enough_to_see_that_the_noise_is_a_percentage(seed):
    x, noise, dear = amounts(seed + 20, rows=50)
    np.testing.assert_array_equal(BranchRegressor().fit(x[:, None], x * 2.0**dear * noise).labels_, dear)


def test_many_zeros_are_a_law_and_leave_a_power_law_whole():
    x, noise, _ = amounts(16)
    free = np.arange(400) < 30
    model = BranchRegressor().fit(x[:, None], np.where(free, 0, 3 * x**1.3 * noise))
    np.testing.assert_array_equal(model.labels_, free)
    np.testing.assert_allclose(model.predict(x[:, None]), 3 * x**1.3, rtol=0.03)
    assert model.summary().formula[1] == "0"


def test_two_wrong_signs_do_not_take_a_small_loose_table_out_of_logs():
    x, noise, _ = amounts(17, rows=60, decades=6)
    y, wrong = x**0.75 * np.exp(14 * (noise - 1)), np.arange(60) < 2
    clean, model = (BranchRegressor().fit(x[:, None], each) for each in (y, np.where(wrong, -y, y)))
    np.testing.assert_array_equal(model.labels_, -1 * wrong)
    np.testing.assert_allclose(model.predict(x[:, None]), clean.predict(x[:, None]), rtol=0.2)


def test_a_curved_laws_levels_differ_as_its_predictions_do():
    rng = np.random.default_rng(0)
    x, level = rng.uniform(1, 100, 900), rng.integers(3, size=900)
    model = BranchRegressor().fit(np.c_[x, np.eye(3)[level]], (2 + 0.3 * level) * x + rng.normal(size=900))
    first, *others = model.summary().loc[0, ["slope x1", "slope x2", "slope x3"]]
    np.testing.assert_allclose(np.subtract(others, first), [0.3 * x.mean(), 0.6 * x.mean()], rtol=0.05)


def test_a_thousandfold_of_a_loose_law_is_no_law():
    x, noise, _ = amounts(18, rows=800, decades=1)
    wrong = np.arange(800) < 32
    y = x * np.exp(12 * (noise - 1)) * np.where(wrong, 1000, 1)
    np.testing.assert_array_equal(BranchRegressor().fit(x[:, None], y).labels_, -1 * wrong)


def test_a_few_huge_ratios_do_not_lift_a_law_beyond_its_total():
    x, noise, _ = amounts(19, rows=60, decades=6)
    y = x * np.exp(40 * (noise - 1))
    assert BranchRegressor().fit(x[:, None], y).predict(x[:, None]).sum() < 1.51 * y.sum()
