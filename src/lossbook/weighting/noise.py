"""Is an error noise or corruption? Noise thins out steadily, however slowly. Corruption is a heap beyond.

The errors above and below the centre are fitted apart, so skew does not matter. Each side is fitted twice: as
noise with a rare stray, and as noise with a heap of corrupt rows. The heap must clearly fit better to count.
Corruption seldom keeps to one side, so a clear heap on one side speaks against a long tail on the other.
"""

from collections.abc import Callable
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from scipy import special

from lossbook.inputs import Floats

# Noise has the density (1 + size^power / tail) ^ (-(tail + 1) / power): Student's t for power 2, for power 1
# the generalised Pareto law, which long tails follow, and for power 4 the blunt end of a bounded target.
POWER, TAIL = np.array([(4, 30), (2, 30), (2, 8), (2, 4), (1, 30), (1, 5), (1, 2.5), (1, 1.5)]).T[:, :, None]
COST = np.array([5, 0, 2, 4, 1, 2, 2, 2])  # in log likelihood, for any shape but the nearly Gaussian one
LENGTH = np.array([0, 0, 1, 2, 1, 2, 3, 4])  # the tail's further cost for each corrupt row on the other side
BLUNT = POWER[:, 0] > 2  # Gaussian noise can look so, less its extremes: no row is convicted by that alone
CLEAR = 5  # in log likelihood: odds of 150 to 1 that the table has corrupt rows
HEAP_COST = 3  # for its three parameters
COST_PER_ROW = 0.1, 0.2  # a heap gains this much from any ill-fitting tail: beside a symmetric, a skewed bulk
UNSKEWED_COST = 6  # a long tail seldom comes without a skewed bulk
LEANING = 1.4  # see `_leans`: Gaussian noise has 1, with a tenth corrupt 1.2, and exponential noise 3
NEAREST_HEAP, USUAL_HEAP = 4, 6.6  # in mean deviations of the target: anything nearer is its ordinary range
PRIOR_ROWS = 3  # imagined rows at USUAL_HEAP, so that a heap cannot shrink onto one or two real ones
TIGHTEST_HEAP = 0.3  # the least spread of its logs, for the same reason
STRAYS = 0.1  # the corrupt rows expected on one side of a table without a heap
MOST_CORRUPT = 0.6  # of one side, or the heap would be the law
NARROWEST = 0.5  # of the scale that the other rows expect, so that noise cannot collapse onto tied rows
ROUNDS, POINTS = 6, 250


class _Fit(NamedTuple):
    """One side's fits, one for each shape of noise."""

    score: Floats  # log likelihood, less the costs
    corrupt: Floats  # how many rows
    odds: Callable[[np.intp], Floats]  # of every row, under a given shape


def log_odds(error: Floats, scale: Floats, trust: Floats, deviation: float) -> Floats:
    """Return each row's log odds of being corrupt. `trust` is a first guess; `deviation` is the target's."""
    z = error / scale
    z -= np.quantile(z, 0.5, weights=trust, method="inverted_cdf")
    sides = [side for side in (z > 0, z < 0) if side.any()]
    fits, gains, counts = [], [], []
    for side in sides:
        leans = _leans(z * np.sign(z[side].sum()))
        costs = COST + UNSKEWED_COST * (POWER[:, 0] == 1) * (not leans)
        rows = np.abs(z[side]) + 1e-6, scale[side] / deviation, trust[side]
        plain, heap = _fit(*rows, costs, heap=False), _fit(*rows, costs + HEAP_COST, heap=True)
        doubted = heap.score - COST_PER_ROW[int(leans)] * heap.corrupt
        fits.append((plain, heap, doubted))
        gains.append(doubted.max() - plain.score.max())
        counts.append(heap.corrupt[doubted.argmax()])
    odds = np.full(len(z), -np.inf)
    for side, (plain, heap, doubted), gain, count in zip(sides, fits, gains, counts, strict=True):
        if sum(gains) > CLEAR:
            odds[side] = heap.odds(np.argmax(heap.score - LENGTH * (sum(counts) - count)))
        else:
            fit, score = (heap, doubted) if max(gain, sum(gains)) > 0 else (plain, plain.score)
            odds[side] = fit.odds(np.argmax(np.where(BLUNT, -np.inf, score)))
    return odds


def log_student(residuals: Floats, noise: Floats, tail: float) -> Floats:
    """Log density of Student's t with scale `noise` and `tail` degrees of freedom."""
    peak = lgamma((tail + 1) / 2) - lgamma(tail / 2) - log(tail * pi) / 2
    return peak - np.log(noise) - (tail + 1) / 2 * np.log1p((residuals / noise) ** 2 / tail)


def _leans(z: Floats) -> bool:
    """Is the bulk skewed upwards? Its quantiles lie equally far apart if Gaussian, and below any heap."""
    low, middle, high = np.quantile(z, [0.05, 0.314, 0.75])
    return bool(high - middle > LEANING * (middle - low))


def _fit(sizes: Floats, scale: Floats, trust: Floats, costs: Floats, heap: bool) -> _Fit:
    """Fit one side by expectation-maximisation, with every shape of noise at once."""
    # The largest errors are taken one by one; ever more of the smaller ones are stood for by one of them.
    edges = np.unique(np.geomspace(1, len(sizes) + 1, POINTS).round().astype(int)) - 1
    some, rows = np.argsort(-sizes)[(edges[:-1] + edges[1:]) // 2], np.diff(edges)[:, None]
    logs = np.log(sizes * scale / USUAL_HEAP)

    def densities(which: np.ndarray | slice, k: np.intp | slice) -> tuple[Floats, Floats]:
        power, tail, away = POWER[k], TAIL[k], logs[which] - centre[k]
        noise = -(tail + 1) / power * np.log1p(sizes[which] ** power / (width[k] * tail))
        noise += np.log(power * (1 - rate[k]) / special.beta(1 / power, tail / power))
        # The logs of corrupt errors have a long tail outwards, but hardly any back into the noise.
        corrupt = np.where(away < 0, log_student(away, spread[k], 30), log_student(away, spread[k], 4))
        return noise - np.log(width[k] * tail) / power, corrupt + np.log(rate[k] / sizes[which])

    powered = sizes[some] ** POWER
    pull = sound = trust[some] * np.ones_like(POWER)
    for _ in range(ROUNDS):
        bad = (1 - sound) * heap
        count = bad @ rows
        rate = np.minimum((count + STRAYS) / len(sizes), MOST_CORRUPT)
        centre = np.maximum(bad * logs[some] @ rows / (count + PRIOR_ROWS), log(NEAREST_HEAP / USUAL_HEAP))
        squares = bad * (logs[some] - centre) ** 2 @ rows
        spread = np.sqrt((squares + PRIOR_ROWS) / (count + PRIOR_ROWS)).clip(TIGHTEST_HEAP)
        width = np.maximum(pull * powered @ rows / (sound @ rows + 1e-9), NARROWEST**POWER)
        noise, corrupt = densities(some, slice(None))
        sound = special.expit(noise - corrupt)
        pull = sound * (TAIL + 1) / (TAIL + powered / width)
    score = (np.logaddexp(noise, corrupt) @ rows)[:, 0] - costs
    return _Fit(score, count[:, 0], lambda k: -np.subtract(*densities(slice(None), k)))
