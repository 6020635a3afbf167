# %% [markdown]
# # What do we test VILoss on, and how?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from lossbook.data.real import BOSTON_FEATURES, CAR_PARKS, KDD_FEATURES
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import BLUE, GREEN, ORANGE, WIDTH

page = Page("viloss/protocol")
page.answer("""
    The paper tests VILoss on two generated data sets and four public ones, and we use the same six. It does not say how
    its models were trained. But it reports the errors of training *without* VILoss, so we look for settings that give
    those errors. Only then do we switch the weights on, and see what they do.
""")

# %% [markdown]
# ## Filling the gaps without cheating
#
# To rerun an experiment you need dozens of details, and a paper gives a handful. How were the rows split? How long did
# training last? We call one full set of such choices a [reading](../../book/glossary.md#reading) of the paper.
#
# Guessing is risky. If VILoss fails under our guess, the guess may be at fault. But trying readings until VILoss wins
# would prove nothing either.
#
# The way out is in the paper's own tables, whose numbers we call the *printed* ones. Each table has a
# [baseline](../../book/glossary.md#baseline): the result of training without weights. We try many readings, and say that
# one *fits* if its baseline agrees with the printed one. For each data set, the reading whose baseline is nearest is our
# *primary reading*. The next chapters show it.
#
# Our error *agrees* with a printed one if it is within 10% of it. A classifier's scores run from 0 to 1, and must be
# within 0.015. One set, CalIt2, has so few positive test rows that we allow 0.06 for its scores other than accuracy.
#
# We do not use results with VILoss to pick the primary reading. But we had seen some such results before we listed the
# readings, and that may have influenced the list. So [a later chapter](readings.ipynb) shows the whole list.
#
# ## The six sets

# %% tags=["parameters"]
seeds = 30  # draws of the synthetic features for each spread; smoke: 2
spreads = [0.1, 0.15, 0.2, 0.25, 0.4, 0.7]  # standard deviations of those features

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
import re
from functools import partial

import numpy as np
import pandas as pd

import lossbook as lb
from lossbook.comparison.plot import draw_estimates
from lossbook.report import verdicts
from lossbook.report.style import COLOURS, INK
from lossbook.settings import PUBLISHED

TITLES = {
    "synth_1d": "Synth-1D",
    "synth_2d": "Synth-2D",
    "boston": "Boston",
    "parking": "Parking",
    "kdd": "KDD Cup 99",
    "calit2": "CalIt2",
}
METRIC_TITLES = {"mape": "MAPE", "mae": "MAE", "f1": "F1"}
ERRORS = {name: lb.metrics.ERRORS[name] for name in ("mape", "mae")}


def published(*tables):
    """The results that these tables print: set, model, loss, weighting, divisions, metric and `paper`."""
    return pd.concat([pd.read_csv(PUBLISHED / f"viloss-table-{n}.csv").assign(table=n) for n in tables])


PRINTED_DIVISIONS = published(2, 3, 4).groupby("set").divisions.max().to_dict()


def agrees(name, metric, printed, ours):
    """An error must be within 10%. A score must be within 0.015, or on CalIt2 within two test events."""
    if metric in ERRORS:
        return verdicts.agrees(printed, ours)
    return verdicts.agrees(printed, ours, 0.06 if name == "calit2" and metric != "accuracy" else 0.015)


# %% [markdown]
# Two sets are generated: Synth-1D has one feature, and Synth-2D has two. The other four are real. Boston predicts house
# prices, and Parking the free spaces in car parks. KDD detects attacks on a network. CalIt2 detects events in a building
# from counts of people. The next three chapters hold the code that loads these sets. We borrow it here, to look at the
# data.

# %%
synthetic, regression, classification = map(
    borrow, ["viloss/synthetic", "viloss/regression", "viloss/classification"]
)
tasks = {
    name: chapter.TASKS[name](reading)
    for chapter in (synthetic, regression, classification)
    for name, reading in chapter.READINGS.items()
}


