"""Numbers as people read them."""

import numpy as np


def number(value: float) -> str:
    """Four digits, with no exponent at everyday sizes."""
    if 1e-6 < abs(value) < 1000:
        return np.format_float_positional(value, 4, fractional=False, trim="-")
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"
