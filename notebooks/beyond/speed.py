# %% [markdown]
# # How fast is it?
#
# The book trains tens of thousands of small models. Stacking them makes that at least {glue:text}`poly_vmap` times as fast
# as a `torch.func.vmap` ensemble on the polynomial tables, {glue:text}`mlp_vmap` times on the branches paper's networks,
# and {glue:text}`lstm_loop` times as fast as a loop of `torch.nn.LSTM` on Parking. The weights take
# {glue:text}`weights_ms` ms for {glue:text}`rows` rows.

# %% tags=["parameters", "hide-input"]
seeds = 10  # seeds on Parking; the synthetic sets get 3 times as many, and the networks 12 times; smoke: 1
epochs = 20  # smoke: 1
rows = 1000000  # for the weights; smoke: 10000
repeats = 5  # each rival's least time counts; smoke: 1

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.experiments.speed import speed_sweep, speed_weights
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK, WIDTH

page = Page("beyond/speed")
sweeps, weights = page.use(speed_sweep(seeds, epochs, repeats)), page.use(speed_weights(rows, repeats))
times = sweeps["times"]
ours = times[times.rival == "sweep"].set_index("case")
rates = times.pivot(index="case", columns="rival", values="fits_per_second").loc[ours.index]
over_loop, over_vmap = rates.sweep / rates.loop, rates.sweep / rates.filter(like="vmap").max(axis=1)
seconds = weights["times"].set_index("rival").seconds
page.say(
    poly_vmap=f"{over_vmap.filter(like='Poly').min():.1f}",
    mlp_vmap=f"{over_vmap.filter(like='MLP').min():.1f}",
    lstm_loop=f"{over_loop.filter(like='LSTM').min():.0f}",
    weights_ms=f"{1000 * seconds['vi_weights']:.0f}",
    rows=f"{weights.parameters['rows']:,}",
    epochs=sweeps.parameters["epochs"],
    repeats=sweeps.parameters["repeats"],
    peak=f"{ours.peak_gflops.iloc[0]:.0f}",
    difference=f"{times.difference.max():.0e}",
    hardware=sweeps.about["hardware"],
    over_pandas=f"{seconds['pandas groupby'] / seconds['vi_weights']:.1f}",
    over_denseweight=f"{seconds['DenseWeight'] / seconds['vi_weights']:.0f}",
)
page.expect(times.difference.max() < 0.01, "the rivals give the same predictions")
page.expect(weights["times"].difference.max() < 1e-9, "the groupby gives the same weights")

# %% [markdown]
# ## Training
#
# A step of one small model is nearly all overhead. {py:func}`~lossbook.training.sweep.sweep` lays every seed, weighting
# and learning rate of an experiment along one tensor axis, so a step of all of them is a few matrix products. The models'
# backward passes are written out; the loss alone goes through autograd, so it is defined once.
#
# All rivals train the same models on the same batches for {glue:text}`epochs` epochs, set-up included. They take turns on
# one thread ({glue:text}`hardware`), and each one's least CPU time in {glue:text}`repeats` counts. Their predictions differ
# by at most {glue:text}`difference` on the replica that we compare. The `vmap` ensemble shares each batch among a seed's
# replicas and is the faster of two ways to take its gradient; it cannot run `torch.nn.LSTM`. The plain loop and Adam
# under `vmap` use fused optimisers.

# %% tags=["hide-input"]
shown = {
    "Model": [case.replace(", ", "\n") for case in ours.index],
    "Fits": ours.fits.map("{:,}".format),
    "Fits per second": rates.sweep.map("{:,.0f}".format),
    "Against vmap": over_vmap.map("{:.1f}×".format, na_action="ignore").fillna("none"),
    "Against a loop": over_loop.map("{:,.0f}×".format),
    "Share of peak": ours.share_of_peak.map("{:.0%}".format),
}
page.table(pd.DataFrame(shown), "speed-sweep", "The sweep's speed, and its ratio to each rival.", data=times)

