# %% tags=["parameters"]
file = "penguins.csv"
target = "body_mass_g"
features = []  # empty: every column of numbers
sheet = None
decimal = None  # "." or ",", for a file that leaves it open
encoding = "utf-8"
rows_file = "penguins-rows.csv"

# %% tags=["shared"] jupyter={"source_hidden": true}
import base64
import csv
import io
import re
import textwrap
import warnings
from dataclasses import dataclass
from html import escape
from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lossbook import BranchRegressor, vi_weights
from lossbook.analysis import listed, quoted
from lossbook.analysis.causes import explained, repeats_target, views
from lossbook.analysis.columns import FEATURE_KINDS, GAP, RESULTS, Table, read_table
from lossbook.analysis.numbers import matches
from lossbook.inputs import Floats
from lossbook.numerals import number
from lossbook.report import style

# %% tags=["shared"] jupyter={"source_hidden": true}
# The findings: how many laws, which rows are corrupt, and whether re-weighting helps.
MOST_FEATURES, RESAMPLES = 20, 5
SAMPLE_ROWS = 5000  # for cross-validation, explanations and pictures
MEASURES = {"MAE": "mean absolute error", "RMSE": "root mean square error", "bias": "bias"}
PARTLY, CLEARLY, WHOLLY = 0.15, 0.5, 0.85  # shares of variance that a column explains
_SPLIT_ROWS = 500  # enough to see a split that is worth telling
_FEW_VALUES = 8  # a feature with no more may be a code for groups
_BAND_ROWS = 20  # with fewer to a value, the groups of a precise law may touch as if they had been cut
# Of the blocks under merged cells: with more blocks of one row, the cells are just scattered.
_LONE_ROWS = 0.2
_BLANKS, _BLOCKS = "the pattern of blanks in ", "the block of rows under each entry of "


@dataclass(frozen=True)
class Findings:
    """`rows` are the model's verdicts, and `features` those in use, the most telling first.

    `causes` has a row for each way in which a column was tried ("" is the row order), with the share that it
    explains of the "branch", of being "corrupt" and of the "error" that is left. `split` names a feature
    without which there would be more laws.
    """

    table: Table
    features: list[str]
    X: pd.DataFrame
    model: BranchRegressor
    rows: pd.DataFrame
    stability: float
    split: str | None
    causes: pd.DataFrame
    validation: pd.DataFrame


def examine(table: Table, are_named: bool = False) -> Findings:
    """Fit the laws once, then ask what explains them and whether weights help within the largest.

    Unless the user named the features, copies of the target are left out of them.
    """
    values = table.values[table.set_aside == ""]
    y = values[table.target]
    offered = sample(values[table.features])
    copies = [] if are_named else _copies(offered, y[offered.index])
    features = _telling_features(offered.drop(columns=copies), y)
    used = values[[name for name in table.features if name in features]]
    with threadpool_limits(1):  # the fits are small, and threads would change their rounding
        model = BranchRegressor().fit(X := _matrix(used), y)
        rows = model.verdicts_.set_axis(values.index)
        largest = sample(rows[rows.expected_from == 0])
        validation = _validate(X.loc[largest.index], y[largest.index], largest)
        stability = model.stability(RESAMPLES).get(model.n_branches_, 0.0)
        split = _split(sample(used[features], _SPLIT_ROWS), y) if model.n_branches_ == 1 else None
        causes = _causes(table, features, sample(rows))
        causes["repeats_target"] |= causes.column.isin(copies)
    return Findings(table, features, X, model, rows, stability, split, causes, validation)


def sample(rows: pd.DataFrame, most: int = SAMPLE_ROWS) -> pd.DataFrame:
    """Return at most so many rows, always the same ones."""
    return rows.sample(min(len(rows), most), random_state=0).sort_index()


def _matrix(columns: pd.DataFrame) -> pd.DataFrame:
    return pd.get_dummies(columns, prefix_sep=" is ", drop_first=True, dtype=float)


