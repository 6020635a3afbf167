# %% [markdown]
# # Why does VILoss work, when it does?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.comparison.plot import draw_estimates
from lossbook.report import verdicts
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import BLUE, COLOURS, GREY, INK, WIDTH, legend
from lossbook.weighting.viloss import CANDIDATES

page = Page("viloss/controls", parallel=True)
paper, readings, synthetic = map(borrow, ["viloss/protocol", "viloss/readings", "viloss/synthetic"])
TITLES, PRINTED = paper.TITLES, paper.PRINTED_DIVISIONS
READINGS = {name: chapter.READINGS[name] for name, chapter in readings.CHAPTERS.items()}
REGRESSION = ["synth_1d", "synth_2d", "boston", "parking"]

# %% [markdown]
# ## Taking the weight apart
#
# Weights can change a result for reasons that have nothing to do with VILoss's idea. Their average acts like a change of
# the learning rate. Their differences make the steps more erratic. A *control* is a variant that tests one such
# explanation. The paper has none, so we add these:
#
# - **Scaled to mean 1:** VILoss's weights, without the change in the size of the steps.
# - **Shuffled weights:** the same weights, given to random rows.
# - **Abnormality only** and **uniqueness only:** one of the weight's two factors alone.
# - **MAE loss:** no weights, but the absolute error as the loss, which resists odd targets by itself.
#
# The data and the training are those of the last three chapters. The synthetic sets get fewer seeds here, so their
# numbers differ slightly. We score regression by its test
# [MAE](../../book/glossary.md#mae), which is much steadier than MAPE.

# %% tags=["parameters"]
synthetic_seeds = 150  # smoke: 2
real_seeds = None  # default: as many as each set's own chapter has; smoke: 2
length = 1.0  # share of each set's epochs to train for; smoke: 0.02
losses = ["MAE"]  # rivals that resist outliers without any weights
long_epochs = {"synth_1d": 100, "synth_2d": 100, "boston": 200, "parking": 45, "kdd": 10, "calit2": 80}
spreads = [0.15, 0.25, 0.4, 0.7]  # of the features, for the heat map near the end
corrupted = [0.0, 0.02, 0.05, 0.1, 0.2, 0.4]  # shares of corrupted targets, for the same heat map
map_epochs = 50.0

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["shared"]
from functools import partial

import numpy as np

import lossbook as lb
from lossbook.weighting.cells import Cells, UnitColumns
from lossbook.weighting.viloss import abnormality, uniqueness


def uniqueness_only(X, y, divisions, features):
    grid = UnitColumns.of(X if features is None else X[:, features])
    return uniqueness(Cells(grid, divisions), grid)


def abnormality_only(X, y, divisions, features):
    cells = Cells(UnitColumns.of(X if features is None else X[:, features]), divisions)
    return 1 / (1 + abnormality(cells, UnitColumns.of(y.reshape(len(y), -1)), norm=2))


def factors(divisions, grid):
    parts = {"abnormality only": abnormality_only, "uniqueness only": uniqueness_only}
    return {name: partial(part, divisions=divisions, features=grid) for name, part in parts.items()}


# %%
def mean_one(weigh, X, y):
    return weigh(X, y) / weigh(X, y).mean()


def shuffled(weigh, X, y):
    return np.random.default_rng(0).permutation(weigh(X, y))


def by_class(weigh, X, y):
    return pd.Series(weigh(X, y)).groupby(y).transform("mean")


def controls(name):
    divisions, grid = PRINTED[name], READINGS[name].get("grid")
    published = partial(lb.vi_weights, divisions=divisions, features=grid, as_published=True)
    found = {
        "scaled to mean 1": partial(mean_one, published),
        "shuffled weights": partial(shuffled, published),
    }
    if name == "calit2":
        found["one weight per class"] = partial(by_class, published)
    return paper.viloss([divisions], grid, ["L2"]) | found | factors(divisions, grid)


