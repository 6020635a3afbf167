"""The cache of results, and book/recorded/, which stands in for a run that is too long or lacks an input."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from lossbook.data.files import REGISTRY, MissingInput, missing_inputs
from lossbook.report import provenance
from lossbook.report.fingerprint import Fingerprint
from lossbook.settings import RECORDED, Settings, read_json, write

Tables = dict[str, pd.DataFrame]
_CONNECTING, _FIRST_WORKER = 30, 60  # seconds to wait for a cluster, which may be busy or still starting


class Run(NamedTuple):
    """A call's tables, and `about` them: keys, data hashes, commit, date, versions, hardware and seconds."""

    tables: Tables
    about: dict[str, Any]


def obtain(name: str, call: Fingerprint, compute: Callable[[], Tables], study: bool) -> Run:
    """The cached result, the recorded one where that may stand in, or else a fresh one.

    The recorded run never stands in for a call with other values or other code of the notebook's own. Only a
    smoke build, whose numbers mean nothing, takes it regardless.

    `about` is the run's entry in a page's manifest. There `not_rerun` says why the tables are the recorded
    ones, if they are, and `edited` whether they come from another call than the recorded one.
    """
    settings, before = Settings.current(), read_json(RECORDED / name / "run.json")
    may_stand_in = bool(before) and (before["own"] == call.own or settings.profile == "smoke")
    needs = {"files": sorted(call.files), "packages": sorted(call.packages)}
    if settings.recorded:
        reason = "This build was made with `--recorded`."
    elif study and may_stand_in and not settings.studies and not (_cache(name, call) / "run.json").is_file():
        reason = "Long studies are rerun only by `lossbook build --studies`."
    elif (reason := missing_inputs(**needs)) and settings.strict:
        raise MissingInput(reason)
    if reason and not may_stand_in:
        raise MissingInput(
            f"{reason} There is no recorded run of {name} with these settings to show instead."
        )
    folder = RECORDED / name if reason else _cache(name, call)
    tables, about = read_run(folder) if reason else _computed(folder, call, compute, study)
    about |= {"name": name, "folder": folder.name, "not_rerun": reason, "study": study, "needs": needs}
    return Run(tables, about | {"present_key": call.key, "edited": about["own"] != before.get("own")})


def record(run: Run, name: str, chosen_only: bool) -> None:
    """Make `run` the recorded run of this name. Of a comparison, `chosen_only` keeps the fits that count."""
    tables = {table: _chosen(rows) if chosen_only else rows for table, rows in run.tables.items()}
    shutil.rmtree(RECORDED / name, ignore_errors=True)
    _write(RECORDED / name, tables, run.about)


def read_run(folder: Path) -> Run:
    """Load the run in a folder of the cache or of book/recorded/, checking each table's hash."""
    about, tables = json.loads((folder / "run.json").read_bytes()), {}
    for table, expected in about["tables"].items():
        if provenance.sha256(path := folder / f"{table}.parquet") != expected:
            raise ValueError(f"{path} does not match the hash in run.json beside it")
        tables[table] = pd.read_parquet(path)
    return Run(tables, about)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send whatever goes through joblib to the Dask cluster at this address, if one is given."""
    if scheduler is None:
        yield
        return
    from distributed import Client
    from joblib import parallel_config

    with Client(scheduler, timeout=_CONNECTING) as client, parallel_config(backend="dask", n_jobs=-1):
        client.wait_for_workers(1, timeout=_FIRST_WORKER)
        if set(client.run(provenance.library).values()) - {provenance.library()}:
            raise ValueError(f"The workers of {scheduler} have another version of lossbook.")
        yield


def _chosen(rows: pd.DataFrame) -> pd.DataFrame:
    """The fits that count. Single precision halves their size, and is all that they were trained in."""
    sums = rows.filter(regex=" (top|bottom)$|^validation ")
    return rows[rows.chosen].astype(dict.fromkeys(sums, "float32"))


def _cache(name: str, call: Fingerprint) -> Path:
    identity = hashlib.sha256(json.dumps([call.key, provenance.versions(*sorted(call.packages))]).encode())
    return Path(Settings.current().out, "cache", f"{name}-{identity.hexdigest()[:16]}").resolve()


def _computed(folder: Path, call: Fingerprint, compute: Callable[[], Tables], study: bool) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # a second notebook waits for this result rather than repeating it
        with suppress(OSError, ValueError, KeyError):  # absent, unfinished or damaged
            return read_run(folder)
        about: dict[str, Any] = {"study": study, "key": call.key, "own": call.own}
        about |= provenance.describe(*sorted(call.packages))
        about["data"] = {file: REGISTRY[file].sha256 for file in sorted(call.files)}
        start = time.perf_counter()
        with threadpool_limits(1), cluster(Settings.current().scheduler):
            tables = compute()
        _write(folder, tables, about | {"seconds": round(time.perf_counter() - start, 1)})
        return read_run(folder)


def _write(folder: Path, tables: Tables, about: dict[str, Any]) -> None:
    """run.json comes last and holds the tables' hashes, so a folder is whole or is seen not to be."""
    options = {"index": False, "compression": "zstd", "write_statistics": False, "store_schema": False}
    for table, frame in tables.items():
        write(folder / f"{table}.parquet", frame.to_parquet(**options))
    hashes = {table: provenance.sha256(folder / f"{table}.parquet") for table in tables}
    write(folder / "run.json", about | {"tables": hashes})
