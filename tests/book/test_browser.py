"""The built book, opened from disk in Chromium with every outside request blocked. Run with `-m book`."""

import json
import os
import shutil
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from lossbook.pipeline import chapters
from lossbook.settings import ROOT

pytestmark = pytest.mark.book
OUT = Path(os.environ.get("LOSSBOOK_OUT", ROOT / "_build")).resolve()
HTML = OUT / "html"
PAGES = [f"notebooks/{name}.html" for name in chapters.in_book()] + [
    str(path.relative_to(ROOT).with_suffix(".html")) for path in sorted(ROOT.glob("book/**/*.md"))
]
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1400, "height": 900}

# Whatever sticks out of the window without being inside something that scrolls. The theme clips the rest.
STICKING_OUT = """() => [...document.querySelectorAll('article *')].filter(element => {
    if (!element.checkVisibility() || element.getBoundingClientRect().right <= innerWidth + 1) return false;
    if (element.closest('.js-plotly-plot > *, mjx-assistive-mml, .headerlink')) return false;
    for (let box = element.parentElement; box.tagName != 'ARTICLE'; box = box.parentElement)
        if (getComputedStyle(box).overflowX == 'auto') return false;
    return true;
}).map(element => element.outerHTML.slice(0, 120))"""
DRAWN = """plot => JSON.stringify([plot.data, plot.layout.shapes, plot.layout.annotations])"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def tab(browser):
    """A phone's window. The test fails if a page asks for the network, lacks a file, or throws."""
    tab, faults = browser.new_page(viewport=PHONE, offline=True), []
    tab.on("requestfailed", lambda request: faults.append(request.url))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    yield tab
    tab.close()
    assert faults == []


@cache
def parsed(path):
    return BeautifulSoup(path.read_text(), "html.parser")


@cache
def anchors(path):
    return {element["id"] for element in parsed(path).select("[id]")}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_renders_and_fits_a_phone(tab, page):
    tab.goto((HTML / page).as_uri())
    expect(tab.locator("article .math:not(:has(mjx-container))")).to_have_count(0, timeout=30_000)
    assert tab.locator("mjx-merror").all_text_contents() == []
    assert (
        tab.evaluate("[...document.images].filter(image => !image.naturalWidth).map(image => image.src)")
        == []
    )
    expect(tab.locator(".lb-interactive:not(:has(.main-svg))")).to_have_count(0)
    assert tab.evaluate("'Plotly' in window") == bool(tab.locator(".lb-interactive").count())
    assert tab.evaluate(STICKING_OUT) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_figures_have_alt_text(page):
    path, broken = HTML / page, []
    for link in parsed(path).select("article a[href]"):
        url = urlsplit(link["href"])
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        if not url.scheme and (
            not target.is_file() or (url.fragment and url.fragment not in anchors(target))
        ):
            broken.append(link["href"])
    assert broken == []
    assert [
        image["src"] for image in parsed(path).select("article img") if image["alt"].endswith(".png")
    ] == []
    assert str(ROOT) not in path.read_text() and str(OUT) not in path.read_text()


def test_every_slider_changes_its_figure(tab):
    tab.set_viewport_size(DESKTOP)
    moved = 0
    for page in (page for page in PAGES if parsed(HTML / page).select(".lb-interactive")):
        tab.goto((HTML / page).as_uri())
        for plot in tab.locator(".js-plotly-plot").all():
            for rail in plot.locator(".slider-rail-touch-rect").all():
                box = rail.bounding_box()
                rail.click(position={"x": 3, "y": box["height"] / 2}, force=True)
                tab.wait_for_timeout(500)
                before = plot.evaluate(DRAWN)
                rail.click(position={"x": box["width"] - 3, "y": box["height"] / 2}, force=True)
                changed = f"([plot, before]) => ({DRAWN})(plot) != before"
                tab.wait_for_function(changed, arg=[plot.element_handle(), before])
                moved += 1
    assert moved >= 2


def test_search_finds_abnormality(browser):
    tab = browser.new_page(viewport=DESKTOP, offline=True)
    tab.goto((HTML / "book/index.html").as_uri())
    tab.locator("button.search-button__button:visible").first.click()
    tab.keyboard.type("abnormality\n")
    expect(tab.locator('#search-results a[href*="notebooks/viloss/method.html"]').first).to_be_visible()


def test_the_menu_opens_on_a_phone(tab):
    tab.goto((HTML / "book/index.html").as_uri())
    tab.locator(".primary-toggle:visible").click()
    tab.locator('.bd-sidenav a[href$="viloss/method.html"]').click()
    assert tab.url.endswith("viloss/method.html")


def test_the_index_lists_the_24_items_and_their_files_exist():
    numbers = {"viloss/figure": 7, "viloss/table": 6, "branches/figure": 11}
    stems = [f"{kind}-{number}" for kind, last in numbers.items() for number in range(1, last + 1)]
    files = [
        f"{stem}.{end}" for stem in stems for end in (["svg", "png", "csv"] if "figure" in stem else ["csv"])
    ]
    links = [link["href"] for link in parsed(HTML / "book/items.html").select('a[href^="../artifacts/"]')]
    assert links == [f"../artifacts/{file}" for file in files]
    assert all((OUT / "artifacts" / file).stat().st_size for file in [*files, "scorecard.csv"])


@pytest.mark.parametrize("name", chapters.in_book())
def test_a_chapter_has_a_recorded_run_and_a_notebook_to_download(name):
    assert chapters.recorded_page(name), f"`lossbook record {name}` has not been run"
    assert json.loads((HTML / "downloads" / f"{name}.ipynb").read_bytes())["nbformat"] == 4
