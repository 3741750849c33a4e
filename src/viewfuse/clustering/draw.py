"""A random sample in which no cluster is lost."""

import numpy as np

from viewfuse.graph.kmeans import ranks_within


def stratified(labels: np.ndarray, size: int, least: int, seed: int = 0) -> np.ndarray:
    """Return about ``size`` rows in random order, with at least ``least`` of each cluster that has so many.

    Rows with a negative label are never drawn.
    """
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    return rows[(np.arange(len(rows)) < size) | (ranks_within(labels[rows]) < least)]
