# %% [markdown]
# # How does VILoss weigh a row?
#
# Training usually counts every row alike. VILoss {cite:p}`wu2021` cuts the feature space into cells, and counts a row
# more if its cell's features are spread out and less if its target is far from its neighbours'. On the paper's
# one-dimensional set, a corrupted row ends up with {glue:text}`corrupted_weight` of a clean row's weight.

# %% tags=["parameters", "hide-input"]
seeds = 30  # data sets on which corrupted and clean rows are compared; smoke: 2
spread = 0.2  # standard deviation of the feature in the slider's data
corrupted = 0.1  # share of corrupted targets in the slider's data

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import torch
from numpy.polynomial import Polynomial
from plotly.subplots import make_subplots

import lossbook as lb
from lossbook.data import synthetic
from lossbook.report import verdicts
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, GREY, INK, VERMILION, WIDTH
from lossbook.weighting.cells import Cells, UnitColumns
from lossbook.weighting.viloss import abnormality, uniqueness

page = Page("viloss/method")
BLUE = COLOURS["VILoss L2"]

# %% [markdown]
# ## Two things that can be wrong with data
#
# Say that we predict air pollution from population, with sensors that stand mostly in cities. The many city rows repeat
# one another, and the few rural rows carry all that is known about their end of the curve. That is *skew* in the
# features. Some sensors are also broken, and report values that have nothing to do with the air. That is *corruption*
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
# the paper scales each feature to $[0, 1]$, cuts it into $\lambda$ equal parts, and calls the rows in one box a *cell*
# $D$ (equation 1, {py:class}`~lossbook.weighting.cells.Cells`). With many features, a few can span the grid while the
# model still sees them all.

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
# Let $\sigma_x(D)$ be the typical distance of a cell's $n_D$ rows from its centre (equation 2,
# {py:meth}`Cells.spread <lossbook.weighting.cells.Cells.spread>`), and $\bar\sigma_x$ its average over the non-empty
# cells. Every row of the cell gets the same uniqueness (equations 3 to 5,
# {py:func}`~lossbook.weighting.viloss.uniqueness`):
#
# $$\sigma_x(D)^2 = \frac{1}{n_D}\sum_{D} \lVert x - \bar x_D \rVert^2,$$
#
# $$\mu = \frac{\sigma_x(D)^2}{\bar\sigma_x^2}.$$
#
# ```{literalinclude} ../../src/lossbook/weighting/viloss.py
# :pyobject: uniqueness
# ```
#
# Uniqueness measures spread, not rarity. A row that is alone in its cell has $\sigma_x = 0$, so the formula gives the
# rarest rows of all a weight of zero.
#
# ## Abnormality: how odd is the target?
#
# Let $\sigma_y(D)$ be the same spread for the targets (equation 6). A row's abnormality is its distance from the cell's
# mean target in those units, either plain (the *L1* form) or squared (*L2*; equations 7 and 8,
# {py:func}`~lossbook.weighting.viloss.abnormality`):
#
# $$\gamma_{L1} = \frac{\lVert y - \bar y_D \rVert_1}{\sigma_y(D)}, \quad
# \gamma_{L2} = \frac{\lVert y - \bar y_D \rVert_2^2}{\sigma_y(D)^2}.$$
#
# ```{literalinclude} ../../src/lossbook/weighting/viloss.py
# :pyobject: abnormality
# ```
#
# ## The loss
#
# The weight ({py:func}`~lossbook.weighting.viloss.vi_weights`) multiplies any base loss $\mathcal L$ (equation 9,
# {py:class}`~lossbook.losses.VILoss`):
#
# $$\text{VILoss} = \frac{\mu}{1 + \gamma}\, \mathcal L(\hat y, y).$$
#
# The paper tries four base losses (equations 11 to 14): {py:func}`~lossbook.losses.squared` error (MSE),
# {py:func}`~lossbook.losses.huber`, {py:func}`~lossbook.losses.quartic` error (LQR), and for classification
# {py:func}`~lossbook.losses.binary_cross_entropy` (BCE). The weights depend on the data alone, so they are computed once:

# %%
data = synthetic.synth(dimensions=1, seed=0)
weight = lb.vi_weights(data.x, data.y, divisions=2, as_published=True)

target = torch.tensor(data.y)
prediction = torch.zeros_like(target, requires_grad=True)
lb.VILoss(base=lb.losses.squared)(prediction, target, weight).backward()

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


def weight_ratio(seed):
    rows = synthetic.synth(1, seed)
    is_wrong = (rows.y != synthetic.synth(1, seed, corrupted=0).y)[:, 0]
    weights = lb.vi_weights(rows.x, rows.y, divisions=2, as_published=True)
    return weights[is_wrong].mean() / weights[~is_wrong].mean()


ratio = estimate([weight_ratio(seed) for seed in range(seeds)])
page.say(corrupted_weight=f"{ratio.value:.0%}")
page.track("weight of corrupted rows", ratio)
page.claim(
    "viloss-corrupted-rows",
    "Abnormality gives corrupted rows less weight.",
    verdicts.direction(1 - ratio),
    paper="viloss",
    place="section III-C",
    rule="On Synth-1D (L2, λ = 2), corrupted rows weigh at least 2% less than clean ones on average.",
    evidence=f"They weigh {ratio:.0%} as much.",
)

