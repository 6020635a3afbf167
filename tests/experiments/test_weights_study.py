import numpy as np
import pytest

from lossbook.experiments import weights_study as study


def test_corruption_shifts_the_stated_share_of_training_targets_only():
    clean = study.clean_split("diabetes", 0)
    spoilt = study.spoil(clean, "corrupted", 0.1, 0)
    shift = np.abs(spoilt.y - clean.y)[spoilt.y != clean.y] / clean.y.std()
    assert len(shift) == round(0.1 * len(clean.y))
    assert 2 <= shift.min() < shift.max() <= 6
    np.testing.assert_array_equal(spoilt.y_test, clean.y_test)


def test_rare_extremes_keep_a_fifth_of_the_top_fifth():
    clean = study.clean_split("skewed", 0)
    rare, bar = study.spoil(clean, "rare extremes", 0.1, 0), np.quantile(clean.y, 0.8)
    assert (np.sum(rare.y <= bar), np.sum(rare.y > bar)) == (800, 40)


def test_lds_weighs_by_the_inverse_root_of_the_count():
    weights = study.lds_weights(np.repeat([0.0, 1.0], [90, 10]))
    assert weights[-1] / weights[0] == pytest.approx(3)


def test_every_model_gains_from_robust_weights_under_corruption(monkeypatch):
    monkeypatch.setitem(study.WEIGHTINGS, "DenseWeight", lambda x, y: np.ones(len(y)))  # an optional package
    monkeypatch.setattr(study, "CONDITIONS", ["corrupted"])
    fits = study.weights_study.__wrapped__(1, 0.1, ["penguins"])["fits"]
    mae = fits.pivot_table("mae", "model", "method")
    assert mae.shape == (3, 8)
    assert (mae["robust weights"] < 0.9 * mae["plain"]).all()
    np.testing.assert_allclose(mae["DenseWeight"], mae["plain"], rtol=1e-3)  # rivals are paired
