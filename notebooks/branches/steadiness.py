# %% [markdown]
# # Is log-cosh steadier than absolute error?

# %% tags=["hide-input", "shared"]
import math
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lossbook as lb
from lossbook.comparison.intervals import estimate, proportion
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, SKY, WIDTH, label_panels, legend
from lossbook.report.verdicts import REPRODUCED, across, direction

one = borrow("branches/one_dimension")  # its data, training function, rules and drawing
Units, train, two, slim, tidy, pick = one.Units, one.train, one.two, one.slim, one.tidy, one.pick

# %% tags=["remove-input"]
page = Page("branches/steadiness", parallel=True)

# %% [markdown]
# Absolute error ([MAE](../../book/glossary.md#mae)) [follows the majority](one_dimension.ipynb) just as well as log-cosh does.
# So why does the paper prefer log-cosh? The graph of MAE is [a V with a sharp corner](losses.ipynb), and the paper says that this
# corner makes the fit "oscillate". The graph of log-cosh has a rounded tip instead, which is said to give "a stable solution".
#
# To oscillate can mean two things. A finished fit can *swing* between the [laws](../../book/glossary.md#law) as $x$
# changes. And a fit can *shake* from one step of training to the next. We test both, on the data of
# [the 1-D chapter](one_dimension.ipynb).

# %% tags=["parameters"]
seeds = 30  # repetitions, each with its own data and initial weights; smoke: 2
losses = ["MSE", "MAE", "log-cosh"]
scale = 1.0  # the error at which log-cosh turns linear, in units of y
hidden = [32, 32]  # units in each hidden layer
batch = 64
tie_steps = 32000  # for the swings; smoke: 20
steps = 4000  # for the shaking; smoke: 20
adam_rate = 0.001  # for the shaking, where the rates stay constant
sgd_rate = 0.01

# %% tags=["remove-cell"]
page.parameters(globals())
if not {"MSE", "MAE", "log-cosh"} <= set(losses):
    raise ValueError(f"The paper's claims need MSE, MAE and log-cosh, but losses is {losses}.")

# %% [markdown]
# ## Swinging between the laws
#
# The paper's Figure 9b shows the MAE fit swinging when the two laws have nearly equal shares. Does a log-cosh fit swing too? We
# train with both losses on the same 50/50 mixture, and for a long time.

# %%
data, model = one.data, lb.models.MLP(hidden)
units = Units.of(data)
rivals = {name: lb.losses.named(name, scale / units.y) for name in losses}  # add yours here

linear = {name: loss for name, loss in rivals.items() if name != "MSE"}
training = one.training | {"model": model, "batch": batch, "steps": tie_steps}
cache = slim(page.cache("branches tie"), drawn=seeds)
tie = tidy(train(data, units, two([0.5]), linear, seeds, **training, cache=cache), units)

# %% tags=["hide-input"]
tie = one.with_swaps(tie, data)
SHOWN = min(seeds, 3)
figure, panels = plt.subplots(
    len(linear), SHOWN, figsize=(WIDTH, 0.6 + 2 * len(linear)), sharex=True, sharey=True, squeeze=False
)
for row, loss in zip(panels, linear, strict=True):
    for seed, axes in enumerate(row):
        one.draw_laws(axes, one.grid(data)[:, 0], data.values(one.grid(data)))
        one.draw_fits(axes, one.grid(data)[:, 0], one.curves(pick(tie, loss=loss, seed=seed)), loss)
        axes.set_title(f"{loss}, seed {seed}")
label_panels(figure)
legend(figure)
page.figure(
    figure,
    "ties",
    "Fits after long training at 50/50. Each column is one seed, so its two fits were trained on the same rows. The log-cosh fit "
    "swings much as the MAE fit does.",
    alt="Two rows of panels, for MAE and log-cosh. In each column both fits zigzag between the arch and the flat line in a similar way.",
    data=one.plotted(figure),
)
swinging = {loss: proportion(pick(tie, loss=loss).swaps > 0) for loss in linear}
staying = proportion(one.stays(pick(tie, loss="log-cosh")))
page.say(f"""
    Of the {seeds} MAE fits, {swinging["MAE"].value:.0%} swing. Of the log-cosh fits, {swinging["log-cosh"].value:.0%} do. So
    the corner of MAE is not the cause of the swings. While a fit is between the laws, nearly all its errors are far outside the
    rounded tip of log-cosh. For such errors the two losses pull alike. Both follow whichever law happens to have more rows nearby.
""")
page.expect(min(swinging["MAE"].value, swinging["log-cosh"].value) >= 0.5, "both losses swing at a tie")

