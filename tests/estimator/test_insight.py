"""The number of groups, the verdict, stability, confidence and flags."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from viewfuse import NeighborFusion, ViewfuseWarning
from viewfuse.methods import make


def blobs(sizes, widths=(12, 8), spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return [
        spread * rng.normal(size=(len(sizes), w))[truth] + rng.normal(size=(len(truth), w)) for w in widths
    ], truth


@pytest.mark.parametrize(
    ("sizes", "widths", "spread"),
    [
        ([4] * 3, (12, 8), 4),
        ([200] * 2, (12, 8), 4),
        ([1000, 100, 10], (12, 8), 4),
        ([1000, 100, 10], (2,), 20),
        ([600] * 3, (2,), 20),
        ([600] * 3, (1, 2), 20),
        ([30] * 7, (60, 100), 1),
        ([12] * 53, (12, 8), 4),
    ],
)
def test_the_number_of_separate_groups_is_found(sizes, widths, spread):
    views, truth = blobs(sizes, widths, spread)
    model = NeighborFusion(random_state=0).fit(views)
    assert model.n_clusters_ == max(model.k_evidence_, key=model.k_evidence_.get) == len(sizes)
    assert ari(truth, model.labels_) > 0.99


@pytest.mark.parametrize("method", ["thcrl", "moriran"])
def test_the_papers_methods_choose_k_too(method, base):
    model = make(method, compact=True, max_steps=40, random_state=0).fit(base[0])
    assert ari(base[1], model.labels_) == 1
    assert model.diagnose(base[0]).structure == "clear"


def test_small_groups_are_found_though_a_stray_sample_links_them_to_others():
    views, truth = blobs([700, 400, 200, 15, 14, 13, 1], (50, 50), spread=1)
    found = NeighborFusion(random_state=0).fit_predict(views)
    assert ari(truth[:-1], found[:-1]) == 1


def test_a_given_range_is_kept_and_its_edge_is_pointed_out():
    with pytest.warns(ViewfuseWarning, match="edge of the range"):
        model = NeighborFusion(k_range=(3, 5), random_state=0).fit(blobs([30] * 8)[0])
    assert list(model.k_evidence_) == [3, 4, 5]


def test_another_k_needs_no_training():
    views, truth = blobs([40] * 4)
    model = NeighborFusion(2, random_state=0).fit(views)
    before = model.embedding_
    assert ari(truth, model.recluster(views, 4).labels_) == 1
    np.testing.assert_allclose(model.embedding_, before, atol=1e-5)


def no_groups(kind, n_samples, seed):
    rng = np.random.default_rng(seed)
    widths = rng.choice([2, 5, 20, 100], 2)
    if kind == "uniform":
        return [rng.uniform(size=(n_samples, w)) for w in widths]
    shared = rng.normal(size=(n_samples, rng.choice([1, 3, 10]))) * (kind == "correlated")
    return [shared @ rng.normal(size=(shared.shape[1], w)) + rng.normal(size=(n_samples, w)) for w in widths]


@pytest.mark.parametrize("kind", ["gaussian", "correlated", "uniform"])
@pytest.mark.parametrize("n_samples", [100, 400])
def test_one_cloud_has_no_structure(kind, n_samples):
    views = no_groups(kind, n_samples, seed=n_samples)
    assert NeighborFusion(4, random_state=0).fit(views).diagnose(views).structure == "none"


def test_real_groups_are_clear_and_stable_and_each_view_gets_its_credit():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [100, 80, 60])
    views = {f"sees {c}": 10 * (truth == c)[:, None] + rng.normal(size=(240, 4)) for c in (0, 2)}
    found = NeighborFusion(3, random_state=0).fit(views).diagnose(views)
    assert found.structure == "clear"
    assert found.stability.min() > 0.99
    assert found.view_separation.loc[0, "sees 0"] == found.view_separation.loc[2, "sees 2"] == 1
    assert found.view_separation.loc[2, "sees 0"] < 0.85
    too_many = NeighborFusion(7, random_state=0).fit(views).diagnose(views)
    assert too_many.structure == "clear"
    assert too_many.stability.min() < 0.8


def test_confidence_is_the_share_of_close_neighbours_in_the_same_cluster():
    views, truth = blobs([1000] * 4, (5, 5), spread=0.8)
    old, new = ([view[start::2] for view in views] for start in (0, 1))
    model = NeighborFusion(4, random_state=0).fit(old)
    placed = model.assign(new)
    close = NearestNeighbors(n_neighbors=10).fit(np.hstack(old)).kneighbors(np.hstack(new))[1]
    share = (model.labels_[close] == placed.labels[:, None]).mean(axis=1)
    for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1.01)):
        band = (placed.confidence >= low) & (placed.confidence < high)
        assert band.sum() > 50
        assert share[band].mean() == pytest.approx(placed.confidence[band].mean(), abs=0.07)
    majority = np.array([np.bincount(truth[1::2][placed.labels == c]).argmax() for c in range(4)])
    assert roc_auc_score(majority[placed.labels] == truth[1::2], placed.confidence) > 0.75
    chances = model.predict_proba(new)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances.max(axis=1), placed.confidence, atol=1e-5)


@pytest.mark.parametrize("widths", [(12, 8), (200, 100)])
def test_samples_of_an_unseen_group_are_flagged_and_others_are_not(widths):
    views, truth = blobs([200, 200, 200, 20], widths, spread=2)
    known = (truth < 3) & (np.arange(len(truth)) % 2 == 0)
    model = NeighborFusion(3, random_state=0).fit([view[known] for view in views])
    flagged = model.assign(views).flags == "unlike any cluster"
    assert flagged[truth == 3].all()
    assert flagged[(truth < 3) & ~known].mean() < 0.02


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_table_on_another_scale_is_named(factor, base):
    model = NeighborFusion(3, random_state=0).fit(base[0])
    assert not model.assign(base[0]).notices
    with pytest.warns(ViewfuseWarning, match='"b" seems to be on another scale'):
        model.predict({"a": base[0]["a"], "b": base[0]["b"] * factor})
