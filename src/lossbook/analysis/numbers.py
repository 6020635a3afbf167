"""Read columns of text as numbers, in the spellings that people and spreadsheets use."""

import re

import numpy as np
import pandas as pd

from lossbook.analysis import TableError, quoted

# Full-width signs, and every kind of space and minus. Superscripts stay, so that 10³ is no number.
_PLAIN = {0xFF01 + i: 0x21 + i for i in range(94)} | str.maketrans("−–’\xa0\u2009\u202f\u3000￥", "--'    ¥")
# Currencies are listed, since any three capitals would make a number of "INV 1042".
_CODES = "AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF INR JPY KRW MXN NOK NZD PLN SEK SGD TRY USD ZAR"
_UNIT = r"[$€£¥₹₩₽₺₪%円元원]|R\$|US\$|S?Fr\.?|kr\.?|zł|Kč|" + _CODES.replace(" ", "|")
MEASURE = r"(?:[mk]?g|lbs?|[mck]m|ml|kWh|min|°[CF])$"  # a lone m could be millions
_SAME_SIZE = 5  # typical values within this factor of each other are in the same unit


def matches(text: pd.Series, pattern: str) -> pd.Series:
    return text.str.fullmatch(f"(?i:{pattern})").fillna(False).astype(bool)


def read_numbers(
    columns: dict[str, pd.Series], decimal: str | None, point_is_usual: bool
) -> tuple[dict[str, pd.Series], list[str]]:
    """Parse the columns in which most cells are numbers. Also name those that have a decimal comma.

    A cell like 1,234 follows the other cells of its column, or else those of the other columns.
    """
    readings, marks = {}, {}
    for name, text in columns.items():
        bare = _bare(text)
        point, comma = _parse(bare, ".", ","), _parse(bare, ",", ".")
        if (point.notna() | comma.notna()).mean() >= 0.8:
            readings[name] = point, comma
            telling = ~matches(bare, r"0\d.*")  # 07.30 is a time or a code, and shows no decimal mark
            only = {".": point.notna() & comma.isna(), ",": comma.notna() & point.isna()}
            marks[name] = {mark for mark in ".," if (only[mark] & telling).any()}
    numbers, with_comma = {}, []
    for name, (point, comma) in readings.items():
        unclear = columns[name][(point - comma).abs() > 0]
        dotted = not unclear.str.contains(",").any()
        others = set().union(*marks.values())
        if dotted and point_is_usual:
            others = {"."}
        elif (point == comma).any():  # 987 beside 1.073 speaks for thousands, whatever the other columns say
            others |= {"," if dotted else "."}
        evidence = {decimal} if decimal else marks[name] or others
        if len(unclear) and len(evidence) != 1:
            raise TableError(
                f"Row {unclear.index[0]} has {quoted(unclear.iloc[0])} in {quoted(name)}, which may be a "
                "decimal or thousands. Name the decimal mark: --decimal point or --decimal comma."
            )
        numbers[name] = comma.fillna(point) if evidence == {","} else point.fillna(comma)
        with_comma += [name] * (evidence == {","})
    return numbers, with_comma


def in_one_unit(text: pd.Series, numbers: pd.Series) -> pd.Series | None:
    """Return the numbers with 12% beside 0.12 as a fraction, or None if they have no unit in common."""
    unit = f"{_UNIT}|{MEASURE}"
    has_unit = numbers.notna() & text.str.contains(unit)
    units = text[has_unit].str.extract(f"({unit})")[0].unique()
    if len(units) != 1 or not re.fullmatch(f"%|{MEASURE}", units[0]):
        return numbers if len(units) < 2 else None
    size = numbers.abs().replace(0, np.nan)
    ratio = size[has_unit].median() / size[~has_unit].median()
    if units[0] == "%" and 1 / _SAME_SIZE < ratio / 100 < _SAME_SIZE:
        return numbers.mask(has_unit, numbers / 100)
    return numbers if np.isnan(ratio) or 1 / _SAME_SIZE < ratio < _SAME_SIZE else None


def _bare(text: pd.Series) -> pd.Series:
    """Drop the unit, and write every kind of minus and digit in the plain way."""
    if not matches(text, "[ -~]*").all():
        text = text.str.translate(_PLAIN)
    text = text.str.replace(rf"^([-+(]?)\s*(?:{_UNIT})\s*", r"\1", regex=True)
    text = text.str.replace(rf"\s*(?:{_UNIT}|{MEASURE})(\)?)$", r"\1", regex=True)
    text = text.str.replace(r"(\d[.,])[-—]+$", r"\1", regex=True)  # 12.– is twelve francs, and no minus
    return text.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True)


def _parse(text: pd.Series, decimal: str, thousands: str) -> pd.Series:
    group = f"[{thousands} ']"
    grouped = rf"[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+"
    if thousands == ",":
        grouped += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # India's 12,34,567
    form = rf"[-+]?(([0-9]+|{grouped})([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    valid = text[matches(text, form + "(e[-+]?[0-9]{1,2}|e-[0-9]{3})?")]
    plain = valid.str.replace(group, "", regex=True).str.replace(decimal, ".")
    return plain.astype("float64[pyarrow]").astype(float).reindex(text.index)
