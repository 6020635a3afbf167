"""The output folder: who may write to it, and which of its pages are whole and up to date."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.ledger import Ledger, files_in, sha256
from lossbook.report import provenance
from lossbook.settings import PACKAGE, PUBLISHED, RECORDED, ROOT, in_book, read_json

#: Where each chapter's executed notebook and stamp lie, under the output folder or a draft.
NOTEBOOK, STAMP = ".lossbook/chapters/{}.ipynb", ".lossbook/chapters/{}.json"


def digest(paths: Iterable[Path]) -> str:
    """One hash of the names and bytes of these files, and of all files in these folders."""
    return hashlib.sha256(repr([(file.name, sha256(file)) for file in files_in(*paths)]).encode()).hexdigest()


def library() -> list[Path]:
    """The package's modules, without the notebooks that a wheel carries among them."""
    return sorted(path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(ROOT / "notebooks"))


def sources(name: str) -> str:
    """A hash of all that a chapter is made from, apart from options, data and recorded runs."""
    modules = [path for path in library() if path.parent.name != "pipeline"]
    return digest([*chapters.with_borrowed(name), *modules, PACKAGE / "data/files.toml", PUBLISHED]) + repr(
        provenance.versions()
    )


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

    @cached_property
    def outdated(self) -> list[dict[str, Any]]:
        """Its runs whose recorded twin is absent, or is not what the present code would compute."""
        runs = self.manifest["runs"] if self.plain else []
        keys = {run["name"]: read_json(RECORDED / run["name"] / "run.json").get("key") for run in runs}
        return [run for run in runs if keys[run["name"]] != run["present_key"]]


class Folder:
    """What `--out` names. Everything is first made in a draft, which the ledger then moves into place."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.work, self.ledger = self.path / ".lossbook", Ledger(self.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other commands."""
        if any(self.path.is_relative_to(kept) for kept in (ROOT / "book", ROOT / "notebooks", PACKAGE)):
            raise Failure(f"{self.path} is among the book's sources. Choose another --out.")
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.work / "lock").acquire(blocking=False)
        except Timeout as error:
            raise Failure(f"Another lossbook is using {self.path}. Wait, or choose another --out.") from error
        with lock:
            self.ledger = Ledger(self.path)  # as the last holder left it
            yield

    @contextmanager
    def draft(self, maker: str) -> Iterator[Path]:
        """An empty folder. Unless there is an error, its files then replace those of this maker."""
        draft = self.work / "drafts" / maker
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield draft
        self.ledger.replace(maker, draft)

    def built(self, name: str) -> Built | None:
        """The chapter, if it ran to its end and all its files are as it left them."""
        if not self.ledger.intact(name):
            return None
        files = f"pages/{name}.json", STAMP.format(name)
        return Built(name, *(read_json(self.path / file) for file in files))

    def all_built(self, extra: Iterable[str] = ()) -> dict[str, Built]:
        """Every whole chapter here, in the book's order, then those in `extra` that the book lacks."""
        return {name: page for name in dict.fromkeys([*in_book(), *extra]) if (page := self.built(name))}
