"""What a build shows, and what it reruns. The first chapter sums 0² + 1² + 2², the second 1² + 2² + 4²."""

import json
import shutil

from bs4 import BeautifulSoup

FIRST, SECOND = "notebooks/viloss/first", "notebooks/branches/second"
SCORECARD = """# %% [markdown]
# # Scorecard

# %%
import json
from pathlib import Path
from lossbook.report.page import Page

page = Page("beyond/scorecard")
first = json.loads(Path(page.settings.out, "pages/viloss/first.json").read_text())
Path(page.settings.draft, "artifacts").mkdir()
Path(page.settings.draft, "artifacts/scorecard.csv").write_text(str(first["tracked"]["total"]["value"]))
page.finish()
"""


def test_the_book_has_its_numbers_files_and_generated_pages(project):
    assert "The total is 5." in project.text(FIRST)
    assert "First total: 5." in project.text("book/index")
    assert project.read("_build/html/artifacts/branches/table-1.csv") == "loss\n1\n4\n16\n"
    assert "Table I Losses of squares. One a row.viloss/first · csv" in project.text("book/items")
    assert "2 of its 2 experiments were rerun" in project.text("book/status")
    assert "outdated" not in project.text("book/status")
    assert "mybinder" not in project.read(f"_build/html/{FIRST}.html")
    download = json.loads(project.read("_build/html/downloads/viloss/first.ipynb"))
    assert download["metadata"]["kernelspec"]["name"] == "python3"
    assert download["cells"][1]["outputs"][0]["data"] == {"text/markdown": "The total is 5."}


def test_an_unchanged_build_runs_and_renders_nothing(project):
    page = project.root / "_build/html/book/index.html"
    written = page.stat().st_mtime_ns
    assert "ran " not in project.run("build", "--jobs", "1")
    assert page.stat().st_mtime_ns == written


def test_a_prose_edit_gives_a_new_page_without_training(project):
    project.edit(f"{FIRST}.py", "The total is", "The sum is")
    output = project.run("build")
    assert "viloss/first" in output and "branches/second" not in output
    assert "The sum is 5." in project.text(FIRST)
    assert project.trained() == []


def test_a_broken_loss_reaches_every_page_and_fails_the_check(project):
    assert "2 numbers and 0 clear verdicts agree" in project.run("check")
    project.edit("src/lossbook/toy_loss.py", "**2", "**3")
    assert "its sources have changed" in project.run("check", fails=True)
    assert "built from other sources" in project.run("record", fails=True)
    project.run("build")
    assert "First total: 9." in project.text("book/index")
    assert "The total is 73." in project.text(SECOND)
    assert "viloss/first: total is 9, but was 5 ± 0.5" in project.run("check", fails=True)


def test_smoke_and_own_parameters_are_marked_and_never_leak(project):
    project.run("build", "second", "--profile", "smoke")
    project.run("build", f"{FIRST}.py", "-p", "rows", "4")
    assert "The total is 14." in project.text(FIRST) and "rerun with rows=4" in project.text(FIRST)
    assert "The total is 5." in project.text(SECOND) and "smoke run" in project.text(SECOND)
    assert "not the default run" in project.text("book/index")
    assert "rows = 4" in project.text("book/status")
    assert f"by this command: lossbook build {FIRST}.py -p rows 4" in project.text("book/status")
    for chapter in ("first", "second"):
        assert "no default run" in project.run("record", chapter, fails=True)
    assert "smoke run" in project.run("check", fails=True)

    project.run("build")
    assert "First total: 5." in project.text("book/index")
    assert "not the default run" not in project.text("book/index")
    assert "The total is 21." in project.text(SECOND)
    assert project.trained() == ["measured", "squares"]


