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
    counts more if its neighbouring rows are spread out. It counts less if its target is far from their targets.
""")

# %% [markdown]
# ## Two things that can be wrong with data
#
# Say that we predict air pollution from population, with sensors that stand mostly in cities. The many city rows repeat
# one another, and only the few rural rows tell us about pollution at low populations. We call such crowding *skew* in the
# features. Some sensors are also broken, and report values that have nothing to do with the air. That is
# [corruption](../../book/glossary.md#corruption)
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
    "Sensors crowd into cities, so few rows describe the steep end of the curve. The paper's figure is an illustration, which we have not seen. We drew ours from generated data.",
    alt="A map with three dense clusters of sensors and a few scattered ones, and a rising curve on which most points lie at the high end.",
    data=sensors,
)

# %% [markdown]
# ## Cells
#
# Both faults show when we compare a row with its neighbours. A crowded row repeats them, and a corrupted row disagrees
# with them.
#
# Searching for neighbours is slow, so the paper uses a *grid*. It scales each feature to $[0, 1]$, and cuts that range
# into $\lambda$ equal parts. Each box of the grid is a [cell](../../book/glossary.md#cell), and the rows in one cell
# count as neighbours. If there are many features, the grid may be built from just a few of them, which we call the
# *gridded features*. The model still sees all the features.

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
    "A dot's area shows its row's weight. The rows of the crowded cell get little weight, and so do the two orange rows with odd targets. The next sections explain μ and γ. The paper's figure is an illustration, which we have not seen. We computed ours from generated data.",
    alt="Two cells. The left holds a tight cluster of small dots, the right a spread of large dots and two small outliers.",
    data=parts,
)

# %% [markdown]
# ## Uniqueness: how spread out is the cell?
#
# A cell $D$ holds $n_D$ rows, whose mean features are $\bar x_D$. The cell's *spread* $\sigma_x(D)$ is the typical
# distance of its rows from that mean. Write $\bar\sigma_x$ for the average spread of the cells that are not empty. Every
# row of the cell gets the same *uniqueness* $\mu$ (the paper's equations 2 to 5):
#
# $$\sigma_x(D)^2 = \frac{1}{n_D}\sum_{D} \lVert x - \bar x_D \rVert^2,$$
#
# $$\mu = \frac{\sigma_x(D)^2}{\bar\sigma_x^2}.$$

# %% tags=["remove-input"]
page.source(uniqueness)

# %% [markdown]
# A row's weight will be proportional to $\mu$. Despite its name, uniqueness measures spread and not rarity. A row that is
# alone in its cell has $\sigma_x = 0$, so the rarest rows of all get a weight of zero.
#
# ## Abnormality: how odd is the target?
#
# Let $\sigma_y(D)$ be the spread of the cell's targets (equation 6). A row's *abnormality* $\gamma$ is the distance of
# its target from the cell's mean target, divided by that spread. VILoss has two *forms*. The *L1 form* uses this ratio as
# it is, and the *L2 form* squares it (equations 7 and 8). With a single target, $\lVert \cdot \rVert$ is just the
# absolute value.
#
# $$\gamma_{L1} = \frac{\lVert y - \bar y_D \rVert_1}{\sigma_y(D)}, \quad
# \gamma_{L2} = \frac{\lVert y - \bar y_D \rVert_2^2}{\sigma_y(D)^2}.$$

# %% tags=["remove-input"]
page.source(abnormality)

# %% [markdown]
# ## The loss
#
# A row's weight is $\mu / (1 + \gamma)$. It multiplies an ordinary [loss](../../book/glossary.md#loss) $\mathcal L$,
# which we call the *base loss* (equation 9):
#
# $$\text{VILoss} = \frac{\mu}{1 + \gamma}\, \mathcal L(\hat y, y).$$
#
# So VILoss *discounts* a row with an odd target: it gives that row less weight. The paper tries four base losses.
# [Squared error](#lossbook.losses.squared) (MSE) is the usual one. [Huber's loss](#lossbook.losses.huber) is squared for
# small errors and linear for large ones. The [quartic loss](#lossbook.losses.quartic), which the paper calls LQR, is the
# error to the fourth power. For classification there is the [binary cross-entropy](#lossbook.losses.binary_cross_entropy)
# (BCE).
#
# The weights depend on the data alone, so they are computed once, before training. In this book's library, `lossbook` or
# `lb` for short, [`vi_weights`](#lossbook.weighting.viloss.vi_weights) does that. We try it on the paper's generated set
# Synth-1D. Its targets follow the [law](../../book/glossary.md#law) $y = x^6 + 0.3$, and we replace some of them by
# random values.
#
# Every chapter has a block of settings like the one below, which you can change. You can ignore the comments that say
# `smoke:`. They give small values for our automatic tests.

# %% tags=["parameters"]
seeds = 30  # how many random data sets to generate; smoke: 2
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
# corrupted rows really get less weight? And does the time to build the grid grow only in proportion to the number of
# rows?
#
# Each claim below starts with our verdict, such as *reproduced*. Click on it to see how we judged it. Where chance plays
# a part, we repeat the experiment with different random [seeds](../../book/glossary.md#seed), and give a 95%
# [interval](../../book/glossary.md#interval) in brackets.


# %%
def weight_ratio(seed, shift):
    """The mean weight of the corrupted rows divided by that of the others."""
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
    rule="For every row of the example data, PyTorch's gradient must equal the weight times the base loss's gradient, to within 1e-12.",
    evidence=f"The largest difference is {mismatch:.0e}.",
)
page.track("weight of corrupted rows", ratios["replaced"])
page.claim(
    "viloss-corrupted-rows",
    "Abnormality gives corrupted rows less weight.",
    verdicts.overall({kind: verdicts.direction(1 - ratio) for kind, ratio in ratios.items()}),
    paper="viloss",
    place="section III-C",
    rule=f"Corrupted rows must weigh at least 2% less than the others, on average. We use the L2 form with λ = 2, on {seeds} random copies of Synth-1D. Its targets run from 0.3 to 1.3, and we corrupt them in three ways.",
    evidence=" ".join(
        f"If targets are {kind}, their rows get this share of the other rows' weight: {ratio:.0%}."
        for kind, ratio in ratios.items()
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
    rule="We fit the time as the number of rows to some power. Comparing every pair of rows would give a power of 2. The claim holds if the power is nearer to 1.",
    evidence=f"From {times.rows.min():,} to {times.rows.max():,} rows, the power is {power:.2f}.",
)

# %% [markdown]
# ## Choosing λ
#
# If $\lambda$ is too small, distant rows count as neighbours. If it is too large, many rows have a cell to themselves. To
# choose between them, the paper adds up the spreads of all cells that are not empty. It calls the sum *localized
# deviation*, or LD (equation 15), and takes the $\lambda$ with the largest LD. This needs no training.
#
# $$LD = \sum_{D \neq \emptyset} \sigma_x(D).$$
#
# A finer grid has more cells, each with a smaller spread. At first the extra cells win, and LD rises. Later many cells
# hold only one row, whose spread is 0, and LD falls.
#
# How does $\lambda$ affect the model? For each $\lambda$, we fit a polynomial by weighted least squares.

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
    "On the coarsest grid (left), correct rows at the steep right end get low weights, because their targets are far from the mean. On the finest grid (right), most of those rows have a cell to themselves, and get weight 0.",
    alt="Three grids over the same points, with the fits above and the weights below.",
    data=pd.concat(drawn),
)
page.expect(weights[coarse][x.argmax()] < np.median(weights[coarse]) / 2, "the steep end looks abnormal")
page.expect(weights[fine][x.argmax()] == 0, "the finest grid leaves the steep end's rows alone")

# %% [markdown]
# ## The paper's weights, and our safer default
#
# The formulas divide by zero in two cases. If a cell's targets are all equal, we set $\gamma = 0$. If every cell of the
# grid has zero spread, we set $\mu = 1$. Apart from these cases, `vi_weights` follows equation 9 exactly when it is
# called with `as_published=True`. We call it that way wherever we rerun one of the paper's tables.
#
# The library's default differs in two ways. A cell with zero spread gets $\mu = 1$ instead of 0, so no row has weight 0.
# And the
# weights are scaled to mean 1, so they do not change the step size of gradient descent.
#
# ## Exercises
#
# **1.** The paper intends uniqueness to favour rare rows. Does it? Two cells have features that are equally spread out,
# but one holds 1,000
# rows and the other 10. Which rows get the larger $\mu$?

# %% tags=["hide-cell", "solution"]
crowded, sparse = (np.resize([0, 0.4], count) for count in (1000, 10))
mu = lb.vi_weights(np.r_[crowded, 0.6 + sparse], np.zeros(1010), divisions=2, as_published=True)
page.say(
    f"Neither. The large cell has $\\mu = {mu[0]:.2f}$, and the small one has $\\mu = {mu[-1]:.2f}$ too. Uniqueness measures spread, and never looks at how many rows a cell has."
)

# %% [markdown]
# **2.** Generate 350 rows with 3 uniform features, and then with 13. With $\lambda = 4$, what share of the rows is alone
# in
# its cell?

# %% tags=["hide-cell", "solution"]
rng = np.random.default_rng(0)
grids = [Cells(UnitColumns.of(rng.random((350, features))), 4) for features in (3, 13)]
few, many = (np.mean(grid.sizes[grid.index] == 1) for grid in grids)
page.say(f"""
    {few:.0%} with 3 features, and {many:.0%} with 13. Thirteen features make $4^{{13}}$ cells, about 67 million. So if
    there are many features, the grid must use only a few, and it matters which.
""")

# %% [markdown]
# ## Rerun it
#
# Corrupt more targets. The cells' mean targets then become wrong, and even the weighted fit strays from the law:
#
# ```
# lossbook build viloss/method -p corrupted 0.3
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
