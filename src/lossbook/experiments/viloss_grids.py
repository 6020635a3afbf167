"""What the data sets and their grids look like, before any training."""

import numpy as np
import pandas as pd

from lossbook.data import boston, parking, synthetic
from lossbook.data.kdd import GRID
from lossbook.experiments.store import Tables, experiment
from lossbook.experiments.viloss_protocol import Task
from lossbook.experiments.viloss_tasks import EPOCHS, TASKS, for_each_set
from lossbook.weighting.viloss import CANDIDATES, localized_deviation, vi_weights

_FEATURE_NAMES = {
    "synth_1d": ["x"],
    "synth_2d": ["x1", "x2"],
    "boston": boston.COLUMNS,
    "parking": parking.INPUTS,
    "kdd": list(GRID.values()),
    "calit2": ["out-flow", "in-flow"],
}


def grid_statistics(task: Task, seeds: int) -> pd.DataFrame:
    """LD, the share of training rows with weight 0, and the mean weight, for each lambda and split."""
    rows = []
    for seed in range(seeds if task.blocks == 1 else 1):
        split = task.split(seed)
        x = task.gridded(split)
        for divisions in sorted({*CANDIDATES, task.divisions}):
            weights = vi_weights(x, split.y, divisions=divisions, as_published=True)
            rows.append(
                (seed, divisions, localized_deviation(x, divisions), np.mean(weights == 0), weights.mean())
            )
    return pd.DataFrame(rows, columns=["seed", "divisions", "ld", "dropped", "mean_weight"])


def viloss_sets(name: str) -> Tables:
    """A set's sizes, and histograms of up to three min-max scaled features over its training rows."""
    task = TASKS[name](EPOCHS[name])
    split = task.split(0)
    histograms = []
    for feature, column in zip(_FEATURE_NAMES[name][:3], task.gridded(split).T, strict=False):
        counts, edges = np.histogram((column - column.min()) / np.ptp(column), bins=20)
        histograms.append(
            pd.DataFrame({"feature": feature, "left": edges[:-1], "share": counts / len(column)})
        )
    sizes = {"features": split.x.shape[-1], "targets": split.y.shape[1], "models": ", ".join(task.models)}
    sizes |= {"training": len(split.y), "test": len(split.y_test), "test_sum": split.y_test.sum()}
    return {"histograms": pd.concat(histograms), "sizes": pd.DataFrame([sizes])}


SETS = for_each_set(viloss_sets)


@experiment()
def viloss_spreads(seeds: int) -> Tables:
    """Mean LD of the synthetic training rows, for each spread of their features."""
    rows = [
        (dimensions, spread, divisions, localized_deviation(x, divisions))
        for dimensions in (1, 2)
        for spread in (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0)
        for x in (synthetic.synth(dimensions, seed, spread=spread).x for seed in range(seeds))
        for divisions in (1, 2, 5, 10, 20, 50, 100)
    ]
    table = pd.DataFrame(rows, columns=["dimensions", "spread", "divisions", "ld"])
    return {"ld": table.groupby(["dimensions", "spread", "divisions"], as_index=False).mean()}
