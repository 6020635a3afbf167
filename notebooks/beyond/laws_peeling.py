# %% [markdown]
# # Can the paper's loop sort rows by their law?

# %% tags=["hide-input"]

import matplotlib.pyplot as plt

from lossbook.comparison.intervals import proportion
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, GREY, INK, WIDTH, label_panels
from lossbook.report.verdicts import DEPENDS, PARTLY, REPRODUCED, across, all_of, overall, within

page = Page("beyond/laws_peeling")

# %% [markdown]
# ## Fit, classify, refit
#
# Suppose that a table mixes several [laws](../../book/glossary.md#law), and that no column says which row obeys which.
# [Moshagen, Adde and Rajgopal (2021)](https://arxiv.org/abs/2101.10427) propose a loop to sort the rows. Fit a network with the
# log-cosh [loss](../../book/glossary.md#loss), set aside the rows near it, and fit the rest again. Their experiments stop after
# the first fit. In this chapter we run the whole loop.
#
# Why should it work? Log-cosh follows [the median of y at each x](../branches/optimum.ipynb). If one law has more than half of
# the rows, the median lies on it or near it, however far away the others are. Once that law's rows are gone, the next law may hold a
# majority of what is left. The laws come off like the layers of an onion, so we call the loop *peeling*.
#
# The paper does not say what "near" means, or when to stop. So we make three choices, each of which works in any units of y.
#
# - **Reach.** A row is near a fit if it lies within a few standard deviations of the noise. We estimate the noise from the rows
#   closest to the fit. The strip that holds the near rows is the fit's *band*.
# - **Leftover.** The loop stops when only a small share of the rows is left.
# - **Scale.** We use the loss $s \log\cosh(\text{error}/s)$, and set its [scale](../../book/glossary.md#scale) $s$ to a small
#   fraction of the standard deviation of y. With the paper's $s = 1$, the fit
#   [lies between the laws of its 2-D data](../branches/two_dimensions.ipynb). So a small $s$ gives the paper's loop a better
#   chance.

# %% tags=["parameters"]
family = "three laws, 65/25/10"  # the data in the first figure: any family with one feature
rows = 2000  # rows in a table; smoke: 200
seeds = 10  # tables behind each case; smoke: 1
reach = 3.0  # a row is near a fit within this many standard deviations of the noise
leftover = 0.04  # the loop stops when less than this share of the rows is left
scale = 0.05  # s, in standard deviations of y
other_reaches = [2.5, 4.0]  # the verdicts are checked against these choices too; smoke: [4.0]
other_leftovers = [0.02, 0.08]  # smoke: [0.08]
other_scales = [0.01, 0.25]  # smoke: [0.25]

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
from dataclasses import replace

import numpy as np
import pandas as pd

from lossbook.branches.peel import inlier_noise, log_cosh_fit
from lossbook.branches.sample import prepare
from lossbook.report.notebooks import borrow

suite = borrow("beyond/laws_compared")


def fit_network(X, y, s):
    """The library's network of one tanh layer, fitted with log-cosh at scale `s`, as a function of X."""
    rng = np.random.default_rng(0)
    units, data = prepare(X, y, rng)
    curve = log_cosh_fit(data, rng, s / units.y_scale)
    return lambda X: units.y_centre + units.y_scale * curve(units.features(X))


def noise_near(distance, y):
    """The noise's standard deviation, estimated from the rows closest to a fit."""
    return y.std() * inlier_noise(distance / y.std())


# %% tags=["shared"]
def peel(X, y, reach, leftover, scale, noise=None, most_rounds=8):
    """Return each row's label, -1 if it is left over, and each round's network and band."""
    labels, rounds = np.full(len(y), -1), []
    while np.sum(rest := labels < 0) >= max(leftover * len(y), 10) and len(rounds) < most_rounds:
        network = fit_network(X[rest], y[rest], scale * y.std())
        distance = np.abs(y - network(X))
        band = reach * (noise or noise_near(distance[rest], y))
        labels[rest & (distance <= band)] = len(rounds)
        rounds.append((network, band))
    return labels, rounds


