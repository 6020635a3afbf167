"""The parts of the report, and rows.csv. Whatever came from the user's file is shown as text."""

import base64
import io
import warnings
from html import escape
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from lossbook.analysis import quoted
from lossbook.analysis.findings import MOST_FEATURES, SAMPLE_ROWS, Findings, sample
from lossbook.analysis.wording import best_column, count, headlines, row_numbers
from lossbook.report import style

_LISTED_ROWS = 15
# A spreadsheet runs a cell that starts with one of these signs, unless it is a plain number.
_FORMULA, _SIGNED_NUMBER = r"[=+\-@\t\r]", r"[-+][\d., ]*([eE][-+]?\d+)?%?"


def show_findings(findings: Findings) -> None:
    """Show the title and the three answers. Their plain-text twin is what the command prints."""
    table, answers = findings.table, headlines(findings)
    scope = (
        f"{quoted(table.target)} as a function of {', '.join(map(quoted, findings.features))}. "
        f"Analysed: {len(findings.rows):,} of {count(len(table.cells), 'row')}."
    )
    items = "".join(f"<li><strong>{escape(short)}</strong> {escape(text)}</li>" for short, text in answers)
    html = f"<h1>{escape(table.name)}</h1><p>{escape(scope)}</p><ol class='findings'>{items}</ol>"
    _show(html, "\n\n".join([scope, *(" ".join(answer) for answer in answers)]))


