"""The output folder: what lossbook made there, and which of its pages are whole and up to date."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock, Timeout
from typer import Option

from lossbook.pipeline import Failure, chapters, console
from lossbook.report import provenance
from lossbook.report.provenance import files_in, sha256
from lossbook.settings import PACKAGE, PUBLISHED, RECORDED, ROOT, in_book, read_json

#: Where each chapter's executed notebook and stamp lie, under the output folder or a draft.
NOTEBOOK, STAMP = ".lossbook/chapters/{}.ipynb", ".lossbook/chapters/{}.json"
#: All that version 0.1.0, which kept no ledger, put at the top of html/.
_FIRST_SITE = """_images _modules _sources _static artifacts book downloads notebooks
*index.html search.html searchindex.js objects.inv .buildinfo .lossbook"""
Out = Annotated[Path, Option(file_okay=False, metavar="DIR", help="The output folder.")]
#: Hashed once a command, before the kernels import it, so that a later edit is never taken for built.
library = cache(partial(provenance.library, "pipeline"))


def sources(name: str) -> str:
    """A hash of all that a chapter is made from, apart from options, data and recorded runs."""
    texts = provenance.digest(*chapters.with_borrowed(name), PUBLISHED)
    return f"{texts} {library()} {provenance.versions()}"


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

    @property
    def unusual(self) -> bool:
        """Whether it is from a smoke run, from other parameters, or from sources that have since changed."""
        return self.stale or not self.manifest["default"]

    @property
    def recorded(self) -> list[dict[str, Any]]:
        """Its runs that were taken from the record."""
        return [run for run in self.manifest["runs"] if run["not_rerun"]]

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
    """What `--out` names. Everything is first made in a draft, which then moves into place.

    `made` is its ledger: for each maker (a chapter, the site or the PDF), its files with their hashes. No
    other file is ever replaced or deleted.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.work = path.resolve(), path.resolve() / ".lossbook"
        self._file, self._lock = self.work / "ledger.json", threading.Lock()
        #: Where this command has moved files of ours that somebody may have edited, if anywhere.
        self.kept: Path | None = None
        self.made = self._read()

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
        try:
            with lock:
                self.made = self._read()  # as the last holder left it
                yield
        finally:
            if self.kept:
                console.print(f"Files that you may have edited were not deleted, but moved to {self.kept}")

    @contextmanager
    def draft(self, maker: str) -> Iterator[Path]:
        """An empty folder. Unless there is an error, its files then replace those of this maker."""
        draft = self.work / "drafts" / maker
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield draft
        self.replace(maker, draft)

    def built(self, name: str) -> Built | None:
        """The chapter, if it ran to its end and all its files are as it left them."""
        if not self.intact(name):
            return None
        files = f"pages/{name}.json", STAMP.format(name)
        return Built(name, *(read_json(self.path / file) for file in files))

    def all_built(self, extra: Iterable[str] = ()) -> list[Built]:
        """Every whole chapter here, in the book's order, then those in `extra` that the book lacks."""
        return [page for name in dict.fromkeys([*in_book(), *extra]) if (page := self.built(name))]

    def intact(self, maker: str) -> bool:
        files = self.made.get(maker, {})
        return bool(files) and all(sha256(self.path / file) == known for file, known in files.items())

    def require_free(self, files: Iterable[str]) -> None:
        """Refuse if somebody else's file is at one of these paths, or where a folder above one must go."""
        ours = {file for made in self.made.values() for file in made}
        paths = [Path(file) for file in files]
        taken = {path for path in paths if path.as_posix() not in ours}
        taken |= {above for path in paths for above in path.parents if not (self.path / above).is_dir()}
        if found := sorted(str(self.path / path) for path in taken if os.path.lexists(self.path / path)):
            listed = "\n  ".join(found[:10] + [f"and {len(found) - 10} more"] * (len(found) > 10))
            raise Failure(f"lossbook did not make these. Move them, or choose another --out:\n  {listed}")

    def replace(self, maker: str, draft: Path | None = None) -> None:
        """Move all that is under `draft` into place, and remove what the maker made before."""
        new = {file.relative_to(draft).as_posix(): sha256(file) for file in files_in(draft)} if draft else {}
        with self._lock:
            self.require_free(new)
            others = {name: files for name, files in self.made.items() if name != maker}
            made = others | ({maker: new} if new else {})
            # The one write that a full disk can stop comes first. After it, a crash leaves only gaps.
            self._file.with_suffix(".new").write_text(json.dumps(made))
            taken_over = {file for files in others.values() for file in files}
            for file in new.keys() | (self.made.get(maker, {}).keys() - taken_over):
                self._remove(file, {files.get(file) for files in (new, *self.made.values())})
            self._file.with_suffix(".new").replace(self._file)
            self.made = made
            for file in new:
                _move(Path(draft or "", file), self.path / file)

    def _remove(self, file: str, known: set[str | None]) -> None:
        """Delete a file of ours, unless it has changed since we wrote it: then only move it aside."""
        path = self.path / file
        if sha256(path) in known:
            path.unlink()
        elif os.path.lexists(path):
            self.kept = self.kept or Path(tempfile.mkdtemp(prefix="kept-", dir=self.path))
            _move(path, self.kept / file)
        with suppress(OSError):
            os.removedirs(path.parent)  # only empty ones

    def _read(self) -> dict[str, dict[str, str]]:
        """The files of version 0.1.0 count as ours, but as edited: nothing shows which of them are."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._file.read_bytes())
        if not (stamps := list(self.path.glob(".lossbook/stamps/*/*.json"))):
            return {}
        site = [file for top in _FIRST_SITE.split() for file in files_in(*self.path.glob(f"html/{top}"))]
        made = {"site": [file.relative_to(self.path).as_posix() for file in site], "pdf": ["lossbook.pdf"]}
        for stamp in stamps:
            with suppress(ValueError, KeyError):
                made[f"{stamp.parent.name}/{stamp.stem}"] = json.loads(stamp.read_bytes())["files"]
        return {maker: dict.fromkeys(files, "unknown") for maker, files in made.items()}


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)
