"""When a result comes from the cache, from the record, or from a fresh run."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import pandas as pd
import pytest

from lossbook.data.files import MissingInput
from lossbook.report import page as page_module
from lossbook.report import store
from lossbook.report.page import Page
from lossbook.settings import Settings


def toy(log, rows):
    with open(log, "a") as file:  # noqa: PTH123  (a Path's content would be part of the key)
        print(rows, file=file)
    return pd.DataFrame({"row": range(rows)})


def needy(log, rows):
    import no_such_peer

    return no_such_peer.fit(log, rows)


class Lab:
    """Pages with their own cache and record."""

    def __init__(self, root, monkeypatch):
        self.root, self.monkeypatch, self.notices, self.places = root, monkeypatch, [], []
        for module in (store, page_module):
            monkeypatch.setattr(module, "RECORDED", root / "recorded")
        monkeypatch.setattr(page_module, "display", self.display)
        (root / "log").touch()
        self.set()

    def display(self, bundle, **options):
        self.places.append(options.get("display_id"))
        self.notices.append(bundle["text/markdown"])

    def set(self, **options):
        settings = Settings(out=str(self.root), draft=str(self.root), **options)
        for name, value in settings.as_environment().items():
            self.monkeypatch.setenv(name, value)

    def run(self, rows, function=toy, **options):
        self.page = Page("viloss/toy")
        return len(self.page.run("toy", function, str(self.root / "log"), rows, **options))

    def calls(self):
        return list(map(int, (self.root / "log").read_text().split()))

    def record(self, **changes):
        """Record a run of 5 rows, and forget it."""
        self.run(5)
        self.page.finish()
        (folder,) = self.root.glob("cache/*/")
        run = store.read_run(folder)
        run.about.update(changes)
        store.record(run, "toy", chosen_only=False)
        (self.root / "pages").rename(self.root / "recorded/pages")
        (folder / "run.json").unlink()
        (self.root / "log").write_text("")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with mpl.rc_context():
        yield Lab(tmp_path, monkeypatch)


def test_a_result_is_cached_on_its_arguments(lab):
    assert [lab.run(rows) for rows in (2, 2, 3)] == [2, 2, 3]
    assert lab.calls() == [2, 3]


@pytest.mark.parametrize("file", ["rows.parquet", "run.json"])
def test_a_truncated_entry_is_computed_again(lab, file):
    lab.run(2)
    (path,) = lab.root.glob(f"cache/*/{file}")
    path.write_bytes(path.read_bytes()[:40])
    assert (lab.run(2), lab.calls()) == (2, [2, 2])


def test_callers_at_the_same_time_share_one_computation(lab):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lab.run, [7] * 4)) == [7] * 4
    assert lab.calls() == [7]


@pytest.mark.parametrize(
    ("study", "options", "reason"),
    [
        (False, {"recorded": True}, "--recorded"),
        (True, {}, "--studies"),
        (True, {"strict": True}, "--studies"),
    ],
)
def test_the_recorded_run_stands_in_and_the_page_says_so(lab, study, options, reason):
    lab.record()
    lab.set(**options)
    assert (lab.run(5, study=study), lab.calls()) == (5, [])
    assert reason in lab.notices[-1] and "outdated" not in lab.notices[-1]


def test_all_recorded_runs_of_a_page_share_one_notice(lab):
    lab.record()
    shutil.copytree(lab.root / "recorded/toy", lab.root / "recorded/twin")
    lab.set(recorded=True)
    lab.run(5)
    lab.page.run("twin", toy, str(lab.root / "log"), 5)
    places = [place for place, text in zip(lab.places, lab.notices, strict=True) if "Recorded" in text]
    assert places == ["viloss/toy notice"] * 2 and "“toy”, “twin”" in lab.notices[-1]


def test_a_study_runs_on_request(lab):
    lab.record()
    lab.set(studies=True)
    assert (lab.run(5, study=True), lab.calls(), lab.notices[-1]) == (5, [5], "")


def test_a_study_with_other_arguments_runs_and_is_not_the_default_run(lab):
    lab.record()
    assert (lab.run(2, study=True), lab.calls()) == (2, [2])
    assert "Not the default run" in lab.notices[-1]
    lab.page.finish()
    assert not json.loads((lab.root / "pages/viloss/toy.json").read_text())["default"]


def test_a_record_from_another_library_is_called_outdated(lab):
    lab.record(key="older")
    assert (lab.run(5, study=True), lab.calls()) == (5, [])
    assert "outdated" in lab.notices[-1]


def test_a_missing_input_shows_the_record_of_the_same_call_only(lab):
    lab.record(own=page_module.Fingerprint(needy, (str(lab.root / "log"), 5), []).own)
    assert lab.run(5, needy) == 5 and "no\\_such\\_peer is missing" in lab.notices[-1]
    with pytest.raises(MissingInput, match="no_such_peer"):
        lab.run(2, needy)
    lab.set(strict=True)
    with pytest.raises(MissingInput, match="no_such_peer"):
        lab.run(5, needy)


def test_an_edited_record_is_an_error(lab):
    lab.record()
    lab.set(recorded=True)
    (lab.root / "recorded/toy/rows.parquet").write_bytes(b"")
    with pytest.raises(ValueError, match="does not match the hash"):
        lab.run(5)
