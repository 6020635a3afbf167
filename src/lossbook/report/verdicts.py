"""From estimates to verdicts. The scorecard explains these rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lossbook.comparison.intervals import Estimate

REPRODUCED, PARTLY, NOT_REPRODUCED, INCONCLUSIVE = "reproduced", "partly", "not reproduced", "inconclusive"
DEPENDS = "depends on the reading"
WORDS = (REPRODUCED, PARTLY, DEPENDS, INCONCLUSIVE, NOT_REPRODUCED)
#: The smallest effect that counts, as a share of the baseline's error, or of a score's distance from 1.
SMALLEST_GAIN = 0.02


@dataclass(frozen=True)
class Verdict:
    """What the 95% intervals say (`word`) and the 99% ones, the share of seeds that agree, and the cases."""

    word: str
    at_99: str
    seeds: float | None = None
    cases: str = ""

    @property
    def clear(self) -> bool:
        return self.word == self.at_99


def agrees(printed: float, ours: float, tolerance: float | None = None) -> bool:
    """Whether our number is within `tolerance` of a printed one, by default 10% of that."""
    return bool(abs(ours - printed) <= (tolerance or 0.1 * abs(printed)))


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


def exact(holds: bool) -> Verdict:
    """Judge a claim that involves no chance, such as a limit of a formula."""
    word = REPRODUCED if holds else NOT_REPRODUCED
    return Verdict(word, word)


def overall(cases: Mapping[str, Verdict]) -> Verdict:
    """Judge a claim by its named cases: "partly" if one holds and another fails, else as most of them go."""

    def at(words: list[str]) -> str:
        if PARTLY in words or {REPRODUCED, NOT_REPRODUCED} <= set(words):
            return PARTLY
        if DEPENDS in words:
            return DEPENDS
        return next((word for word in words if words.count(word) > len(words) / 2), INCONCLUSIVE)

    words = [case.word for case in cases.values()]
    shares = [case.seeds for case in cases.values() if case.seeds is not None]
    seeds = float(np.mean(shares)) if shares else None
    return Verdict(at(words), at([case.at_99 for case in cases.values()]), seeds, _listed(cases))


def all_of(cases: Mapping[str, Verdict]) -> Verdict:
    """Judge a claim that says "in every case": it is as weak as its weakest case."""
    word = max((case.word for case in cases.values()), key=WORDS.index)
    at_99 = max((case.at_99 for case in cases.values()), key=WORDS.index)
    return replace(overall(cases), word=word, at_99=at_99)


def none_of(cases: Iterable[Verdict]) -> Verdict:
    """Judge the claim that none of these cases holds. Its share of seeds is that of the worst case."""

    def at(words: set[str]) -> str:
        return (
            NOT_REPRODUCED if REPRODUCED in words else INCONCLUSIVE if INCONCLUSIVE in words else REPRODUCED
        )

    cases = list(cases)
    seeds = min((1 - case.seeds for case in cases if case.seeds is not None), default=None)
    return Verdict(at({case.word for case in cases}), at({case.at_99 for case in cases}), seeds)


def across(primary: Verdict, others: Mapping[str, Verdict], some_fit: bool = True) -> Verdict:
    """The primary reading's verdict, unless fitting readings, named by their choices, give opposite ones.

    If no reading fits the paper's baseline, a failure may be ours, and is only inconclusive.
    """

    def at(own: str, words: set[str]) -> str:
        if {REPRODUCED, NOT_REPRODUCED} <= {own, *words}:
            return DEPENDS
        return INCONCLUSIVE if own == NOT_REPRODUCED and not some_fit else own

    word = at(primary.word, {other.word for other in others.values()})
    at_99 = at(primary.at_99, {other.at_99 for other in others.values()})
    differing = {name: other for name, other in others.items() if other.word != primary.word}
    cases = _listed({"the primary reading": primary} | differing) if word == DEPENDS else primary.cases
    return replace(primary, word=word, at_99=at_99, cases=cases)


def _listed(cases: Mapping[str, Verdict]) -> str:
    """The cases by verdict, if they differ."""
    names = {word: [name for name, case in cases.items() if case.word == word] for word in WORDS}
    parts = [f"{word.capitalize()}: {'; '.join(found)}." for word, found in names.items() if found]
    return " ".join(parts) if len(parts) > 1 else ""
