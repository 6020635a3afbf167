"""First guesses at a model with one more branch. EM only climbs the nearest hill, so variety matters."""

from collections.abc import Iterator

import numpy as np

from lossbook.branches.curve import Curve
from lossbook.branches.mixture import Mixture, nearest
from lossbook.branches.sample import Sample
from lossbook.inputs import Floats

LINE_STARTS, LINE_ROWS = 24, 400
STRAY_DENSITY = 1e-3  # stands for the outliers in a quick fit, so that far rows pull no line
FAR = 3  # noise scales: no curve explains a row beyond
LEAST_FAR = 5  # a new curve needs this many such rows


def starts(model: Mixture, mean: Curve, data: Sample, rng: np.random.Generator) -> Iterator[Mixture]:
    """Yield models with one more branch than `model`; `mean` is the least-squares curve through all rows."""

    def curve(rows: np.ndarray) -> Curve:
        detail = 2 if len(mean.outer) > 20 else 1  # a wiggly mean calls for wiggly branches
        return Curve.bendable(data.x[:, rows] if rows.any() else data.x, detail, rng)

    count = len(model) + 1
    lines = _line_membership(data, count, rng)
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
    miss = nearest(residuals / model.noises(data))
    above, below = miss > FAR, miss < -FAR
    for far in (above | below, max(above, below, key=np.count_nonzero)):
        if far.sum() >= LEAST_FAR:
            yield Mixture.start(data, np.vstack([membership * ~far, far]), [*model.curves, curve(far)])


def bands(values: Floats, count: int) -> Floats:
    """Membership of `count` equally full bands of `values`: shape (count, rows)."""
    band = np.argsort(np.argsort(values, kind="stable")) * count // len(values)
    return (band == np.arange(count)[:, None]).astype(float)


def _line_membership(data: Sample, count: int, rng: np.random.Generator) -> Floats:
    """Membership in the best of many mixtures of straight lines, all fitted at once to a few hundred rows."""

    def expect(rows: Sample, lines: Floats, variance: Floats, share: Floats) -> tuple[Floats, Floats]:
        squares = (rows.y - lines @ rows.x) ** 2
        density = share / np.sqrt(variance) * np.exp(-np.minimum(squares / (2 * variance), 30))
        total = density.sum(axis=-2, keepdims=True) + STRAY_DENSITY
        return density / total, np.log(total).sum(axis=(-2, -1))

    few = data[:LINE_ROWS]
    x, y, size = few.x, few.y.clip(-5, 5), len(data.x)
    products = (x[:, None] * x).reshape(size * size, -1).T.astype(float)
    weight = (rng.random((LINE_STARTS, count, len(few))) < (size + 2) / len(few)).astype(x.dtype)
    for step in range(20):
        gram = (weight @ products).reshape(LINE_STARTS, count, size, size) + 0.01 * np.eye(size)
        lines = np.linalg.solve(gram, (weight @ (x * y).T)[..., None])[..., 0].astype(x.dtype)
        mass = weight.sum(axis=2, keepdims=True) + 1
        squares = np.sum(weight * (y - lines @ x) ** 2, axis=2, keepdims=True)
        variance = (squares + (0.05 if step else 1)) / np.maximum(mass - size, 1)
        share = mass / mass.sum(axis=1, keepdims=True)
        weight, likelihood = expect(few, lines, variance, share)
    best = likelihood.argmax()
    return expect(data, lines[best], variance[best], share[best])[0]
