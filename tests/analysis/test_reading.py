import numpy as np
import pandas as pd
import pytest

from lossbook.analysis import TableError, sheet
from lossbook.analysis.columns import read_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    towns = rng.choice(["Zürich", "Leeds; UK", "None"], 50)
    return pd.DataFrame({"town": towns, "area": rng.normal(0, 2000, 50), "price": rng.random(50)}).round(2)


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, target="price", *features, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, target, features, **options)

    return save_and_read


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


SAVED = {
    "plain": csv,
    "semicolons and decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "tabs in UTF-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "byte-order mark and CRLF": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "a title that names the target": lambda f: "Sales, 2024\nTarget:,price\n\n" + csv(f),
    "blank rows": lambda f: csv(f).replace("\n", "\n\n,,\n", 3),
    "stray spaces and capitals": lambda f: csv(f.rename(columns={"price": " PRICE"})).replace(",", " , "),
    "a separator after each row": lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "thousands and currency": lambda f: csv(f.assign(area=f.area.map("${:,.2f}".format))),
    "accountants' minus": lambda f: csv(f.assign(area=[f"({-v})" if v < 0 else v for v in f.area])),
}


def assert_same(table, frame):
    assert table.features == ["area"]
    assert table.values.to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize("form", SAVED)
def test_text_files_as_people_save_them(form, frame, read):
    assert_same(read(SAVED[form](frame)), frame)


def test_parquet(frame, tmp_path):
    frame.to_parquet(tmp_path / "table.parquet")
    assert_same(read_table(tmp_path / "table.parquet", "Price"), frame)


def test_the_sheet_with_the_target_is_found_and_two_are_ambiguous(frame, tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as book:
        frame[["town", "area"]].to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="2024", index=False, startrow=2, startcol=1)
    assert_same(table := read_table(path, "price"), frame)
    assert table.cells.index[0] == 4
    with pytest.raises(TableError, match=r"“notes”, “2024” each have “area”.*--sheet"):
        read_table(path, "area")
    assert read_table(path, "area", sheet="2024").features == ["price"]


def test_an_open_decimal_mark_is_asked_for(read):
    content = "x;price\n" + "".join(f"{i};1.{100 + i}\n" for i in range(50))
    with pytest.raises(TableError, match=r"Row 2 has “1.100” in “price”.*--decimal"):
        read(content)
    assert read(content, decimal=",").values.price.iloc[0] == 1100
    assert read(content, decimal=".").values.price.iloc[0] == 1.1
    assert read(content + "0,5;1.200\n").values.price.iloc[0] == 1100  # another column settles it


def test_another_encoding_is_asked_for(frame, read):
    with pytest.raises(TableError, match="--encoding"):
        read(csv(frame).encode("cp1252"))
    assert_same(read(csv(frame).encode("cp1252"), encoding="windows-1252"), frame)


def test_kinds_of_column(frame, read):
    rows = np.arange(50)
    more = {"orderId": rows, "day": rows, "when": pd.date_range("2024", periods=50), "one": 1, "blank": ""}
    more |= {"remark": [f"no. {i}" for i in rows], "rare": np.where(rows % 2, rows, np.nan)}
    table = read(frame.assign(**more).to_csv())
    assert table.features == ["area", "day"]
    assert {name: kind for name, kind in table.kinds.items() if kind != "numbers"} == {
        "unnamed": "identifiers",
        "town": "categories",
        "orderId": "identifiers",
        "when": "dates",
        "one": "the same in every row",
        "blank": "empty",
        "remark": "text",
        "rare": "numbers with many gaps",
    }


def test_rows_with_gaps_and_totals_are_set_aside_but_kept(frame, read):
    table = read(csv(frame) + "Leeds,n/a,1\nLeeds,5,ask Bob\nTotal,999,999\n")
    assert len(table.cells) == 53
    assert table.set_aside[table.set_aside != ""].to_dict() == {
        52: "no usable value in “area”",
        53: "no usable value in “price”",
        54: "a row of totals",
    }


@pytest.mark.parametrize(
    ("change", "names", "message"),
    [
        (str, ["prise"], "No column is called “prise”. The nearest names are “price”"),
        (str, ["price", "aera"], "The nearest names are “area”"),
        (str, ["price", "price"], "cannot be among the --features"),
        (str, ["town"], r"must hold numbers that vary, but its cells are categories \(row 2"),
        (lambda text: text.replace("area", "Price"), ["PRICE"], "could mean the columns “Price” and “price”"),
        (lambda text: text.replace("area", "price"), ["price"], r"price \(column \d\)"),
        (lambda text: text + "Leeds,1,5,2\n", ["price"], "Row 52 has more cells than the header's 3"),
        (lambda text: text + '"Leeds,1,5\n', ["price"], "cannot be read"),
        (lambda text: text[:200], ["price"], "the analysis needs 40"),
        (lambda text: "", ["price"], "No header"),
    ],
)
def test_errors_name_the_cause(change, names, message, frame, read):
    with pytest.raises(TableError, match=message):
        read(change(csv(frame)), *names)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_file_gets_a_message(name, tmp_path):
    (tmp_path / name).write_text("price,area\n")
    with pytest.raises(TableError, match="cannot be read"):
        read_table(tmp_path / name, "price")


def test_too_many_rows_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.delattr(pd, "read_csv")
    with pytest.raises(TableError, match="2,000,001 rows, and the limit is 2,000,000"):
        read("x,price\n" + "1,2\n" * (sheet.MOST_ROWS + 1))
