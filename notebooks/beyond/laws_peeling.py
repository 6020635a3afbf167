# %% [markdown]
# # Can the paper's loop sort rows by their law?
#
# {cite:t}`moshagen2021` describe a loop: fit a network with log-cosh, set aside the rows near it, and fit the rest
# again. They run only its first fit. Here the whole loop runs. On the paper's 1-D data it labels
# {glue:text}`peel_1d` of the rows rightly where the laws are apart, but it needs one law to outnumber all the others: on four laws of
# similar size it gets {glue:text}`peel_four`.

# %% tags=["parameters", "hide-input"]
family = "three laws, 65/25/10"  # the data in the first figure: any 1-D family of lossbook.data.families
rows = 2000  # rows in a table; smoke: 300
seeds = 10  # tables behind each claim; smoke: 2

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.branches.peel import LEFTOVER, LOSS_SCALE, REACH
from lossbook.experiments.laws_examples import laws_peeling_claims, laws_peeling_steps
from lossbook.report.branches_figures import label_panels
from lossbook.report.intervals import estimate
from lossbook.report.laws import FOUND_COLOURS
from lossbook.report.page import Page
from lossbook.report.style import GREY, INK, WIDTH
from lossbook.report.verdicts import overall, within

page = Page("beyond/laws_peeling")
steps = page.use(laws_peeling_steps(family, rows))
claims = page.use(laws_peeling_claims(seeds, rows))

# %% [markdown]
# ## Fit, classify, refit
#
# Log-cosh follows [the median of y at each x](../branches/optimum.ipynb). If one law has more than half of the
# rows, the median lies on it, and the fit ignores the other laws. Once that law's rows are gone, the next law may
# hold a majority of what is left. The laws come off like the layers of an onion, so we call the loop *peeling*.

# %% tags=["hide-input"]
points, curves = steps["rows"], steps["curves"]
rounds = curves["round"].max()
figure, panels = plt.subplots(
    rounds, 2, figsize=(WIDTH, 0.4 + 1.9 * rounds), sharex=True, sharey=True, squeeze=False
)
for (number, curve), (fit, classify) in zip(curves.groupby("round"), panels, strict=True):
    left = points[(points["round"] == 0) | (points["round"] >= number)]
    near, colour = left["round"] == number, FOUND_COLOURS[number - 1]
    fit.scatter(left.x, left.y, 5, GREY, linewidths=0)
    fit.plot(curve.x, curve.y, color=INK)
    fit.set_title(f"Round {number}: fit {len(left):,} rows")
    classify.scatter(left.x, left.y, 5, np.where(near, colour, GREY), linewidths=0)
    classify.fill_between(
        curve.x,
        *(curve.y + side * REACH * curve.noise for side in (-1, 1)),
        color=colour,
        alpha=0.2,
        linewidth=0,
    )
    classify.set_title(f"set aside {near.sum():,}")
label_panels(figure)
page.figure(
    figure,
    "peeling",
    "The paper's loop. Each round fits the rows that remain (left), and classifies those in a band around the fit (right).",
    alt="A row of two panels for each round. Three curves of points lose one curve in each round, the fullest first.",
    data=points,
)

# %% [markdown]
# `BranchRegressor(method="peel")` is this loop. The paper leaves three things open, and we chose them so that the units
# of y do not matter:
#
# - **Near** means within {glue:text}`peel_reach:g` standard deviations of the noise, as estimated from the closest rows.
# - **The loop stops** when less than {glue:text}`peel_leftover:.0%` of the rows is left. Those are outliers.
# - **The loss** is $s \log\cosh(r/s)$ with $s$ = {glue:text}`peel_scale:g` standard deviations of y. The paper's $s = 1$
#   [averages the laws of its 2-D data](../branches/two_dimensions.ipynb), so this choice is in its favour.
#
# The network has one layer of tanh units.
#
# ## Does it classify?
#
# Where two laws meet, nobody can tell which of them made a row. So we score only the *separable* rows, those more
# than 4 standard deviations from every other law. The paper's two data sets have noise 5 and 0.05 here.

