"""Boston housing: 506 census tracts, 13 features, and the median house value in $1000s."""

import pandas as pd

from lossbook.data.files import fetch

FILE = "housing.data"
COLUMNS = [
    "CRIM",
    "ZN",
    "INDUS",
    "CHAS",
    "NOX",
    "RM",
    "AGE",
    "DIS",
    "RAD",
    "TAX",
    "PTRATIO",
    "B",
    "LSTAT",
    "MEDV",
]


def load() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features and target, in file order. Column B is derived from race."""
    table = pd.read_csv(fetch(FILE), sep=r"\s+", names=COLUMNS)
    return table[COLUMNS[:-1]], table[COLUMNS[-1:]]