def describe(draw, columns):
    """A set's sizes, and histograms of some of its features, each scaled to the range from 0 to 1."""
    data = draw(0)
    X, histograms = data.X[:, -1] if data.X.ndim == 3 else data.X, []
    for feature, position in columns.items():
        counts, edges = np.histogram((X[:, position] - X[:, position].min()) / np.ptp(X[:, position]), 20)
        histograms.append(pd.DataFrame({"feature": feature, "left": edges[:-1], "share": counts / len(X)}))
    sizes = {"features": X.shape[1], "targets": data.y.shape[1], "training": len(X), "test": len(data.y_test)}
    return {
        "histograms": pd.concat(histograms),
        "sizes": pd.DataFrame([sizes | {"test_sum": data.y_test.sum()}]),
    }


# %% tags=["hide-input"]
FEATURES = {
    "synth_1d": ["x"],
    "synth_2d": ["x1", "x2"],
    "boston": BOSTON_FEATURES[:3],
    "parking": CAR_PARKS[:3],
    "kdd": list(KDD_FEATURES),
    "calit2": ["out-flow", "in-flow"],
}
runs = {
    name: page.run(f"{name} rows", describe, task["data"], {f: i for i, f in enumerate(FEATURES[name])})
    for name, task in tasks.items()
}
sizes = pd.concat(
    [run["sizes"].assign(models=", ".join(tasks[name]["models"]), set=name) for name, run in runs.items()]
)
sizes = sizes.merge(pd.read_csv(PUBLISHED / "viloss-table-1.csv"), on="set")
shown = {
    "Data set": sizes.set.map(TITLES),
    "Features": [
        f"{row.features}\npaper: {row.paper_dimensions.split('+')[0]}" for row in sizes.itertuples()
    ],
    "Targets": sizes.targets,
    "Models": sizes.models + "\npaper: " + sizes.paper_model,
    "Training rows": sizes.training.map("{:,}".format),
    "Test rows": sizes.test.map("{:,}".format),
}
caption = "The data sets and models that we use, with the paper's beneath. The paper lists 41 features for KDD, but we can match its results [only with 3](classification.html). Poly-3 is a polynomial of degree 3. RNN and LSTM are recurrent networks, which read a sequence of rows. LSTM-2 has two layers."
page.table(pd.DataFrame(shown), 1, caption, data=sizes)
for row in sizes.itertuples():
    page.track(f"sum of {row.set}'s test targets", row.test_sum, 1e-6 * abs(row.test_sum))

figure, panels = plt.subplots(3, 2, figsize=(WIDTH, 6.6), sharex=True)
histograms = pd.concat([run["histograms"].assign(set=name) for name, run in runs.items()])
for axes, (name, features) in zip(panels.flat, histograms.groupby("set", sort=False), strict=True):
    looks = zip(
        features.groupby("feature", sort=False), (BLUE, ORANGE, GREEN), ("-", "--", ":"), strict=False
    )
    for (feature, bins), colour, dashes in looks:
        axes.stairs(bins.share, [*bins.left, 1], color=colour, label=feature, linewidth=1.8, linestyle=dashes)
    axes.set(
        title=TITLES[name], ylim=(0, features.share.max() * (1.1 if features.share.max() > 0.3 else 1.8))
    )
    axes.legend(loc="upper right", fontsize=9, labelspacing=0.2)
figure.supxlabel("feature, scaled to [0, 1]", fontsize=11)
figure.supylabel("share of training rows", fontsize=11)
page.figure(
    figure,
    5,
    "The features are unevenly spread, most of all in KDD. Two of its features count bytes, and a few counts are so large that all the rest are near 0 after scaling. Each panel shows up to three features, under their names in the data file.",
    alt="Six histograms. The synthetic ones are broad bells; Boston, KDD and CalIt2 pile up near zero.",
    data=histograms,
)

# %% [markdown]
# [The data page](../../book/data.md) gives sources and credits.
#
# ## A fair race
#
# A bad [learning rate](../../book/glossary.md#learning-rate), or stopping at the wrong moment, can make any loss look
# poor. So every loss is trained at the same rates, from the same initial parameters, and on the same batches. We score it
# at five *checkpoints*: after 5%, 10%, 25%, 50% and 100% of training. The row weights follow the paper's formula exactly,
# in its L1 and L2 forms:


