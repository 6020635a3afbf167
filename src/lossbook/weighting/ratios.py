"""Errors as ratios. Where noise grows with the law, a slip can be less than another row's noise."""

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.noise import NEAREST_HEAP
from lossbook.weighting.rounds import CERTAIN, MIN_ROWS, settle

DECADES = 20  # positive targets whose quartiles differ by this factor are judged by their logs
DECADE, FAR_OFF = np.log(10), np.log(5)  # in logs: a slip, and one that noise has halved
FEW_OFF = 0.002  # no more than this share of rows so far off is mere noise, and not worth a second judging
LOOSE = 0.5  # where the usual error in logs is larger, noise reaches a decade
MOST_WRONG_SIGNS = 0.2  # if more targets are 0 or of the other sign, the scale truly goes there
TENTH = 0.04, 0.25, 0.45, 0.65  # shares of the expected target: the edges of slips, a valley and a flank
VALLEY = 4  # a heap of slips has this many times the rows that noise would put there, counting one more


def by_ratio(X: Floats, y: Floats, expected: Floats, passed: np.ndarray, rng: np.random.Generator) -> Floats:
    """Judge the rows again, in logs, if some that `passed` are far from what was `expected`.

    A wrong sign counts as a slip by one decade.
    """
    sign, rows, odds = np.sign(np.median(y)), y != 0, np.full(len(y), -CERTAIN)
    if np.mean(sign * y <= 0) > MOST_WRONG_SIGNS or rows.sum() < MIN_ROWS:
        return odds
    logs = np.log(np.abs(y[rows])) - DECADE * (sign * y[rows] < 0)
    level = (sign * expected[rows]).clip(1e-300)
    off = np.abs(logs - np.log(level))
    is_tight = np.median(off[level >= np.median(level)]) < LOOSE  # `expected` is rough where it is small
    if is_tight and np.mean(passed[rows] & (off > FAR_OFF)) > FEW_OFF:
        found, error, scale = in_logs(X[rows], logs, rng)
        odds[rows] = np.where((np.abs(error) > FAR_OFF) & (scale < LOOSE), found, -CERTAIN)
    return odds


def spans_decades(y: Floats) -> bool:
    """Are the targets positive, and so unequal that only their logs can be compared?"""
    least, low, high = np.quantile(y, [0, 0.25, 0.75])
    return bool(least > 0 and high > DECADES * low)


def in_logs(
    X: Floats, logs: Floats, rng: np.random.Generator, judged: np.ndarray | bool = True
) -> tuple[Floats, Floats, Floats]:
    """Log odds, errors and their usual sizes. No heap of corrupt rows is sought nearer than a decade."""
    return settle(X, logs, np.full(len(logs), judged), rng, deviation=DECADE / NEAREST_HEAP)


def tenths(y: Floats, expected: Floats) -> Floats:
    """Return the log odds that a target is a tenth of what it should be.

    Such an error is less than the target itself, so it hides in wide noise. As a ratio it stands apart.
    """
    zone = np.digitize(np.divide(y, expected, out=np.ones(len(y)), where=expected != 0), TENTH)
    below, _, valley, flank, _ = np.bincount(zone, minlength=5)
    noise = below + min(valley, (valley + 1) ** 2 / (flank + 1)) + 1  # if it goes on thinning at that rate
    heap = len(np.unique(y[zone == 1]))  # or the lowest level of a rating would be one
    is_heap = heap >= VALLEY * noise
    return np.where(is_heap & (zone == 1), 2 * np.log(max(heap, 1) / noise), -np.inf)
