"""Experiments that the viloss paper lacks: controls, other readings of open choices, a map of the gain.

`length` is the share of each set's epochs to train for.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from lossbook.data import synthetic
from lossbook.experiments.store import Tables, experiment
from lossbook.experiments.viloss_grids import grid_statistics
from lossbook.experiments.viloss_protocol import Rival, Task, compare
from lossbook.experiments.viloss_tasks import EPOCHS, TASKS, for_each_set
from lossbook.weighting.viloss import CANDIDATES

CONTROLS = ("mean 1", "uniqueness", "abnormality", "shuffled", "default")
_ONE_MODEL = {"synth_1d": "Poly-6", "synth_2d": "Poly-6", "parking": "LSTM-1"}


def _one_short_run(task: Task) -> Task:
    """One low rate and a quarter of the epochs for every loss, as a study without a search would do."""
    return replace(
        task, schedule=replace(task.schedule, rates=[0.001], epochs=[task.schedule.epochs[-1] / 4])
    )


def _adam(task: Task) -> Task:
    return replace(task, schedule=replace(task.schedule, optimizer="adam", rates=[1e-4, 1e-3, 1e-2, 1e-1]))


#: Other readings: options for the task's builder, or a change to the task.
Reading = dict[str, Any] | Callable[[Task], Task]
_SYNTHETIC: dict[str, Reading] = {
    "no corruption": {"corrupted": 0.0},
    "20% corruption": {"corrupted": 0.2},
    "corruption by a symmetric shift": {"corruption": "shifted"},
    "five times the noise": {"noise": 5 * synthetic.NOISE},
    "narrow features (sd 0.17)": {"spread": 0.17},
    "errors in raw units": lambda task: replace(task, scaled=False),
    "Adam": _adam,
    "one rate, a short run": _one_short_run,
}
_SHUFFLED: dict[str, Reading] = {"shuffled split": {"shuffle": True}}
READINGS: dict[str, dict[str, Reading]] = {
    "synth_1d": _SYNTHETIC,
    "synth_2d": _SYNTHETIC | {"cross terms": {"cross_terms": True}},
    "boston": _SHUFFLED
    | {
        "test features not clipped": lambda task: replace(task, clip=False),
        "Adam": _adam,
        "one rate, a short run": _one_short_run,
    },
    "parking": _SHUFFLED
    | {
        "occupancy as the target": {"vacancy": False},
        "five other car parks": {
            "inputs": ["BHMEURBRD01", "BHMMBMMBX01", "BHMNCPHST01", "BHMNCPNST01", "Shopping"]
        },
        "window of 3 steps": {"steps": 3},
        "one rate, a short run": _one_short_run,
    },
    "kdd": _SHUFFLED
    | {"rows up to 30,000 bytes": {"max_bytes": 30_000}, "one rate, a short run": _one_short_run},
    "calit2": _SHUFFLED
    | {
        "the whole series": {"share": 1.0},
        "window of 3 steps": {"steps": 3},
        "one rate, a short run": _one_short_run,
    },
}


def _task(name: str, length: float, reading: Reading) -> Task:
    task = TASKS[name](length * EPOCHS[name], **({} if callable(reading) else reading))
    if name in _ONE_MODEL:
        task = replace(task, models={_ONE_MODEL[name]: task.models[_ONE_MODEL[name]]})
    return reading(task) if callable(reading) else task


def viloss_controls(name: str, seeds: int, length: float) -> Tables:
    """VILoss (L2) at every lambda, its parts and controls at the paper's, and two robust losses."""
    task = _task(name, length, {})
    loss = task.baseline
    rivals = [Rival(loss), *(Rival(loss, "L2", divisions) for divisions in CANDIDATES)]
    rivals += [Rival(loss, control, task.divisions) for control in CONTROLS]
    if name.startswith("synth"):
        rivals += [Rival(loss, "abnormality", CANDIDATES[-1]), Rival(loss, "default", CANDIDATES[-1])]
    if task.classify:
        rivals += [Rival(loss, "by class", task.divisions)]
    else:
        rivals += [Rival("MAE"), Rival("tuned Huber")]
    return compare(task, rivals, seeds) | {"grid": grid_statistics(task, seeds)}


def viloss_choices(name: str, seeds: int, length: float) -> Tables:
    """The baseline, VILoss (L2) and its mean-1 form, under our reading and under each other one."""
    frames, grids = [], []
    for label, reading in [("ours", {}), *READINGS[name].items()]:
        task = _task(name, length, reading)
        rivals = [
            Rival(task.baseline),
            *(Rival(task.baseline, form, task.divisions) for form in ("L2", "mean 1")),
        ]
        if name == "synth_2d":
            rivals.append(Rival("MSE", "L2", 1))
        frames.append(compare(task, rivals, seeds)["fits"].assign(reading=label))
        grids.append(grid_statistics(task, min(seeds, 10)).assign(reading=label))
    return {"fits": pd.concat(frames), "grid": pd.concat(grids)}


CONTROLLED, CHOICES = for_each_set(viloss_controls), for_each_set(viloss_choices)


@experiment()
def viloss_gain_map(seeds: int, length: float, spreads: list[float], corrupted: list[float]) -> Tables:
    """MSE and VILoss (L2) on the synthetic sets, for each spread and corrupted share, in one sweep a set."""
    cases = pd.DataFrame(product(spreads, corrupted, range(seeds)), columns=["spread", "corrupted", "seed"])
    frames = []
    for dimensions in (1, 2):
        name = f"synth_{dimensions}d"
        splits = [
            synthetic.synth(dimensions, seed, spread=s, corrupted=c) for s, c, seed in cases.itertuples(False)
        ]
        task = replace(_task(name, length, {}), split=splits.__getitem__, cases=len(cases) // seeds)
        fits = compare(task, [Rival("MSE"), Rival("MSE", "L2", task.divisions)], len(cases))["fits"]
        fits = fits.query("criterion == 'mae'").rename(columns={"seed": "case"})
        frames.append(fits.join(cases, on="case").assign(set=name))
    return {"fits": pd.concat(frames)}
