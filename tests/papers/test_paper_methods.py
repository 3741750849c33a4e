"""THCRL and MORI-RAN as estimators. How well they learn is in test_paper_quality.py."""

import numpy as np
import pytest
import torch
from scipy import sparse
from small import both, ring, tiny

import viewfuse
from viewfuse import MORIRAN, THCRL, InputError
from viewfuse.methods import make, trained
from viewfuse.training import working_on


def test_the_default_sizes_are_the_papers():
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
def test_as_printed_is_a_preset_that_keeps_the_papers_sizes(method):
    usual, printed = method().get_params(), method.as_printed().get_params()
    changed = {name: value for name, value in printed.items() if value != usual[name]}
    assert method(**changed).get_params() == printed
    assert not changed.keys() & {"hidden_widths", "code_width", "epochs", "learning_rate", "temperature"}
    small = make(method, compact=True, as_printed=True, epochs=7).get_params()
    assert small == method.compact(**changed, epochs=7).get_params()


@both
@pytest.mark.parametrize("preset", ["compact", "as_printed"])
def test_a_preset_chooses_k_and_its_saved_model_agrees(method, preset, base, tmp_path):
    tables = base[0]
    model = make(method, compact=True, as_printed=preset == "as_printed", epochs=5, random_state=0).fit(
        tables
    )
    assert model.n_clusters_ == 3
    model.save(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(
        viewfuse.load(tmp_path / "model.safetensors").transform(tables), model.transform(tables)
    )


@both
def test_twelve_samples_train_at_the_papers_size(method, base):
    tables = base[0]
    brief = {"pretrain_epochs": 1} if method is THCRL else {}
    model = method(3, epochs=3, random_state=0, **brief).fit(
        {name: table[::10] for name, table in tables.items()}
    )
    assert model.labels_.shape == (12,)
    assert model.history_[-1]["loss"] < 0.95 * model.history_[-3]["loss"]


@both
def test_a_last_batch_of_one_and_one_sample_to_predict(method):
    views = [view[:129] for view in ring()[0]]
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
        (THCRL(reconstruction="total"), 'reconstruction must be "mean" or "sum"'),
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
    without_akcl = tiny(THCRL, akcl_weight=0, embedding_width=5).fit(base[0])
    assert "akcl" not in without_akcl.history_[-1]
    assert without_akcl.embedding_.shape == (120, 5)


def test_an_old_file_without_akcl_keeps_its_joined_codes(base, tmp_path):
    model = tiny(THCRL, akcl_weight=0, embedding_from="codes", unit_length=False).fit(base[0])
    assert model.embedding_.shape == (120, 2 * 16)
    for name in ("embedding_from", "unit_length"):
        del model.model_.params[name]
    model.save(tmp_path / "old")
    np.testing.assert_array_equal(
        viewfuse.load(tmp_path / "old").transform(base[0]), model.transform(base[0])
    )


@both
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_the_callers_default_dtype_and_autocast_change_nothing(method, dtype, base, tmp_path):
    usual = tiny(method).fit(base[0])
    torch.set_default_dtype(dtype)
    try:
        with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
            model = tiny(method).fit(base[0])
            model.save(tmp_path / "model")
            loaded = viewfuse.load(tmp_path / "model").transform(base[0])
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_array_equal(model.embedding_, usual.embedding_)
    np.testing.assert_array_equal(loaded, usual.transform(base[0]))


@both
def test_a_gpu_that_fills_up_in_training_is_explained(method, base, monkeypatch):
    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(trained, "working_on", lambda device: working_on(torch.device("cuda:0")))
    monkeypatch.setattr(trained, "train", full)
    with pytest.raises(viewfuse.TrainingError, match="ran out of memory"):
        tiny(method, device="cpu").fit(base[0])


def test_moriran_keeps_few_components_of_few_samples():
    views = list(np.random.default_rng(0).normal(size=(2, 120, 40)))
    assert [step.width for step in tiny(MORIRAN).fit(views).preparation_.values()] == [8, 8]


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
