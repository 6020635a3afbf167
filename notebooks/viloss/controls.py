# %% [markdown]
# # Why does VILoss work, when it does?
#
# Because it discounts corrupted targets. On Synth-2D, abnormality alone removes {glue:text}`abnormality_gain` of the
# error, the whole weight {glue:text}`whole_gain`, and uniqueness alone nothing. Plain absolute error, with no weights,
# removes {glue:text}`absolute_gain`. The paper has none of the experiments on this page.

# %% tags=["parameters", "hide-input"]
synthetic_seeds = 30  # smoke: 2
real_seeds = 10  # smoke: 2
length = 1.0  # share of each set's epochs to train for; smoke: 0.005
spreads = [0.15, 0.25, 0.4, 0.7]  # the map's rows; smoke: [0.15, 0.7]
corrupted = [0.0, 0.02, 0.05, 0.1, 0.2, 0.4]  # the map's columns; smoke: [0.0, 0.2]

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from lossbook.experiments.viloss_extras import CONTROLLED, viloss_gain_map
from lossbook.report import verdicts
from lossbook.report import viloss_pages as show
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, ORANGE, WIDTH
from lossbook.report.viloss_scores import METRIC_TITLES, TITLES, Result, ld_peak, printed_divisions
from lossbook.weighting.viloss import CANDIDATES

page = Page("viloss/controls")
runs = {
    name: page.use(compare(synthetic_seeds if name.startswith("synth") else real_seeds, length))
    for name, compare in CONTROLLED.items()
}
REGRESSION, PRINTED = list(runs)[:4], printed_divisions()


def result(name, weighting="L2", divisions=None, loss=None):
    """A rival's MAE or F1; by default VILoss (L2) at the paper's lambda."""
    metric, base = ("mae", "MSE") if name in REGRESSION else ("f1", "BCE")
    divisions = 0 if weighting == "none" else divisions or PRINTED[name]
    return Result(
        runs[name]["fits"], metric, {"loss": loss or base, "weighting": weighting, "divisions": divisions}
    )


def gain(name, *rival, **options):
    return result(name, *rival, **options).gain(loss="MSE").value


page.say(
    abnormality_gain=f"{gain('synth_2d', 'abnormality'):.0%}",
    whole_gain=f"{gain('synth_2d'):.0%}",
    absolute_gain=f"{gain('synth_2d', 'none', loss='MAE'):.0%}",
)

# %% [markdown]
# ## Taking the weight apart
#
# A weight can help for dull reasons: it changes the step size, or it adds noise. So we compare the published L2 weights
# with the same weights scaled to mean 1, with each factor alone, and with the same weights dealt to the wrong rows. We
# add the library's default form, and two losses that resist outliers without any weights. Errors on this page are MAE,
# which is steadier than MAPE, for the sixth-degree polynomial, the linear model and the one-layer LSTM.

# %% tags=["hide-input"]
WEIGHTINGS = {
    "VILoss as published": "L2",
    "scaled to mean 1": "mean 1",
    "library default": "default",
    "abnormality only": "abnormality",
    "uniqueness only": "uniqueness",
    "shuffled weights": "shuffled",
}
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 6.2), sharey=True, sharex="row")
plotted = []
for axes, name in zip(panels.flat, REGRESSION, strict=True):
    rivals = {label: result(name, weighting) for label, weighting in WEIGHTINGS.items()}
    rivals |= {
        "absolute error": result(name, "none", loss="MAE"),
        "Huber, δ tuned": result(name, "none", loss="tuned Huber"),
    }
    plotted.append(show.draw_gains(axes, rivals, loss="MSE").assign(set=name))
    axes.set_title(TITLES[name])
    for label, rival in rivals.items():
        page.track(f"{name}: {label}", rival.estimate)
    robust = min(gain(name, "none", loss=loss) for loss in ("MAE", "tuned Huber"))
    page.expect(robust > gain(name), f"both robust losses beat VILoss on {TITLES[name]}")
