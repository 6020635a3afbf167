"""The one training loop: every seed, loss, weighting and learning rate of an experiment at once."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, pairwise, product
from typing import Literal

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from lossbook.inputs import Floats, count, positive, require_among
from lossbook.losses import Loss
from lossbook.training.models import Model
from lossbook.training.modules import Builder, Modules, build
from lossbook.training.optimizers import SGD, Adam
from lossbook.training.replay import Replay

_CHUNK_CELLS = 2**24  # a chunk holds at most this many rows x replicas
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

    def __post_init__(self) -> None:
        require_among("optimizer", self.optimizer, ("sgd", "adam", "adam-cosine"))
        count("batch", self.batch)
        positive("rates", self.rates)
        if positive("epochs", self.epochs) != sorted(self.epochs):
            raise ValueError(f"epochs must ascend, but they are {self.epochs}")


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
    chunks, here = _chunks(model, problems, arms, schedule, dtype), effective_n_jobs(None) == 1
    report, streams = progress or float, get_active_backend()[0].supports_return_generator
    observed = Parallel(return_as="generator" if streams else "list")(
        delayed(chunk.observe)(report if here else float) for chunk in chunks
    )
    fits: dict[tuple[int, int], np.ndarray] = {}
    for chunk, values in zip(chunks, observed, strict=True):
        fits.update(zip(chunk.places, values, strict=True))
        if not here:
            report(chunk.share)
    result = np.array([fits[place] for place in sorted(fits)])
    return result.reshape(len(problems), len(arms), *result.shape[1:])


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

    It takes features shaped like `Problem.x`. Rounding depends on the chunk, so the whole chunk trains again.
    """
    place, rates = (range(len(problems))[problem], range(len(arms))[arm]), range(len(schedule.rates))
    chunk = next(c for c in _chunks(model, problems, arms, schedule, torch.float32) if place in c.places)
    with _isolated():
        stack, parameters = next(islice(chunk.train(float), range(len(schedule.epochs))[checkpoint], None))
    index = chunk.places.index(place) * len(rates) + rates[rate]
    return stack.module([each.flatten(0, 1)[index] for each in parameters], index).eval()


def row_orders(problem: Problem) -> Iterator[np.ndarray]:
    """The order of a problem's rows in each epoch."""
    rng = np.random.default_rng([problem.seed, 2])
    while True:
        yield rng.permutation(len(problem.x))


