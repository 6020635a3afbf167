from datetime import timedelta

import numpy as np
import openpyxl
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


def test_only_a_decimal_comma_is_respelt(read):
    table = read("x;fee;price\n" + "".join(f"{i};{i},50 €;1.{100 + i},50\n" for i in range(50)) + "1;2 €;n/a")
    assert table.cells.iloc[[0, -1]].to_numpy().tolist() == [["0", "0,50 €", "1100.50"], ["1", "2 €", "n/a"]]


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
        (str, ["town"], r"must hold numbers that vary, but its cells are categories \(row \d"),
        (lambda text: text.replace("area", "Price"), ["PRICE"], "could mean “Price”, “price”"),
        (lambda text: text.replace("area", "price"), ["price"], r"price \(column \d\)"),
        (lambda text: text + "Leeds,1,5,2\n", ["price"], "Row 52 has more cells than the header's 3"),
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


def column_of(cells, read, **options):
    """The table in which the target's cells are these, over and over."""
    return read(csv(pd.DataFrame({"x": range(60), "price": (cells * 60)[:60]}), **options))


@pytest.mark.parametrize("mark", [",", ";", "\t"])
@pytest.mark.parametrize("order", [["x", "price", "note"], ["note", "x", "price"]])
@pytest.mark.parametrize(
    "notes", [{5: '"', 30: '"'}, {5: '"', 6: '"'}, {5: '"big', 9: 'pipe 5"'}, {49: '"open'}, {3: '"Big" Joe'}]
)
def test_stray_quotes_are_text(mark, order, notes, read):
    rows = [{"x": str(i), "price": f"{i}.5", "note": notes.get(i, "ok")} for i in range(50)]
    table = read("\n".join(mark.join(cells) for cells in [order, *([row[n] for n in order] for row in rows)]))
    assert table.cells.to_dict("records") == rows


@pytest.mark.parametrize(
    "note", ['two\nlines, "quoted"', "Flat 2,\nMain St, 5, Paris", "x" * 300_000], ids=len
)
@pytest.mark.parametrize("place", [0, 3])
def test_a_quoted_or_long_cell_is_one_cell(note, place, frame, read):
    frame.insert(place, "note", [note] + ["ok"] * 49)
    assert read(csv(frame)).cells.note.tolist() == frame.note.tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12%", "0.13", "0.2"], [0.12, 0.13, 0.2]),
        (["12%", "13", "20 %"], [12, 13, 20]),
        (["１２", "−3", "1\xa0200", "-$4", "(5 $)", "6-"], [12, -3, 1200, -4, -5, -6]),
        (["1'354.88", "1’200", "-12'000'000.5"], [1354.88, 1200, -12_000_000.5]),
        (["CHF 1'354.88", "CHF 12.–", "-3.50 CHF"], [1354.88, 12, -3.5]),
        (["₹1,35,488.00", "₹12,345.50", "₹7"], [135_488, 12_345.5, 7]),
        (["Free", *(f"${i}" for i in range(9))], [np.nan, *range(9)]),
        (["10³", "1½", *"123456789"], [np.nan, np.nan, *range(1, 10)]),
        (["1$5", *"123456789"], [np.nan, *range(1, 10)]),
    ],
)
def test_spellings_of_numbers(cells, numbers, read):
    np.testing.assert_allclose(column_of(cells, read).values.price[: len(cells)], numbers)


@pytest.mark.parametrize("cells", [["$1", "€2", "$3"], ["CHF 1", "EUR 2", "CHF 3"], ["10%", "1", "1.1"]])
def test_a_target_in_several_units_is_refused(cells, read):
    with pytest.raises(TableError, match="several units"):
        column_of(cells, read)


@pytest.mark.parametrize(
    ("other", "prices"),
    [("01.2024", ["1.073"]), ("11.2024", ["1.073"]), ("07.30", ["1.073"]), ("2.5", ["1.073", "987"])],
)
def test_weak_evidence_does_not_settle_the_decimal_mark(other, prices, read):
    with pytest.raises(TableError, match="--decimal"):
        read("other;x;price\n" + "".join(f"{other};{i};{prices[i % len(prices)]}\n" for i in range(50)))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("InvoiceNo", lambda i: f"{'C' * (i % 11 == 0)}{700100 + i // 3}"),
        ("order number", lambda i: 5000 + 37 * (i % 20)),
        ("sale date", lambda i: 45296 + 3 * (i % 20)),
        ("Beleg", lambda i: 700100 + i // 2),
        ("Rechnung", lambda i: 2024000 + 5 * i + i % 4),
        ("branch office", lambda i: f"{i * 97:05}"),
        ("family", lambda i: f"{i // 3:03}"),
        ("host", lambda i: f"192.168.100.{100 + i}"),
        ("month", lambda i: f"{i % 12 + 1:02}.2024"),
    ],
)
def test_numbers_that_name_things_are_no_features(name, cell, frame, read):
    table = read(csv(frame.assign(**{name: [cell(i) for i in range(50)]})))
    assert (table.features, set(table.set_aside)) == (["area"], {""})


