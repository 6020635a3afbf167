"""Slipped decimal points and other units: targets that are a power of ten times what a law gives."""

import numpy as np
from scipy.stats import mannwhitneyu

from lossbook.branches.fitted import Branches
from lossbook.branches.mixture import LEAST_NOISE, nearest
from lossbook.branches.valley import LEAST_SHARE
from lossbook.inputs import Floats
from lossbook.weighting.ratios import DECADE, NEAR_OFF, in_logs, logs_of, spans_decades
from lossbook.weighting.rounds import CORRUPT, MIN_ROWS

SD_PER_MEDIAN = 1.48  # Gaussian noise's standard deviation over its median size
SLIP_REACH = 3.5  # once mended, a slip lies within this many noise scales of its law,
SLIP_ERROR = 0.5  # and within this share of its value for each decade, or any small number would pass
SLIPPED_SHARE = 0.7  # a branch is a slip if one factor brings this share of its rows within reach,
OFF_CENTRE = 0.5  # if their middle is within this much of the noise, besides what chance allows,
SLIP_NOISE = 0.25  # if they then scatter by this much of the noise, which a flat tariff does not,
OWN_CURVE = 3  # and if their own curve is not this many times as close to them, as a law's would be.
FEW_ROWS = 15  # a curve follows few rows too closely: here that factor doubles, and below it is void
# One loose law, whose noise is this share of its values, can be a tenth of another by chance. Slips strike
# rows at random, so such a branch is a law if its features differ from the other rows' at this p-value.
LOOSE, OTHER_ROWS = 0.1, 0.001
TARIFF_ROWS, TARIFF_SHARE = 10, 0.1  # one repeated value is a flat tariff from so many rows, or this share
BANDS, BAND_ROWS = 8, 25  # noise is measured in up to so many bands of a law's values, each of so many rows


