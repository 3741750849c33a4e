"""Agglomerative clustering of small pieces of the samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewfuse.graph import between
from viewfuse.graph.kmeans import means, renumbered
from viewfuse.prepare.columns import squared_lengths

SIZE, DISTANCE = 1.75, 1.5  # their powers in the cost of joining two clusters. In Ward's cost both are 1


@dataclass(frozen=True)
class Tree:
    """The order in which pieces join. Each attribute has a row for 1, 2, ... clusters.

    The next two to join are those with the densest links between them, per unit of a cost like Ward's, in
    which their distance is measured against their own spread. Links alone would spend clusters on loose
    crumbs, and that cost alone would cut up large groups.

    Attributes
    ----------
    cuts : ndarray of shape (n_pieces, n_pieces)
        Each piece's cluster, named by one of its pieces.
    within : ndarray of shape (n_pieces,)
        The share of the embedding's variance that lies within the clusters.
    mean_leak, most_leak : ndarray of shape (n_pieces,)
        The share of a cluster's links that leave it (its conductance): the mean, and the largest.
    """

    cuts: np.ndarray
    within: np.ndarray
    mean_leak: np.ndarray
    most_leak: np.ndarray

    @classmethod
    def of(
        cls,
        pieces: np.ndarray,
        embedding: np.ndarray,
        graph: sparse.csr_array,
        *,
        owners: np.ndarray | None = None,
        ample: float = np.inf,
    ) -> Self:
        """Join the pieces that the samples are in.

        Pieces with the same one of ``owners`` are joined first. Once a pair's size in the cost is ``ample``,
        more no longer counts against joining it.
        """
        links, sizes = between(graph, pieces), np.bincount(pieces).astype(float)
        n_pieces, volumes, inside = len(sizes), links.sum(axis=1) + 1e-9, links.diagonal().copy()
        centres = means(embedding, pieces)
        scatters = np.bincount(pieces, squared_lengths(embedding - centres[pieces]))
        centres, usual = centres.astype(float), scatters.sum() / len(pieces) + 1e-6
        barred = np.zeros((n_pieces,) * 2) if owners is None else 1000.0 * (owners[:, None] != owners)
        gone = np.zeros(n_pieces)

        def bonds(rows: int | np.ndarray) -> np.ndarray:
            squares = squared_lengths(centres)
            apart = np.maximum(squares[rows, None] + squares - 2 * centres[rows] @ centres.T, 1e-9)
            spread = (scatters[rows, None] + scatters) / (sizes[rows, None] + sizes) + usual
            density = (links[rows] + 1e-9) / (volumes[rows, None] * volumes)
            size = np.minimum(1 / (1 / sizes[rows, None] + 1 / sizes), ample)
            return np.log(density / size**SIZE * (spread / apart) ** DISTANCE) - barred[rows] - gone

        table, cuts = bonds(np.arange(n_pieces)), np.tile(np.arange(n_pieces), (n_pieces, 1))
        np.fill_diagonal(table, -np.inf)
        leaks, growth = np.tile(1 - inside / volumes, (n_pieces, 1)), np.zeros(n_pieces)
        growth[-1] = scatters.sum()
        for row in range(n_pieces - 2, -1, -1):
            kept, joined = divmod(int(table.argmax()), n_pieces)
            share, step = sizes[joined] / (sizes[kept] + sizes[joined]), centres[joined] - centres[kept]
            growth[row] = sizes[kept] * share * (step @ step)
            scatters[kept] += scatters[joined] + growth[row]
            centres[kept] += share * step
            inside[kept] += inside[joined] + 2 * links[kept, joined]
            links[kept] = links[:, kept] = links[kept] + links[joined]
            sizes[kept] += sizes[joined]
            volumes[kept] += volumes[joined]
            cuts[row], leaks[row] = np.where(cuts[row + 1] == joined, kept, cuts[row + 1]), leaks[row + 1]
            leaks[row, kept], leaks[row, joined], gone[joined] = 1 - inside[kept] / volumes[kept], 0, np.inf
            table[kept] = table[:, kept] = bonds(kept)
            table[kept, kept] = table[joined] = table[:, joined] = -np.inf
        within = np.cumsum(growth[::-1])[::-1]
        return cls(
            cuts, within / (within[0] or 1), leaks.sum(axis=1) / np.arange(1, n_pieces + 1), leaks.max(axis=1)
        )

    def __len__(self) -> int:
        return len(self.cuts)

    def cut(self, k: int) -> np.ndarray:
        """Return each piece's cluster among ``k``, or among all the pieces if they are fewer."""
        return renumbered(self.cuts[min(k, len(self)) - 1])
