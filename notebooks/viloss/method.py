# %% [markdown]
# # How does VILoss weigh a row?

# %% tags=["hide-input"]
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from numpy.polynomial import Polynomial

import lossbook as lb
from lossbook.comparison.intervals import estimate
from lossbook.data.synthetic import law
from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import BLUE, COLOURS, GREY, INK, SKY, VERMILION, WIDTH, legend
from lossbook.weighting.cells import Cells, UnitColumns
from lossbook.weighting.viloss import abnormality, uniqueness

page = Page("viloss/method")
page.answer("""
    Training usually counts every row alike. [Wu, He and Lin (2021)](https://arxiv.org/abs/2109.06565) give each row a
    [weight](../../book/glossary.md#weight) instead, and call the result the *variation-incentive loss*, or VILoss. A row
    counts more if the features around it are spread out, and less if its target is far from its neighbours'.
""")

# %% [markdown]
# ## Two things that can be wrong with data
#
# Say that we predict air pollution from population, with sensors that stand mostly in cities. The many city rows repeat
# one another, and the few rural rows carry all that is known about their end of the curve. That is *skew* in the
# features. Some sensors are also broken, and report values that have nothing to do with the air. That is [corruption](../../book/glossary.md#corruption)
# of the targets.

# %% tags=["hide-input"]
rng = np.random.default_rng(0)
cities = np.array([[0.3, 0.7], [0.72, 0.35], [0.35, 0.25]])
places = np.vstack([cities.repeat(60, axis=0) + 0.04 * rng.normal(size=(180, 2)), rng.uniform(size=(25, 2))])
people = 10 + 900 * np.exp(-((places[:, None] - cities) ** 2).sum(axis=2) / 0.06).max(axis=1)
sensors = pd.DataFrame({"east": places[:, 0], "north": places[:, 1], "population": people})
sensors["pollution"] = 6 * np.log(people) - 8 + rng.normal(size=len(people))
sensors["kind"] = ["city"] * 180 + ["rural"] * 25
sensors.loc[[3, 70, 150], ["pollution", "kind"]] = [[9, "broken"], [14, "broken"], [6, "broken"]]

figure, (country, curve) = plt.subplots(1, 2, figsize=(WIDTH, 3.2))
for kind, colour in {"city": GREY, "rural": BLUE, "broken": VERMILION}.items():
    rows = sensors[sensors.kind == kind]
    country.scatter(rows.east, rows.north, 14, colour, label=f"{kind} sensor")
    curve.scatter(rows.population, rows.pollution, 14, colour)
country.set(xlabel="west to east", ylabel="south to north", xticks=[], yticks=[])
curve.set(xlabel="population (thousands)", ylabel="pollution (arbitrary units)")
figure.legend(loc="outside upper center", ncols=3)
page.figure(
    figure,
    1,
    "Sensors crowd into cities, so few rows describe the steep end of the curve. The paper's figure is an "
    "illustration; this is our own, from generated data.",
    alt="A map with three dense clusters of sensors and a few scattered ones, and a rising curve on which most points lie at the high end.",
    data=sensors,
)

# %% [markdown]
# ## Cells
#
# Both faults are local: a row is redundant, or odd, compared with its neighbours. Searching for neighbours is slow, so
# the paper scales each feature to $[0, 1]$, cuts it into $\lambda$ equal parts, and calls the rows in one box a
# [cell](../../book/glossary.md#cell) $D$ (equation 1). With many features, the grid may be built from just a few of them.
# The model is still trained on all.

# %% tags=["hide-input"]
x = np.r_[0, rng.normal(0.2, 0.03, 39), np.linspace(0.53, 1, 16)]
y = 0.2 + 0.3 * x + 0.02 * rng.normal(size=len(x))
odd = np.isin(np.arange(len(x)), [44, 50])
y[odd] += [0.45, -0.38]
grid = UnitColumns.of(x[:, None])
cells = Cells(grid, 2)
parts = pd.DataFrame({"x": x, "y": y, "mu": uniqueness(cells, grid)})
parts["gamma"] = abnormality(cells, UnitColumns.of(y[:, None]), norm=2)
parts["weight"] = lb.vi_weights(x, y, divisions=2, as_published=True)

