"""What each column of a sheet holds, and which columns and rows the analysis uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lossbook.analysis import TableError, listed, quoted
from lossbook.analysis.numbers import MEASURE, in_one_unit, matches, read_numbers
from lossbook.analysis.sheet import find_column, key, read_sheet
from lossbook.analysis.totals import find_totals

FEWEST_ROWS, MOST_LEVELS = 40, 50
FEATURE_KINDS = ("numbers", "categories")
RESULTS = ("weight", "branch", "branch_probability", "expected", "note", "fault", "suspicion", "source_row")
GAP = r"|na|n/a|n\.a\.|nan|null|none|missing|[-+]?inf|[-–—?.]+|#[a-z/0]+[!?]?"
_WEEKDAY = r"(((mon|tue|wed|thu|fri|sat|sun)[a-z]*|[a-z]{2})\.?,? +|\w+, )?"
_DATE = (
    rf"{_WEEKDAY}(\d{{4}}[-/.]\d\d?[-/.]\d\d?(T.*)?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}}))( .*)?"
    r"|\d{4}-\d\d|(0?[1-9]|1[0-2])[-/.](19|20)\d\d|\d\d?:\d\d.*"
    rf"|{_WEEKDAY}(\d\d?(st|nd|rd|th)?[-/. ]+)?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]+\d\d?.*"
)
_NO_NUMBER = _DATE + r"|([12]?\d?\d\.){3}[12]?\d?\d"  # 01.2024 and 192.168.100.101 only look like numbers
_DIGIT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIX_SECONDS = 1e9, 2e9  # 2001 to 2033: amounts seldom keep within a factor of two at this size
_SHEET_DAYS = 10_000, 60_000  # 1927 to 2064: amounts often do, so the name must say "date" too
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|day)($|[\W_]))|[a-z]Date$|[Dd]atum$")
_DURATION = r"([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
_DURATION_NAME = re.compile("(?i)duration|dauer|durée|elapsed|worked|hours")
_LATEST = 30  # timetables count a night's hours on past 24
_MOST_SIZES = 12
_DITTO = r"do\.|ditt?o|idem|[\"”〃„]|''"
_NEARLY_ALL = 0.95  # leaves room for a code such as 0 or 99999999
_SERIAL_SKIP = 20  # invoice numbers skip a few; a population or a mileage in the millions takes longer steps
_ID = re.compile(r"(?i:(^|[\W_])(id|zip|postcode|phone|sku|subject|patient|participant))$|[a-z]I[dD]$")
_COUNTER = re.compile(
    r"(?i:(^|[\W_])(index|no|nr|num|number|key|code|ref|row|rownames|invoice|order|date)\.?$)"
    r"|[a-z](No|Nr|Num|Number|Key|Code|Ref|Date)$|#$|^[Uu]nnamed|^__index"
)


@dataclass(frozen=True)
class Table:
    """A sheet made ready for the analysis, indexed by each row's number in the file.

    `values` has a column for each of `cells`: numbers or categories, with NaN for the rest.
    `kinds` says what each column holds, and `set_aside` why a row is not analysed ("" if it is).
    """

    name: str
    cells: pd.DataFrame
    values: pd.DataFrame
    kinds: dict[str, str]
    target: str
    features: list[str]
    set_aside: pd.Series


def read_table(
    path: Path | str,
    target: str,
    features: Sequence[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a file and choose its features: those named, or else its columns of numbers."""
    cells, point_is_usual = read_sheet(Path(path), target, sheet, encoding)
    target = find_column(target, list(cells))
    named = list(dict.fromkeys(find_column(name, list(cells)) for name in features))
    _enough(len(cells), "below its header")
    texts = {name: text.str.strip() for name, text in cells.items()}
    words = {name: text[~matches(text, GAP)] for name, text in texts.items()}
    ours = _earlier_results(cells) - {target, *named}
    codes = {name for name, text in words.items() if matches(text.head(1000), _NO_NUMBER).mean() >= 0.8}
    codes |= {name for name, text in words.items() if name != target and _are_sizes(text)}
    plain = {name: text for name, text in words.items() if name not in ours | codes}
    numbers, with_comma = read_numbers(plain, decimal, point_is_usual)
    kinds, values = dict.fromkeys(cells, "results of lossbook"), dict.fromkeys(cells, np.nan)
    for name in set(cells) - ours:
        wanted = name in (target, *named)
        kinds[name], values[name] = _kind(name, texts[name], words[name], numbers.get(name), wanted)
        if name in with_comma and kinds[name] == "numbers":  # rows.csv has decimal points
            respelt = texts[name].str.replace("[. ]", "", regex=True).str.replace(",", ".")
            is_same = pd.to_numeric(respelt, errors="coerce").astype(float).eq(values[name])
            cells[name] = cells[name].mask(is_same, respelt)
    frame = pd.DataFrame(values, cells.index)
    _check_roles(target, named, kinds, words)
    chosen = named or _default_features(frame, kinds, target)
    amounts = frame[[target, *chosen]].select_dtypes(float)
    _one_table(amounts, words)
    set_aside = pd.Series("", cells.index)
    for name in (*reversed(chosen), target):
        set_aside[frame[name].isna()] = f"no usable value in {quoted(name)}"
    set_aside[find_totals(pd.DataFrame(texts), amounts)] = "a row of totals"
    _enough((set_aside == "").sum(), "with a value for the target and every feature")
    if frame.loc[set_aside == "", target].nunique() < 3:
        raise TableError(f"The target {quoted(target)} has fewer than three values: that is no regression.")
    return Table(Path(path).name, cells, frame, kinds, target, chosen, set_aside)


