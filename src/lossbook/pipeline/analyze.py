"""`lossbook analyze`: run the report's notebook on a user's table."""

import html
import textwrap
from pathlib import Path
from string import Template
from typing import Annotated, Any, Literal

import typer

OUTPUTS = REPORT, NOTEBOOK, ROWS = "report.html", "report.ipynb", "rows.csv"
_SIGNATURE = b'<meta name="generator" content="lossbook analyze">'


def analyze(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="CSV, TSV, Excel or Parquet.")
    ],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    features: Annotated[
        list[str] | None, typer.Option(metavar="A B ...", help="Default: every column of numbers.")
    ] = None,
    more_features: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, metavar="DIR", help="Default: FILE's name plus -report.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark, if the file leaves it open.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of a text file.")] = "utf-8",
) -> None:
    """Report on your own table: one law or several, which rows look corrupt, whether re-weighting helps."""
    import pyarrow

    from lossbook.analysis import TableError
    from lossbook.analysis.columns import read_table
    from lossbook.pipeline import Failure

    if more_features and not features:
        raise Failure(f"{more_features[0]!r} belongs to no option. Put a name with spaces in quotes.")
    out = out or Path(f"{file.stem}-report")
    _protect(file, out)
    mark = {"point": ".", "comma": ",", None: None}[decimal]
    reading: dict[str, Any] = {"target": target, "features": [*(features or []), *(more_features or [])]}
    reading |= {"sheet": sheet, "decimal": mark, "encoding": encoding}
    try:
        read_table(file, **reading)  # a fault in the file is told at once, before a kernel starts
    except TableError as error:
        raise Failure(str(error)) from error
    pyarrow.default_memory_pool().release_unused()
    for text in _write_report(file, reading, out):
        typer.echo("\n".join(textwrap.fill(line, 100) for line in text.splitlines()) + "\n")
    typer.echo(f"The report is at {out / REPORT}")


def _protect(file: Path, out: Path) -> None:
    """Only an earlier report is ever replaced, and never the input."""
    from lossbook.pipeline import Failure

    earlier = (out / REPORT).is_file() and _SIGNATURE in (out / REPORT).read_bytes()
    for path in (out / name for name in OUTPUTS):
        if path.exists() and (path.samefile(file) or not earlier):
            whose = "is the input" if path.samefile(file) else "is not from an earlier report"
            raise Failure(f"{path} {whose}, and would be overwritten: choose another folder with --out.")


def _write_report(file: Path, reading: dict[str, Any], out: Path) -> list[str]:
    """Run the notebook, whose last step writes the rows; write the rest; return its printed messages."""
    import nbformat
    from nbconvert import HTMLExporter

    from lossbook.pipeline.execute import execute
    from lossbook.settings import PACKAGE, ROOT

    out.mkdir(parents=True, exist_ok=True)
    parameters = {"file": str(file), **reading, "rows_file": str(out / ROWS)}
    notebook = execute(ROOT / "notebooks" / "analyze.py", parameters)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a library's warning is not for the report's reader
            cell.outputs = [output for output in cell.outputs if output.output_type == "display_data"]
    exporter = HTMLExporter(
        template_name="basic", exclude_input=True, exclude_output_prompt=True, exclude_anchor_links=True
    )
    page = Template((PACKAGE / "analysis" / REPORT).read_text(encoding="utf-8"))
    body, _ = exporter.from_notebook_node(notebook)
    (out / REPORT).write_text(page.substitute(title=html.escape(file.name), body=body), encoding="utf-8")
    nbformat.write(notebook, out / NOTEBOOK)
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", [])]
    return [data["text/plain"] for data in shown if "text/plain" in data]
