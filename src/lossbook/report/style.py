"""One look for all figures. A method keeps its colour through the whole book."""

import matplotlib as mpl
from cycler import cycler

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
BRANCH_COLOURS = (VERMILION, ORANGE, GREEN, PURPLE, SKY, BLUE)
#: The text column's width in inches. Wider figures shrink their own lettering.
WIDTH = 7.0


def apply() -> None:
    """Set matplotlib's defaults for a notebook."""
    mpl.rcParams.update(
        {
            "figure.figsize": (WIDTH, 3.6),
            "figure.constrained_layout.use": True,
            "savefig.dpi": 160,
            "font.size": 11,
            "axes.titlesize": 11,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE]),
            "legend.frameon": False,
            "legend.fontsize": 10,
            "svg.hashsalt": "lossbook",
        }
    )
