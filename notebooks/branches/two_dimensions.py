# %% [markdown]
# # Does log-cosh follow the majority in two dimensions?

# %% tags=["hide-input", "shared"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lossbook as lb
from lossbook.comparison.intervals import estimate
from lossbook.comparison.plot import draw_estimates
from lossbook.data.branch_sets import BranchSet, cubic_sigmoid, quartic_sigmoid
from lossbook.experiments.branches_optimum import optimum
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, LAW_COLOURS, SKY, WIDTH, label_panels, legend
from lossbook.report.verdicts import NOT_REPRODUCED, REPRODUCED, across, within

one = borrow("branches/one_dimension")  # its training function, measures, rules and drawing
Units, train, two, slim, tidy, pick = one.Units, one.train, one.two, one.slim, one.tidy, one.pick

# %% tags=["remove-input"]
page = Page("branches/two_dimensions", parallel=True)

# %% [markdown]
# [In one dimension](one_dimension.ipynb), log-cosh followed the majority. A second feature should change nothing, since the
# [tug of war](losses.ipynb) is played at each input separately. The paper reports just that: even on very noisy data, its
# network learns whichever [law](../../book/glossary.md#law) has 60% of the rows or more.
#
# ## Two surfaces between 0 and 1
#
# The paper's second experiment has two features, $x_1$ and $x_2$, so each law is a surface. Each is a polynomial passed through
# the sigmoid $\sigma(t) = 1/(1 + e^{-t})$, whose values lie between 0 and 1 (equations 13 to 16). The library calls the laws
# [`cubic_sigmoid`](#lossbook.data.branch_sets.cubic_sigmoid) and
# [`quartic_sigmoid`](#lossbook.data.branch_sets.quartic_sigmoid):
#
# $$\Phi_1 = \sigma\big(x_1 x_2 (2x_1 + 2x_2)\big),$$
#
# $$\Phi_2 = \sigma\big(x_1 x_2 (x_1^2 + x_2^2)\big).$$
#
# Because of the sigmoid, these laws are never more than 1 apart. The laws in one dimension were up to 256 apart. This
# difference will turn out to matter.
#
# Of the settings below, only the loss's [scale](../../book/glossary.md#scale) of 1 comes from the paper. The others are our
# primary [reading](../../book/glossary.md#reading).

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
rows = 20000  # training and test rows together; smoke: 200
noise = 0.1  # standard deviation, in units of y
other_noises = [0.2, 0.3]  # tried near the end of the chapter
reach = 2.0  # both features lie between -reach and reach
shares = [0.1, 0.25, 0.4, 0.6, 0.75, 0.9]  # of rows from the first law
scale = 1.0  # the error at which log-cosh turns linear, in units of y
small_scale = 0.01  # the same, for the rescaled loss
scales_between = [0.3, 0.1, 0.03]  # more scales, between those two
losses = ["MSE", "MAE"]  # other losses, tried at 60/40
hidden = [32, 32]  # units in each hidden layer
optimizer = "adam-cosine"  # Adam, with a rate that falls to 0; or "adam", or "sgd"
rate = 0.01
batch = 64
steps = 4000  # smoke: 20

# %% tags=["remove-cell"]
page.parameters(globals())
if not {0.4, 0.6} <= set(shares):
    raise ValueError(f"The paper's figures need the shares 0.4 and 0.6, but shares is {shares}.")

# %% tags=["shared"]
data = BranchSet((cubic_sigmoid, quartic_sigmoid), features=2, reach=reach, noise=noise, rows=rows)
training = {"model": lb.models.MLP(hidden), "steps": steps}
training |= {"optimizer": optimizer, "rate": rate, "batch": batch}

# %% tags=["hide-input"]
grid = one.grid(data)
laws, side = data.values(grid), round(len(grid) ** 0.5)
x1, x2 = grid.T.reshape(2, side, side)
BLUE, TURN = COLOURS["log-cosh"], -38


def space(axes):
    ticks, margin = [-data.reach, 0, data.reach], np.ptp(laws) / 10
    axes.set(xlabel="x₁", ylabel="x₂", zlabel="y", xticks=ticks, yticks=ticks)
    axes.set_zlim(laws.min() - margin, laws.max() + margin)
    axes.locator_params(axis="z", nbins=3)
    axes.tick_params(pad=0)
    axes.zaxis.labelpad = -3
    axes.view_init(elev=18, azim=TURN)
    axes.set_box_aspect((4, 4, 3), zoom=0.85)


