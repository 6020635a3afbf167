import numpy as np
import pandas as pd
import pytest

from lossbook.report import verdicts
from lossbook.report.intervals import estimate
from lossbook.report.verdicts import Verdict
from lossbook.report.viloss_scores import Result, published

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


def test_a_printed_number_matches_if_near_or_like_a_single_run():
    found = [verdicts.matches(printed, 1.0, np.linspace(1, 2, 101)) for printed in (0.85, 0.91, 1.9, 2.1)]
    assert found == [False, True, True, False]


def test_combining():
    yes, no, unsure = verdicts.exact(True), verdicts.exact(False), Verdict("inconclusive", "inconclusive")
    words = [verdicts.overall(cases).word for cases in [[yes, yes], [yes, no], [no, no], [no, unsure]]]
    assert words == ["reproduced", "partly", "not reproduced", "inconclusive"]
    words = [verdicts.none_of(cases).word for cases in [[no, no], [yes, no], [no, unsure]]]
    assert words == ["reproduced", "not reproduced", "inconclusive"]
    words = [verdicts.under_protocols(*pair).word for pair in [(yes, yes), (yes, unsure), (no, yes)]]
    assert words == ["reproduced", "partly", "not reproduced"]


def test_differences_are_paired_over_seeds():
    difference = estimate(100 * NOISE + 1) - estimate(100 * NOISE)
    assert f"{difference:.1f}" == "1.0 [1.0, 1.0]"


def test_intervals_widen_with_test_rows_when_seeds_agree():
    errors = np.tile(2 + NOISE, 5)
    fits = pd.DataFrame(
        {"seed": np.arange(5).repeat(100), "block": np.tile(np.arange(100), 5), "error": errors}
    )
    fits = fits.assign(count=1, nonzero=1, relative=0, protocol="paper", criterion="mae")
    assert Result(fits, "mae").estimate.interval() == pytest.approx((1.8, 2.2), abs=0.03)


def test_the_paper_prints_204_results():
    assert [len(published(table)) for table in range(2, 7)] == [36, 54, 24, 45, 45]