def test_subtotals_are_known_by_their_sum_and_a_firm_called_total_is_data(frame, read):
    frame = frame.assign(town=["Total", "Shell", "Esso", "Esso", "Esso"] * 10, price=frame.price + 1)
    plain = frame.assign(town="Esso")
    parts = [
        csv(part, header=False) + f"North total,1,{part.price.sum()}\n" for part in (plain[:20], plain[20:])
    ]
    table = read("town,area,price\n" + "".join(parts) + "Subtotal,1,7\nEsso,1,1\nEsso,1,2\nEsso,1,3\n")
    assert table.set_aside.index[table.set_aside != ""].tolist() == [22, 53, 54]
    assert set(read(csv(frame)).set_aside) == {""}


@pytest.mark.parametrize("order", [["town", "area", "price"], ["price", "town", "area"]])
def test_rows_follow_a_repeated_header(order, frame, read):
    table = read(csv(frame[:20]) + csv(frame[20:30][order]) + csv(frame[30:]))
    assert table.values[table.set_aside == ""].to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_second_header_with_other_columns_is_refused(frame, read):
    with pytest.raises(TableError, match="Row 22 is a second header, with other columns: “price”, “area”"):
        read(csv(frame[:20]) + csv(frame[20:][["price", "area"]]))


def test_cells_that_equal_column_names_are_no_header(frame, read):
    assert set(read(csv(frame.assign(town="price", second="area"))).set_aside) == {""}


def test_large_amounts_are_no_dates(frame, read):
    amounts = {"sales": np.linspace(20_100_000, 20_250_000, 50).round(), "pay": 40_000 + 99 * frame.index}
    amounts["assets"] = np.linspace(5e8, 3e9, 50).round()
    assert read(csv(frame.assign(**amounts))).features == ["area", *amounts]


def test_spellings_of_a_category_are_one(frame, read):
    table = read(csv(frame.assign(town=["Paris", "Paris", "paris ", " PARIS", "Rome"] * 10)))
    assert table.values.town.value_counts().to_dict() == {"Paris": 40, "Rome": 10}
    assert table.cells.town.iloc[2:4].tolist() == ["paris ", " PARIS"]


def test_earlier_results_are_no_data_but_a_users_weight_is(frame, read):
    ours = ["lossbook_weight", "branch", "branch_probability", "expected", "suspicion", "source_row"]
    table = read(csv(frame.assign(**dict.fromkeys(["weight", *ours], frame.area))))
    assert table.features == ["area", "weight"]


@pytest.mark.parametrize("far_off", ["XFD1048576", "CZ20000"])
def test_a_far_off_cell_on_another_sheet_does_not_matter(far_off, frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="data", index=False)
        notes = book.book.create_sheet("notes")
        notes["A1"] = notes[far_off] = "a note"
    assert_same(read_table(tmp_path / "table.xlsx", "price"), frame)


def test_measurements_that_rise_are_features(frame, read):
    steps = np.random.default_rng(0).integers(1, 9, 50).cumsum()
    rising = {"population": 2_024_000 + 900 * steps, "car": 150_000 + steps, "lorry": 1_200_000 + 40 * steps}
    assert read(csv(frame.assign(**rising))).features == ["area", *rising]


@pytest.mark.parametrize("footer", [["mean", "std"], ["count", "min", "median", "max", "mean", "sum"]])
def test_a_footer_of_statistics_is_no_data_in_any_language(footer, frame, read):
    statistics = frame[["area", "price"]].agg(footer).round(3).assign(town="?")
    assert (read(csv(pd.concat([frame, statistics]))).set_aside != "").tolist() == [False] * 50 + [
        True
    ] * len(footer)


def test_a_second_table_below_the_first_is_refused(frame, read):
    with pytest.raises(TableError, match="Row 54 starts another table"):
        read(csv(frame) + "\nTax bands\nband,from,to\nA,0,500\n")


def test_a_column_that_shares_its_name_can_be_asked_for_as_the_error_spells_it(frame, read):
    text = csv(frame).replace("area", "price")
    with pytest.raises(TableError, match=r"could mean “price \(column 2\)”, “price \(column 3\)”"):
        read(text)
    assert read(text, "price (column 3)").features == ["price (column 2)"]


