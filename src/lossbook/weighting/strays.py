"""Wrong features: values that lie far from the others, in rows whose target does not follow them there."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import linregress, rankdata
from sklearn.linear_model import LinearRegression

from lossbook.inputs import Floats
from lossbook.weighting.guesses import spread
from lossbook.weighting.lines import NEIGHBOURS, ROWS_PER_TERM, wary_line
from lossbook.weighting.ratios import have_logs
from lossbook.weighting.rounds import AGREEING, AGREEING_SHARE, TIGHT

LEAST_USUAL = 15  # fewer rows do not show a feature's range
LONELY_ROWS = 5  # more rows than this beyond a gap are a group, which may be the law there
STRAY_STEPS = 4  # from the median to the top tenth is one; Gaussian values never go four (5 sd)
NOTABLE = 2  # standard deviations of the target: a feature that asks for less cannot tilt a line much
FOLLOWED = 0.25  # a true extreme goes this part of the way that a line asks, even if its law flattens
CHANCE = 3  # standard deviations
GAP = 0.1  # of the other rows' range
LEAST_HIDDEN = 4  # fewer rows do not show how their targets scatter
ASIDE = 1.5  # a feature's standard deviations from its mean: the end of an even range is just beyond
PLAIN = 2  # times the noise: the effect of a feature whose values do not even look like codes
CONTRARY = 3  # times the error that nine in ten rows stay within: five standard deviations
LEAST_CONTRARY = np.log(2)  # a smaller step may be a minimum fee or a discount


def stray_cells(X: Floats, y: Floats) -> np.ndarray:
    """Which features are wrong? Lone ones show by their size, as it is or in logs; groups by scatter."""
    if len(y) <= LEAST_USUAL:
        return np.zeros(X.shape, bool)
    stray = far_rows(X, y)[0]
    rest = ~stray.any(axis=1)
    stray[rest] = _groups(X[rest], y[rest])
    if (rest := ~stray.any(axis=1) & have_logs(y)).sum() > LEAST_USUAL:
        stray[rest] = _contrary(*_in_logs(X[rest], y[rest]))
        # With the rows found so far: they may be the outer part of a group.
        stray[have_logs(y)] |= _groups(*_in_logs(X[have_logs(y)], y[have_logs(y)]))
    return stray


def _in_logs(X: Floats, y: Floats) -> tuple[Floats, Floats]:
    return np.column_stack([_logs_if_an_amount(feature) for feature in X.T]), np.log(np.abs(y))


def _groups(X: Floats, y: Floats) -> np.ndarray:
    """Which cells lie together beyond a gap, in rows whose targets are ordinary?"""
    stray, rest = np.zeros(X.shape, bool), np.ones(len(y), bool)
    for position, way in product(range(X.shape[1]), (1, -1)):
        apart = _beyond_gap(way * X[:, position], rest)
        if hides_values(X, y, position, apart, rest & ~apart, PLAIN):
            stray[apart, position], rest[apart] = True, False
    return stray


def hides_values(
    X: Floats, y: Floats, position: int, coded: np.ndarray, usual: np.ndarray, telling: float
) -> bool:
    """Do the coded rows' targets lie and scatter as if the feature had ordinary but unknown values?

    A true value, or a category such as "never", has a level of its own and only the usual noise around it.
    Among the `usual` rows, the feature's effect must be `telling` times the noise.
    """
    if coded.sum() < LEAST_HIDDEN or usual.sum() < LEAST_USUAL + X.shape[1]:
        return False
    ordinary = X[usual, position]
    # A value near the ordinary ones, as 0 is in a long-tailed feature, is no code.
    if not 0 < ASIDE * ordinary.std() < np.abs(X[coded, position] - ordinary.mean()).min():
        return False
    tame, blind = _tamed(y, coded | usual), X.copy()
    line = LinearRegression().fit(X[usual], tame[usual])
    blind[:, position] = ordinary.mean()
    error, noise = (tame - line.predict(blind))[coded], np.std((tame - line.predict(X))[usual])
    effect = abs(line.coef_[position]) * ordinary.std()
    scatters = error.var() > noise**2 + (effect / 2) ** 2
    return bool(effect > telling * noise and scatters and abs(error.mean()) < effect)


def _tamed(y: Floats, rows: np.ndarray | slice = np.s_[:]) -> Floats:
    """So that no wrong target among these `rows` can tilt a line."""
    return y.clip(*np.quantile(y[rows], [0.05, 0.95]))


def _beyond_gap(values: Floats, rows: np.ndarray) -> np.ndarray:
    """Which of these `rows` lie above the widest gap in the top quarter, if that is no ordinary step?"""
    levels, counts = np.unique(values[rows], return_counts=True)
    gaps = np.diff(levels, append=levels[-1])
    last = np.argmax(gaps * (counts.cumsum() >= 0.75 * rows.sum()))
    is_wide = gaps[last] > max(GAP * (levels[last] - levels[0]), np.median(gaps))
    return rows & (values > levels[last]) & is_wide


def far_rows(X: Floats, y: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows so far out that they would tilt a line: the wrong cells, and the rows that follow a bend.

    A cell is wrong if the target follows neither the line nor a bend.
    """
    far, bent = _far_above(X) | _far_above(-X), np.zeros(len(y), bool)
    usual = ~far.any(axis=1)
    if usual.all() or usual.sum() < LEAST_USUAL:
        return np.zeros_like(far), bent
    edge, tame = X.clip(X[usual].min(axis=0), X[usual].max(axis=0)), _tamed(y)
    line = LinearRegression().fit(X[usual], tame[usual])
    pulls, error = (X - edge) * line.coef_, y - line.predict(edge)
    pull, notable = pulls.sum(axis=1), NOTABLE * tame.std()
    is_strongest = np.abs(pulls).argmax(axis=1, keepdims=True) == np.arange(X.shape[1])
    tilting = is_strongest & (np.abs(pull) > notable)[:, None]
    # A wrong feature leaves its target ordinary, so one that has left the edge's noise has followed too.
    enough = np.minimum(FOLLOWED * np.abs(pull), min(notable, CHANCE * error[usual].std()))
    followed = error * np.sign(pull) > enough
    if X.min() > 0 and y.min() > 0:  # a line misjudges a product, such as many items at a low price
        at_edge, beyond = _line_at(np.log(edge), np.log(X), np.log(y), usual)
        followed |= np.abs(np.log(y) - beyond) < FOLLOWED * np.abs(beyond - at_edge)
    for position, way in product(np.flatnonzero(tilting.any(axis=0)), (1, -1)):
        rows, effect = tilting[:, position] & (way * pull > 0), way * line.coef_[position] * edge[:, position]
        onward = rows & _follow_bend(effect, effect + way * error, usual)
        if onward.sum() >= AGREEING_SHARE * rows.sum():  # wrong features would strike any target
            bent |= onward & (np.abs(error) < np.abs(pull) + notable)
    return tilting & ~(followed | bent)[:, None], bent


