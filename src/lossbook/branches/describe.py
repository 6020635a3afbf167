"""Say and draw what the branches are."""

from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lossbook.branches.fitted import Branches
from lossbook.inputs import Floats

STRAIGHT = 0.2  # a curve that leaves a line by less than this much of its noise is called straight
UNEVEN = 0.001  # the p-value, over all features, below which noise is said to change along one
DIGITS = 4  # significant ones, at least
MOST_NAMED = 5  # features in the text of a formula or a range; the numbers are given for all
MARKERS, DASHES = "o^sDvP*h", ["-", "--", "-.", ":"]  # these tell the branches apart in grey print too


def describe(
    found: Branches, branch: int, noise: float, X: Floats, y: Floats, names: list[str]
) -> dict[str, Any]:
    """One row of the summary, from a branch's rows. Without any, its curve is read at the table's centre."""
    at = X
    if not len(X):
        at = np.zeros((1, len(names)))
        at[:, found.units.columns] = found.units.x_centre
        at = found.units.x_logs.undo(at)
    curve, slopes = found.values(at)[branch], found.slopes(at)[branch].mean(axis=1)
    off_line, noises = curve - at @ slopes, found.noises(at)[branch]
    straight = not (found.model.curves[branch].outer.size or found.units.in_logs)
    intercept, margins = off_line.mean(), np.full(1 + len(names), np.nan)
    if (spare := len(X) - len(margins)) > 0:
        influence = _influence(X, noises)
        shift = influence @ off_line  # to the line that is nearest to the curve
        if straight := bool(np.std((off_line - shift[0] - X @ shift[1:]) / noises) < STRAIGHT):
            intercept, slopes = shift[0], slopes + shift[1:]
            margins = _margins(X, influence, y - curve, spare)
    (y_low, *low), (y_high, *high) = pd.DataFrame(np.column_stack([y, X])).quantile([0, 1]).to_numpy()

    named = np.argsort(-np.abs(slopes) * at.std(axis=0), kind="stable")[:MOST_NAMED]
    # A line far from its origin, as with years, needs more digits to give the right values.
    digits = int(np.log10(np.max(np.abs(at * slopes).sum(axis=1)) / noise + 1)) + 3
    number = partial(_number, digits=max(digits, DIGITS) if straight else DIGITS)
    terms = [f"{number(slopes[j], margins[1 + j])} {'×' if straight else 'per'} {names[j]}" for j in named]
    terms += ["…"] * (len(names) > MOST_NAMED)
    line = " + ".join([number(intercept, margins[0]), *terms])
    law = _noise_range(X[:, named], y - curve, noise, np.take(names, named)) | {
        "y_low": y_low,
        "y_high": y_high,
        "straight": straight,
        "formula": line if straight else "curved; mean slope " + ", ".join(terms),
        "where": ", ".join(f"{names[j]} {_number(low[j])} to {_number(high[j])}" for j in named if len(X)),
        "intercept": intercept,
        "intercept_margin": margins[0],
    }
    numbers = {"slope": slopes, "margin": margins[1:], "low": low, "high": high}
    return law | {f"{kind} {name}": numbers[kind][j] for j, name in enumerate(names) for kind in numbers}


def draw(ax: Any, found: Branches, X: Floats, y: Floats, labels: np.ndarray, position: int) -> None:
    """Draw each branch's rows against one feature. Corrupt rows far beyond the others sit at the edge."""
    from matplotlib.colors import to_rgb

    x = X[:, position]
    for branch, marker, dash in zip(np.unique(labels[labels >= 0]), cycle(MARKERS), cycle(DASHES)):
        rows, colour = np.flatnonzero(labels == branch), f"C{branch}"
        filled = {"color": colour, "linewidths": 0.6, "alpha": 0.6}
        hollow = {"facecolors": "none", "edgecolors": [0.75 * np.array(to_rgb(colour))], "linewidths": 0.9}
        look = hollow if branch % 2 else filled  # a hollow marker is darker, or it would fade in grey print
        ax.scatter(x[rows], y[rows], 14, marker=marker, label=f"branch {branch}", **look)
        if found.units.columns.tolist() == [position]:  # with more features, a law is no curve on the page
            rows = rows[np.argsort(x[rows])]
            ax.plot(x[rows], found.values(X[rows])[branch], color="#222222", linestyle=dash, linewidth=1.2)
    if (corrupt := labels < 0).any():
        edged = (values[corrupt].clip(*_reach(values[~corrupt])) for values in (x, y))
        ax.scatter(*edged, 24, "#222222", marker="x", linewidths=0.9, label="corrupt (far ones at the edge)")
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _noise_range(X: Floats, error: Floats, noise: float, names: np.ndarray) -> dict[str, Any]:
    """If the errors' size follows a feature, the noise in that feature's lowest and highest thirds."""
    size, along, ends = np.abs(error), "", (noise, noise)
    varying = np.flatnonzero((X[:1] != X).any(axis=0) & np.any(size != size[:1]))
    pvalue, j = min(((stats.kendalltau(X[:, j], size).pvalue, j) for j in varying), default=(1, 0))
    if pvalue * len(names) < UNEVEN:
        low, high = np.quantile(X[:, j], [1 / 3, 2 / 3])
        thirds = (X[:, j] <= low) & (X[:, j] < X[:, j].max()), (X[:, j] >= high) & (X[:, j] > X[:, j].min())
        along, ends = str(names[j]), tuple(np.sqrt(np.mean(size[rows] ** 2)) for rows in thirds)
    return {"noise_along": along, "noise_at_low": ends[0], "noise_at_high": ends[1]}


def _reach(values: Floats) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (-np.inf, np.inf)
    return low - (high - low) / 4, high + (high - low) / 4


def _influence(X: Floats, noises: Floats) -> Floats:
    """A weighted least-squares line's intercept and slopes, as sums of the targets: (1 + features, rows)."""
    root = 1 / noises / np.linalg.norm(1 / noises)
    centre, scale = root**2 @ X, np.where(np.ptp(X, axis=0), X.std(axis=0), np.inf)
    slopes = np.linalg.pinv((X - centre) / scale * root[:, None], rtol=1e-9) * root / scale[:, None]
    return np.vstack([root**2 - centre @ slopes, slopes])


def _margins(X: Floats, influence: Floats, error: Floats, spare: int) -> Floats:
    """Half-widths of the 95% intervals of a line's intercept and slopes, valid for any noise (HC1)."""
    margins = stats.t.ppf(0.975, spare) * np.sqrt(influence**2 @ error**2 * len(X) / spare)
    varies = np.ptp(X, axis=0) > 0  # the rows say nothing of a constant feature's slope
    return np.where([not X[0, ~varies].any(), *varies], margins, np.nan)


def _number(value: float, margin: float = np.nan, digits: int = DIGITS) -> str:
    """Without an exponent; with a margin, "(value ± margin)"."""
    text = partial(np.format_float_positional, fractional=False, trim="-")
    return text(value, digits) if np.isnan(margin) else f"({text(value, digits)} ± {text(margin, 2)})"
