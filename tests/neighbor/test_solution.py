"""The eigenproblem itself. Each case is also run without the part that it tests, and must then fail."""

import numpy as np
import pytest
from scipy import linalg
from sklearn.metrics import adjusted_rand_score as ari

from viewfuse import NeighborFusion
from viewfuse.data import as_views
from viewfuse.graph import TrainingSet
from viewfuse.methods import neighbor
from viewfuse.model import network
from viewfuse.prepare import Prepared


def rings(rng):
    """Each view gives one of two bits, as the inner or the outer of two rings. Scored on new samples."""
    truth, angles = rng.integers(4, size=1200), rng.uniform(0, 7, (2, 1200))
    views = [
        np.c_[np.cos(x), np.sin(x)] * (0.2 + bit[:, None])
        for x, bit in zip(angles, divmod(truth, 2), strict=True)
    ]
    views = [view + rng.normal(0, 0.03, view.shape) for view in views]
    model = NeighborFusion(4, view_weights={}, random_state=0).fit([view[:800] for view in views])
    return ari(truth[800:], model.predict([view[800:] for view in views]))


def blurred(rng, truth, width, size):
    return size * rng.normal(size=(truth.max() + 1, width))[truth] + rng.normal(size=(len(truth), width))


def weak_views(rng):
    truth = rng.integers(4, size=500)
    return ari(
        truth,
        NeighborFusion(4, random_state=0).fit_predict([blurred(rng, truth, 20, 0.25) for _ in range(20)]),
    )


def one_view_at_a_time(rng):
    truth = rng.integers(6, size=900)
    views = {name: blurred(rng, truth, 40, 0.8) for name in "abc"}
    model = NeighborFusion(6, random_state=0).fit({name: x[:600] for name, x in views.items()})
    return ari(truth[600:], model.predict({"b": views["b"][600:]}))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", [weak_views, one_view_at_a_time])
def test_the_solution_succeeds_where_random_layers_fail(case, seed, monkeypatch):
    assert case(np.random.default_rng(seed)) > 0.9
    noise = np.random.default_rng(0).standard_normal
    monkeypatch.setattr(neighbor, "_strongest", lambda matrix, n: noise((len(matrix), n), np.float32))
    assert case(np.random.default_rng(seed)) < 0.85


@pytest.mark.parametrize("seed", range(3))
def test_the_hidden_layer_tells_rings_apart(seed, monkeypatch):
    assert rings(np.random.default_rng(seed)) > 0.9
    monkeypatch.setattr(neighbor, "THRESHOLD", 1e9)
    assert rings(np.random.default_rng(seed)) < 0.7


def test_the_embedding_solves_the_generalised_eigenproblem():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=200)
    data = TrainingSet(Prepared.fit(as_views([blurred(rng, truth, width, 1.5) for width in (4, 7)])), 2)
    state = NeighborFusion(hidden_width=12, code_width=10).learn(data)

    parts, covariances = [], []
    for v, view in enumerate(data.views.standard):
        hidden = np.maximum(view @ state[f"{v}/hidden"] + state[f"{v}/hidden_bias"], 0)
        parts.append(np.c_[view, hidden - hidden.mean(axis=0)].astype(float))
        ridge = neighbor.RIDGE * np.r_[np.ones(view.shape[1]), np.full(12, hidden.var(axis=0).sum())]
        covariances.append(parts[-1].T @ parts[-1] / 200 + np.diag(ridge))
    features, links = np.hstack(parts), data.graph.toarray()
    links /= np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
    values, vectors = linalg.eigh(features.T @ links @ features, linalg.block_diag(*covariances))
    expected = features @ (vectors * values**2)[:, -10:]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = network.embed(state, data.views)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=5e-3)
