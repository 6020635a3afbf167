# %% [markdown]
# # Is a feature missing?

# %% tags=["hide-input"]
from dataclasses import replace
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import binomtest

import lossbook as lb
from lossbook.branches.hidden_feature import LEVEL, RARE, RARE_FACTOR
from lossbook.branches.valley import WINDOW
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, GREY, ORANGE, WIDTH, label_panels, legend

page = Page("beyond/laws_missing")
suite, mending = borrow("beyond/laws_compared"), borrow("beyond/laws_mending")

# %% [markdown]
# ## Look for a valley
#
# If the same x comes with two clearly different values of y, then something that you did not measure is choosing between them:
# a [hidden feature](../../book/glossary.md#hidden-feature). How can we tell its effect from noise?
#
# The obvious test asks whether two [laws](../../book/glossary.md#law) fit better than one. But even with only one law,
# two curves fit better than one if the noise is skewed or has heavy tails. So that test would raise many false alarms.
# [`hidden_feature_test`](#lossbook.branches.hidden_feature.hidden_feature_test) asks something that does not depend on the
# shape of the noise: **at a given x, does y have more than one peak?**
#
# 1. [Our method](laws_mending.ipynb) proposes two [branches](../../book/glossary.md#branch).
# 2. At each x, the two branches give y a probability density with two peaks. The dip between the peaks is the *valley*.
# 3. We build a rival density that has only one peak, but is otherwise as similar as possible. To do so, we cut the top off one
#    peak and use it to fill the valley, as one would fill a ditch from a heap of sand.
# 4. We ask how many times likelier the rows are under the density with two peaks than under its rival. That number is the
#    *likelihood ratio*. A large ratio speaks for two peaks.
#
# In step 3 we could cut either peak. We try both, and keep the smaller ratio to be safe.
#
# Suppose that y really has one peak, of any shape. Then a ratio of 20 or more arises by chance in at most 1 of 20 tables, a
# ratio of 100 or more in at most 1 of 100, and so on. So we report one over the ratio as the *p-value*. The smaller it is, the
# stronger the sign of a hidden feature.
#
# To describe the valley in plain numbers, the test also counts the rows in three strips of equal height. One strip runs along
# each branch, and the third runs between them. The figure below shows them in colour.
#
# A single law with a jump would also leave a valley, between the rows before the jump and those after it. So we accept two
# branches only if both have rows at the same values of x. That check is a rule of thumb, and below we try it on laws with
# jumps.
#
# `BranchRegressor` uses this same test to decide whether a branch counts, so it finds several laws exactly when the test
# reports a hidden feature.

# %% tags=["parameters"]
rows = 2000  # rows in a table of the study; smoke: 100
few_rows = 300  # rows in one of its small tables; smoke: 60
sets = 100  # tables of each single law in the study; smoke: 2
gaps = [3, 4, 5, 6]  # distances between laws in the study, in standard deviations of the noise; smoke: [6]
example_rows = 1500  # rows in each of the three examples; smoke: 100

# %% tags=["remove-cell"]
page.parameters(globals())


# %%
def three_examples(families, rows):
    seed = suite.fresh_seeds(1)[0]
    two, skewed, plain = (suite.draw_from(families, name, rows, seed) for name in families)
    blurred = replace(plain, y=plain.y + 0.3 * np.random.default_rng(seed).normal(size=rows))
    tables = {"Two-valued feature": two, "Skewed noise": skewed, "Continuous feature": blurred}
    results = {case: lb.hidden_feature_test(table.X, table.y) for case, table in tables.items()}
    return {
        "tests": pd.DataFrame(
            {"case": case, "pvalue": r.pvalue, "words": str(r)} for case, r in results.items()
        ),
        "points": pd.concat(mending.points_of(table, case=case) for case, table in tables.items()),
        "curves": mending.curves_of(lb.BranchRegressor(2).fit(two.X, two.y), two.X),
    }


families = suite.pick("two laws, 50/50", "skewed noise", "Gaussian noise")
examples = page.run("valleys", three_examples, families, example_rows)

