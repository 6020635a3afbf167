"""How well a column explains something that was found, and whether it merely repeats the target."""

import re

import numpy as np
import pandas as pd

from lossbook.analysis.sheet import key
from lossbook.inputs import Floats

_NEIGHBOURS = 3
_LEAST_VALUES = 15  # fewer may fall into the same order by chance
_CLASS_ROWS = 5  # in a class, on average, for the same reason
_ROUNDING = 1e-20  # of a sum of squares: what is left after an exact formula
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
    """Is the column the target on another scale, in bands, or set against the `others`?"""
    is_namesake, numbers = key(y.name) in re.split(r"[\W_]+", key(column.name)), others.select_dtypes(float)
    if _are_bands(column, y, branch, is_namesake):
        return True
    if column.dtype != float:  # it may still be bands of a price per unit
        return any(_are_bands(column, y / unit, branch) for _, unit in _divisors(numbers).items())
    known = pd.concat([column, y, numbers], axis=1).dropna()
    laws = pd.get_dummies(branch[known.index], dtype=float)
    for scaled in (known, np.log(known.where(known > 0)).dropna(axis=1), known.iloc[:, :2].rank()):
        has_both = list(scaled)[:2] == list(known)[:2]
        if has_both and _completes(scaled.iloc[:, 1], [scaled.iloc[:, 2:], laws], scaled.iloc[:, 0]):
            return True
    column, y, numbers = known.iloc[:, 0], known.iloc[:, 1], known.iloc[:, 2:]
    if column.nunique() < _LEAST_VALUES:
        return False
    is_margin = y.all() and _completes(numbers.div(y, axis=0), [numbers, laws], column)
    return is_margin or _follows_ratio(column, y, _divisors(numbers)) or _follows_within(column, y, others)


def _completes(terms: pd.Series | pd.DataFrame, given: list[pd.DataFrame], column: pd.Series) -> bool:
    """Do the `terms` add nearly all that a linear formula in the `given` columns lacks to give `column`?"""
    without, whole = np.column_stack(given), np.column_stack([*given, terms])
    if len(column) <= 2 * whole.shape[1] + 10:
        return False
    before, after = (np.sum((column - A @ np.linalg.lstsq(A, column)[0]) ** 2) for A in (without, whole))
    return bool(after < (1 - _IN_STEP**2) * before and before > _ROUNDING * np.sum(column**2))


def _divisors(columns: pd.DataFrame) -> pd.DataFrame:
    return columns.loc[:, (columns > 0).all()]


def _follows_ratio(column: pd.Series, y: pd.Series, units: pd.DataFrame) -> bool:
    """Is the column in the order of `y` over one of the `units`, as a price per unit or a growth rate is?"""
    order, units = column.rank(), units.loc[:, units.nunique() > 1]
    with_ratio, alone = (part.rank().corrwith(order).abs() for part in (units.rdiv(y, axis=0), units))
    return bool(np.any((with_ratio > _IN_STEP) & (alone < _NEARLY_IN_STEP)))


def _follows_within(column: pd.Series, y: pd.Series, others: pd.DataFrame) -> bool:
    """Is the column in the order of `y` within each class of some other, as a gap to the class's mean is?"""
    for _, classes in others.loc[column.index, others.nunique() * _CLASS_ROWS <= len(column)].items():
        ranks = pd.DataFrame({"column": column, "y": y}).groupby(classes, observed=True).rank()
        ranks -= ranks.groupby(classes, observed=True).transform("mean")
        if abs(ranks.corr().iloc[0, 1]) > _IN_STEP:
            return True
    return False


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
