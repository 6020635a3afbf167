import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lossbook import robust_weights


def planted(seed=0, rows=400, rate=0.1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=rows)
    corrupt = np.arange(rows) < rate * rows
    return X, y + corrupt * rng.uniform(2, 6, rows) * y.std(), corrupt


@pytest.mark.parametrize("rate", [0.005, 0.1, 0.25])
def test_planted_corruption_is_found_and_nothing_is_dropped(rate):
    X, y, corrupt = planted(rate=rate)
    weights = robust_weights(X, y)
    assert np.mean(weights[corrupt] < 0.05) >= 0.9
    assert np.mean(weights[~corrupt] < 0.5) < 0.05
    assert weights.mean() == pytest.approx(1)
    assert weights.min() > 0


CLEAN = {
    "steep": lambda X, noise: 100 * X[:, 0] + noise,
    "noise-free": lambda X, noise: X[:, 0] ** 3,
    "flat on most of its domain": lambda X, noise: np.maximum(X[:, 0] - 0.8, 0),
    "step": lambda X, noise: 20 * (X[:, 0] > 0.9) + noise,
    "narrow peak": lambda X, noise: 50 * np.exp(-(((X[:, 0] - 0.5) / 0.03) ** 2)) + noise,
    "heteroscedastic": lambda X, noise: np.exp(3 * X[:, 0]) * noise,
    "skewed": lambda X, noise: np.exp(4 * X[:, 0] + 0.4 * noise),
    "mostly zero": lambda X, noise: np.maximum(noise - 1.3, 0),
    "binary": lambda X, noise: noise > 1.5,
    "constant": lambda X, noise: 0 * noise + 7,
}


@pytest.mark.parametrize("law", CLEAN)
def test_clean_data_keeps_its_rows(law):
    rng = np.random.default_rng(1)
    X = rng.random((500, 2))
    assert np.sum(robust_weights(X, CLEAN[law](X, rng.normal(size=500))) < 0.5) <= 2


@pytest.mark.parametrize("trouble", ["one extreme feature value", "40 idle features", "constant", "twins"])
def test_what_collapses_a_grid_does_not_hide_corruption(trouble):
    X, y, corrupt = planted()
    if trouble == "one extreme feature value":
        X[-1] = 1e12
    elif trouble == "40 idle features":
        X = np.column_stack([X, np.random.default_rng(2).normal(size=(len(X), 40))])
    elif trouble == "constant":
        X[:, 2] = 5
    else:
        X, y, corrupt = (np.concatenate([part, part[200:]]) for part in (X, y, corrupt))
    weights = robust_weights(X, y)
    assert weights[corrupt].mean() < 0.05
    assert np.mean(weights[~corrupt] < 0.5) < 0.05


@pytest.mark.parametrize("code", [-9999, 1e15, 1e300])
def test_a_missing_value_code_loses_its_pull(code):
    X, y, _ = planted(rate=0)
    y[:20] = code
    weights = robust_weights(X, y)
    assert weights[:20].max() < 1e-12
    assert np.mean(weights[20:] < 0.5) < 0.03


def test_units_and_index_do_not_matter():
    X, y, _ = planted()
    weights, index = robust_weights(X, y), np.arange(len(y))[::-1] // 2
    np.testing.assert_allclose(robust_weights(X + 1e9, y * 1e9), weights, atol=1e-3)
    np.testing.assert_allclose(robust_weights(X * 1e-9, 5 - y * 1e-3), weights, atol=1e-3)
    np.testing.assert_allclose(robust_weights(pd.DataFrame(X, index), pd.Series(y, index)), weights)


def test_a_row_is_doubted_if_either_target_is():
    X, y, corrupt = planted()
    weights = robust_weights(X, np.column_stack([X[:, 2], y]))
    assert weights[corrupt].max() < 0.1 < np.median(weights)


def test_a_handful_of_rows_is_left_alone():
    assert robust_weights([1, 2, 3], [1, 2, 300]).tolist() == [1, 1, 1]


def test_same_call_same_weights_and_the_global_state_is_untouched():
    X, y, _ = planted(rows=100)
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    np.testing.assert_array_equal(robust_weights(X, y), robust_weights(X, y))
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_needs_no_torch_or_matplotlib():
    code = (
        "import sys, lossbook; lossbook.WeightedRegressor; print({'torch', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
