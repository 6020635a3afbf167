"""The definitions that the viloss chapters share."""

from types import SimpleNamespace

import numpy as np
import pytest

import lossbook as lb
from lossbook.report.notebooks import borrow

paper, synthetic = borrow("viloss/protocol"), borrow("viloss/synthetic")
controls, readings = borrow("viloss/controls"), borrow("viloss/readings")


def test_the_paper_prints_204_results_of_which_24_are_baselines():
    assert [len(paper.published(table)) for table in range(2, 7)] == [36, 54, 24, 45, 45]
    assert len(paper.pick(paper.published(2, 3, 4, 5, 6), weighting="none", loss=["MSE", "BCE"])) == 24


def agreeing(printed, ours):
    return np.mean(
        [paper.agrees(*case) for case in zip(printed.set, printed.metric, printed.paper, ours, strict=True)]
    )


@pytest.mark.parametrize("table", range(2, 7))
def test_placebo_numbers_fail_the_size_rule(table):
    printed, rng = paper.published(table), np.random.default_rng(0)
    assert agreeing(printed, printed.paper * 1.01) == 1
    assert agreeing(printed, printed.paper * 0.8) == 0
    assert agreeing(printed, [0.2] * len(printed)) < 0.35
    assert np.mean([agreeing(printed, rng.permutation(printed.paper)) for _ in range(20)]) < 0.3


def test_a_rival_that_the_paper_lacks_gets_a_row_without_a_printed_value():
    losses = {"MSE": lb.losses.squared, "mine": lb.losses.absolute}
    runs = {
        name: lb.compare(
            **synthetic.TASKS[name](reading | {"epochs": 0.1}),
            losses=losses,
            weightings=paper.viloss([paper.PRINTED_DIVISIONS[name]]),
            seeds=2,
        )
        for name, reading in synthetic.READINGS.items()
    }
    table = paper.recomputed(2, runs)
    mine = table[table.loss == "mine"]
    assert len(mine) == 12 and mine.paper.isna().all() and mine.matches.isna().all() and mine.ours.gt(0).all()
    assert "prints 12 results" in paper.size_of(table)


def test_the_two_factors_multiply_to_the_published_weight():
    data = lb.datasets.synthetic(dimensions=2)
    parts = [weigh(data.X, data.y[:, 0]) for weigh in controls.factors(5, [1]).values()]
    np.testing.assert_allclose(np.prod(parts, axis=0), paper.viloss([5], [1])["L2, λ = 5"](data.X, data.y))


def test_the_search_recovers_a_planted_reading_from_its_baseline():
    make_task, base = synthetic.TASKS["synth_1d"], {"MSE": lb.losses.squared}
    tried = [synthetic.READINGS["synth_1d"] | {"epochs": 1, "noise": noise} for noise in (0.005, 0.05, 0.2)]
    truth = (
        lb.compare(**make_task(tried[1]), seeds=range(50, 58), validation=None).estimate("mae", "test").value
    )
    found = readings.search("synth_1d", make_task, tried, None, base, [("best", "mae", truth)], 2, range(8))
    assert found.distance.idxmin() == 1 and not found.fits[[0, 2]].any()


@pytest.mark.parametrize(
    ("drop", "word"),
    [
        ((0.08, 0.07, 0.09), "reproduced"),
        ((0.05, 0.0, 0.1), "inconclusive"),
        ((0.02, 0.01, 0.03), "not reproduced"),
    ],
)
def test_a_printed_size_must_be_reached(drop, word):
    assert (
        paper.as_large_as(
            SimpleNamespace(**dict(zip(["drop", "drop_low", "drop_high"], drop, strict=True))), 0.074
        ).word
        == word
    )


def test_changes_are_told_in_words():
    told = [paper.words(*case) for case in [(0.1, "mape"), (-0.1, "mae"), (0.02, "f1")]]
    assert told == ["10% lower", "10% higher", "0.020 higher"]
