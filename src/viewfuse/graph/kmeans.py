"""k-means on small float32 matrices. scikit-learn's costs more to import and to call than these to run."""

import numpy as np
from scipy import sparse

from viewfuse.prepare.columns import squared_lengths


def membership(labels: np.ndarray, k: int | None = None) -> sparse.csc_array:
    """Return the 0/1 matrix of shape (k, n_samples) that marks each cluster's samples."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csc_array((ones, labels, np.arange(len(labels) + 1)), (k or labels.max() + 1, len(labels)))


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Return the labels counted from 0 without gaps, in the same order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def crossed(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return how many samples have each pair of labels."""
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def means(points: np.ndarray, labels: np.ndarray, k: int | None = None) -> np.ndarray:
    """Return each cluster's mean, or zeros for an empty one."""
    sizes = np.bincount(labels, minlength=k or 0)
    is_small = len(sizes) * len(labels) < 30_000  # where a sparse matrix costs more to build than to use
    members = np.arange(len(sizes))[:, None] == labels if is_small else membership(labels, len(sizes))
    return members @ points / np.maximum(sizes, 1, dtype=np.float32)[:, None]


def costs(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return squared distances to the centres, less the point's own squared length: (n_points, n_centres)."""
    found = points @ (-2 * centres.T)
    found += squared_lengths(centres)
    return found


def lloyd(points: np.ndarray, labels: np.ndarray, rounds: int) -> np.ndarray:
    """Move each point to the cluster with the nearest mean, so many times. Empty clusters are dropped."""
    for _ in range(rounds):
        before = renumbered(labels)
        labels = costs(points, means(points, before)).argmin(axis=1)
        if np.array_equal(labels, before):
            break
    return renumbered(labels)


def kmeans(points: np.ndarray, k: int, rng: np.random.Generator, rounds: int = 10) -> np.ndarray:
    """Return up to ``k`` clusters from one greedy k-means++ start among the first rows."""
    some = points[: max(1000, 10 * k)]
    squares, seeds, left = squared_lengths(some), [], np.full(len(some), 1e30, np.float32)
    for draws in rng.random((k, 4)):
        total = left.cumsum(dtype=float)
        tried = np.minimum(total.searchsorted(draws * total[-1]), len(some) - 1)
        after = np.clip(squares[tried, None] + squares - 2 * some[tried] @ some.T, 0, left)
        best = after.sum(axis=1).argmin()
        seeds.append(tried[best])
        left = after[best]
    return lloyd(points, costs(points, some[seeds]).argmin(axis=1), rounds)


def subdivide(points: np.ndarray, labels: np.ndarray, n_parts: int, least: int) -> np.ndarray:
    """Cut the clusters into about ``n_parts`` compact parts, of ``least`` points if the cluster has so many.

    The rows must be in random order.
    """
    sizes = np.bincount(labels)
    quota = np.clip(np.ceil(sizes * n_parts / len(labels)), 1, np.maximum(sizes // (least + 1), 1))
    seeds = np.flatnonzero(ranks_within(labels) < quota[labels])
    centres, owners = points[seeds], labels[seeds]

    def own_costs() -> np.ndarray:
        found = costs(points, centres)
        np.putmask(found, labels[:, None] != owners, np.inf)
        return found

    for _ in range(4):
        used, parts = np.unique(own_costs().argmin(axis=1), return_inverse=True)
        centres, owners = means(points, parts), owners[used]
    found, largest = own_costs(), np.zeros(len(sizes), int)
    counts = np.bincount(found.argmin(axis=1), minlength=len(owners))
    np.maximum.at(largest, owners, counts)
    found[:, counts < np.minimum(least, largest[owners])] = np.inf  # their points go to the other parts
    return renumbered(found.argmin(axis=1))


def ranks_within(labels: np.ndarray) -> np.ndarray:
    """Return how many earlier samples have each sample's label."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    ranks = np.empty(len(labels), int)
    ranks[order] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks
