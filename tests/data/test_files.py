"""Finding and downloading data files, against a server on loopback."""

import hashlib
import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest

from lossbook.data import files
from lossbook.data.files import MissingInput, Source, WrongHash, fetch

CONTENT = b"1,2\n3,4\n"


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, CONTENT)
    return buffer.getvalue()


BODIES = {
    "/good": CONTENT,
    "/cut": CONTENT,
    "/wrong": b"<html>moved</html>",
    "/spaced": b"1,2  \r\n\r\n3,4",
    "/good.zip": zipped("folder/toy.csv"),
    "/other.zip": zipped("other.csv"),
    "/broken.zip": b"PK",
    "/scrambled.zip": zipped("toy.csv").replace(b"3,4", b"3,5"),
    "/later": b"",
    "/busy": CONTENT,
}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/stall":
            self.server.done.wait()
        elif self.path == "/moved":
            self.send_response(302)
            self.send_header("Location", "/good")
            self.end_headers()
        elif self.path == "/busy" and self.server.asked.count("/busy") < 3:
            self.send_error(503)
        elif self.path in BODIES:
            self.send_response(202 if self.path == "/later" else 200)
            self.send_header("Content-Length", str(len(BODIES[self.path])))
            self.end_headers()
            self.wfile.write(BODIES[self.path][: 3 if self.path == "/cut" else None])
        elif self.path != "/dead":  # that one hangs up without a word
            self.send_error(404)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / project)
    return tmp_path / "lossbook"


@pytest.fixture
def mirrors(cache, monkeypatch):
    """Register toy.csv at these paths of the server, and return the list of requests that it gets."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.asked, server.done = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))  # between retries
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LOSSBOOK_OFFLINE", raising=False)
    monkeypatch.delenv("LOSSBOOK_DATA", raising=False)

    def register(*paths, normalised=False):
        urls = tuple(f"http://127.0.0.1:{server.server_port}/{path}" for path in paths)
        source = Source(urls, hashlib.sha256(CONTENT).hexdigest(), normalised)
        monkeypatch.setattr(files, "REGISTRY", {"toy.csv": source})
        return server.asked

    yield register
    server.done.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "paths", ["good", "moved", "good.zip", "dead good", "absent good", "cut good", "wrong good.zip"]
)
def test_a_file_is_downloaded_once_from_the_first_mirror_that_has_it(mirrors, cache, paths):
    asked = mirrors(*paths.split())
    assert fetch("toy.csv").read_bytes() == CONTENT
    asked.clear()
    assert [fetch("toy.csv")] == list(cache.iterdir())
    assert asked == []


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent", "404"),
        ("dead", "closed connection"),
        ("cut", "3 bytes read"),
        ("stall", "timed out"),
        ("scrambled.zip", "CRC"),
        *((path, "other than this file") for path in ("wrong", "later", "spaced", "other.zip", "broken.zip")),
    ],
)
def test_a_failed_download_names_its_cause_and_keeps_nothing(mirrors, cache, monkeypatch, path, cause):
    monkeypatch.setattr(files, "_TIMEOUT", 0.3 if path == "stall" else 20)
    mirrors(path)
    with pytest.raises(MissingInput, match=rf"toy\.csv is missing.*{cause}.*/{path} .*LOSSBOOK_DATA"):
        fetch("toy.csv")
    assert list(cache.iterdir()) == []


def test_a_mirror_is_tried_three_times_before_the_next(mirrors):
    asked = mirrors("later", "busy", "good")
    assert fetch("toy.csv").read_bytes() == CONTENT
    assert asked == ["/later"] * 3 + ["/busy"] * 3


def test_bad_bytes_from_every_mirror_are_a_missing_input(mirrors):
    mirrors("wrong", "absent")
    assert re.search("other than this file.*404", files.missing_inputs(["toy.csv"]))


def test_a_file_that_the_build_has_given_up_on_is_not_tried_again(mirrors, monkeypatch):
    asked = mirrors("good")
    monkeypatch.setenv(files.GIVEN_UP, '{"toy.csv": "The server is down."}')
    assert (files.missing_inputs(["toy.csv"]), asked) == ("The server is down.", [])


def test_a_normalised_hash_ignores_white_space(mirrors):
    mirrors("spaced", normalised=True)
    assert fetch("toy.csv").read_bytes() == BODIES["/spaced"]


def test_a_truncated_copy_in_the_cache_is_replaced_or_refused(mirrors, monkeypatch):
    mirrors("good")
    fetch("toy.csv").write_bytes(CONTENT[:4])
    assert fetch("toy.csv").read_bytes() == CONTENT
    fetch("toy.csv").write_bytes(CONTENT[:4])
    monkeypatch.setenv("LOSSBOOK_OFFLINE", "1")
    with pytest.raises(WrongHash):
        fetch("toy.csv")


def test_offline_asks_no_server(mirrors, monkeypatch):
    asked = mirrors("good")
    monkeypatch.setenv("LOSSBOOK_OFFLINE", "1")
    with pytest.raises(MissingInput, match="LOSSBOOK_OFFLINE"):
        fetch("toy.csv")
    assert asked == []


def test_the_users_folder_comes_first_and_is_never_written(mirrors, tmp_path, monkeypatch):
    asked, mine = mirrors("good"), tmp_path / "toy.csv"
    monkeypatch.setenv("LOSSBOOK_DATA", str(tmp_path))
    mine.write_bytes(CONTENT)
    assert fetch("toy.csv") == mine
    mine.write_bytes(b"edited")
    with pytest.raises(WrongHash, match="wrong hash"):
        fetch("toy.csv")
    assert (mine.read_bytes(), asked) == (b"edited", [])
