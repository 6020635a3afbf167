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

page = Page("viloss/controls")
paper, readings, synthetic = map(borrow, ["viloss/protocol", "viloss/readings", "viloss/synthetic"])
TITLES, PRINTED = paper.TITLES, paper.PRINTED_DIVISIONS
READINGS = {name: chapter.READINGS[name] for name, chapter in readings.CHAPTERS.items()}
REGRESSION = ["synth_1d", "synth_2d", "boston", "parking"]

# %% [markdown]
# ## Taking the weight apart
#
# A weight can help for dull reasons. Its mean changes the size of each step, and its scatter adds noise to training. A
# *control* is a rival that has the dull part without the idea, or one half of the idea without the other. The paper has
# none, so we add them, on the same data and training as in the last three chapters. We score regression by
# [MAE](../../book/glossary.md#mae), which is much steadier than MAPE.

# %% tags=["parameters"]
synthetic_seeds = 150  # smoke: 2
real_seeds = None  # default: as many as each set's own chapter has; smoke: 2
length = 1.0  # share of each set's epochs to train for; smoke: 0.02
losses = ["MAE"]  # rivals that resist outliers without any weights
long_epochs = {"synth_1d": 100, "synth_2d": 100, "boston": 200, "parking": 45, "kdd": 10, "calit2": 80}
spreads = [0.15, 0.25, 0.4, 0.7]  # the map's rows
corrupted = [0.0, 0.02, 0.05, 0.1, 0.2, 0.4]  # the map's columns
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
    "Each control against the base loss without weights. To the right of the line, it helps. Lines are 95% intervals.",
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
    return {TITLES[name]: readings.judge(page, name, partial(rule, name), gains[name]) for name in names}


# %% tags=["remove-input"]
def said(effects, name, label):
    return paper.words(effects[name][label].value, metric_of(name))


