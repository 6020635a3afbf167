"""The grid of viloss section III-A, and means and spreads within its cells. Empty cells cost nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lossbook.inputs import Floats

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class UnitColumns:
    """Columns min-max scaled to [0, 1], one per row of `values`, and how much of each is rounding error."""

    values: Floats
    rounding: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "UnitColumns":
        values = np.empty(matrix.shape[::-1])
        for start in range(0, len(matrix), 4096):  # transposing in blocks stays in the CPU cache
            values[:, start : start + 4096] = matrix[start : start + 4096].T
        low, high = values.min(axis=1), values.max(axis=1)
        rounding = _ROUNDING * np.maximum(abs(low), abs(high))
        span = np.where(high - low > rounding, high - low, np.inf)  # a constant column becomes 0
        values -= low[:, None]
        values /= span[:, None]
        return cls(values, rounding / span)


class Cells:
    """The non-empty cells when every feature is cut into `divisions` equal parts (eq. 1).

    `index` is each row's cell and `sizes` each cell's number of rows.
    """

    def __init__(self, features: UnitColumns, divisions: int) -> None:
        rows = features.values.shape[1]
        key, keys = np.zeros(rows, dtype=np.int64), 1
        for column, rounding in zip(features.values, features.rounding, strict=True):
            if keys * divisions >= 2**63:
                key, keys = _renumber(key, keys)
            # A value on an edge belongs to the upper cell, whichever way its units happened to round it.
            part = column * divisions
            part += rounding * divisions
            key *= divisions
            key += np.minimum(part, divisions - 1, out=part).astype(np.int64)
            keys *= divisions
        self.index, count = _renumber(key, keys)
        self.sizes = np.bincount(self.index, minlength=count)
        self._member = np.empty(count, dtype=np.int64)
        self._member[self.index] = np.arange(rows)

    def mean(self, values: Floats) -> Floats:
        """Each cell's mean of a value per row."""
        return np.bincount(self.index, weights=values) / self.sizes

    def spread(self, columns: UnitColumns) -> Floats:
        """Each cell's root mean squared distance from its centre (eq. 2 and 6); 0 if that is rounding."""
        variance = np.zeros(len(self.sizes))
        for column in columns.values:
            offset = self._from_member(column)
            variance -= self.mean(offset) ** 2
            variance += self.mean(np.square(offset, out=offset))
        return np.sqrt(np.where(variance > np.sum(columns.rounding**2), variance, 0))

    def centred(self, column: Floats) -> Floats:
        """Each row's value minus the mean of its cell."""
        return self._minus(column, self.mean(column))

    def _from_member(self, column: Floats) -> Floats:
        # Measuring from one of the cell's own rows avoids cancellation, and gives equal rows an exact 0.
        return self._minus(column, column[self._member])

    def _minus(self, column: Floats, per_cell: Floats) -> Floats:
        per_row = per_cell.take(self.index)
        return np.subtract(column, per_row, out=per_row)


def _renumber(key: NDArray[np.int64], keys: int) -> tuple[NDArray[np.int64], int]:
    """Number the distinct values among keys in range(keys) from 0: by a table if that is small, else hashed."""
    if keys > len(key):
        index, distinct = pd.factorize(key)
        return index, len(distinct)
    rank = np.cumsum(np.bincount(key) > 0) - 1
    return rank.take(key), int(rank[-1]) + 1