@dataclass
class _Chunk:
    """Problems and arms that train together. The arms share a loss."""

    model: Model | Builder
    problems: list[Problem]
    arms: list[Arm]
    schedule: Schedule
    dtype: torch.dtype
    places: list[tuple[int, int]]  # the indices of each problem and arm in the sweep
    share: float  # of the sweep

    def observe(self, report: Callable[[float], object]) -> np.ndarray:
        """Train, and return what was observed as (place, rate, checkpoint, ...)."""
        observed, size = list[list[np.ndarray]](), max(self.schedule.batch, 64)
        with _isolated():
            for stack, parameters in self.train(report):
                if not observed:
                    probes = self._table(stack.prepare(p.probe)[None] for p in self.problems).split(size, 1)
                with torch.no_grad():
                    predictions = torch.cat([stack.forward(parameters, x) for x in probes], dim=2).numpy()
                observed.append([p.observe(seen) for p, seen in zip(self.problems, predictions, strict=True)])
        result = np.moveaxis(np.array(observed), 0, 2)
        return result.reshape(len(self.places), len(self.schedule.rates), *result.shape[2:])

    def train(self, report: Callable[[float], object]) -> Iterator[tuple[Model, list[Tensor]]]:
        """Yield the stack and its parameters at each checkpoint."""
        (rows, outputs), batch, loss = self.problems[0].y.shape, self.schedule.batch, self.arms[0].loss
        marks = [round(epoch * math.ceil(rows / batch)) for epoch in self.schedule.epochs]
        rates = torch.tensor(self.schedule.rates, dtype=self.dtype).repeat(len(self.arms))
        stack, parameters = self._start(len(rates))
        name = self.schedule.optimizer
        decay_over = marks[-1] if name == "adam-cosine" else math.inf
        optimizer = SGD(parameters, rates) if name == "sgd" else Adam(parameters, rates, decay_over)
        x, y = self._table(stack.prepare(p.x) for p in self.problems), self._table(p.y for p in self.problems)
        weights = self._table(
            np.column_stack([p.weights[arm.weights] if arm.weights else np.ones(rows) for arm in self.arms])
            for p in self.problems
        )
        # Each element's share of each replica's mean loss.
        shares = (weights / (outputs * batch)).repeat_interleave(len(self.schedule.rates), 1)
        parts = x.flatten(1), y, shares * optimizer.factor
        table, widths, shape = torch.hstack(parts), [part.shape[1] for part in parts], x.shape[1:]

        def step(index: Tensor) -> None:
            x, y, share = table.index_select(0, index.flatten()).unflatten(0, index.shape).split(widths, 2)
            if index.shape[1] < batch:
                share *= batch / index.shape[1]
            leaves = [each.detach().requires_grad_() for each in parameters]
            prediction = stack.forward(leaves, x.unflatten(2, shape))
            values = loss(prediction, y[:, None].expand_as(prediction))
            # This makes the sum a weighted one, with no further arithmetic.
            values.register_hook(lambda ones: share.mT[..., None].to(ones).expand_as(ones))
            optimizer.step(torch.autograd.grad(values.sum(), leaves, materialize_grads=True))

        fast = not isinstance(stack, Modules) and _can_replay(loss, outputs)
        run, batches = Replay(step) if fast else lambda index: step(torch.from_numpy(index)), self._batches()
        stride, unit = marks[-1] // 50 + 1, self.share / (marks[-1] + len(marks))
        for start, stop in pairwise([0, *marks]):
            for steps in np.diff([*range(start, stop, stride), stop]).tolist():
                for index in islice(batches, steps):
                    optimizer.tick()
                    run(index)
                report(steps * unit)
            report(unit)  # a checkpoint counts as a step
            yield stack, parameters

    def _start(self, replicas: int) -> tuple[Model, list[Tensor]]:
        """The stack and its first parameters."""
        stack, first = self.model, self.problems[0]
        if isinstance(stack, Model):
            inputs = stack.prepare(first.x[:1]).shape[-1]
            starts = [stack.initial(inputs, first.y.shape[1], p.seed) for p in self.problems]
        else:
            x = self._table(p.x[None, :8] for p in self.problems)
            built = [build(stack, p.seed, x[0], first.y.shape[1]) for p in self.problems]
            starts = [[each.detach().numpy() for each in module.parameters()] for module, _ in built]
            stack = Modules.fastest(built, replicas, x)
        stacked = (np.stack(each)[:, None].repeat(replicas, axis=1) for each in zip(*starts, strict=True))
        axis = stack.replica_axis
        return stack, [self._table([each.swapaxes(1, axis)]).swapaxes(1, axis) for each in stacked]

    def _table(self, parts: Iterable[Floats]) -> Tensor:
        return torch.cat([torch.tensor(np.ascontiguousarray(part), dtype=self.dtype) for part in parts])

    def _batches(self) -> Iterator[np.ndarray]:
        """Each step's rows (seeds, batch), in tables that hold all seeds' rows end to end."""
        rows, batch = len(self.problems[0].x), self.schedule.batch
        for orders in zip(*map(row_orders, self.problems), strict=True):
            order = np.stack(orders) + rows * np.arange(len(orders))[:, None]
            if rows % batch == 1:  # batch normalisation refuses a lone row, and a twin changes no mean loss
                order = np.hstack([order, order[:, -1:]])
            yield from (order[:, start : start + batch] for start in range(0, rows, batch))


