import json
from dataclasses import replace
from itertools import pairwise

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
        "map",
        "levels",
        "k",
        "heatmap",
        "markers",
        "fact: site",
        "confusion",
        "separation",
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


def test_long_lists_are_cut_short():
    assert [summary.listed(range(n), 3) for n in (1, 3, 9)] == ["0", "0, 1 and 2", "0, 1 and 7 more"]


def test_levels_are_nested_and_reuse_gives_each_of_them(result, tables):
    levels = result.levels
    assert levels["k3"].tolist() == result.clusters["cluster"].tolist()
    assert 1 < levels.shape[1] <= 5
    for coarse, fine in pairwise(levels):
        assert levels.groupby(fine)[coarse].nunique().max() == 1
    for name, level in levels.items():
        record = result.run["levels"][name]
        assert (record["sizes"], len(record["stability"])) == (np.bincount(level).tolist(), int(name[1:]))
        again = viewfuse.cluster(tables, int(name[1:]), reuse=result.model)
        assert again.clusters["cluster"].tolist() == level.tolist()


def test_the_summary_names_the_rule_that_chose_k_and_a_near_tie(result):
    assert "tie" not in repr(replace(result, k_ties=[]))
    said = repr(replace(result, k_rule="A rule decided.", k_ties=[5, 2]))
    assert "chosen from the data. A rule decided. It was nearly a tie: 2 or 5 clusters" in said
    assert result.run["resampled"] in said


class SideBySide(viewfuse.MultiViewClusterer):
    scale: float = 1.0

    def learn(self, data):
        return {"scale": np.array([self.scale])}

    def embed(self, state, views):
        return views.joined * state["scale"]


def test_a_method_of_ones_own_as_a_class_or_an_instance(tables, base):
    by_class = viewfuse.cluster(tables, 3, method=SideBySide, labels=base[1].to_numpy(), scale=2)
    assert (by_class.scores["ari"], by_class.run["method"], by_class.run["seed"]) == (1, "SideBySide", 0)
    given = SideBySide(2, scale=4, random_state=7)
    by_instance = viewfuse.cluster(tables, method=given)
    assert (by_instance.n_clusters, by_instance.run["seed"], by_instance.model.scale) == (2, 7, 4)
    assert not hasattr(given, "model_")
    with pytest.raises(viewfuse.InputError, match="subclass"):
        viewfuse.cluster(tables, method=dict)


@pytest.mark.filterwarnings("ignore")
def test_rows_of_zeros_that_the_fit_takes_as_not_measured_are_left_out_of_the_markers(base):
    table = (base[0]["a"] + 50).round()
    table.iloc[:4] = 0
    result = viewfuse.cluster({"a": table}, 3)
    assert result.clusters["cluster"][:5].lt(0).tolist() == [True] * 4 + [False]
    result = viewfuse.cluster({"a": table, "b": base[0]["b"]}, 3)
    assert result.views["samples"].tolist() == [116, 120]
    marker = result.markers.query(f"view == 'a' and cluster == {result.model.labels_[0]}").iloc[0]
    assert marker["mean_in_cluster"] == pytest.approx(table[marker["feature"]][4:40].mean())
