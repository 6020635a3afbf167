# %% [markdown]
# # Does VILoss help on real regression data?

# %% tags=["hide-input"]
import json

import matplotlib.pyplot as plt
import pandas as pd

from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import BLUE, GREY, INK, VERMILION, WIDTH, legend

page = Page("viloss/regression")

# %% [markdown]
# ## Why it might
#
# Real features are skewed, and real targets have their oddities, so both halves of the weight have something to work on.
# On Boston, a linear model predicts a district's median house value from 13 features. On Parking, a recurrent network
# (an LSTM) predicts the free spaces in two car parks, Broad Street and Bull Ring, from the recent counts of five others.
#
# There is a catch. With 13 features, or even five, most rows are alone in their [cells](../../book/glossary.md#cell) and get
# no weight at all. The paper allows building the grid from a few features, but does not say which it took. We know only that
# [LD](../../book/glossary.md#ld) should peak at the printed $\lambda$, and we take the first three features for which it does.
#
# ## The experiment
#
# These settings are our primary [reading](../../book/glossary.md#reading): of [all that we tried](readings.ipynb), they
# bring the errors without weights nearest to the printed ones.

# %% tags=["parameters"]
seeds = 24  # repetitions on each set; smoke: 2
losses = ["MSE", "Huber", "LQR"]

boston_divisions = 4  # lambda
boston_grid = ["CRIM", "ZN", "RAD"]  # the features that span the cells: crime, zoning and highways
boston_scale = "minmax"  # by the training rows; "minmax-all" is by all rows
boston_clip = True  # cut the test features to the training range
boston_shuffle = False
boston_optimizer = "sgd"
boston_batch = 5
boston_rates = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
boston_epochs = 10.0  # smoke: 1.0

parking_divisions = 10
parking_grid = [0, 1, 2]  # positions among the five car parks
parking_scored = "Bull Ring"  # or "Broad Street", "both", or "vector norm" (the length of the pair of errors)
parking_window = 12  # half-hourly readings that the model sees
parking_ahead = 1  # how many readings later the target is
parking_hidden = 10  # units in a layer
parking_optimizer = "sgd"
parking_batch = 16
parking_rates = [0.003, 0.01, 0.03, 0.1, 0.3]  # for Adam; plain SGD gets ten times these
parking_epochs = 15.0  # smoke: 0.2

synthetic_seeds = None  # for Figure 6, in place of the last chapter's; smoke: 2
synthetic_epochs = None  # likewise; smoke: 0.5

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["shared"]
from functools import partial

import numpy as np

import lossbook as lb
from lossbook.data.real import BOSTON_FEATURES, CAR_PARKS
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables


def boston(reading):
    """The data, model and training of one reading, as arguments for `lb.compare`."""
    return {
        "data": partial(lb.datasets.boston, shuffle=reading["shuffle"]),
        "models": {"Linear": lb.models.Linear()},
        "optimizer": reading["optimizer"],
        "batch": boston_batch,
        "rates": boston_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "clip": reading["clip"],
        "metrics": paper.ERRORS,
        "blocks": 38,  # of four neighbouring tracts, for the intervals
    }


# %% tags=["hide-input", "shared"]
def of_targets(columns, metric, prediction, target, X):
    return metric.terms(prediction[..., columns], target[..., columns], X)


def of_norms(relative, prediction, target, X):
    size = np.linalg.norm(target, axis=-1, keepdims=True) if relative else 1
    return np.linalg.norm(prediction - target, axis=-1, keepdims=True) / size, 1


def two_target_errors(scored):
    """MAPE and MAE of one target, of both, or of the length of each row's pair of errors."""
    columns = {"Broad Street": [0], "Bull Ring": [1], "both": [0, 1], "vector norm": None}
    if scored not in columns:
        raise ValueError(f"parking_scored must be one of {list(columns)}, but it is {scored!r}")
    return {
        name: lb.metrics.Metric(
            partial(of_targets, columns[scored], metric)
            if columns[scored]
            else partial(of_norms, name == "mape"),
            over_seeds=metric.over_seeds,
        )
        for name, metric in paper.ERRORS.items()
    }


