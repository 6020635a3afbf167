# %% [markdown]
# # When does log-cosh find the biggest law?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

import lossbook as lb
from lossbook.comparison.intervals import estimate
from lossbook.comparison.plot import draw_estimates
from lossbook.data.branch_sets import parallel
from lossbook.experiments.branches_optimum import optimum
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, SKY, WIDTH, label_panels, legend
from lossbook.report.verdicts import overall, within

one = borrow("branches/one_dimension")  # its data, training function, rules and drawing
Units, train, two, slim, tidy, pick = one.Units, one.train, one.two, one.slim, one.tidy, one.pick

page = Page("branches/optimum", parallel=True)
page.answer("""
    It is sure to do so when three conditions hold. The gap between the laws must be many times the scale of the loss. The
    noise must
    be well below that gap. And one law must have more than half of the rows. All three conditions follow from one equation,
    which predicts a network's fit before the network is trained.
""")

# %% [markdown]
# Log-cosh found the majority's [law](../../book/glossary.md#law) [in one dimension](one_dimension.ipynb), and missed it
# [in two](two_dimensions.ipynb). The paper's abstract states no conditions: on clustered data, it says, the network
# learns the bigger cluster. Here we work out when that is true. The experiments on this page are ours, not the paper's.
#
# ## Where the forces cancel
#
# Fix one input $x$, and leave out the noise for now. The majority, a share $p > 1/2$ of the rows, has the target 0. The other
# rows, a share $q = 1 - p$, have the target $g$. So $g$ is the gap between the laws.
#
# A flexible network can predict any value $c$ at this input. Its error is then $c$ on a majority row, and $c - g$ on a minority
# row. Each row [pulls](losses.ipynb) with the slope $L'$ of its loss, and the best $c$ is where the pulls of the two groups cancel:
#
# $$p\,L'(c) + q\,L'(c - g) = 0.$$
#
# Put in each loss's slope, and solve for $c$. As before, $\delta$ is Huber's threshold and $s$ is the scale of log-cosh. The
# function $\operatorname{artanh}$ is the inverse of $\tanh$.
#
# | Loss | Best prediction $c$ |
# |---|---|
# | [`squared`](#lossbook.losses.squared) | $qg$, the weighted mean |
# | [`absolute`](#lossbook.losses.absolute) | $0$, the median |
# | [`huber`](#lossbook.losses.huber) | the smaller of $qg$ and $\delta q/p$ |
# | [`log_cosh`](#lossbook.losses.log_cosh) | near $qg$ if $g \ll s$; near $s \operatorname{artanh}(q/p)$ if $g \gg s$ |
#
# For log-cosh there is also an exact solution, which holds at any gap. Write $t = \tanh(c/s)$ and $T = \tanh(g/s)$. The identity
#
# $$\tanh(a - b) = \frac{\tanh a - \tanh b}{1 - \tanh a \tanh b}$$
#
# turns the equation above into $pTt^2 - t + qT = 0$. Solving this
# quadratic for $t$ gives
#
# $$c = s \operatorname{artanh} \frac{2qT}{1 + \sqrt{1 - 4pqT^2}}.$$
#
# So the log-cosh fit never quite reaches the majority's law. As the gap grows, the fit settles at an *offset* of
# $s \operatorname{artanh}(q/p)$ from that law. We can ignore this offset only if the gap is many times larger.
#
# We call the best prediction the *optimum*. With noise, or with more than two laws, our function
# [`optimum`](#lossbook.experiments.branches_optimum.optimum) finds it numerically. Do trained networks really end there? We test
# that on the data of [the 1-D chapter](one_dimension.ipynb), with that chapter's function `train`.

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
losses = [["MSE", 1.0], ["MAE", 1.0], ["log-cosh", 1.0], ["log-cosh", 100.0], ["Huber", 50.0]]  # name, scale
scales = [1.0, 30.0, 100.0, 300.0, 1000.0]  # of log-cosh, on the slider
ratios = [0.25, 1.0, 4.0, 20.0, 100.0]  # gap ÷ scale, on the map
noises = [0.05, 0.1, 0.2, 0.4]  # as shares of the gap
small_scale = 0.01  # of log-cosh, as a share of the gap
hidden = [32, 32]  # units in each hidden layer
optimizer = "adam-cosine"  # Adam, with a rate that falls to 0; or "adam", or "sgd"
rate = 0.003
batch = 64
steps = 2000  # smoke: 20

# %% tags=["remove-cell"]
page.parameters(globals())

