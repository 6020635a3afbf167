# %% [markdown]
# # How does it compare with other methods?
#
# On {glue:text}`family_count` generated families with several laws, `BranchRegressor` mislabels {glue:text}`our_error` of the
# separable rows. The best of four other methods mislabels {glue:text}`peer_error`, although they are told the number of laws
# and ours is not. On families that played no part in its design, the figures are {glue:text}`unseen_error` and
# {glue:text}`unseen_peer_error`. Ours is not the fastest. It can misread a crossing, and on small tables it can miss a rare law.

# %% tags=["parameters", "hide-input"]
seeds = 15  # tables of each family; twice as many for single laws; smoke: 1
rows = 2000  # rows in a table; smoke: 150
few_rows = 300  # rows in a small table; smoke: 60
sizes = [2000, 20000, 200000]  # rows in the tables that are timed; smoke: [200, 400]

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.data.families import FAMILIES, HELD_OUT, ONE_LAW, SEVERAL_LAWS, draw
from lossbook.experiments.laws_peers import LEAST_GAIN, PATIENCE
from lossbook.experiments.laws_studies import laws_held_out, laws_scaling, laws_suite
from lossbook.report.laws import FOUND_COLOURS, over_seeds
from lossbook.report.page import Page
from lossbook.report.style import COLOURS, GREY, WIDTH

warnings.filterwarnings("ignore", "R\\^2 score is not well-defined")  # a RANSAC trial with one inlier
page = Page("beyond/laws_compared")
suite = page.use(laws_suite(seeds, rows, few_rows))
held_out = page.use(laws_held_out(seeds, rows))["fits"]
scaling = page.use(laws_scaling(sizes))["fits"]
several, one = suite["several"], suite["one"]
small = pd.concat([suite["small_ours"], suite["small"].query("method != 'ours'")], ignore_index=True)
METHODS = list(several.method.unique())
MISREAD = 0.9  # a table with a lower accuracy counts as misread
PEERS = [method for method in METHODS if method not in ("ours", "peeling")]


def of(fits, method):
    return fits[fits.method == method]


def error(fits):
    return over_seeds(fits, 1 - fits.accuracy)


def best_peer_error(fits):
    return min((error(of(fits, peer)) for peer in PEERS), key=lambda estimate: estimate.value)


def right_count(fits):
    return f"{(fits.found == fits.laws).sum()} of {len(fits)}"


def medians(fits):
    return fits.pivot_table("accuracy", "family", "method", "median", sort=False)


