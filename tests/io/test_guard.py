"""A library that crashes, hangs or grows does not take the process with it."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pyarrow.csv
import pytest

from viewfuse import InputError
from viewfuse.data import limits
from viewfuse.io import guard, read
from viewfuse.io.formats import parquet


def crash(path):
    os.abort()


def hang(path):
    while True:
        pass


def grow(path):
    held = []
    for _ in range(400):
        held.append(np.ones(10**6))
    hang(path)


@pytest.fixture(params=[True, False], ids=["forked", "spawned"])
def path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "FORKS", request.param and guard.FORKS)
    (tmp_path / "x.h5").write_text("content")
    return tmp_path / "x.h5"


def test_a_result_comes_back(path):
    assert guard.guarded("HDF5", Path.read_text, path) == "content"


def arrays(path):
    return [np.arange(size, dtype=np.int32) for size in (3, 100_001, 200_003)]


def test_large_arrays_come_back_whole_and_writable(path):
    for found, expected in zip(guard.guarded("HDF5", arrays, path), arrays(path), strict=True):
        np.testing.assert_array_equal(found, expected)
        assert found.flags.writeable
        assert found.flags.aligned


@pytest.mark.parametrize(
    ("load", "message"), [(crash, "crashed"), (hang, "never finished"), (grow, "unpacks to")]
)
def test_what_a_library_does_wrong_is_a_refusal(path, monkeypatch, load, message):
    monkeypatch.setattr(guard, "SECONDS", 0.5 if load is hang else 10)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 80_000_000)
    with pytest.raises(InputError, match=rf"x\.h5 .*{message}"):
        guard.guarded("HDF5", load, path)


def test_no_changed_byte_of_an_hdf5_file_is_more_than_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "SECONDS", 1)
    with h5py.File(path := tmp_path / "x.mat", "w", userblock_size=512) as file:
        file["X"] = np.random.default_rng(0).random((2, 9))
        file["X"].attrs["MATLAB_class"] = "double"
    content, refused = path.read_bytes(), 0
    for at in np.flatnonzero(np.frombuffer(content, np.uint8))[:200:4]:
        path.write_bytes(content[:at] + b"\xfe" + content[at + 1 :])
        try:
            read(path)
        except InputError:
            refused += 1
    assert refused > 10


def test_a_fault_of_ours_is_not_called_damage(base, tmp_path, monkeypatch):
    base[0]["a"].to_csv(tmp_path / "a.csv")
    base[0]["a"].to_parquet(tmp_path / "a.parquet")
    monkeypatch.delattr(pyarrow.csv, "open_csv")
    with pytest.raises(AttributeError, match="open_csv"):
        read(tmp_path / "a.csv")
    monkeypatch.setattr(parquet, "require_memory", None)
    if guard.FORKS:
        with pytest.raises(TypeError, match="not callable"):
            read(tmp_path / "a.parquet")


def test_a_plain_table_imports_no_other_format_s_library(base, tmp_path):
    base[0]["a"].to_csv(tmp_path / "a.csv")
    script = "import sys, viewfuse; viewfuse.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"], text=True).split()
    heavy = {"torch", "sklearn", "h5py", "anndata", "rdata", "python_calamine", "scipy.io", "pyarrow.parquet"}
    assert not heavy.intersection(loaded)
    assert [name for name in loaded if name.startswith("viewfuse.io.formats.")] == [
        "viewfuse.io.formats.text"
    ]