def points(series, x, y):
    return pd.DataFrame({"series": series, "x1": x[:, 0], "x2": x[:, 1], "y": y})


even = replace(data, noise=0.0).draw((0.5, 0.5), seed=0)[1]
figure, axes = plt.subplots(figsize=(WIDTH, 4.6), subplot_kw={"projection": "3d"})
axes.scatter(*even.x.T, even.y, s=5, c=np.take(LAW_COLOURS, even.law), linewidths=0, rasterized=True)
for name, colour in zip(one.LAW_NAMES[:2], LAW_COLOURS, strict=False):
    axes.plot([], [], "o", color=colour, label=f"rows of {name}")
space(axes)
legend(figure)
page.figure(
    figure,
    10,
    "A 50/50 mixture without noise. At the back right, the two laws nearly agree. On the left, one is near 0 and the other near 1.",
    alt="Red and orange points on two folded surfaces that cross each other between heights 0 and 1.",
    data=points(np.take(one.LAW_NAMES, even.law), even.x, even.y),
)

# %% [markdown]
# ## The experiment
#
# We compare two versions of [`log_cosh`](#lossbook.losses.log_cosh). One is the loss *as printed* in the paper, with the scale
# $s = 1$. The other is *rescaled*: it has a much smaller $s$. Making $s$ 100 times smaller has the same effect as multiplying $y$
# by 100 before training.
#
# We reuse the function `train` from [the 1-D chapter](one_dimension.ipynb). As in that chapter, the network sees standardised
# data, so we divide each scale by the standard deviation of $y$.

# %%
units = Units.of(data)


def run(name, data, shares, rivals, drawn=0):
    cache = slim(page.cache(f"branches 2-D {name}"), drawn)  # keeps `drawn` seeds' surfaces
    return train(data, units, two(shares), rivals, seeds, **training, cache=cache)


scales = {"as printed": scale, "rescaled": small_scale}
rivals = {name: lb.losses.named("log-cosh", s / units.y) for name, s in scales.items()}
results = run("shares", data, shares, rivals, drawn=3)
fits = tidy(results, units)


# %% tags=["hide-input"]
def position(table, **case):
    """From 0 on the majority's law to 1 on the minority's."""
    return estimate(one.from_majority(pick(table, **case)))


def learnt(loss, share):
    """The fits on the grid, as (seed, x1, x2)."""
    return one.curves(pick(fits, loss=loss, share=share)).reshape(-1, side, side)


def title(loss, share):
    return f"60% from {one.LAW_NAMES[share < 0.5]}\n{loss} (s = {scales.get(loss, scale):g})"


def draw_surfaces(axes, stride=1):
    for law, name, colour in zip(laws, one.LAW_NAMES, LAW_COLOURS, strict=False):
        look = {"color": colour, "alpha": 0.3, "shade": False, "rstride": stride, "cstride": stride}
        axes.plot_surface(x1, x2, law.reshape(side, side), rasterized=True, **look)
        axes.plot(x1[:, 0], x2[:, 0], law[::side], color=colour, linewidth=3, label=name)


PANELS = [(loss, share) for loss in scales for share in (0.6, 0.4)]
IN_SPACE = {"projection": "3d", "computed_zorder": False}
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 7), subplot_kw=IN_SPACE)
shown = [points(name, grid, law).assign(panel="all") for law, name in zip(laws, one.LAW_NAMES, strict=False)]
for axes, (loss, share) in zip(panels.flat, PANELS, strict=True):
    test, fit = data.draw((share, 1 - share), seed=0)[1], learnt(loss, share)[0]
    draw_surfaces(axes)
    series = [points("fit", grid, fit.ravel())]
    for law in (0, 1):
        own = np.flatnonzero(test.law[:500] == law)
        axes.plot(*test.x[own].T, test.y[own], ".", color=LAW_COLOURS[law], markersize=2, alpha=0.6)
        series.append(points(f"rows of {one.LAW_NAMES[law]}", test.x[own], test.y[own]))
    axes.plot(*(values[::2, ::2].ravel() for values in (x1, x2, fit)), ".", color=BLUE, markersize=3)
    axes.plot(x1[:, 0], x2[:, 0], fit[:, 0], "o", color=BLUE, markersize=3.5, label="log-cosh fit")
    axes.set_title(f"({'a' if share > 0.5 else 'b'}) {title(loss, share)}", y=0.95)
    space(axes)
    shown.append(pd.concat(series).assign(panel=title(loss, share).replace("\n", ", ")))
