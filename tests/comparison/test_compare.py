import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import lossbook as lb
from lossbook.comparison.intervals import estimate, proportion

QUICK = {"optimizer": "sgd", "batch": 5, "rates": [0.01, 0.3, 1e9], "epochs": [5, 40], "seeds": 4}
BINARY = lb.Data.split(range(20), [0, 1] * 10)


def parabola(seed):
    """A planted law in large units, with every tenth training target far too high."""
    X = np.random.default_rng(seed).uniform(-1, 1, (150, 1))
    data = lb.Data.split(X, 1000 + 100 * X**2)
    return lb.Data(data.X, data.y + 300 * (np.arange(105) % 10 == 0)[:, None], data.X_test, data.y_test)


def race(data=parabola, **options):
    models = {"line": lb.models.Linear(), "curve": lb.models.Polynomial(2)}
    weightings = {"none": None, "VILoss": partial(lb.vi_weights, divisions=5)}
    return lb.compare(data, models, weightings=weightings, **QUICK | options)


@pytest.fixture(scope="module")
def results():
    return race()


def test_there_is_a_tidy_row_for_each_fit(results):
    assert list(results.fits)[:9] == [
        "model",
        "loss",
        "weighting",
        "rate",
        "epoch",
        "seed",
        "mae",
        "mape",
        "rmse",
    ]
    assert len(results.fits) == 2 * 2 * 3 * 2 * 4


def test_weights_undo_planted_corruption_in_the_targets_own_units(results):
    summary = results.summary().set_index(["model", "weighting"])
    assert 15 < summary.mae["curve", "none"] < 45  # a tenth of 300
    assert summary.mae["curve", "VILoss"] < 0.6 * summary.mae["curve", "none"]
    assert summary.change["curve", "VILoss"] == pytest.approx(summary.mae.iloc[3] / summary.mae.iloc[0] - 1)
    assert summary.change_high["curve", "VILoss"] < 0


def test_what_is_left_open_is_chosen(results):
    best, curve = (
        results.estimate(on="test", weighting="VILoss", **model) for model in ({}, {"model": "curve"})
    )
    assert best.value == curve.value < results.estimate(on="test", weighting="VILoss", model="line").value


def test_a_diverging_rate_is_counted_and_never_chosen(results):
    summary = results.summary()
    assert summary.rate.max() < 1 and np.allclose(summary.diverged, 1 / 3)
    with pytest.raises(ValueError, match="diverged"):
        results.model(rate=1e9)


def test_validation_never_sees_test_rows(results):
    def moved(seed):
        data = parabola(seed)
        return lb.Data(data.X, data.y, 3 * data.X_test, 0 * data.y_test + 900)

    other = race(moved)
    for on, same in [("validation", True), ("test", False)]:
        ours, theirs = (
            each.chosen(on=on)[["model", "weighting", "rate", "epoch"]] for each in (results, other)
        )
        assert np.array_equal(ours, theirs) == same


@pytest.mark.parametrize(
    "model", [lb.models.Polynomial(2), lambda inputs, outputs: torch.nn.Linear(inputs, outputs)]
)
def test_a_trained_model_is_the_fit_that_was_scored(model):
    def cauchy(prediction, target):
        return torch.log1p((prediction - target) ** 2 / 0.01)

    losses = {"MSE": lb.losses.squared, "Cauchy": cauchy}
    results = lb.compare(parabola, {"m": model}, losses, rates=[0.01, 0.1], epochs=[2, 5], seeds=[3, 7])
    module, data = pickle.loads(pickle.dumps(results.model(loss="Cauchy", seed=7))), parabola(7)
    error = np.abs(module(data.X_test).detach().numpy() - data.y_test)
    fit = results.chosen(loss="Cauchy").iloc[1]
    assert [error.mean(), (error / data.y_test).mean()] == pytest.approx([fit.mae, fit.mape], rel=1e-4)


def test_the_cross_entropy_makes_a_classifier():
    X = np.random.default_rng(0).normal(size=(600, 2))
    results = lb.compare(
        lb.Data.split(X, X[:, 0] > 0.5), losses={"BCE": lb.losses.binary_cross_entropy}, seeds=2
    )
    assert results.summary().f1.item() > 0.9 and results.estimate("accuracy").value > 0.95


def test_intervals_come_from_the_test_rows_when_seeds_agree():
    errors = np.resize([1.0, 3.0], 100)  # their mean has a standard error of 0.1
    data = lb.Data(np.arange(10), np.zeros(10), np.arange(100), errors)
    found = lb.compare(data, rates=0.1, epochs=1, seeds=3, blocks=100).estimate()
    assert found.spread() == pytest.approx((2, 1.8, 2.2), abs=0.03)


def test_cases_of_any_shape_share_a_comparison_and_keep_predictions():
    x = np.linspace(0, 1, 60)
    cases = {
        "steep": lb.Data.split(x, 9 * x),
        "short": lb.Data.split(x[:40], -x[:40]),
        "flat": lb.Data.split(x, x),
    }
    results = lb.compare(cases, rates=0.1, epochs=100, seeds=2, at=[[0.5]], validation=None)
    found = {case: results.chosen(data=case).prediction.iloc[0][0] for case in cases}
    assert found == pytest.approx({"steep": 4.5, "short": -0.5, "flat": 0.5}, abs=0.02)
    with pytest.raises(ValueError, match="name one case"):
        results.estimate()


def test_the_chosen_fits_alone_give_the_same_summary(results):
    slim = race(cache=lambda label, function, *args: function(*args).query("chosen"))
    assert len(slim.fits) < len(results.fits)
    for on in ("test", "validation"):
        pd.testing.assert_frame_equal(
            *(each.summary("mape", on).drop(columns="diverged") for each in (slim, results))
        )


