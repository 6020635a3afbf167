"""Run one jupytext notebook through papermill, in a kernel of this very interpreter."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from lossbook.pipeline import Failure, editions, kernels


def execute(
    source: Path, parameters: Mapping[str, Any], environment: Mapping[str, str] | None = None
) -> NotebookNode:
    """Return the executed notebook, or raise a `Failure` that names the notebook and the cell.

    `parameters` are Python literals, and `environment` is added to the kernel's. Nothing is written.
    """

    def fail(execute_reply: dict[str, Any], **_: Any) -> None:
        """From the kernel's reply, since a failing magic leaves no error among a cell's outputs."""
        error = execute_reply["content"]
        place = f"{source} failed in code cell {error['execution_count']}"
        failure = Failure(f"{place}: {error['ename']}: {error['evalue']}")
        failure.add_note(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error["traceback"][1:])))
        raise failure

    try:
        notebook = papermill.execute_notebook(
            editions.for_running(source, parameters),
            output_path=None,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_manager_class=kernels.manager(environment or {}),
            on_cell_error=fail,
        )
    except DeadKernelError as error:
        raise Failure(f"{source} failed: its kernel died, perhaps for lack of memory.") from error
    del notebook.metadata["papermill"]  # paths and times, which would differ between equal runs
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags}
    return notebook