# %% tags=["shared"]
def parking(reading):
    loading = {key: reading[key] for key in ("shuffle", "inputs", "window", "ahead", "vacancy")}
    return {
        "data": partial(lb.datasets.parking, **loading),
        "models": {f"LSTM-{layers}": lb.models.LSTM(parking_hidden, layers) for layers in (1, 2)},
        "optimizer": reading["optimizer"],
        "batch": parking_batch,
        "rates": [rate * (10 if reading["optimizer"] == "sgd" else 1) for rate in parking_rates],
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "metrics": two_target_errors(reading["scored"]),
        "blocks": 16,  # of about a day each
    }


# %% tags=["shared"]
TASKS = {"boston": boston, "parking": parking}
READINGS = {
    "boston": {
        "scale": boston_scale, "clip": boston_clip, "shuffle": boston_shuffle, "optimizer": boston_optimizer,
        "epochs": boston_epochs, "grid": [BOSTON_FEATURES.index(name) for name in boston_grid],
    },
    "parking": {
        "window": parking_window, "ahead": parking_ahead, "scored": parking_scored, "optimizer": parking_optimizer,
        "epochs": parking_epochs, "grid": parking_grid,
        "inputs": CAR_PARKS, "vacancy": True, "shuffle": False, "scale": "minmax",
    },
}  # fmt: skip
SEEDS = dict.fromkeys(TASKS, seeds)
DIVISIONS = {"boston": boston_divisions, "parking": parking_divisions}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here


# %%
def race(name, title, losses=LOSSES, study=False, **changes):
    reading = READINGS[name] | changes
    return lb.compare(
        **TASKS[name](reading),
        losses=losses,
        weightings=paper.viloss([DIVISIONS[name]], reading["grid"]),
        seeds=SEEDS[name],
        validation="last",
        cache=page.cache(title, chosen_only=True, study=study),
    )


runs = {"boston": race("boston", "Boston"), "parking": race("parking", "Parking")}
as_written = race("parking", "Parking as written", {"MSE": lb.losses.squared}, study=True, scored="both")

# %% tags=["hide-input"]
readings, synthetic = borrow("viloss/readings"), borrow("viloss/synthetic")
table = paper.recomputed(3, runs, DIVISIONS)
paper.count_agreement(page, table)
MODELS = {"boston": ["best"], "parking": ["LSTM-1", "LSTM-2"]}
gains, l2 = {}, {}
for name, results in runs.items():
    at = {form: paper.named(form, DIVISIONS[name]) for form in ("L1", "L2")}
    found = paper.gains(results, [(each, "none") for each in at.values()], MODELS[name])
    gains[name] = found.assign(divisions=DIVISIONS[name])
    l2 |= {
        (row.model, row.metric): row for row in paper.pick(found, loss="MSE", weighting=at["L2"]).itertuples()
    }
    page.expect(
        paper.rate_is_inside(results, "MSE"),
        f"the baseline's best rate on {paper.TITLES[name]} is inside the grid",
    )


def title(rows):
    name, model = rows.set.iloc[0], rows.model.iloc[0]
    return f"Parking, {model}" if name == "parking" else paper.TITLES[name]


figure, panels = plt.subplots(3, 2, figsize=(WIDTH, 7.6), sharex="row", sharey=True)
plotted = []
for axes, (_, column) in zip(panels.flat, table.groupby(["model", "metric"], sort=False), strict=True):
    plotted.append(paper.draw_gains(axes, column))
    axes.set_title(f"{title(column)}: {column.metric.iloc[0].upper()}")
legend(figure, columns=3)
page.figure(
    figure,
    "regression-gains",
    "The test error with VILoss, against that of the same base loss without it. To the right of the line, VILoss helps. "
    "Lines are 95% intervals, which are wide because the test sets are small.",
    alt="Six panels of dots with intervals, and crosses for the printed gains, mostly right of zero.",
    data=pd.concat(plotted),
)
caption = (
    "Test errors on Boston and Parking. MAE is in thousands of dollars on Boston and in spaces on Parking."
)
paper.show_table(page, 3, table, caption, "{set}\n{model}\n{metric}")


weighted = partial(paper.weighted, loss="MSE", metric="mape")


def judged(name, rule):
    return readings.judge(page, name, rule, gains[name])


