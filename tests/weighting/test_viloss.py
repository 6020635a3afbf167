from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import lossbook as lb
from lossbook.report.notebooks import borrow


def literal(X, y, divisions, norm, as_published=True):
    """Equations 1-9 and 15, row by row: mu, gamma and LD."""
    X, y = ((a - a.min(0)) / np.where(np.ptp(a, axis=0) > 0, np.ptp(a, axis=0), 1) for a in (X, y))
    cells = defaultdict(list)
    for row, x in enumerate(X):
        cells[tuple(min(int(value * divisions + 1e-12), divisions - 1) for value in x)].append(row)

    def sigma(values):
        spread = np.sqrt(np.mean([np.sum((value - values.mean(0)) ** 2) for value in values]))
        return spread if spread > 1e-12 else 0.0

    sigma_x = {cell: sigma(X[rows]) for cell, rows in cells.items()}
    average = np.mean([value for value in sigma_x.values() if value or as_published] or [0])
    mu, gamma = np.ones(len(X)), np.zeros(len(X))
    for cell, rows in cells.items():
        sigma_y = sigma(y[rows])
        for row in rows:
            if average and (as_published or sigma_x[cell]):
                mu[row] = sigma_x[cell] ** 2 / average**2
            if sigma_y:
                gamma[row] = np.sum(np.abs(y[row] - y[rows].mean(0)) ** norm) / sigma_y**norm
    return mu, gamma, sum(sigma_x.values())


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)).round(1)
    return X, X[:, 0] ** 2 + rng.normal(size=200)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    rows=st.integers(1, 60),
    features=st.sampled_from([1, 2, 3, 40]),
    targets=st.integers(1, 2),
    divisions=st.sampled_from([1, 2, 3, 10, 100]),
    norm=st.sampled_from([1, 2]),
    decimals=st.sampled_from([0, 1, 8]),
)
def test_weights_equal_a_literal_reading(seed, rows, features, targets, divisions, norm, decimals):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(4, features))[rng.integers(4, size=rows)]
    X = (centres + rng.choice([0.001, 1]) * rng.normal(size=(rows, features))).round(decimals)
    y = rng.normal(size=(rows, targets)).round(decimals)
    mu, gamma, deviation = literal(X, y, divisions, norm)
    published = lb.vi_weights(X, y, divisions=divisions, norm=norm, as_published=True)
    np.testing.assert_allclose(published, mu / (1 + gamma), rtol=1e-7)
    safe = literal(X, y, divisions, norm, as_published=False)[0] / (1 + gamma)
    np.testing.assert_allclose(
        lb.vi_weights(X, y, divisions=divisions, norm=norm), safe / safe.mean(), rtol=1e-7
    )
    assert lb.localized_deviation(X, divisions) == pytest.approx(deviation)


def test_many_rows_equal_a_groupby():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70_000, 3)), rng.normal(size=70_000)
    np.testing.assert_allclose(
        lb.vi_weights(X, y, divisions=10, as_published=True), borrow("beyond/speed").groupby_weights(X, y, 10)
    )


def test_a_row_alone_in_its_cell_is_dropped_only_as_published():
    X, y = [0, 0.1, 0.2, 1], [1, 2, 3, 4]
    # The first cell's sigma_x is twice the average, so mu = 4; gamma is 1.5, 0, 1.5.
    np.testing.assert_allclose(lb.vi_weights(X, y, divisions=2, as_published=True), [1.6, 4, 1.6, 0])
    np.testing.assert_allclose(lb.vi_weights(X, y, divisions=2), np.array([0.4, 1, 0.4, 1]) / 0.7)


def test_by_default_a_few_shared_cells_do_not_take_all_the_weight():
    rng = np.random.default_rng(0)
    weights = lb.vi_weights(rng.normal(size=(2000, 20)), rng.normal(size=2000))
    assert 0.2 < weights.min() < weights.max() < 4


@pytest.mark.parametrize("divisions", [4, 10, "auto"])
def test_units_do_not_matter(table, divisions):
    X, y = table
    expected = lb.vi_weights(X, y, divisions=divisions)
    for other_X, other_y in [(X + 1e9, y), (X * [1e-9, 3, 1e9], -y * 1e9), (X, y / 100 + 0.5)]:
        np.testing.assert_allclose(lb.vi_weights(other_X, other_y, divisions=divisions), expected, rtol=1e-4)


