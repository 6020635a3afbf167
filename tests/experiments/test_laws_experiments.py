"""The experiments on finding laws, at toy size and without their cache."""

import pytest

from lossbook.data.families import ONE_LAW
from lossbook.experiments import laws_examples, laws_studies


def test_each_round_of_peeling_takes_the_next_largest_law():
    rounds = laws_examples.laws_peeling_steps.__wrapped__("three laws, 65/25/10", 600)["rows"]["round"]
    assert [(rounds == number).mean() for number in (1, 2, 3)] == pytest.approx([0.65, 0.25, 0.1], abs=0.05)


def test_the_contest_scores_and_times_every_method():
    fits = laws_studies._contest(["circle", next(iter(ONE_LAW))], rows=150, seeds=1)
    assert fits.groupby("family", sort=False).size().tolist() == [7, 2]
    assert fits.query("method == 'ours'")[["laws", "found"]].to_numpy().tolist() == [[2, 2], [1, 1]]
    assert fits.seconds.ge(0).all() and fits.seed.eq(2000).all()


@pytest.mark.parametrize(("mend", "family"), [("valley", "skewed noise"), ("unrounding", "counts")])
def test_taking_a_mend_out_brings_its_failure_back(mend, family):
    assert laws_examples._labels_without(mend, laws_examples.draw(family, 400, seed=0)).max() > 0


def test_unknown_columns_and_undrawable_families_are_named():
    with pytest.raises(ValueError, match="bill_length_mm"):
        laws_examples.laws_penguins.__wrapped__("beak", "bill_depth_mm", 1)
    with pytest.raises(ValueError, match="one feature"):
        laws_examples.laws_peeling_steps.__wrapped__("5 features", 100)
