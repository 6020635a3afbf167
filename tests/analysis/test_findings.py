import csv

import numpy as np
import pandas as pd
import pytest

from lossbook.analysis.columns import read_table
from lossbook.report.notebooks import borrow

notebook = borrow("analyze")
ROWS = 400
rng = np.random.default_rng(0)
X, NOISE, DRAW = rng.uniform(1, 10, ROWS).round(2), rng.normal(0, 2, ROWS), rng.random(ROWS)
LINE, OTHER, POSITION = (50 + 8 * X + NOISE).round(2), DRAW < 0.3, np.arange(ROWS)
DAYS = pd.date_range("2025-01-01", periods=ROWS)


@pytest.fixture
def analyze(tmp_path, monkeypatch):
    """The findings for these columns beside x, with the three short answers and their explanations."""

    def run(*features, resamples=1, **columns):
        monkeypatch.setattr(notebook, "RESAMPLES", resamples)  # they take half of the time
        pd.DataFrame({"x": X} | columns).to_csv(tmp_path / "table.csv", index=False)
        findings = notebook.examine(read_table(tmp_path / "table.csv", "y", features), bool(features))
        return findings, *zip(*notebook.headlines(findings), strict=True)

    return run


def test_a_clean_law_raises_no_alarm(analyze):
    findings, answers, texts = analyze(y=LINE, shift=np.where(OTHER, "day", "night"), resamples=5)
    assert answers == ("One law.", "No row looks corrupt.", "Re-weighting makes no clear difference.")
    assert texts[0].endswith("The count is the same in 5 of 5 resamples.")
    np.testing.assert_allclose(findings.rows.weight, 1, atol=0.01)


@pytest.mark.parametrize(
    ("wrong", "fault"),
    [
        (LINE - 100 - 900 * DRAW, "Too far for noise"),
        (np.where(OTHER, -9999, -8888), "A code for a missing value"),
        (LINE * 10, "A slipped decimal or another unit (×10)"),
    ],
)
def test_damage_is_named_and_is_no_law(wrong, fault, analyze):
    findings, answers, texts = analyze(y=np.where(POSITION % 20 == 0, wrong, LINE))
    assert answers == (
        "One law.",
        "20 rows of 400 look corrupt.",
        "Re-weighting helps, if the flagged rows are wrong.",
    )
    assert (findings.rows.branch[::20] == -1).all()
    assert fault in texts[1]
    # Were those rows true, leaving them out would shift the mean by their share of the damage.
    bias = findings.validation.bias["all", "robust", "linear"]
    assert bias == pytest.approx((LINE - wrong)[::20].sum() / ROWS, rel=0.05)


def test_a_code_in_a_feature_is_named(analyze):
    down = DRAW < 0.18
    findings, answers, _ = analyze(z=np.where(down, -9999, DRAW), y=np.where(down, -9999, LINE))
    assert answers[0] == "One law."
    assert (findings.rows.branch == -1).tolist() == down.tolist()


@pytest.mark.parametrize("second", [200 - X**2 / 2 + NOISE, 199], ids=["a curve", "a flat tariff"])
def test_a_minority_is_a_branch_and_keeps_its_weight(second, analyze):
    y = np.where(OTHER, second, LINE)
    findings, answers, texts = analyze("x", y=y, log_y=np.log(y).round(4), plan=np.where(OTHER, "old", "new"))
    assert answers[:2] == ("2 laws.", "No row looks corrupt.")
    assert (
        "“plan” best explains the split (100% of the variance in which branch a row is on): add it"
        in texts[0]
    )
    assert "Not counted as a cause: “log_y”" in texts[0]
    assert findings.rows.branch.tolist() == OTHER.tolist()
    assert findings.rows.weight.min() > 0.5


