# %% [markdown]
# # Does VILoss help on the synthetic sets?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.comparison.intervals import estimate
from lossbook.comparison.plot import draw_estimates
from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, WIDTH, legend

page = Page("viloss/synthetic")

# %% [markdown]
# ## Why it should
#
# These two sets are made for the method. Synth-1D has 300 rows of $y = x^6 + 0.3$, and Synth-2D has 1,000 of
# $y = -x_1 + x_2^6 + x_2^3 + 0.3$. The features crowd around a centre, and some targets are
# [corrupted](../../book/glossary.md#corruption). A polynomial is fitted by gradient descent. Under squared error each
# corrupted row drags the curve towards itself, so a weight that finds those rows should help.
#
# How much it can help depends on how bad the corruption is, and the paper does not say. But it prints the errors of
# plain training, and those tell us. The two [readings](../../book/glossary.md#reading) below are the ones that
# [come nearest to those errors](readings.ipynb).
#
# ## The experiment

# %% tags=["parameters"]
seeds = 400  # repetitions, each with fresh data; smoke: 2
losses = ["MSE", "Huber", "LQR"]
degrees = [3, 6, 10]  # of the polynomials
divisions = [1, 2, 5, 10, 20, 50, 100]  # the lambdas of Tables V and VI
optimizer = "sgd"
batches = [1, 5]  # on Synth-1D and Synth-2D, as printed
rates = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
reading_1d = {
    "centre": 0.5, "spread": 0.22, "noise": 0.012, "corrupted": 0.02, "shift": 0.1, "corrupt_test": True,
    "scale": "minmax", "scaled_errors": True, "epochs": 1,
}  # fmt: skip
reading_2d = {
    "centre": 0.3, "spread": 0.25, "noise": 0.004, "corrupted": 0.035, "shift": 0.3, "corrupt_test": True,
    "scale": "minmax", "scaled_errors": False, "epochs": 20,
}  # fmt: skip
noise = None  # a value here replaces that of both readings
corrupted = None  # likewise
epochs = None  # likewise; smoke: 0.5

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["shared"]
from functools import partial

import lossbook as lb
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables


def polynomials(dimensions, reading):
    """The data, models and training of one reading, as arguments for `lb.compare`."""
    drawing = {
        key: reading[key] for key in ("centre", "spread", "noise", "corrupted", "shift", "corrupt_test")
    }
    return {
        "data": partial(lb.datasets.synthetic, dimensions=dimensions, **drawing),
        "models": {f"Poly-{degree}": lb.models.Polynomial(degree) for degree in degrees},
        "optimizer": optimizer,
        "batch": batches[dimensions - 1],
        "rates": rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "scaled_errors": reading["scaled_errors"],
        "metrics": paper.ERRORS,
    }


# %% tags=["shared"]
changes = {"noise": noise, "corrupted": corrupted, "epochs": epochs}
changes = {key: value for key, value in changes.items() if value is not None}
READINGS = {"synth_1d": reading_1d | changes, "synth_2d": reading_2d | changes}
TASKS = {"synth_1d": partial(polynomials, 1), "synth_2d": partial(polynomials, 2)}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here

# %% [markdown]
# First every base loss, without weights and with VILoss at the paper's $\lambda$. Then squared error alone, at every $\lambda$.


# %% tags=["shared"]
def race(page, name, title, losses, lambdas, seeds=seeds, **changes):
    return lb.compare(
        **TASKS[name](READINGS[name] | changes),
        losses=losses,
        weightings=paper.viloss(lambdas),
        seeds=seeds,
        validation="last",
        cache=page.cache(f"{paper.TITLES[name]}, {title}", chosen_only=True),
    )


# %%
runs = {name: race(page, name, "every loss", LOSSES, [paper.PRINTED_DIVISIONS[name]]) for name in TASKS}
scans = {name: race(page, name, "every lambda", {"MSE": lb.losses.squared}, divisions) for name in TASKS}

