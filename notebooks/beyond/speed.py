# %% [markdown]
# # How fast is it?

# %% tags=["hide-input"]
import io
import tracemalloc
from collections import Counter
from unittest.mock import patch

import matplotlib.pyplot as plt
from threadpoolctl import threadpool_info
from torch import nn

from lossbook.data.branch_sets import bump
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.style import BLUE, COLOURS, GREY, INK, ORANGE, SKY, WIDTH, legend
from lossbook.training import replay

page = Page("beyond/speed")

# %% [markdown]
# An interval needs many [seeds](../../book/glossary.md#seed), and a fair comparison needs many
# [learning rates](../../book/glossary.md#learning-rate). So this book trains a great many small models. One step of one such
# model is very little arithmetic. A plain training loop spends its time on other things: on running Python, on making new
# tensors, and on *autograd*, the part of PyTorch that tracks operations in order to compute gradients. `lb.compare` avoids that
# in two ways.
#
# - **It stacks the fits.** Each seed, weighting and learning rate needs a fit of its own. The parameters of all these fits are
#   kept in one tensor, so a few matrix products do a training step for all of them at once.
# - **It replays the step.** The first step runs through autograd, and its tensor operations are recorded. Later steps repeat
#   only those operations, on the same memory. This also works with a loss that you wrote. A model that you wrote, as a torch
#   module, is stacked but not replayed.
#
# ## The rules
#
# In each race below, the rivals do the same work. Each rival runs several times on one thread, in turn with the others, and we
# report its shortest CPU time. Nothing that a rival compiles or records is kept for its next turn. Importing a package is not
# timed.

# %% tags=["parameters"]
seeds = 10  # on Parking; the synthetic sets get 3 times as many, and the networks 12 times; smoke: 1
epochs = 80  # on Parking and for the networks; the polynomials get 2.5 times as many; smoke: 1
rows = 1000000  # for the weights; the other large tables have a fiftieth of them; smoke: 10000
repeats = 3  # turns of each rival; smoke: 1

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["shared", "hide-input"]
import math
import os
import time
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import torch

import lossbook as lb
from lossbook.comparison.scaling import Scaling
from lossbook.training.models import Model
from lossbook.training.modules import build, random_stream
from lossbook.training.sweep import Arm, Problem, Schedule, row_orders


def scaled(data):
    """Features and targets between 0 and 1, so that no rival has to scale them."""
    x, y = Scaling.of(data.X, data.X_test, "minmax"), Scaling.of(data.y, data.y_test, "minmax")
    return lb.Data(x.apply(data.X), y.apply(data.y), x.apply(data.X_test), y.apply(data.y_test))


def first_matrices(model, problem):
    """The parameters from which `lb.compare` starts a built-in model."""
    return model.initial(model.prepare(problem.x[:1]).shape[-1], problem.y.shape[1], problem.seed)


# %% tags=["shared"]
def race(rivals, repeats, reset=lambda: None):
    """Each rival's least CPU time in `repeats` turns, and what it returned in that turn."""
    seconds, results = dict.fromkeys(rivals, math.inf), {}
    for _ in range(repeats):
        reset()
        for name, rival in rivals.items():
            start = time.process_time()
            result = rival()
            if (taken := time.process_time() - start) < seconds[name]:
                seconds[name], results[name] = taken, result
    return seconds, results


def with_compare(tables, model, loss, weightings, **training):
    """The test MAE of each seed, weighting and rate. `tables` holds each seed's data."""
    options = {"seeds": len(tables), "scale": None, "validation": None, "progress": False}
    results = lb.compare(
        tables.__getitem__, {"model": model}, {"loss": loss}, weightings, **training, **options
    )
    return results.fits.mae.to_numpy()


# %% [markdown]
# ## Against JAX
#
# The strongest rival that we know is the same training written in [JAX](https://docs.jax.dev), another library for machine
# learning. Its function `vmap` stacks the fits, `lax.scan` runs all steps without returning to Python, and `jit` compiles the
# whole run to machine code. The folded cell holds our JAX code. It starts from the same parameters as `lb.compare`, and sees
# the same batches.