# %%
def race(name, title, weightings, losses=None, epochs=None, study=False):
    task = readings.CHAPTERS[name].TASKS[name](
        READINGS[name] | {"epochs": length * (epochs or READINGS[name]["epochs"])}
    )
    seeds = synthetic_seeds if name in synthetic.TASKS else real_seeds or readings.CHAPTERS[name].SEEDS[name]
    return lb.compare(
        **task,
        losses=losses,
        weightings=weightings,
        seeds=min(seeds, 30) if epochs else seeds,
        validation=None,
        cache=page.cache(f"{TITLES[name]}, {title}", chosen_only=True, study=study),
    )


robust = {name: lb.losses.named(name) for name in losses}
runs, unweighted = {}, {}
for name, reading in READINGS.items():
    weightings = controls(name) | paper.viloss(CANDIDATES, reading.get("grid"), ["L2"])
    is_slow = name == "parking"
    runs[name] = race(name, "controls", weightings, study=is_slow)
    if name in REGRESSION:
        unweighted[name] = race(name, "robust losses", None, robust, study=is_slow)


# %% tags=["hide-input"]
def metric_of(name, error="mae"):
    return error if name in REGRESSION else "f1"


def against_plain(name, results, others):
    """Each control's gain over the base loss without weights."""
    metric, labels = metric_of(name), {paper.named("L2", PRINTED[name]): "VILoss as published"}
    base = paper.estimate(results, metric, weighting="none")
    found = {
        labels.get(each, each): paper.estimate(results, metric, weighting=each)
        for each in controls(name)
        if each not in ("none", "one weight per class")
    }
    for loss in others.fits.loss.unique() if others else ():
        found[f"{loss} loss, no weights"] = paper.estimate(others, metric, loss=loss)
    return {label: paper.gain(value, base, metric)[0] for label, value in found.items()}


def draw_controls(found, name, caption, alt):
    figure, panels = plt.subplots(
        -(-len(found) // 2), 2, figsize=(WIDTH, 0.2 + 1.3 * len(found)), sharey="row"
    )
    drawn = []
    for axes, (each, effects) in zip(panels.flat, found.items(), strict=True):
        for place, (label, effect) in enumerate(effects.items()):
            colour = BLUE if place == 0 else COLOURS["MAE"] if label not in controls(each) else GREY
            draw_estimates(axes, [place], [effect], across=True, color=colour)
            drawn.append((each, label, metric_of(each), *effect.spread()))
            page.track(f"{name}, {each}: {label}", effect, 0.02)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(effects)), effects)
        axes.set(
            title=f"{TITLES[each]}: {paper.METRIC_TITLES[metric_of(each)]}", ylim=(len(effects) - 0.5, -0.5)
        )
        paper.tick_words(axes.xaxis, metric_of(each), bins=3)
    page.figure(
        figure,
        name,
        caption,
        alt=alt,
        data=pd.DataFrame(drawn, columns=["set", "rival", "metric", "gain", "low", "high"]),
    )


short = {name: against_plain(name, runs[name], unweighted.get(name)) for name in runs}
draw_controls(
    short,
    "controls",
    "Each dot compares one variant with plain training under MSE or BCE. To the right of the vertical line, the variant is better. Horizontal bars are 95% intervals. A panel's title names its test score, and each panel has its own scale.",
    "Six panels of dots with intervals, one for each data set.",
)
gains = {}
for name, results in runs.items():
    reading, at = READINGS[name], partial(paper.named, "L2")
    peak = (
        readings.peak_of(
            readings.CHAPTERS[name].TASKS[name](reading), reading, CANDIDATES, range(synthetic_seeds)
        )
        if name in synthetic.TASKS
        else readings.study(page, name)[1].peak.iloc[0]
    )
    pairs = [(each, "none") for each in [*factors(1, None), *map(at, CANDIDATES)]]
    pairs += [(at(each), at(best)) for best in (peak, PRINTED[name]) for each in CANDIDATES if each != best]
    gains[name] = paper.gains(results, pairs).assign(peak=peak, divisions=PRINTED[name])


def base_rows(name, rows, error="mae", **where):
    return paper.pick(rows, model="best", loss=["MSE", "BCE"], metric=metric_of(name, error), **where)