# %% tags=["shared"]
def checkpoints(epochs):
    return [epochs * share for share in (0.05, 0.1, 0.25, 0.5, 1)]


def named(form, divisions):
    return "none" if form == "none" else f"{form}, λ = {divisions}"


def viloss(divisions, grid=None, forms=("L1", "L2")):
    """No weights, and VILoss at each of these lambdas. `grid` lists the gridded features."""
    formula = partial(lb.vi_weights, features=grid, as_published=True)
    return {"none": None} | {
        named(form, each): partial(formula, divisions=each, norm={"L1": 1, "L2": 2}[form])
        for each in divisions
        for form in forms
    }


# %% [markdown]
# Each loss then gets its own best rate and checkpoint, which we pick in two ways:
#
# - **On the test rows.** We take the rate and checkpoint with the best test result, averaged over the
#   [seeds](../../book/glossary.md#seed). This makes every loss look slightly better than it is. But the paper picks its
#   best model by test error too, so our tables and verdicts use this way.
# - **On [validation rows](../../book/glossary.md#validation-rows),** as you would in practice. For each seed, we hold
#   back the last fifth of the training rows and train on the rest. We take the rate and checkpoint that do best on that
#   fifth. These results are the hollow dots in the next two chapters.
#
# Regression is scored in two ways. [MAE](../../book/glossary.md#mae) is the mean absolute error.
# [MAPE](../../book/glossary.md#mape), the mean absolute percentage error, first divides each error by its target. We
# write it as a fraction, so 0.24 means 24%. Targets near zero make it vary a lot from run to run. We pick the rate and
# checkpoint separately for MAE and for MAPE. For a classifier we pick them by [F1](../../book/glossary.md#f1), a score
# from 0 (worst) to 1 (best).
#
# ## How we judge a claim
#
# We report an error as a change from training without weights, so "17% lower" means that VILoss helped. For a score we
# give the plain difference, and higher is better. Either kind of improvement is a *gain*. Each gain has a 95%
# [interval](../../book/glossary.md#interval), which shows how far other seeds and other test rows could move it. A gain
# is *clear* if its whole interval shows an improvement, and the error falls by at least 2%.
#
# Most claims cover several *cases*, such as the L1 and the L2 form. A case is *reproduced* if its gain is clear. It is
# *not reproduced* if its interval rules out a gain of 2%. Otherwise it is *inconclusive*.
#
# A claim gets the verdict *partly* if one case clearly holds and another clearly fails. Otherwise it gets the verdict of
# most of
# its cases, or is inconclusive if there is no majority. Finally, we judge the claim again under every other reading that
# fits. If it is reproduced under one and not reproduced under another, it *depends on the reading*.


# %% tags=["hide-input", "shared"]
def estimate(results, metric, on="test", model="best", **where):
    return results.estimate(metric, on, **where, **{} if model == "best" else {"model": model})


def gain(ours, base, metric):
    """The share of the error removed or the score gained, and the smallest gain that counts."""
    if metric in ERRORS:
        return 1 - ours / base, verdicts.SMALLEST_GAIN
    return ours - base, verdicts.SMALLEST_GAIN * (1 - base.value)


def gains(results, pairs, models=("best",), on="test"):
    """A row for each pair of a weighting and the one that it is held `against`, by model, loss and metric."""
    rows, weightings = [], dict.fromkeys(name for pair in pairs for name in pair)
    for model in models:
        for loss in results.fits.loss.unique():
            for metric in results.metrics:
                found = {
                    name: estimate(results, metric, on, model, loss=loss, weighting=name)
                    for name in weightings
                }
                for weighting, against in dict.fromkeys(pairs):
                    effect, smallest = gain(found[weighting], found[against], metric)
                    verdict, drop = verdicts.direction(effect, smallest), found[against] - found[weighting]
                    case = model, loss, weighting, against, metric, found[weighting].value, smallest
                    rows.append(
                        (*case, *effect.spread(), verdict.word, verdict.at_99, verdict.seeds, *drop.spread())
                    )
    columns = ["model", "loss", "weighting", "against", "metric", "value", "smallest", "gain", "low", "high"]
    return pd.DataFrame(rows, columns=[*columns, "word", "at_99", "seeds", "drop", "drop_low", "drop_high"])


