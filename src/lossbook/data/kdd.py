"""KDD Cup 1999, the 10% file: TCP connections, 41 features, and whether each is an attack."""

import pandas as pd

from lossbook.data.files import fetch

FILE = "kddcup.data_10_percent.gz"
#: The columns that the paper grids, by position.
GRID = {4: "src_bytes", 5: "dst_bytes", 31: "dst_host_count"}
_PROTOCOL, _TEXT, _LABEL = 1, (1, 2, 3), 41


def load(max_bytes: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All TCP rows in file order, or those that moved at most `max_bytes` either way.

    The three text columns become alphabetical codes, which keeps the paper's 41 features.
    """
    table = pd.read_csv(fetch(FILE), header=None, dtype=dict.fromkeys((*_TEXT, _LABEL), "category"))
    table = table[table[_PROTOCOL] == "tcp"].rename(columns=GRID)
    if max_bytes is not None:
        table = table[(table.src_bytes <= max_bytes) & (table.dst_bytes <= max_bytes)]
    attack = table.pop(_LABEL) != "normal."
    for column in _TEXT:
        table[column] = table[column].cat.codes
    return table, attack.to_frame("attack")