def test_names_under_a_merged_title_are_the_header(frame, read):
    text = csv(frame).replace("town,area,price", "Property,,price\ntown,area,")
    assert_same(read(text), frame)


@pytest.mark.parametrize(
    ("name", "hours", "features", "kind"),
    [
        ("start", 24, [], "dates"),
        ("start", 24, ["start"], "numbers"),
        ("job", 50, [], "numbers"),
        ("Worked", 9, [], "numbers"),
    ],
)
def test_a_duration_is_a_number_of_hours(name, hours, features, kind, frame, read):
    frame[name] = [f"{i % hours}:45" for i in range(50)]
    table = read(csv(frame), "price", *features)
    assert table.kinds[name] == kind
    assert kind == "dates" or table.values[name].iloc[3] == 3.75


def test_a_workbooks_duration_counts_its_days_as_hours(frame, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["job", "price"])
    for i, price in enumerate(frame.price):
        book.active.append([timedelta(hours=i, minutes=30), price])
    book.save(tmp_path / "jobs.xlsx")
    table = read_table(tmp_path / "jobs.xlsx", "price")
    assert table.values.job.tolist() == [i + 0.5 for i in range(50)]
    assert table.cells.job.iloc[-1] == "49:30:00"


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        ("3 kg", "numbers"),
        ("3", "numbers"),
        ("300 g", "numbers in several units"),
        ("3000", "numbers in several units"),
    ],
)
def test_a_measure_is_a_number_if_all_cells_have_one_unit(other, kind, frame, read):
    frame["load"] = [other] * 10 + [f"{2 + i / 10} kg" for i in range(40)]
    assert read(csv(frame)).kinds["load"] == kind


@pytest.mark.parametrize("ditto", ["do.", '"', "〃"])
def test_a_ditto_mark_is_the_category_above(ditto, frame, read):
    frame["town"] = ["Hill", *[ditto] * 24, "Vale", *[ditto] * 24]
    assert read(csv(frame)).values.town.tolist() == ["Hill"] * 25 + ["Vale"] * 25


def test_a_few_doses_and_a_placebo_are_categories(frame, read):
    frame["dose"] = ["placebo", *(f"{dose} mg" for dose in range(1, 10))] * 5
    table = read(csv(frame), "price", "dose")
    assert table.kinds["dose"] == "categories" and not table.set_aside.any()


def test_a_first_row_without_a_target_is_no_header(frame, read):
    table = read(csv(frame).replace("town,area,price", ",area,price\nLeeds,NA,"))
    assert list(table.cells) == ["unnamed", "area", "price"] and len(table.cells) == 51


def test_thousands_without_quotes_are_refused_even_if_a_blank_column_has_room(read):
    lines = [f"{area},{21.37 * area:,.2f}" for area in range(20, 70)]
    with pytest.raises(TableError, match=r"“1,004\.39” under “price” may be one number or two cells"):
        read("\n".join(["area,price,note", *lines]))
    rooms = [f"{area},{area % 7}" + ("," if area % 3 else ",101") for area in range(20, 70)]
    assert read("\n".join(["area,price,room", *rooms])).values.price.max() == 6


@pytest.mark.parametrize("look", ["${:,.0f}", "{:,.2f}"])
def test_thousands_without_quotes_are_refused_if_every_amount_has_them(read, look):
    lines = [f"{area},{look.format(321.37 * area)}" for area in range(20, 70)]
    with pytest.raises(TableError, match="may be one number or two cells"):
        read("\n".join(["area,price,note", *lines]))
    rooms = [f"{area},{area % 7},{3 * area:03}" for area in range(20, 70)]
    assert read("\n".join(["area,price,room", *rooms])).values.price.max() == 6


@pytest.mark.parametrize("label", ["Total", "Gesamt", "Summe:"])
def test_a_last_row_that_calls_itself_the_total_need_not_add_up(read, frame, label):
    assert read(csv(frame) + f"{label},999,999\n").set_aside.iloc[-1] == "a row of totals"


def test_na_beside_one_other_word_is_a_category(read, frame):
    table = read(csv(frame.assign(town=["NA", "EU"] * 25)))
    assert table.values.town.value_counts().to_dict() == {"EU": 25, "NA": 25}


@pytest.mark.parametrize("step", [1, -1])
def test_thousands_without_quotes_are_found_anywhere_in_the_file(read, step):
    lines = [f"{area},{3.37 * area:,.2f}" for area in range(20, 500)[::step]]
    with pytest.raises(TableError, match="may be one number or two cells"):
        read("\n".join(["area,price,note", *lines, "Source: the register"]))
