"""The files that describe the project agree with each other."""

import importlib.metadata
import re
import shlex
import subprocess
import sys
import tomllib
from collections import Counter

import pytest
import typer
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import lossbook
from lossbook.data import files
from lossbook.pipeline import Failure, chapters
from lossbook.pipeline.build import make_plan
from lossbook.pipeline.cli import app
from lossbook.pipeline.folder import Folder
from lossbook.settings import ROOT, Settings, in_book

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
CONDA_NAMES = {"pytorch-cpu": "torch"}


def pins(lines):
    pairs = (re.split("[>=]?=", line) for line in lines if "=" in line)
    return {canonicalize_name(CONDA_NAMES.get(name, name)): version for name, version in pairs}


def locked():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)  # no index, path or build tag
    return pins(lines)


def test_constraints_lock_every_requirement_within_its_range():
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    for requirement in map(Requirement, PROJECT["dependencies"] + extras):
        assert locked()[canonicalize_name(requirement.name)] in requirement.specifier


def make_accepts(version, folder):
    """Whether `make` would go on to install, given a Python that claims this version."""
    (folder / "sitecustomize.py").write_text(f"import sys; sys.version_info = {version}")
    python = f"PYTHON=PYTHONPATH={shlex.quote(str(folder))} {shlex.quote(sys.executable)} -B"
    done = subprocess.run(
        ["make", "-f", ROOT / "Makefile", "python", python], cwd=folder, capture_output=True
    )
    assert done.returncode == 0 or b"need Python 3.14 or 3.15" in done.stdout
    return done.returncode == 0


@pytest.mark.parametrize("version", [(3, 13, 9), (3, 14, 1), (3, 16, 0)])
def test_make_refuses_a_python_that_the_lock_does_not_fit(version, tmp_path):
    assert not make_accepts(version, tmp_path)


@pytest.mark.parametrize("version", [(3, 14, 0), (3, 14, 2), (3, 15, 0)])
def test_the_locked_packages_admit_every_python_that_make_accepts(version, tmp_path):
    assert make_accepts(version, tmp_path)
    lock, python = locked(), ".".join(map(str, version))
    needs = {
        package.name: SpecifierSet(package.metadata.get("Requires-Python", ""))
        for package in importlib.metadata.distributions()
        if lock.get(canonicalize_name(package.name)) == package.version.partition("+")[0]
    }
    assert "soupsieve" in needs, "this test reads the locked packages, which `make test` installs"
    assert [name for name, pythons in needs.items() if python not in pythons] == []


def test_conda_users_get_the_same_versions():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    given = pins(conda + pip["pip"])
    needed = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["peers"])
    ranges = {canonicalize_name(requirement.name): requirement.specifier for requirement in needed}
    assert given.pop("python") == (ROOT / ".python-version").read_text().strip()
    assert given.pop("torch") in ranges.pop("torch")  # conda-forge's CPU build comes out later
    assert given == {name: locked()[name] for name in ranges}


def test_the_citation_has_the_projects_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]


def test_every_notebook_is_a_chapter_with_parameters():
    assert sorted(in_book()) == sorted(chapters.select(["viloss", "branches", "beyond"]))
    bare = [name for name in in_book() if not chapters.declared(name)[0]]
    assert set(bare) <= {chapters.SCORECARD}


@pytest.mark.parametrize("name", lossbook.__all__)
def test_every_public_name_is_in_the_api_reference(name):
    thing, reference = getattr(lossbook, name), (ROOT / "book/api.md").read_text()
    home = getattr(thing, "__module__", "lossbook")
    assert f":: {home}.{name}\n" in reference or f"automodule:: {home}\n" in reference


def test_every_option_of_build_is_in_the_manual():
    manual = (ROOT / "book/manual/build.md").read_text()
    options = [option.opts[0] for option in typer.main.get_command(app).commands["build"].params[1:]]
    assert sorted(re.findall(r"(?m)^\| `(-[\w-]+)", manual)) == sorted(options)


def test_every_documented_build_names_real_notebooks_and_parameters():
    pages = [ROOT / "README.md", *ROOT.glob("book/**/*.md"), *ROOT.glob("notebooks/*/*.py")]
    lines = [
        line for page in pages for line in re.findall(r"(?m)^(?:# )?lossbook build (.+)", page.read_text())
    ]
    assert len(lines) > 20
    build = typer.main.get_command(app).commands["build"]
    for line in lines:
        options = build.make_context("build", shlex.split(line, comments=True)).params
        chapters.overrides(chapters.select(options["notebooks"] or []), options["parameter"] or [])


def test_the_readme_sums_up_the_recorded_scorecard():
    claims = [claim for name in in_book() for claim in chapters.recorded_page(name).get("claims", [])]
    rows = re.findall(r"(?m)^\| (Paper|viloss|branches) \| (.+) \|$", (ROOT / "README.md").read_text())
    cells = {first: rest.lower().split(" | ") for first, rest in rows}
    for paper in ("viloss", "branches"):
        printed = Counter(dict(zip(cells["Paper"], map(int, cells[paper]), strict=True)))
        assert printed == Counter(claim["verdict"] for claim in claims if claim["paper"] == paper)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("baselines_agree", "{} printed baselines"),
        ("others_agree", "{} other printed"),
        ("mae_synth_1d", "{} on the other"),
        ("mae_synth_2d", "{} on one"),
        ("boston_grids", "{} grids"),
        ("kdd_within", "within {}"),
        ("weights_removed", "remove {} of the error"),
        ("weights_removed_viloss", "VILoss removes {}"),
        ("weights_chance", "on {} real tables picked by chance"),
        ("laws_error", "mislabels {} of"),
        ("laws_peer_error", "best peer {}."),
        ("laws_real_error", "mislabels {}, and"),
        ("laws_real_peer_error", "best peer {}, because"),
        ("speed_over_jax", "{} times as fast as a JAX"),
        ("speed_over_loop", "{} times as fast as a plain"),
    ],
)
def test_the_readmes_figures_are_the_recorded_ones(key, words):
    quotes = {key: text for name in in_book() for key, text in chapters.recorded_page(name)["quotes"].items()}
    assert words.format(quotes[key]) in " ".join((ROOT / "README.md").read_text().split())


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, lossbook.pipeline.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "numpy", "pandas", "matplotlib", "sphinx", "papermill"} & set(loaded.split())


def test_a_strict_build_names_every_missing_file_at_once(tmp_path, monkeypatch):
    def nothing(name):
        raise files.MissingInput(name)

    monkeypatch.setattr(files, "fetch", nothing)
    monkeypatch.setenv(files.GIVEN_UP, "{}")  # a plan that is not refused sets it
    with pytest.raises(Failure) as failure:
        make_plan([], [], Settings(strict=True), Folder(tmp_path))
    needed = ["CalIt2.data", "CalIt2.events", "dataset.csv", "housing.data", "kddcup.data_10_percent.gz"]
    assert sorted(str(failure.value).split()) == needed
