"""From the sums over blocks of test rows to fits, and from a rival's fits to the one that counts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lossbook.metrics import Metric

SETTING = ["model", "loss", "weighting", "rate", "epoch"]


def as_fits(rows: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """A row per fit, indexed by the position of its first block in `rows`."""
    starts = np.flatnonzero(rows.block == 0)
    fits = rows.iloc[starts].filter(["data", *SETTING, "seed"])
    for name, metric in metrics.items():
        top, bottom = (
            np.add.reduceat(rows[f"{name} {part}"].to_numpy(), starts) for part in ("top", "bottom")
        )
        fits[name] = metric.value(top, bottom)
    fits["diverged"] = np.isnan(top)
    return fits.join(rows.filter(regex="^validation |^prediction$"))


def choose(fits: pd.DataFrame, metrics: Mapping[str, Metric], metric: str, on: str) -> pd.DataFrame:
    """Each seed's fit at the best setting: on its own "validation" rows, or on all seeds' "test" rows.

    A setting whose training diverged is ruled out, which takes no test row to see.
    """
    if on not in ("validation", "test"):
        raise ValueError(f"on must be 'validation' or 'test', but it is {on!r}")
    name = metrics[metric].chosen_by or metric
    seed, seeds = pd.factorize(fits.seed, sort=True)
    if len(fits) == len(seeds):
        return fits.sort_values("seed")
    column = name if on == "test" else f"validation {name}"
    if column not in fits:
        raise ValueError("this comparison has no validation rows: choose with on='test'")
    setting = fits.groupby([key for key in SETTING if key in fits], sort=False).ngroup().to_numpy()
    position = np.zeros((setting.max() + 1, len(seeds)), int)
    position[setting, seed] = np.arange(len(fits))
    cost = np.full(position.shape, np.inf)  # a recorded run lacks the fits that nothing chooses
    cost[setting, seed] = np.where(
        fits.diverged, np.inf, -fits[column] if metrics[name].is_score else fits[column]
    )
    if on == "test":
        failed = np.isinf(cost).sum(axis=1)
        best = np.lexsort([metrics[name].over_seeds(cost, axis=1), failed])[0]
        return fits.iloc[position[best]]
    return fits.iloc[position[cost.argmin(axis=0), np.arange(len(seeds))]]


def could_be_chosen(rows: pd.DataFrame, metrics: Mapping[str, Metric]) -> np.ndarray:
    """For each row of one model and loss, whether any metric chooses its fit in either way."""
    fits, chosen = as_fits(rows, metrics), np.zeros(len(rows), bool)
    ways = ["test", "validation"] if f"validation {next(iter(metrics))}" in fits else ["test"]
    for _, rival in fits.groupby(["data", "weighting"]):
        for name in {metric.chosen_by or name for name, metric in metrics.items()}:
            for on in ways:
                chosen[choose(rival, metrics, name, on).index] = True
    return chosen[np.arange(len(rows)) - rows.block]
