"""The three questions: how many laws, which rows are corrupt, and whether re-weighting helps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from lossbook.analysis.columns import Table
from lossbook.branches.hidden_feature import hidden_feature_test
from lossbook.branches.regressor import BranchRegressor
from lossbook.inputs import Floats
from lossbook.weighting.robust import as_weights, assess, robust_weights
from lossbook.weighting.viloss import vi_weights

MOST_FEATURES = 20
SAMPLE_ROWS = 5000  # for cross-validation, the ranking of columns, and pictures
CORRUPT_BELOW = 0.1  # trust
_FOLDS = KFold(5, shuffle=True, random_state=0)


@dataclass(frozen=True)
class Findings:
    """`rows` holds the analysed rows' weight, branch (-1 if corrupt), branch_probability and expected target.

    `features` are those in use, the most telling first. `explains` gives for each unused column the share
    that it predicts of "branch", of "corrupt" and of the "error" that is left. `validation` has a row per
    model and weighting.
    """

    table: Table
    features: list[str]
    rows: pd.DataFrame
    laws: int
    pvalue: float
    explains: pd.DataFrame
    validation: pd.DataFrame


def examine(table: Table) -> Findings:
    """Find the branches, then judge each row within its own, so that a minority is not called corrupt."""
    values = table.values[table.set_aside == ""]
    y = values[table.target].to_numpy()
    features, X = _telling_features(values[table.features], y)
    probabilities = _without_codes(BranchRegressor().fit(X, y).assign_proba(X, y), y)
    found, branch = np.unique(probabilities.argmax(axis=1), return_inverse=True)
    expected, trust = np.empty((2, len(y)))
    for members in branch == np.arange(len(found))[:, None]:
        expected[members], trust[members] = assess(X[members], y[members])
    corrupt = trust < CORRUPT_BELOW
    rows = pd.DataFrame(
        {
            "weight": as_weights(trust),
            "branch": np.where(corrupt, -1, branch),
            "branch_probability": np.where(corrupt, 1 - trust, probabilities.max(axis=1)),
            "expected": expected,
        },
        values.index,
    )
    unused = values.drop(columns=[table.target, *features]).dropna(axis=1, how="all")
    questions = {
        "branch": (np.eye(len(found))[branch], ~corrupt),
        "corrupt": (1.0 * corrupt, np.ones(len(y), dtype=bool)),
        "error": (y - expected, ~corrupt),
    }
    explains = pd.DataFrame(
        {
            question: [_explained(column[among], answer[among]) for _, column in unused.items()]
            for question, (answer, among) in questions.items()
        },
        unused.columns,
        dtype=float,
    )
    largest = np.flatnonzero(branch == 0)[sample(np.sum(branch == 0))]
    pvalue = hidden_feature_test(X, y).pvalue if len(found) > 1 else np.nan
    return Findings(table, features, rows, len(found), pvalue, explains, _validate(X[largest], y[largest]))


def sample(rows: int) -> np.ndarray:
    """Return the positions of at most SAMPLE_ROWS rows, always the same ones."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:SAMPLE_ROWS])


def _without_codes(probabilities: Floats, y: Floats) -> Floats:
    """Drop any branch that is one value far beyond all others: a code such as -9999 is no law."""
    branch, laws = probabilities.argmax(axis=1), []
    for index in np.unique(branch):
        value = np.median(y[branch == index])
        low, high = np.quantile(y[y != value], [0.05, 0.95])
        is_code = np.mean(y[branch == index] == value) > 0.9 and not 2 * low - high < value < 2 * high - low
        if not is_code or np.mean(y == value) > 1 / 3:
            laws.append(index)
    return probabilities[:, laws] if laws else probabilities


def _telling_features(columns: pd.DataFrame, y: Floats) -> tuple[list[str], Floats]:
    """Rank the features by a forest; return the best MOST_FEATURES and their matrix, in the file's order."""
    some, is_category = sample(len(y)), columns.dtypes == "category"
    ranks = columns.iloc[some].apply(lambda c: c.cat.codes if is_category[c.name] else c).rank().to_numpy()
    forest = ExtraTreesRegressor(30, min_samples_leaf=5, random_state=0).fit(ranks, rankdata(y[some]))
    best = columns.columns[np.argsort(-forest.feature_importances_, kind="stable")[:MOST_FEATURES]]
    kept = columns.loc[:, columns.columns.isin(best)]
    return list(best), pd.get_dummies(kept, drop_first=True).to_numpy(dtype=float)


def _explained(column: pd.Series, answer: Floats) -> float:
    """Return the share of the answer's variance that a tree predicts from this column, on unseen rows."""
    some = sample(len(column))
    column, answer = column.iloc[some], answer[some]
    if (variance := answer.var(axis=0).sum()) == 0:
        return 0.0
    if column.dtype == "category":
        x, leaves = pd.get_dummies(column).to_numpy(), max(len(column.cat.categories), 2)
    else:
        x, leaves = column.rank(na_option="top").to_numpy()[:, None], 8
    tree = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=5, random_state=0)
    error = answer - cross_val_predict(tree, x, answer, cv=_FOLDS).reshape(answer.shape)
    return max(0.0, 1 - np.mean(error**2, axis=0).sum() / variance)


def _validate(X: Floats, y: Floats) -> pd.DataFrame:
    """Cross-validate each weighting. Weights see the training folds only; all held-out rows are scored."""
    X = StandardScaler().fit_transform(X)
    models = {
        "linear": Ridge(alpha=1e-3),
        "boosted": HistGradientBoostingRegressor(
            learning_rate=0.15, max_iter=50, max_leaf_nodes=12, min_samples_leaf=10, random_state=0
        ),
    }
    weightings: dict[str, Any] = {
        "none": lambda X, y: np.ones(len(y)),
        "robust": robust_weights,
        "VILoss": vi_weights,
    }
    errors = {(model, weighting): np.empty(len(y)) for model in models for weighting in weightings}
    for train, test in _FOLDS.split(X):
        for weighting, weigh in weightings.items():
            weights = weigh(X[train], y[train])
            for name, model in models.items():
                prediction = model.fit(X[train], y[train], sample_weight=weights).predict(X[test])
                errors[name, weighting][test] = np.abs(prediction - y[test])
    rows = []
    for (name, weighting), error in errors.items():
        plain = errors[name, "none"]
        change = (error - plain) / max(plain.mean(), 1e-3 * y.std(), 1e-300)  # an exact fit cannot gain
        rows.append((name, weighting, error.mean(), change.mean(), 1.96 * change.std() / np.sqrt(len(y))))
    return pd.DataFrame(rows, columns=["model", "weighting", "mae", "change", "margin"])
