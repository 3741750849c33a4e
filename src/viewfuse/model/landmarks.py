"""What the training samples were like in the prepared views. An embedding puts any input near a cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from viewfuse.clustering.draw import stratified
from viewfuse.graph import nearest
from viewfuse.graph.kmeans import costs, means, membership, subdivide
from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import squared_lengths

FALSE_ALARMS = 0.03  # the share of ordinary new samples that are flagged
LANDMARKS, SAMPLE_SIZE = 200, 3000
MEMBERS = 4  # the fewest samples that a landmark is the mean of, unless its cluster is smaller
ALIKE = 5  # flagged samples that make a group
REACH = 0.5
LOO = 1


@dataclass(frozen=True)
class Landmarks:
    """Means of a few similar training samples each, and how far from them ordinary samples lie.

    Attributes
    ----------
    points : ndarray of shape (n_landmarks, width + n_views)
        Laid out as `coordinates` are.
    limit : float
        The squared distance to the nearest landmark that only `FALSE_ALARMS` of new samples exceed.
    view_limits : ndarray of shape (n_views,)
        The same for each view alone.
    overlap : ndarray of shape (n_views, n_clusters, n_clusters) or None
        From 0 to 1: how often each view alone takes one cluster for another, against how often it is right.
    """

    points: np.ndarray
    limit: float
    view_limits: np.ndarray
    overlap: np.ndarray | None = None

    @classmethod
    def fit(cls, views: Prepared, labels: np.ndarray, k: int) -> Self:
        """Summarise training samples.

        Training samples lie too close to axes and means that were fitted to them. So the limits are set by
        leaving one out: each sample is scored with its own part in both taken away.
        """
        rows = stratified(labels, SAMPLE_SIZE, 5 * MEMBERS)
        views, labels = views[rows], labels[rows]
        parts = subdivide(views.joined, labels, LANDMARKS, MEMBERS)
        members = membership(parts)
        owners = np.zeros(members.shape[0], int)
        owners[parts] = labels
        counts = members @ views.present.astype(np.float32)
        seen, unseen = coordinates(views), coordinates(_as_unseen(views))
        points, tables = [], []
        for old, new, has, count in zip(seen, unseen, views.present.T, counts.T, strict=True):
            # A landmark none of whose samples has this view takes its cluster's mean.
            fallback = means(old[has], labels[has], k)[owners]
            centres = np.where(count[:, None] > 0, members @ old / np.maximum(count, 1)[:, None], fallback)
            table = _distances(new, centres, has)
            others = (count[parts] - 1)[:, None]
            without = centres[parts] + (centres[parts] - old) / np.maximum(others, 1)
            table[np.arange(len(parts)), parts] = squared_lengths(new - without) * has
            points.append(centres)
            tables.append(table)
        overlap = np.ones((len(tables), k, k), np.float32)
        for found, table, has in zip(overlap, tables, views.present.T, strict=True):
            mistaken = np.bincount(labels[has] * k + owners[table[has].argmin(axis=1)], minlength=k * k)
            mistaken = mistaken.reshape(k, k).T
            np.minimum(mistaken / np.maximum(mistaken.diagonal(), 1e-9)[:, None], 0.99, out=found)
            np.fill_diagonal(found, 1)
        complete = views.present.all(axis=1)
        alone = [_limit(table[has].min(axis=1)) for table, has in zip(tables, views.present.T, strict=True)]
        together = _combined(tables, views).min(axis=1)
        limit = _limit(together[complete if complete.mean() > 0.25 else slice(None)])
        return cls(np.hstack(points), limit, np.array(alone), overlap)

    def reference(self, views: Prepared) -> np.ndarray:
        """Return the landmarks laid out as ``views.joined``."""
        roots = np.sqrt(views.weights / views.weights.sum()).astype(np.float32)
        return np.hstack([part[:, :-1] * root for part, root in zip(self._split(views), roots, strict=True)])

    def novelty(self, views: Prepared) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's squared distance to the nearest landmark over the limit, and by view alone."""
        parts = zip(coordinates(views), self._split(views), views.present.T, strict=True)
        tables = [_distances(*part) for part in parts]
        shares = views.present * views.weights
        partial = shares @ self.view_limits / np.maximum(shares.sum(axis=1), 1e-12)
        limits = np.where(views.present.all(axis=1), self.limit, np.maximum(partial, 1e-12))
        alone = np.column_stack([table.min(axis=1) for table in tables])
        return _combined(tables, views).min(axis=1) / limits, alone / self.view_limits

    def blurred(self, chances: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Where a sample lacks views, share each chance among the clusters that the rest confuse."""
        rows = np.flatnonzero(~present.all(axis=1))
        if self.overlap is not None and len(rows):
            patterns, which = np.unique(present[rows], axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                alike, own = self.overlap[pattern].prod(axis=0, dtype=float), rows[which.ravel() == number]
                chances[own] = chances[own] @ (alike / alike.sum(axis=1, keepdims=True))
        return chances

    def _split(self, views: Prepared) -> list[np.ndarray]:
        return np.split(self.points, np.cumsum([x.shape[1] + 1 for x in views.arrays])[:-1], axis=1)


def share_alike(points: np.ndarray, reference: np.ndarray) -> float:
    """Return the share of points that lie much nearer to their neighbours' mean than to any landmark."""
    if len(points) <= ALIKE:
        return 0.0
    apart = squared_lengths(points - points[nearest(points, ALIKE)[1]].mean(axis=1))
    return float(np.mean(apart < 0.7 * (costs(points, reference).min(axis=1) + squared_lengths(points))))


def coordinates(views: Prepared) -> list[np.ndarray]:
    """Return each standard view with its `distance_column` beside it."""
    parts = zip(views.standard, views.distances.T, views.present.T, views.preparations.values(), strict=True)
    return [np.column_stack([x, distance_column(far, step.limit) * has]) for x, far, has, step in parts]


def distance_column(distances: np.ndarray, limit: float) -> np.ndarray:
    """Return the logarithm of rows' distances from the centre, given the `Preparation`'s limit.

    It shows what the principal axes and rows of unit length hide, such as another scale.
    """
    return (REACH * np.log1p(distances / (limit / 300))).astype(np.float32)


def _as_unseen(views: Prepared) -> Prepared:
    """Return training rows as they would be prepared had they not helped to fit the axes, to first order."""
    arrays = []
    for array, distances, step in zip(
        views.arrays, views.distances.T, views.preparations.values(), strict=True
    ):
        if step.variances is not None and LOO:
            kept = array * np.clip(1 - np.square(distances)[:, None] / step.variances, 0, 1, dtype=np.float32)
            ratio = (squared_lengths(array) + 1e-12) / (squared_lengths(kept) + 1e-12)
            array = kept * ratio[:, None] ** (step.angles / 2)
        arrays.append(array)
    return Prepared(views.preparations, arrays, views.present, views.distances, views.weights)


def _distances(points: np.ndarray, centres: np.ndarray, has: np.ndarray) -> np.ndarray:
    table = costs(points, centres)
    table += squared_lengths(points)[:, None]
    table[~has] = 0
    return table


def _combined(tables: list[np.ndarray], views: Prepared) -> np.ndarray:
    shares = views.present * views.weights
    shares = (shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)
    total = np.zeros_like(tables[0])
    for table, share in zip(tables, shares.T, strict=True):
        total += table * share[:, None]
    return total


def _limit(distances: np.ndarray) -> float:
    """Return the value that a further one exceeds with a chance of `FALSE_ALARMS`."""
    if not len(distances):
        return 1e30
    rank = min(int(np.ceil((len(distances) + 1) * (1 - FALSE_ALARMS))), len(distances))
    return max(float(np.partition(distances, rank - 1)[rank - 1]), 1e-4)
