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
# [Peeling](laws_peeling.ipynb), the paper's loop, commits to one [law](../../book/glossary.md#law) at a time and never looks
# back. This chapter shows four ways in which that goes wrong. Each failure suggests a mend, and the mends together are our
# method, [`BranchRegressor`](#lossbook.branches.regressor.BranchRegressor).
#
# ## The experiment
#
# We take a few *families* from [the comparison](laws_compared.ipynb): recipes for tables with known laws. Each is hard for one
# reason. We fit its tables with peeling, with our method, and with our method minus the mend that is meant for that family.

# %% tags=["parameters"]
rows = 1000  # rows in a table; smoke: 200
seeds = 4  # tables of each family; smoke: 1

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
from functools import cached_property

import numpy as np
import pandas as pd

from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search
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
    search = {"crossings": NoCrossings, "valley": NoValley}.get(mend, Search)
    return search(data, rng).best()[0].membership(raw).argmax(axis=0)


# %%
mends = {
    "four laws": "joint fit",
    "crossing waves": "crossings",
    "paper 2-D, 50/50": "crossings",
    "fold": "varying shares",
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
    run(method, scores, label, suite.pick(*mends), rows, seeds).assign(method=method)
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
    drawn = page.cache("mending pictures")(family, picture, suite.pick(family), family, rows)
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
# are far from it. The noise then looks large, and the band around the fit swallows several laws at once.
#
# The mend is to start with several curves, and to alternate two steps. First share each row among the curves, by how well each
# explains it. Then refit each curve to its rows. This is called *expectation-maximisation* (EM). A curve with its rows is a
# [branch](../../book/glossary.md#branch): our estimate of a law. The model that EM fits is a *mixture*:
#
# $$
# p(y \mid x) = (1 - \varepsilon) \sum_{k=1}^{K} \pi_k(x)\, \frac{1}{\sigma_k}\, t_\nu\!\left(\frac{y - f_k(x)}{\sigma_k}\right) + \varepsilon\, u(y).
# $$
#
# In words: a row picks branch $k$ with probability $\pi_k$, and lands near that branch's curve $f_k$, with noise of size
# $\sigma_k$. Each curve is a straight line plus a small tanh network. The noise follows Student's $t$, a bell with heavy tails,
# which does the job that log-cosh does in the paper: far rows pull little. A small share $\varepsilon$ of the rows are outliers,
# and may land anywhere, with the flat density $u$.
#
# The mixture only says which branch is nearest to a row. Whether the row is *corrupt* is decided afterwards, among the rows of
# its own branch, by testing whether its error is too large to be noise. [A later chapter](weights_compared.ipynb) explains that test. It allows
# for long tails, and for
# noise that grows along x.
#
# EM only improves the guess that it starts from. So it gets several starts, and the paper's step is one of them.

# %% tags=["hide-input"]
before_and_after(
    "four laws",
    "No law has a majority, so peeling lumps them together. Colours are the labels found; grey rows are on no branch.",
    "Four parallel waves. On the left they are not told apart; on the right each has its own curve and colour.",
)

# %% [markdown]
# ## Crossings: try the other way through
#
# Picture two laws that form an X. They may cross, like two roads. Or they may touch and turn back, like a V on top of a Λ. Both
# stories fit the rows equally well, and EM cannot get from one to the other in small steps.
#
# So we try the other story on purpose. We cut the domain into regions at the places where two curves meet, and let the curves
# trade places in some of the regions. The story with the smoothest curves and the steadiest shares should win. There can be
# hundreds of stories, too many to refit, so a quick measure of smoothness ranks them first. Only the best is refitted in full,
# and it takes over if it beats the present one.

# %% tags=["hide-input"]
before_and_after(
    "crossing waves",
    "A wave and a line, in equal shares. Only smoothness says which is which after a crossing.",
    "A wave crosses a line three times. On the left the labels mix them up; on the right each keeps one colour.",
)

# %% [markdown]
# ## Laws that end: let the shares vary
#
# In a fold, each law exists on part of the domain only. A curve that must cover every x has to leap from one law to
# another. So we let the shares $\pi_k(x)$ depend on x, if that fits clearly better. A branch ends where its share falls to zero,
# and `branch_shares` tells you where that is.

# %% tags=["hide-input"]
before_and_after(
    "fold",
    "An S-shaped curve has three values of y at some x, so it needs three laws. Curves are drawn where their share is over 2%.",
    "An S-shaped band of points. On the left a curve cuts across it; on the right it is split in three at its turns.",
)

# %% [markdown]
# ## Long tails: ask for a valley
#
# How many laws are there? More branches always fit better, so each must pay its way. We add one at a time while the *evidence*
# rises (MacKay, 1992). The evidence is how well the model fits, less a price for every bend in a curve. That price also keeps a
# branch straight when a line will do. Outliers have a price too. Without one, it would be cheaper to call a rare law's rows
# outliers than to pay for its curve.
#
# Evidence alone is not enough, since two bells fit skewed noise better than one. So a branch counts only if a *valley*, a
# strip with few rows, separates it from the others. Its rows must also occur at the same x as theirs. Otherwise the two sides
# of a jump in one law would pass for two laws.

# %% tags=["hide-input"]
before_and_after(
    "skewed noise",
    "One law with skewed noise. Peeling takes the tail for another law, but no valley separates the two.",
    "A wave with a tail of points above it. On the left the tail has its own curve; on the right there is one curve.",
)

# %% [markdown]
# Rounded targets, such as counts, have the opposite problem: an empty valley between every two levels. So before anything is
# fitted, we *unround* them: equal values of y are spread evenly over their rounding interval. Our peeling does that too.
#
# ## Few rows, or groups that overlap: expect laws that are alike
#
# With few rows, free curves can follow the accidents of the noise rather than the groups. But real groups, such as sexes or
# species, tend to be alike. So we also fit a stricter mixture. Its laws share their bends, and are pulled towards the same
# slope, noise and share. Each group may also have its own centre in x.
#
# On a small table, this mixture gets a turn at the valley test after the free curves. And if you give a number of laws that no
# valley confirms, it labels the rows unless the free curves have clearly more evidence.
#
# ## Is each mend needed?
#
# If these explanations are right, then taking a mend out should bring its failure back.

# %% tags=["hide-input"]
means = fits.groupby(["family", "laws", "method"], sort=False)[["found", "accuracy"]].mean()
cells = means.apply(lambda fit: f"{fit.accuracy:.2f}\n{fit.found:.1f} found", axis=1).unstack().reset_index()
cells = cells.set_index("family").loc[list(mends)].reset_index()
shown = {
    "Family": cells.family + "\n" + cells.laws.astype(str) + " planted",
    "Mend": cells.family.map(mends),
    "Peeling": cells.peeling,
    "Ours without it": cells.without,
    "Ours": cells.ours,
}
page.table(
    pd.DataFrame(shown),
    "laws-mends",
    f"The share of rows labelled rightly, among those that can be told apart, and the number of branches found. Means over "
    f"{fits.seed.nunique()} tables. Without the joint fit, what remains is peeling.",
    data=fits,
)
accuracy = fits.pivot_table("accuracy", "family", "method")
gain = accuracy.ours - accuracy.without
page.expect((gain.groupby(mends).max() > 0.02).all(), "each mend raises the accuracy on some family")
right = (fits.found == fits.laws).groupby(fits.method.to_numpy()).mean()
page.track("right number of laws", right["ours"], 0.1)
page.answer(f"""
    Peeling fails when no law has a majority, when laws cross or end, and when the noise has a long tail. `BranchRegressor` has a
    mend for each. On this chapter's tables it finds the right number of laws in {right["ours"]:.0%} of the fits, against
    {right["peeling"]:.0%} for peeling.
""")

# %% [markdown]
# Each mend earns its place, though not on every family: with one feature, some start of EM tends to get the crossings right
# by itself. [The next chapter](laws_compared.ipynb) tries the whole method on many more families, and against other methods.
#
# ## Rerun it
#
# See how much of this survives on small tables. Look in the last column for families on which too few branches are found: a
# valley needs rows to show.
#
# ```
# lossbook build beyond/laws_mending -p rows 200
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