# %% tags=["shared", "hide-input"]
def jax_network(model):
    """A built-in model in JAX: a function from (parameters, x) to predictions."""
    import jax
    import jax.numpy as jnp

    def affine(layer, x):
        return x @ layer[0] + layer[1].sum(0)

    def mlp(layers, x):
        for layer in layers[:-1]:
            x = jax.nn.relu(affine(layer, x))
        return affine(layers[-1], x)

    def lstm(layers, x):
        def step(memory, below):
            state, cell = memory
            enter, forget, candidate, leave = jnp.split(affine(layers[0], jnp.hstack([below, state])), 4, 1)
            cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(enter) * jnp.tanh(candidate)
            return (jax.nn.sigmoid(leave) * jnp.tanh(cell), cell), None

        zeros = jnp.zeros((len(x), model.hidden))
        (state, _), _ = jax.lax.scan(step, (zeros, zeros), x.swapaxes(0, 1))
        return affine(layers[1], state)

    def linear(layers, x):
        return x @ layers[0][0]

    return {lb.models.Polynomial: linear, lb.models.MLP: mlp, lb.models.LSTM: lstm}[type(model)]


def jax_inputs(seed, data, model, weightings, batch, epochs):
    """One seed's layers as (weights, biases), its tables, and the rows of each step."""
    problem, last = Problem(seed, data.X, data.y, data.X_test), data.X[:, -1] if data.X.ndim == 3 else data.X
    matrices = first_matrices(model, problem)
    biases = {lb.models.Polynomial: [0], lb.models.LSTM: [2, 1]}.get(type(model), [1] * len(matrices))
    layers = [np.split(m.T, [m.shape[1] - count]) for m, count in zip(matrices, biases, strict=True)]
    weights = np.column_stack(
        [each(last, data.y) if each else np.ones(len(last)) for each in weightings.values()]
    )
    # An epoch's last batch is filled up with rows that will get no weight.
    orders = np.pad(list(islice(row_orders(problem), epochs)), [(0, 0), (0, -len(last) % batch)])
    tables = model.prepare(data.X), data.y, weights, model.prepare(data.X_test), data.y_test
    return layers, tables, orders.reshape(-1, batch)


def with_jax(tables, model, loss, weightings, optimizer, batch, rates, epochs):
    """What `with_compare` returns, and the CPU time that compiling took."""
    import jax
    import jax.numpy as jnp

    network, tree = jax_network(model), jax.tree.map
    of_error = {"squared": jnp.square, "log_cosh": lambda error: jnp.logaddexp(error, -error)}[loss.__name__]
    (count, outputs), all_rates = tables[0].y.shape, np.tile(np.float32(rates), len(weightings))
    is_row = np.pad(np.ones(count, np.float32), (0, -count % batch)).reshape(-1, batch)
    shares, steps = is_row / is_row.sum(1, keepdims=True) / outputs, epochs * len(is_row)

    def update(state, rate, weight, step, x, y):
        layers, mean, square = state
        slope = jax.grad(lambda layers: jnp.sum(weight[:, None] * of_error(network(layers, x) - y)))(layers)
        if optimizer == "sgd":
            return tree(lambda value, g: value - rate * g, layers, slope), None, None
        if optimizer == "adam-cosine":
            rate *= (1 + jnp.cos(jnp.pi * step / steps)) / 2
        mean = tree(lambda m, g: 0.9 * m + 0.1 * g, mean, slope)
        square = tree(lambda s, g: 0.999 * s + 0.001 * g * g, square, slope)
        size, unbias = rate / (1 - 0.9 ** (step + 1)), 1 / (1 - 0.999 ** (step + 1))
        layers = tree(lambda v, m, s: v - size * m / (jnp.sqrt(s * unbias) + 1e-8), layers, mean, square)
        return layers, mean, square

    def one_seed(inputs):
        layers, (x, y, weights, x_test, y_test), orders = inputs
        layers = tree(lambda value: jnp.repeat(value[None], len(all_rates), 0), layers)
        zeros = None if optimizer == "sgd" else tree(jnp.zeros_like, layers)
        weights = jnp.repeat(weights, len(rates), 1)

        def step_all(state, now):
            step, chosen = now
            weight = weights[chosen] * jnp.asarray(shares)[step % len(shares), :, None]
            each = jax.vmap(update, (0, 0, 1, None, None, None))
            return each(state, all_rates, weight, step, x[chosen], y[chosen]), None

        (layers, _, _), _ = jax.lax.scan(step_all, (layers, zeros, zeros), (jnp.arange(steps), orders))
        return jnp.abs(jax.vmap(network, (0, None))(layers, x_test) - y_test).mean((1, 2))

    per_seed = [jax_inputs(seed, data, model, weightings, batch, epochs) for seed, data in enumerate(tables)]
    inputs = tree(lambda *parts: np.stack(parts), *per_seed)
    # Of the two ways to run the seeds, JAX gets the faster: one by one at batch 1, and else stacked.
    all_seeds = partial(jax.lax.map, one_seed) if batch == 1 else jax.vmap(one_seed)
    start = time.process_time()
    compiled = jax.jit(all_seeds).lower(inputs).compile()
    compiling = time.process_time() - start
    return np.asarray(compiled(inputs)).ravel(), compiling