# %%
training = {"model": lb.models.MLP(hidden), "steps": steps}
training |= {"optimizer": optimizer, "rate": rate, "batch": batch}


def run(name, data, mixtures, rivals, seeds=seeds, drawn=0):
    """A rival is a loss's name and its scale. The curves of `drawn` seeds are kept."""
    units, cache = Units.of(data), slim(page.cache(f"branches {name}"), drawn)
    scaled = {label: lb.losses.named(loss, scale / units.y) for label, (loss, scale) in rivals.items()}
    return tidy(train(data, units, mixtures, scaled, seeds, **training, cache=cache), units)


data = one.data
symbols = {"log-cosh": "s", "Huber": "δ"}
rivals = {f"{loss}, {symbols[loss]} = {s:g}" if loss in symbols else loss: (loss, s) for loss, s in losses}
fits = run("optimum", data, two([0.6]), rivals, drawn=10)

# %% tags=["hide-input"]
x, laws = one.grid(data)[:, 0], data.values(one.grid(data))
lines = len(rivals) // 3 + 1
figure, panels = plt.subplots(lines, 3, figsize=(WIDTH, 2.4 * lines), sharey=True)
misses = []
for axes, (title, (loss, scale)) in zip(panels.flat, rivals.items(), strict=False):
    ideal, fitted = optimum((loss, scale), laws, (0.6, 0.4), data.noise), one.curves(pick(fits, loss=title))
    one.draw_laws(axes, x, laws)
    one.draw_fits(axes, x, fitted, loss)
    axes.plot(x, ideal, "--", color=INK, linewidth=1, label="exact optimum")
    axes.set(title=title, xlabel="x", ylabel="y" * axes.get_subplotspec().is_first_col())
    misses.append(np.linalg.norm(fitted - ideal, axis=1).mean() / np.linalg.norm(laws[0] - laws[1]))
    page.track(f"optimum of {title} at x = 0", ideal[len(x) // 2], 1e-4)
for axes in panels.flat[len(rivals) :]:
    axes.axis("off")
entries = [zip(*axes.get_legend_handles_labels(), strict=True) for axes in panels.flat]
handles = {label: handle for entry in entries for handle, label in entry}
panels.flat[-1].legend(handles.values(), handles, loc="center")
page.figure(
    figure,
    "optimum",
    "At 60/40, the trained networks (solid lines) end on the computed optimum (dashed). Under every loss, their average "
    f"distance from it is at most {max(misses):.3f} of the gap.",
    alt="A panel for each loss, in which the trained curves lie on a dashed theoretical curve between the two laws.",
    data=one.plotted(figure),
)
page.expect(max(misses) < one.ACCURATE, "networks end near the optimum of their loss")

# %% [markdown]
# The networks do end at the optimum. So we can predict a network's fit without training it. And when a fit misses the majority's
# law, as it did in two dimensions, the cause is the loss and not a failure of training.
#
# ## Try it: the share and the scale
#
# Each setting of the sliders shows a trained network. Move the share through 50%, and the fit jumps from one law to the other.
# Then raise the scale $s$, which is 1 in the paper. The jump gets smaller, until the fit simply follows the weighted mean.

# %%
slider_shares = [0.2, 0.4, 0.45, 0.55, 0.6, 0.8]
widths = {f"{s:g}": ("log-cosh", s) for s in scales}
slid = run("slider", data, two(slider_shares), widths, seeds=1, drawn=1)

# %% tags=["hide-input"]
figure, axes = plt.subplots()
one.draw_laws(axes, x, laws)
(mean_line,) = axes.plot(x, laws[0], ":", color=INK, label="weighted mean")
(fit_line,) = axes.plot(x, laws[0], color=COLOURS["log-cosh"], linewidth=2.5, label="log-cosh fit")
label_panels(figure)
legend(figure)
labelled = {f"{share:.0%}": share for share in slider_shares}


def slide(label, width):
    share = labelled[label]
    mean_line.set_ydata([share, 1 - share] @ laws)
    fit_line.set_ydata(one.curves(pick(slid, share=share, loss=width))[0])


page.sliders(
    figure,
    slide,
    {"Rows from Φ₁": list(labelled), "Scale s": list(widths)},
    ["60%", next(iter(widths))],
    "The two laws, their weighted mean, and a log-cosh fit at the chosen share and scale.",
)

figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 3.5), sharey=True)
for axes, share in zip(panels, (0.4, 0.6, 0.8), strict=True):
    one.draw_laws(axes, x, laws)
    for width, shade in zip(widths, plt.cm.Blues(np.linspace(1, 0.4, len(widths))), strict=True):
        axes.plot(x, one.curves(pick(slid, share=share, loss=width))[0], color=shade, label=f"s = {width}")
    axes.plot(x, [share, 1 - share] @ laws, ":", color=INK, linewidth=1, label="weighted mean")
    axes.set_title(f"{share:.0%} Φ₁")
