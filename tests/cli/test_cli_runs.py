"""The life of an output folder: written, predicted from, reused, replaced, and left whole by failures."""

import hashlib
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from viewfuse import MORIRAN, THCRL, InputError, NeighborFusion, cluster, load
from viewfuse.cli.options import parse_settings
from viewfuse.training.loop import Stepper

FILES = {
    "clusters.csv",
    "embedding.csv",
    "levels.csv",
    "markers.csv",
    "metadata_by_cluster.csv",
    "model.safetensors",
    "report.html",
    "run.json",
}


def listing(folder):
    return {file.name for file in Path(folder).iterdir()}


def test_cluster_predict_and_reuse(viewfuse, inputs, save, snapshot, monkeypatch):
    a, b, truth = inputs
    save(facts=pd.DataFrame({"site": truth.map("XYZ".__getitem__), "age": np.arange(120) % 40 + 20}))
    line = "cluster a.csv b.csv -k 2-6 --metadata facts.csv --set n_components=5 --seed 4"
    first = viewfuse(f"{line} -o out")
    assert listing("out") == FILES
    assert first.ari(truth) == 1
    assert Path("out/clusters.csv").read_text().startswith("sample,cluster,confidence,flag\nS000,")
    assert Path("out/markers.csv").read_text().startswith("cluster,view,feature,effect_size,")
    run = first.run
    assert (run["n_clusters"], run["n_processes"], run["seed"], run["structure"]) == (3, 1, 4, "clear")
    assert sum(run["view_weights"].values()) == pytest.approx(1)
    assert run["parameters"]["n_components"] == 5
    assert run["associations"] == pytest.approx({"site": 1, "age": 0})
    assert run["inputs"] == {
        name: hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("a.csv", "b.csv", "facts.csv")
    }
    assert run["command"] == f"viewfuse {line}"
    assert "scores" not in run
    assert b"S000" not in Path("out/model.safetensors").read_bytes()

    monkeypatch.setattr(NeighborFusion, "fit", lambda *_: pytest.fail("training began"))
    save(one=b.iloc[[50], ::-1].assign(extra=1), other=a.iloc[[50]])
    placed = viewfuse("predict out/model.safetensors one.csv other.csv")
    assert listing(placed.folder) == {"clusters.csv", "embedding.csv"}
    assert placed.clusters["cluster"].to_dict() == {"S050": first.clusters.loc["S050", "cluster"]}
    scored = viewfuse("predict out a.csv --labels truth.csv --overwrite --parquet")
    assert listing(scored.folder) == {"clusters.csv", "embedding.parquet"}
    assert "ACC 1.000" in scored.out

    before = snapshot()
    assert viewfuse("predict out a.csv b.csv -o out --overwrite").status == 2
    assert "n_components=5" in viewfuse("cluster a.csv b.csv --reuse out --set n_components=4").err
    assert "NeighborFusion" in viewfuse("cluster a.csv b.csv --reuse out --method thcrl").err
    assert snapshot() == before

    embedding = pd.read_csv("out/embedding.csv")
    Path("out/notes.txt").write_text("mine")
    again = viewfuse(f"{line} -k 2 --reuse out/model.safetensors -o out --overwrite --parquet")
    assert listing("out") == FILES - {"embedding.csv"} | {"embedding.parquet", "notes.txt"}
    assert again.clusters["cluster"].value_counts().to_dict() == {0: 80, 1: 40}
    pd.testing.assert_frame_equal(
        pd.read_parquet("out/embedding.parquet"), embedding, check_dtype=False, atol=1e-5
    )
    assert viewfuse("predict out a.csv b.csv --overwrite").ari(again.clusters["cluster"]) == 1


@pytest.mark.parametrize(
    ("trouble", "status", "words"), [("nan", 1, "epoch 3"), ("ctrl-c", 130, "Interrupted")]
)
def test_a_run_that_stops_leaves_earlier_results(
    viewfuse, inputs, snapshot, monkeypatch, trouble, status, words
):
    numbers = cycle(range(3))

    def epoch(*_):
        number = next(numbers)
        if number == 2 and trouble == "ctrl-c":
            raise KeyboardInterrupt
        return {"term": np.nan if number == 2 else 1.0}

    monkeypatch.setattr(Stepper, "epoch", epoch)
    Path("out").mkdir()
    Path("out/clusters.csv").write_text("earlier")
    before = snapshot()
    for folder in ("out", "new"):
        outcome = viewfuse(f"cluster a.csv b.csv -k 3 --method moriran --compact -o {folder} --overwrite")
        assert outcome.status == status
        assert words in outcome.err
    assert snapshot() == before


