"""`lossbook build`: run the chapters whose inputs have changed, side by side, and render the book."""

import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from importlib import import_module
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Annotated, Any, Literal

from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from typer import Option

from lossbook.data.files import GIVEN_UP, missing_inputs
from lossbook.pipeline import Failure, chapters, console, refusing
from lossbook.pipeline.chapters import SCORECARD
from lossbook.pipeline.folder import NOTEBOOK, STAMP, Built, Folder, Out, library, sources
from lossbook.pipeline.site import Site
from lossbook.report import markup, provenance
from lossbook.report.notebooks import source
from lossbook.settings import RECORDED, Settings, write

_CORES = min(os.cpu_count() or 1, 4)  # a kernel that trains may take 1 GB
_FEW = 2  # so few chapters import what they need faster than they could wait for all that any might need
#: The slowest imports of rendering. A core is free for them while the kernels' imports take the other.
_FOR_SPHINX = ("jupyter_book.sphinx", "myst_nb.sphinx_ext", "sklearn.base", "torch")
_digest = cache(provenance.digest)  # every chapter reads the record


def build(
    notebooks: chapters.Notebooks = None,
    profile: Annotated[Literal["paper", "smoke"], Option(help="Full size, or toy size.")] = "paper",
    parameter: Annotated[
        list[tuple[str, str]] | None, Option("-p", metavar="NAME VALUE", help="Set a notebook parameter.")
    ] = None,
    recorded: Annotated[bool, Option("--recorded", help="Show the recorded run; train nothing.")] = False,
    studies: Annotated[bool, Option("--studies", help="Rerun the long studies too.")] = False,
    strict: Annotated[bool, Option("--strict", help="Fail if a data file or peer is missing.")] = False,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Notebooks to run at once.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    pdf: Annotated[bool, Option("--pdf", help="Typeset a PDF too. This needs TeX.")] = False,
    out: Out = Path(Settings.out),
) -> None:
    """Run the notebooks that have changed, and render the book."""
    if pdf and not (shutil.which("latexmk") and shutil.which("xelatex")):
        raise Failure("--pdf needs latexmk and xelatex. The manual's page on building names the packages.")
    folder, notebooks, pairs = Folder(out), notebooks or [], parameter or []
    jobs = jobs or _CORES + recorded  # brief kernels spend a fifth of their time waiting to start or to end
    settings = Settings(str(folder.path), profile, {}, recorded, studies, strict, scheduler)
    words = [*notebooks, *(word for pair in pairs for word in ("-p", *pair))]
    words += ["--profile=smoke"] * (profile == "smoke")
    words += [f"--{flag}" for flag in ("recorded", "studies", "strict") if getattr(settings, flag)]
    with folder.locked():
        folder.require_free(["lossbook.pdf"] * pdf)
        plan = make_plan(notebooks, pairs, settings, folder)
        for name in [maker for maker in folder.made if "/" in maker]:
            if not source(name).is_file() or STAMP.format(name) not in folder.made[name]:
                folder.replace(name)  # a chapter that is gone, or one of an earlier version
        for names in (chapters.longest_first([n for n in plan if n != SCORECARD]), plan.keys() & {SCORECARD}):
            if due := {name: plan[name] for name in names if not _still_stands(name, plan[name], folder)}:
                _run_all(due, folder, jobs)
        site = Site(folder, folder.all_built(plan), shlex.join(["lossbook", "build", *words]), jobs)
        site.publish()
        console.print(*_summary(site.pages), f"The book is at {folder.path / 'html/index.html'}", sep="\n")
        if pdf:
            console.print(f"The PDF is at {site.print_pdf()}")


def make_plan(
    requests: Sequence[str], pairs: Sequence[tuple[str, str]], settings: Settings, folder: Folder
) -> dict[str, Settings]:
    """The settings of each chapter to run. Whatever can be seen to stop the build stops it here."""
    if settings.recorded and (pairs or settings.studies or settings.strict or settings.profile == "smoke"):
        raise Failure("--recorded trains nothing, so it goes with none of -p, --studies, --strict and smoke.")
    with refusing():
        markup.repository()
    if settings.scheduler:
        from lossbook.report.store import cluster

        message = f"--scheduler needs the `dask` extra and a cluster at {settings.scheduler}: {{}}"
        with refusing(message, (ImportError, OSError, ValueError)), cluster(settings.scheduler):
            pass  # to fail once and early, rather than in every notebook
    overrides = chapters.overrides(chapters.select(requests), pairs)
    if SCORECARD in folder.made and source(SCORECARD).is_file():
        overrides.setdefault(SCORECARD, {})  # it is kept in step with the chapters
    before = [chapters.recorded_page(name) for name in overrides]
    files = [f"artifacts/{file}" for page in before for file in page.get("artifacts", [])]
    folder.require_free(["html/index.html", *files, *(f"pages/{name}.json" for name in overrides)])
    # Each data file is tried once, here, so that no notebook waits again for a server that is down.
    needed = dict.fromkeys(file for page in before for run in _tried(page, settings) for file in run["data"])
    missing = {file: problem for file in needed if (problem := missing_inputs([file]))}
    if missing and settings.strict:
        raise Failure("\n".join(missing.values()))
    os.environ[GIVEN_UP] = json.dumps(missing)
    return {name: replace(settings, overrides=values) for name, values in overrides.items()}


