"""THCRL and MORI-RAN as estimators."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from torch import nn

import viewfuse
from viewfuse import MORIRAN, THCRL, InputError
from viewfuse.metrics import accuracy

both = pytest.mark.parametrize("method", [THCRL, MORIRAN])


def tiny(method, n_clusters=3, **params):
    sizes = {"hidden_widths": (32,), "code_width": 16, "epochs": 4, "learning_rate": 3e-3, "random_state": 0}
    own = {"pretrain_epochs": 1, "depth": 1, "embedding_width": 16} if method is THCRL else {}
    return method(n_clusters, **{**sizes, **own, **params})


@pytest.fixture(scope="module")
def ring():
    """Four groups. Each of four views confuses two of them, and hides the rest under clusters of its own."""
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=1024)
    views = []
    for view in range(4):
        shared = np.eye(4)[np.where(truth == view, (view + 1) % 4, truth)]
        private = rng.choice([-1.0, 1.0], size=(1024, 3))
        views.append(np.hstack([shared, private]) + rng.normal(scale=0.1, size=(1024, 7)))
    return views, truth


@both
def test_poor_before_training_and_good_after(method, ring):
    views, truth = ring
    assert max(accuracy(truth, KMeans(4, random_state=0).fit_predict(view)) for view in views) < 0.8
    untrained = tiny(method, 4, preparation="none", epochs=1, learning_rate=1e-12)
    assert accuracy(truth, untrained.fit_predict(views)) < 0.6
    trained = tiny(method, 4, preparation="none", epochs=12, batch_size=128, learning_rate=1e-2)
    assert accuracy(truth, trained.fit_predict(views)) > 0.95


def test_the_defaults_are_the_papers():
    assert THCRL().get_params().items() >= {
        "code_width": 512, "embedding_width": 128, "depth": 4, "dropout": 0.1, "n_neighbors": 10,
        "temperature": 0.5, "akcl_weight": 1, "pretrain_epochs": 200, "epochs": 200, "batch_size": 256,
        "learning_rate": 3e-4, "max_steps": None,
    }.items()  # fmt: skip
    assert MORIRAN().get_params().items() >= {
        "hidden_widths": (1024, 1024, 1024), "code_width": 128, "instance_weight": 1, "class_weight": 0.5,
        "redundancy_weight": 5e-3, "temperature": 0.07, "epochs": 100, "batch_size": 256,
        "learning_rate": 1e-4, "max_steps": None,
    }.items()  # fmt: skip


@both
def test_compact_finds_k_and_its_saved_model_agrees(method, base, tmp_path):
    tables, truth = base
    model = method.compact(epochs=20, random_state=0).fit(tables)
    assert model.n_clusters_ == 3
    assert accuracy(truth, model.labels_) == 1
    model.save(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(
        viewfuse.load(tmp_path / "model.safetensors").transform(tables), model.transform(tables)
    )


@both
def test_twelve_samples_train_at_the_papers_size(method, base):
    tables, truth = base
    brief = {"pretrain_epochs": 1} if method is THCRL else {}
    model = method(3, epochs=3, random_state=0, **brief).fit(
        {name: table[::10] for name, table in tables.items()}
    )
    assert accuracy(truth[::10], model.labels_) == 1
    assert model.history_[-1]["loss"] < model.history_[-3]["loss"]


@both
def test_a_last_batch_of_one_and_one_sample_to_predict(method, ring):
    views = [view[:129] for view in ring[0]]
    model = tiny(method, batch_size=128).fit(views)
    assert model.labels_.shape == (129,)
    np.testing.assert_allclose(
        model.transform([view[128:] for view in views]), model.embedding_[128:], atol=1e-4
    )


@both
def test_the_seed_decides_and_a_callback_changes_nothing(method, base):
    state = torch.get_rng_state()
    first = tiny(method).fit(base[0])
    assert torch.equal(state, torch.get_rng_state())
    watched = tiny(method, callback=lambda record, snapshot: (snapshot(), torch.rand(3))).fit(base[0])
    np.testing.assert_array_equal(first.embedding_, watched.embedding_)
    assert not np.allclose(first.embedding_, tiny(method, random_state=1).fit(base[0]).embedding_)


@both
def test_a_constant_view_does_not_break_training(method, base):
    tables, truth = base
    assert accuracy(truth, tiny(method).fit_predict({**tables, "flat": tables["b"] * 0})) == 1


@both
def test_a_sparse_view_gives_what_its_dense_copy_gives(method, base):
    a, b = (table.to_numpy() for table in base[0].values())
    dense, thin = (tiny(method).fit([first, b]) for first in (a, sparse.csr_array(a)))
    np.testing.assert_allclose(thin.embedding_, dense.embedding_, atol=1e-3)
    assert thin.predict_proba([sparse.csr_array(a), b]).shape == (120, 3)


@both
def test_max_steps_ends_with_the_epoch_that_reaches_it(method, base):
    model = tiny(method, epochs=50, batch_size=40, max_steps=7).fit(base[0])
    assert len(model.history_) == model.n_epochs(120) == 3 + (method is THCRL)


@both
def test_the_estimate_of_time_tells_minutes_from_seconds(method):
    assert method(device="cpu").cpu_minutes(100_000, [784, 256]) > 2
    assert method.compact(device="cpu").cpu_minutes(100_000, [784, 256]) < 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (THCRL(code_width=40), "multiple of 16, not 40"),
        (THCRL(temperature=0), "temperature must be a number above 0"),
        (MORIRAN(instance_weight=0, class_weight=0), "leaves no loss"),
        (MORIRAN(encoders=[None]), "1 encoders for 2 views"),
        (MORIRAN(encoders=[None, nn.Linear(6, 5)]), r"encoders\[1\].*gave \(2, 5\)"),
        (MORIRAN(encoders=[nn.Linear(6, 128), None]), r"encoders\[0\] must map \(batch, 10\)"),
    ],
)
def test_settings_that_cannot_work_are_refused(model, message, base):
    with pytest.raises(InputError, match=message):
        model.fit(base[0])


def test_thcrls_phases_and_ablations(base):
    whole = tiny(THCRL).fit(base[0])
    assert [(epoch["phase"], "akcl" in epoch) for epoch in whole.history_[:2]] == [
        ("pretrain", False),
        ("finetune", True),
    ]
    assert not list(tiny(THCRL, fusion="concat").fit(base[0]).network_.fusion.parameters())
    without_akcl = tiny(THCRL, akcl_weight=0).fit(base[0])
    assert "akcl" not in without_akcl.history_[-1]
    assert without_akcl.embedding_.shape == (120, 2 * 16)


def test_thcrl_stays_finite_at_the_sweeps_lowest_temperature(base):
    model = tiny(THCRL, temperature=0.2, akcl_weight=1000.0, batch_size=40, epochs=15).fit(base[0])
    assert np.isfinite(model.embedding_).all()
    assert accuracy(base[1], model.labels_) == 1


def test_thcrl_still_learns_where_eq_22_nears_its_pole(ring):
    views, truth = ring
    model = tiny(THCRL, 4, temperature=0.2, preparation="none", epochs=16, batch_size=128, learning_rate=1e-2)
    assert accuracy(truth, model.fit_predict(views)) > 0.9


def test_few_samples_of_wide_views_are_not_paired_by_rote():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    views = []
    for _ in range(2):  # the groups, beside variation of the view's own that fades over many directions
        factors = np.hstack([6 * np.eye(3)[truth], rng.normal(size=(120, 80)) / np.arange(1, 81) ** 0.4])
        views.append(factors @ rng.normal(size=(83, 150)))
    model = MORIRAN.compact(3, random_state=0).fit(views)
    assert max(step.width for step in model.preparation_.values()) <= 8
    assert accuracy(truth, model.labels_) > 0.95


def test_restarts_keep_the_lowest_loss(base):
    seen = []
    model = tiny(
        MORIRAN,
        n_restarts=4,
        whitening=0,
        callback=lambda record, snapshot: seen.append((record, snapshot()[0])),
    )
    model.fit(base[0])
    ends = {record["loss"]: embedding for record, embedding in seen if record["epoch"] == 4}
    assert len(ends) == 4
    np.testing.assert_allclose(model.embedding_, ends[min(ends)], atol=1e-6)


def test_own_encoders_get_the_values_as_given_and_stay_unchanged(base, tmp_path):
    def cnn():
        return nn.Sequential(
            nn.Unflatten(1, (1, 2, 5)),
            nn.Conv2d(1, 4, 2),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16, 16),
        )

    tables, path = base[0], tmp_path / "model.safetensors"
    encoder = cnn()
    before, batches = deepcopy(encoder.state_dict()), []
    encoder.register_forward_pre_hook(lambda module, inputs: batches.append(inputs[0]))
    model = tiny(MORIRAN, encoders=[encoder, None], n_components=3).fit(tables)
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)
    assert encoder.training
    assert not torch.equal(model.network_.encoders[0][1].weight.cpu(), before["1.weight"])

    embedding = model.transform(tables)
    np.testing.assert_allclose(batches[-1][:120].cpu(), tables["a"], rtol=1e-6)
    model.save(path)
    np.testing.assert_array_equal(viewfuse.load(path, encoders=[cnn(), None]).transform(tables), embedding)
    with pytest.raises(InputError, match="encoders="):
        viewfuse.load(path)


def test_long_training_does_not_dissolve_thcrls_clusters():
    # The views share nothing but the class, so the loss can only fall further by pairing them by rote.
    rng, classes = np.random.default_rng(0), np.arange(128) % 4
    views = [3.5 * np.eye(12)[classes] + rng.normal(size=(128, 12)) for _ in range(2)]
    quick = {"hidden_widths": (96, 96), "code_width": 48, "fusion": "concat", "learning_rate": 4e-3}
    model = THCRL(4, pretrain_epochs=20, epochs=700, random_state=0, **quick).fit(views)
    assert accuracy(classes, model.labels_) > 0.9
