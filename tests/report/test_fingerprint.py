"""What changes a result's key, and what does not."""

import linecache
import os
import runpy
import shutil
import subprocess
import sys
from itertools import count

import pytest

from lossbook.report.fingerprint import Fingerprint
from lossbook.settings import PACKAGE, ROOT

CELL = '''
import numpy as np
import torch
from functools import partial
import lossbook as lb

width, rows, unused = 2.0, np.arange(3.0), 1
first, second = (lambda x: x + 1), (lambda x: x + 2)

class Net(torch.nn.Module):
    def forward(self, x):
        return 3 * x

def scaled(by):
    return lambda x: by * x

def helper(x, power=2):
    """Words."""
    if x is None:
        raise ValueError("no x")
    return [value**power / width for value in x]

def experiment():
    unused = 5
    return helper(rows), first, Net, losses, lb.losses.squared, unused

losses = {"Huber": partial(lb.losses.huber, delta=0.5), "mine": scaled(4)}
'''
_CELLS = count()


def key(text):
    """Run text as a notebook's cell, whose source only linecache knows."""
    file, scope = f"<cell {next(_CELLS)}>", {"__name__": "__main__"}
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec(compile(text, file, "exec"), scope)
    return Fingerprint(scope["experiment"]).key


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0, np", "2.5, np"),
        ("arange(3.0)", "arange(4.0)"),
        ("x + 1", "x + 3"),
        ("first, second =", "second, first ="),
        ("3 * x", "4 * x"),
        ("power=2", "power=3"),
        ("value**power", "value*power"),
        ("delta=0.5", "delta=0.6"),
        ("scaled(4)", "scaled(5)"),
        ("lb.losses.huber", "lb.losses.log_cosh"),
    ],
)
def test_whatever_is_computed_counts(old, new):
    assert old in CELL and key(CELL.replace(old, new)) != key(CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Words.", "Other words."),
        ("no x", "x is missing"),
        ("arange(3.0), 1", "arange(3.0), 2"),
        ("x + 2", "x + 9"),
        ("def helper(x, power=2):", "\n# A comment.\ndef helper(x: list, power = 2) -> list:"),
    ],
)
def test_nothing_else_does(old, new):
    assert old in CELL and key(CELL.replace(old, new)) == key(CELL)


def test_numpys_global_generator_does_not_count():
    from scipy.stats import norm

    before = Fingerprint(norm).key
    norm.rvs()
    assert Fingerprint(norm).key == before


def test_files_and_optional_packages_are_found():
    import lossbook as lb

    def experiment():
        import no_such_peer

        return no_such_peer.fit(lb.datasets.calit2())

    found = Fingerprint(experiment)
    assert (found.files, found.packages) == ({"CalIt2.data", "CalIt2.events"}, {"no_such_peer"})


SCRIPT = """
import pathlib, sys, lossbook as lb
from lossbook.report import notebooks
from lossbook.report.fingerprint import Fingerprint

notebooks.ROOT = pathlib.Path(sys.argv[1])
spline_mixture = notebooks.borrow("beyond/laws_compared").spline_mixture

def cache(label, *call):
    print(Fingerprint(*call).key)
    return call[0](*call[1:])

losses = {"MSE": lb.losses.squared, "log-cosh": lb.losses.log_cosh}
lb.compare(lb.datasets.synthetic, losses=losses, epochs=1, rates=0.1, seeds=1, cache=cache)
print(Fingerprint(spline_mixture).key, Fingerprint(lb.BranchRegressor).key)
"""


def test_an_edit_of_the_library_reaches_only_what_runs_it(tmp_path):
    def keys(*edits):
        for file, old, new in edits:
            path = tmp_path / "lossbook" / file
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-B", "-c", SCRIPT, ROOT], env=environment, text=True
        ).split()

    shutil.copytree(PACKAGE, tmp_path / "lossbook", ignore=shutil.ignore_patterns("__pycache__"))
    before = keys()
    after = keys(
        (
            "losses.py",
            "class VILoss",
            "def cubed(prediction, target):\n    return prediction**3\n\n\nclass VILoss",
        ),
        ("inputs.py", "are not allowed", "are forbidden"),
        ("losses.py", "_LINEAR_FROM = 20.0", "_LINEAR_FROM = 21.0"),
        ("comparison/plot.py", '"markersize": 5', '"markersize": 6'),
        ("branches/attempts.py", "SEARCH_ROWS = ", "SEARCH_ROWS = 1 + "),
    )
    mse, log_cosh, peer, ours = (old == new for old, new in zip(before, after, strict=True))
    assert (mse, log_cosh, peer, ours) == (True, False, True, False)


def test_a_file_edited_after_its_import_passes_for_neither_version(tmp_path):
    def key(folder, imported, on_disk):
        (path := tmp_path / folder / "mine.py").parent.mkdir()
        path.write_text(f"def loss(error):\n    return error**{imported}\n")
        loss = runpy.run_path(str(path))["loss"]
        path.write_text(f"def loss(error):\n    return error**{on_disk}\n")
        return Fingerprint(loss).key

    assert key("a", 2, 2) == key("b", 2, 2)
    assert len({key("c", 2, 2), key("d", 4, 4), key("e", 2, 4)}) == 3
