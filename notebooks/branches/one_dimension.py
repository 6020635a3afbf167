# %% [markdown]
# # Does log-cosh follow the majority in one dimension?

# %% tags=["hide-input", "shared"]
import math
from dataclasses import dataclass, replace
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lossbook as lb
from lossbook.comparison.intervals import estimate, proportion
from lossbook.comparison.plot import draw_estimates
from lossbook.data.branch_sets import BranchSet, bump, trough
from lossbook.metrics import Metric
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, LAW_COLOURS, SKY, WIDTH, label_panels, legend
from lossbook.report.verdicts import REPRODUCED, across, overall, within

# %% tags=["remove-input"]
page = Page("branches/one_dimension", parallel=True)

# %% [markdown]
# [The tug of war](losses.ipynb) was played at a single input. A network has to play it at every input at once, with noisy
# rows and a limited number of steps. If the idea still works under those conditions, a network trained with log-cosh should trace the
# [law](../../book/glossary.md#law) that most rows obey, and ignore the other. The first experiment of
# [Moshagen, Adde and Rajgopal (2021)](https://arxiv.org/abs/2101.10427) tests this in *one dimension* (1-D), that is, with a
# single feature $x$.
#
# ## Two laws that differ only in the middle
#
# The feature $x$ runs from $-6$ to $6$. The first law, $\Phi_1$, is shaped like a W, with an arch in the middle. The second,
# $\Phi_2$, is the same with the arch cut off. The library calls them [`bump`](#lossbook.data.branch_sets.bump) and
# [`trough`](#lossbook.data.branch_sets.trough):
#
# $$\Phi_1(x) = (x^2 - 16)^2,$$
#
# $$\Phi_2(x) = \begin{cases} 0 & \text{if } |x| \le 4, \\ \Phi_1(x) & \text{otherwise.} \end{cases}$$
#
# The paper also says that noise was added, and that a fifth of the rows was kept for testing. It does not describe its
# network or its training, so we chose the other settings below. We call such a set of choices a
# [reading](../../book/glossary.md#reading) of the paper, and this one is our *primary* reading.

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
rows = 2000  # training and test rows together; smoke: 200
noise = 5.0  # standard deviation, in units of y
shares = [0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9]  # of rows from the first law
losses = ["MSE", "MAE", "log-cosh"]
scale = 1.0  # the error at which log-cosh (or Huber's loss) turns linear, in units of y
hidden = [32, 32]  # units in each hidden layer
optimizer = "adam-cosine"  # Adam, with a rate that falls to 0; or "adam", or "sgd"
rate = 0.003
batch = 64
steps = 2000  # smoke: 20
longer = 16  # a 50/50 mixture is also trained this many times as long; smoke: 2

# %% tags=["remove-cell"]
page.parameters(globals())
for given, needed in ((losses, ["MSE", "MAE", "log-cosh"]), (shares, [0.4, 0.45, 0.5, 0.55, 0.6, 0.8])):
    if not set(needed) <= set(given):
        raise ValueError(f"The paper's figures need {needed}: add to these, and leave none out of {given}.")

# %% tags=["shared"]
data = BranchSet((bump, trough), features=1, reach=6.0, noise=noise, rows=rows)
training = {"model": lb.models.MLP(hidden), "steps": steps}
training |= {"optimizer": optimizer, "rate": rate, "batch": batch}

# %% tags=["hide-input", "shared"]
LAW_NAMES = ("Φ₁", "Φ₂", "Φ₃")


def grid(data):
    """Evenly spaced points for drawing, as (points, features). The last feature changes fastest."""
    axis = np.linspace(-data.reach, data.reach, 121 if data.features == 1 else 33)
    return np.stack(np.meshgrid(*[axis] * data.features, indexing="ij"), -1).reshape(-1, data.features)


def two(shares):
    """Mixtures of two laws, named by the first law's share."""
    return {share: (share, 1 - share) for share in shares}


def pick(frame, **values):
    """The rows with these values in these columns."""
    rows = frame[(frame[list(values)] == pd.Series(values)).all(axis=1)]
    if rows.empty:
        raise ValueError(f"no row has {values}")
    return rows


def thinned(fit, drawn, *arguments):
    """Keep the curves of the first `drawn` seeds only, and no finer than a figure can show them."""
    rows = fit(*arguments)
    curves = zip(rows.seed, rows.prediction, strict=True)
    return rows.assign(prediction=[np.round(256 * y) / 256 if seed < drawn else y[:0] for seed, y in curves])