# %% tags=["hide-input"]
ENOUGH = 0.95
accuracy = {name: estimate(fits.accuracy) for name, fits in claims["labelling"].groupby("family", sort=False)}
for name, value in accuracy.items():
    page.track(name, value, 0.03)
page.say(peel_reach=REACH, peel_leftover=LEFTOVER, peel_scale=LOSS_SCALE)
page.say(peel_1d=f"{accuracy['paper 1-D, 60/40'].value:.1%}", peel_four=f"{accuracy['four laws'].value:.0%}")
page.expect(
    accuracy["paper 1-D, 60/40"].value > ENOUGH > accuracy["four laws"].value, "peeling needs a majority"
)


def judge(key, claim, names, place, cause):
    page.claim(
        key,
        claim,
        overall(within(accuracy[name], ENOUGH, 1) for name in names),
        paper="branches",
        place=place,
        rule=f"The loop labels at least {ENOUGH:.0%} of the separable rows rightly.",
        evidence="; ".join(f"{name}: {accuracy[name]:.3f}" for name in names) + ".",
        cause=cause,
    )


judge(
    "branches-classifies",
    "The distance to a log-cosh network classifies the rows by their hidden feature.",
    ["paper 1-D, 60/40", "paper 2-D, 60/40"],
    "abstract and section 4",
    "In 2-D the laws are close over much of the domain, and a large minority pulls the fit off the majority's law. "
    "In [the comparison](laws_compared.html#table-laws-families), the same loop does well on the same laws at 75/25.",
)
judge(
    "branches-peels-all",
    "Refitting on the badly fitted rows finds one law after another, until no relevant data is left.",
    ["three laws, 65/25/10", "three laws", "four laws"],
    "section 1",
    "Without a majority the median need not lie on a law, and our estimate of the noise, which the paper leaves open, takes in other laws. [Fitting all laws together](laws_mending.html#table-laws-mends) mends that.",
)

# %% [markdown]
# ## Does it tell whether a feature is missing?
#
# The paper closes by saying that its method can "validate if there are enough features". We read that as: the loop finds
# several laws if a feature is missing, and one law if none is.

# %% tags=["hide-input"]
cases = dict(list(claims["counting"].groupby("case", sort=False)))
right = {case: estimate((fits.found > 1) == fits.missing) for case, fits in cases.items()}
page.table(
    pd.DataFrame(
        {
            "Table": case.capitalize(),
            "Laws found (median)": f"{fits.found.median():g}",
            "Right conclusion": f"{right[case].value:.0%}",
        }
        for case, fits in cases.items()
    ),
    "peeling-features",
    "The number of peeled laws, as a sign of a missing feature. The first two rows use the paper's 1-D data.",
    data=claims["counting"],
)
page.claim(
    "branches-enough-features",
    "The method can confirm whether the features suffice, and whether a feature is essential.",
    overall(within(share, 0.8, 1) for share in right.values()),
    paper="branches",
    place="section 4",
    rule="In each of the four cases, at least 80% of the tables lead to the right conclusion.",
    evidence="; ".join(f"{case}: {share:.0%}" for case, share in right.items()) + ".",
    cause="A missing continuous feature looks like noise, and the long tail of skewed noise looks like a second law. "
    "[A test for a valley](laws_missing.html#figure-valleys) mends the second fault; nothing can mend the first.",
)

# %% [markdown]
# The idea is sound where it applies. [The next chapter](laws_mending.ipynb) takes its failures one at a time.
#
# ## Rerun it
#
# Watch the loop lose its way:
#
# ```
# lossbook build beyond/laws_peeling -p family "crossing waves"
# ```

# %% tags=["remove-cell"]
page.finish()
