# %% [markdown]
# # Does log-cosh follow the majority in one dimension?
#
# Yes. Measure a fit's *position* from 0 on the majority's law to 1 on the minority's. When the laws are mixed 60/40,
# log-cosh ends at {glue:text}`position_log_cosh` and squared error at {glue:text}`position_mse`. Two details differ
# from the paper: the fit changes sides near 50%, not at 60%, and in training log-cosh shakes about as much as absolute error.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
steps = 2000  # training steps of 64 rows; smoke: 20
rows = 2000  # training and test rows together; smoke: 200
noise = 5.0  # standard deviation, in units of y
hidden = [32, 32]  # units in each hidden layer

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from lossbook.data.branch_sets import ONE_DIMENSION
from lossbook.experiments.branches_oscillation import branches_oscillation
from lossbook.experiments.branches_paper import LONGER, branches_one_dimension, branches_slider
from lossbook.report import branches_figures as draw
from lossbook.report import branches_rules as rules
from lossbook.report.branches_rules import ACCURATE, pick
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, COLOURS, INK, WIDTH
from lossbook.report.verdicts import REPRODUCED, direction, overall

page = Page("branches/one_dimension")
run = page.use(branches_one_dimension(seeds, steps, rows, noise, hidden))
used, curves = run.parameters, run["curves"]
data = replace(ONE_DIMENSION, rows=used["rows"], noise=used["noise"])
x, laws = data.grid()[:, 0], data.values(data.grid())
mse, mae, log_cosh = (pick(run["fits"], loss=loss) for loss in ("MSE", "MAE", "log-cosh"))


def position(fits, share):
    return estimate(pick(fits, share=share).position)


def cases(frame):
    """The rows of a curve table, with their x, for a figure's data file."""
    return frame.assign(x=np.resize(x, len(frame)))


page.say(
    position_mse=f"{position(mse, 0.6).value:.2f}",
    position_log_cosh=f"{position(log_cosh, 0.6).value:.2f}",
    seeds_1d=used["seeds"],
    steps_1d=f"{used['steps']:,}",
    rows_1d=f"{used['rows']:,}",
    noise_1d=used["noise"],
    hidden_1d=" and ".join(map(str, used["hidden"])),
    longer=LONGER,
)
for loss, fits in run["fits"].groupby("loss"):
    page.track(f"position of {loss} at 60/40", position(fits, 0.6), 0.01)

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.5), sharey=True)
titles = {
    "MSE": "Squared error learns a curve\nthat neither law follows",
    "log-cosh": "Log-cosh learns\nthe majority's law",
}
shown = pick(curves, share=0.6, seed=0).query("loss in @titles")
for axes, (loss, title) in zip(panels, titles.items(), strict=True):
    draw.draw_rows(axes, data.draw((0.6, 0.4), seed=0)[0], size=16)
    axes.plot(x, pick(shown, loss=loss).y, color=COLOURS[loss], linewidth=3.5)
    axes.set_title(title, fontweight="bold", fontsize=12)
    axes.text(0, 282, "60% of rows", color=BRANCH_COLOURS[0], ha="center", fontweight="bold")
    axes.text(0, 24, "40% of rows", color="#A06E00", ha="center", fontweight="bold")
    axes.set(xlim=(-4.8, 4.8), ylim=(-25, 310), xticks=[-4, 0, 4], yticks=[0, 100, 200, 300])
