"""What a call would really compute, as two hashes: of its values, and of all the code that it can reach.

Code counts by its syntax tree, without comments, docstrings, annotations or the wording of errors. So the
hashes survive a reformatting and a new Python, and ignore every function that the call cannot reach.
"""

import ast
import dis
import hashlib
import inspect
import linecache
import marshal
import site
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from lossbook.data.files import REGISTRY

_INSTALLED = (*site.getsitepackages(), site.getusersitepackages(), str(Path(ast.__file__).parent))
#: These fetch, keep and draw results, and compute none.
_BOOKKEEPING = ("lossbook.data.files", "lossbook.report.page", "lossbook.comparison.plot")
_NO_EFFECT = ("annotation", "returns", "type_comment", "kind", "exc", "cause")


class Fingerprint:
    """`own` covers the values and the caller's code, and `key` lossbook's code and the data files as well.

    `files` are the data files that the code names, and `packages` those that it imports as it runs.
    """

    def __init__(self, *call: Any) -> None:
        self.files: set[str] = set()
        self.packages: set[str] = set()
        self._seen: dict[int, Any] = {}
        self._names: dict[int, str] = {}
        self._library: list[str] = []
        self.own = _hash(self._text(call))
        data = [REGISTRY[file].sha256 for file in sorted(self.files)]
        self.key = _hash(repr([self.own, self._library, data]))

    def _text(self, value: Any) -> str:
        match value:
            case np.generic():
                return self._text(value.item())
            case None | bool() | int() | float() | complex() | str() | bytes() | range() | slice():
                self.files |= {value} & REGISTRY.keys() if isinstance(value, str) else set()
                return repr(value)
            case list() | tuple():
                return f"[{', '.join(map(self._text, value))}]"
            case set() | frozenset():
                return self._text(sorted(value, key=repr))
            case Mapping():
                return self._text(list(value.items()))
            case np.ndarray() if value.dtype != object:
                return f"{value.dtype}{value.shape}{_hash(value.tobytes())}"
            case pd.DataFrame() | pd.Series():
                return self._text([list(pd.DataFrame(value)), pd.util.hash_pandas_object(value).to_numpy()])
            case np.random.RandomState() if value is np.random.mtrand._rand:
                return "global"  # scipy's distributions hold it, and it differs in every process
            case Path():
                return _hash(value.read_bytes()) if value.is_file() else str(value)
            case partial():
                return self._text([value.func, value.args, sorted(value.keywords.items())])
            case MethodType() | BuiltinMethodType() if not isinstance(value.__self__, ModuleType | None):
                return self._text([value.__name__, value.__self__])
            case ModuleType():
                return value.__name__
            case _ if hasattr(value, "__wrapped__") and _origin(value) == "installed":
                return self._text(value.__wrapped__)
            case FunctionType() | type() if _origin(value) != "installed":
                return self._definition(value)
        return self._instance(value)

    def _instance(self, value: Any) -> str:
        if _origin(value) == "installed" and hasattr(value, "__name__"):
            return str(value.__name__)
        if hasattr(value, "detach"):
            return self._text(value.detach().numpy())
        if is_dataclass(value):
            return self._text([type(value), [getattr(value, f.name) for f in fields(value) if f.compare]])
        if not hasattr(value, "__dict__"):
            return str(joblib.hash(value))
        if id(value) in self._seen or type(value).__module__ in _BOOKKEEPING:
            return type(value).__name__
        self._seen[id(value)] = value
        return self._text([type(value), vars(value)])

    def _definition(self, thing: Any) -> str:
        """A function or class of lossbook stands here by name, and its code goes into `_library`."""
        in_library = _origin(thing) == "lossbook"
        name = f"{thing.__module__}.{thing.__qualname__}" if in_library else thing.__qualname__
        if id(thing) in self._seen or thing.__module__ in _BOOKKEEPING:
            return self._names.get(id(thing), name)
        self._seen[id(thing)] = thing
        if isinstance(thing, type):
            code, captured = self._text([thing.__bases__, _members(thing)]), ""
        else:
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            closure = dict(zip(thing.__code__.co_freevars, cells, strict=True))
            captured, code = self._text(closure), self._function(thing, closure)
        self._library += [code] * in_library
        return self._names.setdefault(id(thing), name + _hash(captured + ("" if in_library else code)))

    def _function(self, function: FunctionType, closure: dict[str, Any]) -> str:
        """Its syntax, its defaults, and whatever its global names and its own imports stand for."""
        syntax = _syntax(function.__code__, function.__code__.co_filename)
        scope = {name: function.__globals__[name] for name in syntax.names & function.__globals__.keys()}
        scope |= {name: value for name, value in closure.items() if isinstance(value, ModuleType)}
        for statement in syntax.imports:
            scope |= self._imported(statement)
        used = {name: value for name, value in scope.items() if not isinstance(value, ModuleType)}
        for path in syntax.attributes:  # such as lb.losses.squared, through modules that are not installed
            value = scope.get(path[0])
            for attribute in path[1:]:
                if not isinstance(value, ModuleType) or _origin(value) == "installed":
                    break
                value = getattr(value, attribute, None)
            else:
                used[".".join(path)] = value
        self.files |= syntax.constants & REGISTRY.keys()
        code = syntax.text or _hash(marshal.dumps(function.__code__))
        return code + self._text([function.__defaults__, function.__kwdefaults__, sorted(used.items())])

    def _imported(self, node: ast.Import | ast.ImportFrom) -> dict[str, Any]:
        """Another package is only noted, since it may be missing."""
        found = {}
        for alias in node.names:
            path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            if (package := path.partition(".")[0]) != "lossbook":
                self.packages |= {package} - sys.stdlib_module_names
            elif isinstance(node, ast.ImportFrom):
                module = __import__(node.module or "", fromlist=[alias.name])
                found[alias.asname or alias.name] = getattr(module, alias.name)
            else:
                found[alias.asname or package] = import_module(path if alias.asname else package)
        return found


