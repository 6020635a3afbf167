# %% [markdown]
# # What should a reader of the papers correct?

# %% tags=["hide-input"]
import pandas as pd

from lossbook.report.notebooks import borrow
from lossbook.report.page import Page

page = Page("beyond/errata")
page.answer("""
    Each paper has a few slips, and in some places the VILoss paper's text says more than its own tables show. Most of this is
    harmless, but one omission matters. The branches paper never says that log-cosh depends on the units of the target, and
    those units decide whether its method works.
""")

# %% tags=["parameters"]
tables = [2, 3, 5, 6]  # the printed tables in which to count the results that VILoss makes worse

# %% tags=["remove-cell"]
page.parameters(globals())

# %% tags=["hide-input"]
ROMAN = {2: "II", 3: "III", 4: "IV", 5: "V", 6: "VI"}
if not set(tables) <= ROMAN.keys():
    raise ValueError(f"tables must be among {list(ROMAN)}, which print results, but is {tables}")
paper = borrow("viloss/protocol")
printed = paper.published(*ROMAN)
keys = ["table", "set", "model", "loss", "metric"]
base = printed[printed.weighting == "none"].set_index(keys).paper.rename("base")
printed = printed[printed.weighting != "none"].join(base, on=keys)

best = printed.query("table == 2 and loss == 'MSE' and weighting == 'L2' and metric == 'mape'").set_index(
    "set"
)
better = printed.query("table == 2 and set == 'synth_1d' and metric == 'mape'").paper < best.paper["synth_1d"]
recall = printed.query("set == 'calit2' and metric == 'recall'")
points = " and ".join(f"{100 * (row.base - row.paper):.1f}" for row in best.itertuples())
relative = " and ".join(f"{1 - row.paper / row.base:.0%}" for row in best.itertuples())

# %% [markdown]
# ## The VILoss paper

# %% tags=["hide-input"]
page.say(f"""
    - **The headline gains are in percentage points.** The paper says that VILoss lowers the error by "7.4%" and "11.9%". These
      are one MAPE subtracted from another, which gives {points} points. Relative to the MAPE without VILoss, the gains are
      {relative}. The "4-5%" on Boston and the "10%" on Parking are percentage points too.
    - **The model for KDD probably saw three features,** not the 41 that Table I lists. With three features,
      [we get all the printed scores](../viloss/classification.ipynb). With 41, we get only the printed recall.
    - **Synth-2D's formula** names a third feature, $x_3$, but the set has only two. We take $x_3$ to mean $x_2$.
    - **Cells with a single row are not discussed.** Equation 3 leads to a weight of 0 for such a row, and equations 7 and 8
      divide 0 by 0.
    - **Equation 7** is described as an L1 norm but written as an absolute value. The two are the same if a row has one target.
      If it has several, we use the norm.
    - **The best model is chosen by its test error,** as the text says. We choose our learning rates that way too. That
      makes every result look somewhat better than
      it is, so we [also choose on validation rows](../viloss/protocol.ipynb).
    - **The best result on Synth-1D** is said to come from squared error with the L2 form of VILoss. But {better.sum()} other
      rows of Table II have a lower MAPE.
    - **Recall on CalIt2** is said to improve marginally, but it does not in Table IV. There it is {recall.base.iloc[0]} without
      VILoss, and {" and ".join(map(str, recall.paper))} with the two forms of VILoss.
    - **VILoss does not always win in the paper's own tables.** Below we count the printed results that are worse with VILoss
      than without it.
""")
results = printed[printed.table.isin(tables)]
is_error = results.metric.isin(paper.ERRORS)
results = results.assign(worse=(results.paper > results.base).where(is_error, results.paper < results.base))
counts = results.groupby(["table", "set", "metric"]).worse.agg(["sum", "size"]).query("sum > 0").reset_index()
shown = {
    "Table": counts.table.map(ROMAN),
    "Data set": counts.set.map(paper.TITLES),
    "Measure": counts.metric.replace(paper.METRIC_TITLES),
    "VILoss is worse in": counts["sum"].astype(str) + " of " + counts["size"].astype(str) + " results",
}
page.table(
    pd.DataFrame(shown),
    "errata",
    "How often the paper's own result is worse with VILoss than without it.",
    data=results[results.worse],
)

# %% [markdown]
# ## The branches paper
#
# - **The two extremes of Huber's loss are swapped** in section 3.1.3. In fact, for a small $\delta$ the loss is about $\delta$
#   times the absolute error. For a large $\delta$ it is half the squared error.
# - **Equation 9 adds up the rows' losses,** whereas equations 6 and 7 average them. It also takes an absolute value that is not
#   needed, since $\log\cosh$ is never negative.
# - **Log-cosh has a scale that the paper does not mention.** The loss grows linearly only for errors well above 1 in the target's
#   units. The targets of the 2-D example lie between 0 and 1, so there it
#   [acts like squared error](../branches/two_dimensions.ipynb).
# - **The notation slips twice.** Equation 1 gives the input $x$ and the target $y$ the same number of dimensions, which they
#   need not have. And section 3.3 uses $y$ as the name of an input.
# - **The first law is said to win with 60% of the rows or more, and the second otherwise.** In our runs, the fit
#   switches from one law to the other
#   [near 50%](../branches/one_dimension.ipynb).
# - **The second law of the 1-D example** is called a polynomial. It is not one, because it is defined piece by piece.
# - **Log-cosh is said to learn "the bigger cluster".** That is right for two laws, if their gap is much wider than the
#   noise and the loss's scale. But what it really learns is
#   [the median](../branches/optimum.ipynb), and with three laws the median need not lie on the biggest.
# - **The full method is described but never run.** It fits a network, removes the rows near the fit, and repeats.
#   [We run it](laws_peeling.ipynb).
#
# ## Rerun it
#
# The printed numbers are in `book/published/`. To count VILoss's worse results in Table IV, which holds the classifiers' scores:
#
# ```
# lossbook build beyond/errata -p tables "[4]"
# ```

# %% tags=["remove-cell"]
page.finish()