legend(figure)
page.figure(
    figure,
    11,
    "With the loss as printed (top), the blue fit lies between the two surfaces. With the rescaled loss (bottom), it stays close "
    "to the majority's surface, as the paper describes. This is easiest to see along the front edge, which is drawn bold. "
    "The small red and orange dots are noisy test rows.",
    alt="Four 3-D panels with a red and an orange surface. Blue predictions lie between the surfaces in the top row and near one surface in the bottom row.",
    data=pd.concat(shown),
)
printed, rescaled = (position(fits, loss=loss, share=0.6) for loss in scales)
page.track("position as printed at 60/40", printed, 0.01)
page.track("position rescaled at 60/40", rescaled, 0.01)
page.expect(abs(printed.value - 0.4) < 0.05, "the loss as printed learns about the weighted mean")

# %% [markdown]
# Surfaces are hard to read from one side. Use the sliders to turn them, and to switch between the four fits.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(WIDTH, 4.4), subplot_kw=IN_SPACE)
draw_surfaces(axes, stride=2)
(dots,) = axes.plot([], [], [], ".", color=BLUE, markersize=4, label="log-cosh fit")
space(axes)
legend(figure)
cases = {f"{loss}, {share:.0%} Φ₁": learnt(loss, share)[0] for loss, share in PANELS}
angles = {f"{angle}°": angle for angle in range(0, 360, 60)}


def turn(case, angle):
    dots.set_data_3d(*(values[::2, ::2].ravel() for values in (x1, x2, cases[case])))
    axes.view_init(elev=18, azim=TURN + angles[angle])


page.sliders(
    figure,
    turn,
    {"Fit": list(cases), "Angle": list(angles)},
    [next(iter(cases)), "0°"],
    "The two laws as surfaces over x₁ and x₂, with the chosen fit as blue dots, seen from the chosen angle.",
)

# %% [markdown]
# The difference is plainer if we cut through the surfaces: we hold $x_2$ fixed, and plot $y$ against $x_1$ alone.

# %% tags=["hide-input"]
CUT = 4
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5.2), sharex=True, sharey=True)
for axes, (loss, share) in zip(panels.flat, PANELS, strict=True):
    one.draw_laws(axes, x1[:, 0], laws[:, CUT::side])
    one.draw_fits(axes, x1[:, 0], learnt(loss, share)[:, :, CUT], "log-cosh")
    axes.plot(x1[:, 0], [share, 1 - share] @ laws[:, CUT::side], ":", color=INK, label="weighted mean")
    axes.set_title(title(loss, share))
label_panels(figure, x="x₁")
legend(figure)
page.figure(
    figure,
    "cut",
    f"The fits of Figure 11 along x₂ = {x2[0, CUT]:g}".replace("-", "−")
    + ". Thin lines are further seeds. With the loss as printed (top), the fits lie on the weighted mean.",
    alt="Four line plots. In the top row the fit covers the dotted mean; in the bottom row it runs close to the majority's law.",
    data=one.plotted(figure),
)
page.say(f"""
    The top row is not what the paper describes. To put a number on it, we use the fit's
    [position](../../book/glossary.md#position) again. From here on we count it from whichever law has more rows: 0 is on the
    majority's law, and 1 on the minority's. At 60/40, the weighted mean of the laws has the position 0.4.

    With the loss as printed, the fit has the position {printed:.3f}; the brackets hold the 95%
    [interval](../../book/glossary.md#interval). So the network has learnt the mean, which is just what log-cosh was meant to
    avoid. The table shows the same for the other mixtures.
""")
table = {"Φ₁/Φ₂": [f"{100 * share:g}/{100 * (1 - share):.3g}" for share in shares]}
table["Weighted mean"] = [f"{min(share, 1 - share):.2f}" for share in shares]
numbers = []
for loss in rivals:
    table[loss.capitalize()] = []
    for share in shares:
        place = position(fits, loss=loss, share=share)
        distance = estimate(one.off_nearest(pick(fits, loss=loss, share=share)))
        table[loss.capitalize()].append(f"{place:.3f}\ndistance {distance:.3f}")
        numbers.append((loss, share, min(share, 1 - share), *place.spread(), *distance.spread()))
