"""What the values show before any law is known: codes for "missing", and stray features."""

import re
from collections.abc import Callable

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.ratios import negative_counts, refunds
from lossbook.weighting.strays import CHANCE, LEAST_USUAL, STRAY_STEPS, hides_values, stray_cells
from lossbook.weighting.ties import BOUND, LEAST_PILE, TOWERING, lumped
from lossbook.weighting.zeros import blank_cells, explained_zeros, lone_zeros

TARGET, SOUND = -1, -2  # what `screen` returns in place of a feature's position
# Codes look like -1, -99, 999.9 or 9998; but 99 may be a price.
CODE_LOOK = re.compile(r"(-(\d)\2*|-?(\d)\3\3+\d?|99[678])(\.9+)?")
SHORT_CODE_LOOK = re.compile(CODE_LOOK.pattern + r"|(77|88|9[789]?)(\.9+)?")  # these need more evidence
BLANK_LOOK = re.compile(SHORT_CODE_LOOK.pattern + "|0")  # in a feature, the target gives that evidence
NINES = (9999, 99999, 999999)  # these are codes even amid the other values, if rows are heaped on them
CODE_DISTANCE = 40  # interquartile ranges: any repeated value so far out is a code, where a tariff is nearer
FILL_DISTANCE = 1e15  # so far out, even once is a code: no float could add an ordinary value to it
NEIGHBOURS = 10  # a code is farther from the next value than this many values are from each other
NEGATIVE_NEIGHBOURS = 3  # or than this many, if it is well below 0 and no ordinary value is
FEW = 4  # so few distinct values show no range, and so few negative ones are no scale
ROUNDING = 1e-3  # of a total: it may have been summed before its parts were rounded
TELLING = 0.5  # of the noise: a feature with a smaller effect cannot be seen to be missing


def screen(X: Floats, y: Floats) -> tuple[np.ndarray, np.ndarray]:
    """For each row: the column at fault (a position, TARGET or SOUND), and whether that holds a code."""
    column = np.where(_target_codes(y) & ~explained_zeros(X, y), TARGET, SOUND)
    if (is_refund := refunds(X, y) & (column == SOUND)).any():  # these are screened as the sales they undo
        X = np.where(is_refund[:, None] & (np.median(X, axis=0) > 0), np.abs(X), X)
        y = np.where(is_refund, -y, y)
    for position, feature in enumerate(X.T):
        coded = codes(feature)
        coded |= _negative_codes(feature, ~coded)
        for value in np.unique(feature[coded & (np.abs(feature) < min(NINES))]):
            # A short code in most rows may be a category, such as "never".
            if np.mean(feature == value) >= 0.5:
                coded &= feature != value
        column[coded] = position
    _blame(column, blank_cells, X, y)
    for position, feature in enumerate(X.T):
        coded, rest = codes(feature, BLANK_LOOK), column == SOUND
        coded |= _beyond_rating(feature, rest) | negative_counts(feature)
        if feature.min() == 0:  # a heap of zeros need not stand apart
            coded |= (feature == 0) & lumped(feature)
        if hides_values(X, y, position, coded & rest, rest & ~coded, TELLING):
            column[coded & rest] = position
    is_code = column != SOUND
    column[_is_total(y)] = TARGET
    _blame(column, stray_cells, X, y)
    rest = np.flatnonzero(column == SOUND)
    column[rest[lone_zeros(X[rest], y[rest])]] = TARGET
    return column, is_code


def _blame(column: np.ndarray, finder: Callable[[Floats, Floats], np.ndarray], X: Floats, y: Floats) -> None:
    """Enter in `column` the wrong cells that are found among the rows which are still sound."""
    rest = np.flatnonzero(column == SOUND)
    rows, positions = np.nonzero(finder(X[rest], y[rest]))
    column[rest[rows]] = positions


