"""Errors as ratios. Where noise grows with the law, a slip can be less than another row's noise."""

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.guesses import spread
from lossbook.weighting.lines import ROWS_PER_TERM, wary_line
from lossbook.weighting.noise import NEAREST_HEAP
from lossbook.weighting.rounds import CORRUPT, MIN_ROWS, TIGHT, settle

DECADES = 20  # targets whose quartiles differ by this factor are judged by their logs
DECADE, FAR_OFF = np.log(10), np.log(5)  # in logs: a slip, and one that noise has halved
NEAR_OFF = np.log(3)  # from here to FAR_OFF lies the valley between noise and slips,
APART = 3  # and slips are this many times the rows in it; a mere tail has about as many
FEW_OFF = 0.002  # no more than this share of rows so far off is mere noise, and not worth a second judging
LOOSE = 0.5  # where the usual error in logs is larger, noise reaches a decade
MOST_WRONG_SIGNS = 0.2  # if more targets are 0 or of the other sign, the scale truly goes there
NEAR_DECADE = 0.18  # in decades, a factor of 1.5: slips centre and scatter within this of a power of ten


def by_ratio(X: Floats, y: Floats, expected: Floats, odds: Floats, rng: np.random.Generator) -> Floats:
    """Raise the `odds` by a second judging, in logs, if rows that passed are far from what was `expected`.

    A wrong sign counts as a slip by one decade.
    """
    sign, rows, odds = np.sign(np.median(y)), y != 0, odds.copy()
    if rows.sum() < MIN_ROWS or not keeps_its_sign(y):
        return odds
    logs = np.log(np.abs(y[rows])) - DECADE * (sign * y[rows] < 0)
    level = (sign * expected[rows]).clip(1e-300)
    off = np.abs(logs - np.log(level))
    is_tight = np.median(off[level >= np.median(level)]) < LOOSE  # `expected` is rough where it is small
    if is_tight and np.mean((odds[rows] < CORRUPT) & (off > FAR_OFF)) > FEW_OFF:
        found, error, scale = in_logs(X[rows], logs, rng)
        for away in np.outer([1, -1], error * (scale < LOOSE)):
            far, between = away > FAR_OFF, (away > NEAR_OFF) & (away <= FAR_OFF)
            if len(np.unique(logs[far & (found > CORRUPT)])) >= APART * between.sum():  # a floor counts once
                odds[rows] = np.where(far, np.maximum(found, odds[rows]), odds[rows])
    return odds


def are_slips(y: Floats, expected: Floats, corrupt: np.ndarray) -> np.ndarray:
    """Which corrupt rows are too large by one power of ten? None, if some targets are negative."""
    far = corrupt & (expected > 0) & (y > np.exp(FAR_OFF) * expected)
    if not far.any() or y.min() < 0:
        return np.zeros(len(y), bool)
    decades = np.log10(y[far] / expected[far])
    centre = np.median(decades)
    return far & (max(abs(centre - round(centre)), np.median(np.abs(decades - centre))) < NEAR_DECADE)


def with_power_law(X: Floats, y: Floats) -> Floats:
    """Add a feature: a product of powers of the others, if one fits tightly, as for amounts and volumes.

    A feature that is not always positive enters by its exponential.
    """
    rows, factors = y > 0, _logs_where_positive(X)
    if not 0 < ROWS_PER_TERM * factors.shape[1] <= rows.sum() or rows.mean() < 1 - MOST_WRONG_SIGNS:
        return X
    logs = logs_of(y)
    fitted = wary_line(factors, logs, rows)
    if np.median(np.abs(logs - fitted)[rows]) >= TIGHT * spread(logs[rows]):
        return X
    return np.column_stack([X, np.exp((fitted - logs.max()).clip(None, DECADE))])


def have_logs(y: Floats) -> np.ndarray:
    """Which targets have the usual sign? A fit in logs leaves out the others."""
    return y * np.sign(np.median(y)) > 0


def keeps_its_sign(y: Floats) -> bool:
    """Do the targets stay clear of 0? If not, a small one is no sign of a slip."""
    return bool(np.mean(~have_logs(y)) <= MOST_WRONG_SIGNS)


def negative_counts(X: Floats) -> np.ndarray:
    """Which cells are negative, in a column that counts items and so is seldom negative and never 0?"""
    return (X < 0) & np.all((X % 1 == 0) & (X != 0), axis=0) & (np.mean(X < 0, axis=0) <= MOST_WRONG_SIGNS)


def refunds(X: Floats, y: Floats) -> np.ndarray:
    """Which targets are negative because a feature is? It is a count, or is otherwise never negative."""
    is_returned = negative_counts(X) | ((X < 0) & np.all(X[y > 0] >= 0, axis=0))
    return is_returned.any(axis=1) & (-y.max() <= y) & (y < 0) & (np.median(y) > 0 and keeps_its_sign(y))


def spans_decades(y: Floats) -> bool:
    """Are the targets never negative, and so unequal that only their logs can be compared?"""
    least, low, high = np.quantile(y, [0, 0.25, 0.75])
    return bool(least >= 0 and high > DECADES * low > 0)


def logs_of(y: Floats) -> Floats:
    """A 0 counts as the smallest positive target."""
    return np.log(y.clip(y[y > 0].min()))


def in_logs(
    X: Floats, logs: Floats, rng: np.random.Generator, judged: np.ndarray | bool = True
) -> tuple[Floats, Floats, Floats]:
    """Log odds, errors and their usual sizes. No heap of corrupt rows is sought nearer than a decade."""
    judged = np.full(len(logs), judged)
    return settle(_logs_where_positive(X), logs, judged, rng, deviation=DECADE / NEAREST_HEAP)


def _logs_where_positive(X: Floats) -> Floats:
    """So that a power law is a straight line."""
    return np.log(X, out=X.copy(), where=X.min(axis=0) > 0)