def _copies(columns: pd.DataFrame, y: pd.Series) -> list[str]:
    """Which columns are the target in bands, or order the rows just as it does?

    The feature of an exact law does so too. So only broad bands count, unless another column tells of the target.
    """
    levels, one_branch = columns.nunique(), pd.Series(0, y.index)
    banded = [
        name
        for name in levels.index[2 * levels <= y.nunique()]
        if repeats_target(columns[name].astype("category"), y, pd.DataFrame(), one_branch)
    ]
    rescaled = [
        name
        for name, column in columns.drop(columns=banded).select_dtypes(float).items()
        if min(levels[name], y.nunique()) > 2 * _FEW_VALUES
        and any((np.diff(way[np.lexsort([way, y])]) >= 0).all() for way in np.outer([1, -1], column))
    ]
    copies = banded + rescaled
    rest, order = columns.drop(columns=copies), y.rank().to_numpy()
    if copies and any(explained(rest[name], order) for name in rest):
        return copies
    broad = [name for name in banded if levels[name] * _BAND_ROWS <= len(y)]
    return broad if (levels.drop(broad) > 1).any() else []


def _telling_features(columns: pd.DataFrame, y: pd.Series) -> list[str]:
    """Rank the features by a forest, and return the best MOST_FEATURES."""
    ranks = columns.apply(lambda column: column.cat.codes if column.dtype == "category" else column).rank()
    forest = ExtraTreesRegressor(30, min_samples_leaf=5, random_state=0).fit(ranks, y[ranks.index].rank())
    return list(columns.columns[np.argsort(-forest.feature_importances_, kind="stable")[:MOST_FEATURES]])


def _split(used: pd.DataFrame, y: pd.Series) -> str | None:
    """Return a feature that explains the branches which appear without it.

    Three are tried: the most telling, the most telling of those with few values, and the one that best explains
    what a straight line leaves.
    """
    coded = [name for name in used if used[name].nunique() <= _FEW_VALUES]
    X, target = _matrix(used), y[used.index]
    left = (target - LinearRegression().fit(X, target).predict(X)).to_numpy()
    bends = pd.Series({name: explained(used[name], left) for name in used}).nlargest(1)
    for name in dict.fromkeys([*coded[:1], used.columns[0], *bends.index[bends >= CLEARLY]]):
        blinded = used.copy()
        blinded[name] = 0.0
        labels = BranchRegressor().fit(_matrix(blinded), target).labels_
        if explained(used[name][labels >= 0], pd.get_dummies(labels[labels >= 0]).to_numpy(float)) >= WHOLLY:
            return name
    return None