@pytest.mark.parametrize(
    ("second", "columns", "story"),
    [
        (POSITION > 250, {}, "The row order best explains the split"),
        (POSITION > 250, {"on": DAYS.strftime("%d/%m/%Y")}, "The unused column “on” best explains"),
        (
            DAYS.day_of_week > 4,
            {"on": DAYS.strftime("%d.%m.%y")},
            "The weekday of the unused column “on” best",
        ),
        (DAYS.day_of_week > 4, {"on": DAYS.strftime("%a %d %b %Y")}, "The weekday of"),
        (DAYS.day_of_week > 4, {"on": DAYS.strftime("%A %Y-%m-%d")}, "The weekday of"),
        (
            DAYS.day_of_week > 4,
            {"on": DAYS.strftime("%a %d.%m.%Y").str.replace("Sun", "So.")},
            "The weekday of",
        ),
        (DRAW < 1 / 3, {"at": pd.to_datetime(DRAW, unit="D").strftime("%H:%M")}, "The hour of"),
        (DAYS.day_of_week > 4, {"on": DAYS.strftime("%Y%m%d")}, "The weekday of"),
        (DAYS.day_of_week > 4, {"on": DAYS.strftime("%Y%m%d0930")}, "The weekday of"),
        (DAYS.day_of_week > 4, {"on": DAYS.as_unit("s").astype(int)}, "The weekday of"),
        (DAYS.day_of_week > 4, {"on": DAYS.as_unit("ms").astype(int) + 123}, "The weekday of"),
        (DAYS.day_of_week > 4, {"sale date": 45658 + POSITION}, "The weekday of"),
        (POSITION % 80 % 3 == 0, {"who": [f"p{i % 80}" for i in POSITION]}, "rows of one subject or group"),
        (POSITION % 40 % 3 == 0, {"who": POSITION % 40}, "rows of one subject or group"),
        (OTHER, {"remark": [f"r{i}" for i in POSITION]}, "Not tried: “remark”."),
        (OTHER, {"bonus": np.where(OTHER, "x", "")}, "The pattern of blanks in the unused column “bonus”"),
        (OTHER, {"bonus": np.where(OTHER, "1", "-")}, "The pattern of blanks"),
        (OTHER, {"coupon": np.where(OTHER, [f"c-{i}" for i in POSITION], "")}, "The pattern of blanks"),
        (OTHER, {"returned": DAYS.where(OTHER)}, "The pattern of blanks"),
        (POSITION // 40 % 2, {"team": [f"t{i}" * (i % 40 == 0) for i in range(ROWS)]}, "The block of rows"),
        (POSITION > 250, {"remark": [f"r{i}" * (i % 5 < 2) for i in range(ROWS)]}, "The row order best"),
        (OTHER, {"remark": [f"r{i}" * (i % 5 < 2) for i in range(ROWS)]}, "Not tried: “remark”."),
        (X > 5, {}, "The feature “x” is itself the split"),
        (OTHER, {"machine": 1 + OTHER}, "The feature “machine” is itself the split"),
    ],
)
def test_the_story_of_a_split(second, columns, story, analyze):
    _, _, texts = analyze("x", *{"machine"} & set(columns), y=LINE + 60 * second, **columns)
    assert story in texts[0]
    assert "add it" not in texts[0]


def test_columns_computed_from_the_target_do_not_cover_for_each_other(analyze):
    y = LINE + 30 * OTHER
    text = analyze("x", y=y, gross=(1.19 * y).round(2), per_x=(y / X).round(2))[2][0]
    assert "Not counted as a cause: “gross”" in text
    assert "“per_x”, in step" in text
    assert "add it" not in text
    assert "Two features give the target" in analyze(y=y, per_x=(y / X).round(2))[2][0]


def test_a_margin_on_the_target_is_not_recommended(analyze):
    y, cost = LINE + 30 * OTHER, (20 + 3 * X + POSITION % 5).round(2)
    text = analyze("x", y=y, cost=cost, margin=((y - cost) / y).round(3))[2][0]
    assert "Not counted as a cause: “margin”" in text
    assert "add it" not in text


def test_bands_of_a_price_per_unit_are_no_cause_and_the_next_best_cause_is_named(analyze):
    y = (X * (np.where(OTHER, 150, 100) + 2 * NOISE)).round(2)
    band = pd.cut(y / X, [0, 100, 125, 150, 999], labels=["cheap", "fair", "high", "top"])
    furnished, lift = (np.where(OTHER ^ (POSITION % each == 0), "yes", "no") for each in (40, 15))
    text = analyze("x", y=y, band=band, furnished=furnished, lift=lift)[2][0]
    assert "“furnished” best explains" in text
    assert "Another candidate is “lift”" in text
    assert "Not counted as a cause: “band”" in text


def test_a_site_is_named_though_only_some_of_its_rows_are_corrupt(analyze):
    site = np.array(list("ABCDEFGH"))[(8 * DRAW).astype(int)]
    y = np.where((site == "C") & (POSITION > 240), 10 * LINE, LINE)
    assert "“site” partly tells them apart" in analyze(y=y, site=site)[2][1]


def test_a_copy_of_the_target_is_no_default_feature_but_an_exact_law_keeps_its_own(analyze):
    y = LINE + 30 * OTHER
    findings, answers, _ = analyze(y=y, gross=(1.19 * y).round(2))
    assert (findings.features, answers[0]) == (["x"], "2 laws.")
    assert "x" in analyze(y=3 * X, idle=DRAW)[0].features


@pytest.mark.parametrize("gap", [0, 60])
@pytest.mark.parametrize("named", [(), ("x", "idle")])
def test_the_feature_of_a_precise_law_is_no_copy(gap, named, analyze):
    text = analyze(*named, y=(8 * X + NOISE / 10 + gap * OTHER).round(2), idle=rng.normal(size=ROWS))[2][0]
    assert "in step" not in text
    assert "Two features" not in text


def test_a_named_copy_of_the_target_is_warned_of(analyze):
    assert "“gross”, in step" in analyze("x", "gross", y=LINE, gross=(1.19 * LINE).round(2))[2][0]


def test_a_measurement_that_groups_share_is_no_subject(analyze):
    town = POSITION % 40
    text = analyze("x", y=LINE + 60 * (town % 3 == 0), nox=0.4 + town / 100)[2][0]
    assert "“nox” best explains" in text
    assert "subject" not in text


def test_the_weights_that_are_judged_are_those_of_the_rows():
    rows = pd.DataFrame({"branch": 0, "weight": np.ones(ROWS)})
    scores = notebook._validate(pd.DataFrame({"x": X}), pd.Series(LINE + 500 * (DRAW < 0.05)), rows)
    pd.testing.assert_frame_equal(scores.loc["all", "robust"], scores.loc["all", "none"])


def test_causes_too_weak_to_make_branches_are_still_named(analyze):
    _, answers, texts = analyze(y=LINE + 3 * OTHER, shift=np.where(OTHER, "day", "night"))
    assert answers[0] == "One law."
    assert "“shift” partly explains what the features leave open" in texts[0]
    assert "The row order best explains what the features leave open" in analyze(y=LINE + POSITION / 30)[2][0]


def test_cells_come_back_as_typed_and_results_are_no_data(analyze, tmp_path):
    typed = ["$1.50", "192.168.100.101", "paris ", " 007", "1,200.50", "10³", "-$5", "12%", "-", "1.10"]
    columns = {f"c{i}": cell for i, cell in enumerate(typed)} | {"fee": ["$1.50", "€2"] * 200}
    first, *_ = analyze(y=LINE + 60 * OTHER, **columns)
    notebook.write_rows(first, tmp_path / "rows.csv")
    before, after = (pd.read_csv(tmp_path / name, dtype=str) for name in ("table.csv", "rows.csv"))
    pd.testing.assert_frame_equal(after[list(before)], before)
    assert after.source_row.astype(int).tolist() == list(range(2, ROWS + 2))
    assert read_table(tmp_path / "rows.csv", "y").features == ["x"]


def test_no_locale_finds_a_formula_in_the_rows(analyze, tmp_path):
    findings, *_ = analyze(
        y=LINE, text=["a;=1+1;", "＝1+1", "b\t@x", " =1", 'c;"+A1', "d\n-A1", "=1", "e"] * 50
    )
    notebook.write_rows(findings, tmp_path / "rows.csv")
    for mark in ",;\t":
        with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = {cell.strip() for row in csv.reader(file, delimiter=mark) for cell in row}
        assert not [cell for cell in cells if cell.startswith(("=", "＝", "@", "+", "-A"))]


def test_a_step_in_a_less_telling_feature_is_named(analyze):
    _, answers, texts = analyze(y=LINE + 25 * (DRAW > 0.6), load=(100 * DRAW).round(1))
    assert answers[0] == "One law."
    assert "The feature “load” is itself the split" in texts[0]


@pytest.mark.parametrize(
    "cut",
    [
        lambda y: 1 * (y < 90),
        lambda y: pd.qcut(y, 5, labels=False),
        lambda y: y // 20 * 20,
        lambda y: y // 4,
    ],
    ids=["a flag", "fifths", "rounded down", "narrow bands"],
)
def test_the_target_in_bands_is_no_default_feature(cut, analyze):
    y = LINE + 30 * OTHER
    findings, answers, texts = analyze(y=y, level=cut(y))
    assert (findings.features, answers[0]) == (["x"], "2 laws.")
    assert "Left out of the features for that reason: “level”." in texts[0]


@pytest.mark.parametrize(
    ("y", "column", "is_copy"),
    [
        (NOISE, NOISE > 1, True),
        (X.round() // 2, X.round() >= 8, True),
        (NOISE + 15 * OTHER, OTHER, False),
        (10 * X.round() + POSITION % 3, X.round(), False),
        (3 * X.round(), X.round(), False),
        ((8 * (POSITION % 10) + NOISE / 2)[:50], POSITION[:50] % 10, False),
    ],
    ids=["a weak law", "a rating", "a valley", "a precise law", "an exact law", "a small table"],
)
def test_bands_are_told_from_causes_where_no_other_feature_helps(y, column, is_copy):
    columns = pd.DataFrame({"level": column, "idle": np.random.default_rng(1).random(len(y))}, dtype=float)
    assert notebook._copies(columns, pd.Series(y, name="y")) == ["level"] * is_copy
    assert notebook._copies(columns[["level"]], pd.Series(y, name="y")) == []


def test_the_shares_are_those_counted_in_the_rows(analyze):
    y = np.where(POSITION % 20 == 0, -9999, LINE + 60 * (POSITION % 4 == 1))
    assert "(70%, 25% of the rows)" in analyze(y=y)[2][0]


def test_the_verdict_on_weights_quotes_the_model_that_they_help(analyze):
    findings, *_ = analyze(y=LINE)
    scores = findings.validation
    scores.loc["sound", "robust", "boosted"] = np.where(scores.columns.str.contains("change"), -0.5, 1234)
    answer, text = notebook.headlines(findings)[2]
    assert answer == "Re-weighting helps the boosted model only."
    assert "a boosted model's mean absolute error from" in text and " to 1,234, " in text
