"""Whatever goes wrong, a build ends in a right book or a clear error, and loses nothing."""

import json
import resource
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest

FIRST = "notebooks/viloss/first"


def eventually(condition):
    for _ in range(1000):
        with suppress(FileNotFoundError, ValueError):
            if result := condition():
                return result
        time.sleep(0.1)
    pytest.fail("it never happened")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_no_kernel_and_resumes(project, blow):
    shutil.rmtree(project.root / "_build")
    shutil.rmtree(project.root / "book/recorded")  # with no recorded times, chapters run in the book's order
    project.write("hold-measured", "")
    build = project.start(
        "build", "--jobs", "1", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    )
    try:
        kernel = psutil.Process(eventually(lambda: int(project.read("kernel.pid"))))
        assert "Another lossbook is using" in project.run("build", fails=True)
    finally:
        build.send_signal(blow)
    assert "Traceback" not in build.communicate()[0]
    assert build.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[blow]
    eventually(lambda: has_ended(kernel))

    (project.root / "hold-measured").unlink()
    project.run("build")
    assert project.trained() == ["measured", "measured", "squares"]
    assert project.read("_build/artifacts/branches/table-1.csv") == "loss\n1\n4\n16\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("page.finish()", "1 / 0", "first.py failed in code cell 5: ZeroDivisionError"),
        ("page.finish()", "", "first.py ended before `finish()`"),
        ("page.finish()", "import os; os._exit(1)", "first.py failed: its kernel died"),
        ("manual/build.md", "manual/bild.md", "bild.md"),
    ],
)
def test_a_failed_build_names_its_cause_and_keeps_the_last_book(project, old, new, message):
    project.edit(f"{FIRST}.py", old, new)
    assert message in project.run("build", fails=True)
    assert "The total is 5." in project.text(FIRST)
    assert project.read("_build/artifacts/viloss/table-1.csv") == "loss\n0\n1\n4\n"


def test_damaged_files_are_made_again(project):
    project.write("_build/artifacts/viloss/table-1.csv", "loss\n99\n")
    (project.root / "_build/artifacts/branches/table-1.csv").unlink()
    next(project.root.glob("_build/cache/squares-*/rows.parquet")).write_bytes(b"PAR1")
    assert "were not deleted, but moved to" in project.run("build")
    assert next(project.root.glob("_build/kept-*/artifacts/viloss/table-1.csv")).read_text() == "loss\n99\n"
    assert project.read("_build/artifacts/viloss/table-1.csv") == "loss\n0\n1\n4\n"
    assert project.read("_build/artifacts/branches/table-1.csv") == "loss\n1\n4\n16\n"
    assert project.trained() == ["squares"]

    project.edit("_build/html/book/index.html", "total: 5", "total: 6")
    project.run("build")
    assert "First total: 5." in project.text("book/index")


def test_a_disk_that_takes_no_more_is_an_error_and_the_next_build_is_right(project):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    project.edit("book/index.md", "First total", "Total of the first")
    build = project.start("build", preexec_fn=limit_files)
    assert "File too large" in build.communicate()[0] and build.returncode == 1
    assert "First total: 5." in project.text("book/index")
    project.run("build")
    assert "Total of the first: 5." in project.text("book/index")


@pytest.mark.parametrize(
    "file", ["html/index.html", "artifacts/viloss/table-1.csv", "pages/viloss/first.json"]
)
def test_another_persons_file_is_named_before_any_work(project, file):
    project.write(f"site/{file}", "mine")
    output = project.run("build", "--out", "site", fails=True)
    assert "did not make" in output and file in output
    assert project.read(f"site/{file}") == "mine" and project.trained() == []


def test_the_sources_are_no_place_for_a_build(project):
    assert "among the book's sources" in project.run("build", "--out", "book", fails=True)


def test_a_rebuild_keeps_what_the_user_added_to_the_site(project):
    mine = ["_build/html/CNAME", "_build/html/.git/HEAD", "_build/html/_static/mine.css"]
    for file in mine:
        project.write(file, "mine")
    project.edit("book/index.md", "First total", "Total of the first")
    project.run("build")
    assert "Total of the first: 5." in project.text("book/index")
    assert [project.read(file) for file in mine] == ["mine"] * 3


def test_a_folder_of_the_first_release_is_built_in_without_loss(project):
    shutil.rmtree(project.root / "_build")
    files = [
        "pages/viloss/first.json",
        "artifacts/viloss/table-1.csv",
        ".lossbook/executed/viloss/first.ipynb",
    ]
    old = [
        *files,
        "html/.lossbook",
        "html/index.html",
        "html/book/gone.html",
        "html/CNAME",
        "cache/old/run.json",
    ]
    for file in old:
        project.write(f"_build/{file}", f"old {file}")
    project.write("_build/.lossbook/stamps/viloss/first.json", json.dumps({"files": files, "digest": "0"}))
    assert "not built" in project.run("check", fails=True)
    project.run("build", "--recorded")
    assert "First total: 5." in project.text("book/index")
    (kept,) = project.root.glob("_build/kept-*")
    for file in old:
        place = project.root / "_build" if file in ("html/CNAME", "cache/old/run.json") else kept
        assert (place / file).read_text() == f"old {file}"


def test_options_that_contradict_each_other_are_refused(project):
    assert "--recorded trains nothing" in project.run("build", "--recorded", "-p", "rows", "4", fails=True)


def test_a_closed_pipe_ends_the_build_and_a_rerun_finishes_it(project):
    project.edit("src/lossbook/toy_loss.py", "**2", "**3")
    with project.start("build") as process:
        process.stdout.close()
        try:
            eventually(lambda: process.poll() is not None)
        finally:
            process.kill()
    assert "The book is at" in project.run("build")