def _origin(thing: Any) -> str:
    """Whose code this is: "lossbook", an "installed" package's, or the caller's "own"."""
    if not isinstance(thing, FunctionType | ModuleType | type):
        return _origin(type(thing))
    if isinstance(thing, FunctionType):
        scope = thing.__globals__
    else:
        scope = vars(thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__, sys))
    name = scope.get("__name__", "")
    if name.partition(".")[0] == "lossbook":
        return "lossbook"
    is_installed = name in sys.builtin_module_names or (scope.get("__file__") or "").startswith(_INSTALLED)
    return "installed" if is_installed and name != "__main__" else "own"


def _members(kind: type) -> dict[str, Any]:
    """The methods and constants written in a class. What Python or a decorator adds is left out."""
    members = {}
    for name, member in vars(kind).items():
        member = member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
        member = getattr(member, "__func__", member)
        inner = inspect.unwrap(member) if isinstance(member, FunctionType) else None
        code = getattr(inner, "__code__", None)
        is_method = code and _syntax(code, code.co_filename).text and _origin(inner) != "installed"
        if is_method or (isinstance(member, int | float | str | tuple | list | dict) and name[:2] != "__"):
            members[name] = member
    return members


class _Syntax(NamedTuple):
    """A function's syntax tree as text, empty if its source is lost, and what the function mentions."""

    text: str
    names: set[str]
    imports: list[ast.Import | ast.ImportFrom]
    attributes: set[tuple[str, ...]]
    constants: set[Any]


@cache
def _syntax(code: CodeType, file: str) -> _Syntax:
    """From the innermost `def` or `lambda` of the function's name around all its instructions."""
    source = "".join(linecache.getlines(file))
    places = [(row, start) for row, _, start, end in code.co_positions() if end]
    found = {
        (start, end): node
        for node in _definitions(source)[code.co_firstlineno]
        for start, end in [((node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset))]
        if getattr(node, "name", "<lambda>") == code.co_name
        and (code.co_name != "<lambda>" or all(start <= place <= end for place in places))
    }
    nodes: list[ast.AST] = []
    text = _dump(found[max(found)], nodes) if found else ""
    if found and Path(file).is_file() and code not in _compiled(source):
        # The file was edited since its import, and the results must pass for neither version.
        text += _hash(marshal.dumps(code))
    written = {node.id for node in nodes if isinstance(node, ast.Name)}
    return _Syntax(
        text,
        names={name for name in _globals(code) if name in written or not found},
        imports=[node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)],
        attributes={_path(node) for node in nodes if isinstance(node, ast.Attribute)},
        constants={node.value for node in nodes if isinstance(node, ast.Constant)},
    )


def _globals(code: CodeType) -> set[str]:
    steps = (step for part in _with_inner(code) for step in dis.get_instructions(part))
    return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def _with_inner(code: CodeType) -> set[CodeType]:
    return {code}.union(*(_with_inner(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


@cache
def _compiled(source: str) -> set[CodeType]:
    return _with_inner(compile(source, "", "exec", dont_inherit=True))


@cache
def _definitions(source: str) -> dict[int, list[Any]]:
    """The functions in a text by their first lines, decorators included."""
    by_line = defaultdict(list)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            by_line[min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])].append(node)
    return by_line


def _dump(node: Any, visited: list[ast.AST]) -> str:
    """The fields of a node that can change a result. A statement that is only a constant is a docstring."""
    if not isinstance(node, ast.AST):
        return repr(node)
    visited.append(node)
    parts = []
    for name, value in ast.iter_fields(node):
        items = value if isinstance(value, list) else [value] * (value is not None)
        items = [it for it in items if not (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant))]
        if items and name not in _NO_EFFECT:
            parts.append(f"{name}=[{','.join(_dump(item, visited) for item in items)}]")
    return f"{type(node).__name__}({','.join(parts)})"


def _path(node: ast.expr) -> tuple[str, ...]:
    """The names in `a.b.c`. The first is empty if the expression begins with something else."""
    return (*_path(node.value), node.attr) if isinstance(node, ast.Attribute) else (getattr(node, "id", ""),)


def _hash(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:16]