def slim(cache, drawn):
    """A cache for `lb.compare` that stores less."""
    return lambda label, fit, *arguments: cache(label, thinned, fit, drawn, *arguments)


def tidy(results, units):
    """A row per fit, with its curve over the grid in the units of y."""
    fits = results.fits.rename(columns={"data": "share"})
    curves = [units.centre + units.y * curve for curve in fits.prediction]
    return fits[["share", "loss", "seed", "position", "distance"]].assign(curve=curves)


def curves(fits):
    """The curves that were kept, as (seed, grid point)."""
    return np.stack([curve for curve in fits.curve if len(curve)])


def draw_rows(axes, rows, size=2.7):
    """Dots coloured by their law, which the network is never told."""
    for law in np.unique(rows.law):
        own, look = rows.law == law, {"markersize": size, "markeredgewidth": 0, "alpha": 0.75}
        label = f"rows of {LAW_NAMES[law]}"
        axes.plot(rows.x[own, 0], rows.y[own], "o", color=LAW_COLOURS[law], label=f"_{label}", **look)
        axes.plot([], [], "o", color=LAW_COLOURS[law], label=label)  # a larger dot for the legend


def draw_laws(axes, x, laws):
    for law, name, colour in zip(laws, LAW_NAMES, LAW_COLOURS, strict=False):
        axes.plot(x, law, color=colour, linewidth=5, alpha=0.45, label=name)


def draw_fits(axes, x, fitted, loss):
    """The first seed's fit in bold, over the other seeds' in thin lines."""
    colour = COLOURS.get(loss, SKY)
    for seed, curve in enumerate(fitted[1:], start=1):
        axes.plot(x, curve, color=colour, linewidth=0.6, alpha=0.35, label=f"_{loss} fit, seed {seed}")
    axes.plot(x, fitted[0], color=colour, linewidth=2, label=f"{loss} fit")


def draw_case(axes, data, mixture, fits):
    """The first seed's test rows, and the fits to that mixture."""
    draw_rows(axes, data.draw(mixture, seed=0)[1])
    draw_fits(axes, grid(data)[:, 0], curves(fits), fits.loss.iloc[0])


def plotted(figure):
    """Every point of every line in a figure, for its data file."""
    frames = [
        pd.DataFrame(
            {"panel": " ".join(axes.get_title().split()), "series": line.get_label().removeprefix("_")}
            | {"x": line.get_xdata(), "y": line.get_ydata()}
        )
        for axes in figure.axes
        for line in axes.lines
        if len(line.get_xdata())
    ]
    return pd.concat(frames)


# %% tags=["hide-input"]
x, laws = grid(data)[:, 0], data.values(grid(data))
example = data.draw((0.6, 0.4), seed=0)[0]
figure, axes = plt.subplots(figsize=(WIDTH, 3.3))
draw_rows(axes, example)
label_panels(figure)
legend(figure)
page.figure(
    figure,
    7,
    f"A 60/40 mixture: 60% of the rows obey Φ₁ and 40% obey Φ₂. The noise has standard deviation {data.noise:g}. "
    "In the middle, where the laws differ, each x has two possible targets. The network will see x and y, but not the colours.",
    alt="Points on a W-shaped curve, with a second flat band of points under its middle arch.",
    data=pd.DataFrame({"x": example.x[:, 0], "y": example.y, "law": example.law + 1}),
)

# %% [markdown]
# ## The experiment
#
# Networks learn best from numbers of size about 1, so we *standardise* $x$ and $y$: we subtract the mean and divide by the
# standard deviation. That makes every error smaller, and log-cosh treats small errors differently from large ones. But we want
# the paper's [loss](../../book/glossary.md#loss), which is written in the original units of $y$. So we also divide the loss's
# [scale](../../book/glossary.md#scale) $s$ by the standard deviation of $y$, which undoes the change.


# %% tags=["shared"]
@dataclass(frozen=True)
class Units:
    x: float  # the standard deviation of x, whose mean is 0
    centre: float  # the mean of y
    y: float  # the standard deviation of y

    @classmethod
    def of(cls, data):
        heights = data.values(grid(data))
        exact = data.reach / 3**0.5, heights.mean(), heights.std()
        return cls(*(float(f"{value:.5g}") for value in exact))  # alike on all computers

    def standardised(self, data, mixture, seed):
        train, test = data.draw(mixture, seed)
        y, y_test = ((part.y - self.centre) / self.y for part in (train, test))
        return lb.Data(train.x / self.x, y, test.x / self.x, y_test)


