"""The grid of viloss section III-A, and means and spreads within its cells. Empty cells cost nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lossbook.inputs import Floats

_ROUNDING = 4 * np.finfo(np.float64).eps


def _blocks(rows: int, size: int = 32768) -> Iterator[slice]:
    """Runs of rows that stay in the CPU's cache through several operations."""
    return (slice(start, start + size) for start in range(0, rows, size))


@dataclass(frozen=True)
class UnitColumns:
    """Columns min-max scaled to [0, 1], one per row of `values`, and how much of each is rounding error."""

    values: Floats
    rounding: Floats

    @classmethod
    def of(cls, matrix: Floats) -> UnitColumns:
        values = np.empty(matrix.shape[::-1])
        for block in _blocks(len(matrix), max(256, 65536 // len(values))):
            values[:, block] = matrix[block].T
        low, high = values.min(axis=1), values.max(axis=1)
        rounding = _ROUNDING * np.maximum(abs(low), abs(high))
        span = np.where(high - low > rounding, high - low, np.inf)  # a constant column becomes 0
        values -= low[:, None]  # type: ignore[index]  # NumPy's stubs take a row of minima for a scalar
        values *= 1 / span[:, None]
        return cls(values, rounding / span)


class Cells:
    """The non-empty cells when every feature is cut into `divisions` equal parts (eq. 1).

    `index` is each row's cell and `sizes` each cell's number of rows.
    """

    def __init__(self, features: UnitColumns, divisions: int) -> None:
        rows = features.values.shape[1]
        key, keys = np.zeros(rows), 1  # whole numbers, kept as floats because those multiply faster
        for column, rounding in zip(features.values, features.rounding, strict=True):
            if keys * divisions > 2**53:
                index, sizes = _renumber(key, keys)
                key, keys = index.astype(float), len(sizes)
                if keys == rows:  # every row is alone already
                    break
            for block in _blocks(rows):
                # A value on an edge belongs to the upper cell, whichever way its units rounded it.
                part, so_far = (column[block] + rounding) * divisions, key[block]
                so_far *= divisions
                so_far += np.floor(part.clip(0, divisions - 1, out=part), out=part)
            keys *= divisions
        self.index, self.sizes = _renumber(key, keys)

    def mean(self, values: Floats) -> Floats:
        """Each cell's mean of a value per row."""
        sums = np.zeros(len(self.sizes))
        np.add.at(sums, self.index, values)
        return sums / self.sizes

    def spread(self, columns: UnitColumns, norm: int = 2) -> tuple[Floats, Floats]:
        """Each cell's sigma, and each row's distance from its cell's centre (L1, or squared L2).

        Eq. 2 for features and eq. 6 for targets: sigma = sqrt(mean over the cell of distance^2).
        """
        if len(self.sizes) == len(self.index):  # every row is alone in its cell
            return np.zeros(len(self.sizes)), np.zeros(len(self.index))
        centres = [self.mean(column) for column in columns.values]
        squares = self._distances(columns, centres, np.square)
        variance = self.mean(squares)
        # A cell of equal rows must have no spread, though scaling and a long sum leave rounding errors.
        rounding = np.sum(columns.rounding**2) + sum((_ROUNDING * self.sizes * c) ** 2 for c in centres)
        sigma = np.sqrt(np.where(variance > rounding, variance, 0))
        return sigma, squares if norm == 2 else self._distances(columns, centres, np.abs)

    def _distances(self, columns: UnitColumns, centres: list[Floats], size: np.ufunc) -> Floats:
        """For each row, the sum over the columns of size(value - its cell's centre)."""
        total = np.zeros(len(self.index))
        for column, centre in zip(columns.values, centres, strict=True):
            for block in _blocks(len(column)):
                offset = centre.take(self.index[block])
                offset -= column[block]
                total[block] += size(offset, out=offset)
        return total


def _renumber(key: Floats, keys: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Number the distinct values of `key`, which lie in range(keys), and count each."""
    whole = key.astype(np.int64)
    if keys > len(key):  # too many for a table, so hash them
        index = pd.factorize(whole)[0]
        return index, np.bincount(index)
    counts = np.bincount(whole)
    return (np.cumsum(counts > 0) - 1).take(whole), counts[counts > 0]
