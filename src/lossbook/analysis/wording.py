"""The findings in plain words."""

import pandas as pd

from lossbook.analysis import quoted
from lossbook.analysis.findings import Findings
from lossbook.branches.hidden_feature import LEVEL
from lossbook.report.verdicts import SMALLEST_GAIN

_CLEARLY, _PARTLY = 0.5, 0.15  # shares of variance that a column explains


def headlines(findings: Findings) -> list[tuple[str, str]]:
    """Return a short answer and its explanation for each of the three questions."""
    return [_laws(findings), _corruption(findings), _weighting(findings)]


def best_column(findings: Findings, question: str) -> tuple[str | None, float]:
    """Return the unused column that best answers a question, if any does, and the share that it explains."""
    shares = findings.explains[question]
    return (shares.idxmax(), shares.max()) if shares.max() >= _PARTLY else (None, 0.0)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def row_numbers(rows: pd.Index, most: int = 5) -> str:
    more = f" and {len(rows) - most:,} more" if len(rows) > most else ""
    return ", ".join(map(str, rows[:most])) + more


def _laws(findings: Findings) -> tuple[str, str]:
    target, branch = quoted(findings.table.target), findings.rows.branch
    if findings.laws == 1:
        text = f"Rows with similar features do not split into groups with separate values of {target}."
        column, share = best_column(findings, "error")
        if column is None:
            return "One law.", f"{text} A weak or continuous hidden cause would still pass for noise."
        return "One law.", (
            f"{text} Still, the unused column {quoted(column)} explains {share:.0%} of the variation "
            "that the features leave, so a model should use it."
        )
    shares = ", ".join(
        f"{share:.0%}" for share in branch[branch >= 0].value_counts(normalize=True).sort_index()
    )
    text = f"At similar features, {target} falls on {findings.laws} separate branches ({shares} of the rows)."
    confirmed = findings.pvalue <= LEVEL
    p = "p < 0.001" if findings.pvalue < 0.001 else f"p = {findings.pvalue:.2g}"
    text += (
        f" A test on held-out rows {'confirms' if confirmed else 'cannot confirm'} a gap between them ({p})."
    )
    column, share = best_column(findings, "branch")
    if column is None:
        text += " No unused column explains the branches: their cause seems not to be in this table."
    else:
        how = "best explains them" if share >= _CLEARLY else "explains them best, but only in part"
        text += (
            f" The unused column {quoted(column)} {how} ({share:.0%} of the variation): add it to your model."
        )
    return (
        f"{findings.laws} laws." if confirmed or share >= _CLEARLY else f"Perhaps {findings.laws} laws.",
        text,
    )


def _corruption(findings: Findings) -> tuple[str, str]:
    rows, target = findings.rows, quoted(findings.table.target)
    corrupt = rows[rows.branch < 0].sort_values("weight", kind="stable").index
    law = "its own branch" if findings.laws > 1 else "the other rows"
    if corrupt.empty:
        return "No row looks corrupt.", f"Each {target} is within the reach of the noise around {law}."
    text = (
        f"In {'row' if len(corrupt) == 1 else 'rows'} {row_numbers(corrupt)}, {target} is much further from "
        f"{'every branch' if findings.laws > 1 else 'what the other rows predict'} than noise explains. "
        "A true but rare event looks the same, so check before you delete."
    )
    column, _ = best_column(findings, "corrupt")
    if column is not None:
        text += f" {quoted(column)} tells these rows apart: they may have a common cause."
    return f"{count(len(corrupt), 'row')} of {len(rows):,} look{'s' * (len(corrupt) == 1)} corrupt.", text


def _weighting(findings: Findings) -> tuple[str, str]:
    robust = findings.validation.query("weighting == 'robust'").set_index("model")
    clear = robust.change.abs() > robust.margin.clip(lower=SMALLEST_GAIN)
    helps, hurts = (clear & (robust.change < 0)), (clear & (robust.change > 0))
    if helps.all():
        answer = "Re-weighting helps."
    elif helps.any():
        answer = f"Re-weighting helps the {helps.idxmax()} model only."
    else:
        answer = "Re-weighting hurts." if hurts.any() else "Re-weighting makes no clear difference."
    changes = " and ".join(
        f"{row.change:+z.1%} (± {row.margin:.1%}) for a {model} model" for model, row in robust.iterrows()
    )
    where = " within the largest branch" if findings.laws > 1 else ""
    text = (
        f"In five-fold cross-validation{where}, robust weights change the mean absolute error by {changes}."
    )
    return answer, text.replace(" -", " −")