# %% [markdown]
# A test error would not tell us *which* law a network has learnt, so we take two other measures on the test rows. Both
# are relative to the *gap*, which is the vertical distance between the two laws.
#
# - A fit's **position** is 0 if it lies on the first law, 1 if it lies on the second, and 0.5 if it runs halfway between them.
# - A fit's **distance** from a curve says how far apart the two typically are, as a share of the gap. (We take the root mean
#   square of their difference, and divide it by that of the gap.) We call a fit *accurate* if its distance from a law is at
#   most 0.1.


# %% tags=["shared"]
def measures(data, units):
    def offset_and_gap(prediction, X):
        first, *_, last = data.values(X * units.x)[..., None]
        return units.centre + units.y * prediction - first, last - first

    def position(prediction, target, X):  # the terms of a ratio of two sums
        offset, gap = offset_and_gap(prediction, X)
        return offset * gap, gap**2

    def distance(prediction, target, X):  # from the first law
        offset, gap = offset_and_gap(prediction, X)
        return offset**2, gap**2

    return {"position": Metric(position), "distance": Metric(distance, root=True)}


# %% [markdown]
# [`lb.compare`](../../book/manual/compare.md) trains one network for each mixture, loss and
# [seed](../../book/glossary.md#seed). We wrap it in a function, `train`, which the next chapters use too.


# %% tags=["shared"]
def train(data, units, mixtures, losses, seeds, *, model, optimizer, rate, batch, steps, **options):
    cases = {name: partial(units.standardised, data, mixture) for name, mixture in mixtures.items()}
    training_rows = len(next(iter(cases.values()))(seed=0).y)
    return lb.compare(
        cases,
        models={"network": model},
        losses=losses,
        optimizer=optimizer,
        rates=rate,
        batch=batch,
        epochs=steps / math.ceil(training_rows / batch),
        seeds=seeds,
        metrics=measures(data, units),
        at=grid(data) / units.x,  # keep each fit's curve, for the figures
        scale=None,  # the rows are standardised already
        validation=None,  # there is one rate and one length, so nothing to choose
        blocks=1,
        **options,
    )


# %% [markdown]
# Now we run it, with three small helpers. `two` turns the first law's share, such as 0.6, into the shares of both laws. `slim`
# keeps the saved results small. `tidy` makes a table with one row for each trained network.

# %%
units = Units.of(data)
rivals = {name: lb.losses.named(name, scale / units.y) for name in losses}
# To try a loss of your own, add it here. It sees standardised targets. For example:
# rivals["Cauchy"] = lambda prediction, target: (1 + ((prediction - target) / 0.1) ** 2).log()

cache = slim(page.cache("branches 1-D"), drawn=10)
results = train(data, units, two(shares), rivals, seeds, **training, cache=cache)
fits = tidy(results, units)

# %% tags=["hide-input", "shared"]
ACCURATE = 0.1


def distance_from(fits, blend):
    """The distance from the curve at position `blend`, since |a - tb|² = |a|² - 2t a·b + t²|b|²."""
    return np.sqrt(np.maximum(fits.distance**2 - 2 * blend * fits.position + blend**2, 0))


def from_majority(fits):
    """Positions counted from the majority's law, whichever that is."""
    return fits.position.where(fits.share >= 0.5, 1 - fits.position)


def pull(fits):
    """Where fits lie: 0 on the majority's law and 1 on the weighted mean."""
    return from_majority(fits) / np.minimum(fits.share, 1 - fits.share)


def off_nearest(fits):
    return np.minimum(distance_from(fits, 0), distance_from(fits, 1))


def off_mean(fits):
    return distance_from(fits, 1 - fits.share)


def swaps(curve, laws):
    """How often a curve passes from within a quarter of the gap of one law to as near the other.

    Only the stretch where the gap is over a quarter of its largest counts.
    """
    gap = laws[-1] - laws[0]
    apart = np.abs(gap) > np.abs(gap).max() / 4
    from_middle = (curve - laws[0])[apart] / gap[apart] - 0.5
    return int(np.count_nonzero(np.diff(from_middle[np.abs(from_middle) > 0.25] > 0)))


def with_swaps(fits, data):
    laws = data.values(grid(data))
    return fits.assign(swaps=[swaps(curve, laws) for curve in fits.curve])


def at_each_share(fits, measure, most):
    """Judge the claim that a measure is at most `most` at every share."""
    cases = fits.groupby("share")
    return overall(
        {f"{share:.0%} Φ₁": within(estimate(measure(case)), -np.inf, most) for share, case in cases}
    )


def follows_majority(fits):
    return at_each_share(fits[(fits.share <= 0.4) | (fits.share >= 0.6)], pull, 0.5)


