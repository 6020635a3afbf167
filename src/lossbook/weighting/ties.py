"""Equal values: copies of a row, piles on a floor or a ceiling, flat targets, and rounding."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from lossbook.inputs import Floats
from lossbook.weighting.guesses import spread

FLAT = 0.9  # from this share on, one value is the law
LENT_NOISE = 1e-3  # of the usual spike: a flat target's noise, so that there is some to measure
PILE = 0.25  # a value is no accident if this share of the rows has it,
BOUND = 0.05  # or this share, at an end of the range,
LEAST_PILE = 5  # and more rows than this
TOWERING = 5  # times the next level's rows: a count's commonest value is no pile unless it stands so high
FAVOURED = 2  # times the mean of the two next levels' rows, which the top of a smooth hump stays below
# With a few price lists, neighbouring rows share a level at least this often, and this many times as often as
# any two rows do. They are one level apart at most this often, for each time that they are farther apart.
SAME_LEVEL, LOCAL, NEXT_LEVEL = 0.3, 1.5, 0.25
NEIGHBOURS, NEIGHBOUR_ROWS = 5, 2000  # enough to measure that


def originals(X: Floats, y: Floats) -> np.ndarray:
    """Each row's first copy. If shuffled targets would make half as many equal rows, all are originals."""
    if len(np.unique(y)) == len(y):
        return np.arange(len(y))
    places = pd.DataFrame(X).groupby(list(range(X.shape[1]))).ngroup().to_numpy() * len(y)
    level = np.unique(y, return_inverse=True)[1]
    _, first, group = np.unique(places + level, return_index=True, return_inverse=True)
    by_chance = len(y) - len(np.unique(places + np.random.default_rng(0).permutation(level)))
    return first[group] if len(y) - len(first) > 2 * by_chance else np.arange(len(y))


def piled(y: Floats) -> np.ndarray:
    """Which rows lie on a floor, a ceiling or a very common value?"""
    levels, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    pile, tied = (counts > max(PILE * len(y), LEAST_PILE)) | np.isin(levels, bounds(y)), counts > 1
    if counts[tied & ~pile].sum() >= counts[~tied].sum():  # rounded, so that every level is a small pile
        beside = np.pad(counts[tied], 1)
        pile[tied] &= counts[tied] > TOWERING * np.maximum(beside[2:], beside[:-2])
    return pile[level]


def lumped(y: Floats) -> np.ndarray:
    """Which rows lie on a favourite value, such as a list price?"""
    _, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    beside = np.pad(counts, 1, "reflect")
    return (counts > np.maximum(FAVOURED * (beside[2:] + beside[:-2]) / 2, LEAST_PILE))[level]


def bounds(y: Floats) -> list[float]:
    """The floor and the ceiling, where rows are heaped right beside the others; else -inf and inf."""
    levels, counts = np.unique(y, return_counts=True)
    found, middle, tied = [-np.inf, np.inf], np.median(levels), np.flatnonzero(counts > 1)
    # The ends are the outermost repeated values, so that a few wrong rows beyond a floor do not hide it.
    for end in [*tied[:1], *tied[-1:]]:
        inner = levels[end + int(np.sign(middle - levels[end]))]
        adjoins = abs(levels[end] - inner) <= abs(inner - middle)
        if adjoins and counts[end] > max(BOUND * len(y), LEAST_PILE):
            found[int(levels[end] > middle)] = levels[end]
    return found


def on_bound(y: Floats) -> np.ndarray:
    """Which rows are heaped on a floor or a ceiling that no row passes?"""
    ends = (y == end for end in (y.min(), y.max()))
    return np.any([rows & (rows.sum() > max(PILE * len(y), LEAST_PILE)) for rows in ends], axis=0)


def is_flat(y: Floats) -> bool:
    """Is the target constant but for spikes? Rare events above a floor of 0 are none, nor rare ratings."""
    level = np.median(y)
    rest = y[y != level]
    if not 0 < len(rest) <= (1 - FLAT) * len(y) or (level == 0 and np.ptp(np.sign(rest)) == 0):
        return False
    return bool(len(np.unique(rest)) > len(rest) / 2 or spread(y) > abs(level) > 0)


def neighbours(points: Floats, count: int, rows: slice | np.ndarray = np.s_[:]) -> np.ndarray:
    """The positions of the `count` points nearest to each of these `rows`, which is its own first."""
    points = points + np.linspace(0, 1e-6, len(points))[:, None]  # or equal points share their neighbours
    return KDTree(points).query(points[rows], k=min(count, len(points)))[1]


def are_lists(points: Floats, y: Floats) -> bool:
    """Are the levels of y the steps of several price lists? Rounded noise would fill the levels between."""
    _, level, counts = np.unique(y[:NEIGHBOUR_ROWS], return_inverse=True, return_counts=True)
    near = level[neighbours(points[:NEIGHBOUR_ROWS], 1 + NEIGHBOURS)]
    steps = np.abs(near[:, 1:] - near[:, :1])
    same, by_chance = np.mean(steps == 0), np.sum((counts / len(level)) ** 2)
    return bool(
        same > max(SAME_LEVEL, LOCAL * by_chance) and np.sum(steps == 1) < NEXT_LEVEL * np.sum(steps > 1)
    )


def spread_ties(y: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """Undo rounding: spread equal values evenly over the interval that would have been rounded to them.

    Otherwise each level of a count or a rating would pass for a law without noise. Also returns the median
    width of those intervals, which is 0 if most values are unique.
    """
    levels, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(levels) == 1:
        return y, 0.0
    if is_flat(y):  # not rounded: the way to the next value is a spike
        return y + LENT_NOISE * spread(y) * rng.normal(size=len(y)), 0.0
    steps = np.diff(levels)
    steps = np.minimum(steps, 20 * np.median(steps))  # a gap between branches is not a rounding step
    below, above = np.r_[steps[0], steps] / 2, np.r_[steps, steps[-1]] / 2
    tied, width = counts[level] > 1, (below + above)[level]
    return y + tied * (rng.random(len(y)) * width - below[level]), float(np.median(tied * width))


def unrounded(y: Floats, judged: np.ndarray, rng: np.random.Generator) -> tuple[Floats, float]:
    """`spread_ties`, where a pile among fine values is no level, nor a fine value among rounded ones."""
    tied, result = pd.Series(y).duplicated(keep=False).to_numpy(), y.copy()
    rows = tied if tied[judged].mean() > 0.5 and not is_flat(y) else judged
    # A new stream: the user's features may be the very numbers that the same seed would draw here.
    result[rows], step = spread_ties(y[rows], np.random.default_rng(rng.integers(2**31)))
    return result, step
