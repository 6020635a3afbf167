# %% [markdown]
# # Build it yourself: a network that picks a law

# %% tags=["remove-input"]
from lossbook.report.page import Page

page = Page("branches/build_it")

# %% [markdown]
# [The tug of war](losses.ipynb) says that the [loss](../../book/glossary.md#loss) decides what a network learns from two
# mixed [laws](../../book/glossary.md#law). Here you test that with plain PyTorch, in a few seconds. All the code is shown, so
# change whatever you like.
#
# ## The data
#
# We take the paper's first example. One law has an arch in the middle, and the other is flat there. A biased coin decides which
# law each row obeys. That coin is the [hidden feature](../../book/glossary.md#hidden-feature): the network never sees it.

# %% tags=["parameters"]
rows = 1000
share = 0.7  # the chance that a row obeys the law with the arch
noise = 5.0
hidden = 32  # units in each of two hidden layers
rate = 0.005
steps = 1000  # smoke: 5
seed = 0

# %% tags=["remove-cell"]
page.parameters(globals())

# %%
import matplotlib.pyplot as plt
import pandas as pd
import torch
from torch import nn

torch.manual_seed(seed)
x = 12 * torch.rand(rows, 1) - 6
arch = (x**2 - 16) ** 2
flat = torch.where(x.abs() <= 4, 0, arch)
y = torch.where(torch.rand(rows, 1) < share, arch, flat) + noise * torch.randn(rows, 1)

# %% [markdown]
# ## The model
#
# Layers learn best on numbers of size about 1. So the model divides $x$ by 3 on the way in, and multiplies its output by 100
# on the way out. That way the targets $y$ need no rescaling, and the loss measures errors in their original units.


# %%
class Network(nn.Module):
    def __init__(self, inputs=1, outputs=1):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden),
            nn.Tanh(),
            nn.Linear(hidden, hidden),
            nn.Tanh(),
            nn.Linear(hidden, outputs),
        )

    def forward(self, x):
        return 100 * self.layers(x / 3)


# %% [markdown]
# ## The loop
#
# Each step makes a prediction for every row, averages the losses, and changes the network's weights so as to lower that
# average. The [learning rate](../../book/glossary.md#learning-rate) falls to zero over the run, so that training comes to rest.
# We call the curve that the network has then learnt its *fit*.


