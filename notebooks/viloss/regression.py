# %% [markdown]
# # Does VILoss help on real regression data?
#
# Not at the paper's $\lambda$, in our runs. It changes Boston's MAPE by {glue:text}`change_boston` and that of Parking's
# one-layer LSTM by {glue:text}`change_parking`, where the paper reports clear drops. The published weights drop
# {glue:text}`dropped_boston` and {glue:text}`dropped_parking` of the training rows. On Boston they also lengthen the
# steps of gradient descent, which looks like a gain if training is stopped early.
# [A coarser grid](controls.ipynb) keeps more rows and does better.

# %% tags=["parameters", "hide-input"]
seeds = 10  # repetitions on each real set; smoke: 2
boston_epochs = 200.0  # the last checkpoint; smoke: 1.0
parking_epochs = 80.0  # smoke: 1.0
boston_divisions = 4  # lambda
parking_divisions = 10
synthetic_seeds = 30  # for the synthetic panels of Figure 6; smoke: 2
synthetic_epochs = 200.0  # smoke: 1.0

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.data.synthetic import CORRUPTED, NOISE
from lossbook.experiments.viloss_tables import TABLES
from lossbook.report import verdicts
from lossbook.report import viloss_pages as show
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, WIDTH
from lossbook.report.viloss_scores import TITLES

page = Page("viloss/regression")
runs = {
    "boston": page.use(TABLES["boston"](seeds, boston_epochs, boston_divisions)),
    "parking": page.use(TABLES["parking"](seeds, parking_epochs, parking_divisions)),
}
table = show.recomputed(3, runs)
weighted = table[table.weighting != "none"]
headline = (
    weighted.query("loss == 'MSE' and weighting == 'L2' and metric == 'mape'").set_index("model").result
)
grids = {
    name: run["grid"].set_index("divisions").loc[run.parameters["divisions"]] for name, run in runs.items()
}
for (name, run), result in zip(runs.items(), headline, strict=False):
    page.say(
        **{f"change_{name}": f"{-result.gain().value:+.0%}", f"dropped_{name}": f"{grids[name].dropped:.0%}"}
    )
    page.say(**{f"{metric}_{name}": show.baseline_gap(table, name, metric) for metric in ("mape", "mae")})
    page.say(**{f"epochs_{name}": f"{run.parameters['epochs']:g}"})
    page.expect(result.direction().word != verdicts.REPRODUCED, f"VILoss does not help on {TITLES[name]}")
    baselines = table.query(
        "set == @name and loss == 'MSE' and weighting == 'none' and metric == 'mape'"
    ).result
    page.expect(show.rate_is_inside(run, baselines), "the baseline's best rate is inside the grid")
page.say(seeds=runs["boston"].parameters["seeds"], mean_weight=f"{grids['boston'].mean_weight:.1f}")


def title(rows):
    name, model = rows.set.iloc[0], rows.model.iloc[0]
    return f"Parking, {model}" if name == "parking" else TITLES[name]


# %% [markdown]
# ## The tasks
#
# On Boston, a linear model predicts a census tract's median house value from 13 features. On Parking, an LSTM with one
# or two layers of 10 units predicts the free spaces in two car parks from those in five others.

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 5), sharex="row", sharey=True)
plotted = []
for axes, (_, column) in zip(panels.T.flat, table.groupby(["model", "metric"], sort=False), strict=True):
    plotted.append(show.draw_printed_gains(axes, column))
    axes.set_title(f"{title(column)}\n{column.metric.iloc[0].upper()}")
figure.supxlabel("share of the base loss's error that VILoss removes", fontsize=11)
show.protocol_legend(figure)
page.figure(
    figure,
    "regression-gains",
    "The printed gains are mostly to the right of zero, and ours mostly to the left. Lines are 95% intervals, which "
    "are wide because the test sets are small.",
    alt="Six panels of dots with intervals, mostly at or left of zero, and crosses mostly right of zero.",
    data=pd.concat(plotted),
)
page.expect(pd.concat(plotted).gain.median() < 0, "our gains are mostly negative")
caption = "Test errors on Boston and Parking. MAE is in $1000s on Boston and in spaces on Parking."
show.show_table(page, 3, table, caption, "{set}\n{model}\n{metric}")

