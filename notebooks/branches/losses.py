# %% [markdown]
# # How can a loss pick one law out of two?

# %% tags=["hide-input"]
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

import lossbook as lb
from lossbook.experiments.branches_optimum import optimum
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, LAW_COLOURS, SKY, WIDTH, legend
from lossbook.report.verdicts import exact

page = Page("branches/losses")
page.answer("""
    When the same input comes with two different outputs, a network can give only one answer, and its loss decides which.
    Squared error answers with the average, which no row of the data is near. A loss that grows only linearly answers with
    the majority.
""")
PRINTED = {name: lb.losses.named(name) for name in ("MSE", "MAE", "Huber", "log-cosh")}


def value(loss, errors):
    errors = np.asarray(errors, dtype=float)
    return loss(torch.tensor(errors), torch.zeros(errors.shape)).numpy()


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
            axes.plot(errors, data[f"{name} {title}"], color=colours.get(name, SKY), linewidth=2, label=name)
        axes.set(xlabel="prediction (the target is 0)", ylabel=title)
    if len(named) > 1:
        legend(figure)
    return figure, pd.DataFrame(data)


for name, loss in PRINTED.items():
    for error in (-30.0, 0.5, 3.0):
        page.track(f"{name} at {error:g}", value(loss, [error])[0], 1e-9)

# %% [markdown]
# [Moshagen, Adde and Rajgopal (2021)](https://arxiv.org/abs/2101.10427) propose to separate rows that obey different laws,
# simply by choosing the right [loss](../../book/glossary.md#loss). This chapter explains their idea and redraws their
# Figures 1 to 5.
#
# ## A tug of war
#
# Suppose that you record how far a car rolls after braking, but not whether the road was wet. At one speed you then have two
# clusters of distances. They come from two [laws](../../book/glossary.md#law), kept apart by a
# [hidden feature](../../book/glossary.md#hidden-feature). Take ten rows in two such clusters, and look for the one prediction
# with the least mean loss.

# %% tags=["parameters"]
majority = 0.6  # the larger cluster's share of the ten rows
gap = 10.0  # the distance between the two clusters
losses = ["MSE", "MAE", "log-cosh"]
scale = 1.0  # the error at which log-cosh turns linear
deltas = [0.5, 1.0, 3.0, 10.0]  # Huber's thresholds in Figure 3

# %% tags=["remove-cell"]
page.parameters(globals())
if not 0.55 < majority < 0.95 or gap <= 0:
    raise ValueError(f"majority must be from 0.6 to 0.9 and gap positive, but they are {majority} and {gap}")

# %%
larger = round(10 * majority)
targets = torch.tensor([0.0] * larger + [gap] * (10 - larger), dtype=torch.float64)
rivals = {name: lb.losses.named(name, scale) for name in losses}  # add your own loss here

guesses = torch.linspace(-0.2 * gap, 1.2 * gap, 1401, dtype=torch.float64)
every_pair = torch.meshgrid(guesses, targets, indexing="ij")
mean_loss = {name: loss(*every_pair).mean(dim=1) for name, loss in rivals.items()}
best = {name: guesses[curve.argmin()].item() for name, curve in mean_loss.items()}

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, len(rivals), figsize=(WIDTH, 2.9), squeeze=False)
for axes, (name, curve) in zip(panels.flat, mean_loss.items(), strict=True):
    colour, top = COLOURS.get(name, SKY), curve.max().item()
    axes.plot(guesses, curve, color=colour, linewidth=2)
    axes.plot(best[name], curve.min(), "o", color=colour, markersize=9)
    for place, count, colour in zip((0, gap), (larger, 10 - larger), LAW_COLOURS, strict=False):
        axes.scatter([place] * count, top * (0.03 + 0.05 * np.arange(count)), 22, colour)
    axes.set(
        title=f"{name}: best at {round(best[name], 6):z.2g}",
        xlabel="prediction",
        ylim=(0, top),
    )