def test_frames_and_tensors_equal_arrays(table):
    X, y = table
    frame = pd.DataFrame(X, columns=list("abc"), index=np.arange(200)[::-1] // 2)
    np.testing.assert_array_equal(lb.vi_weights(frame, pd.Series(y)), lb.vi_weights(X, y))
    np.testing.assert_array_equal(lb.vi_weights(torch.tensor(X, requires_grad=True), y), lb.vi_weights(X, y))
    subset = lb.vi_weights(X[:, [0, 2]], y)
    np.testing.assert_array_equal(lb.vi_weights(frame.assign(note="text"), y, features=["a", "c"]), subset)
    np.testing.assert_array_equal(lb.vi_weights(X, y, features=[0, 2]), subset)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((6, 2)), [0.3] * 5 + [0.1 + 0.2]),
        (np.eye(6), np.arange(6)),
        ([[1, 2]] * 3 + [[0, 5]] * 3, [7] * 6),
    ],
)
def test_no_spread_gives_equal_weights(X, y):
    np.testing.assert_array_equal(lb.vi_weights(X, y, divisions=3, as_published=True), np.ones(6))


def test_lambda_is_the_peak_of_ld(table):
    X, candidates = table[0], (50, 2, 5, 3)
    deviations = {each: literal(X, X, each, 2)[2] for each in candidates}
    assert lb.choose_divisions(X, candidates=candidates) == max(deviations, key=deviations.get)
    assert lb.choose_divisions(np.ones(5), candidates=candidates) == 2


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (
            pd.DataFrame({"a": [1, 2], "b": pd.array(["3", "x"], dtype="string")}),
            [1, 2],
            {},
            "column 'b', row 1",
        ),
        (pd.DataFrame({"a": pd.Categorical([1, 2])}), [1, 2], {}, "column 'a', row 0.*category"),
        (pd.DataFrame({"a": pd.array([1, None], dtype="Int64")}), [1, 2], {}, "column 'a', row 1.*nan"),
        ([1, 2], [1, np.inf], {}, "y, column 0, row 1.*inf"),
        (np.empty((0, 2)), [], {}, "no rows"),
        ([1, 2, 3], [1, 2], {}, "3 rows.*2"),
        (np.ones((2, 2, 2)), [1, 2], {}, r"\(2, 2, 2\)"),
        ([1, 2], [1, 2], {"divisions": 2.5}, "divisions.*2.5"),
        ([1, 2], [1, 2], {"divisions": 0}, "divisions.*0"),
        ([1, 2], [1, 2], {"norm": 3}, "norm.*3"),
        (pd.DataFrame({"a": [1, 2]}), [1, 2], {"features": ["b"]}, r"'b'.*\['a'\]"),
    ],
)
def test_bad_input_is_named(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        lb.vi_weights(X, y, **options)


def test_a_large_cell_of_equal_rows_has_no_spread():
    X = np.r_[np.full(300_000, 0.1), 0, 0.9, 1]
    weights = lb.vi_weights(X, X, divisions=20, as_published=True)
    np.testing.assert_array_equal(weights, 1)


def test_decimals_and_sparse_matrices_are_numbers(table):
    X, y = table
    decimals = pd.Series([Decimal(str(value)) for value in y])
    np.testing.assert_array_equal(lb.vi_weights(sparse.csr_array(X), decimals), lb.vi_weights(X, y))


def test_masked_values_and_a_reordered_index_are_refused(table):
    X, y = table
    np.testing.assert_array_equal(lb.vi_weights(X, np.ma.array(y)), lb.vi_weights(X, y))
    with pytest.raises(ValueError, match=r"row 7.*masked"):
        lb.vi_weights(X, np.ma.array(y, mask=np.arange(200) == 7))
    with pytest.raises(ValueError, match="index of y"):
        lb.vi_weights(pd.DataFrame(X), pd.Series(y).sort_values())
    with pytest.raises(ValueError, match="drop columns"):
        lb.vi_weights(sparse.eye_array(20_000), np.ones(20_000))
