import numpy as np
import pytest

from lossbook.comparison.intervals import estimate
from lossbook.report import verdicts
from lossbook.report.verdicts import Verdict

NOISE = np.resize([-1.0, 1.0], 100)  # its mean has a standard error of 0.1


@pytest.mark.parametrize(
    ("mean", "spread", "word", "clear"),
    [
        (0.5, 1, "reproduced", True),
        (0.23, 1, "reproduced", False),
        (0.1, 1, "inconclusive", True),
        (0.01, 0.01, "not reproduced", True),
        (-0.5, 1, "not reproduced", True),
    ],
)
def test_direction(mean, spread, word, clear):
    verdict = verdicts.direction(estimate(mean + spread * NOISE))
    assert (verdict.word, verdict.clear) == (word, clear)


def test_within():
    words = [verdicts.within(estimate(NOISE), *bounds).word for bounds in [(-1, 1), (0, 1), (0.5, 1)]]
    assert words == ["reproduced", "inconclusive", "not reproduced"]


def test_a_printed_number_agrees_only_within_a_tenth():
    assert [verdicts.agrees(1.0, ours) for ours in (0.89, 0.91, 1.09, 1.11)] == [False, True, True, False]


YES, NO, UNSURE = verdicts.exact(True), verdicts.exact(False), Verdict("inconclusive", "inconclusive")


@pytest.mark.parametrize(
    ("cases", "word"),
    [
        ([YES, YES], "reproduced"),
        ([YES, NO], "partly"),
        ([NO, NO], "not reproduced"),
        ([NO, UNSURE], "inconclusive"),
        ([YES, UNSURE], "inconclusive"),
        ([YES, YES, UNSURE], "reproduced"),
    ],
)
def test_partly_needs_cases_that_truly_differ(cases, word):
    assert verdicts.overall(dict(zip("abc", cases, strict=False))).word == word


def test_partly_lists_its_cases():
    assert verdicts.overall({"1-D": YES, "2-D": NO}).cases == "Reproduced: 1-D. Not reproduced: 2-D."


def test_a_claim_about_every_case_is_as_weak_as_the_weakest():
    words = [verdicts.all_of({"a": YES, "b": case}).word for case in (YES, UNSURE, NO)]
    assert words == ["reproduced", "inconclusive", "not reproduced"]


def test_none_of():
    words = [verdicts.none_of(cases).word for cases in [[NO, NO], [YES, NO], [NO, UNSURE]]]
    assert words == ["reproduced", "not reproduced", "inconclusive"]


def test_a_verdict_must_stand_across_the_fitting_readings():
    assert verdicts.across(YES, {"noise": UNSURE}).word == "reproduced"
    reversed_ = verdicts.across(YES, {"noise": YES, "split": NO})
    assert (
        reversed_.word == "depends on the reading"
        and "split" in reversed_.cases
        and "noise" not in reversed_.cases
    )
    assert [verdicts.across(NO, {}, some_fit).word for some_fit in (True, False)] == [
        "not reproduced",
        "inconclusive",
    ]


def test_differences_are_paired_over_seeds():
    difference = estimate(100 * NOISE + 1) - estimate(100 * NOISE)
    assert f"{difference:.1f}" == "1.0 [1.0, 1.0]"