def _are_sizes(words: pd.Series) -> bool:
    """A few measures are categories, such as packs of 500 g and 1 kg, or doses beside a placebo."""
    return words.head(1000).str.contains(rf"\d ?{MEASURE}").any() and words.nunique() <= _MOST_SIZES


def _earlier_results(cells: pd.DataFrame) -> set[str]:
    """The columns that earlier runs added to a rows.csv. Where a name was taken, theirs has the prefix."""
    alike = {name: [c for c in cells if c.replace("lossbook_", "") == name] for name in RESULTS}
    runs = len(alike["branch_probability"])
    return {c for columns in alike.values() for c in sorted(columns, key=len, reverse=True)[:runs]}


def _kind(
    name: str, text: pd.Series, words: pd.Series, numbers: pd.Series | None, wanted: bool
) -> tuple[str, pd.Series | float]:
    """Return what a column holds, and its values. A column that the user asks for is never an identifier."""
    entries = words if numbers is None else numbers
    if numbers is None and len(words):  # "None" or "NA" may well be a category, so only a blank is a gap
        entries = text[text != ""]
    if (levels := entries.nunique()) < 2:
        constant = "the same in every row" if len(words) == len(text) else "one value, or blank"
        return (constant if levels else "empty"), np.nan
    if numbers is None and (hours := _as_duration(name, words, wanted)) is not None:
        return "numbers", hours
    if numbers is not None and not wanted and (when := _as_dates(name, numbers.dropna())) is not None:
        return "dates", when.dropna().astype(str).astype("category")
    if numbers is not None and (wanted or not _is_identifier(name, words, numbers.dropna())):
        numbers = in_one_unit(words, numbers)
        return ("numbers in several units", np.nan) if numbers is None else ("numbers", numbers)
    if numbers is not None:
        return "identifiers", numbers if levels == len(words) else words.astype("category")
    if matches(words.head(1000), _DATE).mean() >= 0.8:
        return "dates", words.astype("category")
    text = text.mask(matches(text, _DITTO)).ffill().fillna("")
    spellings = text[text != ""].value_counts().index
    commonest = {key(spelling): spelling for spelling in spellings[::-1]}
    if len(commonest) > len(words) / 2:
        return "text", np.nan
    if len(commonest) > 1:  # or else the case is all that the column says, as with the genotypes AA and Aa
        text = text.map({spelling: commonest[key(spelling)] for spelling in spellings})
    kind = "categories" if len(commonest) <= MOST_LEVELS else f"over {MOST_LEVELS} categories"
    return kind, text.replace("", np.nan).astype("category")


def _as_duration(name: str, words: pd.Series, wanted: bool) -> pd.Series | None:
    """Read 3:30 as 3.5, unless it may be a time of day and was not asked for."""
    if matches(words.head(1000), _DURATION).mean() < _NEARLY_ALL:
        return None
    parts = words.str.extract(f"^{_DURATION}$").astype(float)
    hours = parts[0] + parts[1] / 60 + parts[2].fillna(0) / 3600
    return hours if wanted or hours.max() > _LATEST or _DURATION_NAME.search(name) else None


