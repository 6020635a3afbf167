"""Where a law ends, its curve is apt to leap across the gap and go on inside another law's rows."""

import numpy as np

from lossbook.branches.curve import Curve
from lossbook.branches.mixture import Mixture, least_squares
from lossbook.branches.sample import Sample
from lossbook.branches.valley import apart
from lossbook.weighting.noise import log_student

LEAST_LEAP = 5.0  # in evidence: bends that cost less than this are too gentle for a leap
LOOSER = 1.5  # times a curve's noise: a line that misses the same rows by more is not worth trying


def without_leap(model: Mixture, k: int, data: Sample) -> Mixture:
    """Replace curve `k` by the line through its rows that are clear of the others, if that fits as well."""
    if not model.curves[k].outer.size:
        return model
    values, chances = model.values(data.x), model.chances(data).clip(1e-6)
    sound, row_noise = model.membership(data).sum(axis=0), model.noise[chances.argmax(axis=0)]
    chances[k] *= np.all([apart(model, (k, j), values) for j in range(len(model)) if j != k], axis=0)
    membership = sound * chances / chances.sum(axis=0)
    line, line_noise = least_squares(Curve.straight(data.x), data, membership[k], 2)
    curve, noise = least_squares(model.curves[k], data, membership[k], 0)
    if curve.price < line.price + LEAST_LEAP or line_noise > LOOSER * noise:
        return model

    def cost(fit: Mixture) -> float:
        """With each row's noise held fixed, or a curve would gain by leaping to where the noise is small."""
        error = data.y - fit.values(data.x)[fit.chances(data).argmax(axis=0), np.arange(len(data))]
        return sum(curve.price for curve in fit.curves) - log_student(error, row_noise, model.tail).sum()

    curves = [*model.curves[:k], line, *model.curves[k + 1 :]]
    plain = Mixture.start(data, membership, curves, steps=1).refined(data, 25)
    return plain if plain.evidence > model.evidence or cost(plain) < cost(model) else model
