"""The benchmark: each rival does the same work in one run, on one thread, timed in CPU seconds."""

import math
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from lossbook import losses
from lossbook.data import parking
from lossbook.experiments import speed_peers
from lossbook.experiments.store import Tables, experiment
from lossbook.experiments.viloss_protocol import make_problems
from lossbook.experiments.viloss_tables import PRINTED_DIVISIONS
from lossbook.experiments.viloss_tasks import TASKS
from lossbook.training.models import MLP, Model
from lossbook.training.sweep import Arm, Problem, Schedule, initial_parameters, sweep
from lossbook.weighting.viloss import vi_weights


def _race(rivals: dict[str, Callable[[], Any]], repeats: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Each rival's least time, taking turns so that all meet the same load, and its result."""
    seconds, results = dict.fromkeys(rivals, math.inf), {}
    with threadpool_limits(1):
        for _ in range(repeats):
            for name, rival in rivals.items():
                start = time.process_time()
                results[name] = rival()
                seconds[name] = min(seconds[name], time.process_time() - start)
    return seconds, results


def _cases(seeds: int, epochs: int) -> dict[str, tuple[Model, list[Problem], list[Arm], Schedule]]:
    """The MSE grids of Tables V, VI and III, and an ensemble of the branches paper's networks."""
    cases = {}
    for name, model in [
        ("synth_1d", "Poly-6"),
        ("synth_2d", "Poly-10"),
        ("parking", "LSTM-1"),
        ("parking", "LSTM-2"),
    ]:
        task, real = TASKS[name](epochs), name == "parking"
        lambdas = [task.divisions] if real else PRINTED_DIVISIONS
        arms = [
            Arm(losses.squared, key) for key in ["none/0", *(f"L{p}/{d}" for d in lambdas for p in (1, 2))]
        ]
        problems = make_problems(
            task, [task.split(seed) for seed in range(seeds if real else 3 * seeds)], arms
        )
        problems = [replace(problem, observe=np.asarray) for problem in problems]
        cases[f"{model}, {name}"] = (
            task.models[model],
            problems,
            arms,
            replace(task.schedule, epochs=[epochs]),
        )
    xs = np.random.default_rng(0).uniform(-1, 1, (12 * seeds, 1600, 1))
    problems = [Problem(seed, x, x**2, x[:64], {"none": np.ones(len(x))}) for seed, x in enumerate(xs)]
    cases["MLP 32x32"] = (
        MLP(),
        problems,
        [Arm(losses.log_cosh, "none")],
        Schedule("adam", 64, [0.001], [epochs]),
    )
    return cases


@experiment(files=(parking.FILE,), study=True)
def speed_sweep(seeds: int, epochs: int, repeats: int) -> Tables:
    """Fits per second of the sweep, a vmap ensemble and a plain loop, and how their predictions differ."""
    square = torch.ones(1024, 1024)
    matmul, _ = _race(
        {"torch": lambda: square @ square, "numpy": lambda: square.numpy() @ square.numpy()}, 10
    )
    peak, rows = 2 * len(square) ** 3 / min(matmul.values()), []
    for case, (model, problems, arms, schedule) in _cases(seeds, epochs).items():
        rivals: dict[str, Callable[[], np.ndarray]] = {
            "sweep": partial(sweep, model, problems, arms, schedule),
            "loop": partial(speed_peers.plain_loop, model, problems[0], arms[0], schedule, schedule.rates[0]),
        }
        if "LSTM" not in case:  # vmap has no rule for torch.nn.LSTM
            ensemble = partial(speed_peers.vmap_ensemble, model, problems, arms, schedule)
            rivals |= {"vmap of grad": partial(ensemble, True), "grad of vmap": partial(ensemble, False)}
        seconds, results = _race(rivals, repeats)
        first = results["sweep"][0, 0, 0, -1]
        fits = len(problems) * len(arms) * len(schedule.rates)
        # A multiply-add per parameter and row: once forward, once for its gradient, and once to pass the
        # slope down, which the first layer skips. Recurrent layers do so at every step.
        *layers, head = (matrix.size for matrix in initial_parameters(model, problems[0]))
        steps = problems[0].x.shape[1] if "LSTM" in case else 1
        flops = 2 * (3 * (steps * sum(layers) + head) - (steps * layers[0] if layers else head))
        for rival, time_taken in seconds.items():
            rate = (1 if rival == "loop" else fits) / time_taken
            theirs = results[rival].reshape(-1, *first.shape)[0]
            share = rate * flops * len(problems[0].x) * epochs / peak
            rows.append((case, fits, rival, rate, float(np.abs(theirs - first).max()), share, peak / 1e9))
    columns = ["case", "fits", "rival", "fits_per_second", "difference", "share_of_peak", "peak_gflops"]
    return {"times": pd.DataFrame(rows, columns=columns)}


@experiment(packages=("denseweight",), study=True)
def speed_weights(rows: int, repeats: int) -> Tables:
    """`vi_weights` against pandas and DenseWeight on rows x 3, and its time and memory on other shapes."""
    from denseweight import DenseWeight

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    ours = partial(vi_weights, divisions=10, as_published=True)
    rivals: dict[str, Callable[[], Any]] = {
        "vi_weights": partial(ours, x, y),
        "pandas groupby": partial(speed_peers.groupby_weights, x, y, 10),
        "DenseWeight": lambda: DenseWeight(alpha=1.0).fit(y),
    }
    seconds, results = _race(rivals, repeats)
    difference = np.abs(results["vi_weights"] - results["pandas groupby"]).max()
    growth = []
    for shape in [
        (rows // 100, 3),
        (rows // 10, 3),
        (rows, 3),
        (10 * rows, 3),
        (rows, 10),
        (rows, 30),
        (rows, 100),
    ]:
        call = partial(ours, rng.normal(size=shape), rng.normal(size=shape[0]))
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        growth.append((*shape, _race({"": call}, min(repeats, 2))[0][""], peak / 1e6))
    return {
        "times": pd.DataFrame(
            {"rival": list(seconds), "seconds": list(seconds.values()), "difference": difference}
        ),
        "growth": pd.DataFrame(growth, columns=["rows", "features", "seconds", "megabytes"]),
    }