def _follow_bend(x: Floats, y: Floats, usual: np.ndarray) -> np.ndarray:
    """Which targets go on as the law ends, if it flattens or turns as x grows? Its overall slope is 1."""
    last = usual & (x >= np.quantile(x[usual], 0.75))
    if np.ptp(x[last]) == 0:
        return np.zeros(len(y), bool)
    end = linregress(x[last], y[last])
    error, doubt = y - end.intercept - end.slope * x, CHANCE * end.stderr
    onward = -error if end.slope < -doubt else error
    flattens = end.slope < 1 - doubt and arches(x[usual], y[usual])  # a few wrong rows can tilt its end
    return flattens & (onward > -CHANCE * error[last].std())


def arches(line: Floats, y: Floats) -> bool:
    """Do the targets lie below their line at both ends, as if the law levels off?"""
    outward, error = rankdata([np.abs(line - line.mean()), y - line], axis=1) / (len(y) + 1) - 0.5
    return bool(outward @ error < -CHANCE * np.sqrt(len(y)) / 12)  # such ranks have a variance of 1/12


def _logs_if_an_amount(values: Floats) -> Floats:
    """An amount is positive in all but a few rows. Those go a decade below the others."""
    positive = values[values > 0]
    return np.log(values.clip(positive.min() / 10)) if len(values) - len(positive) <= LONELY_ROWS else values


