"""What a build consists of: the status page, the index of items, and the closing summary."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from lossbook.pipeline.folder import Built


def status(pages: dict[str, Built]) -> str:
    """The body of book/status.md."""
    runs = {run["folder"]: run for page in pages.values() for run in page.manifest["runs"]}.values()
    chapters = [
        [f"{{doc}}`/notebooks/{name}`", _text(_state(page)), _text(page.stamp["commit"]), _time(page.stamp)]
        for name, page in pages.items()
    ]
    experiments = [
        [
            _text(run["name"]),
            "recorded" if run["not_rerun"] else "rerun",
            _seeds(run),
            _text(run["commit"]),
            run["date"],
            _time(run),
        ]
        for run in runs
    ]
    machines = {
        (where, about["hardware"], ", ".join(map(" ".join, about["versions"].items()))): None
        for where, about in [
            *(("This build", page.stamp) for page in pages.values()),
            *(("Recorded runs", run) for run in runs if run["not_rerun"]),
        ]
    }
    data = {
        file: f"`{sha256[:32]}`<br>`{sha256[32:]}`" for run in runs for file, sha256 in run["data"].items()
    }
    fresh = [run for run in runs if not run["not_rerun"]]
    total = _time({"seconds": sum(run["seconds"] for run in fresh)})
    return "\n".join(
        [
            f"{len(fresh)} of this book's {len(runs)} experiments were rerun, which took {total} in all.\n",
            _table("Pages", ["Page", "State", "Commit", "Last build"], chapters),
            _table("Experiments", ["Experiment", "State", "Seeds", "Commit", "Date", "Time"], experiments),
            _table("Machines", ["For", "Hardware", "Versions"], [list(map(_text, row)) for row in machines]),
            _table("Data", ["File", "SHA-256"], [[_text(file), data[file]] for file in sorted(data)]),
        ]
    )


def items(pages: dict[str, Built]) -> str:
    """The body of book/items.md: the papers' figures and tables, each with its page and files."""
    rows: dict[str, list[list[str]]] = {"viloss": [], "branches": []}
    shown = [(name, item) for name, page in pages.items() for item in page.manifest["items"]]
    for name, item in sorted(shown, key=lambda pair: (pair[1]["kind"], pair[1]["number"])):
        paper, stem = name.split("/")[0], f"{item['kind']}-{item['number']}"
        kinds = ("svg", "png", "csv") if item["kind"] == "figure" else ("csv",)
        label = item["label"].replace(" ", "\N{NO-BREAK SPACE}")
        opening = re.split(r"(?<=.{24}\.) (?=[A-Z])", item["caption"])[0]  # a sentence, or two short ones
        files = " · ".join(f'<a href="../artifacts/{paper}/{stem}.{kind}">{kind}</a>' for kind in kinds)
        link = f'<a href="../notebooks/{name}.html#{stem}">{label}</a>'
        rows.setdefault(paper, []).append([link, f"{_text(opening)}<br>`{name}` · {files}"])
    return "\n".join(_table(paper, ["Item", "Caption, notebook and files"], rows[paper]) for paper in rows)


def summary(pages: dict[str, Built]) -> list[str]:
    """What a user should know about the book that was just built."""
    reasons: dict[str, list[str]] = {}
    for name, page in pages.items():
        for reason in dict.fromkeys(run["not_rerun"] for run in page.manifest["runs"] if run["not_rerun"]):
            reasons.setdefault(reason, []).append(name)
    lines = [f"Recorded, not rerun: {', '.join(names)}. {reason}" for reason, names in reasons.items()]
    if names := unusual(pages):
        lines.append(f"Not the default run of the present sources: {', '.join(names)}.")
    return lines


def unusual(pages: dict[str, Built]) -> list[str]:
    """The pages from a smoke run, from other parameters, or from sources that have since changed."""
    return [name for name, page in pages.items() if page.stale or not page.manifest["default"]]


def _state(page: Built) -> str:
    options, runs = page.stamp["options"], page.manifest["runs"]
    recorded = sum(bool(run["not_rerun"]) for run in runs)
    notes = ["rerun" if not recorded else "recorded" if recorded == len(runs) else "partly recorded"]
    notes += ["toy size"] * (options["profile"] == "smoke")
    notes += [f"{key} = {value!r}" for key, value in options["overrides"].items()]
    return ", ".join(notes + ["sources edited since"] * page.stale)


def _seeds(run: dict[str, Any]) -> str:
    return _text(", ".join(str(value) for key, value in run["parameters"].items() if "seed" in key) or "–")


def _time(about: dict[str, Any]) -> str:
    return f"{about['seconds']:.0f} s" if about["seconds"] < 100 else f"{about['seconds'] / 60:.1f} min"


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [f"| {' | '.join(row)} |\n" for row in rows]
    return (
        f"## {title}\n\n| {' | '.join(header)} |\n{'| --- ' * len(header)}|\n{''.join(body)}" if body else ""
    )


def _text(text: str) -> str:
    """Escape ASCII punctuation, which is all that Markdown gives a meaning to."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
