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

page = Page("branches/optimum")
page.answer("""
    When three things hold: the gap between the laws is several times the scale of the loss, the noise is well below that
    gap, and one law has more than half of the rows. All three follow from one equation, which tells where a network will
    end before it is trained.
""")

# %% [markdown]
# Log-cosh found the majority's [law](../../book/glossary.md#law) [in one dimension](one_dimension.ipynb), and missed it
# [in two](two_dimensions.ipynb). The paper's abstract makes no such distinction: on clustered data, it says, the network
# learns the bigger cluster. Here we work out when that is true. The paper has none of the experiments on this page.
#
# ## Where the forces cancel
#
# Fix one input $x$. A share $p > 1/2$ of the rows lies at 0, and the rest, $q = 1 - p$, lies a gap $g$ away. A flexible
# network is free to predict any value $c$ there, and the best one balances [the pulls](losses.ipynb) of both groups:
#
# $$p\,L'(c) + q\,L'(c - g) = 0.$$
#
# Put in each loss's slope and solve for $c$:
#
# | Loss | Best prediction $c$ |
# |---|---|
# | [`squared`](#lossbook.losses.squared) | $qg$, the weighted mean |
# | [`absolute`](#lossbook.losses.absolute) | $0$, the median |
# | [`huber`](#lossbook.losses.huber) | the smaller of $qg$ and $\delta q/p$ |
# | [`log_cosh`](#lossbook.losses.log_cosh) | near $qg$ if $g \ll s$; near $s \operatorname{artanh}(q/p)$ if $g \gg s$ |
#
# For log-cosh, write $t = \tanh(c/s)$ and $T = \tanh(g/s)$. The subtraction rule for $\tanh$ turns the balance into
# $pTt^2 - t + qT = 0$, so at any gap
#
# $$c = s \operatorname{artanh} \frac{2qT}{1 + \sqrt{1 - 4pqT^2}}.$$
#
# The fit never quite reaches the majority: it stays up to $s \operatorname{artanh}(q/p)$ away, however far off the
# minority is. That offset is negligible only if the gap is much wider.
#
# With noise or more laws, [`optimum`](#lossbook.experiments.branches_optimum.optimum) solves the same balance
# numerically. Do trained networks really end there? We try it on the paper's 1-D set. `train` is the call of `lb.compare`
# from [the 1-D chapter](one_dimension.ipynb).

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
losses = [["MSE", 1.0], ["MAE", 1.0], ["log-cosh", 1.0], ["log-cosh", 100.0], ["Huber", 50.0]]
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
    "At 60/40, networks end where the balance of forces says they should. For each loss, their mean distance from the "
    f"optimum is at most {max(misses):.3f} of the gap.",
    alt="A panel for each loss, in which the trained curves lie on a dashed theoretical curve between the two laws.",
    data=one.plotted(figure),
)
page.expect(max(misses) < one.ACCURATE, "networks end near the optimum of their loss")

# %% [markdown]
# They do. So we can predict a network's fit without training it, and a surprising fit is no accident of training.
#
# ## Try it: the share and the scale
#
# Each position of the sliders is a trained network. Move the share through 50%, and the fit jumps. Then raise the scale $s$,
# which is 1 in the paper, and the jump melts into the weighted mean.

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
    "As the scale of log-cosh grows towards the gap between the laws, the fit leaves the majority for the weighted mean.",
    alt="Three panels in which fits of growing scale move from the majority's law to the dotted mean.",
    data=one.plotted(figure),
)
narrow, wide = (pick(slid, share=0.6, loss=f"{s:g}").position.item() for s in (min(scales), max(scales)))
page.expect(narrow < wide, "a larger scale moves the fit towards the mean")

# %% [markdown]
# ## The gap must be wider than the scale
#
# Only two numbers enter that formula: the majority's share, and the gap measured in scales, $g/s$. So one map covers
# every data set without noise. To test it, we train networks on two [`parallel`](#lossbook.data.branch_sets.parallel) waves,
# whose gap is 1 at every $x$. As before, a fit's *position* runs from 0 on the majority's law to 1 on the minority's.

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
figure.colorbar(field, label="0 = majority's law, 1 = weighted mean", ticks=[0, 0.5, 1])
phase_miss = (phase.position - phase.optimum).abs().max()
page.figure(
    figure,
    "phase",
    "Log-cosh has two regimes, split by the dashed line, and the paper's examples (marked at their widest gaps) fall on opposite sides. The "
    f"background is the formula, and each ring is filled with the result of trained networks. They differ by at most {phase_miss:.3f} of the gap.",
    alt="A map that is yellow for small gaps and dark blue for large ones, with rings of matching colour on it.",
    data=phase,
)
page.expect(phase_miss < 0.03, "the networks match the formula")
for ratio in ratios:
    page.track(f"position at 60/40 and a gap of {ratio:g} scales", estimate(cells[0.6, ratio].position), 0.01)
