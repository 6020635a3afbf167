"""What all rivals of a comparison share, and the training and scoring of one model under one loss."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from lossbook.comparison.choosing import Fits
from lossbook.comparison.scaling import InOwnUnits, Scaling
from lossbook.data.split import Data, matched
from lossbook.inputs import Floats, row_weights
from lossbook.losses import Loss
from lossbook.metrics import Metric
from lossbook.training.sweep import Arm, Problem, Schedule, check_loss, sweep, trained

VALIDATION_SHARE = 0.2
EXPLODED = 1e6  # a fit has diverged once its typical prediction is this many times the largest target
Weighting = Callable[[Floats, Floats], Any] | None


@dataclass
class Race:
    """The arguments of `compare`, but for its models and losses."""

    data: Mapping[Any, Data | Callable[[int], Data]]
    weightings: Mapping[str, Weighting]
    schedule: Schedule
    seeds: Sequence[int]
    metrics: Mapping[str, Metric]
    classify: bool | None
    scale: str | None
    clip: bool
    scaled_errors: bool
    validation: str | None
    blocks: int
    at: Any
    #: Told the share of one model's and loss's training that has just been done.
    progress: Callable[[float], Any] = field(default=float, compare=False)

    def fit(self, model: Any, loss: Loss) -> pd.DataFrame:
        """A row per fit and block of test rows, with the sums behind each metric."""
        frames = []
        for cases in self._stacks:
            self._require_suited(loss, self._drawn[cases[0]][0].y.shape[1])
            seen = self._sweep(model, loss, cases, self._testing)
            judged = self._sweep(model, loss, cases, self._validating) if self.validation else None
            frames.append(self._tidy(cases, seen, judged))
        return pd.concat(frames, ignore_index=True)

    def marked(self, model: Any, loss: Loss) -> pd.DataFrame:
        """The same with the column `chosen`, by which a cache can drop the fits that never count."""
        rows = self.fit(model, loss)
        return rows.assign(chosen=(rows.index - rows.block).isin(Fits(rows, self.metrics).could_be_chosen()))

    def module(self, model: Any, loss: Loss, fit: Mapping[str, Any]) -> torch.nn.Module:
        """Train one fit again, beside the same other fits, so that even its rounding is the same."""
        cases = next(cases for cases in self._stacks if fit["data"] in cases)
        seed, problems = self.seeds.index(fit["seed"]), [p for case in cases for p in self._testing[case]]
        core = trained(
            model,
            problems,
            self._arms(loss),
            self.schedule,
            problem=cases.index(fit["data"]) * len(self.seeds) + seed,
            arm=list(self.weightings).index(fit["weighting"]),
            rate=self.schedule.rates.index(fit["rate"]),
            checkpoint=self.schedule.epochs.index(fit["epoch"]),
        )
        data, problem = self._drawn[fit["data"]][seed], self._testing[fit["data"]][seed]
        with torch.no_grad():
            seen = core(torch.tensor(problem.probe, dtype=torch.float32)).reshape(1, len(problem.probe), -1)
        sums = problem.observe(seen.numpy())[0, : self._blocks(fit["data"]) * 2 * len(self.metrics)]
        name, metric = next(iter(self.metrics.items()))
        if not np.isclose(
            now := metric.value(*sums.reshape(-1, len(self.metrics), 2).sum(0)[0]), fit[name], 0.01
        ):
            warnings.warn(
                f"this model's {name} is {now:.4g}, not {fit[name]:.4g}: has its loss changed?", stacklevel=3
            )
        return InOwnUnits(core, *self._scalings(data), self.clip, data.features).eval()

    def _require_suited(self, loss: Loss, outputs: int) -> None:
        """Refuse a loss that reads a prediction otherwise than the metrics do."""
        check_loss(loss, outputs, lowest=0)

        def cost(prediction: float, target: float) -> torch.Tensor:
            return loss(*(torch.full((1, 1, 1, outputs), value) for value in (prediction, target))).sum()

        if self.classify and cost(-1.0, 0.0) >= cost(0.0, 0.0):
            raise ValueError("a classifier predicts logits, so this loss must take their sigmoid first")
        if not self.classify and min(cost(0.05, 0.5), cost(0.95, 0.5)) < cost(0.5, 0.5):
            raise ValueError(
                "this loss is not least where the prediction equals the target. If it expects logs or "
                "logits, use a loss on plain values, and a module that ends in Softplus or Sigmoid: "
                "the built-in models can predict values for which such a loss is undefined"
            )

    @cached_property
    def _drawn(self) -> dict[Any, list[Data]]:
        """Each seed's data. Rows that equal the first seed's are kept once, and so are prepared once."""
        drawn: dict[Any, list[Data]] = {case: [] for case in self.data}
        for case, source in self.data.items():
            for seed in self.seeds:
                data = source(seed) if callable(source) else source
                if not isinstance(data, Data):
                    raise TypeError(f"data must be lb.Data or a function that returns it, not {type(data)}")
                labels = np.union1d(data.y, data.y_test).tolist()
                if self.classify and not set(labels) <= {0, 1}:
                    raise ValueError("a classifier needs targets of 0 and 1")
                if self.classify is None and labels == [0, 1]:
                    raise ValueError("the targets are 0 and 1: pass classify=True, or False for a regression")
                first = next(iter(drawn[case]), data)
                is_same = all(map(np.array_equal, vars(first).values(), vars(data).values()))
                drawn[case].append(first if is_same else data)
        return drawn

    @cached_property
    def _stacks(self) -> list[list[Any]]:
        """The cases, in groups whose shapes let them share a sweep."""
        groups: dict[Any, list[Any]] = {}
        for case, (first, *_) in self._drawn.items():
            shapes = first.X.shape, first.y_test.shape, self._blocks(case)
            groups.setdefault(shapes, []).append(case)
        return list(groups.values())

    def _blocks(self, case: Any) -> int:
        """If each seed has its own test rows, then resampling the seeds resamples the rows too."""
        first, last = self._drawn[case][0], self._drawn[case][-1]
        return min(self.blocks, len(first.y_test)) if np.array_equal(first.y_test, last.y_test) else 1

    @cached_property
    def _testing(self) -> dict[Any, list[Problem]]:
        return self._problems(lambda data, case: self._problem(data, self._blocks(case), self.at))

    @cached_property
    def _validating(self) -> dict[Any, list[Problem]]:
        """Some training rows stand in for the test rows; scaling and weights come from the others."""
        order = 0 if self.validation == "random" else None
        return self._problems(
            lambda data, _: self._problem(Data.split(data.X, data.y, VALIDATION_SHARE, order))
        )

    def _problems(self, make: Callable[[Data, Any], Problem]) -> dict[Any, list[Problem]]:
        problems = {}
        for case, drawn in self._drawn.items():
            once = {data: make(data, case) for data in dict.fromkeys(drawn)}
            problems[case] = [replace(once[d], seed=seed) for seed, d in zip(self.seeds, drawn, strict=True)]
        return problems

    def _scalings(self, data: Data) -> tuple[Scaling, Scaling]:
        targets = Scaling.of_targets(data.y, data.y_test, None if self.classify else self.scale)
        return Scaling.of(data.X, data.X_test, self.scale), targets

    def _problem(self, data: Data, blocks: int = 1, at: Any = None) -> Problem:
        features, targets = self._scalings(data)
        extra = np.array([] if at is None else matched(at, data.features), float)
        probe = features.apply(np.concatenate([data.X_test, extra.reshape(len(extra), *data.X.shape[1:])]))
        return Problem(
            seed=0,
            x=features.apply(data.X),
            y=targets.apply(data.y),
            probe=probe.clip(0, 1) if self.clip else probe,
            weights={name: _weights(name, weighting, data) for name, weighting in self.weightings.items()},
            observe=_Scorer(data, targets, self.scaled_errors, self.metrics, blocks),
        )

    def _arms(self, loss: Loss) -> list[Arm]:
        return [Arm(loss, name) for name in self.weightings]

    def _sweep(self, model: Any, loss: Loss, cases: list[Any], problems: dict[Any, Any]) -> np.ndarray:
        """A row of observations for each case, seed, weighting, rate and epoch."""
        part = len(cases) / len(self.data) / (2 if self.validation else 1)
        stack = [problem for case in cases for problem in problems[case]]
        seen = sweep(
            model, stack, self._arms(loss), self.schedule, progress=lambda x: self.progress(x * part)
        )
        return seen.reshape(-1, seen.shape[-1])

    def _tidy(self, cases: list[Any], seen: np.ndarray, judged: np.ndarray | None) -> pd.DataFrame:
        blocks, schedule = self._blocks(cases[0]), self.schedule
        levels = {"data": cases, "seed": self.seeds, "weighting": list(self.weightings)}
        levels |= {"rate": schedule.rates, "epoch": schedule.epochs, "block": range(blocks)}
        rows = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
        sums, predictions = np.split(seen, [blocks * 2 * len(self.metrics)], axis=1)
        rows[[f"{name} {part}" for name in self.metrics for part in ("top", "bottom")]] = sums.reshape(
            len(rows), -1
        )
        for index, (name, metric) in enumerate(self.metrics.items()):
            if judged is not None:
                values = metric.value(judged[:, 2 * index], judged[:, 2 * index + 1])
                rows[f"validation {name}"] = values.repeat(blocks)
        if self.at is not None:
            rows["prediction"] = pd.Series(list(predictions.astype(np.float32)), rows.index[::blocks])
        return rows


def _weights(name: str, weighting: Weighting, data: Data) -> Floats:
    """A weighting sees copies of the training rows, and of a window its last step."""
    if weighting is None:
        return np.ones(len(data.y))
    X, y = data.X[:, -1] if data.X.ndim == 3 else data.X, data.y[:, 0] if data.y.shape[1] == 1 else data.y
    return row_weights(weighting(X.copy(), y.copy()), len(y), f"the weighting {name!r}")


class _Scorer:
    """For each fit, the sums (block, metric, top and bottom), then its predictions at the extra points."""

    def __init__(
        self, data: Data, targets: Scaling, scaled: bool, metrics: Mapping[str, Metric], blocks: int
    ) -> None:
        self.targets, self.scaled, self.metrics = targets, scaled, metrics
        self.X, self.y = data.X_test, targets.apply(data.y_test) if scaled else data.y_test
        self.starts = np.linspace(0, len(self.y), blocks, endpoint=False).astype(int)
        self.limit = EXPLODED * max(1, np.abs(targets.apply(data.y)).max())

    def __call__(self, seen: np.ndarray) -> np.ndarray:
        on_test, extra = np.ascontiguousarray(seen[:, : len(self.y)]), seen[:, len(self.y) :]
        prediction = on_test if self.scaled else self.targets.undo(on_test)
        sums = np.empty((len(seen), len(self.starts), len(self.metrics), 2))
        for index, metric in enumerate(self.metrics.values()):
            top, bottom = metric.terms(prediction, self.y, self.X)
            for part, terms in enumerate([top, bottom * np.ones(top.shape[1:], np.int8)]):
                sums[:, :, index, part] = np.add.reduceat(terms, self.starts, -2, np.float64).sum(axis=-1)
        observed = np.hstack([sums.reshape(len(seen), -1), self.targets.undo(extra).reshape(len(seen), -1)])
        observed[~(np.abs(on_test).mean(axis=(1, 2)) < self.limit)] = np.nan
        return observed
