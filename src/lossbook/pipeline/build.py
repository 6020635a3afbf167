"""Run the chapters whose inputs have changed, side by side."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from multiprocessing.pool import ThreadPool
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from lossbook.data.files import missing_inputs
from lossbook.experiments import provenance
from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.folder import Folder, digest, sources
from lossbook.settings import RECORDED, Settings


def run_chapters(plan: dict[str, Settings], folder: Folder, jobs: int, console: Console) -> None:
    """Bring the planned chapters up to date. One that fails stops no other, and all failures are named."""
    for name in folder.stamped():
        if not chapters.source(name).is_file():
            folder.forget(name)
    columns = SpinnerColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    running: list[str] = []

    def update(name: str) -> tuple[str, Failure | None]:
        """What to tell the user, and the failure if there is one."""
        running.append(name)
        progress.update(bar, description=", ".join(running))
        start = time.perf_counter()
        try:
            ran = _update(name, plan[name], folder)
            return f"ran     {name} ({time.perf_counter() - start:.0f} s)" if ran else "", None
        except Failure as failure:
            return f"failed  {name}", failure
        finally:
            running.remove(name)
            progress.update(bar, advance=1, description=", ".join(running))

    failures: list[Failure] = []
    # Threads only wait for kernels. As children of this process, those end with it, even after kill -9.
    with Progress(*columns, console=console, transient=True) as progress, ThreadPool(jobs) as pool:
        bar = progress.add_task("", total=len(plan))
        first = chapters.longest_first([name for name in plan if name != chapters.SCORECARD])
        for names in (first, plan.keys() & {chapters.SCORECARD}):
            for line, failure in pool.imap_unordered(update, () if failures else names):
                if line:  # printed here: a closed pipe raises SystemExit, which would hang a pool's thread
                    console.print(line)
                if failure:
                    failures.append(failure)
    if failures:
        raise Failure("\n".join(map(str, failures)), details=failures[0].details)


def make_plan(
    requests: Sequence[str], pairs: Sequence[tuple[str, str]], settings: Settings, folder: Folder
) -> dict[str, Settings]:
    """The settings of each chapter to run. A scorecard in the folder is kept in step with the chapters."""
    if settings.recorded and (pairs or settings.studies or settings.strict or settings.profile == "smoke"):
        raise Failure("--recorded trains nothing, so it goes with none of -p, --studies, --strict and smoke.")
    if settings.scheduler:
        _reach(settings.scheduler)
    overrides = chapters.overrides(chapters.select(requests), pairs)
    if settings.strict:
        _require_files(list(overrides), settings.studies)
    if chapters.SCORECARD in folder.stamped() and chapters.source(chapters.SCORECARD).is_file():
        overrides.setdefault(chapters.SCORECARD, {})
    return {name: replace(settings, overrides=values) for name, values in overrides.items()}


def _require_files(names: Sequence[str], studies: bool) -> None:
    """Name at once every missing file of these chapters' recorded runs; a notebook stops at its first."""
    runs = [run for name in names for run in (chapters.recorded_page(name) or {"runs": []})["runs"]]
    files = dict.fromkeys(file for run in runs if studies or not run.get("study") for file in run["data"])
    if missing := [problem for file in files if (problem := missing_inputs((file,)))]:
        raise Failure("\n".join(missing))


def _reach(scheduler: str) -> None:
    """Fail once and early, rather than in every notebook."""
    try:
        from distributed import Client

        with Client(scheduler, timeout=10) as client:
            client.wait_for_workers(1, timeout=60)
    except (ImportError, OSError, ValueError) as error:
        raise Failure(f"--scheduler needs the `dask` extra and a cluster at {scheduler}: {error}") from error


def _update(name: str, settings: Settings, folder: Folder) -> bool:
    """Run a chapter unless its last run still stands, and say whether it ran."""
    options = json.loads(json.dumps(asdict(replace(settings, out="", scheduler=None))))
    summed_up = [other for other in folder.stamped() if other != name] if name == chapters.SCORECARD else []
    # Hashed before the run, so that an edit made during it is not taken for built.
    inputs = {
        "sources": sources(name),
        "options": options,
        "reads": digest([RECORDED, *map(folder.manifest, summed_up)]),
    }
    page = folder.built(name)
    if page and inputs.items() <= page.stamp.items() and not _inputs_came_or_went(page.manifest):
        return False

    import nbformat  # an unchanged rebuild does without these slow imports

    from lossbook.pipeline.execute import execute

    smoke = chapters.parameters(name)[1] if settings.profile == "smoke" else {}
    folder.forget(name)
    start = time.perf_counter()
    notebook = execute(chapters.source(name), smoke | settings.overrides, settings.as_environment())
    if not folder.manifest(name).is_file():
        raise Failure(f"{chapters.source(name)} ended before `finish()` of its `Page({name!r})`.")
    folder.notebook(name).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, folder.notebook(name))
    folder.seal(name, inputs | provenance.describe() | {"seconds": round(time.perf_counter() - start, 1)})
    return True


def _inputs_came_or_went(manifest: dict[str, Any]) -> bool:
    return any(
        missing_inputs(**run["needs"]) != run["not_rerun"] for run in manifest["runs"] if run.get("needs")
    )
