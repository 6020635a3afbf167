"""Stage prose and executed notebooks, render them with Jupyter Book, and put the result in place."""

import json
import shutil
import subprocess
import warnings
from pathlib import Path
from typing import Any

from lossbook.pipeline import Failure, editions, status
from lossbook.pipeline.folder import NOTEBOOK, STAMP, Built, Folder, digest, library
from lossbook.pipeline.ledger import files_in, write
from lossbook.report import provenance
from lossbook.settings import RECORDED, ROOT, in_book

_CONFIGS = ROOT / "_config.yml", ROOT / "_toc.yml"
_UNUSUAL = "This is not the default run of the present sources. The status page says which pages differ."
# In a part of the book, references to the rest have no target.
_DANGLING = ["ref", "myst.xref_missing", "myst.domains"]


def publish(folder: Folder, pages: dict[str, Built], command: str) -> None:
    """Make html/ a book of these pages, unless it is that already. A failure leaves it alone."""
    made = [(folder.ledger.made[name], page.stale) for name, page in pages.items()]
    sources = digest([ROOT / "book", *library(), *_CONFIGS])
    inputs = json.dumps([made, sources, command, provenance.commit(), editions.repository()])
    stamp = folder.path / STAMP.format("site")
    if folder.ledger.intact("site") and stamp.read_text() == inputs:
        return
    with folder.draft("site") as draft:
        html = _render(folder, pages, command, "html").rename(draft / "html")
        for name in pages:
            download = editions.for_download((folder.path / NOTEBOOK.format(name)).read_bytes(), name)
            for place in ("downloads", "_sources/notebooks"):  # the second is behind the theme's own button
                write(html / place / f"{name}.ipynb", download)
            for file in (file for file in folder.ledger.made[name] if file.startswith("artifacts/")):
                write(html / file, (folder.path / file).read_bytes())
        write(draft / STAMP.format("site"), inputs)
    shutil.rmtree(folder.work / "stage")


def print_pdf(folder: Folder, pages: dict[str, Built], command: str) -> Path:
    """Typeset the book with XeLaTeX, and return the PDF's path."""
    latex = _render(folder, pages, command, "latex")
    typeset = ["latexmk", "-xelatex", "-interaction=nonstopmode", "-halt-on-error", "lossbook.tex"]
    if subprocess.run(typeset, cwd=latex, capture_output=True).returncode:
        raise Failure(f"TeX failed: see {latex / 'lossbook.log'}")
    with folder.draft("pdf") as draft:
        shutil.move(latex / "lossbook.pdf", draft)
    return folder.path / "lossbook.pdf"


def _stage(stage: Path, folder: Folder, pages: dict[str, Built], command: str) -> dict[str, Any]:
    """Lay the book out as in the checkout, and return the Sphinx options that it needs."""
    shutil.rmtree(stage, ignore_errors=True)
    for file in files_in(ROOT / "book", *_CONFIGS):
        if not file.is_relative_to(RECORDED):  # only the bytes: installed sources may be read-only
            write(stage / file.relative_to(ROOT), file.read_bytes())
    for name in pages:
        executed = (folder.path / NOTEBOOK.format(name)).read_bytes()
        write(stage / "notebooks" / f"{name}.ipynb", editions.for_page(executed))
        for image in (made for made in folder.ledger.made[name] if made.endswith(".png")):  # for prose pages
            write(stage / image, (folder.path / image).read_bytes())
    for template in (stage / "book/status.md", stage / "book/items.md"):
        write(template, status.fill(template.read_text("utf-8"), pages, command))
    if set(pages) == set(in_book()):
        quotes = {key: text for page in pages.values() for key, text in page.manifest["quotes"].items()}
        # The front page quotes the chapters, so a chapter's own notice is not enough.
        notice = {"announcement": _UNUSUAL} if status.unusual(pages) else {}
        return {"myst_substitutions": quotes, "html_theme_options": notice}
    write(stage / "book/index.md", (stage / "book/_part.md").read_bytes())
    files = [*(f"notebooks/{name}" for name in pages), "book/status", "book/bibliography"]
    toc = {"format": "jb-book", "root": "book/index", "chapters": [{"file": file} for file in files]}
    write(stage / "_toc.yml", json.dumps(toc))
    return {"suppress_warnings": _DANGLING}


def _render(folder: Folder, pages: dict[str, Built], command: str, builder: str) -> Path:
    """Always from scratch: an incremental Sphinx build keeps stale quotes and forgets warnings."""
    from jupyter_book.sphinx import build_sphinx

    # That extension inspects every live object, and some of torch's warn when they are looked at.
    warnings.filterwarnings("ignore", category=FutureWarning, module="sphinx_external_toc")
    stage = folder.work / "stage"
    options = _stage(stage, folder, pages, command)
    outcome = build_sphinx(
        stage,
        stage / "_build" / builder,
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
    return stage / "_build" / builder