def test_frames_are_matched_by_name_and_results_can_be_pickled():
    frame = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["a", "b"]).eval("y = 5 * a")
    results = lb.compare(lb.Data.from_frame(frame, "y"), rates=0.1, seeds=2, at=frame[["b", "a"]])
    model = pickle.loads(pickle.dumps(results)).model()
    for prediction in (model(frame[["y", "b", "a"]]).numpy()[:, 0], results.fits.prediction[0]):
        np.testing.assert_allclose(prediction, frame.y, atol=0.1)


def test_a_model_whose_loss_has_changed_is_not_passed_off_as_the_scored_one():
    shift = [0.0]
    results = lb.compare(parabola, losses={"mine": lambda p, t: (p - t - shift[0]) ** 2}, epochs=5, seeds=2)
    shift[0] = 0.5
    with pytest.warns(UserWarning, match="has its loss changed"):
        results.model()


@pytest.mark.parametrize("seeds", [2, 3, 10])
def test_intervals_over_few_seeds_hold_the_truth_about_95_times_in_100(seeds):
    draws = np.random.default_rng(0).normal(size=(300, seeds))
    intervals = np.array([estimate(row).interval() for row in draws])
    assert 0.9 < np.mean((intervals[:, 0] < 0) & (intervals[:, 1] > 0)) < 0.98


def test_the_plot_names_what_differs(results):
    assert results.plot().get_yticklabels()[1].get_text().startswith("line, VILoss (")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": np.ones((9, 2))}, "lb.Data"),
        ({"seeds": 0}, "seeds"),
        ({"rates": [0.1, -1]}, "rates"),
        ({"epochs": []}, "epochs"),
        ({"batch": 2.5}, "batch"),
        ({"optimizer": "rms"}, "rms"),
        ({"scale": "unit"}, "scale"),
        ({"losses": [lb.losses.squared]}, "losses must be a dictionary"),
        ({"losses": {"L1": "mae"}}, "'L1' must be a function"),
        ({"weightings": {"w": lambda X, y: y[:3]}}, "'w' must return shape"),
        ({"weightings": {"w": lambda X, y: -y}}, "none negative"),
        ({"classify": True}, "targets of 0 and 1"),
        ({"data": BINARY, "classify": True, "losses": {"MSE": lb.losses.squared}}, "logits"),
        ({"losses": {"Poisson": torch.nn.PoissonNLLLoss(reduction="none")}}, "expects logs"),
        ({"losses": {"own": lambda p, y: (p - y) ** 2 * torch.ones(1, requires_grad=True)}}, "of its own"),
        ({"data": BINARY}, "pass classify=True"),
        ({"metrics": {"mean": torch.nn.L1Loss()}}, "a value for each element"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lb.compare(**{"data": parabola, "epochs": 1} | options)


def test_the_interval_of_a_proportion_stays_between_0_and_1():
    rare = np.arange(10) == 0
    assert estimate(rare).interval()[0] < 0 == proportion(rare).interval()[0]


def noisy_line(rows=200):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (rows, 2))
    return X, 10 + X @ [6, -3] + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("scale", ["minmax", "standard"])
@pytest.mark.parametrize("codes", [[-999_999], [-999, -999, 99_999]])
def test_a_wild_target_does_not_spoil_a_robust_loss(scale, codes):
    data = lb.Data.split(*noisy_line())
    data.y[: len(codes), 0] = codes
    huber = {"Huber": lb.losses.named("Huber", 0.05)}
    results = lb.compare(data, losses=huber, scale=scale, rates=0.1, epochs=30, seeds=1, validation=None)
    assert results.fits.mae.item() < 0.5  # the noise alone gives 0.4


def test_a_long_tail_is_scaled_to_its_end():
    y, seen = np.random.default_rng(0).lognormal(0, 2, 300), []
    spy = {"spy": lb.metrics.Metric(lambda prediction, target, X: (seen.append(target) or prediction, 1))}
    lb.compare(lb.Data(y, y, y, y), metrics=spy, scaled_errors=True, epochs=1, seeds=1, validation=None)
    assert (seen[0].min(), seen[0].max()) == (0, 1)


def test_a_loss_can_be_the_metric_that_chooses():
    def pinball(prediction, target):
        return torch.maximum(0.9 * (target - prediction), 0.1 * (prediction - target))

    data, own = lb.Data.split(*noisy_line(600)), {"pinball": pinball}
    results = lb.compare(data, losses=own, metrics=own, rates=[0.001, 0.01, 0.1], epochs=[3, 10, 40], seeds=1)
    prediction = results.model()(data.X_test)
    assert np.mean(data.y_test < prediction.numpy()) == pytest.approx(0.9, abs=0.05)
    by_hand = pinball(prediction, torch.tensor(data.y_test)).mean().item()
    assert results.summary().pinball.item() == pytest.approx(by_hand, rel=1e-4)


def test_batch_normalisation_gets_no_lone_row():
    def normalised(inputs, outputs):
        return torch.nn.Sequential(torch.nn.BatchNorm1d(inputs), torch.nn.Linear(inputs, outputs))

    X, y = noisy_line(165)
    data = lb.Data(X[:65], y[:65], X[65:], y[65:])
    results = lb.compare(data, {"normalised": normalised}, rates=0.03, seeds=1, validation=None)
    assert results.fits.mae.item() < 0.8  # a constant gives 1.6


def test_the_target_is_refused_as_a_feature():
    frame = pd.DataFrame({"x": np.arange(9.0), "y": np.arange(9.0) ** 2})
    with pytest.raises(ValueError, match="'y' is both a target and a feature"):
        lb.Data.split(frame, frame.y)
    assert lb.Data.split(frame.shift(fill_value=0), frame.y).features == ["x", "y"]  # yesterday's is not
