"""What a result was computed from: source, packages, commit and hardware."""

import ast
import hashlib
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lossbook.settings import ROOT

_SOURCE = Path(__file__).resolve().parents[2]
_NUMERICAL_PACKAGES = ("torch", "numpy", "pandas", "scipy", "scikit-learn")
# These keep results; they compute none.
_BOOKKEEPING = {"lossbook.experiments.store", "lossbook.data.files"}


def source_hash(module: str) -> str:
    """Hash the code of a module and of every lossbook module that it imports, however indirectly."""
    trees: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        stem = _SOURCE.joinpath(*name.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name not in trees and name not in _BOOKKEEPING and path.is_file():
            trees[name], imports = _code(path.read_bytes())
            pending += imports
    if not trees:
        raise ValueError(
            f"an experiment must be defined in a module of lossbook, but this one is in {module}"
        )
    return hashlib.sha256(repr(sorted(trees.items())).encode()).hexdigest()


@cache
def _code(source: bytes) -> tuple[str, list[str]]:
    """A module's code without its comments, docstrings and layout, and the lossbook modules it imports."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree), list(_imports(tree))


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("lossbook"))
        elif isinstance(node, ast.ImportFrom) and (module := node.module or "").startswith("lossbook"):
            for alias in node.names:
                submodule = _SOURCE.joinpath(*module.split("."), f"{alias.name}.py")
                yield f"{module}.{alias.name}" if submodule.is_file() else module


@cache
def versions(*peers: str) -> dict[str, str]:
    return {package: version(package) for package in (*_NUMERICAL_PACKAGES, *peers)}


def commit() -> str:
    """The checkout's commit, or the release when there is no checkout."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return f"release {version('lossbook')}"
    describe = [
        "git",
        "--no-optional-locks",
        "-C",
        str(ROOT),
        "describe",
        "--always",
        "--dirty=+edits",
        "--exclude=*",
    ]
    return subprocess.run(describe, capture_output=True, text=True).stdout.strip()


def describe(*peers: str) -> dict[str, Any]:
    """Where and when this process runs."""
    return {
        "commit": commit(),
        "date": datetime.now(UTC).date().isoformat(),
        "versions": {"python": platform.python_version(), **versions(*peers)},
        "hardware": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    }
