"""How common each branch is at x: constant, or a softmax of a quadratic where that pays."""

from dataclasses import dataclass

import numpy as np

from lossbook.branches.curve import MOST_BENT_FEATURES
from lossbook.inputs import Floats

RIDGE = 0.001  # weak, so that a branch can end abruptly


def share_terms(x: Floats) -> Floats:
    """1, the features and their squares; with up to three features, their products too."""
    features = x[1 : 1 + MOST_BENT_FEATURES].clip(-5, 5)
    i, j = np.triu_indices(len(features)) if len(features) <= 3 else np.diag_indices(len(features))
    return np.vstack([x[:1], features, features[i] * features[j]])


@dataclass(frozen=True)
class Shares:
    """Both descriptions are kept up to date; `price` is positive when the varying one is in force."""

    overall: Floats  # (branches,)
    weights: Floats  # (branches, terms)
    price: float = 0.0

    @classmethod
    def constant(cls, overall: Floats, terms: Floats) -> Shares:
        """The same shares at every x."""
        weights = np.zeros((len(overall), len(terms)))
        weights[:, 0] = np.log(overall)
        return cls(overall, weights)

    def __call__(self, terms: Floats) -> Floats:
        """Shares of shape (branches, rows)."""
        if self.price:
            return _softmax(self.weights, terms)
        return np.broadcast_to(self.overall[:, None].astype(terms.dtype), (len(self.overall), terms.shape[1]))

    def improved(self, terms: Floats, membership: Floats) -> Shares:
        """One Newton step of multinomial regression on the rows' memberships."""
        sizes = membership.sum(axis=1, dtype=float) + 0.5
        overall = sizes / sizes.sum()
        n_branches, n_terms = self.weights.shape
        if n_branches == 1:
            return self

        def fit(weights: Floats) -> tuple[Floats, float]:
            shares = _softmax(weights, terms)
            return shares, np.vdot(membership, np.log(shares)) - RIDGE * np.vdot(weights, weights) / 2

        weights, mass = self.weights, membership.sum(axis=0)
        shares, before = fit(weights)
        gradient = (membership - mass * shares) @ terms.T - RIDGE * weights
        spread = (shares * np.sqrt(mass))[:, None] * terms
        flat = spread.reshape(n_branches * n_terms, -1)
        hessian = -(flat @ flat.T).astype(float).reshape(n_branches, n_terms, n_branches, n_terms)
        ridge = (RIDGE + 1e-6 * sizes.sum()) * np.eye(n_terms)
        for k in range(n_branches):
            hessian[k, :, k] += (spread[k] * np.sqrt(mass)) @ terms.T + ridge
        step = np.linalg.solve(hessian.reshape(len(flat), -1), gradient.ravel()).reshape(weights.shape)
        for length in (1, 0.25, 0.05):
            after = fit(weights + length * step)[1]
            if after > before:
                weights, before = weights + length * step, after
                break
        price = (n_branches - 1) * (n_terms - 1) * np.log(sizes.sum() + 1) / 2  # as in BIC
        pays = before - price > (sizes - 0.5) @ np.log(overall)
        return Shares(overall, weights, price if pays else 0.0)


def _softmax(weights: Floats, terms: Floats) -> Floats:
    logits = weights.astype(terms.dtype) @ terms
    odds = np.exp((logits - logits.max(axis=0)).clip(-20))
    return odds / odds.sum(axis=0)
