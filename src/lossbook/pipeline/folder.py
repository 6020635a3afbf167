"""The output folder: who may write to it, and which of its pages are whole and up to date."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lossbook.experiments import provenance
from lossbook.pipeline import Failure, chapters
from lossbook.settings import PACKAGE, PUBLISHED, ROOT


def digest(paths: Iterable[Path]) -> str:
    """One hash of the names and bytes of these files, and of all files in these folders."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                total.update(
                    bytes(file.relative_to(path.parent)) + hashlib.sha256(file.read_bytes()).digest()
                )
    return total.hexdigest()


def library() -> list[Path]:
    """The package's modules, without the notebooks that a wheel carries among them."""
    return sorted(path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(chapters.NOTEBOOKS))


def sources(name: str) -> str:
    """A hash of all that a chapter is made from, apart from options, data and recorded runs."""
    modules = [path for path in library() if path.parent.name != "pipeline"]
    return digest([chapters.source(name), *modules, PUBLISHED]) + repr(provenance.versions())


@dataclass(frozen=True)
class Built:
    """A chapter as an earlier run left it: what its page wrote, and the build's stamp on that."""

    name: str
    manifest: dict[str, Any]
    stamp: dict[str, Any]

    @property
    def plain(self) -> bool:
        """Whether it was built with neither `--profile smoke` nor `-p`."""
        return self.stamp["options"]["profile"] == "paper" and not self.stamp["options"]["overrides"]

    @cached_property
    def stale(self) -> bool:
        return self.stamp["sources"] != sources(self.name)


class Folder:
    """What `--out` names. A stamp is written last and hashes its page's files, so damage is always seen."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.html, self.artifacts = self.path / "html", self.path / "artifacts"
        self.work = self.path / ".lossbook"
        #: Marks html/ as ours to replace.
        self.site_stamp = self.html / ".lossbook"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other commands, once it is clear that nobody's files are at risk."""
        if any(self.path.is_relative_to(kept) for kept in (ROOT / "book", ROOT / "notebooks", PACKAGE)):
            raise Failure(f"{self.path} is among the book's sources. Choose another --out.")
        if self.html.exists() and not self.site_stamp.exists() and any(self.html.iterdir()):
            raise Failure(f"{self.html} was not made by lossbook. Move it away, or choose another --out.")
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.work / "lock").acquire(blocking=False)
        except Timeout as error:
            raise Failure(f"Another lossbook is using {self.path}. Wait, or choose another --out.") from error
        with lock:
            yield

    def notebook(self, name: str) -> Path:
        return self.work / "executed" / f"{name}.ipynb"

    def manifest(self, name: str) -> Path:
        return self.path / "pages" / f"{name}.json"

    def built(self, name: str) -> Built | None:
        """The chapter, if it ran to its end and all its files are as it left them."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            stamp = json.loads(self._stamp(name).read_bytes())
            if stamp["digest"] == digest(self.path / file for file in stamp["files"]):
                return Built(name, json.loads(self.manifest(name).read_bytes()), stamp)
        return None

    def all_built(self, extra: Iterable[str] = ()) -> dict[str, Built]:
        """Every whole chapter here, in the book's order, then those in `extra` that the book lacks."""
        names = dict.fromkeys([*chapters.in_book(), *extra])
        return {name: page for name in names if (page := self.built(name))}

    def stamped(self) -> list[str]:
        return sorted(f"{path.parent.name}/{path.stem}" for path in self.work.glob("stamps/*/*.json"))

    def seal(self, name: str, about: dict[str, Any]) -> None:
        artifacts = json.loads(self.manifest(name).read_bytes())["artifacts"]
        artifacts += ["scorecard.csv"] * (name == chapters.SCORECARD)
        paths = [self.notebook(name), self.manifest(name), *(self.artifacts / file for file in artifacts)]
        files = [path.relative_to(self.path).as_posix() for path in paths]
        self._stamp(name).parent.mkdir(parents=True, exist_ok=True)
        self._stamp(name).write_text(json.dumps(about | {"files": files, "digest": digest(paths)}))

    def forget(self, name: str) -> None:
        """Remove a chapter's files, so that none of them can outlive the code that made it."""
        files = [self.manifest(name), self._stamp(name)]
        with suppress(FileNotFoundError, ValueError, KeyError):
            files += [self.path / file for file in json.loads(self._stamp(name).read_bytes())["files"]]
        for file in files:
            file.unlink(missing_ok=True)

    def _stamp(self, name: str) -> Path:
        return self.work / "stamps" / f"{name}.json"
