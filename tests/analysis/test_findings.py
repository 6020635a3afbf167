import numpy as np
import pandas as pd
import pytest

from lossbook.analysis.columns import read_table
from lossbook.analysis.findings import examine
from lossbook.analysis.wording import headlines


@pytest.fixture
def findings_for(tmp_path):
    """A line, with `minority` of the rows on another law and the first `corrupt` rows far from both."""

    def plant(minority=0.0, corrupt=0, offset=0.0, code=None):
        rng = np.random.default_rng(0)
        x, other = rng.uniform(-2, 2, 500), rng.random(500) < minority
        shift = rng.choice(["day", "night"], 500)
        y = np.where(other, 9 + x**2, 2 * x) + offset * (shift == "night") + 0.3 * rng.normal(size=500)
        y[:corrupt] = code or y[:corrupt] - rng.uniform(10, 100, corrupt)
        frame = pd.DataFrame({"x": x, "shift": shift, "machine": np.where(other, "old", "new"), "y": y})
        frame.to_csv(tmp_path / "table.csv", index=False)
        findings = examine(read_table(tmp_path / "table.csv", "y"))
        return findings, *zip(*headlines(findings), strict=True), other

    return plant


def test_a_clean_law_raises_no_alarm(findings_for):
    findings, answers, texts, _ = findings_for()
    assert answers == ("One law.", "No row looks corrupt.", "Re-weighting makes no clear difference.")
    assert "unused column" not in texts[0]
    np.testing.assert_allclose(findings.rows.weight, 1)


@pytest.mark.parametrize("code", [None, -9999, 99])
def test_neither_scattered_corruption_nor_a_missing_value_code_is_a_law(code, findings_for):
    findings, answers, _, _ = findings_for(corrupt=25, code=code)
    assert answers == ("One law.", "25 rows of 500 look corrupt.", "Re-weighting helps.")
    assert (findings.rows.branch[:25] == -1).all()


@pytest.mark.parametrize("minority", [0.06, 0.3])
def test_a_minority_is_a_branch_and_keeps_its_weight(minority, findings_for):
    findings, answers, texts, other = findings_for(minority, corrupt=10)
    assert answers[:2] == ("2 laws.", "10 rows of 500 look corrupt.")
    assert "“machine” best explains them" in texts[0]
    assert findings.rows.branch.tolist() == [-1] * 10 + other[10:].astype(int).tolist()
    assert findings.rows.weight[10:].min() > 0.5


def test_a_column_too_weak_to_make_branches_is_still_named(findings_for):
    _, answers, texts, _ = findings_for(offset=0.5)
    assert answers[0] == "One law."
    assert "unused column “shift” explains" in texts[0]