def gallery(names, columns, name, caption, alt):
    lines = -(-len(names) // columns)
    figure, panels = plt.subplots(lines, columns, figsize=(WIDTH, 1.5 * lines), squeeze=False)
    shown = []
    for axes, family in zip(panels.flat, names, strict=False):
        table = draw(family, 500, seed=0)
        shown.append(pd.DataFrame({"family": family, "x": table.X[:, 0], "y": table.y, "law": table.labels}))
        axes.scatter(table.X[:, 0], table.y, 3, np.take(FOUND_COLOURS, table.labels), linewidths=0)
        axes.set_title(family, fontsize=10)
    for axes in panels.flat:
        axes.axis("off")
    page.figure(figure, name, caption, alt=alt, data=pd.concat(shown))


def by_family(fits, name, caption):
    middle, ours = medians(fits), of(fits, "ours").groupby("family", sort=False)
    shown = {
        "Family": middle.index,
        "Right number of laws": [right_count(own) for _, own in ours],
        "Ours": [f"{own.accuracy.median():.3f}\nworst {own.accuracy.min():.2f}" for _, own in ours],
        "Misread": [f"{(own.accuracy < MISREAD).sum()} of {len(own)}" for _, own in ours],
        "Peeling": middle.peeling.map("{:.3f}".format).to_numpy(),
        "Best peer": [
            f"{row.max():.3f}\n{row.idxmax() if (row > row.max() - 5e-4).sum() == 1 else 'several'}"
            if row.notna().any()
            else "–"
            for _, row in middle[PEERS].iterrows()
        ],
    }
    page.table(
        pd.DataFrame(shown), name, f"{caption} Misread: tables on which ours is under {MISREAD}.", data=fits
    )


# %% [markdown]
# ## The contest
#
# Each family plants known laws. The score is the share of *separable* rows that get their own law's label: the rows more than
# 4 standard deviations from every other law. A surplus branch, or an outlier label, counts as wrong. The seeds are fresh, but
# ours was developed on these families, so they flatter it. Six unseen families follow below. The paper's 1-D and 2-D laws
# have noise 5 and 0.05 here.

# %% tags=["hide-input"]
flat = [name for name, family in (SEVERAL_LAWS | ONE_LAW).items() if family.features == 1]
gallery(
    [name for name in flat if not name.startswith(("paper", "three laws")) or "60/40" in name],
    4,
    "laws-suite",
    "Families with one feature, as y against x, coloured by the planted law. The suite also has other shares, and up to ten features.",
    "A grid of small scatter plots: waves, crossings, a fold, a circle, and single laws with various kinds of noise.",
)
page.say(family_count=several.family.nunique(), patience=PATIENCE, least_gain=LEAST_GAIN)

# %% [markdown]
# Ours and [peeling](laws_peeling.ipynb) run with their defaults. The peers get standardised data and the true number of laws:
#
# - **RANSAC** fits a spline to random subsets, removes the best fit's inliers, and repeats. It is told the true noise too.
# - **A Gaussian mixture** clusters the points (x, y), from five starts.
# - **A spline mixture** fits one spline for each law by EM, from ten starts.
# - **A mixture density network** (MDN) {cite:p}`bishop1994` predicts each law's share, mean and spread, with two layers of 32
#   units. It stops once the log likelihood of held-out rows has not risen by {glue:text}`least_gain:g` a row for
#   {glue:text}`patience` epochs. We show it from one start, and as the best of three.
#
# ## Accuracy and time

# %% tags=["hide-input"]
errors = {method: error(of(several, method)) for method in METHODS}
seconds = {method: over_seeds(of(several, method), of(several, method).seconds) for method in METHODS}
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.0), sharey=True)
for axes, values, label, spec in (
    (panels[0], {method: value * 100 for method, value in errors.items()}, "rows mislabelled (%)", ".1f"),
    (panels[1], seconds, "CPU seconds for a fit", ".2f"),
):
    for place, (method, value) in enumerate(values.items()):
        axes.barh(method, value.value, color=COLOURS.get(method, GREY))
        axes.plot(value.interval(), [place, place], color="black")
        axes.annotate(f" {value.value:{spec}}", (value.interval()[1], place), va="center")
    axes.set_xlabel(label)
    axes.margins(x=0.2)
panels[0].invert_yaxis()
page.figure(
    figure,
    "laws-peers",
    f"Means over all families with several laws, with 95% intervals over {suite.parameters['seeds']} seeds. "
    f"Each table has {suite.parameters['rows']:,} rows; all methods ran in one process, on one thread.",
    alt="Two bar charts. Ours has by far the shortest bar for error, and a middling bar for time.",
    data=several,
)
peer_error = best_peer_error(several).value
page.say(our_error=f"{errors['ours'].value:.1%}", peer_error=f"{peer_error:.1%}")
page.say(to_one_start=f"{seconds['ours'] / seconds['MDN']:.2f}")
page.say(to_three_starts=f"{seconds['ours'] / seconds['MDN, 3 starts']:.2f}")
page.say(right_several=right_count(of(several, "ours")), right_one=right_count(of(one, "ours")))
page.say(right_one_peeling=right_count(of(one, "peeling")), single_count=one.family.nunique())
page.track("our error", errors["ours"], 0.005)
page.expect(errors["ours"].value < peer_error / 2, "ours makes under half the errors of the best peer")
page.expect(min(seconds[peer].value for peer in PEERS) < seconds["ours"].value, "ours is not the fastest")

# %% [markdown]
# Ours takes {glue:text}`to_one_start` times as long as one start of the network, and {glue:text}`to_three_starts` times as
# long as three. The network fits one model; we fit and compare dozens, to settle the number of laws and every crossing.
#
# Ours finds the right number of laws in {glue:text}`right_several` fits. On the {glue:text}`single_count` families with a single law,
# ours finds exactly one in {glue:text}`right_one` fits, and peeling in {glue:text}`right_one_peeling`.

# %% tags=["hide-input"]
by_family(
    several,
    "laws-families",
    "Median label accuracy. The best peer is chosen for each family, with hindsight.",
)

# %% [markdown]
# On easy families some peer is as good as ours, but it is not always the same peer. Crossings defeat them most often: a
# reading in which the laws touch and turn back fits the rows just as well, and nothing makes them try the other.
#
# ## Where ours loses
#
# Where a spline mixture suffices, it is as accurate as ours and over twice as fast. A smooth curve cannot follow a jump that
# bends through two features: on the curved jump, ours labels {glue:text}`jump_outliers:.0%` of the rows as outliers.
#
# And ours needs rows. We ran the families with one or two features again on {glue:text}`few_rows` rows. Our lowest median is
# then {glue:text}`small_median:.3f`, but a median hides the tables that go wrong.

