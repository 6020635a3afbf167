"""Are two fitted curves two laws? Only if rows of both occur at the same x, with few rows in between.

A better likelihood than one curve's is not enough: two curves also fit skewed noise, or a law with a jump,
better. So the two peaks must beat the single peak that is most like them.
"""

from itertools import combinations

import numpy as np

from lossbook.branches.hidden_feature import HiddenFeatureResult
from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.inputs import Floats
from lossbook.weighting.noise import log_student
from lossbook.weighting.ties import neighbours

GRID = np.linspace(-0.5, 1.5, 41)[:, None]  # positions: 0 on one curve, 1 on the other
NARROWEST = 0.1  # of the gap: a narrower peak would let three stray rows in a line pass for a law
STAKE = 0.9  # the weight of the two peaks beside the levelled one, so that no single row can refute them
LEVELLINGS = 4  # Newton steps to the level at which a peak just fills the valley
WINDOW = 0.3  # the height of the three windows that describe a valley, as a fraction of the gap
LEAST_SHARE = 0.01  # below this a branch counts as absent
FLAT = 0.05  # of the target's standard deviation: a curve that varies less is a flat tariff
UNLIKE = 4.5  # curves are apart beyond this many times the difference of their noises, or a rounding step
ROWS_PER_PARAMETER = 1.5, 4  # with few features and with many: a curve with fewer rows can thread any scatter
FOLDS, REFITS = 5, 4  # such a curve is refitted without each fold of rows, by this many rounds of EM
NO_VALLEY = HiddenFeatureResult(1.0, (0, 0), 0)


def judge_valley(position: Floats, density: Floats) -> HiddenFeatureResult:
    """Test each row's `position` against its fitted `density`, of shape (GRID, rows).

    A single peak leaves one of the two branches on its slope, so both must be shown to stand out. For a
    branch on a slope, a likelihood ratio of 1 / p has at most the chance p (Markov's inequality).
    """
    floor = np.where((GRID > 0) & (GRID < 1), density, np.inf).argmin(axis=0)
    cell, last = np.abs(position - GRID).argmin(axis=0), len(GRID) - 1
    log_ratio = min(_standing(density, floor, cell), _standing(density[::-1], last - floor, last - cell))
    middle = GRID[floor, 0].clip(WINDOW, 1 - WINDOW)
    first, between, second = (int(np.sum(np.abs(position - at) < WINDOW / 2)) for at in (0, middle, 1))
    return HiddenFeatureResult(float(np.exp(-max(log_ratio, 0))), (first, second), between)


def _standing(density: Floats, floor: np.ndarray, cell: np.ndarray) -> float:
    """The log likelihood ratio of `density` to the same with its first peak levelled into the valley."""
    before, rows = np.arange(len(GRID))[:, None] <= floor, np.arange(len(cell))
    level = density[floor, rows]
    for _ in range(LEVELLINGS):
        # The level stretch runs from the first peak's outer flank to the second peak's inner one.
        above = density > level
        flat = np.logical_or.accumulate(above & before) & (before | (~above & (GRID < 1)))
        level = np.sum(density * flat, axis=0) / flat.sum(axis=0).clip(1)
    ratio = np.divide(density[cell, rows], level, out=np.ones(len(rows)), where=flat[cell, rows])
    return float(np.log(STAKE * ratio + 1 - STAKE).sum())


def _profile(model: Mixture, pair: tuple[int, int], data: Sample) -> tuple[Floats, Floats]:
    """The arguments of `judge_valley`, for the rows at whose x both branches occur, and apart."""
    a, b = pair
    values, shares = model.values(data.x), model.shares(data.terms)
    rows = apart(model, pair, data, values) & (np.minimum(shares[a], shares[b]) > LEAST_SHARE)
    # A floor or a ceiling makes a peak. It is no sign of a law, unless it is the law, as a flat tariff is.
    nearer = np.abs(data.y - values).argmin(axis=0)
    is_flat = values.max(axis=1, initial=-np.inf) - values.min(axis=1, initial=np.inf) < FLAT
    rows &= ~data.on_bound | is_flat[nearer]
    gap = (values[b] - values[a])[rows]
    widths = np.maximum(model.noises(data[rows])[[a, b]] / np.abs(gap), NARROWEST)
    density = sum(
        shares[k, rows] * np.exp(log_student(GRID - at, widths[at], model.tail)) for at, k in enumerate(pair)
    )
    return (data.y - values[a])[rows] / gap, np.asarray(density)


def apart(model: Mixture, pair: tuple[int, int], data: Sample, values: Floats) -> np.ndarray:
    """Where the gap between two curves is wide, compared with their noise and with the rounding of y.

    Two like peaks dip once the gap is the sum of their noises. A broad band beside a sharp law needs more,
    since it may be mere scatter.
    """
    first, second = model.noises(data)[list(pair)]
    least = np.maximum(first + second, UNLIKE * np.abs(first - second).clip(model.grain))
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


def valleys(model: Mixture, data: Sample) -> dict[tuple[int, int], HiddenFeatureResult]:
    """The valley between each pair of branches; an empty one if the two do not occur side by side."""
    membership, values, points = model.membership(data), model.values(data.x), places(model, data)
    shares, found = model.shares(data.terms), {}
    needed = np.clip((len(data.x) - 1) / 2, *ROWS_PER_PARAMETER) * np.array([c.freedom for c in model.curves])
    for a, b in combinations(range(len(model)), 2):
        rows = (np.maximum(membership[a], membership[b]) > 0.5) & apart(model, (a, b), data, values)
        in_first, chance = membership[a, rows] > 0.5, (shares[a] / (shares[a] + shares[b]))[rows]
        mingled = all(_mingled(space[rows], in_first, chance) for space in (points, data.x[1:7].T))
        clear = np.ones(len(data), bool)  # of the other branches' rows, and of places where one is in the way
        for c in set(range(len(model))) - {a, b}:
            away = apart(model, (a, c), data, values) & apart(model, (b, c), data, values)
            clear &= (membership[c] < 0.5) & (away | (shares[c] < LEAST_SHARE))
        profile = _profile if np.all((membership.sum(axis=1) > needed)[[a, b]]) else _held_out
        found[a, b] = judge_valley(*profile(model, (a, b), data[clear])) if mingled else NO_VALLEY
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
    around = in_first[neighbours(points, max(3, min(len(points) // 8, 20)), slice(1000))]
    differ = np.mean(around != around[:, :1], axis=0) * len(points)
    near = differ[:3].sum() / 2  # one of the three is the row itself
    across_a_jump = min(0.3 + 0.1 * points.shape[1], 0.75)  # with more features, more neighbours straddle one
    by_strays = 4 + len(points) / 200  # a few stray rows differ from their neighbours too
    expected = max(np.sum(2 * chance * (1 - chance)), differ[-5:].mean())
    return bool(near > max(across_a_jump * expected, by_strays))