label_panels(figure)
legend(figure)
page.figure(
    figure,
    "scale",
    "As the scale of log-cosh grows towards the gap between the laws, the fit moves from the majority's law to the weighted mean.",
    alt="Three panels in which fits of growing scale move from the majority's law to the dotted mean.",
    data=one.plotted(figure),
)
narrow, wide = (pick(slid, share=0.6, loss=f"{s:g}").position.item() for s in (min(scales), max(scales)))
page.expect(narrow < wide, "a larger scale moves the fit towards the mean")

# %% [markdown]
# ## The gap must be wider than the scale
#
# As before, a fit's [position](../../book/glossary.md#position) is 0 on the majority's law and 1 on the minority's, so it is
# $c/g$. By the exact solution above, the position depends on only two numbers: the majority's share $p$, and the gap divided by
# the scale, $g/s$. So one map, with these two numbers as its axes, covers every mixture of two laws without noise.
#
# To test the map, we train networks on two [`parallel`](#lossbook.data.branch_sets.parallel) waves, whose gap is 1 at every $x$.

# %%
by_ratio = {f"gap ÷ scale = {ratio:g}": ("log-cosh", 1 / ratio) for ratio in ratios}
mapped = run("map", parallel(2), two([0.55, 0.6, 0.7, 0.9]), by_ratio)


# %% tags=["hide-input"]
def closed_form(share, ratio):
    """The optimum of log-cosh as a share of the gap."""
    rest, tanh = 1 - share, np.tanh(ratio)
    return np.arctanh(2 * rest * tanh / (1 + np.sqrt(1 - 4 * share * rest * tanh**2))) / ratio


mapped["ratio"] = mapped.loss.map(dict(zip(by_ratio, ratios, strict=True)))
cells = dict(list(mapped.groupby(["share", "ratio"])))
phase = pd.DataFrame(
    [
        (*cell, fits.position.mean(), *estimate(fits.position).interval(), closed_form(*cell))
        for cell, fits in cells.items()
    ],
    columns=["share", "ratio", "position", "low", "high", "optimum"],
)
gaps, shares = np.meshgrid(np.geomspace(0.12, 400, 200), np.linspace(0.501, 0.97, 200))
figure, axes = plt.subplots(figsize=(WIDTH, 4.4))
colours = {"cmap": "cividis", "vmin": 0, "vmax": 1}
field = axes.pcolormesh(
    gaps, 100 * shares, closed_form(shares, gaps) / (1 - shares), rasterized=True, **colours
)
axes.contour(
    gaps,
    100 * shares,
    closed_form(shares, gaps) / (1 - shares),
    [0.5],
    colors="white",
    linestyles="--",
    linewidths=1,
)
axes.scatter(
    phase.ratio,
    100 * phase.share,
    170,
    phase.position / (1 - phase.share),
    edgecolors="white",
    linewidths=1.5,
    **colours,
)
axes.text(0.35, 80, "learns\nthe mean", ha="center", va="center", color=INK, fontweight="bold")
axes.text(25, 80, "learns the\nmajority's law", ha="center", va="center", color="white", fontweight="bold")
axes.set(xscale="log", xlabel="gap between the laws ÷ scale of the loss", ylabel="majority's share (%)")
axes.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
top = axes.secondary_xaxis("top")
top.set_xticks([1, 256], ["paper, 2-D", "paper, 1-D"])
top.minorticks_off()
axes.minorticks_off()
figure.colorbar(field, label="where the fit ends").set_ticks(
    [0, 0.5, 1], labels=["majority's\nlaw", "halfway", "weighted\nmean"]
)
phase_miss = (phase.position - phase.optimum).abs().max()
page.figure(
    figure,
    "phase",
    "To the left of the dashed line, the fit is nearer to the weighted mean. To the right, it is nearer to the majority's law. "
    "The background colour comes from the formula, and the colour inside each ring from trained networks. Formula and "
    f"networks differ by at most {phase_miss:.3f} of the gap. The marks at the top show the widest gap in each of the paper's "
    "two examples.",
    alt="A map that is yellow for small gaps and dark blue for large ones, with rings of matching colour on it.",
    data=phase,
)
page.expect(phase_miss < 0.03, "the networks match the formula")
for ratio in ratios:
    page.track(f"position at 60/40 and a gap of {ratio:g} scales", estimate(cells[0.6, ratio].position), 0.01)
