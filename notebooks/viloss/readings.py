# %% [markdown]
# # Which experiment did the paper run?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from lossbook.report.page import Page
from lossbook.report.style import BLUE, GREY, INK, VERMILION, WIDTH, legend

page = Page("viloss/readings", parallel=True)

# %% [markdown]
# A paper never fixes every detail, so a verdict might depend on our guesses more than on VILoss itself. Here we try
# hundreds of
# [readings](../../book/glossary.md#reading). For each we ask two things. Does it give the results that the paper prints
# *without* weights? And what do the weights then do? We choose among the readings by the first question only.
#
# We had already seen some results with VILoss when we began. Those trial runs suggested several of the readings below,
# including KDD's. We then refined the values to try in several rounds, looking only at results without weights. After our
# first results, we also changed the rules for agreement and for verdicts, and gave the tables more seeds. Since what we
# saw may have influenced us,
# we list and plot every reading of the search.

# %% tags=["parameters"]
seeds = 200  # repetitions of each reading of a synthetic set; smoke: 2
real_seeds = 10  # and of a real one; smoke: 2
length = 1.0  # share of each reading's epochs to train for; smoke: 0.01

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
import json
from functools import partial
from itertools import combinations, islice, product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import lossbook as lb
from lossbook.data.real import BOSTON_FEATURES, CAR_PARKS
from lossbook.report import verdicts
from lossbook.report.notebooks import borrow
from lossbook.weighting.viloss import CANDIDATES

paper, controls = borrow("viloss/protocol"), borrow("viloss/controls")
synthetic, regression, classification = map(
    borrow, ["viloss/synthetic", "viloss/regression", "viloss/classification"]
)
CHAPTERS = {name: chapter for chapter in (synthetic, regression, classification) for name in chapter.TASKS}


def every(*groups, **choices):
    """Each combination of one dictionary from every group with one value of every choice."""
    singles = [[{choice: value} for value in values] for choice, values in choices.items()]
    return [{k: v for part in parts for k, v in part.items()} for parts in product(*groups, *singles)]


# %% [markdown]
# ## The readings
#
# For the synthetic sets the paper gives the laws, and says that the features are Gaussian and that some targets are
# corrupted. We vary the features' centre and spread, the noise, the corruption, the length of training, and whether
# errors are measured on scaled targets. In the code, `shift` is the most by which a corrupted target moves, and `None`
# means that it is replaced by a random value. The function `every` lists all combinations of its arguments.

# %% tags=["shared"]
features = every(centre=[0.35], spread=[0.15, 0.25]) + every(centre=[0.5], spread=[0.2, 0.25])
corruption = every(shift=[0.1], corrupted=[0.02, 0.1]) + every(shift=[0.3, None], corrupted=[0.05])
generators = every(features, corruption, noise=[0.005, 0.015], corrupt_test=[False, True])
few = every(corruption, centre=[0.5], spread=[0.25], noise=[0.015], corrupt_test=[False, True])

scaled, raw = ({"scale": "minmax", "scaled_errors": each} for each in (True, False))
finer = every(centre=[0.45, 0.5], spread=[0.2, 0.22], corrupt_test=[False, True])

DECLARED = {
    "synth_1d": every(generators, [scaled], epochs=[2])
    + every(few, [scaled], epochs=[1, 10, 50])
    + every(few, [raw, scaled | {"scale": "minmax-all"}], epochs=[2])
    + every(finer, [scaled], shift=[0.1], corrupted=[0.02], noise=[0.012, 0.014], epochs=[1, 1.5, 2]),
    "synth_2d": every(generators, [raw], epochs=[20])
    + every(few, [raw], epochs=[2])
    + every(few, [scaled, raw | {"scale": "minmax-all"}], epochs=[20])
    + every(finer, [raw], shift=[0.3], corrupted=[0.02, 0.05], noise=[0.009, 0.012], epochs=[20]),
}

# %% [markdown]
# In each later round, we try values close to the readings that have best matched the paper's baseline so far.

