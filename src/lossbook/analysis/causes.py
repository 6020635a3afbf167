"""How well a column explains something that was found, and whether it merely repeats the target."""

import re

import numpy as np
import pandas as pd

from lossbook.analysis.sheet import key
from lossbook.inputs import Floats

_NEIGHBOURS = 3
_LEAST_VALUES = 15  # fewer may fall into the same order by chance
_WIDE_GAP = 5  # times the mean step between targets: a cut at a chosen value seldom meets a wider one
_BEYOND_CHANCE = 4  # standard errors: many columns are tried
_IN_STEP = 0.998  # a correlation that measurements hardly reach, and that rounding does not spoil
_NEARLY_IN_STEP = 0.98  # a column that follows the divisor so closely owes its order to that


def views(column: pd.Series, is_date: bool) -> dict[str, pd.Series]:
    """Return the ways in which a column may act, each under the words that go before its name."""
    if not is_date or column.isna().all():
        return {"": column} if column.notna().any() else {}
    text = column.astype(object).str.replace(r"^(\d\d?)[-/.](\d{4})$", r"\2-\1", regex=True)
    text = text.str.replace(r"^\D+ (?=\d+[-/.]\d+[-/.]\d)", "", regex=True)  # a weekday before the date
    first, second = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").astype(float).max()
    day_first = bool(first > 0 and second <= 12)
    when = pd.to_datetime(text, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    parts = {"weekday": when.dt.day_name(), "month": when.dt.month_name(), "hour": when.dt.hour}
    cycles = {f"the {name} of ": part.astype("category") for name, part in parts.items()}
    is_clock = text.dropna().str.match(r"\d\d?:").all()  # a time of day recurs, so it shows no drift
    ways = {"the hour of ": cycles["the hour of "]} if is_clock else {"": when} | cycles
    return ways if when.count() > column.count() / 2 else {}


def explained(column: pd.Series, answer: Floats) -> float:
    """Return the share of the answer's variance that the column explains, or 0 if chance could give as much.

    That share is the correlation between rows that are neighbours in the column, or share its value.
    """
    is_category = column.dtype == "category"
    position = (column.cat.codes if is_category else column.rank(na_option="top")).to_numpy()
    order = np.lexsort([np.random.default_rng(0).random(len(column)), position])
    pairs = np.hstack([[order[:-step], order[step:]] for step in range(1, _NEIGHBOURS + 1)])
    best, tied = 0.0, pairs[:, position[pairs[0]] == position[pairs[1]]]
    for some in [tied] if is_category else [pairs, tied] if tied.size > len(column) else [pairs]:
        one, other = (answer - answer.mean(axis=0))[some]
        share = 2 * np.sum(one * other) / max(np.sum(one**2 + other**2), 1e-300)
        best = max(best, float(share)) if share * np.sqrt(len(one)) > _BEYOND_CHANCE else best
    return best if np.ptp(position) else 0.0


def repeats_target(column: pd.Series, y: pd.Series, others: pd.DataFrame, branch: pd.Series) -> bool:
    """Is the column the target on another scale, in bands, or summed with or scaled by the `others`?"""
    is_namesake = key(y.name) in re.split(r"[\W_]+", key(column.name))
    if _are_bands(column, y, branch, is_namesake):
        return True
    if column.dtype != float:  # it may still be bands of a price per unit
        return any(_are_bands(column, y / unit, branch) for _, unit in _divisors(others).items())
    known = pd.concat([column, y, others], axis=1).dropna()
    for scaled in (known, np.log(known.where(known > 0)).dropna(axis=1), known.iloc[:, :2].rank()):
        if list(scaled)[:2] == list(known)[:2] and len(known) > 2 * scaled.shape[1] + 10:
            controls = np.column_stack([scaled.iloc[:, 2:], pd.get_dummies(branch[known.index], dtype=float)])
            pair = scaled.iloc[:, :2].to_numpy()
            one, other = (pair - controls @ np.linalg.lstsq(controls, pair)[0]).T
            if abs(one @ other) > _IN_STEP * np.linalg.norm(one) * np.linalg.norm(other):
                return True
    return _follows_ratio(known.iloc[:, 0], known.iloc[:, 1], _divisors(known.iloc[:, 2:]))


def _divisors(columns: pd.DataFrame) -> pd.DataFrame:
    return columns.loc[:, (columns > 0).all()]


def _follows_ratio(column: pd.Series, y: pd.Series, units: pd.DataFrame) -> bool:
    """Is the column in the order of `y` over one of the `units`, as a margin or a growth rate is?"""
    if column.nunique() < _LEAST_VALUES:
        return False
    order, units = column.rank(), units.loc[:, units.nunique() > 1]
    with_ratio, alone = (part.rank().corrwith(order).abs() for part in (units.rdiv(y, axis=0), units))
    return bool(np.any((with_ratio > _IN_STEP) & (alone < _NEARLY_IN_STEP)))


def _are_bands(column: pd.Series, y: pd.Series, branch: pd.Series, is_namesake: bool = False) -> bool:
    """A true cause can sort the target into bands too, but these are branches, or lie far apart."""
    bands = y.groupby(column, observed=True).agg(["min", "max"]).sort_values(["min", "max"])
    gaps = bands["min"].to_numpy()[1:] - bands["max"].to_numpy()[:-1]
    if not 1 < len(bands) < column.count() or (gaps < 0).any():
        return False
    # The step is measured within the bands, if they hold enough values: wide gaps would inflate it.
    span = (bands["max"] - bands["min"]).sum() if y.nunique() >= 2 * len(bands) else np.ptp(y)
    is_cut = np.median(gaps) < _WIDE_GAP * span / y.nunique()
    return is_namesake or bool(is_cut and column.groupby(branch).nunique().max() > 1)
