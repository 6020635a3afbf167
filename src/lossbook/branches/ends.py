"""Where a law ends, its curve is apt to leap across the gap and go on inside another law's rows.

EM cannot undo that, so offer it the choice: beyond the stretch where two laws both show, one has every row.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import xlogy

from lossbook.branches.curve import MOST_BENT_FEATURES
from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import apart
from lossbook.inputs import Floats

NEARLY = 0.75  # of the usual gap: where the gap is so wide, a law's rows show that it is there
STRAYS = 0.05  # of the rows: so few prove nothing. They may lie in mid-leap, which blurs a law's end
LEAST_BEYOND = 0.15  # of the two laws' rows: an end nearer to the edge of the table changes too little
HANDOVER = 0.1  # in evidence, for each row: what a second curve gains inside one law's skewed noise
MEET, PLAINLY_APART = 1, 2  # gaps, in the two laws' summed noise
GRADUAL = 0.1  # laws that truly merge have this share of their rows at half their gap or less, yet apart


def endings(model: Mixture, pair: tuple[int, int], data: Sample) -> Iterator[tuple[Floats, float]]:
    """Yield memberships in which one of `pair` ends and the other goes on, each with its head start."""
    membership = model.membership(data)
    joined, together = membership[list(pair)].sum(axis=0), ~apart(model, pair, data, model.values(data.x))
    for side, beyond in _leaps(model, pair, membership, data):
        past = side >= np.quantile(side, min(1 - beyond.mean() + STRAYS, 1))  # EM will place the rows between
        for ends, goes_on in (pair, pair[::-1]):
            if membership[ends, past].sum() > STRAYS * joined[past].sum():
                offer = membership.copy()
                offer[ends, beyond], offer[goes_on, beyond] = 0, (joined * past)[beyond]
                yield offer, HANDOVER * membership[ends, beyond & together].sum()


def abrupt_evidence(model: Mixture, data: Sample) -> float:
    """The evidence if the shares could also change in one step, which their smooth formula fits badly."""
    membership = model.membership(data)
    smooth = np.vdot(membership, np.log(model.shares(data.terms))) - model.shares.price
    # Each branch's rows before and after every step: shape (branches, sides, rows).
    before = np.cumsum(membership[:, np.argsort(_sides(data))], axis=-1, dtype=float)
    after = before[..., -1:] - before
    stepped = sum(xlogy(rows, rows / (rows.sum(axis=0) + 1e-9)) for rows in (before, after))
    price = len(model) * np.log(len(data)) / 2  # the step's place and the shares beyond, as in BIC
    return model.evidence + max(np.sum(stepped, axis=0).max() - price - smooth, 0)


def _leaps(
    model: Mixture, pair: tuple[int, int], membership: Floats, data: Sample
) -> Iterator[tuple[Floats, np.ndarray]]:
    """Yield each side on which curves that were apart suddenly meet, and the rows beyond that place."""
    both = list(pair)
    own, sides = membership[both] > 0.5, _sides(data)
    either = own.any(axis=0)
    gap = np.ptp(model.values(data.x)[both], axis=0) / model.noises(data)[both].sum(axis=0)
    # The usual gap where the laws are apart: the weights keep the rows where they meet from counting.
    wide = min(np.quantile(gap, 0.5, weights=rows * gap**2 + 1e-30, method="inverted_cdf") for rows in own)
    shows, closing = own & (gap >= NEARLY * wide), own & (gap > PLAINLY_APART) & (gap < wide / 2)
    if not shows.any(axis=1).all():
        return
    limits = np.min([np.quantile(sides[:, rows], 1 - STRAYS, axis=1) for rows in shows], axis=0)
    outside = sides > limits[:, None]

    def meet(rows: np.ndarray) -> bool:
        return np.sum(either & rows & (gap < MEET)) > STRAYS * np.sum(either & rows)

    if not meet(~outside.any(axis=0)):
        for side, beyond in zip(sides, outside, strict=True):
            is_sudden = np.any(np.sum(closing & beyond, axis=1) <= GRADUAL * shows.sum(axis=1))
            if beyond[either].mean() >= LEAST_BEYOND and meet(beyond) and is_sudden:
                yield side, beyond


def _sides(data: Sample) -> Floats:
    """Each feature read upwards and downwards: shape (sides, rows)."""
    features = data.x[1 : 1 + MOST_BENT_FEATURES]
    return np.vstack([features, -features])