for axes, loss, drop in zip(panels, titles, (75, 110), strict=True):
    top = pick(shown, loss=loss).y.iloc[len(x) // 2]
    arrow = {"arrowstyle": "->", "color": INK, "shrinkB": 4}
    axes.annotate("the fit", (0, top), (0, top - drop), ha="center", arrowprops=arrow)
draw.label_panels(figure)
page.figure(
    figure,
    "front",
    "The same rows, the same network, two losses. The network sees x and y, but not the colours.",
    alt="Two panels of the same points, which split into an arch and a flat line. The squared-error fit runs through the empty space between them; the log-cosh fit follows the arch.",
    data=cases(shown),
)

# %% [markdown]
# ## Two laws that share their ends
#
# The paper's laws live on $[-6, 6]$. The first ({py:func}`~lossbook.data.branch_sets.bump`, equation 10) has an arch in
# the middle. The second ({py:func}`~lossbook.data.branch_sets.trough`, equation 11) is the same with the arch cut off:
#
# $$\Phi_1(x) = (x^2 - 16)^2,$$
#
# $$\Phi_2(x) = \begin{cases} 0 & \text{if } |x| \le 4, \\ \Phi_1(x) & \text{otherwise.} \end{cases}$$
#
# We train on 80% of the rows and measure on the rest, as the paper does. A fit's *distance* from a curve is their
# root-mean-square difference, as a share of that between the two laws, and we call a fit *accurate* up to 0.1.
# Brackets hold 95% intervals over {glue:text}`seeds_1d` seeds. In the figures the first seed is bold and the others are
# thin. First, can the network learn each law alone?

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.1), sharey=True)
for axes, share, name in zip(panels, (1.0, 0.0), draw.LAW_NAMES, strict=False):
    draw.draw_case(axes, replace(data, noise=0), (share, 1 - share), pick(curves, share=share))
    axes.collections[0].set_sizes([30])
    axes.set_title(f"{name} alone")
draw.label_panels(figure)
draw.legend(figure)
page.figure(
    figure,
    6,
    "Trained on one law without noise, the network passes through the test rows.",
    alt="A W-shaped curve and a flat-bottomed curve, each with a fit that covers its points.",
    data=cases(curves[curves.share.isin([0, 1])]),
)
alone = [rules.off_nearest(pick(run["single"], share=share)) for share in (1.0, 0.0)]
page.claim(
    "branches-single-laws",
    "A plain network learns each of the two laws alone.",
    rules.learns_mean(run["single"]),
    paper="branches",
    place="section 3.2.2, Figure 6",
    rule=f"The distance from the law is at most {ACCURATE}.",
    evidence=f"It is {alone[0]:.3f} for Φ₁ and {alone[1]:.3f} for Φ₂.",
)

# %% [markdown]
# Now draw each row from one law or the other, add noise, and forget which law it was.

# %% tags=["hide-input"]
training_rows = data.draw((0.6, 0.4), seed=0)[0]
figure, axes = plt.subplots(figsize=(WIDTH, 3.3))
draw.draw_rows(axes, training_rows)
draw.label_panels(figure)
draw.legend(figure)
page.figure(
    figure,
    7,
    f"The 60/40 mixture, with noise of standard deviation {data.noise:g}. Between −4 and 4 each x has two answers.",
    alt="Points on a W-shaped curve, with a second flat band of points under its middle arch.",
    data=pd.DataFrame({"x": training_rows.x[:, 0], "y": training_rows.y, "law": training_rows.law + 1}),
)

# %% [markdown]
# ## Log-cosh takes a side

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5.2), sharex=True, sharey=True)
shown = pick(curves, loss="log-cosh").query("0.4 <= share <= 0.6")
for axes, (share, case) in zip(panels.flat, shown.groupby("share"), strict=True):
    draw.draw_case(axes, data, (share, 1 - share), case)
    axes.set_title(f"{share:.0%} of rows from Φ₁")
draw.label_panels(figure)
draw.legend(figure)
page.figure(
    figure,
    8,
    "Log-cosh follows whichever law has more rows. The paper's text expects Φ₂ in the first three panels, but "
    "at 55% the fit is already on Φ₁, and at 50% it can end anywhere between the laws.",
    alt="Four panels. At 40% the fits are flat in the middle, at 50% they fan out, and at 55% and 60% they follow the arch.",
    data=cases(shown),
)

