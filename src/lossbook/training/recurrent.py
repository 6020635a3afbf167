"""Recurrent models as stacks of replicas: windows (seeds, batch, steps, features) in, a linear read-out of
the last state out.

A layer is one matrix [W_ih, W_hh, b_ih, b_hh] in torch.nn's order, applied to [input, state, 1, 1].
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from lossbook.inputs import Floats
from lossbook.training.models import Network, product, uniform

# Each takes (slope, the function's output) and returns slope * derivative.
_through_sigmoid, _through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


def _tanh(values: Tensor, out: Tensor) -> None:
    np.tanh(values.numpy(), out=out.numpy())  # up to ten times faster than torch.tanh on a CPU


@dataclass(frozen=True)
class _Recurrent(Network, ABC):
    hidden: int = 10
    layers: int = 1
    capacity: ClassVar[int] = 192
    gates: ClassVar[int]

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        widths = [inputs] + [self.hidden] * (self.layers - 1)
        shapes = [(self.gates * self.hidden, width + self.hidden + 2) for width in widths]
        return [uniform(rng, self.hidden, shape) for shape in [*shapes, (outputs, self.hidden + 1)]]

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        seeds, batch, steps, _ = x.shape
        sequence, saved = x.permute(2, 0, 3, 1).contiguous()[:, :, None], []
        for weight in parameters[:-1]:
            # columns[t] is the layer's input at step t, and receives the state that step t - 1 leaves.
            columns = weight.new_empty(steps + 1, len(weight), weight.shape[2], batch)
            columns.unflatten(1, (seeds, -1))[:-1, :, :, : -self.hidden - 2] = sequence
            columns[:, :, -2:] = 1
            states = columns[:, :, -self.hidden - 2 : -2]
            states[0] = 0
            saved += [columns, *self._run(weight, columns[:-1], states[1:])]
            sequence = states[1:].unflatten(1, (seeds, -1))
        last = columns[-1, :, -self.hidden - 2 : -1]
        return self.as_predictions(product(parameters[-1], last), seeds), [*saved, last]

    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        slope = self.as_activations(slope)
        at_end = product(parameters[-1][:, :, :-1].mT, slope)
        into[-1].baddbmm_(slope, saved[-1].mT)
        from_above: list[Tensor | None] = [at_end]  # the slope of each step's state, last step first
        per_layer = (len(saved) - 1) // self.layers
        for layer in reversed(range(self.layers)):
            columns, *kept = saved[layer * per_layer : (layer + 1) * per_layer]
            steps = len(columns) - 1
            from_above += [None] * (steps - len(from_above))
            # The first layer needs no slope for its input.
            back = parameters[layer][:, :, 0 if layer else -self.hidden - 2 : -2].mT.clone()
            state_slope, to_below = torch.empty_like(at_end), []
            gate_slopes, from_later = self._gate_slopes(kept, state_slope), torch.zeros_like(at_end)
            for column, above in zip(reversed(columns[:-1].mT.unbind()), from_above, strict=True):
                state_slope.copy_(from_later) if above is None else torch.add(
                    from_later, above, out=state_slope
                )
                gate_slope = next(gate_slopes)
                into[layer].baddbmm_(gate_slope, column)
                both = product(back, gate_slope)
                from_later = both[:, -self.hidden :]
                to_below.append(both[:, : self.hidden])
            from_above = list(to_below)

    @abstractmethod
    def _run(self, weight: Tensor, columns: Tensor, states: Tensor) -> list[Tensor]:
        """Fill `states` step by step, and return what `_gate_slopes` needs."""

    @abstractmethod
    def _gate_slopes(self, kept: list[Tensor], state_slope: Tensor) -> Iterator[Tensor]:
        """Yield the slope of each step's pre-activations, last step first. Reads `state_slope` anew."""


@dataclass(frozen=True)
class RNN(_Recurrent):
    """Elman's network with tanh, as torch.nn.RNN."""

    gates: ClassVar[int] = 1

    def _run(self, weight: Tensor, columns: Tensor, states: Tensor) -> list[Tensor]:
        for column, state in zip(columns, states, strict=True):
            _tanh(product(weight, column), state)
        return [states]

    def _gate_slopes(self, kept: list[Tensor], state_slope: Tensor) -> Iterator[Tensor]:
        for state in reversed(kept[0].unbind()):
            yield _through_tanh(state_slope, state)


@dataclass(frozen=True)
class LSTM(_Recurrent):
    """Long short-term memory, as torch.nn.LSTM: input, forget, candidate and output gates."""

    gates: ClassVar[int] = 4

    def _run(self, weight: Tensor, columns: Tensor, states: Tensor) -> list[Tensor]:
        kept, cell = [], states.new_zeros(states.shape[1:])
        for column, state in zip(columns, states, strict=True):
            gates, candidate, squashed = (
                product(weight, column),
                torch.empty_like(cell),
                torch.empty_like(cell),
            )
            enter, forget, raw_candidate, leave = gates.chunk(4, dim=1)
            _tanh(raw_candidate, candidate)
            gates.sigmoid_()
            kept += [gates, candidate, cell, squashed]
            cell = (forget * cell).addcmul_(enter, candidate)
            _tanh(cell, squashed)
            torch.mul(leave, squashed, out=state)
        return kept

    def _gate_slopes(self, kept: list[Tensor], state_slope: Tensor) -> Iterator[Tensor]:
        slopes, cell_slope = torch.empty_like(kept[0]), torch.zeros_like(state_slope)
        of_enter, of_forget, of_candidate, of_leave = slopes.chunk(4, dim=1)
        for start in reversed(range(0, len(kept), 4)):
            gates, candidate, cell_before, squashed = kept[start : start + 4]
            enter, forget, _, leave = gates.chunk(4, dim=1)
            cell_slope.addcmul_(state_slope, _through_tanh(leave, squashed))
            torch.mul(cell_slope, candidate, out=of_enter)
            torch.mul(cell_slope, cell_before, out=of_forget)
            torch.mul(state_slope, squashed, out=of_leave)
            _through_sigmoid.grad_input(slopes, gates, grad_input=slopes)
            _through_tanh.grad_input(cell_slope * enter, candidate, grad_input=of_candidate)
            cell_slope *= forget
            yield slopes
