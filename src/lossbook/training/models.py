"""Feed-forward models as stacks of replicas.

A stack holds `replicas` copies of a model for each of several seeds. It takes inputs (seeds, batch, ...) and
gives predictions (seeds, batch, outputs, replicas). The models' backward passes are written out, which is
several times faster than autograd at these sizes; the loss alone is left to autograd.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np
import torch
from sklearn.preprocessing import PolynomialFeatures
from torch import Tensor

from lossbook.inputs import Floats


class Model(Protocol):
    """An architecture. It holds no state, and its parameters are matrices whose last column is the bias."""

    #: The number of replicas at which a stack runs best; the sweep cuts its chunks to this.
    capacity: ClassVar[int]

    def prepare(self, x: Floats) -> Floats:
        """Turn features into the model's inputs, once for all steps."""

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        """One model's first parameters. The networks draw them as torch.nn does."""

    def stack(self, parameter: Tensor) -> Tensor:
        """Lay out a parameter (seeds, replicas, rows, columns) as `forward` wants it."""

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the predictions, and what `backward` needs."""

    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        """Add to `into` the gradient of sum(slope * predictions). `into` may be `parameters` itself."""


def uniform(rng: np.random.Generator, fan_in: int, shape: tuple[int, int]) -> Floats:
    return rng.uniform(-1, 1, shape) / np.sqrt(fan_in)


@dataclass(frozen=True)
class Linear:
    """Linear regression; under the cross-entropy, logistic regression. It starts from zero."""

    capacity: ClassVar[int] = 8192

    def prepare(self, x: Floats) -> Floats:
        return np.column_stack([x, np.ones(len(x))])

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        return [np.zeros((outputs, inputs))]

    def stack(self, parameter: Tensor) -> Tensor:
        # With the replicas last, one matrix product per seed serves them all.
        return parameter.permute(0, 3, 2, 1)

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        (weight,) = parameters
        return torch.bmm(x, weight.flatten(2)).view(*x.shape[:2], *weight.shape[2:]), [x]

    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        into[0].flatten(2).baddbmm_(saved[0].mT, slope.flatten(2))


@dataclass(frozen=True)
class Polynomial(Linear):
    """A linear model on each feature's powers up to `degree`; with `cross_terms`, on all monomials."""

    degree: int
    cross_terms: bool = False

    def prepare(self, x: Floats) -> Floats:
        if self.cross_terms:
            return super().prepare(PolynomialFeatures(self.degree, include_bias=False).fit_transform(x))
        return super().prepare(np.hstack([x**power for power in range(1, self.degree + 1)]))


def product(left: Tensor, right: Tensor) -> Tensor:
    """torch.bmm for small matrices, for which NumPy's BLAS is up to twice as fast."""
    if left.shape[2] == 1:
        return left * right
    return torch.from_numpy(left.numpy() @ right.numpy())


class Network:
    """What the networks share: a matrix per replica, and activations (seeds * replicas, units, batch)."""

    def prepare(self, x: Floats) -> Floats:
        return x

    def stack(self, parameter: Tensor) -> Tensor:
        return parameter.flatten(0, 1)

    @staticmethod
    def as_predictions(output: Tensor, seeds: int) -> Tensor:
        return output.unflatten(0, (seeds, -1)).permute(0, 3, 2, 1)

    @staticmethod
    def as_activations(slope: Tensor) -> Tensor:
        return slope.permute(0, 3, 2, 1).flatten(0, 1).contiguous()

    @staticmethod
    def layer_input(weight: Tensor, batch: int) -> Tensor:
        """Room for a layer's input, with a last row of ones that multiplies the bias."""
        room = weight.new_empty(len(weight), weight.shape[2], batch)
        room[:, -1] = 1
        return room


@dataclass(frozen=True)
class MLP(Network):
    """Fully connected layers with ReLU between them."""

    hidden: tuple[int, ...] = (32, 32)
    capacity: ClassVar[int] = 128

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        return [uniform(rng, a, (b, a + 1)) for a, b in pairwise((inputs, *self.hidden, outputs))]

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        seeds, batch = x.shape[:2]
        inputs = [self.layer_input(weight, batch) for weight in parameters]
        inputs[0].unflatten(0, (seeds, -1))[:, :, :-1] = x.mT[:, None]
        for weight, (below, above) in zip(parameters, pairwise(inputs), strict=False):
            torch.clamp_min(product(weight, below), 0, out=above[:, :-1])
        return self.as_predictions(product(parameters[-1], inputs[-1]), seeds), inputs

    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        slope = self.as_activations(slope)
        for layer in range(len(parameters) - 1, 0, -1):
            below = product(parameters[layer][:, :, :-1].mT, slope)
            into[layer] += product(slope, saved[layer].mT)
            slope = torch.ops.aten.threshold_backward.grad_input(
                below, saved[layer][:, :-1], 0, grad_input=below
            )
        into[0] += product(slope, saved[0].mT)