def _tried(manifest: dict[str, Any], settings: Settings) -> list[dict[str, Any]]:
    """The runs of a page that this build computes if it can have their inputs."""
    runs = [] if settings.recorded else manifest.get("runs", [])
    return [run for run in runs if settings.studies or not run["study"]]


def _inputs(name: str, settings: Settings, folder: Folder) -> dict[str, Any]:
    """All that a chapter's page depends on, apart from which data files and peers can be had."""
    texts = [value for value in settings.overrides.values() if isinstance(value, str)]
    reads = [RECORDED, *map(Path, filter(os.path.isfile, texts))]
    if name == SCORECARD:
        others = (maker for maker in sorted(folder.made) if "/" in maker and maker != name)
        reads += [folder.path / f"pages/{other}.json" for other in others]
    options = json.loads(json.dumps(asdict(replace(settings, out="", scheduler=None, workers=1))))
    return {"sources": sources(name), "options": options, "reads": list(map(_digest, reads))}


def _still_stands(name: str, settings: Settings, folder: Folder) -> bool:
    page = folder.built(name)
    if not page or not _inputs(name, settings, folder).items() <= page.stamp.items():
        return False
    runs = _tried(page.manifest, settings)
    return all(bool(missing_inputs(**run["needs"])) == bool(run["not_rerun"]) for run in runs)


def _run_all(due: dict[str, Settings], folder: Folder, jobs: int) -> None:
    """A chapter that fails stops no other, and all failures are named."""
    from lossbook.pipeline import kernels

    library()  # hashed before it is imported
    is_many = len(due) > _FEW
    kernels.warm_up(["lossbook.pipeline.warm"] * is_many)
    from lossbook.pipeline.execute import execute

    for module in _FOR_SPHINX * is_many:
        import_module(module)
    running: list[str] = []

    def run(name: str) -> tuple[str, Failure | None]:
        """Put a chapter's files in place. Return what to tell the user, and the failure if there is one."""
        running.append(name)
        progress.update(bar, description=", ".join(running))
        # Hashed before the run, so that an edit made during it is not taken for built.
        settings, start = due[name], time.perf_counter()
        stamp = _inputs(name, settings, folder) | provenance.describe()
        try:
            values = (chapters.declared(name)[1] if settings.profile == "smoke" else {}) | settings.overrides
            with folder.draft(name) as draft:
                settings = replace(settings, draft=str(draft), workers=max(1, jobs // len(due)))
                notebook = execute(source(name), values, settings.as_environment())
                if not (draft / f"pages/{name}.json").is_file():
                    raise Failure(f"{source(name)} ended before `finish()` of its `Page({name!r})`.")
                stamp["seconds"] = round(time.perf_counter() - start, 1)
                write(draft / NOTEBOOK.format(name), notebook)
                write(draft / STAMP.format(name), stamp)
            return f"ran     {name} ({stamp['seconds']:.0f} s)", None
        except Failure as failure:
            return f"failed  {name}", failure
        finally:
            running.remove(name)
            progress.update(bar, advance=1, description=", ".join(running))

    columns = SpinnerColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True) as progress, ThreadPool(jobs) as pool:
        bar, failures = progress.add_task("", total=len(due)), []
        for line, failure in pool.imap_unordered(run, due):  # the threads only wait for kernels
            console.print(line)  # here: a closed pipe raises SystemExit, which would hang a pool's thread
            failures += [failure] if failure else []
    if failures:
        failures[0].args = ("\n".join(map(str, failures)),)  # with the traceback of the first
        raise failures[0]


def _summary(pages: Sequence[Built]) -> Iterator[str]:
    """What a user should know about the book that was just built."""
    for reason in dict.fromkeys(run["not_rerun"] for page in pages for run in page.recorded):
        names = [page.name for page in pages if reason in (run["not_rerun"] for run in page.recorded)]
        yield f"Recorded, not rerun: {', '.join(names)}. {reason}"
    if names := [page.name for page in pages if page.unusual]:
        yield f"Not the default run of the present sources: {', '.join(names)}."
    if names := [page.name for page in pages if page.outdated]:
        yield f"The recorded run is outdated for {', '.join(names)}."
