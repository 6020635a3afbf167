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

page = Page("viloss/synthetic", parallel=True)

# %% [markdown]
# ## Why VILoss should help
#
# These two sets are made for the method. Synth-1D has 300 rows that follow $y = x^6 + 0.3$. Synth-2D has 1,000 rows that
# follow
# $y = -x_1 + x_2^6 + x_2^3 + 0.3$. The features crowd around a centre, and some targets are
# [corrupted](../../book/glossary.md#corruption). A polynomial is fitted by gradient descent. Under squared error each
# corrupted row drags the curve towards itself, so a weight that finds those rows should help.
#
# How much it can help depends on how bad the corruption is, and the paper does not say. But it prints the errors without
# weights, and from those we can estimate the corruption. For each set we use the
# [reading](../../book/glossary.md#reading) whose errors [come nearest to the printed ones](readings.ipynb). A table at
# the end of this chapter lists its choices in words.
#
# ## The experiment

# %% tags=["parameters"]
seeds = 400  # repetitions, each with fresh data; smoke: 2
losses = ["MSE", "Huber", "LQR"]  # keep MSE: the claims are about it
degrees = [3, 6, 10]  # of the polynomials
divisions = [1, 2, 5, 10, 20, 50, 100]  # the lambdas of Tables V and VI
optimizer = "sgd"
batches = [1, 5]  # on Synth-1D and Synth-2D, as printed
rates = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
reading_1d = {
    "centre": 0.5, "spread": 0.22, "noise": 0.014, "corrupted": 0.02, "shift": 0.1, "corrupt_test": True,
    "scale": "minmax", "scaled_errors": True, "epochs": 1.5,
}  # fmt: skip
reading_2d = {
    "centre": 0.3, "spread": 0.23, "noise": 0.002, "corrupted": 0.04, "shift": 0.3, "corrupt_test": True,
    "scale": "minmax", "scaled_errors": False, "epochs": 20,
}  # fmt: skip
noise = None  # set this to override the noise of both readings
corrupted = None  # and this for the share of corrupted targets
epochs = None  # and this for the length of training; smoke: 0.5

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
# First we train with each base loss, with and without VILoss, at the paper's $\lambda$. Then we try every $\lambda$, with
# squared error as the base loss.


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
    f"{paper.GAINS_CAPTION} The hollow dots for Synth-1D's MAE are erratic, and may lie off the scale. There, a few seeds choose a rate that nearly diverges.",
    alt="Four panels of dots with intervals, and crosses that lie mostly further right.",
    data=pd.concat(plotted),
)
caption = f"Test errors of the best of the polynomials, with λ = {PRINTED['synth_1d']} on Synth-1D and λ = {PRINTED['synth_2d']} on Synth-2D."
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
    name: " to ".join(paper.words(end, "mape") for end in np.quantile(each, [0.975, 0.025]))
    for name, (each, _) in lucky.items()
}
page.say(f"""
    Without weights, our errors under MSE are close to the paper's, because we chose the readings for that. With VILoss
    they are not. On Synth-2D, the L2 form makes MAPE {paper.words(l2["synth_2d", "mape"].gain, "mape")} in our runs, and
    {paper.words(lucky["synth_2d"][1], "mape")} in the paper. On Synth-1D, it makes MAPE
    {paper.words(l2["synth_1d", "mape"].gain, "mape")} in our runs, and {paper.words(lucky["synth_1d"][1], "mape")} in the
    paper.

    We cannot match both the paper's baseline and its gain. A large gain needs corrupted targets that lie far from the
    law. With such targets, the error without weights would be far above the paper's. That leaves two possibilities. The
    paper's data may be of a kind that we did not try. Or each of its numbers may come from one lucky run, since it gives
    no intervals.

    Single runs do vary widely. In the middle 95% of our runs on Synth-1D, VILoss makes MAPE anywhere from
    {ranges["synth_1d"]}. On Synth-2D, the range is from {ranges["synth_2d"]}. The paper's gain is reached in
    {np.mean(lucky["synth_1d"][0] >= lucky["synth_1d"][1]):.0%} of our runs on Synth-1D, and in
    {np.mean(lucky["synth_2d"][0] >= lucky["synth_2d"][1]):.0%} on Synth-2D.
""")
page.answer(f"""
    It helps on one of the two sets, but by less than the paper reports. We generate data on which training without
    weights has the paper's errors. On Synth-2D, the L2 form then makes the mean absolute error
    ([MAE](../../book/glossary.md#mae)) {paper.words(l2["synth_2d", "mae"].gain, "mae")}. On Synth-1D, the MAE is
    {paper.words(l2["synth_1d", "mae"].gain, "mae")}. The paper's main result is a large fall in another error,
    [MAPE](../../book/glossary.md#mape). We do not get so large a fall on either set.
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
    "synth_1d": "Data that gives the printed baseline has hardly any corruption to discount. Training is also very short, with one row per step, and [unequal weights make those steps more erratic](controls.html#figure-controls). With more corruption, [VILoss does help](controls.html#figure-gain-map).",
    "synth_2d": "MAPE varies a lot between runs here, because it divides by targets that are near zero. MAE is much steadier.",
}
for name, key in {"synth_1d": "synth-1d", "synth_2d": "synth-2d"}.items():
    claim(
        key,
        f"On {paper.TITLES[name]}, VILoss lowers the test error of a model trained with squared error.",
        judged(name, lambda rows: paper.holds(weighted(rows, loss="MSE", metric=list(paper.ERRORS)))),
        rule=f"{paper.GAIN_RULE} There are four cases: the L1 and L2 forms, each scored by MAPE and by MAE.",
        evidence=paper.both_forms(weighted(gains[name], loss="MSE", metric=list(paper.ERRORS))),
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
    f"VILoss lowers MAPE by {drops['synth_1d']:.3f} on Synth-1D, and by {drops['synth_2d']:.3f} on Synth-2D.",
    verdicts.overall({paper.TITLES[name]: judged(name, partial(reaches, name)) for name in gains}),
    place="abstract and section VI-B",
    rule="A set's case holds if its whole 95% interval shows a fall of at least nine tenths of that amount. It fails if the whole interval falls short. The paper gives these falls in percentage points, as 7.4% and 11.9%.",
    evidence=" ".join(
        f"On {paper.TITLES[name]}, the L2 form makes MAPE {paper.points(l2[name, 'mape'])}." for name in gains
    ),
    cause="Data that gives the printed baseline has too little corruption for so large a gain. With far more corruption [VILoss gains more](controls.html#figure-gain-map), but [the error without weights no longer matches the paper's](readings.html). "
    "The paper's numbers may also come from one lucky run. Or its data may differ from ours in a way that the baseline does not show: [our LD peaks elsewhere](protocol.html#table-spreads), for one.",
    main=True,
)
if {"Huber", "LQR"} <= set(LOSSES):
    claim(
        "other-bases",
        "On both synthetic sets, VILoss also helps if the base loss is Huber's or the fourth power (LQR).",
        verdicts.overall({
            f"{loss} on {paper.TITLES[name]}": judged(name, lambda rows, loss=loss: paper.holds(weighted(rows, loss=loss)))
            for name in gains
            for loss in ("Huber", "LQR")
            if loss != "LQR" or paper.one(table, set=name, loss=loss, weighting="none", metric="mape").matches
        }),
        rule=f"{paper.GAIN_RULE} We judge each base loss on each set, with both forms, by MAPE. We leave LQR out if its MAPE without weights is far from the paper's, because our short training is then at fault.",
        evidence=" ".join(
            f"{loss} on {paper.TITLES[name]}. {paper.both_forms(weighted(rows, loss=loss))}" for name, rows in gains.items() for loss in ("Huber", "LQR")
        ),
        size=paper.size_of(paper.pick(table, loss=["Huber", "LQR"], weighting=["L1", "L2"])),
        cause="For errors below 1, as here, Huber's loss is half the squared error. Training with it is the same as training with MSE at half the learning rate, so part of its gain comes from the rates that we happen to try. The fourth power of such small errors has tiny gradients, so LQR learns little in runs as short as ours.",
    )  # fmt: skip


def over_l1(rows):
    return weighted(rows, loss="MSE", against=paper.named("L1", rows.divisions.iloc[0]))


claim(
    "l2-form",
    "With squared error, the L2 form does better than the L1 form.",
    on_both(lambda rows: paper.holds(over_l1(rows))),
    rule=f"{paper.GAIN_RULE} Here we compare the L2 form's MAPE with the L1 form's, on each set.",
    evidence=" ".join(
        f"On {paper.TITLES[name]}, the L2 form's MAPE is {paper.told(paper.one(over_l1(rows)))}."
        for name, rows in gains.items()
    ),
    cause="The L2 form cuts the weight of odd targets more. That helps only if those targets are corrupted.",
)

# %% [markdown]
# ## Does LD find the best λ?
#
# The paper's rule is to take the $\lambda$ at which [LD](../../book/glossary.md#ld) peaks. If the rule works, LD (left)
# is highest at the $\lambda$ where the error (right) is lowest.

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
    their_base = paper.pick(full[name], weighting="none").paper.min()
    right.axhline(their_base, color=COLOURS["paper"], linestyle=":", label="printed (no weights)")
    left.set(title=f"(a) LD on {paper.TITLES[name]}", ylabel="LD", ylim=(0, None))
    right.set(title="(b) Error of the best polynomial", ylabel="MAPE", ylim=(0, None))
    for axes in (left, right):
        axes.set(xlabel="λ", xticks=places, xticklabels=divisions)
    legend(figure, columns=3)
    lowest = min(zip(series["L2"], divisions, strict=True), key=lambda pair: pair[0].value)[1]
    drawn = [
        (label, each, *value.spread(), {"L2": theirs[each], "MSE": their_base}.get(label))
        for label, values in (series | {"MSE": [base] * len(places)}).items()
        for each, value in zip(divisions, values, strict=True)
    ]
    page.figure(
        figure,
        number,
        f"On {paper.TITLES[name]}, LD is largest at λ = {gains[name].peak.iloc[0]}, and the L2 form's error is lowest at λ = {lowest}. "
        f"In the paper, LD is largest and the error lowest at λ = {PRINTED[name]}. LD is nearly flat around its peak. Vertical bars are 95% intervals, and the grey band is the interval without weights.",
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
    strongest = paper.strongest(against_peak(gains[name]))
    claim(
        key,
        f"On {paper.TITLES[name]}, the λ with the largest LD gives the lowest error.",
        readings.judge(page, name, peak_is_best, gains[name], fits=gains[name].peak.iloc[0] == PRINTED[name]),
        place=f"section V, Figure {number}",
        rule="The claim holds if we can be sure that no other λ beats LD's λ by 2% or more in MAPE. It fails if another λ is clearly better. This claim is about the paper's own LD curve. If ours peaks at another λ, we have not recovered that curve, and a failure is only inconclusive. [A later chapter](controls.html#claim-viloss-ld-rule) asks whether LD works on any data.",
        evidence=f"LD picks λ = {gains[name].peak.iloc[0]}. Its strongest rival is {strongest.weighting.removeprefix('L2, ')}. Compared with LD's pick, its MAPE is {paper.told(strongest)}.",
        cause="LD ignores the targets, so it can miss the λ with the lowest error.",
    )
every = {"loss": "MSE", "weighting": list(paper.viloss([each for each in divisions if each > 1]))}
found = weighted(gains["synth_1d"], **every)
claim(
    "every-lambda",
    "On Synth-1D, VILoss beats training without weights at every λ from 2 to 100.",
    judged("synth_1d", lambda rows: verdicts.all_of(paper.cases(weighted(rows, **every)))),
    place="section V, Figure 3",
    rule=f"{paper.GAIN_RULE} Each form at each λ is a case, scored by MAPE, and all must hold.",
    evidence=f"It holds in {(found.word == verdicts.REPRODUCED).sum()} of {len(found)} cases. "
    f"In the worst case, MAPE is {paper.words(found.gain.min(), 'mape')} than without weights.",
    size=paper.size_of(full["synth_1d"]),
    cause="With so little corruption there is little to gain at any λ. The finest grids also do harm, because rows that are alone in their cells get weight 0.",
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
        rule=f"{paper.GAIN_RULE} Here we compare λ = {PRINTED['synth_2d']} with the much finer λ = 100, on Synth-2D.",
        evidence=f"Compared with the finer grid, the coarser one's MAPE is {paper.told(paper.one(gains['synth_2d'], **too_fine))}.",
    )
    one_cell = {"loss": "MSE", "metric": "mape", "weighting": "none", "against": paper.named("L2", 1)}
    claim(
        "one-cell",
        "With a single cell (λ = 1), VILoss is worse than training without weights on Synth-2D.",
        judged("synth_2d", lambda rows: paper.holds(paper.pick(rows, **one_cell))),
        place="Table VI",
        rule="The claim holds if MAPE is clearly lower without weights than with the L2 form at λ = 1.",
        evidence=f"Compared with VILoss, the MAPE without weights is {paper.told(paper.one(gains['synth_2d'], **one_cell))}.",
        cause="With a single cell, every very high or low target gets less weight. That helps if the target is corrupted, and hurts if it is correct. Here the two effects roughly cancel.",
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
    how = "replaced" if reading["shift"] is None else f"moved up or down by as much as {reading['shift']:g}"
    return [
        f"Gaussian with mean {reading['centre']:g} and standard deviation {reading['spread']:g}, limited to values from 0 to 1",
        f"Gaussian with standard deviation {reading['noise']:g}",
        f"{100 * reading['corrupted']:g}% of the {'training and test' if reading['corrupt_test'] else 'training'} targets are {how}",
        "Measured after scaling the targets to run from 0 to 1"
        if reading["scaled_errors"]
        else "Measured on the original targets",
        paper.training(TASKS[name](reading)),
    ]


rows = zip(
    ["Features", "Noise", "Corruption", "Test errors", "Training"], *map(described, READINGS), strict=True
)
page.say(
    "## What the paper leaves open, and what we chose\n\n| Choice | Synth-1D | Synth-2D |\n|---|---|---|\n"
    + "\n".join(f"| {' | '.join(row)} |" for row in rows)
    + f"\n\nThe polynomials have no products of two features. All coefficients are 0 when training starts. Each of the {seeds} seeds draws its own data."
)

# %% [markdown]
# ## Exercises
#
# **1.** How much does the corruption raise the error on Synth-1D? Fit a polynomial with the closed-form least-squares
# solution, once with the corruption and once without. Compare the errors on uncorrupted test rows.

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
    Without the corruption, the error is {paper.words((1 - clean / spoilt).value, "mae", 1)}. Discounting corrupted rows
    cannot gain much more than that.
""")

# %% [markdown]
# **2.** On our data, Huber's loss and MSE should learn the same. Why? And why do their rows in Table II still differ?

# %% tags=["hide-cell", "solution"]
errors = [0.01, 0.3, 1.0]
ratio = lb.losses.huber(errors, [0, 0, 0]) / lb.losses.squared(errors, [0, 0, 0])
page.say(f"""
    Huber's loss turns from squared to linear at an error of 1. The targets are scaled to run from 0 to 1, so the errors
    stay below that, and the loss is {ratio.mean():g} times the squared error. Training with it is the same as training
    with MSE at half the learning rate. So the two rows differ only because, in effect, they were tried at different
    rates. That alone can move MAPE as much as VILoss does, so the steadier MAE is the better evidence.
""")

# %% [markdown]
# ## Rerun it
#
# Corrupt more targets. The error without weights rises above the paper's, and VILoss gains more. The dots in the first
# figure move to the right:
#
# ```
# lossbook build viloss/synthetic -p corrupted 0.2
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