# %% tags=["hide-input"]
readings, PRINTED = borrow("viloss/readings"), paper.PRINTED_DIVISIONS
table, full = (
    paper.recomputed(2, runs),
    {"synth_1d": paper.recomputed(5, scans), "synth_2d": paper.recomputed(6, scans)},
)
paper.count_agreement(page, table, *full.values())
gains, l2 = {}, {}
for name, reading in READINGS.items():
    peak = readings.peak_of(TASKS[name](reading), reading, divisions, range(seeds))
    at = {form: paper.named(form, PRINTED[name]) for form in ("L1", "L2")}
    pairs = [(each, "none") for each in at.values()] + [(at["L2"], at["L1"])]
    scanned = [(each, "none") for each in paper.viloss(divisions) if each != "none"]
    scanned += [(paper.named("L2", each), paper.named("L2", peak)) for each in divisions if each != peak]
    scanned += [("none", paper.named("L2", min(divisions)))]
    scanned += [(at["L2"], paper.named("L2", max(divisions)))] * (PRINTED[name] in divisions)
    found = pd.concat([paper.gains(runs[name], pairs), paper.gains(scans[name], scanned)])
    gains[name] = found.drop_duplicates(["loss", "weighting", "against", "metric"]).assign(
        peak=peak, divisions=PRINTED[name]
    )
    for metric in paper.ERRORS:
        l2[name, metric] = paper.one(
            gains[name], loss="MSE", weighting=at["L2"], against="none", metric=metric
        )
    page.track(f"gain on {name}", l2[name, "mape"].gain, (l2[name, "mape"].high - l2[name, "mape"].low) / 2)
    page.expect(
        paper.rate_is_inside(runs[name], "MSE"),
        f"the baseline's best rate on {paper.TITLES[name]} is inside the grid",
    )

figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5.8), sharex="row", sharey=True)
plotted = []
for axes, ((name, metric), column) in zip(
    panels.flat, table.groupby(["set", "metric"], sort=False), strict=True
):
    plotted.append(paper.draw_gains(axes, column))
    axes.set_title(f"{paper.TITLES[name]}, {metric.upper()}")
legend(figure, columns=3)
page.figure(
    figure,
    "synthetic-gains",
    "The test error with VILoss, against that of the same base loss without it. To the right of the line, VILoss helps. "
    "Lines are 95% intervals, and crosses what the paper prints.",
    alt="Four panels of dots with intervals, and crosses that lie mostly further right.",
    data=pd.concat(plotted),
)
caption = f"Test errors of the best polynomial on the synthetic sets, at λ = {PRINTED['synth_1d']} and {PRINTED['synth_2d']}."
paper.show_table(page, 2, table, caption, "{set}\n{metric}")

# %% [markdown]
# ## A smaller gain than printed

# %% tags=["hide-input"]
lucky = {}
for name, results in runs.items():
    plain, ours = (
        paper.estimate(results, "mape", loss="MSE", weighting=each).per_seed
        for each in ("none", paper.named("L2", PRINTED[name]))
    )
    theirs = paper.pick(table, set=name, loss="MSE", metric="mape").set_index("weighting").paper
    lucky[name] = 1 - ours / plain, 1 - theirs["L2"] / theirs["none"]
