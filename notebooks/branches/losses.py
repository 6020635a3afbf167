# %% [markdown]
# # How can a loss pick one law out of two?
#
# When the same input comes with two different outputs, a network can give only one answer, and its loss decides
# which. Squared error answers with the average, which no row of the data is near. A loss that grows only linearly
# answers with the majority. {cite:t}`moshagen2021` build on that to separate laws that a hidden feature has mixed.
# This chapter explains the idea and redraws their Figures 1 to 5.

# %% tags=["parameters", "hide-input"]
majority = 0.6  # the larger cluster's share of the ten rows in the first figure
gap = 10.0  # the distance between the two clusters in the first figure
deltas = [0.5, 1.0, 3.0, 10.0]  # Huber's thresholds in Figure 3

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from lossbook import losses
from lossbook.experiments.branches_fit import loss_of
from lossbook.experiments.branches_optimum import optimum
from lossbook.report.branches_figures import legend
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, COLOURS, WIDTH
from lossbook.report.verdicts import exact

page = Page("branches/losses")
LOSSES = {name: loss_of((name, 1.0)) for name in ("MSE", "MAE", "Huber", "log-cosh")}


def value(loss, errors):
    errors = np.asarray(errors, dtype=float)
    return loss(errors, np.zeros_like(errors)).numpy()


def slope(loss, errors):
    errors = torch.tensor(errors, requires_grad=True)
    return torch.autograd.grad(loss(errors, torch.zeros_like(errors)).sum(), errors)[0].numpy()


def loss_and_slope(named, reach, colours=COLOURS):
    """Each loss beside its slope, for a target of 0."""
    errors = np.linspace(-reach, reach, 400)
    figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.0 if len(named) > 1 else 2.6))
    data = {"prediction": errors}
    for axes, (title, measure) in zip(panels, {"loss": value, "slope": slope}.items(), strict=True):
        for name, loss in named.items():
            data[f"{name} {title}"] = measure(loss, errors)
            axes.plot(errors, data[f"{name} {title}"], color=colours[name], linewidth=2, label=name)
        axes.set(xlabel="prediction (the target is 0)", ylabel=title)
    if len(named) > 1:
        legend(figure)
    return figure, pd.DataFrame(data)


for name, loss in LOSSES.items():
    for error in (-30.0, 0.5, 3.0):
        page.track(f"{name} at {error:g}", value(loss, [error])[0], 1e-9)

# %% [markdown]
# ## A tug of war
#
# Suppose that you record how far a car rolls after braking, but not whether the road was wet. At one speed you then
# have two clusters of distances: two *laws*, or *branches*, kept apart by a *hidden feature*. Take
# {glue:text}`rows_here` rows at 0 and {glue:text}`rows_there` at {glue:text}`gap:g`, and look for the one
# prediction with the least mean loss.

# %% tags=["hide-input"]
if not 0.55 < majority < 0.95 or gap <= 0:
    raise ValueError(f"majority must be from 0.6 to 0.9 and gap positive, but they are {majority} and {gap}")
rows_here, rows_there = counts = np.array([round(10 * majority), 10 - round(10 * majority)])
shares, clusters = counts / 10, np.array([0.0, gap])
guesses = np.linspace(-0.2 * gap, 1.2 * gap, 281)
figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 2.9))
best, landscape = {}, {"prediction": guesses}
for axes, name in zip(panels, ("MSE", "MAE", "log-cosh"), strict=True):
    best[name] = optimum((name, 1.0), clusters[:, None], shares)[0]
    landscape[name] = value(LOSSES[name], guesses[:, None] - clusters) @ shares
    axes.plot(guesses, landscape[name], color=COLOURS[name], linewidth=2)
    least = value(LOSSES[name], best[name] - clusters) @ shares
    axes.plot(best[name], least, "o", color=COLOURS[name], markersize=9)
    top = landscape[name].max()
    for place, count, colour in zip(clusters, counts, BRANCH_COLOURS, strict=False):
        axes.scatter([place] * count, top * (0.03 + 0.05 * np.arange(count)), 22, colour)
    axes.set(title=f"{name}: best at {abs(best[name]):.1f}", xlabel="prediction", ylim=(0, top))
panels[0].set_ylabel("mean loss")
page.say(rows_here=rows_here, rows_there=rows_there, gap=gap)
page.expect(
    max(best["MAE"], best["log-cosh"]) < best["MSE"] / 2, "MAE and log-cosh stay by the larger cluster"
)
page.figure(
    figure,
    "tug-of-war",
    "Squared error (MSE) is least between the clusters; absolute error (MAE) and log-cosh are least at or near "
    "the larger one. The stacked dots are the rows.",
    alt="Three loss curves over two stacks of dots. The MSE minimum lies between the stacks, the other two at the taller stack.",
    data=pd.DataFrame(landscape),
)

