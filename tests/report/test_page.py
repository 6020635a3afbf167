import json
import os

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from joblib import Parallel, delayed
from markdown_it import MarkdownIt

from lossbook.report import page as module
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.verdicts import exact
from lossbook.settings import Settings

AWKWARD = "<script>alert(1)</script> a|b *c* _d_ [e](javascript:f) [g](//h/i.html) &amp; $1 or $2"


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(module, "display", lambda bundle, **_: bundles.append(bundle))
    with mpl.rc_context():
        yield bundles


@pytest.fixture
def new_page(tmp_path, monkeypatch, shown):
    def make(**options):
        for name, value in Settings(str(tmp_path), draft=str(tmp_path), **options).as_environment().items():
            monkeypatch.setenv(name, value)
        return Page("viloss/toy")

    return make


def both_editions(bundle):
    printed = MarkdownIt().enable("table").render(bundle["text/markdown"])
    return [BeautifulSoup(html, "html.parser") for html in (bundle["text/html"], printed)]


def test_text_in_a_table_stays_text(new_page, shown):
    new_page().table(pd.DataFrame({AWKWARD: [AWKWARD]}), "toy", "Caption.", data=pd.DataFrame())
    for edition in both_editions(shown[-1]):
        assert [cell.text for cell in edition.select("th, td")] == [AWKWARD] * 2
        assert not edition.select("script, a, em")


@pytest.fixture
def with_parameters(new_page, tmp_path, monkeypatch):
    """Hand a page these values, as papermill would, and return them as the notebook then sees them."""
    path = tmp_path / "toy.py"
    path.write_text('# %% tags=["parameters"]\nsplit = ""\nseeds = 3\nnoise = 0.5\nrates = [0.1]\n')
    monkeypatch.setattr(module.notebooks, "source", lambda name: path)

    def give(**values):
        new_page().parameters(values)
        return values

    return give


def test_a_users_parameter_stays_text(with_parameters, shown):
    with_parameters(split=f"` [a](b.html) {AWKWARD}")
    for edition in both_editions(shown[-1]):
        assert edition.code.text == rf"split='\x60 [a](b.html) {AWKWARD}'"
        assert not edition.select("script, a")


def test_a_list_that_came_as_text_is_read_and_the_notice_follows(with_parameters, shown):
    assert with_parameters(rates="[1, 2e-3]", noise=0) == {"rates": [1.0, 0.002], "noise": 0.0}
    assert "rerun with `noise=0.0`, `rates=[1.0, 0.002]`" in shown[-1]["text/markdown"]
    with_parameters(rates="[0.1]", seeds=3)
    assert shown[-1] == {"text/markdown": ""}


@pytest.mark.parametrize("silly", [{"seeds": 0}, {"seeds": "many"}, {"noise": -1}, {"rates": "[]"}])
def test_a_silly_value_is_named(with_parameters, silly):
    with pytest.raises(ValueError, match=next(iter(silly))):
        with_parameters(**silly)


def test_sliders_show_the_picture_of_their_start(new_page, shown):
    figure, drawn = plt.figure(figsize=(1, 1)), []
    new_page().sliders(
        figure, lambda *values: drawn.append(values), {"a": [1, 2], "b": "xyz"}, [2, "x"], "Alt."
    )
    web = both_editions(shown[-1])[0]
    visible = [
        values for values, image in zip(drawn, web.select("img"), strict=True) if not image.has_attr("hidden")
    ]
    assert visible == [(2, "x")] and [slider["value"] for slider in web.select("input")] == ["1", "0"]


def test_a_caption_links_on_the_web_and_keeps_the_words_in_print(new_page, shown):
    new_page().table(
        pd.DataFrame({"a": [1]}), 4, "See [the method](method.html#cells) and `mu`.", data=pd.DataFrame()
    )
    (web, printed), (sources, _) = map(both_editions, shown[-3:-1])
    links = ["method.html#cells", "../../artifacts/viloss/table-4.csv", "../../downloads/viloss/toy.ipynb"]
    assert [link["href"] for link in web.select("a") + sources.select("a")] == links
    assert printed.text.strip() == "Table IV of the paper, recomputed. See the method and mu."


@pytest.mark.parametrize(
    ("repository", "links"),
    [("", []), ("owner/name", ["https://owner.github.io/name/notebooks/viloss/method.html#cells"])],
)
def test_by_hand_a_link_leads_to_the_published_book_or_is_only_words(
    shown, monkeypatch, tmp_path, repository, links
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOSSBOOK_REPOSITORY", repository)
    page, text = Page("viloss/toy"), "See [the method](method.html#cells)."
    page.say(text.replace(".html", ".ipynb"))
    page.answer(text)
    page.claim("key", "It holds.", exact(True), paper="viloss", place="I", rule="r", evidence=text)
    page.table(pd.DataFrame({"a": [text]}), "toy", text, data=pd.DataFrame())
    parts = [bundle.get("text/html") or MarkdownIt().render(bundle["text/markdown"]) for bundle in shown[2:]]
    assert len(parts) == 5
    for part in (BeautifulSoup(html, "html.parser") for html in parts):
        assert "See the method." in part.text and [link["href"] for link in part.select("a")] == links


def test_a_shown_function_has_no_comments_for_tools(new_page, shown):
    def law(x):
        return [x,  x]  # fmt: skip

    new_page().source(law)
    assert shown[-1]["text/markdown"].endswith("return [x,  x]\n```")


def test_a_figure_is_saved_with_the_same_bytes_each_time(new_page, tmp_path):
    def draw():
        page = new_page()
        figure, axes = plt.subplots()
        axes.plot([1, 3, 2])
        page.figure(figure, 2, "A line.", alt="It rises, then falls.", data=pd.DataFrame({"y": [1, 3, 2]}))
        page.finish()
        listed = json.loads((tmp_path / "pages/viloss/toy.json").read_text())["artifacts"]
        return {file: (tmp_path / "artifacts" / file).read_bytes() for file in listed}

    first = draw()
    assert sorted(first) == [f"viloss/figure-2.{kind}" for kind in ("csv", "png", "svg")]
    assert draw() == first


def test_a_conclusion_that_fails_is_flagged_on_the_page(new_page, shown):
    page = new_page()
    page.expect(True, "it rises")
    page.expect(False, "it falls")
    assert page.manifest["outdated"] == ["it falls"]
    assert ["it falls" in bundle["text/html"] for bundle in shown[2:]] == [True]


def test_whether_a_run_is_a_study_follows_the_call_and_not_the_stored_run(new_page, tmp_path):
    for study in (False, True, False):
        page = new_page()
        page.run("toy", pd.DataFrame, {"x": [1]}, study=study)
        page.finish()
        (run,) = json.loads((tmp_path / "pages/viloss/toy.json").read_text())["runs"]
        assert run["study"] is study


def test_a_parallel_page_sends_borrowed_code_to_other_processes(shown, tmp_path, monkeypatch):
    for name, value in Settings(str(tmp_path), workers=2).as_environment().items():
        monkeypatch.setenv(name, value)
    borrowed = borrow("viloss/regression")

    def spread():
        tasks = [delayed(lambda: (os.getpid(), borrowed.paper.named("L2", 4)))()] * 2
        return pd.DataFrame(Parallel()(tasks), columns=["process", "name"])

    for parallel in (False, True):
        found = Page("beyond/mine", parallel=parallel).run(f"spread {parallel}", spread)
        assert (os.getpid() not in set(found.process)) == parallel
        assert set(found.name) == {"L2, λ = 4"}
