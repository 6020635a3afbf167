"""The book's Sphinx extension: alt text, search entries, buttons, and the layout for print."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from lossbook.report.markup import repository


def setup(app: Sphinx) -> dict[str, bool]:
    for other in app.extensions.values():  # MathJax's and the numbering's are safe, but do not say so
        other.parallel_read_safe = other.parallel_read_safe is not False
    app.connect("doctree-read", _add_alt_text)
    app.connect("doctree-read", _index_items)
    app.connect("html-page-context", _add_buttons, priority=900)  # after the theme has made its own
    app.connect("doctree-resolved", _lay_out_for_print)
    return {"parallel_read_safe": True}


def _add_alt_text(app: Sphinx, doctree: nodes.document) -> None:
    """MyST-NB names an image by its hash, and ignores the alt text that its output carries."""
    source = Path(doctree["source"])
    cells = json.loads(source.read_bytes())["cells"] if source.suffix == ".ipynb" else []
    texts = {
        hashlib.sha256(base64.b64decode("".join(output["data"]["image/png"]))).hexdigest(): alt
        for cell in cells
        for output in cell.get("outputs", [])
        if (alt := output.get("metadata", {}).get("image/png", {}).get("alt"))
    }
    for image in doctree.findall(nodes.image):
        if alt := texts.get(Path(image["uri"]).stem):
            image["alt"] = alt


def _index_items(app: Sphinx, doctree: nodes.document) -> None:
    """Have a search for "Table VI", "table 6" or "viloss Table VI" lead to the item itself."""
    paper = Path(app.env.docname).parent.name
    for raw in list(doctree.findall(nodes.raw)):
        if item := re.match(r'<p class="lb-caption" id="(\w+-\d+)"><strong>(\w+ \w+)', raw.astext()):
            names = {item[1].replace("-", " "), item[2].lower()}
            names |= {f"{paper} {name}" for name in names}
            entries = [("single", name, item[1], "main", None) for name in sorted(names)]
            doctree += addnodes.index(entries=entries)


def _add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """The theme's own would name an .ipynb file that the repository's main branch does not have."""
    if not (repo := repository()) or not page.startswith("notebooks/"):
        return
    links = {
        "Binder": f"https://mybinder.org/v2/gh/{repo}/HEAD?urlpath=lab/tree/{page}.py",
        "Source": f"https://github.com/{repo}/blob/HEAD/{page}.py",
    }
    buttons = [{"type": "link", "text": name, "url": links[name], "icon": "fas fa-link"} for name in links]
    group = {"type": "group", "tooltip": "Run this chapter", "icon": "fas fa-rocket"}
    context["header_buttons"].insert(0, group | {"label": "launch-buttons", "buttons": buttons})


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
