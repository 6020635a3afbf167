"""The viloss paper's four public data sets.

The first 70% of the rows train, whatever the seed. With `shuffle`, the seed draws the 70%.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from lossbook.data.files import fetch
from lossbook.data.split import Data, windows

BOSTON_FEATURES = (
    *("CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE"),
    *("DIS", "RAD", "TAX", "PTRATIO", "B", "LSTAT"),
)
#: The paper does not name its five car parks; these are the file's first five.
CAR_PARKS = ("BHMBCCMKT01", "BHMBCCPST01", "BHMBCCSNH01", "BHMBCCTHL01", "BHMBRCBRG01")
#: The positions of the columns that the paper names.
KDD_FEATURES = {"src_bytes": 4, "dst_bytes": 5, "dst_host_count": 31}


def boston(seed: int = 0, *, shuffle: bool = False) -> Data:
    """Boston housing: the median house value of 506 census tracts in $1000s. Feature B derives from race."""
    table = pd.read_csv(fetch("housing.data"), sep=r"\s+", names=[*BOSTON_FEATURES, "MEDV"])
    return Data.from_frame(table, "MEDV", seed=seed if shuffle else None)


def parking(
    seed: int = 0,
    *,
    shuffle: bool = False,
    inputs: Sequence[str] = CAR_PARKS,
    window: int = 6,
    ahead: int = 1,
    vacancy: bool = True,
) -> Data:
    """Parking Birmingham: the free spaces at Broad Street and Bull Ring, from those of other car parks.

    A `window` of half-hourly readings predicts the reading `ahead` of its last one. Only the half hours that
    all these car parks report are used. Without `vacancy`, the occupied spaces are counted.
    """
    targets, spaces = ["Broad Street", "Bull Ring"], _spaces(fetch("dataset.csv"), vacancy)
    spaces = spaces.loc[:"2016-12-09", [*inputs, *targets]].dropna()
    X, y = windows(spaces[list(inputs)][: len(spaces) - ahead], spaces[targets].to_numpy()[ahead:], window)
    return Data.split(X, y, seed=seed if shuffle else None)


def kdd(
    seed: int = 0,
    *,
    shuffle: bool = False,
    inputs: Sequence[int] = range(41),
    max_bytes: float = float("inf"),
) -> Data:
    """KDD Cup 1999, the 10% file: whether a TCP connection is an attack.

    `inputs` are the positions of the features. Rows that moved over `max_bytes` either way are left out.
    """
    table = _connections(fetch("kddcup.data_10_percent.gz"))
    table = table[table[[KDD_FEATURES["src_bytes"], KDD_FEATURES["dst_bytes"]]].max(axis=1) <= max_bytes]
    return Data.split(table[list(inputs)], table.attack, seed=seed if shuffle else None)


def calit2(seed: int = 0, *, shuffle: bool = False, window: int = 6, hours: float = 0.9) -> Data:
    """CalIt2: whether a building holds an event, from a `window` of hourly counts of people out and in.

    `hours` is the share of the series that is used, from its start.
    """
    table = building()
    table = table[: round(hours * len(table))]
    X, y = windows(table[["out-flow", "in-flow"]], table.event, window)
    return Data.split(X, y, seed=seed if shuffle else None)


def building() -> pd.DataFrame:
    """CalIt2's 2,520 hours. An hour is an event if either of its stamps lies in one."""
    counts = pd.read_csv(fetch("CalIt2.data"), names=["flow", "date", "time", "people"])
    events = pd.read_csv(fetch("CalIt2.events"), names=["date", "start", "end", "name"])
    counts["stamp"] = _stamps(counts, "time")
    flows = counts.pivot_table("people", "stamp", "flow").rename(columns={7: "out-flow", 9: "in-flow"})
    during = pd.Series(False, flows.index)
    for start, end in zip(_stamps(events, "start"), _stamps(events, "end"), strict=True):
        during[start:end] = True
    return flows.resample("h").sum().assign(event=during.resample("h").max())


def _stamps(table: pd.DataFrame, column: str) -> pd.Series:
    return pd.to_datetime(table.date + " " + table[column].str.strip(), format="%m/%d/%y %H:%M:%S")


@cache
def _spaces(file: Path, vacancy: bool) -> pd.DataFrame:
    """A column per car park. Counts are cut to its capacity, stamps rounded, and repeats averaged."""
    table = pd.read_csv(file, parse_dates=["LastUpdated"])
    occupied = table.Occupancy.clip(0, table.Capacity)
    table["spaces"] = table.Capacity - occupied if vacancy else occupied
    table["time"] = table.LastUpdated.dt.round("30min")
    return table.pivot_table("spaces", "time", "SystemCodeNumber")


@cache
def _connections(file: Path) -> pd.DataFrame:
    """The TCP rows. The three text columns become alphabetical codes, which keeps the paper's 41 features."""
    protocol, text, label = 1, (1, 2, 3), 41
    table = pd.read_csv(file, header=None, dtype=dict.fromkeys((*text, label), "category"))
    table = table[table[protocol] == "tcp"].copy()
    table["attack"] = table.pop(label) != "normal."
    for column in text:
        table[column] = table[column].cat.codes
    return table
