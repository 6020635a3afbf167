# %% [markdown]
# # Does VILoss help a classifier?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import WIDTH, legend

page = Page("viloss/classification")

# %% [markdown]
# ## Why it might
#
# With labels of 0 and 1, a row is abnormal when its label is the rarer one in its [cell](../../book/glossary.md#cell). So
# VILoss discounts the local minority. If those rows are mistakes, the classifier should improve. If they are the rare
# events that we are looking for, it will raise fewer alarms.
#
# The paper tries two tasks. On KDD Cup 99, logistic regression tells attacks from normal network connections. On CalIt2, a
# small recurrent network tells from the people going in and out whether a building is hosting an event. *Precision* is the
# share of alarms that are right, *recall* the share of true cases that raise an alarm, and
# [F1](../../book/glossary.md#f1) combines the two.
#
# ## The experiment
#
# These settings are our primary [reading](../../book/glossary.md#reading): of [all that we tried](readings.ipynb), they
# bring the results without weights nearest to the printed ones.

# %% tags=["parameters"]
seeds = 10  # repetitions on KDD, where they hardly differ; smoke: 2
calit2_seeds = 200  # smoke: 2
losses = ["BCE"]

kdd_divisions = 10  # lambda
kdd_grid = ["src_bytes", "dst_bytes", "dst_host_count"]  # the features that span the cells, as printed
kdd_inputs = "gridded"  # what the model sees: the "gridded" features, or "all"
kdd_optimizer = "sgd"
kdd_batch = 256
kdd_rates = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
kdd_epochs = 1.0  # smoke: 0.1

calit2_divisions = 5
calit2_window = 2  # hours that the model sees
calit2_hours = 0.9  # the share of the series that is used
calit2_hidden = 10  # units
calit2_optimizer = "adam"
calit2_batch = 16
calit2_rates = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
calit2_epochs = 5.0  # smoke: 1.0

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["shared"]
from functools import partial

import lossbook as lb
from lossbook.data.real import KDD_FEATURES
from lossbook.report.notebooks import borrow

paper = borrow("viloss/protocol")  # the weights, the checkpoints, and the paper's printed tables
gridded = [KDD_FEATURES[name] for name in kdd_grid]
INPUTS = {"gridded": gridded, "all": gridded + [each for each in range(41) if each not in gridded]}


def kdd(reading):
    """The data, model and training of one reading, as arguments for `lb.compare`."""
    loading = {
        "inputs": INPUTS[reading["inputs"]],
        "shuffle": reading["shuffle"],
        "max_bytes": reading["max_bytes"],
    }
    return {
        "data": partial(lb.datasets.kdd, **loading),
        "models": {"Logistic": lb.models.Linear()},
        "classify": True,
        "optimizer": kdd_optimizer,
        "batch": kdd_batch,
        "rates": kdd_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
    }


# %% tags=["shared"]
def calit2(reading):
    return {
        "data": partial(lb.datasets.calit2, **{key: reading[key] for key in ("shuffle", "window", "hours")}),
        "models": {"RNN": lb.models.RNN(calit2_hidden)},
        "classify": True,
        "optimizer": calit2_optimizer,
        "batch": calit2_batch,
        "rates": calit2_rates,
        "epochs": paper.checkpoints(reading["epochs"]),
        "scale": reading["scale"],
        "blocks": 28,  # of about a day each, for the intervals
    }


TASKS = {"kdd": kdd, "calit2": calit2}
READINGS = {
    "kdd": {
        "inputs": kdd_inputs,
        "epochs": kdd_epochs,
        "max_bytes": 10**10,
        "grid": list(range(len(gridded))),
    },
    "calit2": {"window": calit2_window, "hours": calit2_hours, "epochs": calit2_epochs},
}
READINGS = {name: {"shuffle": False, "scale": "minmax"} | reading for name, reading in READINGS.items()}
SEEDS = {"kdd": seeds, "calit2": calit2_seeds}
DIVISIONS = {"kdd": kdd_divisions, "calit2": calit2_divisions}
LOSSES = {name: lb.losses.named(name) for name in losses}  # add a function of your own here

# %% [markdown]
# Each set is trained without weights, and with both forms of VILoss. For KDD we also run the paper as it is written, with
# all 41 features.


# %%
def race(name, title, **changes):
    reading = READINGS[name] | changes
    return lb.compare(
        **TASKS[name](reading),
        losses=LOSSES,
        weightings=paper.viloss([DIVISIONS[name]], reading.get("grid")),
        seeds=SEEDS[name],
        validation="last",
        cache=page.cache(title, chosen_only=True),
    )


