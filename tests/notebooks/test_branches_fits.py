"""The training function and the measures that the chapters on the branches paper share."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import lossbook as lb
from lossbook.data.branch_sets import BranchSet, parallel
from lossbook.report.fingerprint import Fingerprint
from lossbook.report.notebooks import borrow

one = borrow("branches/one_dimension")


def trained(data, shares, scales, steps=500, **options):
    units = one.Units.of(data)
    losses = {name: lb.losses.named(name, scale / units.y) for name, scale in scales.items()}
    training = one.training | {"steps": steps}
    return one.train(data, units, one.two(shares), losses, 2, **training, **options), units


def test_position_and_distances_are_in_units_of_the_gap():
    laws, fit = np.array([[0.0, 1, 5], [2, 1, 1]]), np.array([0.5, 1, 4])
    data = BranchSet(tuple(lambda x, law=law: law[x[0].astype(int)] for law in laws), 1, 2, 0, 20)
    units = one.Units(x=2.0, centre=3.0, y=4.0)
    measured = {"share": 0.6}
    for name, metric in one.measures(data, units).items():
        terms = metric.terms((fit[None, :, None] - 3) / 4, None, np.arange(3.0)[:, None] / 2)
        measured[name] = float(metric.value(*(part.sum() for part in terms)))
    fits = pd.DataFrame([measured])
    assert (measured["position"], measured["distance"]) == pytest.approx((0.25, 0.25))
    assert (one.distance_from(fits, 1)[0], one.off_mean(fits)[0]) == pytest.approx((0.75, 0.15))


def test_a_distance_counts_what_lies_across_the_gap_too():
    # The laws are (0, 0) and (1, 0), and the fit is (0.5, 1.2).
    fits = pd.DataFrame({"position": [0.5], "distance": [1.3]})
    assert [one.distance_from(fits, blend)[0] for blend in (0.5, 1)] == pytest.approx([1.2, 1.3])


@pytest.mark.parametrize(
    ("curve", "count"),
    [([0, 0, 0, 0, 0], 0), ([0, 0.4, 0.6, 0.4, 0], 0), ([0, 0.5, 1, 1, 1], 1), ([1, 0, 0.5, 0.9, 1], 2)],
)
def test_a_swap_must_go_all_the_way(curve, count):
    assert one.swaps(np.array(curve), np.array([[0.0] * 5, [1.0] * 5])) == count


@pytest.mark.parametrize("name", ["MSE", "MAE", "Huber", "log-cosh"])
def test_standardising_y_and_the_scale_changes_a_loss_by_a_constant_factor_only(name):
    errors, zeros = np.array([0.1, 1.5, 40]), np.zeros(3)
    ratio = (
        lb.losses.named(name, 2)(errors, zeros) / lb.losses.named(name, 2 / 50)(errors / 50, zeros)
    ).numpy()
    np.testing.assert_allclose(ratio, ratio[0])


def test_networks_find_the_planted_mean_and_majority_and_can_be_taken_home():
    data = parallel(2)
    results, units = trained(data, [0.75, 0.25], {"MSE": 1, "log-cosh": 0.01})
    fits = one.tidy(results, units)
    position = fits.groupby(["loss", "share"]).position.mean()
    assert position["MSE"].to_dict() == pytest.approx({0.75: 0.25, 0.25: 0.75}, abs=0.05)
    assert position["log-cosh"].to_dict() == pytest.approx({0.75: 0, 0.25: 1}, abs=0.05)
    curve = one.curves(one.pick(fits, loss="log-cosh", share=0.25))[1]
    assert np.abs(curve - data.values(one.grid(data))[1]).mean() < 0.05
    network = results.model(data=0.25, loss="log-cosh", seed=1)
    again = units.centre + units.y * network(one.grid(data) / units.x)
    np.testing.assert_allclose(again.detach()[:, 0], curve, atol=1e-4)


def test_a_slim_cache_keeps_all_measures_and_the_first_curves():
    cache = one.slim(lambda label, function, *arguments: function(*arguments), drawn=1)
    whole, thin = (one.tidy(*trained(one.data, [0.6], {"MSE": 1}, 5, cache=each)) for each in (None, cache))
    assert list(thin.position) == list(whole.position)
    np.testing.assert_allclose(one.curves(thin), one.curves(whole)[:1], atol=0.25)


def test_other_laws_change_the_key_of_a_run():
    def key(data):
        keys = []

        def cache(label, function, *arguments):
            keys.append(Fingerprint(function, arguments).key)
            return function(*arguments)

        trained(data, [0.6], {"MSE": 1}, 1, cache=cache)
        return keys

    assert key(one.data) == key(replace(one.data)) != key(replace(one.data, laws=one.data.laws[::-1]))


def test_the_last_steps_are_consecutive():
    def path(steps):
        training = one.training | {"optimizer": "sgd", "steps": steps}
        return borrow("branches/steadiness").paths(one.data, 0.5, lb.losses.squared, 1, **training)[0]

    assert path(26).shape == (2, 15)
    np.testing.assert_allclose(path(26), [path(steps)[-1] for steps in (25, 26)])
    assert (path(26)[0] != path(26)[1]).all()


def test_no_seeds_is_named():
    with pytest.raises(ValueError, match="seeds must be"):
        one.train(one.data, one.Units.of(one.data), one.two([0.5]), None, 0, **one.training)


def test_a_data_file_holds_every_line_drawn():
    figure, axes = plt.subplots()
    one.draw_fits(axes, [0, 1], np.array([[2, 3], [4, 5]]), "mine")
    rows = one.plotted(figure)
    plt.close(figure)
    assert rows.groupby("series").y.agg(list).to_dict() == {"mine fit": [2, 3], "mine fit, seed 1": [4, 5]}
