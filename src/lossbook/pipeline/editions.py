"""The two editions of an executed notebook: the one that Sphinx makes a page of, and the one to download."""

import json
import os
import re
from typing import Any
from urllib.parse import urljoin

from lossbook.pipeline import Failure

_PROMPTS = {
    "parameters": "parameters",
    "injected-parameters": "this run's parameters",
    "solution": "solution",
}
_FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}
_INSTALL = """from importlib.util import find_spec

if not find_spec("lossbook"):  # as on Colab
    %pip install --quiet git+https://github.com/{}"""


def repository() -> str:
    """The book's repository on GitHub, as owner/name; empty if it is not known."""
    if not re.fullmatch(r"([\w-]+/[\w.-]+)?", given := os.environ.get("LOSSBOOK_REPOSITORY", "")):
        raise Failure(f"LOSSBOOK_REPOSITORY must read owner/name, but it is {given!r}.")
    return given


def for_page(executed: bytes) -> str:
    notebook = _without_noise(executed)
    for cell in notebook["cells"]:
        for tag in _PROMPTS.keys() & cell["metadata"]["tags"]:
            prompts = {f"code_prompt_{verb.lower()}": f"{verb} {_PROMPTS[tag]}" for verb in ("Show", "Hide")}
            cell["metadata"]["mystnb"] = prompts
        for output in cell.get("outputs", []):
            output.get("metadata", {}).get("image/png", {}).pop("width", None)  # that is for JupyterLab
            if output.get("data", {}).get("text/markdown") == "":
                output["data"]["text/markdown"] = "% Nothing in print, which MyST accepts only as a comment."
    return json.dumps(notebook)


def for_download(executed: bytes, name: str) -> str:
    """It keeps its outputs, so that it reads well before a rerun, and what the page folds is folded."""
    notebook = _without_noise(executed)
    for cell in notebook["cells"]:
        if cell["cell_type"] != "code":
            cell["source"] = _relinked(cell["source"], name)
            continue
        tags = set(cell["metadata"]["tags"])
        hidden = {"source_hidden": bool(tags & _FOLDED), "outputs_hidden": "hide-cell" in tags}
        cell["metadata"] |= {"jupyter": hidden, "collapsed": hidden["outputs_hidden"]}
        cell["outputs"] = [out for out in cell["outputs"] if not out.get("metadata", {}).get("book_only")]
        for data in (output.get("data", {}) for output in cell["outputs"]):
            data |= {kind: _relinked(data[kind], name) for kind in {"text/html", "text/markdown"} & {*data}}
    if repository():
        install = {"id": "install", "cell_type": "code", "source": _INSTALL.format(repository())}
        notebook["cells"].insert(1, {**install, "metadata": {}, "outputs": [], "execution_count": None})
    return json.dumps(notebook, indent=1)


def _without_noise(executed: bytes) -> dict[str, Any]:
    """Drop warnings and progress bars, and the places that a page left empty."""
    notebook: dict[str, Any] = json.loads(executed)
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "code"):
        outputs = (output for output in cell["outputs"] if output.get("name") != "stderr")
        cell["outputs"] = [output for output in outputs if output.get("data") != {"text/markdown": ""}]
    return notebook


def _relinked(text: str, name: str) -> str:
    """Point links within the book at the published book. If that is not known, keep only their words."""
    if not repository():
        return re.sub(
            r'(?s)\[([^\]]+)\]\((?!http)[\w./#-]+\)|<a href="(?!http)[^"]*">(.*?)</a>', r"\1\2", text
        )
    page = "https://{}.github.io/{}/notebooks/{}.html".format(*repository().split("/"), name)

    def address(link: re.Match[str]) -> str:
        target = re.sub(r"^(?=#lossbook\.)", "../../book/api.md", link[0])
        return urljoin(page, re.sub(r"\.(md|ipynb)\b", ".html", target))

    return re.sub(r'(?<=\]\()[\w./#-]+(?=\))|(?<=<a href=")[\w./#-]+(?=")', address, text)
