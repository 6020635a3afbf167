"""The tables and figures that the viloss chapters share."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from lossbook.experiments.store import Run
from lossbook.report.intervals import Estimate
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, INK
from lossbook.report.verdicts import is_near
from lossbook.report.viloss_scores import METRIC_TITLES, TITLES, Result, published

GAIN_RULE = "The gain's 95% interval is above zero and the gain is at least {}, under both protocols."
ERROR_RULE, SCORE_RULE = GAIN_RULE.format("2% of the baseline's error"), GAIN_RULE.format("0.005")


def recomputed(table: int, runs: Mapping[str, Run]) -> pd.DataFrame:
    """A printed table with our `result` for each of its numbers, and that result's summary."""
    rows = []
    for row in published(table).to_dict("records"):
        run = runs[row["set"]]
        if row["divisions"]:
            row["divisions"] = run.parameters["divisions"] or row["divisions"]
        result = Result(
            run["fits"], row["metric"], {key: row[key] for key in ("model", "loss", "weighting", "divisions")}
        )
        for prefix, estimate in [("", result.estimate), ("fair_", result.but(protocol="fair").estimate)]:
            row |= dict(
                zip((f"{prefix}{part}" for part in ("ours", "low", "high")), spread(estimate), strict=True)
            )
        rows.append(row | {"matches": result.matches(row["paper"]), "result": result})
    return pd.DataFrame(rows)


