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
from lossbook.weighting.faults import LENT_NOISE, SOUND, is_flat, originals, screen, spread_ties
from lossbook.weighting.guesses import SMALLEST_SCALE, Others, spread
from lossbook.weighting.noise import log_odds, tenths

CORRUPT = np.log(9)  # a row is called corrupt from odds of 9 to 1
CERTAIN = 100.0  # the log odds of a fault that needs no judging
FULL_TRUST = 0.9  # all rows above it weigh exactly alike, so that clean data is fitted as without weights
MIN_ROWS = 10  # fewer rows cannot tell noise from corruption
PILE = 0.25  # a value is no accident if this share of the rows has it,
BOUND = 0.05  # or this share, at an end of the range
NEAR_STEPS = 5.5  # a count whose commonest value is 0 or 1 seldom goes farther beyond it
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
    """The suspicion of each row of one law. Copies are judged once, or they would vouch for each other."""
    suspicion, original = np.full(len(y), -CERTAIN), originals(X, y)
    flat, piled = is_flat(y), _piled(y)
    rows = np.unique(original if flat else original[~piled])
    if len(rows) >= MIN_ROWS and np.ptp(y[rows]) > 0:
        low, high = np.quantile(y[rows], [0.25, 0.75])
        in_logs = y[rows].min() > 0 and high > DECADES * low and not flat
        target = spread_ties(np.log(y[rows]) if in_logs else y[rows], rng)[0]
        unit = spread(y) * LENT_NOISE / SMALLEST_SCALE if flat else spread(target)
        scaled = np.clip((target - np.median(target)) / unit, -1e20, 1e20)
        others = Others(X[rows], scaled, rng)
        odds, error = _settle(others, *_wary_start(others))
        expected = target - unit * error
        if in_logs:  # a small target that comes close to 0 is far off in logs, but does no harm
            suspicion[rows] = np.where(
                (error < 0) & (expected < np.log(low)), odds.clip(None, -CORRUPT), odds
            )
        else:
            suspicion[rows] = np.maximum(odds, tenths(y[rows], expected))
        if piled.any() and not flat:
            suspicion = _across_gap(y, suspicion)
            suspicion[_beside_pile(y, piled) & (suspicion > -CORRUPT)] = -CORRUPT
    return suspicion[original].clip(-CERTAIN, CERTAIN)


def wary_trust(error: Floats, median_error: Floats | float) -> Floats:
    """A first guess at the trust, which falls steeply at three median errors (two standard deviations)."""
    return 1 / (1 + (error / (3 * median_error)) ** 4)


def _piled(y: Floats) -> np.ndarray:
    """Which rows lie on a floor, a ceiling or a very common value? They are sound, and show no noise."""
    levels, level, counts = np.unique(y, return_inverse=True, return_counts=True)
    pile = counts > max(PILE * len(y), MIN_ROWS / 2)
    for end, inner in [(0, 1), (-1, -2)] if len(levels) > 2 else []:
        adjoins = abs(levels[end] - levels[inner]) <= abs(levels[inner] - np.median(levels))
        pile[end] |= adjoins and counts[end] > max(BOUND * len(y), MIN_ROWS / 2)
    return pile[level]


def _beside_pile(y: Floats, piled: np.ndarray) -> np.ndarray:
    """Which counts are a few steps from a pile? Without that peak, their noise looks too narrow."""
    step = np.diff(np.unique(y)).min()
    return np.abs(y - np.unique(y[piled])[:, None]).min(axis=0) < NEAR_STEPS * step


def _across_gap(y: Floats, suspicion: Floats) -> Floats:
    """Rows beyond a wide gap share a verdict: amid a pile, wrong rows have only each other as neighbours."""
    for away in (y - np.median(y), np.median(y) - y):
        levels = np.unique(away)
        gaps = np.flatnonzero(np.diff(levels) > np.where(levels[:-1] > 0, levels[:-1] - levels[0], np.inf))
        for far in (away > levels[gap] for gap in gaps):
            if np.mean(suspicion[far] > CORRUPT) >= SHARED_VERDICT:
                suspicion[far] = suspicion[far].clip(np.median(suspicion[far & (suspicion > CORRUPT)]))
    return suspicion


def _wary_start(others: Others) -> tuple[Floats, Floats]:
    """Doubt every row that is far out, so that heavy corruption cannot pass for wide noise.

    Returns the trust, and how the noise varies with the features.
    """
    trust = wary_trust(others.y, 2 / 3)
    for step in range(WARY_ROUNDS):
        trust = _spared(others, trust)
        error = others.guess(trust).error
        if step in (0, 3):
            shape = others.shape(error)
        scale = np.maximum(shape * np.median(np.abs(error) / shape), SMALLEST_SCALE)
        trust = wary_trust(error, scale)
    return trust, scale


def _settle(others: Others, trust: Floats, shape: Floats) -> tuple[Floats, Floats]:
    """Predict from the trusted rows and judge the errors, in turns; return the last log odds and errors."""
    scale = shape
    for _ in range(ROUNDS):
        trust = _spared(others, trust)
        guess = others.guess(trust)
        scale = others.scale(guess, shape, trust, scale)
        deviation = max(np.average(np.abs(others.y), weights=trust), SMALLEST_SCALE)
        odds = log_odds(guess.error, scale, trust, deviation)
        trust = expit(-odds) + 1e-300
    return odds, guess.error


def _spared(others: Others, trust: Floats) -> Floats:
    """Corruption is scattered. Restore the trust where a whole area is doubted, unless it is absurd."""
    (doubt,) = others.means(np.ones(len(trust)), 1 - trust)
    excess = doubt - doubt.mean() - DOUBTED_AREA
    return np.maximum(trust, np.clip(4 * excess, 0, 1) * (np.abs(others.y) < ABSURD))