ranges = {
    name: " and ".join(paper.words(end, "mape") for end in np.quantile(each, [0.025, 0.975]))
    for name, (each, _) in lucky.items()
}
page.say(f"""
    Our MSE rows are close to the printed ones, since we chose the readings that way. (MAPE is so unsteady that on these seeds
    a few still miss by over 10%.) Our rows with weights are not close. On Synth-2D, the L2
    form makes MAPE {paper.words(l2["synth_2d", "mape"].gain, "mape")}, where the paper has
    {paper.words(lucky["synth_2d"][1], "mape")}. On Synth-1D, ours is {paper.words(l2["synth_1d", "mape"].gain, "mape")} and the paper's
    {paper.words(lucky["synth_1d"][1], "mape")}.

    We cannot match both the paper's baseline and its gain. A large gain needs corrupted targets that are far off, and those would have made the baseline far worse than
    the paper prints. That leaves two possibilities. The paper's data may be of a kind that we did not try. Or its numbers, which
    come with no intervals, may be single runs. In 95% of our single runs, MAPE with VILoss is between
    {ranges["synth_1d"]} on Synth-1D, and between {ranges["synth_2d"]} on Synth-2D.
    The paper's gain is reached in {np.mean(lucky["synth_1d"][0] >= lucky["synth_1d"][1]):.0%} of the runs on Synth-1D, and in
    {np.mean(lucky["synth_2d"][0] >= lucky["synth_2d"][1]):.0%} on Synth-2D.
""")
page.answer(f"""
    Clearly on one of the two, and by less than the paper prints. With data that gives the paper's own baseline, the L2 form makes the
    [MAE](../../book/glossary.md#mae) {paper.words(l2["synth_2d", "mae"].gain, "mae")} on Synth-2D. On Synth-1D it makes it
    {paper.words(l2["synth_1d", "mae"].gain, "mae")}. The paper's headline is about [MAPE](../../book/glossary.md#mape), and we reach
    its size on neither set.
""")
page.quote(**{f"mae_{name}": paper.words(l2[name, "mae"].gain, "mae") for name in runs})
if not changes:
    page.expect(
        l2["synth_2d", "mae"].low > 0 > l2["synth_1d", "mae"].gain, "VILoss lowers MAE on Synth-2D only"
    )
    page.expect(
        all(l2[name, "mape"].high < lucky[name][1] for name in runs), "the gain is smaller than printed"
    )


# %% tags=["hide-input"]
weighted = partial(paper.weighted, metric="mape")


def judged(name, rule):
    return readings.judge(page, name, rule, gains[name])


def on_both(rule):
    return verdicts.overall({paper.TITLES[name]: judged(name, rule) for name in gains})


def claim(key, words, verdict, place="section VI-B, Table II", **parts):
    page.claim(f"viloss-{key}", words, verdict, paper="viloss", place=place, **parts)


CAUSES = {
    "synth_1d": "Data that gives the printed baseline has hardly any corruption to discount. And in so short a run, [uneven weights add noise](controls.html#figure-controls). With more corruption [VILoss does help](controls.html#figure-gain-map).",
    "synth_2d": "MAPE is unsteady here, because some targets are near zero. MAE has no such division.",
}
for name, key in {"synth_1d": "synth-1d", "synth_2d": "synth-2d"}.items():
    claim(
        key,
        f"VILoss lowers the error of squared loss on {paper.TITLES[name]}.",
        judged(name, lambda rows: paper.holds(weighted(rows, loss="MSE", metric=list(paper.ERRORS)))),
        rule=f"{paper.GAIN_RULE} Cases: both forms, by MAPE and by MAE.",
        evidence=f"With the L2 form, MAPE is {paper.told(l2[name, 'mape'])}, and MAE {paper.told(l2[name, 'mae'])}.",
        size=paper.size_of(paper.pick(table, set=name, loss="MSE", weighting=["L1", "L2"])),
        cause=CAUSES[name],
    )
printed = paper.pick(table, loss="MSE", metric="mape").pivot(index="set", columns="weighting", values="paper")
drops = printed["none"] - printed["L2"]


def reaches(name, rows):
    return paper.as_large_as(
        paper.one(weighted(rows, loss="MSE"), weighting=paper.named("L2", PRINTED[name])), drops[name]
    )