def start_jax():
    """Import JAX and start it on one thread, before the clock runs. Return the function that empties its caches."""
    os.environ.update(JAX_PLATFORMS="cpu", PJRT_NPROC="1")
    import jax

    jax.jit(jax.numpy.sin)(1.0).block_until_ready()
    return jax.clear_caches


# %% [markdown]
# The four cases are full-length experiments like the book's own: three from the VILoss paper, and one from the branches paper.
# Poly-6 and Poly-10 fit polynomials of degree 6 and 10 to the synthetic sets. LSTM fits a recurrent network to the Parking
# data. MLP fits many ordinary networks with the log-cosh loss.


# %%
def weightings(*lambdas):
    published = partial(lb.vi_weights, as_published=True)
    weighted = {f"L{p}, {n}": partial(published, divisions=n, norm=p) for n in lambdas for p in (1, 2)}
    return {"none": None} | weighted


def noisy_bump(seed):
    x, noise = np.random.default_rng(seed).uniform(-6, 6, (2, 2000))
    return lb.Data.split(x, bump([x]) + noise, test=0.2)


lambdas, sgd_rates = (1, 2, 5, 10, 20, 50, 100), [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
sgd = {"loss": lb.losses.squared, "weightings": weightings(*lambdas), "optimizer": "sgd", "rates": sgd_rates}
sgd |= {"epochs": round(2.5 * epochs)}
mlp = {"loss": lb.losses.log_cosh, "weightings": weightings(), "optimizer": "adam-cosine", "rates": [0.003]}
lstm = {"loss": lb.losses.squared, "weightings": weightings(10), "optimizer": "adam", "rates": sgd_rates[1:5]}
synth_1d, synth_2d = (partial(lb.datasets.synthetic, dimensions=count) for count in (1, 2))
cases = {  # data, seeds, model, batch, training
    "Poly-6": (synth_1d, 3 * seeds, lb.models.Polynomial(6), 1, sgd),
    "Poly-10": (synth_2d, 3 * seeds, lb.models.Polynomial(10), 5, sgd),
    "MLP": (noisy_bump, 12 * seeds, lb.models.MLP((32, 32)), 64, mlp | {"epochs": epochs}),
    "LSTM": (lb.datasets.parking, seeds, lb.models.LSTM(10), 16, lstm | {"epochs": epochs}),
}


# %% tags=["hide-input"]
def profile(train):
    """The shares of `train()`'s time that go to each kind of replayed operation."""
    kinds = {"bmm": "matrix products", "baddbmm_": "matrix products", "index_select": "fetching rows"}
    seconds, untimed = Counter(), replay._kernel

    def timed(operator, *arguments):
        kernel = untimed(operator, *arguments)
        kind = kinds.get(operator.overloadpacket.__name__, "elementwise")

        def run():
            start = time.perf_counter()
            kernel()
            seconds[kind] += time.perf_counter() - start

        return run

    start = time.perf_counter()
    with patch.object(replay, "_kernel", timed):
        train()
    whole = time.perf_counter() - start
    return {kind: seconds[kind] / whole for kind in ("matrix products", "elementwise", "fetching rows")}


def machine():
    """The kernels that NumPy's matrix products use, and the widest instructions that torch finds."""
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = [f"{pool['internal_api']} ({pool.get('architecture', 'default')} kernels)" for pool in pools]
    return {"blas": next(iter(blas), "the system's BLAS"), "cpu": torch.backends.cpu.get_cpu_capability()}


def gap(ours, theirs):
    """The median relative difference between two rivals' errors, over the fits that did not diverge."""
    return float(np.nanmedian(np.abs(theirs / ours - 1)))


# %%
def against_jax(cases, repeats):
    clear_caches, found = start_jax(), []
    for case, (draw, seeds, model, batch, training) in cases.items():
        tables = [scaled(draw(seed)) for seed in range(seeds)]
        ours, theirs = (
            partial(way, tables, model, batch=batch, **training) for way in (with_compare, with_jax)
        )
        seconds, results = race({"ours": ours, "jax": theirs}, repeats, clear_caches)
        errors, compiling = results["jax"]
        steps = training["epochs"] * math.ceil(len(tables[0].y) / batch)
        size = {"case": case, "fits": len(errors), "steps": steps, "batch": batch}
        checks = {"compiling": compiling, "difference": gap(results["ours"], errors)}
        found.append(size | seconds | checks | profile(ours) | machine())
    return pd.DataFrame(found)


times = page.run("speed of training", against_jax, cases, repeats, study=True)

# %% tags=["hide-input"]
AIM = 2  # times as fast as JAX's first call
times = times.assign(first=times.jax / times.ours, compiled=(times.jax - times.compiling) / times.ours)
shown = {
    "Model": [
        f"{row.case}\n{row.fits:,} fits, {row.steps:,} steps, batch size {row.batch}"
        for row in times.itertuples()
    ],
    "`lb.compare`": times.ours.map("{:.2f} s".format),
    "JAX": [f"{row.jax:.2f} s\n{row.compiling:.2f} s compiling" for row in times.itertuples()],
    "JAX's time ÷ ours": times["first"].map("{:.1f}×".format),
    "The same, without compiling": times.compiled.map("{:.1f}×".format),
}
page.table(
    pd.DataFrame(shown),
    "speed-sweep",
    "CPU time for each case. It covers computing the rows' weights, training and testing. A ratio above 1× means that "
    "`lb.compare` is faster.",
    data=times,
)
page.say(f"""
    `lb.compare` and JAX compute the same thing. In each case, a typical fit's test error differs between them by
    {times.difference.max() + 5e-5:.2%} or less. The difference arises because they round their 32-bit numbers differently, and
    a long run magnifies that. JAX compiles again for each new model, loss or shape of data, so the time with compilation is the
    one that you wait for when you run an experiment once.
""")
page.expect(times.difference.max() < 0.05, "JAX and lb.compare reach the same errors")

# %% [markdown]
# ### Where the time goes

# %% tags=["hide-input"]
parts = times.set_index("case")[["matrix products", "elementwise", "fetching rows"]]
parts["set-up, scoring, Python"] = 1 - parts.sum(axis=1)
figure, axes = plt.subplots(figsize=(WIDTH, 2.8))
(100 * parts).plot.barh(
    stacked=True, ax=axes, color=[BLUE, SKY, ORANGE, GREY], edgecolor="white", legend=False
)
axes.set(xlabel="share of lb.compare's time (%)", ylabel="", xlim=(0, 100), ylim=(len(parts) - 0.5, -0.5))
legend(figure)
page.figure(
    figure,
    "speed-profile",
    "What `lb.compare` spends its time on. Elementwise operations work on each number separately: the activation "
    "functions, the gradient of the loss, and the optimiser's update.",
    alt="A bar for each model, divided into matrix products, elementwise operations, fetching rows and the rest.",
    data=parts.reset_index(),
)
short = times[times["first"] < AIM]
misses = [
    f"- **{row.case}** is {row.first:.1f} times as fast. One training step for all {row.fits:,} fits takes {1e6 * row.ours / row.steps:,.0f} µs. "
    f"To meet the aim, it would have to take {1e6 * row.jax / AIM / row.steps:,.0f} µs. Its matrix products alone take "
    f"{1e6 * row.ours / row.steps * parts['matrix products'][row.case]:,.0f} µs."
    for row in short.itertuples()
]
page.say(
    f"We aim to be {AIM} times as fast as JAX, counting its compilation. We meet that aim in {len(times) - len(short)} of the "
    f"{len(times)} cases.\n\n" + "\n".join(misses)
)
page.say(f"""
    Two costs remain in a replayed step. First, each operation is still one call from Python, which matters most for the
    smallest models. Second, each operation reads and writes its tensors in memory, which matters most for the networks. JAX's
    compiler cuts both costs by merging neighbouring operations into one loop.

    JAX also writes code for the very CPU that it runs on, while we leave matrix products to a library. In this run the library
    was {times.blas[0]}, and the CPU had {times.cpu[0]} instructions. So expect other ratios on another machine.
""")

# %% [markdown]
# ## Your own module
#
# `lb.compare` stacks any torch module with `torch.func.vmap`. The rival is the loop that one would write by hand, run once for
# each seed and rate. That loop uses torch's fast, "fused" version of Adam.
#
# Stacking has two limits. If a module uses dropout, only the fits that share a seed are stacked together. And a module that
# `vmap` cannot run, such as `torch.nn.LSTM`, is not stacked at all, and gains nothing.


# %% tags=["shared", "hide-input"]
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


def with_loops(tables, model, loss, optimizer, batch, rates, epochs):
    """What `with_compare` returns without weights, from one plain loop for each seed and rate."""
    schedule, errors = Schedule(optimizer, batch, rates, [epochs]), []
    for seed, data in enumerate(tables):
        for rate in rates:
            (prediction,) = plain_loop(
                model, Problem(seed, data.X, data.y, data.X_test), Arm(loss), schedule, rate
            )
            errors.append(np.abs(prediction - data.y_test).mean())
    return np.array(errors)


# %%
def my_network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, outputs)
    )


