"""Is a feature missing? A test of whether y takes separate values at the same x."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import Valley, count_valley
from lossbook.inputs import as_pair

LEAST_ROWS = 40
LEVEL = 0.05
FOLDS, TWO_FOLDS_FROM = 5, 1000  # a table of that many rows can spare half of them at a time
REFITS = 4  # rounds of EM, after which the curves have forgotten the rows of a fold


@dataclass(frozen=True)
class HiddenFeatureResult:
    """The outcome of `hidden_feature_test`; `str()` says what it means."""

    pvalue: float
    on_branches: tuple[int, int]  # held-out rows on each of the two proposed branches
    between: int  # held-out rows in an equally tall window between them

    def __str__(self) -> str:
        p = "p < 1e-12" if self.pvalue < 1e-12 else f"p = {self.pvalue:.2g}"
        if self.pvalue <= LEVEL:
            return (
                f"A feature seems to be missing ({p}): at the same x, y falls on separate branches. "
                f"Of the held-out rows, {self.on_branches[0]} and {self.on_branches[1]} lie on two branches "
                f"and only {self.between} between them. The test cannot say what that feature is."
            )
        return (
            f"No clear sign of separate branches ({p}). This does not show that the features suffice: a "
            "missing feature that is continuous, rare or weak looks like noise, and a small table hides "
            "even a strong one."
        )


def hidden_feature_test(X: Any, y: Any, *, random_state: Any = 0) -> HiddenFeatureResult:
    """Test the hypothesis that y has a single peak at each x, whatever the shape of the law and its noise.

    The search proposes two branches. Rows are counted in three equally tall windows, one on each branch and
    one between them. With a single peak the middle window cannot be the least likely, and a one-sided
    binomial test says whether it is. The p-value is 1 if nothing was proposed. It is at most 0.05 exactly
    when `BranchRegressor` finds several laws.
    """
    from lossbook.branches.regressor import BranchRegressor  # which itself needs this module

    features, targets = as_pair(X, y)
    if targets.shape[1] != 1:
        raise ValueError(f"y must be one column, but its shape is {targets.shape}")
    if len(targets) < LEAST_ROWS:
        raise ValueError(f"too few rows: the test needs at least {LEAST_ROWS}, but got {len(targets)}")
    return BranchRegressor(random_state=random_state).fit(features, targets[:, 0]).test_


def held_out_test(model: Mixture, pvalues: dict[tuple[int, int], float], data: Sample) -> HiddenFeatureResult:
    """Count the deepest valley again, each fold of rows between curves that were refitted without it."""
    counts = np.zeros(3, int)
    if pvalues and min(pvalues.values()) < 1:
        pair = min(pvalues, key=lambda pair: max(pvalues[pair], count_valley(model, pair, data).pvalue))
        folds = 2 if len(data) >= TWO_FOLDS_FROM else FOLDS
        for fold in np.arange(len(data)) % folds == np.arange(folds)[:, None]:
            counts += astuple(count_valley(model.refined(data[~fold], REFITS), pair, data[fold]))
    first, between, second = counts.tolist()
    on_branches = max(first, second), min(first, second)
    return HiddenFeatureResult(Valley(first, between, second).pvalue, on_branches, between)