claim(
    "headline",
    f"On the synthetic sets, VILoss takes {100 * drops['synth_1d']:.1f} and {100 * drops['synth_2d']:.1f} points off the MAPE.",
    verdicts.overall({paper.TITLES[name]: judged(name, partial(reaches, name)) for name in gains}),
    place="abstract and section VI-B",
    rule="It holds if MAPE surely falls by at least nine tenths of the printed amount, and fails if it surely falls by less.",
    evidence=" ".join(
        f"On {paper.TITLES[name]}, the L2 form makes MAPE {paper.points(l2[name, 'mape'])}." for name in gains
    ),
    cause="Data that gives the printed baseline has too little corruption for so large a gain. With far more of it, "
    "[VILoss gains more](controls.html#figure-gain-map), but [the baseline is then not the paper's](readings.html). "
    "The paper's numbers may also come from one lucky run.",
    main=True,
)
if {"Huber", "LQR"} <= set(LOSSES):
    claim(
        "other-bases",
        "On both synthetic sets VILoss also improves the Huber and quartic losses.",
        verdicts.overall({
            f"{loss} on {paper.TITLES[name]}": judged(name, lambda rows, loss=loss: paper.holds(weighted(rows, loss=loss)))
            for name in gains
            for loss in ("Huber", "LQR")
            if loss != "LQR" or paper.rate_is_inside(runs[name], loss)  # else our rates are at fault
        }),
        rule=f"{paper.GAIN_RULE} Cases: each loss on each set, with both forms, by MAPE. A loss whose best rate is at the end of our grid counts for nothing.",
        evidence=" ".join(
            f"{row.loss} on {paper.TITLES[name]}, L2 form: {paper.told(row)}."
            for name, rows in gains.items()
            for row in weighted(rows, loss=["Huber", "LQR"], weighting=paper.named("L2", PRINTED[name])).itertuples()
        ),
        size=paper.size_of(paper.pick(table, loss=["Huber", "LQR"], weighting=["L1", "L2"])),
        cause="On targets between 0 and 1, Huber's loss is half the squared error, so it differs from MSE only through the rates tried. The quartic "
        "loss has tiny gradients there, and learns little in runs as short as ours.",
    )  # fmt: skip


def over_l1(rows):
    return weighted(rows, loss="MSE", against=paper.named("L1", rows.divisions.iloc[0]))


claim(
    "l2-form",
    "With squared error, the L2 form does better than the L1 form.",
    on_both(lambda rows: paper.holds(over_l1(rows))),
    rule=f"{paper.GAIN_RULE} The L2 form is held against the L1 form, by MAPE, on each set.",
    evidence=" ".join(
        f"{paper.TITLES[name]}: {paper.told(paper.one(over_l1(rows)))}." for name, rows in gains.items()
    ),
    cause="The L2 form is the harsher one. That pays only where there is corruption to discount.",
)

# %% [markdown]
# ## Does LD find the best λ?
#
# The paper's rule is to take the $\lambda$ at which [LD](../../book/glossary.md#ld) peaks. If the rule works, the highest
# point of each left panel lies over the lowest point of its right panel.

# %% tags=["hide-input"]
for number, (name, results) in zip((3, 4), scans.items(), strict=True):
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.5), width_ratios=[2, 3])
    places, draws = range(len(divisions)), list(map(TASKS[name](READINGS[name])["data"], range(seeds)))
    series = {
        "LD": [estimate([lb.localized_deviation(data.X, each) for data in draws]) for each in divisions]
    }
    draw_estimates(left, places, series["LD"], fmt="o-", color=INK)
    base = paper.estimate(results, "mape", weighting="none")
    right.axhspan(*base.interval(), color=COLOURS["MSE"], alpha=0.2, linewidth=0)
    right.axhline(base.value, color=COLOURS["MSE"], label="no weights")
    for form, shift in [("L1", -0.08), ("L2", 0.08)]:
        series[form] = [
            paper.estimate(results, "mape", weighting=paper.named(form, each)) for each in divisions
        ]
        look = {"fmt": "o-", "color": paper.colour_of(form), "label": f"VILoss ({form})"}
        draw_estimates(right, [place + shift for place in places], series[form], **look)
    theirs = paper.pick(full[name], weighting="L2").groupby("divisions").paper.min().reindex(divisions)
    right.plot(places, theirs, "x", color=COLOURS["paper"], label="printed (L2)")
    left.set(title=f"(a) LD on {paper.TITLES[name]}", ylabel="LD", ylim=(0, None))
    right.set(title="(b) Best test error", ylabel="MAPE", ylim=(0, None))
    for axes in (left, right):
        axes.set(xlabel="λ", xticks=places, xticklabels=divisions)
    legend(figure)
    lowest = min(zip(series["L2"], divisions, strict=True), key=lambda pair: pair[0].value)[1]
    drawn = [
        (label, each, *value.spread(), theirs[each] if label == "L2" else None)
        for label, values in (series | {"MSE": [base] * len(places)}).items()
        for each, value in zip(divisions, values, strict=True)
    ]
    page.figure(
        figure,
        number,
        f"On {paper.TITLES[name]}, LD is largest at λ = {gains[name].peak.iloc[0]}, and the L2 form's error is lowest at λ = {lowest}. "
        f"In the paper, both are at {PRINTED[name]}. Bars and the band are 95% intervals.",
        alt="LD and test error against lambda. The error is low over a range of lambda and rises for the finest grids.",
        data=pd.DataFrame(drawn, columns=["series", "divisions", "value", "low", "high", "paper"]),
    )


