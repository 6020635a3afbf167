"""Eight ways to treat awkward targets, compared on the same splits with three kinds of model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import HuberRegressor, LinearRegression, QuantileRegressor
from sklearn.preprocessing import StandardScaler

from lossbook import losses
from lossbook.data import boston, tabular
from lossbook.data.split import TRAINING_SHARE, Split
from lossbook.data.synthetic import synth
from lossbook.experiments.store import Tables, experiment
from lossbook.inputs import Floats, as_pair
from lossbook.training.models import MLP, Polynomial
from lossbook.training.sweep import Arm, Problem, Schedule, sweep
from lossbook.weighting.robust import robust_weights
from lossbook.weighting.viloss import vi_weights

DEVELOPMENT = {"Boston": boston.load, "airfoil": tabular.airfoil, "abalone": tabular.abalone}
HELD_OUT = {
    "auto-mpg": tabular.auto_mpg,
    "penguins": tabular.penguins,
    "diabetes": tabular.diabetes,
    "CalIt2": tabular.building,
}
SYNTHETIC = ("Synth-1D", "Synth-2D", "skewed", "heteroscedastic")
GROUPS = {"development": tuple(DEVELOPMENT), "held out": tuple(HELD_OUT), "synthetic": SYNTHETIC}
CONDITIONS = ("clean", "corrupted", "rare extremes")
FIRST_SEED = 1000  # development used lower ones
MOST_ROWS = 1000  # for training; all the others test


def lds_weights(y: Floats) -> Floats:
    """Label distribution smoothing (Yang et al. 2021): 1 / a smoothed square root of the histogram."""
    counts, edges = np.histogram(y, bins=50)
    smooth = gaussian_filter1d(np.sqrt(counts), sigma=2, radius=2, mode="constant")
    weights = 1 / smooth[np.digitize(y.ravel(), edges[1:-1])]
    return weights / weights.mean()


def dense_weights(y: Floats) -> Floats:
    """DenseWeight (Steininger et al. 2021), by its authors' package at its default strength."""
    from denseweight import DenseWeight

    return np.asarray(DenseWeight(alpha=1.0).fit(y.ravel()), dtype=np.float64)


WEIGHTINGS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "VILoss as published": partial(vi_weights, as_published=True),
    "VILoss default": vi_weights,
    "DenseWeight": lambda x, y: dense_weights(y),
    "LDS": lambda x, y: lds_weights(y),
    "robust weights": robust_weights,
}
METHODS = ("plain", "Huber", "L1", *WEIGHTINGS)


@experiment(files=(boston.FILE, *tabular.FILES), packages=("denseweight",), study=True)
def weights_study(seeds: int, corrupted: float, data_sets: list[str]) -> Tables:
    """Return a row per data set, condition, model, method and seed, with errors in sd of the clean target."""
    rows = []
    for name, condition in product(data_sets, CONDITIONS):
        numbers = range(FIRST_SEED, FIRST_SEED + seeds)
        splits = [spoil(clean_split(name, seed), condition, corrupted, seed) for seed in numbers]
        weights = [{method: weigh(s.x, s.y) for method, weigh in WEIGHTINGS.items()} for s in splits]
        networks = _networks(splits, weights)
        for seed, split, by_method, network in zip(numbers, splits, weights, networks, strict=True):
            fits = [*_scikit_fits(split, by_method, degree=6 if name.startswith("Synth") else 1), *network]
            case = {"data": name, "condition": condition, "seed": seed}
            regions = _regions(split)
            for model, method, prediction in fits:
                error = np.abs(prediction - split.y_test.ravel())
                scores = {region: error[inside].mean() for region, inside in regions.items()}
                scores |= {"mae": error.mean(), "rmse": np.sqrt(np.mean(error**2))}
                rows.append(case | {"model": model, "method": method} | scores)
    fits_table = pd.DataFrame(rows)
    return {"fits": fits_table.astype(dict.fromkeys(["mae", "rmse", "sparse", "extreme"], "float32"))}


def clean_split(name: str, seed: int) -> Split:
    """Return a random split, with features and target standardised on its training rows."""
    if name in ("Synth-1D", "Synth-2D"):
        split = synth(int(name[-2]), seed, corrupted=0)
    else:
        x, y = as_pair(*_rows(name, seed))
        split = Split.of(x, y, share=min(TRAINING_SHARE, MOST_ROWS / len(x)), shuffle=seed)
    x_scale, y_scale = (StandardScaler().fit(part).transform for part in (split.x, split.y))
    return Split(x_scale(split.x), y_scale(split.y), x_scale(split.x_test), y_scale(split.y_test))