@pytest.mark.parametrize(("option", "warned"), [("", True), ("--compact", False)])
def test_a_slow_run_names_compact_before_it_starts(viewfuse, inputs, monkeypatch, option, warned):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(THCRL, "cpu_minutes", lambda *_: 30)
    monkeypatch.setattr(THCRL, "fit", interrupt)
    assert ("--compact" in viewfuse(f"cluster a.csv b.csv --method thcrl {option}").err) == warned


def test_an_interrupted_demo_starts_again_but_spares_an_edited_table(viewfuse, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("viewfuse.api.cluster", interrupt)
    assert [viewfuse("demo").status for _ in range(2)] == [130, 130]
    table = Path("viewfuse-demo/data/top.csv")
    table.write_text("mine")
    assert "top.csv is not the demo's" in viewfuse("demo").err
    assert table.read_text() == "mine"


def test_settings_are_read_as_literals_or_text():
    pairs = [
        "epochs=5",
        "learning-rate=1e-3",
        "hidden=64,64",
        "a=false",
        "b=None",
        "c=drop",
        "d={'x': 'raw'}",
    ]
    values = [5, 0.001, (64, 64), False, None, "drop", {"x": "raw"}]
    assert parse_settings(pairs) == dict(
        zip(["epochs", "learning_rate", "hidden", *"abcd"], values, strict=True)
    )


def test_as_printed_and_the_device_of_a_reused_model(viewfuse, inputs, monkeypatch):
    line = "cluster a.csv b.csv -k 3 --method moriran --compact --set epochs=2"
    printed = viewfuse(f"{line} --as-printed -o printed").run
    assert (printed["parameters"]["n_components"], printed["parameters"]["epochs"]) == (None, 2)
    assert "--as-printed" in printed["command"]
    assert viewfuse(f"{line} --as-printed --reuse printed -o again").status == 0
    assert viewfuse(f"{line} -o ours").run["parameters"]["n_components"] == 50
    assert "only new training" in viewfuse(f"{line} --as-printed --reuse ours").err

    asked, embedder = [], MORIRAN.embedder
    monkeypatch.setattr(
        MORIRAN, "embedder", lambda self, *given: asked.append(self.device) or embedder(self, *given)
    )
    assert viewfuse(f"{line} --reuse ours --device cpu").run["device"] == "cpu"
    assert asked == ["cpu"]
    assert "cuda:99" in viewfuse(f"{line} --reuse ours --device cuda:99 --overwrite").err
    with pytest.raises(InputError, match="cuda:99"):
        cluster(
            dict(zip("ab", inputs, strict=False)), 3, reuse=load("ours/model.safetensors"), device="cuda:99"
        )


@pytest.mark.filterwarnings("ignore")
def test_an_annotated_copy_from_both_commands_leaves_the_input_as_it_was(viewfuse, inputs):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(inputs[0], obs=inputs[2].to_frame(), uns={"mine": 7}).write("a.h5ad")
    original = Path("a.h5ad").read_bytes()
    for line in ("cluster b.csv a.h5ad -k 3 -o out", "predict out a.h5ad"):
        outcome = viewfuse(f"{line} --annotate")
        copy = anndata.read_h5ad(outcome.folder / "annotated.h5ad")
        assert copy.obs["viewfuse"].astype(int).to_dict() == outcome.clusters["cluster"].to_dict()
        assert (copy.uns["mine"], copy.obsp["connectivities"].shape) == (7, (120, 120))
    assert Path("a.h5ad").read_bytes() == original
    assert "is an input" in viewfuse("cluster out/annotated.h5ad -o out --overwrite --annotate").err
    assert viewfuse("cluster out/annotated.h5ad -o out --overwrite").status == 0
    assert Path("out/annotated.h5ad").exists()


@pytest.mark.filterwarnings("ignore")
def test_an_annotated_copy_keeps_the_ids_that_a_pattern_shortened(viewfuse, inputs):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(inputs[0].rename("{}-rna".format)).write("a.h5ad")
    outcome = viewfuse("cluster a.h5ad b.csv -k 3 --id-pattern S[0-9]+ --annotate")
    found = anndata.read_h5ad(outcome.folder / "annotated.h5ad").obs["viewfuse"].astype(int)
    assert found.to_dict() == outcome.clusters["cluster"].rename("{}-rna".format).to_dict()


def test_one_column_of_a_table_gives_both_the_labels_and_the_names(viewfuse, inputs, save):
    a, b, truth = inputs
    save(a=(a := a.assign(kind=truth + 7)))
    outcome = viewfuse("cluster a.csv b.csv -k 3 --labels kind --names kind")
    assert outcome.clusters["name"].tolist() == a["kind"].tolist()
    assert cluster([a, b], 3, labels="kind", names="kind").names == outcome.run["names"]
