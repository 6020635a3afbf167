"""Run one jupytext notebook through papermill, in a kernel of this very interpreter."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jupytext
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator, papermill_translators

from lossbook.pipeline import Failure, kernels


class _Literals(PythonTranslator):
    """papermill's own translator turns a tuple into a string."""

    @classmethod
    def translate(cls, val: Any) -> str:
        return repr(val)


papermill_translators.register("python", _Literals)


def execute(
    source: Path, parameters: Mapping[str, Any], environment: Mapping[str, str] | None = None
) -> NotebookNode:
    """Return the executed notebook, or raise a `Failure` that names the notebook and the cell.

    `parameters` are Python literals, and `environment` is added to the kernel's. Nothing is written.
    """

    def fail(execute_reply: dict[str, Any], **_: Any) -> None:
        """From the kernel's reply, since a failing magic leaves no error among a cell's outputs."""
        error = execute_reply["content"]
        cause = (
            f"{source} failed in code cell {error['execution_count']}: {error['ename']}: {error['evalue']}"
        )
        raise Failure(cause, details=re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error["traceback"][1:])))

    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    try:
        notebook = papermill.execute_notebook(
            notebook,
            None,
            dict(parameters),
            progress_bar=False,
            kernel_manager_class=kernels.manager(environment or {}),
            on_cell_error=fail,
        )
    except DeadKernelError as error:
        raise Failure(f"{source} failed: its kernel died, perhaps for lack of memory.") from error
    del notebook.metadata["papermill"]  # paths and times, which would differ between equal runs
    for number, cell in enumerate(notebook.cells):
        cell.id, tags = f"cell-{number}", cell.metadata.get("tags", [])
        cell.metadata = {"tags": [*tags, "hide-input"] if "injected-parameters" in tags else tags}
    return notebook