columns = [
    "loss",
    "share",
    "weighted_mean",
    "position",
    "low",
    "high",
    "distance",
    "distance_low",
    "distance_high",
]
page.table(
    pd.DataFrame(table),
    "positions",
    f"The position of the weighted mean and of the two fits, averaged over {seeds} seeds. The second line in a cell is the fit's "
    f"distance from the nearer law, as a share of the gap between the laws. A fit is accurate if that is at most {one.ACCURATE}.",
    data=pd.DataFrame(numbers, columns=columns),
)

# %% [markdown]
# ## The cause: every error is small
#
# Log-cosh is a parabola for errors below about $s$. Here $y$ lies between 0 and 1, and $s = 1$. Hardly any error is larger
# than $s$, so the loss acts like squared error ([MSE](../../book/glossary.md#mse)).
#
# If this explanation is right, two things follow, and we can test both.
#
# 1. As we lower $s$, the log-cosh fit should move from the position of an MSE fit to that of a fit with absolute error
#    ([MAE](../../book/glossary.md#mae)).
# 2. At every $s$, the fit should be close to the *exact optimum*. That is the prediction with the lowest possible mean loss, and
#    it [can be computed](optimum.ipynb) without training any network.

# %%
others = {name: lb.losses.named(name, scale / units.y) for name in losses}  # add yours here
between = {f"s = {s:g}": lb.losses.named("log-cosh", s / units.y) for s in scales_between}
at_sixty = tidy(run("losses", data, [0.6], others | between), units)

# %% tags=["hide-input"]
coarse = laws.reshape(2, side, side)[:, 1::2, 1::2].reshape(2, -1)


def ideal(loss, noise, share=0.6):
    """The position of the exact optimum."""
    gap = coarse[1] - coarse[0]
    return (optimum(loss, coarse, (share, 1 - share), noise) - coarse[0]) @ gap / (gap @ gap)


trained = {s: position(at_sixty, loss=name) for s, name in zip(scales_between, between, strict=True)}
trained |= {scale: printed, small_scale: rescaled}
fine = np.geomspace(min(trained), max(trained), 13)
exact = [ideal(("log-cosh", s), data.noise) for s in fine]
figure, axes = plt.subplots(figsize=(WIDTH, 3.4))
levels = {loss: position(at_sixty, loss=loss) for loss in others}
for loss, level in levels.items():
    axes.axhspan(*level.interval(), color=COLOURS.get(loss, SKY), alpha=0.6, label=f"{loss} networks")
axes.plot(fine, exact, color=INK, linewidth=1, label="exact optimum")
draw_estimates(axes, trained, trained.values(), color=BLUE, label="log-cosh networks")
axes.set(xscale="log", xlabel="scale s of log-cosh (units of y); the paper has 1", ylim=(0, None))
axes.set_ylabel("position (0 = majority's law)")
axes.set_xticks(list(trained), [f"{s:g}" for s in trained])
legend(figure)
numbers = [("log-cosh networks", s, *value.spread()) for s, value in trained.items()]
numbers += [(f"{loss} networks", None, *level.spread()) for loss, level in levels.items()]
numbers += [("exact optimum", s, value, None, None) for s, value in zip(fine, exact, strict=True)]
page.figure(
    figure,
    "units",
    "At 60/40, a small scale puts the log-cosh fit where the MAE fit is, and a scale of 1 puts it where the MSE fit is. At every scale, the "
    "networks are close to the exact optimum.",
    alt="An S-shaped curve rises from the MAE level at the smallest scale to the MSE level at scale 1, with the trained networks on it.",
    data=pd.DataFrame(numbers, columns=["series", "scale", "position", "low", "high"]),
)
predicted = np.interp(np.log(list(trained)), np.log(fine), exact)
page.expect(
    np.abs(predicted - [value.value for value in trained.values()]).max() < 0.03,
    "the networks keep close to the optimum",
)

# %% [markdown]
# The figure confirms both. So the second dimension is not to blame. Nor is our choice of network, since any other network would be
# trained towards the same optimum. The cause is that the values of $y$ are so small.
#
# ## Would a rescaling explain the paper's figure?
#
# Perhaps the authors multiplied $y$ by a large number without saying so. But even the rescaled fit does not quite reach the
# majority's law. Noise spreads the majority's rows into a band, and the minority pulls the fit from the middle of that band
# towards its edge. More noise makes the band wider.
#
# The paper's data may be much noisier than ours: it says that the two groups of rows "cannot be easily distinguished" by eye. So
# we try several levels of noise.