def against_loops(seeds, epochs, repeats):
    tables = [scaled(synth_2d(seed)) for seed in range(seeds)]
    training = {"optimizer": "adam", "batch": 32, "rates": np.geomspace(1e-4, 1e-2, 10), "epochs": epochs}
    torch.optim.Adam(my_network(1, 1).parameters())  # its first use imports much of torch
    rivals = {
        "ours": partial(with_compare, tables, my_network, lb.losses.squared, None, **training),
        "loops": partial(with_loops, tables, my_network, lb.losses.squared, **training),
    }
    seconds, errors = race(rivals, repeats)
    return pd.DataFrame([seconds | {"fits": len(errors["ours"]), "difference": gap(*errors.values())}])


own = page.run("speed of a module", against_loops, seeds, math.ceil(epochs / 4), repeats, study=True).iloc[0]

# %% tags=["remove-input"]
page.say(f"""
    For {own.fits:.0f} fits, `lb.compare` takes {own.ours:.2f} s and the loops take {own.loops:.1f} s, which is
    {own.loops / own.ours:.1f} times as long. A typical fit's test error differs between them by {own.difference + 5e-5:.2%} or less.
""")
page.expect(own.difference < 0.05, "the loops and lb.compare reach the same errors")

# %% [markdown]
# ## Weights
#
# [`vi_weights`](#lossbook.weighting.viloss.vi_weights) computes VILoss's weights. We time it against a pandas `groupby` that
# gives the same weights. We also time DenseWeight, which computes another kind of weight, from the targets alone.


