"""Is a target of 0 a true nothing, as on a closed day, or a reading that failed?"""

import numpy as np

from lossbook.inputs import Floats
from lossbook.weighting.guesses import Others, spread
from lossbook.weighting.lines import wary_line
from lossbook.weighting.rounds import AGREEING
from lossbook.weighting.strays import GAP, LEAST_USUAL, arches
from lossbook.weighting.ties import piled

STEADY = 0.02  # of its size: a feature that varies less, as air pressure does, shows nothing of the law at 0
HALFWAY = 0.5  # of its usual level: a law that falls so far may well end at 0
CLEAR_OF_ZERO = 5  # standard deviations of the neighbours' targets: their noise does not reach 0
MOSTLY = 0.5  # the law is 0 where this share of the neighbours is; it is tight if this share is clear of 0
MOST_FAILED = 0.15  # of the rows where the law is clear of 0: more zeros there are a law of their own
AS_WELL = 1.1  # times the line's errors: a product that fits so well may be the law
FEW_LONE = 0.25  # of the zeros: if more lie amid other values, the features do not explain the zeros


def explained_zeros(X: Floats, y: Floats) -> np.ndarray:
    """Which targets may be 0 because of a feature, as the price of no items is? A code strikes anywhere."""
    return _own_zeros(X, y).any(axis=1) | _past_threshold(X, y)


def true_zeros(X: Floats, y: Floats) -> np.ndarray:
    """Which zeros belong to the law? It falls to 0 with a feature, or ends there at a threshold."""
    rows = _own_zeros(X, y).any(axis=1)
    return rows & (abs(_law_at(X, y, rows)) < HALFWAY) | _past_threshold(X, y)


def blank_cells(X: Floats, y: Floats) -> np.ndarray:
    """Which features' zeros stand for nothing? A logger's dropout leaves them, as do formulas over no input.

    The target is 0, and so are two features that otherwise stay clear of 0. But the law stays away from 0.
    """
    if not (cells := _own_zeros(X, y)).any():
        return cells
    least, size = np.quantile(np.abs(X[y != 0]), [0, 0.5], axis=0)
    cells &= (least > GAP * size) & (np.ptp(X[y != 0], axis=0) > 0)  # a switch is no measure
    rows = cells.sum(axis=1) > 1
    return cells & rows[:, None] & (abs(_law_at(X, y, rows)) >= HALFWAY)


def lone_zeros(X: Floats, y: Floats) -> np.ndarray:
    """Which zeros lie amid targets far from 0, although the features explain the others, as night does?

    The judge leaves out a pile of zeros, so it cannot find these.
    """
    zero = y == 0
    if np.sum(~zero) < LEAST_USUAL or not (zero & piled(y)).any():
        return np.zeros(len(y), bool)
    size = (y / spread(y)).clip(-1e20, 1e20)
    others = Others(X, size, np.random.default_rng(0))
    (share,) = others.means(np.ones(len(y)), zero * 1.0)
    mean, square = others.means(1.0 - zero, size, size**2)
    is_clear = (share < MOSTLY) & (mean**2 > CLEAR_OF_ZERO**2 * np.abs(square - mean**2))
    lone = zero & is_clear & ~explained_zeros(X, y)
    is_tight = is_clear[~zero].mean() > MOSTLY and np.mean(share[zero] < MOSTLY) < FEW_LONE
    return lone & (is_tight and lone.sum() < MOST_FAILED * is_clear.sum())


def _own_zeros(X: Floats, y: Floats) -> np.ndarray:
    """Which cells are 0, in a feature that is 0 only where the target is?"""
    return (X == 0) & ~(X[y != 0] == 0).any(axis=0) & y.any()


def _past_threshold(X: Floats, y: Floats) -> np.ndarray:
    """All zeros, if they lie beyond the other rows in a feature other than time, as free shipping does."""
    zero = y == 0
    if not AGREEING <= zero.sum() < len(y):
        return np.zeros(len(y), bool)
    beyond = (X[zero].min(axis=0) > X[~zero].max(axis=0)) | (X[zero].max(axis=0) < X[~zero].min(axis=0))
    steps = np.diff(np.sort(X[:, beyond & X[zero].all(axis=0)], axis=0), axis=0)
    is_clock = steps.min(axis=0) > np.median(steps, axis=0) / 2  # no two rows come closer than its tick
    return zero & (not is_clock.all())


def _law_at(X: Floats, y: Floats, rows: np.ndarray) -> float:
    """The law at these rows of zeros, as a share of its usual level. NaN if there is too little to go by."""
    usual = y != 0
    if not rows.any() or usual.sum() < LEAST_USUAL + X.shape[1]:
        return np.nan
    is_steady = (X[rows] == 0).any(axis=0) & (X[usual].std(axis=0) < STEADY * np.abs(X[usual].mean(axis=0)))
    line = wary_line(X[:, ~is_steady], y, usual)
    line, y = np.array([line, y]) / (line[usual].mean() or np.nan)
    share = float(np.median(line[rows]))
    line, y = line[usual], y[usual]
    if share > 0:  # a law may steepen towards 0, as a drug's does
        return 0 if share < 1 and arches(line, y) else share
    product = X[usual][:, (X[rows] == 0).all(axis=0) & ~is_steady].prod(axis=1)
    misses = np.std([y - product / product.mean(), y - line], axis=1)
    return 0 if arches(-line, -y) or misses[0] < AS_WELL * misses[1] else share
