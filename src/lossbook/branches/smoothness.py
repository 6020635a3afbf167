"""How smooth are two laws under each reading of their crossings? A Gaussian process judges all at once.

The model is y = middle(x) + side * half(x) + noise, with side = +1 or -1 by row. Since side^2 = 1, the
smoothers for `middle` and `half` are the same under every reading. And unlike a network's, this evidence
does not depend on a random start.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from scipy.special import entr

Floats = NDArray[np.floating[Any]]  # single precision will do here

LENGTHS = (3.0, 2.0, 1.35, 0.9, 0.6, 0.4, 0.25)  # of the kernel, in standard deviations of x
MOST_WAVES = 130
FINALISTS = 24  # readings that are fitted in full, under each of the two best kernels
ROUNDS = 10


@dataclass(frozen=True)
class Waves:
    """The leading eigenvectors (rows, waves) and eigenvalues (waves, 1) of a Gaussian kernel."""

    shapes: Floats
    power: Floats

    def roughness(self, values: Floats) -> Floats:
        """Minus twice the log likelihood of each column, at the best sizes of its signal and its noise."""
        seen = (self.shapes.T @ values) ** 2
        rest = (np.sum(values**2, axis=0) - seen.sum(axis=0)).clip(1e-3)
        spread = 1 + np.geomspace(1, 1e5, 11, dtype=values.dtype) * self.power
        level = (1 / spread).T @ seen + rest
        return np.min(len(values) * np.log(level) + np.log(spread).sum(axis=0)[:, None], axis=0)

    def smooth(self, values: Floats, size: Floats, noise: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Smooth each column, given the variances of its prior and its noise.

        Returns the fits, their degrees of freedom, their prices, and better sizes (MacKay's update).
        """
        ratio = size * self.power / noise
        kept = ratio / (1 + ratio)
        weights = kept * (self.shapes.T @ values)
        roughness, freedom = np.sum(weights**2 / self.power, axis=0), kept.sum(axis=0)
        price = (roughness / size + np.log1p(ratio).sum(axis=0)) / 2
        return self.shapes @ weights, freedom, price, roughness / freedom + 1e-6


def readings(points: Floats, y: Floats, laws: Floats, signs: Floats, noise: float) -> tuple[Floats, Floats]:
    """Fit the most promising ways to change the sign of the gap between two `laws` (2, rows).

    Each column of `signs` is one way; the first two are always fitted. `noise` is a variance.
    Returns a column of half gaps for each fit, and the fits' evidence.
    """
    y, middle, half = (part[:, None].astype(np.float32) for part in (y, laws.mean(axis=0), laws[0] - laws[1]))
    guesses = np.copysign(y - middle, half) * signs
    kernels = sorted(_kernels(points), key=lambda waves: waves.roughness(guesses).min())[:2]
    fits = []
    for _ in range(2):  # curves that turn at a crossing blur it, so start again from the best fit
        for waves in kernels:
            finalists = np.union1d([0, 1], np.argsort(waves.roughness(guesses))[:FINALISTS])
            fits.append(_fitted(waves, y, middle, guesses[:, finalists], noise))
        middles, halves, evidence = map(np.hstack, zip(*fits, strict=True))
        middle, half = middles[:, [evidence.argmax()]], halves[:, [evidence.argmax()]]
        guesses = np.copysign(y - middle, half) * signs
    return halves, evidence


def _kernels(points: Floats) -> Iterator[Waves]:
    """Ever shorter kernels, each decomposed by way of its pivoted Cholesky factor."""
    squares = cdist(points, points, "sqeuclidean").astype(np.float32)
    for length in LENGTHS:
        kernel = np.exp(-np.minimum(squares / (2 * length**2), 30))
        factor, pivots, rank, _ = lapack.spstrf(kernel.T, tol=3e-4, lower=True, overwrite_a=True)
        factor = np.tril(factor[:, : min(rank, MOST_WAVES)])[np.argsort(pivots)].astype(float)
        power, rotation = np.linalg.eigh(factor.T @ factor)
        shapes = factor @ rotation / np.sqrt(power)
        yield Waves(shapes.astype(np.float32), power[:, None].astype(np.float32))
        if rank > 0.7 * MOST_WAVES:  # the next would need more waves than it may have
            return


def _fitted(
    waves: Waves, y: Floats, middle: Floats, half: Floats, noise: float
) -> tuple[Floats, Floats, Floats]:
    """Alternate between the rows' sides and the two smooth functions, for every column of `half`."""
    ones: Floats = np.ones(half.shape[1], np.float32)
    variance, size_middle, size_half, share = 1.3 * noise * ones, ones, np.mean(half**2) * ones, ones / 2
    for _ in range(ROUNDS):
        side = np.tanh((y - middle) * half / variance + np.arctanh(2 * share - 1))  # its expected value
        share = np.clip((1 + side.mean(axis=0)) / 2, 0.02, 0.98)
        half, used_half, price_half, size_half = waves.smooth(side * (y - middle), size_half, variance)
        middle, used_middle, price_middle, size_middle = waves.smooth(y - side * half, size_middle, variance)
        misfit = np.sum((y - middle - side * half) ** 2 + (1 - side**2) * half**2, axis=0)
        variance = misfit / np.maximum(len(y) - used_half - used_middle, len(y) / 5) + noise / 10
    price_sides = len(y) * entropy(share) - entropy((1 + side) / 2).sum(axis=0)
    likelihood = -(misfit / variance + len(y) * np.log(variance)) / 2
    return middle, half, likelihood - price_sides - price_half - price_middle


def entropy(chance: Floats) -> Floats:
    """The entropy of a coin, in nats."""
    return entr(chance) + entr(1 - chance)
