"""The search for the branches: add one at a time, from several starts, for as long as the evidence rises."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np

from lossbook.branches.alike import PLAINER, alike
from lossbook.branches.crossings import swaps
from lossbook.branches.curve import MOST_BENT_FEATURES
from lossbook.branches.ends import abrupt_evidence, endings
from lossbook.branches.hidden_feature import CORNER, LEVEL, RARE, RARE_FACTOR, HiddenFeatureResult
from lossbook.branches.mixture import Mixture, best_curve
from lossbook.branches.sample import Sample
from lossbook.branches.starts import starts
from lossbook.branches.valley import NO_VALLEY, apart, valleys
from lossbook.inputs import Floats

MOST_BRANCHES = 8
ROWS_PER_BRANCH = 10  # with fewer rows than this to a branch, no further one is sought
ALIKE_ROWS = 600  # with more rows, free curves find every valley that laws which are alike would
FEW_FEATURES, LUCK = 3, 3  # with each further feature, chance alone can divide their p-value by this much
HEAT_ROWS = 800  # the starts are compared on this many rows for each feature
LEAST_GAIN = 2.0  # a smaller rise in the evidence is within the wobble of a fit
HOPELESS = 10.0  # a start this far behind in evidence, and without a valley, is not worth finishing
LARGE_GAIN = 0.1  # for each row. While a new branch gains this much, laws may still be lumped together
MOST_MISSES = 2  # otherwise, this many models in a row without a valley end the search
LEAST_MEETING = 0.03  # a branch with fewer of its rows where it meets the other has ended before that
NEARLY_DISTINCT = 0.2  # up to this p-value, a crossing read the other way may yet open a valley


class Search:
    """One search through one sample. `best`, `exactly` and `grow` are the three ways to use it."""

    def __init__(self, data: Sample, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self._most = min(MOST_BRANCHES, len(data) // ROWS_PER_BRANCH)
        self._valleys = cache(partial(valleys, data=data))  # several steps ask for them
        everything = np.ones((1, len(data)))
        self.mean = Mixture.start(data, everything, [best_curve(data, rng, everything[0])])
        self._single = self._redrawn(self.mean.refined(data, 30))

    def best(self) -> tuple[Mixture, HiddenFeatureResult]:
        """The model with the most evidence among those whose branches are all distinct laws, and its test.

        If that model has one branch, the test is that of the two branches which were turned down.
        """
        models = self.grow()
        best = tested = next(models)
        last, misses = best.evidence, 0
        for model in models:
            gain, last = model.evidence - last, model.evidence
            distinct = self._is_distinct(model)
            misses = 0 if distinct else misses + (gain < LARGE_GAIN * len(self.data))
            if not distinct and len(model) > 2:
                model = self._merged(model)
                distinct = self._is_distinct(model)
            if distinct and model.evidence > best.evidence:
                best = tested = model
            elif not distinct and len(tested) == 1:
                tested = model
            if misses >= MOST_MISSES:
                break
        return self._more_alike(best) or (self._continued(self._ended(best)), self._test(tested))

    def exactly(self, n_branches: int, best: Mixture) -> Mixture:
        """The best model found with this many branches, distinct or not. `best` is a head start.

        Without valleys to guide them, free curves must clearly beat laws that are alike.
        """
        if len(best) == n_branches:
            return best
        model = best if len(best) < n_branches else self._single
        while len(model) < n_branches:
            model = self._finished(self._race(model))
        if n_branches == 1:
            return model
        plain = alike(self.data, self.mean.curves[0], n_branches)
        return self._continued(self._ended(model)) if model.evidence > plain.evidence + PLAINER else plain

    def grow(self) -> Iterator[Mixture]:
        """Yield models with 1, 2, ... branches while the evidence rises."""
        yield (model := self._single)
        for _ in range(1, self._most):
            if model.explains(self.data):
                return
            larger = self._race(model)
            if larger.evidence < model.evidence - HOPELESS and not self._is_distinct(larger):
                return
            larger = self._finished(larger)
            if larger.evidence < model.evidence + LEAST_GAIN:
                return
            yield (model := larger)

    def _more_alike(self, model: Mixture) -> tuple[Mixture, HiddenFeatureResult] | None:
        """Add laws, all alike, while the evidence rises; return the last model whose laws are distinct."""
        found, luck = None, LUCK ** max(min(len(self.data.x) - 1, MOST_BENT_FEATURES) - FEW_FEATURES, 0)
        if len(self.data) <= ALIKE_ROWS and not model.explains(self.data):
            for count in range(len(model) + 1, self._most + 1):
                last, model = model, alike(self.data, self.mean.curves[0], count)
                if model.evidence < last.evidence:
                    break
                if (test := self._test(model, luck)).pvalue <= LEVEL:
                    found = model, test
        return found

    def _race(self, smaller: Mixture) -> Mixture:
        """Give every start a few rounds on some of the rows, and the leading two more rounds on all."""
        some, heats = self.data[: HEAT_ROWS * (len(self.data.x) - 1)], []
        to_beat = smaller.refined(some, 0).evidence
        for start in starts(smaller, self.mean.curves[0], some, self.rng):
            heats.append(start.refined(some, 6))
            if heats[-1].evidence > to_beat and heats[-1].explains(self.data):
                return heats[-1].refined(self.data, 4)
        heats.sort(key=lambda model: -model.evidence)
        return _likeliest(model.refined(self.data, 12) for model in heats[:2])

    def _finished(self, model: Mixture) -> Mixture:
        return self._crossed(self._redrawn(model.refined(self.data, 20)))

    def _crossed(self, model: Mixture) -> Mixture:
        """Try the other way through each crossing until none is better."""
        for _ in range(len(model)):
            before = model
            pairs = [pair for pair, valley in self._valleys(model).items() if valley.pvalue < NEARLY_DISTINCT]
            for pair in pairs:
                offers = [
                    (self._swapped(model, pair, rows), lead) for rows, lead in swaps(model, pair, self.data)
                ]
                model = max([(model, 0.0), *offers], key=lambda offer: offer[0].evidence + offer[1])[0]
            if model is before:
                break
        return model

    def _swapped(self, model: Mixture, pair: tuple[int, int], rows: np.ndarray) -> Mixture:
        membership, curves = model.membership(self.data), list(model.curves)
        membership[list(pair)] = np.where(rows, membership[list(pair[::-1])], membership[list(pair)])
        for k in pair:
            curves[k] = best_curve(self.data, self.rng, membership[k], curves[k])
        return Mixture.start(self.data, membership, curves, steps=1).refined(self.data, 25)

    def _merged(self, model: Mixture) -> Mixture:
        """Join the two branches with the shallowest valley."""
        pair = list(max(self._valleys(model).items(), key=lambda item: item[1].pvalue)[0])
        membership = model.membership(self.data)
        joined = membership[pair].sum(axis=0)
        curves = [curve for k, curve in enumerate(model.curves) if k not in pair]
        curves.append(best_curve(self.data, self.rng, joined))
        membership = np.vstack([np.delete(membership, pair, axis=0), joined])
        return self._finished(Mixture.start(self.data, membership, curves))

    def _ended(self, model: Mixture) -> Mixture:
        """Try an end to either law of each pair; if one is better, try the pair's other end too."""
        evidence = partial(abrupt_evidence, data=self.data)
        for pair in combinations(range(len(model)), 2):
            for _ in range(2):
                before = model
                offers = [(self._rebuilt(rows), lead) for rows, lead in endings(model, pair, self.data)]
                if offers:
                    model = max([(model, LEAST_GAIN), *offers], key=lambda it: evidence(it[0]) + it[1])[0]
                if model is before:
                    break
        return model

    def _continued(self, model: Mixture) -> Mixture:
        """If one of two branches fades out only where it meets the other, let it go on inside that one.

        Both readings fit the same rows. This one is the paper's, and keeps the shares constant.
        """
        if len(model) != 2 or not model.shares.price:
            return model
        membership, wide = (
            model.membership(self.data),
            apart(model, (0, 1), self.data, model.values(self.data.x)),
        )
        rare = model.shares(self.data.terms) < model.shares.overall[:, None] / 2
        both, meeting = wide & ~rare.any(axis=0), membership @ ~wide / membership.sum(axis=1)
        if not both.any() or meeting.min() < LEAST_MEETING:
            return model
        membership[:, ~both] = membership[:, both].mean(axis=1, keepdims=True)
        whole = self._rebuilt(membership)
        shared = max(curve.price for curve in model.curves)  # the common stretch is now paid for twice
        return whole if not whole.shares.price and whole.evidence > model.evidence - shared else model

    def _redrawn(self, model: Mixture) -> Mixture:
        """Try new curves, each with the level of detail that suits its rows."""
        return _likeliest([model, self._rebuilt(model.membership(self.data))])

    def _rebuilt(self, membership: Floats) -> Mixture:
        return through_means(self.data, membership, self.rng).refined(self.data, 25)

    def _test(self, model: Mixture, luck: float = 1) -> HiddenFeatureResult:
        """Judge a model by its shallowest valley."""
        valley = max(self._valleys(model).values(), key=lambda valley: valley.pvalue, default=NO_VALLEY)
        rare = RARE_FACTOR if model.shares.overall.min() < RARE else 1
        factor = max(rare, CORNER * len(self.data) / max(min(valley.on_branches), 1))
        return replace(valley, pvalue=min(1.0, luck * factor * valley.pvalue))

    def _is_distinct(self, model: Mixture) -> bool:
        return len(model) == 1 or self._test(model).pvalue <= LEVEL


def through_means(data: Sample, membership: Floats, rng: np.random.Generator) -> Mixture:
    """New curves by least squares, each with the level of detail that suits its rows."""
    return Mixture.start(data, membership, [best_curve(data, rng, weight) for weight in membership], steps=1)


def _likeliest(models: Iterable[Mixture]) -> Mixture:
    return max(models, key=lambda model: model.evidence)