def second_law_below_sixty(fits):
    return at_each_share(fits[fits.share < 0.6], lambda case: 1 - case.position, 0.5)


def learns_one_law(fits):
    return at_each_share(fits, off_nearest, ACCURATE)


def learns_mean(fits):
    return at_each_share(fits, off_mean, ACCURATE)


def mostly(happens):
    """Judge the claim that something happens in most seeds."""
    return within(proportion(happens), 0.5, 1)


def swings(fits):
    return mostly(fits.swaps > 0)


def stays(fits):
    """Whether each fit is an accurate one of a single law."""
    return off_nearest(fits) <= ACCURATE


def judged(rule, loss, fits, readings):
    """A rule's verdict on one loss's fits, unless another reading reverses it."""
    others = {name: rule(pick(rows, loss=loss)) for name, rows in readings.items()}
    return across(rule(pick(fits, loss=loss)), others)


# %% tags=["hide-input"]
def position(loss, share):
    return estimate(pick(fits, loss=loss, share=share).position)


choices = borrow("beyond/choices")
is_primary = (data, training, scale) == (choices.one.data, choices.one.training, choices.one.scale)
readings = choices.fitting(choices.line_study(page.run)) if is_primary else {}

figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.5), sharey=True)
titles = {
    "MSE": "Squared error learns a curve\nthat neither law follows",
    "log-cosh": "Log-cosh learns\nthe majority's law",
}
gap = np.abs(laws[1] - laws[0])
widest, apart = gap.argmax(), gap > 0
margin, heights = gap[widest] / 10, laws[:, apart]
for axes, (loss, title) in zip(panels, titles.items(), strict=True):
    fit = curves(pick(fits, loss=loss, share=0.6))[0]
    draw_rows(axes, example, size=4)
    axes.plot(x, fit, color=COLOURS[loss], linewidth=3.5, label=f"{loss} fit")
    axes.set_title(title, fontweight="bold", fontsize=12)
    for law, text, colour in zip(
        laws, ("60% of rows", "40% of rows"), (LAW_COLOURS[0], "#A06E00"), strict=True
    ):
        axes.text(x[widest], law[widest] + margin, text, color=colour, ha="center", fontweight="bold")
    tip, arrow = (x[widest], fit[widest]), {"arrowstyle": "->", "color": INK, "shrinkB": 4}
    axes.annotate("the fit", tip, (tip[0], tip[1] - 3 * margin), ha="center", arrowprops=arrow)
    axes.set_xlim(np.clip(x[apart][[0, -1]] + np.array([-0.15, 0.15]) * data.reach, x[0], x[-1]))
    axes.set_ylim(heights.min() - margin, heights.max() + 2 * margin)
    axes.locator_params(nbins=4)
label_panels(figure)
page.figure(
    figure,
    "front",
    "The same network, trained on the same rows with two different losses. The network sees x and y, but not the colours.",
    alt="Two panels of the same points, which split into an arch and a flat line. The squared-error fit runs through the empty space between them; the log-cosh fit follows the arch.",
    data=plotted(figure),
)
at_sixty = {loss: position(loss, 0.6) for loss in rivals}
for loss in ("MSE", "MAE", "log-cosh"):
    page.track(f"position of {loss} at 60/40", at_sixty[loss], 0.01)
page.quote(position_log_cosh=f"{at_sixty['log-cosh'].value:.2f}", position_mse=f"{at_sixty['MSE'].value:.2f}")
page.answer(f"""
    Yes, with the loss as the paper prints it. Let 60% of the rows follow one law and 40% another. A log-cosh network then ends
    almost on the majority's law, only {at_sixty["log-cosh"].value:.0%} of the way to the minority's. A squared-error network ends
    {at_sixty["MSE"].value:.0%} of the way there, in the empty space between the laws.

    There are two caveats. First, the units of the target $y$ matter: if the loss measures errors in standard deviations of $y$,
    log-cosh no longer follows the majority. Second, a law needs only a little over 50% of the rows to win, not the paper's 60%.
""")
page.say(f"""
    That is the paper's idea in one picture. Averaged over {seeds} seeds, the squared-error fit has the position {at_sixty["MSE"]:.3f},
    and the log-cosh fit {at_sixty["log-cosh"]:.3f}. The brackets hold 95% [intervals](../../book/glossary.md#interval).

    Squared error should learn the *weighted mean* of the laws, in which each law counts by its share of the rows. At 60/40 that
    is $0.6\\,\\Phi_1 + 0.4\\,\\Phi_2$, whose position is 0.4.

    Now we go through the paper's claims one by one. Click on a claim to see the rule by which we judge it, and the evidence.
""")
page.say(
    f"We also reran the experiment under {len(readings)} [other readings](../beyond/choices.ipynb) that agree with the paper's "
    "text. If a claim holds under one reading and fails under another, its verdict is “depends on the reading”."
    if is_primary
    else "The settings were changed, so the verdicts below rest on this run alone, without our other readings."
)

