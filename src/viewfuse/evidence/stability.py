"""How firmly each cluster stands: over resamples, in each view alone, and across batches."""

from collections.abc import Iterable

import numpy as np

from viewfuse.evidence.diagnosis import Mixing
from viewfuse.graph import nearest
from viewfuse.graph.kmeans import crossed, membership

SHARE = 0.8  # of the samples in a resample
SAMPLE_SIZE = 3000  # that resamples are drawn from, which bounds the time of their fits
# A cluster cannot be told from its batches if it has this much of them and they of it, or one supplies more.
CONFOUNDED, ONE_BATCH = 0.9, 0.95


def resamples(n_samples: int, seed: int) -> list[np.ndarray]:
    """Return the rows of each resample. Small data get more of them, since those are quick and vary more."""
    rng, count = np.random.default_rng(seed), int(np.clip(3 * SAMPLE_SIZE // n_samples, 3, 10))
    return [rng.permutation(n_samples)[: max(2, round(SHARE * n_samples))] for _ in range(count)]


def stability(labels: np.ndarray, k: int, repeats: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return each cluster's mean Jaccard overlap with its best match in repeats: their rows and labels."""
    totals, times = np.zeros(k), np.zeros(k)
    for rows, found in repeats:
        shared = crossed(labels[rows], found, (k, found.max() + 1))
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        totals += (shared / np.maximum(either, 1)).max(axis=1)
        times += shared.any(axis=1)
    return totals / np.maximum(times, 1)


def view_separation(view: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Return each cluster's AUC by a vote among neighbours in this view, or NaN if it lacks the view."""
    if len(view) < 3:
        return np.full(k, np.nan)
    found = nearest(view, int(np.clip(len(view) // (2 * k), 2, 25)))[1]
    members = membership(labels, k).T.toarray()
    votes = members[found].sum(axis=1)
    inside, outside = (
        np.stack([(side * (votes == n)).sum(axis=0) for n in range(found.shape[1] + 1)])
        for side in (members, 1 - members)
    )
    pairs = inside.sum(axis=0, dtype=float) * outside.sum(axis=0)
    return (inside * (outside.cumsum(axis=0) - outside / 2)).sum(axis=0) / np.where(pairs > 0, pairs, np.nan)


def mixing(before: np.ndarray, after: np.ndarray, labels: np.ndarray, batch: np.ndarray) -> Mixing:
    """Compare how many of each sample's neighbours are of other batches, in two sets of coordinates."""
    table = crossed(labels, batch, (labels.max() + 1, int(batch.max()) + 1))
    of_cluster, of_batch = (table / np.maximum(table.sum(axis=axis, keepdims=True), 1) for axis in (1, 0))
    possible = max(float(np.mean(1 - of_cluster[labels, batch])), 0.01)
    k = min(10, len(batch) - 1)
    shares = (np.mean(batch[nearest(points, k)[1]] != batch[:, None]) for points in (before, after))
    purity = (of_cluster * of_batch).sum(axis=1)
    confounded = np.flatnonzero((purity > CONFOUNDED) | (of_cluster.max(axis=1) > ONE_BATCH))
    mixed_before, mixed_after = (min(1.0, float(share) / possible) for share in shares)
    return Mixing(mixed_before, mixed_after, confounded.tolist())