def ld_peak(X, grid=None):
    return lb.choose_divisions(X[:, -1] if X.ndim == 3 else X, features=grid)


# %% tags=["hide-input", "shared"]
def words(value, metric, digits=0):
    """A gain in words: an error is lower, and a score higher."""
    if not np.isfinite(value):
        return "diverged"
    if metric in ERRORS:
        return f"{abs(value):.{digits}%} {'lower' if value >= 0 else 'higher'}"
    return f"{abs(value):.{4 if abs(value) < 0.001 else 3}f} {'higher' if value >= 0 else 'lower'}"


def with_interval(value, low, high):
    """Three changes in words, as one phrase: "17% lower (95% interval: 3% to 28% lower)"."""
    if low.split()[-1] == high.split()[-1]:
        low, high = sorted([low, high], key=lambda end: float(re.match(r"[\d.]*", end)[0] or "inf"))
        low = low.rpartition(" ")[0]
    elif low.endswith("higher"):
        low, high = high, low
    return f"{value} (95% interval: {low} to {high})"


def told(row):
    """A row of `gains` in words, with its interval."""
    digits = int(min(abs(row.gain), abs(row.low), abs(row.high)) < 0.01)
    return with_interval(*(words(each, row.metric, digits) for each in (row.gain, row.high, row.low)))


def points(row):
    """The same for the plain difference between two errors."""
    return with_interval(*(words(-each, "f1") for each in (row.drop, row.drop_high, row.drop_low)))


def both_forms(rows):
    """The gains of the L1 and L2 forms in words, a sentence for each of these rows."""
    return " ".join(
        f"With the {row.weighting[:2]} form, {METRIC_TITLES.get(row.metric, row.metric)} is {told(row)}."
        for row in rows.itertuples()
    )