# %% tags=["shared", "hide-input"]
def groupby_weights(x, y, divisions):
    """The published L2 weights for one target, with a pandas groupby."""
    features = pd.DataFrame(x)
    features = (features - features.min()) / (features.max() - features.min())
    parts = (features * divisions).astype(int).clip(upper=divisions - 1)
    groups = features.assign(y=y).groupby([parts[column] for column in parts], sort=False)
    variance, cell = groups.var(ddof=0), groups.ngroup().to_numpy()
    of_x, of_y = variance.drop(columns="y").sum(axis=1).to_numpy(), variance.y.to_numpy()
    gamma = (y - groups.y.mean().to_numpy()[cell]) ** 2 / np.where(of_y > 0, of_y, np.inf)[cell]
    return of_x[cell] / np.sqrt(of_x).mean() ** 2 / (1 + gamma)


# %%
published_weights = partial(lb.vi_weights, divisions=10, as_published=True)


def against_pandas(rows, repeats):
    from denseweight import DenseWeight

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    rivals = {
        "ours": partial(published_weights, x, y),
        "pandas": partial(groupby_weights, x, y, 10),
        "denseweight": lambda: DenseWeight(alpha=1.0).fit(y),
    }
    seconds, results = race(rivals, repeats)
    return pd.DataFrame(
        [seconds | {"rows": rows, "difference": abs(results["ours"] - results["pandas"]).max()}]
    )


