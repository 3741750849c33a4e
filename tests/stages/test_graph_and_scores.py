import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from viewfuse import InputError
from viewfuse.clustering import Tree, partition, stratified
from viewfuse.evidence.valleys import valleys
from viewfuse.graph import nearest
from viewfuse.graph.links import affinities
from viewfuse.metrics import accuracy, scores


@pytest.mark.parametrize("n_points", [7, 333, 2501])
def test_neighbours_are_exact(n_points):
    points = np.random.default_rng(0).normal(size=(n_points, 9)).astype(np.float32)
    distances, found = nearest(points, 5)
    exact = cdist(points, points, "sqeuclidean") + np.diag(np.full(n_points, np.inf))
    np.testing.assert_allclose(distances, np.sort(exact)[:, :5], atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(exact, found, axis=1), distances, atol=1e-4)


def test_the_search_among_many_points_finds_most_neighbours():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(9000, 6)) @ rng.normal(size=(6, 30))).astype(np.float32)
    found, exact = nearest(points, 10)[1][:300], cdist(points[:300], points).argsort()[:, 1:11]
    assert (found[:, :, None] == exact[:, None]).any(axis=1).mean() > 0.9


def test_a_group_smaller_than_k_keeps_to_itself():
    points = np.random.default_rng(0).normal(size=(205, 6)).astype(np.float32)
    points[:5] += 10
    graph = affinities(*nearest(points, 20)).toarray()
    assert graph[:5, :5].any()
    assert not graph[:5, 5:].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_large_group_stays_whole_where_k_means_would_cut_it(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat([0, 1, 2], [900, 30, 30]))
    points = (
        rng.normal(size=(960, 2)) * np.array([6, 0.3, 0.3])[truth, None]
        + np.array([[0, 0], [40, 0], [44, 0]])[truth]
    )
    points = points.astype(np.float32)
    assert accuracy(truth, KMeans(3, n_init=5, random_state=0).fit_predict(points)) < 0.8
    assert accuracy(truth, partition(points, affinities(*nearest(points, 20)), 3, rng)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_two_broad_clusters_join_before_two_tight_ones_that_lie_nearer(seed):
    pieces = np.arange(400) % 4
    centres, spreads = np.array([0, 3, 100, 102]), np.array([2, 2, 0.1, 0.1])
    points = np.random.default_rng(seed).normal(centres[pieces], spreads[pieces])[:, None]
    evenly_linked = sparse.csr_array(np.ones((400, 400)))
    assert Tree.of(pieces, points, evenly_linked).cut(3).tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_a_slope_is_no_valley(seed):
    rng = np.random.default_rng(seed)
    slope, peaks = rng.exponential(size=4000), rng.normal(size=4000) + 6 * (np.arange(4000) % 2)
    assert valleys(slope[:, None], (slope > 0.8).astype(int))[0, 1] > 1
    assert valleys(peaks[:, None], (peaks > 3).astype(int))[0, 1] < 0.2


def test_a_trees_figures_are_those_of_its_cuts():
    rng = np.random.default_rng(0)
    points, pieces = rng.normal(size=(200, 3)).astype(np.float32), np.arange(200) % 10
    graph = affinities(*nearest(points, 10))
    tree, links = Tree.of(pieces, points, graph), graph.toarray()
    for k in (2, 5, 10):
        members = [tree.cut(k)[pieces] == cluster for cluster in range(k)]
        within = sum(rows.sum() * points[rows].var(axis=0).sum() for rows in members)
        leaks = [links[rows][:, ~rows].sum() / links[rows].sum() for rows in members]
        assert tree.within[k - 1] == pytest.approx(within / 200 / points.var(axis=0).sum(), rel=1e-4)
        assert (tree.mean_leak[k - 1], tree.most_leak[k - 1]) == pytest.approx(
            (np.mean(leaks), max(leaks)), rel=1e-4
        )


def test_a_stratified_draw_keeps_small_clusters_and_no_unplaced_sample():
    labels = np.repeat([0, 1, -1], [5000, 8, 100])
    drawn = labels[stratified(labels, 100, 5)]
    assert (drawn == 1).sum() >= 5
    assert drawn.min() == 0
    assert len(drawn) <= 105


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