def judged(names, rule):
    """A claim's verdict on each of these sets, across its fitting readings."""
    return {
        TITLES[name]: readings.judge(
            page, name, partial(rule, name), gains[name], fits=name not in paper.UNSTEADY
        )
        for name in names
    }


# %% tags=["remove-input"]
def said(effects, name, label):
    return paper.words(effects[name][label].value, metric_of(name))


page.say(f"""
    Each gain comes mainly from one of the two factors, but which one depends on the data set.

    - **On Synth-2D, abnormality brings the gain.** Alone, it makes the error
      {said(short, "synth_2d", "abnormality only")}, about as much as full VILoss. Uniqueness alone does nothing.
    - **On KDD, uniqueness brings it.** Alone, it makes F1 {said(short, "kdd", "uniqueness only")}, about as much as
      full VILoss. Most of KDD's rows are near copies of one
      another, just the kind of crowd that the paper has in mind.
    - **On Synth-1D, unequal weights do harm, whichever rows get them.** VILoss makes the error
      {said(short, "synth_1d", "VILoss as published")}, and shuffled weights make it
      {said(short, "synth_1d", "shuffled weights")}. Training is too short for the erratic steps to average out.
""")
value = {(name, label): effect.value for name, effects in short.items() for label, effect in effects.items()}
page.expect(
    value["synth_2d", "abnormality only"] > 0.1 > 0.03 > value["synth_2d", "uniqueness only"],
    "abnormality carries the gain on Synth-2D",
)
page.expect(
    value["kdd", "uniqueness only"] > 2 * value["kdd", "abnormality only"],
    "uniqueness carries the gain on KDD",
)
page.expect(value["synth_1d", "shuffled weights"] < -0.02, "shuffled weights hurt on Synth-1D too")


# %% tags=["hide-input"]
for key, factor, words, place, cause in [
    ("abnormality", "abnormality only", "Discounting abnormal rows improves the model.", "sections III-C and IV",
     "It helps where targets are corrupted. Without corruption, it takes weight from correct rows. [The heat map below](controls.html#figure-gain-map) shows how the gain of full VILoss grows with the corruption."),
    ("uniqueness", "uniqueness only", "Giving unique rows more weight improves the model.", "sections III-B and IV",
     "Most test rows lie in the crowded regions too. So more weight on sparse regions seldom lowers the average test error. KDD is the exception."),
]:  # fmt: skip
    page.claim(
        f"viloss-{key}",
        words,
        verdicts.overall(
            judged(
                runs, lambda name, rows, factor=factor: paper.holds(base_rows(name, rows, weighting=factor))
            )
        ),
        paper="viloss",
        place=place,
        rule=f"{paper.GAIN_RULE} We weight by {key} alone, and each set is a case. The two classifiers are judged by a rise in F1 instead.",
        evidence=" ".join(
            f"On {TITLES[name]}, {paper.METRIC_TITLES[metric_of(name)]} is {paper.told(paper.one(base_rows(name, gains[name], weighting=factor)))}."
            for name in runs
        ),
        cause=cause,
        main=key == "abnormality",
    )

# %% [markdown]
# ## With much longer training
#
# Most readings that match the paper's baselines train so briefly that the model has not converged. There, a weight might
# merely speed training up or slow it down. To see whether the effects last, we train every variant for many times as
# long.

# %%
long = {
    name: race(name, "trained to the end", controls(name), None, long_epochs[name], study=True)
    for name in READINGS
}
long_unweighted = {
    name: race(name, "robust losses to the end", None, robust, long_epochs[name], study=True)
    for name in REGRESSION
}

# %% tags=["hide-input"]
ended = {name: against_plain(name, long[name], long_unweighted.get(name)) for name in long}
draw_controls(
    ended,
    "controls-long",
    "The same controls after long training. Each variant still gets its own best rate and checkpoint.",
    "Six panels of dots with intervals, one for each data set.",
)

