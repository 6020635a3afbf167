import json

import pytest

PAGE = "book/recorded/pages/viloss/first.json"
CLAIM = {"key": "gain", "verdict": "reproduced", "clear": True}


def rewrite(project, **changes):
    project.write(PAGE, json.dumps(json.loads(project.read(PAGE)) | changes))


def test_the_record_holds_the_runs_and_no_path(project, _built):
    recorded = sorted(path.name for path in (project.root / "book/recorded").iterdir())
    assert recorded == ["measured", "pages", "squares"]
    for path in project.root.glob("book/recorded/**/*.json"):
        assert str(_built.root) not in path.read_text()


@pytest.mark.parametrize(
    ("tracked", "fails"),
    [
        ({"total": {"value": 5.4, "tolerance": 0.5}}, False),
        ({"total": {"value": 5.6, "tolerance": 0.5}}, True),
        ({"total": {"value": float("nan"), "tolerance": 0.5}}, True),
        ({}, True),
    ],
)
def test_a_number_must_stay_within_its_tolerance(project, tracked, fails):
    rewrite(project, tracked=tracked)
    assert ("viloss/first: total" in project.run("check", fails=fails)) == fails


def test_a_clear_verdict_must_stand_and_the_text_must_hold(project):
    project.edit(
        "notebooks/viloss/first.py",
        "page.finish()",
        "from lossbook.report.verdicts import exact\n"
        'page.claim("gain", "It gains.", exact(False), paper="viloss", place="I", rule="r", evidence="e")\n'
        'page.expect(False, "the error falls")\n'
        "page.finish()",
    )
    project.run("build")
    rewrite(project, claims=[CLAIM])
    output = project.run("check", fails=True)
    assert "the verdict on gain is 'not reproduced', but was clearly 'reproduced'" in output
    assert "the text says that the error falls" in output
    rewrite(project, claims=[CLAIM | {"clear": False}])
    assert "verdict on gain" not in project.run("check", fails=True)


def test_a_clear_verdict_may_become_a_close_call_that_still_gives_it_at_99_per_cent(project):
    project.edit(
        "notebooks/viloss/first.py",
        "page.finish()",
        "from lossbook.report.verdicts import Verdict\n"
        'close = Verdict("not reproduced", "inconclusive")\n'
        'page.claim("gain", "It gains.", close, paper="viloss", place="I", rule="r", evidence="e")\n'
        "page.finish()",
    )
    project.run("build")
    rewrite(project, claims=[CLAIM | {"verdict": "inconclusive"}])
    assert "1 clear verdicts agree" in project.run("check")
    rewrite(project, claims=[CLAIM])
    assert "is 'not reproduced', but was clearly 'reproduced'" in project.run("check", fails=True)


def test_a_damaged_cache_never_replaces_the_record(project):
    kept = (project.root / "book/recorded/squares/rows.parquet").read_bytes()
    next(project.root.glob("_build/cache/squares-*/rows.parquet")).unlink()
    assert "A cached run is damaged" in project.run("record", fails=True)
    assert (project.root / "book/recorded/squares/rows.parquet").read_bytes() == kept


def test_a_new_default_can_be_recorded(project):
    project.edit("notebooks/viloss/first.py", "rows = 3", "rows = 4")
    project.run("build")
    assert "the recorded run is outdated (squares)" in project.run("check", fails=True)
    project.run("record", "first")
    assert json.loads(project.read(PAGE))["parameters"]["rows"] == 4
    assert "2 numbers" in project.run("check")
    assert json.loads(project.read(PAGE))["tracked"]["total"]["value"] == 14


def test_an_outdated_recorded_run_is_noticed_even_if_no_number_moves(project):
    project.edit("src/lossbook/toy_loss.py", "error**2", "error * error")
    assert "recorded run is outdated for viloss/first, branches/second" in project.run("build", "--recorded")
    assert "The recorded run is outdated for squares, measured" in project.text("book/status")
    assert "viloss/first: the recorded run is outdated (squares)" in project.run("check", fails=True)
    assert "shows the outdated run squares" in project.run("record", fails=True)


def test_recording_removes_what_no_chapter_uses(project):
    project.edit("_toc.yml", "  - file: notebooks/branches/second\n", "")
    project.write("book/recorded/notes/mine.txt", "mine")
    project.run("record")
    left = {path.parent.name for path in project.root.glob("book/recorded/**/*.*")}
    assert left == {"squares", "viloss", "notes"}
