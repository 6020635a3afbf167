from dataclasses import replace

import numpy as np
import pytest

from lossbook.data.branch_sets import BranchSet, bump, cubic_sigmoid, parallel, quartic_sigmoid, trough

LINE = BranchSet((bump, trough), features=1, reach=6.0, noise=5.0, rows=2000)
PLANE = BranchSet((cubic_sigmoid, quartic_sigmoid), features=2, reach=2.0, noise=0.1, rows=2000)


def test_laws_match_the_equations_worked_by_hand():
    x = np.array([[-6.0], [-4], [0], [2], [5]])
    assert LINE.values(x).tolist() == [[400, 0, 256, 144, 81], [400, 0, 0, 0, 81]]
    # At (1, -2), f_1 = 4 and f_2 = -10.
    assert PLANE.values(np.array([[1.0, -2.0]]))[:, 0] == pytest.approx([0.98201379, 4.5397869e-5])


def test_shares_are_exact_and_a_fifth_is_held_out():
    train, test = parallel(3).draw((0.5, 0.3, 0.2), seed=0)
    assert (len(train.y), len(test.y)) == (4000, 1000)
    assert np.bincount([*train.law, *test.law]).tolist() == [2500, 1500, 1000]


def test_a_seed_keeps_its_points_and_noise_at_all_shares():
    draws = [LINE.draw((share, 1 - share), seed=3)[0] for share in (0.0, 0.7)]
    noise = [rows.y - np.choose(rows.law, LINE.values(rows.x)) for rows in draws]
    np.testing.assert_allclose(*noise, atol=1e-12)
    assert noise[0].std() == pytest.approx(5, rel=0.05)
    assert set(draws[0].law) == {1}


@pytest.mark.parametrize("shares", [(60, 40), (1.2, -0.2), (1.0,)])
def test_bad_shares_are_named(shares):
    with pytest.raises(ValueError, match="shares must be 2 fractions"):
        LINE.draw(shares, seed=0)


def test_negative_noise_is_named():
    with pytest.raises(ValueError, match="noise=-1"):
        replace(LINE, noise=-1).draw((0.5, 0.5), seed=0)


def test_parallel_laws_are_evenly_spaced():
    assert parallel(3).values(np.array([[np.pi / 6]]))[:, 0] == pytest.approx([0.5, 1, 1.5])