figure, axes = plt.subplots(figsize=(WIDTH, 3.3))
axes.scatter(x, y, 70 * parts.weight, np.where(odd, VERMILION, BLUE), alpha=0.65, linewidths=0)
axes.axvline(0.5, color=INK, linestyle="--", linewidth=1)
for centre, name, row in [(0.25, "D₁, crowded", 0), (0.75, "D₂, spread out", len(x) - 1)]:
    axes.text(
        centre, 1.02, f"{name}: μ = {parts.mu[row]:.2f}", ha="center", transform=axes.get_xaxis_transform()
    )
for row in parts[odd].itertuples():
    axes.annotate(
        f"γ = {row.gamma:.1f}", (row.x, row.y), (7, -3), textcoords="offset points", color=VERMILION
    )
axes.set(xlabel="feature x", ylabel="target y", xlim=(-0.02, 1.02))
page.figure(
    figure,
    2,
    "The crowded cell's rows count little, and so do the two abnormal rows. Each dot's area is its weight. The "
    "paper's figure is an illustration; this is our own, from generated data and the real weights.",
    alt="Two cells. The left holds a tight cluster of small dots, the right a spread of large dots and two small outliers.",
    data=parts,
)

# %% [markdown]
# ## Uniqueness: how spread out is the cell?
#
# Let $\sigma_x(D)$ be the typical distance of a cell's $n_D$ rows from its centre, and $\bar\sigma_x$ its average over the
# cells that are not empty. Every row of the cell gets the same *uniqueness* $\mu$ (equations 2 to 5):
#
# $$\sigma_x(D)^2 = \frac{1}{n_D}\sum_{D} \lVert x - \bar x_D \rVert^2,$$
#
# $$\mu = \frac{\sigma_x(D)^2}{\bar\sigma_x^2}.$$

# %% tags=["remove-input"]
page.source(uniqueness)

# %% [markdown]
# Uniqueness measures spread, not rarity. A row that is alone in its cell has $\sigma_x = 0$, so the formula gives the
# rarest rows of all a weight of zero.
#
# ## Abnormality: how odd is the target?
#
# Let $\sigma_y(D)$ be the same spread for the targets (equation 6). A row's abnormality is its distance from the cell's
# mean target in those units, either plain (the *L1* form) or squared (*L2*; equations 7 and 8):
#
# $$\gamma_{L1} = \frac{\lVert y - \bar y_D \rVert_1}{\sigma_y(D)}, \quad
# \gamma_{L2} = \frac{\lVert y - \bar y_D \rVert_2^2}{\sigma_y(D)^2}.$$

# %% tags=["remove-input"]
page.source(abnormality)

# %% [markdown]
# ## The loss
#
# The weight multiplies any base [loss](../../book/glossary.md#loss) $\mathcal L$ (equation 9):
#
# $$\text{VILoss} = \frac{\mu}{1 + \gamma}\, \mathcal L(\hat y, y).$$
#
# The paper tries four base losses: [squared error](#lossbook.losses.squared) (MSE), [Huber's loss](#lossbook.losses.huber),
# the [fourth power](#lossbook.losses.quartic) of the error (LQR), and for classification the
# [cross-entropy](#lossbook.losses.binary_cross_entropy) (BCE). The weights depend on the data alone, so
# [`vi_weights`](#lossbook.weighting.viloss.vi_weights) computes them once, before training. We try it on the paper's law
# $y = x^6 + 0.3$, with some targets replaced by random ones. Every chapter has a cell of settings like the next one, for you to
# change. A comment `smoke:` gives the toy value that a quick test of the book uses.

# %% tags=["parameters"]
seeds = 30  # data sets on which corrupted and sound rows are compared; smoke: 2
spread = 0.2  # standard deviation of the feature
corrupted = 0.1  # share of corrupted targets
divisions = [1, 2, 5, 10, 20, 50, 100]  # the lambdas to try; smoke: [1, 10, 100]
degree = 6  # of the fitted polynomial
sizes = [30_000, 300_000]  # rows in the tables that are timed; smoke: [300, 3000]

# %% tags=["remove-cell"]
page.parameters(globals())

# %%
data = lb.datasets.synthetic(3, spread=spread, corrupted=corrupted)
weight = lb.vi_weights(data.X, data.y, divisions=2, as_published=True)

target = torch.tensor(data.y)
prediction = torch.zeros_like(target, requires_grad=True)
lb.VILoss(base=lb.losses.squared)(prediction, target, weight).backward()

# %% [markdown]
# Three of the paper's claims can be checked without training anything. Does the weight simply scale a row's gradient? Do
# corrupted rows really get less of it? And is the grid as cheap as promised? Click on a claim to see its rule and its evidence,
# including the share of [seeds](../../book/glossary.md#seed) whose own result is on the claim's side.


