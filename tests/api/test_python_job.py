import json

import numpy as np
import pandas as pd
import pytest

import viewfuse
from viewfuse.report import summary

RENAMED = {"S000": "=1+1"}
FITTED = {}  # one fit serves every test


@pytest.fixture
def tables(base):
    return {"a/b": base[0]["a"].rename(RENAMED), "b": base[0]["b"].rename(RENAMED)}


@pytest.fixture
def result(tables, base):
    truth = base[1].rename(RENAMED)
    if not FITTED:
        metadata = pd.DataFrame({"site": truth.map("XYZ".__getitem__)}).iloc[:10:-1]
        FITTED["result"] = viewfuse.cluster(tables, labels=truth.iloc[::-1], metadata=metadata)
    return FITTED["result"]


def test_the_result_keeps_names_and_matches_labels_and_metadata_by_id(result):
    assert result.clusters.columns.tolist() == ["sample", "cluster", "confidence", "flag"]
    assert result.clusters["sample"][0] == result.embedding.index[0] == "=1+1"
    assert np.array_equal(result.clusters["cluster"], result.model.labels_)
    assert result.scores["acc"] == 1
    assert result.associations.loc["site", ["strength", "samples"]].tolist() == [pytest.approx(1), 109]
    assert repr(result).startswith("120 samples in 3 clusters")
    assert 'go strongly with "site"' in repr(result)
    assert set(result.figures) == {
        *("map", "sizes", "stability", "k", "shares", "separation"),
        *("markers", "associations", "confusion"),
    }


def test_write_then_predict(result, tables, tmp_path):
    result.write(tmp_path)
    assert json.loads((tmp_path / "run.json").read_bytes())["view_weights"] == result.model.view_weights_
    with pytest.raises(viewfuse.InputError, match="overwrite=True"):
        result.write(tmp_path)
    placed = viewfuse.load(tmp_path / "model.safetensors").assign(tables)
    np.testing.assert_array_equal(placed.labels, result.clusters["cluster"])
    np.testing.assert_array_equal(placed.confidence, result.clusters["confidence"])


def test_reuse_leaves_the_model_as_it_was(result, tables):
    assert viewfuse.cluster(tables, 2, reuse=result.model).overview["samples"].tolist() == [80, 40]
    assert result.model.n_clusters_ == 3
    with pytest.raises(viewfuse.InputError, match="not been fitted"):
        viewfuse.cluster(tables, reuse=viewfuse.NeighborFusion())


def test_labels_that_are_all_missing_are_refused(tables):
    with pytest.raises(viewfuse.InputError, match="No sample has a label"):
        viewfuse.cluster(tables, labels=[None] * 120)


def test_dropped_samples_are_kept_out_of_every_count(base, tmp_path):
    tables, truth = base
    tables["b"] = tables["b"].iloc[10:]
    settings = {"method": "moriran", "compact": True, "incomplete": "drop", "epochs": 5}
    result = viewfuse.cluster(tables, 3, labels=truth, **settings)
    assert (result.clusters["cluster"] == -1).tolist() == [True] * 10 + [False] * 110
    assert result.overview["samples"].sum() == result.figures["confusion"].data[0].z.sum() == 110
    result.write(tmp_path)
    assert len(pd.read_csv(tmp_path / "embedding.csv")) == 120


@pytest.mark.filterwarnings("ignore")
def test_annotations_follow_the_ids_and_survive_a_file(result, tables, tmp_path):
    mudata, anndata = pytest.importorskip("mudata"), pytest.importorskip("anndata")
    table = tables["b"].iloc[::-1].rename({"S119": "stranger"})
    data = mudata.MuData({"b": anndata.AnnData(table)})
    viewfuse.annotate(data, result, key_added="groups")
    data.write(tmp_path / "data.h5mu")
    back = mudata.read_h5mu(tmp_path / "data.h5mu")
    expected = result.clusters.iloc[-2::-1]
    assert back.obs["groups"].cat.codes.tolist() == [-1, *expected["cluster"]]
    np.testing.assert_array_equal(back.obs["groups_confidence"], [np.nan, *expected["confidence"]])
    np.testing.assert_array_equal(back.obsm["X_groups"][1:], result.embedding.iloc[-2::-1])
    assert back.uns["groups"]["markers"]["feature"].tolist() == result.markers["feature"].tolist()
    assert json.loads(back.uns["groups"]["run"])["n_clusters"] == 3
    with pytest.raises(viewfuse.InputError, match="share no sample IDs"):
        viewfuse.annotate(anndata.AnnData(table.rename("x{}y".format)), result)


def test_long_lists_are_cut_short():
    assert [summary.listed(range(n), 3) for n in (1, 3, 9)] == ["0", "0, 1 and 2", "0, 1 and 7 more"]