# %% tags=["shared"]
shifted = {"shift": [0.3], "corrupt_test": [True]}
second = every(
    centre=[0.25, 0.3, 0.35], spread=[0.22, 0.28], noise=[0.004, 0.007], corrupted=[0.02, 0.035, 0.05]
)
third = every(centre=[0.27, 0.3], spread=[0.23, 0.25], noise=[0.002, 0.004], corrupted=[0.035, 0.04])
fourth = every(centre=[0.3], spread=[0.23, 0.25], noise=[0.002, 0.004], corrupted=[0.035])
DECLARED["synth_2d"] += every(second + third, [raw], **shifted, epochs=[20])
DECLARED["synth_2d"] += every(fourth, [raw], **shifted, epochs=[5, 10, 50])

second = every(centre=[0.5], spread=[0.23, 0.24], noise=[0.012, 0.014], corrupted=[0.02])
DECLARED["synth_1d"] += every(second, [scaled], shift=[0.1], corrupt_test=[True], epochs=[1, 1.25])

# %% [markdown]
# For the real sets we vary the split, the scaling, the model's inputs, and the length of training. On Parking we also
# vary which car park's error counts.

# %% tags=["shared"]
scaling = every(scale=["minmax"], clip=[False, True]) + every(scale=["minmax-all", "standard"], clip=[False])
DECLARED["boston"] = every(scaling, shuffle=[False, True], optimizer=["sgd", "adam"], epochs=[10, 50, 200])

usual = {"inputs": CAR_PARKS, "vacancy": True, "shuffle": False, "scale": "minmax"}
others = ("BHMEURBRD01", "BHMMBMMBX01", "BHMNCPHST01", "BHMNCPNST01", "Shopping")
unusual = [
    usual | change
    for change in ({"inputs": others}, {"vacancy": False}, {"shuffle": True}, {"scale": "minmax-all"})
]
runs = every(optimizer=["adam"], epochs=[2, 3]) + every(optimizer=["sgd"], epochs=[10, 15])
scored = every(scored=["both", "vector norm", "Bull Ring", "Broad Street"])
DECLARED["parking"] = (
    every([usual], scored, runs, window=[3, 6, 12], ahead=[0, 1])
    + every([usual, *unusual], scored, optimizer=["adam"], epochs=[20], window=[6], ahead=[1])
    + every(unusual, scored, optimizer=["adam"], epochs=[2], window=[3], ahead=[1])
)
# A second round, after a quick scan of the baselines pointed to a window of one day: 18 counts.
DECLARED["parking"] += every(
    [usual], scored[1:3], optimizer=["adam"], epochs=[2, 3, 4], window=[9, 18], ahead=[1]
)
# A third round, between two readings whose baselines lie on either side of the printed one.
DECLARED["parking"] += every([usual], scored[2:3], optimizer=["sgd"], epochs=[12, 13], window=[12], ahead=[1])

# %% tags=["shared"]
plain = {"shuffle": False, "scale": "minmax"}
by_all, shuffled = plain | {"scale": "minmax-all"}, plain | {"shuffle": True}
DECLARED["kdd"] = every([plain, by_all, shuffled], inputs=["all", "gridded"], max_bytes=[10**10], epochs=[1])
DECLARED["kdd"] += every([plain], inputs=["all", "gridded"], max_bytes=[10**10, 30_000], epochs=[5])
DECLARED["calit2"] = every([plain, by_all], window=[3, 6, 12], hours=[0.9, 1.0], epochs=[5, 10, 40])
DECLARED["calit2"] += every([shuffled], window=[3, 6, 12], hours=[0.9, 1.0], epochs=[10])
second = every(shuffle=[False], scale=["minmax", "standard"], window=[2, 6], hours=[0.9], epochs=[3, 5])
DECLARED["calit2"] += [reading for reading in second if reading not in DECLARED["calit2"]]

