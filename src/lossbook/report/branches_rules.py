"""The rules for those claims of the branches paper that are judged again under other open choices."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from lossbook.experiments.branches_choices import DEFAULT
from lossbook.report.intervals import Estimate, estimate
from lossbook.report.verdicts import Verdict, overall, within

#: A fit is accurate if its RMS distance from a curve is at most this share of the RMS gap between the laws.
ACCURATE = 0.1


def pick(frame: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows with these values in these columns."""
    rows = frame[(frame[list(values)] == pd.Series(values)).all(axis=1)]
    if rows.empty:
        raise ValueError(f"no row has {values}")
    return rows


def from_majority(fits: pd.DataFrame) -> pd.Series:
    """Where fits to two laws lie: 0 on the majority's law and 1 on the minority's."""
    return fits.position.where(fits.share >= 0.5, 1 - fits.position)


def pull(fits: pd.DataFrame) -> Estimate:
    """Where fits at one share lie: 0 on the majority's law and 1 on the weighted mean."""
    return estimate(from_majority(fits) / np.minimum(fits.share, 1 - fits.share))


def off_nearest(fits: pd.DataFrame) -> Estimate:
    """The distance from whichever law is nearer."""
    return estimate(np.minimum(fits.off_first, fits.off_last))


def at_each_share(fits: pd.DataFrame, measure: Callable[[pd.DataFrame], Estimate], most: float) -> Verdict:
    """Judge the claim that a measure is at most `most` at every share."""
    return overall(within(measure(rows), -np.inf, most) for _, rows in fits.groupby("share"))


def follows_majority(fits: pd.DataFrame) -> Verdict:
    """Given 60% or more, the fit is nearer to the majority's law than to the weighted mean."""
    return at_each_share(fits[(fits.share <= 0.4) | (fits.share >= 0.6)], pull, 0.5)


def second_law_below_sixty(fits: pd.DataFrame) -> Verdict:
    """With less than 60% of the first law, the fit is nearer to the second than to the first."""
    return at_each_share(fits[fits.share < 0.6], lambda rows: estimate(1 - rows.position), 0.5)


def learns_mean(fits: pd.DataFrame) -> Verdict:
    """The fit is an accurate one of the weighted mean."""
    return at_each_share(fits, lambda rows: estimate(rows.off_mean), ACCURATE)


def swaps_at_tie(fits: pd.DataFrame) -> Verdict:
    """At 50/50, most fits pass from one law to the other somewhere along x."""
    return within(estimate(pick(fits, share=0.5).swaps > 0), 0.5, 1)


_RERUN: list[tuple[int, str, str, Callable[[pd.DataFrame], Verdict]]] = [
    (1, "log-cosh", "1-D: log-cosh follows a 60% majority", follows_majority),
    (1, "log-cosh", "1-D: below 60% it learns Φ₂", second_law_below_sixty),
    (1, "MSE", "1-D: MSE learns the weighted mean", learns_mean),
    (1, "MAE", "1-D: MAE swaps laws at a tie", swaps_at_tie),
    (2, "log-cosh", "2-D: log-cosh follows a 60% majority", follows_majority),
]


def choice_verdicts(fits: pd.DataFrame) -> pd.DataFrame:
    """Judge `branches_choices`: columns choice, alternative, claim, default verdict and verdict."""
    rows = []
    for features, loss, claim, rule in _RERUN:
        groups = pick(fits, features=features, loss=loss).groupby(["choice", "alternative"], sort=False)
        words: dict[Any, str] = {names: rule(group).word for names, group in groups}
        default = words.pop((DEFAULT, DEFAULT))
        rows += [(*names, claim, default, word) for names, word in words.items()]
    return pd.DataFrame(rows, columns=["choice", "alternative", "claim", "default verdict", "verdict"])
