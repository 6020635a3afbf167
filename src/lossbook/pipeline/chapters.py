"""The book's notebooks: their names, their parameters, and the best order to run them in."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from lossbook.pipeline import Failure, refusing
from lossbook.report.notebooks import checked, parameters, source
from lossbook.settings import RECORDED, ROOT, in_book, read_json

#: This chapter sums up the others, so it runs after them.
SCORECARD = "beyond/scorecard"
Notebooks = Annotated[
    list[str] | None,
    Argument(metavar="NOTEBOOK", help="Such as viloss/synthetic, or a folder. Default: all."),
]


def select(requests: Sequence[str]) -> list[str]:
    """The chapters meant by names, file paths, folders ("viloss") or last parts ("errata"); all if none."""
    known = sorted(f"{path.parent.name}/{path.stem}" for path in ROOT.glob("notebooks/*/*.py"))
    names = []
    for request in requests or in_book():
        wanted = Path(request).as_posix().removesuffix(".py").rpartition("notebooks/")[2]
        if not (found := [name for name in known if wanted in (name, *name.split("/"))]):
            raise Failure(f"There is no notebook {request!r}.{_choices(wanted, known)}")
        names += found
    return list(dict.fromkeys(names))


def with_borrowed(name: str) -> list[Path]:
    """A chapter's file, and those of the chapters that it borrows from, however indirectly."""
    files = [source(name)]
    for file in files:
        text = file.read_text("utf-8") if file.exists() else ""
        lenders = re.findall(r"""borrow\(\s*["']([\w/-]+)""", text)
        files += [path for path in map(source, lenders) if path not in files]
    return files


def overrides(names: Sequence[str], pairs: Sequence[tuple[str, str]]) -> dict[str, dict[str, Any]]:
    """For each notebook, the values of those `-p NAME VALUE` pairs that it has a parameter for."""
    defaults = {name: declared(name)[0] for name in names}
    valid = sorted({key for known in defaults.values() for key in known})
    values: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, text in pairs:
        if key not in valid:
            raise Failure(f"There is no parameter {key!r} in {', '.join(names)}.{_choices(key, valid)}")
        for name in (name for name in names if key in defaults[name]):
            with refusing(f"{name}: {{}} Its parameters: {', '.join(defaults[name])}."):
                values[name][key] = checked(key, text, defaults[name][key])
    return values


def declared(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A chapter's default parameters, and its smoke values."""
    with refusing():
        return parameters(source(name))


def longest_first(names: Sequence[str]) -> list[str]:
    """Order by recorded seconds. A run counts once, so a page that would wait for it comes late."""
    left = {
        name: {run["name"]: run["seconds"] for run in recorded_page(name).get("runs", []) if not run["study"]}
        for name in names
    }
    order: list[str] = []
    while left:
        order.append(max(left, key=lambda name: sum(left[name].values())))
        started = left.pop(order[-1])
        left = {name: runs | dict.fromkeys(started, 0) for name, runs in left.items()}
    return order


def recorded_page(name: str) -> dict[str, Any]:
    """The manifest of a chapter's recorded run; empty if it has none."""
    return read_json(RECORDED / "pages" / f"{name}.json")


def _choices(wrong: str, valid: Sequence[str]) -> str:
    guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(wrong, valid, n=1))
    return f"{guess} Valid names: {', '.join(valid) or 'none'}."
