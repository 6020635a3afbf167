# %% [markdown]
# # Does VILoss help on real regression data?

# %% tags=["hide-input"]
import json
from dataclasses import replace

import matplotlib.pyplot as plt
import pandas as pd

from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import BLUE, GREY, INK, VERMILION, WIDTH, legend

page = Page("viloss/regression", parallel=True)

# %% [markdown]
# ## Why VILoss might help
#
# Real features are skewed, and real targets have their oddities, so both factors of the weight, uniqueness and
# abnormality, could help.
# On Boston, a linear model predicts a district's median house value from 13 features. On Parking, a recurrent network
# (an LSTM) predicts the free spaces in two car parks, Broad Street and Bull Ring, from recent counts of the free spaces
# in five other car parks.
#
# There is a catch. With 13 features, or even five, most rows are alone in their [cells](../../book/glossary.md#cell) and get
# no weight at all. The paper allows building the grid from a few features, but does not say which it took. We use three,
# as the paper does on KDD. It prints an "optimal" $\lambda$ of 4 for Boston and 10 for Parking, and its rule for picking
# $\lambda$ is to take the peak of [LD](../../book/glossary.md#ld). We assume that the paper used this rule on Boston and
# Parking. That may be wrong: on KDD, where we know the gridded features, our LD does not peak at the printed $\lambda$.
# We go through all sets of three features in the
# order of the columns, and take the first whose LD peaks at the printed $\lambda$.
#
# ## The experiment
#
# These settings are our primary [reading](../../book/glossary.md#reading). Of
# [all the readings that we tried](readings.ipynb), this one's baseline is nearest to the paper's.

# %% tags=["parameters"]
seeds = 24  # repetitions on each set; smoke: 2
losses = ["MSE", "Huber", "LQR"]  # keep MSE: the claims are about it

boston_divisions = 4  # lambda
boston_grid = ["CRIM", "ZN", "RAD"]  # the gridded features: crime, zoning and highways
boston_scale = "minmax"  # scale so that the training rows run from 0 to 1; "minmax-all" uses all rows
boston_clip = True  # clip test values that lie outside that range
boston_shuffle = False
boston_optimizer = "sgd"
boston_batch = 5
boston_rates = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
boston_epochs = 10.0  # smoke: 1.0

parking_divisions = 10
parking_grid = [0, 1, 2]  # positions among the five car parks
parking_scored = "Bull Ring"  # or "Broad Street", "both", or "vector norm" (the length of the pair of errors)
parking_window = 12  # how many half-hourly counts the model sees
parking_ahead = 1  # how many half hours later the target is
parking_hidden = 10  # units in a layer
parking_optimizer = "sgd"
parking_batch = 16
parking_rates = [0.003, 0.01, 0.03, 0.1, 0.3]  # for Adam; plain SGD gets ten times these
parking_epochs = 13.0  # smoke: 0.2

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
        "blocks": 38,  # the intervals resample the test rows in blocks of four neighbouring districts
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
        "blocks": 16,  # blocks of about a day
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
    f"{paper.GAINS_CAPTION} The intervals are wide, because the test sets are small.",
    alt="Six panels of dots with intervals, and crosses for the printed gains, mostly right of zero.",
    data=pd.concat(plotted),
)
caption = f"Test errors on Boston (λ = {boston_divisions}) and Parking (λ = {parking_divisions}). Boston's MAE is in thousands of dollars. Parking's is in parking spaces, and is that of “{parking_scored}”."
paper.show_table(page, 3, table, caption, "{set}\n{model}\n{metric}")


weighted = partial(paper.weighted, loss="MSE", metric="mape")


def judged(name, rule):
    return readings.judge(page, name, rule, gains[name], fits=name not in paper.UNSTEADY)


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
        rule=f"The claim holds if the whole 95% interval shows a fall of at least {0.009 * points:g}, which is nine tenths of the claimed amount. It fails if the whole interval falls short. The paper gives the fall in percentage points."
        + " On Parking, a failure counts only as inconclusive." * (name in paper.UNSTEADY),
        evidence=f"The L2 form makes MAPE {paper.points(row)}.",
        cause=cause,
    )


# %% [markdown]
# ## Boston: it depends on the grid
#
# Many choices of three features put LD's peak at the printed $\lambda$, and the paper could have used any of them. So we
# tried them all. These runs use other seeds than Table III, so our primary choice has a slightly different result here.


