# %% [markdown]
# # Does it still work in two dimensions?
#
# Not with the loss as printed. At 60/40 the log-cosh fit lies {glue:text}`printed_2d` of the way from the majority's
# law to the minority's, which is where the weighted mean is. The cause is the units of $y$, not the second dimension:
# shrink the scale of the loss a hundredfold, and the fit moves to {glue:text}`rescaled_2d`, close to the majority's law.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
steps = 4000  # training steps of 64 rows; smoke: 20
rows = 20000  # training and test rows together; smoke: 200
noise = 0.1  # standard deviation, in units of y
reach = 2.0  # both features lie in [-reach, reach]

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lossbook.data.branch_sets import TWO_DIMENSIONS
from lossbook.experiments.branches_optimum import optimum
from lossbook.experiments.branches_paper import RESCALED, SCALES_2D, branches_two_dimensions
from lossbook.report import branches_figures as draw
from lossbook.report import branches_rules as rules
from lossbook.report.branches_rules import ACCURATE, pick
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, COLOURS, INK, WIDTH
from lossbook.report.verdicts import NOT_REPRODUCED, REPRODUCED, overall, within

page = Page("branches/two_dimensions")
run = page.use(branches_two_dimensions(seeds, steps, rows, noise, reach))
used, fits = run.parameters, run["fits"]
data = replace(TWO_DIMENSIONS, rows=used["rows"], noise=used["noise"], reach=used["reach"])
grid, laws = data.grid(), data.values(data.grid())
side = round(len(grid) ** 0.5)
x1, x2 = grid.T.reshape(2, side, side)
SMALL, BLUE = RESCALED[1], COLOURS["log-cosh"]
LOSSES = {1.0: "as printed (s = 1)", SMALL: f"rescaled (s = {SMALL})"}
PANELS = [(scale, share) for scale in LOSSES for share in (0.6, 0.4)]


def position(table, **case):
    return estimate(rules.from_majority(pick(table, **case)))


def learnt(scale, share):
    """The fits on the grid, as (seed, x1, x2)."""
    return draw.by_seed(pick(run["curves"], scale=scale, share=share)).reshape(-1, side, side)


def leader(share):
    return f"60% from {draw.LAW_NAMES[share < 0.5]}"


def space(axes):
    ticks = [-data.reach, 0, data.reach]
    axes.set(
        xlabel="x₁", ylabel="x₂", zlabel="y", xticks=ticks, yticks=ticks, zticks=[0, 0.5, 1], zlim=(-0.1, 1.1)
    )
    axes.tick_params(pad=0)
    axes.zaxis.labelpad = -3
    axes.view_init(elev=18, azim=-38)
    axes.set_box_aspect((4, 4, 3), zoom=0.85)


printed, rescaled = (position(fits, scale=scale, share=0.6) for scale in LOSSES)
page.say(
    printed_2d=f"{printed.value:.2f}",
    rescaled_2d=f"{rescaled.value:.2f}",
    seeds_2d=used["seeds"],
    steps_2d=f"{used['steps']:,}",
    rows_2d=f"{used['rows']:,}",
    noise_2d=used["noise"],
    reach_2d=used["reach"],
)
page.track("position as printed at 60/40", printed, 0.01)
page.track("position rescaled at 60/40", rescaled, 0.01)
page.expect(abs(printed.value - 0.4) < 0.05, "the loss as printed learns about the weighted mean")

# %% [markdown]
# ## Two surfaces between 0 and 1
#
# The paper passes two polynomials through the sigmoid $\sigma(t) = 1/(1 + e^{-t})$. Its equations 13 to 16 are
# {py:func}`~lossbook.data.branch_sets.cubic_sigmoid` and {py:func}`~lossbook.data.branch_sets.quartic_sigmoid`:
#
# $$\Phi_1 = \sigma\big(x_1 x_2 (2x_1 + 2x_2)\big),$$
#
# $$\Phi_2 = \sigma\big(x_1 x_2 (x_1^2 + x_2^2)\big).$$
#
# Because of the sigmoid, the laws are never more than 1 apart. [In one dimension](one_dimension.ipynb) they were up to
# 256 apart.

