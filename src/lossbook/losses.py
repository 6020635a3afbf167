"""Elementwise losses: the only place where one is defined. Weighting and averaging are the caller's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Loss = Callable[[Tensor, Tensor], Tensor]

# Beyond this, log cosh x and |x| - log 2 agree to the last bit of a float64.
_LINEAR_FROM = 20.0


def squared(prediction: Tensor, target: Tensor) -> Tensor:
    """The squared error (viloss eq. 11, branches eq. 6). Its optimum is the mean."""
    return torch.sub(*_aligned(prediction, target)).square()


def absolute(prediction: Tensor, target: Tensor) -> Tensor:
    """The absolute error (branches eq. 7). Its optimum is the median."""
    return torch.sub(*_aligned(prediction, target)).abs()


def huber(prediction: Tensor, target: Tensor, delta: float = 1.0) -> Tensor:
    """Half the squared error up to `delta`, linear beyond (viloss eq. 13, branches eq. 8)."""
    _require_positive("delta", delta)
    return functional.huber_loss(*_aligned(prediction, target), reduction="none", delta=delta)


def quartic(prediction: Tensor, target: Tensor) -> Tensor:
    """The fourth power of the error, which viloss calls LQR."""
    return squared(prediction, target).square()


def log_cosh(prediction: Tensor, target: Tensor, scale: float = 1.0) -> Tensor:
    """`scale * log cosh(error / scale)`: quadratic well below `scale`, linear well above it.

    Branches eq. 9 is `scale=1`.
    """
    _require_positive("scale", scale)
    error = torch.sub(*_aligned(prediction, target)) / scale
    size = error.abs()
    is_near = size < _LINEAR_FROM
    # cosh x = 1 + 2 sinh^2(x/2) keeps tiny errors exact. Huge ones stay out of it, or they would overflow.
    curved = torch.log1p(2 * torch.sinh(torch.where(is_near, error, 0) / 2).square())
    return scale * torch.where(is_near, curved, size - np.log(2))


def binary_cross_entropy(prediction: Tensor, target: Tensor) -> Tensor:
    """The cross-entropy of 0/1 targets under predicted *logits* (viloss eq. 14)."""
    return functional.binary_cross_entropy_with_logits(*_aligned(prediction, target), reduction="none")


def named(name: str, scale: float = 1.0) -> Loss:
    """The loss that the papers call `name`. `scale` is where Huber's loss and log-cosh turn linear."""
    known: dict[str, Loss] = {
        "MSE": squared,
        "MAE": absolute,
        "LQR": quartic,
        "BCE": binary_cross_entropy,
        "Huber": partial(huber, delta=scale),
        "log-cosh": partial(log_cosh, scale=scale),
    }
    if name not in known:
        raise ValueError(f"there is no loss named {name!r}; choose from {', '.join(known)}")
    return known[name]


class VILoss(torch.nn.Module):
    """The mean over rows of weight times base loss (viloss eq. 9); several targets are averaged.

    Compute the weights once, for all training rows, with :func:`lossbook.vi_weights`.
    """

    def __init__(self, base: Loss = squared) -> None:
        super().__init__()
        self.base = base

    def forward(self, prediction: Tensor, target: Tensor, weight: Any) -> Tensor:
        """Take `prediction` and `target` of one shape, (n,) or (n, targets), and `weight` of shape (n,)."""
        loss = self.base(prediction, target)
        weight = _tensor(weight).to(loss)
        if weight.shape != loss.shape[:1]:
            raise ValueError(
                f"weight has shape {tuple(weight.shape)} but prediction has shape {tuple(loss.shape)}: "
                "give one weight per row"
            )
        return (weight * loss.reshape(len(weight), -1).mean(dim=1)).mean()


def _tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else torch.tensor(np.ascontiguousarray(values))


def _aligned(prediction: Any, target: Any) -> tuple[Tensor, Tensor]:
    """Two floating tensors of one shape and type. Broadcasting would silently compare all pairs of rows."""
    prediction, target = _tensor(prediction), _tensor(target)
    if prediction.shape != target.shape:
        raise ValueError(
            f"prediction has shape {tuple(prediction.shape)} but target has shape {tuple(target.shape)}"
        )
    if not prediction.is_floating_point():
        prediction = prediction.double()
    elif prediction.element_size() < 4:  # half precision would round the target, and overflow in a square
        prediction = prediction.float()
    return prediction, target.to(prediction.dtype)


def _require_positive(name: str, value: float) -> None:
    if not 0 < value < float("inf"):
        raise ValueError(f"{name} must be a positive number, but it is {value!r}")
