"""Nearest neighbours, searched in blocks so that no samples × samples matrix is built."""

import numpy as np

from viewfuse.graph.kmeans import costs, kmeans, means
from viewfuse.prepare.columns import squared_lengths

EXACT_UP_TO = 4000  # points. Among more, each looks only in its own region, of about a tenth as many
_BLOCK_CELLS = 1 << 19  # distances held at once: few enough to stay in the processor's cache
_GROUP = 16


def cheapest(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each query, the ``k`` smallest dot products with the points, and those points' indices."""
    n_groups = -(-len(points) // _GROUP)
    step = max(128, _BLOCK_CELLS // len(points))
    products = np.full((min(step, len(queries)), n_groups * _GROUP), np.inf, np.float32)
    values, indices = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.intp)
    right = np.ascontiguousarray(points.T, np.float32)
    for start in range(0, len(queries), step):
        block = queries[start : start + step].astype(np.float32, copy=False)
        table = products[: len(block)]
        np.matmul(block, right, out=table[:, : len(points)])
        starts = np.arange(len(block))[:, None] * table.shape[1]
        if n_groups >= 4 * k:  # the k least values lie in the k groups with the least minima
            groups = table.reshape(-1, _GROUP, n_groups).min(axis=1).argpartition(k - 1)[:, :k] + starts
            places = (groups[:, None] + n_groups * np.arange(_GROUP)[:, None]).reshape(len(block), -1)
            places = np.take_along_axis(places, table.take(places).argpartition(k - 1)[:, :k], axis=1)
        else:
            places = table.argpartition(k - 1)[:, :k] + starts
        places = np.take_along_axis(places, table.take(places).argsort(), axis=1)
        values[start : start + step], indices[start : start + step] = table.take(places), places - starts
    return values, indices


def search(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and indices of each query's ``k`` nearest points, nearest first.

    Parameters
    ----------
    queries : ndarray of shape (n_queries, n_features)
    points : ndarray of shape (n_points, n_features)
    """
    left = np.column_stack([queries, np.ones(len(queries), np.float32)])
    found, indices = cheapest(left, np.column_stack([-2 * points, squared_lengths(points)]), k)
    return np.maximum(found + squared_lengths(queries)[:, None], 0), indices


def nearest(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and indices, each of shape (n_points, k), of each point's nearest others.

    Above `EXACT_UP_TO` points the search is approximate.
    """
    is_small = len(points) <= max(EXACT_UP_TO, 20 * k)
    distances, indices = search(points, points, k + 1) if is_small else _by_region(points, k + 1)
    is_self = indices == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # among more than k copies, a point may not find itself
    return distances[~is_self].reshape(-1, k), indices[~is_self].reshape(-1, k)


def _by_region(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Search each k-means cell's points among those for which that cell is least worse than their own."""
    rng = np.random.default_rng(0)
    some = points[rng.permutation(len(points))[: max(EXACT_UP_TO, len(points) // 10)]]
    regret = costs(points, means(some, kmeans(some, 10 * len(points) // EXACT_UP_TO, rng, 3)))
    cells = regret.argmin(axis=1)
    regret -= regret.min(axis=1, keepdims=True)
    distances, indices = np.empty((len(points), k), np.float32), np.empty((len(points), k), np.intp)
    for cell in np.unique(cells):
        own = np.flatnonzero(cells == cell)
        around = regret[:, cell].argpartition(size := min(len(own) + EXACT_UP_TO // 3 + k, len(points) - 1))
        around = around[: size + 1]
        distances[own], found = search(points[own], points[around], k)
        indices[own] = around[found]
    return distances, indices