# %% tags=["hide-input"]
clean = replace(data, noise=0).draw((0.5, 0.5), seed=0)[1]
figure, axes = plt.subplots(figsize=(WIDTH, 4.6), subplot_kw={"projection": "3d"})
axes.scatter(*clean.x.T, clean.y, s=5, c=np.take(BRANCH_COLOURS, clean.law), linewidths=0, rasterized=True)
for name, colour in zip(draw.LAW_NAMES[:2], BRANCH_COLOURS, strict=False):
    axes.plot([], [], "o", color=colour, label=f"rows of {name}")
space(axes)
draw.legend(figure)
page.figure(
    figure,
    10,
    "An even mixture without noise. The laws nearly agree at the back right, and lie at opposite ends of the range on the left.",
    alt="Red and orange points on two folded surfaces that cross each other between heights 0 and 1.",
    data=pd.DataFrame({"x1": clean.x[:, 0], "x2": clean.x[:, 1], "y": clean.y, "law": clean.law + 1}),
)

# %% [markdown]
# ## What the network learns
#
# The top row below uses equation 9 as printed. The bottom row changes one thing, the scale $s$ of
# {py:func}`~lossbook.losses.log_cosh`, which is the same as measuring $y$ in percent.

# %% tags=["hide-input"]
figure, panels = plt.subplots(
    2, 2, figsize=(WIDTH, 7), subplot_kw={"projection": "3d", "computed_zorder": False}
)
for axes, (scale, share) in zip(panels.flat, PANELS, strict=True):
    test = data.draw((share, 1 - share), seed=0)[1]
    for index, (law, name) in enumerate(zip(laws, draw.LAW_NAMES, strict=False)):
        colour, own = BRANCH_COLOURS[index], np.flatnonzero(test.law[:500] == index)
        axes.plot_surface(
            x1, x2, law.reshape(side, side), color=colour, alpha=0.3, shade=False, rasterized=True
        )
        axes.plot(*test.x[own].T, test.y[own], ".", color=colour, markersize=2, alpha=0.6)
        axes.plot(x1[:, 0], x2[:, 0], law[::side], color=colour, linewidth=3, label=name)
    fit = learnt(scale, share)[0]
    axes.plot(
        x1[::2, ::2].ravel(), x2[::2, ::2].ravel(), fit[::2, ::2].ravel(), ".", color=BLUE, markersize=3
    )
    axes.plot(x1[:, 0], x2[:, 0], fit[:, 0], "o", color=BLUE, markersize=3.5, label="log-cosh fit")
    axes.set_title(f"({'a' if share > 0.5 else 'b'}) {leader(share)}\n{LOSSES[scale]}", y=0.95)
    space(axes)
draw.legend(figure)
shown = pick(run["curves"], seed=0)
page.figure(
    figure,
    11,
    "As printed (top), the blue fit floats between the surfaces. Rescaled (bottom), it stays close to the majority's, "
    "as the paper describes. Compare them along the bold front edge. Small red and orange dots are noisy test rows.",
    alt="Four 3-D panels with a red and an orange surface. Blue predictions lie between the surfaces in the top row and near one surface in the bottom row.",
    data=shown.assign(x1=np.resize(grid[:, 0], len(shown)), x2=np.resize(grid[:, 1], len(shown))),
)

# %% [markdown]
# Drag to turn the surfaces, and use the slider to change the fit.

# %% tags=["hide-input"]
traces = [
    go.Surface(
        x=x1[:, 0],
        y=x2[0],
        z=law.reshape(side, side).T.round(3),
        name=name,
        colorscale=[[0, colour], [1, colour]],
        opacity=0.6,
        showscale=False,
        showlegend=True,
    )
    for law, name, colour in zip(laws, draw.LAW_NAMES, BRANCH_COLOURS, strict=False)
]
heights = [learnt(*panel)[0].ravel().tolist() for panel in PANELS]
traces.append(
    go.Scatter3d(
        x=grid[:, 0],
        y=grid[:, 1],
        z=heights[0],
        mode="markers",
        marker={"size": 2, "color": BLUE},
        name="fit",
    )
)
choices = [
    {"label": f"{leader(share)}, s = {scale:g}", "method": "restyle", "args": [{"z": [z]}, [2]]}
    for (scale, share), z in zip(PANELS, heights, strict=True)
]
layout = {
    "sliders": [
        {
            "steps": choices,
            "font": {"color": "rgba(0,0,0,0)"},
            "currentvalue": {"font": {"color": INK}},
            "x": 0.05,
            "len": 0.9,
        }
    ],
    "scene": {
        "xaxis": {"title": "x₁", "nticks": 3},
        "yaxis": {"title": "x₂", "nticks": 3},
        "zaxis": {"title": "y", "range": [-0.15, 1.15]},
        "aspectratio": {"x": 1, "y": 1, "z": 0.75},
        "camera_eye": {"x": 1.4, "y": -1.85, "z": 0.6},
    },
    "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    "height": 500,
    "margin": {"l": 0, "r": 0, "t": 30, "b": 70},
}
page.interactive(go.Figure(traces, layout))

