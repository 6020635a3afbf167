"""SGD and Adam, as in torch.optim, with a learning rate for each replica."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor


class SGD:
    """The rate is a `factor` on the loss, so adding the gradient is the whole step."""

    def __init__(self, parameters: list[Tensor], rates: Tensor) -> None:
        self.parameters, self.factor = parameters, -rates

    def tick(self) -> None:
        """Come before each step, and do what a replay of the step cannot: count."""

    def step(self, gradients: Sequence[Tensor]) -> None:
        for value, gradient in zip(self.parameters, gradients, strict=True):
            value += gradient


class Adam:
    """With torch's default constants. The rate falls to 0 along a cosine in `decay_over` steps, or never."""

    FIRST, SECOND, EPSILON, factor = 0.9, 0.999, 1e-8, 1.0

    def __init__(self, parameters: list[Tensor], rates: Tensor, decay_over: float) -> None:
        self.states = [(value, torch.zeros_like(value), torch.zeros_like(value)) for value in parameters]
        self.rates, self.scalars, self.steps, self.decay_over = rates, rates.new_zeros(2), 0, decay_over

    def tick(self) -> None:
        decay = (1 + math.cos(math.pi * self.steps / self.decay_over)) / 2
        self.steps += 1
        first, second = 1 - self.FIRST**self.steps, math.sqrt(1 - self.SECOND**self.steps)
        self.scalars.numpy()[:] = -decay * second / first, self.EPSILON * second

    def step(self, gradients: Sequence[Tensor]) -> None:
        sizes, epsilon = self.rates * self.scalars[0], self.scalars[1]
        for (value, mean, square), gradient in zip(self.states, gradients, strict=True):
            mean.lerp_(gradient, 1 - self.FIRST)
            square.lerp_(gradient * gradient, 1 - self.SECOND)
            value.addcmul_(mean / (square.sqrt() + epsilon), sizes.view(-1, *[1] * (value.ndim - 2)))
