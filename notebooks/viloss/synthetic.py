# %% [markdown]
# # Does VILoss help on the synthetic sets?
#
# Yes. With squared error as its base, VILoss (L2) removes {glue:text}`gain_synth_1d` of the test MAPE on Synth-1D and
# {glue:text}`gain_synth_2d` on Synth-2D, and the gain survives a fair choice of settings. Many of the printed numbers
# differ from ours, because they depend on details of the data that the paper leaves open.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions, each with fresh data; smoke: 2
epochs = 200.0  # the last checkpoint; smoke: 1.0
noise = 0.01  # standard deviation of the targets' noise
corrupted = 0.05  # share of training targets that are replaced

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.experiments.viloss_tables import PRINTED_DIVISIONS, TABLES
from lossbook.report import verdicts
from lossbook.report import viloss_pages as show
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, WIDTH
from lossbook.report.viloss_scores import TITLES, Result, ld_peak

page = Page("viloss/synthetic")
runs = {
    name: page.use(TABLES[name](seeds, epochs, noise=noise, corrupted=corrupted))
    for name in ("synth_1d", "synth_2d")
}
table = show.recomputed(2, runs)
used = runs["synth_1d"].parameters
page.say(
    noise=used["options"]["noise"],
    corrupted=f"{used['options']['corrupted']:.0%}",
    seeds=used["seeds"],
    epochs=f"{used['epochs']:g}",
)


def rows(name, query):
    return table[table.set == name].query(query)


def best(name, weighting="L2", divisions=0):
    """The best polynomial's MAPE with squared error as the base loss."""
    where = {"model": "best", "loss": "MSE", "weighting": weighting, "divisions": divisions}
    return Result(runs[name]["fits"], "mape", where)


headline = {
    name: rows(name, "loss == 'MSE' and weighting == 'L2' and metric == 'mape'").result.item()
    for name in runs
}
for name, result in headline.items():
    page.say(**{f"gain_{name}": f"{result.gain().value:.0%}"})
    page.say(**{f"{metric}_{name}": show.baseline_gap(table, name, metric) for metric in ("mape", "mae")})
    page.track(f"gain on {name}", result.gain())
    page.expect(
        result.verdict().word == verdicts.REPRODUCED, f"VILoss helps on {TITLES[name]} under both protocols"
    )
    baselines = rows(name, "loss == 'MSE' and weighting == 'none'").result
    page.expect(show.rate_is_inside(runs[name], baselines), "the baseline's best rate is inside the grid")

# %% [markdown]
# ## The task
#
# Synth-1D has 300 rows of $y = x^6 + 0.3$, and Synth-2D has 1,000 of $y = -x_1 + x_2^6 + x_2^3 + 0.3$. Some training
# targets are corrupted. A polynomial of degree 3, 6 or 10 is fitted by gradient descent, and the best one is reported.
# Squared error lets each corrupted row drag the curve towards it, so a weight that finds those rows should help.

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5), sharex=True, sharey=True)
plotted = []
for axes, ((name, metric), column) in zip(
    panels.flat, table.groupby(["set", "metric"], sort=False), strict=True
):
    plotted.append(show.draw_printed_gains(axes, column))
    axes.set_title(f"{TITLES[name]}, {metric.upper()}")
figure.supxlabel("share of the base loss's error that VILoss removes", fontsize=11)
show.protocol_legend(figure)
page.figure(
    figure,
    "synthetic-gains",
    "Every base loss and both forms of VILoss gain on average, under either protocol. Lines are 95% intervals.",
    alt="Four panels of dots with intervals, nearly all to the right of zero.",
    data=pd.concat(plotted),
)
page.expect((pd.concat(plotted).gain > 0).all(), "every variant gains on average")
show.show_table(
    page,
    2,
    table,
    "Test errors of the best polynomial on the synthetic sets, at λ = 2 and 10.",
    "{set}\n{metric}",
)
page.expect(table.matches.mean() < 0.75, "many printed numbers differ from ours")

# %% tags=["hide-input"]
for name in runs:
    cases = rows(name, "loss == 'MSE' and weighting != 'none'")
    printed = rows(name, "loss == 'MSE' and metric == 'mape'").set_index("weighting").paper
    drop = (best(name, "none").estimate - headline[name].estimate) * 100
    page.claim(
        f"viloss-{name.replace('_', '-')}",
        f"VILoss lowers the error of squared loss on {TITLES[name]}.",
        verdicts.overall(result.verdict() for result in cases.result),
        paper="viloss",
        place="section VI-B, Table II",
        rule=f"{show.ERROR_RULE} Cases: both forms, MAPE and MAE.",
        evidence=show.gains(cases[cases.weighting == "L2"].result),
        size=f"{show.size_of(cases)} The paper's headline drop is {100 * (printed['none'] - printed['L2']):.1f} points of "
        f"MAPE, or {1 - printed['L2'] / printed['none']:.0%} of the error. Ours is {drop:.1f} points. Points scale with the "
        "baseline, which [our other readings](../beyond/choices.html) move more than tenfold.",
        cause="MAPE is noisy here, because scaled targets come near 0. The gain in MAE, which has no such division, "
        "is the control.",
    )

