# %% tags=["parameters"]
seeds = 200  # repetitions of each reading of a synthetic set; smoke: 2
real_seeds = 10  # and of a real one; smoke: 2
length = 1.0  # share of each reading's epochs to train for; smoke: 0.01

# %% tags=["hide-input", "shared"]
import json
from itertools import combinations, islice, product

import numpy as np
import pandas as pd

import lossbook as lb
from lossbook.data.real import CAR_PARKS
from lossbook.report import verdicts
from lossbook.report.notebooks import borrow
from lossbook.weighting.viloss import CANDIDATES

paper, controls = borrow("viloss/protocol"), borrow("viloss/controls")
synthetic, regression, classification = map(borrow, ["viloss/synthetic", "viloss/regression", "viloss/classification"])
CHAPTERS = {name: chapter for chapter in (synthetic, regression, classification) for name in chapter.TASKS}


def every(*groups, **choices):
    """Each combination of one dictionary from every group with one value of every choice."""
    singles = [[{choice: value} for value in values] for choice, values in choices.items()]
    return [{k: v for part in parts for k, v in part.items()} for parts in product(*groups, *singles)]


# %% tags=["shared"]
features = every(centre=[0.35], spread=[0.15, 0.25]) + every(centre=[0.5], spread=[0.2, 0.25])
corruption = every(shift=[0.1], corrupted=[0.02, 0.1]) + every(shift=[0.3, None], corrupted=[0.05])
generators = every(features, corruption, noise=[0.005, 0.015], corrupt_test=[False, True])
few = every(corruption, centre=[0.5], spread=[0.25], noise=[0.015], corrupt_test=[False, True])

scaled, raw = ({"scale": "minmax", "scaled_errors": each} for each in (True, False))
finer = every(centre=[0.45, 0.5], spread=[0.2, 0.22], corrupt_test=[False, True])

DECLARED = {
    "synth_1d": every(generators, [scaled], epochs=[2])
    + every(few, [scaled], epochs=[1, 10, 50])
    + every(few, [raw, scaled | {"scale": "minmax-all"}], epochs=[2])
    + every(finer, [scaled], shift=[0.1], corrupted=[0.02], noise=[0.012, 0.014], epochs=[1, 1.5, 2]),
    "synth_2d": every(generators, [raw], epochs=[20])
    + every(few, [raw], epochs=[2])
    + every(few, [scaled, raw | {"scale": "minmax-all"}], epochs=[20])
    + every(finer, [raw], shift=[0.3], corrupted=[0.02, 0.05], noise=[0.009, 0.012], epochs=[20]),
}

# %% tags=["shared"]
scaling = every(scale=["minmax"], clip=[False, True]) + every(scale=["minmax-all", "standard"], clip=[False])
DECLARED["boston"] = every(scaling, shuffle=[False, True], optimizer=["sgd", "adam"], epochs=[10, 50, 200])

usual = {"inputs": CAR_PARKS, "vacancy": True, "shuffle": False, "scale": "minmax"}
others = ("BHMEURBRD01", "BHMMBMMBX01", "BHMNCPHST01", "BHMNCPNST01", "Shopping")
unusual = [usual | change for change in ({"inputs": others}, {"vacancy": False}, {"shuffle": True}, {"scale": "minmax-all"})]
runs = every(optimizer=["adam"], epochs=[2, 3]) + every(optimizer=["sgd"], epochs=[10, 15])
scored = every(scored=["both", "vector norm", "Bull Ring", "Broad Street"])
DECLARED["parking"] = (
    every([usual], scored, runs, window=[3, 6, 12], ahead=[0, 1])
    + every([usual, *unusual], scored, optimizer=["adam"], epochs=[20], window=[6], ahead=[1])
    + every(unusual, scored, optimizer=["adam"], epochs=[2], window=[3], ahead=[1])
)

plain = {"shuffle": False, "scale": "minmax"}
by_all, shuffled = plain | {"scale": "minmax-all"}, plain | {"shuffle": True}
DECLARED["kdd"] = every([plain, by_all, shuffled], inputs=["all", "gridded"], max_bytes=[10**10], epochs=[1])
DECLARED["kdd"] += every([plain], inputs=["all", "gridded"], max_bytes=[10**10, 30_000], epochs=[5])
DECLARED["calit2"] = every([plain, by_all], window=[3, 6, 12], hours=[0.9, 1.0], epochs=[5, 10, 40])
DECLARED["calit2"] += every([shuffled], window=[3, 6, 12], hours=[0.9, 1.0], epochs=[10])

# The features that may span the cells: all of them, or any three. KDD's three are printed.
GRIDS = {"boston": [range(13), *combinations(range(13), 3)], "parking": [range(5), *combinations(range(5), 3)]}
GRIDS |= {"kdd": [range(3)]}


# %% tags=["shared"]
def fitting_grids(task, grids, divisions, most=None):
    """The grids on which LD peaks at the printed lambda, or all if there is none."""
    X = task["data"](0).X
    fitting = (list(grid) for grid in grids if paper.ld_peak(X, list(grid)) == divisions)
    return list(islice(fitting, most)) or list(map(list, grids))


