"""Run one jupytext notebook through papermill, in a kernel of this very interpreter."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jupytext
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator, papermill_translators

from lossbook.pipeline import Failure

# A sum split over threads rounds differently, so a kernel gets one, on any machine.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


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

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # no user's kernel shadows ours
            options["env"] = {**os.environ, **_ONE_THREAD, **(environment or {})}
            await super().start_kernel(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)

    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    try:
        notebook = papermill.execute_notebook(
            notebook, None, dict(parameters), progress_bar=False, kernel_manager_class=Kernel
        )
    except papermill.PapermillExecutionError as error:
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback[1:]))
        cause = f"{source} failed in code cell {error.exec_count}: {error.ename}: {error.evalue}"
        raise Failure(cause, details=trace) from error
    except DeadKernelError as error:
        raise Failure(f"{source} failed: its kernel died, perhaps for lack of memory.") from error
    del notebook.metadata["papermill"]  # paths and times, which would differ between equal runs
    for number, cell in enumerate(notebook.cells):
        cell.id, tags = f"cell-{number}", cell.metadata.get("tags", [])
        cell.metadata = {"tags": [*tags, "hide-input"] if "injected-parameters" in tags else tags}
    return notebook