def slips(found: Branches, X: Floats, y: Floats, sound: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The power of ten by which each y is off a branch, NaN if none; and that branch."""
    values, noise = _local(found, X, y, found.members(X, y) & sound)
    factor, noise = _nearest_power(y, values), np.maximum(noise, found.noises(X))
    fits = _fit_once_mended(y, factor, values, noise)
    branch = np.where(fits, np.abs(y / factor - values) / noise, np.inf).argmin(axis=0)
    return np.where(fits, factor, np.nan)[branch, np.arange(len(y))], branch


def slips_in_logs(X: Floats, y: Floats, rng: np.random.Generator) -> np.ndarray:
    """Find the slips that a mixture would take for sound, as its noise is even and its curves can bend.

    These are the slips of a target that spans decades, and a few that tower over all other targets.
    """
    top = np.quantile(y, 0.9)
    few_tower = y.min() >= 0 and top > 0 and 0 < np.sum(y > np.exp(NEAR_OFF) * top) < FEW_ROWS
    if len(y) < MIN_ROWS or not (few_tower or spans_decades(y)):
        return np.zeros(len(y), bool)
    odds, error, scale = in_logs(X, logs_of(y), rng)
    decades, corrupt = np.round(error / DECADE), odds > CORRUPT
    mended = (error - DECADE * decades) / (SD_PER_MEDIAN * scale)
    slipped = corrupt & (decades != 0) & (np.abs(mended) < SLIP_REACH) & (y > 0)
    are_most = slipped.any() and slipped.sum() >= SLIPPED_SHARE * corrupt.sum()
    return slipped & (are_most and _is_centred(mended[slipped]) and np.median(scale) < SLIP_ERROR / 2)


def in_slipped_branch(found: Branches, X: Floats, y: Floats, kept: np.ndarray) -> np.ndarray:
    """Which of the `kept` rows make up a branch that is only a larger one with the decimal point moved?"""
    members, slipped = found.members(X, y) & kept, np.zeros(len(y), bool)
    values, noise = _local(found, X, y, members)
    present = found.shares(X) > LEAST_SHARE
    for k in range(1, len(values)):
        # Where a law comes close to 0, so do its slips, and their branch takes in sound rows.
        rows = members[k] & np.all(np.abs(y - values[:k]) > SLIP_REACH * noise[:k], axis=0)
        rows &= (y != 0) & present[:k].any(axis=0)  # the other rows cannot show a slip
        own_noise = SD_PER_MEDIAN * np.median(np.abs(y - values[k])[rows]) if rows.any() else 0
        least = LEAST_NOISE * float(np.median(found.units.step(y)))
        if not rows.any() or not _is_slipped(y[rows], values[:k, rows], noise[:k, rows], own_noise, least):
            continue
        is_loose = np.all(noise[:k, rows].mean(axis=1) > LOOSE * np.abs(values[:k, rows]).mean(axis=1))
        if not is_loose or not _lie_elsewhere(X, members[k]):
            slipped |= rows
    return slipped


def stuck(found: Branches, X: Floats, y: Floats, kept: np.ndarray) -> np.ndarray:
    """Which of the `kept` rows make up a branch that is only a few copies of one wrong value?"""
    members, rare = found.members(X, y) & kept, min(TARIFF_ROWS, TARIFF_SHARE * len(y))
    values = [y[rows][0] for rows in members if 0 < rows.sum() < rare and np.ptp(y[rows]) == 0]
    return np.isin(y, values) & (found.labels(X, y)[0] > 0) & kept


def _lie_elsewhere(X: Floats, rows: np.ndarray) -> bool:
    return bool(mannwhitneyu(X[rows], X[~rows]).pvalue.min() * X.shape[1] < OTHER_ROWS)


def _local(found: Branches, X: Floats, y: Floats, members: np.ndarray) -> tuple[Floats, Floats]:
    """Each branch's value at every row, and the noise of its `members`, which may grow with the value."""
    values = found.values(X)
    noise = np.full(values.shape, 1e-300)  # the mixture's own has a floor, too high if the slips are far away
    for k, rows in enumerate(map(np.flatnonzero, members)):
        if len(rows):
            count = np.clip(len(rows) // BAND_ROWS, 1, BANDS)
            bands = np.array_split(rows[np.argsort(values[k, rows])], count)
            levels = [np.median(values[k, band]) for band in bands]
            sizes = [np.median(np.abs(y[band] - values[k, band])) for band in bands]
            noise[k] += SD_PER_MEDIAN * np.interp(values[k], levels, sizes)
    return values, noise


def _is_slipped(y: Floats, values: Floats, noise: Floats, own_noise: float, least: float) -> bool:
    """`values` and `noise` are the larger branches'. Their curves are exact only to the `least` noise."""
    for factor in set(np.quantile(_nearest_power(y, values), 0.5, axis=1, method="lower")) - {1}:
        z = nearest((y / factor - values) / noise)
        scatters = np.median(np.abs(z - np.median(z))) > SLIP_NOISE
        miss = SD_PER_MEDIAN * np.median(np.abs(y - factor * values).min(axis=0))
        own_miss = max((1 + FEW_ROWS / len(y)) * own_noise, factor * least)
        close = len(y) < FEW_ROWS or miss < OWN_CURVE * own_miss
        fits = np.mean(_fit_once_mended(y, factor, values, noise).any(axis=0)) >= SLIPPED_SHARE
        if fits and scatters and _is_centred(z) and close:
            return True
    return False


def _fit_once_mended(y: Floats, factor: Floats, values: Floats, noise: Floats) -> np.ndarray:
    """Never for a factor of 1."""
    leeway = SLIP_ERROR * np.abs(values * np.log10(factor))
    return np.abs(y / factor - values) < np.minimum(SLIP_REACH * noise, leeway)


def _is_centred(z: Floats) -> bool:
    """Do these mended errors, in noise scales, lie around their law? One a few times larger would not."""
    return bool(abs(np.median(z)) < OFF_CENTRE + SLIP_REACH / np.sqrt(len(z)))


def _nearest_power(y: Floats, values: Floats) -> Floats:
    """The power of ten nearest to y / values; 1 where they differ in sign or one is 0."""
    ratio = np.divide(y, values, out=np.ones_like(values), where=np.sign(y) * np.sign(values) > 0)
    return np.power(10.0, np.round(np.log10(ratio)))
