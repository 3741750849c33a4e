"""Exact t-SNE (van der Maaten and Hinton 2008) of a few thousand points.

openTSNE lays out 2,000 points a little faster, but its import pulls in much of scikit-learn and SciPy's
statistics: about half a second, or a fifth of a small ``viewfuse cluster`` run.
"""

import numpy as np
from scipy import sparse

from viewfuse.graph import adjacency, nearest

PERPLEXITY = 15
_EXAGGERATION, _EARLY_STEPS, _STEPS = 12, 50, 150
_MOMENTUM = 0.8


def tsne(points: np.ndarray) -> np.ndarray:
    """Return places of shape (n_points, 2), starting from the principal components."""
    n = len(points)
    if n < 4:  # too few for a perplexity of 1
        return np.eye(3, 2)[:n]
    # A trace of noise parts equal points, which would otherwise be drawn as one.
    centred = np.pad(points - points.mean(axis=0), ((0, 0), (0, 1)))
    noise = np.random.default_rng(0).normal(0, 1e-3, centred.shape)
    points = (centred / (centred.std() or 1) + noise).astype(np.float32)
    affinities = _affinities(points, min(PERPLEXITY, (n - 1) // 3))
    links = np.repeat(np.arange(n) * n, np.diff(affinities.indptr)) + affinities.indices

    y = points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1]
    y *= 1e-4 / y[:, 0].std()
    velocity, gains, attraction = np.zeros_like(y), np.ones_like(y), affinities.copy()
    ones, kernel = np.ones((n, 1), np.float32), np.empty((n, n), np.float32)
    for step in range(_STEPS):
        squares, padded = np.square(y).sum(axis=1, keepdims=True), np.hstack([y, ones])
        np.matmul(np.hstack([-2 * y, squares + 1, ones]), np.hstack([padded, squares]).T, out=kernel)
        np.reciprocal(kernel, out=kernel)  # 1 / (1 + squared distance)
        np.fill_diagonal(kernel, 0)
        attraction.data = affinities.data * kernel.take(links)
        total = (kernel @ ones).sum() * (_EXAGGERATION if step < _EARLY_STEPS else 1)
        forces = attraction @ padded - np.square(kernel, out=kernel) @ padded / total
        gradient = forces[:, 2:] * y - forces[:, :2]
        gains = np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8).clip(0.01)
        velocity = _MOMENTUM * velocity - n * gains * gradient
        y += velocity
    return y


def _affinities(points: np.ndarray, perplexity: int) -> sparse.csr_array:
    """Weigh each point's neighbours by a Gaussian of that perplexity, which bisection finds."""
    n, (distances, neighbors) = len(points), nearest(points, 3 * perplexity)
    distances = distances - distances.min(axis=1, keepdims=True)
    distances /= distances.mean(axis=1, keepdims=True) + 1e-20
    low, high = np.full((n, 1), 1e-6), np.full((n, 1), 1e6)
    for _ in range(16):
        precision = np.sqrt(low * high)
        weights = np.exp(-precision * distances)
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + precision * (distances * weights).sum(axis=1, keepdims=True) / total
        too_wide = entropy > np.log(perplexity)
        low, high = np.where(too_wide, precision, low), np.where(too_wide, high, precision)
    return adjacency(neighbors, weights / total / (2 * n))