# %% tags=["hide-input"]
ours_small = of(small, "ours")
misread = (ours_small.accuracy < MISREAD).groupby(ours_small.family).mean()
hard = misread.index[misread > 0.05]
if len(hard):
    by_family(
        small[small.family.isin(hard)],
        "laws-small",
        "Median label accuracy on small tables, for the families in which ours misreads over 5% of them. "
        "The other methods saw a quarter of these tables.",
    )
page.say(few_rows=suite.parameters["few_rows"], small_median=medians(small).ours.min())
page.say(small_error=f"{error(of(suite['small'], 'ours')):.1%}")
page.say(small_peer_error=f"{best_peer_error(suite['small']):.1%}")
beaten = suite["small"].pivot(index=["family", "seed"], columns="method", values="accuracy")
page.say(beaten=np.mean(beaten.ours < beaten[PEERS].max(axis=1) - 0.01))
page.say(jump_outliers=1 - medians(one).ours["curved jump"])
page.expect(all("2-D" in name for name in hard), "only the 2-D families are hard when small")
page.expect(
    seconds["spline mixture"].value < seconds["ours"].value / 2, "a spline mixture is over twice as fast"
)

# %% [markdown]
# With nearly equal shares, little but smoothness says which way the two surfaces cross, and few rows lie near the crossings.
# At 90/10, the rare law has about a dozen separable rows, which are often too few to show a valley. Ours then reports one
# law and calls them outliers. If you know the number of laws, pass it as `n_branches`.
#
# Some peer beats ours by over a point on {glue:text}`beaten:.0%` of the small tables that all methods saw. On average, ours
# mislabels {glue:text}`small_error` of their rows, and the best peer {glue:text}`small_peer_error`.
#
# ## Six unseen families
#
# These were written after the method was finished, and run once. Nothing was changed in the light of them.

# %% tags=["hide-input"]
gallery(
    [name for name in HELD_OUT if FAMILIES[name].features == 1],
    2,
    "laws-unseen",
    "The two unseen families that have one feature.",
    "Three peaks whose flanks cross, and two fading waves that cross several times.",
)
by_family(held_out, "laws-unseen", "Median label accuracy on the unseen families.")
unseen = held_out[held_out.laws > 1]
missed = set(of(held_out, "ours").query("accuracy < @MISREAD").family)
page.expect(missed == {"three resonances", "damped swings"}, "the misses are the resonances and the swings")
page.say(unseen_right=right_count(of(held_out, "ours")), unseen_error=f"{error(of(unseen, 'ours')):.1%}")
page.say(unseen_peer_error=f"{best_peer_error(unseen):.1%}")

# %% [markdown]
# Here ours finds the right number of laws in {glue:text}`unseen_right` fits. Where there are several, it mislabels
# {glue:text}`unseen_error` of the rows, and the best peer {glue:text}`unseen_peer_error`.
#
# That is well above its error on the families that it was developed on. The misses are the resonances and the swings. In both,
# two laws cross at a shallow angle and stay within the noise of each other for a stretch, and ours sometimes has them touch
# and turn back.
#
# ## Large tables
#
# The search sees a random subsample, and only its result is refined on more rows. So time hardly grows with the table, but a
# law that is too rare to show in the subsample is missed.

# %% tags=["hide-input"]
cells = scaling.assign(
    cell=[f"{fit.seconds:.2f} s\naccuracy {fit.accuracy:.3f}" for fit in scaling.itertuples()]
)
cells = cells.pivot(index="family", columns="rows", values="cell").rename(
    columns=lambda count: f"{count:,} rows"
)
slowest = pd.concat([several, one]).query("method == 'ours'").seconds.max()
page.table(
    cells.rename_axis("Family").reset_index(),
    "laws-scaling",
    f"CPU time of one fit ({suite.about['hardware']}, one thread). The slowest fit of the whole contest took {slowest:.1f} s.",
    data=scaling,
)

# %% [markdown]
# ## Rerun it
#
# The full contest is a long study. This runs one seed of it:
#
# ```
# lossbook build beyond/laws_compared -p seeds 1
# ```

# %% tags=["remove-cell"]
page.finish()
