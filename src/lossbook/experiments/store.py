"""The `experiment` decorator: results are cached, and book/recorded/ stands in when an input is missing."""

import hashlib
import inspect
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import pandas as pd
from filelock import FileLock
from threadpoolctl import threadpool_limits

from lossbook.data.files import REGISTRY, MissingInput, missing_inputs
from lossbook.experiments import provenance
from lossbook.settings import RECORDED, Settings

Tables = dict[str, pd.DataFrame]
P = ParamSpec("P")


@dataclass(frozen=True)
class Run:
    """An experiment's tables, by name, and where they came from.

    `about` holds parameters, data hashes, commit, date, versions, hardware and seconds.
    `not_rerun` says why the tables are the recorded ones; it is empty for a fresh or cached run.
    `needs` names the files and packages that were looked for, so that a build notices when they come or go.
    """

    name: str
    tables: Tables
    about: dict[str, Any]
    folder: Path
    not_rerun: str = ""
    needs: dict[str, tuple[str, ...]] | None = None

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    @property
    def parameters(self) -> dict[str, Any]:
        return self.about["parameters"]


def experiment(
    *, files: tuple[str, ...] = (), packages: tuple[str, ...] = (), study: bool = False
) -> Callable[[Callable[P, Tables]], Callable[P, Run]]:
    """Turn a function from JSON-like arguments to tidy tables into a cached experiment.

    Its name is that of its folder in book/recorded/, so a default build calls it with one set of arguments.
    `files` and `packages` are the data files and optional peers that it needs. A `study` is long, and is
    rerun only on request.
    """

    def decorate(compute: Callable[P, Tables]) -> Callable[P, Run]:
        name, module = compute.__name__, compute.__module__
        imported = provenance.source_hash(module)

        @wraps(compute)
        def run(*args: P.args, **kwargs: P.kwargs) -> Run:
            settings = Settings.current()
            call = inspect.signature(compute).bind(*args, **kwargs)
            call.apply_defaults()
            parameters = json.loads(json.dumps(call.arguments))
            # The recorded run cannot stand in for one with the user's own parameters.
            asked_for = bool(settings.overrides) and parameters != recorded_parameters(name)
            if settings.recorded:
                return _recorded(name, "This build was made with `--recorded`.")
            if study and not (settings.studies or asked_for):
                return _recorded(name, "It is a long study; `lossbook build --studies` reruns it.")
            needs = {"files": files, "packages": packages}
            if missing := missing_inputs(**needs):
                if settings.strict or asked_for:
                    raise MissingInput(missing)
                return replace(_recorded(name, missing), needs=needs)
            # After an edit, a live kernel may hold either version. Its results must pass for neither.
            source = "+".join(dict.fromkeys([imported, provenance.source_hash(module)]))
            identity = {
                "parameters": parameters,
                "data": {file: REGISTRY[file].sha256 for file in files},
                "source": source,
                "study": study,
            }

            def fresh() -> Tables:
                with threadpool_limits(1), _backend(settings.scheduler, module, imported):
                    return compute(*args, **kwargs)

            return replace(_cached(name, identity, packages, fresh, Path(settings.out)), needs=needs)

        return run

    return decorate


def recorded_parameters(name: str) -> dict[str, Any] | None:
    """The parameters of an experiment's recorded run, if it has one."""
    path = RECORDED / name / "run.json"
    return json.loads(path.read_bytes())["parameters"] if path.is_file() else None


def _cached(
    name: str, identity: dict[str, Any], peers: tuple[str, ...], compute: Callable[[], Tables], out: Path
) -> Run:
    key = json.dumps([identity, provenance.versions(*peers)], sort_keys=True)
    folder = out.resolve() / "cache" / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # a second notebook waits for this result rather than repeating it
        try:
            return read_run(name, folder)
        except (OSError, ValueError, KeyError):  # absent, unfinished or damaged
            pass
        about, start = identity | provenance.describe(*peers), time.perf_counter()
        tables = compute()
        _write(folder, tables, about | {"seconds": round(time.perf_counter() - start, 1)})
        return read_run(name, folder)


@contextmanager
def _backend(scheduler: str | None, module: str, source: str) -> Iterator[None]:
    """Send whatever goes through joblib to the Dask cluster at this address, if one is given."""
    if scheduler is None:
        yield
        return
    from distributed import Client
    from joblib import parallel_config

    with Client(scheduler) as client, parallel_config(backend="dask", n_jobs=-1):
        if set(client.run(provenance.source_hash, module).values()) - {source}:
            raise RuntimeError(f"The workers of {scheduler} have another version of lossbook or Python.")
        yield


def _recorded(name: str, reason: str) -> Run:
    if recorded_parameters(name) is None:
        raise MissingInput(f"{name} was not rerun and has no recorded run. {reason}")
    return replace(read_run(name, RECORDED / name), not_rerun=reason)


def _write(folder: Path, tables: Tables, about: dict[str, Any]) -> None:
    """run.json comes last and holds the tables' hashes, so a folder is whole or is seen not to be."""
    hashes = {}
    for table, frame in tables.items():
        path = folder / f"{table}.parquet"
        frame.to_parquet(path, index=False, compression="zstd")
        hashes[table] = _sha256(path)
    (folder / "run.json").write_text(json.dumps(about | {"tables": hashes}, indent=1) + "\n")


def read_run(name: str, folder: Path) -> Run:
    """Load the run in a folder of the cache or of book/recorded/, checking each table's hash."""
    about = json.loads((folder / "run.json").read_bytes())
    tables = {}
    for table, expected in about["tables"].items():
        path = folder / f"{table}.parquet"
        if _sha256(path) != expected:
            raise ValueError(f"{path} does not match the hash in run.json beside it")
        tables[table] = pd.read_parquet(path)
    return Run(name, tables, about, folder)


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
