"""Column and row arithmetic that is the same for dense and sparse matrices."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from viewfuse.data import Matrix


def values(matrix: Matrix) -> np.ndarray:
    """Return the stored values: all of a dense matrix, the non-zero ones of a sparse one."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def apply(function: Callable[[np.ndarray], np.ndarray], matrix: Matrix) -> Matrix:
    """Apply a function that maps 0 to 0 to every cell."""
    if isinstance(matrix, np.ndarray):
        return function(matrix)
    return sparse.csr_array((function(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)


def by_column(matrix: Matrix, per_column: np.ndarray) -> np.ndarray:
    """Line up a number per column with the stored values."""
    return per_column if isinstance(matrix, np.ndarray) else per_column[matrix.indices]


def by_row(matrix: Matrix, per_row: np.ndarray) -> np.ndarray:
    """Line up a number per row with the stored values."""
    return per_row[:, None] if isinstance(matrix, np.ndarray) else np.repeat(per_row, np.diff(matrix.indptr))


def divide_rows(matrix: Matrix, divisors: np.ndarray) -> Matrix:
    """Divide each row by its divisor, leaving alone those whose divisor is not positive."""
    return apply(lambda x: x / by_row(matrix, np.where(divisors > 0, divisors, 1)), matrix)


def squared_lengths(matrix: Matrix) -> np.ndarray:
    """Return each row's squared length."""
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return apply(np.square, matrix).sum(axis=1)


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each row to unit length. Rows of zeros stay."""
    return divide_rows(matrix, np.sqrt(squared_lengths(matrix)))


def means(matrix: Matrix) -> np.ndarray:
    """Return each column's mean over the cells that are not NaN, or 0 if all are."""
    totals, counts = matrix.sum(axis=0, dtype=np.float64), matrix.shape[0]
    if np.isnan(totals).any():
        totals = apply(np.nan_to_num, matrix).sum(axis=0, dtype=np.float64)
        counts = counts - apply(np.isnan, matrix).sum(axis=0)
    return totals / np.maximum(counts, 1)


def filled(matrix: Matrix, fill: np.ndarray) -> Matrix:
    """Replace NaN by its column's value of ``fill``."""
    gaps = np.isnan(values(matrix))
    if not gaps.any():
        return matrix
    return apply(lambda x: np.where(gaps, by_column(matrix, fill.astype(x.dtype)), x), matrix)


def varying(matrix: Matrix) -> np.ndarray:
    """Return the columns whose values differ by more than rounding."""
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    if sparse.issparse(matrix):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    rounding = max(1e-12, 2 * np.finfo(matrix.dtype).eps)
    return np.flatnonzero(high - low > rounding * np.maximum(np.abs(low), np.abs(high)))


def zero_share(matrix: Matrix) -> float:
    """Return the share of cells that are zero."""
    return 1 - np.count_nonzero(values(matrix) != 0) / max(1, matrix.shape[0] * matrix.shape[1])


def as_floats(matrix: Matrix, *, keep_sparse: bool) -> Matrix:
    """Return the matrix in floating point, stored sparse or dense as asked."""
    if keep_sparse and isinstance(matrix, np.ndarray):
        rows, columns = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])  # far quicker than scipy's
        starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
        matrix = sparse.csr_array((matrix[rows, columns], columns, starts), shape=matrix.shape)
    matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
    if keep_sparse:
        return matrix
    return np.asarray(matrix) if isinstance(matrix, np.ndarray) else matrix.toarray()


def take(matrix: Matrix, columns: np.ndarray) -> Matrix:
    """Return these columns, which are in order, without a copy if they are all of them."""
    if len(columns) == matrix.shape[1]:
        return matrix
    return matrix.take(columns, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, columns]


def totals(matrix: Matrix) -> np.ndarray:
    """Return each row's sum over the cells that are not NaN."""
    found = matrix.sum(axis=1)
    return apply(np.nan_to_num, matrix).sum(axis=1) if np.isnan(found).any() else found


def has_values(matrix: Matrix) -> np.ndarray:
    """Return which rows have a cell that is neither zero nor NaN."""
    if isinstance(matrix, np.ndarray):
        found = np.abs(matrix[:, 0].astype(float)) > 0  # which settles most rows of most views
        rest = matrix[~found]
        found[~found] = ((rest > 0) | (rest < 0)).any(axis=1)
        return found
    return apply(lambda x: np.abs(x) > 0, matrix).sum(axis=1) > 0
