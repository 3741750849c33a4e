"""MATLAB files, as variables: arrays, sparse matrices, and lists for cell arrays."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
from scipy import io, sparse

from viewfuse.data.checks import checked_sparse
from viewfuse.data.limits import require_unpackable
from viewfuse.io.guard import guarded, require_readable
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.variables.roles import read_variables

_HEADER = 128
_VARIABLES = (14, 15)  # the types of a plain and of a compressed array


def read(file: File, request: Request) -> Contents:
    variables, n_stray = guarded("MATLAB", _load, file.path)
    contents = read_variables(file, variables, request, rows_first=False)
    if n_stray:
        contents.notices.append(f"{file}: ignored {n_stray:,} stray bytes after its variables.")
    return contents


def _load(path: Path) -> tuple[dict[str, Any], int]:
    """Return a file's variables, with a struct's as ``struct.field``, and how many stray bytes follow."""
    size = end = path.stat().st_size
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            require_readable(file, path)
            found = {name: _from_hdf5(node, path) for name, node in file.items() if not name.startswith("#")}
    else:
        with path.open("rb") as stored:
            end = _end_of_variables(stored, size) if io.matlab.matfile_version(stored)[0] == 1 else size
            stored.seek(0)
            loaded = io.loadmat(stored if end == size else BytesIO(stored.read(end)))
        found = {
            name: _from_scipy(value, path) for name, value in loaded.items() if not name.startswith("__")
        }
    variables = dict(_flattened(found))
    arrays = (array for it in variables.values() for array in (it if isinstance(it, list) else [it]))
    require_unpackable(sum(getattr(array, "nbytes", 0) for array in arrays), size, str(path))
    return variables, size - end


def _end_of_variables(stored: BinaryIO, size: int) -> int:
    """Return where the last variable of a file of format 5 ends. Each starts with its type and its length."""
    stored.seek(_HEADER - 2)
    tag, end = struct.Struct("<II" if stored.read(2) == b"IM" else ">II"), _HEADER
    while end + tag.size <= size:
        stored.seek(end)
        kind, length = tag.unpack(stored.read(tag.size))
        if kind not in _VARIABLES:
            break
        end += tag.size + length
    return size if end == _HEADER else min(end, size)


def _flattened(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def _cell(items: list[Any]) -> Any:
    """Return a cell array as a list, or as a vector if it holds one name or number for each sample."""
    if len(items) == 1 and isinstance(items[0], list):
        return items[0]
    if len(items) > 1 and all(isinstance(item, np.ndarray) and item.size <= 1 for item in items):
        return np.array([item.item() if item.size else None for item in items], dtype=object)
    return items


def _from_scipy(value: Any, path: Path) -> Any:
    if sparse.issparse(value):
        return checked_sparse(value, str(path))
    if type(value) is not np.ndarray:  # a function, table or other object
        return None
    if value.dtype.names:
        fields = {
            name: [_from_scipy(item, path) for item in value[name].ravel("F")] for name in value.dtype.names
        }
        return {name: items[0] if len(items) == 1 else _cell(items) for name, items in fields.items()}
    if value.dtype == object:
        return _cell([_from_scipy(item, path) for item in value.ravel("F")])
    return np.char.strip(value) if value.dtype.kind == "U" else value


def _from_hdf5(node: Any, path: Path) -> Any:
    kind = node.attrs.get("MATLAB_class", b"")
    kind = kind.decode() if isinstance(kind, bytes) else kind
    if "MATLAB_sparse" in node.attrs:
        pointers = node["jc"][()].ravel().astype(np.int64)
        data, rows = (node[part][()].ravel() if part in node else np.empty(0) for part in ("data", "ir"))
        shape = (int(node.attrs["MATLAB_sparse"]), len(pointers) - 1)
        return checked_sparse(
            sparse.csc_array((data, rows.astype(np.int64), pointers), shape=shape), str(path)
        )
    if isinstance(node, h5py.Group):
        return {name: _from_hdf5(child, path) for name, child in node.items()}
    if "MATLAB_object_decode" in node.attrs:
        return None
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    stored = node[()]  # with its axes reversed, since MATLAB's arrays are column-major
    if h5py.check_ref_dtype(node.dtype):
        items = [node.file[reference] for reference in stored.ravel()]
        read = {item: _from_hdf5(item, path) for item in set(items)}  # once each, however often it is listed
        return _cell([read[item] for item in items])
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le").strip() for row in stored.T])
    return np.asarray(stored).T
