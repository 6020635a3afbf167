# %% tags=["parameters"]
seeds = 10  # repetitions on each set; smoke: 2
losses = ["MSE", "Huber", "LQR"]

boston_divisions = 4  # lambda
boston_grid = ["CRIM", "ZN", "NOX"]  # the features that span the cells
boston_scale = "minmax-all"  # by all rows; "minmax" is by the training rows
boston_clip = False  # cut the test features to the training range
boston_shuffle = False
boston_optimizer = "sgd"
boston_batch = 5
boston_rates = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3]
boston_epochs = 200.0  # smoke: 1.0

parking_divisions = 10
parking_grid = [0, 1, 2]  # positions among the five car parks
parking_scored = "Bull Ring"  # or "Broad Street", "both" or "vector norm"
parking_window = 12  # half-hourly readings that the model sees
parking_ahead = 1  # how many readings later the target is
parking_hidden = 10  # units in a layer
parking_optimizer = "sgd"
parking_batch = 16
parking_rates = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]
parking_epochs = 15.0  # smoke: 1.0

synthetic_seeds = None  # for Figure 6, in place of the last chapter's; smoke: 2
synthetic_epochs = None  # likewise; smoke: 0.5

# %% tags=["shared"]
from functools import partial

import numpy as np

import lossbook as lb
from lossbook.data.real import BOSTON_FEATURES, CAR_PARKS
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables


def boston(reading):
    """The data, model and training of one reading, as arguments for `lb.compare`."""
    return {
        "data": partial(lb.datasets.boston, shuffle=reading["shuffle"]),
        "models": {"Linear": lb.models.Linear()},
        "optimizer": reading["optimizer"],
        "batch": boston_batch,
        "rates": boston_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "clip": reading["clip"],
        "metrics": paper.ERRORS,
        "blocks": 38,  # of four neighbouring tracts, for the intervals
    }


# %% tags=["hide-input", "shared"]
def of_targets(columns, metric, prediction, target, X):
    return metric.terms(prediction[..., columns], target[..., columns], X)


def of_norms(relative, prediction, target, X):
    size = np.linalg.norm(target, axis=-1, keepdims=True) if relative else 1
    return np.linalg.norm(prediction - target, axis=-1, keepdims=True) / size, 1


def two_target_errors(scored):
    """MAPE and MAE of one target, of both, or of the length of each row's pair of errors."""
    columns = {"Broad Street": [0], "Bull Ring": [1], "both": [0, 1], "vector norm": None}
    if scored not in columns:
        raise ValueError(f"parking_scored must be one of {list(columns)}, but it is {scored!r}")
    return {
        name: lb.metrics.Metric(
            partial(of_targets, columns[scored], metric) if columns[scored] else partial(of_norms, name == "mape"),
            over_seeds=metric.over_seeds,
        )
        for name, metric in paper.ERRORS.items()
    }


# %% tags=["shared"]
def parking(reading):
    loading = {key: reading[key] for key in ("shuffle", "inputs", "window", "ahead", "vacancy")}
    return {
        "data": partial(lb.datasets.parking, **loading),
        "models": {f"LSTM-{layers}": lb.models.LSTM(parking_hidden, layers) for layers in (1, 2)},
        "optimizer": reading["optimizer"],
        "batch": parking_batch,
        "rates": parking_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "metrics": two_target_errors(reading["scored"]),
        "blocks": 16,  # of about a day each
    }


# %% tags=["shared"]
TASKS = {"boston": boston, "parking": parking}
READINGS = {
    "boston": {
        "scale": boston_scale, "clip": boston_clip, "shuffle": boston_shuffle, "optimizer": boston_optimizer,
        "epochs": boston_epochs, "grid": [BOSTON_FEATURES.index(name) for name in boston_grid],
    },
    "parking": {
        "window": parking_window, "ahead": parking_ahead, "scored": parking_scored, "optimizer": parking_optimizer,
        "epochs": parking_epochs, "grid": parking_grid,
        "inputs": CAR_PARKS, "vacancy": True, "shuffle": False, "scale": "minmax",
    },
}  # fmt: skip
DIVISIONS = {"boston": boston_divisions, "parking": parking_divisions}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here