# %% [markdown]
# ## First, each law alone
#
# If a network fails to learn a law from a mixture, the network might simply be too small to represent that law. The paper rules
# this out first, by training on one law at a time, without noise.

# %%
clean, log_cosh = replace(data, noise=0.0), {"log-cosh": rivals["log-cosh"]}
cache = slim(page.cache("branches 1-D alone"), drawn=10)
alone = tidy(train(clean, units, two([1.0, 0.0]), log_cosh, seeds, **training, cache=cache), units)

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.1), sharey=True)
for axes, (share, mixture), name in zip(panels, two([1.0, 0.0]).items(), LAW_NAMES, strict=False):
    draw_rows(axes, clean.draw(mixture, seed=0)[1], size=5.5)
    draw_fits(axes, x, curves(pick(alone, share=share)), "log-cosh")
    axes.set_title(f"{name} alone")
label_panels(figure)
legend(figure)
page.figure(
    figure,
    6,
    "Trained on one law without noise, the network passes through the test rows. Here and below, the bold line is "
    "the fit from the first seed, and the thin lines are the fits from a few more seeds.",
    alt="A W-shaped curve and a flat-bottomed curve, each with a fit that covers its points.",
    data=plotted(figure),
)
first, second = (estimate(off_nearest(pick(alone, share=share))) for share in (1.0, 0.0))
page.claim(
    "branches-single-laws",
    "A plain network learns each of the two laws alone.",
    learns_mean(alone),
    paper="branches",
    place="section 3.2.2, Figure 6",
    rule=f"The fit's distance from the law must be at most {ACCURATE}.",
    evidence=f"The distance is {first:.3f} for Φ₁ and {second:.3f} for Φ₂.",
)

# %% [markdown]
# ## Log-cosh takes a side
#
# The gap between these laws is up to 256, and the scale of the loss is only 1. So nearly every row pulls with the same force,
# and the larger group should win, however narrow its lead. The paper reports something slightly different: $\Phi_1$ wins with
# 60% of the rows or more, and $\Phi_2$ wins "otherwise". To see which is right, we also give $\Phi_1$ 55% of the rows. The
# tug of war then predicts $\Phi_1$, and the paper predicts $\Phi_2$.

# %% tags=["hide-input"]
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 5.2), sharex=True, sharey=True)
for axes, (share, mixture) in zip(panels.flat, two([0.4, 0.5, 0.55, 0.6]).items(), strict=True):
    draw_case(axes, data, mixture, pick(fits, loss="log-cosh", share=share))
    axes.set_title(f"{share:.0%} of rows from Φ₁")
