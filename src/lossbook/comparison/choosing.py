"""From the sums over blocks of test rows to fits, and from a rival's fits to the one that counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lossbook.inputs import require_among
from lossbook.metrics import Metric

SETTING = ["data", "model", "loss", "weighting", "rate", "epoch"]


class Fits:
    """`frame` has a row per fit, indexed by the position of its first block in `rows`.

    The fits form a grid of `settings` by `seeds`, on which choosing is quick.
    """

    def __init__(self, rows: pd.DataFrame, metrics: Mapping[str, Metric]) -> None:
        starts = np.flatnonzero(rows.block == 0)
        fits = rows.iloc[starts].filter([*SETTING, "seed"])
        for name, metric in metrics.items():
            sums = np.add.reduceat(rows[[f"{name} top", f"{name} bottom"]].to_numpy(float), starts)
            fits[name] = metric.value(*sums.T)
        fits["diverged"] = np.isnan(sums[:, 0])
        self.frame, self.metrics = fits.join(rows.filter(regex="^validation |^prediction$")), metrics
        groups = fits.groupby(list(fits.filter(SETTING)), sort=False)
        self.settings = groups.head(1).filter(SETTING).reset_index(drop=True)
        seed, self.seeds = pd.factorize(fits.seed, sort=True)
        self._grid = np.full((len(self.settings), len(self.seeds)), -1)  # a recorded run has gaps
        self._grid[groups.ngroup(), seed] = np.arange(len(fits))

    def choose(self, metric: str, on: str, where: Mapping[str, Any]) -> pd.DataFrame:
        """Each seed's fit at the best setting: on its own "validation" rows, or on all seeds' "test" rows.

        A setting whose training diverged is ruled out, which takes no test row to see.
        """
        require_among("on", on, ("validation", "test"))
        grid = self._among(where)
        best = self._best(grid, self.metrics[metric].chosen_by or metric, on) if len(grid) > 1 else 0
        chosen = grid[best, np.arange(grid.shape[1])]
        return self.frame.iloc[chosen[chosen >= 0]]

    def could_be_chosen(self) -> list[int]:
        """The index of each fit of one model and loss that any metric chooses, in either way."""
        ways = ["test", "validation"] if f"validation {next(iter(self.metrics))}" in self.frame else ["test"]
        return [
            fit
            for rival in self.settings[["data", "weighting"]].drop_duplicates().to_dict("records")
            for name in {metric.chosen_by or name for name, metric in self.metrics.items()}
            for on in ways
            for fit in self.choose(name, on, rival).index
        ]

    def _best(self, grid: np.ndarray, name: str, on: str) -> Any:
        """The best row of `grid`: one for all seeds on the test rows, else one for each."""
        column = name if on == "test" else f"validation {name}"
        if column not in self.frame:
            raise ValueError("this comparison has no validation rows: choose with on='test'")
        cost = self.frame[column].to_numpy(float)[grid] * (-1 if self.metrics[name].is_score else 1)
        cost[(grid < 0) | self.frame.diverged.to_numpy()[grid]] = np.inf
        if on == "validation":
            return np.where(np.isinf(cost).all(axis=0), (grid < 0).argmin(axis=0), cost.argmin(axis=0))
        usual = self.metrics[name].over_seeds(cost, axis=1)
        return np.lexsort([usual, np.isinf(cost).sum(axis=1), (grid < 0).any(axis=1)])[0]

    def _among(self, where: Mapping[str, Any]) -> np.ndarray:
        """The part of the grid that has these values."""
        rows, seeds = np.ones(len(self.settings), bool), np.ones(len(self.seeds), bool)
        for column, wanted in where.items():
            require_among("a column to select by", column, [*SETTING, "seed"])
            kept, values = (seeds, self.seeds) if column == "seed" else (rows, self.settings[column])
            found = np.asarray(values.isin(wanted if isinstance(wanted, list) else [wanted]))
            if not (kept & found).any():
                raise ValueError(f"{column} must be among {values[kept].unique().tolist()}, not {wanted!r}")
            kept &= found
        if len(cases := self.settings.data[rows].unique()) > 1:
            raise ValueError(f"name one case: data must be one of {cases.tolist()}")
        return self._grid[rows][:, seeds]
