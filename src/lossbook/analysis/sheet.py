"""Read a CSV, TSV, Excel or Parquet file as a sheet of text cells. The target's name locates the header."""

import csv
import io
import unicodedata
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import webencodings
from python_calamine import CalamineError

from lossbook.analysis import TableError, quoted

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 10**9, 2_000_000, 2000, 50_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEADER_WITHIN = 100  # rows


@dataclass(frozen=True)
class Sheet:
    """Text cells under distinct names, indexed by the row's number in the file.

    `decimal_point` says that the format itself writes decimals with a point, as all do but ; and tab files.
    """

    cells: pd.DataFrame
    decimal_point: bool


def read_sheet(path: Path, target: str, *, sheet: str | None = None, encoding: str = "utf-8") -> Sheet:
    """Return the rows below the header that names `target`. Only wholly blank rows are left out."""
    _limit(path.stat().st_size, MOST_BYTES, "bytes")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _parquet(path)
        if path.suffix.lower() in WORKBOOKS:
            return _workbook(path, target, sheet)
        return _delimited(webencodings.decode(path.read_bytes(), encoding, errors="strict")[0], target)
    except UnicodeDecodeError as error:
        raise TableError(
            f"{path.name} is not {error.encoding} text. Name its encoding: Excel on a Western Windows "
            "needs --encoding windows-1252. A workbook or Parquet file needs its usual file ending."
        ) from error
    except (LookupError, pd.errors.ParserError, csv.Error, CalamineError, pa.ArrowException) as error:
        raise TableError(f"{path.name} cannot be read: {str(error).strip()}") from error


def find_column(name: str, columns: Iterable[str]) -> str:
    """Return the one column that `name` means, whatever its letter case and spacing."""
    columns = list(columns)
    alike = [c for c in columns if c == name.strip()] or [c for c in columns if _key(c) == _key(name)]
    if not alike:
        raise _no_such_column(name, columns)
    if len(alike) > 1:
        names = " and ".join(map(quoted, alike))
        raise TableError(f"{quoted(name)} could mean the columns {names}: spell it exactly, or rename one.")
    return alike[0]


def _delimited(text: str, target: str) -> Sheet:
    lines = list(islice(io.StringIO(text[: 10**6], newline=None), _HEADER_WITHIN))
    tops = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"}
    headers = {mark: row for mark, top in tops.items() if (row := _header_row(top, target)) is not None}
    if not headers:
        raise _no_header(target, tops.values())
    mark = max(headers, key=lambda mark: len(tops[mark][headers[mark]]))
    start, width = headers[mark], len(tops[mark][headers[mark]])
    _limit_shape(max(text.count("\n"), text.count("\r")) - start - 1, width)
    grid = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=mark,
        names=range(width + 1),  # one to spare, for a separator at the end of each line
        skiprows=start,
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    grid.index += start + 1
    if (overfull := grid.pop(width).str.strip() != "").any():
        raise TableError(
            f"Row {overfull.idxmax()} has more cells than the header's {width}. "
            f"Put quotes around a cell that holds {mark!r}, or add the missing name to the header."
        )
    return Sheet(_below_header(grid), decimal_point=mark == ",")


def _workbook(path: Path, target: str, sheet: str | None) -> Sheet:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _limit(sum(part.file_size for part in archive.infolist()), MOST_BYTES, "bytes when unpacked")
    with pd.ExcelFile(path, engine="calamine") as book:
        names = [name for name in book.sheet_names if sheet is None or _key(name) == _key(sheet)]
        if not names:
            raise TableError(f"No sheet is called {quoted(sheet)}. There are {_listed(book.sheet_names)}.")
        grids = {name: book.parse(name, header=None, dtype=str, na_filter=False).fillna("") for name in names}
    tops = {name: grid.head(_HEADER_WITHIN).to_numpy().tolist() for name, grid in grids.items()}
    headers = {name: row for name, top in tops.items() if (row := _header_row(top, target)) is not None}
    if not headers:
        raise _no_header(target, tops.values())
    if len(headers) > 1:
        raise TableError(
            f"The sheets {_listed(headers)} each have {quoted(target)}: choose one with --sheet."
        )
    ((name, start),) = headers.items()
    grid = grids[name].set_axis(grids[name].index + 1).iloc[start:]
    _limit_shape(len(grid) - 1, grid.shape[1])
    return Sheet(_below_header(grid), decimal_point=True)


def _parquet(path: Path) -> Sheet:
    with pq.ParquetFile(path) as file:
        _limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame = frame.apply(lambda column: column.map(str, "ignore") if column.dtype == object else column)
    cells = frame.astype(str).fillna("").apply(lambda column: column.str.strip())
    return Sheet(cells.set_axis(_distinct(frame.columns), axis=1).set_axis(frame.index + 1), True)


def _header_row(top: list[list[str]], target: str) -> int | None:
    """The fullest of the rows that name the target: a title or a note has fewer cells than the header."""
    naming = [index for index, row in enumerate(top) if _key(target) in map(_key, row) and len(row) > 1]
    return max(naming, key=lambda index: _filled(top[index]), default=None)


def _below_header(grid: pd.DataFrame) -> pd.DataFrame:
    grid = grid.apply(lambda column: column.str.strip())
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    return grid.iloc[1:].set_axis(_distinct(grid.iloc[0]), axis=1)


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
    by_key = {_key(column): column for column in columns}
    nearest = [by_key[key] for key in get_close_matches(_key(name), by_key, cutoff=0)]
    return TableError(f"No column is called {quoted(name)}. The nearest names are {_listed(nearest)}.")


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def _limit_shape(rows: int, columns: int) -> None:
    _limit(rows, MOST_ROWS, "rows")
    _limit(columns, MOST_COLUMNS, "columns")
    _limit(rows * columns, MOST_CELLS, "cells")


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise TableError(f"The file has {count:,} {what}, and the limit is {most:,}: analyse a part of it.")