others = table.query("loss != 'MSE' and weighting != 'none'")
words = pd.Series([result.verdict().word for result in others.result], others.index)
page.claim(
    "viloss-other-bases",
    "On both synthetic sets VILoss also improves the Huber and quartic losses.",
    verdicts.overall(result.verdict() for result in others.result),
    paper="viloss",
    place="section VI-B, Table II",
    rule=f"{show.ERROR_RULE} Cases: two sets, two losses, both forms, MAPE and MAE.",
    evidence=f"It holds in {(words == verdicts.REPRODUCED).sum()} of {len(words)} cases.",
    size=show.size_of(others),
    cause="MAPE is noisy, because scaled targets come near 0. By MAE, which has no such division, it holds in "
    f"{(words[others.metric == 'mae'] == verdicts.REPRODUCED).sum()} of {(others.metric == 'mae').sum()} cases.",
)

over_l1 = {
    name: {"weighting": "L1", "divisions": result.where["divisions"]} for name, result in headline.items()
}
page.claim(
    "viloss-l2-form",
    "With squared error, the L2 form does better than the L1 form.",
    verdicts.overall(headline[name].verdict(**against) for name, against in over_l1.items()),
    paper="viloss",
    place="section VI-B",
    rule=f"{show.ERROR_RULE} The baseline is the L1 form, and the error is MAPE on each set.",
    evidence=" ".join(
        f"{TITLES[name]}: {headline[name].shown_gain(**against)}." for name, against in over_l1.items()
    ),
    cause="At λ = 2, half of Synth-1D's range is one cell, so the law's steep end looks abnormal too, and the harsher "
    "form gains little. At λ = 10 its gain in MAE over L1 is "
    f"{best('synth_1d', 'L2', 10).but(metric='mae').shown_gain(weighting='L1', divisions=10)}, against "
    f"{headline['synth_1d'].but(metric='mae').shown_gain(**over_l1['synth_1d'])} at λ = 2.",
)

# %% [markdown]
# ## Does LD find the best λ?
#
# The paper's rule is to take the $\lambda$ at which LD peaks. We chose the features' spread so that the peaks are the
# paper's, so the left panels agree by construction; the right panels are the test.

# %% tags=["hide-input"]
full = {"synth_1d": show.recomputed(5, runs), "synth_2d": show.recomputed(6, runs)}
peaks = {
    name: ld_peak(run["grid"][run["grid"].divisions.isin(PRINTED_DIVISIONS)]) for name, run in runs.items()
}
for number, (name, run) in zip((3, 4), runs.items(), strict=True):
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.4), width_ratios=[2, 3])
    places, grid = range(len(PRINTED_DIVISIONS)), run["grid"].groupby("divisions").ld
    series = {"LD": [estimate(grid.get_group(each)) for each in PRINTED_DIVISIONS]}
    show.draw_estimates(left, places, series["LD"], fmt="o-", color=INK)
    base, printed = best(name, "none").estimate, full[name].groupby(["weighting", "divisions"]).paper.min()
    right.axhspan(*base.interval(), color=COLOURS["MSE"], alpha=0.2, linewidth=0)
    right.axhline(base.value, color=COLOURS["MSE"], label="MSE")
    for form, shift in [("L1", -0.08), ("L2", 0.08)]:
        series[form] = [best(name, form, each).estimate for each in PRINTED_DIVISIONS]
        look = {"fmt": "o-", "color": COLOURS[f"VILoss {form}"], "label": f"VILoss ({form})"}
        show.draw_estimates(right, [place + shift for place in places], series[form], **look)
    right.plot(places, printed["L2"], "x", color=COLOURS["paper"], label="printed (L2)")
    left.set(title="(a) LD", ylabel="LD", ylim=(0, None))
    right.set(title="(b) Best test error", ylabel="MAPE", yscale="log")
    for axes in (left, right):
        axes.set(xlabel="λ", xticks=places, xticklabels=PRINTED_DIVISIONS)
    show.plain_log_ticks(right)
    figure.legend(loc="outside upper center", ncols=4)
    lowest = min(PRINTED_DIVISIONS, key=lambda each: best(name, "L2", each).estimate.value)
    page.figure(
        figure,
        number,
        f"On {TITLES[name]}, LD peaks at λ = {peaks[name]} and the L2 form's error is lowest at λ = {lowest}. Bars and "
        "the band are 95% intervals.",
        alt="LD and test error against lambda. The error is low over a range of lambda and rises for the finest grids.",
        data=pd.DataFrame(
            [
                (label, each, *show.spread(value))
                for label, values in (series | {"MSE": [base] * len(places)}).items()
                for each, value in zip(PRINTED_DIVISIONS, values, strict=True)
            ],
            columns=["series", "divisions", "value", "low", "high"],
        ),
    )

