"""Reruns of the branches experiments, each with one of the choices that the paper leaves open changed."""

from dataclasses import replace
from typing import Any

import pandas as pd

from lossbook.data.branch_sets import ONE_DIMENSION, TWO_DIMENSIONS, BranchSet
from lossbook.experiments.branches_fit import MAE, MSE, RATES, Training, train, two
from lossbook.experiments.store import Tables, experiment

DEFAULT = "default"
#: Choice, alternative, and what it changes. `longer` multiplies the steps.
_ALTERNATIVES: dict[int, list[tuple[str, str, dict[str, Any]]]] = {
    1: [
        (DEFAULT, DEFAULT, {}),
        ("network", "one layer of 64", {"hidden": (64,), "rate": 0.01}),
        ("network", "four layers of 16", {"hidden": (16,) * 4}),
        ("noise", "none", {"noise": 0.0}),
        ("noise", "sd 25", {"noise": 25.0}),
        ("rows", "400", {"rows": 400}),
        ("rows", "20,000", {"rows": 20000}),
        ("units", "loss on standardised y", {"standard_loss": True}),
        ("optimiser", "Adam, constant 0.001", {"optimizer": "adam", "rate": 0.001, "longer": 2}),
        ("optimiser", "SGD at 0.1", {"optimizer": "sgd", "rate": 0.1, "longer": 2}),
    ],
    2: [
        (DEFAULT, DEFAULT, {}),
        ("network", "four layers of 16", {"hidden": (16,) * 4}),
        ("noise", "sd 0.02", {"noise": 0.02}),
        ("rows", "2,000", {"rows": 2000}),
        ("domain", "[−1, 1]²", {"reach": 1.0}),
        ("domain", "[−6, 6]²", {"reach": 6.0}),
        ("units", "loss on standardised y", {"standard_loss": True}),
        ("units", "loss on 100 y", {"scale": 0.01}),
        ("optimiser", "Adam, constant 0.001", {"optimizer": "adam", "rate": 0.001}),
    ],
}


@experiment()
def branches_choices(seeds: int, steps: int) -> Tables:
    """A row per fit, at the shares that are hardest for each claim. The 2-D fits take twice the `steps`."""
    frames = []
    for data in (ONE_DIMENSION, TWO_DIMENSIONS):
        for choice, alternative, changes in _ALTERNATIVES[data.features]:
            fits = _rerun(data, seeds, steps * data.features, **changes)
            frames.append(fits.assign(features=data.features, choice=choice, alternative=alternative))
    return {"fits": pd.concat(frames)}


def _rerun(
    data: BranchSet,
    seeds: int,
    steps: int,
    scale: float = 1.0,
    standard_loss: bool = False,
    longer: int = 1,
    **changes: Any,
) -> pd.DataFrame:
    data = replace(data, **{name: changes.pop(name) for name in list(changes) if hasattr(data, name)})
    training = replace(Training(steps * longer, rate=RATES[data.features]), **changes)
    log_cosh = ("log-cosh", data.values(data.grid()).std() if standard_loss else scale)
    cases = [(log_cosh, [0.4, 0.6])]
    if data.features == 1:
        cases = [(log_cosh, [0.4, 0.55, 0.6]), (MSE, [0.6]), (MAE, [0.5])]
    return pd.concat(train(data, two(shares), [rival], seeds, training)[0] for rival, shares in cases)
