"""Estimates with their intervals, drawn."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lossbook.comparison.intervals import Estimate
from lossbook.numerals import number


def draw_estimates(
    axes: Axes, places: Iterable[Any], estimates: Iterable[Any], across: bool = False, **look: Any
) -> None:
    """Dots with their 95% intervals, at `places` along x or, `across`, along y. `look` goes to `errorbar`.

    An estimate is an `Estimate`, or a triple of value, low and high.
    """
    triples = np.array([each.spread() if isinstance(each, Estimate) else each for each in estimates], float)
    value, low, high = np.where(np.isfinite(triples), triples, np.nan).T
    lengths = np.abs([value - low, high - value])
    look = {"fmt": "o", "markersize": 5, **look}
    if across:
        axes.errorbar(value, list(places), xerr=lengths, **look)
    else:
        axes.errorbar(list(places), value, yerr=lengths, **look)


def plot_summary(summary: pd.DataFrame, metric: str, is_score: bool, axes: Axes | None) -> Axes:
    """A row per rival, named by whatever differs between the rivals, and by its value of the metric."""
    if axes is None:
        _, axes = plt.subplots(figsize=(7, 1 + 0.3 * len(summary)), layout="constrained")
    rivals = summary.filter(["data", "model", "loss", "weighting"]).astype(str)
    names = rivals.loc[:, (rivals.nunique() > 1) | (len(rivals) == 1)].agg(", ".join, axis=1)
    changes = summary[["change", "change_low", "change_high"]].to_numpy() * (1 if is_score else 100)
    draw_estimates(axes, range(len(names)), changes, across=True)
    axes.axvline(0, color="grey", linestyle=":", linewidth=1)
    axes.set_yticks(range(len(names)), names + " (" + summary[metric].map(number) + ")", parse_math=False)
    label = f"test {metric} against the first rival{'' if is_score else ' (%)'}"
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    return axes