def race(task, losses, weightings, seeds):
    task = task | {"epochs": [length * epoch for epoch in task["epochs"]]}
    return lb.compare(**task, losses=losses, weightings=weightings, seeds=seeds, validation=None, progress=False)


def search(name, make_task, readings, grids, base, printed, divisions, seeds):
    """A row per reading: how near its baseline comes to the printed one, and what VILoss (L2) then does."""
    rows, weighted = [], paper.named("L2", divisions)
    for reading in readings:
        task = make_task(reading)
        reading = reading | {"grid": fitting_grids(task, grids, divisions, 1)[0]} if grids else reading
        results = race(task, base, paper.viloss([divisions], reading.get("grid"), ["L2"]), seeds)
        ours = [paper.estimate(results, metric, model=model, weighting="none").value for model, metric, _ in printed]
        agreed = [paper.agrees(name, metric, theirs, our) for (_, metric, theirs), our in zip(printed, ours, strict=True)]
        distance = np.sqrt(np.mean(np.log(np.maximum(ours, 1e-9) / [theirs for *_, theirs in printed]) ** 2))
        effect = paper.gains(results, [(weighted, "none")], [printed[0][0]]).iloc[0]
        rows.append((json.dumps(reading), ours, distance, all(agreed), *effect[["metric", "gain", "low", "high", "word"]]))
    return pd.DataFrame(rows, columns=["reading", "baseline", "distance", "fits", "metric", "gain", "low", "high", "word"])


# %% tags=["hide-input", "shared"]
def weightings_of(reading, divisions, lambdas, forms):
    """VILoss at every lambda, both forms at the printed one, and each factor of the weight alone."""
    grid = reading.get("grid")
    return paper.viloss(lambdas, grid, forms) | paper.viloss([divisions], grid) | controls.factors(divisions, grid)


def pairs_of(weightings, divisions, lambdas, peak):
    """Every comparison that a claim makes."""
    at = {each: paper.named("L2", each) for each in (*lambdas, divisions, peak)}
    pairs = [(name, "none") for name in weightings if name != "none"]
    pairs += [(at[each], at[best]) for best in (peak, divisions) for each in lambdas if each != best]
    return [*pairs, (at[divisions], paper.named("L1", divisions)), (at[divisions], at[max(lambdas)]), ("none", at[min(lambdas)])]


def peak_of(task, reading, lambdas, seeds):
    """The lambda with the largest LD, on average over the seeds' data."""
    rows = [task["data"](seed).X for seed in seeds]
    rows = [X[:, -1] if X.ndim == 3 else X for X in rows]
    return max(lambdas, key=lambda each: sum(lb.localized_deviation(X, each, features=reading.get("grid")) for X in rows))


def retest(make_task, fitting, grids, losses, models, divisions, lambdas, forms, seeds):
    """Every claim's comparisons under each fitting reading, and under each fitting grid of the first."""
    readings, frames = list(map(json.loads, fitting)), []
    if grids:
        readings += [readings[0] | {"grid": grid} for grid in fitting_grids(make_task(readings[0]), grids, divisions)[1:]]
    for reading in readings:
        task, weightings = make_task(reading), weightings_of(reading, divisions, lambdas, forms)
        peak = peak_of(task, reading, lambdas, seeds[:10])
        found = paper.gains(race(task, losses, weightings, seeds), pairs_of(weightings, divisions, lambdas, peak), models)
        frames.append(found.assign(reading=json.dumps(reading), peak=peak))
    found = pd.concat(frames)
    return found.astype(dict.fromkeys(found.select_dtypes(float), "float32"))


def study(page, name, seeds=seeds, real_seeds=real_seeds):
    """The search over one set's readings, nearest first, and the fitting ones tested again on fresh seeds."""
    chapter, divisions, title = CHAPTERS[name], paper.PRINTED_DIVISIONS[name], paper.TITLES[name]
    printed = paper.pick(paper.published(2, 3, 4, 5, 6), set=name, weighting="none", loss=["MSE", "BCE"])
    printed = printed.sort_values("metric", key=lambda metric: ~metric.isin(["mape", "f1"]), kind="stable")
    base, is_real = {printed.loss.iloc[0]: chapter.LOSSES[printed.loss.iloc[0]]}, chapter is not synthetic
    count, make_task, grids = real_seeds if is_real else seeds, chapter.TASKS[name], GRIDS.get(name)
    baseline = list(printed[["model", "metric", "paper"]].itertuples(index=False, name=None))
    arguments = name, make_task, DECLARED[name], grids, base, baseline, divisions, range(1000, 1000 + count)
    found = page.run(f"{title}: all readings", search, *arguments, study=True).sort_values("distance", kind="stable")
    fitting = list(found.reading[found.fits] if found.fits.any() else found.reading[:5])
    if is_real:
        models = dict.fromkeys(["best", *printed.model] if printed.model.nunique() > 1 else ["best"])
        arguments = base, list(models), divisions, list(CANDIDATES), ["L2"], range(2000, 2000 + count)
    else:
        fresh = range(2000, 2000 + count // 2)
        arguments = synthetic.LOSSES, ["best"], divisions, synthetic.divisions, ["L1", "L2"], fresh
    return found, page.run(f"{title}: fitting readings", retest, make_task, fitting, grids, *arguments, study=True)