def spread(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, *estimate.interval()


def show_table(
    page: Page, number: int, table: pd.DataFrame, caption: str, columns: str, rows: str = "{label}"
) -> None:
    """Show a recomputed table. `columns` and `rows` are templates for its headings."""
    cells: dict[str, dict[str, str]] = {}
    for row in table.to_dict("records"):
        names = row | {
            "set": TITLES[row["set"]],
            "metric": METRIC_TITLES[row["metric"]],
            "label": row["result"].label,
        }
        names["grid"] = f"λ = {row['divisions']}" if row["divisions"] else ""
        spec = ".1f" if row["paper"] > 100 else ".3f"
        ours = f"{row['result'].estimate:{spec}}".replace(" ", "\n", 1)
        theirs = f"paper {row['paper']:{spec}}{'' if row['matches'] else ' †'}"
        cells.setdefault(rows.format(**names).strip(), {})[columns.format(**names)] = f"{ours}\n{theirs}"
        if row["weighting"] == "none" or row["weighting"] == "L2":
            page.track(
                f"table {number}: {rows} {columns}".format(**names).replace("\n", " "), row["result"].estimate
            )
    caption += (
        " Each cell has our value, its 95% interval and the paper's value, under the paper's protocol;"
        f" the data file has the fair one too. {table.matches.sum()} of {len(table)} printed numbers match"
        " ours, and † marks the others."
    )
    if table.result.iloc[0].is_error:
        near = sum(map(is_near, table.paper, table.ours))
        caption += f" Of all {len(table)}, {near} are within 10% of our value."
    shown = pd.DataFrame.from_dict(cells, orient="index").reset_index(names="Loss")
    page.table(shown, number, caption, data=table.drop(columns="result"))


def baseline_gap(table: pd.DataFrame, name: str, metric: str) -> str:
    """Our first baseline row on a set beside the paper's, in words."""
    row = table[(table.set == name) & (table.metric == metric)].iloc[0]
    return f"{row.ours:.3g} against the paper's {row.paper:.3g}"


def rate_is_inside(run: Run, baselines: Iterable[Result]) -> bool:
    """Whether each baseline's best learning rate lies strictly inside the grid."""
    rates = run["curves"].rate
    return all(rates.min() < result.rows.rate.iloc[0] < rates.max() for result in baselines)


def size_of(table: pd.DataFrame) -> str:
    return f"{table.matches.sum()} of the {len(table)} printed numbers behind this claim match ours."


def gains(results: Iterable[Result]) -> str:
    """The gains of a few rivals under both protocols, as a sentence."""
    return " ".join(
        f"{result.label}, {METRIC_TITLES[result.metric]}: {result.shown_gain()}, "
        f"and {result.but(protocol='fair').shown_gain()} under the fair protocol."
        for result in results
    )


def draw_estimates(axes: Axes, x: Iterable[float], estimates: Iterable[Estimate], **look: object) -> None:
    """Values against x, with their 95% intervals."""
    value, low, high = np.array([spread(estimate) for estimate in estimates]).T
    errors = np.abs([value - low, high - value])
    axes.errorbar(list(x), value, errors, **{"fmt": "o", "markersize": 5, **look})  # type: ignore[arg-type]


def draw_gains(
    axes: Axes, results: Mapping[str, Result], printed: Iterable[float] = (), **baseline: str
) -> pd.DataFrame:
    """A row per rival: its gain under each protocol, and the gain that the paper prints."""
    rows = []
    for place, (label, result) in enumerate(results.items()):
        colour = colour_of(result)
        for protocol, shift, face in [("paper", -0.15, colour), ("fair", 0.15, "white")]:
            value, low, high = spread(result.but(protocol=protocol).gain(**baseline))
            axes.plot([low, high], [place + shift] * 2, color=colour, linewidth=1.5)
            axes.plot(value, place + shift, "o", color=colour, markerfacecolor=face, markersize=5)
            rows.append((label, result.metric, protocol, value, low, high))
        if result.is_error:
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if printed := list(printed):
        axes.plot(printed, range(len(printed)), "x", color=COLOURS["paper"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(yticks=range(len(results)), yticklabels=list(results), ylim=(len(results) - 0.5, -0.5))
    return pd.DataFrame(rows, columns=["rival", "metric", "protocol", "gain", "low", "high"])


def draw_printed_gains(axes: Axes, table: pd.DataFrame) -> pd.DataFrame:
    """`draw_gains` for the weighted rows of one column of a recomputed table."""
    weighted = table[table.weighting != "none"]
    base = weighted.loss.map(table[table.weighting == "none"].set_index("loss").paper)
    printed = 1 - weighted.paper / base if table.result.iloc[0].is_error else weighted.paper - base
    results = {f"{row.loss}, {row.weighting}": row.result for row in weighted.itertuples()}
    return draw_gains(axes, results, printed).assign(set=table.set.iloc[0], model=table.model.iloc[0])


def protocol_legend(figure: Figure, printed: bool = True) -> None:
    axes, colour = figure.axes[0], COLOURS["VILoss L2"]
    handles = axes.plot([], [], "o-", color=colour, label="paper's protocol")
    handles += axes.plot([], [], "o-", color=colour, markerfacecolor="white", label="fair protocol")
    handles += axes.plot([], [], "x", color=COLOURS["paper"], label="printed") if printed else []
    figure.legend(handles=handles, loc="outside upper center", ncols=3)


def draw_bars(axes: Axes, table: pd.DataFrame, groups: str) -> None:
    """The paper's bar charts: a bar per weighting in each group, and a cross at the printed value."""
    for shift, (weighting, rows) in zip(
        (-0.27, 0, 0.27), table.groupby("weighting", sort=False), strict=True
    ):
        x = np.arange(len(rows)) + shift
        label = "base loss" if weighting == "none" else f"VILoss ({weighting})"
        axes.bar(x, rows.ours, 0.25, color=colour_of(rows.result.iloc[0], "MSE"), label=label)
        draw_estimates(
            axes, x, [result.estimate for result in rows.result], fmt="none", ecolor=INK, elinewidth=1
        )
        axes.plot(
            x,
            rows.paper,
            "X",
            color=INK,
            markeredgecolor="white",
            markersize=8,
            label="printed" * (shift > 0),
        )
    axes.set_xticks(range(len(rows)), [METRIC_TITLES.get(name, name) for name in rows[groups]])


def colour_of(result: Result, unweighted: str | None = None) -> str:
    row = result.rows.iloc[0]
    if row.weighting == "none":
        return COLOURS.get(unweighted or row.loss.removeprefix("tuned "), COLOURS["plain"])
    return COLOURS["VILoss L1" if row.weighting == "L1" else "VILoss L2"]


def bar_legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles[1:] + handles[:1], labels[1:] + labels[:1], loc="outside upper center", ncols=4)


def plain_log_ticks(axes: Axes) -> None:
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
