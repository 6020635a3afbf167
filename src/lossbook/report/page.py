"""What a notebook shows and leaves behind: its answer, runs, figures, tables and claims."""

import base64
import inspect
import io
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from joblib import parallel_config
from matplotlib.figure import Figure

from lossbook.comparison.intervals import Estimate
from lossbook.report import markup, notebooks, store, style
from lossbook.report.fingerprint import Fingerprint
from lossbook.report.markup import part
from lossbook.report.verdicts import REPRODUCED, WORDS, Verdict
from lossbook.settings import RECORDED, Settings, write

_MOST_NAMED = 3  # runs in a notice; the status page lists them all
_ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")


class Page:
    """One chapter. `name` is its notebook's path under notebooks/, such as "viloss/synthetic".

    Where the page is made, it leaves room for the chapter's answer and for one notice on how it was run.
    With `parallel`, its runs spread over the cores that the build has to spare.
    """

    def __init__(self, name: str, *, parallel: bool = False) -> None:
        style.apply()
        self.name, self.settings = name, Settings.current()
        self._by_hand = self.settings.draft == Settings.draft
        self._workers = self.settings.workers if parallel else 1
        self._changed: dict[str, Any] = {}
        self._runs: dict[str, dict[str, Any]] = {}
        self._claims: dict[str, dict[str, Any]] = {}
        self.manifest: dict[str, Any] = {"notebook": name, "parameters": {}, "quotes": {}, "tracked": {}}
        self.manifest |= {"artifacts": [], "items": [], "outdated": []}
        self._show({"text/markdown": ""}, display_id=f"{name} answer")
        self._show({"text/markdown": ""}, display_id=f"{name} notice")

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
        return self._run(name, study, False, "", function, *args, **kwargs)

    def cache(self, name: str, *, study: bool = False, chosen_only: bool = False) -> Callable[..., Any]:
        """The `cache` for `lb.compare`. With `chosen_only`, the record keeps only the chosen fits."""
        return partial(self._run, name, study, chosen_only)

    def say(self, text: str) -> None:
        """Show Markdown prose that quotes the run. Pass a user's text through `markup.plain` first."""
        self._show({"text/markdown": inspect.cleandoc(text)})

    def answer(self, text: str) -> None:
        """The same, but at the top of the page."""
        self._show({"text/markdown": inspect.cleandoc(text)}, display_id=f"{self.name} answer", update=True)

    def quote(self, **texts: object) -> None:
        """Offer results to the book's prose pages, which quote them as {{ key }}."""
        self.manifest["quotes"] |= {key: str(text) for key, text in texts.items()}

    def source(self, function: Callable[..., Any]) -> None:
        """Show a function of the library."""
        self._show({"text/markdown": f"```python\n{markup.for_readers(inspect.getsource(function))}```"})

    def expect(self, holds: Any, statement: str) -> None:
        """Guard a conclusion of the prose. If it is false, the page says so and `lossbook check` fails."""
        if not holds:
            self.manifest["outdated"].append(statement)
            text = f"It says that {statement}; here that is not so."
            self._show(part("notice", "The text differs from this run", text))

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
        png = _saved(figure, format="png", pil_kwargs={"compress_level": 3})  # a third faster, 3% larger
        self._artifact(f"figure-{name}.png", png)
        self._artifact(f"figure-{name}.svg", _saved(figure, format="svg", metadata={"Date": None}))
        plt.close(figure)
        self._show({"image/png": png}, metadata={"image/png": {"alt": alt, "width": 760}})
        self._caption("figure", name, caption, data)

    def table(self, shown: pd.DataFrame, name: int | str, caption: str, *, data: pd.DataFrame) -> None:
        """Show a table of text, where a newline starts a smaller line, and save the numbers behind it."""
        self._caption("table", name, caption, data)
        rows = [list(map(str, row)) for row in shown.itertuples(index=False)]
        self._show(part("table", list(map(str, shown.columns)), rows, WORDS))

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
            picture = _saved(figure, format="webp", dpi=110, pil_kwargs={"method": 0})
            frames.append((base64.b64encode(picture).decode(), values == tuple(start)))
        plt.close(figure)
        self._show(part("sliders", choices, start, frames, alt))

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
            | {"verdict_at_99": verdict.at_99}
        )
        if verdict.seeds is not None:
            evidence += f" Over all cases, {verdict.seeds:.0%} of the single runs went the claim's way."
        parts = {
            "Where in the paper": f"{place[:1].upper()}{place[1:]}.",
            "How we judge it": rule,
            "What we found": evidence,
            "Case by case": verdict.cases,
            "The printed numbers": size,
            "The likely reason": cause,
        }
        self._show(part("claim", key, claim, verdict.word, parts))

    def finish(self) -> None:
        """Write the page's manifest. A build fails if a notebook ends without this."""
        runs, claims = list(self._runs.values()), list(self._claims.values())
        manifest = self.manifest | {"default": not self._unusual(), "runs": runs, "claims": claims}
        write(Path(self.settings.draft, "pages", f"{self.name}.json"), manifest)

    def _run(
        self, title: str, study: bool, chosen_only: bool, rival: str, function: Any, /, *args: Any, **kw: Any
    ) -> Any:
        def compute() -> store.Tables:
            with parallel_config(**{} if self.settings.scheduler else {"n_jobs": self._workers}):
                result = function(*args, **kw)
            return {"rows": result} if isinstance(result, pd.DataFrame) else result

        name = re.sub(r"[^a-z\d]+", "-", f"{title} {rival}".lower()).strip("-")
        tables, about = store.obtain(name, Fingerprint(function, args, sorted(kw.items())), compute, study)
        self._runs[name] = about | {"experiment": title, "chosen_only": chosen_only}
        self._update_notice()
        return tables["rows"] if list(tables) == ["rows"] else tables

    def _unusual(self) -> str:
        """How this run differs from the default one; empty if it does not."""
        if self.settings.profile == "smoke":
            return "This is a smoke run at toy size: its numbers and verdicts mean nothing."
        if self._changed:
            pairs = (f"{key}={value!r}".replace("`", r"\x60") for key, value in self._changed.items())
            return f"This page was rerun with {', '.join(f'`{pair}`' for pair in pairs)}."
        edited = [run for run in self._runs.values() if run["edited"]]
        if edited and (RECORDED / "pages" / f"{self.name}.json").is_file():
            return f"The notebook was edited, which changed {_names(edited)}."
        return ""

    def _update_notice(self) -> None:
        unusual, shown = self._unusual(), [run for run in self._runs.values() if run["not_rerun"]]
        caution = "Numbers and figures follow this run; the conclusions describe the default one."
        text = f"{unusual} {caution}" if unusual else ""
        if shown:
            reasons = " ".join(dict.fromkeys(run["not_rerun"] for run in shown))
            text += f" These results come from a saved run: {_names(shown)}. {reasons}"
        if old := [run for run in shown if run["key"] != run["present_key"] and not unusual]:
            text += f" The library has changed since, so {_names(old)} may be outdated."
        title = "Not the default run" if unusual else "Recorded, not rerun"
        notice = part("notice", title, text.strip()) if text else {"text/markdown": ""}
        self._show(notice, display_id=f"{self.name} notice", update=True)

    def _show(self, bundle: dict[str, Any], **options: Any) -> None:
        """A notebook that is run by hand lies outside the book, so its links lead to the published one."""
        if self._by_hand:
            bundle = markup.relinked(bundle, partial(markup.published, self.name))
        display(bundle, raw=True, **options)

    def _artifact(self, file: str, content: str | bytes) -> None:
        file = f"{self.name.split('/')[0]}/{file}"
        write(Path(self.settings.draft, "artifacts", file), content)
        self.manifest["artifacts"].append(file)

    def _caption(self, kind: str, name: int | str, caption: str, data: pd.DataFrame) -> None:
        stem, label = f"{kind}-{name}", ""
        self._artifact(f"{stem}.csv", data.to_csv(index=False, float_format="%.6g"))
        if isinstance(name, int):
            item = f"Figure {name}" if kind == "figure" else f"Table {_ROMAN[name - 1]}"
            label = f"{item} of the paper, {'redrawn' if kind == 'figure' else 'recomputed'}."
            entry = {"kind": kind, "number": name, "label": item, "caption": markup.unmarked(caption)}
            self.manifest["items"].append(entry)
        self._show(part("caption", stem, label, caption))
        if not self._by_hand:
            self._show(part("sources", self.name, stem, kind == "figure"), metadata={"book_only": True})


def _saved(figure: Figure, **options: Any) -> bytes:
    """Lay a figure out for its first picture only. Left to itself, matplotlib draws twice for each one."""
    figure.set_dpi(options.get("dpi", plt.rcParams["savefig.dpi"]))
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with plt.rc_context({"figure.constrained_layout.use": False, "figure.autolayout": False}):
        figure.set_layout_engine(None)
        figure.savefig(picture := io.BytesIO(), **options)
    return picture.getvalue()


def _names(runs: Sequence[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(f"“{run['experiment']}”" for run in runs))
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