# %% tags=["hide-input"]
def untrained_error(draw):
    data = draw(0)
    return pd.DataFrame({"mape": [np.mean(abs(data.y.min() / data.y_test - 1))]})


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
axes.set(xlabel="choices of three gridded features, from worst to best", ylabel="MAPE with VILoss")
paper.tick_words(axes.yaxis, "mape", bins=6)
legend(figure, columns=5)
page.figure(
    figure,
    "boston-grids",
    "On Boston, the choice of gridded features decides whether VILoss (L2) helps. Lines are 95% intervals.",
    alt="A rising row of dots that runs from slight harm on the left to clear gains on the right.",
    data=grids[["features", "gain", "low", "high", "word"]],
)
untrained = page.run("Boston, untrained", untrained_error, lb.datasets.boston).mape.item()
page.expect(
    abs(untrained / runs["boston"].estimate("mape", "test", loss="MSE", weighting="none").value - 1) < 0.15,
    "an untrained model nearly equals the baseline",
)
page.say(f"""
    Of the {len(grids)} choices, {helps.sum()} give a clear gain with the L2 form. (The claim below counts fewer choices,
    because it needs a clear gain with both the L1 and the L2 form.) The best one makes MAPE
    {paper.words(grids.gain.max(), "mape")}, and in the paper it is {paper.words(promised, "mape")}. So some choices come
    close to the paper's result. But most bring no clear gain, and LD cannot tell you which will.

    On these seeds, the worst choice makes MAPE only {paper.words(grids.gain.min(), "mape")}, and many choices give
    exactly that result. Here is why. A barely trained model predicts about 0, which after scaling is the lowest training
    price. The test rows hold many cheap houses, so even this model has a MAPE of only {untrained:.3f}. Our lowest rate
    and earliest checkpoint always give such a barely trained model. We keep the best result, so MAPE can never be much
    above {untrained:.3f}.
""")
page.expect(0.1 < helps.mean() < 0.5, "some grids help, and most bring no clear gain")
GRID_CAUSE = "The paper does not say which features the grid is built from, and [that choice](regression.html#figure-boston-grids) decides whether there is a gain. With our primary choice and long training, VILoss clearly does not help."
claim(
    "boston",
    "VILoss lowers a linear model's MAPE on Boston.",
    boston_verdict := judged("boston", lambda rows: paper.holds(weighted(rows))),
    rule=f"{paper.GAIN_RULE} Each form of VILoss is a case, with squared error as the base loss.",
    evidence=f"These are the results of our primary reading. {paper.both_forms(weighted(gains['boston']))}",
    size=paper.size_of(paper.pick(table, set="boston", loss="MSE", metric="mape", weighting=["L1", "L2"])),
    cause=GRID_CAUSE,
)
size_claim("boston-size", "On Boston, VILoss lowers MAPE by 0.04 to 0.05.", "boston", "best", 4, GRID_CAUSE)

# %% [markdown]
# ## Parking: a hard one to recover
#
# The paper seems to average the error over both target car parks. If we do that, we cannot match its baseline: our MAPE
# is much larger than printed, and our MAE smaller. The paper prints four baseline numbers, a MAPE and an MAE for each of
# the two networks. Only one of our readings gives all four. It scores Bull Ring alone, and stops training well before the
# networks have converged.
#
# Our Table III shows that reading, so it departs from the paper's description. The table uses other seeds than the runs
# that picked this reading, so a baseline number can fall just outside our 10% tolerance. The next table scores the same
# training on
# both car parks.

# %% tags=["hide-input"]
written = paper.pick(paper.recomputed(3, runs | {"parking": as_written}, DIVISIONS), set="parking")
paper.show_table(
    page, "parking-as-written", written, "Parking, scored on both car parks.", "{model}\n{metric}"
)
halved = paper.pick(gains["parking"], model="LSTM-2", loss="Huber", metric="mape")
with_huber = halved.gain.iloc[-1] if len(halved) else np.nan
page.expect(with_huber - l2["LSTM-2", "mape"].gain > 0.2, "halving the rate changes LSTM-2's result widely")
page.say(f"""
    In the paper, VILoss lowers the MAPE of both networks by about a third. In our Table III, the L2 form makes the MAPE
    of LSTM-1 {paper.told(l2["LSTM-1", "mape"])}. It makes that of LSTM-2 {paper.told(l2["LSTM-2", "mape"])}.

    Do not read much into the sign of these changes. Here, Huber's loss is just MSE at half the learning rate. Yet with
    Huber's loss as the base, the same weights make LSTM-2's MAPE {paper.words(with_huber, "mape")}. In so short a run,
    the exact rate matters more than the weights do.
""")


