"""What a report shows of a result, worked out once for its figures, its tables and its scripts."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.data import Matrix
from viewfuse.report import colouring
from viewfuse.report.layout import sample_map

if TYPE_CHECKING:
    from viewfuse.result import Result

MOST_COLUMNS = 20  # so many clusters, with a count in each cell, fit across a printed page
MOST_ROWS = 40  # and so many labelled rows down it
_BLOCK_VALUES = 1 << 22


class Content:
    """A result, with its colourings, its map and the markers that the page names.

    Attributes
    ----------
    levels, facts : list of Colouring
    clusters : Colouring
        The chosen level.
    parts : list of range
        The clusters of each figure, where one figure cannot label them all.
    """

    def __init__(self, found: Result) -> None:
        self.found = found
        self.levels = colouring.levels(found)
        self.clusters = next(level for level in self.levels if level.key == "cluster")
        self.titles = self.clusters.categories or []
        self.facts = colouring.facts(found)
        parts = np.array_split(np.arange(found.n_clusters), -(-found.n_clusters // MOST_COLUMNS))
        self.parts = [range(part[0], part[-1] + 1) for part in parts]

    def suffix(self, part: range) -> str:
        """Return what tells a figure of this part from those of the others."""
        return f", clusters {part[0]} to {part[-1]}" if len(self.parts) > 1 else ""

    @cached_property
    def positions(self) -> np.ndarray:
        """Each sample's place on the map, of shape (n_samples, 2)."""
        return sample_map(self.found.assignment.embedding, self.levels[-1].values)

    @cached_property
    def markers(self) -> pd.DataFrame:
        """The rows of ``Result.markers`` that the page names.

        ``listed`` marks each cluster's strongest, for the table. ``drawn`` marks those for the figures,
        which take the views in turn and higher features first. ``key`` is that of the feature's colouring.
        """
        table = self.found.markers.assign(lower=lambda table: table["effect_size"] < 0)
        table["listed"] = table.groupby("cluster").cumcount() < (5 if len(self.parts) == 1 else 3)
        table["turn"] = table.groupby(["cluster", "view", "lower"]).cumcount()
        ranks = table.sort_values(["lower", "turn"], kind="stable").groupby("cluster").cumcount()
        table["drawn"] = ranks < min(MOST_ROWS // len(self.parts[0]), 9)
        table = table[table["listed"] | table["drawn"]]
        table = table.assign(column=[self._column(marker) for marker in table.itertuples()])
        keys = [f"marker-{number}" for number in table.groupby(["view", "column"], sort=False).ngroup()]
        several = len(self.found.views) > 1
        names = [f"{row.feature} ({row.view})" if several else row.feature for row in table.itertuples()]
        return table.assign(key=keys, name=names)

    def _column(self, marker: Any) -> int:
        """Return a marker's column in its view. Features may share a name, and then its mean tells which."""
        views = self.found.data
        columns = np.flatnonzero(views.feature_names[marker.view] == marker.feature)
        if len(columns) == 1:
            return columns[0]
        rows = (self.clusters.values == marker.cluster) & views.present[:, views.names.index(marker.view)]
        means = pd.DataFrame(_dense(views.matrices[marker.view][:, columns][rows])).mean()
        return columns[(means - marker.mean_in_cluster).abs().argmin()]

    def drawn_markers(self, part: range) -> pd.DataFrame:
        """Return the markers for a figure of these clusters, each under the cluster where it is highest."""
        table = self.markers[self.markers["drawn"] & self.markers["cluster"].isin(part)]
        table = table.sort_values("effect_size", ascending=False, kind="stable").drop_duplicates("key")
        return table.sort_values("cluster", kind="stable")

    def marker_values(self, markers: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        """Return values on the scale that the fit used, of shape (n_rows, n_markers). NaN is not measured."""
        views = self.found.data
        values = np.full((len(rows), len(markers)), np.nan)
        for position, (name, matrix) in enumerate(views.matrices.items()):
            own = np.flatnonzero(markers["view"] == name)
            measured = np.flatnonzero(views.present[rows, position])
            if not len(own) or not len(measured):
                continue
            columns = markers["column"].to_numpy()[own]
            step = max(1, _BLOCK_VALUES * matrix.shape[0] // max(matrix.size, 1))  # sparse: the stored values
            for block in np.split(measured, range(step, len(measured), step)):
                picked = self.found.model.preparation_[name].values(matrix[rows[block]])[:, columns]
                values[np.ix_(block, own)] = _dense(picked)
        return values


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
