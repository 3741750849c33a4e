"""A quick two-dimensional map of an embedding: t-SNE of some landmarks, with the rest placed among them."""

import numpy as np
from scipy import sparse
from sklearn.neighbors import KDTree, NearestNeighbors

MOST_SHOWN = 5000
_NEIGHBORS = 15


def sample_map(embedding: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose the samples to show and place them. The labels decide who is shown, never where.

    Parameters
    ----------
    embedding : ndarray of shape (n_samples, n_dimensions)
    labels : ndarray of shape (n_samples,)
        Clusters from 0. Samples with -1 are not shown.

    Returns
    -------
    rows : ndarray of shape (n_shown,)
        About `MOST_SHOWN` at most, in order, with at least 30 of each cluster that has so many.
    positions : ndarray of shape (n_shown, 2)
    """
    rng = np.random.default_rng(0)
    rows = _draw(labels, MOST_SHOWN, 30, rng)
    points = embedding[rows].astype(np.float64)
    landmarks = _draw(labels[rows], 800, int(np.clip(1500 // (labels.max() + 1), 1, 10)), rng)
    search = NearestNeighbors(algorithm="brute").fit(points[landmarks])
    distances, neighbors = search.kneighbors(n_neighbors=min(_NEIGHBORS, len(landmarks) - 1))
    anchors = _tsne(_affinities(distances), neighbors, _first_guess(points[landmarks], rng))
    positions = _place(anchors, *search.kneighbors(points, min(5, len(landmarks))))
    positions[landmarks] = anchors
    return rows, _nudge(positions, rng).astype(np.float32)


def _draw(labels: np.ndarray, budget: int, least: int, rng: np.random.Generator) -> np.ndarray:
    """Draw about ``budget`` rows, each cluster in proportion but with at least ``least``."""
    rows = rng.permutation(np.flatnonzero(labels >= 0))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    sizes = np.bincount(labels[rows])
    quota = np.maximum(np.ceil(sizes * budget / len(rows)), least)
    place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(rows[place < np.repeat(quota, sizes)])


def _affinities(distances: np.ndarray) -> np.ndarray:
    """Weigh each row's neighbours by a Gaussian as wide as the distance to its fifth."""
    weights = np.exp(-((distances / (distances[:, :5][:, -1:] + 1e-9)) ** 2))
    return weights / weights.sum(axis=1, keepdims=True)


def _first_guess(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Start from the principal components, which keep the large-scale arrangement."""
    left, scale, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    guess = left[:, :2] * scale[:2]
    return guess / (guess.std() + 1e-12) * 0.1 + rng.normal(scale=1e-3, size=(len(points), 2))


def _tsne(weights: np.ndarray, neighbors: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Descend the t-SNE gradient (van der Maaten and Hinton 2008).

    On under a thousand points, exact repulsion by two matrix products is several times quicker than
    scikit-learn's Barnes-Hut tree, which would cost as much as training the model.
    """
    n, k = neighbors.shape
    graph = sparse.csr_array((weights.ravel() / 2, neighbors.ravel(), np.arange(n + 1) * k), (n, n))
    graph = (graph + graph.T).astype(np.float32)
    heads, affinity = np.repeat(np.arange(n), np.diff(graph.indptr)), graph.data.copy()
    y, velocity = start.astype(np.float32), np.zeros((n, 2), np.float32)
    ones, kernel = np.ones((n, 1), np.float32), np.empty((n, n), np.float32)
    for step in range(300):
        exaggeration = 4.0 if step < 75 else 1.3
        squares = (y**2).sum(axis=1, keepdims=True)
        np.matmul(np.hstack([-2 * y, squares + 1, ones]), np.hstack([y, ones, squares]).T, out=kernel)
        np.reciprocal(kernel, out=kernel)
        graph.data = affinity * kernel[heads, graph.indices]
        scale = n / ((kernel @ ones).sum() - n)
        padded = np.hstack([y, ones])
        forces = exaggeration * (graph @ padded) - scale * (np.square(kernel, out=kernel) @ padded)
        velocity = 0.85 * velocity + (forces[:, :2] - forces[:, 2:] * y) / exaggeration
        y = y + velocity
    return y


def _place(anchors: np.ndarray, distances: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Put each point among its nearest landmarks, and not in the empty space between two islands."""
    around = anchors[neighbors]
    weights = 1 / (distances + 1e-9) ** 2 / (1 + ((around - around[:, :1]) ** 2).sum(axis=2) / 9)
    return (weights[..., None] * around).sum(axis=1) / weights.sum(axis=1, keepdims=True)


def _nudge(positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spread each pile of points over a small disc. A tight group would otherwise look like one sample."""
    cell = max(np.ptp(positions, axis=0).max(), 1) / 100
    others = KDTree(positions).query_radius(positions, cell / 2, count_only=True) - 1
    radius = cell * np.minimum(0.25 * np.sqrt(others), 2) * np.sqrt(rng.random(len(positions)))
    angle = rng.uniform(0, 2 * np.pi, len(positions))
    return positions + radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
