"""The six data sets of the viloss paper, each with the settings that we chose where the paper is silent.

The settings follow from the paper's text, its baseline rows and its LD peaks, and from no VILoss result.
"""

from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any

import pandas as pd

from lossbook.data import boston, calit2, kdd, parking, synthetic
from lossbook.data.split import Split, windows
from lossbook.experiments.store import Run, Tables, experiment
from lossbook.experiments.viloss_protocol import Task
from lossbook.training.models import Linear, Polynomial
from lossbook.training.recurrent import LSTM, RNN
from lossbook.training.sweep import Schedule

_SGD_RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
EPOCHS = {"synth_1d": 200, "synth_2d": 200, "boston": 200, "parking": 80, "kdd": 5, "calit2": 80}


def synth_task(dimensions: int, epochs: float, cross_terms: bool = False, **drawing: Any) -> Task:
    return Task(
        partial(synthetic.synth, dimensions, **drawing),
        {f"Poly-{degree}": Polynomial(degree, cross_terms) for degree in (3, 6, 10)},
        Schedule("sgd", {1: 1, 2: 5}[dimensions], _SGD_RATES, _checkpoints(epochs)),
        divisions={1: 2, 2: 10}[dimensions],
        scaled=True,
    )


def boston_task(epochs: float, shuffle: bool = False) -> Task:
    schedule = Schedule("sgd", 5, (0.0001, *_SGD_RATES[:-1]), _checkpoints(epochs))
    split = _splitter(*boston.load(), shuffle)
    return Task(split, {"Linear": Linear()}, schedule, divisions=4, blocks=1 if shuffle else 38, clip=True)


def parking_task(
    epochs: float, shuffle: bool = False, steps: int = 6, ahead: int = 1, **reading: Any
) -> Task:
    x, y = parking.load(**reading)
    return Task(
        _splitter(x[: len(x) - ahead], y[ahead:], shuffle, steps),
        {"LSTM-1": LSTM(10, 1), "LSTM-2": LSTM(10, 2)},
        Schedule("adam", 16, (0.001, 0.003, 0.01, 0.03), _checkpoints(epochs)),
        divisions=10,
        blocks=1 if shuffle else 16,
    )


def kdd_task(epochs: float, shuffle: bool = False, max_bytes: int | None = None) -> Task:
    return Task(
        _splitter(*kdd.load(max_bytes), shuffle),
        {"Logistic": Linear()},
        Schedule("sgd", 256, (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0), _checkpoints(epochs)),
        divisions=10,
        blocks=1 if shuffle else 40,
        classify=True,
        grid=list(kdd.GRID),
    )


def calit2_task(epochs: float, shuffle: bool = False, steps: int = 6, share: float = 0.9) -> Task:
    return Task(
        _splitter(*calit2.load(share), shuffle, steps),
        {"RNN": RNN(10)},
        Schedule("adam", 16, (0.0003, 0.001, 0.003, 0.01, 0.03), _checkpoints(epochs)),
        divisions=5,
        blocks=1 if shuffle else 28,
        classify=True,
    )


TASKS: dict[str, Callable[..., Task]] = {
    "synth_1d": partial(synth_task, 1),
    "synth_2d": partial(synth_task, 2),
    "boston": boston_task,
    "parking": parking_task,
    "kdd": kdd_task,
    "calit2": calit2_task,
}
FILES = {"boston": (boston.FILE,), "parking": (parking.FILE,), "kdd": (kdd.FILE,), "calit2": calit2.FILES}


def for_each_set(compute: Callable[..., Tables]) -> dict[str, Callable[..., Run]]:
    """Make `compute(name, ...)` one experiment per data set, so that a missing file affects only its own."""
    experiments = {}
    for name in TASKS:
        one: Any = update_wrapper(partial(compute, name), compute)
        del one.__wrapped__  # or its signature would still begin with `name`
        one.__name__ = f"{compute.__name__}_{name}"
        experiments[name] = experiment(files=FILES.get(name, ()))(one)
    return experiments


def _checkpoints(epochs: float) -> Sequence[float]:
    return [epochs * share for share in (0.05, 0.1, 0.25, 0.5, 1)]


def _splitter(
    features: pd.DataFrame, targets: pd.DataFrame, shuffle: bool, steps: int = 0
) -> Callable[[int], Split]:
    """One split in file order for all seeds, or a shuffled one for each."""
    x, y = features.to_numpy(float), targets.to_numpy(float)
    if steps:
        x, y = windows(x, y, steps)
    ordered = Split.of(x, y)
    return lambda seed: Split.of(x, y, shuffle=seed) if shuffle else ordered
