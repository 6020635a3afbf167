import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lossbook import robust_weights, suspicion_scores
from lossbook.weighting.faults import codes
from lossbook.weighting.ties import originals, piled


def planted(seed=0, rows=400, rate=0.1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=rows)
    corrupt = np.arange(rows) < rate * rows
    return X, y + corrupt * rng.uniform(2, 6, rows) * y.std(), corrupt


@pytest.mark.parametrize("rate", [0.005, 0.1, 0.25])
def test_planted_corruption_is_found_and_nothing_is_dropped(rate):
    X, y, corrupt = planted(rate=rate)
    weights = robust_weights(X, y)
    assert np.mean(weights[corrupt] < 0.05) >= 0.9
    assert np.mean(weights[~corrupt] < 0.5) < 0.05
    assert weights.mean() == pytest.approx(1)
    assert weights.min() > 0


CLEAN = {
    "steep": lambda X, noise: 100 * X[:, 0] + noise,
    "noise-free": lambda X, noise: X[:, 0] ** 3,
    "flat on most of its domain": lambda X, noise: np.maximum(X[:, 0] - 0.8, 0),
    "step": lambda X, noise: 20 * (X[:, 0] > 0.9) + noise,
    "narrow peak": lambda X, noise: 50 * np.exp(-(((X[:, 0] - 0.5) / 0.03) ** 2)) + noise,
    "heteroscedastic": lambda X, noise: np.exp(3 * X[:, 0]) * noise,
    "skewed": lambda X, noise: np.exp(4 * X[:, 0] + 0.4 * noise),
    "mostly zero": lambda X, noise: np.maximum(noise - 1.3, 0),
    "binary": lambda X, noise: noise > 1.5,
    "constant": lambda X, noise: 0 * noise + 7,
}


@pytest.mark.parametrize("law", CLEAN)
def test_clean_data_keeps_its_rows(law):
    rng = np.random.default_rng(1)
    X = rng.random((500, 2))
    assert np.sum(robust_weights(X, CLEAN[law](X, rng.normal(size=500))) < 0.5) <= 2


@pytest.mark.parametrize("trouble", ["one extreme feature value", "40 idle features", "constant", "twins"])
def test_what_collapses_a_grid_does_not_hide_corruption(trouble):
    X, y, corrupt = planted()
    if trouble == "one extreme feature value":
        X[-1] = 1e12
    elif trouble == "40 idle features":
        X = np.column_stack([X, np.random.default_rng(2).normal(size=(len(X), 40))])
    elif trouble == "constant":
        X[:, 2] = 5
    else:
        X, y, corrupt = (np.concatenate([part, part[200:]]) for part in (X, y, corrupt))
    weights = robust_weights(X, y)
    assert weights[corrupt].mean() < 0.05
    assert np.mean(weights[~corrupt] < 0.5) < 0.05


@pytest.mark.parametrize("code", [-9999, 1e15, 1e300])
def test_a_missing_value_code_loses_its_pull(code):
    X, y, _ = planted(rate=0)
    y[:20] = code
    weights = robust_weights(X, y)
    assert weights[:20].max() < 1e-12
    assert np.mean(weights[20:] < 0.5) < 0.03


def test_units_and_index_do_not_matter():
    X, y, _ = planted()
    weights, index = robust_weights(X, y), np.arange(len(y))[::-1] // 2
    np.testing.assert_allclose(robust_weights(X + 1e9, y * 1e9), weights, atol=1e-3)
    np.testing.assert_allclose(robust_weights(X * 1e-9, 5 - y * 1e-3), weights, atol=1e-3)
    np.testing.assert_allclose(robust_weights(pd.DataFrame(X, index), pd.Series(y, index)), weights)


def test_a_row_is_doubted_if_either_target_is():
    X, y, corrupt = planted()
    weights = robust_weights(X, np.column_stack([X[:, 2], y]))
    assert weights[corrupt].max() < 0.1 < np.median(weights)


def test_a_handful_of_rows_is_left_alone():
    assert robust_weights([1, 2, 3], [1, 2, 300]).tolist() == [1, 1, 1]