# %% tags=["hide-input"]
CAUSES = {
    "boston": "Half the rows are dropped, and the other weights lengthen the steps. With [one rate and a short "
    "run](../beyond/choices.html#table-short-run) the paper's gain appears, and it vanishes when the weights are scaled to mean 1.",
    "parking": "Half the rows are alone in their cells and are dropped. [The controls](controls.html) keep them "
    "(abnormality only), which removes the loss in MAE, and a coarser grid does better.",
}
for name, words in {
    "boston": "a linear model's MAPE on Boston",
    "parking": "both LSTMs' MAPE on Parking",
}.items():
    cases = weighted.query("set == @name and metric == 'mape' and loss != 'LQR'")
    page.claim(
        f"viloss-{name}",
        f"VILoss lowers {words}.",
        verdicts.overall(result.verdict() for result in cases.result),
        paper="viloss",
        place="section VI-B, Table III",
        rule=f"{show.ERROR_RULE} Cases: both forms on MSE and Huber, where the printed gains are largest.",
        evidence=show.gains(cases.query("loss == 'MSE' and weighting == 'L2'").result[:1]),
        size=show.size_of(cases),
        cause=CAUSES[name],
    )
    page.expect(0.4 < grids[name].dropped < 0.65, f"about half of {TITLES[name]}'s rows are dropped")
cases = weighted.query("set == 'parking' and metric == 'mae'")
page.claim(
    "viloss-parking-mae",
    "VILoss lowers both LSTMs' MAE on Parking.",
    verdicts.overall(result.verdict() for result in cases.result),
    paper="viloss",
    place="Table III",
    rule=f"{show.ERROR_RULE} Cases: both forms on all three base losses.",
    evidence=f"MAE rises in {sum(r.gain().value < 0 for r in cases.result)} of {len(cases)} cases, significantly in "
    f"{sum(r.gain().interval()[1] < 0 for r in cases.result)}.",
    size=show.size_of(cases),
    cause=CAUSES["parking"],
)

# %% [markdown]
# ## Where a gain on Boston can come from
#
# The published weights average {glue:text}`mean_weight` on Boston. For plain gradient descent that is the same as a
# learning rate {glue:text}`mean_weight` times as large. If both losses get one small rate and few epochs, VILoss is
# simply further along. Given its own best rate, squared error is at least as good.

# %% tags=["hide-input"]
curves = runs["boston"]["curves"].query("loss == 'MSE' and weighting != 'L1'")
curves = curves[curves.epoch == sorted(set(curves.epoch))[2]]
figure, axes = plt.subplots(figsize=(WIDTH, 3.2))
for weighting, label in {"none": "MSE", "L2": "VILoss L2"}.items():
    curve = curves[(curves.weighting == weighting) & (curves.mape < 2)]
    axes.plot(curve.rate, curve.mape, "o-", color=COLOURS[label], label=label)
axes.set(xscale="log", xlabel="learning rate", ylabel="test MAPE")
figure.legend(loc="outside upper center", ncols=2)
page.figure(
    figure,
    "boston-rates",
    f"Boston after {curves.epoch.iloc[0]:g} epochs, median over seeds. VILoss's curve is shifted to lower rates; it is "
    "not lower. Rates at which training diverges are left out.",
    alt="Two U-shaped curves of error against learning rate. The VILoss curve lies to the left and its minimum is higher.",
    data=curves,
)
lowest = curves.loc[curves.groupby("weighting").mape.idxmin()].set_index("weighting")
page.expect(lowest.rate["L2"] < lowest.rate["none"], "VILoss's best rate is the lower one")
page.expect(lowest.mape["L2"] >= lowest.mape["none"], "squared error at its best rate is at least as good")

