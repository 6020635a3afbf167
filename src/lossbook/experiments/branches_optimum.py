"""What a perfect learner would predict under a loss, on a mixture of laws."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.stats import norm

from lossbook import losses
from lossbook.inputs import Floats

_NOISE_QUANTILES = 256
_HALVINGS = 45  # of the bracket, which leaves a 3e-14th of it


def optimum(
    rival: losses.Loss | tuple[str, float], laws: Floats, shares: Sequence[float], noise: float = 0.0
) -> Floats:
    """At each point, the prediction of least expected loss, given the laws' values there as (laws, points).

    `rival` is a convex loss, or the name and scale of one. Its optimum is the root of the expected slope,
    which bisection finds. Gaussian noise enters by its quantiles.
    """
    loss = rival if callable(rival) else losses.named(*rival)
    offsets = (
        noise * norm.ppf((np.arange(_NOISE_QUANTILES) + 0.5) / _NOISE_QUANTILES) if noise else np.zeros(1)
    )
    targets = torch.tensor(np.asarray(laws, dtype=np.float64)[..., None] + offsets)
    weights = torch.tensor(shares, dtype=torch.float64)[:, None, None]
    low, high = targets.amin(dim=(0, 2)), targets.amax(dim=(0, 2))
    for _ in range(_HALVINGS):
        middle = ((low + high) / 2).requires_grad_()
        expected = (weights * loss(middle[:, None].expand_as(targets), targets)).sum()
        rising = torch.autograd.grad(expected, middle)[0] > 0
        low, high = low.where(rising, middle.detach()), middle.detach().where(rising, high)
    return ((low + high) / 2).numpy()
