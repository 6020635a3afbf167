"""What a comparison gives: its fits, each rival's estimate, a summary, and trained models."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from lossbook.comparison.choosing import Fits
from lossbook.comparison.intervals import Estimate, estimate, resampled_counts
from lossbook.comparison.race import Race
from lossbook.inputs import require_among


class Results:
    """The outcome of :func:`~lossbook.comparison.compare.compare`.

    A *rival* is a model with a loss and a weighting. Its rate and epoch are chosen `on` each seed's
    "validation" rows, or on the "test" rows of all seeds, which flatters it. `metric` defaults to the first.
    """

    def __init__(
        self, rows: pd.DataFrame, race: Race, models: Mapping[str, Any], losses: Mapping[str, Any]
    ) -> None:
        self._rows, self._race, self._models, self._losses = rows, race, models, losses
        self._fits = Fits(rows, race.metrics)
        self._blocks = rows.groupby("data").block.max() + 1
        self._hidden = ["data"] if list(race.data) == ["data"] else []
        self.metrics, self.schedule = race.metrics, race.schedule
        #: A row per fit: model, loss, weighting, rate, epoch and seed, then its metrics on the test rows.
        self.fits = self._fits.frame.drop(columns=self._hidden).reset_index(drop=True)

    def __repr__(self) -> str:
        return f"<Results of {len(self.fits):,} fits: see .fits, .summary(), .plot() and .model()>"

    def chosen(self, metric: str | None = None, on: str = "validation", **where: Any) -> pd.DataFrame:
        """The chosen fit of each seed, among the fits whose setting and seed have the values in `where`.

        A list allows several values. Whatever `where` leaves open is chosen, a model or loss too.
        """
        return self._fits.choose(self._metric(metric), on, where)

    def estimate(self, metric: str | None = None, on: str = "validation", **where: Any) -> Estimate:
        """The test metric of the :meth:`chosen` fits, with a bootstrap over seeds and blocks of test rows."""
        return self._estimate(self.chosen(metric, on, **where), self._metric(metric))

    def summary(self, metric: str | None = None, on: str = "validation") -> pd.DataFrame:
        """A row per rival: its usual rate and epoch, its test metric, and its change from the first rival.

        The change is a share of the first rival's error, or a difference in score. Intervals are at 95%.
        """
        metric, rows = self._metric(metric), []
        firsts: dict[Any, Estimate] = {}
        names = ["data", "model", "loss", "weighting"]
        diverged = self._fits.frame.groupby(names, sort=False).diverged.mean()
        for rival in sorted(diverged.index, key=lambda rival: list(self._race.data).index(rival[0])):
            chosen = self._fits.choose(metric, on, dict(zip(names, rival, strict=True)))
            if chosen.diverged.any():
                cause = "rates are too high, or the loss is not finite (scaled targets include 0)"
                warnings.warn(f"{', '.join(rival[1:])} diverged at every setting: the {cause}", stacklevel=2)
            own = self._estimate(chosen, metric)
            first = firsts.setdefault(rival[0], own)
            change = own - first if self.metrics[metric].is_score else own / first - 1
            usual = chosen.value_counts(["rate", "epoch"]).idxmax()
            rows.append((*rival, *usual, *own.spread(), *change.spread(), diverged[rival]))
        columns = ["rate", "epoch", metric, "low", "high", "change", "change_low", "change_high", "diverged"]
        summary = pd.DataFrame(rows, columns=names + columns).drop(columns=self._hidden)
        if (self.fits[metric] >= 0).all():  # with few seeds, an interval can reach beyond what is possible
            summary["low"], summary["change_low"] = summary.low.clip(0), summary.change_low.clip(-1)
        return summary

    def plot(self, metric: str | None = None, on: str = "validation", ax: Any = None) -> Any:
        """Draw each rival's change from the first, with its paired 95% interval."""
        from lossbook.comparison.plot import plot_summary

        metric = self._metric(metric)
        return plot_summary(self.summary(metric, on), metric, self.metrics[metric].is_score, ax)

    def model(self, metric: str | None = None, on: str = "validation", **where: Any) -> torch.nn.Module:
        """The :meth:`chosen` fit of one `seed`, by default the first, as a module from raw X to y's units.

        No weights are stored, so this trains that fit again. A classifier gives logits.
        """
        seed = where.pop("seed", self._race.seeds[0])
        require_among("seed", seed, self._race.seeds)
        fit = self.chosen(metric, on, **where).set_index("seed", drop=False).loc[seed]
        if fit.diverged:
            raise ValueError(f"{fit.model} diverged under {fit.loss}: try lower rates")
        return self._race.module(self._models[fit.model], self._losses[fit.loss], fit)

    def _metric(self, name: str | None) -> str:
        name = name or next(iter(self.metrics))
        require_among("metric", name, self.metrics)
        return name

    def _estimate(self, chosen: pd.DataFrame, name: str) -> Estimate:
        metric, blocks = self.metrics[name], self._blocks[chosen.data.iloc[0]]
        rows = chosen.index.to_numpy()[:, None] + np.arange(blocks)
        top, bottom = (self._rows[f"{name} {part}"].to_numpy()[rows] for part in ("top", "bottom"))
        counts = resampled_counts(blocks)
        runs = metric.value(counts @ top.T, counts @ bottom.T) if blocks > 1 else None
        return estimate(chosen[name], metric.over_seeds, runs)
