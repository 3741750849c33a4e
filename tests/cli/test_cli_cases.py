"""Inputs that broke other tools for their users, from the files to the output folder."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

CLUSTER = "cluster a.csv b.csv -k 3"


def test_shuffled_rows_an_empty_cell_and_constant_columns(viewfuse, inputs, save):
    a, b, truth = inputs
    a = a.assign(zero=0, tenth=0.1, jitter=1e6 + 1e-9 * np.random.default_rng(0).normal(size=120))
    a.iloc[3, 2] = np.nan
    save(a=a, b=b.sample(frac=1, random_state=0), truth=truth.sample(frac=1, random_state=1))
    outcome = viewfuse(f"{CLUSTER} --labels truth.csv")
    assert outcome.ari(truth) == 1
    assert outcome.clusters.index.tolist() == a.index.tolist()
    assert outcome.run["scores"] == pytest.approx({"acc": 1, "nmi": 1, "ari": 1, "purity": 1})
    assert outcome.err.count("1 missing cell") == 1
    markers = pd.read_csv(outcome.folder / "markers.csv")
    assert markers.groupby("cluster")["view"].nunique().tolist() == [2, 2, 2]
    assert not markers["feature"].isin(["zero", "tenth", "jitter"]).any()


def test_samples_absent_from_a_table(viewfuse, inputs, save):
    a, b, truth = inputs
    save(a=a.drop(a.index[0::6]), b=b.drop(b.index[1::6]))
    outcome = viewfuse(CLUSTER)
    assert outcome.ari(truth) >= 0.9
    assert outcome.run["associations"]["missing views"] < 0.15
    shown = viewfuse("inspect a.csv b.csv").out
    assert "120 samples in 2 views; 80 have every view" in shown
    assert [line.split()[:4] for line in shown.splitlines() if line[:2] in ("a ", "b ")] == [
        ["a", "100", "10", "20"],
        ["b", "100", "6", "20"],
    ]


@pytest.mark.parametrize("both", [False, True])
def test_features_in_rows(viewfuse, inputs, save, both):
    a, b, truth = inputs
    save(a=a.T if both else a, b=b.T)
    outcome = viewfuse(CLUSTER)
    assert outcome.ari(truth) == 1
    assert "b.csv" in outcome.err


def test_a_matlab_file_of_huge_values_scores_itself(viewfuse, inputs):
    a, b, truth = inputs
    cell = np.empty((1, 2), object)
    cell[0, :] = [a.to_numpy() * 1e8, b.to_numpy() * 1e8]
    savemat("data.mat", {"X": cell, "Y": truth.to_numpy()[:, None]})
    assert viewfuse("cluster data.mat -k 3").run["scores"]["ari"] == 1


@pytest.mark.parametrize("method", ["neighbor", "thcrl --compact", "moriran --compact"])
def test_twelve_samples(viewfuse, inputs, save, method):
    a, b, _ = inputs
    save(a=a[::10], b=b[::10])
    outcome = viewfuse(f"{CLUSTER} --method {method}")
    assert len(outcome.clusters) == 12
    pd.testing.assert_frame_equal(
        viewfuse(f"predict {outcome.folder} b.csv a.csv").clusters, outcome.clusters
    )


def test_one_view_and_one_cluster(viewfuse, inputs):
    assert viewfuse("cluster a.csv -k 3").ari(inputs[2]) == 1
    outcome = viewfuse("cluster a.csv -k 1 --reuse viewfuse-results -o one")
    assert set(outcome.clusters["cluster"]) == {0}
    assert pd.read_csv("one/markers.csv").empty


def test_views_of_noise_get_the_lowest_weights(viewfuse, inputs, save):
    rng, ids = np.random.default_rng(0), inputs[0].index
    wide = pd.DataFrame(rng.normal(size=(120, 5000)).round(2) * 1000, ids).add_prefix("g")
    save(thin=pd.DataFrame({"noise": rng.normal(size=120)}, ids), wide=wide)
    outcome = viewfuse(f"{CLUSTER} thin.csv wide.csv")
    weights = outcome.run["view_weights"]
    assert outcome.ari(inputs[2]) >= 0.9
    assert max(weights["thin"], weights["wide"]) < min(weights["a"], weights["b"])


def test_with_no_groups_the_terminal_and_the_report_say_so_first(viewfuse, save):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 16))).add_prefix("f").rename("s{}".format)
    save(a=noise.iloc[:, :10], b=noise.iloc[:, 10:])
    outcome = viewfuse("cluster a.csv b.csv")
    assert outcome.run["structure"] == "none"
    assert outcome.out.startswith("No real groups")
    assert "<main>\n<h1>No real groups" in (outcome.folder / "report.html").read_text("utf-8")


def test_names_stay_text_in_the_terminal_and_in_tables(viewfuse, inputs, save):
    a, b, _ = inputs
    names = {"S000": "=1+1", "S001": "-7", "S002": "007", "S003": 'é,"x"'}
    save(a=a.rename(names).add_prefix("@[/bold]\x1b[0m"), b=b.rename(names).add_prefix("@[/bold]\x1b[1m"))
    outcome = viewfuse("cluster [red]=a.csv b.csv -k 3")
    assert outcome.clusters.index[:4].tolist() == ["'=1+1", "-7", "007", 'é,"x"']
    assert pd.read_csv(outcome.folder / "markers.csv")["feature"].str.startswith("'@[/bold]").all()
    assert "\x1b" not in outcome.out + outcome.err
    assert r"@[/bold]\x1b[" in outcome.out
    assert "[red]" in outcome.out


REAL = [
    ("brca/miRNA398 brca/RPPA398", "brca/TCGA Subtype Labels398", 4, 398, [278, 212]),
    ("pbmc.h5mu", "cell_type", 6, 1182, [33538, 10]),
]


@pytest.mark.parametrize(("files", "labels", "k", "n_samples", "widths"), REAL)
def test_real_files(viewfuse, data_dir, tmp_path, monkeypatch, files, labels, k, n_samples, widths):
    monkeypatch.chdir(data_dir)
    shown = " ".join(viewfuse(f"inspect {files}").out.split())
    assert all(f" {n_samples:,} {width:,} " in shown for width in widths)
    outcome = viewfuse(f"cluster {files} -k {k} --labels '{labels}' -o '{tmp_path}'")
    assert len(outcome.clusters) == n_samples
    assert outcome.run["scores"]["nmi"] > 0.2


@pytest.mark.parametrize(
    ("file", "n_samples", "widths"),
    [
        ("X1X2X3_truth_synth3views", 1000, [2, 2, 2]),
        ("Yrow_WebKB", 203, [1703, 230, 230]),
        ("fea_gt_sparse_transposed_NGs", 500, [2000, 2000, 2000]),
        ("labels_from0_MNIST_mv", 2000, [30, 9, 9]),
        ("named_views_mixed_orientation_Cora", 2708, [2708, 1433, 2706, 2706]),
        ("truelabel_cell_ToyData", 200, [2, 2]),
        ("truelabel_cell_WebKB", 203, [1703, 230, 230]),
        ("v73_synthetic_data", 200, [2, 2]),
    ],
)
def test_inspect_shows_the_shapes_of_matlab_layouts(viewfuse, data_dir, file, n_samples, widths):
    shown = viewfuse(f"inspect '{data_dir}/layouts/{file}.mat'").out
    rows = [line.split()[1:3] for line in shown.splitlines() if "unnamed" in line]
    assert rows == [[f"{n_samples:,}", f"{width:,}"] for width in widths]
    assert f"Labels: {n_samples:,} samples" in shown


def test_the_breast_cohorts(viewfuse, data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(data_dir / "breast")
    tables = "train_mrna.csv train_mirna.csv train_protein.csv"
    first = viewfuse(f"cluster {tables} -k 3 --labels train_subtype.csv -o '{tmp_path}'")
    assert first.run["scores"]["acc"] >= 0.9
    subtypes = pd.read_csv("train_subtype.csv", index_col=0)["subtype"]
    her2 = first.clusters["cluster"][subtypes == "Her2"].mode()[0]
    markers = pd.read_csv(tmp_path / "markers.csv")
    assert "HER2" in markers.loc[markers["cluster"] == her2, "feature"].head(3).tolist()
    later = viewfuse(f"predict '{tmp_path}' test_mrna.csv test_mirna.csv -o '{tmp_path}/later'")
    assert len(later.clusters) == 70
    assert "train_protein" in later.err