# %% [markdown]
# Let us watch it work. We generate our tables from recipes, which we call *families*. A family names some laws, the share of
# the rows that each law gets, and the noise. [A later chapter](laws_compared.ipynb) shows the families.


# %% tags=["shared"]
def steps(families, name, rows, choices):
    if families[name].features != 1:
        raise ValueError(f"only a family with one feature can be drawn, but {name!r} has more")
    table = suite.draw_from(families, name, rows, suite.fresh_seeds(1)[0])
    labels, rounds = peel(table.X, table.y, **choices)
    grid = np.linspace(table.X.min(), table.X.max(), 150)
    curves = [
        pd.DataFrame({"branch": branch, "x": grid, "y": network(grid[:, None]), "band": band})
        for branch, (network, band) in enumerate(rounds)
    ]
    points = pd.DataFrame({"x": table.X[:, 0], "y": table.y}, dtype="float32").assign(branch=labels)
    return {"points": points, "curves": pd.concat(curves)}


# %%
choices = {"reach": reach, "leftover": leftover, "scale": scale}
watched = page.run("peeling steps", steps, suite.pick(family), family, rows, choices)

# %% tags=["hide-input"]
points, curves = watched["points"], watched["curves"]
count = curves.branch.nunique()
figure, panels = plt.subplots(
    count, 2, figsize=(WIDTH, 0.4 + 1.9 * count), sharex=True, sharey=True, squeeze=False
)
for (branch, curve), (fit, classify) in zip(curves.groupby("branch"), panels, strict=True):
    left = points[(points.branch < 0) | (points.branch >= branch)]
    near, colour = left.branch == branch, BRANCH_COLOURS[branch]
    fit.scatter(left.x, left.y, 5, GREY, linewidths=0)
    fit.plot(curve.x, curve.y, color=INK)
    fit.set_title(f"Round {branch + 1}: fit {len(left):,} rows")
    classify.scatter(left.x, left.y, 5, np.where(near, colour, GREY), linewidths=0)
    classify.fill_between(
        curve.x, curve.y - curve.band, curve.y + curve.band, color=colour, alpha=0.2, linewidth=0
    )
    classify.set_title(f"set aside {near.sum():,}")
label_panels(figure)
page.figure(
    figure,
    "peeling",
    "The paper's loop. Each round fits the rows that remain (left), and sets aside those in a band around the fit "
    "(right). The rows of one round get one label.",
    alt="A row of two panels for each round. Three curves of points lose one curve in each round, the fullest first.",
    data=pd.concat([points.assign(part="row"), curves.assign(part="fit")]),
)

# %% [markdown]
# The library has the same loop, as `lb.BranchRegressor(method="peel")`.
#
# ## A fair test
#
# If the loop fails, the fault may lie in the paper's idea or in our choices. So we run every case under several
# [readings](../../book/glossary.md#reading). The *primary* reading has the choices above. Each other reading changes one
# choice, and is named after it: "reach 4" sets the reach to 4. In the reading "true noise", the loop is told the true size of
# the noise, so that our estimate of it cannot be to blame. The network is the same in all readings.


# %% tags=["hide-input", "shared"]
def with_its_label(table, seed):
    return replace(table, X=np.column_stack([table.X, table.labels]))


def with_hidden_number(table, seed):
    """A second, Gaussian feature adds to y, and is left out of X."""
    return replace(table, y=table.y + 0.3 * np.random.default_rng(seed).normal(size=len(table.y)))


