"""Long studies: the branch method against its peers and at scale, and the test's false alarms and power."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from lossbook.branches.hidden_feature import hidden_feature_test
from lossbook.branches.regressor import BranchRegressor
from lossbook.data.families import FAMILIES, HELD_OUT, ONE_LAW, SEVERAL_LAWS, SIX_SD_GAP, Table, draw
from lossbook.experiments import laws_peers as peers
from lossbook.experiments.laws_scores import fresh_seeds, label_accuracy
from lossbook.experiments.store import Tables, experiment


@experiment(study=True)
def laws_suite(seeds: int, rows: int, few_rows: int) -> Tables:
    """Every method on every family; those with one or two features also on `few_rows` rows.

    A small table's score is often all or half, so ours gets four times as many of them for its median.
    """
    small = [name for name, family in SEVERAL_LAWS.items() if family.features <= 2]
    return {
        "several": _contest(list(SEVERAL_LAWS), rows, seeds),
        "one": _contest(list(ONE_LAW), rows, 2 * seeds),
        "small": _contest(small, few_rows, seeds),
        "small_ours": _contest(small, few_rows, 4 * seeds, only="ours"),
    }


@experiment(study=True)
def laws_held_out(seeds: int, rows: int) -> Tables:
    """Every method on the families that played no part in the method's design."""
    return {"fits": _contest(list(HELD_OUT), rows, seeds)}


@experiment(study=True)
def laws_scaling(sizes: list[int]) -> Tables:
    """The time of a fit as the table grows."""
    names = ("paper 1-D, 60/40", "paper 2-D, 60/40", "fold", "10 features, 7 idle")
    return {"fits": pd.concat([_contest(list(names), size, 1, only="ours") for size in sizes])}


@experiment(study=True)
def laws_alarms(sets: int, rows: int, few_rows: int, gaps: list[float]) -> Tables:
    """P-values on `sets` tables of each single law, on a tenth as many small ones, and by gap."""

    def pvalue(table: Table) -> float:
        return hidden_feature_test(table.X, table.y).pvalue

    one = [
        (name, size, seed, pvalue(draw(name, size, seed)))
        for size, count in ((rows, sets), (few_rows, sets // 10))
        for name, seed in product(ONE_LAW, fresh_seeds(count))
    ]
    several = []
    for (name, family), gap in product(SIX_SD_GAP.items(), gaps):
        for seed in fresh_seeds(sets // 5):
            table = replace(family, sd=np.max(family.sd) * 6 / gap).draw(rows, np.random.default_rng(seed))
            several.append((name, gap, seed, pvalue(table)))
    return {
        "one": pd.DataFrame(one, columns=["family", "rows", "seed", "pvalue"]),
        "several": pd.DataFrame(several, columns=["family", "gap", "seed", "pvalue"]),
    }


def _contest(names: list[str], rows: int, seeds: int, only: str | None = None) -> pd.DataFrame:
    """A row for each fit, with its CPU seconds. All methods get the same table, one after the other."""
    for method in _methods("circle", draw("circle", 100, 0), 0).values():
        method()  # so that no method is charged for imports
    fits = []
    for name, seed in product(names, fresh_seeds(seeds)):
        table = draw(name, rows, seed)
        for method_name, method in _methods(name, table, seed).items():
            if only in (None, method_name):
                start = time.process_time()
                labels = method()
                seconds = time.process_time() - start
                score = (len(set(labels) - {-1}), label_accuracy(table, labels), seconds)
                fits.append((name, rows, seed, len(FAMILIES[name].laws), method_name, *score))
    return pd.DataFrame(
        fits, columns=["family", "rows", "seed", "laws", "method", "found", "accuracy", "seconds"]
    )


def _methods(name: str, table: Table, seed: int) -> dict[str, Callable[[], np.ndarray]]:
    family = FAMILIES[name]
    methods: dict[str, Callable[[], np.ndarray]] = {
        "ours": lambda: BranchRegressor().fit(table.X, table.y).labels_,
        "peeling": lambda: BranchRegressor(method="peel").fit(table.X, table.y).labels_,
    }
    if len(family.laws) == 1:  # a peer that is told so has nothing left to do
        return methods
    given = (scale(table.X), scale(table.y), len(family.laws), seed)
    return methods | {
        "RANSAC": partial(peers.repeated_ransac, *given, noise=np.max(family.sd) / table.y.std()),
        "Gaussian mixture": partial(peers.gaussian_mixture, *given),
        "spline mixture": partial(peers.spline_mixture, *given),
        "MDN": partial(peers.mixture_density_network, *given),
        "MDN, 3 starts": partial(peers.mixture_density_network, *given, starts=3),
    }
