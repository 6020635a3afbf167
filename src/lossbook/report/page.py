"""What a notebook shows and leaves behind: notices, figures, tables, numbers for its prose, and claims."""

import json
import re
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from lossbook.experiments.store import Run, recorded_parameters
from lossbook.report import style
from lossbook.report.intervals import Estimate
from lossbook.report.verdicts import REPRODUCED, Verdict
from lossbook.settings import Settings

_ROMAN = ("I", "II", "III", "IV", "V", "VI")
_MARKUP = re.compile(r"`([^`]+)`|\[([^\]\[]+)\]\(((?!//)[\w./-]+\.html(?:#[\w-]+)?)\)")
_GLUE = "application/papermill.record/"


class Page:
    """One chapter. `name` is its notebook's path under notebooks/, such as "viloss/synthetic".

    Files go to `<out>/artifacts/<folder of the notebook>/`; `finish` lists them in `<out>/pages/<name>.json`.
    """

    def __init__(self, name: str) -> None:
        style.apply()
        self.name, self.folder = name, name.split("/")[0]
        self.settings = Settings.current()
        self.out = Path(self.settings.out)
        self.manifest: dict[str, Any] = {
            "notebook": name,
            "default": self.settings.profile == "paper" and not self.settings.overrides,
            "runs": [],
            "artifacts": [],
            "items": [],
            "claims": [],
            "tracked": {},
            "outdated": [],
        }
        if self.settings.profile == "smoke":
            self._outside_default("This is a smoke run at toy size: its numbers and verdicts mean nothing.")
        if self.settings.overrides:
            self._outside_default(f"This page was rerun with {_listed(self.settings.overrides)}.")

    def use(self, run: Run) -> Run:
        """Declare that the page shows `run`, and tell the reader if it is not a fresh default one."""
        this_build = {"folder": run.folder.name, "not_rerun": run.not_rerun, "needs": run.needs}
        self.manifest["runs"].append({"name": run.name} | this_build | run.about)
        if run.not_rerun:
            _notice(
                "Recorded, not rerun",
                f"The experiment `{run.name}` shows the run of commit {run.about['commit']} "
                f"({_listed(run.parameters) or 'no parameters'}). {run.not_rerun}",
            )
        elif self.manifest["default"] and recorded_parameters(run.name) not in (None, run.parameters):
            self._outside_default(f"The experiment `{run.name}` was run with {_listed(run.parameters)}.")
        return run

    def say(self, **values: Any) -> None:
        """Glue values for the prose, which quotes them as {glue:text}`key` or {glue:text}`key:.2f`."""
        for key, value in values.items():
            text = repr(value.item() if isinstance(value, np.generic) else value)
            metadata = {"scrapbook": {"name": key, "mime_prefix": _GLUE}}
            display({f"{_GLUE}text/plain": text}, raw=True, metadata=metadata)

    def expect(self, holds: Any, statement: str) -> None:
        """Guard a conclusion of the prose. If it is false, the page says so and `lossbook check` fails."""
        if not holds:
            self.manifest["outdated"].append(statement)
            _notice("The text differs from this run", f"The text says that {statement}; here that is not so.")

    def track(self, key: str, value: Estimate | float, tolerance: float = 0.0) -> None:
        """Have `lossbook check` hold a number to its recorded value.

        An estimate may move by half its 95% interval or by 2%, or by `tolerance` if that is more.
        """
        if isinstance(value, Estimate):
            low, high = value.interval()
            tolerance = max(tolerance, (high - low) / 2, 0.02 * abs(value.value))
            value = value.value
        self.manifest["tracked"][key] = {"value": float(value), "tolerance": float(tolerance)}

    def figure(self, figure: Figure, name: int | str, caption: str, *, alt: str, data: pd.DataFrame) -> None:
        """Save and show a figure. `name` is the paper's number or a slug; `data` is what is plotted."""
        stem = f"figure-{name}"
        png = self._artifact(f"{stem}.png")
        figure.savefig(png)
        figure.savefig(self._artifact(f"{stem}.svg"), metadata={"Date": None})
        plt.close(figure)
        data.to_csv(self._artifact(f"{stem}.csv"), index=False, float_format="%.6g")
        display({"image/png": png.read_bytes()}, raw=True, metadata={"image/png": {"alt": alt}})
        self._caption("figure", name, caption, {"SVG": f"{stem}.svg", "data": f"{stem}.csv"})

    def table(
        self, shown: pd.DataFrame, name: int | str, caption: str, *, data: pd.DataFrame | None = None
    ) -> None:
        """Show a table of text (a newline starts a smaller line), and save `data`, or else the cells."""
        stem = f"table-{name}"
        (shown if data is None else data).to_csv(
            self._artifact(f"{stem}.csv"), index=False, float_format="%.6g"
        )
        self._caption("table", name, caption, {"data": f"{stem}.csv"})
        header, rows = [str(column) for column in shown.columns], shown.astype(str).to_numpy().tolist()
        head = "".join(f"<th>{_cell(cell)}</th>" for cell in header)
        body = "".join("<tr>" + "".join(map(_data_cell, row)) + "</tr>" for row in rows)
        lines = [list(map(_markdown_cell, line)) for line in (header, *rows)]
        lines.insert(1, ["---"] * len(header))
        _show(
            f'<div class="lb-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>',
            "\n".join("| " + " | ".join(line) + " |" for line in lines),
        )

    def interactive(self, figure: Any) -> None:
        """Show a plotly figure. Put a static twin beside it: print and PDF show only that."""
        figure.update_layout(template="simple_white", autosize=True, font_size=13)
        self.manifest["interactive"] = count = self.manifest.get("interactive", 0) + 1
        options = {"responsive": True, "displayModeBar": False}
        html = figure.to_html(
            options, auto_play=False, include_plotlyjs=False, full_html=False, div_id=f"interactive-{count}"
        )
        bundle = {
            "application/vnd.plotly.v1+json": json.loads(figure.to_json()),
            "text/html": f'<div class="lb-interactive">{html}</div>',
            "text/markdown": "*The web edition has an interactive figure here.*",
        }
        display(bundle, raw=True)

    def claim(
        self,
        key: str,
        claim: str,
        verdict: Verdict,
        *,
        paper: str,
        place: str,
        rule: str,
        evidence: str,
        size: str = "",
        cause: str = "",
    ) -> None:
        """Show a paper's claim with its verdict, and enter it in the scorecard.

        `size` compares the printed numbers with ours. `cause` explains a verdict other than "reproduced" and
        names the experiment that tests the explanation.
        """
        cause = "" if verdict.word == REPRODUCED else cause
        self.manifest["claims"].append(
            {"paper": paper, "key": key, "claim": claim, "place": place, "verdict": verdict.word}
            | {"clear": verdict.clear, "seeds": verdict.seeds, "rule": rule, "evidence": evidence}
            | {"size": size, "cause": cause, "notebook": self.name}
        )
        seeds = "" if verdict.seeds is None else f" Seeds on the claim's side: {verdict.seeds:.0%}."
        parts = {"Rule": rule, "Evidence": evidence + seeds, "Size": size, "Cause": cause}
        parts = {title: text for title, text in parts.items() if text}
        _show(
            f'<div class="lb-claim" id="claim-{key}"><p>{_badge(verdict.word)} '
            f"<strong>{_inline(claim)}</strong> ({_inline(place)})</p>"
            + "".join(f"<p><em>{title}.</em> {_inline(text)}</p>" for title, text in parts.items())
            + "</div>",
            f"**{verdict.word.capitalize()}: {_markdown(claim)}** ({_markdown(place)}) "
            + " ".join(f"*{title}.* {_markdown(text)}" for title, text in parts.items()),
        )

    def finish(self) -> None:
        """Write the page's manifest. A build fails if a notebook ends without this."""
        path = self.out / "pages" / f"{self.name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.manifest, indent=1) + "\n")

    def _outside_default(self, how: str) -> None:
        self.manifest["default"] = False
        _notice(
            "Not the default run",
            f"{how} Numbers and figures follow this run; the text describes the default run.",
        )

    def _artifact(self, file: str) -> Path:
        path = self.out / "artifacts" / self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        self.manifest["artifacts"].append(f"{self.folder}/{file}")
        return path

    def _caption(self, kind: str, name: int | str, caption: str, files: dict[str, str]) -> None:
        label = ""
        if isinstance(name, int):
            item = f"Figure {name}" if kind == "figure" else f"Table {_ROMAN[name - 1]}"
            label, plain = f"{item} of the paper.", _MARKUP.sub(lambda found: found[1] or found[2], caption)
            self.manifest["items"].append({"kind": kind, "number": name, "label": item, "caption": plain})
        links = {text: f"../../artifacts/{self.folder}/{file}" for text, file in files.items()}
        links["notebook"] = f"../../downloads/{self.name}.ipynb"
        sources = " · ".join(f'<a href="{href}">{text}</a>' for text, href in links.items())
        _show(
            f'<p class="lb-caption" id="{kind}-{name}"><strong>{label}</strong> {_inline(caption)} '
            f'<span class="lb-sources">{sources} · <code>lossbook build {self.name}</code></span></p>',
            f"**{label}** {_markdown(caption)}" if label else _markdown(caption),
        )


