"""The command line and the build."""


class Failure(Exception):
    """A command cannot go on. The message names the cause; `details` may hold a traceback."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details