choices = borrow("beyond/choices")
usual = one.data, one.training | {"steps": one.longer * one.steps}, one.scale
ties = choices.fitting(choices.tie_study(page.run)) if (data, training, scale) == usual else {}
page.claim(
    "branches-log-cosh-steady",
    "Log-cosh stays on one law where absolute error swings between the two.",
    one.judged(lambda fits: one.mostly(one.stays(fits)), "log-cosh", tie, {
        name: fits for name, fits in ties.items() if one.swings(pick(fits, loss="MAE")).word == REPRODUCED
    }),
    paper="branches",
    place="sections 3.1.4 and 3.2.3, Figures 8 and 9b",
    rule="At nearly equal shares, most log-cosh fits must stay on one law. A fit does so if its distance from that law is at most "
    f"{one.ACCURATE} of the gap. Of [the other readings](../beyond/choices.html#table-choices-branches-tie), we count only "
    "those in which MAE swings.",
    evidence=f"Of the log-cosh fits, {staying:.0%} stay on one law, and {swinging['log-cosh']:.0%} swing. Of the MAE fits, "
    f"{swinging['MAE']:.0%} swing.",
    cause="Log-cosh differs from MAE only for errors below its scale, and a fit between the laws has far larger errors. "
    "A much larger scale would not help: it puts the fit near the mean, which is on neither law.",
)  # fmt: skip

# %% [markdown]
# ## Shaking during training
#
# Under MAE a row pulls with full force however small its error is, so steps of a fixed size must overshoot. Under log-cosh
# and squared error ([MSE](../../book/glossary.md#mse)), the pull fades near the target. To see whether that matters, we hold the
# [learning rate](../../book/glossary.md#learning-rate) constant, and record the fit after each of the last steps of training.
#
# We measure the shaking by the *jitter*: how far the fit typically moves up or down in one step. We take it only over the
# range of $x$ where the two laws differ.