# %% tags=["remove-input"]
if "MAE" in losses:
    page.say(f"""
        On Synth-1D the differences vanish, because the set has too little corruption for weights to matter. The gains on
        Synth-2D and KDD remain.

        Given this much time, the MAE loss without any weights does as well as VILoss on Synth-2D. With the MAE loss the
        test error is {said(ended, "synth_2d", "MAE loss, no weights")}, and with VILoss it is
        {said(ended, "synth_2d", "VILoss as published")}. On Boston, the error is
        {said(ended, "boston", "MAE loss, no weights")} with the MAE loss, and
        {said(ended, "boston", "VILoss as published")} with VILoss. On Parking, even shuffled weights make the error
        {said(ended, "parking", "shuffled weights")}, although they carry no information. So changes of that size on
        Parking cannot be trusted.
    """)
    page.expect(
        ended["synth_2d"]["MAE loss, no weights"].value
        > 0.8 * ended["synth_2d"]["VILoss as published"].value
        > 0,
        "absolute error catches up",
    )
page.expect(abs(ended["synth_1d"]["VILoss as published"].value) < 0.02, "the differences vanish on Synth-1D")
page.expect(ended["kdd"]["VILoss as published"].value > 0, "the gain on KDD lasts")
page.expect(
    ended["parking"]["VILoss as published"].value < 0.15, "long training brings no large gain on Parking"
)


# %% [markdown]
# ## Does LD find the best λ on all six sets?
#
# The finer the grid, the more rows are alone in their cells and get weight 0. On a coarse grid, the law itself varies
# within a cell, so correct rows near the cell's edges look abnormal. [LD](../../book/glossary.md#ld) is meant to find the
# balance without any training. Here we
# score by MAPE, as the paper does.

# %% tags=["hide-input"]
figure, panels = plt.subplots(3, 2, figsize=(WIDTH, 7.4))
places, drawn, rows = np.arange(len(CANDIDATES)), [], []
for axes, (name, found) in zip(panels.flat, gains.items(), strict=True):
    metric, peak = metric_of(name, "mape"), found.peak.iloc[0]
    scan = base_rows(
        name, found, "mape", against="none", weighting=[paper.named("L2", each) for each in CANDIDATES]
    )
    drawn.append(scan[["metric", "gain", "low", "high"]].assign(set=name, divisions=CANDIDATES, peak=peak))
    draw_estimates(
        axes, places, scan[["gain", "low", "high"]].clip(-1, 1).to_numpy(), color=BLUE, label="VILoss (L2)"
    )
    axes.axvline(CANDIDATES.index(peak), color=INK, linestyle=":", label="LD's peak")
    axes.plot(
        CANDIDATES.index(PRINTED[name]),
        0.03,
        "^",
        color=INK,
        transform=axes.get_xaxis_transform(),
        label="the paper's λ",
    )
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(title=TITLES[name], ylabel=paper.METRIC_TITLES[metric], xticks=places, xticklabels=CANDIDATES)
    paper.tick_words(axes.yaxis, metric)
for axes in panels[-1]:
    axes.set_xlabel("λ")
legend(figure)
page.figure(
    figure,
    "lambdas",
    "How VILoss (L2) changes the result at each λ. Dots above the horizontal line are better than training without weights. Vertical bars are 95% intervals, and anything beyond a change of 100% is cut off. At λ = 100, no cell of CalIt2 has any spread. The formula would then divide by zero, so we set μ = 1, and nearly all weights are 1.",
    alt="Six panels of gain against lambda, each with a dotted line at the peak of LD.",
    data=pd.concat(drawn),
)


def rivals_of(name, rows, best):
    return base_rows(
        name,
        rows,
        "mape",
        against=paper.named("L2", best),
        weighting=[paper.named("L2", each) for each in CANDIDATES],
    )


def is_best(column, name, rows):
    return verdicts.none_of(paper.cases(rivals_of(name, rows, rows[column].iloc[0])).values())


