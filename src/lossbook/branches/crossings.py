"""Where two curves meet, do they cross or touch? EM cannot change its mind, so offer it the choice."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.linalg import lapack
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import apart, places
from lossbook.inputs import Floats

MOST_REGIONS = 10
MOST_PROPOSALS = 3
MARGIN = 30.0  # in log likelihood: a rougher choice than this is not worth a fit
GAUGE_ROWS = 350  # smoothness is judged on this many rows


def swaps(model: Mixture, pair: tuple[int, int], data: Sample) -> Iterator[tuple[np.ndarray, float]]:
    """Yield masks of rows on which the two branches might better trade places, with the gain in smoothness.

    The places where the curves meet cut the domain into regions. Proposed are the regions that give one
    branch the majority everywhere, and those that make the gap between the curves smoothest.
    """
    values = model.values(data.x)
    first, second = values[list(pair)].astype(float)
    gap, noise = first - second, model.noise[list(pair)]
    in_first, in_second = model.membership(data)[list(pair)]
    few = np.flatnonzero(in_first + in_second > 0.5)[:GAUGE_ROWS]
    clear = apart(model, pair, values)
    if clear[few].sum() < 20 + len(few) / 20 or np.abs(gap).min() > max(
        2 * noise.sum(), 0.4 * np.abs(gap).max()
    ):
        return  # the curves are nowhere apart, or they never meet
    points = places(model, data)
    nearest = KDTree(points[few]).query(points)[1]
    region = _regions(points[few], gap[few], noise.sum())
    if region.max() == 0:
        return
    # The fitted gap is rounded off where the curves meet. The rows' distances from the middle are not.
    measured = np.abs(2 * data.y - first - second) * np.sign(gap)
    costs, signed = _smooth_signings(points[few], measured[few], region, 2 * np.mean(noise**2) ** 0.5)
    flips = signed[nearest].T * gap < 0
    weight = np.abs(gap) * clear

    def differs(rows: np.ndarray, other: np.ndarray | bool) -> np.ndarray:
        return (
            np.abs((rows != other) @ weight / weight.sum() - 0.5) < 0.44
        )  # swapping all rows changes nothing

    region = region[nearest]
    lead = np.bincount(region, (in_first - in_second) * clear)
    sure = lead**2 > 4 * np.bincount(region, (in_first + in_second) * clear)
    by_majority = (sure & (lead * lead[np.abs(lead).argmax()] < 0))[region]
    if differs(by_majority, False):
        yield by_majority, 0.0

    untried = differs(flips, False)
    present = costs[~untried].min(initial=costs.min() + MARGIN)
    for _ in range(MOST_PROPOSALS):
        untried &= costs < costs.min() + MARGIN
        if not untried.any():
            return
        best = np.where(untried, costs, np.inf).argmin()
        yield flips[best], present - costs[best]
        untried &= differs(flips, flips[best])


def _regions(points: Floats, gap: Floats, least: float) -> np.ndarray:
    """Number the hills of |gap|: rows climb from neighbour to neighbour, never across a change of sign."""
    _, neighbours = KDTree(points).query(points, k=8)
    neighbours[:, 0] = np.arange(len(gap))  # among equal points, a row need not be its own nearest
    top = neighbours[np.arange(len(gap)), (gap[neighbours] * np.sign(gap)[:, None]).argmax(axis=1)]
    for _ in range(10):
        top = top[top]
    bulk = np.bincount(top, gap**2 * (np.abs(gap) > least))
    largest = np.argsort(-bulk, kind="stable")[: min(np.count_nonzero(bulk), MOST_REGIONS)]
    hill, counted = (top[:, None] == largest).argmax(axis=1), np.isin(top, largest)
    return hill[counted][KDTree(points[counted]).query(points)[1]]  # small hills join their neighbours


def _smooth_signings(points: Floats, gap: Floats, region: np.ndarray, noise: float) -> tuple[Floats, Floats]:
    """Minus the log likelihood under a Gaussian process of versions of `gap` with other signs, and those."""
    signs = np.array([(1, *rest) for rest in product((1, -1), repeat=region.max())]).T
    pieces = gap[:, None] * (region[:, None] == np.arange(len(signs)))
    squares, size, costs, versions = cdist(points, points, "sqeuclidean"), np.mean(gap**2), [], []
    for length in (0.3, 0.65, 1.4):
        kernel = size * np.exp(-np.minimum(squares / (2 * length**2), 30))
        factor, _ = lapack.dpotrf(kernel + (noise**2 + size / 200) * np.eye(len(gap)), lower=True)
        inverse, _ = lapack.dtrtri(factor, lower=True)
        precision = inverse.T @ inverse
        roughness = np.sum(signs * (pieces.T @ precision @ pieces @ signs), axis=0)
        signed = pieces @ signs[:, np.argsort(roughness)[:32]]
        for _ in range(
            6
        ):  # the regions' borders are rough: let each row take the sign that the others predict
            signed = np.copysign(signed, signed - precision @ signed / precision.diagonal()[:, None])
        costs.append(np.sum(signed * (precision @ signed), axis=0) / 2 + np.log(factor.diagonal()).sum())
        versions.append(signed)
    return np.concatenate(costs), np.hstack(versions)
