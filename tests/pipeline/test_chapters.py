import json

import pytest

from lossbook.pipeline import Failure, chapters

CELL = """# %% tags=["parameters"]
seeds = 30  # repetitions; smoke: 2
rates = (
    0.1,
    1.0,
)  # smoke: (0.5,)
noise: float = 0.5
split = "ordered # smoke"
"""


@pytest.fixture
def notebooks(tmp_path, monkeypatch):
    monkeypatch.setattr(chapters, "ROOT", tmp_path)
    monkeypatch.setattr("lossbook.report.notebooks.ROOT", tmp_path)
    tmp_path /= "notebooks"
    monkeypatch.setattr(chapters, "RECORDED", tmp_path)
    for name, text in {"a/one": CELL, "a/two": '# %% tags=["parameters"]\nseeds = 1', "b/two": ""}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.py").write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        (["a/one", "one", "notebooks/a/one.py"], ["a/one"]),
        (["notebooks/a/"], ["a/one", "a/two"]),
        (["b/two"], ["b/two"]),
    ],
)
def test_a_notebook_goes_by_name_path_or_folder(notebooks, asked, names):
    assert chapters.select(asked) == names


def test_an_unknown_notebook_lists_the_known_ones(notebooks):
    with pytest.raises(Failure, match=r"Did you mean 'a/one'\? Valid names: a/one, a/two, b/two"):
        chapters.select(["a/on"])


def test_defaults_and_smoke_values_are_read_from_the_cell(notebooks):
    defaults, smoke = chapters.declared("a/one")
    assert defaults == {"seeds": 30, "rates": (0.1, 1.0), "noise": 0.5, "split": "ordered # smoke"}
    assert smoke == {"seeds": 2, "rates": (0.5,)}


def test_a_parameter_that_is_no_literal_is_an_error(notebooks):
    (notebooks / "b/two.py").write_text('# %% tags=["parameters"]\nseeds = range(3)')
    with pytest.raises(Failure, match=r"two\.py: each line"):
        chapters.declared("b/two")


def test_a_value_takes_its_defaults_type_and_goes_only_where_it_applies(notebooks):
    pairs = [("seeds", "3"), ("rates", "[1, 2e-3]"), ("noise", "2"), ("split", "007")]
    values = chapters.overrides(["a/one", "a/two", "b/two"], pairs)
    assert repr(values["a/one"]) == "{'seeds': 3, 'rates': (1.0, 0.002), 'noise': 2.0, 'split': '007'}"
    assert (values["a/two"], values["b/two"]) == ({"seeds": 3}, {})


@pytest.mark.parametrize(
    "pair",
    [
        ("sedes", "3"),
        ("seeds", "many"),
        ("seeds", "2.5"),
        ("seeds", "True"),
        ("seeds", "0"),
        ("rates", "1"),
        ("rates", "['a']"),
    ],
)
def test_a_misspelt_or_ill_typed_parameter_lists_the_valid_ones(notebooks, pair):
    with pytest.raises(Failure, match=rf"{pair[0]}.*noise.*split"):
        chapters.overrides(["a/one"], [pair])


def test_long_chapters_start_first_and_one_that_would_wait_starts_last(notebooks):
    pages = {"short": {"x": 5}, "sharing": {"big": 60}, "long": {"big": 60, "y": 1}, "study": {"z": 900}}
    (notebooks / "pages").mkdir()
    for name, seconds in pages.items():
        runs = [{"name": run, "seconds": time, "study": name == "study"} for run, time in seconds.items()]
        (notebooks / f"pages/{name}.json").write_text(json.dumps({"runs": runs}))
    assert chapters.longest_first(list(pages)) == ["long", "short", "sharing", "study"]
