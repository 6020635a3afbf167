"""Stage prose and executed notebooks, render them with Jupyter Book, and put the result in place."""

import json
import re
import shutil
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lossbook.pipeline import Failure, console, editions
from lossbook.pipeline.folder import NOTEBOOK, STAMP, Built, Folder
from lossbook.report import markup, provenance
from lossbook.settings import RECORDED, ROOT, in_book, read_json, write

_SOURCES = ROOT / "book", ROOT / "_config.yml", ROOT / "_toc.yml"
_WORTH_FORKING = 10  # chapters; with fewer, Sphinx is faster in one process
_UNUSUAL = "This is not the default run of the present sources. The status page says which pages differ."


@dataclass(frozen=True)
class Site:
    """The book that these pages make, or a part of it. `command` is for its status page."""

    folder: Folder
    pages: list[Built]
    command: str
    jobs: int

    def publish(self) -> None:
        """Make html/ a book of these pages, unless it is that already. A failure leaves it alone."""
        out, made = self.folder.path, [(self.folder.made[page.name], page.stale) for page in self.pages]
        sources = provenance.digest(*_SOURCES), provenance.library(), provenance.commit()
        inputs = json.dumps([made, sources, self.command, markup.repository()])
        if self.folder.intact("site") and (out / STAMP.format("site")).read_text() == inputs:
            return
        console.print("Rendering the pages")
        with self.folder.draft("site") as draft:
            html = self._render("html").rename(draft / "html")
            for name in (page.name for page in self.pages):
                download = editions.for_download(read_json(out / NOTEBOOK.format(name)), name)
                for place in ("downloads", "_sources/notebooks"):  # the theme's own button opens the second
                    write(html / place / f"{name}.ipynb", download)
                for file in (file for file in self.folder.made[name] if file.startswith("artifacts/")):
                    write(html / file, (out / file).read_bytes())
            write(draft / STAMP.format("site"), inputs)
        shutil.rmtree(self.folder.work / "stage")

    def print_pdf(self) -> Path:
        """Typeset the book with XeLaTeX, and return the PDF's path."""
        latex = self._render("latex")
        typeset = ["latexmk", "-xelatex", "-interaction=nonstopmode", "-halt-on-error", "lossbook.tex"]
        if subprocess.run(typeset, cwd=latex, capture_output=True).returncode:
            raise Failure(f"TeX failed: see {latex / 'lossbook.log'}")
        with self.folder.draft("pdf") as draft:
            shutil.move(latex / "lossbook.pdf", draft)
        return self.folder.path / "lossbook.pdf"

    def _stage(self, stage: Path) -> dict[str, Any]:
        """Lay the book out as in the checkout, and return the Sphinx options that it needs."""
        out, names = self.folder.path, [page.name for page in self.pages]
        whole, shown = set(names) == set(in_book()), [f"notebooks/{name}" for name in names]
        shutil.rmtree(stage, ignore_errors=True)
        for file in provenance.files_in(*_SOURCES):
            if not file.is_relative_to(RECORDED):  # only the bytes: installed sources may be read-only
                write(stage / file.relative_to(ROOT), file.read_bytes())
        for name in names:
            ran = read_json(out / NOTEBOOK.format(name))
            write(stage / f"notebooks/{name}.ipynb", editions.for_page(ran, name, None if whole else names))
        about = {
            "pages": self.pages,
            "in_book": in_book(),
            "command": self.command,
            "commit": provenance.commit(),
        }
        for template in (stage / "book/status.md", stage / "book/items.md"):
            write(template, markup.JINJA.from_string(template.read_text("utf-8")).render(about))
        if not whole:
            write(stage / "book/index.md", (stage / "book/_part.md").read_bytes())
            chapters = [{"file": file} for file in (*shown, "book/status", "book/bibliography")]
            write(stage / "_toc.yml", {"format": "jb-book", "root": "book/index", "chapters": chapters})
            return {"suppress_warnings": ["ref", "myst.domains"]}  # the status page refers to the manual
        prose = "".join(file.read_text("utf-8") for file in stage.glob("book/**/*.md"))
        for image in re.findall(r"\{(?:image|figure)\} [./]+(artifacts/\S+)", prose):
            write(stage / image, (out / image).read_bytes())
        quotes = {key: text for page in self.pages for key, text in page.manifest["quotes"].items()}
        # The front page quotes the chapters, so a chapter's own notice is not enough.
        notice = {"announcement": _UNUSUAL} if any(page.unusual for page in self.pages) else {}
        return {"myst_substitutions": quotes, "html_theme_options": notice}

    def _render(self, builder: str) -> Path:
        """Always from scratch: an incremental Sphinx build keeps stale quotes and forgets warnings."""
        from jupyter_book.sphinx import build_sphinx

        # That extension inspects every live object, and some of torch's warn when they are looked at.
        warnings.filterwarnings("ignore", category=FutureWarning, module="sphinx_external_toc")
        stage = self.folder.work / "stage"
        options = self._stage(stage) | {"external_toc_path": "_toc.yml", "latex_individualpages": False}
        outcome = build_sphinx(
            stage,
            stage / "_build" / builder,
            noconfig=True,
            path_config=stage / "_config.yml",
            confoverrides=options,
            builder=builder,
            warningiserror=True,
            keep_going=True,
            quiet=True,
            jobs=self.jobs if len(self.pages) >= _WORTH_FORKING else 1,
        )
        if isinstance(outcome, KeyboardInterrupt | OSError):
            raise outcome
        if outcome:
            raise Failure("The pages were not rendered: see Sphinx's messages above. Warnings are errors.")
        return stage / "_build" / builder
