"""A user's own torch module as a stack of replicas, trained through autograd."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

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
    if not learned(module):
        raise ValueError("the module has no parameters to train")
    return module.train(), state


def learned(module: nn.Module) -> dict[str, Tensor]:
    return {name: value for name, value in module.named_parameters() if value.requires_grad}


def _kept(module: nn.Module) -> dict[str, Tensor]:
    """The buffers and the frozen parameters."""
    frozen = {name: value for name, value in module.named_parameters() if not value.requires_grad}
    return frozen | dict(module.named_buffers())


class _Group:
    """Replicas that one call runs: through vmap, or directly if there is only one."""

    def __init__(self, members: Sequence[tuple[nn.Module, Tensor]]) -> None:
        self.module, self.state = deepcopy(members[0])
        self.shapes = {name: value.shape for name, value in learned(self.module).items()}
        kept = [_kept(module) for module, _ in members] if len(members) > 1 else [{}]
        self.kept = {name: torch.stack([own[name] for own in kept]) for name in kept[0]}
        # Rivals share their seed's dropout, but two seeds must not.
        self.randomness = "same" if members[0] is members[-1] else "error"

    def __call__(self, parameters: Sequence[Tensor], x: Tensor, training: bool) -> Tensor:
        named = {
            name: value.view(len(x), *shape)
            for (name, shape), value in zip(self.shapes.items(), parameters, strict=True)
        }
        self.module.train(training)
        with random_stream(self.state if training else self.state.clone()):
            if len(x) == 1:
                return self._run({name: value[0] for name, value in named.items()}, x[0].clone())[None]
            return vmap(self._run, randomness=self.randomness)(named | self.kept, x.clone())

    def _run(self, tensors: dict[str, Tensor], x: Tensor) -> Tensor:
        return functional_call(self.module, tensors, x)


class ModuleStack:
    """`replicas` copies of each seed's module. Parameters and inputs have the axis seeds * replicas first."""

    def __init__(self, built: Sequence[tuple[nn.Module, Tensor]], replicas: int, size: int) -> None:
        members = [each for each in built for _ in range(replicas)]
        self.groups = [_Group(members[start : start + size]) for start in range(0, len(members), size)]
        self.replicas, self.size = replicas, size

    @classmethod
    def fastest(cls, built: Sequence[tuple[nn.Module, Tensor]], replicas: int, x: Tensor) -> "ModuleStack":
        """Group all replicas, or else each seed's, if on the batch `x` that does what lone modules do."""
        drawn = zip(*(learned(module).values() for module, _ in built), strict=True)
        starts = [torch.stack(each).repeat_interleave(2, dim=0) for each in drawn]

        def trial(size: int) -> list[Tensor]:
            stack = cls(built, 2, size)
            return [stack(starts, x, training) for training in (True, True, False)]

        expected = trial(1)
        for seeds in (len(built), 1):
            # vmap raises on what it cannot run, and warns of what it runs slowly.
            with suppress(Exception), warnings.catch_warnings(action="error"):
                torch.testing.assert_close(trial(2 * seeds), expected, rtol=1e-4, atol=1e-4)
                return cls(built, replicas, seeds * replicas)
        return cls(built, replicas, 1)

    def __call__(self, parameters: Sequence[Tensor], x: Tensor, training: bool) -> Tensor:
        """Predictions (seeds * replicas, batch, outputs) for inputs (seeds, batch, ...)."""
        parts = (each.split(self.size) for each in (x.repeat_interleave(self.replicas, dim=0), *parameters))
        return torch.cat(
            [group(own, rows, training) for group, rows, *own in zip(self.groups, *parts, strict=True)]
        )

    def module(self, parameters: Sequence[Tensor], replica: int) -> nn.Module:
        """One replica as a module of its own."""
        group = self.groups[replica // self.size]
        module = deepcopy(group.module)
        with torch.no_grad():
            for own, stacked in zip(learned(module).values(), parameters, strict=True):
                own.copy_(stacked[replica].view_as(own))
            for name, stacked in group.kept.items():
                _kept(module)[name].copy_(stacked[replica % self.size])
        return module