# %% [markdown]
# ## Choosing λ
#
# Few cells blur the neighbourhoods, and many leave rows alone. The paper takes the $\lambda$ with the largest *localized
# deviation* (equation 15, {py:func}`~lossbook.weighting.viloss.localized_deviation` and
# {py:func}`~lossbook.weighting.viloss.choose_divisions`), which needs no training:
#
# $$LD = \sum_{D \neq \emptyset} \sigma_x(D).$$
#
# Move the slider to see the cells, the weights and the sixth-degree polynomial that minimises the weighted squared error.

# %% tags=["hide-input"]
demo = synthetic.synth(1, 3, spread=spread, corrupted=corrupted)
x, y = demo.x[:, 0], demo.y[:, 0]
line = np.linspace(x.min(), x.max(), 80)
weights = {
    each: lb.vi_weights(x, y, divisions=each, as_published=True) for each in (1, 2, 5, 10, 20, 50, 100)
}
fits = {each: Polynomial.fit(x, y, 6, w=np.sqrt(w))(line) for each, w in weights.items()}
plain, truth = Polynomial.fit(x, y, 6)(line), synthetic.law(line[:, None])[:, 0]
edges = {each: np.linspace(x.min(), x.max(), each + 1) for each in weights}
y_range = [y.min() - 0.03, y.max() + 0.03]

slider = make_subplots(2, 1, shared_xaxes=True, row_heights=[0.68, 0.32], vertical_spacing=0.05)
slider.add_scatter(x=line, y=truth, name="law", line={"color": INK, "dash": "dot"})
slider.add_scatter(x=line, y=plain, name="MSE", line_color=COLOURS["MSE"])
steps = []
for each, w in weights.items():
    marker = {"color": np.where(w > 0, BLUE, VERMILION), "opacity": 0.55}
    walls = {
        "x": edges[each].repeat(3),
        "y": [*y_range, None] * (each + 1),
        "line": {"color": "#DDD", "width": 1},
    }
    look = {"visible": each == 5, "showlegend": False, "hoverinfo": "skip"}
    slider.add_scatter(**walls, mode="lines", **look)
    slider.add_scatter(
        x=x, y=y, mode="markers", marker=marker | {"size": 3 + 5 * np.sqrt(w / w.mean())}, **look
    )
    slider.add_scatter(x=line, y=fits[each], name="VILoss", line_color=BLUE, visible=each == 5)
    slider.add_trace(go.Scatter(x=x, y=w, mode="markers", marker=marker | {"size": 5}, **look), 2, 1)
    visible = [True, True, *np.repeat([other == each for other in weights], 4).tolist()]
    steps.append({"label": str(each), "method": "restyle", "args": ["visible", visible]})
slider.update_layout(
    sliders=[{"steps": steps, "active": 2, "currentvalue": {"prefix": "λ = "}, "pad": {"t": 35}}],
    yaxis={"title": "target y", "range": y_range},
    yaxis2_title="weight",
    xaxis2_title="feature x",
    legend={"orientation": "h", "y": 1.08},
    height=540,
    margin={"l": 50, "r": 15, "t": 30, "b": 10},
)
page.interactive(slider)

figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 4.4), sharex=True, height_ratios=[2, 1])
for (top, bottom), each in zip(panels.T, (1, 10, 100), strict=True):
    w, colours = weights[each], np.where(weights[each] > 0, BLUE, VERMILION)
    top.vlines(edges[each], *y_range, color="#E6E6E6", linewidth=0.6, zorder=0)
    top.scatter(x, y, 4 + 10 * w / w.mean(), colours, alpha=0.5, linewidths=0)
    top.plot(line, truth, ":", color=INK, label="law")
    top.plot(line, plain, color=COLOURS["MSE"], label="MSE")
    top.plot(line, fits[each], color=BLUE, label="VILoss")
    top.set(title=f"λ = {each}, LD = {lb.localized_deviation(x, each):.2f}", ylim=y_range)
    bottom.scatter(x, w, 8, colours, alpha=0.6, linewidths=0)
    bottom.set(xlabel="feature x", ylim=(-0.05 * w.max(), None))
panels[0, 0].set_ylabel("target y")
panels[1, 0].set_ylabel("weight")
figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
page.figure(
    figure,
    "lambda",
    "With one cell, the law's own steep end looks abnormal. With a hundred, the rows there are alone in their "
    "cells and get weight 0 (orange).",
    alt="Three grids over the same points, with the fits above and the weights below.",
    data=pd.DataFrame({"x": x, "y": y} | {f"weight at {each}": w for each, w in weights.items()}),
)
page.expect(weights[1][x.argmax()] < np.median(weights[1]) / 2, "one cell makes the steep end look abnormal")
page.expect(weights[100][x.argmax()] == 0, "a hundred cells leave the steep end's rows alone")

# %% [markdown]
# ## The published form and the safe default
#
# Where the formulas divide by zero we set $\gamma = 0$ if a cell's targets are all equal, and $\mu = 1$ if no cell has
# any spread. With that, `as_published=True` is equation 9 to the letter, and every reproduction in this book uses it.
#
# The library's default differs in two ways. A cell without spread counts as an average one ($\mu = 1$, and left out of
# $\bar\sigma_x$), so no row is dropped. And the weights are scaled to mean 1, so they do not change the step size of
# gradient descent. [The controls](controls.ipynb) show why both matter.
#
# ## Rerun it
#
# ```
# lossbook build viloss/method -p corrupted 0.3
# ```

# %% tags=["remove-cell"]
page.finish()