def pick(frame, **where):
    """The rows with these values. A list allows several."""
    for column, wanted in where.items():
        frame = frame[frame[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return frame


def weighted(rows, **where):
    """The gains of both forms at the set's λ over no weights, unless `where` says otherwise."""
    forms = [named(form, rows.divisions.iloc[0]) for form in ("L1", "L2")]
    return pick(rows, **{"weighting": forms, "against": "none"} | where)


def one(frame, **where):
    (row,) = pick(frame, **where).itertuples()
    return row


def strongest(rows):
    """The row with the largest clear gain, or else with the largest gain."""
    return max(rows.itertuples(), key=lambda row: (row.word == verdicts.REPRODUCED, row.gain))


def cases(rows):
    """The verdicts of some rows of `gains`, named by whatever differs between them."""
    forms = rows.weighting.str.replace("^(L[12]),", r"the \1 form at", regex=True)
    if forms.str.replace("L[12]", "", regex=True).nunique() == 1:  # all at the same lambda
        forms = forms.str.replace(" at .*", "", regex=True)
    parts = rows[["model", "loss"]].assign(metric=rows.metric.replace(METRIC_TITLES), form=forms)
    names = parts.loc[:, (parts.nunique() > 1) | (len(parts) == 1)].agg(" with ".join, axis=1)
    return {
        name: verdicts.Verdict(row.word, row.at_99, row.seeds)
        for name, row in zip(names, rows.itertuples(), strict=True)
    }


def holds(rows):
    return verdicts.overall(cases(rows))


def as_large_as(row, printed):
    """Judge the claim that an error falls by a printed amount: nine tenths of it must be reached."""
    low, high = row.drop_low >= 0.9 * printed, row.drop_high >= 0.9 * printed
    word = verdicts.REPRODUCED if low else verdicts.INCONCLUSIVE if high else verdicts.NOT_REPRODUCED
    # A 99% interval is 1.31 times as wide, and only a verdict that it shares is clear.
    wide_low, wide_high = (
        row.drop + 1.31 * (end - row.drop) >= 0.9 * printed for end in (row.drop_low, row.drop_high)
    )
    return verdicts.Verdict(word, word if (low, high) == (wide_low, wide_high) else verdicts.INCONCLUSIVE)


def recomputed(number, runs, divisions=None):
    """A table of the paper with our result for each printed number, and for each rival that it lacks."""
    rows = []
    for name, printed in published(number).groupby("set", sort=False):
        results, fits = runs[name], runs[name].fits
        used = (
            printed.divisions.where(printed.divisions == 0, divisions[name])
            if divisions
            else printed.divisions
        )
        printed = printed.assign(divisions=used, rival=list(map(named, printed.weighting, used)))
        forms = {row.rival: (row.weighting, row.divisions) for row in printed.itertuples()}
        paper = printed.set_index(["model", "loss", "rival", "metric"]).paper.to_dict()
        for loss, rival in fits[["loss", "weighting"]].drop_duplicates().itertuples(index=False):
            for model in ["best"] if "best" in set(printed.model) else fits.model.unique():
                for metric in printed.metric.unique():
                    ours, fair = (
                        estimate(results, metric, on, model, loss=loss, weighting=rival)
                        for on in ("test", "validation")
                    )
                    theirs = paper.get((model, loss, rival, metric), np.nan)
                    match = None if np.isnan(theirs) else agrees(name, metric, theirs, ours.value)
                    case = name, model, loss, *forms.get(rival, (rival, 0)), metric, theirs
                    rows.append((*case, *ours.spread(), *fair.spread(), match, rival, ours, fair))
    columns = ["set", "model", "loss", "weighting", "divisions", "metric", "paper", "ours", "low", "high"]
    return pd.DataFrame(rows, columns=[*columns, "fair_ours", "fair_low", "fair_high", "matches", *_WORKING])


_WORKING = ["rival", "on_test", "on_validation"]


def numbers(table):
    return table.drop(columns=_WORKING)


def size_of(table):
    printed = table.dropna(subset="paper")
    return f"The paper prints {len(printed)} results for this claim. Ours agree with {printed.matches.sum() or 'none'} of them."


def count_agreement(page, *tables):
    """Leave for the scorecard how many printed numbers agree, apart for those that chose the readings."""
    printed = pd.concat(tables).dropna(subset="paper")
    is_baseline = (printed.weighting == "none") & printed.loss.isin(["MSE", "BCE"])
    kinds = {"baseline": is_baseline, "other": ~is_baseline, "weighted": printed.weighting != "none"}
    for kind, rows in ((kind, printed[which]) for kind, which in kinds.items()):
        page.track(f"printed {kind} numbers", len(rows))
        page.track(f"agreeing {kind} numbers", rows.matches.sum(), tolerance=2 + len(rows) / 20)


def show_table(page, name, table, caption, columns, rows="{label}"):
    """Show a recomputed table. `columns` and `rows` are templates for its headings."""
    cells = {}
    for row in table.itertuples():
        kind = {"none": row.loss, "L1": f"VILoss {row.loss} (L1)", "L2": f"VILoss {row.loss} (L2)"}
        names = {
            "set": TITLES[row.set],
            "model": row.model,
            "metric": METRIC_TITLES.get(row.metric, row.metric),
        }
        names |= {"label": kind.get(row.weighting, f"{row.loss}, {row.weighting}")}
        names |= {"grid": f"λ = {row.divisions}" if row.divisions else ""}
        spec = ".1f" if row.ours > 100 else ".3f"
        cell = f"{row.on_test:{spec}}".replace(" ", "\n", 1)
        if row.matches is not None:
            cell += f"\npaper {row.paper:{spec}}{'' if row.matches else ' †'}"
        cells.setdefault(rows.format(**names).strip(), {})[columns.format(**names)] = cell
        if row.matches is not None and row.weighting != "L1":
            page.track(f"table {name}: {rows} {columns}".format(**names).replace("\n", " "), row.on_test)
    printed = table.dropna(subset="paper")
    caption += f" Each entry gives our value, its 95% interval and the paper's value. Of the {len(printed)} printed values, {printed.matches.sum()} [agree with ours](protocol.html#filling-the-gaps-without-cheating). A † marks the others."
    shown = pd.DataFrame.from_dict(cells, orient="index").reset_index(names="Loss")
    page.table(shown, name, caption, data=numbers(table))


def colour_of(weighting):
    return COLOURS.get(f"VILoss {weighting}", COLOURS["plain"])


def tick_words(axis, metric, bins=4):
    """Label an axis of gains in words."""
    axis.get_major_locator().set_params(nbins=bins, steps=[1, 2, 5, 10])
    axis.set_tick_params(labelsize=9)
    axis.set_major_formatter(lambda at, _: "same" if abs(at) < 1e-9 else words(at, metric).replace(" ", "\n"))


def draw_gains(axes, table):
    """For one column of a recomputed table: each weighted row's gain, chosen in both ways, and the printed gain."""
    bases, metric, drawn = table[table.weighting == "none"].set_index("loss"), table.metric.iloc[0], []
    weighted = table[table.weighting != "none"]
    for place, row in enumerate(weighted.itertuples()):
        base, colour = bases.loc[row.loss], colour_of(row.weighting)
        printed = 1 - row.paper / base.paper if metric in ERRORS else row.paper - base.paper
        axes.plot(printed, place, "x", color=COLOURS["paper"], label="printed", zorder=3)
        for on, ours, theirs, shift, face in [
            ("test rows", row.on_test, base.on_test, -0.17, colour),
            ("validation rows", row.on_validation, base.on_validation, 0.17, "white"),
        ]:
            effect = gain(ours, theirs, metric)[0]
            draw_estimates(
                axes, [place + shift], [effect], True, color=colour, mfc=face, label=f"chosen on {on}"
            )
            drawn.append((row.set, row.model, row.loss, row.weighting, metric, on, *effect.spread(), printed))
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(weighted)), weighted.loss + ", " + weighted.weighting)
    axes.set_ylim(len(weighted) - 0.5, -0.5)
    if axes.get_xlim()[0] < -1.5:  # one seed that nearly diverges would squeeze all the rest
        axes.set_xlim(-1, 1)
    tick_words(axes.xaxis, metric)
    columns = ["set", "model", "loss", "weighting", "metric", "chosen_on", "gain", "low", "high", "printed"]
    return pd.DataFrame(drawn, columns=columns)


