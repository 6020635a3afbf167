"""Estimates, gains and verdicts from the fits of a viloss comparison, and the paper's printed numbers."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from lossbook import metrics
from lossbook.experiments.viloss_protocol import summary
from lossbook.report import verdicts
from lossbook.report.intervals import DRAWS, Estimate, resample
from lossbook.settings import PUBLISHED

TITLES = {
    "synth_1d": "Synth-1D",
    "synth_2d": "Synth-2D",
    "boston": "Boston",
    "parking": "Parking",
    "kdd": "KDD Cup 99",
    "calit2": "CalIt2",
}
METRIC_TITLES = {
    "mape": "MAPE",
    "mae": "MAE",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}
# How near a printed score must be to ours; a printed error must be within 10%.
_NEAR = {"accuracy": 0.01, "precision": 0.05, "recall": 0.05, "f1": 0.05}


@dataclass(frozen=True)
class Result:
    """One rival's metric in a table of fits. `where` selects it by column, under the paper's protocol unless
    it names another."""

    fits: pd.DataFrame
    metric: str
    where: dict[str, Any] = field(default_factory=dict)

    def but(self, **changes: Any) -> "Result":
        return Result(self.fits, changes.pop("metric", self.metric), self.where | changes)

    @property
    def is_error(self) -> bool:
        return self.metric in metrics.ERRORS

    @cached_property
    def rows(self) -> pd.DataFrame:
        where = {"protocol": "paper", "criterion": self.metric if self.is_error else "f1"} | self.where
        rows = self.fits[np.logical_and.reduce([self.fits[key] == value for key, value in where.items()])]
        if rows.empty or rows.duplicated(["seed", "block"]).any():
            raise ValueError(f"{where} must select one rival, but it selects {len(rows)} rows")
        return rows

    @cached_property
    def estimate(self) -> Estimate:
        per_seed, runs = self._resampled()
        over_seeds = summary(self.metric)
        return Estimate(float(over_seeds(per_seed)), over_seeds(runs, axis=1), per_seed)

    def gain(self, **baseline: Any) -> Estimate:
        """The share of error removed, or the score gained, against the same loss unweighted or `baseline`."""
        ours, theirs = self.estimate, self.but(**{"weighting": "none", "divisions": 0} | baseline).estimate
        return 1 - ours / theirs if self.is_error else ours - theirs

    def direction(self, **baseline: Any) -> verdicts.Verdict:
        """Whether there is a gain, under this result's own protocol."""
        smallest = verdicts.SMALLEST_GAIN if self.is_error else verdicts.SMALLEST_SCORE_GAIN
        return verdicts.direction(self.gain(**baseline), smallest)

    def verdict(self, **baseline: Any) -> verdicts.Verdict:
        """Whether there is a gain, under both protocols."""
        return verdicts.under_protocols(
            self.direction(**baseline), self.but(protocol="fair").direction(**baseline)
        )

    def matches(self, printed: float) -> bool:
        """Whether a printed number is near ours, or could be a single run of ours."""
        return verdicts.matches(
            printed, self.estimate.value, self._resampled()[1][:, 0], _NEAR.get(self.metric)
        )

    def shown_gain(self, **baseline: Any) -> str:
        gain = self.gain(**baseline)
        return f"{gain:{'+.0%' if self.is_error else '+.3f'}}" if gain.value > -100 else "diverged"

    @property
    def label(self) -> str:
        """The rival's name, as the paper's tables have it."""
        row = self.rows.iloc[0]
        return row.loss if row.weighting == "none" else f"VILoss {row.loss} ({row.weighting})"

    def _resampled(self) -> tuple[np.ndarray, np.ndarray]:
        """Each seed's metric, and (DRAWS, seeds) of them with seeds and blocks of test rows drawn anew."""
        rows = self.rows.sort_values(["seed", "block"])
        names = metrics.REGRESSION_SUMS if self.is_error else metrics.CLASSIFICATION_SUMS
        sums = rows[list(names)].to_numpy(float).reshape(rows.seed.nunique(), -1, len(names))
        seeds, blocks, _ = sums.shape
        runs = metrics.score(self.metric, np.tensordot(_block_counts(blocks), sums, (1, 1)))
        return metrics.score(self.metric, sums.sum(axis=1)), np.take_along_axis(runs, resample(seeds), axis=1)


@cache
def _block_counts(blocks: int) -> np.ndarray:
    counts = np.zeros((DRAWS, blocks))
    np.add.at(counts, (np.arange(DRAWS)[:, None], resample(blocks, stream=1)), 1)
    return counts


def ld_peak(grid: pd.DataFrame) -> int:
    """The lambda with the largest LD, on average over seeds."""
    return int(grid.groupby("divisions").ld.mean().idxmax())


def published(table: int) -> pd.DataFrame:
    """The printed results of a table: set, model, loss, weighting, divisions, metric and `paper`."""
    return pd.read_csv(PUBLISHED / f"viloss-table-{table}.csv")


def printed_divisions() -> dict[str, int]:
    """The lambda that the paper calls optimal on each set."""
    return pd.concat(map(published, (2, 3, 4))).groupby("set").divisions.max().to_dict()