# %% tags=["hide-input"]
tests = examples["tests"].set_index("case")
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 3.1), sharey=True)
for axes, (case, points) in zip(panels, examples["points"].groupby("case", sort=False), strict=True):
    axes.scatter(points.x, points.y, 5, GREY, linewidths=0)
    axes.set(xlim=(0, 1), ylim=(-0.5, 2.1), title=f"{case}\np = {tests.pvalue[case]:.1g}")
ends = examples["curves"].pivot(index="x", columns="branch", values="y")
for place, colour in zip((0, 1, 0.5), (*BRANCH_COLOURS[:2], ORANGE), strict=True):
    low, high = (ends[0] + (place + side * WINDOW / 2) * (ends[1] - ends[0]) for side in (-1, 1))
    panels[0].fill_between(ends.index, low, high, color=colour, alpha=0.4, linewidth=0)
label_panels(figure)
page.figure(
    figure,
    "valleys",
    "Left: a hidden feature with two values leaves a valley, so the middle strip holds few rows. Middle: skewed noise "
    "leaves no valley. Right: a hidden continuous feature leaves none either. The p-value is above each panel. Only x "
    "> 0 is shown.",
    alt="Three waves of points. The first is split in two with an empty band between; the second has a tail above; the third is broad.",
    data=pd.concat([examples["points"].assign(part="row"), examples["curves"].assign(part="branch")]),
)
page.expect(list(tests.pvalue <= LEVEL) == [True, False, False], "only the first example raises an alarm")
page.table(
    pd.DataFrame({"Example": tests.index, "What the result says": tests.words.to_numpy()}),
    "test-words",
    "What `print(lb.hidden_feature_test(X, y))` shows for each of the three examples.",
    data=examples["tests"],
)

# %% [markdown]
# In the right panel a feature *is* missing, but the test does not report it. No test could do better: the table looks exactly
# like one with more noise and no hidden feature.
#
# ## False alarms
#
# A test is only useful if it stays silent when nothing is hidden. Our test fits the branches to the same rows on which it then
# judges them. So its p-value is not exact, and we must measure how often it misleads.
#
# We generate tables from those families of [the comparison of methods](laws_compared.ipynb) that have a single law. They have
# every awkward kind of noise that we could think of. We add the hardest case for a law without jumps: *flat-topped* noise, in
# which all values in a range are equally likely. Its density has no real peak, so a chance dip in the middle easily looks like
# a valley.


# %%
def one_law_tests(families, rows, sets):
    tests = []
    for name, seed in product(families, suite.fresh_seeds(sets)):
        table = suite.draw_from(families, name, rows, seed)
        tests.append((name, rows, seed, lb.hidden_feature_test(table.X, table.y).pvalue))
    return pd.DataFrame(tests, columns=["family", "rows", "seed", "pvalue"])


