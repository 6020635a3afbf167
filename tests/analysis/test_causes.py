import numpy as np
import pandas as pd
import pytest

from lossbook.analysis.causes import explained, repeats_target, views

rng = np.random.default_rng(0)
x, branch = pd.Series(rng.uniform(1, 10, 600), name="x"), pd.Series(rng.random(600) < 0.3)
hidden = pd.Series(rng.normal(size=600))
y = (50 + 8 * x + 150 * branch + 2 * hidden + rng.normal(size=600)).rename("price")


@pytest.mark.parametrize("levels", [None, 5, 200])
def test_the_share_is_that_of_the_variance(levels):
    group = rng.integers(levels or 3000, size=3000)
    effect = np.sin(group / 200) if levels is None else rng.normal(size=levels)[group]
    column = pd.Series(group, dtype="category" if levels else float)
    answer = effect / effect.std() + rng.normal(size=3000)
    assert explained(column, answer) == pytest.approx(0.5, abs=0.05)
    assert explained(column, rng.permutation(answer)) == 0


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"])
def test_dates_in_any_order_of_day_and_month(form):
    days = pd.date_range("2025-01-01", periods=60, tz="UTC")
    assert views(pd.Series(days.strftime(form), dtype="category"), is_date=True)[""].tolist() == list(days)


@pytest.mark.parametrize(
    ("name", "column", "is_derived"),
    [
        ("log", np.log(y).round(4), True),
        ("tax", (0.2 * y).round(), True),
        ("per x", (y / x).round(2), True),
        ("margin", y - 3 * x, True),
        ("band", pd.qcut(y, 4), True),
        ("high", (y > y.median()).astype("category"), True),
        ("price_class", (y > 180).astype("category"), True),
        ("machine", branch.astype("category"), False),
        ("machine number", branch + 1.0, False),
        ("pressure", 5.0 * branch + rng.normal(size=600), False),
        ("hidden", hidden, False),
    ],
)
def test_a_column_computed_from_the_target_is_told_from_a_cause(name, column, is_derived):
    assert repeats_target(column.rename(name), y, x.to_frame(), branch) == is_derived


def test_bands_are_a_cause_if_they_are_the_branches_or_lie_far_apart():
    high, one_law = (x > 5).astype("category").rename("machine"), 0 * branch
    assert repeats_target(high, x, pd.DataFrame(), one_law)
    assert not repeats_target(high, x, pd.DataFrame(), x > 5)
    assert not repeats_target(high, x + (x > 5), pd.DataFrame(), one_law)


def test_margins_and_gaps_to_a_class_mean_are_told_from_a_cause():
    draw = np.random.default_rng(1)
    tax, upkeep = (2 * x + draw.normal(size=600)), (10 + x + draw.normal(size=600))
    region = pd.Series(draw.integers(8, size=600), dtype="category")
    others = pd.DataFrame({"x": x, "tax": tax, "upkeep": upkeep, "region": region})
    price = y + 30 * region.astype(float)
    classes = price.groupby(region)
    derived = (price - tax - upkeep) / price, price - classes.transform("mean"), classes.rank(pct=True)
    for column in derived:
        assert repeats_target(column.round(4).rename("score"), price.rename("price"), others, branch)
    for column in (hidden, 290 + 5.0 * branch + 0.01 * draw.normal(size=600), tax + upkeep):
        assert not repeats_target(column.rename("score"), price.rename("price"), others, branch)
