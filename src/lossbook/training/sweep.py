"""The one training loop: every seed, loss, weighting and learning rate of an experiment at once."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, pairwise
from typing import Literal

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from lossbook.inputs import Floats
from lossbook.losses import Loss
from lossbook.training.models import Linear, Model, Network
from lossbook.training.modules import Builder, ModuleStack, build, learned
from lossbook.training.optimizers import SGD, Adam
from lossbook.training.slopes import check_loss

# A chunk holds at most this many rows x replicas, and gathers shuffled rows this many at a time.
_CHUNK_CELLS, _SLAB_ROWS = 2**24, 1024
_thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds


@dataclass(frozen=True)
class Problem:
    """One seed's data. The seed also fixes the initial parameters and batch order, which all rivals share.

    `x` is (rows, features) or (rows, steps, features), and `y` is (rows, outputs). At each checkpoint the
    predictions for `probe`, (replicas, rows, outputs), go through `observe`, which keeps the first axis.
    """

    seed: int
    x: Floats
    y: Floats
    probe: Floats
    weights: Mapping[str, Floats] = field(default_factory=dict)
    observe: Callable[[np.ndarray], np.ndarray] = np.asarray


@dataclass(frozen=True)
class Arm:
    """A rival: a loss, and the name of the problem's row weights, if any."""

    loss: Loss
    weights: str | None = None


@dataclass(frozen=True)
class Schedule:
    """How to train. `epochs` are the checkpoints, ascending; a fraction of an epoch is rounded to a step."""

    optimizer: Literal["sgd", "adam", "adam-cosine"]
    batch: int
    rates: Sequence[float]
    epochs: Sequence[float]


def sweep(
    model: Model | Builder,
    problems: Sequence[Problem],
    arms: Sequence[Arm],
    schedule: Schedule,
    dtype: torch.dtype = torch.float32,
    progress: Callable[[float], object] | None = None,
) -> np.ndarray:
    """Train a replica for each problem, arm and rate, and return what was observed.

    `model` is a built-in one, or a function from the numbers of inputs and outputs to a torch module.
    `progress` is called now and then with the share of the sweep that was just done.

    The result's axes are (problem, arm, rate, checkpoint, ...). Replicas do not interact: one that diverges
    predicts NaN or inf and harms no other. The work is cut into chunks of bounded memory that depend on the
    grid alone; they run on one thread each, through whichever joblib backend is active.
    """
    chunks, report = _chunks(model, problems, arms, schedule), progress or _ignore
    here = effective_n_jobs(None) == 1
    jobs = (
        delayed(_observe)(
            model,
            [problems[i] for i in part],
            [arms[i] for i in members],
            schedule,
            dtype,
            (lambda fits: report(fits / len(problems) / len(arms))) if here else _ignore,
        )
        for part, members in chunks
    )
    streams = get_active_backend()[0].supports_return_generator
    result = np.empty(0)
    for index, values in enumerate(Parallel(return_as="generator" if streams else "list")(jobs)):
        if index == 0:
            result = np.empty((len(problems), len(arms), *values.shape[2:]), values.dtype)
        result[np.ix_(*chunks[index])] = values
        if not here:
            report(values.shape[0] * values.shape[1] / len(problems) / len(arms))
    return result


def trained(
    model: Model | Builder,
    problems: Sequence[Problem],
    arms: Sequence[Arm],
    schedule: Schedule,
    *,
    problem: int,
    arm: int,
    rate: int,
    checkpoint: int,
) -> nn.Module:
    """The fit that `sweep` observed at these four indices, as a float32 module in eval mode.

    It takes features shaped like `Problem.x`. Rounding depends on the chunk, so the whole chunk is replayed.
    """
    problem, arm = range(len(problems))[problem], range(len(arms))[arm]
    rate, checkpoint = range(len(schedule.rates))[rate], range(len(schedule.epochs))[checkpoint]
    chunks = _chunks(model, problems, arms, schedule)
    part, members = next(chunk for chunk in chunks if problem in chunk[0] and arm in chunk[1])
    own = [problems[i] for i in part], [arms[i] for i in members]
    with _isolated():
        stack, parameters = next(
            islice(_train(model, *own, schedule, torch.float32, _ignore), checkpoint, None)
        )
        seed, replica = part.index(problem), members.index(arm) * len(schedule.rates) + rate
        if isinstance(stack, _Own):
            return stack.modules.module(parameters, seed * stack.modules.replicas + replica).eval()
        matrices = [
            value[seed, :, :, replica].T
            if isinstance(stack, Linear)
            else value.unflatten(0, (len(part), -1))[seed, replica]
            for value in parameters
        ]
        return stack.module(matrices, problems[0].x.shape[-1]).eval()


def initial_parameters(model: Model, problem: Problem) -> list[Floats]:
    """The parameters from which every replica of a problem starts."""
    inputs = model.prepare(problem.x[:1]).shape[-1]
    return model.initial(inputs, problem.y.shape[1], np.random.default_rng([problem.seed, 1]))


