"""A few centres per cluster: all that is needed to place a sample at every level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from viewfuse.graph.kmeans import costs

_CALIBRATION_ROWS = 1000


@dataclass(frozen=True)
class Centres:
    """Points of the embedding that stand for the clusters. A sample joins the clusters of the nearest.

    Attributes
    ----------
    points : ndarray of shape (n_centres, n_dimensions)
    levels : ndarray of shape (n_levels, n_centres)
        Each centre's cluster in nested clusterings, coarse to fine.
    chosen : int
        The level that gives the labels.
    temperature : float
        Turns squared distances into probabilities.
    """

    points: np.ndarray
    levels: np.ndarray
    chosen: int = 0
    temperature: float = 1.0

    @property
    def labels(self) -> np.ndarray:
        """Each centre's cluster at the chosen level."""
        return self.levels[self.chosen]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of clusters at each level."""
        return tuple((self.levels.max(axis=1) + 1).tolist())

    def costs(self, embedding: np.ndarray) -> np.ndarray:
        """Return squared distances to the centres, less the sample's own squared length."""
        return costs(embedding, self.points)

    def probabilities(self, costs: np.ndarray) -> np.ndarray:
        """Turn `costs` into the chance that a close neighbour of the sample is in each cluster."""
        return _softmin(self._by_cluster(costs), self.temperature)

    def calibrated(self, embedding: np.ndarray, neighbors: np.ndarray) -> Self:
        """Return these centres at the temperature that best predicts the clusters of samples' neighbours."""
        found = self.costs(embedding)
        theirs = self.labels[found.argmin(axis=1)][neighbors[:_CALIBRATION_ROWS, :10]]
        found = self._by_cluster(found[:_CALIBRATION_ROWS])
        places = theirs + found.shape[1] * np.arange(len(found))[:, None]

        def brier(temperature: float) -> float:
            chances = _softmin(found, temperature)
            return np.square(chances).sum() - 2 * chances.take(places).sum() / places.shape[1]

        best = 0.1 * float(embedding.var(axis=0).sum()) or 1.0
        for step in (4, 2, 1.4, 1.2):
            best = min((best / step, best, best * step), key=brier)
        return replace(self, temperature=best)

    def _by_cluster(self, costs: np.ndarray) -> np.ndarray:
        order = np.argsort(self.labels, kind="stable")
        starts = np.searchsorted(self.labels[order], np.arange(self.sizes[self.chosen]))
        return np.minimum.reduceat(costs[:, order], starts, axis=1)


def _softmin(costs: np.ndarray, temperature: float) -> np.ndarray:
    weights = np.exp((costs.min(axis=1, keepdims=True) - costs) / temperature, dtype=np.float64)
    return weights / weights.sum(axis=1, keepdims=True)
