"""`lossbook analyze`: from a user's file to its columns, the findings and the report."""

from collections.abc import Iterable


class TableError(ValueError):
    """The table cannot be analysed as asked. The message names the cause and what settles it."""


def quoted(text: object, longest: int = 60) -> str:
    """Return a user's text for use in a sentence: in quotes, short, and without control characters."""
    plain = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return f"“{plain if len(plain) <= longest else plain[: longest - 1] + '…'}”"


def listed(items: Iterable[object], most: int = 20) -> str:
    """Join names, which get quotes, or row numbers."""
    words = [quoted(item) if isinstance(item, str) else str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