# %%
def weight_ratio(seed, shift):
    """The mean weight of the corrupted rows over that of the sound ones."""
    options = {"spread": spread, "shift": shift}
    rows, clean = (lb.datasets.synthetic(seed, corrupted=share, **options) for share in (corrupted or 0.1, 0))
    is_wrong = (rows.y != clean.y)[:, 0]
    weights = lb.vi_weights(rows.X, rows.y, divisions=2, as_published=True)
    return weights[is_wrong].mean() / weights[~is_wrong].mean()


def time_weights(sizes, repeats):
    rng, seconds = np.random.default_rng(0), []
    for size in sizes * repeats:
        X, start = rng.normal(size=(size, 4)), time.process_time()
        lb.vi_weights(X[:, :3], X[:, 3], divisions=10)
        seconds.append((size, time.process_time() - start))
    return pd.DataFrame(seconds, columns=["rows", "seconds"])


kinds = {"replaced": None, "shifted by up to 0.3": 0.3, "shifted by up to 0.1": 0.1}
ratios = {
    kind: estimate([weight_ratio(seed, shift) for seed in range(seeds)]) for kind, shift in kinds.items()
}
times = page.run("cost of the weights", time_weights, sizes, 10)

# %% tags=["hide-input"]
mismatch = float(np.abs(prediction.grad.numpy()[:, 0] * len(weight) - weight * -2 * data.y[:, 0]).max())
page.claim(
    "viloss-gradient",
    "A row's gradient under VILoss is its weight times the base loss's gradient.",
    verdicts.exact(mismatch < 1e-12),
    paper="viloss",
    place="equation 10",
    rule="Automatic differentiation and the formula agree to 1e-12 on every row above.",
    evidence=f"The largest difference is {mismatch:.0e}.",
)
page.track("weight of corrupted rows", ratios["replaced"])
page.claim(
    "viloss-corrupted-rows",
    "Abnormality gives corrupted rows less weight.",
    verdicts.overall({kind: verdicts.direction(1 - ratio) for kind, ratio in ratios.items()}),
    paper="viloss",
    place="section III-C",
    rule="On the paper's generated set with one feature, Synth-1D, corrupted rows weigh at least 2% less than sound ones "
    f"(L2, λ = 2). We draw the set {seeds} times, each from its own random *seed*. Brackets hold 95% intervals.",
    evidence=" ".join(
        f"Targets that are {kind} weigh {ratio:.0%} as much." for kind, ratio in ratios.items()
    ),
)
logs = np.log(times.seconds.to_numpy().reshape(-1, times.rows.nunique()).T + 1e-9)
power = estimate(np.polyfit(np.log(times.rows.unique()), logs, 1)[0], np.median)
page.claim(
    "viloss-linear-cost",
    "The time that the grid takes grows in proportion to the number of rows.",
    verdicts.within(power, -np.inf, 1.5),
    paper="viloss",
    place="section III-A",
    rule="Time grows as a power of the number of rows that is nearer to 1 than to the 2 of a search for neighbours.",
    evidence=f"From {times.rows.min():,} to {times.rows.max():,} rows, the power is {power:.2f}.",
)

# %% [markdown]
# ## Choosing λ
#
# Few cells blur the neighbourhoods, and many leave rows alone. The paper takes the $\lambda$ with the largest *localized
# deviation* (equation 15), which needs no training:
#
# $$LD = \sum_{D \neq \emptyset} \sigma_x(D).$$
#
# Cutting finer adds terms to this sum, until cells hold one row each and add nothing. So LD rises and then falls. To see
# what each grid does to a fit, we find the polynomial with the least weighted squared error.

# %%
x, y = data.X[:, 0], data.y[:, 0]
line = np.linspace(x.min(), x.max(), 80)
weights = {each: lb.vi_weights(x, y, divisions=each, as_published=True) for each in divisions}
fits = {each: Polynomial.fit(x, y, degree, w=np.sqrt(w))(line) for each, w in weights.items()}
plain = Polynomial.fit(x, y, degree)(line)


