"""The built book, opened from disk in Chromium with every outside request blocked. Run with `-m book`."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from lossbook.pipeline import chapters
from lossbook.pipeline.folder import NOTEBOOK
from lossbook.report import provenance
from lossbook.settings import ROOT, in_book

pytestmark = pytest.mark.book
OUT = Path(os.environ.get("LOSSBOOK_OUT", ROOT / "_build")).resolve()
HTML = OUT / "html"
PAGES = [f"notebooks/{name}.html" for name in in_book()] + [
    str(path.relative_to(ROOT).with_suffix(".html")) for path in sorted(ROOT.glob("book/**/[!_]*.md"))
]
FOR_TOOLS = r"# (?:fmt:|noqa|type: ignore)"
SCROLLING = ".lb-table, .pst-scrollable-table-container"
PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1400, "height": 900}

# Whatever sticks out of the window without being inside something that scrolls. The theme clips the rest.
STICKING_OUT = """() => [...document.querySelectorAll('article *')].filter(element => {
    if (!element.checkVisibility() || element.getBoundingClientRect().right <= innerWidth + 1) return false;
    if (element.closest('.js-plotly-plot > *, mjx-assistive-mml, .headerlink')) return false;
    for (let box = element.parentElement; box.tagName != 'ARTICLE'; box = box.parentElement)
        if (getComputedStyle(box).overflowX == 'auto') return false;
    return true;
}).map(element => element.outerHTML.slice(0, 120))"""


@pytest.fixture
def tab(browser):
    """A phone's window. The test fails if a page asks for the network, lacks a file, or throws."""
    tab, faults = browser.new_page(viewport=PHONE, offline=True), []
    tab.on("requestfailed", lambda request: faults.append(request.url))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture(scope="module")
