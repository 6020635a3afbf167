"""Recurrent models as stacks of replicas: a window of steps in, a linear read-out of the last state out.

A layer is one matrix [W_ih, W_hh, b_ih, b_hh] in torch.nn's order, applied to [input, state, 1, 1].
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lossbook.inputs import Floats, count
from lossbook.training.models import Model, affine, dense


class LastState(nn.Sequential):
    """A recurrent network and the layer that reads out its last state."""

    def forward(self, x: Tensor) -> Tensor:
        return self[1](self[0](x)[0][:, -1])


@dataclass(frozen=True)
class RNN(Model):
    """Elman's network with tanh, as torch.nn.RNN."""

    hidden: int = 10
    layers: int = 1
    axes = ("rows", "steps", "features")
    gates: ClassVar[int] = 1

    def __post_init__(self) -> None:
        count("hidden", self.hidden)
        count("layers", self.layers)

    def initial(self, inputs: int, outputs: int, seed: int) -> list[Floats]:
        rng, widths = np.random.default_rng([seed, 1]), [inputs] + [self.hidden] * (self.layers - 1)
        shapes = [(self.gates * self.hidden, width + self.hidden + 2) for width in widths]
        return [rng.uniform(-1, 1, s) / np.sqrt(self.hidden) for s in [*shapes, (outputs, self.hidden + 1)]]

    def forward(self, parameters: list[Tensor], x: Tensor) -> Tensor:
        replicas = parameters[0].shape[1]
        sequence = list(x.permute(2, 0, 3, 1).contiguous()[:, :, None].expand(-1, -1, replicas, -1, -1))
        for matrix in parameters[:-1]:
            state = cell = torch.zeros(len(x), replicas, self.hidden, x.shape[1], dtype=x.dtype)
            for step, below in enumerate(sequence):
                state, cell = self._step(affine(matrix, below, state), cell)
                sequence[step] = state
        return affine(parameters[-1], state).mT

    def module(self, matrices: list[Tensor], index: int = 0) -> nn.Module:
        state = -self.hidden - 2
        parts = [part for m in matrices[:-1] for part in (m[:, :state], m[:, state:-2], m[:, -2], m[:, -1])]
        kind = nn.LSTM if isinstance(self, LSTM) else nn.RNN
        core = kind(parts[0].shape[1], int(self.hidden), self.layers, batch_first=True, device="meta")
        core.load_state_dict(dict(zip(core.state_dict(), map(torch.clone, parts), strict=True)), assign=True)
        return LastState(core, dense(matrices[-1]))

    def _step(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """The next state and memory cell, from the gates' inputs."""
        return _tanh(gates), cell


class LSTM(RNN):
    """Long short-term memory, as torch.nn.LSTM: input, forget, candidate and output gates."""

    gates = 4

    def _step(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        enter, forget, candidate, leave = gates.chunk(4, dim=2)
        cell = forget.sigmoid() * cell + enter.sigmoid() * _tanh(candidate)
        return leave.sigmoid() * _tanh(cell), cell


def _tanh(x: Tensor) -> Tensor:
    """NumPy's is several times as fast, and will do for scoring, which needs no slope."""
    return x.tanh() if x.requires_grad else torch.from_numpy(np.tanh(x.numpy()))
