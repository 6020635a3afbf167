"""Robust weights: how far each row can be trusted, judged by what the other rows predict for it.

VILoss divides a row's distance from the mean of its grid cell by the cell's spread. The same three parts
are here, each rebuilt:

- cells are the leaves of random trees grown on ranks, so no extreme value or idle feature can empty them;
- the centre is a prediction made without the row, and follows the local slope;
- the spread is the usual size of that prediction's error at that place.

The weight is then the probability that the row's error is ordinary noise and not corruption.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from lossbook.inputs import Floats, as_pair
from lossbook.weighting.faults import (
    LENT_NOISE,
    SOUND,
    is_flat,
    on_bound,
    originals,
    piled,
    screen,
    unrounded,
)
from lossbook.weighting.guesses import SMALLEST_SCALE, Others, spread
from lossbook.weighting.noise import log_odds, tenths

CORRUPT = np.log(9)  # a row is called corrupt from odds of 9 to 1
CERTAIN = 100.0  # the log odds of a fault that needs no judging
FULL_TRUST = 0.9  # all rows above it weigh exactly alike, so that clean data is fitted as without weights
MIN_ROWS = 10  # fewer rows cannot tell noise from corruption
LEAST_STEPS = 1.5  # a count's least deviation, so that no heap is sought within six steps of its centre
SHARED_VERDICT = 0.25  # of the rows beyond a gap: if so many are corrupt, so are the rest
DOUBTED_AREA = 0.3  # where the neighbours are doubted this much more than usual, the prediction is at fault
ABSURD = 100  # times the targets' spread: no neighbours can vouch for a value beyond
DECADES = 20  # positive targets whose quartiles differ by this factor are judged by their logs
WARY_ROUNDS, ROUNDS = 4, 4


def robust_weights(X: Any, y: Any, *, random_state: int | None = 0) -> Floats:
    """Return one positive weight per row, with mean 1: near 0 for a corrupt row, and equal for sound ones.

    Pass training rows only. With several target columns, a row is trusted as far as all of them are.
    """
    return as_weights(suspicion_scores(X, y, random_state=random_state))


def suspicion_scores(X: Any, y: Any, *, random_state: int | None = 0) -> Floats:
    """Return each row's log odds of being corrupt, within ±100. They rank the sound rows too."""
    features, targets = as_pair(X, y)
    scores = np.full(targets.T.shape, CERTAIN)
    for score, target in zip(scores, targets.T, strict=True):
        rows = screen(features, target)[0] == SOUND
        score[rows] = judge(features[rows], target[rows], np.random.default_rng(random_state))
    return scores.max(axis=0)


def as_weights(suspicion: Floats) -> Floats:
    """Turn log odds of corruption into weights with mean 1."""
    weights = np.minimum(expit(-suspicion), FULL_TRUST)
    return weights / weights.mean()


def judge(X: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """The suspicion of each row of one law. Copies are judged once, or they would vouch for each other.

    Rows on a true floor are left out too: among many zeros, every ordinary value would look wrong.
    """
    original, flat, suspicion = originals(X, y), is_flat(y), np.full(len(y), -CERTAIN)
    level = np.unique(y, return_inverse=True)[1]
    shared = np.bincount(level[np.unique(original)])[level] > 1  # the copies of a single row are no pile
    bound = on_bound(y) & shared & (not flat)
    if len(rows := np.unique(original[~bound])):
        suspicion[rows] = _odds(X[rows], y[rows], (piled(y) & shared)[rows], flat, rng)
    if bound.any():
        suspicion = _across_gap(y, suspicion)
    return suspicion[original].clip(-CERTAIN, CERTAIN)


def _odds(X: Floats, y: Floats, sound: np.ndarray, flat: bool, rng: np.random.Generator) -> Floats:
    """Rows on a pile are `sound` and show no noise, so they are not judged. But they show the law."""
    judged = ~sound | flat  # a flat target has no other rows to measure the spikes against
    if judged.sum() < MIN_ROWS or np.ptp(y[judged]) == 0:
        return np.full(len(y), -CERTAIN)
    least, low, high = np.quantile(y[judged], [0, 0.25, 0.75])
    in_logs = least > 0 and high > DECADES * low and not flat
    target, step = unrounded(np.log(y.clip(least)) if in_logs else y, judged, rng)
    unit = spread(y) * LENT_NOISE / SMALLEST_SCALE if flat else spread(target[judged])
    others = Others(X, np.clip((target - np.median(target[judged])) / unit, -1e20, 1e20), rng)
    odds, error = _settle(others, judged, step / unit)
    expected = target - unit * error
    if in_logs:  # a small target that comes close to 0 is far off in logs, but does no harm
        odds = np.where((error < 0) & (expected < np.log(low)), odds.clip(None, -CORRUPT), odds)
    else:
        odds[judged] = np.maximum(odds[judged], tenths(y[judged], expected[judged]))
    return np.where(sound, -CERTAIN, odds)


def wary_trust(error: Floats, median_error: Floats | float) -> Floats:
    """A first guess at the trust, which falls steeply at three median errors (two standard deviations)."""
    return 1 / (1 + (error / (3 * median_error)) ** 4)


def _across_gap(y: Floats, suspicion: Floats) -> Floats:
    """Rows beyond a wide gap share a verdict: on a floor, wrong rows have only each other as neighbours."""
    for away in (y - np.median(y), np.median(y) - y):
        levels = np.unique(away)
        gaps = np.flatnonzero(np.diff(levels) > np.where(levels[:-1] > 0, levels[:-1] - levels[0], np.inf))
        for far in (away > levels[gap] for gap in gaps):
            if np.mean(suspicion[far] > CORRUPT) >= SHARED_VERDICT:
                suspicion[far] = suspicion[far].clip(np.median(suspicion[far & (suspicion > CORRUPT)]))
    return suspicion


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


def _settle(others: Others, judged: np.ndarray, step: float) -> tuple[Floats, Floats]:
    """Predict from the trusted rows and judge the errors, in turns; return the last log odds and errors."""
    trust, shape = _wary_start(others, judged)
    scale, odds = shape, np.full(len(judged), -CERTAIN)
    least_deviation = max(LEAST_STEPS * step, SMALLEST_SCALE)
    for _ in range(ROUNDS):
        trust = _spared(others, trust)
        guess = others.guess(trust, judged)
        scale = others.scale(guess, shape, trust, judged, scale)
        deviation = max(np.average(np.abs(others.y), weights=trust * judged), least_deviation)
        odds[judged] = log_odds(guess.error[judged], scale[judged], trust[judged], deviation)
        trust = expit(-odds) + 1e-300
    return odds, guess.error


def _spared(others: Others, trust: Floats) -> Floats:
    """Corruption is scattered. Restore the trust where a whole area is doubted, unless it is absurd."""
    (doubt,) = others.means(np.ones(len(trust)), 1 - trust)
    excess = doubt - doubt.mean() - DOUBTED_AREA
    return np.maximum(trust, np.clip(4 * excess, 0, 1) * (np.abs(others.y) < ABSURD))
