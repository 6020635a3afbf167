"""The rivals in the chapter on speed do the same work as `lb.compare`."""

import numpy as np
import pytest
from torch import nn

import lossbook as lb
from lossbook.report.notebooks import borrow

speed = borrow("beyond/speed")


def tables(*shape):
    rng = np.random.default_rng(0)
    return [lb.Data.split(rng.random((33, *shape)), rng.random((33, 2))) for _ in range(2)]


@pytest.mark.parametrize(
    ("model", "shape", "loss", "optimizer", "batch"),
    [
        (lb.models.Polynomial(2), [3], lb.losses.squared, "sgd", 1),
        (lb.models.MLP((4, 3)), [3], lb.losses.log_cosh, "adam-cosine", 5),
        (lb.models.LSTM(3), [4, 3], lb.losses.squared, "adam", 5),
    ],
)
def test_jax_reaches_the_same_errors(model, shape, loss, optimizer, batch):
    pytest.importorskip("jax")
    arguments = tables(*shape), model, loss, {"none": None, "by x": lambda X, y: 2 * X[:, 0]}
    training = {"optimizer": optimizer, "batch": batch, "rates": [0.01, 0.05], "epochs": 2}
    errors, _ = speed.with_jax(*arguments, **training)
    np.testing.assert_allclose(errors, speed.with_compare(*arguments, **training), rtol=1e-4)


def test_plain_loops_reach_the_same_errors():
    arguments = tables(3), nn.Linear, lb.losses.squared
    training = {"optimizer": "adam", "batch": 5, "rates": [0.01, 0.05], "epochs": 2}
    expected = speed.with_compare(*arguments, None, **training)
    np.testing.assert_allclose(speed.with_loops(*arguments, **training), expected, rtol=1e-4)
