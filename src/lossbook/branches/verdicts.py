"""One verdict for each row. The mixture says which branch is nearest; the weights' judge, if it is sound."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening
from scipy.spatial import KDTree
from scipy.special import expit

from lossbook.branches.fitted import Branches
from lossbook.branches.logs import covered
from lossbook.branches.mixture import TAILS
from lossbook.branches.slips import SD_PER_MEDIAN, SLIP_REACH, slips
from lossbook.branches.valley import LEAST_SHARE
from lossbook.inputs import Floats
from lossbook.weighting.guesses import SMALLEST_SCALE, spread
from lossbook.weighting.noise import NEAREST_HEAP, log_odds
from lossbook.weighting.ratios import DECADE, by_ratio
from lossbook.weighting.robust import as_weights, at_laws_end, by_formula, judge
from lossbook.weighting.rounds import CERTAIN, CORRUPT, wary_trust
from lossbook.weighting.strays import FOLLOWED, LONELY_ROWS

FEW_ROWS = 20  # with fewer, a row's neighbours tell less than the branch's curve
LONELY = 0.25  # of the target's range: a curve can bend to a few rows beyond such a gap, and hide them
CLEAR_OF_ZERO = 2  # noise scales: where a law comes nearer to 0, even noise makes ratios of any size
DEVIATION = 3  # noise scales: in logs this stands for the target's, so that a heap is sought from 12 on
STEP, RUN = 0.5, 4  # a step changes a law's value by less than this share, in at least so many rows
BESIDE = 2  # rows on either side, so that one noisy neighbour does not decide
NEAR_MISS = 0.2  # of the distance to the next law: a wrong target so near to a law belongs to it
MOST_STRAYS = 0.2  # if more rows lie off every branch, the branches are not the table's whole story
PRECEDENT = np.log(2)  # a training row speaks for a new one whose error is up to twice its own
ORDINARY = np.arcsinh(3)  # an error of 3 noise scales needs no precedent


def suspicions(found: Branches, X: Floats, y: Floats, random_state: Any) -> Floats:
    """Judge each row among those of its own branch, so that a minority is not called corrupt."""
    # Each judging starts afresh, so that one law gets `robust_weights`' verdicts.
    branch, rng = found.labels(X, y)[0], partial(np.random.default_rng, random_state)
    if found.units.in_logs:
        suspicion = _in_logs(found, X, y, branch)
    else:
        errors, suspicion = y - found.values(X)[branch, np.arange(len(y))], np.empty(len(y))
        for rows in branch == np.unique(branch)[:, None]:
            suspicion[rows] = _within_branch(X[rows], y[rows], errors[rows], rng())
    for rows in branch == np.unique(branch)[:, None]:
        suspicion[rows] = by_formula(X[rows], y[rows], suspicion[rows])
    if branch.any() and np.mean(suspicion > CORRUPT) > MOST_STRAYS:
        suspicion = np.minimum(suspicion, judge(X, y, rng()))
    return suspicion.clip(-CERTAIN, CERTAIN)


def _in_logs(found: Branches, X: Floats, y: Floats, branch: np.ndarray) -> Floats:
    """Curves in logs know the noise of small and large targets alike, so they are the only judge."""
    rows = covered(y)
    # Other rows have no log. Noise in logs never turns a sign, and a zero is measured in the user's units.
    forgiven, values = _forgiven(found, X, y, X[rows]), found.values(X)
    is_off = (forgiven * values < 0) | (np.abs(forgiven - values) > SLIP_REACH * found.noises(X))
    odds = np.where(is_off.all(axis=0), CERTAIN, -CORRUPT)
    distance, noise = found.distances(X[rows], y[rows]), found.model.noise.max() * found.units.y_scale
    # Long tails excuse any error short of a decade.
    deviation = DEVIATION if found.model.tail > min(TAILS) else DECADE / NEAREST_HEAP / noise
    odds[rows] = log_odds(distance, np.ones(rows.sum()), wary_trust(distance, 1 / SD_PER_MEDIAN), deviation)
    moderate = (odds > CORRUPT) & np.any(np.abs(y - values) < STEP * np.abs(values), axis=0)
    for k, value in enumerate(values):
        own, corrupt = branch == k, odds > CORRUPT
        odds[own & corrupt & _is_between(y, value, own & ~corrupt)] = -CORRUPT
    # Corruption is scattered. Moderate errors side by side are a step in the law, such as a bulk discount.
    for order in np.argsort(X, axis=0, kind="stable").T:
        odds[order[binary_opening(moderate[order], np.ones(RUN))]] = -CORRUPT
    return np.where(at_laws_end(X, y), -CERTAIN, odds)


def _is_between(y: Floats, curve: Floats, sound: np.ndarray) -> np.ndarray:
    """Which targets lie between those of the sound rows next to them on the curve? It rounds off a jump."""
    if not sound.any():
        return sound
    order = np.flatnonzero(sound)[np.argsort(curve[sound])]
    beside = y[order].take(np.searchsorted(curve[order], curve) + np.c_[-BESIDE:BESIDE], mode="clip")
    return (beside.min(axis=0) <= y) & (y <= beside.max(axis=0))


def _within_branch(X: Floats, y: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    scale = max(SD_PER_MEDIAN * np.median(np.abs(error)), SMALLEST_SCALE * spread(y))
    gaps = np.diff(np.sort(y))
    # The largest of n Gaussian errors is near sqrt(2 log n). If none goes well beyond, the curve will do.
    is_plain = np.abs(error).max() < scale * (np.sqrt(2 * np.log(len(y))) + 1)
    is_plain &= np.all(np.r_[gaps[:LONELY_ROWS], gaps[-LONELY_ROWS:]] <= LONELY * np.ptp(y))
    is_plain &= gaps[gaps > 0].min(initial=np.inf) < scale / 2  # or the errors come in steps
    if not is_plain and len(y) >= FEW_ROWS:
        return judge(X, y, rng)
    deviation = max(np.median(np.abs(y - np.median(y))), scale)
    trust = wary_trust(error, scale / SD_PER_MEDIAN) + 1e-300
    odds = log_odds(error, np.full(len(y), scale), trust, deviation)
    if np.quantile(np.abs(y - error), 0.01) > CLEAR_OF_ZERO * scale:
        return by_ratio(X, y, y - error, odds, rng)
    return odds


def verdicts(
    found: Branches, X: Floats, y: Floats, suspicion: Floats, column: np.ndarray, is_code: np.ndarray
) -> pd.DataFrame:
    """Name each corrupt row's fault. `column` names the feature at fault, if `screen` found one."""
    sound, nearest, values = suspicion <= CORRUPT, found.labels(X, y)[0], found.values(X)
    factor, slipped_from = slips(found, X, y, sound)
    faults = {"": sound, "code": is_code, "feature": column != "", "slip": np.isfinite(factor)}
    fault = np.select(list(faults.values()), list(faults), "outlier")
    # A wrong target says nothing about the row's law, unless it is a slip or a near miss.
    misses = np.where(found.shares(X) > LEAST_SHARE, np.abs(y - values), np.inf)
    is_near = misses.min(axis=0) < NEAR_MISS * np.sort(misses, axis=0)[:2].max(axis=0)
    choices = [nearest, slipped_from, misses.argmin(axis=0)]
    law = np.select([sound, fault == "slip", is_near], choices, found.shares(X).argmax(axis=0))
    own = law, np.arange(len(y))
    chance = expit(-suspicion) * found.model.chances(found.sample(X, y))[own]
    return pd.DataFrame(
        {
            "branch": np.where(sound, nearest, -1),
            "fault": fault,
            "factor": np.where(fault == "slip", factor, np.nan),
            "column": np.where(sound, "", column),
            "expected": np.where(column == "", values[own], np.nan),
            "expected_from": law,
            "probability": np.where(sound, chance, expit(suspicion)),
            "weight": as_weights(suspicion),
            "suspicion": suspicion,
        }
    )


