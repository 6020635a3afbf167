import numpy as np
import pandas as pd
import pytest

from lossbook.analysis.columns import read_table
from lossbook.analysis.totals import find_totals

rng = np.random.default_rng(0)
QTY = rng.integers(1, 60, 200)
AMOUNTS = {
    "money": (25 * QTY + rng.normal(100, 15, 200)).round(2),
    "gains and losses": rng.normal(0, 500, 200).round(2),
    "small counts": rng.poisson(2, 200),
}


def with_totals(rows, sizes, on_top):
    """The rows under one total, with a level of subtotals for each group size. `on_top` is given by level."""
    parts = [rows]
    if sizes:
        groups = (rows[i : i + sizes[0]] for i in range(0, len(rows), sizes[0]))
        parts = [with_totals(group, sizes[1:], on_top[1:]) for group in groups]
    total = rows.sum().to_frame().T.assign(is_total=1)
    return pd.concat([total, *parts] if on_top[0] else [*parts, total], ignore_index=True)


def found(numbers):
    numbers = pd.DataFrame(numbers).astype(float)
    return find_totals(pd.DataFrame(index=numbers.index), numbers).tolist()


@pytest.mark.parametrize("amount", AMOUNTS)
@pytest.mark.parametrize(
    ("sizes", "on_top"),
    [
        ([], [0]),
        ([], [1]),
        ([50], [0, 0]),
        ([50], [1, 1]),
        ([50], [1, 0]),
        ([5], [0, 0]),
        ([199], [0, 0]),
        ([100, 20], [0, 0, 0]),
        ([100, 20], [0, 1, 1]),
    ],
)
def test_totals_need_no_label(amount, sizes, on_top):
    table = with_totals(pd.DataFrame({"y": AMOUNTS[amount], "qty": QTY, "is_total": 0}), sizes, on_top)
    assert found(table[["y", "qty"]]) == (table.is_total == 1).tolist()


def test_rounded_parts_no_grand_total_and_rows_added_later():
    rows = pd.DataFrame({"y": rng.uniform(100, 900, 200), "is_total": 0})
    table = pd.concat([with_totals(rows, [50], [0, 0])[:-1], rows[:30]], ignore_index=True)
    assert found(table.y.round(2)) == (table.is_total == 1).tolist()


def test_a_total_in_any_language_is_set_aside(tmp_path):
    table = pd.DataFrame({"Ort": "Bern", "qty": QTY, "y": AMOUNTS["money"]})
    table.loc[200] = ["Gesamtergebnis", QTY.sum(), table.y.sum().round(2)]
    table.to_csv(tmp_path / "table.csv", index=False)
    reasons = read_table(tmp_path / "table.csv", "y").set_aside
    assert reasons[reasons != ""].to_dict() == {202: "a row of totals"}


def recurrence(*first):
    series = list(first)
    while len(series) < 60:
        series.append(sum(series[-len(first) :]))
    return np.array(series, float)


ORDINARY = {
    "Fibonacci": lambda rng: recurrence(*rng.integers(1, 4, 2)),
    "each the sum of three": lambda rng: recurrence(*rng.random(3)),
    "doubling": lambda rng: 2.0 ** np.arange(rng.integers(40, 60)),
    "growth by half": lambda rng: (1.5 ** np.arange(rng.integers(40, 60))).round(),
    "counting": lambda rng: np.arange(1, rng.integers(40, 300)),
    "small counts": lambda rng: rng.poisson(1, 100),
    "mostly zeros": lambda rng: rng.poisson(0.05, 60),
    "small gains and losses": lambda rng: rng.integers(-3, 4, 60),
    "cumulative": lambda rng: rng.poisson(2, 100).cumsum(),
    "each row twice": lambda rng: rng.random(50).repeat(2),
    "book numbers and gaps": lambda rng: rng.integers(9780e9, 9790e9, 200) * (rng.random(200) < 0.3),
    "ranked sizes": lambda rng: np.sort(1000 * rng.pareto(1, 100)).round(),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_chance_sums_lose_no_row(kind):
    for seed in range(20):
        y = ORDINARY[kind](np.random.default_rng(seed))
        assert not any(found({"y": y, "multiple": 3 * y, "position": np.arange(len(y))}))


@pytest.mark.parametrize("footer", [["mean"], ["sum", "mean"], ["mean", "sum"]])
def test_an_average_needs_no_label(footer):
    rows = pd.DataFrame({"y": AMOUNTS["money"], "qty": np.where(QTY == 7, np.nan, QTY)})
    table = pd.concat([rows, rows.agg(footer).round(2)], ignore_index=True)
    assert found(table) == [False] * len(rows) + [True] * len(footer)


def test_a_last_row_that_is_merely_typical_is_data():
    dose = np.array([1, 2, 3] * 20 + [2])
    assert not any(found({"y": 5 * dose, "dose": dose}))
