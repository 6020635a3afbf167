import numpy as np
import pytest

from lossbook.experiments.branches_optimum import optimum

GAPS = np.array([0.0, 0.01, 1, 256])
LAWS = np.array([np.full(4, 7.0), 7 + GAPS])


@pytest.mark.parametrize(
    ("rival", "offsets"),
    [
        (("MSE", 1), 0.4 * GAPS),
        (("MAE", 1), 0 * GAPS),
        (("Huber", 3), [0, 0.004, 0.4, 2]),
    ],
)
def test_optimum_matches_the_closed_form(rival, offsets):
    assert optimum(rival, LAWS, (0.6, 0.4)) - 7 == pytest.approx(offsets, abs=1e-6)


def test_log_cosh_balances_the_two_pulls_and_has_both_limits():
    offset = optimum(("log-cosh", 2), LAWS, (0.6, 0.4)) - 7
    assert 0.6 * np.tanh(offset / 2) + 0.4 * np.tanh((offset - GAPS) / 2) == pytest.approx(0, abs=1e-6)
    assert offset[[1, 3]] == pytest.approx([0.004, np.log(5)], rel=1e-4)  # 2 artanh(2/3) = log 5


def test_noise_moves_the_median_by_a_normal_quantile():
    # 0.9674 is the normal quantile at 1 / (2 * 0.6).
    assert optimum(("MAE", 1), LAWS, (0.6, 0.4), noise=5)[3] - 7 == pytest.approx(5 * 0.9674, rel=0.01)


def test_the_median_of_three_laws_can_be_the_smallest():
    assert optimum(("MAE", 1), np.array([[0.0], [1], [5]]), (0.45, 0.2, 0.35)) == pytest.approx([1])
