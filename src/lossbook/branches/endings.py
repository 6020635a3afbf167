"""Where a branch has no rows of its own, has it ended, or does it go on inside another?

Both readings fit the same rows. A branch that runs smoothly into another goes on inside it: that is the
paper's reading, and keeps the shares constant. A branch that stops in mid-air has ended.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from lossbook.branches.mixture import Mixture
from lossbook.branches.sample import Sample
from lossbook.branches.valley import apart
from lossbook.inputs import Floats

LEAST_ROWS = 5  # a stretch with fewer rows shows nothing
NEAR_HOST = (0.35, 0.6)  # shares of the usual gap: a branch that runs into another has rows this near to it,
THINNED = 0.6  # at least this part of its usual share
FADING_APART = 0.2  # a branch that does more of its fading away from the other has ended there


def ended(model: Mixture, data: Sample) -> Iterator[Floats]:
    """For each curve that leaps through empty space to join another, yield memberships without the leap."""
    membership, shares, values = model.membership(data), model.shares(data.terms), model.values(data.x)
    for k, host in permutations(range(len(model)), 2):
        wide, gap = apart(model, (k, host), values), np.abs(values[k] - values[host])
        if (
            membership[k, wide].sum() < LEAST_ROWS
            or membership[[k, host]][:, ~wide].sum(axis=1).min() < LEAST_ROWS
        ):
            continue
        usual_gap = np.average(gap[wide], weights=membership[k, wide])
        usual_share = np.average(shares[k, wide], weights=membership[k, wide])
        on_the_way = [wide & (gap < part * usual_gap) for part in NEAR_HOST]
        if any(membership[k, rows].sum() < THINNED * usual_share * (rows.sum() + 1) for rows in on_the_way):
            trimmed = membership.copy()
            trimmed[host, ~wide] += trimmed[k, ~wide]
            trimmed[k, ~wide] = 0
            yield trimmed


def continued(model: Mixture, data: Sample) -> Floats | None:
    """If one of two branches fades out only where it meets the other, return memberships that carry it on."""
    if len(model) != 2 or not model.shares.price:
        return None
    membership, wide = model.membership(data), apart(model, (0, 1), model.values(data.x))
    rare = model.shares(data.terms) < model.shares.overall[:, None] / 2
    both, fading = wide & ~rare.any(axis=0), (membership * rare).sum(axis=0)
    if not both.any() or fading[wide].sum() > FADING_APART * fading.sum():
        return None
    membership[:, ~both] = membership[:, both].mean(axis=1, keepdims=True)
    return membership
