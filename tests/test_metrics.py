import numpy as np
import pytest
from sklearn import metrics as reference

from lossbook import metrics


def value(metric, prediction, target):
    top, bottom = np.broadcast_arrays(*metric.terms(np.array(prediction), np.array(target), None))
    return metric.value(top.sum(), bottom.sum())


def test_mape_leaves_out_true_zeros_and_the_other_errors_do_not():
    found = {name: value(metric, [1.0, 3, -1], [0.0, 2, -4]) for name, metric in metrics.ERRORS.items()}
    assert found == pytest.approx({"mape": (0.5 + 0.75) / 2, "mae": 5 / 3, "rmse": (11 / 3) ** 0.5})


@pytest.mark.parametrize("name", metrics.SCORES)
def test_scores_equal_scikit_learns(name):
    rng = np.random.default_rng(0)
    logit, target = rng.normal(size=999), rng.uniform(size=999) < 0.3
    expected = getattr(reference, f"{name}_score")(target, logit > 0)
    assert value(metrics.SCORES[name], logit, target) == pytest.approx(expected)


def test_no_alarms_score_zero_and_divergence_is_the_worst_value():
    assert value(metrics.SCORES["precision"], [-1, -1], [1, 0]) == 0
    assert [metrics.ERRORS["mae"].value(np.nan, 1), metrics.SCORES["f1"].value(np.nan, 1)] == [np.inf, 0]
