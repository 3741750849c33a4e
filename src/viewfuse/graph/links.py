"""The neighbour graph of samples that have several views, some of them missing."""

import numpy as np
from scipy import sparse

from viewfuse.graph.neighbors import cheapest
from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import squared_lengths

LOCAL = 5  # the neighbour whose distance is the local one
JUMP = 1.5  # a squared distance this many times the local ones leads out of a group
_MOST_DONORS = 4000


def completed(views: Prepared) -> np.ndarray:
    """Return the joined views. A missing one is borrowed from the sample most alike in the others.

    A mean of several donors would have less noise than real rows, and such rows would form their own group.
    """
    joined, present = views.joined, views.present
    if present.all():
        return joined
    squares = np.column_stack([squared_lengths(part) for part in views.split(joined)])
    usual = squares.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    # Their product is the distance over the borrower's views. A view that the donor lacks counts as far.
    borrowers = np.column_stack([joined, present.astype(np.float32)])
    donors = np.column_stack([-2 * joined, np.where(present, squares, usual).astype(np.float32)])
    joined = joined.copy()
    for part, has in zip(views.split(joined), present.T, strict=True):
        lenders = np.flatnonzero(has & (present.sum(axis=1) > 1))[:_MOST_DONORS]
        if len(lenders) and not has.all():
            part[~has] = part[lenders[cheapest(borrowers[~has], donors[lenders], 1)[1][:, 0]]]
    return joined


def affinities(distances: np.ndarray, found: np.ndarray) -> sparse.csr_array:
    """Return the graph in which a neighbour counts by its rank and by how many neighbours it shares.

    Where a group is too small to supply all of a sample's neighbours, the strangers get no link.
    """
    k = found.shape[1]
    weights = np.square(_shared(found) / np.float32(k + 1)) * np.linspace(1, 1 / k, k, dtype=np.float32)
    radii = distances[:, min((k - 1) // 2, LOCAL)]
    local = np.maximum(
        np.maximum(radii, np.quantile(radii, 0.9))[found], distances[:, [min(1, (k - 1) // 2)]]
    )
    return adjacency(found, weights * (distances <= JUMP * local))


def adjacency(lists: np.ndarray, weights: np.ndarray | None = None) -> sparse.csr_array:
    """Return the symmetric matrix that adds up the links in neighbour lists, each 1 unless weighted."""
    n_points, k = lists.shape
    data = np.ones(lists.size, np.float32) if weights is None else weights.astype(np.float32).ravel()
    links = sparse.csr_array((data, lists.flatten(), np.arange(n_points + 1) * k), (n_points, n_points))
    return links + links.T


def normalised(graph: sparse.csr_array) -> sparse.csr_array:
    """Return the graph with each link divided by the roots of the degrees at its ends."""
    scale = (graph.sum(axis=1) + np.float32(1e-12)) ** -0.5
    data = graph.data * np.repeat(scale, np.diff(graph.indptr)) * scale[graph.indices]
    return sparse.csr_array((data, graph.indices, graph.indptr), graph.shape)


def components(graph: sparse.csr_array) -> np.ndarray:
    """Return each node's connected component."""
    from scipy.sparse.csgraph import connected_components  # placing samples does without this import

    return connected_components(graph, directed=False)[1]


def between(graph: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Return the total weight of the links between each pair of clusters, and within each on the diagonal."""
    k = labels.max() + 1
    pairs = np.repeat(labels * k, np.diff(graph.indptr)) + labels[graph.indices]
    return np.bincount(pairs, graph.data, k * k).reshape(k, k)


def _shared(found: np.ndarray, block: int = 128) -> np.ndarray:
    """Count what each point's neighbourhood, itself included, has in common with each neighbour's."""
    n_points = len(found)
    circles = np.column_stack([np.arange(n_points), found])
    marks, counts = np.zeros(block * n_points, np.uint8), []
    for start in range(0, n_points, block):
        own = circles[start : start + block]
        offsets = np.arange(len(own))[:, None] * n_points
        marks[own + offsets] = 1
        counts.append(np.einsum("ijk->ij", marks.take(circles[own[:, 1:]] + offsets[:, :, None])))
        marks[own + offsets] = 0
    return np.vstack(counts)
