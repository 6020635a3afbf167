# %% [markdown]
# # Can the paper's loop sort rows by their law?

# %% tags=["hide-input"]

import matplotlib.pyplot as plt

from lossbook.comparison.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.style import BRANCH_COLOURS, GREY, INK, WIDTH, label_panels
from lossbook.report.verdicts import DEPENDS, PARTLY, across, overall, within

page = Page("beyond/laws_peeling")

# %% [markdown]
# ## Fit, classify, refit
#
# Suppose that a table mixes several [laws](../../book/glossary.md#law), and that no column says which row obeys which.
# [Moshagen, Adde and Rajgopal (2021)](https://arxiv.org/abs/2101.10427) propose a loop to sort the rows. Fit a network with
# the log-cosh [loss](../../book/glossary.md#loss), set aside the rows near it, and fit the rest again. Their experiments stop
# after the first fit. Here the whole loop runs.
#
# Why should it work? Log-cosh follows [the median of y at each x](../branches/optimum.ipynb). If one law has more than half of
# the rows, the median lies on it, and the fit ignores the other laws. Once that law's rows are gone, the next law may hold a
# majority of what is left. The laws come off like the layers of an onion, so we call the loop *peeling*.
#
# The paper does not say what "near" means, or when to stop. We must choose, and we choose so that the units of y do not matter.
# For the same reason we scale the loss, as $s \log\cosh(\text{error}/s)$. The paper's $s = 1$
# [averages the laws of its 2-D data](../branches/two_dimensions.ipynb), so a small $s$ is in its favour.

# %% tags=["parameters"]
family = "three laws, 65/25/10"  # the data in the first figure: any family with one feature
rows = 2000  # rows in a table; smoke: 200
seeds = 10  # tables behind each case; smoke: 1
reach = 3.0  # a row is near a fit within this many standard deviations of the noise
leftover = 0.04  # the loop stops when less than this share of the rows is left
scale = 0.05  # s, in standard deviations of y
other_reaches = [2.5, 4.0]  # the verdicts are checked against these choices too; smoke: [4.0]
other_leftovers = [0.02, 0.08]  # smoke: [0.08]
other_scales = [0.01, 0.25]  # smoke: [0.25]

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input", "shared"]
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from lossbook.branches import peel as library
from lossbook.branches.sample import prepare
from lossbook.report.notebooks import borrow

suite = borrow("beyond/laws_compared")


def fit_network(X, y, s):
    """The library's network of one tanh layer, fitted with log-cosh at scale `s`, as a function of X."""
    rng = np.random.default_rng(0)
    units, data = prepare(X, y, rng)
    with patch.object(library, "LOSS_SCALE", s / units.y_scale):
        curve = library._log_cosh_fit(data, rng)
    return lambda X: units.y_centre + units.y_scale * curve(units.features(X))


def noise_near(distance, y):
    """The noise's standard deviation, estimated from the rows closest to a fit."""
    return y.std() * library._inlier_noise(distance / y.std())


# %% tags=["shared"]
def peel(X, y, reach, leftover, scale, noise=None, most_rounds=8):
    """Return each row's label, -1 if it is left over, and each round's network and band."""
    labels, rounds = np.full(len(y), -1), []
    while np.sum(rest := labels < 0) >= max(leftover * len(y), 10) and len(rounds) < most_rounds:
        network = fit_network(X[rest], y[rest], scale * y.std())
        distance = np.abs(y - network(X))
        band = reach * (noise or noise_near(distance[rest], y))
        labels[rest & (distance <= band)] = len(rounds)
        rounds.append((network, band))
    return labels, rounds


# %% [markdown]
# Let us watch it work. The tables come from the *families* of [the comparison](laws_compared.ipynb): recipes that plant known
# laws, in known shares.


# %% tags=["shared"]
def steps(families, name, rows, choices):
    if families[name].features != 1:
        raise ValueError(f"only a family with one feature can be drawn, but {name!r} has more")
    table = suite.draw_from(families, name, rows, suite.fresh_seeds(1)[0])
    labels, rounds = peel(table.X, table.y, **choices)
    grid = np.linspace(table.X.min(), table.X.max(), 150)
    curves = [
        pd.DataFrame({"branch": branch, "x": grid, "y": network(grid[:, None]), "band": band})
        for branch, (network, band) in enumerate(rounds)
    ]
    points = pd.DataFrame({"x": table.X[:, 0], "y": table.y}, dtype="float32").assign(branch=labels)
    return {"points": points, "curves": pd.concat(curves)}


