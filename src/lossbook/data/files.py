"""The data files: where they come from, their hashes, and how to find a checked copy."""

import hashlib
import json
import os
import tomllib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from zipfile import BadZipFile, ZipFile, is_zipfile

_TIMEOUT = 20.0  # seconds of silence after which an attempt is given up
_RETRIES = 2  # for each mirror
#: Through this variable a build tells its notebooks which files it has tried in vain, and why.
GIVEN_UP = "LOSSBOOK_GIVEN_UP"


class MissingInput(Exception):
    """A data file or an optional package cannot be had. The message says how to get it."""


class WrongHash(Exception):
    """A local file is not the one that the book was made with."""


@dataclass(frozen=True)
class Source:
    """An entry of files.toml, which explains the fields."""

    urls: Sequence[str]
    sha256: str
    normalised: bool = False


_ENTRIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
REGISTRY = {name: Source(**entry) for name, entry in _ENTRIES.items()}


def fetch(name: str) -> Path:
    """Return a checked copy of a registered file: from LOSSBOOK_DATA, the user's cache, or its publisher."""
    import pooch

    source = REGISTRY[name]
    if (folder := os.environ.get("LOSSBOOK_DATA")) and (path := Path(folder).expanduser() / name).is_file():
        if not _is_right(path, source):
            raise WrongHash(f"{path} has the wrong hash. Replace it with the file from {source.urls[0]}")
        return path
    path = pooch.os_cache("lossbook") / name
    if path.is_file() and _is_right(path, source):
        return path
    if problem := json.loads(os.environ.get(GIVEN_UP, "{}")).get(name):
        raise MissingInput(problem)
    offline = os.environ.get("LOSSBOOK_OFFLINE", "0") not in ("", "0")
    if not (why := "LOSSBOOK_OFFLINE forbids a download" if offline else _download(source, path)):
        return path
    if path.is_file():
        raise WrongHash(f"{path} has the wrong hash, and {why}. Delete it.")
    raise MissingInput(
        f"{name} is missing, and {why}: get it from {source.urls[0]} and put it in the folder that "
        "LOSSBOOK_DATA names."
    )


def missing_inputs(files: Sequence[str], packages: Sequence[str] = ()) -> str:
    """Say which of these inputs cannot be had and how to get them; empty if none."""
    problems = [
        f"The optional package {package} is missing: `pip install {package}` adds it."
        for package in packages
        if find_spec(package) is None
    ]
    for file in files:
        try:
            fetch(file)
        except MissingInput as error:
            problems.append(str(error))
    return " ".join(problems)


def _download(source: Source, path: Path) -> str:
    """Try each mirror; if all fail, say why. Only a whole, checked file ever reaches `path`."""
    import pooch

    def checked(url: str, file: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=_TIMEOUT)(url, file, None)
        if is_zipfile(file):
            with ZipFile(file) as archive:
                content = b"".join(archive.read(n) for n in archive.namelist() if Path(n).name == path.name)
            Path(file).write_bytes(content)
        if not _is_right(Path(file), source):
            raise ValueError("the server sent something other than this file")  # which pooch retries too

    pooch.get_logger().setLevel("WARNING")
    path.parent.mkdir(parents=True, exist_ok=True)
    causes = []
    for url in source.urls:
        with TemporaryDirectory(dir=path.parent) as scratch:
            mirror = pooch.Pooch(Path(scratch), "", {"file": None}, {"file": url}, retry_if_failed=_RETRIES)
            try:
                Path(mirror.fetch("file", downloader=checked)).replace(path)
                return ""
            except (OSError, ValueError, BadZipFile, zlib.error) as error:
                cause: BaseException = error
                while cause.__context__:  # requests wraps the plain cause several times
                    cause = cause.__context__
                causes.append(f"{urlsplit(url).hostname}: {cause}")
    return f"its download failed ({'; '.join(dict.fromkeys(causes))})"


def _is_right(path: Path, source: Source) -> bool:
    content = path.read_bytes()
    if source.normalised:
        content = b"".join(line.rstrip() + b"\n" for line in content.splitlines() if line.strip())
    return hashlib.sha256(content).hexdigest() == source.sha256
