"""Are two fitted curves two laws? Only if rows of both occur at the same x, with few rows in between.

A better likelihood is not enough: two curves also fit skewed noise, or a law with a jump, better than one.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.inputs import Floats
from lossbook.weighting.noise import log_student

WINDOW = 0.3  # the height of the three windows, as a fraction of the gap between the curves
LEAST_SHARE = 0.01  # below this a branch counts as absent
GRID = np.linspace(-0.5, 1.5, 41, dtype=np.float32)[:, None]  # positions, in gaps from the first curve
NARROWEST = 0.1  # of the gap: a narrower peak would let three stray rows in a line pass for a law
STAKES = np.array([[0.5], [0.75], [0.99]])  # parts of the fitted valley's depth, in case the true one is shallower
LEVELLINGS = 4  # Newton steps to the level at which a peak just fills the valley
APART = 1.0  # curves are apart beyond this many times the sum of their noises: two like peaks dip from 1
UNLIKE = 4.5  # and beyond this many times the difference of their noises, or the step of a rounded y
ROWS_PER_PARAMETER = 1.5, 4  # with few features and with many: a curve with fewer rows can thread any scatter
FOLDS, REFITS = 5, 4  # such a curve is refitted without each fold of rows, by this many rounds of EM


@dataclass(frozen=True)
class Valley:
    """The evidence of a valley, and the rows in three equally tall windows: on each branch, and between."""

    pvalue: float = 1.0
    first: int = 0
    between: int = 0
    second: int = 0


def judge_valley(position: Floats, density: Floats) -> Valley:
    """Test rows at `position` (0 on one branch, 1 on the other) against their fitted `density` on GRID.

    With a single peak, the density falls all the way past one of the two branches. So each branch in turn
    bets against that, and both must win. Under a single peak, winnings of 1 / p have at most the chance p.
    """
    floor = np.where((GRID > 0) & (GRID < 1), density, np.inf).argmin(axis=0)
    cell = np.abs(position - GRID).argmin(axis=0)
    last = len(GRID) - 1
    won = min(_winnings(density, floor, cell), _winnings(density[::-1], last - floor, last - cell))
    middle = GRID[floor, 0].clip(WINDOW, 1 - WINDOW)
    counts = (int(np.sum(np.abs(position - at) < WINDOW / 2)) for at in (0, middle, 1))
    return Valley(float(np.exp(-max(won, 0))), *counts)


def _winnings(density: Floats, floor: np.ndarray, cell: np.ndarray) -> float:
    """The log likelihood ratio of `density` to the same with its first peak levelled into the valley."""
    before, rows = np.arange(len(GRID))[:, None] <= floor, np.arange(len(cell))
    level = density[floor, rows]
    for _ in range(LEVELLINGS):
        above = density > level
        levelled = np.logical_or.accumulate(above & before) & (before | (~above & (GRID < 1)))
        level = (np.sum(density * levelled, axis=0) + 1e-9 * level) / (levelled.sum(axis=0) + 1e-9)
    gain = np.where(levelled[cell, rows], density[cell, rows] / level - 1, 0)
    return float(np.log1p(STAKES * gain).sum(axis=1).max())


def _profile(model: Mixture, pair: tuple[int, int], data: Sample) -> tuple[Floats, Floats]:
    """The arguments of `judge_valley`, for the rows at whose x both branches occur, and apart."""
    a, b = pair
    values, shares = model.values(data.x), model.shares(data.terms)
    rows = apart(model, pair, values) & (np.minimum(shares[a], shares[b]) > LEAST_SHARE)
    gap = (values[b] - values[a])[rows]
    widths = np.maximum(model.noise[[a, b], None] / np.abs(gap), NARROWEST).astype(gap.dtype)
    density = sum(
        shares[k, rows] * np.exp(log_student(GRID - at, widths[at], model.tail)) for at, k in enumerate(pair)
    )
    return (data.y - values[a])[rows] / gap, density


def apart(model: Mixture, pair: tuple[int, int], values: Floats) -> np.ndarray:
    """Where the gap between two curves is wide, compared with their noise and with the rounding of y.

    A broad band beside a sharp law needs a wider gap than two laws alike, since it may be mere scatter.
    """
    first, second = model.noise[list(pair)]
    least = max(APART * (first + second), UNLIKE * abs(first - second), UNLIKE * model.grain)
    return np.abs(values[pair[0]] - values[pair[1]]) > least


def places(model: Mixture, data: Sample) -> Floats:
    """The rows as points (rows, features), each feature stretched by how much it matters to the model."""
    relevance = np.max([np.mean(c.gradient(data.x)[1:] ** 2, axis=1) for c in model.curves], axis=0) ** 0.5
    if model.shares.price:
        linear = np.ptp(model.shares.weights, axis=0)[1 : len(data.x)][: len(relevance)]
        relevance[: len(linear)] += 0.1 * linear
    relevance = (relevance + 1e-9) / (relevance.max() + 1e-9)
    kept = np.argsort(-relevance)[: min(6, np.sum(relevance > 0.1))]
    return data.x[1:][kept].T * relevance[kept]


def valleys(model: Mixture, data: Sample) -> dict[tuple[int, int], Valley]:
    """The valley between each pair of branches; an empty one if the two do not occur side by side."""
    membership, values, points = model.membership(data), model.values(data.x), places(model, data)
    shares, found = model.shares(data.terms), {}
    needed = np.clip((len(data.x) - 1) / 2, *ROWS_PER_PARAMETER) * np.array([c.freedom for c in model.curves])
    for a, b in combinations(range(len(model)), 2):
        rows = (np.maximum(membership[a], membership[b]) > 0.5) & apart(model, (a, b), values)
        in_first, chance = membership[a, rows] > 0.5, (shares[a] / (shares[a] + shares[b]))[rows]
        mingled = all(_mingled(space[rows], in_first, chance) for space in (points, data.x[1:7].T))
        clear = np.ones(len(data), bool)  # of the other branches' rows, and of places where one is in the way
        for c in set(range(len(model))) - {a, b}:
            away = apart(model, (a, c), values) & apart(model, (b, c), values)
            clear &= (membership[c] < 0.5) & (away | (shares[c] < LEAST_SHARE))
        profile = _profile if np.all((membership.sum(axis=1) > needed)[[a, b]]) else _held_out
        found[a, b] = judge_valley(*profile(model, (a, b), data[clear])) if mingled else Valley()
    return found


def _held_out(model: Mixture, pair: tuple[int, int], data: Sample) -> tuple[Floats, Floats]:
    if len(data) <= FOLDS:
        return _profile(model, pair, data[:0])
    folds = np.arange(len(data)) % FOLDS == np.arange(FOLDS)[:, None]
    parts = (_profile(model.refined(data[~fold], REFITS), pair, data[fold]) for fold in folds)
    position, density = map(np.hstack, zip(*parts, strict=True))
    return position, density


def _mingled(points: Floats, in_first: np.ndarray, chance: Floats) -> bool:
    """Do neighbouring rows differ in branch about as often as independent draws, and as farther rows, do?

    Across a jump in one law, the closer two rows are, the less often they differ.
    """
    if len(points) < 3:
        return False
    points = points + np.linspace(0, 1e-6, len(points))[:, None]  # or equal points share their neighbours
    _, neighbours = KDTree(points).query(points[:1000], k=max(3, min(len(points) // 8, 20)))
    differ = np.mean(in_first[neighbours] != in_first[:1000, None], axis=0) * len(points)
    near = differ[:3].sum() / 2  # one of the three is the row itself
    across_a_jump = min(0.3 + 0.1 * points.shape[1], 0.75)  # with more features, more neighbours straddle one
    by_strays = 4 + len(points) / 200  # a few stray rows differ from their neighbours too
    expected = max(np.sum(2 * chance * (1 - chance)), differ[-5:].mean())
    return bool(near > max(across_a_jump * expected, by_strays))