majority = rules.follows_majority(log_cosh)
page.claim(
    "branches-majority-1d",
    "In one dimension, log-cosh learns the law that has 60% of the rows or more, not the mean.",
    majority,
    paper="branches",
    place="section 3.2.3, Figure 8",
    rule="With 60, 70, 80 or 90% of either law, the fit is nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {position(log_cosh, 0.6):.3f} when Φ₁ leads and "
    f"{1 - position(log_cosh, 0.4):.3f} when Φ₂ does. The weighted mean is at 0.4.",
)
page.expect(majority.word == REPRODUCED, "log-cosh follows the majority")
page.claim(
    "branches-threshold",
    "With less than 60% of the rows from Φ₁, log-cosh learns Φ₂.",
    rules.second_law_below_sixty(log_cosh),
    paper="branches",
    place="section 3.2.3",
    rule="At every share of Φ₁ from 10% to 55%, the fit is nearer to Φ₂ than to Φ₁.",
    evidence=f"From Φ₁ (0) to Φ₂ (1), the fit lies at {position(log_cosh, 0.45):.2f} with 45% of Φ₁, at "
    f"{position(log_cosh, 0.5):.2f} with 50%, and at {position(log_cosh, 0.55):.2f} with 55%.",
    cause="The median changes sides at 50%, as the [sweep over shares](one_dimension.html#figure-shares) confirms. "
    "If shares are tried in steps of 10%, then 60% is indeed the first at which Φ₁ clearly wins.",
)
page.expect(
    position(log_cosh, 0.55).value < 0.5 < position(log_cosh, 0.45).value,
    "the fit changes sides between 45% and 55%",
)
nearest = {share: rules.off_nearest(fits) for share, fits in log_cosh.groupby("share")}
long_tie = rules.off_nearest(pick(run["tie"], loss="log-cosh"))
page.claim(
    "branches-one-law",
    "Whatever the mixture, log-cosh predicts one of the two laws with high accuracy.",
    rules.at_each_share(log_cosh, rules.off_nearest, ACCURATE),
    paper="branches",
    place="section 3.2.3",
    rule=f"At every share from 10% to 90%, the distance from the nearer law is at most {ACCURATE}.",
    evidence=f"It is {nearest[0.6]:.3f} at 60/40, {nearest[0.55]:.3f} at 55/45 and {nearest[0.5]:.2f} at 50/50.",
    cause="At a tie the two pulls cancel everywhere between the laws, so the loss prefers neither. "
    f"Training {LONGER} times as long does not help: the distance is then {long_tie:.2f}.",
)
page.expect(long_tie.value > ACCURATE, "longer training does not settle a tie")

# %% [markdown]
# ## Squared error averages; absolute error acts like log-cosh

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 5.2), sharex=True, sharey=True)
shown = {f"(a) MSE, {share:.0%} Φ₁": pick(curves, loss="MSE", share=share) for share in (0.4, 0.6, 0.8)}
shown |= {f"(b) MAE, {share:.0%} Φ₁": pick(curves, loss="MAE", share=share) for share in (0.6, 0.5)}
shown[f"(b) MAE, 50% Φ₁,\ntrained {LONGER}× as long"] = pick(run["tie_curves"], loss="MAE")
for axes, (title, case) in zip(panels.flat, shown.items(), strict=True):
    share = case.share.iloc[0]
    draw.draw_case(axes, data, (share, 1 - share), case)
    axes.set_title(title)
for axes, share in zip(panels[0], (0.4, 0.6, 0.8), strict=True):
    axes.plot(x, [share, 1 - share] @ laws, ":", color=INK, label="weighted mean")
draw.label_panels(figure)
draw.legend(figure, columns=3)
page.figure(
    figure,
    9,
    "(a) MSE learns the weighted mean of the laws. (b) MAE follows the majority; at a tie, and given time, "
    "it swings from one law to the other along x.",
    alt="Six panels. MSE fits lie on the dotted weighted mean. MAE fits follow the arch at 60%, fan out at 50%, and zigzag between the laws after long training.",
    data=cases(pd.concat([case.assign(panel=" ".join(title.split())) for title, case in shown.items()])),
)