def _far_above(X: Floats) -> np.ndarray:
    """Which values lie STRAY_STEPS above their column's median? Steps grow as a log-normal column's would.

    For a few values, one step less will do beyond a gap that is as wide as the range of all other values.
    """
    low, middle, high = np.quantile(X, [0.1, 0.5, 0.9], axis=0)
    growth = ((high - middle) / np.where(low < middle, middle - low, np.inf)).clip(1, 1e6)
    near, far = middle + (high - middle) * np.cumsum(growth ** np.c_[:STRAY_STEPS], axis=0)[-2:]
    top = np.where(near < X, middle, X).max(axis=0)
    gap = np.where(near < X, X, np.inf).min(axis=0) - top
    is_alone = (near < X) & (gap > top - X.min(axis=0)) & (np.sum(near < X, axis=0) <= LONELY_ROWS)
    return ((far < X) | is_alone) & (low < middle) & (middle < high)


def _contrary(X: Floats, y: Floats) -> np.ndarray:
    """Which cells lie alone beyond a gap, in rows whose target lies the other way? X and y are in logs."""
    edge = np.column_stack(
        [column.clip(-_last_before_gap(-column), _last_before_gap(column)) for column in X.T]
    )
    lonely = edge != X
    usual = ~lonely.any(axis=1)
    if usual.all() or usual.sum() < ROWS_PER_TERM * (X.shape[1] + 1):
        return np.zeros_like(lonely)
    at_edge, beyond = _line_at(edge, X, y, usual)
    miss, pull = np.abs(y - at_edge), beyond - at_edge
    noise = np.full(len(y), np.quantile(miss[usual], 0.9))
    # Where the law bends away from the line, most rows before the gap show it. One or two may be wrong too.
    near = miss[usual][KDTree(X[usual]).query(edge[~usual], k=NEIGHBOURS)[1]]
    bend = np.minimum(near.max(axis=1), CONTRARY * np.median(near, axis=1))
    noise[~usual] = np.maximum(noise[~usual], bend)
    is_contrary = (at_edge - y) * np.sign(pull) > np.maximum(CONTRARY * noise, LEAST_CONTRARY)
    is_tight = np.median(miss) < TIGHT * spread(y)
    wrong = is_contrary & (np.abs(pull) > noise) & is_tight
    # Wrong features strike any target. Rows that agree on theirs, such as a base charge, show the law.
    agree = wrong.sum() >= AGREEING and np.ptp(y[wrong]) < CONTRARY * noise.min()
    return lonely & (wrong & (not agree))[:, None]


def _last_before_gap(values: Floats) -> float:
    """The largest value, but for a few beyond a gap."""
    ordered = np.sort(values)
    top = ordered[-LONELY_ROWS - 1 :]
    inner = top[0] - ordered[: LONELY_ROWS + 1].max()
    return float(top[np.argmax(np.diff(top, append=np.inf) > GAP * inner)] if inner > 0 else top[-1])


def _line_at(edge: Floats, X: Floats, y: Floats, usual: np.ndarray) -> list[Floats]:
    """The `usual` rows' line, at each row's features when pulled in to their `edge`, and as they are."""
    return np.split(wary_line(np.vstack([edge, X]), np.r_[y, y], np.r_[usual, np.zeros_like(usual)]), 2)
