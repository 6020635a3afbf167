"""Drawing that the branches chapters share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lossbook.data.branch_sets import BranchSet, Rows
from lossbook.inputs import Floats
from lossbook.report.intervals import Estimate
from lossbook.report.style import BRANCH_COLOURS, COLOURS, INK

LAW_NAMES = ("Φ₁", "Φ₂", "Φ₃")


def by_seed(curves: pd.DataFrame) -> Floats:
    """The curves of one case, as (seed, grid point)."""
    return curves.y.to_numpy().reshape(curves.seed.nunique(), -1)


def draw_rows(axes: Axes, rows: Rows, size: float = 7) -> None:
    """Scatter 1-D rows, coloured by the law that the network is never told."""
    axes.scatter(rows.x[:, 0], rows.y, size, np.take(BRANCH_COLOURS, rows.law), linewidths=0, alpha=0.7)
    for law in np.unique(rows.law):
        axes.scatter([], [], 20, BRANCH_COLOURS[law], label=f"rows of {LAW_NAMES[law]}")


def draw_fits(axes: Axes, x: Floats, fits: Floats, loss: str) -> None:
    """Draw the first seed's fit in bold, over the other seeds' in thin lines."""
    axes.plot(x, fits.T, color=COLOURS[loss], linewidth=0.6, alpha=0.25)
    axes.plot(x, fits[0], color=COLOURS[loss], linewidth=2, label=f"{loss} fit")


def draw_case(axes: Axes, data: BranchSet, shares: Sequence[float], curves: pd.DataFrame) -> None:
    """Draw the first seed's test rows, and every seed's fit to that mixture."""
    draw_rows(axes, data.draw(shares, seed=0)[1])
    draw_fits(axes, data.grid()[:, 0], by_seed(curves), curves.loss.iloc[0])


def draw_estimates(
    axes: Axes,
    x: Sequence[float],
    values: Sequence[Estimate],
    colour: str = INK,
    label: str = "",
    style: str = "o",
) -> None:
    """Draw estimates with their 95% intervals."""
    axes.vlines(x, *np.transpose([value.interval() for value in values]), color=colour)
    axes.plot(x, [value.value for value in values], style, color=colour, label=label, markersize=5)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under the panels, with each label once."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def label_panels(figure: Figure, x: str = "x", y: str = "y") -> None:
    """Label the outer axes of a grid of panels."""
    for axes in figure.axes:
        axes.set(xlabel=x, ylabel=y)
        axes.label_outer()
