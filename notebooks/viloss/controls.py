# %% tags=["shared"]
from functools import partial

import numpy as np

import lossbook as lb
from lossbook.weighting.cells import Cells, UnitColumns
from lossbook.weighting.viloss import abnormality, uniqueness


def uniqueness_only(X, y, divisions, features):
    grid = UnitColumns.of(X if features is None else X[:, features])
    return uniqueness(Cells(grid, divisions), grid)


def abnormality_only(X, y, divisions, features):
    cells = Cells(UnitColumns.of(X if features is None else X[:, features]), divisions)
    return 1 / (1 + abnormality(cells, UnitColumns.of(y.reshape(len(y), -1)), norm=2))


def factors(divisions, grid):
    parts = {"abnormality only": abnormality_only, "uniqueness only": uniqueness_only}
    return {name: partial(part, divisions=divisions, features=grid) for name, part in parts.items()}
