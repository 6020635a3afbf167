"""Feed-forward models as stacks of replicas.

A stack holds `replicas` copies of a model for each of several seeds. It takes inputs (seeds, batch, ...) and
gives predictions (seeds, batch, outputs, replicas). The models' backward passes are written out, which is
several times faster than autograd at these sizes; the loss alone is left to autograd.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from numbers import Integral
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lossbook.inputs import Floats


class Model(ABC):
    """An architecture. It holds no state, and its parameters are matrices whose last column is the bias."""

    #: The number of replicas at which a stack runs best; the sweep cuts its chunks to this.
    capacity: ClassVar[int]
    axes: ClassVar[tuple[str, ...]] = ("rows", "features")

    def prepare(self, x: Floats) -> Floats:
        """Turn features into the model's inputs, once for all steps."""
        return x

    def module(self, matrices: list[Tensor], features: int) -> nn.Module:
        """The torch.nn model that has one replica's parameters."""
        layers = [layer for matrix in matrices for layer in (dense(matrix), nn.ReLU())]
        return nn.Sequential(*layers[:-1])

    @abstractmethod
    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        """One model's first parameters. The networks draw them as torch.nn does."""

    @abstractmethod
    def stack(self, parameter: Tensor) -> Tensor:
        """Lay out a parameter (seeds, replicas, rows, columns) as `forward` wants it."""

    @abstractmethod
    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the predictions, and what `backward` needs."""

    @abstractmethod
    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        """Add to `into` the gradient of sum(slope * predictions). `into` may be `parameters` itself."""


def require_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, but it is {value!r}")


def dense(matrix: Tensor) -> nn.Linear:
    layer = nn.Linear(matrix.shape[1] - 1, len(matrix), device="meta")  # which draws no random numbers
    layer.weight, layer.bias = nn.Parameter(matrix[:, :-1].clone()), nn.Parameter(matrix[:, -1].clone())
    return layer


def uniform(rng: np.random.Generator, fan_in: int, shape: tuple[int, int]) -> Floats:
    return rng.uniform(-1, 1, shape) / np.sqrt(fan_in)


@dataclass(frozen=True)
class Linear(Model):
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


class Monomials(nn.Module):
    """Products of features. Each term lists the columns that it multiplies."""

    def __init__(self, terms: list[tuple[int, ...]]) -> None:
        super().__init__()
        self.terms = terms

    def forward(self, x: Tensor) -> Tensor:
        columns = x.unbind(-1)
        return torch.stack([torch.as_tensor(math.prod(columns[i] for i in term)) for term in self.terms], -1)


@dataclass(frozen=True)
class Polynomial(Linear):
    """A linear model on each feature's powers up to `degree`; with `cross_terms`, on all monomials."""

    degree: int
    cross_terms: bool = False

    def __post_init__(self) -> None:
        require_count("degree", self.degree)

    def prepare(self, x: Floats) -> Floats:
        return super().prepare(self._monomials(x.shape[1])(torch.tensor(x.astype(float))).numpy())

    def module(self, matrices: list[Tensor], features: int) -> nn.Module:
        return nn.Sequential(self._monomials(features), dense(matrices[0]))

    def _monomials(self, features: int) -> Monomials:
        powers, columns = range(1, self.degree + 1), range(features)
        if self.cross_terms:
            return Monomials([term for n in powers for term in combinations_with_replacement(columns, n)])
        return Monomials([(column,) * n for n in powers for column in columns])


def product(left: Tensor, right: Tensor) -> Tensor:
    """torch.bmm for small matrices, for which NumPy's BLAS is up to twice as fast."""
    if left.shape[2] == 1:
        return left * right
    return torch.from_numpy(left.numpy() @ right.numpy())


class Network(Model):
    """What the networks share: a matrix per replica, and activations (seeds * replicas, units, batch)."""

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

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, tuple | list):
            raise ValueError(f"hidden must list the layers' widths, like (32, 32), but it is {self.hidden!r}")
        object.__setattr__(self, "hidden", tuple(self.hidden))
        for width in self.hidden:
            require_count("each width in hidden", width)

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
