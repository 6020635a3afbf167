import numpy as np
import pytest

from lossbook.data.branch_sets import ONE_DIMENSION, parallel
from lossbook.experiments.branches_fit import (
    MSE,
    Training,
    curves,
    loss_of,
    measure,
    predict,
    swaps,
    train,
    two,
)

LAWS = np.array([[0.0, 1, 5], [2, 1, 1]])


def test_position_and_distances_are_in_units_of_the_gap():
    measured = measure(np.array([0.5, 1, 4]), LAWS, (0.6, 0.4))
    assert measured == pytest.approx(
        {"position": 0.25, "off_first": 0.25, "off_last": 0.75, "off_mean": 0.15}
    )


@pytest.mark.parametrize(
    ("curve", "count"),
    [([0, 0, 0, 0, 0], 0), ([0, 0.4, 0.6, 0.4, 0], 0), ([0, 0.5, 1, 1, 1], 1), ([1, 0, 0.5, 0.9, 1], 2)],
)
def test_a_swap_must_go_all_the_way(curve, count):
    assert swaps(np.array(curve), np.array([[0.0] * 5, [1.0] * 5])) == count


@pytest.mark.parametrize("rival", [("MSE", 1), ("MAE", 1), ("Huber", 2), ("log-cosh", 2)])
def test_standardising_y_changes_a_loss_by_a_constant_factor_only(rival):
    errors, zeros = np.array([0.1, 1.5, 40]), np.zeros(3)
    ratio = (loss_of(rival)(errors, zeros) / loss_of(rival, unit=50)(errors / 50, zeros)).numpy()
    np.testing.assert_allclose(ratio, ratio[0])


def test_networks_find_the_planted_mean_and_majority():
    data = parallel(2)
    fits, on_grid = train(data, two([0.75, 0.25]), [MSE, ("log-cosh", 0.01)], 2, Training(500))
    position = fits.groupby(["loss", "share"]).position.mean()
    assert position["MSE"].to_dict() == pytest.approx({0.75: 0.25, 0.25: 0.75}, abs=0.05)
    assert position["log-cosh"].to_dict() == pytest.approx({0.75: 0, 0.25: 1}, abs=0.05)
    drawn = curves(fits.query("loss == 'log-cosh' and share == 0.25 and seed == 1"), on_grid, 3)
    assert np.abs(drawn.y - data.values(data.grid())[1]).mean() < 0.05


def test_the_last_steps_are_consecutive():
    def path(steps, last):
        training = Training(steps, optimizer="sgd")
        return predict(ONE_DIMENSION, two([0.5]), [MSE], 1, training, [np.zeros((1, 1))], last).ravel()

    np.testing.assert_allclose(path(27, last=3), [path(steps, last=1)[0] for steps in (25, 26, 27)])


def test_no_seeds_is_named():
    with pytest.raises(ValueError, match="seeds and steps must be at least 1"):
        train(ONE_DIMENSION, two([0.5]), [MSE], 0, Training(1))
