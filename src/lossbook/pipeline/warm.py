"""Importing this does the slow first steps of most chapters, in the process that their kernels fork from."""

import gc
from contextlib import suppress
from importlib import import_module

gc.disable()  # until a kernel starts
with suppress(Exception):  # a fault in the library shows better in the chapter that meets it
    import lossbook as lb
    from lossbook.report import markup
    from lossbook.report.fingerprint import Fingerprint

    for module in ("ipykernel.debugger", "pyarrow.dataset", "lossbook.pipeline.cli", "lossbook.report.page"):
        import_module(module)
    Fingerprint([getattr(lb, name) for name in lb.__all__])
    markup.part("notice", "", "")  # compiles the templates
