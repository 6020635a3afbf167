"""What a notebook shows and leaves behind: its answer, runs, figures, tables and claims."""

import inspect
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from lossbook.comparison.intervals import Estimate
from lossbook.report import markup, notebooks, store, style
from lossbook.report.fingerprint import Fingerprint
from lossbook.report.verdicts import REPRODUCED, Verdict
from lossbook.settings import RECORDED, Settings

_ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")


class Page:
    """One chapter. `name` is its notebook's path under notebooks/, such as "viloss/synthetic".

    Where the page is made, it leaves room for the chapter's answer and for one notice on how it was run.
    """

    def __init__(self, name: str) -> None:
        style.apply()
        self.name, self.folder, self.settings = name, name.split("/")[0], Settings.current()
        self._changed: dict[str, Any] = {}
        self._runs: dict[str, dict[str, Any]] = {}
        self._claims: dict[str, dict[str, Any]] = {}
        self.manifest: dict[str, Any] = {"notebook": name, "parameters": {}, "quotes": {}, "tracked": {}}
        self.manifest |= {"artifacts": [], "items": [], "outdated": []}
        self._answer, self._notice = (display({"text/markdown": ""}, raw=True, display_id=True) for _ in "12")

    def parameters(self, values: dict[str, Any]) -> None:
        """Check the parameters among a notebook's `globals()`, and read those that came as text."""
        path = notebooks.source(self.name)
        defaults = notebooks.parameters(path)[0] if path.is_file() else {}
        given = {key: notebooks.checked(key, values[key], defaults[key]) for key in defaults if key in values}
        values.update(given)
        self.manifest["parameters"] = given
        self._changed = {key: value for key, value in given.items() if value != defaults[key]}
        self._update_notice()

    def run(
        self, name: str, function: Callable[..., Any], /, *args: Any, study: bool = False, **kwargs: Any
    ) -> Any:
        """Return `function(*args, **kwargs)`, a frame or a dictionary of frames, through the cache.

        `name` is the run's name in the record. A `study` is long, and as recorded unless it is asked for.
        """
        return self._run(name, name, function, args, kwargs, study, chosen_only=False)

    def cache(self, name: str, *, study: bool = False, chosen_only: bool = False) -> Callable[..., Any]:
        """The `cache` for `lb.compare`. With `chosen_only`, the record keeps only the chosen fits."""
        return lambda part, function, *args: self._run(
            name, f"{name} {part}", function, args, {}, study, chosen_only
        )

    def say(self, text: str) -> None:
        """Show Markdown prose that quotes the run. Pass a user's text through `markup.plain` first."""
        display({"text/markdown": inspect.cleandoc(text)}, raw=True)

    def answer(self, text: str) -> None:
        """The same, but at the top of the page."""
        self._update(self._answer, {"text/markdown": inspect.cleandoc(text)})

    def quote(self, **texts: object) -> None:
        """Offer results to the book's prose pages, which quote them as {{ key }}."""
        self.manifest["quotes"] |= {key: str(text) for key, text in texts.items()}

    def source(self, function: Callable[..., Any]) -> None:
        """Show a function of the library."""
        display({"text/markdown": f"```python\n{inspect.getsource(function)}```"}, raw=True)

    def expect(self, holds: Any, statement: str) -> None:
        """Guard a conclusion of the prose. If it is false, the page says so and `lossbook check` fails."""
        if not holds:
            self.manifest["outdated"].append(statement)
            _show(
                markup.notice(
                    "The text differs from this run", f"It says that {statement}; here that is not so."
                )
            )

    def track(self, key: str, value: Estimate | float, tolerance: float = 0.0) -> None:
        """Have `lossbook check` hold a number to its recorded value.

        An estimate may move by half its 95% interval or by 2%, or by `tolerance` if that is more.
        """
        if isinstance(value, Estimate):
            value, low, high = value.spread()
            tolerance = max(tolerance, (high - low) / 2, 0.02 * abs(value))
        self.manifest["tracked"][key] = {"value": float(value), "tolerance": float(tolerance)}

    def figure(self, figure: Figure, name: int | str, caption: str, *, alt: str, data: pd.DataFrame) -> None:
        """Save and show a figure. `name` is the paper's number or a slug; `data` is what is plotted."""
        png = self._artifact(f"figure-{name}.png")
        figure.savefig(png)
        figure.set_layout_engine("none")  # laying it out again would take as long as drawing it
        figure.savefig(self._artifact(f"figure-{name}.svg"), metadata={"Date": None})
        plt.close(figure)
        display({"image/png": png.read_bytes()}, raw=True, metadata={"image/png": {"alt": alt, "width": 760}})
        self._caption("figure", name, caption, data)

    def table(self, shown: pd.DataFrame, name: int | str, caption: str, *, data: pd.DataFrame) -> None:
        """Show a table of text, where a newline starts a smaller line, and save the numbers behind it."""
        self._caption("table", name, caption, data)
        _show(markup.table(shown))

    def sliders(
        self,
        figure: Figure,
        draw: Callable[..., Any],
        choices: Mapping[str, Sequence[Any]],
        start: Sequence[Any],
        alt: str,
    ) -> None:
        """Show a slider for each of `choices`. `draw(*values)` updates `figure` for each combination."""
        frames = []
        for values in product(*choices.values()):
            draw(*values)
            figure.savefig(picture := io.BytesIO(), format="webp", dpi=110, pil_kwargs={"method": 0})
            figure.set_layout_engine("none")  # so that the axes stay in place from one picture to the next
            frames.append((picture.getvalue(), values == tuple(start)))
        plt.close(figure)
        firsts = [list(values).index(first) for values, first in zip(choices.values(), start, strict=True)]
        _show(
            markup.sliders(
                {name: list(map(str, values)) for name, values in choices.items()}, firsts, frames, alt
            )
        )

    def claim(
        self, key: str, claim: str, verdict: Verdict, *, paper: str, place: str, rule: str, evidence: str,
        size: str = "", cause: str = "", main: bool = False,
    ) -> None:  # fmt: skip
        """Show a paper's claim with its verdict, and enter it in the scorecard, where `main` ones lead.

        `size` compares the printed numbers with ours. `cause` explains a verdict other than "reproduced".
        """
        cause = "" if verdict.word == REPRODUCED else cause
        self._claims[key] = (
            {"paper": paper, "key": key, "claim": claim, "place": place, "verdict": verdict.word}
            | {"clear": verdict.clear, "seeds": verdict.seeds, "rule": rule, "evidence": evidence}
            | {"size": size, "cause": cause, "notebook": self.name, "main": main, "cases": verdict.cases}
        )
        seeds = "" if verdict.seeds is None else f" Seeds on the claim's side: {verdict.seeds:.0%}."
        parts = {
            "In the paper": f"{place[:1].upper()}{place[1:]}.",
            "Rule": rule,
            "Evidence": evidence + seeds,
        }
        _show(
            markup.claim(
                key, claim, verdict.word, parts | {"Cases": verdict.cases, "Size": size, "Cause": cause}
            )
        )

    def finish(self) -> None:
        """Write the page's manifest. A build fails if a notebook ends without this."""
        path = Path(self.settings.draft, "pages", f"{self.name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        rest = {
            "default": not self._unusual(),
            "runs": [*self._runs.values()],
            "claims": [*self._claims.values()],
        }
        path.write_text(json.dumps(self.manifest | rest, indent=1) + "\n")

    def _run(
        self,
        experiment: str,
        label: str,
        function: Any,
        args: Any,
        kwargs: Any,
        study: bool,
        chosen_only: bool,
    ) -> Any:
        def compute() -> store.Tables:
            result = function(*args, **kwargs)
            return {"rows": result} if isinstance(result, pd.DataFrame) else result

        name = re.sub(r"[^a-z\d]+", "-", label.lower()).strip("-")
        call = Fingerprint(function, args, sorted(kwargs.items()))
        run = store.obtain(name, call, compute, study=study)
        self._runs[name] = run.about | {
            "name": name,
            "experiment": experiment,
            "folder": run.folder.name,
            "not_rerun": run.not_rerun,
            "study": study,
            "chosen_only": chosen_only,
            "present_key": call.key,
            "needs": {"files": sorted(call.files), "packages": sorted(call.packages)},
        }
        self._update_notice()
        return run.tables["rows"] if list(run.tables) == ["rows"] else run.tables

    def _unusual(self) -> str:
        """How this run differs from the default one; empty if it does not."""
        if self.settings.profile == "smoke":
            return "This is a smoke run at toy size: its numbers and verdicts mean nothing."
        if self._changed:
            pairs = (f"{key}={value!r}".replace("`", r"\x60") for key, value in self._changed.items())
            return f"This page was rerun with {', '.join(f'`{pair}`' for pair in pairs)}."
        edited = [run for name, run in self._runs.items() if store.recorded(name).get("own") != run["own"]]
        if edited and (RECORDED / "pages" / f"{self.name}.json").is_file():
            return f"The notebook was edited, which changed {_names(edited)}."
        return ""

    def _update_notice(self) -> None:
        shown = [run for run in self._runs.values() if run["not_rerun"]]
        parts = []
        if unusual := self._unusual():
            parts.append(
                f"{unusual} Numbers and figures follow this run; the conclusions describe the default one."
            )
        if shown:
            reasons = " ".join(dict.fromkeys(run["not_rerun"] for run in shown))
            parts.append(f"This page shows the recorded run of {_names(shown)}. {reasons}")
        if old := [run for run in shown if run["key"] != run["present_key"] and not unusual]:
            parts.append(f"The library has changed since, so {_names(old)} may be outdated.")
        title = "Not the default run" if unusual else "Recorded, not rerun"
        self._update(self._notice, markup.notice(title, " ".join(parts)) if parts else {"text/markdown": ""})

    @staticmethod
    def _update(place: Any, bundle: markup.Bundle) -> None:
        if place is not None:  # outside Jupyter there is nowhere to draw
            place.update(bundle, raw=True)

    def _artifact(self, file: str) -> Path:
        path = Path(self.settings.draft, "artifacts", self.folder, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.manifest["artifacts"].append(f"{self.folder}/{file}")
        return path

    def _caption(self, kind: str, name: int | str, caption: str, data: pd.DataFrame) -> None:
        stem, label = f"{kind}-{name}", ""
        data.to_csv(self._artifact(f"{stem}.csv"), index=False, float_format="%.6g")
        if isinstance(name, int):
            item = f"Figure {name}" if kind == "figure" else f"Table {_ROMAN[name - 1]}"
            label = f"{item} of the paper."
            self.manifest["items"].append(
                {"kind": kind, "number": name, "label": item, "caption": markup.unmarked(caption)}
            )
        _show(markup.caption(stem, label, caption))
        files = {"SVG": "svg", "data": "csv"} if kind == "figure" else {"data": "csv"}
        links = {text: f"../../artifacts/{self.folder}/{stem}.{ending}" for text, ending in files.items()}
        links["notebook"] = f"../../downloads/{self.name}.ipynb"
        if self.settings.draft != Settings.draft:  # these links lead somewhere only in a built book
            display(
                markup.sources(links, f"lossbook build {self.name}"), raw=True, metadata={"book_only": True}
            )


def _show(bundle: markup.Bundle) -> None:
    display(bundle, raw=True)


def _names(runs: Sequence[dict[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(f"“{run['experiment']}”" for run in runs))
