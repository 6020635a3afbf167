# %% [markdown]
# # What do we test it on, and how?
#
# The paper tests VILoss on two generated data sets and four public ones, and we use the same six. It does not say how
# its models were trained, so we give every loss the same search over learning rates and epochs, and pick the winner in
# two ways: as the paper does, and fairly.

# %% tags=["parameters", "hide-input"]
seeds = 30  # draws of the synthetic features for each spread; smoke: 2

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.data.synthetic import SPREAD
from lossbook.experiments.viloss_grids import SETS, viloss_spreads
from lossbook.report.page import Page
from lossbook.report.style import BLUE, GREEN, ORANGE, WIDTH
from lossbook.report.viloss_scores import TITLES, ld_peak
from lossbook.settings import PUBLISHED

page = Page("viloss/protocol")
runs = {name: page.use(describe()) for name, describe in SETS.items()}

# %% [markdown]
# ## The six sets

# %% tags=["hide-input"]
sizes = pd.concat([run["sizes"].assign(set=name) for name, run in runs.items()])
sizes = sizes.merge(pd.read_csv(PUBLISHED / "viloss-table-1.csv"), on="set")
shown = {
    "Data set": sizes.set.map(TITLES),
    "Features + targets": [
        f"{row.features}+{row.targets}\npaper {row.paper_dimensions}" for row in sizes.itertuples()
    ],
    "Models": sizes.models + "\npaper: " + sizes.paper_model,
    "Training rows": sizes.training.map("{:,}".format),
    "Test rows": sizes.test.map("{:,}".format),
}
page.table(
    pd.DataFrame(shown),
    1,
    "The data sets and models, as loaded here and as the paper lists them.",
    data=sizes,
)
for row in sizes.itertuples():
    page.track(f"sum of {row.set}'s test targets", row.test_sum, 1e-6 * abs(row.test_sum))

figure, panels = plt.subplots(3, 2, figsize=(WIDTH, 6.6), sharex=True)
histograms = pd.concat([run["histograms"].assign(set=name) for name, run in runs.items()])
for axes, (name, features) in zip(panels.flat, histograms.groupby("set", sort=False), strict=True):
    looks = zip(
        features.groupby("feature", sort=False), (BLUE, ORANGE, GREEN), ("-", "--", ":"), strict=False
    )
    for (feature, bins), colour, dashes in looks:
        axes.stairs(bins.share, [*bins.left, 1], color=colour, label=feature, linewidth=1.8, linestyle=dashes)
    axes.set(
        title=TITLES[name], ylim=(0, features.share.max() * (1.1 if features.share.max() > 0.3 else 1.8))
    )
    axes.legend(loc="upper right", fontsize=9, labelspacing=0.2)
figure.supxlabel("feature, scaled to [0, 1]", fontsize=11)
figure.supylabel("share of training rows", fontsize=11)
page.figure(
    figure,
    5,
    "The features of the real sets are unevenly spread, at the extreme in KDD, where a few huge byte counts push "
    "all other rows into the first bin. Up to three features are shown: the first three, or those that the paper grids.",
    alt="Six histograms. The synthetic ones are broad; Boston, KDD and CalIt2 pile up near zero.",
    data=histograms,
)

# %% [markdown]
# [The data page](../../book/data.md) gives sources and credits. Features and targets are min-max scaled, and scaling,
# cells and weights all come from the training rows alone: the first 70%, in file order. A time series is cut into
# windows of features, which never contain a target, and VILoss grids each window's last step.
#
# ## Two protocols
#
# The stopping epoch alone can decide which loss looks better. So every loss is trained at the same log-spaced learning
# rates, from the same initial weights and with the same batches, and scored at the same five checkpoints.
#
# The paper's protocol
# : takes the model, rate and epoch with the best *test* score over all seeds. This flatters every loss a little.
#
# The fair protocol
# : trains again on the first 80% of the training rows, chooses on the other 20%, and reports the test score of that
#   choice trained on all training rows. Each seed chooses for itself, so results vary more.
#
# Two errors are reported. MAE is the mean absolute error. MAPE divides each absolute error by its true value; a true
# value of exactly 0 is left out, and since one near 0 can make it huge, we take its median over seeds. Each error has
# its own best setting, and classifiers are chosen by F1. A setting at which training diverges is never chosen.
#
# A *gain* is the share of the base loss's error that the weights remove, or the rise in a classifier's score. Its 95%
# interval resamples both seeds and blocks of test rows. [The scorecard](../beyond/scorecard.ipynb) gives the rules that
# turn gains into verdicts.
#
# ## How wide are the synthetic features?
#
# The paper says only that they are Gaussian, and that LD peaks at $\lambda = 2$ in one dimension and 10 in two. We draw
# them around 0.35, cut to $(0, 1)$, and take the narrowest spread that puts the peak there:
# {glue:text}`spread_1d` and {glue:text}`spread_2d`. The first is so wide that Synth-1D is hardly skewed;
# [narrower features](../beyond/choices.ipynb) are among the reruns.

# %% tags=["hide-input"]
deviations = page.use(viloss_spreads(seeds))["ld"]
peaks = deviations.groupby(["dimensions", "spread"]).apply(ld_peak).unstack()
shown = peaks.rename(index="Synth-{}D".format, columns="{:g}".format).reset_index(names="Spread (sd)")
page.table(
    shown, "spreads", "The λ at which the mean LD peaks, for each spread of the features.", data=deviations
)
page.say(spread_1d=SPREAD[1], spread_2d=SPREAD[2])
for dimensions, printed in {1: 2, 2: 10}.items():
    narrowest = (peaks.loc[dimensions] == printed).idxmax()
    page.expect(narrowest == SPREAD[dimensions], f"ours is the narrowest spread with LD's peak at {printed}")

# %% [markdown]
# All such settings were chosen from the paper's text, its MSE and BCE rows and its LD peaks, and were frozen before any
# model was trained with VILoss.
#
# ## Rerun it
#
# ```
# lossbook build viloss/protocol -p seeds 100
# ```

# %% tags=["remove-cell"]
page.finish()
