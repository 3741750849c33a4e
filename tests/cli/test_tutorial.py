"""The tutorials run as they are written, and come out as they say."""

import importlib.util
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(viewfuse, monkeypatch):
    """Run a page's blocks in order. Return the commands' outcomes and Python's variables."""

    def run(page):
        outcomes, names = [], {}
        for kind, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", (DOCS / page).read_text("utf-8")):
            if kind == "python" and ("import scanpy" not in code or importlib.util.find_spec("scanpy")):
                exec(code, names)
            for line in code.replace("\\\n", "").splitlines() if kind == "sh" else ():
                if line.startswith("cd "):
                    monkeypatch.chdir(shlex.split(line)[1])
                else:
                    outcomes.append(viewfuse(line.removeprefix("viewfuse ")))
                    assert outcomes[-1].status == 0, (line, outcomes[-1].err)
        return outcomes, names

    return run


def test_the_demo_and_the_first_tutorial(follow, tmp_path):
    (demo, *_), names = follow("tutorial.md")
    scores = dict(re.findall(r"^(top alone|bottom alone|both, fused) +([\d.]+)", demo.out, re.MULTILINE))
    assert (
        float(scores["both, fused"]) > max(float(scores["top alone"]), float(scores["bottom alone"])) + 0.05
    )
    assert "  viewfuse cluster viewfuse-demo" in demo.out
    assert (tmp_path / re.search(r"open (\S+) in a browser.\n$", demo.out)[1]).is_file()
    assert names["result"].scores["acc"] > 0.7


def test_subtypes_with_survival(follow):
    (first, named), names = follow("tutorial-survival.md")
    assert first.ari(pd.Series(names["subtype"], names["ids"])) > 0.95
    worst = pd.read_csv("subtypes/survival_by_cluster.csv").iloc[2]
    assert worst["low"] < 3 < worst["high"]
    assert 15 < worst["median"] < 30
    assert json.dumps(first.run["survival"]) == json.dumps(named.run["survival"])
    assert first.run["survival"]["p"] == names["result"].survival.p < 1e-4
    assert "Survival differs" in first.out
    ages = pd.read_csv("subtypes/metadata_by_cluster.csv", index_col=[0, 1]).loc["age", "median"]
    assert ages.idxmin() == "cluster_2"
    assert (named.clusters["name"] == "aggressive").equals(first.clusters["cluster"] == 2)


@pytest.mark.filterwarnings("ignore")
def test_batches_mapped_onto_a_reference(follow):
    mudata = pytest.importorskip("mudata")
    (uncorrected, reference, mapped), names = follow("tutorial-batches.md")
    truth = names["obs"]["cell_type"]
    assert "--batch site" in uncorrected.err
    assert uncorrected.ari(truth[:1500]) < 0.8 < 0.95 < reference.ari(truth[:1500])
    assert (mapped.clusters["name"] == truth[1500:]).mean() > 0.95
    assert names["later"].obs["viewfuse_name"].tolist() == mapped.clusters["name"].tolist()
    copy = mudata.read_h5mu("reference/annotated.h5mu")
    assert copy.obs["viewfuse_name"].tolist() == reference.clusters["name"].tolist()
