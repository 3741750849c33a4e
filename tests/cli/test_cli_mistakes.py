"""A mistake ends with status 2 and a message, before any training and with nothing written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from viewfuse import NeighborFusion
from viewfuse.training.loop import Stepper


@pytest.fixture
def refused(viewfuse, inputs, snapshot, monkeypatch):
    monkeypatch.setattr(Stepper, "epoch", lambda *_: pytest.fail("training began"))
    monkeypatch.setattr(NeighborFusion, "learn", lambda *_: pytest.fail("training began"))

    def check(line, *words):
        before = snapshot()
        outcome = viewfuse(line)
        assert outcome.status == 2
        assert all(word in outcome.err for word in words), outcome.err
        assert outcome.out == ""
        assert snapshot() == before

    return check


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-k 0", ["0", "120"]),
        ("-k -2", ["-2"]),
        ("-k 121", ["121", "120"]),
        ("-k three", ["three", "auto"]),
        ("-k 9-4", ["9", "4"]),
        ("--set n_component=3", ["n_component", "n_components"]),
        ("--set n_components=-1", ["n_components", "-1"]),
        ("--set n_components", ["NAME=VALUE"]),
        ("--set n_clusters=3", ["-k"]),
        ("--set n_restarts=2 --method thcrl", ["n_restarts", "nearest"]),
        ("--set batch=site", ["--batch"]),
        ("--batch site", ['"site"', "--metadata"]),
        ("--batch grup --metadata truth.csv", ['"grup"', '"group"']),
        ("--batch truth.csv:site", ["truth.csv", '"site"', '"group"']),
        ("--batch b.csv", ["6 columns", "b.csv:COLUMN"]),
        ("--names nowhere.csv", ["nowhere.csv"]),
        ("--names a0", ["no classes"]),
        ("--survival group --metadata truth.csv", ["TIME,EVENT"]),
        ("--survival group,group --metadata truth.csv", ["Cannot tell", '"2"']),
        ("--annotate", [".h5ad"]),
        ("--as-printed", ["thcrl"]),
        ("--method thcr", ["thcrl"]),
        ("--compact", ["compact"]),
        ("--device gpu", ["gpu", "cuda"]),
        ("--seed -1", ["--seed"]),
        ("--views a,c", ['"c"']),
        ("--views a --method thcrl -k 3", ["THCRL", "view"]),
        ("--labels nowhere.csv", ["nowhere.csv"]),
        ("--metadata nowhere.csv", ["nowhere.csv"]),
        ("--reuse a.csv", ["a.csv", "model"]),
        ("-o a.csv", ["a.csv is a file"]),
        ("-o a.csv/results", ["a.csv is a file"]),
        ("nowhere.csv", ["nowhere.csv"]),
        ("--colour", ["--colour"]),
    ],
)
def test_bad_arguments(refused, arguments, words):
    refused(f"cluster a.csv b.csv {arguments}", *words)


def test_a_repeated_id(refused, inputs, save):
    save(a=inputs[0].rename(index={"S005": "S017"}))
    refused("cluster a.csv b.csv", "a.csv", "S017")


def test_an_infinite_cell(refused, inputs, save):
    inputs[1].loc["S017", "b2"] = -np.inf
    save(b=inputs[1])
    refused("cluster a.csv b.csv", '"b"', "S017", "b2")


@pytest.mark.parametrize("option", ["--labels", "--metadata"])
def test_labels_or_metadata_of_other_samples(refused, inputs, save, option):
    save(other=inputs[2].rename(index="{}-01".format))
    refused(f"cluster a.csv b.csv {option} other.csv", "other.csv", "a suffix", "--id-pattern")


def test_existing_results(refused):
    Path("out").mkdir()
    Path("out/clusters.csv").write_text("earlier")
    refused("cluster a.csv b.csv -o out", "clusters.csv", "--overwrite")
    refused("demo -o out", "clusters.csv", "--overwrite")


@pytest.mark.parametrize("role", ["", "--labels", "--metadata", "--batch", "--names"])
def test_an_input_that_has_the_name_of_a_result(refused, inputs, save, role):
    save(clusters=inputs[2])
    refused(f"cluster a.csv {role} clusters.csv -o . --overwrite", "clusters.csv is an input")


def test_a_damaged_model(refused):
    Path("model.safetensors").write_bytes(b"\x08" + bytes(20))
    refused("predict model.safetensors a.csv", "model.safetensors", "damaged")


def test_control_characters_in_a_message_are_spelt_out(refused, save):
    save(a=pd.DataFrame({"x": [1.5, 2.5, 3.5]}, index=pd.Index(["[red]\x1b[2J"] * 2 + ["s"], name="id")))
    refused("inspect a.csv", r"[red]\x1b[2J")