page.say("""
    So the claim in the paper's abstract holds on the right of the map, and fails on the left. The dashed line bends to the right
    at the bottom: the smaller the majority's lead, the wider the gap that it needs.
""")
page.claim(
    "branches-any-clusters",
    "On clustered data, a log-cosh network learns the bigger cluster rather than the mean.",
    overall({name: one.at_each_share(pick(mapped, loss=name), one.pull, 0.5) for name in by_ratio}),
    paper="branches",
    place="abstract and section 4",
    rule="At each ring of the map, the fit must be nearer to the majority's law than to the weighted mean.",
    evidence="At 60/40, the majority's law has the position 0 and the weighted mean 0.4. "
    + " ".join(
        f"When gap ÷ scale is {ratio:g}, the fit is at {estimate(cells[0.6, ratio].position):.3f}."
        for ratio in ratios
    ),
    cause="Log-cosh acts like squared error for errors below its scale, so it averages two laws that are close together. "
    "[The map](optimum.html#figure-phase) shows that the networks do what the formula predicts.",
    main=True,
)

# %% [markdown]
# ## Noise drags the fit towards the minority
#
# Now add noise, so that the rows of each law form a band. With a small scale, log-cosh learns the median: half of all rows lie
# below the fit, and half above.
#
# Suppose that the minority's band lies wholly above the fit. Then the rows below the fit must all come from the majority. Out of
# 100 rows mixed 60/40, that is 50 of the majority's 60. So the fit runs through the upper part of the majority's band, and not
# through its middle.
#
# In general, a share $1/(2p)$ of the majority's rows lies below the fit. If the noise is Gaussian with standard deviation
# $\sigma$, the fit's offset from the majority's law is therefore
#
# $$c = \sigma\, z\!\left(\frac{1}{2p}\right),$$
#
# where $z(u)$ is the value below which a share $u$ of a standard normal distribution lies. For example, $z(0.5) = 0$.
# More rows or more training do not remove this offset, because the optimum itself has moved.

# %%
sharp = {"log-cosh": ("log-cosh", small_scale)}
noisy = pd.concat(
    run(f"noise {noise:g}", parallel(2, noise), two([0.6, 0.8]), sharp).assign(noise=noise)
    for noise in noises
)

# %% tags=["hide-input"]
figure, axes = plt.subplots()
levels, biases, numbers = np.linspace(0, 1.05 * max(noises), 22), [], []
for (share, fits), colour in zip(noisy.groupby("share"), (COLOURS["log-cosh"], SKY), strict=True):
    values = {noise: estimate(pick(fits, noise=noise).position) for noise in noises}
    ideal = [
        optimum(sharp["log-cosh"], np.array([[0.0], [1.0]]), (share, 1 - share), noise)[0] for noise in levels
    ]
    formula, mixture = levels * norm.ppf(1 / (2 * share)), f"{100 * share:.0f}/{100 - 100 * share:.0f}"
    axes.plot(levels, formula, ":", color=INK, linewidth=1, label="the formula")
    axes.plot(levels, ideal, color=INK, linewidth=1, label="exact optimum")
    draw_estimates(axes, noises, values.values(), color=colour, label=f"networks, {mixture}")
    biases += [abs(value.value - np.interp(noise, levels, ideal)) for noise, value in values.items()]
    numbers += [("networks", share, noise, *value.spread()) for noise, value in values.items()]
    for series, curve in {"the formula": formula, "exact optimum": ideal}.items():
        numbers += [(series, share, *point, None, None) for point in zip(levels, curve, strict=True)]
axes.set(xlabel="standard deviation of the noise ÷ gap", ylabel="position (0 = majority's law)")
legend(figure)
page.figure(
    figure,
    "noise",
    "The fit's offset from the majority's law grows in proportion to the noise, until the two bands overlap. At 60/40, the offset "
    f"is {norm.ppf(1 / 1.2):.2f} times the standard deviation of the noise. The 95% intervals are mostly smaller than the dots.",
    alt="Two rising lines, steeper for 60/40 than for 80/20, with trained networks on them.",
    data=pd.DataFrame(numbers, columns=["series", "share", "noise", "position", "low", "high"]),
)
page.expect(max(biases) < 0.02, "the networks show the offset that noise should cause")
for noise in noises:
    page.track(
        f"position at 60/40 and noise {noise:g}", estimate(pick(noisy, share=0.6, noise=noise).position), 0.01
    )

