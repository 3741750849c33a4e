"""A few centres per cluster: all that is needed to place a sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar

_MEMBERS_PER_CENTRE = 12
_MAX_CENTRES = 12
_CALIBRATION_ROWS = 4000


@dataclass
class Centres:
    """Points of the embedding that stand for the clusters. A sample joins the cluster of the nearest.

    Attributes
    ----------
    points : ndarray of shape (n_centres_each, n_clusters, n_dimensions)
        A cluster with fewer centres than others repeats some.
    temperature : float
        Turns squared distances into probabilities.
    """

    points: np.ndarray
    temperature: float = 1.0

    @classmethod
    def covering(cls, embedding: np.ndarray, labels: np.ndarray) -> Self:
        """Return centres that follow clusters of any shape and size. The rows must be in random order."""
        found = [_cover(embedding[labels == cluster]) for cluster in np.unique(labels)]
        shape = (max(map(len, found)), embedding.shape[1])
        self = cls(np.stack([np.resize(centres, shape) for centres in found], axis=1))
        # A small cluster that lies around another could lose all its members. Then its centre is one of them.
        for at in np.setdiff1d(np.arange(len(found)), self.distances(embedding).argmin(axis=1)):
            self.points[:, at] = embedding[(labels == np.unique(labels)[at]).argmax()]
        return self

    def distances(self, embedding: np.ndarray) -> np.ndarray:
        """Return squared distances to each cluster, less the sample's own squared length: (n, n_clusters)."""
        flat = self.points.reshape(-1, self.points.shape[2])
        distances = -2 * flat @ embedding.T
        distances += np.square(flat).sum(axis=1, keepdims=True)
        return distances.reshape(*self.points.shape[:2], -1).min(axis=0).T

    def probabilities(self, distances: np.ndarray) -> np.ndarray:
        """Turn `distances` into the chance that a close neighbour of the sample is in each cluster."""
        return _softmin(distances, self.temperature)

    def calibrated(self, embedding: np.ndarray, neighbors: np.ndarray) -> Self:
        """Return these centres at the temperature that best predicts the clusters of samples' neighbours."""
        distances = self.distances(embedding)
        theirs = distances.argmin(axis=1)[neighbors[:_CALIBRATION_ROWS]]
        distances = distances[:_CALIBRATION_ROWS]
        scale = float(embedding.var(axis=0).sum()) or 1.0

        def brier(log_temperature: float) -> float:
            chances = _softmin(distances, scale * np.exp(log_temperature))
            return (
                np.square(chances).sum() - 2 * np.take_along_axis(chances, theirs, axis=1).mean(axis=1).sum()
            )

        best = minimize_scalar(brier, bounds=(-5, 2), method="bounded", options={"xatol": 0.05})
        return replace(self, temperature=scale * float(np.exp(best.x)))


def _cover(members: np.ndarray) -> np.ndarray:
    """Spread centres over one cluster by a few rounds of k-means; a full run per cluster costs far more."""
    centres = members[: np.clip(len(members) // _MEMBERS_PER_CENTRE, 1, _MAX_CENTRES)]
    for _ in range(6):
        nearest = (np.square(centres).sum(axis=1) - 2 * members @ centres.T).argmin(axis=1)
        owns = (np.unique(nearest)[:, None] == nearest).astype(np.float32)
        centres = owns @ members / owns.sum(axis=1, keepdims=True)
    return centres


def _softmin(distances: np.ndarray, temperature: float) -> np.ndarray:
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / temperature, dtype=np.float64)
    return weights / weights.sum(axis=1, keepdims=True)
