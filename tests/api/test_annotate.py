import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import viewfuse
from viewfuse.report import neighbor_graph as module

anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def result(base):
    tables, truth = base
    return viewfuse.cluster({"a/b": tables["a"], "b": tables["b"]}, 3, names=truth.map("XYZ".__getitem__))


@pytest.fixture
def cells(base):
    """The samples backwards, the first of them under an unknown ID."""
    return anndata.AnnData(base[0]["b"].iloc[::-1].rename({"S119": "stranger"}))


def test_annotations_follow_the_ids_and_survive_a_file(result, cells, tmp_path):
    data = mudata.MuData({"b": cells})
    viewfuse.annotate(data, result, key_added="groups")
    data.write(tmp_path / "data.h5mu")
    back = mudata.read_h5mu(tmp_path / "data.h5mu")
    expected = result.clusters.iloc[-2::-1]
    assert back.obs["groups"].cat.codes.tolist() == [-1, *expected["cluster"]]
    assert back.obs["groups_name"][1:].tolist() == expected["name"].tolist()
    for name, level in result.levels.items():
        assert back.obs[f"groups_{name}"].cat.codes.tolist() == [-1, *level[-2::-1]]
    np.testing.assert_array_equal(back.obs["groups_confidence"], [np.nan, *expected["confidence"]])
    np.testing.assert_array_equal(back.obsm["X_groups"][1:], result.embedding.iloc[-2::-1])
    assert back.uns["groups"]["markers"]["feature"].tolist() == result.markers["feature"].tolist()
    assert json.loads(back.uns["groups"]["run"])["n_clusters"] == 3
    links = back.obsp[back.uns["groups"]["connectivities_key"]].tocoo()
    assert set(links.row) == set(range(1, 120))
    assert (back.obs["groups"].array[links.row] == back.obs["groups"].array[links.col]).all()
    cells.obs_names = "x" + cells.obs_names + "y"
    with pytest.raises(viewfuse.InputError, match="share no sample IDs"):
        viewfuse.annotate(cells, result)


def test_an_assignment_replaces_an_earlier_result_but_not_the_users_graph(result, cells, base):
    viewfuse.annotate(cells, result)
    unnamed = viewfuse.NeighborFusion(2, random_state=0).fit(base[0]).assign(base[0])
    viewfuse.annotate(cells, unnamed)
    assert cells.obs["viewfuse"].cat.codes.tolist() == [-1, *unnamed.labels[-2::-1]]
    assert {name for name in cells.obs if "_k" in name} == {f"viewfuse_k{k}" for k in unnamed.level_sizes}
    assert "viewfuse_name" not in cells.obs
    assert (cells.obsp["distances"] != cells.obsp["viewfuse_distances"]).nnz == 0

    cells.uns["neighbors"], cells.obsp["distances"] = {"params": {}}, np.eye(120)
    viewfuse.annotate(cells, result)
    assert (cells.uns["neighbors"], cells.obsp["distances"].sum()) == ({"params": {}}, 120)
    with pytest.raises(viewfuse.InputError, match="cluster or assign"):
        viewfuse.annotate(cells, unnamed.labels)


@pytest.mark.parametrize("key", [None, "viewfuse"])
def test_scanpy_takes_the_graph_as_it_is(result, cells, key):
    scanpy = pytest.importorskip("scanpy")
    viewfuse.annotate(cells, result)
    scanpy.tl.umap(cells, neighbors_key=key)
    scanpy.tl.leiden(cells, neighbors_key=key, flavor="igraph")
    assert cells.obs[1:].groupby("leiden")["viewfuse"].nunique().max() == 1
    nearest = cdist(*[cells.obsm["X_umap"][1:]] * 2).argsort(axis=1)[:, 1]
    assert cells.obs["viewfuse"][1:].tolist() == cells.obs["viewfuse"][1:].iloc[nearest].tolist()


def test_the_graph_is_the_one_that_scanpy_builds():
    scanpy = pytest.importorskip("scanpy")
    data = anndata.AnnData(np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32))
    scanpy.pp.neighbors(data, use_rep="X")
    for ours, name in zip(
        module.neighbor_graph(data.X, np.ones(300, bool)), ("distances", "connectivities"), strict=True
    ):
        assert abs(ours - data.obsp[name]).max() < 1e-3


def test_the_search_by_region_finds_nearly_all_neighbours(monkeypatch):
    rng = np.random.default_rng(0)
    points = (3 * rng.normal(size=(5, 8))[rng.integers(5, size=3000)] + rng.normal(size=(3000, 8))).astype(
        "f4"
    )
    points[:40] = points[0]
    exact, links = module.neighbor_graph(points, np.ones(3000, bool))
    assert (links != links.T).nnz == 0
    np.testing.assert_allclose(links.max(axis=1).toarray(), 1, 1e-6)
    monkeypatch.setattr(module, "_EXACT_UP_TO", 0)
    monkeypatch.setattr(module, "_REGION_SIZE", 30)
    rough = module.neighbor_graph(points, np.ones(3000, bool))[0]
    assert not rough.diagonal().any()
    assert rough.multiply(exact).count_nonzero() > 0.95 * exact.count_nonzero()


def test_results_from_arrays_match_by_position(base, cells):
    result = viewfuse.cluster([cells.X], 3)
    viewfuse.annotate(cells, result, graph=False)
    assert pd.to_numeric(cells.obs["viewfuse"]).tolist() == result.clusters["cluster"].tolist()
    assert not cells.obsp
