# %% [markdown]
# # Do the open choices change the verdicts?
#
# A paper never fixes every detail, so a verdict might reflect our guesses rather than its method. Here we change one
# guess at a time and judge the claims again.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions of each branches rerun; smoke: 2
steps = 2000  # training steps in one dimension, and half of those in two; smoke: 5

# %% tags=["hide-input"]
import pandas as pd

from lossbook.experiments.branches_choices import DEFAULT, branches_choices
from lossbook.report.branches_rules import choice_verdicts, from_majority, pick
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.verdicts import INCONCLUSIVE, REPRODUCED

page = Page("beyond/choices")

# %% [markdown]
# ## Hidden branches
#
# Of the choices below, one matters: the units in which the loss sees $y$. The paper states no network, optimiser, noise level, number
# of rows or 2-D domain either, but none of the alternatives below reverses a verdict. Of {glue:text}`branches_reruns`
# verdicts, {glue:text}`branches_reversed` reverse, all through the units, and {glue:text}`branches_blurred` become
# inconclusive.
#
# The defaults are listed in the chapters on [one dimension](../branches/one_dimension.ipynb) and
# [two dimensions](../branches/two_dimensions.ipynb). The reruns apply those chapters' rules at the mixtures that decide
# each claim: 60/40 for a majority and for the mean, 40/60 and 55/45 for the threshold, and 50/50 for a tie.

# %% tags=["hide-input"]
branch_fits = page.use(branches_choices(seeds, steps))["fits"]
branch_verdicts = choice_verdicts(branch_fits)
changed = branch_verdicts[branch_verdicts.verdict != branch_verdicts["default verdict"]]
reversed_ = changed[changed.verdict != INCONCLUSIVE]
page.say(
    branches_reruns=len(branch_verdicts),
    branches_reversed=len(reversed_),
    branches_blurred=len(changed) - len(reversed_),
)
page.expect(set(reversed_.choice) == {"units"}, "only the units reverse a verdict of the branches paper")


def branch_table(features):
    """A row per alternative with each claim's verdict, and under the first where log-cosh ends at 60/40."""
    verdicts = branch_verdicts[branch_verdicts.claim.str.startswith(f"{features}-D")]
    fits, rows = pick(branch_fits, features=features, loss="log-cosh", share=0.6), []
    for (choice, alternative), case in fits.groupby(["choice", "alternative"], sort=False):
        position = estimate(from_majority(case))
        if choice == DEFAULT:
            name, words = "Our defaults", dict(zip(verdicts.claim, verdicts["default verdict"], strict=True))
        else:
            name = f"{choice.capitalize()}\n{alternative}"
            words = pick(verdicts, choice=choice, alternative=alternative).set_index("claim").verdict
        if choice == "units":
            page.track(f"{features}-D position with {alternative}", position, 0.01)
        cells = {claim.partition(": ")[2]: word for claim, word in words.items()}
        cells[next(iter(cells))] += f"\n{position:.2f}"
        rows.append({"Choice": name} | cells)
    return pd.DataFrame(rows), verdicts


shown, verdicts = branch_table(1)
page.table(
    shown,
    "choices-branches-1d",
    "In one dimension, standardising y before the loss is enough to lose the paper's result. The numbers are the "
    "position of the log-cosh fit at 60/40: 0 on the majority's law, 0.4 on the weighted mean. So that they finish "
    "learning, the single layer gets a rate of 0.01 and the two other optimisers get twice the steps.",
    data=verdicts,
)
shown, verdicts = branch_table(2)
page.table(
    shown,
    "choices-branches-2d",
    "In two dimensions, only taking the loss on a magnified y recovers the paper's result.",
    data=verdicts,
)
page.expect(
    list(verdicts[verdicts.verdict == REPRODUCED].choice) == ["units"],
    "only a magnified y recovers the 2-D result",
)

# %% [markdown]
# The length of training also matters, for one claim. MAE does swap laws at a tie, but only when trained far longer than in
# these reruns. [The 1-D chapter](../branches/one_dimension.ipynb) judges both lengths, hence its verdict of “partly”.
#
# ## Rerun it
#
# ```
# lossbook build beyond/choices -p steps 4000
# ```

# %% tags=["remove-cell"]
page.finish()