# %%
cases = {  # the family, and what is done to its table
    "the paper's 1-D laws, 60/40": ("paper 1-D, 60/40", None),
    "the paper's 2-D laws, 60/40": ("paper 2-D, 60/40", None),
    "three laws, 65/25/10": ("three laws, 65/25/10", None),
    "four laws, 36/27/18/18": ("four laws", None),
    "three equal laws": ("three laws", None),
    "the 1-D laws, with their feature given": ("paper 1-D, 60/40", with_its_label),
    "one law with skewed noise": ("skewed noise", None),
    "one law, with a continuous feature hidden": ("Gaussian noise", with_hidden_number),
}
readings = {"primary": choices}
for choice, values in {"reach": other_reaches, "leftover": other_leftovers, "scale": other_scales}.items():
    readings |= {f"{choice} {value:g}": choices | {choice: value} for value in values}
readings["true noise"] = choices | {"knows_noise": True}


# %%
def trial(families, cases, rows, seeds, reading):
    fits, choices = [], {key: value for key, value in reading.items() if key != "knows_noise"}
    for case, (name, change) in cases.items():
        for seed in suite.fresh_seeds(seeds):
            table = suite.draw_from(families, name, rows, seed)
            table = change(table, seed) if change else table
            noise = families[name].sd if reading.get("knows_noise") else None
            labels, _ = peel(table.X, table.y, noise=noise, **choices)
            fits.append((case, seed, suite.count_branches(labels), suite.label_accuracy(table, labels)))
    return pd.DataFrame(fits, columns=["case", "seed", "found", "accuracy"])


families, trials = suite.pick(*(name for name, _ in cases.values())), []
for name, reading in readings.items():
    run = page.cache("peeling readings", study=name != "primary")
    trials.append(run(name, trial, families, cases, rows, seeds, reading).assign(reading=name))
fits = pd.concat(trials, ignore_index=True)

# %% [markdown]
# ## Does it classify?

# %% tags=["hide-input"]
ENOUGH_ROWS, ENOUGH_TABLES = 0.95, 0.8


def by_case(fits, column):
    """For each case and reading, the mean over seeds with its interval."""
    return {
        case: {reading: proportion(tables[column]) for reading, tables in own.groupby("reading", sort=False)}
        for case, own in fits.groupby("case", sort=False)
    }


def show(scores, name, caption, spec):
    def cells(case):
        others = {reading: score.value for reading, score in scores[case].items() if reading != "primary"}
        ends = {
            "Worst other reading": min(others, key=others.get),
            "Best other reading": max(others, key=others.get),
        }
        is_even = len({format(value, spec) for value in others.values()}) == 1
        return {
            "Case": case[0].upper() + case[1:],
            "Primary reading": f"{scores[case]['primary']:{spec}}".replace(" ", "\n", 1),
        } | {
            title: f"{others[reading]:{spec}}\n{'all alike' if is_even else reading}"
            for title, reading in ends.items()
        }

    data = [
        (case, reading, *score.spread()) for case, own in scores.items() for reading, score in own.items()
    ]
    data = pd.DataFrame(data, columns=["case", "reading", "mean", "low", "high"])
    page.table(pd.DataFrame(map(cells, scores)), name, caption, data=data)


def judge(key, claim, scores, least, spec, counted="rows get the right label", **words):
    """The primary reading's verdict on these cases. A failure that another reading cures is not the paper's.

    A reading reproduces the claim only if it does so in every case.
    """
    verdicts = {}
    for reading in next(iter(scores.values())):
        cases = {case: within(own[reading], least, 1) for case, own in scores.items()}
        verdict = overall(cases)
        verdicts[reading] = all_of(cases) if verdict.word == REPRODUCED else verdict
    verdict = across(verdicts.pop("primary"), verdicts)
    differing = [
        f"With the reading “{reading}”, the verdict would be “{other.word}”."
        for reading, other in verdicts.items()
        if other.word != verdict.word
    ]
    if verdict.word == PARTLY and any(other.word == REPRODUCED for other in verdicts.values()):
        verdict = replace(verdict, word=DEPENDS, at_99=DEPENDS)
    primary = " ".join(
        f"On {case}: {own['primary']:{spec}} of the {counted}." for case, own in scores.items()
    )
    others = " ".join(differing) if differing else "All readings give the same verdict."
    page.claim(
        key,
        claim,
        verdict,
        paper="branches",
        evidence=f"These are the results of the primary reading. {primary} {others}",
        **words,
    )


