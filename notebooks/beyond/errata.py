# %% [markdown]
# # What should a reader of the papers correct?

# %% tags=["hide-input"]
import pandas as pd

from lossbook.report.notebooks import borrow
from lossbook.report.page import Page

page = Page("beyond/errata")
page.answer("""
    A few slips in each, and some places where the VILoss paper's text says more than its own tables show. Most are
    harmless, but the hidden scale of log-cosh decides whether that method works.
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
    - **The headline is in percentage points.** "7.4%" and "11.9%" are differences in MAPE of {points} points. As shares of the
      error they are {relative}. Boston's "4-5%" and the LSTM's "10%" are points too.
    - **KDD's model probably saw three features,** not the 41 of Table I.
      [All its printed scores come out that way](../viloss/classification.ipynb), and none but recall does with 41.
    - **Synth-2D's formula** names a third feature, $x_3$, but the set has two. We read it as $x_2$.
    - **One-row cells are not discussed.** Equation 3 gives their rows weight 0, and equations 7 and 8 divide 0 by 0.
    - **Equation 7** is described as an L1 norm but written as an absolute value. For several targets we take the norm.
    - **Models and settings are chosen by test error**, as the text says. That flatters every row somewhat, so we
      [also choose on validation rows](../viloss/protocol.ipynb).
    - **The best row on Synth-1D** is said to be VILoss on MSE in the L2 form, but {better.sum()} rows of Table II have a lower MAPE.
    - **Recall on CalIt2** is said to improve marginally. Table IV has {recall.base.iloc[0]} without VILoss, and
      {" and ".join(map(str, recall.paper))} with it.
    - **The gain is not uniform.** In the cells counted below, the paper's own result is worse with VILoss than without.
""")
results = printed[printed.table.isin(tables)]
is_error = results.metric.isin(paper.ERRORS)
results = results.assign(worse=(results.paper > results.base).where(is_error, results.paper < results.base))
counts = results.groupby(["table", "set", "metric"]).worse.agg(["sum", "size"]).query("sum > 0").reset_index()
shown = {
    "Table": counts.table.map(ROMAN),
    "Data set": counts.set.map(paper.TITLES),
    "Measure": counts.metric.replace(paper.METRIC_TITLES),
    "VILoss is worse in": counts["sum"].astype(str) + " of " + counts["size"].astype(str) + " cells",
}
page.table(
    pd.DataFrame(shown), "errata", "Printed results in which VILoss loses.", data=results[results.worse]
)

# %% [markdown]
# ## The branches paper
#
# - **Huber's limits are swapped** in section 3.1.3. The loss approaches absolute error (times $\delta$) as
#   $\delta \to 0$, and half the squared error as $\delta \to \infty$.
# - **Equation 9** is a sum where equations 6 and 7 are means, and its absolute value is needless, since
#   $\log\cosh \ge 0$.
# - **Log-cosh has a hidden scale.** It is linear only for errors well above 1 in the target's units. The 2-D targets lie
#   in $(0, 1)$, where it [acts like squared error](../branches/two_dimensions.ipynb).
# - **Equation 1** gives $x$ and $y$ the same dimension, and section 3.3 reuses $y$ as an input.
# - **The switch between laws** is put at 60% of the rows. It is [at 50%](../branches/one_dimension.ipynb).
# - **The second 1-D law** is called a polynomial, but is defined piecewise.
# - **"The bigger cluster"** is right for two laws. What these losses learn is
#   [the median](../branches/optimum.ipynb), which with three laws need not be the biggest.
# - **The classification loop** is described but never run. [We run it](laws_peeling.ipynb).
#
# ## Rerun it
#
# The printed numbers are in `book/published/`. Count the classifiers' table, where a lower score is worse:
#
# ```
# lossbook build beyond/errata -p tables "[4]"
# ```

# %% tags=["remove-cell"]
page.finish()
