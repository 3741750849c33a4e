import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from viewfuse.data import Views, as_views
from viewfuse.explain import markers as module
from viewfuse.explain.markers import find_markers
from viewfuse.prepare import Preparation

LABELS = np.repeat(np.arange(3), 60)


@pytest.fixture
def planted():
    """Noise in which x0 is higher in cluster 0, x1 in cluster 1, and x2 is lower in cluster 2."""
    values = np.random.default_rng(0).normal(size=(180, 30))
    values[np.arange(180), LABELS] += np.array([3, 3, -3])[LABELS]
    return values


def markers_of(matrix, labels=LABELS, scales=None, batches=None, **arguments):
    views = Views({"v": matrix, "flat": np.ones((len(labels), 1))}, **arguments)
    return find_markers(views, labels, 3, scales, batches)[0]


def as_fitted(**matrices):
    return {name: Preparation.fit(matrix)[0].values for name, matrix in matrices.items()}


def test_planted_features_come_first_and_noise_is_not_listed(planted):
    markers = markers_of(planted)
    first = markers.groupby("cluster").first()
    assert first["feature"].tolist() == ["x0", "x1", "x2"]
    assert np.sign(first["effect_size"]).tolist() == [1, 1, -1]
    assert (~markers["feature"].isin(["x0", "x1", "x2"])).sum() <= 2
    assert all(group["effect_size"].abs().is_monotonic_decreasing for _, group in markers.groupby("cluster"))


def test_effects_and_means_follow_the_formula_with_every_kind_of_gap(planted, monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_VALUES", 600)
    rng = np.random.default_rng(1)
    planted[rng.random(planted.shape) < 0.1] = np.nan
    present = np.c_[rng.random(180) > 0.2, np.ones(180, bool)]
    labels = np.where(rng.random(180) < 0.1, -1, LABELS)
    planted[~present[:, 0] | (labels < 0)] = 1e6
    markers = markers_of(planted, labels, present=present)
    assert len(markers) >= 3
    for row in markers.itertuples():
        column = np.where(present[:, 0] & (labels >= 0), planted[:, int(row.feature[1:])], np.nan)
        inside, outside = column[labels == row.cluster], column[labels != row.cluster]
        spread = np.sqrt((np.nanvar(inside) + np.nanvar(outside)) / 2)
        assert row.effect_size == pytest.approx((np.nanmean(inside) - np.nanmean(outside)) / spread, rel=0.01)
        assert [row.mean_in_cluster, row.mean_elsewhere] == pytest.approx(
            [np.nanmean(inside), np.nanmean(outside)]
        )


def test_a_large_offset_changes_no_effect(planted):
    np.testing.assert_allclose(
        markers_of(planted + 1e9)["effect_size"], markers_of(planted)["effect_size"], 1e-4
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_columns_constant_up_to_rounding_are_never_markers(planted, container):
    extra = np.c_[np.zeros(180), np.full(180, 0.1), 1e6 + 1e-9 * LABELS]
    assert not markers_of(container(np.c_[planted, extra]))["feature"].isin(["x30", "x31", "x32"]).any()


def test_a_perfect_marker_has_a_finite_effect():
    assert markers_of((LABELS == 1)[:, None]).query("cluster == 1")["effect_size"].tolist() == [50]


def test_a_cluster_that_lacks_a_view_has_no_marker_in_it(planted):
    planted[LABELS == 2] = np.nan
    markers, profiles = find_markers(Views({"v": planted, "flat": np.ones((180, 1))}), LABELS, 3)
    assert set(markers["cluster"]) == {0, 1}
    assert np.isnan(profiles[:, 2]).all()
    assert np.array_equal(profiles[markers.index, markers["cluster"]], markers["effect_size"])


def test_depth_of_counts_makes_no_markers_and_sparse_equals_dense():
    rng = np.random.default_rng(0)
    rates = np.tile(rng.gamma(2, 4, 600), (180, 1))
    rates[LABELS == 1, 7] *= 6
    counts = rng.poisson(rates * np.where(LABELS == 0, 3, 1)[:, None])
    counts[:, 8] = 5
    markers = markers_of(counts, scales=as_fitted(v=counts))
    assert markers.query("cluster == 1")["feature"].iloc[0] == "x7"
    assert markers.query("cluster == 1")["mean_in_cluster"].iloc[0] == counts[LABELS == 1, 7].mean()
    assert "x8" not in set(markers["feature"])
    assert markers.query("feature != 'x7'")["effect_size"].abs().max() < 1.2  # about 3 without scaling
    pd.testing.assert_frame_equal(markers_of(sparse.csr_array(counts), scales=as_fitted(v=counts)), markers)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_what_differs_between_batches_is_no_marker(planted, container):
    batches = np.where(LABELS == 0, np.arange(180) % 6 > 0, np.arange(180) % 6 == 0) * 1
    shifted = planted + 8 * batches[:, None] * np.isin(np.arange(30), [0, 9])
    assert "x9" in set(markers_of(container(shifted))["feature"])
    markers = markers_of(container(shifted), batches=batches)
    assert "x9" not in set(markers["feature"])
    best = markers.groupby("cluster").first()
    assert best["feature"].tolist() == ["x0", "x1", "x2"]
    assert best["effect_size"][0] == pytest.approx(3, abs=0.5)
    assert best["mean_in_cluster"][0] == pytest.approx(shifted[:60, 0].mean())


def test_a_cluster_that_is_a_whole_batch_has_no_markers(planted):
    assert set(markers_of(planted, batches=(LABELS == 2) * 1)["cluster"]) == {0, 1}


def test_a_wide_sparse_view_stays_sparse():
    rng = np.random.default_rng(0)
    labels = np.arange(20_000) % 3
    columns = rng.integers(3, 100_000, (20_000, 100))
    columns[:, 0] = labels
    views = Views({"v": sparse.csr_array((np.ones(columns.size), columns.ravel(), np.arange(20_001) * 100))})
    tracemalloc.start()
    markers, _ = find_markers(views, labels, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert markers.groupby("cluster").first()["feature"].tolist() == ["x0", "x1", "x2"]
    assert peak < 200e6


@pytest.mark.filterwarnings("ignore")
def test_raw_counts_of_blood_cells_give_the_textbook_genes(data_dir):
    data = pytest.importorskip("mudata").read_h5mu(data_dir / "pbmc.h5mu")
    types = data.obs["cell_type"].cat
    views = as_views(data)
    markers, _ = find_markers(
        views, types.codes.to_numpy(), len(types.categories), as_fitted(**views.matrices)
    )
    top = markers.query("view == 'rna'").groupby("cluster").head(5)
    for name, gene in {"B cells": "CD79A", "CD14+ monocytes": "LYZ", "NK cells": "GNLY"}.items():
        assert gene in set(top.loc[top["cluster"] == types.categories.get_loc(name), "feature"])
