"""What a build consists of: the status page, the index of items, and the closing summary."""

import re

from lossbook.pipeline.chapters import SCORECARD
from lossbook.pipeline.folder import Built
from lossbook.report import provenance
from lossbook.settings import in_book


def fill(template: str, pages: dict[str, Built], command: str) -> str:
    """Render a Jinja template that describes the build, such as book/status.md."""
    from jinja2 import Environment, StrictUndefined

    from lossbook.report.markup import plain

    jinja = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters |= {"plain": plain, "bool": bool}
    jinja.filters["time"] = lambda seconds: f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.1f} min"
    jinja.filters["opening"] = lambda caption: re.split(r"(?<=.{24}\.) (?=[A-Z])", caption)[0]
    # For each page, whether each thing that it shows was taken from the record.
    recorded = {
        name: [bool(run["not_rerun"]) for run in page.manifest["runs"]] for name, page in pages.items()
    }
    recorded[SCORECARD] = [shown for name in in_book() for shown in recorded.get(name, [True])]
    about = {"pages": pages.values(), "recorded": recorded, "command": command, "commit": provenance.commit()}
    return jinja.from_string(template).render(about)


def summary(pages: dict[str, Built]) -> list[str]:
    """What a user should know about the book that was just built."""
    reasons: dict[str, list[str]] = {}
    for name, page in pages.items():
        for reason in dict.fromkeys(run["not_rerun"] for run in page.manifest["runs"] if run["not_rerun"]):
            reasons.setdefault(reason, []).append(name)
    lines = [f"Recorded, not rerun: {', '.join(names)}. {reason}" for reason, names in reasons.items()]
    if names := unusual(pages):
        lines.append(f"Not the default run of the present sources: {', '.join(names)}.")
    if names := [name for name, page in pages.items() if page.outdated]:
        lines.append(f"The recorded run is outdated for {', '.join(names)}.")
    return lines


def unusual(pages: dict[str, Built]) -> list[str]:
    """The pages from a smoke run, from other parameters, or from sources that have since changed."""
    return [name for name, page in pages.items() if page.stale or not page.manifest["default"]]