# %% tags=["hide-input"]
PARKING_CAUSE = "Our results here swing with the learning rate, and our one fitting reading departs from the paper's text. So even a case that fails may be our fault, and the claim as a whole stays inconclusive. [Longer training](controls.html#figure-controls-long) does not bring the printed gain either."
parking_verdicts = {}
for key, metric in {"parking": "mape", "parking-mae": "mae"}.items():
    parking_verdicts[metric] = judged(
        "parking",
        lambda rows, metric=metric: paper.holds(weighted(rows, model=MODELS["parking"], metric=metric)),
    )
    claim(
        key,
        f"VILoss lowers the LSTMs' {metric.upper()} on Parking.",
        parking_verdicts[metric],
        rule=f"{paper.GAIN_RULE} The cases are the two networks, each with both forms of VILoss. The base loss is squared error.",
        evidence=" ".join(
            f"{model}. {paper.both_forms(weighted(gains['parking'], model=model, metric=metric))}"
            for model in MODELS["parking"]
        ),
        size=paper.size_of(
            paper.pick(table, set="parking", loss="MSE", metric=metric, weighting=["L1", "L2"])
        ),
        cause=PARKING_CAUSE,
    )
size_claim(
    "parking-size",
    "On Parking, VILoss lowers the two-layer LSTM's MAPE by about 0.10.",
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
    axes.tick_params("x", labelrotation=60 * (column.loss.nunique() > 3))  # room for a loss of your own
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


def undecided(verdict):
    return (
        replace(verdict, word=verdicts.INCONCLUSIVE, at_99=verdicts.INCONCLUSIVE)
        if verdict.word == verdicts.DEPENDS
        else verdict
    )


bars = pd.concat(weighted(rows, loss=["MSE", "Huber", "LQR"]) for rows in gains.values())
claim(
    "everywhere",
    "VILoss improves different models on both synthetic and real data.",
    verdicts.all_of({
        "synthetic data": verdicts.overall({each: by_set[each] for each in ("Synth-1D", "Synth-2D")}),
        "real data": verdicts.overall({each: undecided(by_set[each]) for each in ("Boston", "Parking")}),
    }),
    place="abstract and section VI-B, Figure 6",
    rule="We combine the earlier verdicts on Synth-1D, Synth-2D, Boston and Parking. The claim must hold on the synthetic sets, and on the real ones too, so it gets the worse of those two verdicts. A set that depends on the reading counts as inconclusive.",
    evidence=" ".join(f"{each}: {verdict.word}." for each, verdict in by_set.items())
    + f" Figure 6 has {len(bars)} results with VILoss. Compared seed by seed with the same loss without weights, {(bars.word == verdicts.REPRODUCED).sum()} of them are clearly better, and {(bars.high < 0).sum()} clearly worse.",
    size=paper.size_of(paper.pick(together, weighting=["L1", "L2"])),
    cause="VILoss helps if targets are corrupted, or with a fortunate choice of gridded features. [A later chapter](controls.html) looks into why.",
    main=True,
)  # fmt: skip
page.answer(f"""
    It can, but not reliably. On Boston's house prices, it depends on which features the grid is built from. The paper
    does not say. We tried {len(grids)} choices that suit the paper's own rule for the grid, and {helps.sum()} of them
    clearly
    help. On Parking, the paper reports a large gain, and we find no clear one. But we can match its baseline there only
    by departing from its text, so our experiment may differ.
""")
page.quote(boston_grids=f"{helps.sum()} of the {len(grids)}")
page.expect(parking_verdicts["mape"].word != verdicts.REPRODUCED, "there is no clear gain on Parking")
page.say(f"""
    ## What the paper leaves open, and what we chose

    | Choice | Boston | Parking |
    |---|---|---|
    | Training rows | {"A random 70%" if boston_shuffle else "The first 70%"} | The first 70% |
    | Inputs | All 13 features, scaled {readings.in_words("boston", "scale", boston_scale)}.{" Test values outside that range are clipped." * boston_clip} | The file's first five car parks. The model sees their last {parking_window} half-hourly counts, and predicts {30 * parking_ahead} minutes ahead. Nothing is recorded at night, so the counts may come from two days. |
    | Gridded features | {", ".join(boston_grid)} | The latest counts of {len(parking_grid)} of those car parks |
    | Scored on | The house value | {parking_scored}. Times with no free spaces are left out of MAPE, which would divide by zero. |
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
    {(weight == 0).mean():.0%} of the rows get weight 0. Their cells pull the average spread down, so the other rows get a
    large $\\mu$, and the mean weight is {weight.mean():.1f}. Under plain gradient descent, that mean multiplies the
    learning rate. With the same small rate and a short run, VILoss would take larger steps than plain MSE, and look
    better for that reason alone. That is why each loss gets its own best rate.
""")

# %% [markdown]
# **2.** Suppose that no choice of gridded features truly helps, and that you try as many as we did. How many would look
# clearly helpful by chance?

# %% tags=["hide-cell", "solution"]
page.say(f"""
    A 95% interval misses the truth one time in 20, and half of those misses look like a gain. So about
    {len(grids) / 40:.0f} of the {len(grids)} choices would look helpful by chance. We found {helps.sum()}. But all are
    scored on the same test rows, so one quirk of those rows could favour many at once. A choice that is picked by its
    test error would have to prove itself on new rows.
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
