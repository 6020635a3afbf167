"""`compare`: the one way to race models, losses and weightings."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Literal

import pandas as pd
from tqdm import tqdm

from lossbook.comparison.race import Race, Weighting
from lossbook.comparison.results import Results
from lossbook.comparison.scaling import SCALES
from lossbook.data.split import Data
from lossbook.inputs import count, positive, require_among
from lossbook.losses import Loss, binary_cross_entropy, squared
from lossbook.metrics import ERRORS, SCORES, Metric
from lossbook.training.models import Linear, Model
from lossbook.training.sweep import Schedule

Source = Data | Callable[[int], Data]


def compare(
    data: Source | Mapping[Any, Source],
    models: Mapping[str, Any] | None = None,
    losses: Mapping[str, Loss] | None = None,
    weightings: Mapping[str, Weighting] | None = None,
    *,
    optimizer: Literal["sgd", "adam", "adam-cosine"] = "adam-cosine",
    batch: int = 32,
    rates: float | Iterable[float] = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3),
    epochs: float | Iterable[float] = 100,
    seeds: int | Iterable[int] = 10,
    classify: bool | None = None,
    metrics: Mapping[str, Metric | Loss] | None = None,
    scale: Literal["minmax", "minmax-all", "standard"] | None = "minmax",
    clip: bool = False,
    scaled_errors: bool = False,
    validation: Literal["random", "last"] | None = "random",
    blocks: int = 40,
    at: Any = None,
    progress: bool = True,
    cache: Callable[..., pd.DataFrame] | None = None,
) -> Results:
    """Train every model under every loss and weighting, at every rate and for every seed.

    Rivals share each seed's data, initial weights and batch order, so their differences are paired.

    Args:
        data: :class:`~lossbook.data.split.Data`, a function from a seed to it, or a dictionary of such cases.
        models: By name: those of ``lb.models``, or functions from (inputs, outputs) to a torch module.
            Default: a linear model.
        losses: By name: functions from (prediction, target) to a loss per element. They see scaled targets.
            Default: squared error, or a classifier's cross-entropy.
        weightings: By name: None, or functions from the training arrays (X, y) to a weight per row.
        optimizer: "adam-cosine" lowers Adam's rate to 0 over the longest run.
        batch: Rows in a step.
        rates: The learning rates.
        epochs: The checkpoints at which each run is scored.
        seeds: How many, or which.
        classify: Whether targets are 0 or 1 and predictions logits. Default: if a loss is the cross-entropy.
        metrics: By name, each a loss or a :class:`~lossbook.metrics.Metric`. Default: MAE, MAPE and RMSE,
            or a classifier's F1, accuracy, precision and recall.
        scale: How features and targets are scaled: by the training rows, or with "minmax-all" by all rows.
        clip: Cut the test features to the range of the scaling.
        scaled_errors: Measure errors on the scaled targets, not in their own units.
        validation: Train once more without a fifth of the training rows, and choose settings on that fifth.
            Take the "last" fifth for a time series.
        blocks: The test rows are resampled in this many runs of neighbours.
        at: Rows of features at which each fit's predictions are kept, in the column "prediction".
        progress: Show a bar once training has taken a second.
        cache: Called as ``cache(label, function, *arguments)`` to get the fits of each model and loss.
    """
    if classify is None and isinstance(losses, Mapping) and binary_cross_entropy in losses.values():
        classify = True
    models = _named("models", models, {"linear": Linear()}, Model | Callable)
    losses = _named(
        "losses", losses, {"BCE": binary_cross_entropy} if classify else {"MSE": squared}, Callable
    )
    metrics = _named("metrics", metrics, SCORES if classify else ERRORS, Metric | Callable)
    require_among("scale", scale, SCALES)
    require_among("validation", validation, ("random", "last", None))
    if isinstance(data, Mapping) and not data:
        raise ValueError("data is an empty dictionary")
    if clip and scale not in ("minmax", "minmax-all"):
        raise ValueError(f"clip needs min-max scaling, but scale is {scale!r}")
    schedule = Schedule(
        optimizer, batch, sorted({*positive("rates", rates)}), sorted({*positive("epochs", epochs)})
    )
    look = "{l_bar}{bar}| {elapsed}<{remaining}"
    total = len(models) * len(losses)
    with tqdm(
        desc="Training", total=total, delay=1, leave=False, bar_format=look, disable=not progress
    ) as bar:
        race = Race(
            data=data if isinstance(data, Mapping) else {"data": data},
            weightings=_named("weightings", weightings, {"none": None}, Callable | None),
            schedule=schedule,
            seeds=_seeds(seeds),
            metrics={name: Metric.of(each) if callable(each) else each for name, each in metrics.items()},
            classify=classify,
            scale=scale,
            clip=clip,
            scaled_errors=scaled_errors,
            validation=validation,
            blocks=count("blocks", blocks),
            at=at,
            progress=lambda share: bar.update(min(share, total - bar.n)),
        )
        frames = []
        for model_name, model in models.items():
            for loss_name, loss in losses.items():
                label = f"{model_name}, {loss_name}"
                try:
                    rows = cache(label, race.marked, model, loss) if cache else race.fit(model, loss)
                except (TypeError, ValueError, RuntimeError) as error:
                    error.add_note(f"This happened with {label}.")
                    raise
                frames.append(rows.assign(model=model_name, loss=loss_name))
    race.progress = float  # the bar is gone, and could not be pickled
    return Results(pd.concat(frames, ignore_index=True), race, models, losses)


def _named(argument: str, given: Any, default: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    if given is None:
        return dict(default)
    if (
        not isinstance(given, Mapping)
        or not given
        or not all(isinstance(name, str) and name for name in given)
    ):
        raise TypeError(f"{argument} must be a dictionary from one or more names, but it is {given!r}")
    for name, value in given.items():
        if not isinstance(value, kind):
            raise TypeError(f"in {argument}, {name!r} must be a function, but it is a {type(value).__name__}")
    return dict(given)


def _seeds(given: Any) -> list[int]:
    seeds = list(given) if isinstance(given, Iterable) else range(count("seeds", given))
    if not seeds or not all(isinstance(seed, Integral) and int(seed) >= 0 for seed in seeds):
        raise ValueError(f"seeds must be a count, or whole numbers from 0 up, but is {given!r}")
    return sorted(set(map(int, seeds)))
