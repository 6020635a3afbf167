"""A loss's slope: its derivative by the prediction, which is all that training needs of it."""

import torch

from lossbook.losses import Loss


@torch.enable_grad()
def check_loss(loss: Loss) -> None:
    """Refuse a loss that would mix the replicas, or teach them nothing."""
    prediction = torch.linspace(0.9, 0.1, 24).view(2, 3, 2, 2).requires_grad_()
    target = torch.linspace(0, 1, 24).view_as(prediction)
    name = f"the loss {getattr(loss, '__name__', loss)}"
    elementwise = f"{name} must give each element a value of its own, with no mean or sum (reduction='none')"
    differentiable = f"{name} is not differentiable: compute it from the prediction with torch's functions"
    try:
        values = loss(prediction, target)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"{name} must take two torch tensors, and be differentiable: {error}") from error
    if not isinstance(values, torch.Tensor) or values.shape != prediction.shape:
        raise ValueError(elementwise)
    corner = (slice(1, 2),) * prediction.ndim
    alone = loss(prediction[corner], target[corner])
    if alone.numel() != 1 or not torch.allclose(alone, values[corner], atol=1e-5, equal_nan=True):
        raise ValueError(elementwise)

    def slopes_at(scale: float) -> bool:
        total = loss(prediction * scale, target).sum()
        return bool(torch.autograd.grad(total, prediction, materialize_grads=True)[0].any())

    # A loss may be flat near the target, but not everywhere.
    if not values.requires_grad or not any(map(slopes_at, (1, 10, 1e3, -1e3, 1e6))):
        raise ValueError(differentiable)
