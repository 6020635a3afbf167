"""The hand-written numerics, each against an independent implementation."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.optimize import isotonic_regression, minimize_scalar
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from lossbook.branches.alike import _shares
from lossbook.branches.curve import LINE_VARIANCE, Curve
from lossbook.branches.peel import LOSS_SCALE, peel
from lossbook.branches.sample import Sample
from lossbook.branches.shares import RIDGE, Shares, share_terms
from lossbook.branches.smoothness import Waves, readings
from lossbook.branches.valley import GRID, STAKE, judge_valley
from lossbook.losses import log_cosh
from lossbook.weighting.noise import log_student
from lossbook.weighting.ties import spread_ties

RNG = np.random.default_rng(0)
X = np.vstack([np.ones(300), RNG.normal(size=(4, 300))])
NOISE = RNG.normal(size=300)


def test_the_price_of_a_line_is_that_of_the_exact_marginal_likelihood():
    y = X[1] + NOISE
    line = Curve.straight(X).improved(X, y, np.ones(300))
    exact = stats.multivariate_normal(cov=LINE_VARIANCE * X.T @ X + np.eye(300)).logpdf(y)
    assert stats.norm.logpdf(y - line(X)).sum() - line.price == pytest.approx(exact, abs=1e-3)


def test_a_curve_learns_its_law_and_ignores_idle_features():
    curve = Curve.bendable(X, 1, np.random.default_rng(0))
    for _ in range(40):
        curve = curve.improved(X, np.sin(X[1]) + 0.05 * NOISE, np.full(300, 400.0))
    assert np.std(curve(X) - np.sin(X[1])) < 0.02
    nudged = X + 1e-6 * np.eye(5)[:, [1]]
    np.testing.assert_allclose(curve.gradient(X)[1], (curve(nudged) - curve(X)) / 1e-6, atol=1e-4)
    assert np.abs(curve.gradient(X)[2:]).mean() < 0.02


def test_the_smoother_is_a_gaussian_process():
    kernel, y = np.exp(-(np.subtract.outer(X[1], X[1]) ** 2) / 2), np.sin(2 * X[1]) + 0.3 * NOISE
    power, shapes = np.linalg.eigh(kernel)
    fit, _, price, _ = Waves(shapes[:, -25:], power[-25:, None]).smooth(y[:, None], 2.0, 0.09)
    covariance = 2 * kernel + 0.09 * np.eye(300)
    np.testing.assert_allclose(fit[:, 0], 2 * kernel @ np.linalg.solve(covariance, y), atol=1e-6)
    exact = stats.multivariate_normal(cov=covariance).logpdf(y)
    assert stats.norm.logpdf(y, fit[:, 0], 0.3).sum() - price[0] == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("half", [X[1], np.hypot(X[1], 0.4)], ids=["cross", "pass"])
def test_smoothness_tells_laws_that_cross_from_laws_that_pass(half):
    y = np.where(X[2] > 0, half, -half) + 0.05 * NOISE
    signs = np.array([X[0], np.sign(X[1])]).T
    halves, evidence = readings(X[1:2].T, y, np.array([abs(half), -abs(half)]), signs, 0.05**2)
    best = halves[:, evidence.argmax()]
    assert min(np.abs(best - half).mean(), np.abs(best + half).mean()) < 0.03


def test_varying_shares_are_a_logistic_regression():
    terms, first = share_terms(X[:2]), X[1] + NOISE > 0
    shares = Shares.constant(np.array([0.5, 0.5]), terms)
    for _ in range(10):
        shares = shares.improved(terms, np.array([first, ~first], dtype=float))
    expected = LogisticRegression(alpha=RIDGE / 2, fit_intercept=False, tol=1e-8).fit(terms.T, first)
    np.testing.assert_allclose(shares(terms)[0], expected.predict_proba(terms.T)[:, 1], atol=1e-4)


def test_shares_stay_constant_when_x_says_nothing():
    terms, first = share_terms(X), NOISE > 0.5
    shares = Shares.constant(np.array([0.5, 0.5]), terms).improved(terms, np.array([first, ~first], float))
    np.testing.assert_allclose(shares(terms)[0], first.mean(), atol=0.002)


def test_student_density():
    np.testing.assert_allclose(log_student(NOISE, 0.3, 6), stats.t(6, scale=0.3).logpdf(NOISE))


def valley_of(position, shares):
    density = shares[0] * stats.norm.pdf(GRID, 0, 0.2) + shares[1] * stats.norm.pdf(GRID, 1, 0.2)
    return judge_valley(position, density.repeat(len(position), axis=1)), density[:, 0]


@pytest.mark.parametrize("side", [0, 1])
def test_the_valley_is_tested_against_the_likeliest_single_peak(side):
    position = np.abs(side - (np.arange(300) >= 60)) + 0.2 * NOISE  # the rarer branch lies at `side`
    result, density = valley_of(position, np.roll([0.2, 0.8], side))
    slope = GRID[:, 0] >= 0 if side else GRID[:, 0] <= 1
    single = density.copy()
    single[slope] = isotonic_regression(density[slope], increasing=not side).x
    ratio = (density / single)[np.abs(position - GRID).argmin(axis=0)]
    assert result.pvalue < 0.001
    assert -np.log(result.pvalue) == pytest.approx(np.log(STAKE * ratio + 1 - STAKE).sum(), rel=0.01)
    assert valley_of(position[:0], [0.5, 0.5])[0].pvalue == 1


def test_the_discriminants_are_those_of_scikit_learn():
    first = X[1] + X[2] + NOISE > 0
    shares = _shares(Sample(X, NOISE), np.array([first, ~first], float))
    expected = LinearDiscriminantAnalysis().fit(X[1:].T, first).predict_proba(X[1:].T)[:, 1]
    np.testing.assert_allclose(shares(share_terms(X))[0], expected, atol=0.01)


def test_peeling_minimises_log_cosh():
    y = 1.0 * (np.arange(300) < 120)
    data = Sample(np.vstack([np.ones(300), np.zeros(300)]), y)
    best = minimize_scalar(
        lambda c: log_cosh(torch.tensor(c + 0 * y), torch.tensor(y), scale=LOSS_SCALE).sum().item()
    )
    assert peel(data, 1, np.random.default_rng(0)).values(data.x)[0, 0] == pytest.approx(best.x, abs=1e-3)


def test_spreading_ties_undoes_rounding_and_leaves_unique_values():
    spread, grain = spread_ties(np.repeat([0.0, 2, 4], 300), np.random.default_rng(0))
    assert grain == 2
    assert stats.kstest(spread, stats.uniform(-1, 6).cdf).pvalue > 0.1
    np.testing.assert_array_equal(spread_ties(NOISE, RNG)[0], NOISE)
