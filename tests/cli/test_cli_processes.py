"""What only a fresh process can show."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest


def python(folder, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        ("--help", {"torch", "pandas", "numpy"}),
        ("cluster --help", {"torch", "pandas", "numpy"}),
        ("inspect a.csv b.csv", {"torch", "sklearn", "plotly"}),
        ("cluster a.csv b.csv --labels truth.csv -o again", {"torch", "h5py", "scipy.stats.distributions"}),
        (
            "predict out a.csv b.csv --labels truth.csv --batch sites.csv",
            {"torch", "sklearn", "plotly", "h5py", "scipy.stats", "scipy.optimize"},
        ),
    ],
)
def test_light_commands_import_little(viewfuse, inputs, save, tmp_path, arguments, heavy):
    if arguments.startswith("predict"):
        save(sites=inputs[2].map(lambda _: "north"))
        viewfuse("cluster a.csv b.csv -o out")
    done = python(tmp_path, "-X", "importtime", "-m", "viewfuse", *arguments.split())
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & heavy


def test_a_deferred_module_runs_when_it_is_first_used(tmp_path):
    lines = ["import sys, viewfuse.cli", "viewfuse.cli.hasten()", "import scipy.stats"]
    lines += ["print('scipy.stats.distributions' in sys.modules)", "print(scipy.stats.norm.cdf(0))"]
    assert python(tmp_path, "-c", "; ".join(lines)).stdout.split() == ["False", "0.5"]


def test_one_seed_gives_the_same_bytes_in_two_processes(inputs, save, tmp_path):
    rng = np.random.default_rng(0)
    save(**{name: t + rng.normal(scale=6, size=t.shape) for name, t in zip("ab", inputs, strict=False)})
    line = ["-m", "viewfuse", "cluster", "a.csv", "b.csv", "--labels", "truth.csv", "-o"]
    for seed in "12":
        python(tmp_path, *line, seed, PYTHONHASHSEED=seed, PYTHONIOENCODING="ascii")
    first, second = ({file.name: file.read_bytes() for file in (tmp_path / seed).iterdir()} for seed in "12")
    assert len(first) == 7
    assert [name for name in first if first[name] != second[name]] == []


@pytest.mark.parametrize(("method", "n_processes"), [("neighbor", 1), ("moriran --compact", 2)])
def test_two_processes_under_torchrun_give_one_result(inputs, tmp_path, method, n_processes):
    launcher = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    line = f"-m viewfuse cluster a.csv b.csv -k 3 --method {method} --labels truth.csv --device cpu -o out"
    done = python(tmp_path, *launcher.split(), *line.split())
    run = json.loads((tmp_path / "out" / "run.json").read_bytes())
    assert (run["n_processes"], run["device"], run["scores"]["ari"]) == (n_processes, "cpu", 1)
    assert done.stdout.count("Results are in") == 1