def only(scores, *names):
    return {name: scores[name] for name in names}


one_d, two_d = "the paper's 1-D laws, 60/40", "the paper's 2-D laws, 60/40"
majority, plurality, equal = "three laws, 65/25/10", "four laws, 36/27/18/18", "three equal laws"
given, skewed = "the 1-D laws, with their feature given", "one law with skewed noise"
blurred = "one law, with a continuous feature hidden"
accuracy = by_case(fits, "accuracy")
page.say(f"""
    Where two laws meet, nobody can tell which of them made a row. So we score only the *separable* rows: those more than
    {suite.SEPARABLE:g} standard deviations of the noise away from every other law. The noise has a standard deviation of
    {families[cases[one_d][0]].sd:g} for the paper's 1-D laws, and of {families[cases[two_d][0]].sd:g} for its 2-D laws. In the
    table, numbers such as 60/40 give each law's share of the rows, in per cent.
""")
show(
    {case: own for case, own in accuracy.items() if case not in (given, skewed, blurred)},
    "peeling-accuracy",
    "The share of separable rows that get their own law's label, with a 95% interval. The last two columns also name "
    "the reading that gave each result.",
    ".1%",
)
primary = {case: accuracy[case]["primary"] for case in (one_d, two_d, majority, plurality, equal)}
for case, value in primary.items():
    page.track(case, value, 0.03)
best = {case: max(score.value for score in accuracy[case].values()) for case in primary}
page.expect(
    min(primary[one_d].value, primary[majority].value) > ENOUGH_ROWS, "peeling works on a clear majority"
)
page.expect(best[two_d] < ENOUGH_ROWS, "no reading sorts the 2-D laws well")
page.expect(best[plurality] < ENOUGH_ROWS, "no reading sorts the four laws")
page.say(f"""
    In 1-D, the loop does what the paper says, as long as one law has a majority in each round. In 2-D it mislabels
    {1 - primary[two_d].value:.0%} of the rows. The two 2-D laws lie close together for many values of the features. There the
    smaller law, which still has many rows, pulls the fit away from the larger one.
""")
rule = f"The loop must label at least {ENOUGH_ROWS:.0%} of the separable rows rightly. A case is inconclusive if its 95% interval includes that share."
judge(
    "branches-classifies",
    "A row's distance from the fit of a log-cosh network tells which value its hidden feature has.",
    only(accuracy, one_d, two_d),
    ENOUGH_ROWS,
    ".1%",
    place="abstract and section 4",
    rule=rule,
    cause="In 2-D the laws often lie close together, and there the smaller law pulls the fit away from the larger one. "
    "[A later chapter](laws_compared.html#table-laws-families) tries the same laws at other shares.",
)
page.say(f"""
    The paper expects the network to find the *biggest* group. But unless that group has more than half of the rows, the median
    goes to whichever group lies in the middle. That happens in the case with four laws. Most rows are then far from the fit, so
    the loop overestimates the noise. Its band becomes so wide that all four laws get the same label.

    Our estimate of the noise is not the only cause. Even when it is told the true noise, the loop labels just
    {accuracy[plurality]["true noise"].value:.0%} of the rows rightly. The case with three equal laws does not count in the
    verdict: it has no biggest group, so the paper promises nothing for it.
""")
judge(
    "branches-peels-all",
    "Refitting on the badly fitted rows finds one law after another, until no relevant data is left.",
    only(accuracy, majority, plurality),
    ENOUGH_ROWS,
    ".1%",
    place="section 1",
    rule=rule,
    cause="Without a majority, the median goes to the middle of the rows, and not to the biggest law. "
    "[Fitting all laws together](laws_mending.html#table-laws-mends) mends that.",
)

