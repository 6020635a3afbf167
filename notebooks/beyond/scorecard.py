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
# The verdicts rest on 95% [intervals](../../book/glossary.md#interval). We mark a verdict as *a close call* if the wider 99%
# intervals would give a different one.
#
# Click on a claim to go to its evidence. Under each claim, small print gives its place in the paper.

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
    show(rows[rows.main], f"scorecard-{paper}-main", "The paper's main claims.")
    show(rows[~rows.main], f"scorecard-{paper}", "The paper's other claims.")

# %% [markdown]
# ## Both papers together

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
    "How many claims got each verdict. Some claims matter far more than others, so these counts are not a grade for either paper.",
    alt="A stacked bar for each paper, which counts its verdicts.",
    data=counts.reset_index(),
)
claims.to_csv(Path(page.settings.draft, "artifacts", "scorecard.csv"), index=False)
total = counts.sum()
summary = (
    f"The papers make {total.sum()} claims that we can check. We reproduce {total[REPRODUCED]} of them fully and {total[PARTLY]} "
    f"in part, and our runs contradict {total[NOT_REPRODUCED]}. For another {total[DEPENDS]}, the answer depends on a choice "
    f"that the paper leaves open. For the remaining {total[INCONCLUSIVE]}, our runs cannot tell."
)
page.answer(summary)


def counted(key):
    return round(sum(each["tracked"][key]["value"] for each in manifests if key in each.get("tracked", {})))


baselines, others, weighted = (
    f"{counted(f'agreeing {kind} numbers')} of {counted(f'printed {kind} numbers')}"
    for kind in ("baseline", "other", "weighted")
)
page.quote(verdicts=summary, baselines_agree=baselines, others_agree=others)
if "viloss" in papers:
    page.say(f"""
        The VILoss paper also prints tables of results, which we can compare with ours number by number. Of its baselines,
        trained with MSE or BCE and no weights, {baselines} agree with ours. That is no independent test, because we chose
        our settings to match them. We did not use any other result to rank the settings. Of the paper's results with
        VILoss, {weighted} agree with ours. The paper also prints results for Huber's loss and LQR without weights.
        If we add these to the VILoss results, {others} agree.
    """)

# %% [markdown]
# ## How verdicts are reached
#
# **Is there an effect?** Many claims say that a method does better than a [baseline](../../book/glossary.md#baseline). We run
# both with the same seeds and test rows, and put a 95% interval on the improvement.
#
# - A tiny improvement does not count. An error must fall by at least 2% of the baseline's error. A classifier's score must close
#   at least 2% of its distance from a perfect 1: from 0.900, it must reach 0.902.
# - The claim is *reproduced* if the whole interval lies above zero, and our estimate of the improvement is above that 2%.
# - It is *not reproduced* if the whole interval lies below that 2%.
# - Otherwise it is *inconclusive*.
#
# Claims of other kinds have rules of their own, which are given with their evidence.
#
# **What if a claim covers several cases?** The cases might be several data sets, for example. We judge each one.
#
# - If one case clearly holds and another clearly fails, the verdict is *partly*.
# - Otherwise, the claim gets the verdict that more than half of its cases have. If there is none, it is *inconclusive*.
# - A few claims stand or fall as a whole, and their rules say so. They get the verdict of their worst case.
# - We leave a case out if it would pass whatever happened, such as a test of λ on data where λ makes no difference. We
#   also do not count a failure that our own set-up has caused.
#
# **What if the paper leaves choices open?** We try several [readings](../../book/glossary.md#reading). We say that a reading
# *fits* if it gives the results that the paper prints for its baseline.
#
# - The verdict comes from the primary reading, which is the fitting one nearest to those results.
# - If the claim holds under one fitting reading and fails under another, the verdict is *depends on the reading*.
# - If no reading fits, we use the five that come nearest. A claim that fails is then only *inconclusive*, since the fault may
#   lie in our settings.
# - The branches paper prints no numerical results, so every reading fits unless it contradicts the paper's text.
#
# Two chapters show all the readings, one for [the VILoss paper](../viloss/readings.ipynb) and one for
# [the branches paper](choices.ipynb).
#
# **Does a printed number agree with ours?** An error agrees if ours is within 10% of it. A classifier's score agrees if ours is
# within 0.015 of it. The exception is the CalIt2 data, whose test rows hold very few events. A single event moves precision,
# recall and F1 by 0.03, so we allow those three to differ by 0.06.
#
# We do not count a paper's slips of the pen as claims. They are listed in [the errata](errata.ipynb).
#
# ## Rerun it
#
# `lossbook build` reruns every chapter and writes the whole scorecard, with rules, evidence and causes, to
# `artifacts/scorecard.csv`. If you build only some chapters, the verdicts of the others come from our recorded run.

# %% tags=["remove-cell"]
page.finish()
