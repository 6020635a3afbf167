"""The built book's figures, and the data files behind its figures and tables. Run with `-m book`."""

import os
import re
import runpy
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from lossbook.report.notebooks import source
from lossbook.report.page import Page
from lossbook.settings import ROOT, Settings

pytestmark = pytest.mark.book
ARTIFACTS = Path(os.environ.get("LOSSBOOK_OUT", ROOT / "_build"), "artifacts")
NUMBER = r"[-+−]?[\d,]*\.?\d+(?:e[-+]?\d+)?[%×]?|\$.*10\^.*\$"
#: A number dressed for a reader: with a unit, a typographic sign, an interval or a second line.
FORMATTED = rf"(?s)−[\d.]+|[-+−]?[\d.]+ ?[%×]|(?:{NUMBER})\s*[\[(±\n]\s*[-+−]?\d.*"


def files(ending):
    found = sorted(ARTIFACTS.glob(f"*/*.{ending}"))
    assert found
    return {file.relative_to(ARTIFACTS).as_posix(): file for file in found}


def drawing(path):
    """Matplotlib draws letters as shapes, and keeps each text in a comment."""
    builder = ElementTree.TreeBuilder(insert_comments=True)
    return ElementTree.parse(path, ElementTree.XMLParser(target=builder)).getroot()


def groups(elements, kind):
    return [element for element in elements if re.fullmatch(rf"{kind}_\d+", element.get("id", ""))]


def words(elements):
    return [comment.text.strip() for element in elements for comment in element.iter(ElementTree.Comment)]


def unlabelled(figure):
    """The directions, of x and y, that have numbers but no label in any panel or around the panels."""
    shared = groups(groups(figure, "figure")[0], "text")
    labelled = {"y" if "rotate(-90)" in ElementTree.tostring(text, "unicode") else "x" for text in shared}
    numbered = set()
    for axis, direction in product(groups(figure.iter(), "matplotlib.axis"), "xy"):
        if ticks := groups(axis, f"{direction}tick"):
            if words(groups(axis, "text")):
                labelled.add(direction)
            if words(ticks) and all(re.fullmatch(NUMBER, tick) for tick in words(ticks)):
                numbered.add(direction)
    return numbered - labelled


def test_every_axis_of_numbers_is_labelled():
    assert {name: bare for name, file in files("svg").items() if (bare := unlabelled(drawing(file)))} == {}


def test_the_check_of_labels_sees_a_missing_one(tmp_path):
    figure = Figure()
    figure.subplots().set(xlabel="λ")
    figure.savefig(tmp_path / "bare.svg")
    assert unlabelled(drawing(tmp_path / "bare.svg")) == {"y"}


def test_data_files_hold_numbers_and_no_formatted_ones():
    faults = []
    for name, file in files("csv").items():
        data = pd.read_csv(file)
        texts = data.select_dtypes(exclude=["number", "bool"])
        faults += [name] * data.select_dtypes("number").empty
        faults += [
            f"{name}: {column}"
            for column in texts
            if texts[column].astype(str).str.fullmatch(FORMATTED).all()
        ]
    assert faults == []


def test_the_data_of_branches_figure_9_hold_each_panel_series_and_dot():
    figure, data = (
        drawing(ARTIFACTS / "branches/figure-9.svg"),
        pd.read_csv(ARTIFACTS / "branches/figure-9.csv"),
    )
    panels = groups(figure.iter(), "axes")
    assert {" ".join(words(groups(panel, "text"))) for panel in panels} == {
        " ".join(name.split()) for name in data.panel
    }
    assert set(words(groups(figure.iter(), "legend"))) <= set(data.series)
    marks = [mark for panel in panels for mark in groups(panel, "(?:line2d|PathCollection)")]
    dots = [dot for mark in marks for dot in mark.iterfind(".//{*}use")]
    assert len(dots) == data.series.str.startswith("rows").sum() and data[["x", "y"]].notna().all(axis=None)


@pytest.fixture
def first_frame(monkeypatch, tmp_path):
    """Run a chapter from the record as far as its first sliders, and return their figure."""

    class Reached(Exception):
        pass

    def sliders(page, figure, draw, choices, start, alt):
        draw(*start)
        raise Reached(figure)

    def run(name):
        with mpl.rc_context(), pytest.raises(Reached) as reached:
            runpy.run_path(str(source(name)), run_name="__main__")
        return reached.value.args[0]

    monkeypatch.setattr(Page, "sliders", sliders)
    for name, value in Settings(str(tmp_path), recorded=True, draft=str(tmp_path)).as_environment().items():
        monkeypatch.setenv(name, value)
    return run


def test_the_lambda_slider_shows_ld_and_names_both_colours_of_dots(first_frame):
    figure = first_frame("viloss/method")
    assert re.search(r"LD = \d", figure.axes[0].get_title())
    assert {"row", "row with weight 0"} <= {text.get_text() for text in figure.legends[0].texts}


def test_the_3d_view_names_its_axes_as_the_text_does(first_frame):
    (axes,) = first_frame("branches/two_dimensions").axes
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.get_zlabel()) == ("x₁", "x₂", "y")