# %% [markdown]
# ## All the regression results together

# %% tags=["hide-input"]
synthetic = {
    name: page.use(TABLES[name](synthetic_seeds, synthetic_epochs, noise=NOISE, corrupted=CORRUPTED))
    for name in ("synth_1d", "synth_2d")
}
together = pd.concat([show.recomputed(2, synthetic), table]).query("metric == 'mape'")
figure, panels = plt.subplot_mosaic("aaabbb;ccddee", figsize=(WIDTH, 5.4))
for axes, (_, column) in zip(panels.values(), together.groupby(["set", "model"], sort=False), strict=True):
    show.draw_bars(axes, column, "loss")
    axes.set_title(title(column))
figure.supylabel("test MAPE", fontsize=11)
show.bar_legend(figure)
page.figure(
    figure,
    6,
    "VILoss lowers the bars on the synthetic sets and not on the real ones. Lines are 95% intervals, and crosses the "
    "printed values.",
    alt="Five bar charts of test error for three base losses, each alone and with the two forms of VILoss.",
    data=together.drop(columns="result"),
)
cases = together[together.weighting != "none"]
holds = cases.result.map(lambda result: result.verdict().word == verdicts.REPRODUCED)
is_real = cases.set.isin(runs)
page.claim(
    "viloss-everywhere",
    "VILoss improves different models and losses on both synthetic and real data.",
    verdicts.overall(result.verdict() for result in cases.result),
    paper="viloss",
    place="section VI-B, Figure 6",
    rule=f"{show.ERROR_RULE} Cases: every weighted bar of Figure 6.",
    evidence=f"It holds in {holds[~is_real].sum()} of {(~is_real).sum()} synthetic cases and in {holds[is_real].sum()} "
    f"of {is_real.sum()} real ones.",
    size=show.size_of(cases),
    cause="The gain comes from discounting corrupted targets, which the synthetic sets have by design. "
    "[The map](controls.html#figure-gain-map) shows that it vanishes there too when nothing is corrupted.",
)
page.expect(holds[~is_real].any() and not holds[is_real].any(), "VILoss helps on the synthetic sets only")

# %% [markdown]
# ## What the paper leaves open
#
# | Choice | Ours |
# |---|---|
# | Split | The first 70% of the rows train. A shuffled Boston gives about half the paper's MAPE. |
# | Boston's test features | Cut to the training range. The late tracts have crime rates far above any training row's; scaling by all rows, as the paper may have done, would use test rows. |
# | Boston's grid and training | All 13 features. Plain SGD from zero, batch 5, eight rates from 0.0001 to 0.3, up to {glue:text}`epochs_boston` epochs. |
# | Parking's inputs | The file's first five car parks, at the half hours that all seven report. A window of six stamps predicts the next stamp, across nights too. |
# | Parking's training | Adam, batch 16, four rates from 0.001 to 0.03, up to {glue:text}`epochs_parking` epochs. |
# | Units and seeds | Errors in the targets' own units; a full car park is left out of MAPE; {glue:text}`seeds` seeds. |
#
# On Boston our MSE row is close: MAPE {glue:text}`mape_boston`, and MAE {glue:text}`mae_boston`. On Parking it is not: the
# one-layer LSTM has MAPE {glue:text}`mape_parking`, and MAE {glue:text}`mae_parking`. So our Parking task differs from the
# authors' in some way that we could not recover, and our verdict speaks for our reading and for
# [the others that we tried](../beyond/choices.ipynb).
#
# ## Rerun it
#
# ```
# lossbook build viloss/regression -p boston_divisions 2 -p parking_divisions 2
# ```

# %% tags=["remove-cell"]
first = table.query("set == 'boston' and loss == 'MSE' and weighting == 'none'")
page.expect(
    ((first.ours / first.paper - 1).abs() < 0.1).all(), "our MSE row on Boston is close to the paper's"
)
page.finish()
