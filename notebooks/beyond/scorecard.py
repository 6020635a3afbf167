# %% [markdown]
# # Which claims hold?
#
# Of the two papers' {glue:text}`claims` checkable claims, {glue:text}`reproduced` are reproduced, {glue:text}`partly`
# partly, and {glue:text}`not_reproduced` not; {glue:text}`inconclusive` are inconclusive. Each verdict is computed from
# the runs. A verdict speaks for our reading of a paper: where the authors left a setting open, the guess is ours.

# %% tags=["parameters", "hide-input"]
papers = ["viloss", "branches"]  # whose claims to list

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.report.page import Page
from lossbook.report.scorecard import collect
from lossbook.report.style import GREEN, GREY, ORANGE, VERMILION, WIDTH
from lossbook.report.verdicts import INCONCLUSIVE, NOT_REPRODUCED, PARTLY, REPRODUCED

page = Page("beyond/scorecard")
claims = collect(page.out)
WORDS = {REPRODUCED: GREEN, PARTLY: ORANGE, INCONCLUSIVE: GREY, NOT_REPRODUCED: VERMILION}
counts = pd.crosstab(claims.paper, claims.verdict).reindex(papers, columns=list(WORDS), fill_value=0)
page.say(claims=counts.sum().sum(), **{word.replace(" ", "_"): total for word, total in counts.sum().items()})

figure, axes = plt.subplots(figsize=(WIDTH, 1.8))
for word, colour in WORDS.items():
    left = counts.cumsum(axis=1)[word] - counts[word]
    bars = axes.barh(counts.index, counts[word], left=left, color=colour, label=word, edgecolor="white")
    axes.bar_label(
        bars, [count or "" for count in counts[word]], label_type="center", color="white", weight="bold"
    )
axes.set(xlabel="claims")
axes.invert_yaxis()
figure.legend(loc="outside upper center", ncols=4, columnspacing=1)
page.figure(
    figure,
    "scorecard",
    "The verdicts, by paper.",
    alt="Two stacked bars that count the verdicts of each paper.",
    data=counts.reset_index(),
)
claims.to_csv(page.out / "artifacts" / "scorecard.csv", index=False)

# The front page states these conclusions.
verdict = claims.set_index("key").verdict
for statement, keys, holds in [
    ("VILoss helps on the synthetic sets", ["viloss-synth-1d", "viloss-synth-2d"], True),
    ("VILoss does not help on the real regression sets", ["viloss-boston", "viloss-parking"], False),
    ("log-cosh follows the majority in one dimension", ["branches-majority-1d"], True),
    ("log-cosh as printed misses it in two", ["branches-majority-2d"], False),
]:
    page.expect(all((verdict.get(key) == REPRODUCED) == holds for key in keys), statement)


def show(paper):
    rows = claims[(claims.paper == paper) & claims.paper.isin(papers)]
    links = "[" + rows.claim + "](../" + rows.notebook + ".html#claim-" + rows.key + ")"
    seeds = rows.seeds.map(lambda share: "" if pd.isna(share) else f"\n{share:.0%} of seeds")
    shown = {
        "Claim": links + "\n" + rows.place,
        "Verdict": rows.verdict + rows.clear.map({True: "", False: "\nnot clear"}) + seeds,
    }
    caption = "Each claim links to its rule, its evidence and, unless it is reproduced, the cause."
    page.table(pd.DataFrame(shown), f"scorecard-{paper}", caption, data=rows)


# %% [markdown]
# ## Re-weighting

# %% tags=["hide-input"]
show("viloss")

# %% [markdown]
# ## Hidden branches

# %% tags=["hide-input"]
show("branches")

# %% [markdown]
# ## How verdicts are reached
#
# These rules were fixed before any result. A claim's own measure stands with the claim.
#
# Direction
# : An effect gets a paired bootstrap interval over seeds and, on a fixed split, over blocks of test rows. The smallest
#   effect that counts is 2% of the baseline's error, or 0.005 in accuracy, precision, recall or F1. A claim is
#   *reproduced* if the 95% interval lies beyond zero and the estimate beyond that effect, *not reproduced* if the interval
#   excludes such an effect, and *inconclusive* otherwise. It holds *partly* if it is reproduced in some of its cases, or
#   only under [the paper's protocol](../viloss/protocol.ipynb). If no case is reproduced but one is still open, it stays
#   inconclusive.
#
# Size
# : This is kept apart from direction. A printed number *matches* if it lies within the central 95% of single resampled
#   runs, or within 10% of ours (0.01 for accuracy; 0.05 for precision, recall and F1).
#
# Clear
# : A verdict is clear if the 99% intervals give the same one. `lossbook check` fails when a clear verdict flips.
#
# Seeds
# : The share of seeds on the claim's side, averaged over its cases. For a claim that nothing beats a choice, it is the
#   share against the strongest rival.
#
# ## Rerun it
#
# `lossbook build` reruns every chapter and writes the whole scorecard, with rules, evidence and causes, to
# `artifacts/scorecard.csv`. A chapter that has not been built enters with its recorded verdicts.

# %% tags=["remove-cell"]
page.finish()