def _as_dates(name: str, numbers: pd.Series) -> pd.Series | None:
    """Read numbers as dates, if nearly all are 20230101, a Unix time, or a spreadsheet's count of days."""
    if _ID.search(name):
        return None
    for digits, form in _DIGIT_DATES.items():
        if numbers.between(19 * 10 ** (digits - 2), 21 * 10 ** (digits - 2)).mean() > _NEARLY_ALL:
            when = pd.to_datetime(numbers.map("{:.0f}".format), format=form, errors="coerce")
            return when if when.notna().mean() > _NEARLY_ALL else None
    for per_second in (1, 1e3, 1e6, 1e9):
        if (is_time := (numbers / per_second).between(*_UNIX_SECONDS)).mean() > _NEARLY_ALL:
            return pd.to_datetime(numbers[is_time] // per_second, unit="s")
    if _DATE_NAME.search(name) and (is_day := numbers.between(*_SHEET_DAYS)).mean() > _NEARLY_ALL:
        return pd.to_datetime(numbers[is_day], unit="D", origin="1899-12-30").dt.round("s")
    return None


def _is_identifier(name: str, words: pd.Series, numbers: pd.Series) -> bool:
    """Whole numbers that name things, by the column's name or by their look."""
    if (numbers % 1 != 0).any():
        return False
    is_long = 1000 <= numbers.min() <= numbers.max() < 10 * numbers.min()
    is_counter = _COUNTER.search(name) and (numbers.is_unique or is_long)
    steps, longest = numbers.diff().dropna(), _SERIAL_SKIP if numbers.min() >= 1_000_000 else 1
    is_serial = numbers.min() >= 10_000 and steps.between(0, longest).mean() > 0.9
    is_padded = matches(words, r"0\d{2,}|[a-z]\d{4,}").mean() > 0.02  # 007 is a code, but 07 may be an hour
    return bool(_ID.search(name) or is_counter or is_serial or is_padded)


def _check_roles(target: str, named: list[str], kinds: dict[str, str], words: dict[str, pd.Series]) -> None:
    if target in named:
        raise TableError(f"{quoted(target)} is the target, so it cannot be among the --features too.")
    for name in (target, *named):
        if kinds[name] not in (("numbers",) if name == target else FEATURE_KINDS):
            odd = words[name][~matches(words[name], r"-?[\d.]+")]
            example = f" (row {odd.index[0]} has {quoted(odd.iloc[0])})" if len(odd) else ""
            if kinds[name] == "empty":
                example = " (a formula has a value only once a spreadsheet has saved it)"
            need = "numbers that vary" if name == target else f"numbers or up to {MOST_LEVELS} categories"
            raise TableError(f"{quoted(name)} must hold {need}, but its cells are {kinds[name]}{example}.")


def _one_table(amounts: pd.DataFrame, words: dict[str, pd.Series]) -> None:
    """Refuse a second table: under a blank row, a name above each column of numbers, and numbers again."""
    rows = amounts.index.to_series()
    near_blank = (rows.diff() > 1) | (rows.diff(2) > 2)  # a title may stand between
    for row in rows[near_blank & amounts.isna().all(axis=1) & amounts.shift(-1).notna().all(axis=1)]:
        names = dict.fromkeys(words[name][row] for name in amounts if row in words[name].index)
        if len(names) > 1 and not any(key(name) in map(key, amounts) for name in names):
            raise TableError(
                f"Row {row} starts another table, with the columns {listed(names)}. "
                "Remove it, or give it the same header if its rows belong to the first."
            )


def _default_features(values: pd.DataFrame, kinds: dict[str, str], target: str) -> list[str]:
    """The columns of numbers, less the gappiest for as long as gaps would cost over a fifth of the rows."""
    chosen = [name for name, kind in kinds.items() if kind == "numbers" and name != target]
    if not chosen:
        others = [f"{quoted(name)} holds {kind}" for name, kind in kinds.items() if name != target]
        advice = " Name categories with --features." * ("categories" in kinds.values())
        raise TableError(f"No column but {quoted(target)} holds numbers: {', '.join(others[:5])}.{advice}")
    gaps = values.loc[values[target].notna(), chosen].isna()
    while gaps.shape[1] > 1 and gaps.any(axis=1).mean() > 0.2:
        gappiest = gaps.sum().idxmax()
        gaps, kinds[gappiest] = gaps.drop(columns=gappiest), "numbers with many gaps"
    return list(gaps)


def _enough(rows: int, which: str) -> None:
    if rows < FEWEST_ROWS:
        raise TableError(f"The table has {rows} rows {which}, and the analysis needs {FEWEST_ROWS}.")
