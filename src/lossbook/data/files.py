"""The data files: where they come from, their hashes, and how to find a checked copy."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_UCI_ZIPS = "https://archive.ics.uci.edu/static/public"
_TIMEOUT = 20.0  # seconds of silence after which a mirror is given up


class MissingInput(Exception):
    """A data file or an optional package cannot be had. The message says how to get it."""


class WrongHash(Exception):
    """A file is not the one that the book was made with."""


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
        (f"{_UCI}/event-detection/CalIt2.data",),
        "2070c4d6a9636373a5159a8293ac1fad419e1f85982fb3500a493cb9f57eadee",
        normalised=True,
    ),
    "CalIt2.events": Source(
        (f"{_UCI}/event-detection/CalIt2.events",),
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
    offline = os.environ.get("LOSSBOOK_OFFLINE", "0") not in ("", "0")
    if not offline and _download(source, path):
        return path
    if path.is_file():
        raise WrongHash(f"{path} has the wrong hash and could not be downloaded again. Delete it.")
    why = "LOSSBOOK_OFFLINE forbids a download" if offline else "its download failed"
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


def _download(source: Source, path: Path) -> bool:
    """Try each mirror, and say whether one answered. Only a whole, checked file ever reaches `path`."""
    import pooch
    from requests import RequestException

    pooch.get_logger().setLevel("WARNING")
    path.parent.mkdir(parents=True, exist_ok=True)
    downloader, wrong = pooch.HTTPDownloader(timeout=_TIMEOUT), []
    for url in source.urls:
        with TemporaryDirectory(dir=path.parent) as scratch:
            unzip = pooch.Unzip() if url.endswith(".zip") else None
            try:
                pooch.retrieve(url, None, "zip" if unzip else path.name, scratch, unzip, downloader)
            except RequestException:
                continue
            except BadZipFile:
                pass
            for file in Path(scratch).rglob(path.name):
                if _is_right(file, source):
                    file.replace(path)
                    return True
        wrong.append(url)
    if wrong:
        raise WrongHash(f"{path.name} from {' and from '.join(wrong)} has the wrong hash.")
    return False


def _is_right(path: Path, source: Source) -> bool:
    content = path.read_bytes()
    if source.normalised:
        content = b"".join(line.rstrip() + b"\n" for line in content.splitlines() if line.strip())
    return hashlib.sha256(content).hexdigest() == source.sha256