def test_same_call_same_weights_and_the_global_state_is_untouched():
    X, y, _ = planted(rows=100)
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    np.testing.assert_array_equal(robust_weights(X, y), robust_weights(X, y))
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_needs_no_torch_or_matplotlib():
    code = (
        "import sys, lossbook; lossbook.WeightedRegressor; print({'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


LONG_TAILS = {
    "log-normal": lambda x, rng: rng.lognormal(2 * x, 1.2),
    "bills, a quarter of them 0": lambda x, rng: rng.lognormal(x, 1.5) * (rng.random(len(x)) < 0.75),
    "counts": lambda x, rng: rng.negative_binomial(0.7, 0.4 - 0.3 * x),
    "floor": lambda x, rng: rng.normal(6 * x - 3).clip(0),
    "ceiling": lambda x, rng: rng.normal(90 + 15 * x, 4).clip(None, 100),
    "rare claims": lambda x, rng: rng.lognormal(7, 1, len(x)) * (rng.random(len(x)) < 0.05),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", LONG_TAILS)
def test_a_clean_table_keeps_its_mean(law, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((700, 2))
    y = LONG_TAILS[law](X[:, 0], rng)
    weights = robust_weights(X, y, random_state=seed)
    assert np.average(y, weights=weights) == pytest.approx(y.mean(), rel=0.05)
    assert np.mean(weights < 0.1) <= 0.01


def test_corruption_is_found_beyond_a_long_tail():
    rng = np.random.default_rng(0)
    x = rng.random(700)
    y = rng.lognormal(x, 0.7) * np.where(np.arange(700) < 20, 100, 1)
    assert np.mean(robust_weights(x, y)[:20] < 0.1) >= 0.95


@pytest.mark.parametrize("copies", [2, 5])
def test_copies_do_not_vouch_for_each_other(copies):
    X, y, corrupt = planted()
    weights = robust_weights(X.repeat(copies, axis=0), y.repeat(copies))
    assert np.mean(weights[corrupt.repeat(copies)] < 0.1) >= 0.9


@pytest.mark.parametrize("level", [0, 12.5])
def test_spikes_on_a_flat_target_are_found(level):
    y = np.full(200, level, float)
    y[[30, 90, 140, 170]] = 55, -80, 900, 260
    assert np.flatnonzero(robust_weights(np.arange(200), y) < 0.1).tolist() == [30, 90, 140, 170]


@pytest.mark.parametrize(("target", "trusted"), [(0, False), (120, True)])
def test_a_far_feature_is_trusted_only_if_the_target_follows(target, trusted):
    X, y, _ = planted(rate=0)
    X[0, 0], y[0] = 60, target
    assert (robust_weights(X, y)[0] > 0.5) == trusted


@pytest.mark.parametrize(
    "values",
    [np.arange(-9, 3), [-2, -1, 1, 2], [-1, 0, 1], [0, 1, 10, 1000], np.arange(990, 1000), [10, 50, 99]],
)
def test_ordinary_levels_are_no_codes(values):
    assert not codes(np.repeat(values, 20).astype(float)).any()


def test_suspicion_orders_the_rows_as_the_weights_do():
    X, y, _ = planted()
    scores, weights = suspicion_scores(X, y), robust_weights(X, y)
    assert (np.diff(weights[np.argsort(scores)]) <= 0).all()
    assert len(set(scores)) > 390


def test_a_row_far_out_in_x_is_mostly_found_if_it_goes_against_the_trend():
    found = 0
    for seed in range(16):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(4, 0.25, 150)
        y = 130 + 0.6 * x + 6 * rng.normal(size=150)
        x[0], y[0] = y[0], x[0]
        found += robust_weights(x, y, random_state=seed)[0] < 0.1
    assert found >= 12


def line(noise=lambda y, z: y + 2 * z):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 300)
    return x, noise(20 + 5 * x, rng.normal(size=300))


@pytest.mark.parametrize(("code", "count"), [(99, 30), (-999, 150), (-9999, 200)])
def test_a_code_in_a_feature_is_found_however_common(code, count):
    x, y = line()
    x[:count] = code
    assert np.flatnonzero(robust_weights(x, y) < 0.1).tolist() == list(range(count))


@pytest.mark.parametrize(("value", "level"), [(0, 20), (10, 70), (99, 515), (999, 45), (-1, 10)])
def test_a_frequent_value_with_its_own_level_is_no_code(value, level):
    x, y = line()
    y[:180] += level - 20 - 5 * x[:180]
    x[:180] = value
    assert robust_weights(x, y).min() > 0.5


@pytest.mark.parametrize(("rate", "seed"), [(0.1, 10), (0.1, 26), (0.1, 39), (0.03, 0)])
def test_low_counts_keep_their_upper_tail(rate, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 500)
    y = rng.poisson(rate * x)
    assert np.average(y, weights=robust_weights(x, y)) == pytest.approx(y.mean(), rel=0.02)


def test_a_power_law_over_decades_keeps_its_rows():
    rng = np.random.default_rng(0)
    for x in rng.lognormal(1, 3, (5, 60)):
        assert robust_weights(x, x**0.75 * rng.lognormal(2, 0.7, 60)).min() > 0.5


def test_tenths_are_found_in_wide_noise_but_low_ratings_are_none():
    x, y = line(lambda y, z: y * np.exp(0.25 * z))
    y[:30] /= 10
    assert np.flatnonzero(robust_weights(x, y) < 0.1).tolist() == list(range(30))
    stars = np.random.default_rng(0).choice([1, 2, 3, 4, 5], 300, p=[0.04, 0.04, 0.1, 0.3, 0.52])
    assert robust_weights(x, stars).min() > 0.5


def test_gross_errors_among_many_zeros_are_found():
    x, y = line(lambda y, z: (y / 5 - 10 + z).clip(0))
    y[:20] += 30
    assert np.flatnonzero(robust_weights(x, y) < 0.1).tolist() == list(range(20))


def shifted(y, rng):
    """A tenth of the targets, moved by 2 to 6 standard deviations, three in four upward."""
    sign = np.where(rng.random(len(y)) < 0.75, 1, -1)
    return sign * rng.uniform(2, 6, len(y)) * y.std() * (np.arange(len(y)) < len(y) / 10)


HIDING_PLACES = {
    "counts that are 0 at night": lambda x, rng: rng.poisson(
        (0.05 + 8 * np.exp(-(((x - 0.5) / 0.15) ** 2))) * rng.lognormal(0, 0.5, len(x))
    ),
    "a floor": lambda x, rng: rng.normal(5 * x - 2).clip(0),
    "gamma noise": lambda x, rng: np.exp(2 * x) * rng.gamma(2, 1, len(x)),
    "few counts at few places": lambda x, rng: rng.poisson(2 + 4 * x),
}


@pytest.mark.parametrize("law", HIDING_PLACES)
def test_shifted_targets_do_not_hide_in_a_tail_or_among_a_pile(law):
    left = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.integers(2 if "few places" in law else 500, size=1000)
        x = x / x.max()
        y = HIDING_PLACES[law](x, rng)
        damage = shifted(y, rng)
        assert np.average(y, weights=robust_weights(x, y)) == pytest.approx(y.mean(), rel=0.02)
        left.append(np.average(np.abs(damage), weights=robust_weights(x, y + damage)) / np.abs(damage).mean())
    assert np.mean(left) < 0.15


def test_equal_rows_in_a_coarse_table_are_no_copies():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(600, 2)).astype(float), rng.poisson(4, 600).astype(float)
    y[:100] += rng.random(100)  # so that most distinct rows have a target of their own
    assert originals(X, y).tolist() == list(range(600))


def test_a_floor_with_strays_beyond_is_a_pile_but_the_mode_of_a_count_is_not():
    rng = np.random.default_rng(0)
    y = np.r_[-7.0, -3.0, rng.normal(1, 1, 400).clip(0)]
    assert piled(y).tolist() == (y == 0).tolist()
    assert not piled(rng.poisson(1, 400).astype(float)).any()


def test_rounding_is_not_undone_with_the_random_numbers_that_made_the_features():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 120)
    assert robust_weights(x, rng.poisson(0.03 * x), random_state=0).min() > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_ordinary_values_among_zeros_keep_their_weight(seed):
    """Hours worked: most of one group works none, and the few who do work as much as anybody."""
    rng = np.random.default_rng([seed, 1])
    X = rng.uniform(size=(400, 3))
    hours = (rng.random(400) < np.where(X[:, 0] < 0.5, 0.08, 0.85)) * np.abs(rng.normal(1500, 700, 400))
    visits = rng.poisson(np.exp(1 + 2 * X[:, 0]) * rng.gamma(0.2, 5, 400))
    for y in (hours, visits):
        assert np.average(y, weights=robust_weights(X, y)) == pytest.approx(y.mean(), rel=0.05)


