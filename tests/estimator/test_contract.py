"""What every estimator promises: repeatability, indifference to the input's form, and clear refusals."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from viewfuse import InputError, NeighborFusion, TrainingError, load
from viewfuse.methods import METHODS, make, moriran


def quick(method, **params):
    fewer = {"thcrl": {"pretrain_epochs": 10, "epochs": 15}, "moriran": {"epochs": 25}, "neighbor": {}}[
        method
    ]
    return make(
        method, compact=method != "neighbor", **{"n_clusters": 3, "random_state": 0, **fewer, **params}
    )


@pytest.fixture
def arrays(base):
    return {name: table.to_numpy() for name, table in base[0].items()}


@pytest.mark.parametrize("method", METHODS)
def test_fit_repeats_itself_and_leaves_global_random_state_alone(method, base):
    def states():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    first, second = (quick(method).fit(base[0]) for _ in range(2))
    quick(method, random_state=None).fit(base[0])
    assert states() == before
    np.testing.assert_array_equal(first.embedding_, second.embedding_)
    np.testing.assert_array_equal(first.predict(base[0]), first.labels_)
    assert sum(first.view_weights_.values()) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
def test_whole_numbers_of_any_type_give_one_partition_and_are_unchanged(method, base, arrays):
    for dtype in (np.uint8, np.int64, np.float32, np.float64):
        views = [np.interp(x, (x.min(), x.max()), (0, 255)).round().astype(dtype) for x in arrays.values()]
        copies = [view.copy() for view in views]
        assert ari(base[1], quick(method).fit_predict(views)) == 1
        assert all(np.array_equal(view, copy) for view, copy in zip(views, copies, strict=True))


@pytest.mark.parametrize("method", METHODS)
def test_a_sample_alone_gets_what_it_gets_in_a_batch(method, arrays):
    views = [np.vstack([x, x[:9] + 0.1]) for x in arrays.values()]
    model = quick(method, **({} if method == "neighbor" else {"batch_size": 128})).fit(views)
    assert len(model.labels_) == 129
    last = [view[-1:] for view in views]
    assert model.predict(last) == model.labels_[-1]
    np.testing.assert_allclose(model.transform(last)[0], model.embedding_[-1], atol=1e-4)


@pytest.mark.parametrize("factor", [1e8, 1e-8, 1e150, 1e-150])
def test_the_unit_of_measurement_does_not_matter(factor, base):
    assert ari(base[1], quick("neighbor").fit_predict({k: x * factor for k, x in base[0].items()})) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_columns_and_views_does_not_matter(seed, base):
    rng = np.random.default_rng(seed)
    shuffled = {
        name: base[0][name].sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        for name in rng.permutation(["a", "b"])
    }
    found = quick("neighbor").fit_predict(shuffled)
    assert ari(base[1][next(iter(shuffled.values())).index], found) == 1


def test_one_and_two_threads_agree(base):
    one, threads = quick("neighbor").fit_predict(base[0]), torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        with threadpool_limits(2):
            assert ari(one, quick("neighbor").fit_predict(base[0])) >= 0.99
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize("density", [0.05, 0.5])
def test_a_sparse_view_gives_what_its_dense_copy_gives(density, arrays):
    rng = np.random.default_rng(0)
    rates = np.repeat(rng.random((3, 400)) < density, 40, axis=0)
    counts = rng.poisson(3 * rates)
    dense = quick("neighbor").fit([arrays["a"], counts])
    thin = quick("neighbor").fit([arrays["a"], sparse.csc_matrix(counts)])
    np.testing.assert_allclose(thin.embedding_, dense.embedding_, atol=1e-4)
    np.testing.assert_array_equal(thin.predict([arrays["a"], counts]), dense.labels_)


def test_clusters_count_from_the_largest(arrays):
    rows = np.r_[:15, 40:80, 80:105]
    found = quick("neighbor").fit_predict([x[rows] for x in arrays.values()])
    assert found.tolist() == [2] * 15 + [0] * 40 + [1] * 25


def test_view_columns_split_one_matrix_in_a_pipeline(base):
    model = quick("neighbor", view_columns={"a": slice(0, 10), "b": slice(10, 16)})
    joined = pd.concat(base[0].values(), axis=1)
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    assert ari(base[1], pipeline.fit_predict(joined)) == 1
    assert list(model.view_weights_) == ["a", "b"]
    assert pipeline.transform(joined).index.equals(joined.index)


def test_scikit_learns_attributes_survive_saving_and_output_has_the_sample_ids(base, tmp_path):
    table = base[0]["a"]
    model = quick("neighbor").fit(table)
    model.save(tmp_path / "model")
    for each in (model, load(tmp_path / "model")):
        assert each.n_features_in_ == 10
        assert each.feature_names_in_.tolist() == table.columns.tolist()
    model.set_output(transform="pandas")
    assert model.fit_transform(base[0]).index.tolist() == table.index.tolist()
    assert model.transform({"b": base[0]["b"].iloc[5:8]}).index.tolist() == ["S005", "S006", "S007"]
    assert not hasattr(model, "feature_names_in_")


def test_what_served_only_the_training_says_why_it_is_gone():
    with pytest.raises(InputError, match="learning_rate: it is solved directly"):
        NeighborFusion(3, learning_rate=0.1)
    with pytest.raises(ImportError, match="solved directly"):
        from viewfuse.nn import neighbor_loss  # noqa: F401


def test_training_on_a_sample_still_places_everyone(base):
    model = quick("neighbor", max_samples=60).fit(base[0])
    assert ari(base[1], model.labels_) == 1


@pytest.mark.parametrize("k", [0, 121])
def test_impossible_k_is_refused_with_both_numbers(k, base):
    with pytest.raises(InputError, match=f"k = {k} clusters of 120 samples"):
        NeighborFusion(k).fit(base[0])


@pytest.mark.parametrize("k", [1, 120])
def test_extreme_k_works(k, base):
    model = NeighborFusion(k, random_state=0).fit(base[0])
    assert len(set(model.labels_)) == k
    assert model.diagnose(base[0]).stability.shape == (k,)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"code_with": 3}, 'nearest is "code_width"'),
        ({"code_width": 0}, "code_width must be a whole number"),
        ({"epochs": 3}, "no longer has the setting epochs: it is solved directly"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"k_range": (5, 2)}, "k_range must be"),
        ({"preparation": "logs"}, "preparation must be"),
        ({"preparation": {"c": "log"}}, 'no view "c"'),
        ({"view_weights": {"a": 0, "b": 0}}, "leaves out every view"),
    ],
)
def test_bad_settings_are_refused(params, message, base):
    with pytest.raises(InputError, match=message):
        quick("neighbor", **params).fit(base[0])


@pytest.mark.parametrize("method", ["thcrl", "moriran"])
def test_the_papers_methods_refuse_or_drop_incomplete_samples(method, base):
    views = {"a": base[0]["a"], "b": base[0]["b"].iloc[5:]}
    with pytest.raises(InputError, match=r'5 lack "b".*NeighborFusion.*incomplete="drop"'):
        quick(method).fit(views)
    model = quick(method, incomplete="drop").fit(views)
    assert model.labels_[:5].tolist() == [-1] * 5
    assert ari(base[1][5:], model.labels_[5:]) == 1
    assert set(model.assignment_.flags[:5]) == {"left out: lacks a view"}


def test_a_loss_that_turns_nan_stops_training_and_leaves_no_model(base, monkeypatch, tmp_path):
    epochs, loss = [], moriran.instance_loss
    model = (
        quick("moriran").fit(base[0]).set_params(callback=lambda record, _: epochs.append(record["epoch"]))
    )
    monkeypatch.setattr(
        moriran,
        "instance_loss",
        lambda *args, **more: loss(*args, **more) * (np.nan if len(epochs) == 2 else 1),
    )
    with pytest.raises(TrainingError, match=r"epoch 3.*learning_rate"):
        model.fit(base[0])
    with pytest.raises(ValueError, match="not fitted"):
        model.save(tmp_path / "model.safetensors")


def test_a_callback_cannot_affect_training(base):
    def meddle(record, snapshot):
        record["loss"] = torch.rand(1).item()
        snapshot()[0][:] = 0

    plain, watched = quick("moriran").fit(base[0]), quick("moriran", callback=meddle).fit(base[0])
    np.testing.assert_array_equal(plain.embedding_, watched.embedding_)
    assert plain.history_ == watched.history_
