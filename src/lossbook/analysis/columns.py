"""What each column of a sheet holds, and which columns and rows the analysis uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lossbook.analysis import TableError, quoted
from lossbook.analysis.sheet import Sheet, find_column, read_sheet

FEWEST_ROWS, MOST_LEVELS = 40, 50
_GAP = r"(?i)|na|n/a|n\.a\.|nan|null|none|missing|[-+]?inf|[-–—?.]+|#[a-z/0]+[!?]?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b.*|\d{4}-\d\d(-\d\dT.*)?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}\b.*"
)
_ID = re.compile(r"(?i:(^|[\W_])(id|zip|postcode))$|[a-z]I[dD]$")
_COUNTER = re.compile(r"(?i)(^|[\W_])(index|no|nr|number|key|row|rownames)\.?$|^#$|^unnamed|^__index")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Table:
    """A sheet made ready for the analysis.

    `values` has a column for each of `cells`: numbers, categories, or ISO dates, with NaN for the rest.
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
    path: Path,
    target: str,
    features: Sequence[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a file and choose its features: those named, or else its columns of numbers."""
    source = read_sheet(path, target, sheet=sheet, encoding=encoding)
    target = find_column(target, source.cells)
    named = list(dict.fromkeys(find_column(name, source.cells) for name in features))
    _enough(len(source.cells), "below its header")
    numbers = _numbers(source, decimal)
    cells, values, kinds = source.cells.copy(), {}, {}
    for name, text in source.cells.items():
        kinds[name], values[name] = _kind(name, text, numbers.get(name), wanted=name in (target, *named))
        if name in numbers:  # rows.csv is a plain CSV file, whose numbers have a decimal point
            as_written = pd.to_numeric(text, errors="coerce") == numbers[name]
            differs = numbers[name].notna() & ~as_written & text.str.contains("[.,]")
            cells.loc[differs, name] = numbers[name][differs].astype(str).str.removesuffix(".0")
    frame = pd.DataFrame(values)
    _check_roles(target, named, kinds, cells)
    chosen = named or _default_features(frame, kinds, target)
    set_aside = pd.Series("", cells.index)
    for name in (*reversed(chosen), target):
        set_aside[frame[name].isna()] = f"no usable value in {quoted(name)}"
    for (row, name), label in cells.tail(3).stack().items():
        if _TOTAL.fullmatch(label) and (cells[name] == label).sum() == 1:
            set_aside[row] = "a row of totals"
    _enough((set_aside == "").sum(), "with a value for the target and every feature")
    if frame.loc[set_aside == "", target].nunique() < 3:
        raise TableError(f"The target {quoted(target)} has fewer than three values: that is no regression.")
    return Table(path.name, cells, frame, kinds, target, chosen, set_aside)


def _numbers(sheet: Sheet, decimal: str | None) -> dict[str, pd.Series]:
    """Parse the columns in which most cells are numbers.

    A cell like 1,234 follows the other cells of its column, or else those of the other columns.
    """
    readings, marks = {}, {}
    for name, text in sheet.cells.items():
        text = _bare(text[~text.str.fullmatch(_GAP)])
        both = {".": _parse(text, ".", ","), ",": _parse(text, ",", ".")}
        point, comma = both["."].notna(), both[","].notna()
        if (point | comma).mean() >= 0.8:
            readings[name] = both
            marks[name] = {
                mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()
            }
    numbers = {}
    for name, both in readings.items():
        unclear = sheet.cells.loc[both["."].index[(both["."] - both[","]).abs() > 0], name]
        usual = {"."} if sheet.decimal_point and not unclear.str.contains(",").any() else set()
        evidence = {decimal} if decimal else marks[name] or usual.union(*marks.values())
        if len(unclear) and len(evidence) != 1:
            raise TableError(
                f"Row {unclear.index[0]} has {quoted(unclear.iloc[0])} in {quoted(name)}, which may be a "
                "decimal or thousands. Name the decimal mark: --decimal point or --decimal comma."
            )
        first, second = (",", ".") if evidence == {","} else (".", ",")
        numbers[name] = both[first].fillna(both[second]).reindex(sheet.cells.index)
    return numbers


def _bare(text: pd.Series) -> pd.Series:
    """Drop currency and per cent signs, and write every kind of minus and digit in the plain way."""
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"\s*[$€£¥%]\s*", "", regex=True)
    return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def _parse(text: pd.Series, decimal: str, thousands: str) -> pd.Series:
    group = f"[{thousands} '’]"
    form = rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    valid = text[text.str.fullmatch(form + "([eE][-+]?[0-9]{1,2}|[eE]-[0-9]{3})?")]
    plain = valid.str.replace(group, "", regex=True).str.replace(decimal, ".")
    return plain.astype("float64[pyarrow]").astype(float).reindex(text.index)


def _kind(name: str, text: pd.Series, numbers: pd.Series | None, wanted: bool) -> tuple[str, pd.Series]:
    """Return what a column holds, and its values. A column that the user asks for is never an identifier."""
    nothing, words = pd.Series(np.nan, text.index), text.mask(text.str.fullmatch(_GAP))
    levels = (words if numbers is None else numbers).nunique()
    if levels < 2:
        return ("the same in every row" if levels else "empty"), nothing
    if numbers is not None:
        whole, distinct = (numbers.dropna() % 1 == 0).all(), levels == numbers.count()
        if wanted or not (whole and (_ID.search(name) or (distinct and _COUNTER.search(name)))):
            return "numbers", numbers
        return "identifiers", words.astype("category") if levels <= MOST_LEVELS else numbers
    if words.dropna().str.fullmatch(_DATE).mean() >= 0.8:
        return "dates", pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)
    # "None" or "NA" may well be a category, so here only a blank is a gap.
    groups = text.mask(text == "").astype("category")
    return ("categories", groups) if levels <= min(MOST_LEVELS, words.count() / 2) else ("text", nothing)


def _check_roles(target: str, named: list[str], kinds: dict[str, str], cells: pd.DataFrame) -> None:
    if target in named:
        raise TableError(f"{quoted(target)} is the target, so it cannot be among the --features too.")
    for name in (target, *named):
        if kinds[name] != "numbers" and (name == target or kinds[name] != "categories"):
            odd = cells[name][pd.to_numeric(cells[name], errors="coerce").isna()]
            example = f" (row {odd.index[0]} has {quoted(odd.iloc[0])})" if len(odd) else ""
            need = "numbers that vary" if name == target else f"numbers or up to {MOST_LEVELS} categories"
            raise TableError(f"{quoted(name)} must hold {need}, but its cells are {kinds[name]}{example}.")


def _default_features(values: pd.DataFrame, kinds: dict[str, str], target: str) -> list[str]:
    """The columns of numbers, less the gappiest for as long as gaps would cost over a fifth of the rows."""
    chosen = [name for name, kind in kinds.items() if kind == "numbers" and name != target]
    if not chosen:
        raise TableError(f"No column but {quoted(target)} holds numbers: name categories with --features.")
    gaps = values.loc[values[target].notna(), chosen].isna()
    while gaps.shape[1] > 1 and gaps.any(axis=1).mean() > 0.2:
        gappiest = gaps.sum().idxmax()
        gaps, kinds[gappiest] = gaps.drop(columns=gappiest), "numbers with many gaps"
    return list(gaps)


def _enough(rows: int, which: str) -> None:
    if rows < FEWEST_ROWS:
        raise TableError(f"The table has {rows} rows {which}, and the analysis needs {FEWEST_ROWS}.")
