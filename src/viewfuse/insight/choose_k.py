"""Choosing the number of clusters.

Silhouette in a learned embedding alone picks far too many, because the embedding draws every neighbourhood
together. So it is one of four witnesses, and the other three look at the input.
"""

import numpy as np
from scipy import sparse

from viewfuse.clustering import Hierarchy, between, kmeans, membership

_FIRST_RANGE = (2, 20)
_MOST = 400
_RESOLUTION = 0.4  # of modularity. At the usual 1 it cuts up any large cloud
_CLEAN = 0.01  # the coupling under which clusters count as islands
_ROWS = 3000


def evidence(
    embedding: np.ndarray,
    joined: np.ndarray,
    graph: sparse.csr_array,
    k_range: tuple[int, int] | None,
    seed: int,
) -> dict[int, float]:
    """Return a score for each number of clusters that was tried; the highest is the best.

    Parameters
    ----------
    embedding, joined : ndarray
        The samples, in random order, in the embedding and in the joined views.
    graph : sparse matrix
        Their neighbour graph.
    k_range : (int, int) or None
        The numbers to try. With None the range doubles while the best is near its upper end.
    """
    n_samples = len(embedding)
    limit = min(k_range[1], n_samples) if k_range else int(np.clip(n_samples // 4, 2, _MOST))
    low, high = (min(k_range[0], limit), limit) if k_range else (_FIRST_RANGE[0], min(_FIRST_RANGE[1], limit))
    scores: dict[int, float] = {}

    def score(labels: np.ndarray, *, if_clean: bool = False) -> float:
        links = between(graph, labels) / graph.sum()
        volumes = links.sum(axis=1) + 1e-12
        coupling = np.triu(links / np.sqrt(np.outer(volumes, volumes)), 1).max()
        if if_clean and coupling > _CLEAN:
            return -np.inf
        modularity = links.trace() - _RESOLUTION * np.square(volumes).sum()
        silhouettes = [_silhouette(points[:_ROWS], labels[:_ROWS]) for points in (embedding, joined)]
        return float(modularity + np.mean(silhouettes) - coupling)

    def attempt(candidates: np.ndarray, hierarchy: Hierarchy) -> int:
        for k in set(candidates.tolist()) - scores.keys():
            cells = kmeans(embedding[: max(1500, 15 * k)], k, seed, 2 if k <= 20 else 1).predict(embedding)
            scores[k] = score(cells)
            if (islands := hierarchy.cut(k)).max() + 1 == k:
                scores[k] = max(scores[k], score(islands, if_clean=True))
        return max(sorted(scores), key=scores.__getitem__)

    while True:
        hierarchy = Hierarchy.of(embedding, graph, 3 * high, seed)
        start = max(scores, default=low)
        best = attempt(
            np.unique(np.geomspace(start, high, 8 if scores else 200).round().astype(int)), hierarchy
        )
        if high == limit or max(best / 0.75, hierarchy.n_islands) < high:
            break
        high = min(2 * high, limit)
    # Large numbers were tried in steps. Close in on the best, and try the number of islands.
    attempt(np.clip([hierarchy.n_islands], low, high), hierarchy)
    for step in (8, 4, 2, 1):
        if best > 4 * step:
            best = attempt(np.clip([best - step, best + step], low, high), hierarchy)
    return dict(sorted(scores.items()))


def _silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean silhouette with distances to cluster means, which takes linear time."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return 0.0
    means = (membership(labels, len(sizes)).T @ points / sizes[:, None]).astype(np.float32)
    squares = (
        np.square(means).sum(axis=1) - 2 * points @ means.T + np.einsum("ij,ij->i", points, points)[:, None]
    )
    rows = np.arange(len(points))
    own = (
        np.sqrt(np.maximum(squares[rows, labels], 0)) * (sizes / np.maximum(sizes - 1, 1))[labels]
    )  # without itself
    squares[rows, labels] = np.inf
    other = np.sqrt(np.maximum(squares.min(axis=1), 0))
    return float(np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-12) * (sizes > 1)[labels]))
