"""The chapters on peeling, its mends and the penguins, at toy size."""

import numpy as np
import pytest

import lossbook as lb
from lossbook.report.notebooks import borrow

suite, peeling = borrow("beyond/laws_compared"), borrow("beyond/laws_peeling")
CHOICES = {"reach": peeling.reach, "leftover": peeling.leftover, "scale": peeling.scale}


def test_each_round_of_peeling_takes_the_next_largest_law():
    branch = peeling.steps(suite.FAMILIES, "three laws, 65/25/10", 600, CHOICES)["points"].branch
    assert [(branch == number).mean() for number in range(3)] == pytest.approx([0.65, 0.25, 0.1], abs=0.05)


def test_the_chapters_loop_labels_as_the_librarys_does():
    table = suite.draw("three laws, 65/25/10", 600, seed=0)
    labels, _ = peeling.peel(table.X, table.y, **CHOICES)
    assert np.mean(labels == lb.BranchRegressor(method="peel").fit(table.X, table.y).labels_) > 0.98


@pytest.mark.parametrize(("mend", "family"), [("valley", "skewed noise"), ("unrounding", "counts")])
def test_taking_a_mend_out_brings_its_failure_back(mend, family):
    assert borrow("beyond/laws_mending").labels_without(mend, suite.draw(family, 400, seed=0)).max() > 0


def test_unknown_columns_and_undrawable_families_are_named():
    with pytest.raises(ValueError, match="bill_length_mm"):
        borrow("beyond/laws_penguins").penguins("beak", "bill_depth_mm")
    with pytest.raises(ValueError, match="one feature"):
        peeling.steps(suite.FAMILIES, "5 features", 100, CHOICES)
