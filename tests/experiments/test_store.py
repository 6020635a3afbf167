import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from lossbook.data.files import MissingInput
from lossbook.experiments import provenance, store
from lossbook.settings import Settings

MODULE = """
import pandas as pd

def helper():
    from lossbook.inner import value

def toy(rows=2):
    calls.append(rows)
    return {"fits": pd.DataFrame({"row": range(rows)})}
"""


class Lab:
    """A two-module library of its own, with its own cache and recorded runs."""

    def __init__(self, root, monkeypatch):
        self.root, self.monkeypatch, self.calls = root, monkeypatch, []
        self.module, self.inner = root / "lossbook/toy.py", root / "lossbook/inner.py"
        self.module.parent.mkdir()
        self.module.write_text(MODULE)
        self.inner.write_text("value = 1")
        monkeypatch.setattr(provenance, "_SOURCE", root)
        monkeypatch.setattr(store, "RECORDED", root / "recorded")
        self.set()

    def set(self, **options):
        for name, value in Settings(out=str(self.root), **options).as_environment().items():
            self.monkeypatch.setenv(name, value)

    def load(self, name="lossbook.toy", **options):
        return store.experiment(**options)(runpy.run_path(self.module, {"calls": self.calls}, name)["toy"])

    def record(self):
        shutil.move(self.load()(5).folder, self.root / "recorded/toy")
        self.calls.clear()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return Lab(tmp_path, monkeypatch)


def test_a_result_is_cached_on_its_arguments(lab):
    toy = lab.load()
    assert [len(run["fits"]) for run in (toy(), toy(2), toy(rows=2), toy(3))] == [2, 2, 2, 3]
    assert lab.calls == [2, 3]


@pytest.mark.parametrize(("edit", "calls"), [("value = 2", 2), ('"""Doc."""\nvalue  =  1  # why', 1)])
def test_only_an_edit_to_imported_code_retrains(lab, edit, calls):
    lab.inner.write_text('"""Words."""\nvalue = 1')
    lab.load()()
    lab.inner.write_text(edit)
    lab.load()()
    assert len(lab.calls) == calls


def test_a_kernel_that_outlives_an_edit_does_not_answer_for_the_new_code(lab):
    old = lab.load()
    lab.inner.write_text("value = 2")
    assert old().folder != lab.load()().folder


def test_an_experiment_whose_code_cannot_be_hashed_is_refused(lab):
    with pytest.raises(ValueError, match="module of lossbook"):
        lab.load("__main__")


@pytest.mark.parametrize("file", ["fits.parquet", "run.json"])
def test_a_truncated_entry_is_computed_again(lab, file):
    path = lab.load()().folder / file
    path.write_bytes(path.read_bytes()[:40])
    assert list(lab.load()()["fits"].row) == [0, 1]
    assert lab.calls == [2, 2]


def test_callers_at_the_same_time_share_one_computation(lab):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lab.load(), [7] * 4))
    assert [len(run["fits"]) for run in runs] == [7] * 4
    assert lab.calls == [7]


@pytest.mark.parametrize(
    ("declared", "options", "reason"),
    [
        ({}, {"recorded": True}, "--recorded"),
        ({"study": True}, {}, "--studies"),
        ({"study": True}, {"strict": True}, "--studies"),
        ({"packages": ("no_such_peer",)}, {}, "no_such_peer is missing"),
    ],
)
def test_the_recorded_run_stands_in_with_its_own_parameters(lab, declared, options, reason):
    lab.record()
    lab.set(**options)
    run = lab.load(**declared)(2)
    assert (run.parameters, len(run["fits"]), lab.calls) == ({"rows": 5}, 5, [])
    assert reason in run.not_rerun


@pytest.mark.parametrize("options", [{"studies": True}, {"overrides": {"rows": 2}}])
def test_a_study_runs_on_request(lab, options):
    lab.record()
    lab.set(**options)
    assert (lab.load(study=True)(2).not_rerun, lab.calls) == ("", [2])


@pytest.mark.parametrize("options", [{"strict": True}, {"overrides": {"rows": 2}}])
def test_a_missing_input_is_an_error_when_a_fresh_run_was_asked_for(lab, options):
    lab.record()
    lab.set(**options)
    with pytest.raises(MissingInput, match="no_such_peer"):
        lab.load(packages=("no_such_peer",))(2)


def test_an_edited_record_is_an_error(lab):
    lab.record()
    lab.set(recorded=True)
    (lab.root / "recorded/toy/fits.parquet").write_bytes(b"")
    with pytest.raises(ValueError, match="does not match the hash"):
        lab.load()()
