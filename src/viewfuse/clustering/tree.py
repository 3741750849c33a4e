"""Agglomerative clustering of small pieces of the samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewfuse.graph import between
from viewfuse.graph.kmeans import means, renumbered

SIZE = 1.5

@dataclass(frozen=True)
class Tree:
    """The order in which pieces join.

    The next two to join are those with the most links between them, for their sizes, per unit of Ward's cost
    in the embedding. Links alone would spend clusters on loose crumbs, and Ward's cost alone would cut up
    large groups.

    Attributes
    ----------
    cuts : ndarray of shape (n_pieces, n_pieces)
        Row ``k - 1`` names each piece's cluster among ``k``, by one of its pieces.
    """

    cuts: np.ndarray

    @classmethod
    def of(
        cls,
        pieces: np.ndarray,
        embedding: np.ndarray,
        graph: sparse.csr_array,
        owners: np.ndarray | None = None,
    ) -> Self:
        """Join the pieces that each sample is in. Pieces with one of the ``owners`` are joined first."""
        links, centres = between(graph, pieces), means(embedding, pieces).astype(float)
        sizes, volumes, n_pieces = np.bincount(pieces).astype(float), links.sum(axis=1) + 1e-9, len(links)
        owners = np.zeros(n_pieces) if owners is None else owners
        gone = np.zeros(n_pieces)

        def bonds(rows: slice) -> np.ndarray:
            squares = np.square(centres).sum(axis=1)
            apart = np.maximum(squares[rows, None] + squares - 2 * centres[rows] @ centres.T, 1e-9)
            density = (links[rows] + 1e-9) / (volumes[rows, None] * volumes)
            found = np.log(density * (1 / sizes[rows, None] + 1 / sizes) ** SIZE / apart)
            return found + gone - 1000 * (owners[rows, None] != owners)

        table, cuts = bonds(slice(None)), np.tile(np.arange(n_pieces), (n_pieces, 1))
        np.fill_diagonal(table, -np.inf)
        for k in range(n_pieces - 1, 0, -1):
            kept, joined = divmod(int(table.argmax()), n_pieces)
            cuts[k - 1] = np.where(cuts[k] == joined, kept, cuts[k])
            centres[kept] += (centres[joined] - centres[kept]) * sizes[joined] / (sizes[kept] + sizes[joined])
            links[kept] = links[:, kept] = links[kept] + links[joined]
            sizes[kept] += sizes[joined]
            volumes[kept] += volumes[joined]
            gone[joined] = table[joined] = table[:, joined] = -np.inf
            table[kept] = table[:, kept] = bonds(slice(kept, kept + 1))[0]
            table[kept, kept] = -np.inf
        return cls(cuts)

    def __len__(self) -> int:
        return len(self.cuts)

    def cut(self, k: int) -> np.ndarray:
        """Return each piece's cluster among ``k``, or among all the pieces if they are fewer."""
        return renumbered(self.cuts[min(k, len(self)) - 1])
