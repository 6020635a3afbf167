# %% [markdown]
# # Would other settings change our verdicts on log-cosh?

# %% tags=["hide-input", "shared"]
from dataclasses import dataclass, field, replace

import pandas as pd
from torch import nn

import lossbook as lb
from lossbook.comparison.intervals import estimate, proportion
from lossbook.report.notebooks import borrow
from lossbook.report.page import Page
from lossbook.report.verdicts import NOT_REPRODUCED, REPRODUCED

one, plane = borrow("branches/one_dimension"), borrow("branches/two_dimensions")

# %% tags=["remove-input"]
page = Page("beyond/choices")

# %% [markdown]
# The branches paper gives its laws, but not its network, its training, its noise or its number of rows. We had to guess those,
# so a verdict might say more about our guesses than about the paper's method. Here we run its experiments again with other sets
# of guesses, which we call [readings](../../book/glossary.md#reading), and judge the claims again.
# [Another chapter](../viloss/readings.ipynb) does the same for the VILoss paper.
#
# The *primary* reading is the one used in the chapters on [one dimension](../branches/one_dimension.ipynb) and
# [two dimensions](../branches/two_dimensions.ipynb). The paper prints no numerical results against which we could check a
# reading, so every reading counts unless it contradicts the paper's text. If a claim holds under one such reading and fails under
# another, its verdict is *depends on the reading*.
#
# ## The readings
#
# The code below describes each reading by how it differs from the primary one. There are three lists: `LINE` for one dimension,
# `TIE` for one dimension with nearly equal shares, and `PLANE` for two dimensions.

# %% tags=["parameters"]
seeds = 10  # repetitions of each reading; smoke: 2
tie_seeds = 20  # and of each reading at a tie, where runs differ more; smoke: 2
steps = 2000  # training steps in one dimension (two dimensions get twice as many); smoke: 3

# %% tags=["remove-cell"]
page.parameters(globals())


# %% tags=["shared"]
@dataclass(frozen=True)
class Reading:
    data: dict = field(default_factory=dict)  # changes to the rows
    training: dict = field(default_factory=dict)  # changes to the network and the optimiser
    length: int = 1  # times the usual steps, for set-ups that learn more slowly
    loss_on: str = "y"  # what the loss sees: "y", "standardised y" or "100 y"
    raw: bool = False  # the network sees x and y as they are, not standardised
    share: float = 0.5  # what "nearly equal shares" means


def smooth_network(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, outputs)
    )


PRIMARY = "the primary reading"
DEEP = Reading(training={"model": lb.models.MLP([16] * 4)})
SMOOTH = Reading(training={"model": smooth_network, "rate": 0.01})
CONSTANT = Reading(training={"optimizer": "adam", "rate": 0.001})

# %% tags=["shared"]
LINE = {
    PRIMARY: Reading(),
    "loss on standardised y": Reading(loss_on="standardised y"),
    "network on raw x and y": Reading(training={"rate": 0.03}, raw=True, length=2),
    "one layer of 64": Reading(training={"model": lb.models.MLP([64]), "rate": 0.01}),
    "four layers of 16": DEEP,
    "tanh for ReLU": SMOOTH,
    "noise 1": Reading(data={"noise": 1.0}),
    "noise 25": Reading(data={"noise": 25.0}),
    "400 rows": Reading(data={"rows": 400}),
    "20,000 rows": Reading(data={"rows": 20000}),
    "batches of 16": Reading(training={"batch": 16}, length=2),
    "Adam at a constant rate": replace(CONSTANT, length=2),
    "plain SGD": Reading(training={"optimizer": "sgd", "rate": 0.1}, length=2),
}
# A tie needs long training, so it gets fewer readings.
TIE = {name: LINE[name] for name in ("one layer of 64", "four layers of 16", "noise 25", "400 rows")}
TIE |= {"Adam at a constant rate": CONSTANT, "shares of 52/48": Reading(share=0.52)}

# %% tags=["shared"]
SET_UPS = {
    "our set-up": Reading(),
    "noise 0.2": Reading(data={"noise": 0.2}),
    "noise 0.3": Reading(data={"noise": 0.3}),
    "x within ±1": Reading(data={"reach": 1.0}),
    "x within ±6": Reading(data={"reach": 6.0}),
    "2,000 rows": Reading(data={"rows": 2000}),
    "four layers of 16": DEEP,
    "Adam at a constant rate": CONSTANT,
}
# In two dimensions, every set-up is tried with every choice of units.
PLANE = {
    f"loss on {loss_on}, {name}": replace(reading, loss_on=loss_on)
    for name, reading in SET_UPS.items()
    for loss_on in ("y", "standardised y", "100 y")
}

