"""Read a CSV, TSV, Excel or Parquet file as a sheet of text cells. The target's name locates the header."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import partial
from itertools import groupby, islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import webencodings
from python_calamine import CalamineError

from lossbook.analysis import TableError, listed, quoted

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 10**9, 2_000_000, 2000, 50_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT = "string[pyarrow]"
_HEADER_WITHIN = 100  # rows
_EXAMPLES = 100  # rows of each length: enough to see why lengths differ
_DAYS = r"(\d{1,6}) days?, (\d\d?)(:\d\d:\d\d(?:\.\d+)?)"


def read_sheet(path: Path, target: str, sheet: str | None, encoding: str) -> tuple[pd.DataFrame, bool]:
    """Return the cells below the header that names `target`, as typed and indexed by their row in the file.

    Also return whether the format itself writes decimals with a point, as all do but ; and tab files.
    """
    _limit(path.stat().st_size, MOST_BYTES, "bytes")
    if not webencodings.lookup(encoding):
        raise TableError(
            f"Unknown encoding {quoted(encoding)}: use a name such as windows-1252 or shift_jis."
        )
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _parquet(path), True
        if path.suffix.lower() in WORKBOOKS:
            return _workbook(path, target, sheet), True
        return _delimited(webencodings.decode(path.read_bytes(), encoding, errors="strict")[0], target)
    except UnicodeDecodeError as error:
        raise TableError(
            f"{path.name} is not {error.encoding} text. Name its encoding: Excel on a Western Windows "
            "needs --encoding windows-1252. A workbook or Parquet file needs its usual file ending, and a "
            "compressed file must be unpacked."
        ) from error
    except CalamineError as error:
        raise TableError(
            f"{path.name} cannot be read: {error}. Some programs export a web page or text with a "
            "workbook's ending: open it in a spreadsheet, and save it again."
        ) from error
    except (pd.errors.ParserError, csv.Error, pa.ArrowException) as error:
        raise TableError(f"{path.name} cannot be read: {str(error).strip()}") from error


def find_column(name: str, columns: list[str]) -> str:
    """Return the one column that `name` means, whatever its letter case and spacing."""
    for spelling in (str.strip, key, _stem):
        if alike := [column for column in columns if spelling(column) == spelling(name)]:
            break
    else:
        raise _no_such_column(name, columns)
    if len(alike) > 1:
        raise TableError(f"{quoted(name)} could mean {listed(alike)}: spell it exactly, or rename a column.")
    return alike[0]


def _delimited(text: str, target: str) -> tuple[pd.DataFrame, bool]:
    text = text.replace("\r\n", "\n").replace("\r", "\n") + "\n"
    lines = io.StringIO(text[: 10**6]).readlines()[:_HEADER_WITHIN]
    csv.field_size_limit(MOST_BYTES)
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"}
    headers = {mark: row for mark, top in tops.items() if (row := _header_row(top, target)) is not None}
    if not headers:
        raise _no_header(target, tops.values())
    mark = max(headers, key=lambda mark: len(tops[mark][headers[mark]]))
    start, header = headers[mark], [_stem(name) for name in tops[mark][headers[mark]]]
    _limit_shape(text.count("\n") - start - 2, width := len(header))
    if mark == ",":
        _refuse_split_numbers(islice(csv.reader(io.StringIO(text), skipinitialspace=True), start, None))
    grid = pd.read_csv(
        io.BytesIO(_stray_quotes_as_text(text, mark, header.index(_stem(target)), width).encode()),
        sep=mark,
        names=range(width + 1),  # one to spare, for a separator at the end of each line
        skiprows=start,
        dtype=TEXT,
        na_filter=False,
        skip_blank_lines=False,
    )
    grid.index += start + 1
    if (overfull := grid.pop(width).str.strip() != "").any():
        raise TableError(
            f"Row {overfull.idxmax()} has more cells than the header's {width}. "
            f"Put quotes around a cell that holds {mark!r}, or add the missing name to the header."
        )
    return _below_header(grid, target), mark == ","


def _refuse_split_numbers(lines: Iterator[list[str]]) -> None:
    """Without quotes, 1,302.50 fills two cells. Rows that leave out a blank last cell have room for that."""
    header, by_length = next(lines), defaultdict[int, list[list[str]]](list)
    for row in lines:
        if len(by_length[len(row)]) < _EXAMPLES:
            by_length[len(row)].append(row)
    examples = [row for length in sorted(by_length) for row in by_length[length]]
    for at, name in enumerate(header[:-1]):
        rows = [row for row in examples if re.fullmatch(r"\D{0,4}\d[\d.]*", "".join(row[at : at + 1]))]
        pairs = [",".join(row[at : at + 2]) for row in rows]
        split = [bool(re.fullmatch(r"\D{0,4}\d{1,3},\d{3}(\.\d+)?", pair)) for pair in pairs]
        # If all rows are alike, only a leading zero in an amount of money shows it, as in $78,097.
        is_money = all(split) and any(re.fullmatch(r"[$€£¥]\d+,0[\d.]+|\d+,0\d\d\.\d\d", it) for it in pairs)
        if is_money or (any(split) and split == [len(row) > len(rows[0]) for row in rows]):
            raise TableError(
                f"{quoted(pairs[split.index(True)])} under {quoted(name)} may be one number or two cells. "
                "Put quotes around such a number, or give every row as many commas as the header."
            )


def _stray_quotes_as_text(text: str, mark: str, target_at: int, width: int) -> str:
    """Escape each quote that opens a cell without enclosing it, such as a ditto mark or "Big" Joe.

    Two stray quotes look like one cell of several lines. But those lines are then rows: each has as many
    cells as the header, and a number for the target.
    """
    inside = f"[^{mark}\n]"
    opened = re.compile(f'(?<!{inside}) *"{inside}*')
    row = re.compile(
        rf"(?m)^({inside}*[{mark}]){{{target_at}}}[-+ $€£(]*\d{inside}*"
        rf"([{mark}]{inside}*){{{width - target_at - 1}}}[{mark}]?$"
    )

    def mended(match: re.Match[str]) -> str:
        if (cell := match["enclosed"]) and "\n" in cell:
            lines = text[text.rfind("\n", 0, match.start()) + 1 : text.find("\n", match.end())]
            cell = cell if len(row.findall(lines)) < 2 else None
        return cell or opened.sub(lambda stray: '"' + stray[0].replace('"', '""') + '"', match[0])

    enclosed = f'(?<!{inside}) *(?P<enclosed>"(?:[^"]++|"")*+") *(?!{inside})'
    return re.sub(f"{enclosed}|{opened.pattern}", mended, text) if '"' in text else text


def _workbook(path: Path, target: str, sheet: str | None) -> pd.DataFrame:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _limit(sum(part.file_size for part in archive.infolist()), MOST_BYTES, "bytes when unpacked")
    with pd.ExcelFile(path, engine="calamine") as book:
        read = partial(pd.read_excel, book, header=None, dtype=str, na_filter=False)
        names = [name for name in book.sheet_names if sheet is None or key(name) == key(sheet)]
        if not names:
            raise TableError(f"No sheet is called {quoted(sheet)}. There are {listed(book.sheet_names)}.")
        tops, fault = {}, None
        for name in names:
            try:
                tops[name] = read(name, nrows=_HEADER_WITHIN).fillna("").to_numpy().tolist()
            except CalamineError as error:  # it matters only if no other sheet has the target
                fault = TableError(f"The sheet {quoted(name)} cannot be read: {error}")
        headers = {name: row for name, top in tops.items() if (row := _header_row(top, target)) is not None}
        if not headers:
            raise fault or _no_header(target, tops.values())
        if len(headers) > 1:
            raise TableError(f"The sheets {listed(headers)} each have {quoted(target)}: choose with --sheet.")
        ((name, start),) = headers.items()
        grid = read(name).fillna("").astype(TEXT).replace(" 00:00:00$", "", regex=True)  # a date has no time
    grid = grid.apply(_days_as_hours)
    cells = _below_header(grid.set_axis(grid.index + 1).iloc[start:], target)
    _limit_shape(*cells.shape)
    return cells


def _days_as_hours(column: pd.Series) -> pd.Series:
    """A workbook's duration of 35:53 arrives as "1 day, 11:53:00"."""
    parts = column[column.str.fullmatch(_DAYS)].str.extract(_DAYS)
    hours = 24 * parts[0].astype(int) + parts[1].astype(int)
    return column.mask(column.index.isin(parts.index), hours.astype(TEXT) + parts[2])