runs = {"kdd": race("kdd", "KDD"), "calit2": race("calit2", "CalIt2")}
as_written = race("kdd", "KDD as written", inputs="all")

# %% tags=["hide-input"]
readings = borrow("viloss/readings")
table = paper.recomputed(4, runs, DIVISIONS)
printed = table.dropna(subset="paper")
paper.count_agreement(page, table)
gains = {
    name: paper.pick(
        paper.gains(results, [(paper.named(form, DIVISIONS[name]), "none") for form in ("L1", "L2")]),
        loss="BCE",
    )
    for name, results in runs.items()
}
l2 = {
    (name, row.metric): row
    for name in runs
    for row in paper.pick(gains[name], weighting=paper.named("L2", DIVISIONS[name])).itertuples()
}
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.6), sharey=True)
for axes, letter, (name, rows) in zip(panels, "ab", printed.groupby("set", sort=False), strict=True):
    paper.draw_bars(axes, rows, "metric")
    axes.set(title=f"({letter}) {paper.TITLES[name]}", ylim=(0, 1.05))
    axes.tick_params(axis="x", labelsize=10)
    page.expect(
        paper.rate_is_inside(runs[name], "BCE"),
        f"the baseline's best rate on {paper.TITLES[name]} is inside the grid",
    )
panels[0].set_ylabel("test score")
legend(figure)
page.figure(
    figure,
    7,
    "On KDD our bars meet the printed values. On CalIt2, VILoss lowers recall, and seems to raise precision. Lines are 95% intervals.",
    alt="Two bar charts of accuracy, precision, recall and F1 for cross-entropy and the two forms of VILoss.",
    data=paper.numbers(printed),
)
caption = "Test scores on KDD and CalIt2, with an alarm above a probability of one half."
paper.show_table(page, 4, table, caption, "{metric}", "{label}\n{set}")

# %% [markdown]
# ## KDD: a model with three features
#
# The paper's Table I says that the model sees 41 features, and its text says that three of them span the grid. But with 41
# features, plain logistic regression is nearly perfect, far better than the printed baseline. There is nothing left to gain.

# %% tags=["hide-input"]
written = paper.pick(paper.recomputed(4, runs | {"kdd": as_written}, DIVISIONS), set="kdd")
paper.show_table(
    page, "kdd-as-written", written, "KDD as the paper is written, with all 41 features.", "{metric}"
)


def one_rule(draw, column):
    """The scores of the rule "attack if this feature is at its largest value"."""
    data = draw(0)
    alarm = np.where(data.X_test[:, column] == data.X[:, column].max(), 1, -1)[:, None]
    sums = {
        name: np.broadcast_arrays(*metric.terms(alarm, data.y_test, None))
        for name, metric in lb.metrics.SCORES.items()
    }
    return pd.DataFrame([{name: top.sum() / bottom.sum() for name, (top, bottom) in sums.items()}])


rule = page.run("KDD by one rule", one_rule, lb.datasets.kdd, KDD_FEATURES["dst_host_count"]).iloc[0]
ours = paper.pick(printed, set="kdd")
furthest, best = (ours.ours - ours.paper).abs().max(), ours.groupby("metric").paper.max()
page.say(f"""
    Give the model only the three gridded features, and all {len(ours)} printed numbers come out to within {furthest:.3f}, those
    with weights too. The baseline row alone picks this reading out of all that we tried, and the rest follows. Table I is probably
    [an erratum](../beyond/errata.ipynb).

    On this task VILoss does help: its L2 form makes F1 {paper.words(l2["kdd", "f1"].gain, "f1")}. But the task is a small one.
    The bare rule "attack if `dst_host_count` is at its maximum" needs no training, and has an accuracy of {rule.accuracy:.3f}
    and an F1 of {rule.f1:.3f}. The paper's best row has {best.accuracy:.3f} and {best.f1:.3f}. In effect, the weights move the
    model towards that rule.
""")
page.expect(ours.matches.all() or kdd_inputs == "all", "all printed KDD numbers agree")
page.expect(paper.pick(written, metric="f1").ours.min() > 0.99, "41 features leave nothing to gain")
page.expect(abs(rule.f1 - best.f1) < 0.002, "one rule equals the paper's best row")


def claim(key, words, name, metrics, cause="", main=False):
    def rule(rows):
        return paper.holds(paper.weighted(rows, metric=metrics))

    page.claim(
        key,
        words,
        readings.judge(page, name, rule, gains[name].assign(divisions=DIVISIONS[name])),
        paper="viloss",
        place="section VI-B, Table IV",
        rule=f"{paper.SCORE_RULE} Cases: both forms.",
        evidence=" ".join(
            f"With the L2 form, {paper.METRIC_TITLES.get(m, m)} is {paper.told(l2[name, m])}."
            for m in metrics
        ),
        size=paper.size_of(paper.pick(table, set=name, metric=metrics, weighting=["L1", "L2"])),
        cause=cause,
        main=main,
    )