figure.supxlabel("share of squared loss's MAE removed", fontsize=11)
show.protocol_legend(figure, printed=False)
page.figure(
    figure,
    "controls",
    "Abnormality carries the whole gain, and under the paper's protocol both robust losses do better than VILoss on "
    "all four sets. Huber's δ is chosen among 0.003, 0.03 and 0.3, so it has three times the search. Lines are 95% intervals.",
    alt="Four panels. On the synthetic sets all rivals gain except uniqueness only and shuffled weights; on the real sets only the robust losses gain.",
    data=pd.concat(plotted),
)

for key, weighting, claim, place, cause in [
    ("abnormality", "abnormality", "Discounting abnormal rows improves the model.", "sections III-C and IV",
     "It helps only where targets are corrupted. [The map](controls.html#figure-gain-map) shows no gain on the "
     "synthetic sets either when none are."),
    ("uniqueness", "uniqueness", "Giving unique rows more weight improves the model.", "sections III-B and IV",
     "Test rows follow the training rows' distribution, so stressing some regions cannot lower the average error of a "
     "model that already fits. Shuffling the weights is the test: uniqueness does no better on the synthetic sets."),
]:  # fmt: skip
    cases = {name: result(name, weighting) for name in REGRESSION}
    page.claim(
        f"viloss-{key}",
        claim,
        verdicts.overall(case.direction() for case in cases.values()),
        paper="viloss",
        place=place,
        rule="That factor alone removes at least 2% of the MAE, with an interval above zero, on each regression set.",
        evidence=" ".join(f"{TITLES[name]}: {case.shown_gain()}." for name, case in cases.items()),
        cause=cause,
    )
for name in REGRESSION[:2]:
    page.expect(gain(name, "uniqueness") < 0.02, "uniqueness alone removes nothing")
    page.expect(gain(name, "abnormality") > 0.9 * gain(name), "abnormality carries the whole gain")
    page.expect(
        gain(name, "uniqueness") < gain(name, "shuffled") + 0.02,
        "uniqueness is no better than shuffled weights",
    )
page.expect(
    gain("parking", "abnormality") > gain("parking") + 0.05, "abnormality alone removes Parking's loss"
)
page.expect(gain("parking", "L2", 2) > gain("parking"), "a coarser grid does better on Parking")

# %% [markdown]
# ## The rows that vanish, and the best λ
#
# The finer the grid, the more rows are alone in their cells and get weight 0. With many features that starts at once.
# When *every* row is alone, all weights are equal again by our rule, and VILoss is the base loss.

# %% tags=["hide-input"]
figure, panels = plt.subplots(3, 2, figsize=(WIDTH, 7), sharex=True)
places, plotted = np.arange(len(CANDIDATES)), []
peaks = {name: ld_peak(run["grid"]) for name, run in runs.items()}
for axes, (name, run) in zip(panels.flat, runs.items(), strict=True):
    estimates = [result(name, "L2", each).gain() for each in CANDIDATES]
    grid = run["grid"].groupby("divisions").mean().drop(columns="seed").loc[list(CANDIDATES)]
    grid[["gain", "low", "high"]] = [show.spread(each) for each in estimates]
    plotted.append(grid.reset_index().assign(set=name))
    axes.bar(places, -grid.dropped, color=ORANGE, alpha=0.45, label="rows dropped (downwards)")
    show.draw_estimates(axes, places, estimates, color=COLOURS["VILoss L2"], label="gain")
    axes.plot(places[grid.gain < -1], [-1.02] * sum(grid.gain < -1), "v", color=COLOURS["VILoss L2"])
    axes.axvline(CANDIDATES.index(peaks[name]), color=INK, linestyle=":", label="LD's peak")
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(
        title=f"{TITLES[name]}, {METRIC_TITLES[result(name).metric]}", xticks=places, xticklabels=CANDIDATES
    )
    axes.set_ylim(-1.1, 0.85)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
