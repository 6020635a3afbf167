"""Kernels of this very interpreter, each forked from one process that has done the slow imports."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from multiprocessing import forkserver
from typing import Any
from unittest.mock import patch

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
# Libraries read these on import. A sum split over threads rounds differently, so a kernel gets one.
_EARLY = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_EARLY["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
_EARLY["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or importing the debugger prints a warning
# A kernel leaves the locks of its workers for Python's tracker to remove, which would warn that it does so.
_EARLY["PYTHONWARNINGS"] = "ignore:resource_tracker"
# glibc would hand back the memory of each large array or picture, and fault it in again for the next.
_EARLY |= {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20)}


def warm_up(modules: Sequence[str] = ()) -> None:
    """Begin to import these in the background, once for all kernels. Only the first call counts."""
    if sys.platform == "linux":
        _PROCESSES.set_forkserver_preload(["ipykernel.kernelapp", "jupyter_client.provisioning", *modules])
        with patch.dict(os.environ, _EARLY):
            forkserver.ensure_running()


def manager(environment: Mapping[str, str]) -> type[AsyncKernelManager]:
    """For nbclient: it starts a kernel with these variables. None that the user registered can shadow it."""

    class Manager(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            self.provisioner = _Forked(kernel_spec=self.kernel_spec, parent=self)
            await super().start_kernel(**options | {"env": {**os.environ, **environment}})

    return Manager


class _Forked(LocalProvisioner):
    process: Any

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        self.process = _PROCESSES.Process(target=_serve, args=(cmd[cmd.index("-f") :], options["env"]))
        self.process.start()
        return self.connection_info

    async def poll(self) -> int | None:
        return self.process.exitcode if self.process else 0

    async def wait(self) -> None:
        self.process.join()
        self.process = None

    async def send_signal(self, signum: int) -> None:
        if signum != signal.SIGINT:  # that one only comes before a request to shut down
            self.process.kill()


def _serve(arguments: list[str], environment: dict[str, str]) -> None:
    """Be a kernel that prints nothing, and that ends with the command, even after kill -9."""
    from ipykernel.kernelapp import launch_new_instance

    def end_with_command() -> None:
        _PROCESSES.parent_process().join()
        os._exit(1)

    threading.Thread(target=end_with_command, daemon=True).start()
    gc.freeze()  # looking for garbage among what was imported would also copy all its memory
    gc.set_threshold(50_000)  # new objects between collections; a figure alone makes several thousand
    gc.enable()
    os.environ.update(environment | _EARLY)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    launch_new_instance(arguments)
