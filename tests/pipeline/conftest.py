"""A throw-away project: a copy of the library with a toy loss, two toy experiments and a chapter for each."""

import hashlib
import multiprocessing
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing import forkserver
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from lossbook.pipeline import kernels
from lossbook.settings import PACKAGE, ROOT

DATA = "1\n2\n4\n"
EXPERIMENTS = """
import os, time
from pathlib import Path
import pandas as pd
from lossbook.data.files import fetch
from lossbook.toy_loss import loss

def squares(rows):
    return _fits("squares", range(rows))

def measured(rows):
    return _fits("measured", map(int, fetch("toy.txt").read_text().split()[:rows]))

def _fits(name, errors):
    with open("trained.log", "a") as log:
        print(name, file=log)
    if Path(f"hold-{name}").exists():
        Path("kernel.pid").write_text(str(os.getpid()))
        time.sleep(120)
    return pd.DataFrame({"loss": [loss(error) for error in errors]})
"""
CHAPTER = """# %% [markdown]
# # Chapter {name}
#
# See [the manual](../../book/manual/build.md).

# %% tags=["hide-input"]
from lossbook.report.page import Page
from lossbook.toy import {experiment}

page = Page("{name}")

# %% tags=["parameters"]
rows = 3  # errors to score; smoke: 2
file = ""

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["remove-input"]
fits = page.run("{experiment}", {experiment}, rows)
page.answer(f"The total is {{fits.loss.sum()}}.")
page.quote({experiment}=fits.loss.sum())
page.track("total", fits.loss.sum(), tolerance=0.5)
page.table(fits, 1, "Losses of {experiment}. One a row.", data=fits)

# %%
page.finish()
"""
FILES = {
    "src/lossbook/toy_loss.py": "def loss(error):\n    return error**2\n",
    "src/lossbook/toy.py": EXPERIMENTS,
    "notebooks/viloss/first.py": CHAPTER.format(name="viloss/first", experiment="squares"),
    "notebooks/branches/second.py": CHAPTER.format(name="branches/second", experiment="measured"),
    "data/toy.txt": DATA,
    "book/index.md": "# Toy\n\nFirst total: {{ squares }}.\n",
    "book/manual/build.md": "# Manual\n",
    "_toc.yml": "format: jb-book\nroot: book/index\nchapters:\n"
    + "".join(
        f"  - file: {page}\n"
        for page in (
            *("notebooks/viloss/first", "notebooks/branches/second"),
            *("book/items", "book/status", "book/manual/build", "book/bibliography"),
        )
    ),
}

# Imports are most of a toy build's time. One process does them, and each command and kernel forks from it.
PRELOADED = (
    *("pytest", "typer", "rich.progress", "pooch", "psutil", "joblib", "papermill", "jupytext"),
    *("pandas", "pyarrow.parquet", "pyarrow.dataset", "matplotlib.pyplot", "jupyter_book.sphinx"),
    *("myst_nb.sphinx_ext", "sphinx_book_theme", "sphinxcontrib.bibtex", "sphinx.builders.latex"),
)
SERVER = ("_forkserver_address", "_forkserver_authkey")
COMMAND = """
import os, sys
from multiprocessing import forkserver
vars(forkserver._forkserver).update(server)
forkserver.ensure_running = forkserver._forkserver.ensure_running = lambda: None
os.chdir(root)
os.environ.update(environment)
sys.path.insert(0, environment["PYTHONPATH"])
sys.stdout = sys.stderr = open("output.log", "w", buffering=1)
from lossbook.pipeline.cli import app
app(list(arguments))
"""


@dataclass
class Project:
    root: Path

    def environment(self, repository=""):
        return {
            "PYTHONPATH": str(self.root / "src"),
            "LOSSBOOK_DATA": str(self.root / "data"),
            "LOSSBOOK_OFFLINE": "1",
            "LOSSBOOK_REPOSITORY": repository,
            "JUPYTER_PATH": str(self.root / "jupyter"),
        }

    def start(self, *arguments, **options):
        """Start `lossbook` in a new Python, as a shell would."""
        command = [sys.executable, "-c", "from lossbook.pipeline.cli import app; app()", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            command, cwd=self.root, env=os.environ | self.environment(), **pipes, **options
        )

    def run(self, *arguments, fails=False, repository=""):
        """Run `lossbook` in a warm fork, check its exit status, and return what it printed."""
        server = {key: value for key, value in vars(forkserver._forkserver).items() if key in SERVER}
        given = {"root": self.root, "arguments": arguments, "server": server}
        given["environment"] = self.environment(repository)
        process = multiprocessing.get_context("forkserver").Process(target=exec, args=(COMMAND, given))
        process.start()
        process.join()
        output = self.read("output.log")
        assert process.exitcode == int(fails), output
        return output

    def write(self, file, text):
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_text(text)

    def read(self, file):
        return (self.root / file).read_text()

    def edit(self, file, old, new):
        assert old in self.read(file)
        self.write(file, self.read(file).replace(old, new))

    def text(self, page):
        """The words of a built page."""

        return " ".join(BeautifulSoup(self.read(f"_build/html/{page}.html"), "html.parser").text.split())

    def trained(self):
        """The experiments that have been computed since the fixture was made."""
        return sorted(self.read("trained.log").split())


@pytest.fixture(scope="session")
def _warm():
    kernels.warm_up(PRELOADED)


@pytest.fixture(scope="session")
def _built(tmp_path_factory, _warm):
    project = Project(tmp_path_factory.mktemp("built"))
    shutil.copytree(PACKAGE, project.root / "src/lossbook")
    shutil.copytree(ROOT / "book/_static", project.root / "book/_static")
    for file in ("_config.yml", "book/_part.md", "book/status.md", "book/items.md", "book/bibliography.md"):
        shutil.copy(ROOT / file, project.root / file)
    for file, text in (FILES | {"book/references.bib": ""}).items():
        project.write(file, text)
    entry = f'urls = ["http://127.0.0.1/toy.txt"]\nsha256 = "{hashlib.sha256(DATA.encode()).hexdigest()}"'
    project.write("src/lossbook/data/files.toml", f'["toy.txt"]\n{entry}')
    # A user's own kernel of the same name must never be started.
    project.write("jupyter/kernels/python3/kernel.json", '{"argv": ["false"], "language": "python"}')
    project.run("build")
    project.run("record")
    project.run("build")
    project.write("trained.log", "")
    return project


@pytest.fixture
def project(_built, tmp_path):
    """The toy project, built and recorded, under a path with a space and braces in it."""
    yield Project(shutil.copytree(_built.root, tmp_path / "my {toy} book"))
    shutil.rmtree(tmp_path)
