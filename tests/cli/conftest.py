import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from viewfuse.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def clusters(self):
        assert self.status == 0, self.err
        return pd.read_csv(self.folder / "clusters.csv", dtype={"sample": str}, index_col="sample")

    @property
    def run(self):
        assert self.status == 0, self.err
        return json.loads((self.folder / "run.json").read_bytes())

    def ari(self, truth):
        found = self.clusters["cluster"]
        assert len(found) == len(truth)
        return adjusted_rand_score(truth, found[truth.index])


@pytest.fixture
def viewfuse(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        words = shlex.split(line)
        status = main(words)
        default = "viewfuse-predictions" if words[0] == "predict" else "viewfuse-results"
        return Outcome(
            status, *capsys.readouterr(), Path(words[words.index("-o") + 1] if "-o" in words else default)
        )

    return run


@pytest.fixture
def save(tmp_path):
    """Write tables as NAME.csv."""

    def write(**tables):
        for name, table in tables.items():
            table.to_csv(tmp_path / f"{name}.csv")

    return write


@pytest.fixture
def inputs(base, save):
    """The base input, also saved as a.csv, b.csv and truth.csv."""
    tables, truth = base
    save(**tables, truth=truth)
    return tables["a"], tables["b"], truth


@pytest.fixture
def snapshot(tmp_path):
    """Return every path under the working folder, with the bytes of the files."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
