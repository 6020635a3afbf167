"""The one way into the output folder: a ledger of what lossbook made there, so that it harms nothing else."""

import hashlib
import json
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lossbook.pipeline import Failure

#: All that version 0.1.0, which kept no ledger, put at the top of html/.
_FIRST_SITE = """_images _modules _sources _static artifacts book downloads notebooks
*index.html search.html searchindex.js objects.inv .buildinfo .lossbook"""


class Ledger:
    """For each maker (a chapter, the site or the PDF), its files under `root`, with their hashes."""

    def __init__(self, root: Path) -> None:
        self.root, self._file, self._lock = root, root / ".lossbook/ledger.json", threading.Lock()
        #: Where this command has moved files of ours that somebody may have edited, if anywhere.
        self.kept: Path | None = None
        try:
            self.made: dict[str, dict[str, str]] = json.loads(self._file.read_bytes())
        except (FileNotFoundError, ValueError):
            self.made = self._from_first_release()

    def intact(self, maker: str) -> bool:
        files = self.made.get(maker, {})
        return bool(files) and all(sha256(self.root / file) == known for file, known in files.items())

    def require_free(self, files: Iterable[str]) -> None:
        """Refuse if somebody else's file is at one of these paths, or where a folder above one must go."""
        ours = {file for made in self.made.values() for file in made}
        paths = [Path(file) for file in files]
        taken = {path for path in paths if path.as_posix() not in ours}
        taken |= {above for path in paths for above in path.parents if not (self.root / above).is_dir()}
        if found := sorted(str(self.root / path) for path in taken if os.path.lexists(self.root / path)):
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
                _move(Path(draft or "", file), self.root / file)

    def _remove(self, file: str, known: set[str | None]) -> None:
        """Delete a file of ours, unless it has changed since we wrote it: then only move it aside."""
        path = self.root / file
        if sha256(path) in known:
            path.unlink()
        elif os.path.lexists(path):
            self.kept = self.kept or Path(tempfile.mkdtemp(prefix="kept-", dir=self.root))
            _move(path, self.kept / file)
        with suppress(OSError):
            os.removedirs(path.parent)  # only empty ones

    def _from_first_release(self) -> dict[str, dict[str, str]]:
        """Its files count as ours, but as edited, since nothing shows which of them are as it left them."""
        if not (stamps := list(self.root.glob(".lossbook/stamps/*/*.json"))):
            return {}
        site = [file for top in _FIRST_SITE.split() for file in files_in(*self.root.glob(f"html/{top}"))]
        made = {"site": [file.relative_to(self.root).as_posix() for file in site], "pdf": ["lossbook.pdf"]}
        for stamp in stamps:
            with suppress(ValueError, KeyError):
                made[f"{stamp.parent.name}/{stamp.stem}"] = json.loads(stamp.read_bytes())["files"]
        return {maker: dict.fromkeys(files, "unknown") for maker, files in made.items()}


def files_in(*paths: Path) -> list[Path]:
    """These files, and all files in these folders."""
    return [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "no file"


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)


def write(target: Path, content: str | bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.encode() if isinstance(content, str) else content)
