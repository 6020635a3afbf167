"""One comparison of losses on one data set, under the paper's protocol and under a fair one.

Both protocols read the same fits, which use all training rows. They differ only in how a rival's model, rate
and epoch are chosen: by the test rows of all seeds, or by each seed's own validation rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from lossbook import losses, metrics
from lossbook.data.split import Split, last_step
from lossbook.inputs import Floats
from lossbook.training.models import Model
from lossbook.training.sweep import Arm, Problem, Schedule, sweep
from lossbook.weighting.cells import Cells, UnitColumns
from lossbook.weighting.viloss import abnormality, uniqueness, vi_weights

LOSSES: dict[str, losses.Loss] = {
    "MSE": losses.squared,
    "Huber": losses.huber,
    "LQR": losses.quartic,
    "MAE": losses.absolute,
    "BCE": losses.binary_cross_entropy,
}
_TUNED_HUBER = [partial(losses.huber, delta=delta) for delta in (0.003, 0.03, 0.3)]
_FITTING_SHARE = 0.8


@dataclass(frozen=True)
class Rival:
    """A key of LOSSES or "tuned Huber"; a weighting (see `row_weights`); and its lambda."""

    loss: str
    weighting: str = "none"
    divisions: int = 0


@dataclass(frozen=True)
class Task:
    """A data set with its models and training.

    `split` maps a seed to its rows. `divisions` is the paper's lambda and `grid` the gridded columns.
    The test rows are summed in `blocks` of neighbours, for the bootstrap; one block is enough where every
    seed has its own test rows. Errors are in the target's own units unless `scaled`. With `clip`, test
    features are cut to the range of the training rows. The seeds form `cases` equal runs, and the paper's
    protocol chooses for each run apart.
    """

    split: Callable[[int], Split]
    models: Mapping[str, Model]
    schedule: Schedule
    divisions: int
    blocks: int = 1
    scaled: bool = False
    clip: bool = False
    classify: bool = False
    grid: Sequence[int] | None = None
    cases: int = 1

    @property
    def baseline(self) -> str:
        return "BCE" if self.classify else "MSE"

    @property
    def criteria(self) -> tuple[str, ...]:
        return ("f1",) if self.classify else metrics.ERRORS

    def gridded(self, split: Split) -> Floats:
        return last_step(split.x)[:, slice(None) if self.grid is None else list(self.grid)]


def row_weights(x: Floats, y: Floats, weighting: str, divisions: int) -> Floats:
    """The published weights ("L1", "L2"), the library's "default", or a control made from the L2 form."""
    if weighting == "none":
        return np.ones(len(y))
    if weighting in ("L1", "L2", "default"):
        norm = 1 if weighting == "L1" else 2
        return vi_weights(x, y, divisions=divisions, norm=norm, as_published=weighting != "default")
    grid = UnitColumns.of(x)
    cells = Cells(grid, divisions)
    mu, damping = uniqueness(cells, grid), 1 / (1 + abnormality(cells, UnitColumns.of(y), 2))
    weights = mu * damping
    return {
        "mean 1": weights / weights.mean(),
        "uniqueness": mu,
        "abnormality": damping,
        "shuffled": np.random.default_rng(0).permutation(weights),
        "by class": pd.Series(weights).groupby(y[:, 0]).transform("mean").to_numpy(),
    }[weighting]


def compare(task: Task, rivals: Sequence[Rival], seeds: int) -> dict[str, pd.DataFrame]:
    """Train all rivals. "fits" holds the test sums of the chosen fits, and "curves" every setting's score.

    "fits" has a row for each rival, model (and "best", if there are several), protocol, criterion, seed and
    block. Regression is chosen once by MAPE and once by MAE, and classification by F1.
    """
    if seeds < 2:
        raise ValueError(f"seeds must be at least 2 to give an interval, but it is {seeds}")
    owners, arms = [], []
    for rival in rivals:
        for loss in _TUNED_HUBER if rival.loss == "tuned Huber" else [LOSSES[rival.loss]]:
            owners.append(rival)
            arms.append(Arm(loss, f"{rival.weighting}/{rival.divisions}"))
    splits = [task.split(seed) for seed in range(seeds)]
    # Axes: seed, model, arm, rate, epoch, block, sum.
    test, validation = (
        np.stack([sweep(model, problems, arms, task.schedule) for model in task.models.values()], axis=1)
        for problems in (make_problems(task, splits, arms, validate) for validate in (False, True))
    )
    groups = {name: [index] for index, name in enumerate(task.models)}
    if len(groups) > 1:
        groups["best"] = list(range(len(groups)))
    frames, curves = [], []
    for rival in rivals:
        mine = [index for index, owner in enumerate(owners) if owner == rival]
        for name, models in groups.items():
            tried = [sums[:, models][:, :, mine] for sums in (test, validation)]
            frames.append(_choose(task, *tried).assign(model=name, **vars(rival)))
            if len(models) == len(mine) == 1:
                curves.append(_curve(task, tried[0][:, 0, 0]).assign(model=name, **vars(rival)))
    return {"fits": pd.concat(frames), "curves": pd.concat(curves)}


