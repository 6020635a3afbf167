"""Judge one target on one scale: predict each row from the trusted others, and weigh the errors, in turns."""

import numpy as np
import pandas as pd
from scipy.special import expit

from lossbook.inputs import Floats
from lossbook.weighting.guesses import SMALLEST_SCALE, Others, spread
from lossbook.weighting.noise import CLEAR, USUAL_HEAP, log_odds
from lossbook.weighting.ties import lumped, unrounded

CORRUPT = np.log(9)  # a row is called corrupt from odds of 9 to 1
CERTAIN = 100.0  # the log odds of a fault that needs no judging
MIN_ROWS = 10  # fewer rows cannot tell noise from corruption
LEAST_STEPS = 1.5  # a count's least deviation, so that no heap is sought within six steps of its centre
DOUBTED_AREA = 0.3  # where the neighbours are doubted this much more than usual, the prediction is at fault
ABSURD = 100  # times the targets' spread: no neighbours can vouch for a value beyond
TIGHT = 0.25  # of the target's spread: with so small a median error, the features explain the target,
LONGEST_TAIL = 40  # and a tail that was fitted to the law's strays excuses no more usual errors than this
WARY_ROUNDS, ROUNDS = 4, 4
AGREEING = 3  # fewer errors may be alike by chance
SHARED = 0.5  # an error is its category's, if their median error leaves less than this share of it,
AGREEING_SHARE = 0.75  # and if that holds for this share of the category's rows
LEAST_PATTERN = 8  # fewer corrupt rows may crowd together by chance
CROWDED = 0.05  # they do crowd, if their neighbours are corrupt more often than all rows are, by this share,
LUMPED = 0.4  # or if this share of them, and of the others, lies on favourite values


def settle(
    X: Floats, y: Floats, judged: np.ndarray, rng: np.random.Generator, unit: float = 0, deviation: float = 0
) -> tuple[Floats, Floats, Floats]:
    """Return each row's log odds of being corrupt, its error, and the usual size of the error there.

    `unit` and `deviation` are the target's spread and mean deviation, unless they are given.
    """
    target, step = unrounded(y, judged, rng)
    unit = unit or spread(target[judged])
    others = Others(X, np.clip((target - np.median(target[judged])) / unit, -1e20, 1e20), rng)
    trust, shape = _wary_start(others, judged)
    scale, odds = shape, np.full(len(judged), -CERTAIN)
    least_deviation = max(LEAST_STEPS * step / unit, SMALLEST_SCALE)
    for _ in range(ROUNDS):
        trust = _spared(others, trust)
        guess = others.guess(trust, judged)
        scale = others.scale(guess, shape, trust, judged, scale)
        usual = deviation / unit or max(np.average(np.abs(others.y), weights=trust * judged), least_deviation)
        odds[judged] = log_odds(guess.error[judged], scale[judged], trust[judged], usual)
        if np.median(shape) < TIGHT:
            beyond = judged & (np.abs(guess.error) > np.maximum(LONGEST_TAIL * scale, USUAL_HEAP * usual))
            odds[beyond] = odds[beyond].clip(CLEAR)
        trust = expit(-odds) + 1e-300
    if _is_pattern(others, y, odds > CORRUPT):
        near = np.abs(guess.error) < LONGEST_TAIL / 2 * scale
        odds[near] = odds[near].clip(None, -CORRUPT)
    columns = X[:, (X[odds > CORRUPT] == 1).any(axis=0)]
    if (switches := columns[:, np.isin(columns, [0, 1]).all(axis=0)] > 0).size:
        error = others.y - others.trend(others.y, trust)
        patterns = np.unique(np.packbits(switches, axis=1), axis=0, return_inverse=True)[1]
        for category in (patterns, *switches.T.astype(int)):
            odds[_is_shared(error, category) & (odds > 0)] = -CORRUPT
    return odds, unit * guess.error + y - target, unit * scale


def wary_trust(error: Floats, median_error: Floats | float) -> Floats:
    """A first guess at the trust, which falls steeply at three median errors (two standard deviations)."""
    return 1 / (1 + (error / (3 * median_error)) ** 4)


def _wary_start(others: Others, judged: np.ndarray) -> tuple[Floats, Floats]:
    """Doubt every row that is far out, so that heavy corruption cannot pass for wide noise.

    Returns the trust, and how the noise varies with the features.
    """
    trust = wary_trust(others.y * judged, 2 / 3)
    for step in range(WARY_ROUNDS):
        error = others.guess(_spared(others, trust)).error
        if step in (0, 3):
            shape = others.shape(error)
        scale = np.maximum(shape * np.median((np.abs(error) / shape)[judged]), SMALLEST_SCALE)
        trust = wary_trust(error * judged, scale)
    return trust, scale


def _is_pattern(others: Others, y: Floats, corrupt: np.ndarray) -> bool:
    """Corruption is scattered. Errors that crowd in one place, or on favourite values, belong to the law."""
    if not LEAST_PATTERN <= corrupt.sum() < len(y):
        return False
    (around,), on_lump = others.means(np.ones(len(y)), corrupt * 1.0), lumped(y)
    is_ordinary = np.mean(y[corrupt] == y[corrupt].clip(y[~corrupt].min(), y[~corrupt].max())) > 0.5
    is_crowded = is_ordinary and around[corrupt].mean() > corrupt.mean() + CROWDED
    is_lumpy = min(on_lump[corrupt].mean(), on_lump[~corrupt].mean()) > LUMPED
    return bool(is_crowded or (is_lumpy and np.ptp(y[corrupt & on_lump]) > 0))  # one value is a stuck sensor


def _is_shared(error: Floats, category: np.ndarray) -> np.ndarray:
    """Which errors are usual in their category? The guesses overlook a rare one, or a rare combination."""
    median = pd.Series(error).groupby(category).transform("median").to_numpy()
    is_usual = np.abs(error - median) < SHARED * np.abs(error)
    agreeing, rows = np.bincount(category, is_usual), np.bincount(category)
    return is_usual & (agreeing >= np.maximum(AGREEING, AGREEING_SHARE * rows))[category]


def _spared(others: Others, trust: Floats) -> Floats:
    """Corruption is scattered. Restore the trust where a whole area is doubted, unless it is absurd."""
    (doubt,) = others.means(np.ones(len(trust)), 1 - trust)
    excess = doubt - doubt.mean() - DOUBTED_AREA
    return np.maximum(trust, np.clip(4 * excess, 0, 1) * (np.abs(others.y) < ABSURD))