worst = max((estimate(fits.off_mean) for _, fits in mse.groupby("share")), key=lambda off: off.value)
page.claim(
    "branches-mse-mean",
    "Squared error learns the mean of the two laws, weighted by their shares.",
    rules.learns_mean(mse),
    paper="branches",
    place="section 3.2.3, Figure 9a",
    rule=f"At every share from 10% to 90%, the distance from the weighted mean is at most {ACCURATE}.",
    evidence=f"At its largest it is {worst:.3f}. At 60/40 the position is {position(mse, 0.6):.3f}.",
)
page.claim(
    "branches-mae-majority",
    "Absolute error, like log-cosh, finds one of the laws when their shares are unequal.",
    rules.follows_majority(mae),
    paper="branches",
    place="section 3.2.3, Figure 9b",
    rule="With 60, 70, 80 or 90% of either law, the fit is nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {position(mae, 0.6):.3f}.",
)
ties = [pick(mae, share=0.5), pick(run["tie"], loss="MAE"), pick(run["tie"], loss="log-cosh")]
short, long, long_log_cosh = (estimate(fits.swaps > 0) for fits in ties)
page.claim(
    "branches-mae-swaps",
    "When the shares are nearly equal, the absolute-error fit swings between the two laws.",
    overall(rules.swaps_at_tie(fits) for fits in ties[:2]),
    paper="branches",
    place="section 3.2.3, Figure 9b",
    rule="At 50/50, most fits pass along x from within a quarter of the gap of one law to as near the other, "
    f"both after our usual training and after {LONGER} times as much.",
    evidence=f"The share of such fits is {short:.0%} after the usual training and {long:.0%} after the longer one.",
    cause="The miss is due to our training length: a network needs many steps to trace which law happens to have "
    "more rows near each x. The corner in MAE is not the reason for the swings, as log-cosh shows them in "
    f"{long_log_cosh:.0%} of the longer runs.",
)
page.expect(
    short.value < 0.5 < min(long.value, long_log_cosh.value),
    "both losses swing at a tie, but only after long training",
)

# %% [markdown]
# All shares at once show the difference between the losses: a ramp against a step.

# %% tags=["hide-input"]
figure, axes = plt.subplots()
summary = []
for (loss, fits), style in zip(
    {"MSE": mse, "MAE": mae, "log-cosh": log_cosh}.items(), ("o-", "s-", ".--"), strict=True
):
    shares = fits.share.unique()
    values = [position(fits, share) for share in shares]
    draw.draw_estimates(axes, 100 * shares, values, COLOURS[loss], loss, style)
    summary += [
        (loss, share, value.value, *value.interval()) for share, value in zip(shares, values, strict=True)
    ]
axes.axvline(60, color=INK, linestyle=":", linewidth=1)
axes.text(61, 0.85, "the paper's\nthreshold")
axes.set(
    xlabel="rows from Φ₁ (%)",
    ylabel="where the fit lies",
    yticks=[0, 0.5, 1],
    yticklabels=["on Φ₁", "halfway", "on Φ₂"],
)
draw.legend(figure)
page.figure(
    figure,
    "shares",
    "MSE moves in proportion to the shares. MAE and log-cosh coincide, and jump near 50%. Bars are 95% intervals.",
    alt="A straight falling line for MSE, and a sharp step near 50% for both MAE and log-cosh.",
    data=pd.DataFrame(summary, columns=["loss", "share", "position", "low", "high"]),
)

# %% [markdown]
# ## Is log-cosh steadier than absolute error?
#
# The paper prefers log-cosh because the corner in absolute error should make training oscillate. To see that, we hold
# the learning rate constant, mix the laws 50/50, and record the fit after each of the last steps. Its *jitter* is how
# far it moves in one step. We try Adam at a rate of 0.001, plain stochastic gradient descent (SGD) at 0.01, and
# full-batch descent at 0.01 on 64 rows, where no randomness is left and any jitter comes from overshooting.

# %% tags=["hide-input"]
motion = page.use(branches_oscillation(seeds, 2 * steps))
RIVALS = {
    "MSE": ("MSE", 1),
    "MAE": ("MAE", 1),
    "log-cosh": ("log-cosh", 1),
    "log-cosh, s = 100": ("log-cosh", 100),
}
METHODS = list(motion["fits"].method.unique())
moved = {
    (method, name, measure): estimate(pick(motion["fits"], method=method, loss=loss, scale=scale)[measure])
    for method in METHODS
    for name, (loss, scale) in RIVALS.items()
    for measure in ("jitter", "wander")
}
figure, panels = plt.subplots(3, 4, figsize=(WIDTH, 4.6), sharex=True, sharey=True)
for row, method in zip(panels, METHODS, strict=True):
    for axes, (name, (loss, scale)) in zip(row, RIVALS.items(), strict=True):
        trace = pick(motion["traces"], method=method, loss=loss, scale=scale).y.to_numpy()[-50:]
        axes.plot(trace - trace.mean(), color=COLOURS[loss], linewidth=1)
        axes.set(title=name if method == METHODS[0] else "", xlabel="step", ylabel=method)
        axes.label_outer()