# %% [markdown]
# We had seen results for most of these readings before we settled on the lists, so what we saw may have influenced our choice.
#
# Each reading is trained with the function `train` from the earlier chapters. We use only the mixtures in which a claim is most
# likely to fail, such as 60/40. We also use fewer seeds, so the numbers for the primary reading differ slightly from
# the ones in those chapters.


# %% tags=["shared"]
def rerun(data, training, reading, cases, seeds):
    """A row per fit. `cases` gives the first law's shares for each loss."""
    data = replace(data, **reading.data)
    training = training | reading.training | {"steps": reading.length * training["steps"]}
    standard = one.Units.of(data)
    units = one.Units(x=1.0, centre=0.0, y=1.0) if reading.raw else standard
    scale = {"y": 1.0, "standardised y": standard.y, "100 y": 0.01}[reading.loss_on]
    frames = []
    for name, shares in cases.items():
        loss = {name: lb.losses.named(name, scale / units.y)}
        results = one.train(data, units, one.two(shares), loss, seeds, **training, progress=False)
        frames.append(one.tidy(results, units))
    return pd.concat(frames)


def without_noise(reading):
    return replace(reading, data=reading.data | {"noise": 0.0})


# %% tags=["shared"]
def on_the_line(data, training, reading, seeds):
    cases = {"log-cosh": [0.4, 0.5, 0.55, 0.6], "MAE": [0.4, 0.6], "MSE": [0.6]}
    alone = rerun(data, training, without_noise(reading), {"log-cosh": [0.0, 1.0]}, seeds)
    return pd.concat(
        [rerun(data, training, reading, cases, seeds).assign(clean=False), alone.assign(clean=True)]
    )


def at_a_tie(data, training, reading, seeds):
    cases = {"MAE": [reading.share], "log-cosh": [reading.share]}
    return one.with_swaps(rerun(data, training, reading, cases, seeds), data).assign(clean=False)


def in_the_plane(data, training, reading, seeds):
    frames = [rerun(data, training, reading, {"log-cosh": [0.4, 0.6]}, seeds).assign(clean=False)]
    if reading.loss_on == "100 y":  # to see what the noise does to a fit that follows a law
        frames.append(
            rerun(data, training, without_noise(reading), {"log-cosh": [0.6]}, seeds).assign(clean=True)
        )
    return pd.concat(frames)


# %% tags=["hide-input", "shared"]
def each(experiment, readings, data, training, seeds):
    frames = [
        experiment(data, training, reading, seeds).assign(reading=name) for name, reading in readings.items()
    ]
    return pd.concat(frames).drop(columns="curve").round(4)


def line_study(run):
    training = one.training | {"steps": steps}
    return run("branches readings 1-D", each, on_the_line, LINE, one.data, training, seeds, study=True)


def tie_study(run):
    training = one.training | {"steps": one.longer * steps}
    return run("branches readings tie", each, at_a_tie, TIE, one.data, training, tie_seeds, study=True)


def plane_study(run):
    training = plane.training | {"steps": 2 * steps}
    return run("branches readings 2-D", each, in_the_plane, PLANE, plane.data, training, seeds, study=True)


def keeps_to_the_text(fits):
    """The paper says that its network learnt each law alone. One that cannot is not the paper's."""
    alone = fits[fits.share.isin([0, 1])]
    return alone.empty or one.learns_mean(alone).word == REPRODUCED


def fitting(study):
    """The noisy fits of each other reading that counts."""
    readings = study[study.reading != PRIMARY].groupby("reading", sort=False)
    return {name: fits[~fits.clean] for name, fits in readings if keeps_to_the_text(fits)}


# %%
line, tie, surface = line_study(page.run), tie_study(page.run), plane_study(page.run)


# %% tags=["remove-cell"]
def judge(study, columns):
    """A row per reading and column: the verdict, and the number that stands under it."""
    rows = [
        (
            reading,
            title,
            verdict.word,
            measure,
            *(proportion if values.dtype == bool else estimate)(values).spread(),
        )
        for reading, fits in study.groupby("reading", sort=False)
        for title, (measure, rule) in columns.items()
        for verdict, values in [rule(fits)]
    ]
    return pd.DataFrame(rows, columns=["reading", "claim", "verdict", "measure", "value", "low", "high"])