# %% tags=["hide-input"]
def against_peak(rows):
    peak, others = paper.named("L2", rows.peak.iloc[0]), [paper.named("L2", each) for each in divisions]
    return paper.pick(rows, loss="MSE", metric="mape", against=peak, weighting=others)


def peak_is_best(rows):
    return verdicts.none_of(paper.cases(against_peak(rows)).values())


for number, (name, key) in enumerate({"synth_1d": "ld-1d", "synth_2d": "ld-2d"}.items(), start=3):
    strongest = paper.one(against_peak(gains[name]).nlargest(1, "gain"))
    claim(
        key,
        f"On {paper.TITLES[name]}, the λ with the largest LD gives the lowest error.",
        readings.judge(page, name, peak_is_best, gains[name], fits=gains[name].peak.iloc[0] == PRINTED[name]),
        place=f"section V, Figure {number}",
        rule="No other λ lowers the MAPE of the L2 form by 2% or more. If our LD does not peak where the paper's does, our "
        "features are not the paper's, and a failure is only inconclusive. It still counts against [the rule in general](controls.html#claim-viloss-ld-rule).",
        evidence=f"With the strongest rival ({strongest.weighting}), MAPE is {paper.told(strongest)}.",
        cause="LD sees only the features, so its peak marks a good grid, but need not mark the best.",
    )
every = {"loss": "MSE", "weighting": list(paper.viloss([each for each in divisions if each > 1]))}
found = weighted(gains["synth_1d"], **every)
claim(
    "every-lambda",
    "On Synth-1D, VILoss beats squared error at every λ from 2 to 100.",
    judged("synth_1d", lambda rows: verdicts.all_of(paper.cases(weighted(rows, **every)))),
    place="section V, Figure 3",
    rule=f"{paper.GAIN_RULE} It must hold for both forms at each λ, by MAPE.",
    evidence=f"It holds in {(found.word == verdicts.REPRODUCED).sum()} of {len(found)} cases. "
    f"At worst, MAPE is {paper.words(found.gain.min(), 'mape')}.",
    size=paper.size_of(full["synth_1d"]),
    cause="With so little corruption there is little to gain at any λ. On the finest grids, rows that are alone in their cells are lost as well.",
)
if {1, PRINTED["synth_2d"], 100} <= set(divisions) and (min(divisions), max(divisions)) == (1, 100):
    too_fine = {
        "loss": "MSE",
        "metric": "mape",
        "weighting": paper.named("L2", PRINTED["synth_2d"]),
        "against": paper.named("L2", 100),
    }
    claim(
        "too-fine",
        "Too fine a grid loses information and raises the error.",
        judged("synth_2d", lambda rows: paper.holds(paper.pick(rows, **too_fine))),
        place="section V, Table VI",
        rule=f"{paper.GAIN_RULE} On Synth-2D, λ = {PRINTED['synth_2d']} is held against λ = 100.",
        evidence=f"MAPE is {paper.told(paper.one(gains['synth_2d'], **too_fine))} on the coarser grid.",
    )
    one_cell = {"loss": "MSE", "metric": "mape", "weighting": "none", "against": paper.named("L2", 1)}
    claim(
        "one-cell",
        "Without a grid (λ = 1), VILoss is worse than squared error on Synth-2D.",
        judged("synth_2d", lambda rows: paper.holds(paper.pick(rows, **one_cell))),
        place="Table VI",
        rule=f"{paper.GAIN_RULE} No weights are held against the L2 form, by MAPE.",
        evidence=f"Without weights, MAPE is {paper.told(paper.one(gains['synth_2d'], **one_cell))}.",
        cause="One cell discounts every extreme target, true or corrupted, and here the harm and the gain about cancel.",
    )

