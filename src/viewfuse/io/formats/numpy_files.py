"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse

from viewfuse.data.checks import checked_sparse
from viewfuse.data.limits import require_memory, require_unpackable
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.io.guard import damage_in
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.variables.roles import read_variables


def read(file: File, request: Request) -> Contents:
    with damage_in(file.path, "NumPy"):
        with file.path.open("rb") as stream:
            is_archive = stream.read(2) == b"PK"
        variables = _load_npz(file.path) if is_archive else _load_npy(file.path)
    return read_variables(file, variables, request, rows_first=True)


def _load_npy(path: Path) -> dict[str, Any]:
    """Return the file's one array, which stays on disk."""
    with path.open("rb") as stream:
        _declared_bytes(stream, str(path))
    return {path.stem: _flat(np.load(path, mmap_mode="r", allow_pickle=False))}


def _load_npz(path: Path) -> dict[str, Any]:
    """Return the arrays of an archive by name, or the one matrix that ``scipy.sparse.save_npz`` wrote."""
    size = 0
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        for member in members:
            with archive.open(member) as stream:
                size += _declared_bytes(stream, f"{path}: {quote(member.removesuffix('.npy'))}")
    require_unpackable(size, path.stat().st_size, str(path))
    require_memory(size, f"Reading {path}")
    if {"format.npy", "shape.npy", "data.npy"} <= set(members):
        return {path.stem: checked_sparse(sparse.load_npz(path), str(path))}
    with np.load(path, allow_pickle=False) as arrays:
        return {member.removesuffix(".npy"): _flat(arrays[member]) for member in members}


def _declared_bytes(stream: IO[bytes], what: str) -> int:
    old = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            f"{what} holds pickled Python objects, which could run code and so are never loaded. "
            "Save each view as its own array of numbers, and text with .astype(str)."
        )
    return math.prod(shape) * dtype.itemsize


def _flat(array: np.ndarray) -> np.ndarray:
    """Return a stack of images as a row of pixels for each."""
    return array.reshape(len(array), -1) if array.ndim > 2 and array.size else array
