"""The usual ways to do what the sweep and `vi_weights` do. They give the same results, so the tests use them
as references and the benchmark as rivals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from lossbook.inputs import Floats
from lossbook.losses import VILoss
from lossbook.training.models import Linear, Model
from lossbook.training.recurrent import LSTM, RNN
from lossbook.training.sweep import Arm, Problem, Schedule, initial_parameters, row_orders


class _Recurrent(nn.Module):
    def __init__(self, model: LSTM | RNN, inputs: int, outputs: int) -> None:
        super().__init__()
        kind = nn.LSTM if isinstance(model, LSTM) else nn.RNN
        self.core = kind(inputs, model.hidden, model.layers, batch_first=True)
        self.head = nn.Linear(model.hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.core(x)[0][:, -1])


def torch_twin(model: Model, problem: Problem, dtype: torch.dtype) -> nn.Module:
    """The torch.nn model that a replica stands for, with the same initial parameters."""
    matrices, values = initial_parameters(model, problem), []
    twin: nn.Module
    with torch.random.fork_rng():
        if isinstance(model, LSTM | RNN):
            twin, state = _Recurrent(model, problem.x.shape[-1], problem.y.shape[1]), -model.hidden - 2
            values = [
                part for m in matrices[:-1] for part in (m[:, :state], m[:, state:-2], m[:, -2], m[:, -1])
            ]
            matrices = matrices[-1:]
        else:
            layers = [layer for m in matrices for layer in (nn.Linear(m.shape[1] - 1, len(m)), nn.ReLU())]
            twin = nn.Sequential(*layers[:-1])
    values += [part for m in matrices for part in (m[:, :-1], m[:, -1])]
    twin.to(dtype).load_state_dict(dict(zip(twin.state_dict(), map(torch.tensor, values), strict=True)))
    return twin


def _inputs(model: Model, x: Floats, dtype: torch.dtype) -> Tensor:
    """nn.Linear has a bias of its own, so it needs no column of ones."""
    return torch.tensor(model.prepare(x)[:, :-1] if isinstance(model, Linear) else x, dtype=dtype)


def plain_loop(
    model: Model,
    problem: Problem,
    arm: Arm,
    schedule: Schedule,
    rate: float,
    dtype: torch.dtype = torch.float32,
) -> np.ndarray:
    """Train one model with torch.nn and torch.optim; return its predictions at each checkpoint."""
    twin, criterion = torch_twin(model, problem, dtype), VILoss(arm.loss)
    kind = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.Adam
    optimizer, epochs = kind(twin.parameters(), rate, fused=True), int(schedule.epochs[-1])
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimizer, epochs * math.ceil(len(problem.x) / schedule.batch)
    )
    weight = problem.weights[arm.weights] if arm.weights else np.ones(len(problem.x))
    tables = (
        _inputs(model, problem.x, dtype),
        torch.tensor(problem.y, dtype=dtype),
        torch.tensor(weight, dtype=dtype),
    )
    path = []
    for epoch, order in zip(range(1, epochs + 1), row_orders(problem), strict=False):
        for x, y, w in zip(*(table[order].split(schedule.batch) for table in tables), strict=True):
            optimizer.zero_grad()
            criterion(twin(x), y, w).backward()
            optimizer.step()
            if schedule.optimizer == "adam-cosine":
                cosine.step()
        if epoch in schedule.epochs:
            path.append(twin(_inputs(model, problem.probe, dtype)).detach().numpy())
    return np.array(path)


def vmap_ensemble(
    model: Model, problems: Sequence[Problem], arms: Sequence[Arm], schedule: Schedule, grad_inside: bool
) -> np.ndarray:
    """Train all replicas with nested torch.func.vmap, sharing each seed's batch; return the last predictions.

    All arms have one loss, and Adam takes one rate. The gradient is either vmap(grad(...)) or one backward
    pass over the vmapped losses; the benchmark keeps the faster.
    """
    dtype, rates = torch.float32, torch.tensor(schedule.rates).repeat(len(arms))
    twins = [torch_twin(model, problem, dtype) for problem in problems]
    parameters = {
        name: value.detach()[:, None].repeat_interleave(len(rates), dim=1).requires_grad_(not grad_inside)
        for name, value in torch.func.stack_module_state(twins)[0].items()
    }
    values = list(parameters.values())
    adam = torch.optim.Adam(values, schedule.rates[0], fused=True) if schedule.optimizer == "adam" else None

    def mean_loss(own: dict[str, Tensor], x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
        return (weight[:, None] * arms[0].loss(functional_call(twins[0], own, x), y)).mean()

    step: Callable[..., Any] = vmap(vmap(grad(mean_loss) if grad_inside else mean_loss, (0, None, None, 1)))
    weights = np.stack([np.column_stack([p.weights[arm.weights or ""] for arm in arms]) for p in problems])
    tables = (
        torch.stack([_inputs(model, problem.x, dtype) for problem in problems]),
        torch.tensor(np.stack([problem.y for problem in problems]), dtype=dtype),
        torch.tensor(weights, dtype=dtype).repeat_interleave(len(schedule.rates), dim=2),
    )
    for _, *orders in zip(range(int(schedule.epochs[-1])), *map(row_orders, problems), strict=False):
        rows = np.arange(len(problems))[:, None], np.stack(orders)
        for batch in zip(*(table[rows].split(schedule.batch, dim=1) for table in tables), strict=True):
            result = step(parameters, *batch)
            slopes = result.values() if grad_inside else torch.autograd.grad(result.sum(), values)
            for value, slope in zip(values, slopes, strict=True):
                if adam:
                    value.grad = slope.contiguous()
                else:
                    value.data.addcmul_(slope, rates.view(-1, *[1] * (value.ndim - 2)), value=-1)
            if adam:
                adam.step()
    probes = torch.stack([_inputs(model, problem.probe, dtype) for problem in problems])
    predict = vmap(vmap(lambda own, x: functional_call(twins[0], own, x), (0, None)))
    return predict(parameters, probes).detach().unflatten(1, (len(arms), -1)).numpy()


def groupby_weights(x: Floats, y: Floats, divisions: int) -> Floats:
    """The published L2 weights for one target, with a pandas groupby."""
    features = pd.DataFrame(x)
    features = (features - features.min()) / (features.max() - features.min())
    parts = (features * divisions).astype(int).clip(upper=divisions - 1)
    groups = features.assign(y=y).groupby([parts[column] for column in parts], sort=False)
    variance, cell = groups.var(ddof=0), groups.ngroup().to_numpy()
    of_x, of_y = variance.drop(columns="y").sum(axis=1).to_numpy(), variance.y.to_numpy()
    gamma = (y - groups.y.mean().to_numpy()[cell]) ** 2 / np.where(of_y > 0, of_y, np.inf)[cell]
    return of_x[cell] / np.sqrt(of_x).mean() ** 2 / (1 + gamma)