def by_precedent(
    found: Branches, X: Floats, y: Floats, table: tuple[Floats, Floats], corrupt: np.ndarray
) -> np.ndarray:
    """Which new rows are corrupt? Each is judged like the row of `table` with the nearest place and error."""

    def places(X: Floats, y: Floats) -> Floats:
        return np.vstack([found.units.features(X)[1:7], np.arcsinh(found.distances(X, y))]).T

    y = _forgiven(found, X, y, table[0])
    known, new = places(*table), places(X, y)
    nearest, size = KDTree(known).query(new)[1], new[:, -1]
    seen = np.r_[known[~corrupt, -1], -ORDINARY, ORDINARY]
    is_far = (size < seen.min() - PRECEDENT) | (size > seen.max() + PRECEDENT) | found.labels(X, y)[1]
    return np.where(np.abs(size - known[nearest, -1]) <= PRECEDENT, corrupt[nearest], is_far)


def _forgiven(found: Branches, X: Floats, y: Floats, seen: Floats) -> Floats:
    """Beyond the `seen` rows a curve is a guess, so y need follow only a part of its way from their edge."""
    values, own = found.values(X), (found.labels(X, y)[0], np.arange(len(y)))
    slack = (1 - FOLLOWED) * np.abs(values - found.values(X.clip(seen.min(axis=0), seen.max(axis=0))))[own]
    return y - np.clip(y - values[own], -slack, slack)
