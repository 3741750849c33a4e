"""Cutting an embedding into a given number of clusters."""

import warnings

import numpy as np
from scipy import sparse

from viewfuse.clustering.tree import Tree
from viewfuse.graph.kmeans import costs, kmeans, means, membership, renumbered
from viewfuse.graph.links import components, normalised
from viewfuse.prepare.columns import unit_rows
from viewfuse.threads import one_thread

SMOOTHING = 7  # steps over the graph
MOST_COMPONENTS = 1500  # beyond which they are too many to join one by one
AMPLE = 800  # samples. Above this, a group's size is no reason to cut it up
POLISH = 3  # rounds of k-means at the end
LINKED = 0.01  # the share of a sample's links that a cluster needs to take it in those rounds
SPARE_CELLS = 15  # beside two for each cluster


def smoothed(embedding: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """Return each sample's embedding averaged with its neighbours', at unit length."""
    step = normalised(graph)
    for _ in range(SMOOTHING):
        embedding = step @ embedding + 1e-3 * embedding
    return unit_rows(embedding)


def pieces(points: np.ndarray, graph: sparse.csr_array, n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the samples into k-means cells, and those where the graph falls apart."""
    cells = kmeans(points, min(n_cells, len(points)), rng)
    apart = components(graph)
    return (
        np.unique(apart * n_cells + cells, return_inverse=True)[1] if apart.max() < MOST_COMPONENTS else cells
    )


def partition(embedding: np.ndarray, graph: sparse.csr_array, k: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to ``k`` clusters of any size and shape: cut the samples finely, join the pieces, and polish.

    The rows must be in random order.
    """
    points = smoothed(embedding, graph)
    parts = pieces(points, graph, min(2 * k + SPARE_CELLS, max(2 * k, len(points) // 3)), rng)
    both = np.hstack([points, embedding])  # smoothing alone would draw linked groups together
    tree = Tree.of(parts, both, graph, ample=AMPLE)
    return polished(tree.cut(k)[parts], both, graph)


def polished(labels: np.ndarray, points: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """Move each sample to the nearest mean among the clusters that it is linked to, while none empties."""
    for _ in range(POLISH):
        links = (membership(labels) @ graph).toarray().T
        is_open = links > LINKED * links.sum(axis=1, keepdims=True)
        is_open[np.arange(len(labels)), labels] = True
        moved = np.where(is_open, costs(points, means(points, labels)), np.inf).argmin(axis=1)
        if renumbered(moved).max() < labels.max() or np.array_equal(moved, labels):
            break
        labels = moved
    return labels


def plain_kmeans(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return the best of ten runs of scikit-learn's k-means, the same on any number of threads."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # scikit-learn adds up its threads' parts in the order in which they finish.
    with one_thread("openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return renumbered(KMeans(k, n_init=10, random_state=seed).fit_predict(points))
