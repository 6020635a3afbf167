"""Drawing and summaries that the chapters on finding laws share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lossbook.report.intervals import Estimate, estimate
from lossbook.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION

#: Found branches, largest first, in colours that stay apart as small dots. The last is for outliers (-1).
FOUND_COLOURS = (VERMILION, BLUE, GREEN, ORANGE, PURPLE, SKY, "#F0E442", INK, GREY)


def draw_found(axes: Axes, rows: pd.DataFrame, curves: pd.DataFrame, size: float = 6) -> None:
    """Scatter rows in the colour of their branch, and draw each branch where it exists."""
    axes.scatter(rows.x, rows.y, size, np.take(FOUND_COLOURS, rows.branch), linewidths=0, alpha=0.75)
    axes.set_ylim(axes.get_ylim())
    for _, curve in curves.groupby("branch"):
        axes.plot(curve.x, curve.y.where(curve.share > 0.02), color=INK, linewidth=1)


def over_seeds(fits: pd.DataFrame, values: pd.Series) -> Estimate:
    """The mean of `values`, one for each row of `fits`, with an interval over the seeds."""
    return estimate(values.groupby(fits.seed).mean())