def _show(html: str, markdown: str) -> None:
    """The web edition and JupyterLab take the HTML, and the PDF takes the Markdown."""
    display({"text/html": html, "text/markdown": markdown}, raw=True)


def _notice(title: str, text: str) -> None:
    html = f'<p class="lb-notice" role="note"><strong>{title}.</strong> {_inline(text)}</p>'
    _show(html, f"**{title}.** {_markdown(text)}")


def _inline(text: str) -> str:
    """Plain text as HTML; only `code` and [links](target) mean anything."""
    return _MARKUP.sub(
        lambda found: f"<code>{found[1]}</code>" if found[1] else f'<a href="{found[3]}">{found[2]}</a>',
        escape(text),
    )


def _markdown(text: str) -> str:
    """The same text for the PDF, on one line. A link to a web page keeps only its words."""
    unlinked = _MARKUP.sub(lambda found: found[2] or found[0], " ".join(text.split()))
    return re.sub(r"(`[^`]+`)|([\\*_<>#&~\[\]])", lambda found: found[1] or f"\\{found[2]}", unlinked)


def _markdown_cell(text: str) -> str:
    return "<br>".join(map(_markdown, text.strip().split("\n"))).replace("|", r"\|")


def _badge(word: str) -> str:
    return f'<span class="lb-verdict lb-{word.replace(" ", "-")}">{word}</span>'


def _cell(text: str) -> str:
    first, *rest = text.split("\n")
    is_verdict = first in ("reproduced", "partly", "not reproduced", "inconclusive")
    return (_badge(first) if is_verdict else _inline(first)) + "".join(
        f"<small>{_inline(line)}</small>" for line in rest
    )


def _data_cell(text: str) -> str:
    """A number stays on one line with its interval, and a sentence gets room to wrap."""
    width = max(map(len, text.split("\n")))
    return f'<td class="lb-{"short" if width <= 26 else "long"}">{_cell(text)}</td>'


def _listed(parameters: dict[str, Any]) -> str:
    given = {name: value for name, value in parameters.items() if value not in (None, {})}
    pairs = (f"{name}={value!r}".replace("`", r"\x60") for name, value in given.items())
    return ", ".join(f"`{pair}`" for pair in pairs)
