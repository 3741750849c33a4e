"""The number of groups, the verdict, stability, confidence and flags."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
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
        ([12] * 53, (30, 30), 4),
        ([12] * 53, (12, 8), 4),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_the_number_of_separate_groups_is_found(sizes, widths, spread, seed):
    views, truth = blobs(sizes, widths, spread, seed)
    model = NeighborFusion(random_state=seed).fit(views)
    assert model.n_clusters_ == len(sizes)
    assert ari(truth, model.labels_) > 0.98
    # The scores are as measured: where the best of them did not decide, the rule that did is named.
    best = max(model.k_evidence_, key=model.k_evidence_.get)
    assert (f"best score was for {best} " in model.k_rule_) == (best != len(sizes))


def nested(seed):
    """Three families of three groups each."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(9, size=900)
    views = [3 * rng.normal(size=(3, 40))[truth // 3] + 0.8 * rng.normal(size=(9, 40))[truth] for _ in "ab"]
    return [view + rng.normal(size=view.shape) for view in views], truth


@pytest.mark.parametrize("seed", range(3))
def test_levels_nest_and_each_comes_back_by_its_k(seed):
    views, truth = nested(seed)
    model = NeighborFusion(3, random_state=seed).fit(views)
    levels, sizes = model.assignment_.levels.T, model.level_sizes_
    assert len(sizes) <= 5
    assert all(
        len(set(zip(coarse, fine, strict=True))) == len(set(fine)) for coarse, fine in pairwise(levels)
    )
    assert ari(truth, levels[sizes.index(9)]) > 0.95
    for size, level in zip(sizes, levels, strict=True):
        np.testing.assert_array_equal(model.recluster(views, size).labels_, level)
    assert model.n_clusters == 3


def test_near_ties_are_named():
    models = [
        NeighborFusion(random_state=0).fit(np.random.default_rng(seed).uniform(size=(300, 3)))
        for seed in range(6)
    ]
    assert any(model.k_ties_ for model in models)
    for model in models:
        scores = dict(model.k_evidence_)
        best = scores.pop(model.n_clusters_)
        assert (
            model.k_ties_ == sorted((k for k in scores if scores[k] > best - 0.15), key=scores.get)[::-1][:3]
        )


@pytest.mark.parametrize("method", ["thcrl", "moriran"])
def test_the_papers_methods_choose_k_too(method, base):
    model = make(method, compact=True, max_steps=40, random_state=0).fit(base[0])
    assert ari(base[1], model.labels_) == 1
    found = model.diagnose(base[0])
    assert found.structure == "clear"
    assert found.resampled.startswith("Only the last step")


def test_small_groups_are_found_though_a_stray_sample_links_them_to_others():
    views, truth = blobs([700, 400, 200, 15, 14, 13, 1], (50, 50), spread=1)
    found = NeighborFusion(random_state=0).fit_predict(views)
    assert ari(truth[:-1], found[:-1]) > 0.999
    assert len(set(found[:-1])) == 6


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


def verdict(*views):
    return NeighborFusion(2, random_state=0).fit(list(views)).diagnose(list(views))


@pytest.mark.parametrize("seed", range(3))
def test_levels_sparsity_skew_and_gaps_are_no_groups(seed):
    rng = np.random.default_rng(seed)
    levels = np.c_[rng.integers(2, size=400), rng.integers(3, size=400), rng.lognormal(size=(400, 3))]
    assert verdict(levels).structure == "none"
    assert verdict((rng.random((400, 80)) < 0.03) * 1.0).structure == "none"
    skewed = np.exp(rng.normal(size=(400, 2)) @ rng.normal(size=(2, 30)) + rng.normal(size=(400, 30)))
    skewed[:200, :10] = np.nan
    assert verdict(skewed).structure == "none"


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_is_not_clear_but_a_small_distant_group_is(seed):
    rng = np.random.default_rng(seed)
    turn = rng.uniform(0, 5, 600)
    curve = 3 * np.c_[np.sin(turn), np.cos(turn)] @ rng.normal(size=(2, 15)) + rng.normal(size=(600, 15))
    assert verdict(curve).structure != "clear"
    assert verdict(*blobs([200, 7], spread=10, seed=seed)[0]).structure == "clear"


def test_too_few_samples_are_not_called_groupless():
    found = verdict(np.random.default_rng(0).normal(size=(20, 30)))
    assert found.structure == "none"
    assert "too few samples" in found.explanation


@pytest.mark.parametrize("seed", range(2))
def test_stability_is_that_of_whole_new_fits(seed):
    views, _ = blobs([60] * 4, (40, 40), spread=0.25, seed=seed)
    model = NeighborFusion(4, random_state=0).fit(views)
    found, overlaps = model.diagnose(views), []
    for turn in range(10):
        rows = np.random.default_rng(turn).permutation(240)[:192]
        again = NeighborFusion(4, random_state=turn + 1).fit_predict([view[rows] for view in views])
        table = contingency_matrix(model.labels_[rows], again)
        overlaps.append((table / (table.sum(axis=1)[:, None] + table.sum(axis=0) - table)).max(axis=1))
    assert np.mean(overlaps) < 0.85
    assert found.stability.mean() == pytest.approx(np.mean(overlaps), abs=0.08)
    assert found.resampled.startswith("The whole fit")


def test_real_groups_are_clear_and_stable_and_each_view_gets_its_credit():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [100, 80, 60])
    views = {f"sees {c}": 10 * (truth == c)[:, None] + rng.normal(size=(240, 4)) for c in (0, 2)}
    found = NeighborFusion(3, random_state=0).fit(views).diagnose(views)
    assert found.structure == "clear"
    assert found.stability.min() > 0.95
    assert found.view_separation.loc[0, "sees 0"] > 0.98 < found.view_separation.loc[2, "sees 2"]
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
        assert band.sum() > 20
        assert share[band].mean() == pytest.approx(placed.confidence[band].mean(), abs=0.07)
    majority = np.array([np.bincount(truth[1::2][placed.labels == c]).argmax() for c in range(4)])
    assert roc_auc_score(majority[placed.labels] == truth[1::2], placed.confidence) > 0.75
    chances = model.predict_proba(new)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances.max(axis=1), placed.confidence, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_confidence_is_a_half_where_the_views_at_hand_cannot_tell(seed):
    views, truth = blobs([200] * 4, (15,), spread=2, seed=seed)
    rng = np.random.default_rng(seed)
    views = {
        "fine": views[0],
        "coarse": 3 * rng.normal(size=(2, 15))[truth // 2] + rng.normal(size=(800, 15)),
    }
    model = NeighborFusion(4, random_state=0).fit({name: x[::2] for name, x in views.items()})
    assert model.assign({"coarse": views["coarse"][1::2]}).confidence.mean() == pytest.approx(0.5, abs=0.12)
    assert model.assign({"fine": views["fine"][1::2]}).confidence.mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("widths", [(12, 8), (200, 100), (1500,)])
def test_samples_of_an_unseen_group_are_flagged_and_others_at_the_stated_rate(widths, seed):
    views, truth = blobs([300, 300, 300, 40], widths, spread=3, seed=seed)
    known = (truth < 3) & (np.arange(len(truth)) % 2 == 0)
    model = NeighborFusion(3, random_state=0).fit([view[known] for view in views])
    with pytest.warns(ViewfuseWarning, match="may be a new group"):
        flagged = model.assign([view[~known] for view in views]).flags == "unlike any cluster"
    assert flagged[truth[~known] == 3].mean() > 0.95
    assert flagged[truth[~known] < 3].mean() < 0.08
    assert (model.assignment_.flags != "").mean() < 0.04
    assert not model.assign([view[~known & (truth < 3)] for view in views]).notices


@pytest.mark.parametrize("seed", range(3))
def test_a_large_ordinary_cohort_is_no_new_group(seed):
    views, _ = blobs([8000] * 5, (4, 4), seed=seed)
    model = NeighborFusion(5, random_state=0).fit([view[::10] for view in views])
    assert not model.assign(views).notices


@pytest.mark.parametrize("n_samples", [4, 6, 12])
def test_a_few_training_samples_are_not_unlike_themselves(n_samples):
    views, _ = blobs([n_samples // 2] * 2, (300,), spread=1)
    assert not any(NeighborFusion(2, random_state=0).fit(views).assignment_.flags)


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_table_on_another_scale_is_named(factor, base):
    model = NeighborFusion(3, random_state=0).fit(base[0])
    assert not model.assign(base[0]).notices
    with pytest.warns(ViewfuseWarning, match='"b" seems to be on another scale'):
        model.predict({"a": base[0]["a"], "b": base[0]["b"] * factor})


def test_one_cluster_has_no_score():
    views = blobs([30] * 3)[0]
    model = NeighborFusion(k_range=(1, 5), random_state=0).fit(views)
    assert (model.n_clusters_, list(model.k_evidence_)) == (3, [2, 3, 4, 5])
    model = NeighborFusion(k_range=(1, 1), random_state=0).fit(views)
    assert (model.n_clusters_, model.k_evidence_) == (1, {})


def test_a_fit_that_chooses_k_learns_from_more_samples_than_it_clusters(monkeypatch):
    sizes, learn = [], NeighborFusion.learn
    monkeypatch.setattr("viewfuse.methods.base._MOST_CLUSTERED", 200)
    monkeypatch.setattr(
        NeighborFusion, "learn", lambda self, data: sizes.append(len(data)) or learn(self, data)
    )
    assert NeighborFusion(random_state=0).fit(blobs([100] * 3)[0]).n_clusters_ == 3
    assert sizes[-1] == 300
