"""The command line and the build. A command imports what is slow as it runs, so `--help` is instant."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


class Failure(Exception):
    """A command cannot go on. The message names the cause. A note may hold a notebook's traceback."""


@contextmanager
def refusing(message: str = "{}", errors: tuple[type[Exception], ...] = (ValueError,)) -> Iterator[None]:
    """Within this, these errors are the user's to mend. Their words go where `message` has its braces."""
    try:
        yield
    except errors as error:
        raise Failure(message.replace("{}", str(error), 1)) from error
