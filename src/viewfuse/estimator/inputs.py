"""Prepared views, as the networks take them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewfuse.data import Matrix, Views
from viewfuse.neighbors import adjacency, join, neighbor_lists
from viewfuse.preprocessing import Preparation, Prepared

_NEIGHBORS = 10


def rows_with(views: Views, name: str) -> Matrix:
    """Return a view's matrix without the placeholders of the samples that lack it."""
    has = views.present[:, views.names.index(name)]
    return views.matrices[name] if has.all() else views.matrices[name][has]


@dataclass(frozen=True)
class Inputs:
    """Prepared views of some samples.

    Attributes
    ----------
    names : list of str
    arrays : list of ndarray, each of shape (n_samples, width)
        A sample that lacks the view has zeros.
    has : bool ndarray of shape (n_samples, n_views)
    reach : ndarray of shape (n_samples, n_views)
        See `Prepared`.
    weights : ndarray of shape (n_views,)
        Each view's share in the distance between samples.
    device : torch.device
        Where `views` and `present` are, and where neighbours are searched.
    n_groups : int
        How many groups are sought, if that is known. Small groups call for fewer neighbours.
    """

    names: list[str]
    arrays: list[np.ndarray]
    has: np.ndarray
    reach: np.ndarray
    weights: np.ndarray
    device: torch.device
    n_groups: int = 1

    @classmethod
    def collect(cls, views: Views, prepared: Mapping[str, Prepared], device: torch.device) -> Self:
        """Spread each view's prepared rows over the samples that have the view."""
        has = views.present[:, [views.names.index(name) for name in prepared]]
        arrays, reach = [], np.zeros(has.shape, np.float32)
        for position, (rows, distances) in enumerate(prepared.values()):
            reach[has[:, position], position] = distances
            if len(rows) < len(has):
                rows, known = np.zeros((len(has), rows.shape[1]), np.float32), rows
                rows[has[:, position]] = known
            arrays.append(np.ascontiguousarray(rows))
        return cls(list(prepared), arrays, has, reach, np.full(len(arrays), 1 / len(arrays)), device)

    @classmethod
    def of(cls, views: Views, preparations: Mapping[str, Preparation], device: torch.device) -> Self:
        """Prepare the views that ``preparations`` names."""
        prepared = {name: step.transform(rows_with(views, name)) for name, step in preparations.items()}
        return cls.collect(views, prepared, device)

    def __len__(self) -> int:
        return len(self.has)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, arrays=[x[rows] for x in self.arrays], has=self.has[rows], reach=self.reach[rows]
        )

    def weighted(self, weights: Mapping[str, float]) -> Self:
        """Return the views that have a weight above 0, with those weights."""
        kept = [position for position, name in enumerate(self.names) if weights[name] > 0]
        return replace(
            self,
            names=[self.names[position] for position in kept],
            arrays=[self.arrays[position] for position in kept],
            has=self.has[:, kept],
            reach=self.reach[:, kept],
            weights=np.array([weights[self.names[position]] for position in kept]),
        )

    @cached_property
    def views(self) -> list[Tensor]:
        """`arrays` on the device."""
        return [torch.as_tensor(array, device=self.device) for array in self.arrays]

    @cached_property
    def present(self) -> Tensor:
        """`has` on the device."""
        return torch.as_tensor(self.has, device=self.device)

    @cached_property
    def balanced(self) -> list[np.ndarray]:
        """`arrays`, centred, each with a total variance that is its weight."""
        balanced = []
        for array, has, weight in zip(self.arrays, self.has.T, self.weights, strict=True):
            count = max(1, int(has.sum()))
            centred = (array - array.sum(axis=0) / count) * has[:, None]
            variance = np.square(centred).sum(dtype=float) / count
            balanced.append(centred * np.float32(np.sqrt(weight / (variance or 1))))
        return balanced

    @cached_property
    def joined(self) -> np.ndarray:
        """The balanced views side by side, with missing ones borrowed from similar samples."""
        return join(self.balanced, self.has, self.device)

    @cached_property
    def neighbors(self) -> np.ndarray:
        """Each sample's neighbours in the joined views: at most 10, and fewer than a small group holds."""
        group_size = min(np.sqrt(len(self)), len(self) / self.n_groups)
        count = int(np.clip(round(0.65 * group_size), 1, _NEIGHBORS))
        return neighbor_lists(self.joined, count, self.device)

    @cached_property
    def graph(self) -> sparse.csr_array:
        """`neighbors` as a symmetric matrix."""
        return adjacency(self.neighbors)

    def draw(self, rows: Tensor, generator: torch.Generator) -> list[Tensor]:
        """Return the views of a batch, unchanged: the plainest ``draw`` of a `Phase`."""
        return [view[rows] for view in self.views]