# %%
by_noise = {data.noise: pick(fits, share=0.6)}
for level in sorted({0.0, *other_noises} - {data.noise}):
    tried = rivals if level == 0 else {"rescaled": rivals["rescaled"]}
    by_noise[level] = tidy(run(f"noise {level:g}", replace(data, noise=level), [0.6], tried), units)

# %% tags=["hide-input"]
noises = sorted(by_noise)
figure, panels = plt.subplots(1, len(noises), figsize=(WIDTH, 2.7), sharey=True, squeeze=False)
for axes, level in zip(panels.flat, noises, strict=True):
    sample = replace(data, noise=level).draw((0.6, 0.4), seed=0)[0]
    near = np.abs(sample.x[:, 1] - x2[0, CUT]) < data.reach / 20
    axes.plot(sample.x[near, 0], sample.y[near], ".", color=INK, markersize=2, alpha=0.6, label="rows")
    axes.set_title(f"noise {level:g}")
label_panels(figure, x="x₁")
page.figure(
    figure,
    "noise-levels",
    "The rows that lie near the cut shown earlier, all in one colour, as the network sees them. The more noise, the harder it is to see that there are two laws.",
    alt="Scatter plots in which two thin curves blur into one wide cloud as the noise grows.",
    data=one.plotted(figure),
)

moved = {level: position(by_noise[level], loss="rescaled") for level in noises}
best = {level: ideal(("log-cosh", small_scale), level) for level in noises}
follows = {level: one.follows_majority(pick(by_noise[level], loss="rescaled")) for level in noises}
answers = {REPRODUCED: "yes", NOT_REPRODUCED: "no"}
page.table(
    pd.DataFrame(
        {
            "Noise": [f"{level:g}" for level in noises],
            "Rescaled networks": [f"{moved[level]:.3f}" for level in noises],
            "Exact optimum": [f"{best[level]:.3f}" for level in noises],
            "Nearer to the law than to the mean?": [
                answers.get(follows[level].word, "unclear") for level in noises
            ],
        }
    ),
    "noise-2d",
    "The position of the rescaled fit at 60/40. The majority's law is at 0, and the weighted mean at 0.4.",
    data=pd.DataFrame(
        [(level, *moved[level].spread(), best[level]) for level in noises],
        columns=["noise", "position", "low", "high", "optimum"],
    ),
)
loudest = noises[-1]
page.say(f"""
    Without noise, the rescaled fit is at {moved[0].value:.2f}, almost on the majority's law. With noise {loudest:g} it is at
    {moved[loudest].value:.2f}, which is nearer to the weighted mean than to that law. Once the two groups of rows have merged into
    one cloud, log-cosh can only find the middle of the cloud.

    So a rescaling explains the paper's figure only if the paper's noise was moderate. That seems unlikely: with moderate
    noise we can tell the two groups apart by eye, and the authors say that they could not easily do so.
""")
page.expect(moved[0].value < 0.1, "without noise the rescaled fit is almost on the majority's law")
page.expect(moved[loudest].value > 0.2, "with much noise the rescaled fit is nearer to the mean")
page.answer(f"""
    Not with the loss as the paper prints it. When the laws are mixed 60/40, the log-cosh fit ends {printed.value:.0%} of the way
    from the majority's law to the minority's. That is about where their weighted mean lies. The cause is not the second
    feature, but the small values of the target $y$. If we multiply $y$ by {scale / small_scale:g}, the fit ends only
    {rescaled.value:.0%} of the way to the minority's law. With heavy noise, even that fit ends {moved[loudest].value:.0%} of the way there.
""")

