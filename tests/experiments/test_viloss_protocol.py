from dataclasses import replace

import numpy as np
import pytest

from lossbook.data.split import Split
from lossbook.experiments.viloss_protocol import Rival, Task, compare, row_weights
from lossbook.report.viloss_scores import Result
from lossbook.training.models import Linear, Polynomial
from lossbook.training.sweep import Schedule

RIVALS = [Rival("MSE"), Rival("MSE", "L2", 5)]


def parabola(seed):
    """A planted law in large units, with every tenth training target far too high."""
    x = np.random.default_rng(seed).uniform(-1, 1, (150, 1))
    split = Split.of(x, 1000 + 100 * x**2)
    return replace(split, y=split.y + 300 * (np.arange(len(split.y)) % 10 == 0)[:, None])


TASK = Task(
    parabola, {"line": Linear(), "curve": Polynomial(2)}, Schedule("sgd", 5, [0.01, 0.3, 1e9], [5, 60]), 5, 3
)


@pytest.fixture(scope="module")
def fits():
    return compare(TASK, RIVALS, 6)["fits"]


def test_weights_undo_planted_corruption_in_raw_units(fits):
    result = Result(fits, "mae", {"model": "best", "weighting": "L2"})
    assert 15 < result.but(weighting="none").estimate.value < 45  # a tenth of 300
    assert result.verdict().word == "reproduced"
    assert (
        result.estimate.value
        == result.but(model="curve").estimate.value
        < result.but(model="line").estimate.value
    )
    assert result.matches(result.estimate.value * 1.09) and not result.matches(100)


def test_a_diverging_rate_is_counted_and_never_chosen(fits):
    assert fits.rate.max() < 1 and np.allclose(fits.diverged, 1 / 3)


def test_the_fair_protocol_never_sees_test_rows(fits):
    def moved(seed):
        split = parabola(seed)
        return replace(split, x_test=split.x_test * 3, y_test=split.y_test * 0 + 900)

    other = compare(replace(TASK, split=moved), RIVALS, 6)["fits"]
    same = (other[["rate", "epoch"]].to_numpy() == fits[["rate", "epoch"]].to_numpy()).all(axis=1)
    assert same[fits.protocol == "fair"].all() and not same[fits.protocol == "paper"].all()


def test_an_ambiguous_selection_is_an_error(fits):
    with pytest.raises(ValueError, match="one rival"):
        Result(fits, "mae", {"model": "best"}).gain()


def test_controls_are_parts_of_the_published_weights():
    split = parabola(0)
    weights = {
        name: row_weights(split.x, split.y, name, 5)
        for name in ("L2", "uniqueness", "abnormality", "shuffled", "mean 1")
    }
    np.testing.assert_allclose(weights["uniqueness"] * weights["abnormality"], weights["L2"])
    np.testing.assert_allclose(weights["mean 1"] * weights["L2"].mean(), weights["L2"])
    np.testing.assert_allclose(np.sort(weights["shuffled"]), np.sort(weights["L2"]))
    assert not np.allclose(weights["shuffled"], weights["L2"])
