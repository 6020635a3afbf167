"""Where the book's sources are, and how a build tells its notebooks what kind of run this is."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
#: The folder that holds book/ and notebooks/: package data in a wheel, else the checkout.
ROOT = PACKAGE / "_sources" if (PACKAGE / "_sources").is_dir() else PACKAGE.parents[1]
RECORDED = ROOT / "book" / "recorded"
PUBLISHED = ROOT / "book" / "published"

_VARIABLE = "LOSSBOOK_RUN"


def in_book() -> list[str]:
    """The chapters that _toc.yml lists, by names such as "viloss/synthetic"."""
    return re.findall(r"(?m)^ *- file: notebooks/([\w/-]+)", (ROOT / "_toc.yml").read_text("utf-8"))


def read_json(path: Path) -> dict[str, Any]:
    """A manifest, a stamp or a run's description; empty if there is no such file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}


def write(path: Path, content: str | bytes | dict[str, Any]) -> None:
    """Make a file and the folders above it. A dictionary is written as JSON."""
    content = json.dumps(content, indent=1) + "\n" if isinstance(content, dict) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@dataclass(frozen=True)
class Settings:
    """The options of `lossbook build`. A notebook that is run by hand gets these defaults."""

    out: str = "_build"
    profile: str = "paper"
    overrides: dict[str, Any] = field(default_factory=dict)
    recorded: bool = False
    studies: bool = False
    strict: bool = False
    scheduler: str | None = None
    workers: int = 1  # the cores that each chapter may use
    draft: str = "_build/by-hand"

    @classmethod
    def current(cls) -> Settings:
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))}
