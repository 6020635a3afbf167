"""Feed-forward models as stacks of replicas: several copies of a model for each of several seeds."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement, pairwise
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lossbook.inputs import Floats, count


class Model:
    """An architecture. A stack holds each parameter as (seeds, replicas, ...).

    A built-in model's parameters are matrices whose last column is the bias.
    """

    capacity: ClassVar[int] = 192  # the sweep cuts its chunks to this many replicas, at which they run best
    replica_axis: ClassVar[int] = 1  # in memory, a parameter's replicas swap places with this axis
    axes: ClassVar[tuple[str, ...]] = ("rows", "features")

    def prepare(self, x: Floats) -> Floats:
        """Turn features into the model's inputs, once for all steps."""
        return x

    def initial(self, inputs: int, outputs: int, seed: int) -> list[Floats]:
        """One model's first parameters. The networks draw them as torch.nn does."""
        raise NotImplementedError

    def forward(self, parameters: list[Tensor], x: Tensor) -> Tensor:
        """Turn inputs (seeds, batch, ...) into predictions (seeds, replicas, batch, outputs)."""
        raise NotImplementedError

    def module(self, matrices: list[Tensor], index: int = 0) -> nn.Module:
        """The torch.nn model with these parameters, which are those of the stack's `index`-th model."""
        layers = [layer for matrix in matrices for layer in (dense(matrix), nn.ReLU())]
        return nn.Sequential(*layers[:-1])


def dense(matrix: Tensor) -> nn.Linear:
    layer = nn.Linear(matrix.shape[1] - 1, len(matrix), device="meta")  # which draws no random numbers
    layer.weight, layer.bias = nn.Parameter(matrix[:, :-1].clone()), nn.Parameter(matrix[:, -1].clone())
    return layer


def affine(matrix: Tensor, *inputs: Tensor) -> Tensor:
    """Apply a layer to `inputs`, each (seeds, replicas, units, batch). Its further columns are biases."""
    biases = matrix.shape[3] - sum(each.shape[2] for each in inputs)
    ones = torch.ones(*matrix.shape[:2], biases, inputs[0].shape[3], dtype=matrix.dtype)
    return matrix @ torch.cat([*inputs, ones], dim=2)


@dataclass(frozen=True)
class Linear(Model):
    """Linear regression; under the cross-entropy, logistic regression. It starts from zero."""

    capacity = 8192
    replica_axis = 3  # with the replicas last, one matrix product per seed serves them all

    def prepare(self, x: Floats) -> Floats:
        return np.column_stack([x, np.ones(len(x))])

    def initial(self, inputs: int, outputs: int, seed: int) -> list[Floats]:
        return [np.zeros((outputs, inputs))]

    def forward(self, parameters: list[Tensor], x: Tensor) -> Tensor:
        weight = parameters[0].transpose(1, self.replica_axis)
        return (x @ weight.flatten(2)).unflatten(2, weight.shape[2:]).movedim(3, 1)


class Powers(nn.Module):
    """Each feature's powers up to `degree`; with `cross_terms`, all monomials."""

    def __init__(self, degree: int, cross_terms: bool) -> None:
        super().__init__()
        self.degree, self.cross_terms = degree, cross_terms

    def forward(self, x: Tensor) -> Tensor:
        powers = range(1, self.degree + 1)
        if not self.cross_terms:
            return torch.cat([x**power for power in powers], dim=-1)
        terms = (term for power in powers for term in combinations_with_replacement(x.unbind(-1), power))
        return torch.stack([reduce(torch.mul, term) for term in terms], dim=-1)


@dataclass(frozen=True)
class Polynomial(Linear):
    """A linear model on each feature's powers up to `degree`; with `cross_terms`, on all monomials."""

    degree: int
    cross_terms: bool = False

    def __post_init__(self) -> None:
        count("degree", self.degree)

    def prepare(self, x: Floats) -> Floats:
        return super().prepare(Powers(self.degree, self.cross_terms)(torch.tensor(x.astype(float))).numpy())

    def module(self, matrices: list[Tensor], index: int = 0) -> nn.Module:
        return nn.Sequential(Powers(self.degree, self.cross_terms), dense(matrices[0]))


@dataclass(frozen=True)
class MLP(Model):
    """Fully connected layers with ReLU between them."""

    hidden: tuple[int, ...] = (32, 32)

    def __post_init__(self) -> None:
        widths = self.hidden if isinstance(self.hidden, tuple | list) else [self.hidden]
        object.__setattr__(self, "hidden", tuple(widths))
        for width in self.hidden:
            count("each width in hidden", width)

    def initial(self, inputs: int, outputs: int, seed: int) -> list[Floats]:
        rng, widths = np.random.default_rng([seed, 1]), (inputs, *self.hidden, outputs)
        return [rng.uniform(-1, 1, (b, a + 1)) / np.sqrt(a) for a, b in pairwise(widths)]

    def forward(self, parameters: list[Tensor], x: Tensor) -> Tensor:
        units = x.mT[:, None].expand(-1, parameters[0].shape[1], -1, -1)
        for matrix in parameters[:-1]:
            units = affine(matrix, units).relu()
        return affine(parameters[-1], units).mT
