"""The book's notebooks: their names, their parameters, and the best order to run them in."""

import ast
import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lossbook.pipeline import Failure
from lossbook.settings import RECORDED, ROOT, in_book

NOTEBOOKS = ROOT / "notebooks"
#: This chapter sums up the others, so it runs after them.
SCORECARD = "beyond/scorecard"


def source(name: str) -> Path:
    return NOTEBOOKS / f"{name}.py"


def select(requests: Sequence[str]) -> list[str]:
    """The chapters meant by names, file paths, folders ("viloss") or last parts ("errata"); all if none."""
    known = sorted(f"{path.parent.name}/{path.stem}" for path in NOTEBOOKS.glob("*/*.py"))
    names = []
    for request in requests or in_book():
        wanted = Path(request).as_posix().removesuffix(".py").rpartition("notebooks/")[2]
        if not (found := [name for name in known if wanted in (name, *name.split("/"))]):
            raise Failure(f"There is no notebook {request!r}.{_choices(wanted, known)}")
        names += found
    return list(dict.fromkeys(names))


def parameters(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The defaults in a notebook's `parameters` cell, and the smoke values in its comments."""
    import jupytext  # an unchanged rebuild does without this slow import

    defaults, smoke = {}, {}
    for cell in jupytext.read(source(name), fmt="py:percent").cells:
        if "parameters" not in cell.metadata.get("tags", []):
            continue
        try:
            for node in ast.parse(cell.source).body:
                match node:
                    case ast.Assign([ast.Name(key)], value) | ast.AnnAssign(
                        ast.Name(key), value=ast.expr() as value
                    ):
                        defaults[key] = ast.literal_eval(value)
                    case _:
                        raise ValueError(ast.unparse(node))
                lines = "\n".join(cell.source.splitlines()[node.lineno - 1 : node.end_lineno])
                if comment := re.search(r"#.*\bsmoke: (.+)", lines):
                    smoke[key] = ast.literal_eval(comment[1])
        except (SyntaxError, ValueError) as error:
            rule = "each line of the parameters cell must read `name = LITERAL  # smoke: LITERAL`"
            raise Failure(f"{source(name)}: {rule} ({error}).") from error
    return defaults, smoke


def overrides(names: Sequence[str], pairs: Sequence[tuple[str, str]]) -> dict[str, dict[str, Any]]:
    """For each notebook, the values of those `-p NAME VALUE` pairs that it has a parameter for."""
    defaults = {name: parameters(name)[0] if pairs else {} for name in names}
    valid = sorted({key for known in defaults.values() for key in known})
    for key, _ in pairs:
        if key not in valid:
            raise Failure(f"There is no parameter {key!r} in {', '.join(names)}.{_choices(key, valid)}")
    return {
        name: {key: _value(text, key, name, known) for key, text in pairs if key in known}
        for name, known in defaults.items()
    }


def longest_first(names: Sequence[str]) -> list[str]:
    """Order by recorded seconds. An experiment counts once, so a page that would wait for it comes late."""
    left = {name: (recorded_page(name) or {"runs": []})["runs"] for name in names}
    order: list[str] = []
    started: set[str] = set()
    while left:
        order.append(max(left, key=lambda n: sum(r["seconds"] for r in left[n] if _costs(r, started))))
        started |= {run["name"] for run in left.pop(order[-1])}
    return order


def recorded_page(name: str) -> dict[str, Any] | None:
    """The manifest of a chapter's recorded run, if it has one."""
    path = RECORDED / "pages" / f"{name}.json"
    return json.loads(path.read_bytes()) if path.is_file() else None


def _costs(run: dict[str, Any], started: set[str]) -> bool:
    return run["name"] not in started and not run.get("study")


def _value(text: str, key: str, name: str, defaults: dict[str, Any]) -> Any:
    try:
        return _like(defaults[key], text if isinstance(defaults[key], str) else ast.literal_eval(text))
    except (SyntaxError, TypeError, ValueError) as error:
        valid = ", ".join(f"{known}={default!r}" for known, default in defaults.items())
        raise Failure(
            f"{key} of {name} takes a value like {defaults[key]!r}, not {text!r}. Its parameters: {valid}."
        ) from error


def _like(default: Any, value: Any) -> Any:
    """`value` in the type of `default`. Lists and tuples stand for each other, and an int for a float."""
    if isinstance(default, list | tuple) and isinstance(value, list | tuple):
        example = next((item for item in default if isinstance(item, float)), next(iter(default), None))
        mixed = len({type(item) for item in default} - {int}) > 1
        return type(default)(item if mixed else _like(example, item) for item in value)
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if default is not None and type(value) is not type(default):
        raise TypeError(value)
    return value


def _choices(wrong: str, valid: Sequence[str]) -> str:
    guess = "".join(f" Did you mean {close!r}?" for close in get_close_matches(wrong, valid, n=1))
    return f"{guess} Valid names: {', '.join(valid) or 'none'}."
