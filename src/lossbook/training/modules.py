"""A user's own torch module as a stack of replicas, trained through autograd."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache, partial

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

from lossbook.training.models import Model

#: A function from the numbers of inputs and outputs to a new module.
Builder = Callable[[int, int], nn.Module]

_generator_lock = cache(threading.RLock)  # all threads share torch's generator


@contextmanager
def random_stream(state: Tensor) -> Iterator[None]:
    """Let torch draw from a generator's `state`, which moves on, and leave the global one as it was."""
    with _generator_lock(), torch.random.fork_rng(devices=[]):
        torch.set_rng_state(state)
        yield
        state.copy_(torch.get_rng_state())


def build(builder: Builder, seed: int, x: Tensor, outputs: int) -> tuple[nn.Module, Tensor]:
    """A seed's module, tried on the rows `x`, and the random state from which its dropout will draw."""
    state = torch.Generator().manual_seed(int(seed)).get_state()
    with random_stream(state), torch.no_grad():
        module = builder(x.shape[-1], outputs)
        if not isinstance(module, nn.Module):
            raise TypeError(f"a model's function must return a torch.nn.Module, but it returned {module!r}")
        module = deepcopy(module).to(x.dtype).eval()  # the function may hand out one module again and again
        output = module(x.clone())
    found = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
    if found == (len(x),) and outputs == 1:
        module = nn.Sequential(module, nn.Unflatten(0, (-1, 1)))
    elif found != (len(x), outputs):
        raise ValueError(
            f"the module must turn inputs of shape {tuple(x.shape)} into a tensor of shape "
            f"{(len(x), outputs)}, a column for each target, but it returned {found}"
        )
    if not any(each.requires_grad for each in module.parameters()):
        raise ValueError("the module has no parameters to train")
    return module.train(), state


class Modules(Model):
    """`replicas` copies of each seed's module. They run in groups of `size`, each in one call of vmap."""

    def __init__(self, built: list[tuple[nn.Module, Tensor]], replicas: int, size: int) -> None:
        members = [each for each in built for _ in range(replicas)]
        self.size, self.groups = size, []
        # Rivals share their seed's dropout, but two seeds must not.
        self.randomness = "same" if size == replicas else "error"
        for start in range(0, len(members), size):
            buffers = stack_module_state([module for module, _ in members[start : start + size]])[1]
            self.groups.append((*deepcopy(members[start]), buffers if size > 1 else {}))

    @classmethod
    def fastest(cls, built: list[tuple[nn.Module, Tensor]], replicas: int, x: Tensor) -> Modules:
        """Group all replicas, or else each seed's, if on the batch `x` that does what lone modules do."""
        starts = stack_module_state([module for module, _ in built])[0].values()

        def trial(copies: int, size: int) -> Tensor:
            parameters = [torch.stack([each] * copies, dim=1) for each in starts]
            forward = partial(cls(built, copies, size).forward, parameters, x)
            return torch.stack([forward(), forward(), torch.no_grad()(forward)()])

        expected = trial(1, 1)
        for seeds in (len(built), 1):
            # vmap raises on what it cannot run, and warns of what it runs slowly.
            with suppress(Exception), warnings.catch_warnings(action="error"):
                if torch.allclose(trial(2, 2 * seeds), expected, rtol=1e-4, atol=1e-4):
                    return cls(built, replicas, seeds * replicas)
        return cls(built, replicas, 1)

    def forward(self, parameters: list[Tensor], x: Tensor) -> Tensor:
        """The modules are in training mode if autograd is on, and else in eval mode."""
        training, outputs = torch.is_grad_enabled(), []
        inputs = x.repeat_interleave(parameters[0].shape[1], dim=0).split(self.size)
        parts = zip(*(each.flatten(0, 1).split(self.size) for each in parameters), strict=True)
        for (module, state, buffers), rows, part in zip(self.groups, inputs, parts, strict=True):
            call, named = partial(functional_call, module.train(training)), {}
            for (name, own), value in zip(module.named_parameters(), part, strict=True):
                named[name] = (value if own.requires_grad else value.detach()).squeeze(0)
            with random_stream(state if training else state.clone()):
                run = vmap(call, randomness=self.randomness) if self.size > 1 else call
                try:
                    outputs.append(run(named | buffers, rows.squeeze(0).clone()))
                except ValueError as error:
                    if x.shape[1] == 1:
                        error.add_note("BatchNorm needs a `batch` of at least 2 rows.")
                    raise
        return torch.stack(outputs).view(len(x), -1, *outputs[0].shape[-2:])

    def module(self, matrices: list[Tensor], index: int = 0) -> nn.Module:
        module, _, buffers = deepcopy(self.groups[index // self.size])
        for own, value in zip(module.parameters(), matrices, strict=True):
            own.detach().copy_(value)
        for name, stacked in buffers.items():
            module.get_buffer(name).copy_(stacked[index % self.size])
        return module
