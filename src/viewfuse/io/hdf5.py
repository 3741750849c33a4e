"""What the HDF5 formats share: a check of the file before anything is read from it."""

from pathlib import Path
from typing import Any

import h5py
from scipy import sparse

from viewfuse.data.limits import require_memory, require_shape, require_unpackable
from viewfuse.data.wording import quote
from viewfuse.errors import InputError


def require_readable(node: h5py.Group | h5py.Dataset, path: Path) -> None:
    """Refuse a part of a file that is too large to read, or whose data lies in other files."""
    datasets = [node] if isinstance(node, h5py.Dataset) else []
    if isinstance(node, h5py.Group):
        node.visititems(lambda _, item: datasets.append(item) if isinstance(item, h5py.Dataset) else None)
    for dataset in datasets:
        if dataset.external or dataset.is_virtual:
            raise InputError(
                f"{path} keeps {quote(dataset.name)} in another file. Save it as one whole file."
            )
    size = sum((dataset.size or 0) * dataset.dtype.itemsize for dataset in datasets)
    require_unpackable(size, path.stat().st_size, str(path))
    require_memory(size, f"Reading {path}")


def checked_sparse(matrix: Any, source: str) -> Any:
    """Return a matrix from a file once its indices are known to lie inside it: scipy trusts them."""
    if sparse.issparse(matrix):
        require_shape(max(matrix.shape), min(matrix.shape), source)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # which that skips if the last pointer is 0
                raise ValueError("a sparse matrix's pointers are out of order")
    return matrix
