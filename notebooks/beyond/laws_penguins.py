# %% [markdown]
# # Do longer bills run shallower?
#
# Across {glue:text}`birds` Antarctic penguins, a longer bill goes with a shallower one. That is an illusion. From those two
# columns alone, `BranchRegressor` finds {glue:text}`bird_laws` laws, and neither of them falls. What
# separates the laws is revealed at the end.

# %% tags=["parameters", "hide-input"]
feature = "bill_length_mm"  # or flipper_length_mm, body_mass_g, bill_depth_mm
target = "bill_depth_mm"  # another of those
seeds = 5  # repetitions of the test; smoke: 1

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.experiments.laws_examples import laws_penguins
from lossbook.report.laws import FOUND_COLOURS, draw_found
from lossbook.report.page import Page
from lossbook.report.style import GREY, INK

page = Page("beyond/laws_penguins")
run = page.use(laws_penguins(feature, target, seeds))
birds, curves, tests = run["rows"], run["curves"], run["tests"]


def canvas():
    figure, axes = plt.subplots()
    names = ["{} {} ({})".format(*run.parameters[role].split("_")) for role in ("feature", "target")]
    axes.set(xlabel=names[0], ylabel=names[1])
    return figure, axes


# %% [markdown]
# ## One line through everything
#
# The measurements are by {cite:t}`gorman2014` at Palmer Station, as packaged by Horst, Hill and Gorman (CC0). Suppose that
# you were handed only two columns. Least squares gives a slope of {glue:text}`pooled_slope`.

# %% tags=["hide-input"]
pooled = np.polyfit(birds.x, birds.y, 1)
figure, axes = canvas()
axes.scatter(birds.x, birds.y, 16, GREY, linewidths=0)
ends = np.array([birds.x.min(), birds.x.max()])
axes.plot(ends, np.polyval(pooled, ends), color=INK)
page.say(birds=len(birds), pooled_slope=f"{pooled[0]:.2f}".replace("-", "−"))
page.figure(
    figure,
    "penguins-pooled",
    "The least-squares line falls, and on the right it runs through a gap where there are few birds.",
    alt="Grey points in three loose clouds, with a falling line through them.",
    data=birds[["x", "y"]],
)

# %% [markdown]
# ## Ask for the laws
#
# ```python
# X, y = penguins[["bill_length_mm"]], penguins["bill_depth_mm"]
# model = lb.BranchRegressor().fit(X, y)
# ```
#
# Nothing tells the method how many laws to look for. The birds on its branches have slopes of {glue:text}`branch_slopes`:
# one group is nearly level, and the other rises. A trend that vanishes or reverses within groups is known as Simpson's paradox.

# %% tags=["hide-input"]
figure, axes = canvas()
draw_found(axes, birds, curves, size=16)
unsure = birds[birds.probability < 0.9]
axes.scatter(unsure.x, unsure.y, 60, "none", edgecolors=INK, linewidths=0.7)
slopes = [np.polyfit(own.x, own.y, 1)[0] for branch, own in birds.groupby("branch") if branch >= 0]
page.say(bird_laws=len(slopes), branch_slopes=" and ".join(f"{slope:.2f}" for slope in slopes))
page.expect(
    len(slopes) == 2 and pooled[0] < 0 < min(slopes), "two laws that do not fall hide behind a falling line"
)
page.figure(
    figure,
    "penguins-laws",
    "The laws, each drawn where it exists. Rings mark the birds whose branch has a probability under 90%.",
    alt="The same points in two colours, an upper group with a nearly level line and a lower one with a rising line.",
    data=birds[["x", "y", "branch", "probability"]],
)

# %% [markdown]
# Could the gap be chance? [The hidden-feature test](laws_missing.ipynb) splits the rows at random, and on so few rows its
# answer depends on the split. Over {glue:text}`bird_splits` seeds, its p-value runs from {glue:text}`bird_p_low:.1g` to
# {glue:text}`bird_p_high:.1g`, with a median of {glue:text}`bird_p:.1g`.
#
# ## The hidden column
#
# The table also records each bird's species. The smaller branch is the Gentoo penguins: "Gentoo or not" agrees with the
# branch for {glue:text}`gentoo_agreement:.1%` of the birds. The method errs on the right, where birds are few: it ends the lower
# law too early, and gives the longest-billed Gentoos to the upper one.

# %% tags=["hide-input"]
figure, axes = canvas()
for (species, own), marker in zip(birds.groupby("species"), "o^s", strict=True):
    colours = np.take(FOUND_COLOURS, own.branch)
    axes.scatter(own.x, own.y, 20, colours, marker=marker, linewidths=0, alpha=0.75)
    axes.scatter([], [], 30, INK, marker=marker, label=species)
figure.legend(loc="outside lower center", ncols=3)
page.figure(
    figure,
    "penguins-species",
    "Colour is the branch that was found; shape is the species, which the method never saw.",
    alt="The lower group is almost all squares, for Gentoo. The upper group is circles on the left and triangles on the right.",
    data=birds,
)
names = birds.branch.map(lambda branch: f"Branch {branch}" if branch >= 0 else "Outlier")
counts = pd.crosstab(birds.species.rename("Species"), names).reset_index()
page.table(counts, "penguins", "Birds by species and by branch.")
agreement = np.mean((birds.branch == 1) == (birds.species == "Gentoo"))
page.track("agreement with Gentoo", agreement, 0.02)
page.expect(agreement > 0.9, "the smaller branch is the Gentoo penguins")
longest = birds[birds.species == "Gentoo"].nlargest(3, "x")
page.expect((longest.branch == 0).all(), "the longest-billed Gentoos go to the upper law")
page.expect(tests.given.min() > 0.05, "the test is silent once the species is given")
page.say(gentoo_agreement=agreement, bird_splits=len(tests), bird_p_given=tests.given.min())
page.say(bird_p_low=tests.hidden.min(), bird_p_high=tests.hidden.max(), bird_p=tests.hidden.median())

# %% [markdown]
# With the species among the features, the test finds nothing more (its smallest p-value is {glue:text}`bird_p_given:.1g`).
#
# There are three species but two laws. Adélie and Chinstrap penguins differ in bill length, so they lie side by side along
# x, and one line serves both. Branches are different values of y at the *same* x. To find groups that differ in x, use
# clustering.
#
# ## Rerun it
#
# Try another pair of columns:
#
# ```
# lossbook build beyond/laws_penguins -p feature body_mass_g
# ```

# %% tags=["remove-cell"]
page.finish()
