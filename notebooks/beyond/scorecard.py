# %% [markdown]
# # Which claims hold?

# %% tags=["hide-input"]
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from lossbook.report.page import Page
from lossbook.report.style import GREEN, GREY, ORANGE, PURPLE, VERMILION, WIDTH
from lossbook.report.verdicts import DEPENDS, INCONCLUSIVE, NOT_REPRODUCED, PARTLY, REPRODUCED
from lossbook.settings import RECORDED, in_book, read_json

page = Page("beyond/scorecard")

# %% [markdown]
# Each claim gets one of five verdicts, computed from the runs:
#
# | Verdict | Meaning |
# |---|---|
# | Reproduced | We see what the paper says, and it is too clear to be chance. |
# | Partly | The claim covers several cases. It holds in some of them and fails in others. |
# | Depends on the reading | The paper leaves a choice open. One way of making it confirms the claim, and another refutes it. |
# | Inconclusive | Our runs cannot tell. |
# | Not reproduced | Our runs rule it out. |
#
# A *close call* would go another way if we used 99% intervals instead of 95% ones.

# %% tags=["parameters", "hide-input"]
papers = ["viloss", "branches"]  # whose claims to list

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input"]
PAPERS = {
    "viloss": ("The VILoss paper", "Wu, He and Lin (2021): *Variation-Incentive Loss Re-weighting for Regression Analysis on Biased Data*."),
    "branches": ("The branches paper", "Moshagen, Adde and Rajgopal (2021): *Finding hidden-feature depending laws inside a data set and classifying it using Neural Network*."),
}  # fmt: skip
if not set(papers) <= PAPERS.keys():
    raise ValueError(f"papers must be among {list(PAPERS)}, but is {papers}")


def manifest(chapter):
    """From this build, or else from the recorded run."""
    file = f"pages/{chapter}.json"
    return read_json(Path(page.settings.out, file)) or read_json(RECORDED / file)


manifests = list(map(manifest, in_book()))
claims = pd.DataFrame([{"main": False} | claim for each in manifests for claim in each.get("claims", [])])
claims = claims[claims.paper.isin(papers)]


def show(rows, name, caption):
    links = "[" + rows.claim + "](../" + rows.notebook + ".html#claim-" + rows.key + ")"
    shown = {"The paper's claim": links + "\n" + rows.place, "Our verdict": rows.verdict}
    shown["Our verdict"] += rows.clear.map({True: "", False: "\na close call"})
    page.table(pd.DataFrame(shown), name, caption, data=rows)


for paper, rows in claims.groupby("paper", sort=False):
    page.say("## {}\n\n{}".format(*PAPERS[paper]))
    show(rows[rows.main], f"scorecard-{paper}-main", "Its main claims. Each links to its evidence.")
    show(rows[~rows.main], f"scorecard-{paper}", "Its other claims.")

# %% [markdown]
# ## In all

# %% tags=["hide-input"]
WORDS = {REPRODUCED: GREEN, PARTLY: ORANGE, DEPENDS: PURPLE, INCONCLUSIVE: GREY, NOT_REPRODUCED: VERMILION}
counts = pd.crosstab(claims.paper, claims.verdict).reindex(index=papers, columns=list(WORDS), fill_value=0)
figure, axes = plt.subplots(figsize=(WIDTH, 2.1))
for word, colour in WORDS.items():
    left, names = counts.cumsum(axis=1)[word] - counts[word], [PAPERS[paper][0] for paper in papers]
    bars = axes.barh(names, counts[word], left=left, color=colour, label=word, edgecolor="white")
    axes.bar_label(
        bars, [count or "" for count in counts[word]], label_type="center", color="white", weight="bold"
    )
axes.set(xlabel="claims")
axes.invert_yaxis()
figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
page.figure(
    figure,
    "scorecard",
    "The verdicts, by paper. Claims differ in importance, so this is no grade.",
    alt="A stacked bar for each paper, which counts its verdicts.",
    data=counts.reset_index(),
)
claims.to_csv(Path(page.settings.draft, "artifacts", "scorecard.csv"), index=False)
total = counts.sum()
summary = (
    f"Of {total.sum()} checkable claims, {total[REPRODUCED]} are reproduced, {total[PARTLY]} partly and "
    f"{total[NOT_REPRODUCED]} not. For {total[DEPENDS]}, the answer depends on a choice that the paper leaves open, and "
    f"for {total[INCONCLUSIVE]} our runs cannot tell."
)
page.answer(summary)


def counted(key):
    return round(sum(each["tracked"][key]["value"] for each in manifests if key in each.get("tracked", {})))


baselines, others = (
    f"{counted(f'agreeing {kind} numbers')} of {counted(f'printed {kind} numbers')}"
    for kind in ("baseline", "other")
)
page.quote(verdicts=summary, baselines_agree=baselines, others_agree=others)
if "viloss" in papers:
    page.say(f"""
        The VILoss paper also prints numbers. Of those for its baselines, by which we chose our readings, {baselines} agree with
        ours. Of the rest, which played no part in that choice, {others} do.
    """)

# %% [markdown]
# ## How verdicts are reached
#
# **Is there an effect?** Each effect gets a 95% [interval](../../book/glossary.md#interval). Rivals share their seeds and
# test rows, so the interval is that of their difference. The smallest effect that counts is 2% of the
# [baseline](../../book/glossary.md#baseline)'s error; for a classifier's score, it is 2% of the score's distance from 1. A
# claim is reproduced if the interval lies beyond zero and the estimate beyond that effect. It is not reproduced if the
# interval rules such an effect out. A claim with another kind of rule states it.
#
# **Several cases.** A claim holds partly only if one case clearly holds and another clearly fails. Otherwise it takes the
# verdict of more than half of its cases, or is inconclusive. A claim that says "in every case" is as weak as its
# weakest one. A case that could not have failed counts for nothing.
#
# **Several readings.** A [reading](../../book/glossary.md#reading) *fits* if it gives the results that the paper prints for
# its baseline. The verdict is that of the nearest fitting reading, unless fitting readings contradict each other. If none
# fits, the five nearest stand in, and a failure counts only as inconclusive, since it may be ours. The branches paper prints
# no numbers, so every reading that keeps to its text fits. See the readings of [the VILoss paper](../viloss/readings.ipynb)
# and of [the branches paper](choices.ipynb).
#
# **Does a number agree?** A printed error agrees if ours is within 10% of it. A classifier's score must be within 0.015.
# CalIt2 has so few events that one of them moves precision, recall and F1 by 0.03, so those may differ by 0.06.
#
# A slip of the pen is no claim, and goes to [the errata](errata.ipynb).
#
# ## Rerun it
#
# `lossbook build` reruns every chapter and writes the whole scorecard, with rules, evidence and causes, to
# `artifacts/scorecard.csv`. A chapter that has not been built enters with its recorded verdicts.

# %% tags=["remove-cell"]
page.finish()
