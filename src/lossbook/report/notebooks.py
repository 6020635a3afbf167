"""A notebook's text: the values of its parameters cell, and the definitions that other chapters borrow."""

import ast
import linecache
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from lossbook.settings import ROOT


def source(name: str) -> Path:
    """The file of a chapter such as "viloss/synthetic"."""
    return ROOT / "notebooks" / f"{name}.py"


def parameters(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The defaults in a notebook's `parameters` cell, and the smoke values in its comments."""
    defaults, smoke, text = {}, {}, _tagged(path, "parameters")
    try:
        for node in ast.parse(text).body:
            match node:
                case ast.Assign([ast.Name(key)], value) | ast.AnnAssign(
                    ast.Name(key), value=ast.expr() as value
                ):
                    defaults[key] = ast.literal_eval(value)
                case _:
                    raise ValueError(ast.unparse(node))
            lines = "\n".join(text.splitlines()[node.lineno - 1 : node.end_lineno])
            if comment := re.search(r"#.*\bsmoke: (.+)", lines):
                smoke[key] = ast.literal_eval(comment[1])
    except (SyntaxError, ValueError) as error:
        rule = "each line of the parameters cell must read `name = LITERAL  # smoke: LITERAL`"
        raise ValueError(f"{path}: {rule} ({error}).") from error
    return defaults, smoke


def checked(key: str, given: Any, default: Any) -> Any:
    """A parameter's value in the type of its default. Text, as from a command line, is read as a literal."""
    try:
        is_typed = isinstance(given, str) and not isinstance(default, str)
        value = _like(default, ast.literal_eval(given) if is_typed else given)
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"{key} takes a value like {default!r}, not {given!r}.") from error
    if value in ([], (), {}) and default:
        raise ValueError(f"{key} must not be empty. Its default is {default!r}.")
    usual = list(_numbers(default))
    least = 1 if all(isinstance(number, int) and number > 0 for number in usual) else 0
    if usual and min(usual) >= 0 and not all(number >= least for number in _numbers(value)):
        raise ValueError(f"{key} must be at least {least}, but it is {value!r}.")
    return value


@cache
def borrow(name: str) -> ModuleType:
    """Another chapter's default parameters, with whatever its cells tagged `shared` define."""
    text, module = _tagged(source(name), "parameters", "shared"), ModuleType("__main__")
    file = f"{name}.py, shared cells"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file  # for the fingerprints
    # What is defined under a notebook's usual name is sent to worker processes whole, not as an import.
    exec(compile(text, file, "exec"), vars(module))
    module.__name__ = f"chapter {name}"
    return module


def _tagged(path: Path, *tags: str) -> str:
    """The cells that have one of these tags, at their own line numbers."""
    cells = re.split(r"(?m)^(?=# %%)", path.read_text("utf-8"))
    wanted = re.compile(rf"# %%.*tags=\[.*\"({'|'.join(tags)})\"")
    return "".join(cell if wanted.match(cell) else "\n" * cell.count("\n") for cell in cells)


def _like(default: Any, value: Any) -> Any:
    """Lists and tuples stand for each other, and an int for a float."""
    if isinstance(default, list | tuple) and isinstance(value, list | tuple):
        example = next((item for item in default if isinstance(item, float)), next(iter(default), None))
        mixed = len({type(item) for item in default} - {int}) > 1
        return type(default)(item if mixed else _like(example, item) for item in value)
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if default is not None and type(value) is not type(default):
        raise TypeError(value)
    return value


def _numbers(value: Any) -> Iterator[float]:
    items = value if isinstance(value, list | tuple) else [value]
    return (item for item in items if type(item) in (int, float))
