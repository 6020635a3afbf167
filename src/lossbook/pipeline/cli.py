"""The `lossbook` command. Each command imports what it needs, so that `--help` is instant."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console

from lossbook.data.files import WrongHash
from lossbook.pipeline import Failure
from lossbook.pipeline.analyze import analyze
from lossbook.settings import Settings

app = typer.Typer(
    help="Two papers on losses for awkward regression data, reproduced as a book.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

_JOBS = min(os.cpu_count() or 1, 4)  # a kernel may take 1 GB
Notebooks = Annotated[
    list[str] | None,
    typer.Argument(metavar="NOTEBOOK", help="Such as viloss/synthetic, or a folder. Default: all."),
]
Out = Annotated[Path, typer.Option(file_okay=False, metavar="DIR", help="The output folder.")]


@contextmanager
def _reported() -> Iterator[None]:
    """End with a message, not a traceback, when the cause is the user's to mend."""
    try:
        yield
    except (Failure, WrongHash, OSError) as error:
        if details := getattr(error, "details", ""):
            typer.echo(f"{details}\n", err=True)
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    except KeyboardInterrupt:
        import psutil

        for kernel in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                kernel.kill()
        typer.echo("Interrupted. Finished experiments are kept for the next run.", err=True)
        os._exit(130)  # the threads that waited for those kernels have nothing to save


@app.command()
@_reported()
def build(
    notebooks: Notebooks = None,
    profile: Annotated[Literal["paper", "smoke"], typer.Option(help="Full size, or toy size.")] = "paper",
    parameter: Annotated[
        list[tuple[str, str]] | None,
        typer.Option("-p", metavar="NAME VALUE", help="Set a notebook parameter."),
    ] = None,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Show the recorded run; train nothing.")
    ] = False,
    studies: Annotated[bool, typer.Option("--studies", help="Rerun the long studies too.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if a data file or peer is missing.")] = False,
    jobs: Annotated[int, typer.Option(min=1, metavar="N", help="Notebooks to run at once.")] = _JOBS,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Typeset a PDF too. This needs TeX.")] = False,
    out: Out = Path(Settings.out),
) -> None:
    """Run the notebooks that have changed, and render the book."""
    from lossbook.pipeline import site, status
    from lossbook.pipeline.build import make_plan, run_chapters
    from lossbook.pipeline.folder import Folder

    folder = Folder(out)
    settings = Settings(str(folder.path), profile, {}, recorded, studies, strict, scheduler)
    if pdf and not (shutil.which("latexmk") and shutil.which("xelatex")):
        raise Failure("--pdf needs latexmk and xelatex. The manual's page on building names the packages.")
    flags = {
        "--profile=smoke": profile == "smoke",
        "--recorded": recorded,
        "--studies": studies,
        "--strict": strict,
    }
    words = [*(notebooks or []), *(word for pair in parameter or [] for word in ("-p", *pair))]
    command = shlex.join(["lossbook", "build", *words, *(flag for flag, given in flags.items() if given)])
    with folder.locked():
        folder.ledger.require_free(["lossbook.pdf"] * pdf)
        plan = make_plan(notebooks or [], parameter or [], settings, folder)
        try:
            run_chapters(plan, folder, jobs, console)
            pages = folder.all_built(plan)
            with console.status("Rendering the pages"):
                site.publish(folder, pages, command)
            console.print(
                *status.summary(pages), f"The book is at {folder.path / 'html/index.html'}", sep="\n"
            )
            if pdf:
                console.print(f"The PDF is at {site.print_pdf(folder, pages, command)}")
        finally:
            if folder.ledger.kept:
                console.print(
                    f"Files that you may have edited were not deleted, but moved to {folder.ledger.kept}"
                )


@app.command()
@_reported()
def check(out: Out = Path(Settings.out)) -> None:
    """Compare a default build with the recorded run."""
    from lossbook.pipeline import recorded
    from lossbook.pipeline.folder import Folder

    found = recorded.compare(Folder(out))
    for line in found.not_compared:
        console.print(f"Not compared: {line}")
    if found.faults:
        raise Failure("\n  ".join(["the build does not confirm the recorded run.", *found.faults]))
    console.print(f"{found.numbers} numbers and {found.verdicts} clear verdicts agree with the recorded run.")


@app.command()
@_reported()
def record(notebooks: Notebooks = None, out: Out = Path(Settings.out)) -> None:
    """For maintainers: make a default build the recorded run, in book/recorded/."""
    from lossbook.pipeline import chapters, recorded
    from lossbook.pipeline.folder import Folder

    folder = Folder(out)
    with folder.locked():
        names = chapters.select(notebooks or [])
        runs = recorded.record(names, folder)
    console.print(f"Recorded the pages {', '.join(names)} and {runs} fresh runs.")


app.command()(_reported()(analyze))