page.say(f"""
    Where there is a gain, one half of the weight carries it, but not always the same half.

    - **On Synth-2D it is abnormality.** Alone, it makes the error {said(short, "synth_2d", "abnormality only")}, as the whole weight does.
      Uniqueness alone does nothing.
    - **On KDD it is mostly uniqueness.** Alone, it makes F1 {said(short, "kdd", "uniqueness only")}. Most of KDD's rows are near copies of one
      another, just the kind of crowd that the paper has in mind.
    - **On Synth-1D the harm comes from uneven weights,** whichever rows get them. The same weights dealt to the wrong rows make the error
      {said(short, "synth_1d", "shuffled weights")} too. In so short a run, uneven weights only add noise.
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
     "It helps where targets are corrupted. Elsewhere, the rows that it discounts are true ones. [The map](controls.html#figure-gain-map) varies the corruption."),
    ("uniqueness", "uniqueness only", "Giving unique rows more weight improves the model.", "sections III-B and IV",
     "Test rows crowd where the training rows do, so stressing other regions seldom lowers the average error. KDD is the exception."),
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
        rule=f"{paper.GAIN_RULE} Cases: that factor alone, on each set, by MAE or F1.",
        evidence=" ".join(
            f"{TITLES[name]}: {paper.told(paper.one(base_rows(name, gains[name], weighting=factor)))}."
            for name in runs
        ),
        cause=cause,
        main=key == "abnormality",
    )

# %% [markdown]
# ## Trained to the end
#
# Most readings that match the paper's baselines stop training early. A weight might merely speed training up, or slow it
# down. To tell that from a lasting effect, we let every rival train far longer.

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
    "The same controls after long training. Each rival still gets its own best rate and checkpoint.",
    "Six panels of dots with intervals, one for each data set.",
)

# %% tags=["remove-input"]
if "MAE" in losses:
    page.say(f"""
        On Synth-1D the differences vanish: there was never much to repair. The gains on Synth-2D and KDD last. But on Synth-2D, plain
        absolute error with no weights has now caught up. It makes the error {said(ended, "synth_2d", "MAE loss, no weights")}, and VILoss
        {said(ended, "synth_2d", "VILoss as published")}. On Boston, VILoss makes the error {said(ended, "boston", "VILoss as published")}
        with our primary grid, and absolute error {said(ended, "boston", "MAE loss, no weights")}. On Parking even shuffled weights can seem to help, which shows how noisy that set is.
    """)
    page.expect(
        ended["synth_2d"]["MAE loss, no weights"].value
        > 0.8 * ended["synth_2d"]["VILoss as published"].value
        > 0,
        "absolute error catches up",
    )
page.expect(abs(ended["synth_1d"]["VILoss as published"].value) < 0.02, "the differences vanish on Synth-1D")
page.expect(ended["kdd"]["VILoss as published"].value > 0, "the gain on KDD lasts")


# %% [markdown]
# ## Does LD find the best λ?
#
# The finer the grid, the more rows are alone in their cells and get weight 0. The coarser it is, the more a true trend
# within a cell looks abnormal. [LD](../../book/glossary.md#ld) is meant to find the balance without any training. Here we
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
    "VILoss against no weights, at each λ. Higher is better. Dots and lines are cut off at 100%.",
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
    row = paper.one(rivals_of(name, gains[name], best).nlargest(1, "gain"))
    return f"On {TITLES[name]}, against λ = {best}, the best other grid ({row.weighting}) makes {paper.METRIC_TITLES[row.metric]} {paper.told(row)}."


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
    rule="On every set where λ matters, no other λ does clearly better than LD's peak, by MAPE or F1.",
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
    rule="On each set, no other λ does clearly better than the printed one, by MAPE or F1.",
    evidence=" ".join(strongest(name, "divisions") for name in real),
    cause="The test sets are small, and the best λ moves with the gridded features.",
)

# %% [markdown]
# ## On CalIt2, it is a class weight
#
# Replace each row's weight by the average weight of its class, so that nothing local is left. Precision and recall move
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
    "One weight per class gives VILoss's trade of recall for precision. Lines are 95% intervals.",
    alt="Three panels. Precision rises and recall falls for VILoss and for class weights.",
    data=trade[["weighting", "metric", "gain", "low", "high"]],
)
by_metric = paper.pick(trade, weighting="one weight per class").set_index("metric").gain
page.expect(by_metric["precision"] > 0 > by_metric["recall"], "class weights trade recall for precision")

# %% [markdown]
# ## Where it helps and where it hurts
#
# The method is motivated by skew as much as by corruption. On generated data we can vary both. Here we leave the paper's
# baseline behind: corrupted targets are replaced by random ones, test rows are clean, and training is long. A smaller
# spread crowds the rows together.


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
        ylabel="spread of the features",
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
    "MAE with VILoss (L2), against no weights. The gain is largest at moderate corruption, and fades when so many targets are wrong that the cells' means are too. On clean data there is hardly any, however skewed the features are.",
    alt="Two heat maps. The column without corruption is white or red, and the others are blue.",
    data=both,
)
page.expect((both[both.corrupted == 0].gain < 0.04).all(), "there is hardly any gain on clean data")

# %% [markdown]
# ## Does crowding slow training down?
#
# Uniqueness rests on one more claim: that a model learns slowly when most rows crowd together, since those rows soon have
# nothing more to teach it. We try that on Synth-1D's law without any noise, so that all remaining error is unfinished
# training. Nine in ten rows lie in a narrow cluster, or all are spread evenly.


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
    rule=f"{paper.GAIN_RULE} Evenly spread training rows are held against crowded ones, after equally many steps.",
    evidence="With even rows, MAE is "
    + "; ".join(f"{paper.words(effect.value, 'mae')} ({case})" for case, effect in faster.items())
    + ".",
    cause="Crowded rows teach the sparse regions slowly, but their own region quickly. Which counts depends on where the test rows lie.",
)
page.say(f"""
    So the paper's worry is real if you care about the whole range: with even rows, the error there is
    {paper.words(faster["tested everywhere, after 1 epoch"].value, "mae")} after one epoch. But a test set usually crowds where the training
    rows do, and there the crowded model is ahead.
""")
page.expect(
    faster["tested everywhere, after 1 epoch"].value > 0 > faster["tested in the crowd, after 1 epoch"].value,
    "crowding slows only the sparse regions",
)
page.answer(f"""
    Mostly because it discounts corrupted targets. On generated data with a moderate share of them, the error is up to
    {paper.words(both.gain.max(), "mae")}. Without corruption there is hardly any gain, however skewed the features are. Only on KDD does the
    other half of the weight, uniqueness, do the work.
""")

# %% [markdown]
# For weights that keep the useful half of the idea, see [the comparison of weightings](../beyond/weights_compared.ipynb).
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
    Plain descent's step is {sgd:.0f} times as long. Adam divides by the gradient's size, so its step changes by {abs(adam - 1):.0%}. With
    a search over learning rates, neither matters much, which is what the control "scaled to mean 1" checks.
""")

# %% [markdown]
# **2.** Draw Synth-1D without any corruption, and weigh it with $\lambda = 2$. Which rows get the least weight?

# %% tags=["hide-cell", "solution"]
data = lb.datasets.synthetic(centre=0.5, corrupted=0)
weights = lb.vi_weights(data.X, data.y, divisions=2, as_published=True)
steep = np.argsort(data.X[:, 0])[-10:]
page.say(f"""
    The ten rows with the largest $x$ get {weights[steep].mean() / weights.mean():.0%} of the average weight. They are true, and they
    are the only ones that show the law's steep end. But their targets are far from their cell's mean, so they look abnormal.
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
