# %% [markdown]
# # Which weights should you use?
#
# If some of your targets may be wrong, use {py:func}`~lossbook.weighting.robust.robust_weights`. On tables that played
# no part in their design, they remove {glue:text}`removed_held_out` of the error that corruption adds, where VILoss
# removes {glue:text}`removed_held_out_viloss`. On clean data they cost {glue:text}`clean_cost` on average. If it is
# rare but *true* extremes that you care about, they do nothing for you, and DenseWeight or LDS does.

# %% tags=["parameters", "hide-input"]
seeds = 10  # random splits of each data set; smoke: 2
corrupted = 0.1  # the share of training targets that are shifted
data_sets = "all"  # or some of them, such as "penguins, skewed"; smoke: "penguins"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.experiments.weights_picture import weights_picture
from lossbook.experiments.weights_study import CONDITIONS, GROUPS, MOST_ROWS, weights_study
from lossbook.report import style
from lossbook.report.intervals import Estimate, resample
from lossbook.report.page import Page

OURS, VILOSS, MODELS = "robust weights", "VILoss as published", ["linear", "boosted", "neural"]
ORDER = [OURS, "L1", "Huber", "VILoss default", VILOSS, "LDS", "DenseWeight"]
COLOUR = {OURS: "ours", VILOSS: "VILoss L2", "VILoss default": "VILoss L1", "L1": "MAE"}
COLOUR = {m: style.COLOURS.get(COLOUR.get(m, m), style.ORANGE) for m in ORDER}

page = Page("beyond/weights_compared")
every_set = [name for group in GROUPS.values() for name in group]
chosen = every_set if data_sets == "all" else [name.strip() for name in data_sets.split(",")]
run = page.use(weights_study(seeds, corrupted, chosen))
names = run.parameters["data_sets"]
groups = {group: [n for n in members if n in names] for group, members in GROUPS.items()}
groups = {group: members for group, members in groups.items() if members}
errors = run["fits"].pivot(index="seed", columns=["condition", "method", "data", "model"]).sort_index(axis=1)


def summary(statistic, sets=names, models=MODELS):
    """Average a statistic over data sets and models, with a bootstrap over the seeds.

    The statistic gets a function from (metric, condition, method) to errors averaged over seeds.
    """
    cases, count = [(name, model) for name in sets for model in models], len(errors)

    def over(picks):
        return statistic(lambda *key: errors[key][cases].to_numpy(float)[picks].mean(axis=1)).mean(axis=1)

    return Estimate(over([range(count)])[0], over(resample(count)), over(np.arange(count)[:, None]))


def change(metric, condition, method):
    return lambda error: error(metric, condition, method) / error(metric, condition, "plain") - 1


def removed(method):
    """The share of the added error that a method removes. Beating the clean fit earns no more than 100%."""

    def share(error):
        spoilt, clean = error("mae", "corrupted", "plain"), error("mae", "clean", "plain")
        return np.minimum((spoilt - error("mae", "corrupted", method)) / (spoilt - clean), 1)

    return share


# %% [markdown]
# ## Three ideas of a valuable row
#
# DenseWeight {cite:p}`steininger2021` and label distribution smoothing, LDS {cite:p}`yang2021`, favour rows whose
# *target* is rare. VILoss {cite:p}`wu2021` favours rows whose target is usual for their grid cell. Robust weights ask
# only whether the other rows can explain it.

# %% tags=["hide-input"]
rows = page.use(weights_picture(0))["rows"]
figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH, 3), sharey=True)
for axes, method in zip(panels, ["LDS", VILOSS, OURS], strict=True):
    area = 22 * rows[method] / rows[method].mean()
    axes.scatter(rows.x, rows.y, area, COLOUR[method], alpha=0.6, linewidths=0)
    rings = {"facecolors": "none", "edgecolors": style.INK, "linewidths": 0.6, "label": "corrupt row"}
    axes.scatter("x", "y", 90, data=rows[rows.corrupt], **rings)
    axes.set(title=method, xlabel="x")