weights = page.run("speed of the weights", against_pandas, rows, repeats, study=True).iloc[0]


# %% tags=["hide-input"]
def growth_of_weights(rows):
    rng, found = np.random.default_rng(0), []
    longer = [(count, 3) for count in (rows // 100, rows // 10, rows, 10 * rows)]
    for shape in longer + [(rows, features) for features in (10, 30, 100)]:
        call = partial(published_weights, rng.normal(size=shape), rng.normal(size=shape[0]))
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        found.append((*shape, race({"ours": call}, 2)[0]["ours"], peak / 1e6))
    return pd.DataFrame(found, columns=["rows", "features", "seconds", "megabytes"])


page.say(f"""
    On {weights.rows:,.0f} rows of three features, `vi_weights` takes {1000 * weights.ours:.0f} ms. That is
    {weights.pandas / weights.ours:.1f} times as fast as pandas, and {weights.denseweight / weights.ours:.0f} times as fast
    as DenseWeight.
""")
page.expect(weights.difference < 1e-9, "the groupby gives the same weights")
growth = page.run("growth of the weights", growth_of_weights, rows, study=True)
per_value = growth.seconds / growth.rows / growth.features
page.expect(per_value.iloc[-1] < 3 * per_value.median(), "a wide table costs no more for each value")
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
    "The time and memory of `vi_weights` grow about in proportion to the number of rows (left) and of features "
    "(right). Empty cells of VILoss's grid cost nothing, however many there are.",
    alt="Four log-log plots in which the measured line runs near the proportional one.",
    data=growth,
)

# %% [markdown]
# ## Finding branches
#
# This is a short race on three kinds of table, all of which were used in developing our method. So the accuracies below flatter
# it. [The full comparison](laws_compared.ipynb) is fairer, and also describes the other methods. Those methods are told the
# number of [laws](../../book/glossary.md#law), while `BranchRegressor` has to find it.

# %%
laws = borrow("beyond/laws_compared")
finders = {
    "BranchRegressor": lambda X, y, *hints: lb.BranchRegressor().fit(X, y).labels_,
    "RANSAC": partial(laws.told, laws.repeated_ransac),
    "Gaussian mixture": partial(laws.told, laws.gaussian_mixture),
    "spline mixture": partial(laws.told, laws.spline_mixture),
    "mixture density network": partial(laws.told, laws.mixture_density_network),
}


def against_finders(finders, families, rows, seeds):
    fits = [
        laws.contest(finder, families, rows, seeds).assign(method=name) for name, finder in finders.items()
    ]
    return pd.concat(fits)


families = laws.pick("three laws", "crossing waves", "5 features")
found = page.run(
    "speed of finders", against_finders, finders, families, max(rows // 500, 150), repeats, study=True
)

# %% tags=["hide-input"]
means = found.groupby("method", sort=False)[["seconds", "accuracy"]].mean()
shown = {
    "Method": means.index,
    "CPU time": means.seconds.map("{:.2f} s".format),
    "Rows given to the right law": means.accuracy.map("{:.1%}".format),
}
page.table(
    pd.DataFrame(shown),
    "speed-finders",
    f"Means over {len(found) // len(means)} tables of {found.rows.iloc[0]:,} rows.",
    data=found,
)

# %% [markdown]
# ## What a call costs
#
# Each call below runs with its defaults, on a small table and on a large one. Both tables have five features and two laws.


# %% tags=["hide-input"]
def comparing(frame):
    """The calls to time. A later call may use what an earlier one returned."""
    return {
        "Data.from_frame": lambda done: lb.Data.from_frame(frame, "y"),
        "compare": lambda done: lb.compare(done["Data.from_frame"], progress=False),
        "Results.summary": lambda done: done["compare"].summary(),
        "Results.plot": lambda done: drawn(done["compare"].plot()),
        "Results.model": lambda done: done["compare"].model(),
    }


def judging(frame):
    X, y = frame.drop(columns="y"), frame.y
    return {
        "suspicion_scores": lambda done: lb.suspicion_scores(X, y),
        "BranchRegressor.fit": lambda done: lb.BranchRegressor().fit(X, y),
        "BranchRegressor.summary": lambda done: done["BranchRegressor.fit"].summary(),
        "BranchRegressor.plot": lambda done: drawn(done["BranchRegressor.fit"].plot(X, y)),
        "BranchRegressor.stability": lambda done: done["BranchRegressor.fit"].stability(),
    }


def drawn(axes):
    axes.figure.savefig(io.BytesIO())
    plt.close(axes.figure)


def costs(calls, family, sizes):
    found = []
    for count in [sizes[0], *sizes]:  # the first round pays for the imports
        table, done = family.draw(count, np.random.default_rng(0)), {}
        for name, call in calls(pd.DataFrame(table.X).add_prefix("x").assign(y=table.y)).items():
            seconds, result = race({name: partial(call, done)}, 1)
            done |= result
            found.append((name, count, seconds[name]))
    return pd.DataFrame(found[len(done) :], columns=["call", "rows", "seconds"])


sizes = [200, max(rows // 50, 400)]
cost = pd.concat(
    page.run(f"cost of {calls.__name__}", costs, calls, families["5 features"], sizes, study=True)
    for calls in (comparing, judging)
)
wide = cost.pivot_table("seconds", "call", "rows", sort=False)
shown = {"Call": [f"`{name}`" for name in wide.index]}
shown |= {f"{count:,} rows": wide[count].map("{:.3f} s".format) for count in wide}
page.table(pd.DataFrame(shown), "speed-calls", "The CPU time of one call.", data=cost)

low, high = times["first"].min(), times["first"].max()
page.answer(f"""
    `lb.compare` trains many small models at once. On experiments like the book's, it is {low:.1f} to {high:.1f} times as fast
    as the same training written in the JAX library. If we leave out the time that JAX takes to compile its code, the ratio is
    {times.compiled.min():.1f} to {times.compiled.max():.1f}, where below 1 means that JAX is faster. `lb.compare` trains
    {own.fits:.0f} copies of your own torch module {own.loops / own.ours:.1f} times as fast as a plain loop. Computing VILoss's
    weights takes {1000 * weights.ours:.0f} ms for {weights.rows:,.0f} rows.
""")
page.quote(speed_over_jax=f"{low:.1f} to {high:.1f}", speed_over_loop=f"{own.loops / own.ours:.0f}")

# %% [markdown]
# ## Rerun it
#
# The races need the optional packages `jax` and `denseweight`. Run them on an otherwise idle machine, and look for the case
# in which JAX comes closest:
#
# ```
# lossbook build beyond/speed --studies
# ```
#
# If your machine sets the variable `OPENBLAS_CORETYPE`, unset it for this command. It can hold NumPy to the instructions of an
# older CPU while JAX uses the newest, which makes our networks much slower.
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
