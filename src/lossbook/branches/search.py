"""The search for the branches: add one at a time, from several starts, for as long as the evidence rises."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from lossbook.branches.crossings import swaps
from lossbook.branches.curve import Curve
from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import separations
from lossbook.inputs import Floats

MOST_BRANCHES = 8
ROWS_PER_BRANCH = 10  # with fewer rows than this to a branch, no further one is sought
VALLEY_LEVEL = 0.01


class Search:
    """The state that the steps of one search share: the rows, the random numbers and the least-squares curve."""

    def __init__(self, data: Sample, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self.everything = np.ones((1, len(data)))
        usual = 10 if len(data.x) == 2 else 16 if len(data.x) == 3 else 10
        curves = [
            Curve.bendable(data.x, units, rng)
            for units in (usual, 3 * usual if len(data.x) == 2 else usual + 6)
        ]
        fits = [Mixture.start(data, self.everything, [curve], steps=10).refined(data, 0) for curve in curves]
        self.mean = fits[1] if fits[1].evidence > fits[0].evidence + 10 else fits[0]
        self.units = len(self.mean.curves[0].outer)

    def best(self) -> Mixture:
        """The model with the most evidence among those whose branches are all distinct laws."""
        best, misses = None, 0
        for model in self.grow():
            doubtful = self._doubtful_pair(model)
            misses = misses + 1 if doubtful else 0
            if doubtful and best is not None and len(model) > 2:
                model = self._merged(model, doubtful)
                doubtful = self._doubtful_pair(model)
            if not doubtful and (best is None or model.evidence > best.evidence):
                best = model
            if misses >= 3:
                break
        assert best is not None  # one branch is never doubtful
        return self._straightened(best)

    def exactly(self, n_branches: int) -> Mixture:
        """The best model found with this many branches, distinct or not."""
        model = self._single()
        while len(model) < n_branches:
            model = self._finished(self._race(self._starts(model)))
        return self._straightened(model)

    def grow(self) -> Iterator[Mixture]:
        """Yield models with 1, 2, ... branches while the evidence rises."""
        model = self._single()
        yield model
        for _ in range(1, min(MOST_BRANCHES, len(self.data) // ROWS_PER_BRANCH)):
            larger = self._race(self._starts(model))
            if larger.evidence < model.evidence - 10:
                return
            larger = self._finished(larger)
            if larger.evidence < model.evidence + 2:
                return
            yield (model := larger)

    def _single(self) -> Mixture:
        line = Mixture.start(self.data, self.everything, [Curve.straight(self.data.x)])
        return _likeliest(model.refined(self.data, 30) for model in (line, self.mean))

    def _starts(self, model: Mixture) -> Iterator[Mixture]:
        """Ways to begin a model with one more branch than `model`."""
        data, count = self.data, len(model) + 1
        lines = _line_membership(data, count, self.rng)
        yield Mixture.start(data, lines, [Curve.straight(data.x)] * count)
        yield self._afresh(lines)
        yield self._afresh(_bands(data.y - self.mean.values(data.x)[0], count))
        yield self._afresh(_bands(data.y, count))

        membership, residuals = model.membership(data), data.y - model.values(data.x)
        if count > 2:  # cut the noisiest branch lengthwise
            k = np.argmax(model.noise * model.shares.overall**0.5)
            upper = membership[k] * (residuals[k] > 0)
            split = np.vstack([membership, upper])
            split[k] -= upper
            yield Mixture.start(data, split, [*model.curves, model.curves[k]])

        # The paper's step: fit a new curve to the rows that are far from all curves so far.
        scaled = residuals / model.noise[:, None]
        miss = np.take_along_axis(scaled, np.abs(scaled).argmin(axis=0)[None], axis=0)[0]
        for far in (np.abs(miss) > 3, miss * np.sign(np.sum(np.sign(miss) * (np.abs(miss) > 3))) > 3):
            if far.sum() >= 5:
                yield Mixture.start(
                    data, np.vstack([membership * ~far, far]), [*model.curves, self._curve(far)]
                )

    def _race(self, starts: Iterable[Mixture]) -> Mixture:
        """Give every start a few rounds, and the leading two some more."""
        heats = sorted((start.refined(self.data, 6) for start in starts), key=lambda model: -model.evidence)
        return _likeliest(model.refined(self.data, 12) for model in heats[:2])

    def _finished(self, model: Mixture) -> Mixture:
        """Converge, then try the other way through each crossing until none is better."""
        model = model.refined(self.data, 30)
        for _ in range(len(model)):
            before = model
            for pair in combinations(range(len(model)), 2):
                model = _likeliest(
                    [model, *(self._swapped(model, pair, rows) for rows in swaps(model, pair, self.data))]
                )
            if model.evidence < before.evidence + 2:
                break
        return model

    def _swapped(self, model: Mixture, pair: tuple[int, int], rows: np.ndarray) -> Mixture:
        membership, curves = model.membership(self.data), list(model.curves)
        membership[np.ix_(pair, rows)] = membership[np.ix_(pair[::-1], rows)]
        for k in pair:
            curves[k] = self._curve(membership[k] > 0.1)
        return Mixture.start(self.data, membership, curves, steps=6).refined(self.data, 25)

    def _merged(self, model: Mixture, pair: tuple[int, int]) -> Mixture:
        membership = model.membership(self.data)
        joined = membership[list(pair)].sum(axis=0)
        curves = [curve for k, curve in enumerate(model.curves) if k not in pair]
        membership = np.vstack([np.delete(membership, pair, axis=0), joined])
        return self._finished(
            Mixture.start(self.data, membership, [*curves, self._curve(joined > 0.1)], steps=6)
        )

    def _straightened(self, model: Mixture) -> Mixture:
        """Replace each curve by a line if that loses no evidence."""
        for k in range(len(model)):
            if model.curves[k].outer.size and model.curves[k].freedom < len(self.data.x) + 6:
                curves = [*model.curves[:k], Curve.straight(self.data.x), *model.curves[k + 1 :]]
                straighter = Mixture.start(self.data, model.membership(self.data), curves).refined(
                    self.data, 12
                )
                model = straighter if straighter.evidence > model.evidence - 1 else model
        return model

    def _doubtful_pair(self, model: Mixture) -> tuple[int, int] | None:
        pvalues = separations(model, self.data)
        worst = max(pvalues, key=pvalues.__getitem__, default=None)
        return worst if worst and pvalues[worst] > VALLEY_LEVEL else None

    def _afresh(self, membership: Floats) -> Mixture:
        return Mixture.start(
            self.data, membership, [self._curve(weight > 0.1) for weight in membership], steps=3
        )

    def _curve(self, rows: np.ndarray) -> Curve:
        return Curve.bendable(self.data.x[:, rows] if rows.any() else self.data.x, self.units, self.rng)


def _likeliest(models: Iterable[Mixture]) -> Mixture:
    return max(models, key=lambda model: model.evidence)


def _bands(values: Floats, count: int) -> Floats:
    """Membership of `count` equally full bands of `values`."""
    band = np.argsort(np.argsort(values, kind="stable")) * count // len(values)
    return (band == np.arange(count)[:, None]).astype(float)


def _line_membership(data: Sample, count: int, rng: np.random.Generator, starts: int = 24) -> Floats:
    """Membership in the best of many mixtures of straight lines, all fitted at once to a few hundred rows."""

    def expect(rows: Sample, lines: Floats, variance: Floats, share: Floats) -> tuple[Floats, Floats]:
        squares = (rows.y - lines @ rows.x) ** 2
        density = share / np.sqrt(variance) * np.exp(-np.minimum(squares / (2 * variance), 30))
        total = density.sum(axis=-2, keepdims=True) + 1e-3  # the constant stands for outliers
        return density / total, np.log(total).sum(axis=(-2, -1))

    few = data[:400]
    x, y, size = few.x, few.y.clip(-5, 5), len(data.x)
    products = (x[:, None] * x).reshape(size * size, -1).T.astype(float)
    weight = (rng.random((starts, count, len(few))) < (size + 2) / len(few)).astype(x.dtype)
    for step in range(20):
        gram = (weight @ products).reshape(starts, count, size, size) + 0.01 * np.eye(size)
        lines = np.linalg.solve(gram, (weight @ (x * y).T)[..., None])[..., 0].astype(x.dtype)
        mass = weight.sum(axis=2, keepdims=True) + 1
        squares = np.sum(weight * (y - lines @ x) ** 2, axis=2, keepdims=True)
        variance = (squares + (0.05 if step else 1)) / np.maximum(mass - size, 1)
        share = mass / mass.sum(axis=1, keepdims=True)
        weight, likelihood = expect(few, lines, variance, share)
    best = likelihood.argmax()
    return expect(data, lines[best], variance[best], share[best])[0]