figure.supylabel("fit at x = 0, minus its mean (units of y)", fontsize=11)
page.figure(
    figure,
    "jitter",
    "The last steps of the first seed. Log-cosh as printed shakes as much as MAE. With a scale near the size of the "
    "errors, and a full batch, it comes to rest.",
    alt="A grid of traces over training steps. The MAE and log-cosh columns look alike; full-batch log-cosh with scale 100 is a flat line.",
    data=motion["traces"],
)
page.table(
    pd.DataFrame(
        {"Loss": list(RIVALS)}
        | {
            method: [
                f"{moved[method, name, 'jitter']:.2f}\nspread {moved[method, name, 'wander']:.1f}"
                for name in RIVALS
            ]
            for method in METHODS
        }
    ),
    "jitter",
    "Jitter in units of y, where the laws differ. The smaller line is the fit's standard deviation over the last "
    "twentieth of training, which includes slow drift.",
    data=motion["fits"],
)


def calmer(name):
    """By what share a loss jitters less than MAE, under each method."""
    return {method: 1 - moved[method, name, "jitter"] / moved[method, "MAE", "jitter"] for method in METHODS}


def against_mae(name):
    ratios = (f"{1 - gain:.2f} ({method})" for method, gain in calmer(name).items())
    return f"The ratio to MAE's jitter is {', '.join(ratios)}."


steadier = overall(map(direction, calmer("log-cosh").values()))
page.claim(
    "branches-log-cosh-steady",
    "Log-cosh gives a stable fit where absolute error oscillates.",
    steadier,
    paper="branches",
    place="sections 3.1.4 and 3.2.3",
    rule="Under each of the three methods, log-cosh jitters at least 2% less than MAE.",
    evidence=f"{against_mae('log-cosh')} That rules out a large gain, whether or not there is a small one.",
    cause="Log-cosh is rounded only within about 1 of the target, and here most errors are far larger, so it is MAE "
    f"in all but name. Widening the rounding to s = 100 tests that. {against_mae('log-cosh, s = 100')} "
    "But so wide a scale [no longer picks a law](one_dimension.html#figure-scale).",
)
page.expect(
    all(abs(gain.value) < 0.15 for gain in calmer("log-cosh").values()),
    "log-cosh shakes about as much as MAE",
)
page.expect(
    calmer("log-cosh, s = 100")["full batch"].value > 0.9, "a wide log-cosh comes to rest on a full batch"
)
page.track("full-batch jitter of MAE", moved["full batch", "MAE", "jitter"], 1.5)
page.claim(
    "branches-mse-steady",
    "Under gradient descent, squared error is more stable than absolute error.",
    overall(map(direction, calmer("MSE").values())),
    paper="branches",
    place="section 3.1.2",
    rule="Under each of the three methods, MSE jitters at least 2% less than MAE.",
    evidence=against_mae("MSE"),
    cause="The argument assumes that the slope vanishes at the optimum. With two laws it does so only for all rows "
    "together, not for a random batch. The full-batch run removes that randomness, and there the claim holds.",
)
page.expect(
    calmer("MSE")["full batch"].value > 0 > calmer("MSE")["SGD"].value, "MSE is steadier only on a full batch"
)

# %% [markdown]
# ## Try it: the share and the scale
#
# Each position of the sliders is a trained network. Move the share through 50% and the fit jumps. Then raise the
# scale $s$ of log-cosh, which is 1 in the paper, and the jump melts into the weighted mean.

# %% tags=["hide-input"]
slid = page.use(branches_slider(steps))["curves"]
shares, scales = list(slid.share.unique()), list(slid.scale.unique())


def moving(share):
    """The traces that depend on the share: the weighted mean, then a fit for each scale."""
    mean = ([share, 1 - share] @ laws).round(1).tolist()
    return [mean, *(pick(slid, share=share, scale=scale).y.tolist() for scale in scales)]