# %% [markdown]
# Each row pulls the prediction towards itself, with a force equal to the *slope* of its loss, and training stops
# where the forces cancel. Under squared error a row pulls harder the farther away it is, so a distant minority can
# balance a near majority. Under absolute error every row pulls equally hard, so the larger group wins outright.
#
# That makes the slope the thing to watch, and we draw it beside each of the paper's curves. Below, $r$ is a row's
# error: prediction minus target. The equations are the paper's, written for one row. Our figures follow its text and
# captions, here and in the next chapters.
#
# ## Squared error learns the mean

# %% tags=["hide-input"]
figure, data = loss_and_slope({"MSE": LOSSES["MSE"]}, 100)
page.figure(
    figure,
    1,
    "Squared error. Its slope grows without limit, so far rows pull hardest.",
    alt="A parabola, and beside it a straight rising line.",
    data=data,
)

# %% [markdown]
# Equation 6 is {py:func}`lossbook.losses.squared`:
#
# $$L(r) = r^2, \qquad L'(r) = 2r.$$
#
# The forces cancel when the errors sum to zero, which is at the mean.
#
# ```{literalinclude} ../../src/lossbook/losses.py
# :pyobject: squared
# ```
#
# ## Absolute error learns the median

# %% tags=["hide-input"]
figure, data = loss_and_slope({"MAE": LOSSES["MAE"]}, 100)
page.figure(
    figure,
    2,
    "Absolute error. Every row pulls equally hard, and the pull reverses abruptly at the target.",
    alt="A V shape, and beside it a step from minus one to one.",
    data=data,
)

# %% [markdown]
# Equation 7 is {py:func}`lossbook.losses.absolute`:
#
# $$L(r) = |r|, \qquad L'(r) = \operatorname{sign} r.$$
#
# The forces cancel when as many rows lie above the prediction as below it, which is at the median. The price is the
# corner: the pull does not fade near the target, so steps of a fixed size overshoot it again and again.
#
# ```{literalinclude} ../../src/lossbook/losses.py
# :pyobject: absolute
# ```
#
# ## Huber's loss rounds the corner

# %% tags=["hide-input"]
hubers = {f"δ = {delta:g}": partial(losses.huber, delta=delta) for delta in deltas}
shades = dict(zip(hubers, plt.cm.RdPu(np.linspace(0.35, 0.95, len(hubers))), strict=True))
figure, data = loss_and_slope(hubers, 10, shades)
page.figure(
    figure,
    3,
    "Huber's loss. The pull grows with the error up to δ and then stays level. The values of δ are ours.",
    alt="Bowls that steepen as delta grows, and their slopes, which rise and then level off at delta.",
    data=data,
)

# %% [markdown]
# Equation 8 is {py:func}`lossbook.losses.huber`, a parabola with straight arms:
#
# $$L(r) = \begin{cases} r^2/2 & \text{if } |r| \le \delta, \\ \delta |r| - \delta^2/2 & \text{otherwise.} \end{cases}$$
#
# ```{literalinclude} ../../src/lossbook/losses.py
# :pyobject: huber
# ```

# %% tags=["hide-input"]
errors = np.geomspace(0.1, 10, 50)


def power(delta):
    """The p in loss ~ error^p: 1 for absolute error and 2 for squared error."""
    return np.polyfit(np.log(errors), np.log(value(partial(losses.huber, delta=delta), errors)), 1)[0]


small, large = power(1e-6), power(1e6)
page.claim(
    "branches-huber-limits",
    "Huber's loss tends to squared error as δ shrinks, and to absolute error as δ grows.",
    exact(abs(small - 2) < 0.01 and abs(large - 1) < 0.01),
    paper="branches",
    place="section 3.1.3",
    rule="For errors r from 0.1 to 10, the loss grows as r to the power 2 when δ = 10⁻⁶, and to the power 1 when δ = 10⁶, within 0.01.",
    evidence=f"The power is {small:.2f} at δ = 10⁻⁶ and {large:.2f} at δ = 10⁶.",
    cause="The sentence has the two limits swapped: the same test passes with them exchanged. Equation 8 is right, "
    "and nothing else in the paper depends on the slip.",
)
page.expect(abs(small - 1) < 0.01 and abs(large - 2) < 0.01, "Huber's limits hold once they are exchanged")

# %% [markdown]
# ## Log-cosh does the same, smoothly

# %% tags=["hide-input"]
figure, data = loss_and_slope({"log-cosh": LOSSES["log-cosh"]}, 10)
page.figure(
    figure,
    4,
    "Log-cosh. The pull levels off once the error is well above 1, and fades smoothly to nothing at the target.",
    alt="A V with a rounded tip, and beside it a smooth S from minus one to one.",
    data=data,
)

