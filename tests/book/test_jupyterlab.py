"""A downloaded notebook, read and rerun in a real JupyterLab on loopback. Run with `-m book`."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from lossbook.settings import ROOT, write

pytestmark = pytest.mark.book
DOWNLOADS = Path(os.environ.get("LOSSBOOK_OUT", ROOT / "_build"), "html/downloads")
KERNEL = {
    "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    "display_name": "Python 3",
    "language": "python",
}
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every cell is in the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that serves `tmp_path`, with `{}` for a file's name."""
    assert shutil.which("jupyter-lab"), "this test needs `jupyter-lab` on the PATH, from any environment"
    home, token = tmp_path / ".jupyter", secrets.token_hex()
    write(home / "kernels/python3/kernel.json", json.dumps(KERNEL))
    for plugin, values in SETTINGS.items():
        write(home / f"lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings", json.dumps(values))
    folders = dict.fromkeys(("JUPYTER_PATH", "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"), str(home))
    command = ["jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    command += ["--LabApp.extension_manager=readonly"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | folders | {"JUPYTER_TOKEN": token}
    ) as server:
        try:
            while not list(home.glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            address = json.loads((home / f"jpserver-{server.pid}.json").read_text())["url"]
            yield f"{address}lab/tree/{{}}?token={token}"
        finally:
            server.terminate()


def test_a_download_reads_well_and_follows_a_rerun(browser, lab, tmp_path):
    notebook = nbformat.read(DOWNLOADS / "beyond/your_table.ipynb", 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += '\ntarget, seeds, epochs = "bill_depth_mm", 2, [2]'
    notebook.cells = [
        cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    tab = browser.new_page(viewport={"width": 1300, "height": 1000})
    tab.set_default_timeout(120_000)
    tab.goto(lab.format("mine.ipynb"))
    page, figure = tab.locator(".jp-Notebook"), tab.locator(".jp-RenderedImage img").first

    expect(page).to_contain_text(re.compile(r"misses body_mass_g by\s+\d"), timeout=120_000)
    before = figure.get_attribute("src")
    read = " ".join(tab.locator(".jp-RenderedHTMLCommon").all_inner_texts())
    assert "Change in MAE" in read and not re.search(r"\{\w+[:}]|\]\(|\*\*|<\w+[ >]", read)
    expect(tab.locator(".cm-content:visible", has_text="lb.compare(")).to_have_count(1)
    expect(tab.locator(".cm-content:visible", has_text="page.table(")).to_have_count(0)

    tab.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status == 'idle'")
    tab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page).to_contain_text("misses bill_depth_mm by")
    expect(page).to_contain_text(re.compile(r"Not the default run.*seeds=2"))
    expect(page).not_to_contain_text("Traceback")
    assert figure.get_attribute("src") != before
    tab.close()


def test_a_download_takes_lists_from_the_papermill_command(tmp_path):
    write(tmp_path / "kernels/python3/kernel.json", json.dumps(KERNEL))
    command = [sys.executable, "-m", "papermill", DOWNLOADS / "beyond/your_table.ipynb", "out.ipynb"]
    command += ["-p", "losses", "['MAE']", "-p", "epochs", "[1, 2]", "-p", "seeds", "2"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"JUPYTER_PATH": str(tmp_path)}, check=True)
    table = (tmp_path / "_build/by-hand/artifacts/beyond/table-your-table.csv").read_text()
    assert ",MAE," in table and ",MSE," not in table
    assert "epochs=[1, 2]" in (tmp_path / "out.ipynb").read_text()