# %% [markdown]
# ## Does it tell whether a feature is missing?
#
# The paper closes by saying that its method can "validate if there are enough features". We read that as follows. If the table
# has a [hidden feature](../../book/glossary.md#hidden-feature), the loop should find several laws. If it has none, the loop
# should find one. A user would not know the true noise, so we skip the reading "true noise".
#
# We try four cases. In the first, the feature that chooses between the paper's two 1-D laws is hidden, so the loop should find
# several laws. In the second, that feature is a column of the table, so one law covers all rows. The third has one law with
# *skewed* noise, which has a long tail on one side, and nothing is hidden. In the fourth, the hidden feature is *continuous*: a
# random number that is added to y.

# %% tags=["hide-input"]
is_missing = {one_d: True, given: False, skewed: False, blurred: True}
counted = fits[fits.case.isin(is_missing) & (fits.reading != "true noise")]
right = by_case(counted.assign(right=(counted.found > 1) == counted.case.map(is_missing)), "right")
show(
    right,
    "peeling-features",
    "The share of tables on which the loop answers rightly: several laws if a feature is hidden, and one law if none is.",
    ".0%",
)
alarm, best_reading = (
    1 - right[skewed]["primary"].value,
    max(right[skewed], key=lambda name: right[skewed][name].value),
)
page.expect(
    min(right[case]["primary"].value for case in (one_d, given)) >= ENOUGH_TABLES,
    "the count tells the 1-D cases apart",
)
page.expect(
    right[skewed][best_reading].value > right[skewed]["primary"].value, "our choices decide the false alarms"
)
page.expect(right[blurred]["primary"].value < 0.5, "a hidden continuous feature goes unnoticed")
page.say(f"""
    On the paper's data the idea works. The loop finds two laws while the feature is hidden, and one law once the feature is
    given. But the long tail of skewed noise passes for a second law in {alarm:.0%} of the tables. Our choices are partly to
    blame: in the reading "{best_reading}", that share falls to {1 - right[skewed][best_reading].value:.0%}. That is no real
    cure, because a loop that stops with more rows left over is also more likely to miss a rare law.

    A hidden continuous feature goes unnoticed. Its table looks exactly like a table with more noise and no hidden feature. No
    method could pass this case, so it does not count in the verdict. It shows a limit: finding one law never proves that the
    features suffice.
""")
judge(
    "branches-enough-features",
    "The method can confirm whether the features suffice, and whether a feature is essential.",
    only(right, one_d, given, skewed),
    ENOUGH_TABLES,
    ".0%",
    "tables lead to the right conclusion",
    place="section 4",
    rule=f"In each case, at least {ENOUGH_TABLES:.0%} of the tables lead to the right conclusion.",
    cause="The long tail of skewed noise looks like a second law, unless the loop stops early. "
    "[A later chapter](laws_missing.html#figure-valleys) avoids this, by asking for a nearly empty strip between two laws.",
)
page.answer(f"""
    Yes, if the laws lie well apart and one of them outnumbers all the others together. On the paper's 1-D data, the loop gives
    the right label to {primary[one_d].value:.1%} of the rows that can be told apart. On four laws, none of which has a
    majority, it labels only {primary[plurality].value:.0%} of such rows rightly.
""")

# %% [markdown]
# So the loop works where the laws lie well apart and one of them has a majority. [A later chapter](laws_mending.ipynb) mends
# its failures one at a time.
#
# ## Rerun it
#
# Watch the loop fail on two laws that cross. In the first figure, look for a fit that changes from one law to the other at a
# crossing:
#
# ```
# lossbook build beyond/laws_peeling -p family "crossing waves"
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
