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


NOISE_SHARE = 1
POWER = 0.25
EDGE = 1.0


def axis_variances(variances: np.ndarray, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how much each principal axis should count, and how much of its variance is signal.

    Noise is what white noise could give, if the last axis is nothing else. The signal above that is evened
    out among the axes, so that the one or two strongest do not hide the rest.
    """
    rank, longer = sorted((max(1, n_rows - 1), n_columns))
    # The variances of white noise follow the Marchenko–Pastur law.
    root = np.sqrt(rank / longer)
    grid = np.linspace((1 + root) ** 2, (1 - root) ** 2, 202)[1:-1]
    mass = np.cumsum(np.sqrt(((1 + root) ** 2 - grid) * (grid - (1 - root) ** 2)) / grid)
    last = len(variances) - 1 - len(variances) // 10
    noise = EDGE * variances[last] * grid[0] / np.interp((last + 0.5) / rank, mass / mass[-1], grid)
    signal = np.maximum(variances - noise, 0)
    if len(variances) < 10:
        return variances, signal
    even = signal**POWER
    return even * (signal.sum() / (even.sum() or 1)) + NOISE_SHARE * np.minimum(variances, noise), signal