def flagged(X, y):
    return np.flatnonzero(robust_weights(X, y) < 0.1).tolist()


@pytest.mark.parametrize("codes", [[-1], [-7, -8, -9], [97, 98, 99]])
def test_short_codes_near_the_values_are_found(codes):
    x, y = line()
    y = (y - y.min()).round() + 2
    y[:30] = np.resize(codes, 30)
    assert (suspicion_scores(x, y) == 100).tolist() == [True] * 30 + [False] * 270


def test_a_scale_that_goes_a_little_below_zero_has_no_code():
    x, y = line()
    degrees = (y / 4 - 8).round()
    assert np.sum(degrees < 0) > 10
    assert flagged(x, degrees) == []


def test_nines_amid_the_amounts_are_a_code_unless_other_prices_are_heaped_too():
    x, y = line()
    y = (200 * y).round(2)
    assert flagged(x, np.where(np.arange(300) < 20, 9999, y)) == list(range(20))
    assert flagged(x, y.round(-3) - 1) == []


def test_a_height_of_zero_is_a_code():
    x, y = line()
    assert flagged(np.where(np.arange(300) < 40, 0, 150 + 4 * x), y) == list(range(40))


def test_the_largest_of_doses_that_grow_by_factors_is_no_code():
    assert not codes(np.repeat(10.0 ** np.arange(-11, -4), 8)).any()


