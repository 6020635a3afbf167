# %% [markdown]
# # Where does peeling fail, and what mends it?

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt

import lossbook as lb
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import WIDTH, label_panels

page = Page("beyond/laws_mending")
suite = borrow("beyond/laws_compared")

# %% [markdown]
# [Peeling](laws_peeling.ipynb), the paper's loop, fits one [law](../../book/glossary.md#law) at a time, and never revises an
# earlier fit. This chapter shows the ways in which that goes wrong. Each failure suggests a mend, and the mends together
# are
# our method, [`BranchRegressor`](#lossbook.branches.regressor.BranchRegressor).
#
# ## The experiment
#
# A *family* is a recipe for tables with known laws. We take a few from [the next chapter](laws_compared.ipynb), and add two
# of our own. Each is hard for one reason. We fit each table three times: with peeling, with our method, and with our method after taking out the
# mend that is meant for that family. The sections below explain the mends, and a table at the end gives the results.

# %% tags=["parameters"]
rows = 1000  # rows in a table; smoke: 200
seeds = 4  # tables of each family; smoke: 1

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
from contextlib import nullcontext
from functools import cached_property
from unittest.mock import patch

import numpy as np
import pandas as pd

from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search
from lossbook.branches.spread import Spread
from lossbook.report.style import BRANCH_COLOURS, INK


def points_of(table, **columns):
    return pd.DataFrame({"x": table.X[:, 0], "y": table.y}, dtype="float32").assign(**columns)


def curves_of(model, X):
    """Each branch's value and share along the one feature."""
    grid = np.linspace(X.min(), X.max(), 150)[:, None]
    values, shares = model.predict_branches(grid), model.branch_shares(grid)
    return pd.concat(
        pd.DataFrame({"x": grid[:, 0], "y": values[:, k], "share": shares[:, k]}, dtype="float32").assign(
            branch=k
        )
        for k in range(model.n_branches_)
    )


def draw_found(axes, points, curves, size=6):
    """Scatter rows in the colour of their branch, and draw each branch where it exists."""
    axes.scatter(points.x, points.y, size, np.take(BRANCH_COLOURS, points.branch), linewidths=0, alpha=0.75)
    axes.set_ylim(axes.get_ylim())
    for _, curve in curves.groupby("branch"):
        axes.plot(curve.x, curve.y.where(curve.share > 0.02), color=INK, linewidth=1)


class NoCrossings(Search):
    def _crossed(self, model):
        return model


class NoEndings(Search):
    def _ended(self, model):
        return model


class NoValley(Search):
    def _is_distinct(self, model):
        return True


class ConstantShares(Sample):
    def __getitem__(self, rows):
        return ConstantShares(np.ascontiguousarray(self.x[:, rows]), self.y[rows])

    @cached_property
    def terms(self):
        return self.x[:1]


def labels_without(mend, table):
    """Each row's likeliest branch, when our search lacks one part."""
    rng = np.random.default_rng(0)
    units, data = prepare(table.X, table.y, rng)
    kind = ConstantShares if mend == "varying shares" else Sample
    raw = kind(units.features(table.X), units.target(table.y))
    data = raw if mend == "unrounding" else kind(data.x, data.y, data.grain)
    search = {"crossings": NoCrossings, "endings": NoEndings, "valley": NoValley}.get(mend, Search)
    even_noise = patch.object(Spread, "improved", lambda unchanged, *rows: unchanged)
    with even_noise if mend == "varying noise" else nullcontext():
        return search(data, rng).best()[0].membership(raw).argmax(axis=0)


# %%
def price(x):
    return 1 + 5 * (x[0] + 1) ** 2


handover = [lambda x: np.where(x[0] < 0.2, x[0], np.nan), lambda x: np.where(x[0] > -0.2, x[0] + 0.8, np.nan)]
discount = [price, lambda x: np.where(x[0] > 0, 0.6 * price(x), np.nan)]
families = suite.FAMILIES | {
    "lines that briefly overlap": suite.Family(handover, (1, 1), sd=0.06),
    "late discount": suite.Family(discount, (2, 1), observe=lambda rng, mean: rng.normal(mean, 0.04 * mean)),
}
mends = {
    "four laws": "joint fit",
    "crossing waves": "crossings",
    "paper 2-D, 50/50": "crossings",
    "fold": "varying shares",
    "lines that briefly overlap": "endings",
    "late discount": "varying noise",
    "skewed noise": "valley",
    "counts": "unrounding",
}


