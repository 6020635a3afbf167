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
    off_line, can_bend = curve - at @ slopes, found.model.curves[branch].outer.size > 0
    straight = not can_bend or (len(X) > 1 and off_line.std() < STRAIGHT * noise)
    margins = np.full(1 + len(names), np.nan)
    if straight and len(X) > len(margins):
        margins = _margins(X, y - curve)
    (y_low, *low), (y_high, *high) = pd.DataFrame(np.column_stack([y, X])).quantile([0, 1]).to_numpy()

    named = np.argsort(-np.abs(slopes) * at.std(axis=0), kind="stable")[:MOST_NAMED]
    # A line far from its origin, as with years, needs more digits to give the right values.
    digits = int(np.log10(np.max(np.abs(at * slopes).sum(axis=1)) / noise + 1)) + 3
    number = partial(_number, digits=max(digits, DIGITS) if straight else DIGITS)
    terms = [f"{number(slopes[j], margins[1 + j])} {'×' if straight else 'per'} {names[j]}" for j in named]
    terms += ["…"] * (len(names) > MOST_NAMED)
    line = " + ".join([number(off_line.mean(), margins[0]), *terms])
    law = _noise_range(X[:, named], y - curve, noise, np.take(names, named)) | {
        "y_low": y_low,
        "y_high": y_high,
        "straight": straight,
        "formula": line if straight else "curved; mean slope " + ", ".join(terms),
        "where": ", ".join(f"{names[j]} {_number(low[j])} to {_number(high[j])}" for j in named if len(X)),
        "intercept": off_line.mean(),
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


def _margins(X: Floats, error: Floats) -> Floats:
    """Half-widths of the 95% intervals of a line's intercept and slopes, valid for uneven noise too (HC1)."""
    spare, centre = len(X) - X.shape[1] - 1, X.mean(axis=0)
    scale = np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    slopes = np.linalg.pinv((X - centre) / scale) / scale[:, None]  # each is a weighted sum of the targets
    influence = np.vstack([1 / len(X) - centre @ slopes, slopes])
    margins = stats.t.ppf(0.975, spare) * np.sqrt(influence**2 @ error**2 * len(X) / spare)
    varies = np.ptp(X, axis=0) > 0  # the rows say nothing of a constant feature's slope
    return np.where([varies.all() or not centre[~varies].any(), *varies], margins, np.nan)


def _number(value: float, margin: float = np.nan, digits: int = DIGITS) -> str:
    """Without an exponent; with a margin, "(value ± margin)"."""
    text = partial(np.format_float_positional, fractional=False, trim="-")
    return text(value, digits) if np.isnan(margin) else f"({text(value, digits)} ± {text(margin, 2)})"