def served():
    """The book's address on loopback. Search shows excerpts only from a server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=HTML)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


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
    assert tab.evaluate(STICKING_OUT) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def dead_links(path):
    dead = []
    for link in parsed(path).select("article a[href]"):
        url = urlsplit(link["href"])
        target = (path.parent / unquote(url.path)).resolve() if url.path else path
        if not url.scheme and (
            not target.is_file() or (url.fragment and url.fragment not in anchors(target))
        ):
            dead.append(link["href"])
    return dead


def build(out, *arguments):
    command = [sys.executable, "-c", "from lossbook.pipeline.cli import app; app()", "build", *arguments]
    subprocess.run([*command, "--out", out], check=True)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_figures_have_alt_text(page):
    path = HTML / page
    assert dead_links(path) == []
    assert [
        image["src"] for image in parsed(path).select("article img") if image["alt"].endswith(".png")
    ] == []
    assert str(ROOT) not in path.read_text() and str(OUT) not in path.read_text()


@pytest.mark.parametrize("page", PAGES)
def test_a_page_has_at_most_one_notice_on_its_run_and_no_comments_for_tools(page):
    article = parsed(HTML / page).article
    titles = [title.text for title in article.select(".lb-notice > strong")]
    assert titles.count("Recorded, not rerun.") + titles.count("Not the default run.") <= 1
    assert re.findall(FOR_TOOLS, article.text) == []


def test_the_scorecard_alone_has_no_dead_links_and_its_status_is_recorded(tmp_path):
    build(tmp_path, "beyond/scorecard")
    pages = [*tmp_path.glob("html/notebooks/*/*.html"), *tmp_path.glob("html/book/*.html")]
    assert len(pages) == 4 and [link for page in pages for link in dead_links(page)] == []
    status = " ".join(parsed(tmp_path / "html/book/status.html").article.text.split())
    assert "Which claims hold? recorded" in status
    assert f"from commit {provenance.commit()} by this command: lossbook build beyond/scorecard" in status


def test_the_suggestion_of_the_tug_of_war_raises_no_warning_and_has_no_dead_links(tmp_path):
    (suggestion,) = re.findall(
        r"(?m)^# lossbook build (.+)", (ROOT / "notebooks/branches/losses.py").read_text()
    )
    build(tmp_path, *shlex.split(suggestion))
    page = tmp_path / "html/notebooks/branches/losses.html"
    assert [title.text for title in parsed(page).select(".lb-notice > strong")] == ["Not the default run."]
    assert parsed(page).select(".lb-claim") and dead_links(page) == []
    cells = json.loads((tmp_path / NOTEBOOK.format("branches/losses")).read_text())["cells"]
    assert [out for cell in cells for out in cell.get("outputs", []) if out.get("name") == "stderr"] == []


def pages_with(selector):
    found = [page for page in PAGES if (HTML / page).is_file() and parsed(HTML / page).select(selector)]
    assert found
    return found


def test_every_slider_is_reached_by_tab_and_moved_by_the_arrow_keys(tab):
    for page in pages_with(".lb-interactive"):
        tab.goto((HTML / page).as_uri())
        for figure in tab.locator(".lb-interactive").all():
            picture = figure.locator("img:visible")
            for slider in figure.get_by_role("slider").all():
                slider.focus()
                tab.keyboard.press("Shift+Tab")
                tab.keyboard.press("Tab")
                expect(slider).to_be_focused()
                expect(slider).to_have_accessible_name(re.compile(r"\S"))
                tab.keyboard.press("Home")
                first, value = picture.get_attribute("src"), slider.get_attribute("aria-valuetext")
                tab.keyboard.press("ArrowRight")
                assert slider.get_attribute("aria-valuetext") != value
                tab.keyboard.press("End")
                assert picture.get_attribute("src") != first  # which also fails if two pictures show


def test_choosing_another_fit_keeps_the_angle_of_the_3d_view(tab):
    tab.goto((HTML / "notebooks/branches/two_dimensions.html").as_uri())
    fit, angle = (tab.get_by_role("slider", name=name) for name in ("Fit", "Angle"))
    angle.fill("2")
    fit.fill("1")
    expect(angle).to_have_attribute("aria-valuetext", "120°")
    angles = int(angle.get_attribute("max")) + 1
    expect(tab.locator(".lb-interactive", has=angle).locator("img").nth(angles + 2)).to_be_visible()


def test_a_swipe_or_the_wheel_over_an_interactive_figure_scrolls_the_page(browser):
    tab = browser.new_page(viewport=PHONE, offline=True, has_touch=True, reduced_motion="reduce")
    touch = tab.context.new_cdp_session(tab)

    def swipe(x, y):
        for step in range(8):
            kind = "touchMove" if step else "touchStart"
            touch.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y + 20 * step}]}
            )
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def wheel(x, y):
        tab.mouse.move(x, y)
        tab.mouse.wheel(0, -140)

    for page, gesture, part in product(
        pages_with(".lb-interactive"), (swipe, wheel), ("img:visible", "input")
    ):
        tab.goto((HTML / page).as_uri())
        target = tab.locator(f".lb-interactive {part}").first
        target.evaluate("element => element.scrollIntoView({block: 'center', behavior: 'instant'})")
        box, top = target.bounding_box(), tab.evaluate("scrollY")
        gesture(box["x"] + box["width"] * 0.9, box["y"] + box["height"] / 2)
        tab.wait_for_function("top => scrollY < top - 50", arg=top)
    tab.close()


def test_a_wide_table_keeps_its_row_names_and_leaves_room_for_the_rest(tab):
    scrolled = 0
    for page in pages_with(SCROLLING):
        tab.goto((HTML / page).as_uri())
        for table in tab.locator(SCROLLING).locator("visible=true").all():
            if table.evaluate("table => (table.scrollLeft = 9999, table.scrollLeft)"):
                frame, name = table.bounding_box(), table.locator("td").first.bounding_box()
                assert name["x"] == pytest.approx(frame["x"], abs=1), page
                assert name["width"] < 0.6 * frame["width"], page
                scrolled += 1
    assert scrolled


def test_the_contents_drawer_closes_after_a_tap(tab):
    tab.goto((HTML / pages_with("nav.page-toc a")[0]).as_uri())
    tab.locator(".secondary-toggle:visible").click()
    link = tab.locator("dialog[open] nav.page-toc a:visible").last
    anchor = link.get_attribute("href")
    link.click()
    expect(tab.locator("dialog[open]")).to_have_count(0)
    expect(tab.locator(f'[id="{anchor[1:]}"] > h2')).to_be_in_viewport()


def test_a_search_for_an_items_name_leads_to_the_item(browser, served):
    tab = browser.new_page(viewport=DESKTOP)
    links = parsed(HTML / "book/items.html").select('td a[href^="../notebooks/"]')
    assert len(links) == 24
    for link in links:
        name, address = link.text.replace("\N{NO-BREAK SPACE}", " "), link["href"].removeprefix("../")
        paper = address.split("/")[1]
        for query, places in {name: 2, f"{paper} {name}": 1}.items():  # both papers have a Figure 1
            tab.goto(f"{served}/search.html?q={query}")
            found = tab.locator("#search-results li a")
            found.nth(places - 1).wait_for()
            assert address in [hit.get_attribute("href") for hit in found.all()[:places]], query
    tab.close()


def test_search_excerpts_show_no_folded_code(browser, served):
    tab = browser.new_page(viewport=DESKTOP)
    tab.goto(f"{served}/search.html?q=page")  # the first word of much folded code
    expect(tab.locator(".search-summary")).to_contain_text("finished", timeout=30_000)
    tab.wait_for_load_state("networkidle")
    folding = "#search-results li:not(:has(a[href*='build_it']))"  # those two chapters show all their code
    excerpts = tab.locator(f"{folding} p.context").all_text_contents()
    assert excerpts and [text for text in excerpts if re.search(r"Show code|import Page|page = ", text)] == []
    tab.close()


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


@pytest.mark.parametrize("name", in_book())
def test_a_chapter_has_a_recorded_run_and_a_notebook_to_download(name):
    assert chapters.recorded_page(name), f"`lossbook record {name}` has not been run"
    notebook = nbformat.read(HTML / "downloads" / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    prose += [output.get("data", {}).get("text/markdown", "") for output in outputs]
    only_sphinx_reads = r"(?m)\{[\w:-]+\}`|^(?:```|:::)+ ?\{|^\([\w-]+\)=$|\{\{ \w"
    assert re.findall(only_sphinx_reads, "\n".join(prose)) == []
    assert re.findall(FOR_TOOLS, "\n".join(cell.source for cell in notebook.cells)) == []


@pytest.mark.parametrize("name", [name for name in in_book() if not name.startswith("beyond/")])
def test_rerun_it_says_what_to_try_before_its_command_and_how_to_run_the_download(name):
    section = parsed(HTML / f"notebooks/{name}.html").select_one("#rerun-it")
    assert section.find(string=re.compile("lossbook")) and section.pre.find_previous("p") in section.select(
        "p"
    )
    assert re.search(r"(?is)download.*JupyterLab", section.text)
