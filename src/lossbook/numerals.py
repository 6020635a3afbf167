"""Numbers as people read them."""

import numpy as np

DIGITS = 4  # significant ones


def plain(value: float, digits: int = DIGITS) -> str:
    """With no exponent at everyday sizes."""
    if 1e-6 < abs(value) < 1e15:
        return np.format_float_positional(value, digits, fractional=False, trim="-")
    return f"{value:z.{digits}g}"


def number(value: float) -> str:
    """The same, but a large number is whole and has its thousands marked."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else plain(value)