def _parquet(path: Path) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        _limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame = frame.apply(lambda column: column.map(str, "ignore") if column.dtype == object else column)
    return frame.astype(TEXT).fillna("").set_axis(_distinct(frame.columns), axis=1).set_axis(frame.index + 1)


def _header_row(top: list[list[str]], target: str) -> int | None:
    """The fullest of the rows that name the target: a title or a note has fewer cells than the header."""
    naming = [index for index, row in enumerate(top) if _stem(target) in map(_stem, row) and len(row) > 1]
    return max(naming, key=lambda index: sum(map(bool, map(key, top[index]))), default=None)


def _below_header(grid: pd.DataFrame, target: str) -> pd.DataFrame:
    filled = grid.apply(lambda column: column.str.strip() != "").astype(bool)
    grid = _under_one_header(grid.loc[filled.any(axis=1), filled.any(axis=0)], target)
    header, below = grid.iloc[0].str.strip(), grid.iloc[:2].iloc[-1].str.strip()
    if _are_subtitles(header, below, target):
        return grid.iloc[2:].set_axis(_distinct(below.where(below != "", header)), axis=1)
    return grid.iloc[1:].set_axis(_distinct(header), axis=1)


def _are_subtitles(header: pd.Series, below: pd.Series, target: str) -> bool:
    """A merged title leaves blanks in the header. Under it stand words, but none under the target."""
    named = below != ""
    is_merged = (header == "") & named & named.shift(fill_value=False)
    are_words = all(cell[0].isalpha() for cell in below[named])
    return is_merged.any() and are_words and not named[header.map(_stem) == _stem(target)].any()


