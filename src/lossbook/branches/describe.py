"""Say what the branches are."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lossbook.branches.fitted import Branches
from lossbook.branches.means import influence, is_straight
from lossbook.inputs import Floats
from lossbook.numerals import DIGITS, plain

LIKE = 0.2  # a curve that leaves a power law by less than this much of its noise is called one
UNEVEN = 0.001  # the p-value, over all features, below which noise is said to change along one
LARGEST_FACTOR = 50  # in logs: a power law that needs more, as one of years does, explains nothing
EXACT = 1e-7  # of a line's largest term: a smaller one is the computer's own rounding
# The most features in a line's formula, and in other texts. The numbers are given for all.
MOST_TERMS, MOST_NAMED = 25, 5


def describe(
    found: Branches, branch: int, noise: float, X: Floats, y: Floats, names: list[str]
) -> dict[str, Any]:
    """One row of the summary, from a branch's rows. Without any, its curve is read at the table's centre."""
    at = X
    if not len(X):
        at = np.zeros((1, len(names)))
        at[:, found.units.columns] = found.units.x_logs.undo(found.units.x_centre)
    curve, gradient = found.values(at)[branch], found.slopes(at)[branch]
    slopes = gradient.mean(axis=1)
    is_switch = np.isin(at, [0, 1]).all(axis=0) & (np.ptp(at, axis=0) > 0)  # such as one level of a category
    straight, noises = is_straight(found.model.curves[branch], found.units), found.noises(at)[branch]
    if not straight and len(at) > 1 + len(names):  # a few steep places would rule the gradient's mean
        slopes = (influence(at, np.ones(len(at))) @ curve)[1:]
    intercept, margins = np.mean(curve - at @ slopes), np.full(1 + len(names), np.nan)
    if straight and len(X) > len(margins):
        margins = _margins(X, y - curve, noises)
    (y_low, *low), (y_high, *high) = pd.DataFrame(np.column_stack([y, X])).quantile([0, 1]).to_numpy()

    named = np.argsort(-np.abs(slopes) * at.std(axis=0), kind="stable")[:MOST_NAMED]
    if len(y) and not y.any():  # a line would show the computer's own rounding
        formula = "0"
    elif straight:
        formula = _line(at, np.r_[intercept, slopes], margins, noise, is_switch, names)
    elif not (power_law := _power_law(X, curve, noises, names)):
        terms = [
            f"{plain(slopes[j])} if {names[j]}"
            if is_switch[j]
            else f"{plain(slopes[j])} per {names[j]}{_turns(gradient[j], at[:, j], noise)}"
            for j in named
        ]
        formula = "curved; mean slope " + ", ".join(terms + ["…"] * (len(names) > MOST_NAMED))
    else:
        formula = "curved; " + power_law
    ranges = (f"{names[j]} {plain(low[j])} to {plain(high[j])}" for j in named if not is_switch[j])
    law = _noise_range(X[:, named], y - curve, noise, np.take(names, named)) | {
        "y_low": y_low,
        "y_high": y_high,
        "straight": straight,
        "formula": formula,
        "where": ", ".join(ranges if len(X) else []),
        "intercept": intercept,
        "intercept_margin": margins[0],
    }
    numbers = {"slope": slopes, "margin": margins[1:], "low": low, "high": high}
    return law | {f"{kind} {name}": numbers[kind][j] for j, name in enumerate(names) for kind in numbers}


def _line(
    X: Floats, weights: Floats, margins: Floats, noise: float, is_switch: np.ndarray, names: list[str]
) -> str:
    """The formula, with as many digits as it takes to give the law's values, also far from the origin."""
    sizes = np.r_[1, np.abs(X).max(axis=0)]
    effects, links = np.abs(weights) * sizes, np.where(is_switch, "if", "×")
    least = EXACT * effects.max() + 1e-300
    digits = np.log10(effects / max(noise, least) + 1).astype(int) + 3
    values = np.where(effects > least, weights, 0)
    margins = np.where(margins * sizes > least, margins, np.nan)
    numbers = list(map(_with_margin, values, margins, digits.clip(DIGITS), strict=True))
    order = np.argsort(-np.abs(weights[1:]) * X.std(axis=0), kind="stable")
    terms = [f"{numbers[1 + j]} {links[j]} {names[j]}" for j in order if values[1 + j]]
    return " + ".join([numbers[0], *terms[:MOST_TERMS], *["…"] * (len(terms) > MOST_TERMS)])


def _turns(slopes: Floats, x: Floats, noise: float) -> str:
    """A mean slope misleads if the curve both rises and falls."""
    low, high = np.quantile(slopes, [0.1, 0.9])
    return f" (from {plain(low)} to {plain(high)})" * bool(min(-low, high) * x.std() > noise / 2)


def _power_law(X: Floats, curve: Floats, noises: Floats, names: list[str]) -> str:
    """The curve as a product of powers of the features, if it is one."""
    if not len(names) <= MOST_NAMED < len(X) - 1 or X.min() <= 0 or curve.min() * curve.max() <= 0:
        return ""
    sign, size = np.sign(curve[0]), np.abs(curve)
    factor, *powers = influence(np.log(X), noises / size) @ np.log(size)
    misfit = np.std((np.exp(factor + np.log(X) @ powers) - size) / noises)
    if misfit >= LIKE or abs(factor) > LARGEST_FACTOR:
        return ""
    terms = (f"{name}^{power:z.4f}" for name, power in zip(names, powers, strict=True))
    return " × ".join([plain(sign * np.exp(factor)), *terms])


def _noise_range(X: Floats, error: Floats, noise: float, names: np.ndarray) -> dict[str, Any]:
    """If the errors' size follows a feature, the noise in that feature's lowest and highest thirds."""
    size, along, ends = np.abs(error), "", [noise, noise]
    varying = np.flatnonzero((X[:1] != X).any(axis=0) & np.any(size != size[:1]))
    pvalue, j = min(((stats.kendalltau(X[:, j], size).pvalue, j) for j in varying), default=(1, 0))
    if pvalue * len(names) < UNEVEN:
        low, high = np.quantile(X[:, j], [1 / 3, 2 / 3])
        thirds = (X[:, j] <= low) & (X[:, j] < X[:, j].max()), (X[:, j] >= high) & (X[:, j] > X[:, j].min())
        along, ends = str(names[j]), [np.sqrt(np.mean(size[rows] ** 2)) for rows in thirds]
    return {"noise_along": along, "noise_at_low": ends[0], "noise_at_high": ends[1]}


def _margins(X: Floats, error: Floats, noises: Floats) -> Floats:
    """Half-widths of the 95% intervals of a line's intercept and slopes, valid for any noise (HC1)."""
    spare = len(X) - X.shape[1] - 1
    margins = stats.t.ppf(0.975, spare) * np.sqrt(influence(X, noises) ** 2 @ error**2 * len(X) / spare)
    varies = np.ptp(X, axis=0) > 0  # the rows say nothing of a constant feature's slope
    return np.where([not X[0, ~varies].any(), *varies], margins, np.nan)


def _with_margin(value: float, margin: float, digits: int) -> str:
    return plain(value, digits) if np.isnan(margin) else f"({plain(value, digits)} ± {plain(margin, 2)})"
