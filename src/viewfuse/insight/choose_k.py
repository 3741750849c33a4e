"""Choosing the number of clusters.

Silhouette in a learned embedding alone picks far too many, because the embedding draws every neighbourhood
together. So it is one of four witnesses, and the other three look at the input.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from viewfuse.clustering import Hierarchy, between, kmeans, membership

_FIRST_RANGE = (2, 20)
_MOST = 400
_RESOLUTION = 0.4  # of modularity. At the usual 1 it cuts up any large cloud
_CLEAN = 0.01  # the coupling under which clusters are as good as islands
_NEAR_TIE = 0.03
_ROWS = 3000


def evidence(
    embedding: np.ndarray,
    joined: np.ndarray,
    graph: sparse.csr_array,
    k_range: tuple[int, int] | None,
    is_one_cloud: Callable[[np.ndarray], bool],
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
        The numbers to try. With None the range doubles while its upper end scores about as well as the best.
    is_one_cloud : callable
        Tells whether some rows show no groups.
    """
    n_samples = len(embedding)
    limit = min(k_range[1], n_samples) if k_range else int(np.clip(n_samples // 4, 2, _MOST))
    low, high = (min(k_range[0], limit), limit) if k_range else (_FIRST_RANGE[0], min(_FIRST_RANGE[1], limit))
    scores: dict[int, float] = {}
    partitions: dict[int, np.ndarray] = {}

    def score(labels: np.ndarray) -> tuple[float, float]:
        """Return the score, and the strongest tie between two clusters."""
        links = between(graph, labels) / graph.sum()
        volumes = links.sum(axis=1) + 1e-12
        coupling = np.triu(links / np.sqrt(np.outer(volumes, volumes)), 1).max()
        modularity = links.trace() - _RESOLUTION * np.square(volumes).sum()
        in_views, in_embedding = (_silhouette(x[:_ROWS], labels[:_ROWS]) for x in (joined, embedding))
        return float(modularity + 0.15 * in_views + 0.25 * in_embedding - 0.6 * coupling), coupling

    def attempt(numbers: np.ndarray, hierarchy: Hierarchy) -> int:
        """Score each k by the best of a few quick partitions, and return the best k so far."""
        for k in set(numbers.tolist()) - scores.keys():
            merged = hierarchy.cut(k)
            starts: list[int | np.ndarray] = [2 if k <= _FIRST_RANGE[1] else 1]
            if merged.max() + 1 == k:
                starts.append(membership(merged, k).T @ embedding / np.bincount(merged)[:, None])
            found = [
                kmeans(embedding[: max(1500, 15 * k)], k, seed, start).predict(embedding) for start in starts
            ]
            scored = [(score(labels)[0], labels) for labels in found]
            value, coupling = score(merged)
            if coupling < _CLEAN and merged.max() + 1 == k:
                scored.append((value, merged))
            scores[k], partitions[k] = max(scored, key=lambda pair: pair[0])
        return max(sorted(scores), key=scores.__getitem__)

    while True:
        hierarchy = Hierarchy.of(embedding, graph, 3 * high, seed)
        n_islands = int(hierarchy.islands.max()) + 1
        numbers = np.geomspace(max(scores, default=low), high, 8 if scores else 200)
        best = attempt(numbers.round().astype(int), hierarchy)
        at_edge = max(value for k, value in scores.items() if k >= 0.75 * high)
        if high == limit or (n_islands < high and at_edge < scores[best] - _NEAR_TIE):
            break
        high = min(2 * high, limit)
    for step in (8, 4, 2, 1):  # large numbers were tried in steps, so close in on the best
        if best > 10 * step:
            best = attempt(np.clip([best - step, best + step], low, high), hierarchy)

    # The score is glad to cut up a large flat group, and hardly notices a tiny one. So the graph's islands
    # win over cuts through single clouds, and where groups lie quite apart a finer partition wins a near tie.
    if low <= n_islands <= high:
        best = attempt(np.array([n_islands]), hierarchy)
    islands = (np.flatnonzero(hierarchy.islands == at) for at in np.argsort(-np.bincount(hierarchy.islands)))
    chosen = best
    if low <= n_islands < best and all(is_one_cloud(x) for x in islands if np.ptp(partitions[best][x])):
        chosen = n_islands
    elif _leaks(graph, partitions[best])[0] < _CLEAN / 5:
        tied = (k for k in scores if scores[k] > scores[best] - _NEAR_TIE)
        chosen = max(k for k in tied if k == best or _leaks(graph, partitions[k])[1] < 0.15)
    if chosen != best:
        scores[chosen] = scores[best] + _NEAR_TIE / 3
    return dict(sorted(scores.items()))


def _leaks(graph: sparse.csr_array, labels: np.ndarray) -> tuple[float, float]:
    """Return the share of all edges that leave their cluster, and the largest such share of one cluster."""
    links = between(graph, labels)
    return 1 - links.trace() / links.sum(), (1 - links.diagonal() / (links.sum(axis=1) + 1e-12)).max()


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