def test_the_copies_of_one_wrong_row_are_no_ceiling():
    x, y = line()
    y[x.argmax()] += 30
    rows = np.r_[np.arange(300), np.full(20, x.argmax())]
    assert flagged(x[rows], y[rows]) == [x.argmax(), *range(300, 320)]


@pytest.mark.parametrize("factor", [10, 0.1, -1])
@pytest.mark.parametrize("decades", [1.5, 4])
def test_slips_are_found_where_noise_grows_with_the_law(factor, decades):
    rng = np.random.default_rng(0)
    x = 10 ** rng.uniform(0, decades, 400)
    y = 20 * x * rng.lognormal(0, 0.2, 400)
    y[:8] *= factor
    assert flagged(x, y) == list(range(8))


def test_ratios_mean_nothing_where_the_law_is_zero():
    x, noise = line(lambda y, z: z)
    assert len(flagged(x, np.floor(x / 2) % 3 + noise / 10)) <= 3


@pytest.mark.parametrize("seed", range(6))
def test_absurd_targets_cast_no_doubt_on_a_tail(seed):
    rng = np.random.default_rng(seed)
    X, y = (
        rng.random((600, 3)),
        rng.choice([0.0, 1, 2, 3, 7, 12], 600, p=[0.75, 0.05, 0.03, 0.03, 0.07, 0.07]),
    )
    wrong = np.flatnonzero(y)[:12]
    y[wrong] *= 1000
    assert flagged(X, y) == wrong.tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_largest_products_are_sound(noise, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.geometric(0.2, 400), rng.lognormal(3, 1, 400)])
    y = X.prod(axis=1) * rng.lognormal(0, noise, 400)
    assert flagged(X, y) == []
    y[:8] *= 10
    assert flagged(X, y) == list(range(8))


