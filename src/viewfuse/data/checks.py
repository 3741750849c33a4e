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
