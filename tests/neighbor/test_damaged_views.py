"""The default method on views that are noisy, out of order or missing."""

import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

from viewfuse import NeighborFusion, ViewfuseWarning
from viewfuse.nn import StackedEncoders, neighbor_loss


@pytest.fixture
def arrays(base):
    return {name: table.to_numpy().copy() for name, table in base[0].items()}


def fit(views, k=3, **params):
    return NeighborFusion(k, random_state=0, **params).fit(views)


def test_training_turns_poor_clusters_into_good_ones_where_no_view_suffices():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=800)
    # One view gives each of two bits, as the inner or the outer of two rings.
    views = []
    for bit in (truth // 2, truth % 2):
        angle = rng.uniform(0, 2 * np.pi, 800)
        views.append(
            np.c_[np.cos(angle), np.sin(angle)] * (0.2 + bit[:, None]) + rng.normal(0, 0.03, (800, 2))
        )
    untrained = fit(views, 4, learning_rate=1e-12, view_weights={}).embedding_
    assert ari(truth, KMeans(4, n_init=5, random_state=0).fit_predict(untrained)) < 0.4
    assert max(ari(truth, fit([view], 4).labels_) for view in views) < 0.6
    assert ari(truth, fit(views, 4, view_weights={}).labels_) > 0.9


def test_network_and_loss_match_a_literal_transcription():
    generator = torch.Generator().manual_seed(0)
    views = [torch.randn(6, width, generator=generator) for width in (3, 5)]
    weights = torch.tensor([[0.7, 0.3]] * 5 + [[0.0, 0.3]])
    targets = torch.randn(6, 4, generator=generator)
    network = StackedEncoders([3, 5], 8, 4)

    def info_nce(code, i):
        return -torch.log(
            torch.exp(code @ targets[i] / 0.3) / sum(torch.exp(code @ t / 0.3) for t in targets)
        )

    of_fused = of_views = 0
    for i in range(6):
        total = 0
        for v, view in enumerate(views):
            hidden = torch.relu(view[i] @ network.hidden[v, : view.shape[1]] + network.hidden_bias[v, 0])
            code = hidden @ network.output[v] + network.output_bias[v, 0]
            total = total + weights[i, v] * code / code.norm()
            of_views += weights[i, v] * info_nce(code / code.norm(), i) / weights.sum()
        of_fused += info_nce(total / total.norm(), i) / 6
    fused, codes = network(network.stack(views), weights)
    found = neighbor_loss(fused, codes.transpose(0, 1), weights, targets, 0.3)
    torch.testing.assert_close(found, (of_fused, of_views))


def test_narrow_and_wide_noise_get_no_weight(arrays, base):
    rng = np.random.default_rng(1)
    with pytest.warns(ViewfuseWarning, match="no groups of its own"):
        model = fit(
            {**arrays, "narrow": rng.normal(size=(120, 1)), "wide": 1000 * rng.normal(size=(120, 5000))}
        )
    assert ari(base[1], model.labels_) == 1
    assert model.view_weights_ == {"a": 0.5, "b": 0.5, "narrow": 0, "wide": 0}


def test_noise_is_left_out_when_it_is_one_of_two_and_its_samples_are_flagged(arrays, base):
    arrays["a"][:3] = np.nan
    with pytest.warns(ViewfuseWarning, match='"noise"'):
        model = fit({"noise": np.random.default_rng(1).uniform(size=(120, 20)), "a": arrays["a"]})
    assert model.view_weights_ == {"noise": 0, "a": 1}
    assert ari(base[1][3:], model.labels_[3:]) == 1
    assert model.labels_[:3].tolist() == [0, 0, 0]
    assert model.assignment_.flags.tolist() == ["no trusted view"] * 3 + [""] * 117


def test_a_view_out_of_order_is_named_and_left_out(arrays, base):
    with pytest.warns(ViewfuseWarning, match='"mixed".*out of order'):
        model = fit({**arrays, "mixed": np.random.default_rng(1).permutation(arrays["a"])})
    assert model.view_weights_["mixed"] == 0
    assert ari(base[1], model.labels_) == 1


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