page.say("""
    So the paper's general claim holds on the right of the map, and fails on the left. A narrow majority needs a wider gap
    than a large one.
""")
page.claim(
    "branches-any-clusters",
    "On clustered data, a log-cosh network learns the bigger cluster rather than the mean.",
    overall({name: one.at_each_share(pick(mapped, loss=name), one.pull, 0.5) for name in by_ratio}),
    paper="branches",
    place="abstract and section 4",
    rule="At each ring of the map, the fit is nearer to the majority's law than to the weighted mean.",
    evidence="At 60/40, where the weighted mean is at 0.4, the position is "
    + ", ".join(
        f"{estimate(cells[0.6, ratio].position):.3f} when gap ÷ scale is {ratio:g}" for ratio in ratios
    )
    + ".",
    cause="Log-cosh is quadratic for errors below its scale, so it averages over narrow gaps. "
    "[The map](optimum.html#figure-phase) tests that against the formula.",
    main=True,
)

# %% [markdown]
# ## Noise drags the fit towards the minority
#
# With a small scale, log-cosh learns the median of all rows. If the whole minority lies above the fit, then the half of
# the rows below it must all come from the majority. That is a share $1/(2p)$ of the majority, which is more than half.
# For Gaussian noise of standard deviation $\sigma$, the fit is therefore off by
#
# $$c = \sigma\, z\!\left(\frac{1}{2p}\right),$$
#
# where $z(u)$ is the value below which a share $u$ of a standard normal distribution lies. More rows or more training do not
# remove this offset, because it is the optimum itself that has moved.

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
    f"The offset grows in proportion to the noise until the clusters overlap. At 60/40 it is {norm.ppf(1 / 1.2):.2f} standard "
    "deviations. The 95% intervals are mostly smaller than the dots.",
    alt="Two rising lines, steeper for 60/40 than for 80/20, with trained networks on them.",
    data=pd.DataFrame(numbers, columns=["series", "share", "noise", "position", "low", "high"]),
)
page.expect(max(biases) < 0.02, "the networks show the offset that noise should cause")
for noise in noises:
    page.track(
        f"position at 60/40 and noise {noise:g}", estimate(pick(noisy, share=0.6, noise=noise).position), 0.01
    )

# %% [markdown]
# ## Three laws: the median is not the biggest
#
# With two laws, the median always lies in the bigger one. With three it lies in whichever law holds the middle row, and
# that can be the smallest.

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
    "The fit follows the median law. In the bottom row the lowest law is the biggest, yet the middle one is learnt.",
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
    rule=f"In four mixtures of three laws, the fit lies within {one.ACCURATE} of the biggest, in units of the outer laws' gap.",
    evidence="It is off by "
    + ", ".join(f"{off:.3f} at {mixture}" for mixture, off in from_biggest.items())
    + ".",
    cause="A linear loss finds the median, which is certain to be the biggest law only if that has over half of the rows. "
    "In [all four mixtures](optimum.html#figure-three-laws) the fit is on the median law.",
)

# %% [markdown]
# For the paper's method this is less harmful than it looks: the middle law is still a law, although
# [peeling it off](../beyond/laws_peeling.ipynb) can fail. Worse is a tie, such as two equal laws, where the median falls into the empty space between them.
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
    It ends at {ends[0]:.0f} in the first case, on the smallest law, and at {ends[1]:.0f} in the second. An outer law wins only with more than
    half of the rows, because the other two pull against it together.
""")

# %% [markdown]
# ## Rerun it
#
# Try other losses and scales, and look at the first figure: each network should again end on its dashed optimum. To see how
# soon they get there, lower `steps`.
#
# ```
# lossbook build branches/optimum -p losses "[['Huber', 10.0], ['Huber', 200.0]]"
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
