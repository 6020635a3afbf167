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
    When the same input comes with two different targets, a network can give only one prediction, and its loss decides which.
    With squared error it predicts the average, which is far from both targets. With a loss that grows only in proportion
    to the error, it predicts the target that most rows have.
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
# [Moshagen, Adde and Rajgopal (2021)](https://arxiv.org/abs/2101.10427) study tables in which some rows follow one
# formula and the rest another. We call each such formula a [law](../../book/glossary.md#law). Their paper, which we call *the
# branches paper*, proposes to separate the laws simply by choosing the right [loss](../../book/glossary.md#loss). This chapter
# explains the idea and redraws the paper's Figures 1 to 5.
#
# ## A tug of war
#
# Suppose that you record how far a car rolls after braking, but not whether the road was wet. At one speed you then have two
# clusters of distances, one from the law for dry roads and one from the law for wet roads. The wetness is a
# [hidden feature](../../book/glossary.md#hidden-feature): it affects the target, but it is not in your table.
#
# Take ten rows in two such clusters, and look for the single prediction that has the lowest mean loss. We try squared error
# (MSE), absolute error (MAE), and the paper's choice, *log-cosh*, which is a smoothed form of absolute error.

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
    "nearer to the larger cluster than to the mean": [name for name in best if best[name] < mean / 2],
    "nearer to the mean than to the larger cluster": [name for name in best if best[name] >= mean / 2],
}
page.figure(
    figure,
    "tug-of-war",
    f"The stacked dots are the rows: {larger} at 0 and {10 - larger} at {gap:g}. The large dot on each curve marks "
    "the best prediction. "
    + " ".join(f"For {' and '.join(names)} it is {side}." for side, names in sides.items() if names),
    alt="A loss curve for each loss, over two stacks of dots. The MSE minimum lies between the stacks, and the MAE minimum at the taller stack.",
    data=pd.DataFrame({"prediction": guesses} | mean_loss),
)

# %% [markdown]
# Think of training as a tug of war. Each row pulls the prediction towards its own target, with a force equal to the *slope*
# of its loss. Training stops where the forces cancel. Under squared error, a row pulls harder the farther away it is, so a
# few distant rows can balance many near ones. Under absolute error, every row pulls equally hard, so the larger group wins
# outright.
#
# The slope therefore decides what is learnt, and we draw it beside each loss. Below, $r$ is a row's error: its prediction
# minus its target. $L(r)$ is the row's loss, and $L'(r)$ is the slope. The equations and their numbers are the paper's.
#
# We had the paper's text and captions, but not its images. So our figures, here and in the next chapters, are drawn from
# its descriptions.
#
# ## Squared error learns the mean

# %% tags=["hide-input"]
figure, data = loss_and_slope({"MSE": PRINTED["MSE"]}, 100)
page.figure(
    figure,
    1,
    "Squared error. Its slope grows without limit, so the rows with the largest errors pull hardest.",
    alt="A parabola, and beside it a straight rising line.",
    data=data,
)

# %% [markdown]
# Squared error is the paper's equation 6, and [`squared`](#lossbook.losses.squared) in our library:
#
# $$L(r) = r^2, \qquad L'(r) = 2r.$$
#
# The forces cancel when the errors sum to zero. That happens when the prediction is the mean of the targets.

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
# Absolute error is equation 7, and [`absolute`](#lossbook.losses.absolute) in the library:
#
# $$L(r) = |r|, \qquad L'(r) = \operatorname{sign} r.$$
#
# The forces cancel when as many rows lie above the prediction as below it. That happens at the median of the targets.
#
# The drawback is the sharp *corner* at the bottom of the V. The pull does not fade as the prediction nears the target, so
# training steps of a fixed size overshoot the target again and again.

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
    "Huber's loss. The pull grows until the error reaches a threshold δ, and then stays level. We chose these values of δ.",
    alt="Bowls that steepen as delta grows, and their slopes, which rise and then level off at delta.",
    data=data,
)

# %% [markdown]
# Huber's loss is equation 8, and [`huber`](#lossbook.losses.huber) in the library. It is a parabola for errors up to
# $\delta$, and a straight line beyond:
#
# $$L(r) = \begin{cases} r^2/2 & \text{if } |r| \le \delta, \\ \delta |r| - \delta^2/2 & \text{otherwise.} \end{cases}$$

# %% tags=["remove-input"]
page.source(lb.losses.huber)

# %% [markdown]
# With a large $\delta$ all errors are below the threshold, and the loss acts like squared error. With a small $\delta$ it
# acts like absolute error. The paper's equation is right, but its text has these two cases the wrong way round. We list such
# slips in [the errata](../beyond/errata.ipynb).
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
# Log-cosh is the logarithm of the hyperbolic cosine, $\cosh r = (e^r + e^{-r})/2$. Its graph is a V with a *rounded tip*. Our
# [`log_cosh`](#lossbook.losses.log_cosh) adds a number $s$, the *scale*, which sets the width of that tip:
#
# $$L(r) = s \log\cosh\frac{r}{s}, \qquad L'(r) = \tanh\frac{r}{s}.$$
#
# The scale plays the part of Huber's $\delta$. For errors well below $s$, log-cosh acts like squared error. For errors well
# above $s$, it acts like absolute error.
#
# The paper's equation 9 has no $s$, which is the same as choosing $s = 1$. We call that the loss *as printed*. Its tip is
# about a metre wide if the target $y$ is measured in metres, and about a kilometre wide if $y$ is in kilometres. So the units of
# $y$ matter. They will decide the outcome of [the paper's second experiment](two_dimensions.ipynb).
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
    rule="The loss must be within 0.1% of r²/2 at r = 0.01, and within 0.1% of |r| − log 2 at r = 10.",
    evidence=f"The loss divided by its approximation is {near:.5f} at r = 0.01, and {far:.5f} at r = 10.",
)

