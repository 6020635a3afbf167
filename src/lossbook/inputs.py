"""The boundary: arrays, data frames and tensors become checked float64 matrices here, once."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def as_matrix(values: Any, name: str) -> Floats:
    """Return `values` as finite numbers of shape (rows, columns); a vector becomes one column.

    Rows go by position, never by a frame's index. An error names the column and its first bad row.
    """
    if hasattr(values, "detach"):  # a tensor, recognised without importing torch
        values = values.detach().cpu().double().numpy()
    if not isinstance(values, pd.DataFrame | pd.Series):
        values = np.asarray(values)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but its shape is {values.shape}")
    if values.size == 0:
        raise ValueError(f"{name} has no rows or no columns: its shape is {values.shape}")
    frame = pd.DataFrame(values, copy=False)
    for position, (label, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind not in "biuf":
            _require_numbers(frame.iloc[:, position], f"{name}, column {label!r}")
    matrix = frame.astype(np.float64).to_numpy()
    finite = np.isfinite(matrix)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        raise ValueError(
            f"{name}, column {frame.columns.tolist()[column]!r}, row {row}: found {matrix[row, column]}, "
            "but NaN and inf are not allowed; drop or fill such rows"
        )
    return matrix


def as_pair(X: Any, y: Any) -> tuple[Floats, Floats]:
    """Return features and targets as two checked matrices with equally many rows."""
    features, targets = as_matrix(X, "X"), as_matrix(y, "y")
    if len(features) != len(targets):
        raise ValueError(f"X has {len(features)} rows but y has {len(targets)}")
    return features, targets


def _require_numbers(column: pd.Series, where: str) -> None:
    """Let an object column of plain numbers pass; refuse text, categories and dates."""
    if column.dtype == object:
        bad = [not isinstance(value, Real | np.bool_ | None) for value in column]
    else:
        unreadable = pd.to_numeric(column.astype(str), errors="coerce").isna() & column.notna()
        bad = list(unreadable) if unreadable.any() else [True]
    if any(bad):
        row = bad.index(True)
        raise ValueError(
            f"{where}, row {row}: found {column.iloc[row]!r} ({column.dtype}), but only numbers are allowed; "
            "encode or drop the column"
        )
