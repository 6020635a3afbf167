"""What a straight line shows, where one fits closely. A flexible fit would bend to these rows."""

import numpy as np
from scipy.stats import rankdata

from lossbook.inputs import Floats
from lossbook.weighting.guesses import SMALLEST_SCALE, spread
from lossbook.weighting.rounds import CERTAIN, CORRUPT, LONGEST_TAIL, wary_trust
from lossbook.weighting.ties import neighbours

ROUNDS, ROWS = 8, 4000  # a line is fitted in so many rounds, to a sample of so many rows
ROWS_PER_TERM = 10  # with fewer, a line would vouch for the rows that it was fitted to
PRECISION = 1e-7  # of the targets' spread: a smaller error is the computer's own
DIGITS = 7  # a target with more decimals has not been rounded
MOST_OFF = 0.05  # if more rows miss an exact line, they show its rounding or another law
NEIGHBOURS, MOST_NEAR = 5, 2  # if more of a row and its neighbours miss the line, that is the law there


def wary_line(X: Floats, y: Floats, rows: np.ndarray) -> Floats:
    """Fit a line to these `rows`, with little regard for those far from it. Returns its value at all rows."""
    terms = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)])
    some = np.random.default_rng(0).permutation(np.flatnonzero(rows))[: max(ROWS, ROWS_PER_TERM * X.shape[1])]
    seen, target, trust, least = terms[some], y[some], np.ones(len(some)), PRECISION * spread(y[some])
    for _ in range(ROUNDS):
        weighted = seen.T * trust
        line = np.linalg.lstsq(weighted @ seen, weighted @ target)[0]
        error = np.abs(target - seen @ line)
        trust = wary_trust(error, np.median(error) + least + 1e-50 * error.max())  # nothing may overflow
    return terms @ line


def by_exact_line(X: Floats, y: Floats, suspicion: Floats) -> Floats:
    """If the sound rows follow a line exactly, acquit the rows on it, and convict lone misses."""
    sound = suspicion <= CORRUPT
    if sound.sum() < ROWS_PER_TERM * (X.shape[1] + 1):
        return suspicion
    fitted = wary_line(X, y, sound)
    error = np.abs(y - fitted)
    reach = LONGEST_TAIL * (np.quantile(error[sound], 1 - MOST_OFF) + PRECISION * spread(y))
    if reach >= SMALLEST_SCALE * min(spread(fitted), np.ptp(fitted)):
        return suspicion
    # The rows on the line may have needed no rounding, as with an exchange rate of 1.
    last_digit = next((10.0**-digits for digits in range(DIGITS) if np.all(y == y.round(digits))), 0)
    off, places = error > max(reach, 2 * last_digit), np.column_stack([fitted, X])
    low, high = np.sort(places[~off], axis=0)[[1, -2]]  # beyond these, the law itself may turn
    rows = np.flatnonzero(off & sound & np.all((low <= places) & (places <= high), axis=1))
    near = neighbours(rankdata(places, axis=0), 1 + NEIGHBOURS, rows)
    suspicion = np.where(off, suspicion, suspicion.clip(None, -CORRUPT))
    suspicion[rows[(off & sound)[near].sum(axis=1) <= MOST_NEAR]] = CERTAIN
    return suspicion
