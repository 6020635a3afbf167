"""Where two curves meet, do they cross or touch? EM cannot change its mind about that, so offer it the choice."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import places
from lossbook.inputs import Floats

MOST_REGIONS = 10


def swaps(model: Mixture, pair: tuple[int, int], data: Sample) -> Iterator[np.ndarray]:
    """Yield masks of rows on which the two branches might better trade places.

    The places where the curves meet cut the domain into regions. Two choices of regions are proposed: the one
    that makes the gap between the curves smoothest, and the one that gives one branch the majority in all.
    """
    a, b = pair
    gap = (model.curves[a](data.x) - model.curves[b](data.x)).astype(float)
    points, membership = places(model, data), model.membership(data)
    region = _regions(points, gap, model, pair)
    n_regions = region.max() + 1
    if n_regions < 2:
        return
    inside = np.flatnonzero(region >= 0)
    lead = np.bincount(region[inside], (membership[a] - membership[b])[inside])
    nearest = region[inside[KDTree(points[inside]).query(points)[1]]]
    few = inside[:200]
    smoothest = _smoothest_signs(points[few], gap[few, None] * (region[few, None] == np.arange(n_regions)))
    by_majority = np.where(lead**2 > 4 * np.bincount(region[inside]), lead * lead[0] < 0, smoothest < 0)
    for flipped in np.unique([smoothest < 0, by_majority], axis=0):
        if flipped.any():
            yield flipped[nearest]


def _regions(points: Floats, gap: Floats, model: Mixture, pair: tuple[int, int]) -> np.ndarray:
    """Number the connected regions in which the gap is wide and of one sign, largest first; -1 elsewhere."""
    wide = np.abs(gap) > max(1.2 * model.noise[list(pair)].sum(), 0.25 * np.quantile(np.abs(gap), 0.9))
    side = np.sign(gap) * wide
    _, neighbours = KDTree(points).query(points, k=min(len(points), 12 if points.shape[1] == 1 else 6))
    row, column = np.nonzero(wide[:, None] & (side[neighbours] == side[:, None]))
    graph = coo_array((np.ones(len(row)), (row, neighbours[row, column])), shape=(len(gap), len(gap)))
    _, component = connected_components(graph, directed=False)
    sizes = np.bincount(component)
    largest = np.argsort(-sizes, kind="stable")[: min(MOST_REGIONS, np.sum(sizes >= 5 + len(gap) / 200))]
    number = np.full(len(sizes), -1)
    number[largest] = np.arange(len(largest))
    return number[component]


def _smoothest_signs(points: Floats, pieces: Floats) -> Floats:
    """The signs s for which `pieces @ s` is likeliest under a Gaussian process; the first is +1."""
    signs = np.array([(1, *rest) for rest in product((1, -1), repeat=pieces.shape[1] - 1)])
    distance, scores = cdist(points, points), []
    for length in (0.3, 0.7, 1.5, 3.0):
        kernel = np.exp(-((distance / length) ** 2) / 2) + 2e-3 * np.eye(len(points))
        factor = np.linalg.cholesky(kernel)
        roughness = np.sum((solve_triangular(factor, pieces, lower=True) @ signs.T) ** 2, axis=0)
        scores.append(len(points) / 2 * np.log(roughness + 1e-12) + np.log(factor.diagonal()).sum())
    return signs[np.min(scores, axis=0).argmin()]