panels[0].set_ylabel("y")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center")
page.figure(
    figure,
    "weights-picture",
    "A disc's area is its row's weight. LDS rewards the corrupt rows. VILoss weakens them, but also the true "
    "rows on the steep part. Robust weights tell the two apart.",
    alt="The same rising curve three times, with discs of different sizes, and ringed ones above it.",
    data=rows,
)
steep = rows[~rows.corrupt].nlargest(5, "y")
page.expect(
    rows.LDS[rows.corrupt].mean() > 1 and steep[VILOSS].mean() < rows[VILOSS].mean() * steep[OURS].min(),
    "LDS rewards the picture's corrupt rows, and VILoss weakens its steep part more than robust weights do",
)

# %% [markdown]
# Robust weights keep VILoss's notion of abnormality, a row's distance from its neighbours in units of their spread, and
# rebuild each part of it.
#
# | VILoss | What goes wrong | Robust weights |
# |---|---|---|
# | Neighbours share a cell of an even grid. | One extreme value, or many features, leave cells crowded or empty. | Neighbours share leaves of random trees, grown on ranks. |
# | The centre is the cell's mean. | A slope passes for abnormality, and a corrupt row drags its own centre. | The centre is predicted without the row, from a trend and the neighbours. |
# | The spread is the cell's standard deviation. | Corruption inflates it. | The spread is fitted to the trusted rows' errors, by place and side. |
# | The weight is $\mu / (1 + \gamma)$. | A lone row gets 0, sound rows weigh unevenly, and the step size changes. | The weight is the probability of being sound, scaled to mean 1. |
#
# That probability comes from a mixture of narrow noise and wide corruption, whose share is estimated too. If there is
# no sign of corruption the share goes to 0 and all weights to 1. There is no factor for uniqueness.
#
# ## The test
#
# Each data set is split at random {glue:text}`splits` times, with at most {glue:text}`most_rows` rows to train. The test
# rows are never touched, and the training rows come in three conditions:
#
# - **clean**, as they are;
# - **corrupted**: {glue:text}`corrupted_share` of the targets are shifted by 2 to 6 standard deviations, three in four upward;
# - **rare extremes**: of the fifth with the largest targets, four in five are removed.
#
# Robust weights were developed on Boston, airfoil and abalone, on Yeh's concrete data and on other synthetic laws, and
# then frozen. The *held-out* sets were named before any result on them: auto-mpg, the Palmer penguins' mass,
# scikit-learn's diabetes set, and the people who enter CalIt2's building each hour. The synthetic sets are the viloss
# paper's two, one with skewed noise and one with heteroscedastic noise.
#
# ```{dropdown} Models and settings
# The linear model is solved exactly; on Synth-1D and Synth-2D it has powers up to 6. The boosted model is scikit-learn's
# gradient boosting at its defaults. The network has two layers of 32 units and trains for 60 epochs; each method picks
# its own of five learning rates by the absolute error on a fifth of the training rows.
#
# Huber's loss bends at the usual 1.35 standard deviations of the noise, and in the network at the better of two points.
# VILoss takes its L2 form and chooses its grid by the paper's rule; "default" is `vi_weights` without `as_published`.
# DenseWeight is its authors' package, at $\alpha = 1$. LDS is our own code: 50 bins, inverse square roots, and a
# Gaussian window of 5 bins with $\sigma = 2$. No weighting is tuned to a data set. Intervals are 95% bootstraps over the
# splits, so they speak of these tables, not of tables in general.
# ```
#
# ## When targets are corrupt

# %% tags=["hide-input"]
rivals = ORDER[:5]
figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH, 2.9), sharex=True, sharey=True)
shown = pd.DataFrame(
    [(m, k, n, summary(removed(m), [n], [k]).value) for m in rivals for k in MODELS for n in names],
    columns=["method", "model", "data", "removed"],
)
for axes, model in zip(panels, MODELS, strict=True):
    for place, method in enumerate(rivals):
        each = 100 * shown.removed[(shown.method == method) & (shown.model == model)]
        heights = place + np.linspace(-0.2, 0.2, len(each))
        axes.scatter(each, heights, 16, COLOUR[method], alpha=0.7, linewidths=0)
        axes.vlines(each.mean(), place - 0.35, place + 0.35, style.INK)
    axes.set(title=model, yticks=range(len(rivals)), yticklabels=rivals, ylim=(len(rivals) - 0.5, -0.5))