# %% tags=["hide-input"]
for number, (name, peak) in enumerate(peaks.items(), start=3):
    at_peak = {"weighting": "L2", "divisions": peak}
    rivals = [best(name, "L2", each) for each in PRINTED_DIVISIONS if each != peak]
    strongest = min(rivals, key=lambda result: result.estimate.value)
    page.claim(
        f"viloss-ld-{name[-2:]}",
        f"On {TITLES[name]}, the λ with the largest LD gives the lowest error.",
        verdicts.none_of(rival.direction(**at_peak) for rival in rivals),
        paper="viloss",
        place=f"section V, Figure {number}",
        rule="No other λ lowers the MAPE of the L2 form by 2% or more.",
        evidence=f"The strongest rival, λ = {strongest.where['divisions']}, gains {strongest.shown_gain(**at_peak)} over the peak.",
        cause="LD sees only the features, while the gain comes from the targets, as [the controls](controls.html) "
        "show. So its peak marks a good grid, but need not mark the best.",
    )
every = [best("synth_1d", form, each) for form in ("L1", "L2") for each in PRINTED_DIVISIONS[1:]]
page.claim(
    "viloss-every-lambda",
    "On Synth-1D, VILoss beats squared error at every λ from 2 to 100.",
    verdicts.overall(result.verdict() for result in every),
    paper="viloss",
    place="section V, Figure 3",
    rule=f"{show.ERROR_RULE} Cases: both forms at each λ, by MAPE.",
    evidence=f"It holds in {sum(r.verdict().word == verdicts.REPRODUCED for r in every)} of {len(every)} cases. "
    f"At λ = 100 the L2 form gains {every[-1].shown_gain()}.",
    size=show.size_of(full["synth_1d"]),
    cause="At λ = 100 a cell holds about two rows, and neither of two rows can stand out from the other. "
    "[The controls](controls.html#figure-lambdas) show the gain fading as the cells empty.",
)
finest = best("synth_2d", "L2", PRINTED_DIVISIONS[-1])
page.claim(
    "viloss-too-fine",
    "Too fine a grid loses information and raises the error.",
    headline["synth_2d"].verdict(weighting="L2", divisions=PRINTED_DIVISIONS[-1]),
    paper="viloss",
    place="section V, Table VI",
    rule=f"{show.ERROR_RULE} On Synth-2D, λ = 10 is compared with λ = 100.",
    evidence=f"MAPE is {headline['synth_2d'].estimate:.3f} against {finest.estimate:.3f}.",
)
single = best("synth_2d", "L2", 1)
page.claim(
    "viloss-one-cell",
    "Without a grid (λ = 1), VILoss is worse than squared error on Synth-2D.",
    best("synth_2d", "none").verdict(weighting="L2", divisions=1),
    paper="viloss",
    place="Table VI",
    rule=f"{show.ERROR_RULE} Squared error is compared with the L2 form, by MAPE.",
    evidence=f"VILoss gains {single.shown_gain()}.",
    cause="One cell discounts every extreme target, true or corrupted. With our corruption the gain outweighs the harm; "
    "[without corruption](../beyond/choices.html#table-one-cell) only the harm is left, though it is far "
    "smaller than the paper's.",
)

# %% [markdown]
# ## Every model at every λ
#
# A printed number *matches* if one of our single runs could have given it. One test target near 0 can multiply a run's
# MAPE many times, so here a number can match and still be far from our median.

# %% tags=["hide-input"]
for number, (name, results) in zip((5, 6), full.items(), strict=True):
    show.show_table(page, number, results, f"Test MAPE on {TITLES[name]}.", "{model}", "{label}\n{grid}")

# %% [markdown]
# ## What the paper leaves open
#
# | Choice | Ours |
# |---|---|
# | Features | Gaussian, cut to $(0, 1)$, with [the spread that gives the paper's LD peaks](protocol.ipynb) |
# | Corruption | {glue:text}`corrupted` of the training targets become uniform draws from the law's range; test targets are never corrupted |
# | Noise | Gaussian with sd {glue:text}`noise`, which brings the MSE row's MAE near the paper's |
# | Units | Errors are on min-max scaled targets, since the printed MAPE is too large for raw ones |
# | Polynomial | Powers of each feature without cross terms, starting from zero |
# | Training | Plain SGD with the printed batch sizes; eight rates from 0.0003 to 1; up to {glue:text}`epochs` epochs; {glue:text}`seeds` seeds |
#
# Our MSE row has MAE {glue:text}`mae_synth_1d` on Synth-1D, and {glue:text}`mae_synth_2d` on Synth-2D. Its MAPE is
# further off: {glue:text}`mape_synth_1d`, and {glue:text}`mape_synth_2d`. Our quartic rows are far worse than the paper's,
# which suggests that its corruption was milder. Huber's loss with $\delta = 1$ is half the squared error on targets in
# $[0, 1]$, so its rows are those of MSE at half the rate.
#
# ## Rerun it
#
# ```
# lossbook build viloss/synthetic -p corrupted 0.2
# ```

# %% tags=["remove-cell"]
quartic = table.query("loss == 'LQR' and weighting == 'none'")
page.expect((quartic.ours > 1.3 * quartic.paper).all(), "our quartic rows are far worse than the paper's")
page.finish()
