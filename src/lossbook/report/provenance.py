"""Where a result was computed: packages, commit and hardware."""

import os
import platform
import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import packages_distributions, version
from typing import Any

from lossbook.settings import ROOT

_NUMERICAL_PACKAGES = ("torch", "numpy", "pandas", "scipy", "scikit-learn")


@cache
def versions(*peers: str) -> dict[str, str]:
    """The versions of the numerical packages, and of those that provide the modules `peers`."""
    others = [package for module in peers for package in packages_distributions().get(module, [])]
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
