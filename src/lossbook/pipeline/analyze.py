"""`lossbook analyze`: run the report's notebook on a user's table."""

import html
import sys
import textwrap
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal

from typer import Argument, Option, echo

from lossbook.pipeline import Failure, editions, refusing
from lossbook.settings import PACKAGE, ROOT

OUTPUTS = REPORT, NOTEBOOK, ROWS = "report.html", "report.ipynb", "rows.csv"
_SIGNATURE = b'<meta name="generator" content="lossbook analyze">'


def analyze(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, metavar="FILE", help="CSV, TSV, Excel or Parquet.")
    ],
    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")],
    features: Annotated[
        list[str] | None, Option(metavar="A B ...", help="Default: every column of numbers.")
    ] = None,
    more_features: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    out: Annotated[
        Path | None, Option(file_okay=False, metavar="DIR", help="Default: FILE's name plus -report.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="The decimal mark, if the file leaves it open.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of a text file.")] = "utf-8",
) -> None:
    """Report on your own table: one law or several, which rows look corrupt, whether re-weighting helps."""
    if more_features and not features:
        raise Failure(f"{more_features[0]!r} belongs to no option. Put a name with spaces in quotes.")
    out = out or Path(f"{file.stem}-report")
    _protect(file, out)
    named, mark = (features or []) + (more_features or []), {"point": ".", "comma": ",", None: None}[decimal]
    parameters = {"file": str(file), "target": target, "features": named, "sheet": sheet, "decimal": mark}
    with refusing():  # a table that the reader or a method refuses
        printed = _write_report(parameters | {"encoding": encoding, "rows_file": str(out / ROWS)}, out)
    text = "\n\n".join([*(textwrap.fill(part, 100) for part in printed), f"The report is at {out / REPORT}"])
    charset = sys.stdout.encoding or "utf-8"
    echo(text.encode(charset, "replace").decode(charset))


def _protect(file: Path, out: Path) -> None:
    """Only an earlier report is ever replaced, and never the input."""
    earlier = (out / REPORT).is_file() and _SIGNATURE in (out / REPORT).read_bytes()
    for path in (out / name for name in OUTPUTS):
        if path.exists() and (path.samefile(file) or not earlier):
            whose = "is the input" if path.samefile(file) else "is not from an earlier report"
            raise Failure(f"{path} {whose}, and would be overwritten: choose another folder with --out.")


def _write_report(parameters: dict[str, Any], out: Path) -> list[str]:
    """Run the notebook in this process, as a kernel is slow to start. Return the paragraphs to print."""
    import nbformat
    from markdown_it import MarkdownIt

    notebook = editions.for_running(ROOT / "notebooks" / "analyze.py", parameters)
    shown: list[dict[str, str]] = []
    names = {"display": lambda part, raw: shown.append(part)}
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "markdown":
            shown.append({"text/html": MarkdownIt().render(cell.source)})
            continue
        before, cell.execution_count = len(shown), number
        exec(cell.source, names)
        cell.outputs = [nbformat.v4.new_output("display_data", part) for part in shown[before:]]
    page = Template((PACKAGE / "analysis" / REPORT).read_text("utf-8"))
    title, body = html.escape(Path(parameters["file"]).name), "\n".join(part["text/html"] for part in shown)
    (out / REPORT).write_text(page.substitute(title=title, body=body), "utf-8", "replace")
    nbformat.write(notebook, out / NOTEBOOK)
    return [line for part in shown for line in part.get("text/plain", "").splitlines()]