# %% [markdown]
# ## With three laws, the median need not be on the biggest
#
# By the *biggest* law we mean the one with the most rows. With two laws, the median always lies on the bigger one. With three,
# sort the rows by their targets: the median lies on whichever law the middle row belongs to. That can even be the smallest law.

# %%
three = parallel(3, noise=0.02)
triples = [(0.6, 0.2, 0.2), (0.3, 0.4, 0.3), (0.4, 0.3, 0.3), (0.45, 0.2, 0.35)]
mixtures = {"/".join(f"{100 * share:.0f}" for share in triple): triple for triple in triples}
stacked = run("three laws", three, mixtures, sharp, drawn=5)

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5), sharex=True, sharey=True)
from_biggest, on_median = {}, []
for axes, (mixture, shares) in zip(panels.flat, mixtures.items(), strict=True):
    fits = pick(stacked, share=mixture)
    one.draw_case(axes, three, shares, fits)
    axes.set_title(f"{mixture}, from bottom to top")
    from_biggest[mixture] = estimate((fits.position - np.argmax(shares) / 2).abs())
    on_median.append(abs(fits.position.mean() - np.searchsorted(np.cumsum(shares), 0.5) / 2) < one.ACCURATE)
label_panels(figure)
legend(figure)
page.figure(
    figure,
    "three-laws",
    "The fit follows the law on which the median lies. Each title gives the shares of the three laws. In the two lower panels, "
    "the bottom law has the most rows, yet the network learns the middle one.",
    alt="Four panels of three parallel waves. The fit follows the lowest wave in the first panel and the middle wave in the other three.",
    data=one.plotted(figure),
)
page.expect(all(on_median), "the fit follows the median law")
page.claim(
    "branches-biggest-of-many",
    "Among several laws, log-cosh learns the one with the most rows.",
    overall({mixture: within(off, -np.inf, one.ACCURATE) for mixture, off in from_biggest.items()}),
    paper="branches",
    place="sections 1 and 2.2",
    rule=f"In each of four mixtures of three laws, the fit must lie within {one.ACCURATE} of the biggest law. The bottom and "
    "top laws are 1 apart.",
    evidence="The fit misses the biggest law by "
    + ", ".join(f"{off:.3f} at {mixture}" for mixture, off in from_biggest.items())
    + ".",
    cause="A loss that grows linearly finds the median. The median is sure to lie on the biggest law only if that law has over "
    "half of the rows. In [all four mixtures](optimum.html#figure-three-laws), the fit is where the median is.",
)

# %% [markdown]
# This harms the paper's method less than you might think. The middle law is still one of the true laws, so the method can remove
# its rows and go on, although [that can fail too](../beyond/laws_peeling.ipynb). A tie is worse. If two laws each have half of
# the rows, the median falls into the empty space between them.
#
# ## Exercises
#
# **1.** Two laws are 5 apart and mixed 70/30, without noise. How small must the scale $s$ be for the log-cosh fit to end within
# 0.25 of the majority's law? Use the formula for a wide gap, and check your answer with `optimum`.

# %% tags=["hide-cell", "solution"]
largest = 0.25 / np.arctanh(0.3 / 0.7)
check = optimum(("log-cosh", largest), np.array([[0.0], [5.0]]), (0.7, 0.3))[0]
page.say(f"""
    The offset is $s \\operatorname{{artanh}}(0.3/0.7)$, so $s$ must be at most {largest:.2f}. At that scale, `optimum` gives an
    offset of {check:.3f}.
""")

# %% [markdown]
# **2.** Three laws lie at 0, 1 and 5, with 45%, 10% and 45% of the rows. Which one does absolute error learn? And which, if the
# shares are 55%, 10% and 35%?

# %% tags=["hide-cell", "solution"]
ends = [
    optimum(("MAE", 1.0), np.array([[0.0], [1.0], [5.0]]), shares)[0]
    for shares in ((0.45, 0.1, 0.45), (0.55, 0.1, 0.35))
]
page.say(f"""
    In the first case it learns the law at {ends[0]:.0f}, which has the fewest rows. In the second it learns the law at {ends[1]:.0f}.
    The bottom or top law wins only if it has more than half of the rows, because the other two pull against it together.
""")

# %% [markdown]
# ## Rerun it
#
# Try other losses and scales, and look at the first figure: each network should again end on its dashed optimum. To see how
# soon the networks get there, lower `steps`.
#
# ```
# lossbook build branches/optimum -p losses "[['Huber', 10.0], ['Huber', 200.0]]"
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
