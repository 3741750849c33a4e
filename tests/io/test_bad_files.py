"""Damaged files, the wrong kind of file, and files that would not fit."""

import gzip
import pickle
import struct
import zipfile
import zlib
from io import BytesIO

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

from viewfuse import InputError
from viewfuse.data import limits
from viewfuse.io import read


def write_hdf5(table, path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("X", data=table.to_numpy().T, compression="gzip")


WRITERS = {
    "x.csv.gz": lambda table, path: table.to_csv(path),
    "x.xlsx": lambda table, path: table.to_excel(path),
    "x.parquet": lambda table, path: table.to_parquet(path),
    "x.mat": lambda table, path: io.savemat(path, {"X": table.to_numpy()}, do_compression=True),
    "x73.mat": write_hdf5,
    "x.npz": lambda table, path: np.savez_compressed(path, x=table.to_numpy()),
    "x.npy": lambda table, path: np.save(path, table.to_numpy()),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5])
def test_a_file_that_was_cut_short(base, tmp_path, name, kept):
    path = tmp_path / name
    WRITERS[name](base[0]["a"], path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} is (damaged|empty)"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", np.random.default_rng(0).bytes(5000), "not a kind of file"),
        ("x.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a kind of file"),
        ("x.csv", b"<!DOCTYPE html>\n<html>404</html>\n", "HTML"),
        ("x.json", b"[[1, 2],\n [3, 4]]", "JSON"),
        ("x.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
        ("x.pkl", pickle.dumps([1]), "pickle"),
        ("x.rds", gzip.compress(b"X\n\0\0"), "damaged"),
        ("x.h5mu", b"id,x\na,1\n", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_wrong_kind_of_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is .*{message}"):
        read(tmp_path / name)


def test_paths_that_are_not_files(tmp_path):
    (tmp_path / "protein.csv").touch()
    with pytest.raises(InputError, match=r"protien.csv does not exist.*protein.csv"):
        read(tmp_path / "protien.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["x.csv.gz", "x.parquet", "x.mat", "x73.mat", "x.npz"])
def test_a_small_file_that_unpacks_too_far(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 10_000)
    monkeypatch.setattr(limits, "MAX_UNPACKING", 20)
    WRITERS[name](
        pd.DataFrame(np.zeros((20_000, 2))).set_axis(["s"] * 20_000).add_prefix("x"), tmp_path / name
    )
    with pytest.raises(InputError, match=f"{name} unpacks to"):
        read(tmp_path / name)


def test_files_that_only_declare_a_huge_size(tmp_path):
    with h5py.File(tmp_path / "x.mat", "w", userblock_size=512) as file:
        file.create_dataset("X", shape=(10**6, 10**6), dtype="f8", chunks=(10, 10))
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("x.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(member, header)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "x.xlsx")
    for name in ("x.mat", "x.npz", "x.xlsx"):
        with pytest.raises(InputError, match=f"{name}.* (unpacks to|limit exceeded)"):
            read(tmp_path / name)


def nested_matlab_file():
    inner, file = np.empty((1, 3), dtype=object), BytesIO()
    inner[0] = [np.arange(7.0), sparse.eye_array(7, format="csc"), "text"]
    io.savemat(file, {"s": {"inner": inner, "z": 1j}, "X": np.random.default_rng(0).random((7, 2))})
    return file.getvalue()


def compressed(content):
    """Return a MATLAB file with its first variable compressed, however wrong the inside of that is."""
    end = 136 + struct.unpack_from("I", nested_matlab_file(), 132)[0]
    packed = zlib.compress(content[128:end])
    return content[:128] + struct.pack("II", 15, len(packed)) + packed + content[end:]


@pytest.mark.parametrize("pack", [bytes, compressed])
def test_a_nested_cell_that_only_declares_a_huge_size(tmp_path, pack):
    content, shape = nested_matlab_file(), struct.pack("4I", 5, 8, 1, 3)
    (tmp_path / "x.mat").write_bytes(pack(content))
    assert read(tmp_path / "x.mat", views="X").matrices["X"].shape == (7, 2)
    (tmp_path / "x.mat").write_bytes(pack(content.replace(shape, struct.pack("4I", 5, 8, 1, 10**9))))
    with pytest.raises(InputError, match=r"x\.mat unpacks to"):
        read(tmp_path / "x.mat")


@pytest.mark.parametrize("pack", [bytes, compressed])
def test_no_wrong_word_in_a_matlab_file_ends_the_process(tmp_path, pack):
    content, refused = nested_matlab_file(), 0
    word = 0x806  # "complex double"
    for at in range(128, len(content), 12):
        (tmp_path / "x.mat").write_bytes(pack(content[:at] + struct.pack("I", word) + content[at + 4 :]))
        try:
            read(tmp_path / "x.mat", views="X")
        except InputError:
            refused += 1
    assert refused > 12


def test_a_compressed_variable_that_is_cut_short_does_not_borrow_from_the_next(tmp_path):
    file = BytesIO()
    io.savemat(file, {"a": np.ones((7, 2)), "b": np.ones((7, 2))})
    content = file.getvalue()
    end = 136 + struct.unpack_from("I", content, 132)[0]
    packed = zlib.compress(content[128 : end - 16])
    (tmp_path / "x.mat").write_bytes(
        content[:128] + struct.pack("II", 15, len(packed)) + packed + content[end:]
    )
    with pytest.raises(InputError, match=r"x\.mat is damaged"):
        read(tmp_path / "x.mat")


def test_a_sparse_matrix_whose_last_pointer_was_zeroed(tmp_path):
    matrix = sparse.eye_array(7, format="csc")
    matrix.indptr[-1] = 0
    sparse.save_npz(tmp_path / "x.npz", matrix)
    with pytest.raises(InputError, match=r"x\.npz is damaged.*pointers"):
        read(tmp_path / "x.npz")


def test_a_table_that_cannot_fit_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**7)
    (tmp_path / "x.csv").write_text(("1," * 2999 + "2\n") * 3000)
    with pytest.raises(InputError, match=r"x.csv needs about 0.1 GB of memory"):
        read(tmp_path / "x.csv")


def test_one_long_text_in_many_cells(tmp_path, monkeypatch):
    notes = pd.Categorical(["x" * 30_000] * 20_000)
    pd.DataFrame({"x": np.arange(20_000), "note": notes}).to_parquet(tmp_path / "x.parquet")
    with pytest.raises(InputError, match=r"x\.parquet unpacks to"):
        read(tmp_path / "x.parquet")
    monkeypatch.setattr(limits, "free_memory", lambda: 10**8)
    book = openpyxl.Workbook()
    for _ in range(20_000):
        book.active.append([notes[0]])
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(InputError, match=r"x\.xlsx.* (needs about|unpacks to)"):
        read(tmp_path / "x.xlsx")


def test_a_column_with_the_other_decimal_mark_is_not_taken_for_text(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "id;a;b;c\nP1;0,5;1,25;0.25\nP2;1,5;2,25;4.5e-05\nP3;2,5;0,75;1.75\n"
    )
    with pytest.raises(InputError, match="others' decimal mark"):
        read(path)
