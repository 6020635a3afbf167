"""Search a table as it stands, and in logs if they may suit it better; keep the attempt that fits best."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import kendalltau

from lossbook.branches.hidden_feature import HiddenFeatureResult
from lossbook.branches.logs import STRAYS, covered
from lossbook.branches.mixture import Mixture, nearest
from lossbook.branches.sample import Sample, Units, prepare
from lossbook.branches.search import Search
from lossbook.inputs import Floats
from lossbook.weighting.ratios import have_logs, keeps_its_sign

SEARCH_ROWS = 4000  # the search sees a random subsample of this size
WIDE, EDGE = 10, 0.05  # logs are tried if the targets differ by this factor, without this share at each end
GROWS = 0.15  # Kendall's correlation of the errors' sizes with the law's. Percentage noise has about 0.3
DOUBT = 2  # over the root of the rows, this is three standard errors of that correlation
LOOSE = 0.3  # with more noise than this in logs, zeros are part of the noise, and logs would ignore them
FEW_STRAYS = 3  # but so few of them change little
LEAD = 5.0  # the evidence by which logs must win, since they bend a straight line that misses the origin


class Attempt(NamedTuple):
    """All rows in the `units` that were tried, the search through some of them, and what it found."""

    units: Units
    data: Sample
    search: Search
    model: Mixture
    test: HiddenFeatureResult


def best_attempt(X: Floats, y: Floats, rng: np.random.Generator) -> Attempt:
    """Logs are tried if the targets are wide, and the plain fit leaves room for them."""
    plain, usual = _attempt(X, y, rng, in_logs=False), have_logs(y)
    if not keeps_its_sign(y):
        return plain
    low, high = np.quantile(np.abs(y[usual]), [EDGE, 1 - EDGE])
    if high < WIDE * low or not _lacks_logs(plain):
        return plain
    logs = _attempt(X, y, rng, in_logs=True)
    is_loose = logs.model.noise.max() * logs.units.y_scale > LOOSE
    if is_loose and np.sum(~usual) > max(STRAYS * len(y), FEW_STRAYS):
        return plain
    # The logs have not seen the targets of the wrong sign, and must now answer for them as outliers.
    logs = logs._replace(model=replace(logs.model, outliers=logs.model.outliers + np.mean(~covered(y))))
    rows = rng.permutation(len(y))[:SEARCH_ROWS]
    return logs if _lead(logs, plain, X[rows], y[rows]) > LEAD else plain


def _attempt(X: Floats, y: Floats, rng: np.random.Generator, in_logs: bool) -> Attempt:
    units, data = prepare(X, y, rng, in_logs)
    search = Search(data[:SEARCH_ROWS], rng)
    return Attempt(units, data, search, *search.best())


def _lacks_logs(plain: Attempt) -> bool:
    """May the errors grow with the targets, or are they too small for the plain units to resolve?"""
    data = plain.search.data
    errors = nearest(data.y - plain.model.values(data.x))
    trend = kendalltau(np.abs(plain.units.restored(data.y - errors)), np.abs(errors)).statistic
    return bool(trend + DOUBT / np.sqrt(len(data)) > GROWS or plain.model.exact.any())


def _lead(logs: Attempt, plain: Attempt, X: Floats, y: Floats) -> float:
    """The evidence that logs gain. They set any zeros apart, even a mere floor's, so those gain nothing."""
    (ours, our_rows), (theirs, their_rows) = _evidence(logs, X, y), _evidence(plain, X, y)
    return ours - theirs - (our_rows - their_rows)[y == 0].clip(0).sum()


def _evidence(attempt: Attempt, X: Floats, y: Floats) -> tuple[float, Floats]:
    """Also each row's log density. Both are in the user's units, in which attempts can be compared."""
    model, units = attempt.model, attempt.units
    data, steps = Sample(units.features(X), units.target(y)), np.log(units.step(y))
    densities = logsumexp(model.log_densities(data, data.y - model.values(data.x)), axis=0)
    return model.refined(data, 0).evidence - steps.sum(), densities - steps
