"""The data files: where they come from, their hashes, and how to find a checked copy."""

import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from zipfile import BadZipFile, ZipFile, is_zipfile

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_UCI_ZIPS = "https://archive.ics.uci.edu/static/public"
_CALIT2_ZIP = f"{_UCI_ZIPS}/156/calit2+building+people+counts.zip"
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
    """Mirrors of one file, tried in order; a .zip mirror holds the file under its own name.

    With `normalised`, the hash is of the text with trailing spaces and blank lines dropped and LF line ends.
    """

    urls: tuple[str, ...]
    sha256: str
    normalised: bool = False


REGISTRY = {
    "housing.data": Source(
        (f"{_UCI}/housing/housing.data",),
        "baadf72995725d76efe787b664e1f083388c79ba21ef9a7990d87f774184735a",
    ),
    "dataset.csv": Source(
        (f"{_UCI_ZIPS}/482/parking+birmingham.zip", f"{_UCI}/00482/dataset.zip"),
        "f1e28b9c697769a1a05cd20148241b60b1a73fee4907611163efc6fd9d12770a",
    ),
    "kddcup.data_10_percent.gz": Source(
        ("https://ndownloader.figshare.com/files/5976042", f"{_UCI}/kddcup99-mld/kddcup.data_10_percent.gz"),
        "8045aca0d84e70e622d1148d7df782496f6333bf6eb979a1b0837c42a9fd9561",
    ),
    "CalIt2.data": Source(
        (f"{_UCI}/event-detection/CalIt2.data", _CALIT2_ZIP),
        "2070c4d6a9636373a5159a8293ac1fad419e1f85982fb3500a493cb9f57eadee",
        normalised=True,
    ),
    "CalIt2.events": Source(
        (f"{_UCI}/event-detection/CalIt2.events", _CALIT2_ZIP),
        "dcb933f6871d6e5beabe2e184306366e71fbd65e0460eb9288025c83e7ff99e0",
        normalised=True,
    ),
    "abalone.data": Source(
        (f"{_UCI}/abalone/abalone.data",),
        "de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f",
    ),
    "airfoil_self_noise.dat": Source(
        (f"{_UCI_ZIPS}/291/airfoil+self+noise.zip",),
        "74c75fd71783f1e6b71f8a622b993dc592897a97cd689c5090a07147a1b097b3",
    ),
    "auto-mpg.data": Source(
        (f"{_UCI}/auto-mpg/auto-mpg.data",),
        "48b830e11feee5572525f8f1691ddb9d38d3d7b7063edcd8fca672c2a5e17d8d",
    ),
}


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