def strongest(name, column):
    best = gains[name][column].iloc[0]
    row = paper.strongest(rivals_of(name, gains[name], best))
    return f"On {TITLES[name]}, {'LD picks' if column == 'peak' else 'the paper uses'} λ = {best}. Compared with that, {row.weighting.removeprefix('L2, ')} makes {paper.METRIC_TITLES[row.metric]} {paper.told(row)}."


# A set on which no lambda makes a difference could not have refuted the rule.
telling = [
    name
    for name, found in gains.items()
    if (lambda r: (r.gain.abs() > r.smallest).any())(rivals_of(name, found, found.peak.iloc[0]))
]
real = [name for name in telling if name not in synthetic.TASKS]
page.claim(
    "viloss-ld-rule",
    "LD finds the best λ without any training.",
    verdicts.all_of(judged(telling, partial(is_best, "peak"))),
    paper="viloss",
    place="section V",
    rule="This claim says that LD works on any data, so it gets the verdict of its worst set. A set fails if another λ does clearly better than LD's pick, by MAPE or F1. It holds if the intervals rule that out. We show the other λ with the strongest evidence. A set on which λ makes no difference is left out, and a failure on Parking counts only as inconclusive.",
    evidence=" ".join(strongest(name, "peak") for name in telling),
    cause="LD looks only at the features, and the gain depends on the targets too.",
    main=True,
)
page.claim(
    "viloss-printed-lambdas",
    "The best λ is 4 on Boston, 10 on Parking and KDD, and 5 on CalIt2.",
    verdicts.overall(judged(real, partial(is_best, "divisions"))),
    paper="viloss",
    place="Tables III and IV",
    rule="These are four separate statements, so each set is a case. A set fails if another λ does clearly better than the printed one, by MAPE or F1. It holds if the intervals rule that out. A failure on Parking counts only as inconclusive. We show the other λ with the strongest evidence.",
    evidence=" ".join(strongest(name, "divisions") for name in real),
    cause="The test sets are small, and the best λ depends on which features the grid is built from.",
)

# %% [markdown]
# ## On CalIt2, VILoss acts like one weight for each class
#
# Replace each row's weight by the average weight of its class, so that it no longer depends on the row's cell. Precision
# and recall move
# much as they do under VILoss.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.4), sharey=True)
labels = {paper.named("L2", PRINTED["calit2"]): "VILoss as published"} | {
    each: each for each in ("one weight per class", "shuffled weights")
}
trade = paper.pick(
    paper.gains(runs["calit2"], [(each, "none") for each in labels]), metric=["precision", "recall", "f1"]
)
for axes, metric in zip(panels, ("precision", "recall", "f1"), strict=True):
    draw_estimates(
        axes,
        range(3),
        paper.pick(trade, metric=metric)[["gain", "low", "high"]].to_numpy(),
        across=True,
        color=BLUE,
    )
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(3), labels.values())
    axes.set(title=paper.METRIC_TITLES.get(metric, metric), ylim=(2.5, -0.5))
    paper.tick_words(axes.xaxis, metric, bins=3)
page.figure(
    figure,
    "class-weights",
    "Like VILoss, one weight per class raises precision and lowers recall. The vertical line is training without weights, and horizontal bars are 95% intervals.",
    alt="Three panels. Precision rises and recall falls for VILoss and for class weights.",
    data=trade[["weighting", "metric", "gain", "low", "high"]],
)
by_metric = paper.pick(trade, weighting="one weight per class").set_index("metric").gain
page.expect(by_metric["precision"] > 0 > by_metric["recall"], "class weights trade recall for precision")

# %% [markdown]
# ## Where it helps and where it hurts
#
# The paper aims VILoss at two problems: crowded features and corrupted targets. On generated data we can vary both. The
# smaller the features' standard deviation is, the more crowded are the rows. Here we no longer try to match the paper's
# errors. Corrupted targets are replaced by random values, test rows are not corrupted, and training is long.


