import numpy as np
import pytest
from sklearn import metrics as reference

from lossbook import metrics


def sums(terms):
    return np.array([np.sum(term) for term in terms])


def test_mape_leaves_out_true_zeros_and_mae_does_not():
    total = sums(metrics.regression_terms(np.array([1.0, 3.0, -1.0]), np.array([0.0, 2.0, -4.0])))
    assert metrics.score("mape", total) == (0.5 + 0.75) / 2
    assert metrics.score("mae", total) == 5 / 3


@pytest.mark.parametrize("metric", ["accuracy", "precision", "recall", "f1"])
def test_scores_equal_scikit_learns(metric):
    rng = np.random.default_rng(0)
    logit, target = rng.normal(size=99), rng.uniform(size=99) < 0.3
    expected = getattr(reference, f"{metric}_score")(target, logit > 0)
    assert metrics.score(metric, sums(metrics.classification_terms(logit, target))) == pytest.approx(expected)


def test_no_alarms_score_zero_and_divergence_is_infinite():
    assert metrics.score("precision", np.array([0, 0, 3, 7])) == 0
    assert metrics.score("mae", np.full(4, np.nan)) == np.inf
