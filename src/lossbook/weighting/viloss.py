"""The weights of Wu, He and Lin (2021), equations 2-9 and 15."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from lossbook.inputs import Floats, as_matrix, count, require_among, require_same_order
from lossbook.weighting.cells import Cells, UnitColumns

CANDIDATES = (1, 2, 3, 4, 5, 10, 20, 50, 100)
MAX_DIVISIONS = 10**6

Features = Sequence[int | str] | None


def uniqueness(cells: Cells, features: UnitColumns) -> Floats:
    """Each row's mu (eq. 3-5): its cell's spread over the average cell's, squared."""
    sigma_x, _ = cells.spread(features)
    if not sigma_x.any():
        return np.ones(len(cells.index))
    return (sigma_x**2 / sigma_x.mean() ** 2).take(cells.index)


def abnormality(cells: Cells, targets: UnitColumns, norm: int) -> Floats:
    """Each row's gamma (eq. 7 or 8): its target's distance from the cell's mean."""
    sigma_y, distance = cells.spread(targets, norm)
    distance /= np.where(sigma_y > 0, sigma_y**norm, np.inf).take(cells.index)
    return distance


def vi_weights(
    X: Any,
    y: Any,
    *,
    divisions: int | Literal["auto"] = "auto",
    norm: int = 2,
    features: Features = None,
    as_published: bool = False,
) -> Floats:
    """Return a weight per row, mu / (1 + gamma) (eq. 9).

    Args:
        X: Features, (n,) or (n, m). Each is min-max scaled, so units do not matter.
        y: Targets, (n,) or (n, v), scaled likewise.
        divisions: The paper's lambda, up to a million, or "auto" for :func:`choose_divisions`.
        norm: 1 or 2, the form of the abnormality.
        features: Names or positions of the columns that span the grid; all by default.
        as_published: Follow eq. 9 to the letter: a row alone in its cell gets weight 0, and the weights
            have any mean. By default a cell without spread gets mu = 1 and is left out of eq. 4's
            average, and the weights have mean 1.
    """
    require_among("norm", norm, (1, 2))
    require_same_order(X, y)
    grid, targets = _grid_columns(X, features), UnitColumns.of(as_matrix(y, "y"))
    if grid.values.shape[1] != targets.values.shape[1]:
        raise ValueError(f"X has {grid.values.shape[1]} rows but y has {targets.values.shape[1]}")
    cells = Cells(grid, _peak(grid, CANDIDATES) if divisions == "auto" else _checked(divisions))
    mu, gamma = uniqueness(cells, grid), abnormality(cells, targets, norm)
    one_plus_gamma = np.add(gamma, 1, out=gamma)
    if as_published:
        return np.divide(mu, one_plus_gamma, out=mu)
    # Cells without spread count as average ones. Left in eq. 4's mean, many of them would shrink it, and the
    # few other cells would take nearly all the weight.
    has_spread = mu > 0
    share_with_spread = cells.mean(has_spread.astype(float)).mean()
    weights = np.where(has_spread, mu * share_with_spread**2, 1) / one_plus_gamma
    return weights / weights.mean()


def localized_deviation(X: Any, divisions: int, *, features: Features = None) -> float:
    """Return LD (eq. 15): the sum of the feature spreads of all non-empty cells."""
    return _deviation(_grid_columns(X, features), divisions)


def choose_divisions(X: Any, *, candidates: Iterable[int] = CANDIDATES, features: Features = None) -> int:
    """Return the candidate with the largest LD (section V); the smallest of them on a tie."""
    return _peak(_grid_columns(X, features), candidates)


def _deviation(grid: UnitColumns, divisions: int) -> float:
    return float(Cells(grid, _checked(divisions)).spread(grid)[0].sum())


def _peak(grid: UnitColumns, candidates: Iterable[int]) -> int:
    ascending = sorted(_checked(candidate) for candidate in candidates)
    if not ascending:
        raise ValueError("candidates is empty: give at least one number of divisions")
    deviations = np.array([_deviation(grid, candidate) for candidate in ascending])
    return ascending[int(np.argmax(deviations >= deviations.max() * (1 - 1e-9)))]


def _checked(divisions: Any) -> int:
    return count("divisions", divisions, MAX_DIVISIONS)


def _grid_columns(X: Any, features: Features) -> UnitColumns:
    """The chosen columns, checked and scaled. The others may hold anything."""
    if features is not None:
        if not hasattr(X, "columns"):
            X = as_matrix(X, "X")
        names = list(getattr(X, "columns", range(X.shape[1])))
        positions = [
            _position(name, names) for name in ([features] if isinstance(features, str) else features)
        ]
        X = X.iloc[:, positions] if hasattr(X, "iloc") else X[:, positions]
    return UnitColumns.of(as_matrix(X, "X"))


def _position(feature: int | str, names: list[Any]) -> int:
    if feature in names:
        return names.index(feature)
    if isinstance(feature, Integral) and -len(names) <= int(feature) < len(names):
        return int(feature)
    raise ValueError(f"features names {feature!r}, but the columns of X are {names}")
