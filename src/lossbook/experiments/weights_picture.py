"""Three weightings of one small table, to look at."""

import numpy as np
import pandas as pd

from lossbook.experiments.store import Tables, experiment
from lossbook.experiments.weights_study import WEIGHTINGS


@experiment()
def weights_picture(seed: int) -> Tables:
    """Weigh 150 rows of a law that grows steep and noisy where rows are few. Every twelfth is corrupt."""
    rng = np.random.default_rng(seed)
    x, corrupt = rng.beta(1, 2, 150), np.arange(150) % 12 == 0
    y = 6 * x**3 + (0.05 + 0.15 * x) * rng.normal(size=150) + corrupt * rng.uniform(1, 3, 150)
    weights = {name: WEIGHTINGS[name](x, y) for name in ("LDS", "VILoss as published", "robust weights")}
    return {"rows": pd.DataFrame({"x": x, "y": y, "corrupt": corrupt} | weights)}