def scores(label, families, rows, seeds):
    fits = []
    for name, family in families.items():
        for seed in suite.fresh_seeds(seeds):
            table = suite.draw_from(families, name, rows, seed)
            labels = label(name, table)
            score = suite.count_branches(labels), suite.label_accuracy(table, labels)
            fits.append((name, len(family.laws), seed, *score))
    return pd.DataFrame(fits, columns=["family", "laws", "seed", "found", "accuracy"])


# %%
def whole(method, name, table):
    return lb.BranchRegressor(method=method).fit(table.X, table.y).labels_


def without_its_mend(name, table):
    if mends[name] == "joint fit":  # what is left is the paper's loop
        return whole("peel", name, table)
    return labels_without(mends[name], table)


methods = {"peeling": partial(whole, "peel"), "without": without_its_mend, "ours": partial(whole, "mixture")}
run = page.cache("mending")
fits = pd.concat(
    run(method, scores, label, {name: families[name] for name in mends}, rows, seeds).assign(method=method)
    for method, label in methods.items()
)


# %% tags=["hide-input"]
def picture(families, name, rows):
    """Both methods on the first seed's table, whatever it gives."""
    table, points, curves = suite.draw_from(families, name, rows, suite.fresh_seeds(1)[0]), [], []
    for title, method in {"Peeling": "peel", "BranchRegressor": "mixture"}.items():
        model = lb.BranchRegressor(method=method).fit(table.X, table.y)
        points.append(points_of(table, method=title, branch=model.labels_))
        curves.append(curves_of(model, table.X).assign(method=title))
    return {"points": pd.concat(points), "curves": pd.concat(curves)}


def before_and_after(family, caption, alt):
    drawn = page.cache("mending pictures")(family, picture, {family: families[family]}, family, rows)
    points, curves = drawn["points"], drawn["curves"]
    figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 2.8), sharey=True)
    for axes, (method, own) in zip(panels, curves.groupby("method", sort=False), strict=True):
        draw_found(axes, points[points.method == method], own)
        count = own.branch.nunique()
        axes.set_title(f"{method}: {count} {'branch' if count == 1 else 'branches'}")
    label_panels(figure)
    data = pd.concat([points.assign(part="row"), curves.assign(part="curve")])
    page.figure(figure, f"mend-{family.replace(' ', '-')}", caption, alt=alt, data=data)


# %% [markdown]
# ## No majority: fit all laws together
#
# Without a majority, the median may fall between two laws or wander from one to another. And even if it lies on one, most rows
# are far from it. Peeling then overestimates the noise, and sets aside the rows of several laws as if they were one.
#
# The mend is to start with several curves, and to alternate two steps. First, work out how likely each row is to belong to each
# curve. Then refit each curve, with those probabilities as the rows' weights. This is called *expectation-maximisation* (EM). A
# curve with its rows is a [branch](../../book/glossary.md#branch): our estimate of a law. The model that EM fits is a
# *mixture*:
#
# $$
# p(y \mid x) = (1 - \varepsilon) \sum_{k=1}^{K} \pi_k(x)\, \frac{1}{\sigma_k}\, t_\nu\!\left(\frac{y - f_k(x)}{\sigma_k}\right) + \varepsilon\, u(y).
# $$
#
# In words: there are $K$ branches. A row picks branch $k$ with probability $\pi_k$, which is that branch's *share*. It then
# lands near the branch's curve $f_k$, with noise of size $\sigma_k$. Each curve is a straight line plus a small tanh network.
#
# The noise follows Student's distribution $t_\nu$. That is a bell curve with heavy tails, and the smaller $\nu$ is, the heavier
# they are. Heavy tails do the job that log-cosh does in the paper: a row that is far from a curve pulls on it only a little.
# Finally, a small share $\varepsilon$ of the rows are outliers. They are equally likely to land anywhere, so their density $u$
# is flat.
#
# The formula's outlier term only stops far rows from pulling the curves. It does not label them. To label a row, our
# method first assigns it to the nearest branch. Then a separate test decides whether the row is
# [corrupt](../../book/glossary.md#corruption). It compares the row's error with the errors of the other rows on its branch, and
# asks whether it is too large to be noise. The test allows for noise that has a long tail, or that grows along x.
# [A later chapter](weights_compared.ipynb) explains it.
#
# EM only improves the guess that it starts from. So we run it from several first guesses. One of them is made as in the paper's
# loop: we give a new curve to the rows that are far from all the curves so far.