# %% [markdown]
# A flat cut through the surfaces makes the difference plain.

# %% tags=["hide-input"]
CUT = 4
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5), sharex=True, sharey=True)
cut_laws, cuts = laws[:, CUT::side], []
for axes, (scale, share) in zip(panels.flat, PANELS, strict=True):
    for law, name, colour in zip(cut_laws, draw.LAW_NAMES, BRANCH_COLOURS, strict=False):
        axes.plot(x1[:, 0], law, color=colour, linewidth=4, alpha=0.6, label=name)
    draw.draw_fits(axes, x1[:, 0], learnt(scale, share)[:, :, CUT], "log-cosh")
    axes.plot(x1[:, 0], [share, 1 - share] @ cut_laws, ":", color=INK, label="weighted mean")
    axes.set_title(f"{leader(share)}, {LOSSES[scale]}")
    cuts.append(
        pd.DataFrame({"scale": scale, "share": share, "x1": x1[:, 0], "fit": learnt(scale, share)[0, :, CUT]})
    )
draw.label_panels(figure, x="x₁")
draw.legend(figure)
page.figure(
    figure,
    "cut",
    f"The fits of Figure 11 along x₂ = {x2[0, CUT]:g}, with more seeds in thin lines. As printed, they lie on the weighted mean.".replace(
        "-", "−"
    ),
    alt="Four line plots. In the top row the fit covers the dotted mean; in the bottom row it runs close to the majority's law.",
    data=pd.concat(cuts),
)

shares = fits.share.unique()
page.table(
    pd.DataFrame(
        {
            "Φ₁/Φ₂": fits.mixture.unique(),
            "Weighted mean": [f"{min(share, 1 - share):.2f}" for share in shares],
        }
        | {
            name.capitalize(): [
                f"{position(fits, scale=scale, share=share):.3f}\n"
                f"distance {rules.off_nearest(pick(fits, scale=scale, share=share)):.3f}"
                for share in shares
            ]
            for scale, name in LOSSES.items()
        }
    ),
    "positions",
    f"Position of the fit, from 0 on the majority's law to 1 on the minority's, with 95% intervals over {used['seeds']} "
    f"seeds. The distance from the nearer law is in units of the gap; up to {ACCURATE} we call a fit accurate.",
    data=fits,
)

# %% [markdown]
# ## The cause: every error is small
#
# Log-cosh is a parabola for errors below about $s$. With $y$ between 0 and 1 and $s = 1$, hardly any error leaves the
# parabola, so the loss *is* squared error for all practical purposes. If that is the cause, then lowering $s$ must
# carry the fit from where MSE puts it to where MAE does, along a curve that [can be computed](optimum.ipynb) without
# any network.

# %% tags=["hide-input"]
at_sixty = pd.concat([pick(fits, share=0.6), run["others"]])
trained = [position(at_sixty, loss="log-cosh", scale=scale) for scale in SCALES_2D]
coarse, scales = laws.reshape(2, side, side)[:, 1::2, 1::2].reshape(2, -1), np.geomspace(0.01, 1, 13)
gap = coarse[1] - coarse[0]
ideal = [
    (optimum(("log-cosh", scale), coarse, (0.6, 0.4), data.noise) - coarse[0]) @ gap / (gap @ gap)
    for scale in scales
]
figure, axes = plt.subplots(figsize=(WIDTH, 3.4))
for loss in ("MSE", "MAE"):
    level = position(at_sixty, loss=loss)
    axes.axhspan(*level.interval(), color=COLOURS[loss], alpha=0.6, label=f"{loss} networks")
