"""A notebook's editions: the one to run, the one that Sphinx makes a page of, and the one to download."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lossbook.report import markup

Notebook = dict[str, Any]
_PROMPTS = {
    "parameters": "parameters",
    "injected-parameters": "this run's parameters",
    "solution": "solution",
}
_IN_EVERY_PART = "#", "../../artifacts/", "../../downloads/"
_FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}
_INSTALL = """import os
from importlib.util import find_spec

os.environ["LOSSBOOK_REPOSITORY"] = "{0}"  # so that links lead to the published book
if not find_spec("lossbook"):
    %pip install --quiet git+https://github.com/{0}"""


def for_running(source: Path, parameters: Mapping[str, Any] | None = None) -> Any:
    """A notebook from its text, with the same cell names each time, and these values after its defaults."""
    import jupytext
    from nbformat.v4 import new_code_cell

    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    for number, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{number}", {"tags": cell.metadata.get("tags", [])}
        cell.source = markup.for_readers(cell.source) if cell.cell_type == "code" else cell.source
    if parameters:  # papermill would write this cell too, but turn a tuple into a string
        code = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
        metadata = {"tags": ["injected-parameters", "hide-input"]}
        defaults = next(at for at, cell in enumerate(notebook.cells) if "parameters" in cell.metadata["tags"])
        notebook.cells.insert(defaults + 1, new_code_cell(code, id="injected", metadata=metadata))
    return notebook


def for_page(notebook: Notebook, name: str, part: Sequence[str] | None = None) -> Notebook:
    """If the book is only a `part` of the chapters, a link to anything else keeps only its words."""

    def address(place: str) -> str:
        target = posixpath.normpath(f"{name}/../{place}").partition(".")[0]
        is_local = place.startswith(_IN_EVERY_PART) and "#lossbook." not in place
        return place if part is None or is_local or target in part else ""

    for cell in _tidied(notebook, address):
        for tag in _PROMPTS.keys() & cell["metadata"]["tags"]:
            prompts = {f"code_prompt_{verb.lower()}": f"{verb} {_PROMPTS[tag]}" for verb in ("Show", "Hide")}
            cell["metadata"]["mystnb"] = prompts
        for output in cell["outputs"]:
            output.get("metadata", {}).get("image/png", {}).pop("width", None)  # that is for JupyterLab
    return notebook


def for_download(notebook: Notebook, name: str) -> Notebook:
    """It keeps its outputs, so that it reads well before a rerun, and what the page folds is folded."""
    for cell in _tidied(notebook, partial(markup.published, name)):
        tags = set(cell["metadata"]["tags"])
        hidden = {"source_hidden": bool(tags & _FOLDED), "outputs_hidden": "hide-cell" in tags}
        cell["metadata"] |= {"jupyter": hidden, "collapsed": hidden["outputs_hidden"]}
        cell["outputs"] = [out for out in cell["outputs"] if not out.get("metadata", {}).get("book_only")]
    if repository := markup.repository():
        install = {"id": "install", "cell_type": "code", "source": _INSTALL.format(repository)}
        notebook["cells"].insert(1, {**install, "metadata": {}, "outputs": [], "execution_count": None})
    return notebook


def _tidied(notebook: Notebook, address: Callable[[str], str]) -> list[dict[str, Any]]:
    """Move the links, drop warnings, progress bars and the places left empty, and return the code cells."""
    for cell in notebook["cells"]:
        if cell["cell_type"] != "code":
            cell["source"] = markup.relinked({"text/markdown": cell["source"]}, address)["text/markdown"]
            continue
        outputs = (output for output in cell["outputs"] if output.get("name") != "stderr")
        cell["outputs"] = [output for output in outputs if output.get("data") != {"text/markdown": ""}]
        for data in (output.get("data", {}) for output in cell["outputs"]):
            data |= markup.relinked(data, address)
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