fine, step = np.linspace(-3, 3, 6000, retstep=True)
slope_jump = {name: np.abs(np.diff(slope(loss, fine))).max() for name, loss in PRINTED.items()}
bend_jump = {name: np.abs(np.diff(slope(loss, fine), 2)).max() / step for name, loss in PRINTED.items()}
page.claim(
    "branches-smoothness",
    "MAE's slope jumps. Huber's slope does not, but its second derivative does. For log-cosh, neither jumps.",
    exact(slope_jump["MAE"] > 0.1 > slope_jump["Huber"] and bend_jump["Huber"] > 0.1 > bend_jump["log-cosh"]),
    paper="branches",
    place="sections 3.1.2 to 3.1.4",
    rule="We step through the errors from −3 to 3, in steps of 0.001. A derivative jumps if it changes by more than 0.1 in one step.",
    evidence=f"In one step, the slope changes by up to {slope_jump['MAE']:.3f} for MAE and {slope_jump['Huber']:.3f} for Huber's loss. "
    f"The second derivative changes by up to {bend_jump['Huber']:.3f} for Huber's loss and {bend_jump['log-cosh']:.3f} for log-cosh. "
    "Huber's second derivative really jumps by 1, but our numerical estimate spreads that jump over two steps.",
)

# %% [markdown]
# ## Side by side
#
# Log-cosh promises the best of both losses. Like absolute error, it makes all distant rows pull equally hard, so the majority
# wins. Like squared error, it lets the pull fade near the target, so training can come to rest.

# %% tags=["hide-input"]
figure, data = loss_and_slope(rivals, 3)
page.figure(
    figure,
    5,
    "Near the target, log-cosh is a parabola like MSE. Far from the target, log-cosh has the same slope as MAE.",
    alt="The three losses and their slopes. MSE rises fastest; the log-cosh slope merges into the MAE slope.",
    data=data,
)

WIDEST = 256.0  # the gap between the paper's 1-D laws at x = 0
place = {
    name: abs(optimum((name, 1.0), np.array([[0.0], [WIDEST]]), (0.6, 0.4))[0]) / WIDEST for name in PRINTED
}
page.claim(
    "branches-minimiser",
    "A loss that grows linearly has its minimum inside a cluster; squared error has it between the clusters.",
    exact(max(place["MAE"], place["Huber"], place["log-cosh"]) < 0.1 < place["MSE"] < 0.9),
    paper="branches",
    place="section 3.1",
    rule=f"We put 60% of the rows in one cluster and 40% in another, {WIDEST:g} apart as in the paper's first example. "
    "A minimum counts as inside a cluster if it is less than a tenth of that gap from the cluster.",
    evidence="The distance from the larger cluster to the minimum, divided by the gap, is "
    + ", ".join(f"{share:.3f} for {name}" for name, share in place.items())
    + ". Huber's loss and log-cosh come this close only if the gap is much wider than δ or s, as [a later chapter](optimum.html) shows.",
)

# %% [markdown]
# ## From a loss to a method
#
# A network plays this tug of war at every input at once. The paper's method follows from that:
#
# 1. Train a network with log-cosh. It should settle on the law that most rows obey.
# 2. Take the rows that lie near the network's curve, and assign them to that law.
# 3. Train a new network on the remaining rows, and repeat until few are left.
#
# The paper's experiments run only the first step. You can [build it yourself](build_it.ipynb), and then see it tested
# [in one dimension](one_dimension.ipynb) and [in two](two_dimensions.ipynb). [A later chapter](../beyond/laws_peeling.ipynb)
# runs all three steps.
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
    Under MSE it moves from {near["MSE"]:.0f} to {far["MSE"]:.0f}. Under MAE it stays at {far["MAE"]:.0f}, and under log-cosh it stays at
    {far["log-cosh"]:.1f}. Under these two losses the four rows were already pulling as hard as they can, so moving them changes nothing.
""")

# %% [markdown]
# **2.** Five rows lie at 0 and five at 10. Which prediction is best under absolute error?

# %% tags=["hide-cell", "solution"]
tied = [value(PRINTED["MAE"], [guess, guess - 10]).mean() for guess in (0, 3, 10)]
page.say(f"""
    All predictions from 0 to 10 are equally good. The mean loss is {tied[0]:g} if you predict 0, {tied[1]:g} if you predict 3, and
    {tied[2]:g} if you predict 10. The pulls cancel everywhere between the clusters. So when two laws have equally many rows,
    which we call a *tie*, nothing draws a network to either of them.
""")

# %% [markdown]
# **3.** Six rows lie at 0 and four at 10, and the loss is Huber's with $\delta = 1$. Work out by hand where the pulls cancel.
# Why does the prediction not reach 0?

# %% tags=["hide-cell", "solution"]
page.say(f"""
    Call the prediction $c$. Each of the four far rows pulls with the full force of 1. Each of the six near rows pulls with a
    force equal to its error, which is $c$. The pulls cancel when $6c = 4$, so $c$ is {near["Huber"]:.3f}. The prediction cannot
    reach 0, because there the near rows would not pull at all. This small offset comes from rounding the corner.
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
