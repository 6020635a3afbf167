"""Record a function's tensor operations once, then repeat them as bare kernel calls on fixed buffers.

A training step of small models is mostly overhead: Python, autograd and new tensors. A replay has none of it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
# NumPy's arithmetic costs less to call than torch's, and its curves are up to ten times as fast.
_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}
_CURVES = ("tanh", "sinh", "cosh", "sqrt")


class Replay(TorchDispatchMode):
    """`function`, whose Python code runs only once for each shape of its argument.

    It may read and update outside tensors, and gives its results that way. A recording keeps only the calls
    that such an update needs: of a loss, the slope but not the value.
    """

    def __init__(self, function: Callable[[Tensor], object]) -> None:
        super().__init__()
        self.function, self.recordings = function, dict[tuple[int, ...], Any]()

    def __call__(self, values: np.ndarray) -> None:
        if values.shape in self.recordings:
            argument, kernels = self.recordings[values.shape]
            argument[...] = values
            for kernel in kernels:
                kernel()
            return
        argument, self.calls = torch.tensor(values.copy()), list[Any]()
        with self:
            self.function(argument)
        self.recordings[values.shape] = argument.numpy(), list(_kernels(self.calls))
        self.calls.clear()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would spend a second importing its compiler

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator is aten.pow.Tensor_Scalar and args[1] == 1:  # in the slope of every square
            return args[0].detach()
        result = operator(*args, **(kwargs or {}))
        if operator.is_view or operator is aten._unsafe_view.default or not _memories(args):
            return result  # a constant stays valid, and so does a view of a fixed buffer
        if not isinstance(result, Tensor) or torch.Tag.dynamic_output_shape in operator.tags:
            raise NotImplementedError(f"{operator} cannot be replayed")
        call = (operator, *_mapped(Tensor.detach, (result, args, kwargs or {})))
        self.calls.append(_fused(self.calls[-1], call) if self.calls else call)
        return result


def _fused(before: Any, call: Any) -> Any:
    """Turn `total += a @ b`, a linear model's whole SGD step, into one call."""
    (first, product, factors, _), (second, total, terms, options) = before, call
    if first is aten.bmm.default and second is aten.add_.Tensor and not options:
        is_whole = _memories(terms[1]) == _memories(product) and total.numel() == product.numel()
        if is_whole and total.squeeze().stride() == terms[1].squeeze().stride():
            total = total.as_strided(product.shape, product.stride())
            return aten.baddbmm_.default, total, (total, *factors), {}
    return call


def _mapped(function: Callable[[Tensor], Any], value: Any) -> Any:
    """Apply `function` to each tensor within `value`. torch's tree_map would double a recording's time."""
    if isinstance(value, list | tuple):
        return [_mapped(function, each) for each in value]
    if isinstance(value, dict):
        return {key: _mapped(function, each) for key, each in value.items()}
    return function(value) if isinstance(value, Tensor) else value


def _memories(tensors: Any) -> list[int]:
    """Where each tensor is stored. Views of one tensor have the same answer."""
    found: list[int] = []
    _mapped(lambda tensor: found.append(tensor.untyped_storage().data_ptr()), tensors)
    return found


def _kernels(calls: list[Any]) -> Iterator[Callable[[], object]]:
    """Drop the calls that nothing needs, and let the others reuse buffers, which then stay in the cache."""
    # A call is (operator, result, args, kwargs), so the first memory that it touches is the one it writes.
    touched = [_memories(call) for call in calls]
    temporary = {target for target, *sources in touched if target not in sources}
    needed, last_use = list[int](), dict[int, int]()
    for index in reversed(range(len(calls))):
        if touched[index][0] in last_use or touched[index][0] not in temporary:
            needed.append(index)
            last_use = dict.fromkeys(touched[index], index) | last_use
    homes, free = dict[int, Any](), defaultdict[int, list[Any]](list)  # the free buffers, by size

    def moved(tensor: Tensor) -> Tensor:
        home = homes.get(_memories(tensor)[0], tensor.untyped_storage())
        return tensor.new_empty(0).set_(home, tensor.storage_offset(), tensor.shape, tensor.stride())

    for index in reversed(needed):
        target, own = touched[index][0], calls[index][1].untyped_storage()
        if target in temporary and target not in homes:
            homes[target] = free[own.nbytes()].pop() if free[own.nbytes()] else own
        yield _kernel(*_mapped(moved, calls[index]))
        for memory in dict.fromkeys(touched[index]):
            if memory in homes and last_use[memory] == index:
                free[homes[memory].nbytes()].append(homes[memory])


def _kernel(operator: Any, out: Tensor, args: Any, kwargs: dict[str, Any]) -> Callable[[], object]:
    """The fastest call that leaves the operator's result in `out`."""
    name, tensors = operator.overloadpacket.__name__, [each for each in args if isinstance(each, Tensor)]
    if name in ("bmm", "baddbmm_") and args[-1].shape[1] == 1 and not kwargs:  # outer products
        name = "mul" if name == "bmm" else "addcmul_"
    if name.endswith("_"):
        return partial(getattr(Tensor, name, operator), *args, **kwargs)
    if name == "index_select":
        return partial(args[0].numpy().take, args[2].numpy(), args[1], out.numpy(), "clip")
    if not kwargs and out.is_floating_point() and all(each.dtype == out.dtype for each in tensors):
        simple = out.numel() < 5000 or all(each.stride() == out.stride() for each in tensors)
        if name in (*_CURVES, "bmm") or (name in _ARITHMETIC and simple and len(args) == 2):
            arrays = [torch.as_tensor(each, dtype=out.dtype).numpy() for each in (*args, out)]
            return partial(getattr(np, (_ARITHMETIC | {"bmm": "matmul"}).get(name, name)), *arrays)
    if name in (*_ARITHMETIC, "cat", "sigmoid", "where", "clamp", "pow", "ge", "le"):
        return partial(getattr(torch, name), *args, **kwargs, out=out)
    if "grad_input" in operator.overloadpacket.overloads():
        return partial(operator.overloadpacket.grad_input, *args, **kwargs, grad_input=out)
    if name == "relu":
        return partial(torch.clamp_min, *args, 0, out=out)
    return lambda: out.copy_(operator(*args, **kwargs))
