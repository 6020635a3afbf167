"""One verdict for each row. The mixture says which law it is nearest to, and the weights' judge if it is sound."""

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.noise import log_odds
from lossbook.weighting.robust import MIN_ROWS, judge

SD_PER_MEDIAN = 1.48  # Gaussian noise's standard deviation over its median size
SLIP_REACH = 3.5  # once mended, a slip lies within this many noise scales of its law
SLIP_ERROR = 0.5  # and within this share of the law's value, or any small number would pass for one
SLIPPED_SHARE = 0.7  # a branch is a slip if one factor brings this share of its rows within reach,
SLIP_NOISE = 0.25  # and if they scatter by this much of the noise at least, which a flat tariff does not


def suspicions(X: Floats, y: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """Judge the rows of one branch, given their distances from its curve."""
    scale = SD_PER_MEDIAN * np.median(np.abs(error))
    # The largest of n Gaussian errors is near sqrt(2 log n). If none goes well beyond, the curve is enough.
    is_plain = np.abs(error).max() < scale * (np.sqrt(2 * np.log(len(y))) + 1)
    if scale > 0 and (is_plain or len(y) < MIN_ROWS):
        deviation = max(np.median(np.abs(y - np.median(y))), scale)
        return log_odds(error, np.full(len(y), scale), np.ones(len(y)), deviation)
    return judge(X, y, rng)


def scatter(errors: Floats, labels: np.ndarray) -> Floats:
    """Each branch's noise, from its own rows: the mixture's has a floor, which is high if y spans much."""
    own = (np.abs(error[labels == k]) for k, error in enumerate(errors))
    return np.array([SD_PER_MEDIAN * np.median(size) if size.any() else 1e-300 for size in own])


def slips(y: Floats, values: Floats, noise: Floats) -> tuple[Floats, np.ndarray]:
    """The power of ten by which each y is off a law, NaN if none; and that law. `values` is (branches, rows)."""
    factor = _nearest_power(y, values)
    miss = np.abs(y / factor - values)
    fits = (factor != 1) & (miss < np.minimum(SLIP_REACH * noise[:, None], SLIP_ERROR * np.abs(values)))
    law, rows = np.where(fits, miss / noise[:, None], np.inf).argmin(axis=0), np.arange(len(y))
    return np.where(fits, factor, np.nan)[law, rows], law


def is_slipped(y: Floats, values: Floats, noise: Floats) -> bool:
    """Are the rows of a branch just those of other laws, with the decimal point moved?"""
    for factor in set(np.quantile(_nearest_power(y, values), 0.5, axis=1, method="lower")) - {1}:
        z = (y / factor - values) / noise[:, None]
        z = z[np.abs(z).argmin(axis=0), np.arange(len(y))]
        size, bias = np.median(np.abs(z)), abs(np.median(z))
        centred = bias < size * (0.5 + 5 / np.sqrt(len(y)))  # within about three standard errors
        if np.mean(np.abs(z) < SLIP_REACH) >= SLIPPED_SHARE and size > SLIP_NOISE and centred:
            return True
    return False


def _nearest_power(y: Floats, values: Floats) -> Floats:
    """The power of ten nearest to y / values; 1 where they differ in sign or one is 0."""
    ratio = np.divide(y, values, out=np.ones_like(values), where=np.sign(y) * np.sign(values) > 0)
    return 10.0 ** np.round(np.log10(ratio))
