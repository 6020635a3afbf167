"""One look for all figures. A method keeps its colour through the whole book."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY, INK = "#56B4E9", "#CC79A7", "#8C8C8C", "#222222"

COLOURS = {
    "paper": INK,
    "data": GREY,
    "plain": GREY,
    "MSE": GREY,
    "MAE": GREEN,
    "Huber": PURPLE,
    "log-cosh": BLUE,
    "VILoss L1": SKY,
    "VILoss L2": BLUE,
    "ours": VERMILION,
}
#: The first, second, ... law of a data set.
LAW_COLOURS = (VERMILION, ORANGE, GREEN, PURPLE, SKY, BLUE)
#: Found branches, largest first, in colours that stay apart as small dots. The last is for outliers (-1).
BRANCH_COLOURS = (VERMILION, BLUE, GREEN, ORANGE, PURPLE, SKY, "#F0E442", INK, GREY)
#: The text column's width in inches. Wider figures shrink their own lettering.
WIDTH = 7.0


def apply() -> None:
    """Set matplotlib's defaults for a notebook."""
    plt.style.use(Path(__file__).with_name("book.mplstyle"))
    plt.rc("figure", figsize=(WIDTH, 3.6))
    plt.rc("axes", prop_cycle=plt.cycler(color=[BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE]))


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