# %% tags=["hide-input"]
before_and_after(
    "four laws",
    "No law has a majority, so peeling lumps them together. Each colour is a branch that the method found. Grey rows "
    "are on no branch.",
    "Four parallel waves. On the left they are not told apart; on the right each has its own curve and colour.",
)

# %% [markdown]
# ## Crossings: try swapping the curves
#
# Picture two laws that form an X. They may cross, like two roads. Or they may touch and turn back, like a V on top of a Λ. Both
# explanations fit the rows equally well, and EM cannot get from one to the other in small steps.
#
# So we try the other explanation on purpose. The places where two curves meet cut the range of x into regions. Swapping the
# curves in some of the regions gives a new candidate. The best candidate is the one whose curves are smoothest and whose shares
# change least along x. There can be hundreds of candidates, too many to refit. So we rank them by a quick measure of
# smoothness, and refit only the first. It replaces the present fit if it turns out better.

# %% tags=["hide-input"]
before_and_after(
    "crossing waves",
    "A wave and a line, in equal shares. After a crossing, only the smoothness of the curves tells which rows belong "
    "to the wave.",
    "A wave crosses a line three times. On the left the labels mix them up; on the right each keeps one colour.",
)

# %% [markdown]
# ## Laws that end: let the shares vary
#
# A *fold* is an S-shaped curve that doubles back, as in the next figure. Its lower, middle and upper parts are three laws, and
# each exists for only some values of x. A curve that must cover every x has to leap from one law to another. So we let the
# shares $\pi_k(x)$ depend on x, if that fits clearly better. A branch ends where its share falls to zero, and the fitted
# model's method `branch_shares` tells you where that is.

# %% tags=["hide-input"]
before_and_after(
    "fold",
    "An S-shaped curve has three values of y at some x, so it needs three laws. Each curve is drawn only where its "
    "share of the rows is over 2%.",
    "An S-shaped band of points. On the left a curve cuts across it; on the right it is split in three at its turns.",
)

# %% [markdown]
# Even so, EM can get stuck with a curve that leaps at the end of its law, and goes on among another law's rows. So wherever two
# curves suddenly meet, we try an *ending*: one of them stops there, and the other takes all the rows beyond. We keep the ending
# if it fits better.
#
# ## Noise that grows: let it vary too
#
# Prices, weights and counts are noisier where they are larger. If each branch has one size of noise, a mixture is rewarded for
# the wrong thing. It can use one branch for the quiet rows and another for the noisy ones, whichever law they obey. So we
# multiply every $\sigma_k$ by one smooth function of x, if that fits clearly better. If the targets range from pennies to
# thousands, even that leaves the small ones too little room. Then we search again in logarithms, and keep the better fit.

# %% tags=["hide-input"]
before_and_after(
    "late discount",
    "A price whose noise is a fixed percentage, and a discount that exists only in the right half. The discount's curve "
    "should stop where its rows do.",
    "A rising curve of points that widens, with a second, lower one that begins halfway. On the right each has its own colour.",
)

# %% [markdown]
# ## Long tails: ask for a valley
#
# How many laws are there? More branches always fit better, so the fit alone cannot tell us. We use a score called the
# *evidence* (MacKay, 1992): how well the model fits, minus a penalty for every bend in a curve. We add one branch at a time,
# for as long as the evidence rises. The penalty also keeps a branch straight when a line will do.
#
# Each outlier costs a penalty too. Otherwise the model would score better by treating the rows of a rare law as outliers than
# by giving them a curve.
#
# Evidence alone is not enough, since two bell curves fit skewed noise better than one does. So a branch counts only if a
# *valley*, a strip with few rows, separates it from the others. The branch must also have rows at the same values of x as the
# other branches. Otherwise a single law with a jump, like a step in a staircase, would be taken for two laws.

