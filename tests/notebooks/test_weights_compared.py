import numpy as np
import pandas as pd
import pytest

from lossbook.report.notebooks import borrow

chapter = borrow("beyond/weights_compared")


def test_corruption_shifts_the_stated_share_of_training_targets_only():
    clean = chapter.standardised(chapter.sources["diabetes"](0))
    spoilt = chapter.spoil(clean, "corrupted", 0.1, 0)
    shift = np.abs(spoilt.y - clean.y)[spoilt.y != clean.y] / clean.y.std()
    assert len(shift) == round(0.1 * len(clean.y))
    assert 2 <= shift.min() < shift.max() <= 6
    np.testing.assert_array_equal(spoilt.y_test, clean.y_test)


def test_rare_extremes_keep_a_fifth_of_the_top_fifth():
    clean = chapter.sources["skewed"](0)
    rare, bar = chapter.spoil(clean, "rare extremes", 0.1, 0), np.quantile(clean.y, 0.8)
    assert (np.sum(rare.y <= bar), np.sum(rare.y > bar)) == (800, 40)


def test_lds_weighs_by_the_inverse_root_of_the_count():
    weights = chapter.lds_weights(None, np.repeat([0.0, 1.0], [90, 10]))
    assert weights[-1] / weights[0] == pytest.approx(3)


def test_every_model_gains_from_robust_weights_under_corruption():
    remedies = {name: chapter.remedies[name] for name in ("plain", "robust weights")}
    remedies["even"] = chapter.Remedy(lambda X, y: np.ones(len(y)))
    penguins = chapter.some_of(chapter.sources, "penguins")
    fits = pd.concat(
        chapter.study(remedy, penguins, ["corrupted"], 0.1, 2).assign(method=name)
        for name, remedy in remedies.items()
    )
    mae = fits.pivot_table("mae", ["model", "seed"], "method")
    assert mae.shape == (6, 3)
    by_model = mae.groupby("model").mean()
    assert (by_model["robust weights"] < 0.9 * by_model["plain"]).all()
    assert mae["robust weights"].max() < 0.5  # each seed is scored by its own network, on its own rows
    np.testing.assert_allclose(mae["even"], mae["plain"], rtol=1e-3)  # rivals are paired


def test_the_scores_of_skewed_targets_at_their_two_ends():
    tables = chapter.some_of(chapter.skewed_sources, "a ceiling")
    even = chapter.skew_study(lambda X, y: np.ones(len(y)), tables, 0.05, 100, 1)
    assert even[["kept", "flagged", "removed"]].iloc[0].tolist() == pytest.approx([1, 0, 0])
    knowing = chapter.skew_study(lambda X, y: 1.0 * (y <= 10), tables, 0.05, 100, 1)
    assert knowing[["kept", "flagged", "removed"]].iloc[0].tolist() == pytest.approx([1, 0, 1])


def test_an_unknown_data_set_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'pinguins'.*penguins"):
        chapter.some_of(chapter.sources, "diabetes, pinguins")
