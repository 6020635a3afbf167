"""The rules by which the claims of the branches paper are judged, and the readings that they take in."""

import pandas as pd
import pytest

from lossbook.report.notebooks import borrow

one, choices = borrow("branches/one_dimension"), borrow("beyond/choices")


def fits(positions):
    rows = [
        {"loss": "log-cosh", "share": share, "position": position + step, "distance": abs(position + step)}
        for share, position in positions.items()
        for step in (-0.01, 0, 0.01)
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
    assert one.follows_majority(fits(positions)).word == word


@pytest.mark.parametrize(("at_55", "word"), [(0.95, "reproduced"), (0.05, "partly")])
def test_the_threshold_claim_turns_on_the_shares_just_below_sixty(at_55, word):
    assert one.second_law_below_sixty(fits({0.4: 0.97, 0.55: at_55, 0.6: 0.03})).word == word


def test_picking_a_missing_case_names_it():
    with pytest.raises(ValueError, match=r"no row has \{'share': 0.7\}"):
        one.pick(fits({0.6: 0}), share=0.7)


def test_each_reading_is_judged_on_its_own_rows_if_it_learns_the_laws_alone():
    def reading(name, at_sixty, alone):
        parts = fits({0.6: at_sixty}).assign(clean=False), fits({1.0: alone}).assign(clean=True)
        return pd.concat(parts).assign(reading=name)

    def verdict(*readings):
        return one.judged(
            one.follows_majority, "log-cosh", fits({0.6: 0}), choices.fitting(pd.concat(readings))
        )

    same, weak, opposite = reading("same", 0, 0), reading("weak", 0.4, 0.5), reading("opposite", 0.4, 0)
    assert verdict(same, weak).word == "reproduced"
    assert verdict(same, weak, opposite).word == "depends on the reading"
    assert verdict(same, weak, opposite).cases.endswith("Not reproduced: opposite.")


@pytest.mark.parametrize(("readings", "chapter"), [(choices.LINE, one), (choices.PLANE, choices.plane)])
def test_every_reading_changes_what_is_trained(readings, chapter):
    cases = {"log-cosh": [0.6]}
    training = chapter.training | {"steps": 5}
    ends = [
        choices.rerun(chapter.data, training, each, cases, 1).position.item() for each in readings.values()
    ]
    assert len(set(ends)) == len(readings)