flat_top = replace(suite.ONE_LAW["Gaussian noise"], noise=lambda rng, x: rng.uniform(-2, 2, len(x.T)))
single = suite.ONE_LAW | {"flat-topped noise": flat_top}
run = page.cache("false alarms", study=True)
large = run("large", one_law_tests, single, rows, sets)
small = run("small", one_law_tests, single, few_rows, max(sets // 5, 1))

# %% tags=["hide-input"]
one = pd.concat([large, small]).assign(alarm=lambda table: table.pvalue <= LEVEL)
alarms = one.groupby(["family", "rows"], sort=False).alarm.agg(alarms="sum", tables="size")
cells = alarms.apply(lambda count: f"{count.alarms} of {count.tables}", axis=1).unstack(sort=False)
page.table(
    cells.rename(columns="{:,} rows".format).rename_axis("One law").reset_index(),
    "false-alarms",
    f"Tables with one law on which the test raised an alarm. An alarm is a p-value of at most {LEVEL:g}. That "
    "threshold is called the test's level.",
    data=alarms.reset_index(),
)
excess = [binomtest(count, tried, LEVEL, alternative="greater").pvalue for count, tried in alarms.to_numpy()]
page.expect(min(excess) > 0.05, "no family has clearly more false alarms than the level allows")
page.track("false alarms", one.alarm.mean(), 0.01)
page.say(f"""
    A test at this level is allowed false alarms on {LEVEL:.0%} of the tables. Over all the tables, ours raises them on
    {one.alarm.mean():.1%}. On the tables with flat-topped noise, large and small together, it raises them on
    {one.alarm[one.family == "flat-topped noise"].mean():.1%}. The p-value is not exact, so
    treat one just under {LEVEL:g} as a hint only.

    The test has two safeguards against false alarms. First, noise is more likely to look like a small branch than like a large
    one. So if a branch has under {RARE:.0%} of the rows, the p-value is multiplied by {RARE_FACTOR}. We also increase the p-value
    if the branches are apart over only a small range of the features. Second, a flexible curve
    can pass through a few rows by luck. So if a branch has few rows, we measure each row's distance from a curve that was
    fitted without that row.
""")

# %% [markdown]
# ## How far apart must laws be?
#
# The test allows noise of any shape that has one peak, and that has a price: laws must be far enough apart to leave a real
# valley. To measure how far, we take parallel laws and add more and more noise. Every such table has a hidden feature, so the
# test ought to raise an alarm. The share of tables on which it does is called its *power*.


# %%
def gap_tests(families, rows, gaps, sets):
    tests = []
    for (name, family), gap, seed in product(families.items(), gaps, suite.fresh_seeds(sets)):
        noisier = replace(family, sd=family.sd * 6 / gap)  # these families come with a gap of 6
        table = noisier.draw(rows, np.random.default_rng(seed))
        tests.append((name, rows, gap, seed, lb.hidden_feature_test(table.X, table.y).pvalue))
    return pd.DataFrame(tests, columns=["family", "rows", "gap", "seed", "pvalue"])


several = page.run("power", gap_tests, suite.SIX_SD_GAP, rows, gaps, max(sets * 2 // 5, 1), study=True)

# %% tags=["hide-input"]
counts = (several.pvalue <= LEVEL).groupby([several.family, several.gap], sort=False)
power = counts.agg(power="mean", alarms="sum", tables="size").reset_index()
power[["low", "high"]] = [
    tuple(binomtest(*row).proportion_ci()) for row in power[["alarms", "tables"]].to_numpy()
]
figure, axes = plt.subplots()
for index, (name, own) in enumerate(power.groupby("family", sort=False)):
    spread = [own.power - own.low, own.high - own.power]
    axes.errorbar(own.gap + 0.04 * (index - 1.5), own.power, spread, marker="os^D"[index % 4], label=name)
axes.set(
    xlabel="gap between the laws (standard deviations of the noise)", ylabel="share of tables with an alarm"
)
axes.set_xticks(power.gap.unique())
legend(figure, columns=2)
page.figure(
    figure,
    "power",
    f"The test's power on tables of {several.rows.max():,} rows, with 95% intervals. A rare law needs a wider gap, "
    "because the noise of the common law scatters rows into the valley.",
    alt="Four rising lines that all come near one at a gap of six. The line for shares of 90 to 10 rises last.",
    data=power,
)
widest = power[power.gap == power.gap.max()]
page.expect(widest.power.min() >= 0.9, "the power at the widest gap is at least 90%")
page.answer(f"""
    `hidden_feature_test` can show that a feature is missing. It can never show that you have all the features. It raised
    {one.alarm.sum()} false alarms on {len(one):,} tables with one law. When the gap between the laws was {power.gap.max():g}
    times the standard deviation of the noise, it reported the missing feature in {widest.alarms.sum()} of {widest.tables.sum()}
    tables.
""")

# %% [markdown]
# ## Rerun it
#
# Run a smaller study, on smaller tables. Look at how far the power curves move to the right: with fewer rows, a valley must be
# deeper to show.
#
# ```
# lossbook build beyond/laws_missing -p rows 500 -p sets 10
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