# %% [markdown]
# Equation 9, the paper's choice, is {py:func}`lossbook.losses.log_cosh` with $s = 1$:
#
# $$L(r) = s \log\cosh\frac{r}{s}, \qquad L'(r) = \tanh\frac{r}{s}.$$
#
# The *scale* $s$ is our addition. It plays the part of Huber's $\delta$: errors well below $s$ count as under squared
# error, and errors well above it as under absolute error. Leaving it out does not remove the choice. It sets $s$ to
# one unit of whatever $y$ is measured in, which decides the outcome [in two dimensions](two_dimensions.ipynb).
#
# ```{literalinclude} ../../src/lossbook/losses.py
# :pyobject: log_cosh
# ```

# %% tags=["hide-input"]
near = value(LOSSES["log-cosh"], [0.01])[0] / (0.01**2 / 2)
far = value(LOSSES["log-cosh"], [10.0])[0] / (10 - np.log(2))
page.claim(
    "branches-log-cosh-limits",
    "Log-cosh is about r²/2 for small errors r, and about |r| − log 2 for large ones.",
    exact(abs(near - 1) < 1e-3 and abs(far - 1) < 1e-3),
    paper="branches",
    place="section 3.1.4",
    rule="The loss is within 0.1% of the first form at r = 0.01, and of the second at r = 10.",
    evidence=f"The ratios are {near:.5f} and {far:.5f}.",
)

fine, step = np.linspace(-3, 3, 6000, retstep=True)
slope_jump = {name: np.abs(np.diff(slope(loss, fine))).max() for name, loss in LOSSES.items()}
bend_jump = {name: np.abs(np.diff(slope(loss, fine), 2)).max() / step for name, loss in LOSSES.items()}
page.claim(
    "branches-smoothness",
    "MAE's slope jumps, Huber's does not, and of the three only log-cosh is twice differentiable everywhere.",
    exact(slope_jump["MAE"] > 0.1 > slope_jump["Huber"] and bend_jump["Huber"] > 0.1 > bend_jump["log-cosh"]),
    paper="branches",
    place="sections 3.1.2 to 3.1.4",
    rule="A derivative jumps if it changes by more than 0.1 between errors 0.001 apart, somewhere in [−3, 3].",
    evidence=f"The slope changes by up to {slope_jump['MAE']:.3f} for MAE and {slope_jump['Huber']:.3f} for Huber; "
    f"the second derivative by up to {bend_jump['Huber']:.3f} for Huber and {bend_jump['log-cosh']:.3f} for log-cosh.",
)

# %% [markdown]
# ## Side by side

# %% tags=["hide-input"]
figure, data = loss_and_slope({name: LOSSES[name] for name in ("MSE", "MAE", "log-cosh")}, 3)
page.figure(
    figure,
    5,
    "Near the target, log-cosh is a parabola like MSE. Far from it, it runs parallel to MAE and pulls just as hard.",
    alt="The three losses and their slopes. MSE rises fastest; the log-cosh slope merges into the MAE slope.",
    data=data,
)

WIDEST = 256.0  # the gap between the paper's 1-D laws at x = 0
place = {
    name: abs(optimum((name, 1.0), np.array([[0.0], [WIDEST]]), (0.6, 0.4))[0]) / WIDEST for name in LOSSES
}
page.claim(
    "branches-minimiser",
    "A loss that grows linearly is least inside a cluster; a quadratic loss is least between the clusters.",
    exact(max(place["MAE"], place["Huber"], place["log-cosh"]) < 0.1 < place["MSE"] < 0.9),
    paper="branches",
    place="section 3.1",
    rule=f"For clusters of 60% and 40% that are {WIDEST:g} apart, as in the paper's 1-D example, "
    "inside means within a tenth of the gap.",
    evidence="The minimum lies this share of the gap from the larger cluster: "
    + ", ".join(f"{name} {share:.3f}" for name, share in place.items())
    + ".",
)

# %% [markdown]
# ## From a loss to a method
#
# A network plays this tug of war at every input at once. The paper's method follows from that:
#
# 1. Train a network with log-cosh. It should settle on the law that most rows obey.
# 2. Assign the rows near its curve to that law.
# 3. Train a new network on the remaining rows, and repeat until few are left.
#
# The paper's experiments run the first step, [in one dimension](one_dimension.ipynb) and
# [in two](two_dimensions.ipynb), and so do the next chapters. The whole loop is
# {py:class}`~lossbook.branches.regressor.BranchRegressor` with `method="peel"`.
#
# ## Rerun it
#
# Bring the clusters close together, and watch the best log-cosh prediction in the first figure slide to the mean:
#
# ```
# lossbook build branches/losses -p gap 1
# ```

# %% tags=["remove-cell"]
page.finish()
