"""Stage prose and executed notebooks, render them with Jupyter Book, and put the result in place."""

import json
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any

from lossbook.pipeline import Failure, chapters, status
from lossbook.pipeline.folder import Built, Folder, digest, library
from lossbook.settings import PACKAGE, RECORDED, ROOT

_PREVIEW = """# Part of the book

This folder holds only the chapters below. `lossbook build` makes the whole book.

```{tableofcontents}
```
"""
_UNUSUAL = "This is not the default run of the present sources. The status page says which pages differ."
_FOLDS = {"parameters": "parameters", "injected-parameters": "this run's own parameters"}
# In a part of the book, references to the rest have no target.
_DANGLING = ["ref", "myst.xref_missing", "myst.domains", "mystnb.glue_ref"]


def publish(folder: Folder, pages: dict[str, Built]) -> None:
    """Replace html/ with a book of these pages, unless it is that already. A failure leaves it alone."""
    stage, options = _stage(folder, pages)
    inputs = digest([stage]) + json.dumps(options)
    if folder.site_stamp.is_file() and folder.site_stamp.read_text() == inputs + _contents(folder.html):
        return
    html = _render(stage, "html", options)
    for files in ("artifacts", "downloads"):
        shutil.copytree(stage / files, html / files)
    (html / folder.site_stamp.name).write_text(inputs + _contents(html))
    if folder.html.exists():
        folder.html.rename(stage / "previous")
    html.rename(folder.html)
    shutil.rmtree(stage)


def print_pdf(folder: Folder, pages: dict[str, Built]) -> Path:
    """Typeset the book with XeLaTeX, and return the PDF's path."""
    stage, options = _stage(folder, pages)
    latex = _render(stage, "latex", options)
    command = ["latexmk", "-xelatex", "-interaction=nonstopmode", "-halt-on-error", "lossbook.tex"]
    if subprocess.run(command, cwd=latex, capture_output=True).returncode:
        raise Failure(f"TeX failed: see {latex / 'lossbook.log'}")
    return (latex / "lossbook.pdf").replace(folder.path / "lossbook.pdf")


def _stage(folder: Folder, pages: dict[str, Built]) -> tuple[Path, dict[str, Any]]:
    """Lay the book out as in the checkout, and return the Sphinx options that it needs."""
    stage = folder.work / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    for file in (ROOT / "book").rglob("*"):
        if file.is_file() and not file.is_relative_to(RECORDED):
            _copy(file, stage / file.relative_to(ROOT))
    for file in library():
        _copy(file, stage / "src" / file.relative_to(PACKAGE.parent))
    for config in ("_config.yml", "_toc.yml"):
        _copy(ROOT / config, stage / config)
    (stage / "artifacts").mkdir()
    for name, page in pages.items():
        _stage_notebook(json.loads(folder.notebook(name).read_bytes()), stage, name)
        for file in page.stamp["files"]:
            if file.startswith("artifacts/"):
                _copy(folder.path / file, stage / file)
    _write(stage / "generated" / "status.md", status.status(pages).encode())
    _write(stage / "generated" / "items.md", status.items(pages).encode())
    if set(pages) == set(chapters.in_book()):
        # The front page quotes the chapters, so a chapter's own notice is not enough.
        return stage, {"html_theme_options": {"announcement": _UNUSUAL}} if status.unusual(pages) else {}
    (stage / "book" / "index.md").write_text(_PREVIEW)
    files = [*(f"notebooks/{name}" for name in pages), "book/status", "book/bibliography"]
    toc = {"format": "jb-book", "root": "book/index", "chapters": [{"file": file} for file in files]}
    (stage / "_toc.yml").write_text(json.dumps(toc))
    return stage, {"suppress_warnings": _DANGLING}


def _stage_notebook(notebook: dict[str, Any], stage: Path, name: str) -> None:
    """The page gets the outputs that Sphinx can show. The download gets none, ready to run."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for cell in code:
        for tag in _FOLDS.keys() & cell["metadata"]["tags"]:
            cell["metadata"]["mystnb"] = {
                f"code_prompt_{verb.lower()}": f"{verb} {_FOLDS[tag]}" for verb in ("Show", "Hide")
            }
        cell["outputs"] = [output for output in cell["outputs"] if output["output_type"] != "stream"]
        for output in cell["outputs"]:
            output["data"].pop("application/vnd.plotly.v1+json", None)  # JupyterLab's copy of the figure
    _write(stage / "notebooks" / f"{name}.ipynb", json.dumps(notebook).encode())
    for cell in code:
        cell.update(outputs=[], execution_count=None)
    _write(stage / "downloads" / f"{name}.ipynb", json.dumps(notebook, indent=1).encode())


def _render(stage: Path, builder: str, options: dict[str, Any]) -> Path:
    """Always from scratch: an incremental Sphinx build keeps stale glued numbers and forgets warnings."""
    from jupyter_book.sphinx import build_sphinx

    # That extension inspects every live object, and some of torch's warn when they are looked at.
    warnings.filterwarnings("ignore", category=FutureWarning, module="sphinx_external_toc")
    target = stage / "_build" / builder
    outcome = build_sphinx(
        stage,
        target,
        noconfig=True,
        path_config=stage / "_config.yml",
        confoverrides={"external_toc_path": "_toc.yml", "latex_individualpages": False, **options},
        builder=builder,
        warningiserror=True,
        keep_going=True,
        quiet=True,
    )
    if isinstance(outcome, KeyboardInterrupt | OSError):
        raise outcome
    if outcome:
        raise Failure("The pages were not rendered: see Sphinx's messages above, where warnings are errors.")
    return target


def _contents(html: Path) -> str:
    return digest(sorted(html.glob("[!.]*")))


def _copy(file: Path, target: Path) -> None:
    """Only the bytes: installed sources may be read-only, and the stage must not be."""
    _write(target, file.read_bytes())


def _write(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
