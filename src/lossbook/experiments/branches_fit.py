"""Train networks on mixtures of laws, and measure where between the laws each one ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from lossbook import losses
from lossbook.data.branch_sets import TRAINING_SHARE, BranchSet
from lossbook.inputs import Floats
from lossbook.training.models import MLP
from lossbook.training.sweep import Arm, Problem, Schedule, sweep

#: A loss by name, and the error at which it turns linear, in units of y. MSE and MAE ignore the number.
Rival = tuple[str, float]
MSE, MAE, LOG_COSH = ("MSE", 1.0), ("MAE", 1.0), ("log-cosh", 1.0)
BATCH = 64
#: By number of features, the learning rate that fitted a single noise-free law best.
RATES = {1: 0.003, 2: 0.01}


@dataclass(frozen=True)
class Training:
    """The paper describes no network and no training, so all of this is our choice.

    The network sees x and y at mean 0 and spread 1, but the loss keeps the units of y.
    """

    steps: int
    hidden: Sequence[int] = (32, 32)
    optimizer: Literal["sgd", "adam", "adam-cosine"] = "adam-cosine"
    rate: float = RATES[1]


def loss_of(rival: Rival, unit: float = 1.0) -> losses.Loss:
    """A rival's loss for targets that were divided by `unit`: the same loss, up to a constant factor."""
    name, scale = rival
    named: dict[str, losses.Loss] = {
        "MSE": losses.squared,
        "MAE": losses.absolute,
        "Huber": partial(losses.huber, delta=scale / unit),
        "log-cosh": partial(losses.log_cosh, scale=scale / unit),
    }
    return named[name]


def two(shares: Sequence[float]) -> list[tuple[float, float]]:
    """Mixtures of two laws, from the first law's shares."""
    return [(share, 1 - share) for share in shares]


def predict(
    data: BranchSet,
    mixtures: Sequence[Sequence[float]],
    rivals: Sequence[Rival],
    seeds: int,
    training: Training,
    probes: Sequence[Floats],
    last: int = 1,
) -> Floats:
    """Predictions at each seed's probe after the `last` steps, as (mixture, seed, rival, step, row)."""
    laws = data.values(data.grid())
    width, centre, unit = data.reach / 3**0.5, laws.mean(), laws.std()
    problems = []
    for shares, seed in product(mixtures, range(seeds)):
        train, _ = data.draw(shares, seed)
        problems.append(
            Problem(seed, train.x / width, (train.y[:, None] - centre) / unit, probes[seed] / width)
        )
    per_epoch = math.ceil(round(TRAINING_SHARE * data.rows) / BATCH)
    epochs = [step / per_epoch for step in range(training.steps - last + 1, training.steps + 1)]
    arms = [Arm(loss_of(rival, unit)) for rival in rivals]
    schedule = Schedule(training.optimizer, BATCH, [training.rate], epochs)
    seen = sweep(MLP(tuple(training.hidden)), problems, arms, schedule)
    return centre + unit * seen.reshape(len(mixtures), seeds, len(rivals), last, -1).astype(np.float64)


def measure(fit: Floats, laws: Floats, shares: Sequence[float]) -> dict[str, float]:
    """Compare a fit with the laws, (laws, rows), in units of the RMS gap between the first and the last.

    `position` is the t for which first + t * gap is closest to the fit; the `off_` values are RMS distances.
    """
    gap = laws[-1] - laws[0]
    size = float(np.linalg.norm(gap))
    targets = {"off_first": laws[0], "off_last": laws[-1], "off_mean": np.asarray(shares) @ laws}
    distances = {name: float(np.linalg.norm(fit - target)) / size for name, target in targets.items()}
    return {"position": float((fit - laws[0]) @ gap) / size**2, **distances}


def swaps(curve: Floats, laws: Floats) -> int:
    """How often a curve goes from within a quarter of the gap of one law to as near the other.

    Only the stretch where the gap is over a quarter of its largest counts.
    """
    gap = laws[-1] - laws[0]
    apart = np.abs(gap) > np.abs(gap).max() / 4
    from_middle = (curve - laws[0])[apart] / gap[apart] - 0.5
    return int(np.count_nonzero(np.diff(from_middle[np.abs(from_middle) > 0.25] > 0)))


def train(
    data: BranchSet,
    mixtures: Sequence[Sequence[float]],
    rivals: Sequence[Rival],
    seeds: int,
    training: Training,
) -> tuple[pd.DataFrame, Floats]:
    """A row per fit, measured on its test rows, and each fit's values on the set's grid.

    `share` is the first law's share, and `mixture` names all shares, as in "60/40".
    """
    if seeds < 1 or training.steps < 1:
        raise ValueError(f"seeds and steps must be at least 1, but they are {seeds} and {training.steps}")
    grid = data.grid()
    tests = [data.draw(mixtures[0], seed)[1].x for seed in range(seeds)]
    seen = predict(data, mixtures, rivals, seeds, training, [np.vstack([grid, x]) for x in tests])
    on_grid, on_test = np.split(seen.reshape(-1, seen.shape[-1]), [len(grid)], axis=1)
    truths, rows = [data.values(x) for x in tests], []
    for index, (shares, seed, (loss, scale)) in enumerate(product(mixtures, range(seeds), rivals)):
        mixture = "/".join(f"{100 * share:.0f}" for share in shares)
        row = {"mixture": mixture, "share": shares[0], "seed": seed, "loss": loss, "scale": float(scale)}
        row |= measure(on_test[index], truths[seed], shares)
        if data.features == 1:
            row["swaps"] = swaps(on_grid[index], data.values(grid))
        rows.append(row)
    return pd.DataFrame(rows).round(4), on_grid


def curves(fits: pd.DataFrame, on_grid: Floats, decimals: int) -> pd.DataFrame:
    """A row per grid point for some of the rows that `train` returned. Rounding keeps the record small."""
    points = on_grid.shape[1]
    frame = fits.loc[fits.index.repeat(points), ["mixture", "share", "seed", "loss", "scale"]]
    return frame.assign(y=on_grid[fits.index].round(decimals).ravel()).reset_index(drop=True)
