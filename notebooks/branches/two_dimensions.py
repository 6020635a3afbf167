# %% [markdown]
# # Does it still work in two dimensions?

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
page = Page("branches/two_dimensions")

# %% [markdown]
# [In one dimension](one_dimension.ipynb), log-cosh followed the majority. A second feature should change nothing, since the
# [tug of war](losses.ipynb) is played at each input separately. The paper reports just that: even on very noisy data, its
# network learns whichever [law](../../book/glossary.md#law) has 60% of the rows or more.
#
# ## Two surfaces between 0 and 1
#
# The paper passes two polynomials through the sigmoid $\sigma(t) = 1/(1 + e^{-t})$. Its equations 13 to 16 are
# [`cubic_sigmoid`](#lossbook.data.branch_sets.cubic_sigmoid) and
# [`quartic_sigmoid`](#lossbook.data.branch_sets.quartic_sigmoid):
#
# $$\Phi_1 = \sigma\big(x_1 x_2 (2x_1 + 2x_2)\big),$$
#
# $$\Phi_2 = \sigma\big(x_1 x_2 (x_1^2 + x_2^2)\big).$$
#
# Because of the sigmoid, these laws are never more than 1 apart. In one dimension they were up to 256 apart. Keep that in
# mind. The paper gives none of the settings below, apart from the scale of 1, so they are our
# [reading](../../book/glossary.md#reading).

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
rows = 20000  # training and test rows together; smoke: 200
noise = 0.1  # standard deviation, in units of y
other_noises = [0.2, 0.3]
reach = 2.0  # both features lie between -reach and reach
shares = [0.1, 0.25, 0.4, 0.6, 0.75, 0.9]  # of the first law
scale = 1.0  # the error at which log-cosh turns linear, in units of y
small_scale = 0.01  # the same, for the rescaled loss
scales_between = [0.3, 0.1, 0.03]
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
    "An even mixture without noise. The laws nearly agree at the back right, and lie at opposite ends of the range on the left.",
    alt="Red and orange points on two folded surfaces that cross each other between heights 0 and 1.",
    data=points(np.take(one.LAW_NAMES, even.law), even.x, even.y),
)

# %% [markdown]
# ## The experiment
#
# We race two versions of [`log_cosh`](#lossbook.losses.log_cosh). One is the paper's equation 9, *as printed*. The other is
# *rescaled*: its scale $s$ is smaller, which is the same as multiplying $y$ by a large number before training.
#
# `train` is the call of `lb.compare` from [the 1-D chapter](one_dimension.ipynb). As there, the network sees standardised
# data, so each scale is divided by the same number as $y$.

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
    "As printed (top), the blue fit floats between the surfaces. Rescaled (bottom), it stays close to the majority's, "
    "as the paper describes. Compare them along the bold front edge. Small red and orange dots are noisy test rows.",
    alt="Four 3-D panels with a red and an orange surface. Blue predictions lie between the surfaces in the top row and near one surface in the bottom row.",
    data=pd.concat(shown),
)
printed, rescaled = (position(fits, loss=loss, share=0.6) for loss in scales)
page.track("position as printed at 60/40", printed, 0.01)
page.track("position rescaled at 60/40", rescaled, 0.01)
page.expect(abs(printed.value - 0.4) < 0.05, "the loss as printed learns about the weighted mean")