# The features that the grid may be built from: all of them, or any three. KDD's three are printed.
GRIDS = {
    "boston": [range(13), *combinations(range(13), 3)],
    "parking": [range(5), *combinations(range(5), 3)],
}
GRIDS |= {"kdd": [range(3)]}


# %% [markdown]
# ## The search
#
# A reading *fits* if it matches all of the paper's results without weights, for the MSE or BCE loss. Errors must be
# within 10%, and scores within 0.015 (0.06 for CalIt2's precision, recall and F1). Its *distance* says how far off it
# typically is. We take the root
# mean square of log(ours / printed), so 0 is a perfect match, 0.1 is about 10% off, and 0.7 is a factor of two.
#
# Training without weights uses no grid, so it cannot reveal which features are gridded. We keep every choice of features
# whose [LD](../../book/glossary.md#ld) peaks at the printed $\lambda$. The first one, in the order of the columns, is our
# primary choice.


# %% tags=["shared"]
def fitting_grids(task, grids, divisions, most=None):
    """The grids on which LD peaks at the printed lambda, or all if there is none."""
    X = task["data"](0).X
    fitting = (list(grid) for grid in grids if paper.ld_peak(X, list(grid)) == divisions)
    return list(islice(fitting, most)) or list(map(list, grids))


def race(task, losses, weightings, seeds):
    task = task | {"epochs": [length * epoch for epoch in task["epochs"]]}
    return lb.compare(
        **task, losses=losses, weightings=weightings, seeds=seeds, validation=None, progress=False
    )


def nearness(name, results, printed):
    """Our results without weights, their distance from the printed ones, and whether all of them agree."""
    rows = [
        (metric, theirs, paper.estimate(results, metric, model=model, weighting="none").value)
        for model, metric, theirs in printed
    ]
    distance = np.sqrt(np.mean([np.log(max(ours, 1e-9) / theirs) ** 2 for _, theirs, ours in rows]))
    fits = all(paper.agrees(name, *row) for row in rows)
    return {"baseline": [ours for *_, ours in rows], "distance": distance, "fits": fits}


# %% tags=["shared"]
def in_parallel(function, readings):
    return Parallel()(delayed(function)(reading) for reading in readings)


def search(name, make_task, readings, grids, base, printed, divisions, seeds):
    """A row per reading: how near its baseline comes to the printed one, and what VILoss (L2) then does."""

    def tried(reading):
        task = make_task(reading)
        reading = reading | {"grid": fitting_grids(task, grids, divisions, 1)[0]} if grids else reading
        results = race(task, base, paper.viloss([divisions], reading.get("grid"), ["L2"]), seeds)
        effect = paper.gains(results, [(paper.named("L2", divisions), "none")], [printed[0][0]]).iloc[0]
        effect = effect[["metric", "gain", "low", "high", "word"]].to_dict()
        return {"reading": json.dumps(reading)} | nearness(name, results, printed) | effect

    return pd.DataFrame(in_parallel(tried, readings))


# %% [markdown]
# Some readings will match by luck. So for each set we confirm the twelve nearest: we rerun their baselines on a larger
# number of new seeds, and use only those results. We then test the paper's claims under each reading that fits, with new
# seeds again.


# %% tags=["hide-input", "shared"]
def confirm(name, make_task, nearest, base, printed, seeds):
    def tried(reading):
        results = race(make_task(json.loads(reading)), base, None, seeds)
        return {"reading": reading} | nearness(name, results, printed)

    return pd.DataFrame(in_parallel(tried, nearest))


# How many times as many seeds confirm a reading. Short runs of a network vary most.
MORE_SEEDS = {"synth_1d": 6, "synth_2d": 6, "boston": 2, "parking": 6, "kdd": 1, "calit2": 12}


def weightings_of(reading, divisions, lambdas, forms):
    """VILoss at every lambda, both forms at the printed one, and each factor of the weight alone."""
    grid = reading.get("grid")
    return (
        paper.viloss(lambdas, grid, forms)
        | paper.viloss([divisions], grid)
        | controls.factors(divisions, grid)
    )