def show(verdicts, name, caption, down="reading", along="claim", spec=".2f"):
    cells = [
        f"{row.verdict}\n{row.value:{spec}} [{row.low:{spec}}, {row.high:{spec}}]"
        for row in verdicts.itertuples()
    ]
    wide = verdicts.assign(cell=cells).pivot(index=down, columns=along, values="cell")
    wide = wide.loc[verdicts[down].unique(), verdicts[along].unique()]
    page.table(wide.rename_axis(down.capitalize()).reset_index(), name, caption, data=verdicts)


def column(rule, loss, share, measure=lambda fits: fits.position):
    """A rule on a loss's noisy fits, with a measure at one share."""

    def apply(fits):
        own = one.pick(fits, loss=loss, clean=False)
        return rule(own), measure(one.pick(own, share=share))

    return apply


def with_verdict(verdicts, claim, word):
    return set(verdicts.reading[(verdicts.claim == claim) & (verdicts.verdict == word)])


# %% [markdown]
# ## One dimension
#
# Each row of the table is a reading, and each column a claim. Below each verdict is the
# [position](../../book/glossary.md#position) of the fit at 60/40, with its 95% interval. The majority's law is at 0, the weighted
# mean at 0.4, and the minority's law at 1.
#
# A row's name says what was changed. For example, "one layer of 64" is a network with one hidden layer of 64 units, and "tanh for
# ReLU" has tanh units in place of ReLU. With "loss on standardised y", the loss measures errors in standard deviations of $y$.

# %% tags=["hide-input"]
MAJORITY = "Log-cosh follows the majority"
main = judge(
    line,
    {
        MAJORITY: ("position at 60/40", column(one.follows_majority, "log-cosh", 0.6)),
        "MAE follows the majority": ("position at 60/40", column(one.follows_majority, "MAE", 0.6)),
        "MSE learns the mean": ("position at 60/40", column(one.learns_mean, "MSE", 0.6)),
    },
)
show(
    main,
    "choices-branches-1d",
    "In one dimension, log-cosh follows the majority unless the loss is computed on standardised y.",
)
page.expect(
    with_verdict(main, MAJORITY, NOT_REPRODUCED) == {"loss on standardised y"},
    "in one dimension only the units reverse the main result",
)
standardised = estimate(one.pick(line, reading="loss on standardised y", loss="log-cosh", share=0.6).position)
page.track("1-D position with loss on standardised y", standardised, 0.01)
failing = [name for name, fits in line.groupby("reading", sort=False) if not keeps_to_the_text(fits)]
excluded = f"Here we drop {' and '.join(f'“{name}”' for name in failing)}." if failing else ""
page.say(f"""
    Standardising the target is routine, and papers often leave it unsaid. Here it divides $y$ by
    {one.Units.of(one.data).y:.0f}, which is the same as making the scale of log-cosh that many times larger. The fit then
    has the position {standardised.value:.2f}, much nearer to the mean than to the majority's law. MAE and MSE have no scale, so
    the units of $y$ do not change what they learn.

    The next table has three more claims about log-cosh.

    - **Learns each law alone.** The number is the fit's distance from $\\Phi_1$, after training on $\\Phi_1$ alone. It must be at
      most {one.ACCURATE}. The paper's network passed this check, so we drop any reading that fails it from our verdicts. {excluded}
    - **Learns $\\Phi_2$ if $\\Phi_1$ has under 60%.** The number is the fit's position when $\\Phi_1$ has 55% of the rows. The claim
      needs it to be above 0.5, that is, nearer to $\\Phi_2$.
    - **Always learns one law.** The number is the fit's distance from the nearer law at 50/50. It must be at most {one.ACCURATE}.
""")
finer = judge(
    line,
    {
        "Learns each law alone": (
            "distance from Φ₁",
            lambda fits: (one.learns_mean(fits[fits.clean]), one.pick(fits, share=1.0).distance),
        ),
        "Learns Φ₂ if Φ₁ has under 60%": (
            "position at 55/45",
            column(one.second_law_below_sixty, "log-cosh", 0.55),
        ),
        "Always learns one law": (
            "distance from the nearer law at 50/50",
            column(one.learns_one_law, "log-cosh", 0.5, one.off_nearest),
        ),
    },
)
show(
    finer,
    "choices-branches-finer",
    "Three more claims about log-cosh. Each verdict covers several mixtures, but the number below it is for just one. "
    "“Partly” means that the claim fails for some mixtures and holds for others.",
)

