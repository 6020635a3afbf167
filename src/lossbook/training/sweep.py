"""The one training loop: every seed, loss, weighting and learning rate of an experiment at once."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Literal

import numpy as np
import torch
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from torch import Tensor

from lossbook.inputs import Floats
from lossbook.losses import Loss
from lossbook.training.models import Model
from lossbook.training.optimizers import SGD, Adam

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
    model: Model,
    problems: Sequence[Problem],
    arms: Sequence[Arm],
    schedule: Schedule,
    dtype: torch.dtype = torch.float32,
) -> np.ndarray:
    """Train a replica for each problem, arm and rate, and return what was observed.

    The result's axes are (problem, arm, rate, checkpoint, ...). Replicas do not interact: one that diverges
    predicts NaN or inf and harms no other. The work is cut into chunks of bounded memory that depend on the
    grid alone; they run on one thread each, through whichever joblib backend is active.
    """
    _check(problems, arms, schedule)
    rows = len(problems[0].x) + len(problems[0].probe)
    chunks = []
    for loss in dict.fromkeys(arm.loss for arm in arms):
        members = [index for index, arm in enumerate(arms) if arm.loss is loss]
        fitting = max(1, min(model.capacity, _CHUNK_CELLS // rows) // (len(members) * len(schedule.rates)))
        parts = np.array_split(np.arange(len(problems)), math.ceil(len(problems) / fitting))
        chunks += [(part, members) for part in parts]
    observed = Parallel()(
        delayed(_train)(model, [problems[i] for i in part], [arms[i] for i in members], schedule, dtype)
        for part, members in chunks
    )
    result = np.empty((len(problems), len(arms), *observed[0].shape[2:]), observed[0].dtype)
    for (part, members), values in zip(chunks, observed, strict=True):
        result[part[:, None], members] = values
    return result


def initial_parameters(model: Model, problem: Problem) -> list[Floats]:
    """The parameters from which every replica of a problem starts."""
    inputs = model.prepare(problem.x[:1]).shape[-1]
    return model.initial(inputs, problem.y.shape[1], np.random.default_rng([problem.seed, 1]))


def row_orders(problem: Problem) -> Iterator[np.ndarray]:
    """The order of a problem's rows in each epoch."""
    rng = np.random.default_rng([problem.seed, 2])
    while True:
        yield rng.permutation(len(problem.x))


def _train(
    model: Model, problems: list[Problem], arms: list[Arm], schedule: Schedule, dtype: torch.dtype
) -> np.ndarray:
    """Train one chunk, whose arms share a loss."""
    marks = [round(epoch * math.ceil(len(problems[0].x) / schedule.batch)) for epoch in schedule.epochs]
    loss, observed = arms[0].loss, []
    with _one_thread(), torch.enable_grad(), np.errstate(all="ignore"):
        optimizer = _optimizer(model, problems, len(arms), schedule, marks[-1], dtype)
        parameters = optimizer.parameters
        batches = _batches(model, problems, arms, schedule, optimizer.factor, dtype)
        probes = torch.stack(
            [torch.tensor(model.prepare(problem.probe), dtype=dtype) for problem in problems]
        )
        for steps in np.diff([0, *marks]):
            for x, y, weight in islice(batches, steps):
                prediction, saved = model.forward(parameters, x)
                (slope,) = torch.autograd.grad(loss(prediction.requires_grad_(), y), prediction, weight)
                model.backward(parameters, saved, slope, optimizer.gradients)
                optimizer.step()
            parts = [
                model.forward(parameters, part)[0] for part in probes.split(max(schedule.batch, 64), dim=1)
            ]
            predictions = torch.cat(parts, dim=1).permute(0, 3, 1, 2).numpy()
            observed.append(
                [problem.observe(seen) for problem, seen in zip(problems, predictions, strict=True)]
            )
    result = np.moveaxis(np.array(observed), 0, 2)
    return result.reshape(len(problems), len(arms), len(schedule.rates), *result.shape[2:])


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
def _one_thread() -> Iterator[None]:
    """Sums in float32 depend on how threads share them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


def _check(problems: Sequence[Problem], arms: Sequence[Arm], schedule: Schedule) -> None:
    if not problems or not arms:
        raise ValueError("a sweep needs at least one seed and one arm")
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
