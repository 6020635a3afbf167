import pandas as pd
import pytest

from lossbook.experiments.branches_choices import branches_choices
from lossbook.report import branches_rules as rules


def fits(positions):
    rows = [
        {"share": share, "position": position + jitter}
        for share, position in positions.items()
        for jitter in (-0.01, 0, 0.01)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("positions", "word"),
    [
        ({0.4: 0.97, 0.5: 0.5, 0.6: 0.03}, "reproduced"),
        ({0.4: 0.97, 0.6: 0.4}, "partly"),
        ({0.6: 0.4, 0.9: 0.1}, "not reproduced"),  # at 90/10 the mean itself is near the majority
    ],
)
def test_following_the_majority_means_beating_the_weighted_mean(positions, word):
    assert rules.follows_majority(fits(positions)).word == word


@pytest.mark.parametrize(("at_55", "word"), [(0.95, "reproduced"), (0.05, "partly")])
def test_the_threshold_claim_turns_on_the_shares_just_below_sixty(at_55, word):
    assert rules.second_law_below_sixty(fits({0.4: 0.97, 0.55: at_55, 0.6: 0.03})).word == word


def test_picking_a_missing_case_names_it():
    with pytest.raises(ValueError, match=r"no row has \{'share': 0.7\}"):
        rules.pick(fits({0.6: 0}), share=0.7)


def test_each_alternative_is_judged_on_its_own_rows():
    table = branches_choices.__wrapped__(seeds=2, steps=1)["fits"].reset_index(drop=True)
    table["position"] = (1 - table.share).where(table.choice == "domain", (table.share < 0.5) * 1.0)
    verdicts = rules.choice_verdicts(table)
    assert list(verdicts) == ["choice", "alternative", "claim", "default verdict", "verdict"]
    plane = verdicts[verdicts.claim.str.startswith("2-D")]
    assert set(plane["default verdict"]) == {"reproduced"}
    assert list(plane.verdict == "not reproduced") == list(plane.choice == "domain")
    assert "domain" in set(plane.choice)