# %%
def train(loss):
    torch.manual_seed(seed)  # every loss starts from the same weights
    model = Network()
    optimizer = torch.optim.Adam(model.parameters(), lr=rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(model(x), y).mean().backward()
        optimizer.step()
        schedule.step()
    return model.requires_grad_(False)


def squared(prediction, target):
    return (prediction - target) ** 2


# %%
grid = torch.linspace(-6, 6, 121)[:, None]


def show(model, name, caption):
    figure, axes = plt.subplots(figsize=(7, 3))
    axes.plot(x, y, ".", color="grey", markersize=3)
    axes.plot(grid, model(grid), linewidth=3)
    axes.set(xlabel="x", ylabel="y")
    dots = pd.DataFrame({"series": "rows", "x": x[:, 0], "y": y[:, 0]})
    line = pd.DataFrame({"series": "fit", "x": grid[:, 0], "y": model(grid)[:, 0]})
    alt = f"Grey rows on an arch and a flat line, with a blue fit. {caption}"
    page.figure(figure, f"build-{name}", caption, alt=alt, data=pd.concat([dots, line]))


averaging = train(squared)
show(averaging, "squared", "With squared error, the fit runs between the laws.")

# %% [markdown]
# ## Change one thing: the loss
#
# With squared error, the network has learnt an average of the two laws, in which each law counts by its share of the rows. Now
# swap in log-cosh, and keep all else the same.
#
# The formula needs some care. For a large error $r$, $\cosh r = (e^r + e^{-r})/2$ is too big for the computer to store. So we
# use `logaddexp`, which finds $\log(e^r + e^{-r})$ without computing the sum, and then subtract $\log 2$.


# %%
def log_cosh(prediction, target):
    error = prediction - target
    return torch.logaddexp(error, -error) - torch.log(torch.tensor(2.0))


choosing = train(log_cosh)
show(choosing, "log-cosh", "With log-cosh, the fit follows the law that has more rows.")

# %% [markdown]
# ## Change one more thing: the units
#
# Suppose that $y$ was in metres, and we now measure it in kilometres. Squared error would still learn the same
# curve as before. Does log-cosh still follow the arch?

# %%
in_kilometres = train(lambda prediction, target: log_cosh(prediction / 1000, target / 1000))
show(in_kilometres, "units", "With log-cosh and y divided by 1000, the fit is back between the laws.")

# %% tags=["remove-input"]
mean, chosen, shrunk = (model(torch.zeros(1, 1)).item() for model in (averaging, choosing, in_kilometres))
page.say(f"""
    It does not. At $x = 0$, one law gives 256 and the other 0. The squared-error network predicts {mean:.0f} there, and the first
    log-cosh network {chosen:z.0f}. The one that was trained in kilometres predicts {shrunk:.0f}, converted back to metres.

    In kilometres, all errors are well below 1, and for such small errors log-cosh acts like squared error. The same thing will
    happen in [the paper's second experiment](two_dimensions.ipynb).
""")
page.answer(f"""
    At one input, some rows have a target near 256 and the others a target near 0. Trained with squared error, a small network
    predicts {mean:.0f} there. Change only the loss, to log-cosh, and it predicts {chosen:z.0f}. This chapter builds that
    experiment from scratch.
""")
page.expect(abs(chosen - 256 * (share > 0.5)) < 25, "log-cosh follows the majority")
page.expect(
    max(abs(value - 256 * share) for value in (mean, shrunk)) < 40, "the other two fits are near the mean"
)
page.track("log-cosh at x = 0", chosen, 5)

# %% [markdown]
# ## The same fit from the library
#
# The result of one run can be luck. So the next chapters repeat each experiment with many random
# [seeds](../../book/glossary.md#seed). They use [`lb.compare`](../../book/manual/compare.md), which runs the training loop for
# all seeds at once. Given our model and our settings, it should return the same fits as our own loop.

# %%
import lossbook as lb

results = lb.compare(
    lb.Data(x, y, x, y),  # we need no test error, so any test rows will do
    models={"ours": Network},
    losses={"MSE": squared, "log-cosh": log_cosh},
    optimizer="adam-cosine",
    rates=rate,
    batch=rows,  # all rows at once, so one epoch is one step
    epochs=steps,
    seeds=[seed],
    scale=None,
    validation=None,
    at=grid,
)
curves = results.fits.set_index("loss").prediction
ours = {"MSE": averaging, "log-cosh": choosing}
apart = {name: abs(curves[name] - model(grid)[:, 0].numpy()).max() for name, model in ours.items()}

# %% tags=["remove-input"]
page.say(f"""
    The library's curve differs from ours by at most {apart["MSE"]:.4f} for squared error and {apart["log-cosh"]:.2f} for log-cosh.
    That is very little, since the targets go up to {y.max():.0f}. The cause is rounding: the library adds the same numbers in
    another order, and many steps of training can magnify the tiny differences.
""")
page.expect(apart["MSE"] < 1 and apart["log-cosh"] < 5, "the library gives the same fits")

# %% [markdown]
# ## Exercises
#
# **1.** Write absolute error as a loss, and train with it. Which of the three fits above does it resemble?

# %% tags=["hide-cell", "solution"]
absolute = train(lambda prediction, target: (prediction - target).abs())
page.say(f"""
    It predicts {absolute(torch.zeros(1, 1)).item():z.0f} at $x = 0$, so it resembles the first log-cosh fit. When most errors are
    far above 1, the two losses pull alike.
""")

# %% [markdown]
# **2.** Find the *other* law. Drop the rows that lie near the log-cosh fit, and look at what is left.

# %% tags=["hide-cell", "solution"]
left = (y - choosing(x)).abs() > 4 * noise
page.say(f"""
    {left.sum()} of the {rows} rows are left, with a median $y$ of {y[left].median():z.0f}. Nearly all belong to the law with fewer rows, and
    a second network trained on them would learn it. That is the paper's whole method, which
    [a later chapter](../beyond/laws_peeling.ipynb) tests.
""")

# %% [markdown]
# ## Rerun it
#
# Give the flat law the majority, and watch the log-cosh fit change sides:
#
# ```
# lossbook build branches/build_it -p share 0.3
# ```
#
# Or download the notebook from the link under any figure, and run it in JupyterLab.

# %% tags=["remove-cell"]
page.finish()
