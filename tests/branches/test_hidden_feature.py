import numpy as np
import pytest

from lossbook import hidden_feature_test
from lossbook.report.notebooks import borrow

chapter = borrow("beyond/laws_compared")
ONE_LAW, SIX_SD_GAP, draw = chapter.ONE_LAW, chapter.SIX_SD_GAP, chapter.draw


@pytest.mark.parametrize("family", SIX_SD_GAP)
def test_a_gap_of_six_sd_is_found(family):
    table = draw(family, 2000, seed=0)
    result = hidden_feature_test(table.X, table.y)
    assert result.pvalue < 0.001
    assert f"only {result.between} between" in str(result)


@pytest.mark.parametrize("family", ONE_LAW)
def test_one_law_raises_no_alarm(family):
    table = draw(family, 1500, seed=0)
    result = hidden_feature_test(table.X, table.y)
    assert result.pvalue > 0.05
    assert "does not show that the features suffice" in str(result)


def test_flat_topped_noise_keeps_the_level():
    rng = np.random.default_rng(0)
    tables = [(x, np.sin(3 * x) + rng.uniform(-0.2, 0.2, 2000)) for x in rng.uniform(-1, 1, (20, 2000))]
    assert sum(hidden_feature_test(x, y).pvalue <= 0.05 for x, y in tables) <= 2


def test_parallel_laws_mostly_show_in_sixty_rows():
    rng = np.random.default_rng(0)
    tables = [(x, 2 * x + 5 * (np.arange(60) % 2) + rng.normal(size=60)) for x in rng.normal(size=(20, 60))]
    assert sum(hidden_feature_test(x, y).pvalue <= 0.05 for x, y in tables) >= 14


def test_adding_the_hidden_feature_ends_the_alarm():
    table = draw("two laws, 50/50", 200, seed=0)
    assert hidden_feature_test(table.X, table.y).pvalue < 0.001
    assert hidden_feature_test(np.c_[table.X, table.labels], table.y).pvalue > 0.05


def test_branches_are_found_beside_a_category_with_many_levels():
    table, kinds = draw("two laws, 50/50", 400, seed=0), np.random.default_rng(0).integers(40, size=400)
    y = table.y + 1.4 * table.labels
    assert hidden_feature_test(np.c_[table.X, np.eye(40)[kinds]], y).pvalue < 0.001


def test_the_seed_fixes_the_result():
    table = draw("two laws, 50/50", 100, seed=0)
    first, again, other = (
        hidden_feature_test(table.X, table.y.round(1), random_state=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", [np.arange(50.0), np.ones(50)])
def test_a_constant_target_has_no_branches(x):
    assert hidden_feature_test(x, np.ones(50)).pvalue == 1


@pytest.mark.parametrize(
    ("y", "message"),
    [(np.ones(39), "at least 40"), (np.ones((50, 2)), "one column"), (np.full(50, np.nan), "row 0")],
)
def test_bad_input_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        hidden_feature_test(np.arange(len(y)), y)


@pytest.mark.parametrize("seed", range(3))
def test_many_features_cut_no_valley_into_flat_topped_noise(seed):
    X = np.random.default_rng(seed).normal(size=(300, 8))
    assert (
        hidden_feature_test(X, X[:, 0] + np.random.default_rng(seed + 99).uniform(-2, 2, 300)).pvalue > 0.05
    )
