# %% [markdown]
# # Build VILoss yourself

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

import lossbook as lb
from lossbook.report.page import Page

page = Page("viloss/build_it")  # shows this chapter's figures and numbers

# %% [markdown]
# ## Six rows, by hand
#
# Here is a whole data set. Three rows crowd together on the left. Three are spread out on the right, and the middle one
# of those has an odd target.

# %%
x = np.array([0.0, 0.1, 0.2, 0.6, 0.8, 1.0])
y = np.array([1.0, 1.0, 1.0, 2.0, 5.0, 2.0])

# %% [markdown]
# 1. **Cells.** With $\lambda = 2$ we cut at $x = 0.5$, which puts three rows in each cell.
# 2. **Uniqueness.** The right cell's $x$ values lie twice as far apart as the left cell's. So the two standard deviations
#    are $s$ and $2s$, and their average is $1.5s$. Divide each one by that average, and then square the result. This
#    gives $\mu = 4/9$ on the left, and $16/9$ on the right.
# 3. **Abnormality.** We use the L2 form. The left cell's targets are all equal, so we set $\gamma = 0$. On the right
#    the mean target is 3, and the squared distances from it are 1, 4 and 1. These average 2, which is $\sigma_y^2$.
#    Dividing by 2 gives $\gamma = 0.5$, 2 and 0.5.
# 4. **Weights.** $\mu / (1 + \gamma)$ is $4/9$ for each left row, and $32/27$, $16/27$ and $32/27$ on the right.
#
# The same steps in code, beside the library's answer:

# %%
rows = pd.DataFrame({"x": x, "y": y, "cell": np.where(x < 0.5, "left", "right")})
spread = rows.groupby("cell").x.std(ddof=0)
rows["uniqueness"] = rows.cell.map((spread / spread.mean()) ** 2)

distance = (rows.y - rows.groupby("cell").y.transform("mean")) ** 2
rows["abnormality"] = (distance / distance.groupby(rows.cell).transform("mean")).fillna(0)

rows["weight"] = rows.uniqueness / (1 + rows.abnormality)
rows["vi_weights"] = lb.vi_weights(x, y, divisions=2, as_published=True)

page.table(rows.round(3), "six-rows", "The odd row counts half as much as its neighbours.", data=rows)
by_hand = np.array([12, 12, 12, 32, 16, 32]) / 27
page.expect(np.allclose([rows.weight, rows.vi_weights], by_hand), "the weights are those worked by hand")

# %% [markdown]
# ## Data
#
# Now a task worth training on. The [law](../../book/glossary.md#law) is a wave, and some targets are far too high, as if a
# sensor had a fault. We keep clean rows for testing.

# %% tags=["parameters"]
corrupted = 0.15  # share of the training targets that are too high
divisions = 10  # lambda
hidden = 16  # units in the network's hidden layer
rate = 0.02  # the learning rate
steps = 500  # smoke: 20

# %% tags=["remove-cell"]
page.parameters(globals())

# %%
rng = np.random.default_rng(0)
X, X_test = rng.uniform(-1, 1, (300, 1)), np.linspace(-1, 1, 200)[:, None]
y, y_test = np.sin(3 * X) + 0.05 * rng.normal(size=X.shape), np.sin(3 * X_test)
y += 3 * (rng.random(X.shape) < corrupted)

# %% [markdown]
# ## A model and a loop
#
# This is an ordinary PyTorch loop. Each step looks at all rows, and each row's squared error is multiplied by its
# [weight](../../book/glossary.md#weight). With all weights at 1, it is plain [MSE](../../book/glossary.md#mse).


# %%
def network(inputs, outputs):
    torch.manual_seed(0)  # every run starts from the same parameters
    return torch.nn.Sequential(
        torch.nn.Linear(inputs, hidden), torch.nn.Tanh(), torch.nn.Linear(hidden, outputs)
    )


def train(weights):
    model = network(1, 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=rate)
    inputs, targets, weights = (torch.tensor(each).float() for each in (X, y, weights))
    for _ in range(steps):
        optimizer.zero_grad()
        loss = (weights[:, None] * (model(inputs) - targets) ** 2).mean()
        loss.backward()
        optimizer.step()
    return model(torch.tensor(X_test).float()).detach().numpy()


plain = train(np.ones(len(y)))


