"""Say and draw what the branches are."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lossbook.inputs import Floats

STRAIGHT = 0.2  # a curve that leaves a line by less than this much of its noise is called straight
MOST_NAMED = 5  # features in the text of a formula or a range; the numbers are given for all
LOOKS = list(  # colour, marker and dash differ together, so that grey print tells the branches apart
    zip(["#D55E00", "#0072B2", "#009E73", "#CC79A7"] * 2, "o^sDvP*h", ["-", "--", "-.", ":"] * 2, strict=True)
)


def describe(X: pd.DataFrame, y: Floats, curve: Floats, slopes: Floats, noise: float, bent: bool) -> dict:
    """One row of the summary, from a branch's rows, its curve there, and the curve's mean slopes."""
    off_line = curve - X.to_numpy() @ slopes
    straight = not bent or (len(X) > 1 and off_line.std() < STRAIGHT * noise)
    margins = _margins(X.to_numpy(), y - curve) if straight else np.full(1 + len(slopes), np.nan)
    named = np.argsort(-np.abs(slopes) * X.std(ddof=0).to_numpy(), kind="stable")[:MOST_NAMED]
    terms = [
        f"{_number(slopes[j], margins[1 + j])} {'×' if straight else 'per'} {X.columns[j]}" for j in named
    ]
    terms += ["…"] * (len(slopes) > MOST_NAMED)
    line = " + ".join([_number(off_line.mean(), margins[0]), *terms])
    seen = X.where(pd.Series(np.isfinite(y), X.index), axis=0)
    low, high = seen.min(), seen.max()
    row = {"y_low": y.min(), "y_high": y.max(), "straight": straight}
    row["formula"] = line if straight else "curved; mean slope " + ", ".join(terms)
    ranges = (f"{name} {_number(low[name])} to {_number(high[name])}" for name in X.columns[named])
    row["where"] = ", ".join(ranges) if np.isfinite(y).any() else ""
    row |= {"intercept": off_line.mean(), "intercept_margin": margins[0]}
    for name, *numbers in zip(X.columns, slopes, margins[1:], low, high, strict=True):
        row |= dict(
            zip([f"slope {name}", f"margin {name}", f"low {name}", f"high {name}"], numbers, strict=True)
        )
    return row


def draw(ax: Any, x: Floats, y: Floats, labels: np.ndarray, curves: Floats | None) -> None:
    """Draw each branch's rows, and its column of `curves`. Corrupt rows beyond the others sit at the edge."""
    for branch, (colour, marker, dash) in zip(np.unique(labels[labels >= 0]), cycle(LOOKS)):
        rows = np.flatnonzero(labels == branch)
        fill = colour if branch % 2 == 0 else "none"
        look = {"marker": marker, "facecolors": fill, "edgecolors": colour, "linewidths": 0.6, "alpha": 0.6}
        ax.scatter(x[rows], y[rows], 14, label=f"branch {branch}", **look)
        if curves is not None:
            rows = rows[np.argsort(x[rows])]
            ax.plot(x[rows], curves[rows, branch], color="#222222", linestyle=dash, linewidth=1.2)
    if (corrupt := labels < 0).any():
        edged = (values[corrupt].clip(*_reach(values[~corrupt])) for values in (x, y))
        ax.scatter(*edged, 24, "#222222", marker="x", linewidths=0.9, label="corrupt (far ones at the edge)")
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _reach(values: Floats) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (-np.inf, np.inf)
    return low - (high - low) / 4, high + (high - low) / 4


def _margins(X: Floats, error: Floats) -> Floats:
    """Half-widths of the 95% intervals of a line's intercept and slopes, valid for uneven noise too (HC1)."""
    spare, centre, scale = (
        len(X) - X.shape[1] - 1,
        X.mean(axis=0),
        np.where(np.ptp(X, axis=0), X.std(axis=0), 1),
    )
    if spare < 1:
        return np.full(1 + X.shape[1], np.nan)
    slopes = (
        np.linalg.pinv((X - centre) / scale) / scale[:, None]
    )  # each slope, as a weighted sum of the targets
    influence = np.vstack([1 / len(X) - centre @ slopes, slopes])
    return stats.t.ppf(0.975, spare) * np.sqrt(influence**2 @ error**2 * len(X) / spare)


def _number(value: float, margin: float = np.nan) -> str:
    """Four significant digits without an exponent; with a margin, "(value ± margin)"."""
    shown = [
        np.format_float_positional(v, d, fractional=False, trim="-") for v, d in ((value, 4), (margin, 2))
    ]
    return shown[0] if np.isnan(margin) else f"({shown[0]} ± {shown[1]})"