def spoil(split: Split, condition: str, share: float, seed: int) -> Split:
    """Shift a `share` of the training targets by 2 to 6 sd, mostly upward; or make the largest rare."""
    rng, rows = np.random.default_rng([seed, 5]), len(split.y)
    if condition == "corrupted":
        shift = rng.uniform(2, 6, rows) * rng.choice([1, 1, 1, -1], rows)
        return replace(split, y=split.y + (shift * (rng.permutation(rows) < round(share * rows)))[:, None])
    if condition == "rare extremes":
        top_fifth = np.argsort(split.y.ravel(), kind="stable")[-(rows // 5) :]
        gone = rng.permutation(top_fifth)[len(top_fifth) // 5 :]
        return replace(split, x=np.delete(split.x, gone, axis=0), y=np.delete(split.y, gone, axis=0))
    return split


def _rows(name: str, seed: int) -> tuple:
    if load := (DEVELOPMENT | HELD_OUT).get(name):
        return load()
    if name not in SYNTHETIC:
        raise ValueError(f"unknown data set {name!r}; choose from {[*DEVELOPMENT, *HELD_OUT, *SYNTHETIC]}")
    rng = np.random.default_rng([seed, 6])
    x = rng.uniform(size=(3000, 4))
    law = 1 + 3 * x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2])
    if name == "skewed":
        return x, law**2 * rng.gamma(2, 0.5, len(x))
    return x, law + (0.05 + x[:, 3] ** 2) * rng.normal(size=len(x))


def _regions(split: Split) -> dict[str, np.ndarray]:
    """The fifth of the test rows farthest from their five nearest training rows, and the top tenth in y."""
    distance, y = KDTree(split.x).query(split.x_test, k=5)[0].mean(axis=1), split.y_test.ravel()
    return {"sparse": distance >= np.quantile(distance, 0.8), "extreme": y >= np.quantile(y, 0.9)}


def _scikit_fits(split: Split, weights: dict[str, Floats], degree: int) -> Iterator[tuple[str, str, Floats]]:
    """Yield (model, method, test predictions) for the linear and the boosted models."""
    powers = [Polynomial(degree).prepare(x)[:, :-1] for x in (split.x, split.x_test)]
    terms = list(map(StandardScaler().fit(powers[0]).transform, powers))
    boosted = partial(GradientBoostingRegressor, random_state=0)
    for method in METHODS:
        linear, trees = {
            # Both bend where 82% of Gaussian errors are smaller, the usual 1.35 sd.
            "Huber": (HuberRegressor(max_iter=2000), boosted(loss="huber", alpha=0.82)),
            "L1": (QuantileRegressor(alpha=0, solver="highs-ipm"), boosted(loss="absolute_error")),
        }.get(method, (LinearRegression(), boosted()))
        y, weight = split.y.ravel(), weights.get(method)
        yield "linear", method, linear.fit(terms[0], y, sample_weight=weight).predict(terms[1])
        yield "boosted", method, trees.fit(split.x, y, sample_weight=weight).predict(split.x_test)


def _networks(splits: list[Split], weights: list[dict[str, Floats]]) -> list[list[tuple[str, str, Floats]]]:
    """Train every method's network on each split. A fifth of the rows picks its rate, and Huber's bend."""
    cut = len(splits[0].x) * 4 // 5
    problems = [
        Problem(seed, s.x[:cut], s.y[:cut], np.vstack([s.x[cut:], s.x_test]), {m: w[m][:cut] for m in w})
        for seed, (s, w) in enumerate(zip(splits, weights, strict=True))
    ]
    arms = [("plain", Arm(losses.squared)), ("L1", Arm(losses.absolute))]
    arms += [("Huber", Arm(partial(losses.huber, delta=delta))) for delta in (0.2, 0.7)]
    arms += [(method, Arm(losses.squared, method)) for method in WEIGHTINGS]
    schedule = Schedule("adam-cosine", batch=64, rates=(3e-4, 1e-3, 3e-3, 1e-2, 3e-2), epochs=[60])
    predictions = sweep(MLP(), problems, [arm for _, arm in arms], schedule)[:, :, :, -1, :, 0]
    fits: list[list[tuple[str, str, Floats]]] = [[] for _ in splits]
    for (index, split), method in product(enumerate(splits), METHODS):
        candidates = np.concatenate(predictions[index, [name == method for name, _ in arms]])
        validation, test = np.split(candidates, [len(split.y) - cut], axis=1)
        error = np.abs(validation - split.y[cut:].T).mean(axis=1)
        fits[index].append(("neural", method, test[np.nanargmin(error)]))
    return fits
