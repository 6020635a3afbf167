"""Where two curves meet, do they cross or touch? EM cannot change its mind, so offer it the choice."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.smoothness import entropy, readings
from lossbook.branches.valley import LEAST_SHARE, apart, places
from lossbook.inputs import Floats

MOST_REGIONS = 10
GAUGE_ROWS = 400  # smoothness is judged on this many rows; on twice as many with several features
VOTE = 3.0  # the weight of smoothness against a network's evidence, which varies by start
TIE = 6.0  # a smaller difference in the evidence leaves the choice open
LEAST_CLEAR = 20  # rows where the curves are apart, beyond a twentieth of all: fewer cannot show a crossing
LEAP = 20  # curves changed order without meeting if this many reversed rows come to each row where they meet
NEVER_MEET = 2, 0.4  # the least gap of curves that never meet, over their summed noise and their widest gap
SAME_READING = 0.06  # a swap of less than this share of the rows, or of all but this, changes nothing


def swaps(model: Mixture, pair: tuple[int, int], data: Sample) -> Iterator[tuple[np.ndarray, float]]:
    """Yield masks of rows on which the two branches might better trade places, each with its head start."""
    values = model.values(data.x)
    laws, noise = values[list(pair)].astype(float), model.noise[list(pair)]
    in_first, in_second = model.membership(data)[list(pair)]
    both = model.shares(data.terms)[list(pair)].min(axis=0) > LEAST_SHARE
    few = np.flatnonzero(both & (in_first + in_second > 0.5))[: GAUGE_ROWS * min(len(data.x) - 1, 2)]
    gap = (laws[0] - laws[1]) / model.noises(data)[list(pair)].sum(axis=0)  # in the two laws' summed noise
    clear = both & apart(model, pair, data, values)
    if clear[few].sum() < LEAST_CLEAR + len(few) / 20:
        return  # the curves are nowhere apart

    # Curves can change order without meeting, from one category to the next. Smoothness cannot judge that,
    # so we prefer laws that keep their order, even at the price of shares that vary.
    reversed_rows = gap * gap[clear].sum() < 0
    if np.sum(reversed_rows & clear) > LEAP * np.sum(both & ~clear):
        yield reversed_rows, TIE + len(data.terms) * np.log(len(data)) / 2
    if np.abs(gap[both]).min() > np.max(np.multiply(NEVER_MEET, [1, np.abs(gap[both]).max()])):
        return  # they never meet

    points = places(model, data)
    nearest = KDTree(points[few]).query(points)[1]
    region = _regions(points[few], gap[few])
    if region.max() == 0:
        return
    lead = (in_first - in_second) * clear
    by_majority = np.where(np.bincount(region[nearest], lead) * lead.sum() < 0, -1, 1)
    every = [(1, *rest) for rest in product((1, -1), repeat=region.max())]
    signs = np.array([every[0], by_majority, *every[1:]], np.float32).T[region]
    halves, evidence = readings(points[few], data.y[few], laws[:, few], signs, float(np.mean(noise**2)))
    flips = halves[nearest].T * gap < 0

    # The rows beyond those few still speak for a reading in which one branch keeps the majority.
    lead[few] = 0
    if (count := np.abs(lead).sum()) > 1:
        evidence = evidence - count * entropy(np.clip((1 + (1 - 2 * flips) @ lead / count) / 2, 0, 1))

    weight = np.abs(gap) * clear
    differs = np.abs(flips @ weight / weight.sum() - 0.5) < 0.5 - SAME_READING
    best = np.where(differs, evidence, -np.inf).argmax()
    gain = VOTE * (evidence[best] - evidence[~differs].max(initial=evidence[0]))
    if differs[best] and gain > -TIE:
        yield flips[best], float(gain) - TIE


def _regions(points: Floats, gap: Floats) -> np.ndarray:
    """Number the hills of |gap|: rows climb from neighbour to neighbour, never across a change of sign."""
    _, neighbours = KDTree(points).query(points, k=8)
    neighbours[:, 0] = np.arange(len(gap))  # among equal points, a row need not be its own nearest
    top = neighbours[np.arange(len(gap)), (gap[neighbours] * np.sign(gap)[:, None]).argmax(axis=1)]
    for _ in range(10):
        top = top[top]
    bulk = np.bincount(top, gap**2 * (np.abs(gap) >= 1))
    largest = np.argsort(-bulk, kind="stable")[: min(np.count_nonzero(bulk), MOST_REGIONS)]
    hill, counted = (top[:, None] == largest).argmax(axis=1), np.isin(top, largest)
    return hill[counted][KDTree(points[counted]).query(points)[1]]  # small hills join their neighbours