# %% tags=["shared"] jupyter={"source_hidden": true}
# What explains the branches, the corrupt rows, and the error that is left?
def _causes(table: Table, features: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    values, sound = table.values.loc[rows.index], rows.branch >= 0
    y, branch = values.pop(table.target)[sound], rows.branch[sound]
    error = y - rows.expected[sound]
    error = error.clip(*error.quantile([0.01, 0.99])).to_numpy()  # or a few long errors would decide
    answers = {"branch": pd.get_dummies(branch).to_numpy(float), "error": error}
    numbers = values[[name for name in values if table.kinds[name] == "numbers"]].dropna(axis=1)
    # Beside one column that gives the target away, no other could be seen to: so these are set apart first.
    given, unused = (
        numbers.loc[sound].filter(features),
        numbers.loc[sound].drop(columns=features, errors="ignore"),
    )
    derived = [name for name in unused if repeats_target(unused[name], y, given, branch)]
    references = values.select_dtypes("category").join(numbers.drop(columns=derived))
    # A precise law keeps its feature close to the target, so among the features only an exact copy counts.
    copies = _copies(values.loc[sound, features], y)
    values = pd.concat([pd.Series(rows.index, rows.index, float, ""), values], axis=1)
    found = []
    for name, column in values.items():
        ways = _blank_views(table, name, rows.index) if name and name not in features else {}
        for way, view in (ways | views(column, is_date=table.kinds.get(name) == "dates")).items():
            shares = {question: explained(view[sound], answer) for question, answer in answers.items()}
            shares["corrupt"] = explained(view, 1.0 - sound.to_numpy())
            repeats = name in copies
            if name not in features and max(shares.values()) >= PARTLY:
                others = references.loc[sound, references.columns.difference([name])[: 2 * MOST_FEATURES]]
                repeats = name in derived or repeats_target(view[sound], y, others, branch)
            roles = {"is_feature": name in features, "repeats_target": repeats}
            roles["is_order"] = table.kinds.get(name) in (None, "identifiers") and column.is_unique
            roles["is_label"] = _is_label(view[sound], answers["branch" if branch.any() else "error"])
            found.append({"column": name, "way": way, **shares, **roles})
    return pd.DataFrame(found)


def _blank_views(table: Table, name: str, rows: pd.Index) -> dict[str, pd.Series]:
    """A blank may mean "no", or "as above": merged cells have their entry in the first row only."""
    cells = table.cells[name].str.strip()
    is_blank = matches(cells[rows], GAP)
    if is_blank.nunique() < 2 or table.kinds[name] == "results of lossbook":
        return {}
    ways = {_BLANKS: is_blank.astype("category")}
    block = (cells != "").astype(int).cumsum()[table.set_aside == ""]
    if block.min() > 0 and (block.value_counts() == 1).mean() <= _LONE_ROWS:
        ways[_BLOCKS] = cells.mask(cells == "").ffill()[rows].astype("category")
    return ways


def _is_label(column: pd.Series, answer: Floats) -> bool:
    """Do a column's many values stand for subjects? Then near values say nothing about each other."""
    if column.dtype != float or not 2 * _FEW_VALUES < column.nunique() < len(column) / 2:
        return False
    if (column.dropna() % 1).any():  # subjects are counted: a fraction is a measurement, even one per town
        return False
    means = pd.DataFrame(answer).groupby(column.to_numpy()).mean()
    return not explained(means.index.to_series(), means.to_numpy())


# %% tags=["shared"] jupyter={"source_hidden": true}
# Do weights help?
def _validate(X: pd.DataFrame, y: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    """Cross-validate each model and weighting. The robust weights are those of `rows`, which the user gets."""
    sound, robust = rows.branch.to_numpy() >= 0, rows.weight.to_numpy()
    scaled, target = StandardScaler().fit_transform(X), y.to_numpy()
    binned = (X.rank(pct=True) * 250).round().to_numpy()  # scikit-learn's own weighted binning is slow
    boosted = HistGradientBoostingRegressor(learning_rate=0.25, max_iter=30, max_leaf_nodes=10)
    models = {"linear": (Ridge(alpha=1e-3), scaled), "boosted": (boosted, binned)}
    weightings = {
        "none": lambda train: np.ones(len(train)),
        "robust": lambda train: robust[train] / robust[train].mean(),
        "VILoss": lambda train: vi_weights(X.to_numpy()[train], target[train]),
    }
    errors = {(model, weighting): np.empty(len(y)) for model in models for weighting in weightings}
    for train, test in KFold(3, shuffle=True, random_state=0).split(X):
        for weighting, weigh in weightings.items():
            weights = weigh(train)
            for name, (model, inputs) in models.items():
                model.fit(inputs[train], target[train], sample_weight=weights)
                errors[name, weighting][test] = model.predict(inputs[test]) - target[test]
    least = max(1e-3 * target[sound].std(), 1e-100)  # an exact fit cannot gain
    scores = {
        (scope, weighting, name): _scores(error[among], errors[name, "none"][among], least)
        for scope, among in (("sound", sound), ("all", slice(None)))
        for (name, weighting), error in errors.items()
    }
    digits = 3 - int(np.floor(np.log10(max(scores["sound", "robust", "linear"]["RMSE"], least))))
    frame = pd.DataFrame(scores).T.round(dict.fromkeys(MEASURES, digits))
    return frame.rename_axis(["rows", "weights", "model"]).sort_index()


def _scores(error: Floats, plain: Floats, least: float) -> dict[str, float]:
    """Each measure, and its change from no weights as a share of the error; 0 if it is within chance."""
    scores = {"MAE": np.abs(error).mean(), "RMSE": np.sqrt(np.mean(error**2)), "bias": error.mean()}
    size = max(np.abs(plain).mean(), least)
    changes = {
        "MAE": (np.abs(error) - np.abs(plain)) / size,
        "RMSE": (error**2 - plain**2) / max(np.mean(plain**2), least**2) / 2,
        "bias": (error * np.sign(error.mean()) - plain * np.sign(plain.mean())) / size,
    }
    for name, change in changes.items():
        margin = 1.96 * (error / size if name == "bias" else change).std() / np.sqrt(len(change))
        scores[f"{name} change"] = change.mean() * (abs(change.mean()) > margin)
    return scores


# %% tags=["shared"] jupyter={"source_hidden": true}
# The findings in plain words.
_SMALLEST_GAIN = 0.02  # as a share of the error
_ABSORBED = (
    "is itself the split: without it the target would fall into groups, but with it one law covers them all"
)
_FAULTS = {"code": "a code for a missing value", "feature": "a wrong value", "outlier": "too far for noise"}


def headlines(findings: Findings) -> list[tuple[str, str]]:
    """Return a short answer and its explanation for each of the three questions."""
    return [_laws(findings), _corruption(findings), _weighting(findings)]


def best_cause(findings: Findings, question: str, besides: str | None = None) -> pd.Series | None:
    """Return the best explanation among the unused columns. Of near equals, a column beats the row order."""
    causes = findings.causes[~findings.causes.repeats_target & ~findings.causes.is_feature]
    causes = causes[(causes[question] >= PARTLY) & (causes.column != besides)]
    kinds = causes.column.map(findings.table.kinds)
    preference = 0.08 * (kinds == "categories") + 0.05 * (kinds == "numbers")
    # Neighbouring rows are alike in many ways at once, so the order gets much of any column's credit for errors.
    order_discount = 0.3 if question == "error" else 0.05
    merit = causes[question] * (1 + preference - order_discount * causes.is_order)
    return causes.loc[merit.idxmax()] if len(causes) else None


def counted_shares(findings: Findings) -> list[str]:
    """Each branch's share of the analysed rows, as one would count it in rows.csv."""
    return [f"{(findings.rows.branch == branch).mean():.0%}" for branch in range(findings.model.n_branches_)]


def faults(rows: pd.DataFrame) -> pd.Series:
    """Say what is wrong with each of these corrupt rows."""
    slips = [f"a slipped decimal or another unit (×{number(factor)})" for factor in rows.factor]
    places = [f" in {quoted(name)}" if name else "" for name in rows.column]
    return rows.fault.map(_FAULTS).astype(object).where(rows.fault != "slip", slips) + places


def _laws(findings: Findings) -> tuple[str, str]:
    model, target, causes = findings.model, quoted(findings.table.target), findings.causes
    answer, text = "one law.", f"Rows with similar features do not fall into separate groups of {target}."
    if model.n_branches_ > 1:
        shares, p = ", ".join(counted_shares(findings)), model.test_.pvalue
        answer, level = f"{model.n_branches_} laws.", "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
        text = f"{target} falls on separate branches ({shares} of the rows), with a gap between ({level})."
    text += f" The count is the same in {findings.stability * RESAMPLES:.0f} of {RESAMPLES} resamples."
    text += _explanation(findings)
    blocks = causes.column[(causes.way == _BLOCKS) & ~causes.repeats_target]  # merged cells are not computed
    if copies := list(causes.column[causes.repeats_target & ~causes.column.isin(["", *blocks])].unique()):
        text += f" Not counted as a cause: {listed(copies, 5)}, in step with the target."
        if left_out := [name for name in findings.table.features if name in {*copies} - {*findings.features}]:
            text += f" Left out of the features for that reason: {listed(left_out, 5)}."
        text += " If a column was computed from the target, keep it out of the features."
    if model.n_branches_ == 1 and _is_formula(findings):
        text += (
            " Two features give the target almost exactly. If one was computed from it, leave that one out."
        )
    return answer.capitalize() if findings.stability > 0.5 else f"Perhaps {answer}", text


def _is_formula(findings: Findings) -> bool:
    """Is the target the sum, product or ratio of two of the most telling features? Each must be needed."""
    rows = sample(findings.rows[findings.rows.branch >= 0], _SPLIT_ROWS)
    X, y = findings.X.loc[rows.index], findings.table.values.loc[rows.index, findings.table.target]
    pairs = combinations(
        [name for name in findings.features[:5] if name in X and X[name].nunique() > _FEW_VALUES], 2
    )
    return any(
        repeats_target(X[one], y, X[[other]], rows.branch)
        and repeats_target(X[other], y, X[[one]], rows.branch)
        for one, other in pairs
    )


def _named(cause: pd.Series, title: str = "") -> str:
    return f"{cause.way}{title}{quoted(cause.column)}" if cause.column else "the row order"


def _explanation(findings: Findings) -> str:
    table, causes, is_mixed = findings.table, findings.causes, findings.model.n_branches_ > 1
    question, what = ("branch", "the split") if is_mixed else ("error", "what the features leave open")
    used = causes[causes.is_feature].set_index("column").branch
    split = used.idxmax() if used.max() >= WHOLLY else findings.split
    role = "is itself the split: it tells the branches apart" if is_mixed else _ABSORBED
    text = f" The feature {quoted(split)} {role}." * bool(split)
    if (cause := best_cause(findings, question)) is None or (split and not cause.column):
        tried = {*causes.column[causes.way != _BLANKS], table.target}
        untried = [name for name in table.cells if name not in tried]
        untried = [name for name in untried if table.cells[name][table.cells[name] != ""].nunique() > 1]
        none = " Neither the row order nor any one column that was tried seems to cause the split."
        return text or (none + f" Not tried: {listed(untried, 5)}." * bool(untried)) * is_mixed
    kind = table.kinds.get(cause.column)
    if cause.way == _BLANKS:
        advice = "add a column that says whether it is filled, if that is known before the target"
    elif cause.way == _BLOCKS:
        advice = "copy each entry into the blanks below it, and allow each group its own level"
    elif kind in FEATURE_KINDS and not cause.is_label:
        advice = "add it to your model, if it is known before the target and not computed from it"
    elif cause.way:
        advice = f"put {cause.way}each row in a column of its own, and add that to your model"
    elif kind == "numbers with many gaps":
        advice = "fill its gaps, and add it to your model"
    elif cause.is_label or (kind not in (None, "dates") and not cause.is_order):
        advice = "rows of one subject or group are alike, so allow each group its own level"
    else:
        advice = "look for a drift or a change over time, or for what the rows were sorted by"
    name = _named(cause, "the unused column ")
    verb = "best explains" if cause[question] >= CLEARLY else "partly explains"
    share = f"{cause[question]:.0%} of the variance {'in which branch a row is on' if is_mixed else 'of the errors'}"
    text += f" T{name[1:]} {verb} {what} ({share}): {advice}."
    # A consequence can explain more than the cause does, and the data cannot tell them apart.
    rival = best_cause(findings, question, cause.column)
    if rival is not None and (rival[question] >= CLEARLY or cause.is_order):
        text += f" Another candidate is {_named(rival)} ({rival[question]:.0%})."
    return text


def _corruption(findings: Findings) -> tuple[str, str]:
    rows = findings.rows
    corrupt = rows[rows.branch < 0].sort_values("suspicion", ascending=False, kind="stable")
    if corrupt.empty:
        return "No row looks corrupt.", f"Each {quoted(findings.table.target)} is within reach of the noise."
    text = "".join(
        f"{fault[0].upper()}{fault[1:]}: row{'s' * (len(alike) > 1)} {listed(alike.index, 5)}. "
        for fault, alike in corrupt.groupby(faults(corrupt), sort=False)
    )
    text += "A true but rare event looks the same, so check before you delete."
    if (cause := best_cause(findings, "corrupt")) is not None:
        how = "tells them apart" if cause.corrupt >= CLEARLY else "partly tells them apart"
        text += f" They may have a common cause: {_named(cause)} {how}."
    subject, verb = ("1 row", "looks") if len(corrupt) == 1 else (f"{len(corrupt):,} rows", "look")
    return f"{subject} of {len(rows):,} {verb} corrupt.", text


def _weighting(findings: Findings) -> tuple[str, str]:
    """Weights help a model if MAE, RMSE or bias clearly falls on the sound rows, and none clearly rises."""
    scores = findings.validation
    sound, every = (scores.loc[rows, "robust"].filter(like="change") for rows in ("sound", "all"))
    hurts = (sound > _SMALLEST_GAIN).any(axis=1)
    helps = (sound < -_SMALLEST_GAIN).any(axis=1) & ~hurts
    answer = "hurts" if hurts.any() else "makes no clear difference"
    if helps.any():
        answer = "helps" if helps.all() else f"helps the {helps.idxmax()} model only"
    where = " of the largest branch" * (findings.model.n_branches_ > 1)
    model = (helps if helps.any() else hurts).idxmax()
    plain, robust = (scores.loc["sound", weights, model].map(number) for weights in ("none", "robust"))
    steps = ", ".join(f"{words} from {plain[name]} to {robust[name]}" for name, words in MEASURES.items())
    text = f"On held-out sound rows{where}, robust weights take a {model} model's {steps}."
    if not (helps | hurts).any():
        text = (
            f"On held-out sound rows{where}, robust weights leave the errors and the bias much as they are."
        )
    if (every > _SMALLEST_GAIN).any(axis=None) and (findings.rows.branch < 0).any():
        answer += ", if the flagged rows are wrong" * bool(helps.any())
        model = every.max(axis=1).idxmax()
        bias = number(scores.bias["all", "robust", model])
        text += f" If the flagged rows are true, the weights do harm: a {model} model's bias is then {bias}."
    return f"Re-weighting {answer}.", text


# %% tags=["shared"] jupyter={"source_hidden": true}
# Showing and saving. Whatever came from the file stays text.
# A spreadsheet runs a cell that starts with one of these signs. In some locales ; or a tab starts a cell too.
_FORMULA, _SIGNED_NUMBER = r'(^|[;\t\r\n])([ "]*[-+=@－＋＝＠])', r" *[-+][\d., $€£¥%]*(e[-+]?\d+)?"

_SCALES = {1: [], 1e6: ["(millions)"], 1e9: ["(billions)"], 1e12: ["(trillions)"]}


def show_answers(findings: Findings) -> None:
    """The title and the three answers. Their plain-text twin is what the command prints."""
    table, found = findings.table, headlines(findings)
    scope = f"{quoted(table.target)} as a function of {listed(findings.features)}. "
    scope += f"Analysed: {len(findings.rows):,} of {len(table.cells):,} rows."
    items = "".join(f"<li><strong>{escape(short)}</strong> {escape(text)}</li>" for short, text in found)
    html = f"<h1>{escape(table.name)}</h1><p>{escape(scope)}</p><ol class='findings'>{items}</ol>"
    show(html, "\n".join([scope, *map(" ".join, found)]))


def fit_axis(axis: Axis, letters: int) -> None:
    """Make the name and the numbers fit an axis that is so many letters long. A logarithmic one keeps its ticks."""
    scale = _fit_ticks(axis, letters) if axis.get_scale() == "linear" else 1
    lines = textwrap.wrap(axis.get_label_text(), letters, max_lines=3, placeholder="…")
    axis.set_label_text("\n".join(lines + _SCALES[scale]))


def _fit_ticks(axis: Axis, letters: int) -> float:
    """Write the ticks without an exponent, unless they are tiny. Return the unit that they count in."""
    ends = np.abs(axis.get_view_interval())
    scale = max(size for size in _SCALES if size <= max(*ends, 1))

    def tick(value: float, _: object = None) -> str:
        grouping = "," if max(ends) / scale >= 10_000 else ""  # a year has no comma
        return f"{value / scale:z{grouping}.12f}".rstrip("0").rstrip(".")

    if axis.axis_name == "x":
        widest = max(len(tick(value)) for value in axis.get_majorticklocs())
        axis.get_major_locator().set_params(nbins=int(np.clip(letters // (widest + 3), 2, 6)))
    if max(ends) > 1e-6:
        axis.set_major_formatter(tick)
    return scale


def show_figure(figure: Figure, caption: str, alt: str) -> None:
    with io.BytesIO() as svg, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    show(f'<figure><img src="{source}" alt="{alt}"><figcaption>{caption}</figcaption></figure>')


def show_table(frame: pd.DataFrame, title: str) -> None:
    """A frame with its index, as a table whose cells wrap. An empty one shows its title alone."""

    def cell(value: object) -> str:
        text = (
            "" if pd.isna(value) else number(value) if isinstance(value, float) else quoted(value, 999)[1:-1]
        )
        is_whole = len(text) <= 12 or re.fullmatch(r"[-\d,.]{,20}", text)  # a number is not broken in two
        return f"<td class='{'short' if is_whole else 'long'}'>{escape(text)}</td>"

    lines = [[*frame.index.names, *frame], *frame.reset_index(allow_duplicates=True).to_numpy(object)]
    head, *body = ("<tr>" + "".join(map(cell, line)) + "</tr>" for line in lines)
    table = f"<table><thead>{head}</thead>{''.join(body)}</table>"  # print repeats the head on each page
    show(f"<h3>{escape(title)}</h3>" + table * bool(body))


def write_rows(findings: Findings, path: Path) -> list[str]:
    """Write every input row with its results. Ours get a prefix if the input has a column of such a name."""
    cells, corrupt = findings.table.cells, findings.rows[findings.rows.branch < 0]
    note = findings.table.set_aside.mask(cells.index.isin(corrupt.index), "looks corrupt")
    added = findings.rows.rename(columns={"probability": "branch_probability"}).reindex(cells.index)
    added = added.assign(note=_inert(note), fault=_inert(faults(corrupt)), source_row=cells.index)
    added = added[list(RESULTS)].astype({"branch": "Int64"})
    added["expected"] = added.expected.map("{:.10g}".format, na_action="ignore")
    while clashes := {name.casefold() for name in cells} & set(added):
        added = added.rename(columns={name: f"lossbook_{name}" for name in clashes})
    cells = cells.apply(_inert).set_axis(_inert(cells.columns.to_series()), axis=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    rows = pd.concat([cells, added], axis=1)
    rows.to_csv(partial, index=False, float_format="%.6g", encoding="utf-8-sig", quoting=csv.QUOTE_ALL)
    partial.replace(path)
    return list(added)


def _inert(cells: pd.Series) -> pd.Series:
    """An apostrophe makes a spreadsheet show a cell that it would otherwise run."""
    return cells.where(matches(cells, _SIGNED_NUMBER), cells.str.replace(_FORMULA, r"\1'\2", regex=True))


def show(html: str, printed: str = "") -> None:
    """The two classes keep JupyterLab from reading a user's dollar signs as mathematics."""
    part = {"text/html": f"<div class='tex2jax_ignore mathjax_ignore'>{html}</div>"}
    display(part | ({"text/plain": printed} if printed else {}), raw=True)  # noqa: F821 (a notebook has it)


# %%
table = read_table(file, target, features, sheet=sheet, decimal=decimal, encoding=encoding)
findings = examine(table, are_named=bool(features))
model, rows = findings.model, findings.rows
show_answers(findings)

# %% [markdown]
# ## The laws
#
# A *law* gives the target from the features, up to noise. If the table mixes several, its rows lie on separate
# *branches*, and a model that does not know which is which will predict values between them. A law's *noise* is
# how far its rows typically lie from it.

# %%
drawn = sample(rows)
X, y, sound = findings.X.loc[drawn.index], table.values.loc[drawn.index, table.target], drawn.branch >= 0
style.apply()
# Names stay text: they are never parsed as mathematics, and the browser draws them in any script.
mpl.rcParams.update({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"})
figure = Figure((style.WIDTH, 3.8))
left, right = figure.subplots(1, 2, width_ratios=[3, 2])
model.plot(X, y, feature=next((name for name in findings.features if name in X), None), ax=left)
caption = "Left: the target against its most telling feature. Right: "
if model.n_branches_ > 1:
    above = y.to_numpy()[:, None] - model.predict_branches(X)
    above_upper, above_lower = np.sort(np.take_along_axis(above, np.abs(above).argsort()[:, :2], axis=1)).T
    position = above_lower / np.maximum(above_lower - above_upper, 1e-100)
    right.hist(position[sound], bins=35, range=(-0.75, 1.75), color=style.GREY)
    right.set_xticks([0, 1], ["lower\nlaw", "upper\nlaw"])
    caption += "where each row lies between its two nearest laws, given all features. The dip is the gap."
else:
    in_per_cent = left.get_yscale() == "log" and drawn.expected[sound].min() > 0
    errors = 100 * (y / drawn.expected - 1) if in_per_cent else y - drawn.expected
    right.hist(errors[sound], bins=35, color=style.GREY)
    right.set_xlabel("target minus law (%)" if in_per_cent else "target minus law")
    fit_axis(right.xaxis, letters=20)
    caption += "how far the sound rows lie from the law, given all features."
right.set_ylabel("rows")
right.locator_params("y", integer=True)
fit_axis(left.xaxis, letters=34)
fit_axis(left.yaxis, letters=30)
left.get_legend().remove()
figure.legend(loc="outside upper center", ncols=4, markerscale=1.5)
show_figure(figure, caption, alt="The target with its laws, and a histogram")


# %%
def noise_in_words(law) -> str | float:
    if not law.noise_along:
        return law.noise
    low, high = number(law.noise_at_low), number(law.noise_at_high)
    if law.noise_along not in findings.features:  # one level of a category
        return f"{high} where {law.noise_along}, else {low}"
    return f"{low} at low to {high} at high {law.noise_along}"


summary = model.summary()
laws = pd.DataFrame(
    {
        "share": counted_shares(findings),
        "target from": summary.y_low,
        "to": summary.y_high,
        "noise": [noise_in_words(law) for law in summary.itertuples()],
    }
)
show_table(laws, "The branches")
formulas = summary[["formula", "where"]].rename(columns={"where": "features"})
show_table(formulas, "Each branch's law; ± gives a 95% interval")

cause = best_cause(findings, "branch")
if cause is not None and not cause.way and table.kinds.get(cause.column) in ("categories", "numbers"):
    branch = rows.branch[rows.branch >= 0].map("branch {}".format)
    column = table.values.loc[branch.index, cause.column]
    if column.dtype == "category":
        groups = pd.crosstab(column, branch)
    else:
        groups = column.groupby(branch).quantile([0.1, 0.5, 0.9]).unstack(0)
        groups.index = pd.Index(["low (10%)", "median", "high (90%)"], name=cause.column)
    show_table(groups, f"The branches by {listed([cause.column])}")

# %% [markdown]
# ## Rows that look corrupt
#
# Each target is compared with what its law leads one to expect. To see the next most doubtful rows, sort rows.csv
# by *suspicion*.

# %%
corrupt = rows[rows.branch < 0]
ranked = corrupt.sort_values("suspicion", ascending=False, kind="stable")
in_turns = ranked.groupby(["fault", "column"]).cumcount()  # so that one fault does not crowd out the others
worst = ranked[ranked.index.isin(in_turns.nsmallest(15).index)]
labels = [name for name, kind in table.kinds.items() if kind in ("identifiers", "text")][:1]
blamed = [name for name in worst.column.value_counts().index if name in table.cells]
telling = list(dict.fromkeys([*blamed, *findings.features]))[: np.clip(len(blamed), 2, 4)]
cells = table.cells.loc[worst.index, [*labels, *telling, table.target]]
cells = cells.apply(lambda column: column.str.slice(0, 40))
listing = pd.concat([cells, worst.expected, faults(worst).rename("fault")], axis=1).rename_axis("row")
title = f"The most suspect, {len(worst)} of {len(corrupt):,}" if len(worst) else "No row looks corrupt"
show_table(listing, title)

# %% [markdown]
# ## Does re-weighting help?
#
# *Robust* weights are those in rows.csv, found once from the whole table. They take the pull from doubtful rows and
# leave the others alike. *VILoss* weights (Wu, He and Lin 2021)
# favour rows that are unusual in their features and usual in their target. Two models are trained with each, on the
# largest branch, and predict rows that they have not seen (three-fold cross-validation).
#
# *MAE* is the mean absolute error. *RMSE*, the root mean square error, counts large errors more. *Bias* is the mean
# prediction minus the mean target, which matters if you add predictions up. Nearer to 0 is better.

# %%
titles = {"sound": "Errors on the sound rows", "all": "Errors on all rows, should the flagged ones be true"}
for scope in ["sound", "all"] if len(corrupt) else ["sound"]:
    scores = findings.validation.loc[scope].swaplevel()[list(MEASURES)]
    scores = scores.loc[
        [(name, weights) for name in ("linear", "boosted") for weights in ("none", "robust", "VILoss")]
    ]
    show_table(scores, titles[scope])

# %% [markdown]
# ## How the file was read

# %%
uses = dict.fromkeys(table.features, f"unused: not among the {MOST_FEATURES} most telling")
uses |= dict.fromkeys(findings.causes.column[findings.causes.repeats_target], "unused")
uses |= dict.fromkeys(findings.features, "feature") | {table.target: "target"}
question, what = ("branch", "the split") if model.n_branches_ > 1 else ("error", "what the features leave")
shares = findings.causes.groupby("column")[question].max().map("{:.0%}".format).replace("0%", "not clearly")
shares[findings.causes.column[findings.causes.repeats_target]] = "in step with the target"
columns = pd.DataFrame({"holds": pd.Series(table.kinds)}).rename_axis("column")
columns["use"] = [uses.get(name, "unused") for name in columns.index]
columns["gaps"] = table.values.isna().sum().where(table.values.notna().any(), (table.cells == "").sum())
columns[f"explains {what}"] = shares.reindex(columns.index, fill_value="not tried").drop(table.target)
show_table(columns, "Columns")

reasons = table.set_aside[table.set_aside != ""]
if len(reasons):
    skipped = reasons.groupby(reasons.rename("reason")).agg(
        count="size", rows=lambda why: listed(why.index, 10)
    )
    show_table(skipped, "Rows that were not analysed; rows.csv keeps them, without a weight")

# %%
added = write_rows(findings, Path(rows_file))
text = f"rows.csv has every row of the input, and the columns {', '.join(added)}."
show(f"<p>{text}</p>", text)