def pairs_of(weightings, divisions, lambdas, peak):
    """Every comparison that a claim makes."""
    at = {each: paper.named("L2", each) for each in (*lambdas, divisions, peak)}
    pairs = [(name, "none") for name in weightings if name != "none"]
    pairs += [(at[each], at[best]) for best in (peak, divisions) for each in lambdas if each != best]
    return [
        *pairs,
        (at[divisions], paper.named("L1", divisions)),
        (at[divisions], at[max(lambdas)]),
        ("none", at[min(lambdas)]),
    ]


def peak_of(task, reading, lambdas, seeds):
    """The lambda with the largest LD, on average over the seeds' data."""
    rows = [task["data"](seed).X for seed in seeds]
    rows = [X[:, -1] if X.ndim == 3 else X for X in rows]
    return max(
        lambdas,
        key=lambda each: sum(lb.localized_deviation(X, each, features=reading.get("grid")) for X in rows),
    )


def retest(make_task, fitting, grids, losses, models, divisions, lambdas, forms, seeds):
    """Every claim's comparisons under each fitting reading, and under each fitting grid of the first."""
    readings = list(map(json.loads, fitting))
    if grids:
        readings += [
            readings[0] | {"grid": grid}
            for grid in fitting_grids(make_task(readings[0]), grids, divisions)[1:]
        ]

    def tried(reading):
        task, weightings = make_task(reading), weightings_of(reading, divisions, lambdas, forms)
        peak = peak_of(task, reading, lambdas, seeds[:10])
        found = paper.gains(
            race(task, losses, weightings, seeds), pairs_of(weightings, divisions, lambdas, peak), models
        )
        return found.assign(reading=json.dumps(reading), peak=peak)

    found = pd.concat(in_parallel(tried, readings))
    return found.astype(dict.fromkeys(found.select_dtypes(float), "float32"))