axes.plot(scales, ideal, color=INK, linewidth=1, label="exact optimum")
draw.draw_estimates(axes, SCALES_2D, trained, BLUE, "log-cosh networks")
axes.set(
    xscale="log",
    xlabel="scale s of log-cosh (units of y); the paper has 1",
    ylabel="position (0 = majority's law)",
    ylim=(0, 0.45),
)
axes.set_xticks(SCALES_2D, [f"{scale:g}" for scale in SCALES_2D])
draw.legend(figure)
page.figure(
    figure,
    "units",
    "At 60/40 the scale alone moves log-cosh between MAE and MSE, and the networks keep close to the exact optimum. "
    "More training would therefore not change the top row of Figure 11.",
    alt="An S-shaped curve rises from the MAE level at scale 0.01 to the MSE level at scale 1, with the trained networks on it.",
    data=at_sixty,
)
predicted = np.interp(np.log(SCALES_2D), np.log(scales), ideal)
page.expect(
    np.abs(predicted - [value.value for value in trained]).max() < 0.03,
    "the networks keep close to the optimum",
)

as_printed, with_scale = (rules.follows_majority(pick(fits, scale=scale)) for scale in LOSSES)
page.claim(
    "branches-majority-2d",
    "In two dimensions, log-cosh learns the law that has 60% of the rows or more.",
    as_printed,
    paper="branches",
    place="section 3.3.3, Figure 11",
    rule="With 60, 75 or 90% of either law, the fit is nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {printed:.3f}. The weighted mean is at 0.4, and MSE ends at "
    f"{position(at_sixty, loss='MSE'):.3f}.",
    cause="Targets between 0 and 1 keep equation 9 in its quadratic range. In the "
    f"[sweep over scales](two_dimensions.html#figure-units), s = {SMALL} gives {rescaled:.3f}, and the verdict is then "
    f"“{with_scale.word}”. A rescaling of y that the paper does not mention would explain its figure.",
)
page.expect(
    as_printed.word == NOT_REPRODUCED and with_scale.word == REPRODUCED,
    "only the rescaled loss follows the majority",
)

# %% [markdown]
# ## What remains is noise
#
# Even the rescaled fit stops short of the majority's law. The minority pulls it towards the near edge of the majority's
# noise, and without noise the offset nearly vanishes.

# %% tags=["hide-input"]
quiet = {scale: position(run["clean"], scale=scale) for scale in LOSSES}
shifts = [noisy - quiet[scale] for noisy, scale in zip((printed, rescaled), LOSSES, strict=True)]
page.claim(
    "branches-noise",
    "Noise in the data does not influence the learnt law.",
    overall(within(shift, -0.02, 0.02) for shift in shifts),
    paper="branches",
    place="section 3.3.3",
    rule="At 60/40, adding noise moves the position by at most 0.02, both as printed and rescaled.",
    evidence=f"Noise moves it by {shifts[0]:.3f} as printed, where the fit is on neither law. Rescaled, it moves by "
    f"{shifts[1]:.3f}, from {quiet[SMALL]:.3f} without noise.",
    cause="The median of a mixture is not the centre of its larger cluster. The offset grows with the noise, as "
    "[the noise experiment](optimum.html#figure-noise) shows.",
)
page.expect(quiet[SMALL].value < rescaled.value / 3, "without noise the offset nearly vanishes")

# %% [markdown]
# ## What the paper leaves open
#
# | Choice | Ours |
# |---|---|
# | Domain | Both features uniform within ±{glue:text}`reach_2d:g` |
# | Rows | {glue:text}`rows_2d` |
# | Noise | Gaussian, with standard deviation {glue:text}`noise_2d:g`; the paper says only that it is large |
# | Network | ReLU layers of 32 and 32 units |
# | Training | {glue:text}`steps_2d` steps of 64 rows; Adam, its rate falling from 0.01 to 0 along a cosine |
# | Units | The network sees standardised $x$ and $y$; the loss is taken in the units of $y$ |
#
# The paper prints no numbers for this experiment, so there is no size to compare.
# [The open choices](../beyond/choices.ipynb) reruns it with the main ones changed.
#
# ## Rerun it
#
# With less noise, the rescaled fit closes in on the majority's law, and the printed one stays where it is:
#
# ```
# lossbook build branches/two_dimensions -p noise 0.02
# ```

# %% tags=["remove-cell"]
page.finish()
