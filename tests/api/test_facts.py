"""Batches, names, survival and metadata, in each form in which users hold them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import viewfuse
from viewfuse import InputError


@pytest.fixture
def clinical(base):
    rng, truth = np.random.default_rng(0), base[1]
    columns = {
        "time": rng.exponential(10 ** truth.to_numpy()),
        "event": rng.integers(2, size=120),
        "site": np.arange(120) % 2 + 1,
        "kind": truth.map("XYZ".__getitem__),
    }
    return pd.DataFrame(columns, truth.index)


@pytest.fixture
def shifted(base, clinical):
    """The base tables, in which the second site lies further from the first than the groups do."""
    return {name: table.add(40 * clinical["site"], axis=0) for name, table in base[0].items()}


def test_every_form_of_batch_gives_the_groups_and_leaves_them_in_the_markers(
    shifted, base, clinical, tmp_path
):
    clinical.iloc[::-1].to_csv(path := tmp_path / "clinical.csv")
    plain = viewfuse.cluster(shifted, 6, metadata=clinical)
    assert any('follow "site"' in notice and 'batch="site"' in notice for notice in plain.notices)
    assert 'batch="site"' in repr(plain)
    assert "mixing" not in plain.run

    result = viewfuse.cluster(shifted, 3, metadata=clinical, batch="site", labels=base[1])
    assert result.scores["ari"] == 1
    assert not any("batch=" in notice for notice in result.notices)
    assert result.run["batches"] == {"1": 60, "2": 60}
    assert result.run["mixing"]["before"] < 0.1 < 0.7 < result.run["mixing"]["after"]
    assert "mixing went from 0.0" in repr(result)
    assert result.markers["effect_size"].abs().max() > 5  # under 1 against the spread between the sites
    within = {**shifted, "a": shifted["a"].assign(site=clinical["site"])}
    for X, batch in [
        (shifted, clinical["site"].iloc[::-1]),
        (shifted, clinical["site"].to_numpy()),
        (shifted, f"{path}:site"),
        (within, "site"),
    ]:
        again = viewfuse.cluster(X, 3, batch=batch)
        pd.testing.assert_frame_equal(again.embedding.isna(), result.embedding.isna())  # IDs and columns
        # Rounding may turn axes whose eigenvalues are nearly equal, and leaves the distances as they are.
        np.testing.assert_allclose(pdist(again.embedding), pdist(result.embedding), atol=1e-4)
        assert again.batch.tolist() == result.batch.tolist()
    with pytest.raises(InputError, match="fitted with batches"):
        viewfuse.cluster(shifted, 3, reuse=result.model)
    with pytest.raises(InputError, match="alone in their batch"):
        viewfuse.cluster(shifted, 3, batch=clinical["time"])
    with pytest.raises(InputError, match=r'no batch for 1 sample: "S000"'):
        viewfuse.cluster(shifted, 3, batch=clinical["site"][1:])


def test_the_known_classes_and_numbers_bring_no_hint_of_batches(base, clinical):
    result = viewfuse.cluster(base[0], 3, metadata=clinical, labels=base[1])
    assert result.associations["strength"][["kind", "time"]].min() > 0.5
    assert not any("batch=" in notice for notice in result.notices)


def test_survival_never_shapes_the_clusters_even_from_a_table_of_measurements(base, clinical):
    plain = viewfuse.cluster(base[0], 3)
    inside = {**base[0], "a": base[0]["a"].join(clinical["time"]), "c": clinical[["event"]]}
    results = [
        viewfuse.cluster(base[0], 3, metadata=clinical, survival=("time", "event")),
        viewfuse.cluster(base[0], 3, survival=(clinical["time"], clinical["event"].to_numpy())),
        viewfuse.cluster(inside, 3, survival=("time", "event")),
        viewfuse.cluster(inside, 3, metadata=clinical, survival="time,event"),
    ]
    for result in results:
        pd.testing.assert_frame_equal(result.embedding, plain.embedding, atol=1e-4)
        assert result.run["survival"]["p"] == pytest.approx(results[0].survival.p, abs=0)
        assert result.survival.p < 1e-10
    assert json.dumps(results[0].run, allow_nan=False)
    assert str(clinical["time"].iloc[0])[:8] not in results[1].run["command"]


def test_metadata_that_is_also_a_view_brings_a_notice(base, clinical):
    result = viewfuse.cluster({**base[0], "c": clinical[["time"]]}, 3, metadata=clinical)
    assert any('View "c" holds "time"' in notice for notice in result.notices)


def test_every_form_of_names_is_kept_by_the_model_and_changes_no_cluster(base, clinical, tmp_path):
    plain = viewfuse.cluster(base[0], 3)
    assert (plain.names, plain.clusters.columns[-1]) == (None, "flag")
    expected = clinical["kind"].groupby(plain.model.labels_).first().rename_axis("cluster").rename("name")
    expected[::-1].to_csv(tmp_path / "table.csv")
    expected.to_csv(tmp_path / "bare.csv", header=False)
    clinical["kind"].to_csv(tmp_path / "classes.csv")
    forms = [
        "kind",
        clinical["kind"][::7],
        expected.to_dict(),
        expected.tolist(),
        expected,
        expected.reset_index(),
    ]
    for names in [*forms, *tmp_path.iterdir()]:
        result = viewfuse.cluster(base[0], 3, metadata=clinical, names=names)
        pd.testing.assert_frame_equal(
            result.clusters, plain.clusters.assign(name=clinical["kind"].to_numpy())
        )
    assert result.markers["name"].tolist() == expected[result.markers["cluster"]].tolist()
    assert result.run["names"] == result.overview["name"].tolist() == expected.tolist()
    result.write(tmp_path / "out")
    assert viewfuse.load(tmp_path / "out/model.safetensors").cluster_names_ == expected.tolist()


def test_names_given_to_the_model_afterwards_reach_the_files(base, tmp_path):
    result = viewfuse.cluster(base[0], 3)
    result.model.name_clusters({1: "=B cell"})
    result.write(tmp_path)
    for file in ("clusters.csv", "markers.csv"):
        assert set(pd.read_csv(tmp_path / file)["name"]) == {"0", "'=B cell", "2"}


def test_doubtful_names_bring_a_notice_and_wrong_ones_an_error(base, clinical):
    notices = viewfuse.cluster(base[0], 3, names=clinical["site"][:80]).notices
    assert ["50%" in notices[-2], "no name: 2" in notices[-1]] == [True, True]
    with pytest.raises(InputError, match="cluster 3, but the clusters are 0 to 2"):
        viewfuse.cluster(base[0], 3, names={3: "D"})
    with pytest.raises(InputError, match="named twice"):
        viewfuse.cluster(base[0], 3, names=pd.DataFrame({"cluster": [1, 1], "name": ["A", "B"]}))


def test_a_table_of_names_keeps_the_reused_models_clusters(base):
    two = viewfuse.cluster(base[0], 2)
    assert viewfuse.cluster(base[0], reuse=two.model).n_clusters > 2
    named = viewfuse.cluster(base[0], reuse=two.model, names={0: "A", 1: "B"})
    assert named.clusters["cluster"].equals(two.clusters["cluster"])
    assert (named.names, two.names) == (["A", "B"], None)
    smaller = two.clusters["cluster"].to_numpy() == 1
    others = {name: table[smaller | (np.arange(120) % 4 == 0)] for name, table in base[0].items()}
    with pytest.raises(InputError, match="names would not fit"):
        viewfuse.cluster(others, reuse=two.model, names={0: "A", 1: "B"})


def test_text_and_dates_that_came_with_the_views_are_shown_only_as_metadata(base, clinical):
    private = clinical[["kind"]].assign(
        patient=[f"Name {i}" for i in range(120)], born=["1970-01-02", "3/4/1980"] * 60
    )
    views = viewfuse.Views(dict(base[0]), sample_ids=private.index, metadata=private)
    assert list(viewfuse.cluster(views, 3).fact_tables) == ["kind"]
    assert list(viewfuse.cluster(views, 3, metadata=private).fact_tables) == ["kind", "patient", "born"]


def test_used_categories_are_trained_on_and_are_no_facts_unless_one_is_the_batch(base, clinical):
    profile = clinical[["kind"]].assign(colour=clinical["kind"].str.lower(), lab=["north", "south"] * 60)
    X = {"a": base[0]["a"], "profile": profile}
    result = viewfuse.cluster(X, 3, use=["kind", "colour"])
    assert result.markers["feature"].str.contains("kind").any()
    assert list(result.facts) == ["lab"]
    assert not any("batch=" in notice for notice in result.notices)
    result = viewfuse.cluster(X, 3, use="all", batch="lab")
    assert (result.data.used, list(result.facts)) == (["kind", "colour"], ["lab"])
    assert (
        viewfuse.cluster(X, 3, reuse=result.model, batch="lab")
        .clusters["cluster"]
        .equals(result.clusters["cluster"])
    )
