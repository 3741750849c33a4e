"""The checks on a view's content. They read a matrix once, in blocks, and never change it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from viewfuse.data.limits import require_shape
from viewfuse.errors import InputError

Matrix: TypeAlias = np.ndarray | sparse.csr_array

_BLOCK_CELLS = 1 << 20


class Gaps(NamedTuple):
    """What a matrix holds besides finite numbers."""

    per_row: np.ndarray  # (n_samples,) count of NaN
    infinite: tuple[int, int] | None  # row and column of the first infinite value


def as_matrix(values: Any, what: str) -> Matrix:
    """Return ``values`` as a 2-D array or CSR array of real numbers, without a copy where it is one."""
    if not sparse.issparse(values):
        values = _as_array(values, what)
    if values.ndim != 2:
        advice = (
            "reshape(-1, 1) makes it one feature" if values.ndim < 2 else "reshape(len(x), -1) flattens it"
        )
        raise InputError(f"{what} has shape {values.shape}, but must be 2-D, samples × features: {advice}.")
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} holds values of type {values.dtype}. Give real numbers.")
    if 0 in values.shape:
        raise InputError(f"{what} is empty: {values.shape[0]} samples × {values.shape[1]} features.")
    require_shape(values.shape[0], values.shape[1], what)
    if not sparse.issparse(values):
        return values
    matrix = sparse.csr_array(values)
    if not matrix.has_canonical_format:  # scipy would later sort the caller's arrays in place
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _as_array(values: Any, what: str) -> np.ndarray:
    if isinstance(values, np.memmap):
        return values
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        return np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    try:
        array = np.asarray(values)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} is not a matrix of numbers: {error}") from error


def row_blocks(matrix: Matrix) -> Iterator[slice]:
    """Yield slices of rows that each cover about a million cells."""
    step = max(1, _BLOCK_CELLS // max(matrix.shape[1], 1))
    for start in range(0, matrix.shape[0], step):
        yield slice(start, start + step)


def as_slice(positions: np.ndarray) -> np.ndarray | slice:
    """Return consecutive positions as a slice, which indexes an array without copying it."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions


def count_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many values are not NaN in each row, and in each column."""
    per_row, per_column = (np.full(size, other) for size, other in (values.shape, values.shape[::-1]))
    for rows in row_blocks(values):
        if (gaps := np.isnan(values[rows])).any():
            per_row[rows] -= gaps.sum(axis=1)
            per_column -= gaps.sum(axis=0)
    return per_row, per_column


def checked_sparse(matrix: Any, source: str) -> Any:
    """Return a matrix from a file once its indices are known to lie inside it: scipy trusts them."""
    if sparse.issparse(matrix):
        require_shape(max(matrix.shape), min(matrix.shape), source)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # which that skips if the last pointer is 0
                raise ValueError("a sparse matrix's pointers are out of order")
    return matrix


def find_gaps(matrix: Matrix, present: np.ndarray) -> Gaps:
    """Count each row's NaN and find the first infinite value, in the rows that are ``present``."""
    per_row = np.zeros(matrix.shape[0], dtype=np.int32)
    if matrix.dtype.kind != "f":
        return Gaps(per_row, None)
    if not isinstance(matrix, np.ndarray):
        return _sparse_gaps(matrix, present)
    for rows in row_blocks(matrix):
        block = matrix[rows]
        if np.isfinite(block).all():
            continue
        if (infinite := np.isinf(block) & present[rows, None]).any():
            row, column = np.argwhere(infinite)[0]
            return Gaps(per_row, (rows.start + row, column))
        per_row[rows] = np.isnan(block).sum(axis=1)
    return Gaps(per_row, None)


def _sparse_gaps(matrix: sparse.csr_array, present: np.ndarray) -> Gaps:
    places = np.flatnonzero(~np.isfinite(matrix.data))
    rows = np.searchsorted(matrix.indptr, places, side="right") - 1
    infinite = np.flatnonzero(np.isinf(matrix.data[places]) & present[rows])
    first = (rows[infinite[0]], matrix.indices[places[infinite[0]]]) if len(infinite) else None
    return Gaps(np.bincount(rows, minlength=matrix.shape[0]), first)
