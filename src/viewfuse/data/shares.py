"""How much a view of categories or dates counts beside the numbers.

A category cuts the samples cleanly whether or not it means anything, so at an equal weight it decides the
clusters alone. Each column therefore counts by the part of it that the other columns predict.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from viewfuse.data.checks import Matrix

LEAST_SHARE = 0.02  # enough to settle what the numbers leave open, and too little to split a group
_ROWS, _COLUMNS, _AXES = 1_000, 200, 20  # the most that are looked at
_MANY_COLUMNS = 20  # among so many, none decides alone


def share_of(encoded: np.ndarray, widths: Sequence[int], others: Iterable[Matrix]) -> float:
    """Return the sum of the adjusted R² of columns that are ``widths`` wide encoded, at most 1."""
    if len(widths) >= _MANY_COLUMNS:
        return 1.0
    rows = np.sort(np.random.default_rng(0).permutation(len(encoded))[:_ROWS])
    n_axes = int(np.clip(len(rows) // 20, 1, _AXES))
    blocks = np.split(_centred(encoded[rows]), np.cumsum(widths)[:-1], axis=1)
    measured = [_axes(_standard(matrix[rows]), n_axes) for matrix in others]
    total = 0.0
    for at, block in enumerate(blocks):
        rest = [other for position, other in enumerate(blocks) if position != at]
        predictors = [*measured, *([_axes(np.hstack(rest), n_axes)] if rest else [])]
        if predictors and block.any():
            basis = _axes(np.hstack(predictors), 2 * n_axes)
            explained = np.square(basis.T @ block).sum() / np.square(block).sum()
            total += 1 - (1 - explained) * (len(rows) - 1) / max(len(rows) - 1 - basis.shape[1], 1)
    return float(np.clip(total, LEAST_SHARE, 1))


def _centred(values: np.ndarray) -> np.ndarray:
    """Return columns about their means, with zeros for gaps."""
    known = np.isfinite(values)
    filled = np.where(known, values, 0).astype(float)
    return (filled - filled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known


def _standard(matrix: Matrix) -> np.ndarray:
    """Return the columns that vary most, with long tails drawn in, on one scale."""
    if not isinstance(matrix, np.ndarray):
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
        matrix = matrix[:, np.argsort(-counts, kind="stable")[: 5 * _COLUMNS]].toarray()
    values = _centred(np.arcsinh(matrix[:, :: max(1, matrix.shape[1] // (25 * _COLUMNS))], dtype=float))
    spreads = values.std(axis=0)
    kept = np.argsort(-spreads, kind="stable")[:_COLUMNS]
    return values[:, kept] / np.maximum(spreads[kept], 1e-12)


def _axes(values: np.ndarray, most: int) -> np.ndarray:
    """Return the leading principal components, each of unit length."""
    left, sizes, _ = np.linalg.svd(values, full_matrices=False)
    return left[:, :most][:, sizes[:most] > 1e-6 * max(sizes.max(initial=0), 1e-6)]
