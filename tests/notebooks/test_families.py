import numpy as np
import pytest

from lossbook.report.notebooks import borrow

chapter = borrow("beyond/laws_compared")
FAMILIES, draw = chapter.FAMILIES, chapter.draw


@pytest.mark.parametrize("name", FAMILIES)
def test_every_law_has_separable_rows_and_a_seed_fixes_them(name):
    table, family = draw(name, 2000, seed=0), FAMILIES[name]
    assert table.X.shape == (2000, family.features)
    assert np.isfinite(table.y).all()
    assert set(table.labels[table.separable]) == set(range(len(family.laws)))
    np.testing.assert_array_equal(draw(name, 2000, seed=0).y, table.y)
    assert not np.array_equal(draw(name, 2000, seed=1).y, table.y)


def test_shares_and_noise_are_as_declared():
    table = draw("5% branch", 20000, seed=0)
    main = table.labels == 0
    assert main.mean() == pytest.approx(0.95, abs=0.005)
    assert np.std(table.y[main] - np.sin(3 * table.X[main, 0])) == pytest.approx(0.1, rel=0.02)


def test_rows_near_a_crossing_are_not_separable():
    table = draw("crossing lines", 2000, seed=0)
    gap = 3 * np.abs(table.X[:, 0])
    assert not table.separable[gap < 0.4].any()
    assert table.separable[gap > 0.9].all()


def test_the_fold_is_the_inverse_of_its_formula():
    table = draw("fold", 2000, seed=0)
    np.testing.assert_allclose(table.y + 0.3 * np.sin(2 * np.pi * table.y), (table.X[:, 0] + 1) / 2, atol=0.2)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="'circle'"):
        draw("cirlce", 10, 0)
