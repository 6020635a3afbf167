import math
import subprocess
import sys

import numpy as np
import pytest
import torch

import lossbook as lb
from lossbook import losses

ALL = [
    losses.squared,
    losses.absolute,
    losses.huber,
    losses.quartic,
    losses.log_cosh,
    losses.binary_cross_entropy,
]


@pytest.mark.parametrize(
    ("loss", "errors", "expected"),
    [
        (losses.squared, [-3, 0.5], [9, 0.25]),
        (losses.absolute, [-3, 0.5], [3, 0.5]),
        (losses.quartic, [-3, 0.5], [81, 0.0625]),
        # The next two are from optax's tests.
        (losses.huber, [2, 1, 0.5, 131.7], [1.5, 0.5, 0.125, 131.2]),
        (losses.log_cosh, [0.5, 1, 1.5], [0.12011445, 0.4337809, 0.85544014]),
        (losses.log_cosh, [100, -100, 700], [99.30685, 99.30685, 699.3068]),
        (losses.binary_cross_entropy, [0, 200, math.log(3)], [math.log(2), 200, math.log(4)]),
    ],
)
def test_literal_values(loss, errors, expected):
    prediction = torch.tensor(errors, dtype=torch.float32)
    np.testing.assert_allclose(loss(prediction, torch.zeros_like(prediction)), expected, rtol=1e-6)


@pytest.mark.parametrize("scale", [0.03, 1, 50])
def test_log_cosh_and_its_slope_are_accurate_in_float32(scale):
    errors = np.float32([*np.geomspace(1e-4, 1e4, 81), -1e-4, -1e4, 20 * scale])
    prediction = torch.tensor(errors, requires_grad=True)
    value = losses.log_cosh(prediction, torch.zeros(len(errors)), scale=scale)
    value.sum().backward()
    ratio = errors.astype(float) / scale
    expected = np.where(abs(ratio) < 1e-3, ratio**2 / 2, np.logaddexp(ratio, -ratio) - np.log(2))
    np.testing.assert_allclose(value.detach(), scale * expected, rtol=1e-5)
    np.testing.assert_allclose(prediction.grad, np.tanh(ratio), rtol=1e-5)


def test_huber_delta():
    assert losses.huber(np.array([3.0, 0.1]), np.zeros(2), delta=0.5).tolist() == pytest.approx(
        [1.375, 0.005]
    )


@pytest.mark.parametrize("loss", ALL)
def test_shapes_never_broadcast(loss):
    with pytest.raises(ValueError, match=r"\(3,\).*\(3, 1\)"):
        loss(torch.zeros(3), torch.zeros(3, 1))


@pytest.mark.parametrize(("loss", "option"), [(losses.huber, "delta"), (losses.log_cosh, "scale")])
def test_widths_must_be_positive(loss, option):
    with pytest.raises(ValueError, match=f"{option}.*0"):
        loss(torch.zeros(1), torch.zeros(1), **{option: 0})


def test_viloss_averages_targets_then_weighted_rows():
    prediction = torch.tensor([[1.0, 3.0], [2.0, 0.0]], requires_grad=True)
    value = lb.VILoss()(prediction, torch.zeros(2, 2), np.array([2.0, 0.5]))
    value.backward()
    assert value.item() == (2 * 5 + 0.5 * 2) / 2
    assert prediction.grad.tolist() == [[1, 3], [0.5, 0]]


@pytest.mark.parametrize("shape", [(2,), (1,), (3, 1)])
def test_viloss_wants_one_weight_per_row(shape):
    with pytest.raises(ValueError, match=r"weight has shape.*\(3, 1\)"):
        lb.VILoss()(torch.zeros(3, 1), torch.zeros(3, 1), torch.ones(shape))


def test_half_precision_agrees_with_float32():
    error, weight = torch.tensor([13.0, 15, 400]), torch.tensor([1, 1, 1e-9])
    assert lb.VILoss()(error.half(), torch.zeros(3), weight).item() == pytest.approx((169 + 225) / 3)
    assert losses.log_cosh(error.half(), torch.zeros(3)).tolist() == pytest.approx(error - math.log(2))
    assert losses.squared(torch.tensor([1000.0]).bfloat16(), torch.tensor([1001.5])).item() == 2.25


def test_a_loss_goes_by_the_papers_name():
    assert losses.named("Huber", 0.5)(np.array([3.0]), np.zeros(1)).item() == 1.375
    with pytest.raises(ValueError, match="choose from MSE"):
        losses.named("mse")


def test_imports_stay_light():
    script = """
import sys, lossbook as lb
assert not {"numpy", "torch"} & set(sys.modules)
[getattr(lb, name) for name in lb.__all__]
assert not {"matplotlib", "IPython"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
