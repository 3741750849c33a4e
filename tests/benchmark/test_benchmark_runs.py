"""Planning, running, resuming and reporting a benchmark."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from viewfuse import THCRL, InputError
from viewfuse.benchmark import Run, Store, classification, open_sets, papers, plan, store, summarise
from viewfuse.benchmark.classification import nearest_class_mean, split, whitened
from viewfuse.benchmark.measure import measure
from viewfuse.benchmark.tables import for_reading
from viewfuse.cli import main
from viewfuse.data import as_views

TINY = {"hidden_widths": (16,), "code_width": 8, "depth": 1, "pretrain_epochs": 1, "epochs": 3}
TINY_OPTIONS = [word for name, value in TINY.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture
def views(base):
    return as_views(base[0]).with_labels(base[1])


@pytest.fixture
def files(base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {**base[0], "groups": base[1].map("<b>{}</b>".format)}.items():
        table.to_csv(f"{name}.csv")
    return ["benchmark", "a.csv", "b.csv", "--labels", "groups.csv", "-o", "out", "--seeds", "2"]


def test_the_whole_plan_follows_the_papers(views):
    sets = dict.fromkeys(["Hdigit", "NoisyMNIST", "Scene-15"], views)
    runs = pd.DataFrame(plan(sets, list(papers.EXPERIMENTS), seeds=1, only_published=True))
    papers_runs = runs[runs["method"].isin(["thcrl", "moriran"])]
    fits = papers_runs.query("not as_printed").groupby(["experiment", "dataset", "method"])
    assert fits.size().to_dict() == {
        ("clustering", "Hdigit", "thcrl"): 1,
        ("clustering", "NoisyMNIST", "moriran"): 1,
        ("clustering", "Scene-15", "moriran"): 1,
        ("classification", "NoisyMNIST", "moriran"): 2,
        ("classification", "Scene-15", "moriran"): 2,
        ("ablation", "Hdigit", "thcrl"): 3,
        ("ablation", "NoisyMNIST", "moriran"): 6,
        ("epochs", "Hdigit", "thcrl"): 1,
        ("epochs", "NoisyMNIST", "moriran"): 1,
        ("sweep", "Hdigit", "thcrl"): 49,
    }
    settings = fits["settings"].first()
    assert settings["clustering", "NoisyMNIST", "moriran"] == {"code_width": 288}
    assert settings["classification", "Scene-15", "moriran"] == {"epochs": 90}
    assert set(runs.query("experiment == 'classification'")["method"]) == {
        "moriran",
        "neighbor",
        "supervised SVM",
    }
    printed = papers_runs.query("as_printed").groupby(["experiment", "dataset", "method"]).size()
    assert printed.equals(fits.size().drop(["epochs", "sweep"]))


def test_as_printed_restarts_for_clustering_only_and_can_be_asked_for_alone(views):
    runs = plan({"mine": views}, ["clustering", "classification"], ["neighbor", "moriran"], as_printed=True)
    restarts = {(run.experiment, run.estimator().n_restarts) for run in runs if run.as_printed}
    assert restarts == {("clustering", 5), ("classification", 1)}
    assert all(run.as_printed == (run.method == "moriran") for run in runs)
    assert not any(run.as_printed for run in plan({"Hdigit": views}, as_printed=False))


def test_the_sweep_has_lambda_on_the_printed_scale(views):
    models = [run.estimator() for run in plan({"Hdigit": views}, ["sweep"])]
    assert {model.reconstruction for model in models} == {"sum"}
    assert {model.akcl_weight for model in models} == {10.0**power for power in range(-3, 4)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"epoch": 3}}, 'nearest is "epochs"'),
        ({"settings": {"epochs": 0}}, "epochs must be"),
        ({"settings": {"n_clusters": 5}}, "sets n_clusters itself"),
        ({"methods": ["moriram"]}, 'nearest is "moriran"'),
        ({"methods": ["nowhere:Mine"]}, "could not be imported"),
        ({"methods": [dict]}, "subclass of MultiViewClusterer"),
        ({"methods": ["neighbor"], "as_printed": True}, "has a printed form"),
        ({"experiments": ["ablations"]}, 'nearest is "ablation"'),
        ({"experiments": ["sweep"], "methods": ["neighbor"]}, "nothing to run"),
    ],
)
def test_mistakes_are_refused_before_any_run(views, arguments, message):
    with pytest.raises(InputError, match=message):
        plan({"mine": views}, **arguments)


def test_sets_need_a_known_name_and_labels(base):
    with pytest.raises(InputError, match='nearest is "Scene-15"'):
        open_sets(["Scene15"])
    with pytest.raises(InputError, match="mine has no labels"):
        plan({"mine": as_views(base[0])})


def test_the_split_is_shuffled_and_leaves_out_the_unlabelled():
    classes = np.repeat([-1, 0, 1], [30, 50, 50])
    train, test = split(classes, seed=0)
    assert (len(train), len(test), len({*train, *test})) == (80, 10, 90)
    assert set(classes[train]) == set(classes[test]) == {0, 1}


def test_the_classifier_takes_the_dot_product_and_not_the_distance():
    train = np.array([[1.0, 0], [1, 0], [9, 1], [11, -1], [0, 1]])
    assert nearest_class_mean(train, np.array([4, 4, 7, 7, 9]), np.array([[1.0, 0], [0, 1]])).tolist() == [
        7,
        9,
    ]


def codes_parted_along_a_weak_axis(n, spreads):
    classes = np.arange(n) % 2
    codes = 3 + np.random.default_rng(n).normal(size=(n, len(spreads))) * spreads
    codes[:, -1] += 5 * spreads[-1] * classes
    return codes, classes


@pytest.mark.parametrize("n_train", [60, 1000])  # with 60, whitening all 60 axes would fit the noise
def test_whitening_lets_the_classifier_hear_a_weak_axis(n_train):
    spreads = np.r_[30, 30, np.full(57, 0.5), 0.5]
    (train, taught), (test, truth) = (codes_parted_along_a_weak_axis(n, spreads) for n in (n_train, 400))
    known, new = whitened(train, test)
    assert np.mean(nearest_class_mean(train, taught, test) == truth) < 0.7
    assert np.mean(nearest_class_mean(known, taught, new) == truth) > 0.95
    np.testing.assert_allclose(whitened(train, test[:1])[1], new[:1], atol=1e-4)


def test_the_papers_rule_gets_the_raw_code_and_fine_tuning_gets_only_the_training_labels(monkeypatch):
    rng, classes = np.random.default_rng(0), np.arange(400) % 2
    loud = 5 * rng.normal(size=(400, 3))  # shared by the views, while the class is in one of them
    data = as_views([np.c_[loud, classes], loud]).with_labels(classes)
    settings = {"hidden_widths": (32,), "code_width": 8, "epochs": 2, "learning_rate": 1e-2, "batch_size": 64}
    run, codes = Run("classification", "mine", "moriran", 0, settings=settings | {"preparation": "none"}), []
    monkeypatch.setattr(
        classification,
        "nearest_class_mean",
        lambda *given: codes.append(given[0]) or nearest_class_mean(*given),
    )
    rows = measure(run, data)["variants"]
    assert rows[""]["scores"]["acc"] < 0.75 < 0.95 < rows[papers.FINE_TUNED]["scores"]["acc"]

    train, test = split(classes, 0)
    network = run.estimator(n_clusters=2).fit(data[train]).network_
    z = network([torch.tensor(x[train], dtype=torch.float32) for x in data.matrices.values()])[:, 0]
    np.testing.assert_allclose(codes[0], z.detach(), atol=1e-4)

    flipped = np.where(np.isin(np.arange(400), test), 1 - classes, classes)
    assert measure(run, data.with_labels(flipped))["variants"][papers.FINE_TUNED]["scores"]["acc"] < 0.05


def test_watching_the_epochs_changes_no_result(views):
    noise = views.with_labels(np.random.default_rng(0).integers(7, size=120))  # scores that any change moves
    plain, watched = (
        measure(Run(name, "mine", "thcrl", 0, settings=TINY), noise) for name in ("sweep", "epochs")
    )
    assert watched["scores"] == plain["scores"]
    assert [point["epoch"] for point in watched["curve"]] == [1, 2, 3, 4]
    assert {(points["epoch"], points["code"]) for points in watched["maps"]} >= {(1, "view a"), (4, "fused")}


def test_the_summary_has_mean_spread_and_the_published_figure():
    def record(seed, acc):
        run = vars(Run("ablation", "Hdigit", "thcrl", seed, "without DSHF", settings={"fusion": "concat"}))
        return {
            **run,
            "data": "0",
            "version": "0",
            "result": {"scores": {"acc": acc}, "seconds": 1 + 2 * seed},
        }

    (row,) = summarise([record(0, 0.90), record(1, 0.94), record(2, 0.92)]).itertuples()
    assert (row.seeds, row.acc, row.acc_sd, row.acc_published, row.seconds) == pytest.approx(
        (3, 92, 2, 97.33, 3)
    )


def test_a_table_has_published_as_printed_and_defaults_beside_the_papers_competitors():
    records = [
        vars(Run("clustering", "Hdigit", "thcrl", 0, as_printed=printed))
        | {"data": "0", "version": "0", "result": {"scores": {"acc": acc}}}
        for printed, acc in ((True, 0.5), (False, 0.9))
    ]
    header, rows = for_reading(summarise(records))
    assert pd.DataFrame(rows, columns=header)[["method", "ACC", "paper's ACC"]].to_numpy()[:3].tolist() == [
        ["thcrl, as printed", "50.0", "99.7"],
        ["thcrl", "90.0", "99.7"],
        ["GCFAggMVC", "", "97.3"],
    ]
    assert len(rows) == 2 + 8


@pytest.fixture
def mine(files, tmp_path):
    """The method that the docs define, as a file in the working folder."""
    page = (Path(__file__).parents[2] / "docs" / "reproduction.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r"```python\n# mine.py\n(.*?)```", page, re.DOTALL)[1])
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


def test_an_outside_method_takes_part_and_runs_again_after_an_edit(files, mine):
    command = [*files, "--method", "mine:JoinedPCA,neighbor", "--experiment", "clustering,classification"]
    assert main([*command, "--set", "width=2"]) == 0
    table = pd.read_csv("out/benchmark.csv").query("method == 'JoinedPCA'")
    assert table["settings"].tolist() == ["width=2"] * 2
    assert table["acc"].min() > 90

    mine.write_text(mine.read_text().replace("views.joined @", "1e-30 * views.joined[::-1] ** 2 @"))
    del sys.modules["mine"]
    assert main([*command, "--set", "width=2"]) == 0
    assert pd.read_csv("out/benchmark.csv").query("method == 'JoinedPCA'")["acc"].min() < 90


def test_a_class_or_an_instance_can_be_given_in_python(views, mine, tmp_path):
    method, sets = runpy.run_path(mine)["JoinedPCA"], {"mine": views}
    runs = plan(sets, methods=[method, method(width=3), THCRL(**TINY)], seeds=1)
    table = summarise(Store(tmp_path / "python").complete(runs, sets))[3:]
    assert table["method"].tolist() == ["thcrl", "JoinedPCA", "JoinedPCA"]
    assert table["settings"].tolist()[1:] == ["", "width=3"]


def test_an_interrupted_benchmark_resumes_and_new_data_is_run_anew(files, monkeypatch, capsys):
    made = []

    def counted(run, *arguments, **fitting):
        made.append(run)
        if len(made) == 4:
            raise KeyboardInterrupt
        return measure(run, *arguments, **fitting)

    monkeypatch.setattr(store, "measure", counted)
    command = [*files, "--method", "thcrl", *TINY_OPTIONS]
    assert main(command) == 130
    assert len(pd.read_csv("out/benchmark-runs.csv")) == 3
    assert main(command) == 0
    assert len(made) == 8 + 1
    table = pd.read_csv("out/benchmark.csv")
    assert table["method"].tolist() == ["best single view", "joined k-means", "joined spectral", "thcrl"]
    assert table["acc"][:3].min() > 90
    assert "100.0 ± 0.0" in capsys.readouterr().out

    pd.read_csv("b.csv", index_col=0).iloc[:, 1:].to_csv("b.csv")
    assert main(command) == 0
    assert len(made) == 9 + 8
    assert len(pd.read_csv("out/benchmark.csv")) == 8


def test_only_unfinished_runs_count_towards_the_time_announced(files, monkeypatch, capsys):
    monkeypatch.setattr(THCRL, "cpu_minutes", lambda *_: 7)
    command = [*files, "--method", "thcrl", "--experiment", "clustering,sweep", *TINY_OPTIONS]
    command += ["--as-printed", "--set", "akcl_weight=1.0", "--set", "temperature=0.5"]  # one fit for both
    for seeds, minutes in (("2", 14), ("3", 7)):
        assert main([*command, "--seeds", seeds]) == 0
        assert f"about {minutes} minutes" in capsys.readouterr().err


def test_every_experiment_reaches_the_page(views, tmp_path):
    sets, folder = {"<i>mine</i>": views}, Store(tmp_path)
    experiments = ["classification", "ablation", "epochs"]
    runs = plan(sets, experiments, ["thcrl", "moriran"], seeds=1, settings=TINY)
    runs += plan(sets, ["sweep"], settings=TINY | {"akcl_weight": (0.001, 1000.0), "temperature": 0.2})
    table = summarise(folder.complete(runs, sets))
    assert table.groupby("experiment").size().to_dict() == {
        "classification": 4,
        "ablation": 9,
        "epochs": 2,
        "sweep": 2,
    }
    assert table.query("experiment == 'classification'")["f_score"].notna().all()
    assert table[["whitened_acc", "svm_acc"]].count().tolist() == [2, 2]
    folder.write()
    page = (tmp_path / "benchmark.html").read_text(encoding="utf-8")
    for text in ("<h2>Classification", "without AKCL", "fused, epoch 3", '"type":"heatmap"', "&lt;i&gt;mine"):
        assert text in page
    assert "<i>mine" not in page


def test_a_table_that_is_not_the_benchmarks_is_not_replaced(files, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/benchmark.csv").write_text("mine")
    assert main(files) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "out/benchmark.csv").read_text() == "mine"