label_panels(figure)
legend(figure)
page.figure(
    figure,
    8,
    "Log-cosh follows whichever law has more rows. By the paper's text, the fit should be on Φ₂ in the first three panels. "
    "But at 55% it is already on Φ₁, and at 50% it can end anywhere between the laws.",
    alt="Four panels. At 40% the fits are flat in the middle, at 50% they fan out, and at 55% and 60% they follow the arch.",
    data=plotted(figure),
)
page.say("""
    A lead of 55 to 45 is enough, as the tug of war predicts. At 50/50 the two pulls cancel at every height between the
    laws. Nothing then draws the fit to either of them, and each seed stops somewhere else. On average they stop a little
    nearer to $\\Phi_2$, probably because a network learns that plainer shape first.

    The majority wins only if the gap is much wider than the scale of the loss, and that depends on the units of $y$. The paper
    does not say whether it rescaled $y$. If we standardise $y$ but leave the scale at 1, the fit
    [ends near the weighted mean](../beyond/choices.ipynb).
""")
own = pick(fits, loss="log-cosh")
page.expect(follows_majority(own).word == REPRODUCED, "log-cosh follows the majority")
page.expect(
    position("log-cosh", 0.55).value < 0.5 < position("log-cosh", 0.45).value,
    "the fit changes sides between 45% and 55%",
)
page.claim(
    "branches-majority-1d",
    "In one dimension, log-cosh learns the law that has 60% of the rows or more, not the mean.",
    judged(follows_majority, "log-cosh", fits, readings),
    paper="branches",
    place="section 3.2.3, Figure 8",
    rule="Whenever one law has 60% of the rows or more, the fit must be nearer to that law than to the weighted mean.",
    evidence=f"When Φ₁ has 60% of the rows, the fit lies {at_sixty['log-cosh']:.3f} of the gap away from it. When Φ₂ has 60%, "
    f"the fit lies {1 - position('log-cosh', 0.4):.3f} of the gap away from Φ₂. The weighted mean would be 0.4 of the gap away.",
    cause="The claim holds if the loss measures errors in the original units of y, as printed. But the paper does not say "
    "whether y was rescaled before training. If y is standardised, the gap is only about twice the scale of the loss, and "
    "[the fit ends near the mean](../beyond/choices.html#table-choices-branches-1d).",
    main=True,
)
page.claim(
    "branches-threshold",
    "With less than 60% of the rows from Φ₁, log-cosh learns Φ₂.",
    judged(second_law_below_sixty, "log-cosh", fits, readings),
    paper="branches",
    place="section 3.2.3",
    rule="In every mixture where Φ₁ has less than 60% of the rows, the fit must be nearer to Φ₂ than to Φ₁. So its position "
    "must be above 0.5.",
    evidence=f"The position is {position('log-cosh', 0.45):.2f} when Φ₁ has 45% of the rows, "
    f"{position('log-cosh', 0.5):.2f} when it has 50%, and {position('log-cosh', 0.55):.2f} when it has 55%. "
    "At 50% the fits are scattered between the laws, and only their average is nearer to Φ₂.",
    cause="The fit changes sides near 50%, as [the figure of all shares](one_dimension.html#figure-shares) shows. "
    "The paper does not list the shares that it tried. If it went in steps of 10%, then 60% is indeed the first at which Φ₁ wins.",
)
nearest = {share: estimate(off_nearest(case)) for share, case in own.groupby("share")}
page.claim(
    "branches-one-law",
    "Log-cosh predicts one of the two laws with high accuracy, and not their mean.",
    judged(learns_one_law, "log-cosh", fits, readings),
    paper="branches",
    place="section 3.2.3",
    rule=f"In every mixture, the fit's distance from the nearer law must be at most {ACCURATE}.",
    evidence=f"The distance is {nearest[0.6]:.3f} at 60/40, {nearest[0.55]:.3f} at 55/45 and {nearest[0.5]:.2f} at 50/50.",
    cause="At 50/50 the loss prefers neither law. Even [longer training](steadiness.html#figure-ties) does not bring the fit "
    "onto a single law.",
)

# %% [markdown]
# ## Squared error averages; absolute error acts like log-cosh
#
# The paper tries two other losses. Squared error ([MSE](../../book/glossary.md#mse)) should learn the weighted mean of
# the laws. Absolute error ([MAE](../../book/glossary.md#mae)) should follow the majority. When the shares are nearly equal, the
# paper says that the MAE fit "oscillates" between the laws. We call this *swinging*: the fit follows one law over some stretch
# of $x$, and the other law over the next.
#
# At a 50/50 tie the pulls nearly cancel, so the fit moves slowly. To give it time to swing, we also train it for much longer.

# %%
patient, absolute = training | {"steps": longer * steps}, {"MAE": rivals["MAE"]}
cache = slim(page.cache("branches tie"), drawn=seeds)
tie = tidy(train(data, units, two([0.5]), absolute, seeds, **patient, cache=cache), units)

# %% tags=["hide-input"]
tie = with_swaps(tie, data)
figure, panels = plt.subplots(2, 3, figsize=(WIDTH, 5.2), sharex=True, sharey=True)
shown = {f"(a) MSE, {share:.0%} Φ₁": pick(fits, loss="MSE", share=share) for share in (0.4, 0.6, 0.8)}
shown |= {f"(b) MAE, {share:.0%} Φ₁": pick(fits, loss="MAE", share=share) for share in (0.6, 0.5)}
shown[f"(b) MAE, 50% Φ₁,\ntrained {longer}× as long"] = tie.head(10)
for axes, (title, case) in zip(panels.flat, shown.items(), strict=True):
    share = case.share.iloc[0]
    draw_case(axes, data, (share, 1 - share), case)
    axes.set_title(title)
    if case.loss.iloc[0] == "MSE":
        axes.plot(x, [share, 1 - share] @ laws, ":", color=INK, label="weighted mean")