# %%
def show(fit, weights, name, caption):
    figure, axes = plt.subplots()
    axes.scatter(
        X, y, s=14 * weights / weights.mean(), color="grey", linewidths=0, label="rows (area = weight)"
    )
    axes.plot(X_test, y_test, ":", color="black", label="law")
    axes.plot(X_test, fit, linewidth=2.5, label="fit")
    axes.set(xlabel="x", ylabel="y")
    figure.legend(loc="outside lower center", ncols=3)
    drawn = pd.DataFrame({"x": X_test[:, 0], "law": y_test[:, 0], "fit": fit[:, 0]})
    page.figure(
        figure, name, caption, alt="A wave of rows with a sparse copy far above it, and a fit.", data=drawn
    )


show(
    plain,
    np.ones(len(y)),
    "build-plain",
    "Without weights, the corrupted rows lift the whole fit off the law.",
)

# %% [markdown]
# ## Change one thing
#
# Change nothing else, but pass VILoss's weights to `train`.

# %%
weights = lb.vi_weights(X, y, divisions=divisions, as_published=True)
weighted = train(weights)
show(
    weighted,
    weights,
    "build-weighted",
    "The corrupted rows now have small weights (small dots), and the fit lies much nearer to the law.",
)

# %% [markdown]
# The corrupted rows stand out in their cells, so they count less. They still count a little, so the fit is slightly too
# high.
#
# ## The same, in one call
#
# One run with one learning rate proves little. The next chapters need thousands of runs. They use
# [`lb.compare`](../../book/manual/compare.md), which trains many models at once. Given our settings, it does just what
# our loop did.

# %%
results = lb.compare(
    lb.Data(X, y, X_test, y_test),
    models={"network": network},
    losses={"MSE": lb.losses.squared},
    weightings={"none": None, "VILoss": lambda X, y: weights},
    optimizer="adam",
    batch=len(y),
    rates=[rate],
    epochs=[steps],
    seeds=1,
    scale=None,
    validation=None,
)
again = results.model(weighting="VILoss")(X_test).numpy()
difference = np.abs(again - weighted).max()

# %% tags=["remove-input"]
before, after = (np.abs(fit - y_test).mean() for fit in (plain, weighted))
page.say(
    f"The predictions of `lb.compare` and of our weighted loop differ by at most {difference:.0e}, a rounding error."
)
page.answer(f"""
    To use VILoss, you add one multiplication to an ordinary training loop. Here you work out its weights by hand, and
    then train a small network with and without them. The data is a sine wave between −1 and 1, with {corrupted:.0%} of
    its targets corrupted. The mean absolute test error is {before:.2f} without the weights, and {after:.2f} with them.
""")
page.expect(difference < 0.02, "lb.compare gives the same fit as the loop")
page.expect(after < before / 2 or not corrupted, "the weights undo most of the lift")
page.track("error with weights", after, 0.02)

# %% [markdown]
# ## Exercises
#
# **1.** Make the odd target among the six rows 500 instead of 5. How much smaller does its weight get?

# %% tags=["hide-cell", "solution"]
weight = lb.vi_weights(x, [1, 1, 1, 2, 500, 2], divisions=2, as_published=True)[4]
page.say(f"""
    Not at all: it is {weight:.3f}, as before. The target moves further from the cell's mean, but $\\sigma_y$ grows by the
    same factor, so $\\gamma$ stays the same. With $n$ rows in a cell, $\\gamma$ is at most $n - 1$. So in a cell with few
    rows, even a wild target keeps much of its weight.
""")

# %% [markdown]
# **2.** Train with a single cell, $\lambda = 1$. Is the fit better or worse than with ten cells, and why?

# %% tags=["hide-cell", "solution"]
one_cell = np.abs(train(lb.vi_weights(X, y, divisions=1, as_published=True)) - y_test).mean()
page.say(f"""
    Worse: the mean error is {one_cell:.2f}, against {after:.2f} before. With a single cell, each target is compared with
    the mean of all targets. Correct rows in the wave's trough are almost as far from that mean as the corrupted rows
    above the trough. So both get about the same weight.
""")

# %% [markdown]
# ## Rerun it
#
# Take the corruption away, and see that both fits then lie on the law:
#
# ```
# lossbook build viloss/build_it -p corrupted 0
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
