# %% [markdown]
# # When does log-cosh find the biggest law?
#
# When three things hold: a gap several times wider than the scale of the loss, noise well below that gap, and one law
# with more than half of the rows. All three follow from one equation, which tells where a network will end before it
# is trained. The paper has none of the experiments on this page.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
steps = 2000  # training steps of 64 rows; smoke: 20

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm

from lossbook.data.branch_sets import ONE_DIMENSION, parallel
from lossbook.experiments.branches_optimum import SHARP, THREE_LAWS, branches_optimum, optimum
from lossbook.report import branches_figures as draw
from lossbook.report import branches_rules as rules
from lossbook.report.branches_rules import ACCURATE, pick
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, COLOURS, INK, SKY, WIDTH
from lossbook.report.verdicts import overall, within

page = Page("branches/optimum")
run = page.use(branches_optimum(seeds, steps))
page.say(seeds_optimum=run.parameters["seeds"], steps_optimum=f"{run.parameters['steps']:,}")

# %% [markdown]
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
# | {py:func}`~lossbook.losses.squared` | $qg$, the weighted mean |
# | {py:func}`~lossbook.losses.absolute` | $0$, the median |
# | {py:func}`~lossbook.losses.huber` | the smaller of $qg$ and $\delta q/p$ |
# | {py:func}`~lossbook.losses.log_cosh` | near $qg$ if $g \ll s$; near $s \operatorname{artanh}(q/p)$ if $g \gg s$ |
#
# For log-cosh, write $t = \tanh(c/s)$ and $T = \tanh(g/s)$. The subtraction rule for $\tanh$ turns the balance into
# $pTt^2 - t + qT = 0$, so at any gap
#
# $$c = s \operatorname{artanh} \frac{2qT}{1 + \sqrt{1 - 4pqT^2}}.$$
#
# The fit never quite reaches the majority: it stays up to $s \operatorname{artanh}(q/p)$ away, however far off the
# minority is. That offset is negligible only if the gap is much wider.
#
# With noise or more laws, {py:func}`~lossbook.experiments.branches_optimum.optimum` solves the same balance
# numerically. Here it is on the paper's 1-D set, laid over trained networks.

