"""Where a law ends, its curve is apt to leap across the gap and go on inside another law's rows.

The evidence may even favour that: a mixture has one noise for each law, and gains by sorting rows by theirs.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from lossbook.branches.curve import Curve
from lossbook.branches.mixture import Mixture, best_curve, least_squares
from lossbook.branches.sample import Sample
from lossbook.branches.valley import LEAST_SHARE, apart
from lossbook.inputs import Floats
from lossbook.weighting.noise import log_student

LEAST_LEAP = 5.0  # in evidence: bends that cost less than this are too gentle for a leap
LEAST_BEYOND = 0.05  # of a curve's rows: if fewer lie alone or amid another law's, it has not leapt
STEEPEST = 0.15  # of a curve's rows: these may lie in mid-leap, where no plainer curve could pass
ABRUPT = 0.05  # laws that truly meet have more than this share of their rows at a third of their usual gap
LOOSER = 1.5  # times a curve's noise: a plainer curve that misses the same rows by more is not worth trying
FOLLOWS = 3  # noise scales: the plainer curve keeps the rows at which it comes so near to the old one
HANDOVER = 0.1  # in log likelihood: a row that changes its curve may fit this much worse, at another noise
ROUNDS = 15  # of EM, for the curves and their shares to settle
TAIL = 6.0  # degrees of freedom of the noise, the same for both models


def without_leap(model: Mixture, k: int, data: Sample, rng: Generator) -> Mixture:
    """Replace curve `k` by a plainer one through its rows that are clear of the others, if that will do."""
    if not model.curves[k].outer.size:
        return model
    values, chances = model.values(data.x), model.chances(data)
    clear = np.all([apart(model, (k, j), values) for j in range(len(model)) if j != k], axis=0)
    noise, sound = model.noise[chances.argmax(axis=0)], model.membership(data).sum(axis=0)
    is_alone = model.shares(data.terms)[k] > 1 - LEAST_SHARE
    if np.average(is_alone | ~clear, weights=chances[k] + 1e-9) < LEAST_BEYOND:
        return model
    for curve in _plainer(model, k, data, sound * chances[k] * clear, rng):
        stays, membership = clear & (np.abs(curve(data.x) - values[k]) < FOLLOWS * noise), chances.clip(1e-6)
        membership[k] *= stays
        membership *= sound / membership.sum(axis=0)
        curves = [curve if j == k else best_curve(data, rng, rows) for j, rows in enumerate(membership)]
        plain = Mixture.start(data, membership, curves, steps=1).refined(data, ROUNDS)
        saved = sum(old.price - new.price for old, new in zip(model.curves, plain.curves, strict=True))
        lost = _fit(model, data, noise) - _fit(plain, data, noise)
        if saved > max(lost - HANDOVER * chances[k, ~stays].sum(), 0):
            return plain
    return model


def _plainer(model: Mixture, k: int, data: Sample, own: Floats, rng: Generator) -> Iterator[Curve]:
    """A line through the `own` rows; then, if the law ends abruptly, a curve through those beside others."""
    slope = np.linalg.norm(model.curves[k].gradient(data.x)[1:], axis=0)
    own = own * (slope <= np.quantile(slope, 1 - STEEPEST, weights=own + 1e-9, method="inverted_cdf"))
    values, beside = model.values(data.x), own * (model.shares(data.terms)[k] < 1 - LEAST_SHARE)
    gaps = np.abs(np.delete(values, k, axis=0) - values[k]).min(axis=0)[beside > 0.5]
    is_abrupt = len(gaps) and np.mean(gaps < np.median(gaps) / 3) < ABRUPT
    for weight in [own, beside] if is_abrupt else [own]:
        old, old_noise = least_squares(model.curves[k], data, weight, 0)
        first = best_curve(data, rng, weight) if weight is beside else Curve.straight(data.x)
        new, noise = least_squares(first, data, weight, 2)
        if new.price + LEAST_LEAP < old.price and noise < LOOSER * old_noise:
            yield new


def _fit(model: Mixture, data: Sample, noise: Floats) -> float:
    """The log likelihood, with each row's `noise` given. Curves that run together count as their mean."""
    values = model.values(data.x)
    own = values[model.chances(data).argmax(axis=0), np.arange(len(data))]
    together = np.abs(values - own) < 2 * model.noise.max()
    error = data.y - np.average(values, axis=0, weights=together * model.shares(data.terms))
    return log_student(error, noise, TAIL).sum()