panels[0, 0].set_ylabel("mean loss")
mean = targets.mean().item()
sides = {
    "nearer to the larger cluster": [name for name in best if best[name] < mean / 2],
    "nearer to the mean of all rows": [name for name in best if best[name] >= mean / 2],
}
page.figure(
    figure,
    "tug-of-war",
    f"The stacked dots are the rows: {larger} at 0 and {10 - larger} at {gap:g}. The best prediction is "
    + ", and ".join(f"{side} for {' and '.join(names)}" for side, names in sides.items() if names)
    + ". MSE is squared error, and MAE is absolute error.",
    alt="A loss curve for each loss, over two stacks of dots. The MSE minimum lies between the stacks, and the MAE minimum at the taller stack.",
    data=pd.DataFrame({"prediction": guesses} | mean_loss),
)

# %% [markdown]
# Each row pulls the prediction towards itself, with a force equal to the *slope* of its loss, and training stops
# where the forces cancel. Under squared error a row pulls harder the farther away it is, so a distant minority can
# balance a near majority. Under absolute error every row pulls equally hard, so the larger group wins outright.
#
# That makes the slope the thing to watch, and we draw it beside each of the paper's curves. Below, $r$ is a row's
# error: prediction minus target. The equations are the paper's, written for one row. We had the paper's text and
# captions but not its images, so our figures follow the words, here and in the next chapters.
#
# ## Squared error learns the mean

# %% tags=["hide-input"]
figure, data = loss_and_slope({"MSE": PRINTED["MSE"]}, 100)
page.figure(
    figure,
    1,
    "Squared error. Its slope grows without limit, so far rows pull hardest.",
    alt="A parabola, and beside it a straight rising line.",
    data=data,
)

# %% [markdown]
# Equation 6 is [`squared`](#lossbook.losses.squared):
#
# $$L(r) = r^2, \qquad L'(r) = 2r.$$
#
# The forces cancel when the errors sum to zero, which is at the mean.

# %% tags=["remove-input"]
page.source(lb.losses.squared)

# %% [markdown]
# ## Absolute error learns the median

# %% tags=["hide-input"]
figure, data = loss_and_slope({"MAE": PRINTED["MAE"]}, 100)
page.figure(
    figure,
    2,
    "Absolute error. Every row pulls equally hard, and the pull reverses abruptly at the target.",
    alt="A V shape, and beside it a step from minus one to one.",
    data=data,
)

# %% [markdown]
# Equation 7 is [`absolute`](#lossbook.losses.absolute):
#
# $$L(r) = |r|, \qquad L'(r) = \operatorname{sign} r.$$
#
# The forces cancel when as many rows lie above the prediction as below it, which is at the median. The price is the
# corner: the pull does not fade near the target, so steps of a fixed size overshoot it again and again.

# %% tags=["remove-input"]
page.source(lb.losses.absolute)

# %% [markdown]
# ## Huber's loss rounds the corner

# %% tags=["hide-input"]
hubers = {f"δ = {delta:g}": partial(lb.losses.huber, delta=delta) for delta in deltas}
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
# Equation 8 is [`huber`](#lossbook.losses.huber), a parabola with straight arms:
#
# $$L(r) = \begin{cases} r^2/2 & \text{if } |r| \le \delta, \\ \delta |r| - \delta^2/2 & \text{otherwise.} \end{cases}$$

# %% tags=["remove-input"]
page.source(lb.losses.huber)

# %% [markdown]
# With a large $\delta$ every error falls on the parabola, and the loss acts like squared error. With a small $\delta$ it acts
# like absolute error. The paper's text has these two limits the wrong way round, a slip that is listed in
# [the errata](../beyond/errata.ipynb). Its equation is right.
#
# ## Log-cosh does the same, smoothly

# %% tags=["hide-input"]
figure, data = loss_and_slope({"log-cosh": PRINTED["log-cosh"]}, 10)
page.figure(
    figure,
    4,
    "Log-cosh. The pull levels off once the error is well above 1, and fades smoothly to nothing at the target.",
    alt="A V with a rounded tip, and beside it a smooth S from minus one to one.",
    data=data,
)

