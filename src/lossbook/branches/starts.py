"""First guesses at a model with one more branch. EM only climbs the nearest hill, so variety matters."""

from collections.abc import Iterator

import numpy as np

from lossbook.branches.alike import bands, shifted
from lossbook.branches.curve import Curve
from lossbook.branches.mixture import Mixture, nearest
from lossbook.branches.sample import Sample

LINE_STARTS, LINE_ROWS = 24, 400  # mixtures of lines, each begun on random handfuls of this many rows
FAR = 3  # noise scales: no curve explains a row beyond
LEAST_FAR = 5  # a new curve needs this many such rows


def starts(model: Mixture, mean: Curve, data: Sample, rng: np.random.Generator) -> Iterator[Mixture]:
    """Yield models with one more branch than `model`; `mean` is the least-squares curve through all rows."""

    def curve(rows: np.ndarray) -> Curve:
        detail = 2 if len(mean.outer) > 20 else 1  # a wiggly mean calls for wiggly branches
        return Curve.bendable(data.x[:, rows] if rows.any() else data.x, detail, rng)

    count, few = len(model) + 1, data[:LINE_ROWS]
    handfuls = rng.random((LINE_STARTS, count, len(few))) < (len(data.x) + 2) / len(few)
    lines = shifted(Curve.straight(data.x), few, handfuls.astype(float), clouds=0).membership(data)
    yield Mixture.start(data, lines, [Curve.straight(data.x)] * count)
    for membership in (lines, bands(data.y - mean(data.x), count), bands(data.y, count)):
        yield Mixture.start(data, membership, [curve(weight > 0.1) for weight in membership], steps=3)

    membership, residuals = model.membership(data), data.y - model.values(data.x)
    if count > 2:  # cut the widest branch lengthwise
        k = np.argmax(model.noise * model.shares.overall**0.5)
        split = np.vstack([membership, membership[k] * (residuals[k] > 0)])
        split[k] -= split[-1]
        yield Mixture.start(data, split, [*model.curves, model.curves[k]])

    # The paper's step: a new curve for the rows far from all curves so far, or for those on the fuller side.
    miss = nearest(residuals / model.noise[:, None])
    above, below = miss > FAR, miss < -FAR
    for far in (above | below, max(above, below, key=np.count_nonzero)):
        if far.sum() >= LEAST_FAR:
            yield Mixture.start(data, np.vstack([membership * ~far, far]), [*model.curves, curve(far)])