def initial_module(model: Model | Builder, problem: Problem, dtype: torch.dtype) -> tuple[nn.Module, Tensor]:
    """The torch module from which every replica of a problem starts, and the random state for its dropout."""
    if not isinstance(model, Model):
        return build(model, problem.seed, torch.tensor(problem.x[:3], dtype=dtype), problem.y.shape[1])
    matrices = [torch.tensor(matrix, dtype=dtype) for matrix in initial_parameters(model, problem)]
    return model.module(matrices, problem.x.shape[-1]), torch.Generator().get_state()


def row_orders(problem: Problem) -> Iterator[np.ndarray]:
    """The order of a problem's rows in each epoch."""
    rng = np.random.default_rng([problem.seed, 2])
    while True:
        yield rng.permutation(len(problem.x))


class _Own(Network):
    """A chunk's modules behind the interface of the built-in models."""

    capacity = 128

    def __init__(self, builder: Builder, problems: list[Problem], replicas: int, dtype: torch.dtype) -> None:
        self.built = [initial_module(builder, problem, dtype) for problem in problems]
        x = torch.tensor(np.stack([problem.x[:8] for problem in problems]), dtype=dtype)
        self.modules = ModuleStack.fastest(self.built, replicas, x)
        self._starts = (learned(module).values() for module, _ in self.built)

    def initial(self, inputs: int, outputs: int, rng: np.random.Generator) -> list[Floats]:
        return [value.detach().numpy().reshape(1, -1) for value in next(self._starts)]

    def forward(self, parameters: list[Tensor], x: Tensor) -> tuple[Tensor, list[Tensor]]:
        leaves = [value.detach().requires_grad_() for value in parameters]
        output = self.modules(leaves, x, training=torch.is_grad_enabled())
        return self.as_predictions(output.detach().mT, len(x)), [output, *leaves]

    def backward(
        self, parameters: list[Tensor], saved: list[Tensor], slope: Tensor, into: list[Tensor]
    ) -> None:
        found = torch.autograd.grad(
            saved[0], saved[1:], self.as_activations(slope).mT, materialize_grads=True
        )
        for total, gradient in zip(into, found, strict=True):
            total += gradient


def _ignore(share: float) -> None:
    pass