def summary(metric: str) -> Callable[..., np.ndarray]:
    """How a metric is summarised over seeds. One target near 0 can make a seed's MAPE huge."""
    return np.median if metric == "mape" else np.mean


def _curve(task: Task, test: np.ndarray) -> pd.DataFrame:
    settings = pd.MultiIndex.from_product(
        [task.schedule.rates, task.schedule.epochs], names=["rate", "epoch"]
    )
    scores = {name: summary(name)(metrics.score(name, test.sum(axis=3)), axis=0) for name in task.criteria}
    return settings.to_frame(index=False).assign(**{name: score.ravel() for name, score in scores.items()})


def _choose(task: Task, test: np.ndarray, validation: np.ndarray) -> pd.DataFrame:
    seeds, *settings, blocks, _ = test.shape
    test, validation = (sums.reshape(seeds, -1, *sums.shape[-2:]) for sums in (test, validation))
    names = metrics.CLASSIFICATION_SUMS if task.classify else metrics.REGRESSION_SUMS
    frames = []
    for criterion in task.criteria:
        sign = -1 if task.classify else 1
        on_test, on_validation = (
            sign * metrics.score(criterion, sums.sum(axis=2)) for sums in (test, validation)
        )
        # A setting is ruled out if its training diverges, which takes no test row to see.
        diverged = ~np.isfinite(test).all(axis=(2, 3))
        by_case = np.where(diverged, np.inf, on_test).reshape(task.cases, seeds // task.cases, -1)
        overall = np.where(np.isinf(by_case).any(axis=1), np.inf, summary(criterion)(by_case, axis=1))
        choices = {
            "paper": np.argmin(overall, axis=1).repeat(seeds // task.cases),
            "fair": np.argmin(np.where(diverged, np.inf, on_validation), axis=1),
        }
        for protocol, choice in choices.items():
            *_, rate, epoch = np.unravel_index(choice.repeat(blocks), settings)
            frame = pd.DataFrame(
                test[np.arange(seeds), choice].reshape(-1, 4), columns=names, dtype=np.float32
            )
            frames.append(
                frame.assign(
                    protocol=protocol,
                    criterion=criterion,
                    seed=np.arange(seeds).repeat(blocks),
                    block=np.tile(np.arange(blocks), seeds),
                    rate=np.take(task.schedule.rates, rate),
                    epoch=np.take(task.schedule.epochs, epoch),
                    diverged=diverged.mean(axis=1).repeat(blocks),
                )
            )
    return pd.concat(frames)


def make_problems(task: Task, splits: list[Split], arms: list[Arm], validate: bool = False) -> list[Problem]:
    """The sweep's problems. With `validate`, the last fifth of the training rows serves as test rows."""

    @cache
    def shared(first: int) -> Problem:
        split = splits[first]
        if validate:
            return _problem(replace(task, blocks=1), Split.of(split.x, split.y, _FITTING_SHARE), arms)
        return _problem(task, split, arms)

    firsts = [next(index for index, other in enumerate(splits) if other is split) for split in splits]
    return [replace(shared(first), seed=seed) for seed, first in enumerate(firsts)]


def _problem(task: Task, split: Split, arms: list[Arm]) -> Problem:
    """Scaling, cells and weights all come from the training rows."""
    (x_low, x_span), (y_low, y_span) = _range(split.x), _range(split.y)
    weights = {}
    for name in {arm.weights for arm in arms if arm.weights}:
        weighting, divisions = name.split("/")
        weights[name] = row_weights(task.gridded(split), split.y, weighting, int(divisions))
    if task.scaled or task.classify:
        observe = partial(_sums, task.classify, task.blocks, (split.y_test - y_low) / y_span, 0, 1)
    else:
        observe = partial(_sums, task.classify, task.blocks, split.y_test, y_low, y_span)
    x, probe = ((part - x_low) / x_span for part in (split.x, split.x_test))
    return Problem(
        0, x, (split.y - y_low) / y_span, probe.clip(0, 1) if task.clip else probe, weights, observe
    )


def _range(values: Floats) -> tuple[Floats, Floats]:
    rows = values.reshape(-1, values.shape[-1])
    span = np.ptp(rows, axis=0)
    return rows.min(axis=0), np.where(span > 0, span, 1)


def _sums(
    classify: bool,
    blocks: int,
    target: Floats,
    low: Floats | float,
    span: Floats | float,
    prediction: np.ndarray,
) -> np.ndarray:
    """(replicas, blocks, 4) sums from predictions (replicas, rows, outputs); NaN for a diverged replica."""
    if classify:
        terms = metrics.classification_terms(np.ascontiguousarray(prediction), target)
    else:
        terms = metrics.regression_terms(low + span * prediction, target)
    starts = np.linspace(0, len(target), blocks, endpoint=False).astype(int) * target.shape[1]
    sums = [
        np.add.reduceat(term.reshape(*term.shape[:-2], -1), starts, axis=-1, dtype=np.float64)
        for term in terms
    ]
    finite = np.isfinite(prediction.sum(axis=(1, 2)))
    return np.where(finite[:, None, None], np.stack(np.broadcast_arrays(*sums), axis=-1), np.nan)