mean, *fitted = moving(0.6)
traces = [
    go.Scatter(x=x, y=law, name=name, line={"color": colour, "width": 8, "simplify": False}, opacity=0.5)
    for law, name, colour in zip(laws, draw.LAW_NAMES, BRANCH_COLOURS, strict=False)
]
traces.append(go.Scatter(x=x, y=mean, name="weighted mean", line={"color": INK, "dash": "dot", "width": 1.5}))
traces += [
    go.Scatter(x=x, y=y, name="fit", line={"color": COLOURS["log-cosh"], "width": 3}, visible=index == 0)
    for index, y in enumerate(fitted)
]
fit_traces = list(range(3, len(traces)))
share_steps = [
    {"label": f"{share:.0%}", "args": [{"y": moving(share)}, [2, *fit_traces]]} for share in shares
]
scale_steps = [
    {"label": f"{scale:g}", "args": [{"visible": [bool(s == scale) for s in scales]}, fit_traces]}
    for scale in scales
]
sliders = [
    {
        "steps": [step | {"method": "restyle"} for step in choices],
        "active": active,
        "y": y,
        "currentvalue": {"prefix": prefix},
    }
    for choices, active, y, prefix in (
        (share_steps, shares.index(0.6), -0.2, "rows from Φ₁: "),
        (scale_steps, 0, -0.55, "scale s: "),
    )
]
layout = {
    "sliders": sliders,
    "height": 560,
    "margin": {"l": 50, "r": 20, "t": 50, "b": 230},
    "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    "xaxis": {"title": "x", "fixedrange": True},
    "yaxis": {"title": "y", "range": [-20, 420], "fixedrange": True},
}
page.interactive(go.Figure(traces, layout))

figure, panels = plt.subplots(1, 3, figsize=(WIDTH, 3.3), sharey=True)
for axes, share in zip(panels, (0.4, 0.6, 0.8), strict=True):
    for law, colour in zip(laws, BRANCH_COLOURS, strict=False):
        axes.plot(x, law, color=colour, linewidth=5, alpha=0.4)
    for scale, shade in zip((1, 30, 100, 1000), plt.cm.Blues([1.0, 0.8, 0.6, 0.4]), strict=True):
        axes.plot(x, pick(slid, share=share, scale=scale).y, color=shade, label=f"s = {scale}")
    axes.plot(x, [share, 1 - share] @ laws, ":", color=INK, linewidth=1, label="weighted mean")
    axes.set_title(f"{share:.0%} Φ₁")
draw.label_panels(figure)
draw.legend(figure, columns=5)
page.figure(
    figure,
    "scale",
    "As the scale of log-cosh grows towards the gap between the laws, the fit leaves the majority for the weighted mean.",
    alt="Three panels in which fits of growing scale move from the majority's law to the dotted mean.",
    data=cases(slid),
)
heights = [pick(slid, share=0.6, scale=scale).y.iloc[len(x) // 2] for scale in (1, 100, 1000)]
page.expect(heights[0] > heights[1] > heights[2], "a larger scale moves the fit towards the mean")

# %% [markdown]
# ## What the paper leaves open
#
# | Choice | Ours |
# |---|---|
# | Rows | {glue:text}`rows_1d`, uniform in $x$ |
# | Noise | Gaussian, with standard deviation {glue:text}`noise_1d:g` |
# | Network | ReLU layers of {glue:text}`hidden_1d` units |
# | Training | {glue:text}`steps_1d` steps of 64 rows; Adam, its rate falling from 0.003 to 0 along a cosine |
# | Units | The network sees standardised $x$ and $y$; the loss is taken in the units of $y$ |
# | Shares | 10% to 90%, with finer steps around 50% |
#
# Three choices followed a pilot run: the rate, because at 0.01 some fits to a single law lost their steep ends; the longer
# training at a tie; and jitter as the measure of steadiness, with its rates and the full batch. The tables give both
# lengths of training and both measures.
#
# The paper prints no numbers for this experiment, so there is no size to compare.
# [The open choices](../beyond/choices.ipynb) reruns it with the main ones changed.
#
# ## Rerun it
#
# Raise the noise until it blurs the gap, or give the network few rows:
#
# ```
# lossbook build branches/one_dimension -p noise 50
# lossbook build branches/one_dimension -p rows 400
# ```

# %% tags=["remove-cell"]
page.finish()