# %%
def gain_map(task, dimensions, cells, seeds):
    draw = partial(lb.datasets.synthetic, dimensions=dimensions)
    cases = {
        index: partial(draw, spread=spread, corrupted=share) for index, (spread, share) in enumerate(cells)
    }
    weightings = paper.viloss([PRINTED[f"synth_{dimensions}d"]], forms=["L2"])
    task = task | {"data": cases, "models": {"Poly-6": lb.models.Polynomial(6)}}
    results = lb.compare(**task, weightings=weightings, seeds=seeds, validation=None)
    errors = [
        [results.estimate("mae", "test", data=case, weighting=each) for each in weightings] for case in cases
    ]
    rows = [(*cell, *(1 - ours / base).spread()) for cell, (base, ours) in zip(cells, errors, strict=True)]
    return pd.DataFrame(rows, columns=["spread", "corrupted", "gain", "low", "high"])


cells, maps = [(spread, share) for spread in spreads for share in corrupted], {}
for dimensions, name in enumerate(synthetic.TASKS, start=1):
    task = synthetic.TASKS[name](READINGS[name] | {"epochs": length * map_epochs})
    maps[name] = page.run(f"{TITLES[name]}, map", gain_map, task, dimensions, cells, min(synthetic_seeds, 30))

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 1, figsize=(WIDTH, 5.8), sharex=True)
for axes, (name, case) in zip(panels, maps.items(), strict=True):
    values = case.pivot(index="spread", columns="corrupted", values="gain")
    axes.imshow(values, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    for cell in case.itertuples():
        text = paper.words(cell.gain, "mae").replace(" ", "\n") if cell.low * cell.high > 0 else "unclear"
        place = values.columns.get_loc(cell.corrupted), values.index.get_loc(cell.spread)
        axes.text(
            *place,
            text,
            ha="center",
            va="center",
            fontsize=10,
            color="white" if abs(cell.gain) > 0.55 else INK,
        )
    axes.set(
        title=TITLES[name],
        yticks=range(len(values)),
        yticklabels=values.index,
        ylabel="features' standard deviation",
    )
axes.set(
    xticks=range(values.shape[1]),
    xticklabels=map("{:.0%}".format, values.columns),
    xlabel="corrupted targets",
)
both = pd.concat([case.assign(set=name) for name, case in maps.items()])
page.figure(
    figure,
    "gain-map",
    "How VILoss (L2) changes the test MAE. “Unclear” means that the interval includes no change. The gain is largest at moderate corruption. With more, the mean target of each grid cell is itself wrong, and the gain shrinks. Without corruption there is no gain to speak of, however crowded the rows are, and there can be harm.",
    alt="Two heat maps. The column without corruption is white or red, and most other squares are blue.",
    data=both,
)
page.expect((both[both.corrupted == 0].gain < 0.04).all(), "there is hardly any gain on clean data")

# %% [markdown]
# ## Does crowding slow training down?
#
# The paper justifies uniqueness as follows. A model soon fits the crowded rows. After that, most training steps teach it
# nothing, so it learns slowly.
#
# We test this on Synth-1D's law without any noise, so that any remaining error means that training has not finished. We
# compare two training sets. In one, 90% of the rows lie in a narrow cluster. In the other, the rows are spread evenly.
# Each model is tested on both kinds of rows.


# %%
def crowded(seed, share, test_share):
    rng = np.random.default_rng(seed)
    X, X_test = (
        np.where(rng.random((300, 1)) < each, rng.normal(0.25, 0.02, (300, 1)), rng.random((300, 1)))
        for each in (share, test_share)
    )
    return lb.Data(X, X**6 + 0.3, X_test, X_test**6 + 0.3)


shares = {
    "even": (0, 0),
    "crowded": (0.9, 0),
    "even, tested in the crowd": (0, 0.9),
    "all crowded": (0.9, 0.9),
}
slow = lb.compare(
    {name: partial(crowded, share=share, test_share=tested) for name, (share, tested) in shares.items()},
    models={"Poly-6": lb.models.Polynomial(6)},
    optimizer=synthetic.optimizer,
    batch=1,
    rates=synthetic.rates,
    epochs=[1, 10],
    seeds=min(synthetic_seeds, 30),
    scale=None,
    validation=None,
    cache=page.cache("crowded rows"),
)

# %% tags=["hide-input"]
faster = {
    f"tested {where}, after {epoch} {'epoch' if epoch == 1 else 'epochs'}": 1
    - slow.estimate("mae", "test", data=even, epoch=epoch)
    / slow.estimate("mae", "test", data=crowd, epoch=epoch)
    for where, even, crowd in [
        ("everywhere", "even", "crowded"),
        ("in the crowd", "even, tested in the crowd", "all crowded"),
    ]
    for epoch in (1, 10)
}
page.claim(
    "viloss-slow-convergence",
    "Training converges slowly when most rows crowd together.",
    verdicts.overall({case: verdicts.direction(effect) for case, effect in faster.items()}),
    paper="viloss",
    place="section III-B",
    rule=f"{paper.GAIN_RULE} Here we compare evenly spread training rows with crowded ones, after equally many steps.",
    evidence=" ".join(
        f"When {case}, evenly spread rows give an MAE that is {paper.words(effect.value, 'mae')}."
        for case, effect in faster.items()
    ),
    cause="With crowded rows, the model learns the crowded region quickly and the rest slowly. Whether that is good depends on where the test rows lie.",
)
page.say(f"""
    So the paper's worry is real if you care about the whole range. There, evenly spread training rows make the error
    {paper.words(faster["tested everywhere, after 1 epoch"].value, "mae")} after one epoch. But test rows usually crowd
    where the training rows do. On such rows, the model that was trained on crowded rows is ahead after one epoch.
""")
page.expect(
    faster["tested everywhere, after 1 epoch"].value > 0 > faster["tested in the crowd, after 1 epoch"].value,
    "crowding slows only the sparse regions",
)
page.answer(f"""
    Mostly because it discounts corrupted targets. If we corrupt the generated sets far more than our readings do, it
    makes the error up to {paper.words(both.gain.max(), "mae")}. When we test each of the weight's two
    factors alone on corrupted data, the gain comes from abnormality. The other factor, uniqueness, helps only on KDD. On generated sets without corruption there is hardly any gain, however crowded
    the rows are.
""")

# %% [markdown]
# For other weights that discount odd targets, see [the comparison of weightings](../beyond/weights_compared.ipynb).
#
# ## Exercises
#
# **1.** Multiply every weight by 10. What happens to a step of plain gradient descent, and to one of Adam?

# %% tags=["hide-cell", "solution"]
import torch


def first_step(optimizer, weight):
    slope = torch.zeros(1, requires_grad=True)
    (weight * (slope - 1) ** 2).sum().backward()
    optimizer([slope], lr=0.01).step()
    return slope.item()


sgd, adam = (first_step(kind, 10) / first_step(kind, 1) for kind in (torch.optim.SGD, torch.optim.Adam))
page.say(f"""
    Plain descent's step is {sgd:.0f} times as long. Adam divides each step by the gradient's typical size, so its step is
    {adam:.2f} times as long: the same. For plain descent, scaling the weights is thus the same as changing the learning
    rate. A search over rates makes up for most of that, as the control "scaled to mean 1" shows for MAE. It cannot make
    up for all of it, because we try only a few rates.
""")

# %% [markdown]
# **2.** Generate Synth-1D without any corruption, and compute its weights with $\lambda = 2$. Which rows get the least
# weight?

# %% tags=["hide-cell", "solution"]
data = lb.datasets.synthetic(centre=0.5, corrupted=0)
weights = lb.vi_weights(data.X, data.y, divisions=2, as_published=True)
steep = np.argsort(data.X[:, 0])[-10:]
page.say(f"""
    The ten rows with the largest $x$. Each gets about {weights[steep].mean() / weights.mean():.0%} of an average row's
    weight. Their targets are correct, and they are the only rows that show the law's steep end. But their targets are far
    from their cell's mean, so they look abnormal.
""")

# %% [markdown]
# ## Rerun it
#
# Push the corruption further, and see whether any gain is left when most targets are wrong:
#
# ```
# lossbook build viloss/controls -p corrupted "[0.0, 0.3, 0.6]"
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