figure.supxlabel("λ", fontsize=11)
figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
lambdas = pd.concat(plotted)
page.figure(
    figure,
    "lambdas",
    "The gain turns into a loss where many rows are dropped. It is a share of MAE, or points of F1; a triangle marks "
    "a loss beyond the axis.",
    alt="Six panels of gain against lambda, with bars for the dropped rows that grow as the gain falls.",
    data=lambdas,
)
page.expect(
    (lambdas.query("dropped > 0.85").gain < 0).all(), "the gain is negative where most rows are dropped"
)

rows, cases = [], []
for name, grid in lambdas.groupby("set", sort=False):
    grid, against = grid.set_index("divisions"), {"weighting": "L2", "divisions": peaks[name]}
    cases.append(
        verdicts.none_of(
            result(name, "L2", each).direction(**against) for each in CANDIDATES if each != peaks[name]
        )
    )
    strongest = grid.gain.idxmax()
    rows.append(
        {
            "Data set": TITLES[name],
            "LD's peak": f"{peaks[name]}\npaper {PRINTED[name]}",
            "Best λ": strongest,
            "Its gain over the peak": result(name, "L2", strongest).shown_gain(**against)
            if strongest != peaks[name]
            else "none",
            "Peak is best": cases[-1].word,
            "Dropped at the paper's λ": f"{grid.dropped[PRINTED[name]]:.0%}",
        }
    )
page.table(
    pd.DataFrame(rows),
    "lambdas",
    "Whether LD picks the best λ, among 1, 2, 3, 4, 5, 10, 20, 50 and 100. The paper's synthetic tables skip 3 and 4. On KDD no λ makes a difference.",
)
words = pd.Series([case.word for case in cases]).value_counts()
page.claim(
    "viloss-ld-rule",
    "LD finds the best λ without any training.",
    verdicts.overall(cases),
    paper="viloss",
    place="section V",
    rule="On each of the six sets, no other λ removes 2% more MAE than LD's peak, or adds 0.005 to its F1.",
    evidence="Over the six sets: " + ", ".join(f"{count} {word}" for word, count in words.items()) + ".",
    cause="LD measures the features' spread, but the gain comes from abnormality, which needs several rows in each "
    "cell. The table above tests every candidate.",
)
real = list(runs)[2:]
page.claim(
    "viloss-printed-lambdas",
    "The optimal λ, by that rule, is 4 on Boston, 10 on Parking and KDD, and 5 on CalIt2.",
    verdicts.overall(verdicts.exact(peaks[name] == PRINTED[name]) for name in real),
    paper="viloss",
    place="Tables III and IV",
    rule="LD on the training rows peaks at the printed λ.",
    evidence="It peaks at " + ", ".join(f"{peaks[name]} on {TITLES[name]}" for name in real) + ".",
    cause="The peak depends on the rows, the gridded features and the candidates, which the paper gives only in part. "
    "[The reruns](../beyond/choices.html) move it on KDD, but to the printed λ on no set, so we do not know "
    "what the authors gridded.",
)
page.say(**{f"coarse_{name}": result(name, "L2", 2).but(metric="mape").shown_gain() for name in real[:2]})
page.expect(
    peaks["boston"] == 2 and gain("boston", "L2", 2) > gain("boston"),
    "LD peaks at 2 on Boston, which does better",
)
page.say(
    finest=f"{1 - gain('synth_2d', 'L2', 100):.1f}",
    finest_kept=f"{1 - gain('synth_2d', 'default', 100):.2f}",
    finest_dropped=f"{lambdas.set_index(['set', 'divisions']).dropped['synth_2d', 100]:.0%}",
)
page.expect(
    gain("synth_2d", "default", 100) > -0.2 > gain("synth_2d", "L2", 100), "keeping the rows mends λ = 100"
)

