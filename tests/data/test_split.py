import numpy as np
import pandas as pd
import pytest

import lossbook as lb
from lossbook.data.split import windows

FRAME = pd.DataFrame({"a": range(10), "b": range(10, 20), "y": range(0, -10, -1)}, index=[3] * 10)


def test_windows_end_at_their_target_and_splits_keep_pairs():
    series = np.arange(12.0)[:, None]
    X, y = windows(series, -series, 3)
    assert X[0].tolist() == [[0], [1], [2]]
    for seed in (None, 0):
        data = lb.Data.split(X, y, seed=seed)
        assert len(data.y) == 7 and (data.X[:, -1] == -data.y).all()
        assert (data.X.max() < data.X_test[:, -1].min()) == (seed is None)


def test_a_frame_keeps_its_names_and_test_columns_are_matched_by_them():
    assert lb.Data.from_frame(FRAME, "y").features == ["a", "b"]
    data = lb.Data(FRAME[["a", "b"]], FRAME.y, FRAME[["b", "a"]], FRAME.y)
    np.testing.assert_array_equal(data.X, data.X_test)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lb.Data.from_frame(FRAME, "price"), "no column 'price'"),
        (lambda: lb.Data.from_frame(FRAME, "y", ["a", "y"]), "both a target and a feature"),
        (lambda: lb.Data.from_frame(FRAME.assign(b="text"), "y"), "column 'b'"),
        (lambda: lb.Data.from_frame(FRAME, "y", test=1), "leaves one part empty"),
        (lambda: lb.Data([1, 2], [1, 2], [1, np.nan], [1, 2]), "test rows.*row 1"),
        (lambda: lb.Data([[1, 2]], [1], [[1]], [1]), "same columns"),
    ],
)
def test_bad_data_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
