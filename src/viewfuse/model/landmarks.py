"""What the training samples were like in the prepared views. An embedding puts any input near a cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from viewfuse.clustering.draw import stratified
from viewfuse.graph import nearest
from viewfuse.graph.kmeans import costs, crossed, means, subdivide
from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import squared_lengths

FALSE_ALARMS = 0.03  # the share of ordinary new samples that are flagged
LANDMARKS, SAMPLE_SIZE = 200, 3000
MEMBERS = 4  # the fewest samples that a saved point is the mean of, unless its cluster is smaller
ALIKE = 5  # flagged samples that make a group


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
        """Summarise training samples. For the limits, each is left out of its own landmark."""
        rows = stratified(labels, SAMPLE_SIZE, 5 * MEMBERS)
        views, labels = views[rows], labels[rows]
        parts = subdivide(views.joined, labels, LANDMARKS, MEMBERS)
        owners = np.zeros(parts.max() + 1, int)
        owners[parts] = labels
        points, tables = [], []
        for view, has, weights in zip(coordinates(views), views.present.T, _weights(views), strict=True):
            counts = np.bincount(parts[has], minlength=len(owners))
            centres = means(view[has], parts[has], len(owners))
            if not counts.all():  # a landmark none of whose samples has this view takes its cluster's mean
                centres[counts == 0] = means(view[has], labels[has], k)[owners[counts == 0]]
            table = _distances(view * weights, centres * weights, has)
            table[np.arange(len(parts)), parts] *= np.square(counts / np.maximum(counts - 1, 1))[parts]
            points.append(centres)
            tables.append(table)
        overlap, alone = np.empty((len(tables), k, k), np.float32), []
        for found, table, has in zip(overlap, tables, views.present.T, strict=True):
            closest = table.argmin(axis=1)
            taken = crossed(owners[closest][has], labels[has], (k, k))
            np.minimum(taken / np.maximum(taken.diagonal(), 1e-9)[:, None], 0.99, out=found)
            np.fill_diagonal(found, 1)
            alone.append(_limit(table[np.arange(len(table)), closest][has]))
        complete, together = views.usable(needs_all=True), _combined(tables, views).min(axis=1)
        limit = _limit(together[complete] if complete.any() else together)
        return cls(np.hstack(points), limit, np.array(alone), overlap)

    def reference(self, views: Prepared) -> np.ndarray:
        """Return the landmarks laid out as ``views.joined``."""
        return np.hstack([x[:, :-1] * root for x, root in zip(self._split(views), views.roots, strict=True)])

    def novelty(self, views: Prepared, *, corrected: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's squared distance to the nearest landmark over the limit, and by view alone.

        Once views are ``corrected`` for batches, their raw distance from the centre says nothing.
        """
        counted = _weights(views)
        for weights in counted:
            weights[-1] = not corrected
        parts = zip(coordinates(views), self._split(views), views.present.T, counted, strict=True)
        tables = [_distances(view * weights, centres * weights, has) for view, centres, has, weights in parts]
        alone = np.column_stack([table.min(axis=1) for table in tables]) / self.view_limits
        partial = np.maximum(_shares(views) @ self.view_limits, 1e-12)
        limits = np.where(views.usable(needs_all=True), self.limit, partial)
        return _combined(tables, views).min(axis=1) / limits, alone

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
    return (1.5 * np.log1p(distances / (limit / 300))).astype(np.float32)


def _weights(views: Prepared) -> list[np.ndarray]:
    """Weigh down the axes that were fitted to chance, along which new rows spread unlike training rows."""
    found = [np.ones(x.shape[1] + 1, np.float32) for x in views.arrays]
    for weights, step in zip(found, views.preparations.values(), strict=True):
        if step.carried is not None:
            weights[:-1] = np.minimum(step.carried, 1 / step.carried) ** 2
    return found


def _distances(points: np.ndarray, centres: np.ndarray, has: np.ndarray) -> np.ndarray:
    table = costs(points, centres)
    table += squared_lengths(points)[:, None]
    table[~has] = 0
    return table


def _shares(views: Prepared) -> np.ndarray:
    shares = views.present * views.weights
    return (shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32)


def _combined(tables: list[np.ndarray], views: Prepared) -> np.ndarray:
    """Return the weighted mean of the views' tables, which are used up."""
    for table, share in zip(tables, _shares(views).T, strict=True):
        table *= share[:, None]
    for table in tables[1:]:
        tables[0] += table
    return tables[0]


def _limit(distances: np.ndarray) -> float:
    """Return the value that a further one exceeds with a chance of `FALSE_ALARMS`, or less among very few."""
    if not len(distances):
        return 1e30
    rank = int(np.ceil((len(distances) + 1) * (1 - FALSE_ALARMS)))
    found = 2 * distances.max() if rank > len(distances) else np.partition(distances, rank - 1)[rank - 1]
    return max(float(found), 1e-4)
