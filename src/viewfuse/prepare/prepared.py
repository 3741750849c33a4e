"""All the prepared views of some samples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from viewfuse.data import Matrix, Views
from viewfuse.prepare import columns as ops
from viewfuse.prepare import recipes
from viewfuse.prepare.preparation import SAMPLE_ROWS, Preparation, Rows


@dataclass(frozen=True)
class Prepared:
    """Prepared views, row for row. Indexing picks samples.

    Attributes
    ----------
    preparations : dict of str to Preparation
        By the name of the view.
    arrays : list of float32 ndarray, each of shape (n_samples, width)
        A sample that lacks the view has zeros.
    present : bool ndarray of shape (n_samples, n_views)
    distances : ndarray of shape (n_samples, n_views)
        See `Rows`.
    weights : ndarray of shape (n_views,)
        Each view's share in the distance between samples.
    """

    preparations: dict[str, Preparation]
    arrays: list[np.ndarray]
    present: np.ndarray
    distances: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, views: Views, settings: Mapping[str, tuple[str, int | None]] | None = None) -> Self:
        """Learn each view's preparation. ``settings`` has the recipe and the most components, by view."""
        fitted, present = {}, views.present.copy()
        for (name, matrix), has in zip(views.matrices.items(), present.T, strict=True):
            recipe, n_components = (settings or {}).get(name, ("auto", 50))
            filled = has & ops.has_values(matrix)
            is_missing = recipe != "none" and filled.any()
            is_missing = is_missing and recipes.zeros_are_missing(
                matrix[np.flatnonzero(filled)[:SAMPLE_ROWS]]
            )
            if is_missing:
                has &= filled
            preparation, rows = Preparation.fit(_rows(matrix, has), recipe, n_components)
            fitted[name] = replace(preparation, zeros_are_missing=bool(is_missing)), rows
        return cls.of(fitted, present)

    @classmethod
    def of(cls, views: Mapping[str, tuple[Preparation, Rows]], present: np.ndarray) -> Self:
        """Spread each view's prepared rows over the samples that have the view."""
        arrays, distances = [], np.zeros(present.shape, np.float32)
        for position, (_, rows) in enumerate(views.values()):
            distances[present[:, position], position] = rows.distances
            values = rows.values
            if len(values) < len(present):
                values = np.zeros((len(present), values.shape[1]), np.float32)
                values[present[:, position]] = rows.values
            arrays.append(np.ascontiguousarray(values))
        preparations = {name: preparation for name, (preparation, _) in views.items()}
        return cls(preparations, arrays, present, distances, np.full(len(arrays), 1 / len(arrays)))

    @property
    def names(self) -> list[str]:
        """The views' names, in order."""
        return list(self.preparations)

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        arrays = [array[rows] for array in self.arrays]
        return replace(self, arrays=arrays, present=self.present[rows], distances=self.distances[rows])

    def usable(self, needs_all: bool = False) -> np.ndarray:
        """Return which samples have any of the views, or all of them."""
        return self.present.sum(axis=1) >= (len(self.arrays) if needs_all else 1)

    def weighted(self, weights: Mapping[str, float]) -> Self:
        """Return the views that have a weight above 0, with those weights."""
        kept = {name: at for at, name in enumerate(self.names) if weights.get(name, 0) > 0}
        positions = list(kept.values())
        return replace(
            self,
            preparations={name: self.preparations[name] for name in kept},
            arrays=[self.arrays[at] for at in positions],
            present=self.present[:, positions],
            distances=self.distances[:, positions],
            weights=np.array([weights[name] for name in kept], float),
        )

    @cached_property
    def standard(self) -> list[np.ndarray]:
        """`arrays` on one scale: each view's training rows are centred, with a mean squared length of 1."""
        found = []
        for array, has, step in zip(self.arrays, self.present.T, self.preparations.values(), strict=True):
            centred = array - (0 if step.shift is None else step.shift)
            centred *= np.float32(step.scale) * has[:, None]
            found.append(centred)
        return found

    @cached_property
    def joined(self) -> np.ndarray:
        """The standard views side by side, each as long as its weight calls for."""
        return np.hstack([x * root for x, root in zip(self.standard, self.roots, strict=True)])

    def split(self, joined: np.ndarray) -> list[np.ndarray]:
        """Return each view's columns of a matrix that is laid out like `joined`."""
        return np.split(joined, np.cumsum([array.shape[1] for array in self.arrays])[:-1], axis=1)

    def moved(self, offsets: np.ndarray) -> Self:
        """Return the views whose `joined` rows lie further on by ``offsets``."""
        parts = zip(self.split(offsets), self.present.T, self.preparations.values(), self.roots, strict=True)
        steps = (part * (has[:, None] / (root * np.float32(step.scale))) for part, has, step, root in parts)
        return replace(self, arrays=[array + step for array, step in zip(self.arrays, steps, strict=True)])

    @property
    def roots(self) -> np.ndarray:
        """The factor of each view in `joined`."""
        return np.sqrt(self.weights / self.weights.sum()).astype(np.float32)


def prepare(views: Views, preparations: Mapping[str, Preparation]) -> Prepared:
    """Prepare the views that ``preparations`` names."""
    present = measured(views, preparations)
    pairs = zip(preparations.items(), present.T, strict=True)
    return Prepared.of(
        {name: (step, step.transform(_rows(views.matrices[name], has))) for (name, step), has in pairs},
        present,
    )


def blocks(n_samples: int, preparations: Mapping[str, Preparation]) -> Iterator[slice]:
    """Yield the rows to prepare at a time, so that memory stays bounded."""
    dense_width = sum(len(step.columns) for step in preparations.values() if not step.sparse)
    size = int(np.clip((1 << 23) // max(dense_width, 1), 16, 4096))
    return (slice(start, start + size) for start in range(0, n_samples, size))


def measured(views: Views, preparations: Mapping[str, Preparation]) -> np.ndarray:
    """Return, of shape (n_samples, n_preparations), which samples have a real measurement in each view."""
    present = views.present[:, [views.names.index(name) for name in preparations]]
    for (name, step), has in zip(preparations.items(), present.T, strict=True):
        if step.zeros_are_missing and has.any():
            has &= ops.has_values(views.matrices[name])
    return present


def _rows(matrix: Matrix, has: np.ndarray) -> Matrix:
    return matrix if has.all() else matrix[has]
