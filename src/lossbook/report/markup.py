"""The parts of a page, each as HTML for the web and JupyterLab, and as Markdown for the PDF.

In their text only `code` and [links](page.html#anchor) mean anything, so a user's words stay words.
"""

import base64
import re
from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from lossbook.report.verdicts import WORDS

Bundle = dict[str, str]
_MARKUP = re.compile(r"`([^`]+)`|\[([^\]\[]+)\]\(((?!//)[\w./-]+\.html(?:#[\w-]+)?)\)")
# Show the picture that the sliders point to, and put each slider's value in words.
_SWITCH = (
    "let frame = 0;"
    "for (const slider of this.querySelectorAll('input')) {"
    "frame = frame * (+slider.max + 1) + +slider.value;"
    "slider.ariaValueText = slider.nextSibling.value = slider.dataset.values.split('|')[slider.value] }"
    "this.querySelectorAll('img').forEach((image, index) => image.hidden = index != frame)"
)


def plain(text: object) -> str:
    """Any text, escaped so that it stays text inside Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def unmarked(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or found[2], text)


def notice(title: str, text: str) -> Bundle:
    html = f'<p class="lb-notice" role="note"><strong>{title}.</strong> {_html(text)}</p>'
    return _bundle(html, f"**{title}.** {_markdown(text)}")


def caption(anchor: str, label: str, text: str) -> Bundle:
    html = f'<p class="lb-caption" id="{anchor}"><strong>{label}</strong> {_html(text)}</p>'
    return _bundle(html, f"**{label}** " * bool(label) + _markdown(text))


def sources(links: Mapping[str, str], command: str) -> Bundle:
    anchors = " · ".join(f'<a href="{href}">{text}</a>' for text, href in links.items())
    return _bundle(f'<p class="lb-sources">{anchors} · <code>{command}</code></p>', "")


def table(shown: pd.DataFrame) -> Bundle:
    """A newline in a cell starts a smaller line."""
    header, rows = list(map(str, shown.columns)), [list(map(str, row)) for row in shown.itertuples(False)]
    head = "".join(f"<th>{_cell(cell)}</th>" for cell in header)
    body = "".join("<tr>" + "".join(map(_data_cell, row)) + "</tr>" for row in rows)
    lines = [list(map(_markdown_cell, line)) for line in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return _bundle(
        f'<div class="lb-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>',
        "\n".join("| " + " | ".join(line) + " |" for line in lines),
    )


def claim(key: str, words: str, verdict: str, parts: Mapping[str, str]) -> Bundle:
    """One line with its verdict. The parts are folded beneath it."""
    parts = {title: text for title, text in parts.items() if text}
    return _bundle(
        f'<details class="lb-claim" id="claim-{key}"><summary>{_badge(verdict)} {_html(words)}</summary>'
        + "".join(f"<p><em>{title}.</em> {_html(text)}</p>" for title, text in parts.items())
        + "</details>",
        f"**{verdict.capitalize()}: {_markdown(words)}** "
        + " ".join(f"*{title}.* {_markdown(text)}" for title, text in parts.items()),
    )


def sliders(
    choices: Mapping[str, Sequence[str]], start: Sequence[int], frames: Sequence[tuple[bytes, bool]], alt: str
) -> Bundle:
    """Native sliders over pictures drawn in advance. Each frame comes with whether it shows at first."""
    controls = "".join(
        f'<label>{escape(label)} <input type="range" min="0" max="{len(values) - 1}" value="{first}" '
        f'autocomplete="off" aria-label="{escape(label)}" aria-valuetext="{escape(values[first])}" '
        f'data-values="{escape("|".join(values))}"><output>{escape(values[first])}</output></label> '
        for (label, values), first in zip(choices.items(), start, strict=True)
    )
    pictures = "".join(
        f'<img alt="{escape(alt)}" src="data:image/webp;base64,{base64.b64encode(frame).decode()}"'
        f"{'' if shown else ' hidden'}>"
        for frame, shown in frames
    )
    html = f'<div class="lb-interactive" oninput="{_SWITCH}">{controls}<div>{pictures}</div></div>'
    return _bundle(html, "*The web edition has an interactive figure here.*")


def _bundle(html: str, markdown: str) -> Bundle:
    return {"text/html": html, "text/markdown": markdown}


def _html(text: str) -> str:
    return _MARKUP.sub(
        lambda found: f"<code>{found[1]}</code>" if found[1] else f'<a href="{found[3]}">{found[2]}</a>',
        escape(text),
    ).replace("$", "<span>$</span>")  # or MathJax would pair it with the next one


def _markdown(text: str) -> str:
    """On one line. A link to a web page keeps only its words."""
    unlinked = _MARKUP.sub(lambda found: found[2] or found[0], " ".join(text.split()))
    return re.sub(r"(`[^`]+`)|([\\*_<>#&~$%{}\[\]])", lambda found: found[1] or f"\\{found[2]}", unlinked)


def _markdown_cell(text: str) -> str:
    return "<br>".join(map(_markdown, text.strip().split("\n"))).replace("|", r"\|")


def _badge(word: str) -> str:
    return f'<strong class="lb-verdict lb-{word.replace(" ", "-")}">{word}</strong>'


def _cell(text: str) -> str:
    first, *rest = text.split("\n")
    smaller = "".join(f"<div><small>{_html(line)}</small></div>" for line in rest)
    return (_badge(first) if first in WORDS else _html(first)) + smaller


def _data_cell(text: str) -> str:
    """A number stays on one line with its interval, and a sentence gets room to wrap."""
    width = max(map(len, text.split("\n")))
    return f'<td class="lb-{"short" if width <= 26 else "long"}">{_cell(text)}</td>'
