"""Run the chapters whose inputs have changed, side by side."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from lossbook.data.files import GIVEN_UP, missing_inputs
from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.chapters import SCORECARD
from lossbook.pipeline.folder import NOTEBOOK, STAMP, Folder, digest, sources
from lossbook.pipeline.ledger import write
from lossbook.report import provenance
from lossbook.report.notebooks import source
from lossbook.settings import RECORDED, Settings

#: Imports of a second or so each, which most chapters need.
_SLOW_IMPORTS = ("pandas", "pyarrow.parquet", "matplotlib.pyplot", "scipy.stats", "sklearn.ensemble", "torch")


def make_plan(
    requests: Sequence[str], pairs: Sequence[tuple[str, str]], settings: Settings, folder: Folder
) -> dict[str, Settings]:
    """The settings of each chapter to run. Whatever can be seen to stop the build stops it here."""
    if settings.recorded and (pairs or settings.studies or settings.strict or settings.profile == "smoke"):
        raise Failure("--recorded trains nothing, so it goes with none of -p, --studies, --strict and smoke.")
    if settings.scheduler:
        _reach(settings.scheduler)
    overrides = chapters.overrides(chapters.select(requests), pairs)
    if SCORECARD in folder.ledger.made and source(SCORECARD).is_file():
        overrides.setdefault(SCORECARD, {})  # it is kept in step with the chapters
    before = [chapters.recorded_page(name) for name in overrides]
    files = [f"artifacts/{file}" for page in before for file in page.get("artifacts", [])]
    folder.ledger.require_free(["html/index.html", *files, *(f"pages/{name}.json" for name in overrides)])
    # Each data file is tried once, here, so that no notebook waits again for a server that is down.
    runs = [run for page in before for run in page.get("runs", []) if settings.studies or not run["study"]]
    needed = dict.fromkeys(file for run in runs for file in run["data"] if not settings.recorded)
    missing = {file: problem for file in needed if (problem := missing_inputs([file]))}
    if missing and settings.strict:
        raise Failure("\n".join(missing.values()))
    os.environ[GIVEN_UP] = json.dumps(missing)
    return {name: replace(settings, overrides=values) for name, values in overrides.items()}


def run_chapters(plan: dict[str, Settings], folder: Folder, jobs: int, console: Console) -> None:
    """Bring the planned chapters up to date. One that fails stops no other, and all failures are named."""
    for name in [maker for maker in folder.ledger.made if "/" in maker]:
        if not source(name).is_file() or STAMP.format(name) not in folder.ledger.made[name]:
            folder.ledger.replace(name)  # a chapter that is gone, or one of an earlier version
    running: list[str] = []

    def run(name: str) -> tuple[str, Failure | None]:
        """What to tell the user, and the failure if there is one."""
        running.append(name)
        progress.update(bar, description=", ".join(running))
        try:
            return f"ran     {name} ({_run(name, plan[name], folder):.0f} s)", None
        except Failure as failure:
            return f"failed  {name}", failure
        finally:
            running.remove(name)
            progress.update(bar, advance=1, description=", ".join(running))

    columns = SpinnerColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True) as progress, ThreadPool(jobs) as pool:
        for names in (chapters.longest_first([n for n in plan if n != SCORECARD]), plan.keys() & {SCORECARD}):
            due = [name for name in names if not _still_stands(name, plan[name], folder)]
            if due:  # an unchanged rebuild does without the slow imports
                from lossbook.pipeline import kernels

                kernels.warm_up(_SLOW_IMPORTS if len(due) > 2 else ())
            bar, failures = progress.add_task("", total=len(due), visible=bool(due)), []
            for line, failure in pool.imap_unordered(run, due):  # the threads only wait for kernels
                console.print(line)  # here: a closed pipe raises SystemExit, which would hang a pool's thread
                failures += [failure] if failure else []
            if failures:
                raise Failure("\n".join(map(str, failures)), details=failures[0].details)


def _reach(scheduler: str) -> None:
    """Fail once and early, rather than in every notebook."""
    try:
        from distributed import Client

        with Client(scheduler, timeout=10) as client:
            client.wait_for_workers(1, timeout=60)
    except (ImportError, OSError, ValueError) as error:
        raise Failure(f"--scheduler needs the `dask` extra and a cluster at {scheduler}: {error}") from error


def _inputs(name: str, settings: Settings, folder: Folder) -> dict[str, Any]:
    """All that a chapter's page depends on, apart from which data files and peers can be had."""
    texts = [value for value in settings.overrides.values() if isinstance(value, str)]
    reads = [RECORDED, *map(Path, filter(os.path.isfile, texts))]
    if name == SCORECARD:
        reads += [
            folder.path / f"pages/{other}.json" for other in sorted(folder.ledger.made) if other != name
        ]
    options = json.loads(json.dumps(asdict(replace(settings, out="", scheduler=None))))
    return {"sources": sources(name), "options": options, "reads": digest(reads)}


def _still_stands(name: str, settings: Settings, folder: Folder) -> bool:
    page = folder.built(name)
    if not page or not _inputs(name, settings, folder).items() <= page.stamp.items():
        return False
    tried = [run for run in page.manifest["runs"] if settings.studies or not run["study"]]
    return settings.recorded or all(bool(missing_inputs(**r["needs"])) == bool(r["not_rerun"]) for r in tried)


def _run(name: str, settings: Settings, folder: Folder) -> float:
    """Run a chapter, put its files in place, and return the seconds that it took."""
    from lossbook.pipeline.execute import execute

    # Hashed before the run, so that an edit made during it is not taken for built.
    stamp, start = _inputs(name, settings, folder) | provenance.describe(), time.perf_counter()
    values = (chapters.declared(name)[1] if settings.profile == "smoke" else {}) | settings.overrides
    with folder.draft(name) as draft:
        notebook = execute(source(name), values, replace(settings, draft=str(draft)).as_environment())
        if not (draft / f"pages/{name}.json").is_file():
            raise Failure(f"{source(name)} ended before `finish()` of its `Page({name!r})`.")
        seconds = round(time.perf_counter() - start, 1)
        write(draft / NOTEBOOK.format(name), json.dumps(notebook))
        write(draft / STAMP.format(name), json.dumps(stamp | {"seconds": seconds}))
    return seconds