# %% tags=["hide-input"]
before_and_after(
    "skewed noise",
    "One law with skewed noise. Peeling takes the tail for another law, although no valley separates the tail from "
    "the other rows.",
    "A wave with a tail of points above it. On the left the tail has its own curve; on the right there is one curve.",
)

# %% [markdown]
# Rounded targets, such as counts, have the opposite problem: they show valleys that mean nothing. No count lies between 2 and
# 3, for example. So before anything is fitted, we *unround* the targets. All the 3s are spread evenly from 2.5 to 3.5, and
# likewise for the other values. The library's version of peeling does that too.
#
# ## Few rows, or groups that overlap: expect laws that are alike
#
# So far, each curve has been free to take any shape. With few rows, such free curves can follow chance patterns in the noise
# rather than the groups. But real groups, such as sexes or species, tend to be alike. So we also fit a stricter mixture, whose
# curves all bend in the same way. A penalty keeps their slopes close to each other, and does the same for their noises and
# their shares. The groups may still differ in their typical value of x.
#
# The stricter mixture is used in two situations.
#
# - **The table is small.** We then also look for valleys between the stricter mixture's curves, in case they show more
#   laws than the free curves did.
# - **You ask for more laws than the valleys show.** Suppose that you ask for three laws, and only two branches are
#   separated by a valley. Then the stricter mixture labels the rows, unless the free curves have clearly higher evidence.
#
# ## Is each mend needed?
#
# If these explanations are right, then taking a mend out should bring its failure back.

# %% tags=["hide-input"]
means = fits.groupby(["family", "laws", "method"], sort=False)[["found", "accuracy"]].mean()
cells = means.apply(lambda fit: f"{fit.accuracy:.2f}\n{fit.found:.1f} found", axis=1).unstack().reset_index()
cells = cells.set_index("family").loc[list(mends)].reset_index()
shown = {
    "Family": cells.family + "\n" + cells.laws.astype(str) + " in truth",
    "Mend": cells.family.map(mends),
    "Peeling": cells.peeling,
    "Ours without the mend": cells.without,
    "Ours": cells.ours,
}
page.table(
    pd.DataFrame(shown),
    "laws-mends",
    "Each cell gives the share of rows that are labelled rightly (1 is best), and below it the number of branches "
    f"found. Only rows that can be told apart are scored. Both numbers are means over {fits.seed.nunique()} tables. "
    "Under each family stands its true number of laws. The joint fit is the first mend, fitting all laws together. "
    "Without it, our method is just peeling.",
    data=fits,
)
accuracy = fits.pivot_table("accuracy", "family", "method")
gain = accuracy.ours - accuracy.without
page.expect((gain.groupby(mends).max() > 0.02).all(), "each mend raises the accuracy on some family")
right = (fits.found == fits.laws).groupby(fits.method.to_numpy()).mean()
page.track("right number of laws", right["ours"], 0.1)
page.answer(f"""
    Peeling fails when no law has a majority, when laws cross or end, and when the noise has a long tail. `BranchRegressor` has
    a mend for each. On this chapter's tables it finds the right number of laws in {right["ours"]:.0%} of the fits. Peeling does
    so in {right["peeling"]:.0%}.
""")

# %% [markdown]
# Each mend in the table raises the accuracy on at least one family. The mend for crossings is not always needed: when
# there is only one
# feature, one of EM's first guesses tends to get the crossings right already. [The next chapter](laws_compared.ipynb) tries the
# whole method on many more families, and against other methods.
#
# ## Rerun it
#
# See whether the mends still work on small tables. Look in the last column for families on which too few branches are found.
# With few rows, a valley is hard to tell from chance.
#
# ```
# lossbook build beyond/laws_mending -p rows 200
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