label_panels(figure)
legend(figure, columns=3)
page.figure(
    figure,
    9,
    "(a) MSE learns the weighted mean of the laws. (b) MAE follows the majority. At 50/50, after long training, "
    "the MAE fit swings from one law to the other as x changes.",
    alt="Six panels. MSE fits lie on the dotted weighted mean. MAE fits follow the arch at 60%, fan out at 50%, and zigzag between the laws after long training.",
    data=plotted(figure),
)
swinging = proportion(tie.swaps > 0)
page.say(f"""
    The paper is right about both losses. After the longer training, {swinging.value:.0%} of the MAE fits swing between the laws. The
    reason is chance: a 50/50 mixture is not exactly 50/50 at every $x$. In one place a few more rows happen to come from
    $\\Phi_1$, and in another from $\\Phi_2$. The fit follows each local majority. Log-cosh has the same reason to swing, and
    [a later chapter](steadiness.ipynb) asks whether it does.
""")
page.expect(swinging.value > 0.5, "most MAE fits swing at a tie")
squared = pick(fits, loss="MSE")
worst = max((estimate(off_mean(case)) for _, case in squared.groupby("share")), key=lambda off: off.value)
page.expect(worst.value < ACCURATE, "squared error learns the weighted mean")
page.claim(
    "branches-mse-mean",
    "Squared error learns the mean of the two laws, weighted by their shares.",
    judged(learns_mean, "MSE", fits, readings),
    paper="branches",
    place="section 3.2.3, Figure 9a",
    rule=f"In every mixture, the fit's distance from the weighted mean must be at most {ACCURATE}.",
    evidence=f"In the worst mixture the distance is {worst:.3f}. At 60/40 the fit's position is {at_sixty['MSE']:.3f}, "
    "and that of the weighted mean is 0.4.",
    main=True,
)
page.claim(
    "branches-mae-majority",
    "Absolute error, like log-cosh, finds one of the laws when their shares are unequal.",
    judged(follows_majority, "MAE", fits, readings),
    paper="branches",
    place="section 3.2.3, Figure 9b",
    rule="Whenever one law has 60% of the rows or more, the fit must be nearer to that law than to the weighted mean.",
    evidence=f"At 60/40 the position is {at_sixty['MAE']:.3f}. The majority's law is at 0, and the weighted mean at 0.4.",
)
ties = choices.fitting(choices.tie_study(page.run)) if is_primary and longer == choices.one.longer else {}
page.claim(
    "branches-mae-swaps",
    "When the shares are nearly equal, the absolute-error fit swings between the two laws.",
    judged(swings, "MAE", tie, ties),
    paper="branches",
    place="section 3.2.3, Figure 9b",
    rule="At 50/50, most fits must swing. A fit swings if it is near Φ₁ at one x and near Φ₂ at another, where near means "
    "within a quarter of the gap. We judge the longer training only. Our usual training is too short to show swings, and "
    "that is no fault of the paper.",
    evidence=f"After {longer * steps:,} steps, {swinging:.0%} of the fits swing. This share varies widely among "
    "[the other readings](../beyond/choices.html#table-choices-branches-tie).",
    cause="A fit swings by following whichever law happens to have more rows nearby. Not every network follows such small details.",
)

# %% [markdown]
# ## All shares at once
#
# The next chart shows the position of the fit for every mixture and every loss.

# %% tags=["hide-input"]
summary = pd.DataFrame(
    [(loss, share, *position(loss, share).spread()) for loss in rivals for share in sorted(shares)],
    columns=["loss", "share", "position", "low", "high"],
)
figure, axes = plt.subplots()
for loss, case in summary.groupby("loss", sort=False):
    look = {"fmt": {"MSE": "o-", "MAE": "s-", "log-cosh": ".--"}.get(loss, "^:"), "label": loss}
    values = case[["position", "low", "high"]].to_numpy()
    draw_estimates(axes, 100 * case.share, values, color=COLOURS.get(loss, SKY), **look)
axes.axvline(60, color=INK, linestyle=":", linewidth=1)
axes.text(61, 0.85, "the paper's\nthreshold")
axes.set(xlabel="rows from Φ₁ (%)", ylabel="position of the fit")
axes.set_yticks([0, 0.5, 1], ["0: on Φ₁", "halfway", "1: on Φ₂"])
legend(figure)
page.figure(
    figure,
    "shares",
    "As the share of Φ₁ grows, the MSE fit moves steadily from Φ₂ to Φ₁. The MAE and log-cosh fits jump from one law to the "
    "other near 50%, and their two lines overlap. Bars are 95% intervals.",
    alt="A straight falling line for MSE, and a sharp step near 50% for both MAE and log-cosh.",
    data=summary,
)

