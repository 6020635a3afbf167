"""Slipped decimal points and other units: targets that are a power of ten times what a law gives."""

import numpy as np
from scipy.stats import mannwhitneyu

from lossbook.branches.fitted import Branches
from lossbook.branches.mixture import nearest
from lossbook.inputs import Floats

SD_PER_MEDIAN = 1.48  # Gaussian noise's standard deviation over its median size
SLIP_REACH = 3.5  # once mended, a slip lies within this many noise scales of its law,
SLIP_ERROR = 0.5  # and within this share of the law's value, or any small number would pass for one
SLIPPED_SHARE = 0.7  # a branch is a slip if one factor brings this share of its rows within reach,
SLIP_NOISE = 0.25  # if they then scatter by this much of the noise, which a flat tariff does not,
OWN_CURVE = 3  # and if their own curve is not this many times as close to them, as a law's would be.
FEW_ROWS = 15  # that factor doubles at this many rows, since a curve follows few rows too closely
# One loose law, whose noise is this share of its values, can be a tenth of another by chance. Slips strike
# rows at random, so such a branch is a law if its features differ from the other rows' at this p-value.
LOOSE, OTHER_ROWS = 0.1, 0.001


def slips(y: Floats, values: Floats, noise: Floats) -> tuple[Floats, np.ndarray]:
    """The power of ten by which each y is off a branch, NaN if none; and that branch."""
    factor = _nearest_power(y, values)
    miss = np.abs(y / factor - values)
    fits = (factor != 1) & (miss < np.minimum(SLIP_REACH * noise[:, None], SLIP_ERROR * np.abs(values)))
    branch = np.where(fits, miss / noise[:, None], np.inf).argmin(axis=0)
    return np.where(fits, factor, np.nan)[branch, np.arange(len(y))], branch


def in_slipped_branch(found: Branches, X: Floats, y: Floats) -> np.ndarray:
    """Which rows make up a branch that is only a larger one with the decimal point moved?"""
    (branch, disowned), values = found.labels(X, y), found.values(X)
    members = (branch == np.arange(len(values))[:, None]) & ~disowned
    # The mixture's own noise has a floor, which is too high if the slips are far away.
    sizes = (np.abs(y - value)[rows] for value, rows in zip(values, members, strict=True))
    noise = np.array([SD_PER_MEDIAN * np.median(size) if size.any() else 1e-300 for size in sizes])[:, None]
    slipped = np.zeros(len(y), bool)
    for k, rows in enumerate(members[1:], start=1):
        if not rows.any() or not _is_slipped(y[rows], values[:k, rows], noise[:k], noise[k, 0]):
            continue
        is_loose = np.all(noise[:k] > LOOSE * np.abs(values[:k, rows]).mean(axis=1, keepdims=True))
        if not (is_loose and mannwhitneyu(X[rows], X[~rows]).pvalue.min() * X.shape[1] < OTHER_ROWS):
            slipped |= rows & np.all(np.abs(y - values[:k]) > SLIP_REACH * noise[:k], axis=0)
    return slipped


def _is_slipped(y: Floats, values: Floats, noise: Floats, own_noise: float) -> bool:
    for factor in set(np.quantile(_nearest_power(y, values), 0.5, axis=1, method="lower")) - {1}:
        z = nearest((y / factor - values) / noise)
        size, bias = np.median(np.abs(z)), abs(np.median(z))
        centred = bias < size * (0.5 + 5 / np.sqrt(len(y)))  # within about three standard errors
        miss = SD_PER_MEDIAN * np.median(np.abs(y - factor * values).min(axis=0))
        close = miss < OWN_CURVE * (1 + FEW_ROWS / len(y)) * own_noise
        if np.mean(np.abs(z) < SLIP_REACH) >= SLIPPED_SHARE and size > SLIP_NOISE and centred and close:
            return True
    return False


def _nearest_power(y: Floats, values: Floats) -> Floats:
    """The power of ten nearest to y / values; 1 where they differ in sign or one is 0."""
    ratio = np.divide(y, values, out=np.ones_like(values), where=np.sign(y) * np.sign(values) > 0)
    return np.power(10.0, np.round(np.log10(ratio)))
