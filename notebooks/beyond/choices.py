# %% [markdown]
# # Do the open choices change the verdicts?
#
# A paper never fixes every detail, so a verdict might reflect our guesses rather than its method. Here we change one
# guess at a time and judge the claims again. Most guesses do not matter. For re-weighting, the corruption and the search for
# a learning rate do; for the branches, the units of the target.

# %% tags=["parameters", "hide-input"]
seeds = 30  # repetitions on generated data; smoke: 2
real_seeds = 10  # and on each real set; smoke: 2
length = 1.0  # share of each viloss set's epochs to train for; smoke: 0.005
steps = 2000  # training steps in one dimension, and half of those in two; smoke: 5

# %% tags=["hide-input"]
import pandas as pd

from lossbook.experiments.branches_choices import DEFAULT, branches_choices
from lossbook.experiments.viloss_extras import CHOICES
from lossbook.report.branches_rules import choice_verdicts, from_majority, pick
from lossbook.report.intervals import estimate
from lossbook.report.page import Page
from lossbook.report.verdicts import INCONCLUSIVE, REPRODUCED
from lossbook.report.viloss_scores import METRIC_TITLES, TITLES, Result, ld_peak, printed_divisions

page = Page("beyond/choices")

# %% [markdown]
# ## Re-weighting
#
# Each row changes one of our guesses and judges again whether VILoss (L2, at the paper's $\lambda$) beats its base loss,
# by MAPE or F1. The chapters on the [synthetic](../viloss/synthetic.ipynb), [regression](../viloss/regression.ipynb) and
# [classification](../viloss/classification.ipynb) sets list our defaults. Two choices matter. On the synthetic sets there
# must be corruption that stands out from the noise. On Boston, one low rate and a short run turn a loss into a gain.
# On Synth-1D, whose MAPE is noisy, some other readings leave the gain inconclusive.

# %% tags=["hide-input"]
runs = {
    name: page.use(rerun(seeds if name.startswith("synth") else real_seeds, length))
    for name, rerun in CHOICES.items()
}
PRINTED = printed_divisions()


def result(name, reading, weighting="L2", divisions=None):
    where = {
        "reading": reading,
        "weighting": weighting,
        "divisions": PRINTED[name] if divisions is None else divisions,
    }
    return Result(runs[name]["fits"], "f1" if "tp" in runs[name]["fits"] else "mape", where)


words, peaks = {}, {}
for name, run in runs.items():
    rows = []
    for reading, grid in run["grid"].groupby("reading", sort=False):
        weighted = result(name, reading)
        words[name, reading], peaks[name, reading] = weighted.verdict().word, ld_peak(grid)
        rows.append(
            {
                TITLES[name]: "Our defaults" if reading == "ours" else reading[0].upper() + reading[1:],
                "Verdict": words[name, reading],
                f"Base {METRIC_TITLES[weighted.metric]}": f"{result(name, reading, 'none', 0).estimate.value:.3f}",
                "Gain": weighted.shown_gain().replace(" ", "\n", 1),
                "Fair gain": weighted.but(protocol="fair").shown_gain().replace(" ", "\n", 1),
                "LD's peak": peaks[name, reading],
            }
        )
    model = run["fits"].model.iloc[0]
    page.table(pd.DataFrame(rows), f"choices-{name}", f"{TITLES[name]} ({model}) under other readings.")

SHORT, SYNTHETIC = "one rate, a short run", ("synth_1d", "synth_2d")
helped = {key for key, word in words.items() if word == REPRODUCED and key[0] not in SYNTHETIC}
page.expect(helped == {("boston", SHORT)}, "only a short run on Boston gives a gain on real data")
page.expect(
    all(words[name, "no corruption"] != REPRODUCED for name in SYNTHETIC), "the gain needs corruption"
)
page.expect(result("kdd", "shuffled split").gain().value < 0.005, "a shuffled KDD shows no gain in F1")
moved = [peak == PRINTED[name] for (name, _), peak in peaks.items() if name not in SYNTHETIC]
page.expect(not any(moved), "no reading puts LD's peak on a real set at the printed λ")
page.expect(
    INCONCLUSIVE in [word for (name, _), word in words.items() if name == "synth_1d"],
    "some readings blur Synth-1D",
)
shifted = result("synth_1d", "corruption by a symmetric shift")
baselines = [
    result("synth_1d", reading, "none", 0).estimate.value for reading in (shifted.where["reading"], "ours")
]
page.expect(
    10 * baselines[0] < baselines[1] and shifted.gain().value > 0,
    "the baseline moves tenfold and the gain stays",
)

# %% [markdown]
# ### A short run rewards large weights
#
# With one rate for all losses, the weights' mean acts as a second learning rate. Scaling it to 1 removes Boston's gain.

# %% tags=["hide-input"]
rows = [
    {
        "Data set": TITLES[name],
        "Mean weight": f"{pick(run['grid'], reading=SHORT, divisions=PRINTED[name]).mean_weight.mean():.1f}",
        "Gain as published": result(name, SHORT).shown_gain(),
        "Gain at mean 1": result(name, SHORT, "mean 1").shown_gain(),
    }
    for name, run in list(runs.items())[:4]
]
page.table(
    pd.DataFrame(rows), "short-run", "Gains in MAPE at a rate of 0.001, after a quarter of the epochs."
)
page.expect(
    result("boston", SHORT, "mean 1").gain().value < 0, "weights of mean 1 lose Boston's short-run gain"
)

# %% [markdown]
# ### One cell hurts clean data
#
# The paper's Table VI has $\lambda = 1$ doubling the error on Synth-2D, and we find a gain. With one cell, VILoss discounts
# all extreme targets, so the outcome depends on how many of them are corrupted.

# %% tags=["hide-input"]
readings = {
    "no corruption": "None",
    "corruption by a symmetric shift": "5%, shifted",
    "ours": "5%, replaced (ours)",
}
cases = {label: result("synth_2d", reading, divisions=1) for reading, label in readings.items()}
rows = [
    {
        "Corruption": label,
        "Gain in MAPE": case.shown_gain(),
        "Gain in MAE": case.but(metric="mae").shown_gain(),
    }
    for label, case in cases.items()
]
page.table(pd.DataFrame(rows), "one-cell", "VILoss (L2) with a single cell on Synth-2D.")
page.expect(cases["None"].but(metric="mae").gain().interval()[1] < 0, "one cell hurts on clean data")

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
