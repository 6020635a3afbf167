"""What a result was made from: files, packages, commit and hardware."""

import hashlib
import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from lossbook.settings import PACKAGE, ROOT

_NUMERICAL_PACKAGES = ("torch", "numpy", "pandas", "scipy", "scikit-learn")
_SOURCES = (".py", ".toml", ".html", ".md", ".mplstyle")


def files_in(*paths: Path) -> list[Path]:
    """These files, and all files in these folders."""
    return [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "no file"


def digest(*paths: Path) -> str:
    """One hash of the names and bytes of these files, and of all files in these folders."""
    return hashlib.sha256(repr([(file.name, sha256(file)) for file in files_in(*paths)]).encode()).hexdigest()


def library(*left_out: str) -> str:
    """A hash of the package, without these folders of it and without the book that a wheel carries."""
    parts = [part for part in sorted(PACKAGE.iterdir()) if part.name not in ("_sources", *left_out)]
    return digest(*(file for file in files_in(*parts) if file.suffix in _SOURCES))


@cache
def versions(*peers: str) -> dict[str, str]:
    """The versions of the numerical packages, and of those that provide the modules `peers`."""
    providers = packages_distributions() if peers else {}  # this reads every installed package
    others = [package for module in peers for package in providers.get(module, [])]
    return {package: version(package) for package in (*_NUMERICAL_PACKAGES, *others)}


def commit() -> str:
    """The checkout's commit, or the release when there is no checkout."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return f"release {version('lossbook')}"
    describe = ["git", "--no-optional-locks", "describe", "--always", "--dirty=+edits", "--exclude=*"]
    return subprocess.run(describe, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def describe(*peers: str) -> dict[str, Any]:
    """Where and when this process runs."""
    return {
        "commit": commit(),
        "date": datetime.now(UTC).date().isoformat(),
        "versions": {"python": platform.python_version(), **versions(*peers)},
        "hardware": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    }
