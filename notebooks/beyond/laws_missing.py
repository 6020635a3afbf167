# %% [markdown]
# # Is a feature missing?
#
# If the same x comes with two clearly different values of y, something that you did not measure is choosing between them.
# `hidden_feature_test` looks for that. It raised {glue:text}`false_alarms` false alarms on {glue:text}`null_tables:,` tables
# with one law, and found laws 6 standard deviations apart in at least {glue:text}`least_power:.1%` of the tables of each
# family. It can show that a feature is missing, but never that none is.

# %% tags=["parameters", "hide-input"]
rows = 2000  # rows in a table of the study; smoke: 100
few_rows = 300  # rows in one of its small tables; smoke: 60
sets = 200  # tables of each single law in the study; smoke: 10
gaps = [3, 4, 5, 6]  # distances between laws in the study, in standard deviations of the noise; smoke: [6]
example_rows = 1500  # rows in each of the three examples; smoke: 100

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import binomtest

from lossbook.branches.hidden_feature import FOLDS, LEVEL, ONE_SPLIT_FROM
from lossbook.branches.valley import WINDOW
from lossbook.experiments.laws_examples import laws_valleys
from lossbook.experiments.laws_studies import laws_alarms
from lossbook.report.branches_figures import label_panels, legend
from lossbook.report.laws import FOUND_COLOURS
from lossbook.report.page import Page
from lossbook.report.style import GREY, ORANGE, WIDTH

page = Page("beyond/laws_missing")
examples = page.use(laws_valleys(example_rows))
study = page.use(laws_alarms(sets, rows, few_rows, gaps))

# %% [markdown]
# ## Count the rows in the valley
#
# The obvious test asks whether two laws fit better than one. They do whenever the noise is skewed or heavy-tailed, so that
# test would cry wolf. We ask something that does not depend on the shape of the noise: **does y have more than one peak?**
#
# 1. Half of the rows propose two branches.
# 2. Those define three equally tall windows: one on each branch, and one between them.
# 3. The other half of the rows is counted in the windows.
#
# With a single peak, the middle window cannot be the least likely of the three. A binomial test says whether it holds
# significantly fewer rows than both others. The counted rows had no say in where the windows lie, so a curve that chases
# noise gains nothing. The two sides of a jump in one law would also leave the middle window empty, so a proposal stands
# only if its rows mingle in x. That check is a heuristic, and the families below include jumps to try it.

# %% tags=["hide-input"]
tests = examples["tests"].set_index("case")
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 3.1), sharey=True)
for axes, (case, points) in zip(panels, examples["rows"].groupby("case", sort=False), strict=True):
    axes.scatter(points.x, points.y, 5, GREY, linewidths=0)
    axes.set(xlim=(0, 1), ylim=(-0.5, 2.1))
    axes.set_title(
        f"{case.replace(' hidden', '').capitalize()}\np = {tests.pvalue[case]:.0e}".replace("1e+00", "1")
    )
ends = examples["curves"].pivot(index="x", columns="branch", values="y")
for place, colour in zip((0, 1, 0.5), (*FOUND_COLOURS[:2], ORANGE), strict=True):
    low, high = (ends[0] + (place + side * WINDOW / 2) * (ends[1] - ends[0]) for side in (-1, 1))
    panels[0].fill_between(ends.index, low, high, color=colour, alpha=0.4, linewidth=0)
label_panels(figure)
page.figure(
    figure,
    "valleys",
    "Left: a hidden two-valued feature leaves a valley, the yellow window. Middle: skewed noise leaves none. "
    "Right: neither does a hidden continuous feature. Only x > 0 is shown.",
    alt="Three waves of points. The first is split in two with an empty band between; the second has a tail above; the third is broad.",
    data=examples["rows"],
)
page.expect(list(tests.pvalue <= LEVEL) == [True, False, False], "only the first example raises an alarm")
page.table(
    pd.DataFrame({"Table": ["Left", "Right"], "What the result says": tests.words.iloc[[0, 2]]}),
    "test-words",
    "The result explains itself: `print(lb.hidden_feature_test(X, y))`.",
)
page.say(split_from=ONE_SPLIT_FROM, folds=FOLDS)

# %% [markdown]
# In the right panel a feature *is* missing, and the test is silent. No test of this kind could do better: a hidden
# continuous feature gives the very same table as louder noise.
#
# A table under {glue:text}`split_from:,` rows cannot spare half of them. It is cut into {glue:text}`folds` folds, each
# counted with windows from the others, and the p-value is doubled because the counts are then not quite independent. That
# allowance is a rule of thumb, so we measure small tables too.
#
# ## False alarms

# %% tags=["hide-input"]
size = study.parameters["rows"]
one = study["one"].assign(alarm=lambda table: table.pvalue <= LEVEL)
alarms = one.groupby(["family", "rows"], sort=False).alarm.agg(["sum", "size"])
cells = alarms.apply(lambda row: f"{row['sum']} of {row['size']}", axis=1).unstack(sort=False)
page.table(
    cells.rename(columns=lambda count: f"{count:,} rows").rename_axis("One law").reset_index(),
    "false-alarms",
    f"Tables with one law on which the test raised an alarm at level {LEVEL:.0%}.",
    data=alarms.reset_index(),
)
excess = [binomtest(count, tried, LEVEL, alternative="greater").pvalue for count, tried in alarms.to_numpy()]
page.expect(min(excess) > 0.05 and one.alarm.mean() < LEVEL / 2, "false alarms stay well under the level")
page.say(false_alarms=one.alarm.sum(), null_tables=len(one))
page.track("false alarms", one.alarm.mean(), 0.01)

# %% [markdown]
# The test is conservative: its false alarms stay well under its level. On a smooth law it would reach that level only for
# noise with a perfectly flat top, where the middle window is as likely as the outer ones. Jumps are its weak spot: now and
# then their two sides pass for branches.
#
# ## Power
#
# The price of ignoring the shape of the noise is that laws must be far enough apart to leave a real valley.

# %% tags=["hide-input"]
several = study["several"].assign(alarm=lambda table: table.pvalue <= LEVEL)
power = several.groupby(["family", "gap"], sort=False).alarm.agg(["mean", "sum", "size"]).reset_index()
power[["low", "high"]] = [tuple(binomtest(*row).proportion_ci()) for row in power[["sum", "size"]].to_numpy()]
figure, axes = plt.subplots()
for index, (name, own) in enumerate(power.groupby("family", sort=False)):
    spread = [own["mean"] - own.low, own.high - own["mean"]]
    axes.errorbar(own.gap + 0.04 * (index - 1.5), own["mean"], spread, marker="os^D"[index], label=name)
axes.set(
    xlabel="gap between the laws (standard deviations of the noise)", ylabel="share of tables with an alarm"
)
axes.set_xticks(study.parameters["gaps"])
legend(figure, columns=2)
page.figure(
    figure,
    "power",
    f"Power at level {LEVEL:.0%} on {size:,} rows, with 95% intervals. A rare law needs a wider gap, because the tail of the common one fills the valley.",
    alt="Four rising lines that all come near one at a gap of six. The line for shares of 90 to 10 rises last.",
    data=power,
)
widest = power[power.gap == power.gap.max()]["mean"].min()
page.say(least_power=widest)
page.expect(widest >= 0.9, "the power at the widest gap is at least 90%")

# %% [markdown]
# ## Rerun it
#
# A smaller study, on smaller tables:
#
# ```
# lossbook build beyond/laws_missing -p rows 500 -p sets 10
# ```

# %% tags=["remove-cell"]
page.finish()