# %% [markdown]
# Surfaces are hard to read from one side. Turn them, and switch between the four fits.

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
# A flat cut through the surfaces makes the difference plain.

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
    + ", with more seeds in thin lines. As printed, they lie on the weighted mean.",
    alt="Four line plots. In the top row the fit covers the dotted mean; in the bottom row it runs close to the majority's law.",
    data=one.plotted(figure),
)
page.say(f"""
    This is not what the paper describes. Measure a fit's *position* from 0 on the majority's law to 1 on the minority's. At
    60/40 the weighted mean of the laws lies at 0.4, and the loss as printed ends at {printed:.3f}, with the 95%
    [interval](../../book/glossary.md#interval) in brackets. It has learnt the mean, just what log-cosh was meant to avoid.
    The other shares tell the same story.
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
    f"The position of the fit, over {seeds} seeds. Under it stands its distance from the nearer law, as a share of the gap "
    f"between the laws; up to {one.ACCURATE} we call a fit accurate.",
    data=pd.DataFrame(numbers, columns=columns),
)

# %% [markdown]
# ## The cause: every error is small
#
# Log-cosh is a parabola for errors below about $s$. With $y$ between 0 and 1 and $s = 1$, hardly any error leaves the
# parabola, so the loss acts like squared error ([MSE](../../book/glossary.md#mse)).
#
# We can test this explanation. If it is right, lowering $s$ must carry the fit from where MSE puts it to where absolute error
# ([MAE](../../book/glossary.md#mae)) does. And the fits must follow the *exact optimum*: the prediction of least loss, which
# [can be computed](optimum.ipynb) without any network.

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
    "At 60/40 the scale alone moves log-cosh between MAE and MSE, and the networks keep close to the exact optimum.",
    alt="An S-shaped curve rises from the MAE level at the smallest scale to the MSE level at scale 1, with the trained networks on it.",
    data=pd.DataFrame(numbers, columns=["series", "scale", "position", "low", "high"]),
)
predicted = np.interp(np.log(list(trained)), np.log(fine), exact)
page.expect(
    np.abs(predicted - [value.value for value in trained.values()]).max() < 0.03,
    "the networks keep close to the optimum",
)

# %% [markdown]
# Both hold. So the second dimension is not to blame, and neither is our network: any other would be aiming at
# the same optimum. The cause is the size of $y$.
#
# ## Would a rescaling explain the paper's figure?
#
# Perhaps the authors magnified $y$ without saying so. But even the rescaled fit stops short of the majority's law, because
# the minority pulls it to the inner edge of the majority's noise. And the paper's data may be much noisier than ours: its two
# groups "cannot be easily distinguished" by eye. So we vary the noise.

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
    "The rows near the same cut, without their colours. The more noise, the harder it is to see that there are two laws.",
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
    {moved[loudest].value:.2f}, nearer to the mean again. A rescaling therefore explains the paper's figure only if its noise
    was moderate, which is hard to square with its words. When two groups of rows merge into one cloud, the middle of that cloud is all that such a loss can find.
""")
page.expect(moved[0].value < 0.1, "without noise the rescaled fit is almost on the majority's law")
page.expect(moved[loudest].value > 0.2, "with much noise the rescaled fit is nearer to the mean")
page.answer(f"""
    Not with the loss as printed. At 60/40 the log-cosh fit ends {printed.value:.0%} of the way from the majority's law to
    the minority's, which is about where the mean is. The cause is the small size of $y$, not the second dimension. With $y$
    magnified {scale / small_scale:g} times the fit moves to {rescaled.value:.0%}, but heavy noise pushes it back to
    {moved[loudest].value:.0%}.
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
    f"The verdicts take in [{len(readings)} readings](../beyond/choices.ipynb) of this experiment."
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
    rule="At each share where one law has 60% or more, the fit is nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {printed:.3f} as printed, and {rescaled:.3f} rescaled. The weighted mean is at 0.4.",
    cause="It fails with the loss in the units of y, as printed: targets between 0 and 1 keep log-cosh in its quadratic range. "
    "It holds if y was magnified before training, which the paper does not mention, and then "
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
    rule="At 60/40, adding noise moves the position by at most 0.02. We try only heavy noise, as the paper does. Only the rescaled loss counts: the printed one learns "
    "the mean, which is neither law, and which symmetric noise could not have moved.",
    evidence=f"Noise of {data.noise:g} moves the rescaled fit by {rescaled - moved[0]:.3f}, from {moved[0]:.3f}. It moves the "
    f"printed one by {printed - position(by_noise[0], loss='as printed'):.3f}.",
    cause="The median of a mixture is not the centre of its larger cluster. The offset grows with the noise, as "
    "[the noise experiment](optimum.html#figure-noise) shows.",
)

# %% [markdown]
# The lesson for your own data: log-cosh has a scale even when its formula shows none. Set it well below the gap that you
# expect between the laws. [What each loss learns](optimum.ipynb) works out how far below.
#
# ## Exercises
#
# **1.** Under log-cosh, a row with error $r$ pulls with the force $\tanh(r/s)$. Take a fit that lies on the weighted mean of
# two laws, at 0 and at 1, mixed 60/40. How hard does a row of each law pull, as printed and rescaled? Do the pulls cancel?

# %% tags=["hide-cell", "solution"]
lines = []
for name, s in scales.items():
    near, far = np.tanh(0.4 / s), np.tanh(0.6 / s)
    lines.append(
        f"- {name.capitalize()}, a majority row pulls with {near:.2f} and a minority row with {far:.2f}. Weighted by the "
        f"shares, that is {0.6 * near:.3f} against {0.4 * far:.3f}."
    )
page.say(
    "The errors are 0.4 and 0.6.\n\n"
    + "\n".join(lines)
    + "\n\nWhere the pulls nearly cancel, the fit stays near the mean."
)

# %% [markdown]
# **2.** Would Huber's loss with its usual $\delta = 1$ do better than log-cosh as printed? Guess first, then compute its exact
# optimum with `ideal(("Huber", 1.0), data.noise)`.

# %% tags=["hide-cell", "solution"]
page.say(f"""
    Its optimum lies at {ideal(("Huber", 1.0), data.noise):.3f}, against {ideal(("log-cosh", 1.0), data.noise):.3f} for log-cosh
    and 0.4 for the mean. Up to $\\delta$, Huber's loss *is* half the squared error, so it cannot help while the errors stay
    below that.
""")

# %% [markdown]
# ## Rerun it
#
# Lower the noise, and look at the cut through the surfaces: the rescaled fit closes in on the majority's law, and the printed
# one stays where it is. Fewer seeds make the run quicker.
#
# ```
# lossbook build branches/two_dimensions -p noise 0.02 -p seeds 10
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
