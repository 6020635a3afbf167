"""Recurrent models as stacks of replicas: windows (seeds, batch, steps, features) in, a linear read-out of
the last state out.

A layer is one matrix [W_ih, W_hh, b_ih, b_hh] in torch.nn's order, applied to [input, state, 1, 1].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from lossbook.inputs import Floats
from lossbook.training.models import Network, dense, product, require_count, uniform

# Each takes (slope, the function's output) and returns slope * derivative.
_through_sigmoid, _through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


def _tanh(values: Tensor) -> Tensor:
    return torch.from_numpy(np.tanh(values.numpy()))  # up to ten times faster than torch.tanh on a CPU


class LastState(nn.Module):
    """A recurrent network's last state, read out by a linear layer."""

    def __init__(self, core: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.core, self.head = core, head

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.core(x)[0][:, -1])


@dataclass(frozen=True)
class _Recurrent(Network, ABC):
    hidden: int = 10
    layers: int = 1
    capacity: ClassVar[int] = 192
    axes: ClassVar[tuple[str, ...]] = ("rows", "steps", "features")
    gates: ClassVar[int]
    core: ClassVar[type[nn.RNN | nn.LSTM]]

    def __post_init__(self) -> None:
        require_count("hidden", self.hidden)
        require_count("layers", self.layers)

    def module(self, matrices: list[Tensor], features: int) -> nn.Module:
        core = self.core(features, int(self.hidden), self.layers, batch_first=True, device="meta")
        state = -self.hidden - 2
        parts = [part for m in matrices[:-1] for part in (m[:, :state], m[:, state:-2], m[:, -2], m[:, -1])]
        core.load_state_dict(dict(zip(core.state_dict(), map(torch.clone, parts), strict=True)), assign=True)
        return LastState(core, dense(matrices[-1]))

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        widths = [inputs] + [self.hidden] * (self.layers - 1)
        shapes = [(self.gates * self.hidden, width + self.hidden + 2) for width in widths]
        return [uniform(rng, self.hidden, shape) for shape in [*shapes, (outputs, self.hidden + 1)]]

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Any]]:
        saved = self._unroll(parameters, x)
        return self.as_predictions(product(parameters[-1], saved[-1]), len(x)), saved

    @torch.inference_mode()  # hundreds of small operations, each cheaper without autograd's bookkeeping
    def _unroll(self, parameters: list[Tensor], x: Tensor) -> list[Any]:
        """Each layer's columns and kept values, then the read-out's input."""
        seeds, batch, steps, _ = x.shape
        sequence, saved = x.permute(2, 0, 3, 1).contiguous()[:, :, None], []
        for weight in parameters[:-1]:
            # columns[t] is the layer's input at step t, and receives the state that step t - 1 leaves.
            columns = weight.new_empty(steps + 1, len(weight), weight.shape[2], batch)
            columns.unflatten(1, (seeds, -1))[:-1, :, :, : -self.hidden - 2] = sequence
            columns[:, :, -2:] = 1
            states = columns[:, :, -self.hidden - 2 : -2]
            states[0] = 0
            kept: list[Any] = [None]
            for column, state in zip(columns, states[1:], strict=False):
                kept.append(self._step(product(weight, column), state, kept[-1]))
            saved.append((columns[:-1], kept[1:]))
            sequence = states[1:].unflatten(1, (seeds, -1))
        return [*saved, columns[-1, :, -self.hidden - 2 : -1]]

    @torch.inference_mode()
    def backward(self, parameters: list[Tensor], saved: list[Any], slope: Tensor, into: list[Tensor]) -> None:
        slope = self.as_activations(slope)
        # The slopes that reach each step's state from the layer above, last step first.
        from_above = [product(parameters[-1][:, :, :-1].mT, slope)]
        into[-1] += product(slope, saved[-1].mT)
        for layer in reversed(range(self.layers)):
            columns, kept = saved[layer]
            # The first layer needs no slope for its input.
            back = parameters[layer][:, :, 0 if layer else -self.hidden - 2 : -2].mT
            state_slope, carried = from_above[0], torch.zeros_like(from_above[0])
            gate_slopes, to_below = [], []
            for step, above in zip_longest(reversed(kept), from_above[1:]):
                gate_slopes.append(self._step_back(step, state_slope, carried))
                both = product(back, gate_slopes[-1])
                state_slope = both[:, -self.hidden :] if above is None else both[:, -self.hidden :] + above
                to_below.append(both[:, : self.hidden])
            # One product over all steps is faster than one for each.
            into[layer] += product(torch.cat(gate_slopes[::-1], dim=2), torch.cat(columns.unbind(), dim=2).mT)
            from_above = to_below

    @abstractmethod
    def _step(self, gates: Tensor, state: Tensor, before: Any) -> Any:
        """Fill `state` from the gates' inputs; return what the next step and `_step_back` need."""

    @abstractmethod
    def _step_back(self, kept: Any, state_slope: Tensor, carried: Tensor) -> Tensor:
        """Return the slope of the gates' inputs, and update the slope that is `carried` beside the state."""


@dataclass(frozen=True)
class RNN(_Recurrent):
    """Elman's network with tanh, as torch.nn.RNN."""

    gates: ClassVar[int] = 1
    core = nn.RNN

    def _step(self, gates: Tensor, state: Tensor, before: Any) -> Any:
        return state.copy_(_tanh(gates))

    def _step_back(self, kept: Any, state_slope: Tensor, carried: Tensor) -> Tensor:
        return _through_tanh(state_slope, kept)


@dataclass(frozen=True)
class LSTM(_Recurrent):
    """Long short-term memory, as torch.nn.LSTM: input, forget, candidate and output gates."""

    gates: ClassVar[int] = 4
    core = nn.LSTM

    def _step(self, gates: Tensor, state: Tensor, before: Any) -> Any:
        enter, forget, raw_candidate, leave = gates.chunk(4, dim=1)
        candidate = _tanh(raw_candidate)
        gates.sigmoid_()
        cell_before = before[-1] if before else torch.zeros_like(candidate)
        cell = (enter * candidate).addcmul_(forget, cell_before)
        squashed = _tanh(cell)
        torch.mul(leave, squashed, out=state)
        return gates, enter, forget, candidate, leave, squashed, cell_before, cell

    def _step_back(self, kept: Any, state_slope: Tensor, carried: Tensor) -> Tensor:
        gates, enter, forget, candidate, leave, squashed, cell_before, _ = kept
        slopes = torch.empty_like(gates)
        of_enter, of_forget, of_candidate, of_leave = slopes.chunk(4, dim=1)
        cell_slope = carried.addcmul_(state_slope, _through_tanh(leave, squashed))
        torch.mul(cell_slope, candidate, out=of_enter)
        torch.mul(cell_slope, cell_before, out=of_forget)
        torch.mul(state_slope, squashed, out=of_leave)
        _through_sigmoid.grad_input(slopes, gates, grad_input=slopes)
        _through_tanh.grad_input(cell_slope * enter, candidate, grad_input=of_candidate)
        carried *= forget
        return slopes