# %% tags=["shared"]
def paths(data, share, loss, seeds, *, model, optimizer, rate, batch, steps):
    """The fit after each of the last 5% of the steps, as (seed, step, point), in units of y."""
    units, grid = Units.of(data), one.grid(data)
    gap = np.ptp(data.values(grid), axis=0)
    points = grid[gap > gap.max() / 20][::5] / units.x

    def rows(seed):  # no test error is needed, so one test row will do
        drawn = units.standardised(data, (share, 1 - share), seed)
        return lb.Data(drawn.X, drawn.y, drawn.X_test[:1], drawn.y_test[:1])

    last = np.arange(steps - max(2, steps // 20), steps) + 1
    epochs = last / math.ceil(len(rows(0).y) / batch)
    settings = {"optimizer": optimizer, "rates": rate, "batch": batch, "epochs": epochs, "seeds": seeds}
    plain = {"metrics": {"mae": lb.metrics.ERRORS["mae"]}, "scale": None, "validation": None}
    results = lb.compare(rows, {"network": model}, {"loss": loss}, at=points, **settings, **plain)
    seen = np.stack(results.fits.sort_values(["seed", "epoch"]).prediction)
    return units.centre + units.y * seen.reshape(seeds, len(last), -1)


# %% [markdown]
# The paper does not say how its networks were trained, so we try several [readings](../../book/glossary.md#reading). We use two
# optimisers, Adam and plain stochastic gradient descent (SGD). Normally each step sees a random
# [batch](../../book/glossary.md#batch) of the rows, and that alone makes the fit shake. So we also try a *full batch*: a training
# set so small that every step sees all of it. Then nothing is random, and all jitter comes from overshooting.
#
# That makes four ways of training, and we run each in two set-ups. The first is the 50/50 mixture. The second is a *gentle*
# set-up that should favour the paper's claim: a 60/40 mixture, with little noise and a lower learning rate.
#
# We also add a fourth loss, log-cosh on standardised $y$. Its scale is one standard deviation of $y$, so its rounded tip is much
# wider. A typical error is now about as large as that scale.

# %%
few = replace(data, rows=round(batch / 0.8))
methods = {
    "Adam": (data, "adam", adam_rate),
    "SGD": (data, "sgd", sgd_rate),
    "full-batch SGD": (few, "sgd", sgd_rate),
    "full-batch Adam": (few, "adam", adam_rate),
}
readings = {}
for name, (rows, optimizer, rate) in methods.items():
    readings[name] = rows, 0.5, {"optimizer": optimizer, "rate": rate}
    readings[f"{name}, gentle"] = replace(rows, noise=1.0), 0.6, {"optimizer": optimizer, "rate": rate / 3}
WIDE = "log-cosh on standardised y"
shaken = rivals | {WIDE: lb.losses.named("log-cosh", 1.0)}


# %%
def shake(loss, readings, seeds, **training):
    fits, traces = [], []
    for name, (data, share, method) in readings.items():
        path = paths(data, share, loss, seeds, **training, **method)
        jitter = np.sqrt(np.mean(np.diff(path, axis=1) ** 2, axis=(1, 2)))
        fits.append(pd.DataFrame({"reading": name, "seed": range(seeds), "jitter": jitter.round(4)}))
        traces.append(pd.DataFrame({"reading": name, "y": path[0, -50:, path.shape[2] // 2].round(2)}))
    return {"fits": pd.concat(fits), "traces": pd.concat(traces)}


settings = {"model": model, "batch": batch, "steps": steps}
motion = {
    name: page.run(f"branches jitter {name}", shake, loss, readings, seeds, **settings, study=True)
    for name, loss in shaken.items()
}

# %% tags=["hide-input"]
DRAWN = list(methods)[:3]
figure, panels = plt.subplots(len(DRAWN), len(motion), figsize=(WIDTH, 5), sharex=True, sharey=True)
traces = []
for row, method in zip(panels, DRAWN, strict=True):
    for axes, (loss, tables) in zip(row, motion.items(), strict=True):
        trace = pick(tables["traces"], reading=method).y.to_numpy()
        axes.plot(trace - trace.mean(), color=COLOURS.get(loss, SKY), linewidth=1)
        axes.set(title=loss.replace(" on ", " on\n") * (method == DRAWN[0]), xlabel="step", ylabel=method)
        axes.label_outer()
        traces.append(
            pd.DataFrame(
                {"method": method, "loss": loss, "step": range(len(trace)), "y": trace - trace.mean()}
            )
        )
figure.supylabel("prediction near x = 0, minus its average (units of y)", fontsize=11)
page.figure(
    figure,
    "jitter",
    "How one prediction moves during the last steps of training, for the first seed at 50/50. Log-cosh as printed "
    "shakes as much as MAE. On standardised y, log-cosh comes to rest under full-batch SGD.",
    alt="A grid of traces over training steps. The MAE and log-cosh columns look alike; full-batch log-cosh on standardised y is a flat line.",
    data=pd.concat(traces),
)

jitter = {
    loss: {name: estimate(fits.jitter) for name, fits in tables["fits"].groupby("reading", sort=False)}
    for loss, tables in motion.items()
}
ratio = {
    loss: {name: value / jitter["MAE"][name] for name, value in each.items()} for loss, each in jitter.items()
}
for each in ratio.values():  # an interval over few seeds can reach below zero, which no jitter does
    each |= {name: replace(value, draws=value.draws.clip(0)) for name, value in each.items()}
table = {"Reading": [name[0].upper() + name[1:] for name in jitter["MAE"]]}
table["Jitter of MAE"] = [f"{value.value:.2f}" for value in jitter["MAE"].values()]
for loss in [name for name in motion if name != "MAE"]:
    table[f"{loss[0].upper()}{loss[1:]}"] = [
        f"{value:.2f}".replace(" ", "×\n", 1) for value in ratio[loss].values()
    ]
page.table(
    pd.DataFrame(table),
    "jitter",
    "The first column of numbers is the jitter of MAE, in units of y. The other columns give each loss's jitter divided by that "
    "of MAE, with 95% intervals. A value below 1× means that the loss is steadier than MAE.",
    data=pd.DataFrame(
        [
            (name, loss, value.value, *ratio[loss][name].spread())
            for loss in jitter
            for name, value in jitter[loss].items()
        ],
        columns=["reading", "loss", "jitter", "ratio_to_mae", "low", "high"],
    ),
)


def steadier(loss, suffix=""):
    return {name + suffix: direction(1 - value) for name, value in ratio[loss].items()}


on_batches = [
    ratio["log-cosh"][name + suffix].value for name in ("Adam", "SGD") for suffix in ("", ", gentle")
]
calmest = ratio["log-cosh"]["full-batch SGD, gentle"].value
page.say(f"""
    On random batches, log-cosh as printed shakes {min(on_batches):.2f} to {max(on_batches):.2f} times as much as MAE, so
    about equally. This shaking comes from the random choice of each batch, and a rounded tip cannot remove it.

    The paper's argument does work if nothing is random and the steps are small. Under full-batch SGD in the gentle set-up,
    log-cosh shakes only {calmest:.2f} times as much as MAE. The wider tip on standardised $y$ also makes SGD steadier. But with so
    wide a tip, the fit [moves towards the mean](optimum.ipynb) and no longer follows a law.
""")
page.expect(
    all(abs(value - 1) < 0.15 for value in on_batches), "on random batches log-cosh shakes as much as MAE"
)
page.expect(calmest < 0.5, "small steps on a full batch let log-cosh come to rest")
page.expect(ratio[WIDE]["SGD"].value < 1, "a wider tip calms SGD")
page.track("full-batch jitter of MAE", jitter["MAE"]["full-batch SGD"], 1.5)
verdicts = steadier("log-cosh") | steadier(WIDE, ", on standardised y")
page.claim(
    "branches-log-cosh-settles",
    "Under gradient descent, log-cosh is more stable than absolute error.",
    across(verdicts.pop("Adam"), verdicts),
    paper="branches",
    place="section 3.1.4",
    rule="The jitter of log-cosh must be at least 2% below that of MAE. Our primary reading is Adam on random batches, at 50/50.",
    evidence=f"In that reading, the jitter of log-cosh is {ratio['log-cosh']['Adam']:.2f} times that of MAE.",
    cause="Two choices matter: whether the batches are random, and the units of y. Log-cosh as printed is steadier only on a "
    "full batch. On standardised y it is steadier under SGD, but not under Adam. "
    "[The table](steadiness.html#table-jitter) shows every reading.",
)
verdicts = steadier("MSE")
page.claim(
    "branches-mse-steady",
    "Under gradient descent, squared error is more stable than absolute error.",
    across(verdicts.pop("Adam"), verdicts),
    paper="branches",
    place="section 3.1.2",
    rule="The jitter of MSE must be at least 2% below that of MAE. Our primary reading is Adam on random batches, at 50/50.",
    evidence=f"In that reading, the jitter of MSE is {ratio['MSE']['Adam']:.2f} times that of MAE. Under full-batch SGD, it is "
    f"{ratio['MSE']['full-batch SGD']:.2f} times that of MAE.",
    cause="Three choices matter: whether the batches are random, the optimiser, and its learning rate. Among our readings, the "
    "claim holds for plain gradient descent on a full batch, which is the case that textbooks describe. On random batches, "
    "the rows that are far from the MSE fit pull it hard, now towards one law and now towards the other.",
)
page.answer(f"""
    Hardly, with the loss as the paper prints it. When two laws have equal shares of the rows, a fit often follows one law for some
    inputs and the other law for the rest. That happens to {swinging["log-cosh"].value:.0%} of our log-cosh fits, and to
    {swinging["MAE"].value:.0%} of our absolute-error fits. In ordinary training, the two also shake about equally from one step to the
    next. They are so alike because the losses differ only for small errors, and most errors here are large.
""")

# %% [markdown]
# ## Exercises
#
# **1.** Take a model that predicts a single number $c$, and one row whose target is 0. Start at $c = 1.1$, and take 50 steps of
# gradient descent with the learning rate 0.5. Do that once with MAE and once with log-cosh. Where does $c$ end?


# %% tags=["hide-cell", "solution"]
def descend(slope):
    path = [1.1]
    for _ in range(50):
        path.append(path[-1] - 0.5 * slope(path[-1]))
    return f"{path[-2]:z.2f} and {path[-1]:z.2f}".replace("-", "−")


page.say(f"""
    With MAE, the last two values of $c$ are {descend(np.sign)}: it jumps back and forth across the target for ever. With log-cosh
    they are {descend(np.tanh)}, so $c$ has come to rest. This is the paper's argument. It works here because each step is shorter
    than the rounded tip is wide.
""")

# %% [markdown]
# **2.** Repeat that with the scale $s = 0.01$, so that the slope of log-cosh is $\tanh(c/s)$. What changes, and why?

# %% tags=["hide-cell", "solution"]
page.say(f"""
    The last two values are now {descend(lambda c: np.tanh(c / 0.01))}, as with MAE. The rounded tip is now much narrower than one
    step, so $c$ jumps right over it.
""")

# %% [markdown]
# ## Rerun it
#
# Lower Adam's learning rate, and look at Adam's rows in the table. Every loss shakes less, and on random batches log-cosh still
# shakes as much as MAE. This takes about a minute.
#
# ```
# lossbook build branches/steadiness -p adam_rate 0.0003
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
