"""Training and test rows, and the windows of a time series."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from lossbook.inputs import Floats, as_matrix, as_pair


@dataclass(init=False, eq=False, repr=False)
class Data:
    """Training and test rows, in their own units. Arrays, data frames and tensors are all taken.

    `X` is (rows, features), or (rows, steps, features) for a recurrent model. `y` becomes (rows, targets).
    `features` holds the names of a frame's columns, by which later frames are matched.
    """

    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats
    features: list[Any] | None

    def __init__(self, X: Any, y: Any, X_test: Any, y_test: Any) -> None:
        self.features = _names(X)
        self.X, self.y = _checked(X, y, "training")
        self.X_test, self.y_test = _checked(
            matched(X_test, self.features), matched(y_test, _names(y)), "test"
        )
        if self.X.shape[1:] != self.X_test.shape[1:] or self.y.shape[1:] != self.y_test.shape[1:]:
            raise ValueError(f"training and test rows must have the same columns, but these are {self}")

    def __repr__(self) -> str:
        return f"Data(train {self.X.shape}, {self.y.shape}; test {self.X_test.shape}, {self.y_test.shape})"

    @classmethod
    def split(cls, X: Any, y: Any, test: float = 0.3, seed: int | None = 0) -> Data:
        """Hold out the share `test` of the rows: at random, or the last ones if `seed` is None."""
        names, (X, y) = _names(X), _checked(X, y, "given")
        if not 0 < test < 1 or not 0 < (cut := round((1 - test) * len(y))) < len(y):
            raise ValueError(f"holding out a share of {test} of {len(y)} rows leaves one part empty")
        if seed is not None:
            order = np.random.default_rng([seed, 3]).permutation(len(y))
            X, y = X[order], y[order]
        data = cls(X[:cut], y[:cut], X[cut:], y[cut:])
        data.features = names
        return data

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        target: str | Sequence[str],
        features: str | Sequence[str] | None = None,
        test: float = 0.3,
        seed: int | None = 0,
    ) -> Data:
        """Split a frame as :meth:`split` does. By default all columns but the target are features."""
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"frame must be a pandas DataFrame, such as pd.read_csv gives, not {type(frame)}")
        targets = _columns(frame, target)
        others = [name for name in frame if name not in targets]
        inputs = others if features is None else _columns(frame, features)
        return cls.split(frame[inputs], frame[targets], test, seed)


def windows(X: Any, y: Any, steps: int) -> tuple[Floats, Floats]:
    """Pair each run of `steps` feature rows with the target at its last step. No target enters a window."""
    X, y = as_pair(X, y)
    return sliding_window_view(X, steps, axis=0).transpose(0, 2, 1), y[steps - 1 :]


def _checked(X: Any, y: Any, part: str) -> tuple[Floats, Floats]:
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        for name, target in pd.DataFrame(y).items():
            if target.equals(X.get(name)):
                raise ValueError(f"{name!r} is both a target and a feature")
    try:
        if np.ndim(X) != 3:
            return as_pair(X, y)
        shape = np.shape(X)
        flat = as_matrix(np.reshape(X, (shape[0], shape[1] * shape[2])), "X")
        return flat.reshape(shape), as_pair(flat, y)[1]
    except ValueError as error:
        raise ValueError(f"in the {part} rows (X, y): {error}") from None


def matched(rows: Any, names: list[Any] | None) -> Any:
    """A frame's columns in the order of `names`, if there are any. Other rows go by position."""
    return rows[_columns(rows, names)] if names and isinstance(rows, pd.DataFrame) else rows


def _names(rows: Any) -> list[Any] | None:
    return list(rows) if isinstance(rows, pd.DataFrame) else None


def _columns(frame: pd.DataFrame, names: Any) -> list[Any]:
    names = list(names) if pd.api.types.is_list_like(names) else [names]
    if missing := [name for name in names if name not in frame]:
        raise ValueError(f"there is no column {missing[0]!r}; the columns are {list(frame)}")
    return names