# %% [markdown]
# The peak is this core's rate on a large matrix product, {glue:text}`peak` GFLOP/s. A polynomial step does so little
# arithmetic that the call to autograd dominates it. The networks use NumPy's BLAS for their small products, so their
# ratios depend on its kernels for your CPU.
#
# ## Weights
#
# With ten divisions on three features, {py:func}`~lossbook.weighting.viloss.vi_weights` is {glue:text}`over_pandas` times
# as fast as a pandas `groupby` that gives the same weights. It is {glue:text}`over_denseweight` times as fast as
# DenseWeight, which computes another kind of weight, from the targets alone.

# %% tags=["hide-input"]
growth = weights["growth"]
figure, panels = plt.subplots(2, 2, figsize=(WIDTH, 4.6), sharex="col", sharey="row")
for (top, bottom), axis, fixed in zip(panels.T, ("rows", "features"), ("features", "rows"), strict=True):
    value = growth[fixed].mode().item()
    line = growth[growth[fixed] == value].sort_values(axis)
    for axes, column in [(top, "seconds"), (bottom, "megabytes")]:
        axes.loglog(line[axis], line[column], "o-", color=COLOURS["VILoss L2"], label="measured")
        middle = line[line[axis] == growth[axis].mode().item()].iloc[0]
        axes.loglog(
            line[axis], middle[column] * line[axis] / middle[axis], ":", color=INK, label="proportional"
        )
    top.set_title(f"{value:,} {fixed}")
    bottom.set_xlabel(axis)
panels[0, 0].set_ylabel("CPU seconds")
panels[1, 0].set_ylabel("peak memory (MB)")
figure.legend(*top.get_legend_handles_labels(), loc="outside upper center", ncols=2)
page.figure(
    figure,
    "speed-weights",
    "Time and memory grow about in proportion to the table. Empty cells cost nothing, however many there are.",
    alt="Four log-log plots in which the measured line runs along or below the proportional one.",
    data=growth,
)

# %% [markdown]
# [The comparison of branch finders](laws_compared.ipynb) times `BranchRegressor` against its peers.
#
# ## Rerun it
#
# On an otherwise idle machine:
#
# ```
# lossbook build beyond/speed --studies
# ```

# %% tags=["remove-cell"]
page.finish()

# %% tags=["shared", "hide-input"]
import math

import numpy as np
import torch

import lossbook as lb
from lossbook.training.models import Model
from lossbook.training.modules import build, random_stream
from lossbook.training.sweep import row_orders


def first_matrices(model, problem):
    return model.initial(model.prepare(problem.x[:1]).shape[-1], problem.y.shape[1], problem.seed)


def plain_loop(model, problem, arm, schedule, rate, dtype=torch.float32):
    """Train one model with torch.optim; return its predictions at the checkpoints (whole epochs)."""
    weight = problem.weights[arm.weights] if arm.weights else np.ones(len(problem.x))
    probe, *tables = (torch.tensor(v, dtype=dtype) for v in (problem.probe, problem.x, problem.y, weight))
    if isinstance(model, Model):
        matrices = [torch.tensor(matrix, dtype=dtype) for matrix in first_matrices(model, problem)]
        module, state = model.module(matrices), torch.get_rng_state()
    else:
        module, state = build(model, problem.seed, tables[0][:2], problem.y.shape[1])
    kind = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.Adam
    optimizer, epochs = kind(module.parameters(), rate, fused=True), int(schedule.epochs[-1])
    steps = epochs * math.ceil(len(problem.x) / schedule.batch)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    criterion, path = lb.VILoss(arm.loss), []
    for epoch, order in zip(range(1, epochs + 1), row_orders(problem), strict=False):
        module.train()
        with random_stream(state):
            for x, y, w in zip(*(table[order].split(schedule.batch) for table in tables), strict=True):
                optimizer.zero_grad()
                criterion(module(x), y, w).backward()
                optimizer.step()
                if schedule.optimizer == "adam-cosine":
                    cosine.step()
        if epoch in schedule.epochs:
            path.append(module.eval()(probe).detach().numpy())
    return np.array(path)
