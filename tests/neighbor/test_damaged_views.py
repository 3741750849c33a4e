"""The default method on views that are noisy, out of order or missing."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from viewfuse import NeighborFusion, ViewfuseWarning


@pytest.fixture
def arrays(base):
    return {name: table.to_numpy().copy() for name, table in base[0].items()}


def fit(views, k=3, **params):
    return NeighborFusion(k, random_state=0, **params).fit(views)


def test_narrow_and_wide_noise_get_no_weight(arrays, base):
    rng = np.random.default_rng(1)
    with pytest.warns(ViewfuseWarning, match="no groups of its own"):
        model = fit(
            {**arrays, "narrow": rng.normal(size=(120, 1)), "wide": 1000 * rng.normal(size=(120, 5000))}
        )
    assert ari(base[1], model.labels_) == 1
    assert model.view_weights_ == pytest.approx({"a": 0.5, "b": 0.5, "narrow": 0, "wide": 0}, abs=0.05)
    assert model.view_weights_["narrow"] == model.view_weights_["wide"] == 0


def test_noise_is_left_out_when_it_is_one_of_two_and_its_samples_are_flagged(arrays, base):
    arrays["a"][:3] = np.nan
    with pytest.warns(ViewfuseWarning, match='"noise"'):
        model = fit({"noise": np.random.default_rng(1).uniform(size=(120, 20)), "a": arrays["a"]})
    assert model.view_weights_ == {"noise": 0, "a": 1}
    assert ari(base[1][3:], model.labels_[3:]) == 1
    assert model.labels_[:3].tolist() == [-1, -1, -1]
    assert model.assignment_.flags[:3].tolist() == ["no trusted view"] * 3


def test_a_view_out_of_order_is_named_and_left_out(arrays, base):
    with pytest.warns(ViewfuseWarning, match='"mixed".*out of order'):
        model = fit({**arrays, "mixed": np.random.default_rng(1).permutation(arrays["a"])})
    assert model.view_weights_["mixed"] == 0
    assert ari(base[1], model.labels_) == 1


def grouped(rng, truth, width, size):
    return size * rng.normal(size=(truth.max() + 1, width))[truth] + rng.normal(size=(len(truth), width))


@pytest.mark.filterwarnings("ignore::viewfuse.ViewfuseWarning")
@pytest.mark.parametrize("seed", range(3))
class TestWeights:
    def test_discrete_noise_never_displaces_the_one_real_view(self, seed):
        rng = np.random.default_rng(seed)
        truth = rng.integers(3, size=200)
        real = grouped(rng, truth, 200, 0.4)
        for noise in (
            np.c_[rng.integers(2, size=(200, 2)), rng.normal(size=200)],
            rng.random((200, 40)) < 0.05,
        ):
            model = fit({"real": real, "noise": noise})
            assert model.view_weights_["noise"] == 0
            assert ari(truth, model.labels_) > 0.95

    def test_a_weakly_related_table_does_not_dilute_a_better_view(self, seed):
        rng = np.random.default_rng(seed)
        truth = rng.integers(4, size=400)
        views = {"good": grouped(rng, truth, 20, 1.2), "poor": grouped(rng, truth, 5, 0.45) > 0}
        assert ari(truth, fit(views, 4).labels_) > 0.93
        assert ari(truth, fit(views, 4, view_weights={}).labels_) < 0.8

    def test_views_too_weak_to_agree_in_pairs_add_up(self, seed):
        rng = np.random.default_rng(seed)
        truth = rng.integers(3, size=400)
        model = fit([grouped(rng, truth, 20, 0.25) for _ in range(20)])
        assert ari(truth, model.labels_) > 0.9

    def test_a_view_that_splits_the_others_groups_is_used_if_k_needs_it(self, seed):
        rng = np.random.default_rng(seed)
        truth = rng.integers(4, size=400)
        views = [grouped(rng, part, 12, 3) for part in (truth // 2, truth // 2, truth % 2)]
        assert ari(truth, fit(views, 4).labels_) > 0.99
        model = fit(views, "auto")
        assert ari(truth // 2, model.labels_) == 1
        assert "out of order" in model.notices_[0]

    def test_views_that_depend_on_each_other_without_correlation_agree(self, seed):
        rng = np.random.default_rng(seed)
        truth, angles = rng.integers(2, size=300), rng.uniform(0, 7, (2, 300))
        rings = [
            np.c_[np.cos(x), np.sin(x)] * (1 + 2 * truth[:, None]) + rng.normal(0, 0.2, (300, 2))
            for x in angles
        ]
        model = fit([*rings, rng.normal(size=(300, 20))], 2)
        assert model.view_weights_["view2"] == 0
        assert ari(truth, model.labels_) > 0.9


def test_a_constant_view_is_left_out(arrays, base):
    with pytest.warns(ViewfuseWarning, match='"flat" is the same for every sample'):
        model = fit({**arrays, "flat": np.full((120, 4), 0.1)})
    assert ari(base[1], model.labels_) == 1


def test_given_weights_decide(arrays, base):
    other = np.tile(np.arange(3), 40)
    views = {"a": arrays["a"], "c": 10 * np.eye(3)[other] + np.random.default_rng(1).normal(size=(120, 3))}
    model = fit(views, view_weights={"a": 0})
    assert model.view_weights_ == {"a": 0, "c": 1}
    assert ari(other, model.labels_) == 1
    assert ari(base[1], fit(views, view_weights={"c": 0}).labels_) == 1


def test_clusters_do_not_follow_the_gaps_and_any_one_view_places_a_sample(arrays, base):
    rows = np.random.default_rng(1).permutation(120)
    gappy = {name: x.copy() for name, x in arrays.items()}
    gappy["a"][rows[:20]] = gappy["b"][rows[20:40]] = np.nan
    model = fit(gappy)
    assert ari(base[1], model.labels_) == 1
    for name, view in arrays.items():
        np.testing.assert_array_equal(model.predict({name: view}), model.labels_)


def test_views_that_share_no_samples_are_named(arrays):
    arrays["a"][::2] = arrays["b"][1::2] = np.nan
    with pytest.warns(ViewfuseWarning, match="shares too few samples"):
        fit(arrays)
