"""The usual way to train one model: the sweep's reference in the tests, and its rival in the benchmark."""

import math

import numpy as np
import torch

from lossbook.losses import VILoss
from lossbook.training.models import Model
from lossbook.training.modules import Builder, random_stream
from lossbook.training.sweep import Arm, Problem, Schedule, initial_module, row_orders


def plain_loop(
    model: Model | Builder,
    problem: Problem,
    arm: Arm,
    schedule: Schedule,
    rate: float,
    dtype: torch.dtype = torch.float32,
) -> np.ndarray:
    """Train one model with torch.optim; return its predictions at the checkpoints (whole epochs)."""
    (module, state), criterion = initial_module(model, problem, dtype), VILoss(arm.loss)
    kind = torch.optim.SGD if schedule.optimizer == "sgd" else torch.optim.Adam
    optimizer, epochs = kind(module.parameters(), rate, fused=True), int(schedule.epochs[-1])
    steps = epochs * math.ceil(len(problem.x) / schedule.batch)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    weight = problem.weights[arm.weights] if arm.weights else np.ones(len(problem.x))
    probe, *tables = (torch.tensor(v, dtype=dtype) for v in (problem.probe, problem.x, problem.y, weight))
    path = []
    for epoch, order in zip(range(1, epochs + 1), row_orders(problem), strict=False):
        module.train()
        with random_stream(state):
            for x, y, w in zip(*(table[order].split(schedule.batch) for table in tables), strict=True):
                optimizer.zero_grad()
                criterion(module(x), y, w).backward()
                optimizer.step()
                if schedule.optimizer == "adam-cosine":
                    cosine.step()
        if epoch in schedule.epochs:
            path.append(module.eval()(probe).detach().numpy())
    return np.array(path)