def test_a_tight_law_with_many_strays_excuses_no_far_slips():
    x, y = line(lambda y, z: y + 0.2 * z)
    y[::8] += np.geomspace(0.5, 15, 38)
    y[1:80:8] *= 10
    assert set(flagged(x, y)) >= set(range(1, 80, 8))


def test_slips_cast_little_doubt_on_a_skewed_tail():
    kept = []
    for seed in range(6):
        x, rng = line()[0], np.random.default_rng(seed)
        y = x * rng.lognormal(0, 0.4, 300)
        weights = robust_weights(x, np.r_[10 * y[:10], y[10:]])
        kept.append(np.average(y[10:], weights=weights[10:]) / y[10:].mean())
    assert min(kept) > 0.97


def test_eight_and_nine_are_codes_after_a_rating_but_not_within_one():
    x, y = line(lambda y, z: (y / 15 + z).round())
    assert flagged(x, np.r_[np.resize([8, 9], 12), y[12:].clip(1, 5)]) == list(range(12))
    assert flagged(x, (y + 3).clip(1, 9)) == []


def test_values_of_every_size_and_sign_are_not_peeled_away():
    rng = np.random.default_rng(0)
    y = 10 ** rng.uniform(-30, 30, 300) * rng.choice([-1, 1], 300, p=[0.1, 0.9])
    assert len(flagged(rng.random(300), y)) < 150


def test_a_hundredfold_is_found_beyond_a_tail_as_long_as_that_of_medical_bills():
    rng = np.random.default_rng(0)
    y = rng.lognormal(4, 1.5, 1000)
    damage = 99 * y * (rng.random(1000) < 0.05)
    assert robust_weights(rng.random(1000), y + damage) @ damage < 0.5 * damage.sum()


def test_favourite_values_are_sound():
    spared = []
    for rng in map(np.random.default_rng, range(16)):
        seats = rng.choice(rng.normal(180, 70, 30).round(), 900, p=rng.dirichlet(np.full(30, 0.3)))
        spared.append(len(flagged(rng.integers(2, size=900), seats)) <= 9)
    assert sum(spared) >= 14


@pytest.mark.parametrize("stuck", [[0], [0, 150, 200]])
def test_a_stuck_sensor_is_no_favourite_value(stuck):
    x, y = line(lambda y, z: (70 + y / 5 + 6 * z).round())
    y[:21] = np.resize(stuck, 21)
    assert set(range(21)) <= set(found := flagged(x, y))
    assert len(found) <= 24


@pytest.mark.parametrize("seed", range(3))
def test_a_law_that_frays_in_one_place_is_sound(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(1000)
    y = 30 * x + rng.normal(size=1000) + (x < 0.25) * (rng.random(1000) < 0.25) * rng.uniform(5, 22, 1000)
    assert len(flagged(x, y)) <= 10


@pytest.mark.parametrize("seed", range(4))
def test_a_tail_of_many_decades_is_sound_beside_a_few_zeros(seed):
    rng = np.random.default_rng(seed)
    votes = np.r_[np.zeros(10), np.ceil(rng.lognormal(6, 2.8, 990))]
    assert robust_weights(rng.random(1000), votes).min() > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_category_or_pair_of_categories_keeps_its_weight(seed):
    rng = np.random.default_rng(seed)
    x, (a, b), holiday = rng.uniform(1, 10, 300), rng.random((2, 300)) < 0.2, np.arange(300) < 3
    y = 100 + x + 30 * a * b - 60 * holiday + rng.normal(size=300)
    y[-1] += 200
    weights = robust_weights(np.column_stack([x, a, b, holiday]), y)
    assert np.flatnonzero(weights < 0.5).tolist() == [299]


def test_a_code_in_every_row_leaves_equal_weights():
    column = np.r_[[-9999] * 6, 1:7]
    assert suspicion_scores(column, column[::-1]).min() > 10
    np.testing.assert_allclose(robust_weights(column, column[::-1]), 1)