panels[1].set_xlabel("added test error that is removed, %")
page.figure(
    figure,
    "weights-corrupted",
    "Robust weights undo nearly all the harm, whatever the model. A dot is a data set and a bar their mean; "
    "100% is the error of a plain fit to clean targets, or less.",
    alt="Three dot plots. Robust weights cluster near 100%, L1 and Huber a little lower, VILoss around half.",
    data=shown,
)

shares = {(m, group): summary(removed(m), sets) for m in ORDER for group, sets in groups.items()}
page.table(
    pd.DataFrame(
        {"Method": m} | {group.capitalize(): f"{shares[m, group] * 100:.0f}" for group in groups}
        for m in ORDER
    ),
    "weights-removed",
    "Per cent of the added mean absolute error (MAE) that is removed, averaged over data sets and models. "
    "Below 0, a method adds more.",
)
held_out = groups.get("held out", names)
mean = {method: summary(removed(method)) for method in ORDER}
worst = shown[shown.method == OURS].nsmallest(1, "removed").iloc[0]
page.say(
    splits=len(errors),
    most_rows=f"{MOST_ROWS:,}",
    corrupted_share=f"{run.parameters['corrupted']:.0%}",
    removed_held_out=f"{summary(removed(OURS), held_out).value:.0%}",
    removed_held_out_viloss=f"{summary(removed(VILOSS), held_out).value:.0%}",
    left=f"{1 - mean[OURS].value:.0%}",
    left_viloss=f"{1 - mean[VILOSS].value:.0%}",
    left_l1=f"{1 - mean['L1'].value:.0%}",
    worst_case=f"{worst.removed:.0%} ({worst.data}, {worst.model})",
)
for method in rivals:
    page.track(f"error removed by {method}", mean[method])
page.expect(mean[OURS].value > 0.9, "robust weights undo nearly all the harm of corruption")
page.expect(max(mean, key=lambda m: mean[m].value) == OURS, "robust weights remove the most error")
page.expect(max(mean["LDS"].value, mean["DenseWeight"].value) < 0, "LDS and DenseWeight amplify corruption")
lead = summary(change("mae", "corrupted", OURS), models=["linear"])
lead -= summary(change("mae", "corrupted", "L1"), models=["linear"])
page.expect(lead.value > -0.01, "for a linear model the L1 loss does as well as robust weights, or better")

# %% [markdown]
# Over all sets, robust weights leave {glue:text}`left` of the added error, and VILoss as published
# {glue:text}`left_viloss`. In their worst case they remove {glue:text}`worst_case`. The closest rival uses no weights:
# the L1 loss leaves {glue:text}`left_l1`, and for a linear model its error is as low or lower. DenseWeight and
# LDS amplify corruption: to them a corrupt target is a rare one.
#
# ## What it costs when nothing is wrong
#
# You rarely know whether your data is corrupt, so a remedy must be harmless on clean data.

# %% tags=["hide-input"]
columns = {
    "MAE": "mae",
    "RMSE": "rmse",
    "Sparse features": "sparse",
    "Largest targets": "extreme",
}
changes = {
    (condition, method, metric): summary(change(metric, condition, method))
    for condition in CONDITIONS
    for method in ORDER
    for metric in columns.values()
}


def show_changes(condition, caption):
    def cell(method, metric):
        return f"{changes[condition, method, metric] * 100:+z.1f}".replace(" ", "\n", 1)

    cells = [{"Method": m} | {title: cell(m, key) for title, key in columns.items()} for m in ORDER]
    page.table(pd.DataFrame(cells), f"weights-{condition.split()[0]}-changes", caption)


show_changes(
    "clean",
    "Clean targets: per cent change in test error against a plain fit, so less is better. The last two columns "
    "are the MAE on the fifth of the test rows farthest from the training rows, and on the tenth with the "
    "largest targets.",
)
costs = {
    metric: {(n, k): summary(change(metric, "clean", OURS), [n], [k]).value for n in names for k in MODELS}
    for metric in ("mae", "rmse")
}
for metric, by_case in costs.items():
    case = max(by_case, key=by_case.get)
    page.say(**{f"worst_{metric}": f"{by_case[case]:.1%} ({', '.join(case)})"})
    page.track(f"clean {metric} with robust weights", changes["clean", OURS, metric], 0.005)
