"""The book's Sphinx extension: alt text for figures, plotly's script where it is used, and print layout."""

import base64
import hashlib
import json
import re
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _add_alt_text)
    app.connect("html-page-context", _add_plotly)
    app.connect("doctree-resolved", _lay_out_for_print)
    app.connect("doctree-resolved", _unlink_absent_pages)


def _add_alt_text(app: Sphinx, doctree: nodes.document) -> None:
    """MyST-NB names an image by its hash, and ignores the alt text that its output carries."""
    source = Path(doctree["source"])
    cells = json.loads(source.read_bytes())["cells"] if source.suffix == ".ipynb" else []
    texts = {
        hashlib.sha256(base64.b64decode("".join(output["data"]["image/png"]))).hexdigest(): alt
        for cell in cells
        for output in cell.get("outputs", [])
        if (alt := output["metadata"].get("image/png", {}).get("alt"))
    }
    for image in doctree.findall(nodes.image):
        if alt := texts.get(Path(image["uri"]).stem):
            image["alt"] = alt


def _add_plotly(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if 'class="lb-interactive"' in context.get("body", ""):
        script = "plotly.min.js"
        (app.outdir / "_static").mkdir(exist_ok=True)
        shutil.copyfile(str(files("plotly") / "package_data" / script), app.outdir / "_static" / script)
        app.add_js_file(script)


def _unlink_absent_pages(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """In a part of the book, MyST turns a link to the rest into a broken anchor. Keep its words."""
    for link in list(doctree.findall(nodes.reference)):
        if re.search(r"\.(md|ipynb)\b", link.get("refid", "")):
            link.replace_self(nodes.inline("", "", *link.children))


def _lay_out_for_print(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Paper cannot fold or scroll: drop folded code, and have tables wrap and break over pages."""
    if app.builder.format != "latex":
        return
    for cell in list(doctree.findall(nodes.container)):
        if cell.get("hide_mode"):
            cell.children = [part for part in cell.children if "cell_input" not in part["classes"]]  # type: ignore[index]
    for image in doctree.findall(nodes.image):
        image.attributes |= {"width": "85%", "align": "center"}
    for section in list(doctree.findall(nodes.section)):
        if section[0].astext() == "Bibliography":  # LaTeX sets its own heading over the entries
            section.replace_self(section.children[1:])
        elif section.parent.parent is doctree:  # a section of the front page, which would become a chapter
            section.replace_self([nodes.rubric("", section[0].astext()), *section.children[1:]])
    for table in doctree.findall(nodes.table):
        _fit_columns(table)


def _fit_columns(table: nodes.table) -> None:
    """Give each column room for its longest word, and a little more if its lines are long."""
    table["classes"] = ["longtable", "colwidths-given"]
    cells = ([entry.astext() for entry in row] for row in table.findall(nodes.row))
    for spec, column in zip(table.findall(nodes.colspec), zip(*cells, strict=True), strict=True):
        lines = re.sub(r"</?a\b.*?>", "", "<br>".join(column)).split("<br>")
        longest_word = max(map(len, " ".join(lines).split()), default=0)
        spec["colwidth"] = 3 + longest_word + min(max(map(len, lines)), 120) // 4
    for raw in list(table.findall(nodes.raw)):
        if raw.astext() == "<br>":
            raw.replace_self(nodes.raw("", r"\newline ", format="latex"))
