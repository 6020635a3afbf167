"""The cache of results, and book/recorded/, which stands in for a run that is too long or lacks an input."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from lossbook.data.files import REGISTRY, MissingInput, missing_inputs
from lossbook.report import provenance
from lossbook.report.fingerprint import Fingerprint
from lossbook.settings import PACKAGE, RECORDED, Settings, read_json

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Run:
    """A call's tables, and `about` them: their keys, data hashes, commit, date, versions, hardware, seconds.

    `not_rerun` says why the tables are the recorded ones; it is empty for a fresh or cached run.
    """

    tables: Tables
    about: dict[str, Any]
    folder: Path
    not_rerun: str = ""


def obtain(name: str, call: Fingerprint, compute: Callable[[], Tables], **about: Any) -> Run:
    """The cached result, the recorded one where that may stand in, or else a fresh one.

    The recorded run never stands in for a call with other values or other code of the notebook's own. Only a
    smoke build, whose numbers mean nothing, takes it regardless.
    """
    settings, before = Settings.current(), recorded(name)
    may_stand_in = bool(before) and (before["own"] == call.own or settings.profile == "smoke")
    packages = sorted(call.packages)
    identity = json.dumps([call.key, provenance.versions(*packages)])
    folder = Path(settings.out).resolve() / "cache" / f"{name}-{_sha256(identity.encode())[:16]}"
    if settings.recorded:
        reason = "This build was made with `--recorded`."
    elif about["study"] and may_stand_in and not settings.studies and not (folder / "run.json").is_file():
        reason = "It is a long study; `lossbook build --studies` reruns it."
    elif (reason := missing_inputs(sorted(call.files), packages)) and settings.strict:
        raise MissingInput(reason)
    if reason and not may_stand_in:
        raise MissingInput(
            f"{reason} There is no recorded run of {name} with these settings to show instead."
        )
    if reason:
        return read_run(RECORDED / name, reason)

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # a second notebook waits for this result rather than repeating it
        with suppress(OSError, ValueError, KeyError):  # absent, unfinished or damaged
            return read_run(folder)
        about |= {"key": call.key, "own": call.own, **provenance.describe(*packages)}
        about["data"] = {file: REGISTRY[file].sha256 for file in sorted(call.files)}
        start = time.perf_counter()
        with threadpool_limits(1), _backend(settings.scheduler):
            tables = compute()
        _write(folder, tables, about | {"seconds": round(time.perf_counter() - start, 1)})
        return read_run(folder)


def recorded(name: str) -> dict[str, Any]:
    """What is known about the recorded run of this name; empty if there is none."""
    return read_json(RECORDED / name / "run.json")


def record(run: Run, name: str, chosen_only: bool) -> None:
    """Make `run` the recorded run of this name. Of a comparison, `chosen_only` keeps the fits that count."""
    tables = {table: rows[rows.chosen] if chosen_only else rows for table, rows in run.tables.items()}
    (RECORDED / name).mkdir(parents=True, exist_ok=True)
    for file in (RECORDED / name).iterdir():
        file.unlink()
    _write(RECORDED / name, tables, run.about)


def read_run(folder: Path, not_rerun: str = "") -> Run:
    """Load the run in a folder of the cache or of book/recorded/, checking each table's hash."""
    about, tables = json.loads((folder / "run.json").read_bytes()), {}
    for table, expected in about["tables"].items():
        path = folder / f"{table}.parquet"
        if _sha256(path.read_bytes()) != expected:
            raise ValueError(f"{path} does not match the hash in run.json beside it")
        tables[table] = pd.read_parquet(path)
    return Run(tables, about, folder, not_rerun)


def _write(folder: Path, tables: Tables, about: dict[str, Any]) -> None:
    """run.json comes last and holds the tables' hashes, so a folder is whole or is seen not to be."""
    hashes = {}
    for table, frame in tables.items():
        path = folder / f"{table}.parquet"
        frame.to_parquet(path, index=False, compression="zstd", write_statistics=False, store_schema=False)
        hashes[table] = _sha256(path.read_bytes())
    (folder / "run.json").write_text(json.dumps(about | {"tables": hashes}, indent=1) + "\n")


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    """Send whatever goes through joblib to the Dask cluster at this address, if one is given."""
    if scheduler is None:
        yield
        return
    from distributed import Client
    from joblib import parallel_config

    with Client(scheduler) as client, parallel_config(backend="dask", n_jobs=-1):
        if set(client.run(_library).values()) - {_library()}:
            raise RuntimeError(f"The workers of {scheduler} have another version of lossbook.")
        yield


def _library() -> str:
    modules = sorted([*PACKAGE.glob("*.py"), *PACKAGE.glob("*/*.py")])
    return _sha256(b"".join(path.read_bytes() for path in modules))


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
