import numpy as np
import pytest
from scipy.spatial.distance import cdist

from viewfuse import InputError
from viewfuse.clustering import repair
from viewfuse.graph import adjacency, nearest, neighbor_lists
from viewfuse.metrics import accuracy, scores


@pytest.mark.parametrize("n_points", [7, 333, 2501])
def test_neighbours_are_exact(n_points):
    points = np.random.default_rng(0).normal(size=(n_points, 9)).astype(np.float32)
    distances, found = nearest(points, 5)
    exact = cdist(points, points, "sqeuclidean") + np.diag(np.full(n_points, np.inf))
    np.testing.assert_allclose(distances, np.sort(exact)[:, :5], atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, found, axis=1), distances, atol=1e-4)


def test_a_group_smaller_than_k_keeps_to_itself():
    points = np.random.default_rng(0).normal(size=(205, 6)).astype(np.float32)
    points[:5] += 10
    assert neighbor_lists(points, 10)[:5].max() < 5


def test_repair_rejoins_a_cut_group_and_parts_two_that_were_lumped():
    truth = np.repeat([0, 1, 2], [400, 50, 50])
    points = (np.random.default_rng(0).normal(size=(500, 6)) + 8 * np.eye(3, 6)[truth]).astype(np.float32)
    wrong = np.where(truth == 0, points[:, 5] > 0, 2)
    graph = adjacency(neighbor_lists(points, 10))
    assert accuracy(truth, repair(wrong, points, graph, graph * 0)) == 1


def test_scores_by_hand():
    # Matching greedily would pair "a" with cluster 0 and get 3 of 7.
    found = scores(list("aaabbaa"), [0, 0, 0, 0, 0, 1, 1])
    assert found["acc"] == pytest.approx(4 / 7)
    assert found["purity"] == pytest.approx(5 / 7)
    assert found["ari"] == pytest.approx((5 - 121 / 21) / (11 - 121 / 21))
    assert scores([5, 5, 9, 9], [1, 1, 0, 0]) == {"acc": 1, "nmi": 1, "ari": 1, "purity": 1}


def test_unlabelled_samples_are_not_scored():
    assert accuracy(["a", None, "b", np.nan], [0, 1, 1, 0]) == 1
    with pytest.raises(InputError, match="3 labels for 2"):
        accuracy([1, 2, 3], [0, 1])
