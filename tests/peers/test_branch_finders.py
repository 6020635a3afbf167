import numpy as np
import pytest
from sklearn.preprocessing import scale

from lossbook.data.families import Table, draw
from lossbook.experiments import laws_peers as peers
from lossbook.experiments.laws_scores import label_accuracy, matched


@pytest.mark.parametrize(
    ("peer", "family", "options"),
    [
        (peers.repeated_ransac, "5% branch", {"noise": 0.12}),
        (peers.gaussian_mixture, "crossing lines", {}),
        (peers.spline_mixture, "crossing lines", {}),
        (peers.spline_mixture, "5 features", {}),
        (peers.mixture_density_network, "circle", {}),
        (peers.mixture_density_network, "three laws", {"starts": 2}),
    ],
)
def test_each_peer_solves_a_case_that_suits_it(peer, family, options):
    table = draw(family, 600, seed=0)
    labels = peer(scale(table.X), scale(table.y), table.labels.max() + 1, 0, **options)
    assert label_accuracy(table, labels) > 0.97


def test_branches_are_matched_one_to_one():
    truth = np.array([0, 0, 0, 0, 1, 1])
    assert matched(truth, np.array([2, 2, 1, -1, 0, 0])).tolist() == [0, 0, -1, -1, 1, 1]
    assert matched(truth, np.full(6, -1)).tolist() == [-1] * 6


def test_only_separable_rows_are_scored():
    truth = np.array([0, 0, 0, 1, 1])
    table = Table(np.zeros((5, 1)), np.zeros(5), truth, np.array([1, 1, 1, 1, 0], bool))
    assert label_accuracy(table, np.array([1, 1, -1, 0, 1])) == 0.75