# %% [markdown]
# Equation 9, the paper's choice, is [`log_cosh`](#lossbook.losses.log_cosh) with $s = 1$:
#
# $$L(r) = s \log\cosh\frac{r}{s}, \qquad L'(r) = \tanh\frac{r}{s}.$$
#
# The *scale* $s$ is our addition. It plays the part of Huber's $\delta$: errors well below $s$ count as under squared
# error, and errors well above it as under absolute error. Leaving it out does not remove the choice. It sets $s$ to
# one unit of whatever $y$ is measured in, which decides the outcome [in two dimensions](two_dimensions.ipynb).
#
# The paper makes two claims about these formulas. Click on a claim to see how we judged it.

# %% tags=["remove-input"]
page.source(lb.losses.log_cosh)

# %% tags=["hide-input"]
near = value(PRINTED["log-cosh"], [0.01])[0] / (0.01**2 / 2)
far = value(PRINTED["log-cosh"], [10.0])[0] / (10 - np.log(2))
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
slope_jump = {name: np.abs(np.diff(slope(loss, fine))).max() for name, loss in PRINTED.items()}
bend_jump = {name: np.abs(np.diff(slope(loss, fine), 2)).max() / step for name, loss in PRINTED.items()}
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
#
# Log-cosh promises the best of both: the level pull of absolute error, which lets the majority win, and the soft landing of
# squared error.

# %% tags=["hide-input"]
figure, data = loss_and_slope(rivals, 3)
page.figure(
    figure,
    5,
    "Near the target, log-cosh is a parabola like MSE. Far from it, it runs parallel to MAE and pulls just as hard.",
    alt="The three losses and their slopes. MSE rises fastest; the log-cosh slope merges into the MAE slope.",
    data=data,
)

WIDEST = 256.0  # the gap between the paper's 1-D laws at x = 0
place = {
    name: abs(optimum((name, 1.0), np.array([[0.0], [WIDEST]]), (0.6, 0.4))[0]) / WIDEST for name in PRINTED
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
    + ". For Huber's loss and log-cosh this needs a gap well above their scale, as [a later chapter](optimum.html) shows.",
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
# The paper's experiments run only the first step. You can [build it yourself](build_it.ipynb), and then see it tested
# [in one dimension](one_dimension.ipynb) and [in two](two_dimensions.ipynb). [A later chapter](../beyond/laws_peeling.ipynb)
# runs the whole loop.
#
# ## Exercises
#
# **1.** Six rows lie at 0 and four at 10. Move the four out to 1,000. Where does the best prediction go under each loss?

# %% tags=["hide-cell", "solution"]
near, far = (
    {name: optimum(loss, np.array([[0.0], [place]]), (0.6, 0.4))[0] for name, loss in PRINTED.items()}
    for place in (10.0, 1000.0)
)
page.say(f"""
    Under MSE it moves from {near["MSE"]:.0f} to {far["MSE"]:.0f}. Under MAE it stays at {far["MAE"]:.0f}, and under log-cosh at
    {far["log-cosh"]:.1f}. The four rows were already pulling as hard as they can, so more distance gains them nothing.
""")

# %% [markdown]
# **2.** Five rows lie at 0 and five at 10. Which prediction is best under absolute error?

# %% tags=["hide-cell", "solution"]
tied = [value(PRINTED["MAE"], [guess, guess - 10]).mean() for guess in (0, 3, 10)]
page.say(f"""
    All from 0 to 10 are equally good: the mean loss is {tied[0]:g} at 0, {tied[1]:g} at 3 and {tied[2]:g} at 10. The pulls
    cancel everywhere between the clusters. At a tie, then, nothing draws a network to either law.
""")

# %% [markdown]
# **3.** Six rows lie at 0 and four at 10, and the loss is Huber's with $\delta = 1$. Balance the pulls by hand. Why does the
# prediction not reach 0?

# %% tags=["hide-cell", "solution"]
page.say(f"""
    Each far row pulls with the full force of 1. Each near row pulls with a force equal to its error, which is the prediction
    $c$. So $6c = 4$, and $c$ is {near["Huber"]:.3f}. At 0 the near rows would not pull at all. That small offset is the price
    of a rounded corner.
""")

# %% [markdown]
# ## Rerun it
#
# Bring the clusters close together, and watch the best log-cosh prediction in the first figure slide to the mean:
#
# ```
# lossbook build branches/losses -p gap 1
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