def test_missing_data_shows_the_recorded_run_until_it_is_back(project):
    (project.root / "data").rename(project.root / "away")
    assert "Recorded, not rerun: branches/second. toy.txt is missing" in project.run("build")
    assert "Recorded, not rerun" in project.text(SECOND) and "The total is 21." in project.text(SECOND)
    assert "Not compared: branches/second" in project.run("check")
    assert "toy.txt is missing" in project.run("build", "second", "--strict", fails=True)
    project.run("build", "second")

    (project.root / "away").rename(project.root / "data")
    project.run("build")
    assert "Recorded, not rerun" not in project.text(SECOND)
    project.write("data/toy.txt", "1\n2\n5\n")
    assert "wrong hash" in project.run("build", fails=True)


def test_one_chapter_builds_while_the_others_are_broken(project):
    shutil.rmtree(project.root / "_build")
    project.write(f"{SECOND}.py", "raise SystemError")
    project.edit(f"{FIRST}.py", "# See ", "# See [the second](../branches/second.ipynb#end) and ")
    project.edit(
        f"{FIRST}.py", "One a row.", "[Here](first.html#table-1), [there](../branches/second.html#table-1)."
    )
    project.run("build", "viloss", "--recorded")
    assert "The total is 5." in project.text(FIRST)
    assert "See the second and the manual." in project.text(FIRST) and "Here, there." in project.text(FIRST)
    page = BeautifulSoup(project.read(f"_build/html/{FIRST}.html"), "html.parser")
    assert [link.text for link in page.select("article a:not(.headerlink)")] == ["Here", "data", "notebook"]
    assert "Part of the book" in project.text("book/index")
    assert project.trained() == []
    assert "no fresh default run" in project.run("check", fails=True)


def test_the_scorecard_runs_last_and_follows_the_chapters(project):
    project.write("notebooks/beyond/scorecard.py", SCORECARD)
    project.edit("_toc.yml", "chapters:\n", "chapters:\n  - file: notebooks/beyond/scorecard\n")
    shutil.rmtree(project.root / "_build")
    project.run("build")
    assert "ran " not in project.run("build")
    assert project.read("_build/html/artifacts/scorecard.csv") == "5.0"
    project.run("build", "first", "-p", "rows", "4")
    assert project.read("_build/html/artifacts/scorecard.csv") == "14.0"
    assert "Scorecard rerun" in project.text("book/status")
    project.run("build", "first", "--recorded")
    assert "Scorecard partly recorded" in project.text("book/status")


def test_a_chapter_follows_the_chapter_that_it_borrows_and_the_file_that_it_is_given(project):
    project.write("notebooks/viloss/lender.py", '# %% tags=["shared"]\nword = "One"\n')
    project.write("mine.txt", "apple")
    said = 'page.say(borrow("viloss/lender").word + " " + open(file).read())'
    project.edit(
        f"{FIRST}.py", "page.finish()", f"from lossbook.report.notebooks import borrow\n{said}\npage.finish()"
    )
    project.run("build", "first", "-p", "file", "mine.txt")
    project.write("mine.txt", "pear")
    project.run("build", "first", "-p", "file", "mine.txt")
    assert "One pear" in project.text(FIRST)
    project.edit("notebooks/viloss/lender.py", "One", "Another")
    project.run("build", "first", "-p", "file", "mine.txt")
    assert "Another pear" in project.text(FIRST)


def test_with_a_known_repository_a_chapter_has_buttons_that_lead_to_a_notebook(project):
    project.run("build", repository="owner/name")
    page = BeautifulSoup(project.read(f"_build/html/{FIRST}.html"), "html.parser")
    assert [link["href"] for link in page.select('.article-header-buttons a[href^="http"]')] == [
        f"https://mybinder.org/v2/gh/owner/name/HEAD?urlpath=lab/tree/{FIRST}.py",
        f"https://github.com/owner/name/blob/HEAD/{FIRST}.py",
    ]
    assert "git+https://github.com/owner/name" in project.read("_build/html/downloads/viloss/first.ipynb")
