"""The parts of a page, as HTML for the web and JupyterLab and as Markdown for the PDF, and their links.

In their text only `code` and [links](page.html#anchor) mean anything, so a user's words stay words.
"""

import os
import re
from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import urljoin

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

Bundle = dict[str, str]
_MARKUP = re.compile(r"`([^`]+)`|\[([^\]\[]+)\]\(((?!//)[\w./-]+\.html(?:#[\w-]+)?)\)")
#: A page, a file or an anchor of the book, as a chapter names it. Code such as `laws[0](x)` names none.
_PLACE = r"(?P<place>[\w./-]+\.(?:md|ipynb|html|csv|svg|png)(?:#[\w.-]+)?|#[\w.-]+)"
_LINKS = {
    rf"\[(?P<words>[^\]\[]+)\]\({_PLACE}\)": "[{words}]({place})",
    rf'(?s)<a href="{_PLACE}">(?P<words>.*?)</a>': '<a href="{place}">{words}</a>',
}
_FOR_TOOLS = r"# (?:fmt: (?:skip|on|off)|noqa|ruff: |type: ignore|pragma: )[^\"\n]*$"


def part(name: str, *values: Any) -> Bundle:
    """Both editions of a part, from the macros of this name."""
    files = {"text/html": "parts.html", "text/markdown": "parts.md"}
    return {
        kind: str(getattr(JINJA.get_template(file).module, name)(*values)) for kind, file in files.items()
    }


def plain(text: object) -> str:
    """Any text, escaped so that it stays text inside Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def unmarked(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or found[2], text)


def for_readers(code: str) -> str:
    """Python without the comments that speak to a formatter or a checker."""
    return re.sub(rf"(?m)^ *{_FOR_TOOLS}\n?| +{_FOR_TOOLS}", "", code)


def repository() -> str:
    """The book's repository on GitHub, as owner/name; empty if it is not known."""
    if not re.fullmatch(r"([\w-]+/[\w.-]+)?", given := os.environ.get("LOSSBOOK_REPOSITORY", "")):
        raise ValueError(f"LOSSBOOK_REPOSITORY must read owner/name, but it is {given!r}.")
    return given


def published(chapter: str, place: str) -> str:
    """The address in the published book of a place that a chapter links to; empty if it is not known."""
    if not repository():
        return ""
    page = "https://{}.github.io/{}/notebooks/{}.html".format(*repository().split("/"), chapter)
    place = re.sub(r"^(?=#lossbook\.)", "../../book/api.md", place)
    return urljoin(page, re.sub(r"\.(md|ipynb)\b", ".html", place))


def relinked(bundle: Bundle, address: Callable[[str], str]) -> Bundle:
    """Lead each link within the book to `address(place)`. Where that is empty, only its words remain."""

    def moved(link: re.Match[str]) -> str:
        words, place = link["words"], address(link["place"])
        return _LINKS[link.re.pattern].format(words=words, place=place) if place else words

    texts = {kind: bundle[kind] for kind in ("text/html", "text/markdown") if kind in bundle}
    for pattern in _LINKS:
        texts = {kind: re.sub(pattern, moved, text) for kind, text in texts.items()}
    return bundle | texts


def _html(text: str) -> str:
    html = _MARKUP.sub(
        lambda found: f"<code>{found[1]}</code>" if found[1] else f'<a href="{found[3]}">{found[2]}</a>',
        escape(text),
    )
    return Markup(html.replace("$", "<span>$</span>"))  # or MathJax would pair it with the next one


def _markdown(text: str) -> str:
    """On one line. A link to a web page keeps only its words."""
    unlinked = _MARKUP.sub(lambda found: found[2] or found[0], " ".join(text.split()))
    return re.sub(r"(`[^`]+`)|([\\*_<>#&~$%{}\[\]])", lambda found: found[1] or f"\\{found[2]}", unlinked)


#: For parts.html and parts.md, and for the book's pages that describe a build.
JINJA = Environment(
    loader=PackageLoader("lossbook.report", ""),
    autoescape=select_autoescape(default_for_string=False),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
JINJA.filters |= {"plain": plain, "html": _html, "markdown": _markdown}
# A caption's first sentence, or its first few if they are short.
JINJA.filters["opening"] = lambda caption: re.split(r"(?<=.{24}\.) (?=[A-Z])", caption)[0]
