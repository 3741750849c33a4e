"""How firmly each cluster stands: over resamples, and in each view alone."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from viewfuse.clustering import membership
from viewfuse.neighbors import nearest

_RESAMPLES = 5
_SHARE = 0.8


def representatives(labels: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return about ``size`` random rows, among them 25 of every cluster that has so many."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    shuffled = labels[order]
    extra = [np.flatnonzero(shuffled == cluster)[:25] for cluster in range(labels.max() + 1)]
    return order[np.union1d(np.arange(min(size, len(order))), np.concatenate(extra))]


def stability(
    labels: np.ndarray, k: int, cluster: Callable[[np.ndarray, int], np.ndarray], seed: int
) -> np.ndarray:
    """Return each cluster's mean Jaccard overlap with its best match when resamples are clustered anew.

    ``cluster(rows, seed)`` returns labels for those rows.
    """
    rng = np.random.default_rng(seed)
    totals, times = np.zeros(k), np.zeros(k)
    for _ in range(_RESAMPLES):
        rows = rng.permutation(len(labels))[: max(k, round(_SHARE * len(labels)))]
        shared = (
            membership(labels[rows], k).T @ membership(cluster(rows, int(rng.integers(2**31))), k)
        ).toarray()
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        totals += (shared / np.maximum(either, 1)).max(axis=1)
        times += shared.any(axis=1)
    return totals / np.maximum(times, 1)


def view_separation(view: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Return each cluster's AUC by a vote among neighbours in this view, or NaN if it lacks the view."""
    if len(view) < 3:
        return np.full(k, np.nan)
    found = nearest(view, int(np.clip(len(view) // (2 * k), 2, 25)))[1]
    members = membership(labels, k).toarray()
    ranks = rankdata(members[found].sum(axis=1), axis=0)
    inside = members.sum(axis=0, dtype=float)
    pairs = inside * (len(view) - inside)
    return ((ranks * members).sum(axis=0) - inside * (inside + 1) / 2) / np.where(pairs > 0, pairs, np.nan)