# %% [markdown]
# This explains the last block of the paper's Table VI. At $\lambda = 100$, Synth-2D loses {glue:text}`finest_dropped` of
# its rows, and the error is {glue:text}`finest` times that of squared loss. The library's default keeps them, and the
# factor is {glue:text}`finest_kept`.
#
# The figure also shows the method at its best on real regression data. With $\lambda = 2$, which is where LD peaks on
# Boston, few rows are dropped. The gain in MAPE is then {glue:text}`coarse_boston` on Boston and
# {glue:text}`coarse_parking` on Parking, for which we picked that $\lambda$ with hindsight.
#
# ## On CalIt2, it is a class weight
#
# Replace each row's weight by the average weight of its class, so that nothing local is left. Precision and recall move
# just as they do under VILoss.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.7), sharey=True, sharex=True)
plotted = []
for axes, metric in zip(panels, ("precision", "recall", "f1"), strict=True):
    labels = {"VILoss as published": "L2", "one weight per class": "by class", "shuffled weights": "shuffled"}
    plotted.append(
        show.draw_gains(axes, {k: result("calit2", v).but(metric=metric) for k, v in labels.items()})
    )
    axes.set_title(METRIC_TITLES[metric])
figure.supxlabel("change in score against plain cross-entropy", fontsize=11)
show.protocol_legend(figure, printed=False)
page.figure(
    figure,
    "class-weights",
    "One weight per class gives VILoss's trade of recall for precision. Lines are 95% intervals.",
    alt="Three panels. Precision rises and recall falls for VILoss and for class weights.",
    data=pd.concat(plotted),
)
by_class = [
    result("calit2", "by class").but(metric=metric).gain().value for metric in ("precision", "recall")
]
page.expect(by_class[0] > 0 > by_class[1], "class weights trade recall for precision")

# %% [markdown]
# ## Where it helps and where it hurts
#
# The method is motivated by skew as much as by corruption. On the synthetic sets we can vary both: a smaller spread
# crowds the rows together.

# %% tags=["hide-input"]
fits = page.use(viloss_gain_map(synthetic_seeds, length, spreads, corrupted))["fits"]
cells = pd.DataFrame(
    [
        (*key, *show.spread(Result(case, "mae", {"weighting": "L2"}).gain()))
        for key, case in fits.groupby(["set", "spread", "corrupted"])
    ],
    columns=["set", "spread", "corrupted", "gain", "low", "high"],
)
figure, panels = plt.subplots(2, 1, figsize=(WIDTH, 5.4), sharex=True)
for axes, (name, case) in zip(panels, cells.groupby("set"), strict=True):
    values = case.pivot(index="spread", columns="corrupted", values="gain")
    axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for cell in case.itertuples():
        text = f"{cell.gain:+.0%}".replace("-", "−")
        place = values.columns.get_loc(cell.corrupted), values.index.get_loc(cell.spread)
        colour = "white" if abs(cell.gain) > 0.6 else INK
        axes.text(
            *place, text if cell.low * cell.high > 0 else f"({text})", ha="center", va="center", color=colour
        )
    axes.set(
        title=TITLES[name],
        yticks=range(len(values)),
        yticklabels=values.index,
        ylabel="spread of the features",
    )
axes.set(
    xticks=range(values.shape[1]),
    xticklabels=map("{:.0%}".format, values.columns),
    xlabel="corrupted targets",
)
page.figure(
    figure,
    "gain-map",
    "The share of MAE that VILoss (L2) removes, under the paper's protocol. It follows the corruption, and on clean data "
    "it is nil or negative however skewed the features are. A value in brackets has a 95% interval that includes zero.",
    alt="Two heat maps. The column without corruption is white or pale red, and the others are blue.",
    data=cells,
)
page.expect((cells[cells.corrupted == 0].low < 0).all(), "there is no gain on clean data")

# %% [markdown]
# For weights that keep the useful half of the idea, see [the comparison of weightings](../beyond/weights_compared.ipynb).
#
# ## Rerun it
#
# ```
# lossbook build viloss/controls -p corrupted "[0.0, 0.3, 0.6]"
# ```

# %% tags=["remove-cell"]
page.finish()