def draw_bars(axes, table, groups):
    """The paper's bar charts: a bar per weighting in each group, and a cross at the printed value."""
    count = table.weighting.nunique()
    for index, (weighting, rows) in enumerate(table.groupby("weighting", sort=False)):
        x = np.arange(len(rows)) + 0.8 * ((index + 0.5) / count - 0.5)
        label = {"none": "no weights", "L1": "VILoss (L1)", "L2": "VILoss (L2)"}.get(weighting, weighting)
        axes.bar(x, rows.ours, 0.75 / count, color=colour_of(weighting), label=label)
        draw_estimates(axes, x, rows.on_test, fmt="none", ecolor=INK, elinewidth=1)
        axes.plot(x, rows.paper, "X", color=INK, markeredgecolor="white", markersize=8, label="printed")
    axes.set_xticks(range(len(rows)), rows[groups].replace(METRIC_TITLES))


def training(task):
    """A task's training, in words."""
    rates, optimizer = (
        task["rates"],
        {"sgd": "Stochastic gradient descent", "adam": "Adam"}.get(task["optimizer"], task["optimizer"]),
    )
    epochs = task["epochs"][-1]
    return (
        f"{optimizer} for {epochs:g} {'epoch' if epochs == 1 else 'epochs'}, with a batch size of {task['batch']}. "
        f"We try {len(rates)} learning rates from {min(rates):g} to {max(rates):g}."
    )


def rate_is_inside(results, loss):
    """Whether the baseline's best learning rate lies strictly inside the grid."""
    rates = results.schedule.rates
    return min(rates) < results.chosen(on="test", loss=loss, weighting="none").rate.iloc[0] < max(rates)


