"""What a straight line shows, where one fits closely. A flexible fit would bend to these rows."""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from lossbook.inputs import Floats
from lossbook.weighting.guesses import SMALLEST_SCALE, spread
from lossbook.weighting.rounds import CERTAIN, CORRUPT, LONGEST_TAIL, TIGHT, wary_trust

ROUNDS, ROWS = 8, 4000  # a line is fitted in so many rounds, to a sample of so many rows
ROWS_PER_TERM = 10  # with fewer, a line would vouch for the rows that it was fitted to
PRECISION = 1e-7  # of the targets' spread: a smaller error is the computer's own
DIGITS = 7  # a target with more decimals has not been rounded
MOST_OFF = 0.05  # if more rows miss an exact line, they show its rounding or another law
NEIGHBOURS, MOST_NEAR = 5, 2  # if more of a row and its neighbours miss the line, that is the law there
LONELY_ROWS = 5  # more rows than this beyond a gap are the law there
GAP = 0.1  # of the other rows' range, in logs
CONTRARY = 3  # times the error that nine in ten rows stay within: five standard deviations
AGREEING = 3  # fewer targets may be equal by chance
LEAST_CONTRARY = np.log(2)  # a smaller step may be a minimum fee or a discount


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


def line_at(edge: Floats, X: Floats, y: Floats, usual: np.ndarray) -> list[Floats]:
    """The `usual` rows' line, at each row's features when pulled in to their `edge`, and as they are."""
    return np.split(wary_line(np.vstack([edge, X]), np.r_[y, y], np.r_[usual, np.zeros_like(usual)]), 2)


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
    ranks = rankdata(places, axis=0)
    near = KDTree(ranks).query(ranks[rows], k=1 + NEIGHBOURS)[1]
    suspicion = np.where(off, suspicion, suspicion.clip(None, -CORRUPT))
    suspicion[rows[(off & sound)[near].sum(axis=1) <= MOST_NEAR]] = CERTAIN
    return suspicion


def contrary_features(X: Floats, y: Floats) -> np.ndarray:
    """Which cells lie alone beyond a gap, in rows whose target lies the other way? X and y are in logs."""
    edge = np.column_stack(
        [column.clip(-_last_before_gap(-column), _last_before_gap(column)) for column in X.T]
    )
    lonely = edge != X
    usual = ~lonely.any(axis=1)
    if usual.all() or usual.sum() < ROWS_PER_TERM * (X.shape[1] + 1):
        return lonely & False
    at_edge, beyond = line_at(edge, X, y, usual)
    miss, pull = np.abs(y - at_edge), beyond - at_edge
    noise = np.full(len(y), np.quantile(miss[usual], 0.9))
    # Where the law bends away from the line, the rows before the gap show it.
    near = KDTree(X[usual]).query(edge[~usual], k=NEIGHBOURS)[1]
    noise[~usual] = np.maximum(noise[~usual], miss[usual][near].max(axis=1))
    is_contrary = (at_edge - y) * np.sign(pull) > np.maximum(CONTRARY * noise, LEAST_CONTRARY)
    is_tight = np.median(miss) < TIGHT * spread(y)
    wrong = is_contrary & (np.abs(pull) > noise) & is_tight
    # Wrong features strike any target. Rows that agree on theirs, such as a base charge, show the law.
    agree = wrong.sum() >= AGREEING and np.ptp(y[wrong]) < CONTRARY * noise.min()
    return lonely & (wrong & (not agree))[:, None]


def _last_before_gap(values: Floats) -> float:
    """The largest value, but for a few beyond a gap."""
    ordered = np.sort(values)
    top = ordered[-LONELY_ROWS - 1 :]
    inner = top[0] - ordered[: LONELY_ROWS + 1].max()
    return float(top[np.argmax(np.diff(top, append=np.inf) > GAP * inner)] if inner > 0 else top[-1])