def _under_one_header(grid: pd.DataFrame, target: str) -> pd.DataFrame:
    """Where files were joined, a header may recur in another order. Move the cells below it into place."""
    header = [key(name) for name in grid.iloc[0]]
    spellings = [cell.strip().lower() for cell in grid.iloc[0] if _stem(cell) == _stem(target)]
    naming = grid.apply(lambda column: column.str.strip().str.lower().isin(spellings)).any(axis=1)
    orders = {grid.index[0]: list(range(len(header)))}
    for row, cells in zip(grid.index[naming], grid[naming].to_numpy(), strict=True):
        names = [key(cell) for cell in cells]
        known = {name for name in names if name and name in header}
        has_data = any(name not in known and not any(map(str.isalpha, name)) for name in names if name)
        if len(known) < 2 or has_data:
            continue  # a note, or a cell that happens to equal the target's name
        if all(name == first for name, first in zip(names, header, strict=True) if name in known):
            orders[row] = list(range(len(header)))
        elif sorted(names) == sorted(header) and len(set(header)) == len(header):
            orders[row] = [names.index(name) for name in header]
        else:
            raise TableError(
                f"Row {row} is a second header, with other columns: {listed(filter(None, cells))}. "
                "Give every part of the file the same columns, or analyse the parts one by one."
            )
    changes = [next(rows)[0] for _, rows in groupby(orders.items(), key=lambda item: item[1])]
    parts = (
        grid.loc[start : stop - 1].iloc[:, orders[start]] for start, stop in pairwise([*changes, np.inf])
    )
    return pd.concat(part.set_axis(grid.columns, axis=1) for part in parts)


def _distinct(header: Iterable[str]) -> list[str]:
    """Name the nameless columns, and number the columns that share a name, so that neither passes for it."""
    names = [name.strip() or "unnamed" for name in header]
    while len(set(names)) < len(names):
        names = [f"{name} (column {i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
    return names


def _no_header(target: str, tops: Iterable[list[list[str]]]) -> TableError:
    """Guess the header for the message: the first of the rows with the most cells that are no numbers."""
    rows = [[cell.strip() for cell in row if any(map(str.isalpha, cell))] for top in tops for row in top]
    if len(names := max(rows, key=len, default=[])) < 2:
        return TableError(
            f"No header with {quoted(target)} and another column is in the first {_HEADER_WITHIN} rows. "
            "Cells must be separated by commas, semicolons, tabs or bars."
        )
    return _no_such_column(target, names)


def _no_such_column(name: str, columns: list[str]) -> TableError:
    by_key = {key(column): column for column in columns}
    nearest = [by_key[key] for key in get_close_matches(key(name), by_key, cutoff=0)]
    return TableError(f"No column is called {quoted(name)}. The nearest names are {listed(nearest)}.")


def key(name: str) -> str:
    """Return what spellings of one name share: no capitals and no stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _stem(name: str) -> str:
    """The key, without the number that tells columns of one name apart."""
    return re.sub(r" \(column \d+\)$", "", key(name))


def _limit_shape(rows: int, columns: int) -> None:
    _limit(rows, MOST_ROWS, "rows")
    _limit(columns, MOST_COLUMNS, "columns")
    _limit(rows * columns, MOST_CELLS, "cells")


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise TableError(f"The file has {count:,} {what}, and the limit is {most:,}: analyse a part of it.")