def codes(values: Floats, pattern: re.Pattern[str] = CODE_LOOK) -> np.ndarray:
    """Which values are codes for "missing"? They repeat, stand alone, and look like one or are absurd."""
    levels, counts = np.unique(values, return_counts=True)
    repeated = levels[counts > 1]
    look = np.isin(levels, [value for value in repeated if pattern.fullmatch(f"{value:.12g}")])
    if np.sum(levels < 0) > FEW:  # among many negative values, -9 is just one more
        look &= np.abs(levels) > 10
    if (~look).sum() < 2:  # too few ordinary values to say what is far from them
        return np.zeros(len(values), bool)
    low, middle, high = np.quantile(levels[~look], [0.25, 0.5, 0.75], method="nearest")
    reach = np.where(counts > 2, CODE_DISTANCE, FILL_DISTANCE) * (high - low)
    absurd = (np.sum(~look) > FEW) & (np.abs(levels - middle) > reach)
    if low > 0:  # doses may grow by factors: then the largest is far out, but not in logs
        absurd &= (levels < 0) | ((np.abs(levels) / middle) ** (1 / STRAY_STEPS) > high / low)
    suspect = absurd | look & ((levels < low) | (levels > high))
    found = []
    for value in levels[suspect]:
        gap = np.sort(np.abs(levels[~suspect] - value))[:NEIGHBOURS]
        steps = NEGATIVE_NEIGHBOURS if value < -FEW and levels[~suspect].min() >= 0 else NEIGHBOURS
        found += [value] * bool(gap[0] > np.ptp(gap) * steps / len(gap))
    for place in np.flatnonzero(np.isin(levels, NINES) & (counts > LEAST_PILE)):
        around = np.sort(counts[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS + 1])
        found += [levels[place]] * bool(counts[place] > TOWERING * around[-2])
    return np.isin(values, found)


def _target_codes(y: Floats) -> np.ndarray:
    """A short code such as 99 may be a flat price, but not among counts, nor beside another such code.

    Zeros that stand apart may be a law of their own, but not if they are rare.
    """
    coded, short = codes(y), codes(y, SHORT_CODE_LOOK)
    if np.all(y % 1 == 0) and (np.isin([0, 1], y).any() or len(np.unique(y[short & ~coded])) > 1):
        coded = short
    if y.min() == 0 and np.mean(y == 0) < BOUND:
        coded |= codes(y, BLANK_LOOK) & (y == 0)
    return coded | _negative_codes(y, ~coded) | _beyond_rating(y, ~coded)


def _is_total(y: Floats) -> np.ndarray:
    """Is a target the sum of all the others, as in the last row of a spreadsheet? Its features follow it."""
    return np.isclose(2 * y, y.sum(), ROUNDING, 0) & (np.sum(y > 0) > LEAST_USUAL and y.min() >= 0)


def _negative_codes(y: Floats, usual: np.ndarray) -> np.ndarray:
    """Small codes such as -1 or -9 lie near the values of a column that is otherwise never negative.

    On a scale that truly goes below 0, the rows would thin out step by step, from 0 to -1 and on.
    """
    negative = usual & (y < 0)
    levels, ordinary = np.unique(y[negative]), len(np.unique(y[usual & ~negative]))
    look = len(levels) <= FEW and all(CODE_LOOK.fullmatch(f"{value:.12g}") for value in levels)
    at_most = np.sum(y == 0) + CHANCE * np.sqrt(2 * np.sum(y == 0))
    thins = 0 < np.sum(y == -1) <= at_most and (len(levels) > 1 or ordinary < NEIGHBOURS)
    repeat = negative.sum() > max(LEAST_PILE, 2 * len(levels))
    return negative & (look and repeat and not thins and ordinary > FEW)


def _beyond_rating(y: Floats, usual: np.ndarray) -> np.ndarray:
    """Surveys write 8 or 9 for "no answer", after a scale of whole steps that ends well before."""
    coded = np.isin(y, [8, 9])
    scale = np.unique(y[usual & ~coded])
    is_rating = len(scale) >= FEW and np.all(np.diff(scale) == 1) and coded.sum() > LEAST_PILE
    return coded & (is_rating and y[coded].min() > scale[-1] + 1)
