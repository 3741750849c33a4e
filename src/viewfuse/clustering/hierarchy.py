"""Clusters built from the bottom up on the neighbour graph, which finds groups of any size and shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from viewfuse.clustering.kmeans import between, kmeans

_SMALLEST_PIECE = 4
_MOST_PIECES = 3000


@dataclass(frozen=True)
class Hierarchy:
    """Small pieces of the samples, and the order in which average linkage on the graph joins them.

    ``islands`` numbers the graph's connected components.
    """

    pieces: np.ndarray
    merges: list[tuple[int, int]]
    islands: np.ndarray

    @classmethod
    def of(cls, embedding: np.ndarray, graph: sparse.csr_array, n_cells: int, seed: int) -> Self:
        """Start from the connected parts of ``n_cells`` k-means cells of the embedding."""
        n_cells = min(n_cells, len(embedding))
        cells = kmeans(embedding[: max(1000, 10 * n_cells)], n_cells, seed, 1).predict(embedding)
        edges = graph.tocoo()
        same = cells[edges.row] == cells[edges.col]
        within = sparse.csr_array((edges.data[same], (edges.row[same], edges.col[same])), graph.shape)
        parts, islands = (connected_components(g, directed=False)[1] for g in (within, graph))
        # Crumbs stay with the largest part of their cell, unless they lie on another island.
        sizes = np.bincount(parts)
        homes = np.unique(cells * (islands.max() + 1) + islands, return_inverse=True)[1]
        by_size = np.argsort(sizes[parts], kind="stable")
        largest = np.zeros(homes.max() + 1, int)
        largest[homes[by_size]] = parts[by_size]
        pieces = np.where(sizes[parts] < _SMALLEST_PIECE, largest[homes], parts)
        pieces = np.unique(pieces, return_inverse=True)[1]
        if pieces.max() >= _MOST_PIECES:
            pieces = np.unique(cells, return_inverse=True)[1]
        return cls(pieces, _average_linkage(between(graph, pieces), np.bincount(pieces)), islands)

    def cut(self, k: int) -> np.ndarray:
        """Return labels for ``k`` clusters, or for all the pieces if they are fewer."""
        owner = np.arange(len(self.merges) + 1)
        for kept, joined in reversed(self.merges[: max(0, len(owner) - k)]):
            owner[joined] = owner[kept]
        return np.unique(owner, return_inverse=True)[1][self.pieces]


def prefer_islands(
    labels: np.ndarray,
    embedding: np.ndarray,
    graph: sparse.csr_array,
    is_one_cloud: Callable[[np.ndarray], bool],
    seed: int,
) -> np.ndarray:
    """Return the hierarchy's clusters in place of ``labels`` if those cut through a cloud and it need not.

    It must cut under a quarter of the edges. That alone would also favour one giant cluster and some loose
    crumbs, so the samples that it puts back together must show no groups: ``is_one_cloud(rows)``.
    """
    k = labels.max() + 1
    edges = graph.tocoo()
    is_cut = labels[edges.row] != labels[edges.col]
    if not is_cut.any():
        return labels
    other = Hierarchy.of(embedding, graph, max(40, 2 * k), seed).cut(k)
    if (
        other.max() + 1 < k
        or 4 * edges.data[other[edges.row] != other[edges.col]].sum() > edges.data[is_cut].sum()
    ):
        return labels
    most_mended = np.bincount(other[edges.row[is_cut]]).argmax()
    return other if is_one_cloud(np.flatnonzero(other == most_mended)) else labels


def _average_linkage(links: np.ndarray, sizes: np.ndarray) -> list[tuple[int, int]]:
    # The constant decides among pieces without any link: the smallest go first.
    links, sizes = links.astype(float), sizes.astype(float)
    density = (links + 1e-6) / np.outer(sizes, sizes)
    np.fill_diagonal(density, -1)
    merges = []
    for _ in range(len(sizes) - 1):
        kept, joined = divmod(int(density.argmax()), len(sizes))
        merges.append((kept, joined))
        links[kept] = links[:, kept] = links[kept] + links[joined]
        sizes[kept] += sizes[joined]
        row = np.where(density[kept] < 0, -1, (links[kept] + 1e-6) / (sizes[kept] * sizes))
        density[kept] = density[:, kept] = row
        density[joined] = density[:, joined] = -1
    return merges
