"""Draw the branches. Matplotlib is slow to import, so this file is imported only when it is needed."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from lossbook.branches.attempts import WIDE
from lossbook.branches.fitted import Branches
from lossbook.inputs import Floats

MARKERS, DASHES = "o^sDvP*h", ["-", "--", "-.", ":"]  # these tell the branches apart in grey print too
MOST_TICKS = 4  # a logarithmic axis with more decades than this skips some


def draw(ax: Any, found: Branches, X: Floats, y: Floats, labels: np.ndarray, position: int) -> None:
    """Draw each branch's rows against one feature. Corrupt rows far beyond the others sit at the edge."""
    x = X[:, position]
    ax.ticklabel_format(scilimits=(-6, 12), useOffset=False)
    if found.units.in_logs and labels.max() >= 0:
        for name, values in (("x", x[labels >= 0]), ("y", y[labels >= 0])):
            _in_logs(ax, name, values.min(), values.max())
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
        edged = _pulled_in(x, corrupt, ax.xaxis), _pulled_in(y, corrupt, ax.yaxis)
        ax.scatter(*edged, 24, "#222222", marker="x", linewidths=0.9, label="corrupt (far ones at the edge)")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _in_logs(ax: Any, name: str, low: float, high: float) -> None:
    """Make the axis of this name logarithmic if its values are positive and wide."""
    if 0 < WIDE * low < high:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        decades = np.log10(high / low)
        axis.set_major_locator(
            LogLocator(10.0 ** (1 + decades // MOST_TICKS), (1, 3) if decades < 2 else (1,))
        )
        axis.set_major_formatter(_tick)
        axis.set_minor_locator(NullLocator())


def _tick(value: float, _: object) -> str:
    """Short, such as 1µ, 0.03, 300 or 10k."""
    return f"{value:g}" if 1e-4 < value < 1000 else EngFormatter(sep="")(value)


def _pulled_in(values: Floats, corrupt: np.ndarray, axis: Any) -> Floats:
    """The corrupt values, no farther from the others than a quarter of the room that those take."""
    if corrupt.all():
        return values
    scale = axis.get_transform()
    low, high = scale.transform(np.array([values[~corrupt].min(), values[~corrupt].max()]))
    return values[corrupt].clip(
        *scale.inverted().transform(np.array([low, high]) + (high - low) * np.array([-0.25, 0.25]))
    )
