"""Generated tables whose laws are known, for judging methods that look for branches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from lossbook.data.branch_sets import ONE_DIMENSION, TWO_DIMENSIONS
from lossbook.inputs import Floats

Law = Callable[[Floats], Floats | float]  # of x, shape (features, rows)
Noise = Callable[[np.random.Generator, Floats], Floats]  # of unit scale, given x

SEPARABLE = 4.0  # standard deviations of noise between a row and every other law


@dataclass(frozen=True)
class Table:
    """Generated rows, with the truth about them."""

    X: Floats
    y: Floats
    labels: np.ndarray
    separable: np.ndarray  # rows so far from every other law that their label can be known


def gaussian(rng: np.random.Generator, x: Floats) -> Floats:
    return rng.normal(size=len(x.T))


@dataclass(frozen=True)
class Family:
    """Laws on a box of uniform features. A law is NaN where it does not exist."""

    laws: Sequence[Law]
    shares: Sequence[float] = (1,)
    sd: float | Sequence[float] = 0.1
    features: int = 1
    reach: float = 1.0  # each feature lies in [-reach, reach]
    noise: Noise = gaussian
    outliers: float = 0.0  # the share of targets replaced by uniform draws from three times their range
    step: float = 0.0  # y is rounded to multiples of this
    observe: Callable[[np.random.Generator, Floats], Floats] | None = None  # draws y given the law's value

    def draw(self, n: int, rng: np.random.Generator) -> Table:
        """Draw `n` rows."""
        x = rng.uniform(-self.reach, self.reach, (self.features, n))
        values = np.array([np.broadcast_to(law(x), n) for law in self.laws], dtype=float)
        odds = np.cumsum(np.array(self.shares)[:, None] * ~np.isnan(values), axis=0)
        labels = np.sum(rng.random(n) * odds[-1] > odds, axis=0) if len(odds) > 1 else np.zeros(n, int)
        sd, own = np.broadcast_to(self.sd, len(values)), values[labels, np.arange(n)]
        y = self.observe(rng, own) if self.observe else own + sd[labels] * self.noise(rng, x)
        stray = rng.random(n) < self.outliers
        y = np.where(stray, rng.uniform(y.min() - np.ptp(y), y.max() + np.ptp(y), n), y)
        if self.step:
            y = self.step * np.round(y / self.step)
        near = np.minimum(np.abs(y - values), np.abs(own - values)) <= SEPARABLE * sd[:, None]
        near[labels, np.arange(n)] = False
        return Table(x.T, y, labels, ~near.any(axis=0) & ~stray)


def _only(where: np.ndarray, values: Floats | float) -> Floats:
    return np.where(where, values, np.nan)


def _fold(piece: int) -> Law:
    """One of three monotone pieces of the inverse of x = t + 0.3 sin(2 pi t), with x mapped to [-1, 1]."""
    turn = np.arccos(-1 / (0.6 * np.pi)) / (2 * np.pi)
    start, end = [(0, turn), (1 - turn, turn), (1 - turn, 1)][piece]  # in the order of rising x
    t = np.linspace(start, end, 500)
    return lambda x: np.interp((x[0] + 1) / 2, t + 0.3 * np.sin(2 * np.pi * t), t, left=np.nan, right=np.nan)


def _wave(x: Floats) -> Floats:
    return np.sin(3 * x[0])


def _surface(x: Floats) -> Floats:
    return np.sin(2 * x[0]) + x[1] * x[2]


def _shifted(law: Law, by: float) -> Law:
    return lambda x: law(x) + by


def _elbow(x: Floats, side: int) -> Floats:
    """The shoulder angle that puts the tip of a two-link arm at a given point, with the elbow up or down."""
    tip = 1.1 + 0.6 * (x[0] + 1j * x[1])
    return np.angle(tip) + side * np.arccos(np.abs(tip) / 2)


def _uptake(ceiling: float, half: float) -> Law:
    return lambda x: ceiling * (x[0] + 1) / (x[0] + 1 + half)


_THREE: list[Law] = [_wave, lambda x: 2 + x[0] ** 2, lambda x: -2 + 0.5 * x[0]]
_PAPER_1D = Family(ONE_DIMENSION.laws, sd=5, reach=6)
_PAPER_2D = Family(TWO_DIMENSIONS.laws, sd=0.05, features=2, reach=2)

SEVERAL_LAWS = {
    **{
        f"paper {name}, {share}/{100 - share}": replace(family, shares=(share, 100 - share))
        for name, family in (("1-D", _PAPER_1D), ("2-D", _PAPER_2D))
        for share in (50, 60, 75, 90)
    },
    "three laws": Family(_THREE, (1, 1, 1)),
    "three laws, 65/25/10": Family(_THREE, (65, 25, 10)),
    "four laws": Family([_shifted(_wave, k) for k in range(4)], (4, 3, 2, 2)),
    "crossing lines": Family([lambda x: 2 * x[0], lambda x: -x[0]], (1, 1)),
    "crossing waves": Family([lambda x: np.sin(5 * x[0]), lambda x: 0.4 * x[0]], (1, 1), sd=0.06),
    "three that cross": Family(
        [lambda x: 2 * x[0], lambda x: -2 * x[0], lambda x: 1 - 2 * x[0] ** 2], (4, 3, 3), sd=0.07
    ),
    "fold": Family([_fold(0), _fold(1), _fold(2)], (1, 1, 1), sd=0.015),
    "circle": Family([lambda x: np.sqrt(1 - x[0] ** 2), lambda x: -np.sqrt(1 - x[0] ** 2)], (1, 1), sd=0.05),
    "5% branch": Family([_wave, lambda x: 1.8 + 0.5 * x[0]], (95, 5)),
    "partial branch": Family([_wave, lambda x: _only(abs(x[0] - 0.2) < 0.4, 2 - x[0] ** 2)], (3, 2)),
    "unequal noise": Family([_wave, lambda x: 2.5 + x[0]], (1, 1), sd=(0.05, 0.3)),
    "two laws, outliers": Family([_wave, lambda x: 1.5 - x[0] ** 2], (3, 2), outliers=0.05),
    "5 features": Family([_surface, lambda x: 2.5 + x[0] - x[3] ** 2 + 0.5 * x[4]], (3, 2), features=5),
    "10 features, 7 idle": Family([_surface, lambda x: 1 + np.cos(2 * x[1]) - x[0]], (3, 2), features=10),
    "hysteresis loop": Family(
        [lambda x: np.tanh(6 * (x[0] - 0.3)), lambda x: np.tanh(6 * (x[0] + 0.3))], (1, 1), sd=0.08
    ),
    "robot arm": Family([lambda x: _elbow(x, 1), lambda x: _elbow(x, -1)], (2, 1), sd=0.05, features=2),
    "three uptake curves": Family(
        [_uptake(1, 0.1), _uptake(2, 0.8), _uptake(3, 0.4)],
        (3, 5, 2),
        sd=0.06,
        noise=lambda rng, x: (0.6 + 0.4 * x[0]) * gaussian(rng, x),
    ),
    "chirp and line": Family([lambda x: np.sin(5 * (x[0] + 1) ** 2), lambda x: 0.3 * x[0]], (11, 9), sd=0.05),
    "three machines, 4 features": Family(
        [
            lambda x: np.exp(x[0]) * x[1],
            lambda x: 1 + np.abs(x[2]) - x[0],
            lambda x: np.tanh(3 * x[3]) - 1.5,
        ],
        (60, 32, 8),
        sd=(0.08, 0.12, 0.05),
        features=4,
    ),
}

ONE_LAW = {
    "Gaussian noise": Family([_wave]),
    "heavy tails": Family([_wave], noise=lambda rng, x: rng.standard_t(2, len(x.T))),
    "skewed noise": Family([_wave], noise=lambda rng, x: rng.lognormal(0, 0.8, len(x.T))),
    "growing noise": Family([_wave], noise=lambda rng, x: (2.2 + 2 * x[0]) * gaussian(rng, x)),
    "steps": Family([lambda x: np.floor(2.5 * x[0]) % 3]),
    "fast wiggles": Family([lambda x: np.sin(25 * x[0])]),
    "gross outliers": Family([_wave], outliers=0.1),
    "rounded to 1 sd": Family([_wave], sd=0.3, step=0.3),
    "counts": Family(
        [lambda x: np.exp(0.5 + x[0])], observe=lambda rng, mean: rng.poisson(mean).astype(float)
    ),
    "one law, 10 features": Family([_surface], features=10),
    "curved jump": Family([lambda x: (x[0] ** 2 + x[1] > 0.3) + x[0]], sd=0.05, features=2),
    "one sawtooth, 2 features": Family(
        [lambda x: (1.5 * x[0] + x[1] ** 2) % 1],
        sd=0.04,
        features=2,
        noise=lambda rng, x: rng.laplace(size=len(x.T)),
    ),
}

SIX_SD_GAP = {
    "two laws, 50/50": Family([_wave, _shifted(_wave, 0.6)], (1, 1)),
    "two laws, 90/10": Family([_wave, _shifted(_wave, 0.6)], (9, 1)),
    "three equal laws": Family([_shifted(_wave, 0.6 * k) for k in range(3)], (1, 1, 1)),
    "two laws, 5 features": Family([_surface, _shifted(_surface, 0.6)], (3, 2), features=5),
}


def _resonance(peak: float, width: float) -> Law:
    return lambda x: 1 / np.hypot(1, (x[0] - peak) / width)


def _throw(x: Floats, side: int) -> Floats:
    """The steep or the flat launch angle that hits a target at a given distance and height."""
    distance, height = 0.5 + 0.4 * x[0], 0.2 * x[1]
    slack = 1 - distance**2 - 2 * height
    return np.arctan((1 + side * np.sqrt(slack.clip(0))) / distance)


def _tariff(base: float, rate: float) -> Law:
    """A price that grows with use, x[0], and has a surcharge in each of three zones, read from x[1]."""
    return lambda x: base + rate * x[0] + np.array([0, 0.9, 0.4])[np.digitize(x[1], [-0.3, 0.4])]


#: Written after the method was finished, and never used to change it.
HELD_OUT = {
    "three resonances": Family(
        [_resonance(-0.5, 0.15), _resonance(0.1, 0.25), _resonance(0.55, 0.1)], (4, 3, 3), sd=0.025
    ),
    "damped swings": Family(
        [lambda x: np.exp(-x[0]) * np.cos(6 * x[0]), lambda x: np.exp(-0.5 * x[0]) * np.sin(9 * x[0])],
        (1, 1),
        sd=0.08,
        noise=lambda rng, x: rng.standard_t(5, len(x.T)),
    ),
    "two launch angles": Family([lambda x: _throw(x, 1), lambda x: _throw(x, -1)], (1, 3), 0.03, features=2),
    "ripple and slope": Family(
        [lambda x: np.cos(5 * np.hypot(x[0], x[1])), lambda x: 0.6 * x[0] - 0.3 * x[1]],
        (1, 1),
        sd=0.06,
        features=2,
        outliers=0.02,
    ),
    "tariffs in zones, 4 features": Family([_tariff(0, 1), _tariff(0.8, 0.4)], (7, 3), sd=0.06, features=4),
    "one law, clipped at zero": Family(
        [lambda x: x[0] + x[1] * x[2] + 0.3],
        features=3,
        observe=lambda rng, mean: rng.normal(mean, 0.25).clip(0),
    ),
}

FAMILIES = SEVERAL_LAWS | ONE_LAW | SIX_SD_GAP | HELD_OUT


def draw(name: str, n: int, seed: int) -> Table:
    """Draw `n` rows of the named family; each name and seed has its own stream of random numbers."""
    if name not in FAMILIES:
        raise ValueError(f"unknown family {name!r}; choose from {', '.join(map(repr, FAMILIES))}")
    return FAMILIES[name].draw(n, np.random.default_rng([crc32(name.encode()), seed]))
