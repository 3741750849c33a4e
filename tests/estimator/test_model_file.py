import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy.spatial.distance import cdist

import viewfuse
from viewfuse.methods import METHODS, make

PREDICT = """
import sys, numpy as np, viewfuse
for path in sys.argv[2:]:
    np.save(path + ".npy", viewfuse.load(path).predict_proba(dict(np.load(sys.argv[1]))))
"""


@pytest.fixture
def saved(base, tmp_path):
    model = viewfuse.NeighborFusion(random_state=0, preparation={"b": "zscore"}).fit(base[0])
    model.save(tmp_path / "model.safetensors")
    return model, tmp_path / "model.safetensors"


def rewrite(path, change):
    with safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["viewfuse"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    change(description, arrays)
    save_file(arrays, path, {"viewfuse": json.dumps(description)})


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))],
)
def test_a_new_process_without_a_gpu_predicts_the_same(device, base, tmp_path):
    views = {name: table.to_numpy() for name, table in base[0].items()}
    np.savez(tmp_path / "views.npz", **views)
    models = {}
    for method in METHODS:
        small = {} if method == "neighbor" else {"compact": True, "max_steps": 10}
        models[tmp_path / method] = make(method, n_clusters=3, random_state=0, device=device, **small).fit(
            views
        )
        models[tmp_path / method].save(tmp_path / method)
    command = [sys.executable, "-c", PREDICT, tmp_path / "views.npz", *models]
    subprocess.run(command, check=True, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    for path, model in models.items():
        chances = np.load(f"{path}.npy")
        np.testing.assert_array_equal(chances.argmax(axis=1), model.labels_)
        np.testing.assert_allclose(chances.max(axis=1), model.assignment_.confidence, atol=1e-3)


def test_the_model_comes_back_whole(saved, base, tmp_path):
    model, path = saved
    loaded = viewfuse.load(path)
    assert loaded.get_params() == model.get_params()
    for name in ("n_clusters_", "view_weights_", "history_", "k_evidence_", "notices_", "level_sizes_"):
        assert getattr(loaded, name) == getattr(model, name)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    assert loaded.recluster(base[0], 2).n_clusters_ == 2


def test_it_holds_no_sample_ids_and_no_row_per_sample(saved):
    assert b"S017" not in saved[1].read_bytes()
    with safe_open(saved[1], "numpy") as file:
        assert not any(120 in file.get_tensor(name).shape for name in file.keys())  # noqa: SIM118


def test_no_saved_point_is_a_training_sample(base):
    model = viewfuse.NeighborFusion(3, random_state=0).fit(base[0], batch=np.arange(120) % 2).model_
    views = model.prepare(viewfuse.data.as_views(base[0]))
    anchors = model.state["0/hidden"].T
    assert cdist(anchors, views.standard[0]).min() > 0.01
    for points in (model.landmarks.reference(views), *(shift.centres for shift in model.shifts.values())):
        assert cdist(points, views.joined).min() > 0.01


def test_names_of_features_are_not_in_the_header_whose_size_is_limited(base, tmp_path):
    table = base[0]["a"].rename(columns=lambda name: name * 5000)
    viewfuse.NeighborFusion(3).fit({"a": table}).save(tmp_path / "model")
    assert int.from_bytes((tmp_path / "model").read_bytes()[:8], "little") < 10_000
    assert viewfuse.load(tmp_path / "model").schema_.features[0] == table.columns.tolist()


def test_names_of_clusters_are_saved(saved, base):
    model, path = saved
    model.name_clusters({1: "B cell"}).save(path)
    placed = viewfuse.load(path).assign(base[0])
    assert placed.names.tolist() == np.array(["0", "B cell", "2"])[placed.labels].tolist()
    with pytest.raises(viewfuse.InputError, match="no cluster 3"):
        model.name_clusters({3: "T cell"})


def test_slices_in_view_columns_survive(base, tmp_path):
    joined = np.hstack(list(base[0].values()))
    model = viewfuse.NeighborFusion(3, view_columns={"a": slice(0, 10), "b": np.arange(10, 16)}).fit(joined)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(viewfuse.load(tmp_path / "model").predict(joined), model.labels_)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, _: d.update(format_version=3), "format 3.*Upgrade"),
        (lambda d, _: d.update(method="os.system"), "not part of viewfuse"),
        (lambda d, _: d["params"].update(hidden_width=10**12), "hidden_width"),
        (lambda _, a: a.pop("schema"), "damaged"),
        (lambda _, a: a.pop("preparations/0/weights"), "damaged"),
        (lambda _, a: a.pop("state/1/output"), "damaged"),
        (lambda _, a: a.update({"centres/levels": a["centres/levels"] + 10**9}), "damaged"),
        (lambda _, a: a.update({"preparations/0/axes": np.ones((3, 10), np.float32)}), "damaged"),
        (lambda _, a: a.update({"centres/points": a["centres/points"] * np.nan}), "not numbers"),
    ],
)
def test_a_changed_file_is_refused_by_name(saved, change, message):
    rewrite(saved[1], change)
    with pytest.raises(viewfuse.InputError, match=f"model.safetensors.*{message}"):
        viewfuse.load(saved[1])


@pytest.mark.parametrize("keep", [0, 5, 300, -10])
def test_a_cut_off_file_is_refused_by_name(saved, keep):
    saved[1].write_bytes(saved[1].read_bytes()[:keep])
    with pytest.raises(viewfuse.InputError, match=r"model\.safetensors.*damaged"):
        viewfuse.load(saved[1])


@pytest.mark.parametrize("method", ["neighbor", "thcrl", "moriran"])
def test_files_of_format_1_keep_their_predictions(method, tmp_path):
    """These files must never be written anew: they stand for the ones that users hold."""
    folder = Path(__file__).parent / "format-1"
    expected = np.load(folder / "expected.npz")
    model = viewfuse.load(folder / f"{method}.safetensors")
    views = {name: expected[name] for name in ("plain", "counts", "words")}
    model.save(tmp_path / "again")
    for placed in (model.assign(views), viewfuse.load(tmp_path / "again").assign(views)):
        found = np.c_[placed.labels, placed.confidence, placed.embedding]
        np.testing.assert_allclose(found, expected[method], atol=1e-3)
    with pytest.raises(viewfuse.InputError, match="Fit it again"):
        model.predict(views, batch=["a"] * len(found))
    assert model.recluster(views, 2).n_clusters_ == 2
