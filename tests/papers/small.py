"""Small networks, and data in which they find nothing unless they learn."""

import numpy as np
import pytest
from sklearn.base import clone

from viewfuse import MORIRAN, THCRL
from viewfuse.metrics import accuracy

both = pytest.mark.parametrize("method", [THCRL, MORIRAN])
BRISK = {"preparation": "none", "epochs": 12, "batch_size": 128, "learning_rate": 1e-2}  # enough for `ring`


def tiny(method, n_clusters=3, *, as_printed=False, **params):
    sizes = {"hidden_widths": (32,), "code_width": 16, "epochs": 4, "learning_rate": 3e-3, "random_state": 0}
    own = {"pretrain_epochs": 1, "depth": 1, "embedding_width": 16} if method is THCRL else {}
    return (method.as_printed if as_printed else method)(n_clusters, **{**sizes, **own, **params})


def ring(seed=0, n_samples=1024):
    """Four groups. Each of four views confuses two of them, and hides the rest under clusters of its own."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(4, size=n_samples)
    views = []
    for view in range(4):
        shared = np.eye(4)[np.where(truth == view, (view + 1) % 4, truth)]
        private = rng.choice([-1.0, 1.0], size=(n_samples, 3))
        views.append(np.hstack([shared, private]) + rng.normal(scale=0.1, size=(n_samples, 7)))
    return views, truth


def assert_learns(model, views, truth, least=0.95):
    """Hold the model to an accuracy that the same network is far from before it has learned."""
    untrained = clone(model).set_params(max_steps=1, learning_rate=1e-12)
    before, after = (accuracy(truth, it.fit_predict(views)) for it in (untrained, model))
    assert before + 0.15 < least <= after, f"accuracy went from {before:.2f} to {after:.2f}"