def claim(key, words, verdict, place="section VI-B, Table III", **parts):
    page.claim(f"viloss-{key}", words, verdict, paper="viloss", place=place, **parts)


def size_claim(key, words, name, model, points, cause):
    def rule(rows):
        return paper.as_large_as(
            paper.one(weighted(rows, model=model), weighting=paper.named("L2", rows.divisions.iloc[0])),
            points / 100,
        )

    row = l2[model, "mape"]
    claim(
        key,
        words,
        judged(name, rule),
        rule=f"It holds if MAPE surely falls by at least {0.9 * points:g} points, and fails if it surely falls by less.",
        evidence=f"The L2 form makes MAPE {paper.points(row)}.",
        cause=cause,
    )


# %% [markdown]
# ## Boston: it depends on the grid
#
# Many sets of three features put LD's peak at the printed $\lambda$, and nothing in the paper tells them apart. So we tried
# them all. These runs have other seeds than the table above, which moves our primary grid's result by a few points.

# %% tags=["hide-input"]
found, retested = readings.study(page, "boston")
grids = paper.pick(
    retested, weighting=paper.named("L2", paper.PRINTED_DIVISIONS["boston"]), against="none", metric="mape"
)
grids = grids[~grids.reading.isin(found.reading[1:])].sort_values("gain")
grids["features"] = [
    ", ".join(BOSTON_FEATURES[each] for each in json.loads(text)["grid"]) for text in grids.reading
]
printed = paper.pick(table, set="boston", loss="MSE", metric="mape").set_index("weighting").paper
promised = 1 - printed["L2"] / printed["none"]
helps, hurts = grids.word == verdicts.REPRODUCED, grids.high < 0
figure, axes = plt.subplots(figsize=(WIDTH, 3.5))
ranks = np.arange(1, len(grids) + 1)
for rows, colour, label in [
    (hurts, VERMILION, "hurts"),
    (~helps & ~hurts, GREY, "unclear"),
    (helps, BLUE, "helps"),
]:
    axes.vlines(ranks[rows], grids.low[rows], grids.high[rows], colour, linewidth=0.8, alpha=0.6)
    axes.plot(
        ranks[rows], grids.gain[rows], "o", color=colour, markersize=3.5, label=label if rows.any() else None
    )
is_primary = (grids.reading == found.reading.iloc[0]).to_numpy()
axes.scatter(ranks[is_primary], grids.gain[is_primary], 110, "none", edgecolors=INK, label="primary")
axes.axhline(promised, color=INK, linestyle="--", linewidth=1, label="the paper")
axes.axhline(0, color=INK, linewidth=0.6)
axes.set(xlabel="sets of three gridded features, from worst to best", ylabel="MAPE with VILoss")
paper.tick_words(axes.yaxis, "mape", bins=6)
legend(figure, columns=5)
page.figure(
    figure,
    "boston-grids",
    "On Boston, the choice of gridded features decides whether VILoss (L2) helps. Lines are 95% intervals.",
    alt="A rising row of dots that runs from losses on the left to clear gains on the right.",
    data=grids[["features", "gain", "low", "high", "word"]],
)
page.say(f"""
    Of the {len(grids)} grids, {helps.sum()} give a clear gain with the L2 form. (The verdict below needs a clear gain with both L1 and L2.) On this figure's seeds, which are not those of Table III, the worst makes MAPE {paper.words(grids.gain.min(), "mape")}. With the best ({grids.features.iloc[-1]}),
    MAPE is {paper.words(grids.gain.max(), "mape")}, where the paper has {paper.words(promised, "mape")}. So the printed result is
    within reach, but LD does not tell you which features to take, and most choices bring no clear gain.
""")
page.expect(0.1 < helps.mean() < 0.5, "some grids help, and most bring no clear gain")
GRID_CAUSE = "The paper does not say which features span the cells, and [that choice](regression.html#figure-boston-grids) decides the outcome."
claim(
    "boston",
    "VILoss lowers a linear model's MAPE on Boston.",
    boston_verdict := judged("boston", lambda rows: paper.holds(weighted(rows))),
    rule=f"{paper.GAIN_RULE} Cases: both forms, on squared error.",
    evidence=f"On our primary grid, the L2 form makes MAPE {paper.told(l2['best', 'mape'])}.",
    size=paper.size_of(paper.pick(table, set="boston", metric="mape", weighting=["L1", "L2"])),
    cause=GRID_CAUSE,
)
size_claim("boston-size", "On Boston, the gain is 4 to 5 points of MAPE.", "boston", "best", 4, GRID_CAUSE)

