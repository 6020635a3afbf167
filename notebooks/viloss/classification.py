# %% [markdown]
# # Does VILoss help a classifier?
#
# It trades recall for precision. On CalIt2 the L2 form changes precision by {glue:text}`precision_gain`, much as the
# paper reports, but recall by {glue:text}`recall_gain`, and F1 shows no clear change. On KDD our plain model already has
# an F1 of {glue:text}`kdd_f1`, which leaves nothing to gain.

# %% tags=["parameters", "hide-input"]
seeds = 10  # repetitions on each set; smoke: 2
kdd_epochs = 5.0  # the last checkpoint; smoke: 0.1
calit2_epochs = 80.0  # smoke: 1.0
kdd_divisions = 10  # lambda
calit2_divisions = 5

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from lossbook.experiments.viloss_tables import TABLES
from lossbook.report import verdicts
from lossbook.report import viloss_pages as show
from lossbook.report.page import Page
from lossbook.report.style import WIDTH
from lossbook.report.viloss_scores import TITLES

page = Page("viloss/classification")
runs = {
    "kdd": page.use(TABLES["kdd"](seeds, kdd_epochs, kdd_divisions)),
    "calit2": page.use(TABLES["calit2"](seeds, calit2_epochs, calit2_divisions)),
}
table = show.recomputed(4, runs)
results = table.set_index(["set", "weighting", "metric"]).result
precision, recall, f1 = (results["calit2", "L2", metric] for metric in ("precision", "recall", "f1"))
page.say(
    precision_gain=f"{precision.gain().value:+.2f}",
    recall_gain=f"{recall.gain().value:+.2f}".replace("-", "−"),
    kdd_f1=f"{results['kdd', 'none', 'f1'].estimate.value:.3f}",
    seeds=runs["kdd"].parameters["seeds"],
)
page.expect(precision.gain().value > 0 > recall.gain().value, "VILoss trades recall for precision on CalIt2")
page.expect(f1.direction().word == verdicts.INCONCLUSIVE, "F1 on CalIt2 shows no clear change")
page.expect(
    results["kdd", "none", "f1"].estimate.value > 0.995, "the plain model leaves nothing to gain on KDD"
)
for name, run in runs.items():
    page.say(
        **{
            f"f1_{name}": show.baseline_gap(table, name, "f1"),
            f"epochs_{name}": f"{run.parameters['epochs']:g}",
        }
    )
    page.expect(
        show.rate_is_inside(run, [results[name, "none", "f1"]]), "the baseline's best rate is inside the grid"
    )

# %% [markdown]
# ## The tasks
#
# On KDD Cup 99, logistic regression tells attacks from normal TCP connections. On CalIt2, a small recurrent network
# tells from the people entering and leaving a building whether it is hosting an event. *Precision* is the share of alarms
# that are right, *recall* the share of true cases that raise an alarm, and *F1* their harmonic mean.
#
# With labels of 0 and 1, a row is abnormal when its label is the rarer one in its cell. So VILoss discounts the local
# minority, and where events are rare that means the events. The model then raises fewer alarms.

# %% tags=["hide-input"]
figure, panels = plt.subplots(1, 2, figsize=(WIDTH, 3.5), sharey=True)
for axes, letter, (name, rows) in zip(panels, "ab", table.groupby("set", sort=False), strict=True):
    show.draw_bars(axes, rows, "metric")
    axes.set(title=f"({letter}) {TITLES[name]}", ylim=(0, 1.05))
    axes.tick_params(axis="x", labelsize=10)
panels[0].set_ylabel("test score")
show.bar_legend(figure)
page.figure(
    figure,
    7,
    "On KDD all three losses are nearly perfect, and on CalIt2 VILoss raises precision and lowers recall. Lines are 95% "
    "intervals, and crosses the printed values.",
    alt="Two bar charts of accuracy, precision, recall and F1 for cross-entropy and the two forms of VILoss.",
    data=table.drop(columns="result"),
)
show.show_table(
    page,
    4,
    table,
    "Test scores on KDD and CalIt2, at a probability threshold of one half.",
    "{metric}",
    "{label}\n{set}",
)

# %% tags=["hide-input"]
THRESHOLD = (
    "VILoss discounts events, which acts like a higher alarm threshold: [the controls](controls.html#figure-class-weights) "
    "get the same trade from one weight per class. With so few test events, small changes cannot be told from chance."
)
claims = [
    (
        "kdd",
        ["accuracy", "precision", "f1"],
        "VILoss raises accuracy, precision and F1 on KDD.",
        "Our baseline is too good to beat by 0.005. With a [shuffled split](../beyond/choices.html), which leaves more "
        "room, VILoss still does not raise F1.",
    ),
    ("calit2", ["precision"], "VILoss raises precision on CalIt2, by 10 to 20 points.", THRESHOLD),
    ("calit2", ["f1"], "VILoss raises F1 on CalIt2, by about 3 points.", THRESHOLD),
    ("calit2", ["recall"], "VILoss marginally raises recall on CalIt2.", THRESHOLD),
]
for name, metrics, claim, cause in claims:
    cases = table[(table.set == name) & table.metric.isin(metrics) & (table.weighting != "none")]
    page.claim(
        f"viloss-{name}-{metrics[-1]}",
        claim,
        verdicts.overall(result.verdict() for result in cases.result),
        paper="viloss",
        place="section VI-B, Table IV",
        rule=f"{show.SCORE_RULE} Cases: both forms.",
        evidence=show.gains(cases.result[cases.metric == metrics[-1]]),
        size=show.size_of(cases),
        cause=cause,
    )
recalls = table.query("set == 'kdd' and metric == 'recall'")
page.claim(
    "viloss-kdd-recall",
    "Recall on KDD is high under every loss.",
    verdicts.overall(verdicts.within(result.estimate, 0.95, 1) for result in recalls.result),
    paper="viloss",
    place="section VI-B, Table IV",
    rule="Each 95% interval lies above 0.95.",
    evidence=f"The lowest interval starts at {recalls.low.min():.3f}.",
    size=show.size_of(recalls),
)
counts = f1.rows.query("seed == 0")[["tp", "fp", "fn", "tn"]].sum()
page.say(events=int(counts.tp + counts.fn), hours=int(counts.sum()))

# %% [markdown]
# ## What the paper leaves open
#
# | Choice | Ours |
# |---|---|
# | KDD's rows | All TCP rows of the 10% file, split in file order. Table IV implies about 80% attacks among the test rows, which that split gives and a shuffled one does not. |
# | KDD's features | The three text columns become integer codes, which keeps 41 features. |
# | KDD's training | Plain SGD from zero, batch 256, six rates from 0.0001 to 10, up to {glue:text}`epochs_kdd` epochs. |
# | CalIt2's rows | The first 90% of the hours, split in order. An hour is an event if either of its stamps lies in one. That gives {glue:text}`events` events in {glue:text}`hours` test hours; Table IV implies 32 in about 680. |
# | CalIt2's training | 10 units, windows of six hours, Adam, batch 16, five rates from 0.0003 to 0.03, up to {glue:text}`epochs_calit2` epochs. |
# | Seeds | {glue:text}`seeds` |
#
# Our BCE row has F1 {glue:text}`f1_calit2` on CalIt2. On KDD it has {glue:text}`f1_kdd`. No reading that we tried makes
# logistic regression as weak as the paper's, and we do not under-train to get there.
#
# ## Rerun it
#
# ```
# lossbook build viloss/classification -p calit2_divisions 20
# ```

# %% tags=["remove-cell"]
page.finish()