def _chunks(
    model: Model | Builder, problems: Sequence[Problem], arms: Sequence[Arm], schedule: Schedule
) -> list[tuple[list[int], list[int]]]:
    """The indices of the problems and arms that train together. A chunk's arms share a loss."""
    _check(model, problems, arms, schedule)
    capacity = model.capacity if isinstance(model, Model) else _Own.capacity
    rows = len(problems[0].x) + len(problems[0].probe)
    chunks = []
    for loss in {id(arm.loss): arm.loss for arm in arms}.values():
        check_loss(loss)
        members = [index for index, arm in enumerate(arms) if arm.loss is loss]
        fitting = max(1, min(capacity, _CHUNK_CELLS // rows) // (len(members) * len(schedule.rates)))
        parts = np.array_split(np.arange(len(problems)), math.ceil(len(problems) / fitting))
        chunks += [(part.tolist(), members) for part in parts]
    return chunks


def _observe(
    model: Model | Builder,
    problems: list[Problem],
    arms: list[Arm],
    schedule: Schedule,
    dtype: torch.dtype,
    report: Callable[[float], object],
) -> np.ndarray:
    """Train one chunk, and return what was observed."""
    observed, probes = [], None
    with _isolated():
        for stack, parameters in _train(model, problems, arms, schedule, dtype, report):
            if probes is None:
                probes = torch.stack([torch.tensor(stack.prepare(p.probe), dtype=dtype) for p in problems])
            with torch.no_grad():
                parts = [stack.forward(parameters, x)[0] for x in probes.split(max(schedule.batch, 64), 1)]
            predictions = torch.cat(parts, dim=1).permute(0, 3, 1, 2).numpy()
            observed.append([p.observe(seen) for p, seen in zip(problems, predictions, strict=True)])
    result = np.moveaxis(np.array(observed), 0, 2)
    return result.reshape(len(problems), len(arms), len(schedule.rates), *result.shape[2:])


def _train(
    model: Model | Builder,
    problems: list[Problem],
    arms: list[Arm],
    schedule: Schedule,
    dtype: torch.dtype,
    report: Callable[[float], object],
) -> Iterator[tuple[Model, list[Tensor]]]:
    """Train one chunk, and pause at each checkpoint. `report` hears how many problems x arms were done."""
    marks = [round(epoch * math.ceil(len(problems[0].x) / schedule.batch)) for epoch in schedule.epochs]
    if not isinstance(model, Model):
        model = _Own(model, problems, len(arms) * len(schedule.rates), dtype)
    optimizer = _optimizer(model, problems, len(arms), schedule, marks[-1], dtype)
    loss, parameters = arms[0].loss, optimizer.parameters
    batches = _batches(model, problems, arms, schedule, optimizer.factor, dtype)
    stride, work = marks[-1] // 50 + 1, len(problems) * len(arms)
    for start, stop in pairwise([0, *marks]):
        for done in range(start, stop, stride):
            steps = min(stride, stop - done)
            for x, y, weight in islice(batches, steps):
                prediction, saved = model.forward(parameters, x)
                (slope,) = torch.autograd.grad(loss(prediction.requires_grad_(), y), prediction, weight)
                model.backward(parameters, saved, slope, optimizer.gradients)
                optimizer.step()
            report(work * steps / marks[-1])
        if marks[-1] == 0:
            report(work / len(marks))
        yield model, parameters


def _optimizer(
    model: Model, problems: list[Problem], arms: int, schedule: Schedule, steps: int, dtype: torch.dtype
) -> SGD | Adam:
    rates = torch.tensor(schedule.rates, dtype=dtype).repeat(arms)
    drawn = zip(*(initial_parameters(model, problem) for problem in problems), strict=True)
    starts = [
        torch.tensor(np.stack(each), dtype=dtype)[:, None].repeat(1, len(rates), 1, 1) for each in drawn
    ]
    parameters = [model.stack(start).contiguous() for start in starts]
    if schedule.optimizer == "sgd":
        return SGD(parameters, rates)
    per_element = [model.stack(rates[:, None, None].expand_as(start)) for start in starts]
    return Adam(parameters, per_element, steps if schedule.optimizer == "adam-cosine" else None)


def _batches(
    model: Model,
    problems: list[Problem],
    arms: list[Arm],
    schedule: Schedule,
    factor: Tensor | float,
    dtype: torch.dtype,
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yield inputs, targets and each element's share of the mean loss (times `factor`), without end."""
    (rows, outputs), batch = problems[0].y.shape, schedule.batch
    tables = []
    for problem in problems:
        columns = [problem.weights[arm.weights] if arm.weights else np.ones(rows) for arm in arms]
        x, y, weight = (
            torch.tensor(values, dtype=dtype)
            for values in (model.prepare(problem.x), problem.y, np.column_stack(columns) / outputs / batch)
        )
        tables.append((x, y, weight.repeat_interleave(len(schedule.rates), dim=1) * factor))
    for orders in zip(*map(row_orders, problems), strict=True):
        for slab in torch.from_numpy(np.stack(orders)).split(max(1, _SLAB_ROWS // batch) * batch, dim=1):
            x, y, weight = (_gather(table, slab) for table in zip(*tables, strict=True))
            if short := slab.shape[1] % batch:
                weight[:, -short:] *= batch / short
            y, weight = torch.broadcast_tensors(y[..., None], weight[:, :, None])
            yield from zip(
                x.split(batch, dim=1), y.split(batch, dim=1), weight.split(batch, dim=1), strict=True
            )


def _gather(tables: Sequence[Tensor], rows: Tensor) -> Tensor:
    gathered = tables[0].new_empty(*rows.shape, *tables[0].shape[1:])
    for table, index, out in zip(tables, rows, gathered, strict=True):
        torch.index_select(table, 0, index, out=out)
    return gathered


@contextmanager
def _isolated() -> Iterator[None]:
    """One thread, because sums in float32 depend on how threads share them; and silent overflow."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"), torch.enable_grad(), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_num_threads(before)


def _check(
    model: Model | Builder, problems: Sequence[Problem], arms: Sequence[Arm], schedule: Schedule
) -> None:
    if isinstance(model, type) and issubclass(model, Model):
        raise TypeError(f"the model is the class {model.__name__}; call it, as in {model.__name__}(...)")
    if isinstance(model, nn.Module) or not (isinstance(model, Model) or callable(model)):
        raise TypeError(
            "a model must be a built-in one, or a function that makes a new module for each seed, such as "
            f"`lambda inputs, outputs: torch.nn.Linear(inputs, outputs)`, but it is a {type(model).__name__}"
        )
    if not problems or not arms:
        raise ValueError("a sweep needs at least one seed and one arm")
    if isinstance(model, Model) and problems[0].x.ndim != len(model.axes):
        raise ValueError(
            f"{model} takes features of shape ({', '.join(model.axes)}), but they have {problems[0].x.shape}"
        )
    if schedule.optimizer not in ("sgd", "adam", "adam-cosine"):
        raise ValueError(
            f"optimizer must be 'sgd', 'adam' or 'adam-cosine', but it is {schedule.optimizer!r}"
        )
    if schedule.batch < 1 or min(schedule.rates, default=0) <= 0 or min(schedule.epochs, default=0) <= 0:
        raise ValueError(f"batch, rates and epochs must be positive, but the schedule is {schedule}")
    if list(schedule.epochs) != sorted(schedule.epochs):
        raise ValueError(f"epochs must ascend, but they are {schedule.epochs}")
    for problem in problems:
        shapes = [(part.x.shape, part.y.shape, part.probe.shape) for part in (problem, problems[0])]
        lengths = {len(problem.x), len(problem.y), *map(len, problem.weights.values())}
        if shapes[0] != shapes[1] or problem.y.ndim != 2 or len(lengths) > 1:
            raise ValueError(
                f"seed {problem.seed} has x, y and probe of shapes {shapes[0]} and row counts {lengths}; "
                "every seed needs the same shapes, a y of two dimensions, and one target and weight per row"
            )