# %% [markdown]
# ## Every model at every λ

# %% tags=["hide-input"]
for number, (name, results) in zip((5, 6), full.items(), strict=True):
    paper.show_table(
        page, number, results, f"Test MAPE on {paper.TITLES[name]}.", "{model}", "{label}\n{grid}"
    )


def described(name):
    reading = READINGS[name]
    how = "replaced" if reading["shift"] is None else f"shifted by up to {reading['shift']:g}"
    return [
        f"Gaussian around {reading['centre']:g} with sd {reading['spread']:g}, cut to (0, 1)",
        f"Gaussian with sd {reading['noise']:g}",
        f"{100 * reading['corrupted']:g}% of the {'' if reading['corrupt_test'] else 'training '}targets are {how}",
        "on the scaled targets" if reading["scaled_errors"] else "in the target's own units",
        paper.training(TASKS[name](reading)),
    ]


rows = zip(["Features", "Noise", "Corruption", "Errors", "Training"], *map(described, READINGS), strict=True)
page.say(
    "## What the paper leaves open\n\n| Choice | Synth-1D | Synth-2D |\n|---|---|---|\n"
    + "\n".join(f"| {' | '.join(row)} |" for row in rows)
    + f"\n\nThe polynomials have no cross terms, and start from zero. Each of the {seeds} seeds draws its own data."
)

# %% [markdown]
# ## Exercises
#
# **1.** How much harm is there to undo? Fit Synth-1D exactly by least squares, once with the corruption and once without,
# and compare the errors on clean test rows.

# %% tags=["hide-cell", "solution"]
from numpy.polynomial import Polynomial


def exact_error(seed, **changes):
    data = polynomials(1, READINGS["synth_1d"] | changes)["data"](seed)
    return abs(Polynomial.fit(data.X[:, 0], data.y[:, 0], 6)(data.X_test) - data.y_test).mean()


spoilt, clean = (
    estimate([exact_error(seed, corrupt_test=False, **changes) for seed in range(30)])
    for changes in ({}, {"corrupted": 0})
)
page.say(f"""
    Without the corruption, the error is {paper.words((1 - clean / spoilt).value, "mae", 1)}. No weighting can gain much more than
    that by discounting corrupted rows.
""")

# %% [markdown]
# **2.** In our Table II, the rows for Huber's loss are nearly those for MSE. Why?

# %% tags=["hide-cell", "solution"]
errors = [0.01, 0.3, 1.0]
ratio = lb.losses.huber(errors, [0, 0, 0]) / lb.losses.squared(errors, [0, 0, 0])
page.say(f"""
    The targets are scaled to the range from 0 to 1, so errors stay below Huber's $\\delta = 1$. There it is {ratio.mean():g} times
    the squared error, which is the same as MSE at half the learning rate. So any gap between the two comes from the grid of
    rates alone, and shows how unsteady MAPE is.
""")

# %% [markdown]
# ## Rerun it
#
# Corrupt more targets. The baseline leaves the paper's, and the dots in the first figure move to the right:
#
# ```
# lossbook build viloss/synthetic -p corrupted 0.2
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
