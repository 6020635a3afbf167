"""CalIt2: people leaving and entering a building each hour, and whether it held an event."""

import pandas as pd

from lossbook.data.files import fetch

FILES = ("CalIt2.data", "CalIt2.events")
_FLOWS = {7: "out-flow", 9: "in-flow"}


def load(share: float = 0.9) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first `share` of the 2,520 hours. An hour is an event if either of its stamps lies in one."""
    counts = pd.read_csv(fetch(FILES[0]), names=["flow", "date", "time", "people"])
    events = pd.read_csv(fetch(FILES[1]), names=["date", "start", "end", "name"])
    counts["stamp"] = _stamps(counts, "time")
    flows = counts.pivot_table("people", "stamp", "flow").rename(columns=_FLOWS)
    during = pd.Series(False, flows.index)
    for start, end in zip(_stamps(events, "start"), _stamps(events, "end"), strict=True):
        during[start:end] = True
    x, y = flows.resample("h").sum(), during.resample("h").max().to_frame("event")
    hours = round(share * len(x))
    return x[:hours], y[:hours]


def _stamps(table: pd.DataFrame, column: str) -> pd.Series:
    return pd.to_datetime(table.date + " " + table[column].str.strip(), format="%m/%d/%y %H:%M:%S")