# On these sets, halving the learning rate moves our result more than the weights do. So a failure may be ours.
UNSTEADY = {"parking"}
GAINS_CAPTION = (
    "How much VILoss changes the test error of each base loss. To the right of the vertical line, the error is lower. "
    "Horizontal bars are 95% intervals, and crosses are the paper's results. For filled dots, the learning rate and "
    "checkpoint were chosen on the test rows, and for hollow dots on validation rows."
)
GAIN_RULE = "A case holds if the error is at least 2% lower, and its whole 95% interval is on the lower side."
SCORE_RULE = "A case holds if the whole 95% interval shows a rise, and the score closes at least 2% of its gap to a perfect 1."

# %% [markdown]
# ## Where does LD peak?
#
# [LD](../../book/glossary.md#ld), the sum of the cells' spreads, depends only on the features. The paper says that it
# peaks at $\lambda = 2$ on Synth-1D, and at 10 on Synth-2D. If our generated features are like the paper's, our LD should
# peak there too.

# %%
deviations = pd.DataFrame(
    [
        (dimensions, spread, divisions, lb.localized_deviation(data.X, divisions))
        for dimensions, reading in enumerate(synthetic.READINGS.values(), start=1)
        for spread in spreads
        for data in map(synthetic.polynomials(dimensions, reading | {"spread": spread})["data"], range(seeds))
        for divisions in synthetic.divisions
    ],
    columns=["dimensions", "spread", "divisions", "ld"],
)
mean = deviations.pivot_table("ld", ["dimensions", "spread"], "divisions")
peaks = mean.idxmax(axis=1).unstack()

# %% tags=["hide-input"]
shown = peaks.rename(index="Synth-{}D".format, columns="{:g}".format).reset_index(names="Standard deviation")
page.table(
    shown,
    "spreads",
    "Each entry is the λ with the largest LD. The columns give the standard deviation of the Gaussian that the features come from.",
    data=mean.reset_index(),
)
flat = peaks.columns[peaks.loc[1] == PRINTED_DIVISIONS["synth_1d"]]
page.expect(not len(flat) or flat.min() > 0.3, "only wide features put Synth-1D's peak at 2")
page.say(f"""
    Our primary readings have a standard deviation of {synthetic.reading_1d["spread"]} on Synth-1D, and
    {synthetic.reading_2d["spread"]} on Synth-2D. On both sets, LD then peaks at a larger λ than the paper's.

    The features are kept between 0 and 1. On Synth-1D, LD peaks at 2 only if they are almost uniform over that range. Yet
    the paper calls them clearly Gaussian. We keep them bell-shaped, and so we do not recover the paper's peak. Our tables
    still use the paper's λ.
""")

# %% [markdown]
# ## Exercises
#
# **1.** MAPE divides each error by its target. A model is off by exactly 0.01 on every row of Synth-1D. What is its MAPE?
# And what is it if we first rescale targets and predictions alike, so that the targets run from 0 to 1?

# %% tags=["hide-cell", "solution"]
y = lb.datasets.synthetic().y[:, 0]
scaled = (y - y.min()) / np.ptp(y)
page.say(f"""
    It is {np.mean(0.01 / y):.2f} before scaling, and {np.mean(0.01 / np.ptp(y) / scaled[scaled > 0]):.2f} after. Scaling
    moves most targets close to zero, and MAPE divides by them. So each reading must say whether errors are measured
    before or after scaling.
""")

# %% [markdown]
# **2.** Ten settings have the same true error. Each measured error is off by a random amount, with a standard deviation
# of 5% of the true error. How far below the true error is the lowest of the ten?

# %% tags=["hide-cell", "solution"]
measured = 1 + 0.05 * np.random.default_rng(0).normal(size=(10_000, 10))
page.say(
    f"About {1 - measured.min(axis=1).mean():.0%}. So choosing on the test rows makes a method look better than it is."
)

# %% [markdown]
# ## Rerun it
#
# Try narrower features, and see that LD's peak hardly moves. The grid covers only the features' own range, so it shrinks
# with them:
#
# ```
# lossbook build viloss/protocol -p seeds 100 -p spreads "[0.03, 0.05, 0.1]"
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
