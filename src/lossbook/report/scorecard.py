"""The claims of all chapters, in the book's order."""

import json
from pathlib import Path

import pandas as pd

from lossbook.settings import RECORDED, in_book


def collect(out: Path) -> pd.DataFrame:
    """A row per claim: from the pages built under `out`, or else from their recorded manifests."""
    manifests = [
        json.loads(path.read_bytes()) for folder in (RECORDED, out) for path in folder.glob("pages/*/*.json")
    ]
    claims = {manifest["notebook"]: manifest["claims"] for manifest in manifests}
    return pd.DataFrame([claim for name in in_book() for claim in claims.get(name, [])])
