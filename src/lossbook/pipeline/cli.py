"""The `lossbook` command."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import typer

from lossbook.data.files import WrongHash
from lossbook.pipeline import Failure
from lossbook.pipeline.analyze import analyze
from lossbook.pipeline.build import build
from lossbook.pipeline.recorded import check, record

app = typer.Typer(
    help="Two papers on losses for awkward regression data, reproduced as a book.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@contextmanager
def _command() -> Iterator[None]:
    """End with a message, not a traceback, when the cause is the user's to mend."""
    gc.set_threshold(100_000)  # or a tenth of the time goes to looking for garbage among the imports
    try:
        yield
    except (Failure, WrongHash, OSError) as error:
        typer.echo("\n\n".join([*getattr(error, "__notes__", []), f"Error: {error}"]), err=True)
        raise typer.Exit(1) from error
    except KeyboardInterrupt:
        for kernel in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                kernel.kill()
        typer.echo("Interrupted. Finished experiments are kept for the next run.", err=True)
        os._exit(130)  # the threads that waited for those kernels have nothing to save


for function in (build, check, record, analyze):
    app.command()(_command()(function))
