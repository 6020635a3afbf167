"""Only what lossbook made is ever replaced or deleted."""

import pytest

from lossbook.pipeline import Failure
from lossbook.pipeline.folder import Folder
from lossbook.report.provenance import files_in
from lossbook.settings import write


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out/.lossbook").mkdir(parents=True)
    return tmp_path / "out"


def make(out, maker, files):
    """As a new command would, from the ledger on disk."""
    draft = out.parent / "draft" / maker
    for file, text in files.items():
        write(draft / file, text)
    Folder(out).replace(maker, draft)


def contents(out):
    files = (file for file in files_in(out) if file.parent.name != ".lossbook")
    return {file.relative_to(out).as_posix(): file.read_text() for file in files}


def test_a_makers_new_files_replace_its_old_ones_and_no_others(out):
    make(out, "one", {"a/kept": "1", "a/dropped": "1", "b/dropped": "1"})
    write(out / "a/mine", "mine")
    make(out, "one", {"a/kept": "2"})
    assert contents(out) == {"a/kept": "2", "a/mine": "mine"}
    assert not (out / "b").exists() and Folder(out).intact("one")


@pytest.mark.parametrize("mine", ["a/new/file", "a/new", "a/new/file/within"])
def test_a_file_in_the_way_is_named_and_nothing_changes(out, mine):
    make(out, "one", {"a/old": "1"})
    write(out / mine, "mine")
    with pytest.raises(Failure, match="a/new"):
        make(out, "one", {"a/old": "2", "a/new/file": "2"})
    assert contents(out) == {"a/old": "1", mine: "mine"}


def test_a_broken_link_in_the_way_is_somebodys_file_too(out):
    (out / "file").symlink_to("nowhere")
    with pytest.raises(Failure, match="out/file"):
        make(out, "one", {"file": "1"})


def test_a_path_that_was_given_up_is_no_longer_ours(out):
    make(out, "one", {"a": "1"})
    make(out, "one", {"b": "1"})
    write(out / "a", "mine")
    with pytest.raises(Failure):
        make(out, "one", {"a": "2"})


@pytest.mark.parametrize("next_files", [{"a": "2"}, {}])
def test_an_edited_file_is_moved_aside(out, next_files):
    make(out, "one", {"a": "1"})
    write(out / "a", "edited")
    assert not Folder(out).intact("one")
    make(out, "one", next_files)
    (kept,) = out.glob("kept-*")
    assert contents(out) == next_files | {f"{kept.name}/a": "edited"}


def test_a_figure_may_move_to_another_chapter(out):
    make(out, "one", {"figure": "1", "page-1": "1"})
    make(out, "two", {"figure": "2"})
    make(out, "one", {"page-1": "2"})
    assert contents(out) == {"figure": "2", "page-1": "2"}
