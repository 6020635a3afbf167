"""The boundary: arguments are checked here, and arrays, data frames and tensors become float64 matrices."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_SPARSE_CELLS = 10**8  # written out in full, they take 800 MB


def as_matrix(values: Any, name: str) -> Floats:
    """Return `values` as finite numbers of shape (rows, columns); a vector becomes one column.

    Rows go by position, never by a frame's index. A masked value counts as NaN. An error names the column and
    its first bad row.
    """
    if hasattr(values, "detach"):  # a tensor, recognised without importing torch
        values = values.detach().cpu().double().numpy()
    if hasattr(values, "toarray"):  # a sparse matrix, as a one-hot encoder returns
        if values.shape[0] * values.shape[-1] > MOST_SPARSE_CELLS:
            raise ValueError(
                f"{name} has shape {values.shape}, over {MOST_SPARSE_CELLS:,} cells: drop columns"
            )
        values = values.toarray()
    if np.ma.isMaskedArray(values):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if not isinstance(values, pd.DataFrame | pd.Series):
        values = np.asarray(values)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but its shape is {values.shape}")
    if values.size == 0:
        raise ValueError(f"{name} has no rows or no columns: its shape is {values.shape}")
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and np.isfinite(values).all():
        return values.astype(np.float64, copy=False).reshape(len(values), -1)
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
            "but NaN, inf and masked values are not allowed; drop or fill such rows"
        )
    return matrix


def as_pair(X: Any, y: Any) -> tuple[Floats, Floats]:
    """Return features and targets as two checked matrices with equally many rows."""
    require_same_order(X, y)
    features, targets = as_matrix(X, "X"), as_matrix(y, "y")
    if len(features) != len(targets):
        raise ValueError(f"X has {len(features)} rows but y has {len(targets)}")
    return features, targets


def require_same_order(X: Any, y: Any) -> None:
    """Refuse pandas objects whose indexes hold the same rows in two orders: either pairing may be meant."""
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index.equals(y.index):
        return
    if len(X) == len(y) and set(X.index) == set(y.index):
        raise ValueError(
            "the index of y holds the rows of X in another order; "
            "pass y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position"
        )


def row_weights(values: Any, rows: int, source: str) -> Floats:
    """Return what a user's weighting gave, as one checked weight per row."""
    weights = np.asarray(values, dtype=np.float64)
    if weights.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{source} must return shape {(rows,)}, but it returned {weights.shape}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"{source} must return finite weights, none negative and not all zero")
    return weights.ravel()


def count(name: str, value: Any, most: float = np.inf) -> int:
    """Return `value`, which must be a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        limits = "of at least 1" if most == np.inf else f"from 1 to {most:,}"
        raise ValueError(f"{name} must be a whole number {limits}, but it is {value!r}")
    return int(value)


def positive(name: str, given: Any) -> list[float]:
    """Return one number or several as a list. All must be positive and finite."""
    values = list(given) if isinstance(given, Iterable) else [given]
    if not values or not all(isinstance(value, Real) and 0 < float(value) < np.inf for value in values):
        raise ValueError(f"{name} must be one or more positive numbers, but it is {given!r}")
    return list(map(float, values))


def require_among(name: str, value: Any, valid: Collection[Any]) -> None:
    if value not in list(valid):
        raise ValueError(f"{name} must be one of {list(valid)}, but it is {value!r}")


def _require_numbers(column: pd.Series, where: str) -> None:
    """Let an object column of plain numbers pass; refuse text, categories and dates."""
    if column.dtype == object:
        bad = [not isinstance(value, Real | Decimal | np.bool_ | None) for value in column]
    else:
        unreadable = pd.to_numeric(column.astype(str), errors="coerce").isna() & column.notna()
        bad = list(unreadable) if unreadable.any() else [True]
    if any(bad):
        row = bad.index(True)
        raise ValueError(
            f"{where}, row {row}: found {column.iloc[row]!r} ({column.dtype}), but only numbers are allowed; "
            "encode or drop the column"
        )
