"""What the training samples were like, in order to notice new ones that are not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from viewfuse.clustering import membership

_FAR = 1.5
_OTHER_SCALE = (0.45, 1.8)
_ROWS_TO_JUDGE_SCALE = 5


@dataclass
class Envelope:
    """Summaries of the prepared training rows. An embedding can't tell: it puts any input near a cluster.

    Attributes
    ----------
    means : ndarray of shape (n_clusters, total width of the views)
    usual_reach : ndarray of shape (n_clusters, n_views)
        The mean distance of a cluster's rows from the view's centre.
    limits : ndarray of shape (4, n_views)
        The median and 99th percentile of a row's distance to its cluster's mean, and the same of its reach
        over the usual one.
    """

    means: np.ndarray
    usual_reach: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(
        cls, views: Sequence[np.ndarray], present: np.ndarray, reach: np.ndarray, labels: np.ndarray, k: int
    ) -> Self:
        """Summarise training rows, whose absent views are zeros."""
        members = membership(labels, k).T
        counts = members @ present.astype(np.float32)
        means = [members @ view / np.maximum(counts[:, [at]], 1) for at, view in enumerate(views)]
        overall = reach.sum(axis=0) / np.maximum(present.sum(axis=0), 1) + 1e-12
        usual = np.maximum(members @ reach / np.maximum(counts, 1), overall / 2)
        self = cls(np.hstack(means), usual, np.ones((4, len(views))))
        distances, ratios = self._distances(views, labels), reach / usual[labels]
        for at, has in enumerate(present.T):
            if has.any():
                self.limits[:, at] = (
                    *np.quantile(distances[has, at], [0.5, 0.99]),
                    *np.quantile(ratios[has, at], [0.5, 0.99]),
                )
        return self

    def compare(
        self, views: Sequence[np.ndarray], weights: np.ndarray, reach: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return which samples lie far outside their cluster, and which of their views are unusual.

        ``weights`` has shape (n_samples, n_views), and is 0 where a view is absent.
        """
        median, high, usual, most_reach = self.limits
        excess = (self._distances(views, labels) - median) / np.maximum(high - median, 0.1 * median + 1e-3)
        ratios = reach / self.usual_reach[labels]
        is_far = (excess * weights).sum(axis=1) > _FAR * weights.sum(axis=1)
        is_odd = (
            (excess > 1)
            | (ratios < _OTHER_SCALE[0] * usual)
            | (ratios > _OTHER_SCALE[1] * np.maximum(usual, 1))
        )
        return is_far | (ratios > _FAR * np.maximum(most_reach, 1)).any(axis=1), is_odd & (weights > 0)

    def _distances(self, views: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
        means = np.split(self.means, np.cumsum([view.shape[1] for view in views])[:-1], axis=1)
        offsets = (view - mean[labels] for view, mean in zip(views, means, strict=True))
        return np.sqrt(np.column_stack([np.einsum("ij,ij->i", offset, offset) for offset in offsets]))


def scale_warning(name: str, n_odd: int, n_rows: int) -> str | None:
    """Return a warning if most rows of a view are out of the ordinary."""
    if n_rows < _ROWS_TO_JUDGE_SCALE or n_odd <= n_rows / 2:
        return None
    return (
        f'View "{name}" seems to be on another scale than in training: {n_odd / n_rows:.0%} of its '
        "samples are unlike the training ones. Check its units and normalisation before you trust the result."
    )
