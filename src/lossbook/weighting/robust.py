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
from lossbook.weighting import ratios
from lossbook.weighting.faults import SOUND, screen
from lossbook.weighting.guesses import SMALLEST_SCALE, spread
from lossbook.weighting.lines import by_exact_line
from lossbook.weighting.rounds import CERTAIN, CORRUPT, MIN_ROWS, settle
from lossbook.weighting.strays import far_rows
from lossbook.weighting.ties import LENT_NOISE, is_flat, on_bound, originals, piled
from lossbook.weighting.zeros import true_zeros

FULL_TRUST = 0.9  # all rows above it weigh exactly alike, so that clean data is fitted as without weights
SHARED_VERDICT = 0.25  # of the rows beyond a gap: if so many are corrupt, so are the rest
MOST_FLAGGED = 0.5  # if more rows look corrupt, it is our picture of the noise that is wrong
OTHER_ORDER = 10  # errors this many times all others say nothing of those, which are judged again alone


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
        if (rows := screen(features, target)[0] == SOUND).any():
            table = features[rows], target[rows]
            score[rows] = by_formula(*table, judge(*table, np.random.default_rng(random_state)))
    return scores.max(axis=0)


def as_weights(suspicion: Floats) -> Floats:
    """Turn log odds of corruption into weights with mean 1."""
    weights = np.minimum(expit(-suspicion), FULL_TRUST)
    return weights / weights.mean()


def judge(X: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """The suspicion of each row of one law. Copies are judged once, or they would vouch for each other.

    Rows on a true floor are left out too: among many zeros, every ordinary value would look wrong. So are
    refunds, which have no logs.
    """
    original, suspicion = originals(X, y), np.full(len(y), -CERTAIN)
    level = np.unique(y, return_inverse=True)[1]
    shared = np.bincount(level[np.unique(original)])[level] > 1  # the copies of a single row are no pile
    bound = on_bound(y) & shared & (not is_flat(y))
    if len(rows := np.unique(original[~bound & ~ratios.refunds(X, y)])):
        sound = (piled(y) & shared) | at_laws_end(X, y)
        suspicion[rows] = _odds(X[rows], y[rows], sound[rows], y, rng)
    if bound.any():
        suspicion = _across_gap(y, suspicion)
    return suspicion[original].clip(-CERTAIN, CERTAIN)


def at_laws_end(X: Floats, y: Floats) -> np.ndarray:
    """Which rows lie beyond the others in a feature, where the law leads? No neighbours can judge them."""
    return far_rows(X, y)[1] | true_zeros(X, y) | ratios.refunds(X, y)


def by_formula(X: Floats, y: Floats, suspicion: Floats) -> Floats:
    """Amend the suspicion if the law is an exact sum or product, but for any floor or cap."""
    rows, amended = ~piled(y) & ~ratios.refunds(X, y), suspicion.copy()
    if rows.any():
        amended[rows] = by_exact_line(ratios.with_power_law(X[rows], y[rows]), y[rows], suspicion[rows])
    return amended


def _odds(X: Floats, y: Floats, sound: np.ndarray, whole: Floats, rng: np.random.Generator) -> Floats:
    """The `sound` rows, such as those on a pile, show no noise and are not judged. But they show the law.

    `whole` is the target with its copies and its floor.
    """
    flat = is_flat(whole)
    judged = ~sound | flat  # a flat target has no other rows to measure the spikes against
    if judged.sum() < MIN_ROWS or np.ptp(y[judged]) == 0:
        return np.full(len(y), -CERTAIN)
    if ratios.spans_decades(y[judged]) and not flat:
        return ratios.in_logs(X, ratios.logs_of(y), rng, judged)[0]
    unit = spread(y) * LENT_NOISE / SMALLEST_SCALE if flat else 0
    features = ratios.with_power_law(X, y)
    odds, error, _ = settle(features, y, judged, rng, unit)
    corrupt, expected = odds > CORRUPT, y - error
    plain = _of_another_order(np.abs(error).clip(spread(y)), corrupt) | ratios.are_slips(y, expected, corrupt)
    # The heap of these rows may have drawn in the end of a true tail. Without them, it may be acquitted.
    if plain.any() and np.any(corrupt & ~plain) and np.sum(judged & ~plain) >= MIN_ROWS:
        rest = ~plain
        odds[rest] = np.minimum(odds[rest], settle(features[rest], y[rest], judged[rest], rng, unit)[0])
    own = odds[judged]
    if ratios.keeps_its_sign(whole):  # above a floor at 0, a tiny target is no slip
        own = ratios.by_ratio(X[judged], y[judged], expected[judged], own, rng)
    odds[judged] = own if np.mean(own > CORRUPT) <= MOST_FLAGGED else own.clip(None, -CORRUPT)
    return np.where(sound, -CERTAIN, odds)


def _of_another_order(size: Floats, corrupt: np.ndarray) -> np.ndarray:
    """Which corrupt rows' errors dwarf those of all the other corrupt rows?"""
    sizes = np.sort(size[corrupt])
    return corrupt & (size >= sizes[1:][sizes[1:] / OTHER_ORDER > sizes[:-1]].min(initial=np.inf))


def _across_gap(y: Floats, suspicion: Floats) -> Floats:
    """Rows beyond a wide gap share a verdict: on a floor, wrong rows have only each other as neighbours."""
    for away in (y - np.median(y), np.median(y) - y):
        levels = np.unique(away)
        gaps = np.flatnonzero(np.diff(levels) > np.where(levels[:-1] > 0, levels[:-1] - levels[0], np.inf))
        for far in (away > levels[gap] for gap in gaps):
            if np.mean(suspicion[far] > CORRUPT) >= SHARED_VERDICT:
                suspicion[far] = suspicion[far].clip(np.median(suspicion[far & (suspicion > CORRUPT)]))
    return suspicion
