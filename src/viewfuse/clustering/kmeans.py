"""k-means that gives the same answer on any number of threads."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from viewfuse.threads import one_thread


def kmeans(points: np.ndarray, k: int, seed: int, starts: int | np.ndarray = 10) -> KMeans:
    """Return the best of so many random starts, or the run from the given centres.

    Clusters may be empty if there are under ``k`` distinct points.
    """
    how = {"init": starts, "n_init": 1} if isinstance(starts, np.ndarray) else {"n_init": starts}
    # scikit-learn adds up its threads' parts in the order in which they finish.
    with one_thread("openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(k, random_state=seed, **how).fit(points)


def membership(labels: np.ndarray, k: int) -> sparse.csr_array:
    """Return the 0/1 matrix of shape (n_samples, k) that marks each sample's cluster."""
    return sparse.csr_array(
        (np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)), (len(labels), k)
    )


def between(graph: sparse.csr_array, labels: np.ndarray, k: int | None = None) -> np.ndarray:
    """Return the total weight of the edges between each pair of clusters, and within each on the diagonal."""
    k = k or labels.max() + 1
    pairs = np.repeat(labels * k, np.diff(graph.indptr)) + labels[graph.indices]
    return np.bincount(pairs, graph.data, k * k).reshape(k, k)
