"""Is a feature missing? A test of whether y takes separate values at the same x."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from lossbook.branches.regressor import SEARCH_ROWS, one_thread
from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search
from lossbook.branches.valley import Valley, count_valley, separations
from lossbook.inputs import as_pair

LEAST_ROWS = 40
LEVEL = 0.05
ONE_SPLIT_FROM = 1500  # a smaller table cannot spare half its rows, so it is held out fold by fold
FOLDS = 5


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


@one_thread
def hidden_feature_test(X: Any, y: Any, *, random_state: Any = 0) -> HiddenFeatureResult:
    """Test the hypothesis that y has a single peak at each x, whatever the shape of the law and its noise.

    Some of the rows propose two branches. The others are counted in three equally tall windows, one on each
    branch and one between them. With a single peak the middle window cannot be the least likely, and a
    one-sided binomial test says whether it is. The p-value is conservative, and 1 if nothing was proposed.
    """
    features, targets = as_pair(X, y)
    if targets.shape[1] != 1:
        raise ValueError(f"y must be one column, but its shape is {targets.shape}")
    if len(targets) < LEAST_ROWS:
        raise ValueError(f"too few rows: the test needs at least {LEAST_ROWS}, but got {len(targets)}")
    rng = np.random.default_rng(random_state)
    _, data = prepare(features, targets[:, 0], rng)
    if len(data) >= ONE_SPLIT_FROM:
        cut = min(len(data) // 2, SEARCH_ROWS)
        valleys = [_held_out_valley(data[:cut], data[cut:], rng)]
    else:
        folds = [np.arange(len(data)) % FOLDS == fold for fold in range(min(FOLDS, len(data) - 1))]
        valleys = [_held_out_valley(data[~fold], data[fold], rng) for fold in folds]
    total = Valley(*map(sum, zip((0, 0, 0), *map(astuple, valleys), strict=True)))
    # The folds' counts are not quite independent, and doubling the p-value allows for that.
    pvalue = min(1.0, total.pvalue * (2 if len(valleys) > 1 else 1))
    return HiddenFeatureResult(pvalue, (total.first, total.second), total.between)


def _held_out_valley(proposing: Sample, held_out: Sample, rng: np.random.Generator) -> Valley:
    """Count `held_out` at the pair of branches that has the deepest valley in `proposing`."""
    deepest, counted = 0.5, Valley(0, 0, 0)
    for model in Search(proposing, rng).grow():
        for pair, separation in separations(model, proposing).items():
            seen = count_valley(model, pair, proposing)
            if (depth := max(separation, seen.pvalue)) < deepest:
                fuller_first = pair if seen.first >= seen.second else pair[::-1]
                deepest, counted = depth, count_valley(model, fuller_first, held_out)
        if deepest < 1e-6 or len(model) >= 4:
            break
    return counted