# %% tags=["hide-input"]
def draw_grid(top, bottom, each):
    w, heights = weights[each], [y.min() - 0.03, y.max() + 0.03]
    for axes in (top, bottom):
        axes.clear()
    top.vlines(np.linspace(x.min(), x.max(), each + 1), *heights, color="#E6E6E6", linewidth=0.6, zorder=0)
    for rows, colour, label in [(w > 0, SKY, "row"), (w == 0, VERMILION, "row with weight 0")]:
        top.scatter(x[rows], y[rows], 4 + 10 * w[rows] / w.mean(), colour, alpha=0.4, linewidths=0)
        bottom.scatter(x[rows], w[rows], 10, colour, alpha=0.6, linewidths=0, label=label)
    top.plot(line, law(line[:, None]), ":", color=INK, label="law")
    top.plot(line, plain, color=COLOURS["MSE"], label="no weights")
    top.plot(line, fits[each], color=BLUE, label="VILoss")
    top.set(title=f"λ = {each}, LD = {lb.localized_deviation(x, each):.2f}", ylabel="target y", ylim=heights)
    bottom.set(xlabel="feature x", ylabel="weight", ylim=(-0.05 * w.max(), None))


figure, panels = plt.subplots(2, 1, figsize=(WIDTH, 4.6), sharex=True, height_ratios=[2, 1])
draw_grid(*panels, divisions[0])
legend(figure, columns=5)
alt = "The rows, cells and fits at one lambda, with each row's weight below."
page.sliders(
    figure, lambda each: draw_grid(*panels, each), {"λ": divisions}, [divisions[len(divisions) // 3]], alt
)

figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 4.4), sharex=True, height_ratios=[2, 1])
coarse, middle, fine = shown = divisions[0], divisions[len(divisions) // 2], divisions[-1]
for column, each in zip(panels.T, shown, strict=True):
    draw_grid(*column, each)
for axes in panels[:, 1:].flat:
    axes.set_ylabel("")
legend(figure, columns=5)
drawn = [pd.DataFrame({"divisions": each, "x": x, "y": y, "weight": weights[each]}) for each in shown]
drawn += [
    pd.DataFrame({"divisions": each, "x": line, "fit": fits[each], "plain_fit": plain}) for each in shown
]
page.figure(
    figure,
    "lambda",
    "On the coarsest grid, the law's own steep end looks abnormal. On the finest, the rows there are alone in their "
    "cells and get weight 0.",
    alt="Three grids over the same points, with the fits above and the weights below.",
    data=pd.concat(drawn),
)
page.expect(weights[coarse][x.argmax()] < np.median(weights[coarse]) / 2, "the steep end looks abnormal")
page.expect(weights[fine][x.argmax()] == 0, "the finest grid leaves the steep end's rows alone")

# %% [markdown]
# ## The published form and the safe default
#
# Where the formulas divide by zero we set $\gamma = 0$ if a cell's targets are all equal, and $\mu = 1$ if no cell has
# any spread. With that, `as_published=True` is equation 9 to the letter, and every reproduction in this book uses it.
#
# The library's default differs in two ways. A cell without spread counts as an average one, so no row is dropped. And the
# weights are scaled to mean 1, so they do not change the step size of gradient descent.
#
# ## Exercises
#
# **1.** Uniqueness is meant to favour rare rows. Two cells have features that are equally spread out, but one holds 1,000
# rows and the other 10. Which rows get the larger $\mu$?

# %% tags=["hide-cell", "solution"]
crowded, sparse = (np.resize([0, 0.4], count) for count in (1000, 10))
mu = lb.vi_weights(np.r_[crowded, 0.6 + sparse], np.zeros(1010), divisions=2, as_published=True)
page.say(
    f"Neither: $\\mu$ is {mu[0]:.2f} and {mu[-1]:.2f}. It measures spread, and never looks at how many rows a cell has."
)

# %% [markdown]
# **2.** Draw 350 rows with 3 uniform features, and then with 13. With $\lambda = 4$, what share of the rows is alone in
# its cell?

# %% tags=["hide-cell", "solution"]
rng = np.random.default_rng(0)
grids = [Cells(UnitColumns.of(rng.random((350, features))), 4) for features in (3, 13)]
few, many = (np.mean(grid.sizes[grid.index] == 1) for grid in grids)
page.say(f"""
    {few:.0%} with 3 features, and {many:.0%} with 13. Those make $4^{{13}}$ cells, about 67 million. So on a wide table the
    grid must be built from a few features, and the choice of them matters.
""")

# %% [markdown]
# ## Rerun it
#
# Corrupt more targets, and watch the weighted fit leave the law too: a cell's mean is then no longer a safe reference.
#
# ```
# lossbook build viloss/method -p corrupted 0.3
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