# %% [markdown]
# ## At a tie
#
# The paper says that, with nearly equal shares, an MAE fit swings between the laws while a log-cosh fit stays on one. Swings appear
# only after [long training](../branches/steadiness.ipynb), so we train these networks for much longer. Below each verdict is the
# share of fits that behave as the paper says. A claim needs more than half of them.


# %% tags=["hide-input"]
def mostly(loss, happens):
    return lambda fits: (one.mostly(values := happens(one.pick(fits, loss=loss))), values)


tied = judge(
    tie,
    {
        "MAE swings": ("share of fits", mostly("MAE", lambda fits: fits.swaps > 0)),
        "Log-cosh stays on one law": ("share of fits", mostly("log-cosh", one.stays)),
    },
)
show(
    tied,
    "choices-branches-tie",
    "Long runs at nearly equal shares. How often MAE swings depends on the set-up. In no reading do most log-cosh fits "
    "stay on one law.",
    spec=".0%",
)
page.expect(
    not with_verdict(tied, "Log-cosh stays on one law", REPRODUCED),
    "in no reading does log-cosh stay on one law at a tie",
)

# %% [markdown]
# ## Two dimensions
#
# In two dimensions, the primary reading does not give the paper's result: log-cosh learns the mean. So now we ask whether any other
# reading does give it.
#
# Each row of the table is a set-up. Each column is a choice of units for the loss: $y$ as it is, standardised $y$, or $y$
# multiplied by 100. A cell gives the verdict on the claim that log-cosh follows a 60% majority. The verdict covers every
# mixture with such a majority. Below it is the fit's position in just one of them, 60/40.

# %% tags=["hide-input"]
flat = judge(surface, {MAJORITY: ("position at 60/40", column(one.follows_majority, "log-cosh", 0.6))})
flat["units"] = [f"Loss on {PLANE[name].loss_on}" for name in flat.reading]
names = {
    name: set_up
    for name, reading in PLANE.items()
    for set_up in SET_UPS
    if SET_UPS[set_up] == replace(reading, loss_on="y")
}
flat["set-up"] = flat.reading.map(names)
show(
    flat,
    "choices-branches-2d",
    "In two dimensions, we get the paper's result only if y is multiplied by 100 and the noise is moderate.",
    down="set-up",
    along="units",
)
recovered = [PLANE[name] for name in with_verdict(flat, MAJORITY, REPRODUCED)]
page.expect(
    {reading.loss_on for reading in recovered} == {"100 y"}, "only a magnified y recovers the 2-D result"
)
page.expect(
    not any("noise" in reading.data for reading in recovered), "more noise loses the 2-D result again"
)
for loss_on in ("standardised y", "100 y"):
    fits = one.pick(surface, reading=f"loss on {loss_on}, our set-up", share=0.6, clean=False)
    page.track(f"2-D position with loss on {loss_on}", estimate(fits.position), 0.01)
page.answer(f"""
    Yes. One setting matters most for whether log-cosh follows the majority: the units in which the loss measures $y$. In
    one dimension,
    it follows the majority in {len(with_verdict(main, MAJORITY, REPRODUCED))} of the {main.reading.nunique()} set-ups below, and
    fails only if $y$ is standardised. (One of those set-ups later drops out, because it cannot even learn a single law.)
    In two dimensions, it follows the majority in just {len(recovered)} of
    {flat.reading.nunique()} combinations of set-up and units. In all of those, $y$ is multiplied by 100 and the noise is moderate.
""")

# %% [markdown]
# Even a magnified $y$ fails if $x$ stays within ±1. The two laws then lie close together, so the same noise is too much.
#
# The paper never says whether it rescaled $y$. In one dimension, we let a standardised $y$ count against the paper. To be
# fair, here we let a magnified $y$ count in its favour. But that reading is unlikely. The authors chose their laws so that $y$
# stays between 0 and 1, and they call their data "very noisy".
#
# The two claims about shaking during training are not on this page. [Their chapter](../branches/steadiness.ipynb) tries several
# readings itself.
#
# ## Rerun it
#
# Train twice as long, and look for a verdict that changes. This reruns all the readings, and takes several minutes.
#
# ```
# lossbook build beyond/choices -p steps 4000
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