page.say(
    clean_cost=f"{changes['clean', OURS, 'mae'].value:z.1%}",
    l1_extremes=f"{changes['clean', 'L1', 'extreme'].value:.0%}",
)
page.expect(max(costs["mae"].values()) < 0.02, "robust weights are harmless on clean data")
page.expect(changes["clean", "Huber", "mae"].value < 0, "Huber's loss gains a little MAE on clean data")
page.expect(changes["clean", VILOSS, "sparse"].value > 0, "VILoss does not help where features are sparse")

# %% [markdown]
# On any one set and model, robust weights cost at most {glue:text}`worst_mae` in MAE and {glue:text}`worst_rmse` in
# RMSE. Here they part from the robust losses, which always discount large errors: Huber's gains a little MAE, but both
# pay on the largest targets, L1 with {glue:text}`l1_extremes`. VILoss does not help where features are sparse, although
# its uniqueness factor aims at that.
#
# ## When extremes are rare but true

# %% tags=["hide-input"]
show_changes("rare extremes", "Rare extremes: per cent change in test error against a plain fit.")
rare = {method: changes["rare extremes", method, "extreme"].value for method in ORDER}
page.say(rare_dense=f"{-rare['DenseWeight']:.0%}", rare_lds=f"{-rare['LDS']:.0%}")
page.expect(
    max(rare["DenseWeight"], rare["LDS"]) < -0.02 < rare[OURS] < 0.02 < min(rare["L1"], rare[VILOSS]),
    "on rare extremes DenseWeight and LDS help, robust weights change little, and L1 and VILoss hurt",
)
page.expect(
    all(changes["rare extremes", method, "mae"].value > 0 for method in ("DenseWeight", "LDS")),
    "DenseWeight and LDS pay in overall MAE",
)

# %% [markdown]
# This is what DenseWeight and LDS are made for. They cut the error on the largest targets by {glue:text}`rare_dense` and
# {glue:text}`rare_lds`, and pay in overall MAE. Robust weights leave the extremes alone, while L1 and VILoss neglect them
# further.
#
# ## The corrupted case in detail

# %% tags=["hide-input"]
show_changes("corrupted", "Corrupted targets: per cent change in test error against a plain fit.")
page.table(
    pd.DataFrame(
        {"Data set": f"{name}\n{group}"}
        | {f"Removed: {m}": f"{summary(removed(m), [name]) * 100:.0f}" for m in (OURS, VILOSS)}
        | {
            f"Clean {metric.upper()}": f"{summary(change(metric, 'clean', OURS), [name]).value * 100:+z.1f}".replace(
                "-", "−"
            )
            for metric in costs
        }
        for group, sets in groups.items()
        for name in sets
    ),
    "weights-by-set",
    "Per cent of the added error that is removed, and what robust weights cost on clean targets, averaged over "
    "the models. The data file has every fit.",
    data=run["fits"],
)

# %% [markdown]
# ## Which to use when
#
# | Your situation | Use |
# |---|---|
# | Some targets may be wrong, or you do not know | Robust weights, with the model and loss that you already have |
# | The same, with a linear model and only MAE to care about | The L1 or Huber loss: as good, and simpler |
# | Targets are right, and rare extremes matter most | DenseWeight or LDS; never on targets that may be corrupt |
# | Targets are right, and the mean matters, tails included | No weights |
# | Rows may follow several laws | [`lossbook analyze`](../../book/manual/analyze.md) first: to any weighting here, a minority law is corruption or a rarity |
# | You want to reproduce the viloss paper | `vi_weights(..., as_published=True)` |
#
# The study covers small tables and gross errors that strike at random. Smaller errors are harder to
# find, and errors in the features were not tried. [The manual](../../book/manual/weights.md) has the code for
# scikit-learn and PyTorch.
#
# ## Rerun it
#
# Try heavier corruption on one table. DenseWeight comes with the `peers` extra.
#
# ```bash
# lossbook build beyond/weights_compared -p corrupted 0.25 -p data_sets diabetes
# ```

# %% tags=["remove-cell"]
page.finish()
