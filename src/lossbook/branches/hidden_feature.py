"""Is a feature missing? A test of whether y takes separate values at the same x."""

from dataclasses import dataclass
from typing import Any

from lossbook.inputs import as_pair

LEAST_ROWS = 40
LEVEL = 0.05
RARE = 0.2  # there are many ways to pick a branch below this share, so chance supplies one more easily,
RARE_FACTOR = 5  # and its p-value is multiplied by this
CORNER = 0.05  # so too if under this share of the rows show a branch: by as many times as they fall short


@dataclass(frozen=True)
class HiddenFeatureResult:
    """The outcome of `hidden_feature_test`; `str()` says what it means."""

    pvalue: float
    on_branches: tuple[int, int]  # rows on each of the two proposed branches
    between: int  # rows in an equally tall window between them

    def __str__(self) -> str:
        p = "p < 1e-12" if self.pvalue < 1e-12 else f"p = {self.pvalue:.2g}"
        if self.pvalue <= LEVEL:
            return (
                f"A feature seems to be missing ({p}): at the same x, y falls on separate branches. "
                f"Of the rows counted, {self.on_branches[0]} and {self.on_branches[1]} lie on two branches "
                f"and only {self.between} between them. The test cannot say what that feature is."
            )
        return (
            f"No clear sign of separate branches ({p}). This does not show that the features suffice: a "
            "missing feature that is continuous, rare or weak looks like noise, and a small table hides "
            "even a strong one."
        )


def hidden_feature_test(X: Any, y: Any, *, random_state: Any = 0) -> HiddenFeatureResult:
    """Test the hypothesis that y has a single peak at each x, whatever the shape of the law and its noise.

    The search proposes two branches. Their two peaks must fit the rows better than the single peak that is
    most like them, and the p-value is one over that likelihood ratio. It is 1 if nothing was proposed. It is
    at most 0.05 exactly when `BranchRegressor` finds several laws.
    """
    from lossbook.branches.regressor import BranchRegressor  # which itself needs this module

    features, targets = as_pair(X, y)
    if targets.shape[1] != 1:
        raise ValueError(f"y must be one column, but its shape is {targets.shape}")
    if len(targets) < LEAST_ROWS:
        raise ValueError(f"too few rows: the test needs at least {LEAST_ROWS}, but got {len(targets)}")
    return BranchRegressor(random_state=random_state).fit(features, targets[:, 0]).test_
