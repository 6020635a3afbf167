# %% [markdown]
# # Does VILoss help a classifier?

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lossbook.report import verdicts
from lossbook.report.page import Page
from lossbook.report.style import WIDTH, legend

page = Page("viloss/classification", parallel=True)

# %% [markdown]
# ## Why VILoss might help
#
# With labels of 0 and 1, a row is abnormal when its label is the rarer one in its [cell](../../book/glossary.md#cell). So
# in each cell, VILoss gives less weight to the rarer class. If those rows are mislabelled, the classifier should improve.
# If they are the rare events that we are looking for, the classifier will predict 1, or *raise an alarm*, less often.
#
# The paper tries two tasks. On KDD Cup 99, logistic regression tells attacks from normal network connections. On CalIt2,
# a small recurrent network sees how many people enter and leave a building, and predicts whether an event is taking place
# there.
#
# *Precision* is the share of alarms that are right. *Recall* is the share of real attacks or events that the model
# catches. [F1](../../book/glossary.md#f1) is the harmonic mean of the two. For all three, 1 is best.
#
# ## The experiment
#
# These settings are our primary [reading](../../book/glossary.md#reading). Of
# [all the readings that we tried](readings.ipynb), this one's baseline is nearest to the paper's.

# %% tags=["parameters"]
seeds = 10  # repetitions on KDD, where they hardly differ; smoke: 2
calit2_seeds = 200  # smoke: 2
losses = ["BCE"]

kdd_divisions = 10  # lambda
kdd_grid = ["src_bytes", "dst_bytes", "dst_host_count"]  # the gridded features, as printed
kdd_inputs = "gridded"  # what the model sees: the "gridded" features, or "all"
kdd_optimizer = "sgd"
kdd_batch = 256
kdd_rates = [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0]
kdd_epochs = 1.0  # smoke: 0.1

calit2_divisions = 5
calit2_window = 2  # hours that the model sees
calit2_hours = 0.9  # the share of the recorded hours that is used, from the start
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
        "blocks": 28,  # the intervals resample the test rows in blocks of about a day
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
# Each set is trained without weights, and with both forms of VILoss. Our main KDD model sees only three features. We also
# train one on all 41, as the paper describes.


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
    "On KDD, our results (bars) match the paper's (crosses). On CalIt2, VILoss lowers recall, and seems to raise precision. Lines are 95% intervals. Those of CalIt2's precision are very wide, because the model raises only a few alarms.",
    alt="Two bar charts of accuracy, precision, recall and F1 for cross-entropy and the two forms of VILoss.",
    data=paper.numbers(printed),
)
caption = f"Test scores on KDD (λ = {kdd_divisions}) and CalIt2 (λ = {calit2_divisions}). A model raises an alarm when its predicted probability exceeds 0.5."
paper.show_table(page, 4, table, caption, "{metric}", "{label}\n{set}")

# %% [markdown]
# ## KDD: a model with three features
#
# According to the paper, the model sees 41 features, and the grid is built from three of them. But with 41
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
    Our Table IV, further up, gives the model only the three gridded features. There, all {len(ours)} KDD scores are
    within {furthest:.3f} of the paper's, with and without VILoss. We ranked the readings by their baselines only. This
    one came first, and its VILoss scores match as well. (We had already seen that match in a trial run.) So the 41 in the paper's Table I is probably
    [a mistake](../beyond/errata.ipynb).

    On this task VILoss does help: its L2 form makes F1 {paper.words(l2["kdd", "f1"].gain, "f1")}. But with three features
    there is little to learn. One of them, `dst_host_count`, counts the recent connections to the same host. Take the
    simple rule "it is an attack if that count is at its maximum". It needs no training, and has an accuracy of
    {rule.accuracy:.3f} and an F1 of {rule.f1:.3f}. The paper's best result is no better, with {best.accuracy:.3f} and
    {best.f1:.3f}. In effect, the weights move the model towards that rule.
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
        rule=f"{paper.SCORE_RULE} Each form of VILoss is a case, for each score.",
        evidence=paper.both_forms(paper.pick(gains[name], metric=metrics)),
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
    rule="With and without weights, the 95% interval of recall must lie above 0.95.",
    evidence=f"The lowest interval starts at {recalls.low.min():.3f}.",
    size=paper.size_of(recalls),
)

