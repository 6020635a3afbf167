"""Other ways to label the rows of a table by law. Each is told the true number of laws, which ours is not.

All take standardised `X` and `y`, that number, and a seed, and return a label per row.
"""

from itertools import pairwise

import numpy as np
import torch
from sklearn.linear_model import RANSACRegressor, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import SplineTransformer

from lossbook.branches.starts import bands
from lossbook.inputs import Floats

PATIENCE, LEAST_GAIN, MOST_EPOCHS = 20, 1e-3, 1000


def repeated_ransac(X: Floats, y: Floats, n_laws: int, seed: int, noise: float) -> np.ndarray:
    """Fit a spline by RANSAC, remove its inliers and repeat; each row then goes to the nearest curve.

    It is also told the true `noise`, and takes three times that as its threshold.
    """
    basis, rest = _spline_basis(X, knots=6), np.ones(len(y), bool)
    curves: list[Floats] = []
    least = basis.shape[1] + 2
    while len(curves) < n_laws and (rest.sum() > least or not curves):
        ransac = RANSACRegressor(
            Ridge(1e-3),
            min_samples=min(least, rest.sum()),
            residual_threshold=3 * noise,
            max_trials=300,
            random_state=seed,
        )
        curves.append(ransac.fit(basis[rest], y[rest]).predict(basis))
        rest &= np.abs(y - curves[-1]) > 3 * noise
    return np.abs(y - np.array(curves)).argmin(axis=0)


def gaussian_mixture(X: Floats, y: Floats, n_laws: int, seed: int) -> np.ndarray:
    """Cluster the points (x, y) with full covariances; the best of five starts."""
    mixture = GaussianMixture(n_laws, n_init=5, init_params="k-means++", random_state=seed)
    return mixture.fit_predict(np.column_stack([X, y]))


def spline_mixture(X: Floats, y: Floats, n_laws: int, seed: int) -> np.ndarray:
    """A mixture of spline regressions by EM; the best of ten starts.

    One start cuts the least-squares residuals into bands, and one cuts y. In the others each row goes to the
    nearest of some random planes, which lets laws cross.
    """
    basis, rng = _spline_basis(X, knots=12), np.random.default_rng(seed)
    ridge = 1e-3 * np.eye(basis.shape[1])

    def fit(weight: Floats) -> Floats:
        weighted = basis.T * weight
        return y - basis @ np.linalg.solve(weighted @ basis + ridge, weighted @ y)

    def climb(membership: Floats, steps: int) -> tuple[float, Floats]:
        likelihood = -np.inf
        for _ in range(steps):
            residuals, mass = np.array([fit(weight) for weight in membership]), membership.sum(axis=1) + 1e-9
            sd = np.sqrt(np.sum(membership * residuals**2, axis=1) / mass + 1e-6)[:, None]
            joint = mass[:, None] / sd * np.exp(-np.minimum((residuals / sd) ** 2 / 2, 50))
            before, likelihood = likelihood, np.log(joint.sum(axis=0)).mean()
            membership = joint / joint.sum(axis=0)
            if likelihood - before < 1e-5:
                break
        return likelihood, membership

    starts = [bands(fit(np.ones(len(y))), n_laws), bands(y, n_laws)]
    for _ in range(8):
        planes = rng.choice(y, n_laws) + X @ rng.normal(size=(X.shape[1], n_laws)) / X.shape[1] ** 0.5
        starts.append(np.eye(n_laws)[:, np.abs(y[:, None] - planes).argmin(axis=1)])
    _, leader = max((climb(start, 20) for start in starts), key=lambda result: result[0])
    return climb(leader, 200)[1].argmax(axis=0)


def mixture_density_network(X: Floats, y: Floats, n_laws: int, seed: int, starts: int = 1) -> np.ndarray:
    """Bishop's network: two layers of 32 tanh units give each law's share, mean and spread at x.

    The first start has flat means at quantiles of y. Further ones have random means, which lets laws cross.
    The likeliest start wins.
    """
    generator = torch.Generator().manual_seed(seed)
    fits = [_trained_network(X, y, n_laws, generator, 1.0 if start else 0.1) for start in range(starts)]
    return max(fits, key=lambda joint: joint.logsumexp(1).clamp(min=-10).mean().item()).argmax(1).numpy()


def _trained_network(
    X: Floats, y: Floats, n_laws: int, generator: torch.Generator, tilt: float
) -> torch.Tensor:
    """Return log p(y, law | x) for every row, up to a constant.

    Adam at rate 0.01 on batches of about 256 rows. It stops when the log likelihood of a held-out tenth of
    the rows has not risen by LEAST_GAIN a row for PATIENCE epochs, and returns to its best epoch.
    """
    x, target = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)[:, None]
    sizes = [X.shape[1], 32, 32, 3 * n_laws]
    weights = [torch.randn(a, b, generator=generator) / a**0.5 for a, b in pairwise(sizes)]
    biases = [torch.randn(32, generator=generator), torch.zeros(32), torch.zeros(3 * n_laws)]
    weights[2] *= torch.tensor([0.1, tilt, 0.1]).repeat_interleave(n_laws)
    biases[2][n_laws : 2 * n_laws] = torch.tensor(np.quantile(y, (np.arange(n_laws) + 0.5) / n_laws))
    parameters = [parameter.requires_grad_() for parameter in weights + biases]
    optimizer = torch.optim.Adam(parameters, lr=0.01, fused=True)

    def log_joint(rows: torch.Tensor | slice) -> torch.Tensor:
        hidden = torch.addmm(biases[0], x[rows], weights[0]).tanh()
        hidden = torch.addmm(biases[1], hidden, weights[1]).tanh()
        logit, mean, log_sd = torch.addmm(biases[2], hidden, weights[2]).chunk(3, dim=1)
        return logit.log_softmax(1) - log_sd - ((target[rows] - mean) * (-log_sd).exp()).square() / 2

    cut, best, waited, kept = len(y) // 10, -np.inf, 0, parameters
    batches = max(1, round((len(y) - cut) / 256))
    for _ in range(MOST_EPOCHS):
        for rows in (cut + torch.randperm(len(y) - cut, generator=generator)).chunk(batches):
            optimizer.zero_grad()
            (-log_joint(rows).logsumexp(1).mean()).backward()
            optimizer.step()
        with torch.no_grad():
            score = log_joint(slice(cut)).logsumexp(1).mean().item()
        waited += 1
        if score > best + LEAST_GAIN:
            best, waited, kept = score, 0, [parameter.detach().clone() for parameter in parameters]
        if waited == PATIENCE:
            break
    weights, biases = kept[:3], kept[3:]
    return log_joint(slice(None)).detach()


def _spline_basis(X: Floats, knots: int) -> Floats:
    """Cubic splines: plain for one feature, a tensor product for two, additive plus products for more."""
    if X.shape[1] == 1:
        return SplineTransformer(knots).fit_transform(X)
    if X.shape[1] == 2:
        first, second = (SplineTransformer(knots // 2).fit_transform(column[:, None]) for column in X.T)
        return (first[:, :, None] * second[:, None]).reshape(len(X), -1)
    i, j = np.triu_indices(X.shape[1], 1)
    return np.hstack([SplineTransformer(knots // 3).fit_transform(X), X[:, i] * X[:, j]])