# %%
choices = {"reach": reach, "leftover": leftover, "scale": scale}
watched = page.run("peeling steps", steps, suite.pick(family), family, rows, choices)

# %% tags=["hide-input"]
points, curves = watched["points"], watched["curves"]
count = curves.branch.nunique()
figure, panels = plt.subplots(
    count, 2, figsize=(WIDTH, 0.4 + 1.9 * count), sharex=True, sharey=True, squeeze=False
)
for (branch, curve), (fit, classify) in zip(curves.groupby("branch"), panels, strict=True):
    left = points[(points.branch < 0) | (points.branch >= branch)]
    near, colour = left.branch == branch, BRANCH_COLOURS[branch]
    fit.scatter(left.x, left.y, 5, GREY, linewidths=0)
    fit.plot(curve.x, curve.y, color=INK)
    fit.set_title(f"Round {branch + 1}: fit {len(left):,} rows")
    classify.scatter(left.x, left.y, 5, np.where(near, colour, GREY), linewidths=0)
    classify.fill_between(
        curve.x, curve.y - curve.band, curve.y + curve.band, color=colour, alpha=0.2, linewidth=0
    )
    classify.set_title(f"set aside {near.sum():,}")
label_panels(figure)
page.figure(
    figure,
    "peeling",
    "The paper's loop. Each round fits the rows that remain (left), and classifies those in a band around the fit (right).",
    alt="A row of two panels for each round. Three curves of points lose one curve in each round, the fullest first.",
    data=pd.concat([points.assign(part="row"), curves.assign(part="fit")]),
)

# %% [markdown]
# The library has the same loop, as `lb.BranchRegressor(method="peel")`.
#
# ## A fair test
#
# If the loop fails, the fault may be the paper's, or it may lie in our choices. So we run every case under several
# [readings](../../book/glossary.md#reading). The *primary* one has the choices above, and each other one changes a single
# choice. In the last, the loop is told the true noise, so that our estimate of it cannot be to blame.


# %% tags=["hide-input", "shared"]
def with_its_label(table, seed):
    return replace(table, X=np.column_stack([table.X, table.labels]))


def with_hidden_number(table, seed):
    """A second, Gaussian feature adds to y, and is left out of X."""
    return replace(table, y=table.y + 0.3 * np.random.default_rng(seed).normal(size=len(table.y)))


# %%
cases = {  # the family, and what is done to its table
    "the paper's 1-D laws, 60/40": ("paper 1-D, 60/40", None),
    "the paper's 2-D laws, 60/40": ("paper 2-D, 60/40", None),
    "three laws, 65/25/10": ("three laws, 65/25/10", None),
    "four laws, 36/27/18/18": ("four laws", None),
    "three equal laws": ("three laws", None),
    "the 1-D laws, with their feature given": ("paper 1-D, 60/40", with_its_label),
    "one law with skewed noise": ("skewed noise", None),
    "one law, with a continuous feature hidden": ("Gaussian noise", with_hidden_number),
}
readings = {"primary": choices}
for choice, values in {"reach": other_reaches, "leftover": other_leftovers, "scale": other_scales}.items():
    readings |= {f"{choice} {value:g}": choices | {choice: value} for value in values}
readings["true noise"] = choices | {"knows_noise": True}


# %%
def trial(families, cases, rows, seeds, reading):
    fits, choices = [], {key: value for key, value in reading.items() if key != "knows_noise"}
    for case, (name, change) in cases.items():
        for seed in suite.fresh_seeds(seeds):
            table = suite.draw_from(families, name, rows, seed)
            table = change(table, seed) if change else table
            noise = families[name].sd if reading.get("knows_noise") else None
            labels, _ = peel(table.X, table.y, noise=noise, **choices)
            fits.append((case, seed, suite.count_branches(labels), suite.label_accuracy(table, labels)))
    return pd.DataFrame(fits, columns=["case", "seed", "found", "accuracy"])


families, trials = suite.pick(*(name for name, _ in cases.values())), []
for name, reading in readings.items():
    run = page.cache("peeling readings", study=name != "primary")
    trials.append(run(name, trial, families, cases, rows, seeds, reading).assign(reading=name))
fits = pd.concat(trials, ignore_index=True)

# %% tags=["remove-cell"]
page.finish()
