"""SGD and Adam, as in torch.optim, with a learning rate for each replica."""

import math

import numpy as np
import torch
from torch import Tensor


class SGD:
    """Plain SGD. The rate is folded into the rows' weights, so the backward pass itself takes the step."""

    def __init__(self, parameters: list[Tensor], rates: Tensor) -> None:
        self.parameters = self.gradients = parameters
        self.factor = -rates

    def step(self) -> None:
        pass


class Adam:
    """Adam with torch's default constants. With `decay_over`, the rate falls to 0 along a cosine.

    `rates` gives each parameter element its rate. All parameters share one buffer, so a step is a few calls.
    """

    FIRST, SECOND, EPSILON = 0.9, 0.999, 1e-8
    factor = 1.0

    def __init__(self, parameters: list[Tensor], rates: list[Tensor], decay_over: int | None) -> None:
        self._values = torch.cat([parameter.flatten() for parameter in parameters])
        self._rates = torch.cat([rate.flatten() for rate in rates])
        self._gradient, self._mean, self._square = torch.zeros(3, len(self._values), dtype=self._values.dtype)
        sizes = [parameter.numel() for parameter in parameters]
        self.parameters, self.gradients = (
            [part.view_as(like) for part, like in zip(flat.split(sizes), parameters, strict=True)]
            for flat in (self._values, self._gradient)
        )
        self._decay_over, self._steps = decay_over, 0

    def step(self) -> None:
        decay = (1 + math.cos(math.pi * self._steps / self._decay_over)) / 2 if self._decay_over else 1.0
        self._steps += 1
        first, second = 1 - self.FIRST**self._steps, math.sqrt(1 - self.SECOND**self._steps)
        room = self._gradient
        self._mean.lerp_(room, 1 - self.FIRST)
        self._square.lerp_(room.mul_(room), 1 - self.SECOND)
        np.sqrt(self._square.numpy(), out=room.numpy())  # several times faster than torch.sqrt on a CPU
        torch.div(self._mean, room.add_(self.EPSILON * second), out=room)
        self._values.addcmul_(room, self._rates, value=-decay * second / first)
        room.zero_()
