"""One verdict for each row. The mixture says which branch is nearest; the weights' judge, if it is sound."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit

from lossbook.branches.fitted import Branches
from lossbook.branches.slips import SD_PER_MEDIAN, slips
from lossbook.inputs import Floats
from lossbook.weighting.guesses import SMALLEST_SCALE, spread
from lossbook.weighting.noise import log_odds
from lossbook.weighting.ratios import by_ratio
from lossbook.weighting.robust import as_weights, judge
from lossbook.weighting.rounds import CERTAIN, CORRUPT, wary_trust

FEW_ROWS = 20  # with fewer, a row's neighbours tell less than the branch's curve
LONELY = 0.25  # of the target's range: a curve can bend to rows beyond such a gap, and hide their errors,
LONELY_ROWS = 5  # but more rows than this are the law there
CLEAR_OF_ZERO = 2  # noise scales: where a law comes nearer to 0, even noise makes ratios of any size
PRECEDENT = np.log(2)  # a training row speaks for a new one whose error is up to twice its own


def suspicions(found: Branches, X: Floats, y: Floats, random_state: Any) -> Floats:
    """Judge each row among those of its own branch, so that a minority is not called corrupt."""
    branch, suspicion = found.labels(X, y)[0], np.empty(len(y))
    errors = y - found.values(X)[branch, np.arange(len(y))]
    for rows in branch == np.unique(branch)[:, None]:
        error, count = errors[rows], rows.sum()
        rng = np.random.default_rng(random_state)  # afresh, so that one law gets `robust_weights`' verdicts
        scale = max(SD_PER_MEDIAN * np.median(np.abs(error)), SMALLEST_SCALE * spread(y[rows]))
        # The largest of n Gaussian errors is near sqrt(2 log n). If none goes well beyond, the curve will do.
        is_plain = np.abs(error).max() < scale * (np.sqrt(2 * np.log(count)) + 1)
        gaps = np.diff(np.sort(y[rows]))
        is_plain &= np.all(np.r_[gaps[:LONELY_ROWS], gaps[-LONELY_ROWS:]] <= LONELY * np.ptp(y[rows]))
        is_plain &= gaps[gaps > 0].min(initial=np.inf) < scale / 2  # or the errors come in steps
        if is_plain or count < FEW_ROWS:
            deviation = max(np.median(np.abs(y[rows] - np.median(y[rows]))), scale)
            trust = wary_trust(error, scale / SD_PER_MEDIAN) + 1e-300
            suspicion[rows] = log_odds(error, np.full(count, scale), trust, deviation)
            if np.quantile(np.abs(y[rows] - error), 0.01) > CLEAR_OF_ZERO * scale:
                suspicion[rows] = by_ratio(X[rows], y[rows], y[rows] - error, suspicion[rows], rng)
        else:
            suspicion[rows] = judge(X[rows], y[rows], rng)
    return suspicion.clip(-CERTAIN, CERTAIN)


def verdicts(
    found: Branches, X: Floats, y: Floats, suspicion: Floats, column: np.ndarray, is_code: np.ndarray
) -> pd.DataFrame:
    """Name each corrupt row's fault. `column` names the feature at fault, if `screen` found one."""
    sound, nearest, values = suspicion <= CORRUPT, found.labels(X, y)[0], found.values(X)
    factor, slipped_from = slips(found, X, y, sound)
    faults = {"": sound, "code": is_code, "feature": column != "", "slip": np.isfinite(factor)}
    fault = np.select(list(faults.values()), list(faults), "outlier")
    # A wrong target says nothing about the row's law, unless it is a slip.
    law = np.select([sound, fault == "slip"], [nearest, slipped_from], found.shares(X).argmax(axis=0))
    own = law, np.arange(len(y))
    chance = expit(-suspicion) * found.model.chances(found.sample(X, y))[own]
    return pd.DataFrame(
        {
            "branch": np.where(sound, nearest, -1),
            "fault": fault,
            "factor": np.where(fault == "slip", factor, np.nan),
            "column": np.where(sound, "", column),
            "expected": np.where(column == "", values[own], np.nan),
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

    known, new = places(*table), places(X, y)
    nearest = KDTree(known).query(new)[1]
    return np.where(np.abs(new - known[nearest])[:, -1] <= PRECEDENT, corrupt[nearest], found.labels(X, y)[1])