# %% [markdown]
# Move the slider through 50%, and watch the MSE fit move gradually while the other two jump.

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(WIDTH, 3.6))
draw_laws(axes, x, laws)
lines = {
    loss: axes.plot(
        x, laws[0], "--" if loss == "log-cosh" else "-", color=COLOURS.get(loss, SKY), label=loss
    )[0]
    for loss in rivals
}
label_panels(figure)
legend(figure, columns=5)
labelled = {f"{100 * share:g}%": share for share in sorted(shares)}


def show_share(label):
    for loss, line in lines.items():
        line.set_ydata(curves(pick(fits, loss=loss, share=labelled[label]))[0])


page.sliders(
    figure,
    show_share,
    {"Rows from Φ₁": list(labelled)},
    ["60%"],
    "The two laws, with the first seed's fit under each loss at the chosen share.",
)

# %% [markdown]
# So a loss that grows linearly lets a network *choose* a law, where squared error blends them. That is what the paper's
# method needs. But the gap here was huge, compared with the scale of log-cosh. In
# [the paper's second experiment](two_dimensions.ipynb) it is not.
#
# To use one of these networks yourself, get it from `results`. The network takes and returns standardised values, so the
# second line converts them:
#
# ```python
# network = results.model(data=0.6, loss="log-cosh", seed=0)
# units.centre + units.y * network(np.array([[0.0], [2.0]]) / units.x)  # the fit at x = 0 and x = 2
# ```
#
# ## Exercises
#
# **1.** With 80% of the rows from $\Phi_1$, what does the MSE network predict where the gap is widest? Work it out by hand,
# then look at the trained networks.

# %% tags=["hide-cell", "solution"]
upper, lower = laws[:, widest]
trained = curves(pick(fits, loss="MSE", share=0.8))[:, widest].mean()
page.say(f"""
    The gap is widest at $x = {x[widest]:g}$, where the laws give {upper:.4g} and {lower:.4g}. Their weighted mean is
    0.8 × {upper:.4g} + 0.2 × {lower:.4g} = {0.8 * upper + 0.2 * lower:.4g}. The networks predict {trained:.4g} on average.
""")

# %% [markdown]
# **2.** The paper's next step is to assign every row near the log-cosh fit to the first law. Try it on the 60/40 mixture, with
# "near" meaning within three standard deviations of the noise. What share of each law's rows do you catch?

# %% tags=["hide-cell", "solution"]
fit = np.interp(example.x[:, 0], x, curves(pick(fits, loss="log-cosh", share=0.6))[0])
near = np.abs(example.y - fit) < 3 * data.noise
agree = np.ptp(data.values(example.x), axis=0) < 3 * data.noise
page.say(f"""
    You catch {near[example.law == 0].mean():.0%} of the rows of $\\Phi_1$, but also {near[example.law == 1].mean():.0%} of
    those of $\\Phi_2$. That is no fault of the fit: {agree.mean():.0%} of all rows lie where the two laws are less than
    three standard deviations apart. There, no method can tell which law a row came from.
""")

# %% [markdown]
# **3.** Suppose that you did not know about the two laws, and picked the loss whose fit has the lowest squared error on the
# test rows. Which would you pick at 60/40?

# %% tags=["hide-cell", "solution"]
test = data.draw((0.6, 0.4), seed=0)[1]
errors = {
    loss: np.mean((test.y - np.interp(test.x[:, 0], x, curves(pick(fits, loss=loss, share=0.6))[0])) ** 2)
    for loss in rivals
}
page.say(f"""
    You would pick {min(errors, key=errors.get)}. The mean squared errors are
    {", ".join(f"{error:,.0f} for {loss}" for loss, error in errors.items())}. Squared error favours the mean on the
    test rows just as it does in training, even where no row lies near the mean. So choose your test metric as carefully as your loss.
""")

# %% [markdown]
# ## Rerun it
#
# Add a loss, and look for its curve in the chart of all shares. Or raise the noise, and look at Figure 8: noise spreads
# the majority's rows into a band. The fit stays in that band, but moves to the edge that is nearer to the other law.
# Fewer seeds make the run quicker.
#
# ```
# lossbook build branches/one_dimension -p losses "['MSE', 'MAE', 'log-cosh', 'Huber']"
# lossbook build branches/one_dimension -p noise 20 -p seeds 10
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab. There you can also edit the line
# `data = BranchSet(...)` to use two laws of your own, such as `(lambda x: 40 * x[0], lambda x: 100 * np.sin(x[0]))`.

# %% tags=["remove-cell"]
page.finish()