def show_branches(findings: Findings) -> None:
    """Draw the target against the leading feature and against its prediction, and count the branches."""
    table, rows = findings.table, findings.rows
    shown = rows.iloc[sample(len(rows))]
    shown = pd.concat(
        [shown[shown.branch >= 0], rows[rows.branch < 0].nsmallest(SAMPLE_ROWS // 10, "weight")]
    )
    y, x = (table.values.loc[shown.index, name] for name in (table.target, findings.features[0]))
    low, high = y[shown.branch >= 0].agg(["min", "max"])
    drawn = y.clip(2 * low - high, 2 * high - low) if high > low else y
    figure = _figure(3.8)
    left, right = figure.subplots(1, 2, sharey=True)
    for branch in sorted(set(shown.branch), key=lambda branch: (branch < 0, branch)):
        colour = style.BRANCH_COLOURS[branch % len(style.BRANCH_COLOURS)]
        look = {"color": colour, "label": f"branch {branch}", "s": 12, "alpha": 0.6, "linewidths": 0}
        if branch < 0:
            look = {"color": style.INK, "label": "looks corrupt", "s": 22, "marker": "x", "linewidths": 1}
        inside = shown.branch == branch
        left.scatter(x[inside].astype(object), drawn[inside], rasterized=True, **look)
        right.scatter(shown.expected[inside], drawn[inside], rasterized=True, **look)
    right.plot([low, high], [low, high], color=style.GREY, linewidth=1, zorder=0)
    left.set(xlabel=quoted(findings.features[0], 32)[1:-1], ylabel=quoted(table.target, 36)[1:-1])
    right.set(xlabel="expected from the other rows")
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=4, markerscale=1.6)
    caption = (
        "Left: the target against its most telling feature. Right: against what all the features predict"
    )
    caption += " on the row's own branch." if findings.laws > 1 else "."
    caption += " Sound rows lie near the line."
    caption += " A sample of the rows is drawn." * (len(shown) < len(rows))
    caption += " The farthest values are drawn at the edge." * bool((drawn != y).any())
    _picture(figure, caption, alt="Two scatter plots of the target, with a colour for each branch")
    column, _ = best_column(findings, "branch")
    if column is not None:
        groups, sound = table.values.loc[rows.index, column], rows.branch >= 0
        by_branch = groups[sound].groupby(rows.branch[sound].map("branch {}".format))
        if groups.dtype == "category":
            summary = by_branch.value_counts().unstack(0)
        else:
            summary = (
                by_branch.quantile([0.1, 0.5, 0.9]).unstack(0).set_axis(["low (10%)", "median", "high (90%)"])
            )
        _table(summary.rename_axis(index=column, columns=None), f"The branches by {quoted(column)}")


def show_corrupt(findings: Findings) -> None:
    """List the least trusted rows."""
    table, corrupt = findings.table, findings.rows[findings.rows.branch < 0]
    if corrupt.empty:
        return _show("<p>No row is too far from that.</p>")
    worst = corrupt.nsmallest(_LISTED_ROWS, "weight")
    labels = [name for name, kind in table.kinds.items() if kind in ("identifiers", "text")][:1]
    cells = table.cells.loc[worst.index, list(dict.fromkeys([*labels, *findings.features[:3], table.target]))]
    listed = pd.concat([cells, worst.expected.map("{:.5g}".format)], axis=1).rename_axis("row of the file")
    return _table(
        listed, f"The least trusted, {len(worst)} of {len(corrupt):,}; in rows.csv each has branch −1"
    )


def show_validation(findings: Findings) -> None:
    """Draw each weighting's change in cross-validated error."""
    plain = findings.validation.query("weighting == 'none'")
    changes = findings.validation.query("weighting != 'none'")[::-1]
    figure = _figure(2.2)
    axes = figure.subplots()
    axes.axvline(0, color=style.GREY, linewidth=1)
    for row in changes.itertuples():
        colour = style.COLOURS["ours" if row.weighting == "robust" else "VILoss L2"]
        label = f"{row.model}, {row.weighting} weights"
        axes.errorbar(100 * row.change, label, xerr=100 * row.margin, fmt="o", color=colour)
    axes.set(xlabel="change in mean absolute error, % (left is better)", ymargin=0.2)
    caption = (
        "Against no weights, with 95% intervals. Without weights the error is "
        + " and ".join(f"{row.mae:.4g} ({row.model})" for row in plain.itertuples())
        + ". Corrupt held-out rows are scored too, which understates a gain."
    )
    _picture(figure, caption, alt="The change in error for two models and two weightings")


def show_reading(findings: Findings) -> None:
    """List the use of each column, and the rows that were not analysed."""
    table = findings.table
    uses = dict.fromkeys(table.features, f"unused: not among the {MOST_FEATURES} most telling")
    uses |= dict.fromkeys(findings.features, "feature") | {table.target: "target"}
    question, what = ("branch", "the branches") if findings.laws > 1 else ("error", "what the features leave")
    columns = pd.DataFrame({"holds": pd.Series(table.kinds)}).rename_axis("column")
    columns["use"] = [uses.get(name, "unused") for name in columns.index]
    columns["gaps"] = table.values.isna().sum().where(table.values.notna().any(), (table.cells == "").sum())
    columns[f"explains {what}"] = findings.explains[question].map("{:.0%}".format)
    _table(columns.fillna(""), "Columns")
    reasons = table.set_aside[table.set_aside != ""]
    if len(reasons):
        listed = [
            (why, len(rows), row_numbers(rows, 10)) for why, rows in reasons.groupby(reasons).groups.items()
        ]
        frame = pd.DataFrame(listed, columns=["reason", "count", "rows"]).set_index("reason")
        _table(frame, "Rows that were not analysed; rows.csv keeps them, without a weight")


def write_rows(findings: Findings, path: Path) -> None:
    """Write every input row with its results. Ours get a prefix if the input has a column of such a name."""
    cells = findings.table.cells
    added = findings.rows.reindex(cells.index).astype({"branch": "Int64"})
    added["note"] = findings.table.set_aside.mask(added.branch.fillna(0) < 0, "looks corrupt")
    added["expected"] = added.expected.map("{:.10g}".format, na_action="ignore")
    taken = {name.casefold() for name in cells}
    while clashes := taken & set(added):
        added = added.rename(columns={name: f"lossbook_{name}" for name in clashes})
    names = list(added)
    cells = cells.apply(_inert).set_axis(_inert(cells.columns.to_series()), axis=1)
    partial = path.with_name(f".{path.name}.part")
    pd.concat([cells, added], axis=1).to_csv(partial, index=False, float_format="%.6g", encoding="utf-8-sig")
    partial.replace(path)
    text = f"rows.csv has every row of the input, and the columns {', '.join(names)}."
    _show(f"<p>{text}</p>", text)


def _inert(cells: pd.Series) -> pd.Series:
    """An apostrophe makes a spreadsheet show a cell that it would otherwise run."""
    return cells.mask(cells.str.match(_FORMULA) & ~cells.str.fullmatch(_SIGNED_NUMBER), "'" + cells)


def _figure(height: float) -> Figure:
    style.apply()
    # Names stay text: they are never parsed as mathematics, and the browser draws them in any script.
    mpl.rcParams.update({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"})
    return Figure((style.WIDTH, height))


def _picture(figure: Figure, caption: str, alt: str) -> None:
    with io.BytesIO() as svg, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    _show(f'<figure><img src="{source}" alt="{alt}"><figcaption>{escape(caption)}</figcaption></figure>')


def _table(frame: pd.DataFrame, title: str) -> None:
    def cell(value: object) -> str:
        return escape(f"{value:.6g}" if isinstance(value, float | np.floating) else quoted(value, 80)[1:-1])

    head = "".join(f"<th>{cell(name)}</th>" for name in (frame.index.name, *frame.columns))
    body = "".join(
        "<tr>" + "".join(f"<td>{cell(v)}</td>" for v in row) + "</tr>" for row in frame.itertuples()
    )
    _show(f"<h3>{escape(title)}</h3><div class='scroll'><table><tr>{head}</tr>{body}</table></div>")


def _show(html: str, printed: str = "") -> None:
    """The two classes keep JupyterLab from reading a user's dollar signs as mathematics."""
    bundle = {"text/html": f"<div class='tex2jax_ignore mathjax_ignore'>{html}</div>"}
    display(bundle | ({"text/plain": printed} if printed else {}), raw=True)