# %% [markdown]
# ## CalIt2: fewer alarms
#
# Events are rare here, so in nearly every cell they are the minority, and VILoss discounts them. The network then
# predicts lower probabilities for events, and fewer of them pass 0.5. So we expect more of its alarms to be right, but
# more events to be missed.

# %% tags=["hide-input"]
THRESHOLD = "VILoss discounts events, which acts like a higher threshold for the alarm. [In the next chapter](controls.html#figure-class-weights) we get the same rise in precision and fall in recall by giving all events one low weight."
FEW = " All seeds share the same 30 or so test events, so other events could give another result."
FLAT = " The paper's text claims a rise, but its own Table IV shows none."
claim(
    "viloss-calit2-precision", "VILoss raises precision on CalIt2.", "calit2", ["precision"], THRESHOLD + FEW
)
claim(
    "viloss-calit2-recall",
    "VILoss marginally raises recall on CalIt2.",
    "calit2",
    ["recall"],
    THRESHOLD + FLAT,
)
claim("viloss-calit2-f1", "VILoss raises F1 on CalIt2, by about 0.03.", "calit2", ["f1"], THRESHOLD + FEW)
precision, recall = (l2["calit2", metric].gain for metric in ("precision", "recall"))
page.answer(f"""
    A little, on one of the two sets. On KDD, VILoss makes F1, a score from 0 to 1,
    {paper.words(l2["kdd", "f1"].gain, "f1")}. There we match all of the paper's numbers, but only if the model sees 3
    features and not the 41 that the paper lists. On CalIt2, VILoss seems to give fewer false alarms, but it misses more
    events. That test set is small, so its results are uncertain.
""")
page.quote(kdd_within=f"{furthest:.3f}")
page.expect(precision > 0 > recall, "VILoss trades recall for precision on CalIt2")
page.say(f"""
    ## What the paper leaves open, and what we chose

    | Choice | Ours |
    |---|---|
    | KDD's rows | KDD's standard 10% sample, keeping the connections that use the TCP protocol. The first 70% are for training. |
    | KDD's training | {paper.training(kdd(READINGS["kdd"]))} All coefficients start at 0. |
    | CalIt2's rows | The first {calit2_hours:.0%} of the hours, of which the first 70% are for training. Counts are recorded every half hour. We label an hour as an event if either of its two records falls during one. |
    | CalIt2's model | A recurrent network with {calit2_hidden} hidden units, which sees the last {calit2_window} hours. The grid is built from the latest hour's counts. |
    | CalIt2's training | {paper.training(calit2(READINGS["calit2"]))} |
    | Seeds | {seeds} on KDD, and {calit2_seeds} on CalIt2 |
""")

# %% [markdown]
# ## Exercises
#
# **1.** A cell holds 95 hours without an event and 5 with one. With the L2 form, what is the ratio of their weights?

# %% tags=["hide-cell", "solution"]
weights = lb.vi_weights(np.arange(100), np.arange(100) < 5, divisions=1, as_published=True)
page.say(f"""
    An event weighs {weights[0] / weights[-1]:.2f} times as much as another hour. All rows of the cell have the same
    $\\mu$. If a share $p$ of them are events, an event has $\\gamma = (1 - p) / p$, and so $1/(1+\\gamma) = p$. The other
    hours get $1 - p$. When one class is rare, the usual remedy is to give it *more* weight. VILoss does the opposite.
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
# Try a finer grid on CalIt2, and see whether precision rises less and recall falls less:
#
# ```
# lossbook build viloss/classification -p calit2_divisions 20
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
