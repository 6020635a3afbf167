"""Parking Birmingham: half-hourly counts of five car parks as features and of two others as targets."""

from collections.abc import Sequence

import pandas as pd

from lossbook.data.files import fetch

FILE = "dataset.csv"
TARGETS = ["Broad Street", "Bull Ring"]
#: The paper does not name its five; these are the file's first five.
INPUTS = ("BHMBCCMKT01", "BHMBCCPST01", "BHMBCCSNH01", "BHMBCCTHL01", "BHMBRCBRG01")
LAST_DAY = "2016-12-09"


def load(inputs: Sequence[str] = INPUTS, vacancy: bool = True) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Free (or else occupied) spaces, at each half hour that all seven car parks report, in time order.

    Stamps are rounded to the half hour and repeats averaged. Counts are cut to the range from 0 to capacity.
    """
    table = pd.read_csv(fetch(FILE), parse_dates=["LastUpdated"])
    occupied = table.Occupancy.clip(0, table.Capacity)
    table["spaces"] = table.Capacity - occupied if vacancy else occupied
    table["time"] = table.LastUpdated.dt.round("30min")
    wide = (
        table.pivot_table("spaces", "time", "SystemCodeNumber").loc[:LAST_DAY, [*inputs, *TARGETS]].dropna()
    )
    return wide[list(inputs)], wide[TARGETS]
