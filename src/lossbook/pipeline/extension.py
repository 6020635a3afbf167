"""The book's Sphinx extension: plotly's script, only on the pages that use it."""

import shutil
from importlib.resources import files
from typing import Any

from sphinx.application import Sphinx


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", _add_plotly)


def _add_plotly(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if 'class="lb-interactive"' in context.get("body", ""):
        (app.outdir / "_static").mkdir(exist_ok=True)
        shutil.copyfile(
            str(files("plotly") / "package_data/plotly.min.js"), app.outdir / "_static/plotly.min.js"
        )
        app.add_js_file("plotly.min.js")