def _chunks(
    model: Model | Builder,
    problems: Sequence[Problem],
    arms: Sequence[Arm],
    schedule: Schedule,
    dtype: torch.dtype,
) -> list[_Chunk]:
    _check(model, problems, arms)
    capacity = model.capacity if isinstance(model, Model) else Modules.capacity
    (rows, outputs), chunks = problems[0].y.shape, []
    rows += len(problems[0].probe) + 100 * min(schedule.batch, rows)  # a batch's rows also hold activations
    for loss in {id(arm.loss): arm.loss for arm in arms}.values():
        check_loss(loss, outputs, lowest=-1 if isinstance(model, Model) else 0)
        members = [index for index, arm in enumerate(arms) if arm.loss is loss]
        fitting = max(1, min(capacity, _CHUNK_CELLS // rows) // (len(members) * len(schedule.rates)))
        for part in np.array_split(range(len(problems)), math.ceil(len(problems) / fitting)):
            own = [problems[i] for i in part], [arms[i] for i in members]
            share = len(part) * len(members) / len(problems) / len(arms)
            chunks.append(_Chunk(model, *own, schedule, dtype, list(product(part, members)), share))
    return chunks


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


def _check(model: Model | Builder, problems: Sequence[Problem], arms: Sequence[Arm]) -> None:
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
    for problem in problems:
        shapes = [(part.x.shape, part.y.shape, part.probe.shape) for part in (problem, problems[0])]
        lengths = {len(problem.x), len(problem.y), *map(len, problem.weights.values())}
        if shapes[0] != shapes[1] or problem.y.ndim != 2 or len(lengths) > 1:
            raise ValueError(
                f"seed {problem.seed} has x, y and probe of shapes {shapes[0]} and row counts {lengths}; "
                "every seed needs the same shapes, a y of two dimensions, and one target and weight per row"
            )


def _slope(loss: Loss, prediction: Tensor, target: Tensor) -> Tensor:
    leaf = prediction.detach().requires_grad_()
    return torch.autograd.grad(loss(leaf, target).sum(), leaf)[0]


@torch.enable_grad()
def check_loss(loss: Loss, outputs: int, lowest: float) -> None:
    """Refuse a loss that would mix the replicas, or teach them nothing. Predictions start at `lowest`."""
    target = torch.linspace(0, 1, 24 * outputs).view(2, 3, 4, outputs)
    prediction, row = torch.linspace(0.9, lowest + 0.1, target.numel()).view_as(target), (slice(1, 2),) * 3
    try:
        values, alone = loss(prediction, target), loss(prediction[row], target[row])
        if values.shape != target.shape or not torch.allclose(alone, values[row], atol=1e-5, equal_nan=True):
            raise ValueError("it takes a mean or a sum, or otherwise mixes the rows")
        if values.requires_grad:
            raise ValueError("it has parameters of its own, which would not be trained")
        if not any(_slope(loss, scale * prediction, target).any() for scale in (1, 10, -1e3, 1e6)):
            raise ValueError("its slope is zero everywhere")
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            "a loss must be a differentiable torch function from (prediction, target) to a value for each "
            f"element, such as torch.nn.MSELoss(reduction='none'), and take predictions of any size. {loss} "
            f"does not: {error}"
        ) from error


def _can_replay(loss: Loss, outputs: int) -> bool:
    """Whether a recording of the loss holds for other values. It does not if Python code looks at them."""
    first, second = np.random.default_rng(0).random((2, 2, 2, 3, 4, outputs), np.float32)
    slope = torch.empty(first[0].shape)
    with suppress(RuntimeError, TypeError):
        replay = Replay(lambda both: slope.copy_(_slope(loss, *both)))
        replay(first)
        replay(second)
        return torch.allclose(slope, _slope(loss, *torch.tensor(second)), atol=1e-6, equal_nan=True)
    return False