choices = borrow("beyond/choices")
primary = choices.plane
is_primary = (data, training, scales) == (
    primary.data,
    primary.training,
    {"as printed": primary.scale, "rescaled": primary.small_scale},
)
study = choices.plane_study(page.run) if is_primary else None
readings = choices.fitting(study) if is_primary else {}
page.say(
    f"We ran this experiment under [{len(readings)} readings](../beyond/choices.ipynb), and the verdicts below take account of them "
    "all. In their names, “loss on 100 y” means that $y$ was multiplied by 100, as for our rescaled loss."
    if is_primary
    else "The settings were changed, so the verdicts rest on this run alone, without our other readings."
)
page.claim(
    "branches-majority-2d",
    "In two dimensions, log-cosh learns the law that has 60% of the rows or more.",
    across(
        one.follows_majority(pick(fits, loss="as printed")),
        {name: one.follows_majority(rows) for name, rows in readings.items()},
    ),
    paper="branches",
    place="section 3.3.3, Figure 11",
    rule="Whenever one law has 60% of the rows or more, the fit must be nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {printed:.3f} with the loss as printed, and {rescaled:.3f} with the rescaled loss. "
    "The majority's law is at 0, and the weighted mean at 0.4.",
    cause="The claim fails with the loss as printed. The targets lie between 0 and 1, so the errors are small, and log-cosh acts "
    "like squared error. The claim can hold if y was multiplied by a large number, which the paper does not mention. Even then it holds "
    "[only with moderate noise](two_dimensions.html#table-noise-2d).",
    main=True,
)


def unmoved(noisy, clean):
    return within(position(noisy, share=0.6) - position(clean, share=0.6), -0.02, 0.02)


shifts = {
    name: unmoved(rows, clean)
    for name, rows in readings.items()
    if len(clean := study[(study.reading == name) & study.clean])
}
page.claim(
    "branches-noise",
    "Noise in the data does not influence the learnt law.",
    across(unmoved(pick(fits, loss="rescaled"), pick(by_noise[0], loss="rescaled")), shifts),
    paper="branches",
    place="section 3.3.3",
    rule="At 60/40, adding noise must move the position by at most 0.02. We do not try faint noise, because the paper's noise is "
    "not faint. We judge the rescaled loss only. The loss as printed learns the mean and not a law, and symmetric noise "
    "cannot move a mean.",
    evidence=f"Without noise, the position of the rescaled fit is {moved[0]:.3f}. Noise of {data.noise:g} moves it by "
    f"{rescaled - moved[0]:.3f}. With the loss as printed, the same noise moves the fit by "
    f"{printed - position(by_noise[0], loss='as printed'):.3f}.",
    cause="The rescaled loss learns the median of all rows. With noise, that median lies off the centre of the larger cluster, "
    "towards the smaller one. This offset grows with the noise, as [the next chapter](optimum.html#figure-noise) shows.",
)

# %% [markdown]
# The lesson for your own data: log-cosh has a scale even when its formula shows none. Set it well below the gap that you
# expect between the laws. [The next chapter](optimum.ipynb) works out how far below.
#
# ## Exercises
#
# **1.** Under log-cosh, a row with error $r$ pulls with the force $\tanh(r/s)$. Two laws lie at 0 and at 1, mixed 60/40,
# and the fit lies on their weighted mean. How hard does a row of each law pull under the loss as printed, and how hard under
# the rescaled loss? Do the pulls cancel?

# %% tags=["hide-cell", "solution"]
lines = []
for name, s in scales.items():
    near, far = np.tanh(0.4 / s), np.tanh(0.6 / s)
    lines.append(
        f"- {name.capitalize()}: a majority row pulls with the force {near:.2f}, and a minority row with {far:.2f}. Multiply "
        f"each force by its group's share of the rows, and the majority pulls with {0.6 * near:.3f} in all, and the minority with {0.4 * far:.3f}."
    )
page.say(
    "The fit is at 0.4, so it misses a majority row by 0.4 and a minority row by 0.6.\n\n"
    + "\n".join(lines)
    + "\n\nIf the two totals are nearly equal, the fit stays near the mean. If not, it moves towards the majority."
)

# %% [markdown]
# **2.** Would Huber's loss with its usual $\delta = 1$ do better than log-cosh as printed? Guess first, then compute its exact
# optimum with `ideal(("Huber", 1.0), data.noise)`.

# %% tags=["hide-cell", "solution"]
page.say(f"""
    No. Its optimum has the position {ideal(("Huber", 1.0), data.noise):.3f}, against {ideal(("log-cosh", 1.0), data.noise):.3f} for
    log-cosh and 0.4 for the mean. For errors up to $\\delta$, Huber's loss is exactly half the squared error. So it learns the mean
    as long as the errors stay below $\\delta$.
""")

# %% [markdown]
# ## Rerun it
#
# Lower the noise, and look at the cut through the surfaces: the rescaled fit moves closer to the majority's law, while the fit
# with the loss as printed stays where it is. Fewer seeds make the run quicker.
#
# ```
# lossbook build branches/two_dimensions -p noise 0.02 -p seeds 10
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
