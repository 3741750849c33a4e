"""An embedding's neighbour graph in scanpy's form: distances, and UMAP's fuzzy connectivities."""

import numpy as np
from scipy import sparse

from viewfuse.graph import nearest, search

N_NEIGHBORS = 15  # scanpy's default, which counts the sample itself
_EXACT_UP_TO = 20_000
_REGION_SIZE, _REGIONS_PER_SAMPLE = 500, 12


def neighbor_graph(embedding: np.ndarray, placed: np.ndarray) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Return distances and connectivities, of shape (n_samples, n_samples), among the ``placed`` rows."""
    rows, shape = np.flatnonzero(placed), (len(embedding), len(embedding))
    k = min(N_NEIGHBORS, len(rows)) - 1
    if k < 1:
        return sparse.csr_matrix(shape, dtype=np.float32), sparse.csr_matrix(shape, dtype=np.float32)
    squared, neighbors = (nearest if len(rows) <= _EXACT_UP_TO else _nearest_by_region)(embedding[rows], k)
    distances = np.sqrt(squared)
    edges = rows.repeat(k), rows[neighbors.ravel()]
    directed = sparse.csr_matrix((_memberships(distances).ravel(), edges), shape)
    either = directed + directed.T - directed.multiply(directed.T)
    return sparse.csr_matrix((distances.ravel(), edges), shape), either.tocsr()


def _memberships(distances: np.ndarray) -> np.ndarray:
    """Weigh each row's neighbours as UMAP does: the nearest gets 1, and all together log2 of their number."""
    first = np.where(distances > 0, distances, np.inf).min(axis=1, keepdims=True)
    beyond = np.maximum(distances - first, 0)
    target = np.log2(distances.shape[1] + 1)
    scale = distances.mean(axis=1, keepdims=True) + np.float32(1e-30)
    low, high = 1e-3 * scale, 1e3 * scale
    for _ in range(16):
        scale = np.sqrt(low) * np.sqrt(high)
        too_wide = np.exp(-beyond / scale).sum(axis=1, keepdims=True) > target
        low, high = np.where(too_wide, low, scale), np.where(too_wide, scale, high)
    return np.exp(-beyond / scale)


def _nearest_by_region(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Approximate `nearest`: search the samples nearest to an anchor among all that lie close to it."""
    anchors = points[np.random.default_rng(0).permutation(len(points))[: len(points) // _REGION_SIZE]]
    close = search(points, anchors, _REGIONS_PER_SAMPLE)[1]
    starts = np.arange(len(points) + 1) * _REGIONS_PER_SAMPLE
    by_anchor = sparse.csr_array((np.ones(close.size, bool), close.ravel(), starts)).tocsc()
    reserve = search(anchors, points, k + 1)[1]  # for an anchor that lies alone
    squared, neighbors = np.empty((len(points), k), np.float32), np.empty((len(points), k), np.intp)
    for anchor in np.unique(close[:, 0]):
        around = by_anchor.indices[by_anchor.indptr[anchor] : by_anchor.indptr[anchor + 1]]
        own, around = around[close[around, 0] == anchor], np.union1d(around, reserve[anchor])
        found, at = search(points[own] - anchors[anchor], points[around] - anchors[anchor], k + 1)
        others = np.argsort(around[at] == own[:, None], axis=1, kind="stable")[:, :k]
        squared[own], neighbors[own] = (np.take_along_axis(x, others, 1) for x in (found, around[at]))
    return squared, neighbors
