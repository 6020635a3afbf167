"""From estimates to verdicts, by rules that were fixed before any result."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lossbook.inputs import Floats
from lossbook.report.intervals import Estimate

REPRODUCED, PARTLY, NOT_REPRODUCED, INCONCLUSIVE = "reproduced", "partly", "not reproduced", "inconclusive"
#: The smallest effects that count: a share of the baseline's error, and a difference in accuracy or F1.
SMALLEST_GAIN, SMALLEST_SCORE_GAIN = 0.02, 0.005


@dataclass(frozen=True)
class Verdict:
    """What the 95% intervals say (`word`), what the 99% ones say, and the share of seeds that agree."""

    word: str
    at_99: str
    seeds: float | None = None

    @property
    def clear(self) -> bool:
        return self.word == self.at_99


def direction(effect: Estimate, smallest: float = SMALLEST_GAIN) -> Verdict:
    """Judge the claim that `effect` is positive, where less than `smallest` does not count."""

    def at(level: float) -> str:
        low, high = effect.interval(level)
        if low > 0 and effect.value > smallest:
            return REPRODUCED
        return NOT_REPRODUCED if high < smallest else INCONCLUSIVE

    return Verdict(at(0.95), at(0.99), float(np.mean(effect.per_seed > 0)))


def within(value: Estimate, low: float, high: float) -> Verdict:
    """Judge the claim that `value` lies between two bounds: its interval must be inside, or outside."""

    def at(level: float) -> str:
        start, end = value.interval(level)
        if low <= start and end <= high:
            return REPRODUCED
        return NOT_REPRODUCED if end < low or high < start else INCONCLUSIVE

    return Verdict(at(0.95), at(0.99), float(np.mean((low <= value.per_seed) & (value.per_seed <= high))))


def is_near(printed: float, value: float, near: float | None = None) -> bool:
    """Whether a printed number is within `near` of our value, by default 10% of it."""
    return bool(abs(printed - value) <= (near or 0.1 * abs(value)))


def matches(printed: float, value: float, single_runs: Floats, near: float | None = None) -> bool:
    """Whether a printed number is `near` our value, or could be one of our runs."""
    low, high = np.quantile(single_runs, [0.025, 0.975])
    return bool(low <= printed <= high) or is_near(printed, value, near)


def exact(holds: bool) -> Verdict:
    """Judge a claim that involves no chance, such as a limit of a formula."""
    word = REPRODUCED if holds else NOT_REPRODUCED
    return Verdict(word, word)


def overall(cases: Iterable[Verdict]) -> Verdict:
    """Judge a claim with several cases: "partly" if it holds for some of them and not for all."""

    def at(words: set[str]) -> str:
        if len(words) == 1:
            return words.pop()
        return PARTLY if words & {REPRODUCED, PARTLY} else INCONCLUSIVE

    cases = list(cases)
    shares = [case.seeds for case in cases if case.seeds is not None]
    seeds = float(np.mean(shares)) if shares else None
    return Verdict(at({case.word for case in cases}), at({case.at_99 for case in cases}), seeds)


def none_of(cases: Iterable[Verdict]) -> Verdict:
    """Judge the claim that none of these cases holds. Its share of seeds is that of the worst case."""
    cases = list(cases)
    some, shares = overall(cases), [1 - case.seeds for case in cases if case.seeds is not None]
    opposite = {NOT_REPRODUCED: REPRODUCED, INCONCLUSIVE: INCONCLUSIVE}
    seeds = min(shares, default=None)
    return Verdict(opposite.get(some.word, NOT_REPRODUCED), opposite.get(some.at_99, NOT_REPRODUCED), seeds)


def under_protocols(paper: Verdict, fair: Verdict) -> Verdict:
    """The verdict under the paper's protocol, lowered to "partly" if it holds only there."""

    def at(theirs: str, ours: str) -> str:
        return PARTLY if theirs == REPRODUCED and ours != REPRODUCED else theirs

    return Verdict(at(paper.word, fair.word), at(paper.at_99, fair.at_99), paper.seeds)
