"""Principal axes of a dense or sparse matrix, without centring it in memory."""

from typing import NamedTuple

import numpy as np

from viewfuse.data import Matrix

EVENNESS = 0.25  # the power to which each axis's signal is raised, to even them out
_EXACT_UP_TO = 300  # columns
_EXTRA_AXES = 14
_ROUNDS = 3


def principal_axes(matrix: Matrix, centre: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to ``n_axes`` unit axes of ``matrix - centre``, as columns, and the variance along each.

    Wide matrices take a few rounds of subspace iteration, from a start that does not depend on the rows. Axes
    without variance are left out, and each axis's largest entry is positive.
    """
    n_rows, n_columns = matrix.shape
    if n_columns <= _EXACT_UP_TO and isinstance(matrix, np.ndarray):
        basis: np.ndarray = np.eye(n_columns)
        covariance = matrix.T @ matrix / n_rows - np.outer(centre, centre)
    else:
        width = min(n_axes + _EXTRA_AXES, n_columns, n_rows)
        basis = np.random.default_rng(0).standard_normal((n_columns, width), dtype=np.float32)
        scores = matrix @ basis - centre @ basis
        for _ in range(_ROUNDS):
            basis = _orthonormal(matrix.T @ scores - np.outer(centre, scores.sum(0)))
            scores = matrix @ basis - centre @ basis
        covariance = scores.T @ scores / n_rows
    variances, rotation = np.linalg.eigh(covariance.astype(np.float64))
    keep = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:n_axes]
    axes = basis @ rotation[:, keep].astype(basis.dtype)
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(keep))])
    return axes.astype(np.float32), variances[keep]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of the columns' span. On tall matrices this is far quicker than QR."""
    exact = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(exact.T @ exact)
    keep = squares > 1e-12 * squares[-1]
    return (exact @ (rotation[:, keep] / np.sqrt(squares[keep]))).astype(np.float32)


class Spectrum(NamedTuple):
    """The variance along each principal axis, parted into signal and noise.

    Attributes
    ----------
    signal : ndarray
        What lies above `noise`.
    noise : float
        The most that white noise would give an axis.
    wanted : ndarray
        How much each axis should count.
    carried : ndarray
        The spread of new rows along each axis, against that of the rows that it was fitted to.
    """

    signal: np.ndarray
    noise: float
    wanted: np.ndarray
    carried: np.ndarray


def spectrum(variances: np.ndarray, shape: tuple[int, int], most_noise: float, *, even: bool) -> Spectrum:
    """Take the last axes for noise, of a variance up to ``most_noise``, and part the signal from it.

    Unless the signal is made ``even``, the one or two strongest axes hide the rest.
    """
    rank, longer = sorted((max(1, shape[0] - 1), shape[1]))
    # The variances of white noise follow the Marchenko–Pastur law.
    root = np.sqrt(rank / longer)
    grid = np.linspace((1 + root) ** 2, (1 - root) ** 2, 202)[1:-1]
    mass = np.cumsum(np.sqrt(((1 + root) ** 2 - grid) * (grid - (1 - root) ** 2)) / grid)
    last = len(variances) - 1 - len(variances) // 10
    level = variances[last] / np.interp((last + 0.5) / rank, mass / mass[-1], grid)
    noise = float(grid[0] * min(level, most_noise * longer / shape[0]))
    signal = np.maximum(variances - noise, 0)
    shares = signal**EVENNESS if even else signal
    wanted = shares * (signal.sum() / (shares.sum() or 1)) + np.minimum(variances, noise)
    # The spiked covariance model (Lee, Zou and Wright 2010), in units of a column's noise.
    ratio, seen = shape[1] / shape[0], variances / (noise / grid[0] * shape[0] / longer)
    middle = (seen + 1 - ratio) / 2
    spike = np.where(signal > 0, middle + np.sqrt(np.maximum(middle**2 - seen, 0)), 1)
    return Spectrum(signal, noise, wanted, np.maximum((spike - 1) / (spike + ratio - 1), seen**-0.5))