def study(page, name, seeds=seeds, real_seeds=real_seeds):
    """The search over one set's readings, nearest first, and the fitting ones tested again on fresh seeds."""
    chapter, divisions, title = CHAPTERS[name], paper.PRINTED_DIVISIONS[name], paper.TITLES[name]
    printed = paper.pick(paper.published(2, 3, 4, 5, 6), set=name, weighting="none", loss=["MSE", "BCE"])
    printed = printed.sort_values("metric", key=lambda metric: ~metric.isin(["mape", "f1"]), kind="stable")
    base, is_real = {printed.loss.iloc[0]: chapter.LOSSES[printed.loss.iloc[0]]}, chapter is not synthetic
    count, make_task, grids = real_seeds if is_real else seeds, chapter.TASKS[name], GRIDS.get(name)
    baseline = list(printed[["model", "metric", "paper"]].itertuples(index=False, name=None))
    arguments = grids, base, baseline, divisions, range(1000, 1000 + count)
    run = partial(page.run, study=True)
    found = ranked(run(f"{title}: all readings", search, name, make_task, DECLARED[name], *arguments))
    arguments = list(found.reading[:12]), base, baseline, range(3000, 3000 + MORE_SEEDS[name] * count)
    nearest = run(f"{title}: confirmed", confirm, name, make_task, *arguments)
    again = ranked(nearest.merge(found.drop(columns=["baseline", "distance", "fits"])))
    found = pd.concat([again, found[12:].assign(fits=False)], ignore_index=True)
    fitting = list(fitting_of(found).reading)
    if is_real:
        models = dict.fromkeys(["best", *printed.model] if printed.model.nunique() > 1 else ["best"])
        arguments = base, list(models), divisions, list(CANDIDATES), ["L2"], range(2000, 2000 + count)
    else:
        fresh = range(2000, 2000 + count // 2)
        arguments = synthetic.LOSSES, ["best"], divisions, synthetic.divisions, ["L1", "L2"], fresh
    return found, run(f"{title}: fitting readings", retest, make_task, fitting, grids, *arguments)


def ranked(found):
    return found.sort_values(["fits", "distance"], ascending=[False, True], kind="stable")


def fitting_of(found):
    return found[found.fits] if found.fits.any() else found[:5]


CHOICES = {
    "centre": "the features' centre", "spread": "the features' spread", "noise": "the noise",
    "corrupted": "the share of corruption", "shift": "the size of the corruption", "corrupt_test": "the rows that can be corrupted",
    "scaled_errors": "the targets on which errors are measured", "scale": "the scaling", "clip": "the treatment of test features",
    "shuffle": "the split", "epochs": "the length of training", "optimizer": "the optimiser", "grid": "the gridded features",
    "inputs": "the model's inputs", "window": "the number of past steps that the model sees", "ahead": "the number of steps that it predicts ahead", "scored": "the error that counts",
    "vacancy": "the target", "max_bytes": "the limit on byte counts", "hours": "the share of the recorded hours that is used",
}  # fmt: skip


def in_words(name, choice, value):
    either = {
        "scaled_errors": ("original", "scaled"),
        "shuffle": ("first 70% for training", "at random"),
        "corrupt_test": ("training rows only", "training and test rows"),
        "clip": ("left as they are", "clipped to the training range"),
        "vacancy": ("occupied spaces", "free spaces"),
    }
    if choice in either:
        return either[choice][value]
    if choice in ("corrupted", "hours"):
        return f"{100 * value:g}%"
    if choice == "grid":
        return "/".join(BOSTON_FEATURES[each] if name == "boston" else f"no. {each + 1}" for each in value)
    if choice == "inputs" and name == "parking":
        return "the first five car parks" if tuple(value) == CAR_PARKS else "five other car parks"
    words = {
        None: "a random target",
        10**10: "none",
        "gridded": "the three gridded features",
        "all": "all features",
        "standard": "standardised",
        "sgd": "SGD",
        "adam": "Adam",
    }
    words |= {"minmax": "to the training rows' range", "minmax-all": "to the range of all rows"}
    return (
        f"{value} {'epoch' if value == 1 else 'epochs'}"
        if choice == "epochs"
        else words.get(value, str(value))
    )


def judge(page, name, rule, primary, fits=True):
    """Judge a claim by `rule` on a chapter's own gains, and hold that against every other fitting reading."""
    found, retested = study(page, name)
    retested = retested.assign(divisions=paper.PRINTED_DIVISIONS[name])
    groups = dict(list(retested.groupby("reading", sort=False)))
    first, *others = map(json.loads, groups)
    outcomes = {}
    for reading in others:
        verdict, changed = (
            rule(groups[json.dumps(reading)]),
            [key for key in reading if reading[key] != first[key]],
        )
        example = " and ".join(f"{CHOICES[key]} ({in_words(name, key, reading[key])})" for key in changed)
        outcomes.setdefault((*changed, verdict.word), {})[example] = verdict
    named = {}
    for same in outcomes.values():
        example = max(same, key=lambda each: same[each].clear)
        more = f", and {len(same) - 1} more like it" if len(same) > 1 else ""
        named[f"a reading that changes {example}{more}"] = same[example]
    return verdicts.across(rule(primary), named, fits and found.fits.any())


# %%
studies = {name: study(page, name, seeds, real_seeds) for name in DECLARED}


# %% tags=["hide-input"]
def show(name):
    """One set's figure, and what its baseline does and does not pin down."""
    found, retested = studies[name]
    fitting, metric, title = fitting_of(found), found.metric.iloc[0], paper.TITLES[name]
    printed = paper.pick(paper.published(2, 3, 4), set=name, metric=metric, loss=["MSE", "BCE"])
    model = printed.model.iloc[0]
    base, theirs = (paper.pick(printed, model=model, weighting=form).paper.item() for form in ("none", "L2"))
    promised = 1 - theirs / base if metric in paper.ERRORS else theirs - base
    where = {
        "weighting": paper.named("L2", paper.PRINTED_DIVISIONS[name]),
        "against": "none",
        "metric": metric,
    }
    again = paper.pick(
        retested, loss=["MSE", "BCE"], model=model if model in set(retested.model) else "best", **where
    )
    regridded = again[~again.reading.isin(found.reading)].assign(distance=fitting.distance.iloc[0])
    figure, axes = plt.subplots(figsize=(WIDTH, 4.2))
    kind = "fits the baseline" if found.fits.any() else "among the five nearest"
    for rows, colour, marker, label in [
        (found.drop(fitting.index), GREY, "o", "does not fit"),
        (regridded, VERMILION, "_", "primary, on other gridded features"),
        (fitting, BLUE, "o", kind),
    ]:
        if len(rows):
            axes.scatter(
                rows.distance,
                rows.gain.clip(-1),
                60 if marker == "_" else 20,
                colour,
                marker=marker,
                alpha=0.7,
                label=label,
            )
    primary = fitting.iloc[0]
    axes.vlines(primary.distance, primary.low, primary.high, INK, linewidth=1)
    axes.scatter(
        primary.distance, primary.gain, 110, "none", edgecolors=INK, label="primary, with its interval"
    )
    axes.axhline(promised, color=INK, linestyle="--", linewidth=1, label="the paper's result")
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set(
        xscale="log",
        xlabel="distance from the printed baseline",
        ylabel=f"{paper.METRIC_TITLES[metric]} with VILoss",
    )
    axes.xaxis.set_major_locator(plt.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    paper.tick_words(axes.yaxis, metric, bins=8)
    legend(figure, columns=2)
    page.figure(
        figure,
        f"readings-{name}",
        f"{title}: each dot is a reading. Readings that fit: {found.fits.sum()} of {len(found)}. Dots further left come nearer to the paper's baseline. Dots nearer the top gain more from VILoss (L2){f' with {model}' * (name == 'parking')}. The dashed line is the paper's gain.",
        alt=f"A dot for each reading of {title}, with a dashed line at the paper's gain.",
        data=pd.concat(
            [
                found.drop(columns="baseline"),
                regridded[["reading", "distance", "metric", "gain", "low", "high", "word"]],
            ]
        ),
    )
    tried, kept = (
        pd.DataFrame(
            {key: in_words(name, key, value) for key, value in json.loads(text).items()}
            for text in rows.reading
        )
        for rows in (found, fitting)
    )
    varied = [choice for choice in tried if choice != "grid" and tried[choice].nunique() > 1]
    unknown = "*varies, so the baseline cannot reveal it*"
    values = {choice: kept[choice][0] if kept[choice].nunique() == 1 else unknown for choice in varied}
    values |= {"grid": unknown} if len(regridded) else {}
    heading = "In the readings that fit" if found.fits.any() else "In the five nearest readings"
    lines = (f"| {CHOICES[choice].capitalize()} | {value} |" for choice, value in values.items())
    page.say("\n".join([f"| Choice on {title} | {heading} |", "|---|---|", *lines]))
    own = json.loads(json.dumps(CHAPTERS[name].READINGS[name]))
    page.expect(
        own == json.loads(primary.reading) or (seeds, real_seeds, length) != DEFAULTS,
        f"the chapters show {title}'s primary reading",
    )
    page.track(f"distance of {title}", primary.distance, 0.03)
    return fitting, again


defaults = borrow("viloss/readings")
DEFAULTS = defaults.seeds, defaults.real_seeds, defaults.length

# %% [markdown]
# ## The synthetic sets
#
# In each figure, a dot is a reading, and the dashed line is the paper's gain. The readings that match the paper's
# baseline are on the left. If they also matched its gain, they would lie near that line.

# %% tags=["hide-input"]
for name in ("synth_1d", "synth_2d"):
    fitting, _ = show(name)
    page.expect(
        fitting.gain.max() < 0.25, f"no fitting reading of {paper.TITLES[name]} comes near the paper's gain"
    )

# %% [markdown]
# The leftmost dots lie well below the dashed line. Each dot is uncertain, because MAPE varies a lot between seeds. So a
# primary reading's gain here is not exactly that of Table II, which has other seeds. Only readings with heavy corruption
# give gains like the paper's, and their baselines are far off. Still, the paper may have used data of a kind that we did
# not try.
#
# Even where all fitting readings agree on a setting, such as the size of the corruption, the paper may have used a value
# that we never tried.
#
# ## Boston and Parking

# %% tags=["hide-input"]
_, boston = show("boston")
page.expect(boston.gain.max() - boston.gain.min() > 0.15, "the gridded features move Boston's result widely")

# %% [markdown]
# Each orange mark is the primary reading with other gridded features. That choice does not affect training without
# weights, so the marks line up. It moves the result from slightly worse than no weights to nearly the paper's gain.

# %% tags=["hide-input"]
fitting, _ = show("parking")
page.expect(
    all(json.loads(text)["scored"] != "both" for text in fitting.reading),
    "no near reading scores both car parks",
)

# %% [markdown]
# Readings that average the errors of both car parks are all far off. The one that fits scores Bull Ring alone. The
# authors may have done the same. But we reached that reading by adjusting the length of training until four numbers
# matched, and among so many tries a match could be chance. So we trust our Parking results least.
#
# ## KDD and CalIt2

# %% tags=["hide-input"]
fitting, _ = show("kdd")
page.expect(
    all(json.loads(text)["inputs"] == "gridded" for text in fitting.reading), "only three inputs fit KDD"
)

# %% [markdown]
# On KDD we seem to have found the paper's experiment. The readings that match the baseline also give about the paper's
# gain. We did not rank them by their gain, but we had seen it in trial runs. They all use three features, although
# [the paper's Table I lists 41](classification.ipynb).

# %% tags=["hide-input"]
show("calit2")
total, fits = (
    sum(count(found) for found, _ in studies.values()) for count in (len, lambda found: found.fits.sum())
)
page.answer(f"""
    For KDD we seem to have found the experiment, and it also gives the paper's gain. On the other five sets, the printed
    baselines narrow the possibilities but do not settle them. We tried {total} readings, or ways to fill in the missing
    details, and {fits} of them match the paper's results without weights. This page shows all {total}, so that you can
    see how far each verdict depends on our guesses.
""")
page.quote(readings=total)

# %% [markdown]
# CalIt2 has only about 30 events among its test rows, so we allow it a wide tolerance. Several readings fit, and F1 is
# uncertain under each.
#
# ## Exercises
#
# **1.** Suppose that we had chosen each set's reading by VILoss's gain instead. What would we report for Synth-2D?

# %% tags=["hide-cell", "solution"]
found = studies["synth_2d"][0]
best, worst = (found.loc[row] for row in (found.gain.idxmax(), found.gain.idxmin()))
page.say(f"""
    We could report that VILoss makes MAPE {paper.words(best.gain, "mape")}, or that it makes it
    {paper.words(worst.gain, "mape")}. If we pick a reading for its gain, that gain is no evidence about VILoss.
""")

# %% [markdown]
# **2.** We rerun the twelve nearest readings on new seeds. Why not reuse the old ones?

# %% tags=["hide-cell", "solution"]
errors = 0.15 + 0.05 * np.random.default_rng(0).normal(size=(2, 100))
page.say(f"""
    Suppose that 100 readings all miss the paper's baseline by 15%, and that each measurement has a random error of about
    5 percentage points. The luckiest reading seems to miss by only {errors[0].min():.0%}. On new seeds, it misses by
    {errors[1, errors[0].argmin()]:.0%}. Its luck does not repeat.
""")

# %% [markdown]
# ## Rerun it
#
# The full search is slow. The command below repeats it with fewer seeds. Expect the dots to scatter, and other readings
# to fit by luck:
#
# ```
# lossbook build viloss/readings -p seeds 20 -p real_seeds 2
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
