"""Is a feature missing? A test of whether y takes separate values at the same x."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lossbook.branches.regressor import SEARCH_ROWS
from lossbook.branches.sample import Sample, prepare
from lossbook.branches.search import Search
from lossbook.branches.valley import Valley, count_valley, separations
from lossbook.inputs import as_pair

LEAST_ROWS = 40
LEVEL = 0.05
BOTH_WAYS_BELOW = 1000  # in a smaller table each half gets a turn at proposing the branches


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
                f"A feature seems to be missing ({p}): at the same x, y falls on separate branches. Of the held-out "
                f"rows, {self.on_branches[0]} and {self.on_branches[1]} lie on two branches and only {self.between} "
                "between them. The test cannot say what that feature is, or whether it can be measured."
            )
        return (
            f"No sign of separate branches ({p}). This does not show that the features suffice: a missing feature "
            "that is continuous, rare or weak looks like noise, and a small table hides even a strong one."
        )


def hidden_feature_test(X: Any, y: Any, *, random_state: Any = 0) -> HiddenFeatureResult:
    """Test the hypothesis that y has a single peak at each x, whatever the shape of the law and of its noise.

    One half of the rows proposes two branches. The other half is counted in three equally tall windows, on each
    branch and between them. With a single peak the middle window cannot be the least likely, and a one-sided
    binomial test says whether it is. The p-value is conservative, and 1 if no branches were proposed.
    """
    features, targets = as_pair(X, y)
    if targets.shape[1] != 1:
        raise ValueError(f"y must be one column, but its shape is {targets.shape}")
    if len(targets) < LEAST_ROWS:
        raise ValueError(f"too few rows: the test needs at least {LEAST_ROWS}, but got {len(targets)}")
    rng = np.random.default_rng(random_state)
    _, data = prepare(features, targets[:, 0], rng)
    cut = min((len(data) + 1) // 2, SEARCH_ROWS)
    halves = [(data[:cut], data[cut:]), (data[cut:], data[:cut])][
        : 2 if 1 < len(data) < BOTH_WAYS_BELOW else 1
    ]
    valley = min((_held_out_valley(*half, rng) for half in halves), key=lambda valley: valley.pvalue)
    pvalue = min(1.0, len(halves) * valley.pvalue)  # Bonferroni
    return HiddenFeatureResult(pvalue, (valley.first, valley.second), valley.between)


def _held_out_valley(proposing: Sample, held_out: Sample, rng: np.random.Generator) -> Valley:
    """Count `held_out` at the pair of branches that has the deepest valley in `proposing`."""
    deepest, counted = 0.5, Valley(0, 0, 0)
    for model in Search(proposing, rng).grow():
        for pair, separation in separations(model, proposing).items():
            depth = max(separation, count_valley(model, pair, proposing).pvalue)
            if depth < deepest:
                deepest, counted = depth, count_valley(model, pair, held_out)
        if deepest < 1e-6 or len(model) >= 4:
            break
    return counted
