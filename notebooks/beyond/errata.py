# %% [markdown]
# # What should a reader of the papers correct?
#
# A few slips in each, and some places where the viloss paper's text claims more than its own tables show. None of them
# breaks either method.

# %% tags=["parameters", "hide-input"]
tables = [2, 3, 5, 6]  # the printed tables of errors to search for losses

# %% tags=["hide-input"]
import pandas as pd

from lossbook.report.page import Page
from lossbook.report.viloss_scores import TITLES, published

page = Page("beyond/errata")
printed = pd.concat([published(number).assign(table=number) for number in range(2, 7)])
keys = ["table", "set", "model", "loss", "metric"]
base = printed[printed.weighting == "none"].set_index(keys).paper.rename("base")
printed = printed[printed.weighting != "none"].join(base, on=keys)

best = printed.query("table == 2 and loss == 'MSE' and weighting == 'L2' and metric == 'mape'").set_index(
    "set"
)
better = printed.query("table == 2 and set == 'synth_1d' and metric == 'mape'").paper < best.paper["synth_1d"]
recall = printed.query("set == 'calit2' and metric == 'recall'")
page.say(
    points=" and ".join(f"{100 * (row.base - row.paper):.1f}" for row in best.itertuples()),
    relative=" and ".join(f"{1 - row.paper / row.base:.0%}" for row in best.itertuples()),
    better=better.sum(),
    recall_base=recall.base.iloc[0],
    recall_weighted=" and ".join(map(str, recall.paper)),
)

# %% [markdown]
# ## Re-weighting
#
# - **The headline understates the result.** "7.4%" and "11.9%" are differences in MAPE of {glue:text}`points` percentage
#   points. As shares of the error they are {glue:text}`relative`.
# - **Synth-2D's formula** names a third feature, $x_3$, but the set has two. We read it as $x_2$.
# - **One-row cells are not discussed.** Equation 3 gives their rows weight 0, and equations 7 and 8 divide 0 by 0.
# - **Equation 7** is described as an L1 norm but written as an absolute value. For several targets we take the norm.
# - **Models and settings are chosen by test error**, as the text says. That flatters every row somewhat, so we
#   [also choose on validation rows](../viloss/protocol.ipynb).
# - **The best row on Synth-1D** is said to be VILoss on MSE in the L2 form, but {glue:text}`better` rows of Table II have
#   a lower MAPE.
# - **Recall on CalIt2** is said to improve marginally. Table IV has {glue:text}`recall_base` without VILoss, and
#   {glue:text}`recall_weighted` with it.
# - **The gain is not uniform.** In the cells counted below, the paper's own VILoss error is above its base loss's.

# %% tags=["hide-input"]
errors = printed[printed.table.isin(tables)].assign(worse=lambda rows: rows.paper > rows.base)
counts = errors.groupby(["table", "set", "metric"]).worse.agg(["sum", "size"]).query("sum > 0").reset_index()
shown = {
    "Table": counts.table.map({2: "II", 3: "III", 4: "IV", 5: "V", 6: "VI"}),
    "Data set": counts.set.map(TITLES),
    "Error": counts.metric.str.upper(),
    "VILoss is worse in": [
        f"{worse} of {cells} cells" for worse, cells in zip(counts["sum"], counts["size"], strict=True)
    ],
}
page.table(pd.DataFrame(shown), "errata", "Printed results in which VILoss loses.", data=errors[errors.worse])

# %% [markdown]
# ## Hidden branches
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
# The printed numbers are in `book/published/`. `lossbook build beyond/errata` counts them again.

# %% tags=["remove-cell"]
page.finish()