claim(
    "viloss-kdd-f1",
    "VILoss raises accuracy, precision and F1 on KDD.",
    "kdd",
    ["accuracy", "precision", "f1"],
)
recalls = paper.pick(printed, set="kdd", metric="recall")
page.claim(
    "viloss-kdd-recall",
    "Recall on KDD is high under every loss.",
    verdicts.overall({row.rival: verdicts.within(row.on_test, 0.95, np.inf) for row in recalls.itertuples()}),
    paper="viloss",
    place="section VI-B, Table IV",
    rule="Each 95% interval lies above 0.95.",
    evidence=f"The lowest interval starts at {recalls.low.min():.3f}.",
    size=paper.size_of(recalls),
)

# %% [markdown]
# ## CalIt2: fewer alarms
#
# Events are rare here, so in nearly every cell they are the minority, and VILoss discounts them. The network then raises
# an alarm only when it is sure. More of its alarms are right, and more events are missed.

# %% tags=["hide-input"]
THRESHOLD = (
    "VILoss discounts events, which acts like a higher threshold for the alarm. [The controls](controls.html#figure-class-weights) "
    "get the same trade from one weight per class. With only about 30 events among the test rows, small changes cannot be told from chance."
)
claim("viloss-calit2-precision", "VILoss raises precision on CalIt2.", "calit2", ["precision"], THRESHOLD)
claim("viloss-calit2-recall", "VILoss marginally raises recall on CalIt2.", "calit2", ["recall"], THRESHOLD)
claim("viloss-calit2-f1", "VILoss raises F1 on CalIt2, by about 3 points.", "calit2", ["f1"], THRESHOLD)
precision, recall = (l2["calit2", metric].gain for metric in ("precision", "recall"))
page.answer(f"""
    A little on one of the two sets. On KDD we get all of the paper's numbers, and VILoss makes F1
    {paper.words(l2["kdd", "f1"].gain, "f1")}, but only with a model far smaller than the paper lists. On CalIt2, whose test set is too small to be sure of much, it looks like a trade:
    precision is {paper.words(precision, "f1")}, and recall {paper.words(recall, "f1")}.
""")
page.quote(kdd_within=f"{furthest:.3f}")
page.expect(precision > 0 > recall, "VILoss trades recall for precision on CalIt2")
page.say(f"""
    ## What the paper leaves open

    | Choice | Ours |
    |---|---|
    | KDD's rows | All TCP rows of the 10% file, split in file order |
    | KDD's training | {paper.training(kdd(READINGS["kdd"]))}, starting from zero |
    | CalIt2's rows | The first {calit2_hours:.0%} of the hours, split in order. An hour is an event if either of its two time stamps lies in one. |
    | CalIt2's model | {calit2_hidden} units that see {calit2_window} hours; VILoss grids the last of them |
    | CalIt2's training | {paper.training(calit2(READINGS["calit2"]))} |
    | Seeds | {seeds} on KDD, and {calit2_seeds} on CalIt2 |
""")

# %% [markdown]
# ## Exercises
#
# **1.** A cell holds 95 quiet hours and 5 events. With the L2 form, how much does an event weigh beside a quiet hour?

# %% tags=["hide-cell", "solution"]
weights = lb.vi_weights(np.arange(100), np.arange(100) < 5, divisions=1, as_published=True)
page.say(f"""
    About {weights[0] / weights[-1]:.2f} times as much. With a share $p$ of events, an event's weight $1/(1+\\gamma)$ is exactly
    $p$, and a quiet hour's is $1 - p$. This is the opposite of the usual cure for imbalance, which gives the rare class *more* weight.
""")

# %% [markdown]
# **2.** About one test hour in 20 is an event. What accuracy and F1 does a model get that never raises an alarm?

# %% tags=["hide-cell", "solution"]
events = (np.arange(100) % 20 == 0)[:, None]
scores = {}
for name in ("accuracy", "f1"):
    top, bottom = np.broadcast_arrays(*lb.metrics.SCORES[name].terms(-np.ones((100, 1)), events, None))
    scores[name] = top.sum() / bottom.sum()
page.say(
    f"An accuracy of {scores['accuracy']:.2f} and an F1 of {scores['f1']:.0f}. So accuracy says almost nothing on CalIt2."
)

# %% [markdown]
# ## Rerun it
#
# Try a finer grid on CalIt2, and see whether the trade of recall for precision gets milder:
#
# ```
# lossbook build viloss/classification -p calit2_divisions 20
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
