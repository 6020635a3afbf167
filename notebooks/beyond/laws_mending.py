# %% [markdown]
# # Where does peeling fail, and what mends it?
#
# [The paper's loop](laws_peeling.ipynb) commits to one law at a time and never looks back. It fails when no law has a
# majority, when laws cross or end, and when the noise has a long tail. `BranchRegressor` has a mend for each. On this
# chapter's tables it finds the right number of laws in {glue:text}`mended_ours:.0%` of the fits, against
# {glue:text}`mended_peeling:.0%` for the loop.

# %% tags=["parameters", "hide-input"]
rows = 1000  # rows in a table; smoke: 200
seeds = 4  # tables of each family; smoke: 1

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from lossbook.experiments.laws_examples import laws_mending
from lossbook.report.branches_figures import label_panels
from lossbook.report.laws import draw_found
from lossbook.report.page import Page
from lossbook.report.style import WIDTH

page = Page("beyond/laws_mending")
run = page.use(laws_mending(seeds, rows))
fits = run["fits"].eval("right = found == laws")
right = fits.groupby("method").right.mean()
page.say(mended_ours=right["ours"], mended_peeling=right["peeling"])
page.track("right number of laws", right["ours"], 0.1)


def before_and_after(family, caption, alt):
    points, curves = (run[table][run[table].family == family] for table in ("rows", "curves"))
    figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 2.8), sharey=True)
    for axes, (method, title) in zip(
        panels, {"peeling": "Peeling", "ours": "BranchRegressor"}.items(), strict=True
    ):
        own = curves[curves.method == method]
        draw_found(axes, points[points.method == method], own)
        count = own.branch.nunique()
        axes.set_title(f"{title}: {count} {'law' if count == 1 else 'laws'}")
    label_panels(figure)
    page.figure(figure, f"mend-{family.replace(' ', '-')}", caption, alt=alt, data=points)


# %% [markdown]
# ## No majority: fit all laws together
#
# Without a majority, the median may fall between two laws or wander from one to another. And even if it lies on one, most rows
# are far from it. The noise then looks large, and the band around the fit swallows several laws at once.
#
# The mend is to give every law its own curve from the start, and to alternate two steps: share each row among the curves
# by how well they explain it, then refit each curve to its rows. This is expectation-maximisation (EM) for a *mixture*:
#
# $$
# p(y \mid x) = (1 - \varepsilon) \sum_{k=1}^{K} \pi_k(x)\, \frac{1}{\sigma_k}\, t_\nu\!\left(\frac{y - f_k(x)}{\sigma_k}\right) + \varepsilon\, u(y).
# $$
#
# Each law $f_k$ is a straight line plus a small tanh network, with its own noise $\sigma_k$ and share $\pi_k$. Student's
# $t$ does the job that log-cosh does in the paper: far rows pull little. A flat density $u$ takes the outliers. EM only
# climbs the nearest hill, so it gets several starts, and the paper's step is one of them.

# %% tags=["hide-input"]
before_and_after(
    "four laws",
    "No law has a majority, so peeling lumps them together. Colours are the labels found; grey rows are outliers.",
    "Four parallel waves. On the left they are not told apart; on the right each has its own curve and colour.",
)

# %% [markdown]
# ## Crossings: try the other way through
#
# Two laws that cross fit the same rows as two that touch and turn back. EM cannot get from one reading to the other in
# small steps. So we cut the domain into regions where the curves meet. Each choice of regions in which the two laws trade
# places is a *reading*, and the one with the smoothest curves and the steadiest shares should win.
#
# There can be hundreds of readings, too many to refit. So we write the pair as a middle and half a gap,
#
# $$
# y = m(x) + s\, h(x) + \text{noise}, \qquad s = \pm 1,
# $$
#
# and let $m$ and $h$ be Gaussian processes. A reading only changes the rows' signs $s$, so one smoother serves them all.
# The best rival is then refitted in full, and takes over if it beats the present reading on both counts together.

# %% tags=["hide-input"]
before_and_after(
    "crossing waves",
    "A wave and a line, in equal shares. Only smoothness says which is which after a crossing.",
    "A wave crosses a line three times. On the left the labels mix them up; on the right each keeps one colour.",
)

# %% [markdown]
# ## Laws that end: let the shares vary
#
# In a fold, each law exists on part of the domain only. A curve that must cover every x has to leap from one law to
# another. So the shares $\pi_k(x)$ may depend on x, when that pays for their parameters, and `branch_shares` tells you
# where each law exists.

# %% tags=["hide-input"]
before_and_after(
    "fold",
    "The inverse of a function that is not monotone has three pieces. Curves are drawn where their share is over 2%.",
    "An S-shaped band of points. On the left a curve cuts across it; on the right it is split in three at its turns.",
)

# %% [markdown]
# ## Long tails: ask for a valley
#
# How many laws are there? We add one at a time while the *evidence* rises: the likelihood, less a price for every bend
# that a curve needs {cite:p}`mackay1992`. That price also keeps a law straight when a line will do. But evidence alone is
# not enough, since two bells fit skewed noise better than one. A law therefore counts only if its rows occur at the same x
# as those of the others, with a thinly populated *valley* in between. The two sides of a jump in one law have a valley too,
# but they do not mingle: the closer two rows are, the less often they lie on different sides.
#
# Outliers have a price as well. Without one, it would be cheaper to call a rare law's rows outliers than to pay for its curve.

# %% tags=["hide-input"]
before_and_after(
    "skewed noise",
    "One law with skewed noise. Peeling takes the tail for another law, but no valley separates the two.",
    "A wave with a tail of points above it. On the left the tail has its own curve; on the right there is one curve.",
)

# %% [markdown]
# Rounded targets have the opposite problem: an empty valley between every two levels. So before anything is fitted, equal
# values of y are spread evenly over their rounding interval. Our peeling does that too.
#
# ## Is each mend needed?
#
# To check the explanations, we take each mend out again and leave the rest of the method as it is.

# %% tags=["hide-input"]
scores = fits.groupby(["mend", "family", "laws", "method"], sort=False)[["found", "accuracy"]].mean()
cells = (
    scores.apply(lambda row: f"{row.accuracy:.2f}\n{row.found:.1f} found", axis=1)
    .unstack(sort=False)
    .reset_index()
)
page.table(
    pd.DataFrame(
        {
            "Mend": cells.mend.str.capitalize(),
            "Family": cells.family + "\n" + cells.laws.astype(str) + " planted",
            "Peeling": cells.peeling,
            "Ours without it": cells.without,
            "Ours": cells.ours,
        }
    ),
    "laws-mends",
    f"Label accuracy, and the number of laws found: means over {run.parameters['seeds']} tables. Without the joint fit, what remains is peeling.",
    data=fits,
)
gain = scores.accuracy.unstack().eval("ours - without")
page.expect((gain.groupby("mend").max() > 0.02).all(), "each mend raises the accuracy on some family")

# %% [markdown]
# Each mend earns its place, though not on every family: with one feature, some start of EM tends to get the crossings right
# by itself. [The next chapter](laws_compared.ipynb) tries the whole method on many more families, and against other methods.
#
# ## Rerun it
#
# See how much of this survives on small tables:
#
# ```
# lossbook build beyond/laws_mending -p rows 200
# ```

# %% tags=["remove-cell"]
page.finish()
