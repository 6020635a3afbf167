"""How much a fit moves from one training step to the next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lossbook.data.branch_sets import ONE_DIMENSION, TRAINING_SHARE
from lossbook.experiments.branches_fit import BATCH, LOG_COSH, MAE, MSE, Training, predict, two
from lossbook.experiments.store import Tables, experiment


@experiment()
def branches_oscillation(seeds: int, steps: int) -> Tables:
    """Follow fits to the 1-D set at 50/50 through the last twentieth of their steps, at a constant rate.

    `jitter` is the RMS change between consecutive steps, and `wander` the standard deviation over all of
    them, both in units of y and over the stretch where the laws differ. `traces` is the first seed at x = 0.
    """
    x, last = np.linspace(-3.5, 3.5, 15)[:, None], max(2, steps // 20)
    rivals, plain = [MSE, MAE, LOG_COSH, ("log-cosh", 100.0)], Training(steps, optimizer="sgd", rate=0.01)
    methods = {
        "Adam": (ONE_DIMENSION, Training(steps, optimizer="adam", rate=0.001)),
        "SGD": (ONE_DIMENSION, plain),
        "full batch": (replace(ONE_DIMENSION, rows=round(BATCH / TRAINING_SHARE)), plain),
    }
    fits, traces = [], []
    for method, (data, training) in methods.items():
        (seen,) = predict(data, two([0.5]), rivals, seeds, training, [x] * seeds, last)
        for (loss, scale), path in zip(rivals, seen.swapaxes(0, 1), strict=True):
            case = {"method": method, "loss": loss, "scale": scale}
            jitter = np.sqrt(np.mean(np.diff(path, axis=1) ** 2, axis=(1, 2)))
            wander = np.sqrt(path.var(axis=1).mean(axis=1))
            fits.append(pd.DataFrame(case | {"seed": range(seeds), "jitter": jitter, "wander": wander}))
            traces.append(pd.DataFrame(case | {"y": path[0, :, len(x) // 2].round(2)}))
    return {"fits": pd.concat(fits).round(4), "traces": pd.concat(traces)}