# %% tags=["hide-input"]
x, laws = ONE_DIMENSION.grid()[:, 0], ONE_DIMENSION.values(ONE_DIMENSION.grid())
figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 4.8), sharex=True, sharey=True)
shown, misses = [], {}
for axes, ((loss, scale), curves) in zip(
    panels.flat, run["curves"].groupby(["loss", "scale"], sort=False), strict=False
):
    ideal, fits = optimum((loss, scale), laws, (0.6, 0.4), ONE_DIMENSION.noise), draw.by_seed(curves)
    for law, name, colour in zip(laws, draw.LAW_NAMES, BRANCH_COLOURS, strict=False):
        axes.plot(x, law, color=colour, linewidth=5, alpha=0.35, label=name)
    draw.draw_fits(axes, x, fits, loss)
    axes.plot(x, ideal, "--", color=INK, linewidth=1, label="exact optimum")
    title = loss + {"log-cosh": f", s = {scale:g}", "Huber": f", δ = {scale:g}"}.get(loss, "")
    axes.set(title=title, xlim=(-4.6, 4.6), ylim=(-15, 290))
    misses[title] = estimate(np.linalg.norm(fits - ideal, axis=1) / np.linalg.norm(laws[0] - laws[1]))
    page.track(f"optimum of {title} at x = 0", ideal[len(x) // 2], 1e-4)
    shown.append(curves.assign(x=np.resize(x, len(curves)), optimum=np.resize(ideal, len(curves))))
draw.label_panels(figure)
panels[1, 2].axis("off")
panels[0, 2].set_xlabel("x")
panels[0, 2].tick_params(labelbottom=True)
handles = {
    label: handle
    for axes in panels.flat
    for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
}
panels[1, 2].legend(handles.values(), handles, loc="center")
worst = max(misses.values(), key=lambda miss: miss.value)
page.figure(
    figure,
    "optimum",
    "At 60/40, networks end where the balance of forces says they should. Their distance from the optimum is at most "
    f"{worst:.3f} of the gap.",
    alt="Five panels, one for each loss, in which the trained curves lie on a dashed theoretical curve between the two laws.",
    data=pd.concat(shown),
)
page.expect(worst.value < ACCURATE, "networks end near the optimum of their loss")

# %% [markdown]
# ## The gap must be wider than the scale
#
# Only two numbers enter that formula: the majority's share, and the gap measured in scales, $g/s$. So one map covers
# every data set without noise. To test it, we train networks on two parallel waves, whose gap is the same at every $x$.


# %% tags=["hide-input"]
def closed_form(share, ratio):
    """The optimum of log-cosh as a share of the gap."""
    rest, tanh = 1 - share, np.tanh(ratio)
    return np.arctanh(2 * rest * tanh / (1 + np.sqrt(1 - 4 * share * rest * tanh**2))) / ratio


cells = {(share, 1 / scale): fits for (share, scale), fits in run["phase"].groupby(["share", "scale"])}
phase = pd.DataFrame(
    [
        (*cell, fits.position.mean(), *estimate(fits.position).interval(), closed_form(*cell))
        for cell, fits in cells.items()
    ],
    columns=["share", "ratio", "position", "low", "high", "optimum"],
)
ratios, shares = np.meshgrid(np.geomspace(0.12, 400, 200), np.linspace(0.501, 0.97, 200))
figure, axes = plt.subplots(figsize=(WIDTH, 4.4))
colours = {"cmap": "cividis", "vmin": 0, "vmax": 1}
field = axes.pcolormesh(
    ratios, 100 * shares, closed_form(shares, ratios) / (1 - shares), rasterized=True, **colours
)
axes.contour(
    ratios,
    100 * shares,
    closed_form(shares, ratios) / (1 - shares),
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
axes.set_xticks([0.25, 1, 4, 20, 100], ["0.25", "1", "4", "20", "100"])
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
page.track("position at 60/40 and a gap of 4 scales", estimate(cells[0.6, 4].position), 0.01)
page.claim(
    "branches-any-clusters",
    "On clustered data, a log-cosh network learns the bigger cluster rather than the mean.",
    overall(within(rules.pull(fits), -np.inf, 0.5) for fits in cells.values()),
    paper="branches",
    place="abstract and section 4",
    rule="For majorities of 55% to 90% and gaps of 0.25 to 100 scales, the fit is nearer to the majority's law than to the weighted mean.",
    evidence="At 60/40, where the weighted mean is at 0.4, the position is "
    + ", ".join(f"{estimate(cells[0.6, ratio].position):.3f} at a gap of {ratio}" for ratio in (1, 4, 20))
    + ".",
    cause="Log-cosh is quadratic for errors below its scale, so it averages over narrow gaps. "
    "[The map](optimum.html#figure-phase) tests that against the formula.",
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
# where $z$ is the normal quantile function. At 60/40 that is {glue:text}`bias_sixty:.2f` standard deviations. More rows
# or more training do not remove it, because it is the optimum itself that has moved.

# %% tags=["hide-input"]
figure, axes = plt.subplots()
levels, biases = np.linspace(0, 0.42, 22), []
for (share, fits), colour in zip(run["noise"].groupby("share"), (COLOURS["log-cosh"], SKY), strict=True):
    noises = fits.noise.unique()
    values = [estimate(pick(fits, noise=noise).position) for noise in noises]
    ideal = [optimum(SHARP, np.array([[0.0], [1.0]]), (share, 1 - share), noise)[0] for noise in levels]
    axes.plot(levels, levels * norm.ppf(1 / (2 * share)), ":", color=INK, linewidth=1, label="the formula")
    axes.plot(levels, ideal, color=INK, linewidth=1, label="exact optimum")
    draw.draw_estimates(axes, noises, values, colour, f"networks, {fits.mixture.iloc[0]}")
    biases += [
        abs(value.value - np.interp(noise, levels, ideal))
        for noise, value in zip(noises, values, strict=True)
    ]
axes.set(xlabel="standard deviation of the noise ÷ gap", ylabel="position (0 = majority's law)")
draw.legend(figure)
page.say(bias_sixty=norm.ppf(1 / 1.2))
page.figure(
    figure,
    "noise",
    f"The offset grows in proportion to the noise until the clusters overlap. The scale is {SHARP[1]} of the gap, and "
    "the 95% intervals are mostly smaller than the dots.",
    alt="Two rising lines, steeper for 60/40 than for 80/20, with trained networks on them.",
    data=run["noise"],
)
page.expect(max(biases) < 0.02, "the networks show the offset that noise should cause")
page.track(
    "position at 60/40 and noise 0.1", estimate(pick(run["noise"], share=0.6, noise=0.1).position), 0.01
)

# %% [markdown]
# ## Three laws: the median is not the biggest
#
# With two laws, the median always lies in the bigger one. With three it lies in whichever law holds the middle row, and
# that can be the smallest.

# %% tags=["hide-input"]
three = parallel(3, noise=0.02)
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5), sharex=True, sharey=True)
from_biggest, on_median = {}, []
for axes, shares, (mixture, fits) in zip(
    panels.flat, THREE_LAWS, run["three"].groupby("mixture", sort=False), strict=True
):
    draw.draw_case(axes, three, shares, pick(run["three_curves"], mixture=mixture))
    axes.set_title(f"{mixture}, from bottom to top")
    from_biggest[mixture] = estimate((fits.position - np.argmax(shares) / 2).abs())
    on_median.append(abs(fits.position.mean() - np.searchsorted(np.cumsum(shares), 0.5) / 2) < ACCURATE)
draw.label_panels(figure)
draw.legend(figure)
page.figure(
    figure,
    "three-laws",
    "The fit follows the median law. In the bottom row the lowest law is the biggest, yet the middle one is learnt.",
    alt="Four panels of three parallel waves. The fit follows the lowest wave in the first panel and the middle wave in the other three.",
    data=run["three_curves"].assign(x=np.resize(three.grid(), len(run["three_curves"]))),
)
page.expect(all(on_median), "the fit follows the median law")
page.claim(
    "branches-biggest-of-many",
    "Among several laws, log-cosh learns the one with the most rows.",
    overall(within(off, -np.inf, ACCURATE) for off in from_biggest.values()),
    paper="branches",
    place="sections 1 and 2.2",
    rule=f"In four mixtures of three laws, the fit lies within {ACCURATE} of the biggest, in units of the outer laws' gap.",
    evidence="It is off by "
    + ", ".join(f"{off:.3f} at {mixture}" for mixture, off in from_biggest.items())
    + ".",
    cause="A linear loss finds the median, which is certain to be the biggest law only if that has over half of the rows. "
    "In [all four mixtures](optimum.html#figure-three-laws) the fit is on the median law.",
)

# %% [markdown]
# For the paper's method this is less harmful than it looks: the middle law is still a law, and can be peeled off first.
# The real danger is a tie, such as two equal laws, where the median falls into the empty space between them.
#
# ## Our choices
#
# The parallel laws ({py:func}`~lossbook.data.branch_sets.parallel`) are copies of $\sin(3x)/2$ on $[-1, 1]$, with 5,000
# rows. Network and training are those of [the 1-D chapter](one_dimension.ipynb), for {glue:text}`steps_optimum` steps.
# The 95% intervals are over {glue:text}`seeds_optimum` seeds.
#
# ## Rerun it
#
# Stop early, and see how soon the networks reach their optimum:
#
# ```
# lossbook build branches/optimum -p steps 200
# ```

# %% tags=["remove-cell"]
page.finish()
