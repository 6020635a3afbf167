"""The grid of viloss section III-A, and means and spreads within its cells. Empty cells cost nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lossbook.inputs import Floats

_ROUNDING = 4 * np.finfo(np.float64).eps


def _blocks(rows: int, size: int = 16384) -> Iterator[slice]:
    """Runs of rows that stay in the CPU's cache through several operations."""
    return (slice(start, start + size) for start in range(0, rows, size))


@dataclass(frozen=True)
class UnitColumns:
    """Columns min-max scaled to [0, 1], one per row of `values`, and how much of each is rounding error."""

    values: Floats
    rounding: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "UnitColumns":
        values = np.empty(matrix.shape[::-1])
        for block in _blocks(len(matrix), max(256, 65536 // len(values))):
            values[:, block] = matrix[block].T
        low, high = values.min(axis=1), values.max(axis=1)
        rounding = _ROUNDING * np.maximum(abs(low), abs(high))
        span = np.where(high - low > rounding, high - low, np.inf)  # a constant column becomes 0
        values -= low[:, None]
        values *= 1 / span[:, None]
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
                key, sizes = _renumber(key, keys)
                if (keys := len(sizes)) == rows:  # every row is alone already
                    break
            for block in _blocks(rows):
                # A value on an edge belongs to the upper cell, whichever way its units rounded it.
                part = (column[block] + rounding) * divisions
                key[block] *= divisions
                key[block] += part.clip(0, divisions - 1, out=part).astype(np.int32)
            keys *= divisions
        self.index, self.sizes = _renumber(key, keys)
        self._member = np.empty(len(self.sizes), dtype=np.int64)
        for block in _blocks(rows):
            self._member[self.index[block]] = np.arange(*block.indices(rows))

    def mean(self, values: Floats) -> Floats:
        """Each cell's mean of a value per row."""
        sums = np.zeros(len(self.sizes))
        np.add.at(sums, self.index, values)
        return sums / self.sizes

    def spread(self, columns: UnitColumns) -> Floats:
        """Each cell's root mean squared distance from its centre (eq. 2 and 6); 0 if that is rounding."""
        variance, distance = np.zeros(len(self.sizes)), np.zeros(len(self.index))
        if len(self.sizes) == len(self.index):
            return variance
        for column in columns.values:
            # Measuring from one of the cell's own rows avoids cancellation, and gives equal rows an exact 0.
            origin, shift = column.take(self._member), np.zeros(len(self.sizes))
            for block in _blocks(len(column)):
                offset = origin.take(self.index[block])
                offset -= column[block]
                np.add.at(shift, self.index[block], offset)
                distance[block] += np.square(offset, out=offset)
            variance -= (shift / self.sizes) ** 2
        variance += self.mean(distance)
        return np.sqrt(np.where(variance > np.sum(columns.rounding**2), variance, 0))


def _renumber(key: NDArray[np.int64], keys: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the distinct values of `key`, which lie in range(keys), and count each."""
    if keys > len(key):  # too many for a table, so hash them
        index = pd.factorize(key)[0]
        return index, np.bincount(index)
    counts = np.bincount(key)
    return (np.cumsum(counts > 0) - 1).take(key), counts[counts > 0]
