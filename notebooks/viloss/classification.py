# %% tags=["parameters"]
seeds = 10  # repetitions on each set; smoke: 2
losses = ["BCE"]

kdd_divisions = 10  # lambda
kdd_grid = ["src_bytes", "dst_bytes", "dst_host_count"]  # the features that span the cells, as printed
kdd_inputs = "gridded"  # what the model sees: the "gridded" features, or "all"
kdd_optimizer = "sgd"
kdd_batch = 256
kdd_rates = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
kdd_epochs = 1.0  # smoke: 0.1

calit2_divisions = 5
calit2_window = 6  # hours that the model sees
calit2_hours = 0.9  # the share of the series that is used
calit2_hidden = 10  # units
calit2_optimizer = "adam"
calit2_batch = 16
calit2_rates = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
calit2_epochs = 5.0  # smoke: 1.0

# %% tags=["shared"]
from functools import partial

import lossbook as lb
from lossbook.data.real import KDD_FEATURES
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables
gridded = [KDD_FEATURES[name] for name in kdd_grid]
INPUTS = {"gridded": gridded, "all": gridded + [each for each in range(41) if each not in gridded]}


def kdd(reading):
    """The data, model and training of one reading, as arguments for `lb.compare`."""
    loading = {"inputs": INPUTS[reading["inputs"]], "shuffle": reading["shuffle"], "max_bytes": reading["max_bytes"]}
    return {
        "data": partial(lb.datasets.kdd, **loading),
        "models": {"Logistic": lb.models.Linear()},
        "classify": True,
        "optimizer": kdd_optimizer,
        "batch": kdd_batch,
        "rates": kdd_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
    }


# %% tags=["shared"]
def calit2(reading):
    return {
        "data": partial(lb.datasets.calit2, **{key: reading[key] for key in ("shuffle", "window", "hours")}),
        "models": {"RNN": lb.models.RNN(calit2_hidden)},
        "classify": True,
        "optimizer": calit2_optimizer,
        "batch": calit2_batch,
        "rates": calit2_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "blocks": 28,  # of about a day each, for the intervals
    }


TASKS = {"kdd": kdd, "calit2": calit2}
READINGS = {
    "kdd": {"inputs": kdd_inputs, "epochs": kdd_epochs, "max_bytes": 10**10, "grid": list(range(len(gridded)))},
    "calit2": {"window": calit2_window, "hours": calit2_hours, "epochs": calit2_epochs},
}
READINGS = {name: {"shuffle": False, "scale": "minmax"} | reading for name, reading in READINGS.items()}
DIVISIONS = {"kdd": kdd_divisions, "calit2": calit2_divisions}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here
