# %% tags=["parameters"]
seeds = 100  # repetitions, each with fresh data; smoke: 2
losses = ["MSE", "Huber", "LQR"]
degrees = [3, 6, 10]  # of the polynomials
divisions = [1, 2, 5, 10, 20, 50, 100]  # the lambdas of Tables V and VI
optimizer = "sgd"
batches = [1, 5]  # on Synth-1D and Synth-2D, as printed
rates = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
reading_1d = {
    "centre": 0.5, "spread": 0.25, "noise": 0.005, "corrupted": 0.1, "shift": 0.1, "corrupt_test": True,
    "scale": "minmax", "scaled_errors": True, "epochs": 1,
}  # fmt: skip
reading_2d = {
    "centre": 0.5, "spread": 0.25, "noise": 0.015, "corrupted": 0.1, "shift": 0.1, "corrupt_test": False,
    "scale": "minmax", "scaled_errors": False, "epochs": 50,
}  # fmt: skip
noise = None  # a value here replaces that of both readings
corrupted = None  # likewise
epochs = None  # likewise; smoke: 0.5

# %% tags=["shared"]
from functools import partial

import lossbook as lb
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables


def polynomials(dimensions, reading):
    """The data, models and training of one reading, as arguments for `lb.compare`."""
    drawing = {key: reading[key] for key in ("centre", "spread", "noise", "corrupted", "shift", "corrupt_test")}
    return {
        "data": partial(lb.datasets.synthetic, dimensions=dimensions, **drawing),
        "models": {f"Poly-{degree}": lb.models.Polynomial(degree) for degree in degrees},
        "optimizer": optimizer,
        "batch": batches[dimensions - 1],
        "rates": rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "scaled_errors": reading["scaled_errors"],
        "metrics": paper.ERRORS,
    }


# %% tags=["shared"]
changes = {"noise": noise, "corrupted": corrupted, "epochs": epochs}
changes = {key: value for key, value in changes.items() if value is not None}
READINGS = {"synth_1d": reading_1d | changes, "synth_2d": reading_2d | changes}
TASKS = {"synth_1d": partial(polynomials, 1), "synth_2d": partial(polynomials, 2)}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here
