"""Agglomerative clustering of small pieces of the samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewfuse.graph import between
from viewfuse.graph.kmeans import means, renumbered
from viewfuse.prepare.columns import squared_lengths

SIZE = 1.5  # the power of a pair's size in the cost of joining it. Ward's is 1


@dataclass(frozen=True)
class Tree:
    """The order in which pieces join. Each attribute has a row for 1, 2, ... clusters.

    The next two to join are those with the densest links between them, per unit of a cost like Ward's. Links
    alone would spend clusters on loose crumbs, and that cost alone would cut up large groups.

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
        guide: np.ndarray | None = None,
        owners: np.ndarray | None = None,
        ample: float = np.inf,
        distance: float = 1,
    ) -> Self:
        """Join the pieces that the samples are in.

        Ward's cost is taken in ``guide``, if given. Pieces with the same one of ``owners`` are joined first.
        Once a pair's size in that cost is ``ample``, more no longer counts against joining it.
        ``distance`` is the power of the squared distance in it.
        """
        links, sizes = between(graph, pieces), np.bincount(pieces).astype(float)
        n_pieces, volumes, inside = len(sizes), links.sum(axis=1) + 1e-9, links.diagonal().copy()
        own = means(embedding, pieces).astype(float)
        centres = own.copy() if guide is None else means(guide, pieces).astype(float)
        barred = np.zeros((n_pieces,) * 2) if owners is None else 1000.0 * (owners[:, None] != owners)
        gone = np.zeros(n_pieces)

        def bonds(rows: int | np.ndarray) -> np.ndarray:
            squares = squared_lengths(centres)
            apart = np.maximum(squares[rows, None] + squares - 2 * centres[rows] @ centres.T, 1e-9)
            density = (links[rows] + 1e-9) / (volumes[rows, None] * volumes)
            return (
                np.log(
                    density
                    * np.maximum(1 / sizes[rows, None] + 1 / sizes, 1 / ample) ** SIZE
                    / apart**distance
                )
                - barred[rows]
                - gone
            )

        table, cuts = bonds(np.arange(n_pieces)), np.tile(np.arange(n_pieces), (n_pieces, 1))
        np.fill_diagonal(table, -np.inf)
        leaks, growth = np.tile(1 - inside / volumes, (n_pieces, 1)), np.zeros(n_pieces)
        growth[-1] = squared_lengths(embedding - own[pieces]).sum()
        for row in range(n_pieces - 2, -1, -1):
            kept, joined = divmod(int(table.argmax()), n_pieces)
            share, step = sizes[joined] / (sizes[kept] + sizes[joined]), own[joined] - own[kept]
            growth[row] = sizes[kept] * share * (step @ step)
            own[kept] += share * step
            centres[kept] += share * (centres[joined] - centres[kept])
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