# %% [markdown]
# ## Parking: a hard one to recover
#
# The paper's errors on Parking are odd. Scored on both car parks, as its text suggests, a trained LSTM has a much larger MAPE
# than printed, and a much smaller MAE. No reading that we tried gives all four printed numbers. The nearest ones stop
# training early, and measure the error another way. So Table III above departs from the text, and here is the same training scored on both car parks.

# %% tags=["hide-input"]
written = paper.pick(paper.recomputed(3, runs | {"parking": as_written}, DIVISIONS), set="parking")
paper.show_table(
    page, "parking-as-written", written, "Parking, scored on both car parks.", "{model}\n{metric}"
)
page.say(f"""
    In the paper, VILoss lowers the MAPE of both networks by about a third. In our primary reading, the L2 form makes it
    {paper.told(l2["LSTM-1", "mape"])} for one layer, and {paper.told(l2["LSTM-2", "mape"])} for two.
""")


# %% tags=["hide-input"]
PARKING_CAUSE = "No reading fits the printed baseline, so our task is not quite the paper's, and a failure may be ours. The test set is small too. "
"[The controls](controls.html#figure-controls-long) train to the end."
parking_verdicts = {}
for key, metric in {"parking": "mape", "parking-mae": "mae"}.items():
    parking_verdicts[metric] = judged(
        "parking",
        lambda rows, metric=metric: paper.holds(weighted(rows, model=MODELS["parking"], metric=metric)),
    )
    claim(
        key,
        f"VILoss lowers both LSTMs' {metric.upper()} on Parking.",
        parking_verdicts[metric],
        rule=f"{paper.GAIN_RULE} Cases: both models and both forms, on squared error.",
        evidence=" ".join(
            f"{model}, L2 form: {paper.told(l2[model, metric])}." for model in MODELS["parking"]
        ),
        size=paper.size_of(paper.pick(table, set="parking", metric=metric, weighting=["L1", "L2"])),
        cause=PARKING_CAUSE,
    )
size_claim(
    "parking-size",
    "On Parking, the two-layer LSTM gains about 10 points of MAPE.",
    "parking",
    "LSTM-2",
    10,
    PARKING_CAUSE,
)

# %% [markdown]
# ## All the regression results together

# %% tags=["hide-input"]
options = {
    key: value
    for key, value in {"seeds": synthetic_seeds, "epochs": synthetic_epochs}.items()
    if value is not None
}
earlier = {
    name: synthetic.race(
        page, name, "every loss", synthetic.LOSSES, [paper.PRINTED_DIVISIONS[name]], **options
    )
    for name in synthetic.TASKS
}
together = paper.pick(pd.concat([paper.recomputed(2, earlier), table]), metric="mape")
figure, panels = plt.subplot_mosaic("aaabbb;ccddee", figsize=(WIDTH, 5.6))
for axes, (_, column) in zip(panels.values(), together.groupby(["set", "model"], sort=False), strict=True):
    paper.draw_bars(axes, column, "loss")
    axes.set_title(title(column))
figure.supylabel("test MAPE", fontsize=11)
legend(figure)
page.figure(
    figure,
    6,
    "Each base loss without weights and with VILoss. Lines are 95% intervals, and crosses the printed values.",
    alt="Five bar charts of test error for three base losses, each alone and with the two forms of VILoss.",
    data=paper.numbers(together),
)
by_set = {"Boston": boston_verdict, "Parking": parking_verdicts["mape"]}
for name, results in earlier.items():
    pairs = [(paper.named(form, paper.PRINTED_DIVISIONS[name]), "none") for form in ("L1", "L2")]
    gains[name] = paper.gains(results, pairs).assign(divisions=paper.PRINTED_DIVISIONS[name])
    by_set[paper.TITLES[name]] = judged(
        name, lambda rows: paper.holds(weighted(rows, metric=list(paper.ERRORS)))
    )
