"""Are two fitted curves two laws? Only if rows of both occur at the same x, with few rows in between.

A better likelihood is not enough: two curves also fit skewed noise, or a single law with a jump, better than one.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import bdtr

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.inputs import Floats

WINDOW = 0.3  # the height of the three windows, as a fraction of the gap between the curves
LEAST_SHARE = 0.01  # below this a branch counts as absent
LEAST_MINGLING = 0.12


@dataclass(frozen=True)
class Valley:
    """Rows counted in three equally tall windows: on each of two branches, and between them."""

    first: int
    between: int
    second: int

    @property
    def pvalue(self) -> float:
        """If y has one peak, the middle window is at least as likely as one of the outer two."""
        return float(bdtr(self.between, self.between + min(self.first, self.second), 0.5))


def count_valley(model: Mixture, pair: tuple[int, int], data: Sample) -> Valley:
    """Count the rows of `data` where both branches exist and are apart. The windows depend on x alone."""
    a, b = pair
    values, shares = model.values(data.x), model.shares(data.terms)
    rows = apart(model, pair, values) & (np.minimum(shares[a], shares[b]) > LEAST_SHARE)
    gap = (values[b] - values[a])[rows]
    position = (data.y - values[a])[rows] / gap  # 0 on the first branch, 1 on the second
    # The valley lies where the branches are about equally dense: nearer the quieter and the rarer one.
    noise_a, noise_b = model.noise[a], model.noise[b]
    floor = noise_a / (noise_a + noise_b) + noise_a * noise_b * np.log(shares[a] / shares[b])[rows] / gap**2
    centres = (0, floor.clip(WINDOW, 1 - WINDOW), 1)
    return Valley(*(int(np.sum(np.abs(position - centre) < WINDOW / 2)) for centre in centres))


def apart(model: Mixture, pair: tuple[int, int], values: Floats) -> np.ndarray:
    """Where the gap exceeds the noise. A broad band beside a sharp law needs more: it may be mere scatter."""
    a, b = pair
    least = max(1.5 * (model.noise[a] + model.noise[b]), 4.5 * abs(model.noise[a] - model.noise[b]))
    return np.abs(values[a] - values[b]) > least


def places(model: Mixture, data: Sample) -> Floats:
    """The rows as points (rows, features), each feature stretched by how much it matters to the model."""
    relevance = np.max([curve.slopes(data.x)[1:] for curve in model.curves], axis=0)
    if model.shares.price:
        linear = np.ptp(model.shares.weights, axis=0)[1 : len(data.x)][: len(relevance)]
        relevance[: len(linear)] += 0.1 * linear * (len(model.shares.weights[0]) > 0)
    relevance = (relevance + 1e-9) / (relevance.max() + 1e-9)
    kept = np.argsort(-relevance)[: min(6, np.sum(relevance > 0.1))]
    return data.x[1:][kept].T * relevance[kept]


def separations(model: Mixture, data: Sample) -> dict[tuple[int, int], float]:
    """For each pair of branches, the p-value of its valley; 1 if the two do not occur side by side."""
    membership, values, points = model.membership(data), model.values(data.x), places(model, data)
    pvalues = {}
    for a, b in combinations(range(len(model)), 2):
        others = np.delete(membership, [a, b], axis=0).sum(axis=0) > 0.5
        members = (np.maximum(membership[a], membership[b]) > 0.5) & apart(model, (a, b), values)
        side_by_side = _mingling(points[members], membership[a, members] > 0.5) > LEAST_MINGLING
        pvalues[a, b] = count_valley(model, (a, b), data[~others]).pvalue if side_by_side else 1.0
    return pvalues


def _mingling(points: Floats, in_first: np.ndarray) -> float:
    """How often a row of the smaller group has a row of the other as its near neighbour."""
    smaller = in_first if in_first.sum() < len(points) / 2 else ~in_first
    if smaller.sum() < 4:
        return 0.0
    _, neighbours = KDTree(points).query(points[smaller], k=3)  # one of the three is the row itself
    return float(np.sum(~smaller[neighbours]) / (2 * smaller.sum()))
