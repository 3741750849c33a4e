"""The samples that a method learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from viewfuse.graph import links
from viewfuse.graph.neighbors import nearest
from viewfuse.prepare import Prepared

NEIGHBORS = 28


@dataclass(frozen=True)
class TrainingSet:
    """Prepared samples in random order, so that the first of them are a random sample too.

    Their neighbours are searched when they are first asked for.

    Attributes
    ----------
    views : Prepared
    n_clusters : int or None
        None while the number has yet to be chosen.
    seed : int
    batch : ndarray of shape (n_samples,) or None
        Each sample's batch, counted from 0. The views are corrected for it already.
    rows : ndarray of shape (n_samples,) or None
        Each sample's position in the input.
    """

    views: Prepared
    n_clusters: int | None = None
    seed: int = 0
    batch: np.ndarray | None = None
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: np.ndarray | slice) -> "TrainingSet":
        batch, positions = (None if x is None else x[rows] for x in (self.batch, self.rows))
        return TrainingSet(self.views[rows], self.n_clusters, self.seed, batch, positions)

    def with_clusters(self, n_clusters: int) -> "TrainingSet":
        """Return these samples for a known number of clusters, without searching their neighbours again."""
        changed = TrainingSet(self.views, n_clusters, self.seed, self.batch, self.rows)
        vars(changed).update(joined=self.joined, _nearest=self._nearest)
        if changed.neighbors.shape == self.neighbors.shape:
            vars(changed).update(graph=self.graph, memo=self.memo)
        return changed

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Where a method may keep work on these views and this graph, for when it learns from them again."""
        return {}

    @cached_property
    def joined(self) -> np.ndarray:
        """The weighted views side by side, with missing ones borrowed from similar samples."""
        return links.completed(self.views)

    @property
    def neighbors(self) -> np.ndarray:
        """Each sample's nearest others in the joined views: fewer than `NEIGHBORS` where groups are small."""
        group_size = min(np.sqrt(len(self)), len(self) / (self.n_clusters or 1))
        return self._nearest[1][:, : max(2, round(1.3 * group_size))]

    @cached_property
    def graph(self) -> sparse.csr_array:
        """The symmetric, weighted graph of `neighbors`."""
        found = self.neighbors
        return links.affinities(self._nearest[0][:, : found.shape[1]], found)

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        return nearest(self.joined, min(NEIGHBORS, len(self) - 1))
