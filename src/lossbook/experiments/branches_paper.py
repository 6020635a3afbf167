"""The branches paper's two experiments (its Figures 6 to 11)."""

from dataclasses import replace

import pandas as pd

from lossbook.data.branch_sets import ONE_DIMENSION, TWO_DIMENSIONS
from lossbook.experiments.branches_fit import LOG_COSH, MAE, MSE, RATES, Training, curves, train, two
from lossbook.experiments.store import Tables, experiment

SHARES_1D = (0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9)
SHARES_2D = (0.1, 0.25, 0.4, 0.6, 0.75, 0.9)
#: The scales of log-cosh that lead from eq. 9 to the paper's Figure 11.
SCALES_2D = (1.0, 0.3, 0.1, 0.03, 0.01)
RESCALED = ("log-cosh", SCALES_2D[-1])
#: At 50/50 the linear losses are almost flat between the laws, so that case is also trained this much longer.
LONGER = 16


@experiment()
def branches_one_dimension(seeds: int, steps: int, rows: int, noise: float, hidden: list[int]) -> Tables:
    """Each law alone and without noise (`single`), noisy mixtures (`fits`), and 50/50 for longer (`tie`)."""
    data, training = replace(ONE_DIMENSION, rows=rows, noise=noise), Training(steps, hidden)
    single, single_grid = train(replace(data, noise=0), two((1.0, 0.0)), [LOG_COSH], seeds, training)
    fits, on_grid = train(data, two(SHARES_1D), [MSE, MAE, LOG_COSH], seeds, training)
    tie, tie_grid = train(data, two([0.5]), [MAE, LOG_COSH], seeds, replace(training, steps=LONGER * steps))
    drawn = fits[fits.share.isin([0.4, 0.5, 0.55, 0.6, 0.8])]
    shown = pd.concat([curves(single, single_grid, 1), curves(drawn, on_grid, 0)])
    return {
        "single": single,
        "fits": fits,
        "tie": tie,
        "curves": shown,
        "tie_curves": curves(tie, tie_grid, 0),
    }


@experiment()
def branches_slider(steps: int) -> Tables:
    """One network on the 1-D set for each share and each scale of log-cosh."""
    scales = [("log-cosh", scale) for scale in (1, 30, 100, 300, 1000)]
    return {"curves": curves(*train(ONE_DIMENSION, two(SHARES_1D), scales, 1, Training(steps)), 1)}


@experiment()
def branches_two_dimensions(seeds: int, steps: int, rows: int, noise: float, reach: float) -> Tables:
    """Eq. 9 and a rescaled log-cosh at each share, more losses at 60/40, and 60/40 without noise."""
    data = replace(TWO_DIMENSIONS, rows=rows, noise=noise, reach=reach)
    training = Training(steps, rate=RATES[2])
    fits, on_grid = train(data, two(SHARES_2D), [LOG_COSH, RESCALED], seeds, training)
    between = [("log-cosh", scale) for scale in SCALES_2D[1:-1]]
    others, _ = train(data, two([0.6]), [MSE, MAE, *between], seeds, training)
    clean, _ = train(replace(data, noise=0), two([0.6]), [LOG_COSH, RESCALED], seeds, training)
    drawn = fits[fits.share.isin([0.4, 0.6]) & (fits.seed < 5)]
    return {"fits": fits, "others": others, "clean": clean, "curves": curves(drawn, on_grid, 2)}