bars = pd.concat(weighted(rows, loss=["MSE", "Huber", "LQR"]) for rows in gains.values())
claim(
    "everywhere",
    "VILoss improves different models on both synthetic and real data.",
    verdicts.all_of({
        "synthetic data": verdicts.overall({each: by_set[each] for each in ("Synth-1D", "Synth-2D")}),
        "real data": verdicts.overall({each: by_set[each] for each in ("Boston", "Parking")}),
    }),
    place="abstract and section VI-B, Figure 6",
    rule=f"{paper.GAIN_RULE} It must hold on the synthetic sets and on the real ones, each judged as in its own claim.",
    evidence=" ".join(f"{each}: {verdict.word}." for each, verdict in by_set.items())
    + f" Of all {len(bars)} weighted bars in Figure 6, {(bars.word == verdicts.REPRODUCED).sum()} are clearly lower than their "
    f"base loss's, and {(bars.high < 0).sum()} clearly higher.",
    size=paper.size_of(paper.pick(together, weighting=["L1", "L2"])),
    cause="The gain needs corrupted targets or a lucky grid, as [the controls](controls.html) show.",
    main=True,
)  # fmt: skip
page.answer(f"""
    It can, but not reliably. On Boston it depends on which features span the grid, which the paper does not say: of the
    {len(grids)} choices that fit its description, {helps.sum()} give a clear gain. On Parking we find no clear gain, where the paper
    reports a large one, but there we could not fully recover its experiment.
""")
page.quote(boston_grids=f"{helps.sum()} of the {len(grids)}")
page.expect(parking_verdicts["mape"].word != verdicts.REPRODUCED, "there is no clear gain on Parking")
page.say(f"""
    ## What the paper leaves open

    | Choice | Boston | Parking |
    |---|---|---|
    | Split | {"At random" if boston_shuffle else "The first 70% train"} | The first 70% train |
    | Inputs | All 13 features, scaled {readings.in_words("boston", "scale", boston_scale)}{"; test features are cut to that range" * boston_clip} | The file's first five car parks. The model sees {parking_window} half-hourly readings, and predicts {parking_ahead} ahead. A window may span a night, when nothing is recorded. |
    | Grid | {", ".join(boston_grid)} | {len(parking_grid)} of the car parks, at the window's last reading |
    | Scored | The house value | {parking_scored}; a full car park is left out of MAPE |
    | Training | {paper.training(boston(READINGS["boston"]))} | {paper.training(parking(READINGS["parking"]))} |
    | Seeds | {seeds} | {seeds} |
""")

# %% [markdown]
# ## Exercises
#
# **1.** Build Boston's grid from all 13 features, as the paper's text might suggest. What share of the training rows gets
# weight 0, and what is the mean weight?


# %% tags=["hide-cell", "solution"]
def weights_on(draw, divisions):
    data = draw(0)
    return pd.DataFrame({"weight": lb.vi_weights(data.X, data.y, divisions=divisions, as_published=True)})


weight = page.run("Boston on all features", weights_on, lb.datasets.boston, boston_divisions).weight
page.say(f"""
    {(weight == 0).mean():.0%} of the rows are dropped, and the mean weight is {weight.mean():.1f}. Under plain gradient descent, that
    mean multiplies the learning rate. So if both losses got the same small rate and a short run, VILoss would look better
    just by being further along. That is why each loss gets its own best rate.
""")

# %% [markdown]
# **2.** Suppose that no grid truly helps, and that you try as many as we did. How many would look clearly helpful by chance?

# %% tags=["hide-cell", "solution"]
page.say(f"""
    A 95% interval lies wholly above the truth one time in 40, so about {len(grids) / 40:.0f}, against the {helps.sum()} that we found. But
    all grids share one test set, so they can be lucky together. A grid picked by its test error would have to prove itself on new rows.
""")

# %% [markdown]
# ## Rerun it
#
# Try coarser grids, whose cells hold more rows, and see how the dots in the first figure move:
#
# ```
# lossbook build viloss/regression -p boston_divisions 2 -p parking_divisions 2
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
