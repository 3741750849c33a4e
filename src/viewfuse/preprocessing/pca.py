"""Principal axes of a dense or sparse matrix, without centring it in memory."""

import numpy as np
from scipy import linalg

from viewfuse.data import Matrix

_EXACT_UP_TO = 300  # columns
_EXTRA_AXES = 14
_ROUNDS = 3


def principal_axes(matrix: Matrix, centre: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``n_axes`` unit axes of ``matrix - centre``, as columns, and the variance along each.

    Wide matrices take a few rounds of subspace iteration from a fixed start. Axes without variance are
    left out, and each axis's largest entry is positive.
    """
    n_rows, n_columns = matrix.shape
    if n_columns <= _EXACT_UP_TO and isinstance(matrix, np.ndarray):
        basis = np.eye(n_columns)
        covariance = matrix.T @ matrix / n_rows - np.outer(centre, centre)
    else:
        width = min(n_axes + _EXTRA_AXES, n_columns, n_rows)
        scores = np.random.default_rng(0).standard_normal((n_rows, width), dtype=np.float32)
        for _ in range(_ROUNDS):
            basis = _orthonormal(matrix.T @ scores - np.outer(centre, scores.sum(0)))
            scores = matrix @ basis - centre @ basis
        covariance = scores.T @ scores / n_rows
    variances, rotation = linalg.eigh(covariance.astype(np.float64), driver="evd")
    keep = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:n_axes]
    axes = basis @ rotation[:, keep].astype(basis.dtype)
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(keep))])
    return axes.astype(np.float32), variances[keep]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the columns' span. On tall matrices this is far quicker than QR."""
    exact = columns.astype(np.float64)
    squares, rotation = linalg.eigh(exact.T @ exact, driver="evd")
    keep = squares > 1e-12 * squares[-1]
    return (exact @ (rotation[:, keep] / np.sqrt(squares[keep]))).astype(np.float32)
