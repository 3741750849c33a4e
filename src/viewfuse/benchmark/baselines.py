"""What a deep method has to beat. Each baseline gets the same prepared views as the methods do."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.cluster import spectral_clustering
from sklearn.svm import SVC

from viewfuse.clustering import plain_kmeans
from viewfuse.data import Views
from viewfuse.graph import adjacency, nearest
from viewfuse.metrics import accuracy
from viewfuse.prepare import Prepared, prepare

SUPERVISED = "supervised SVM"
_NEIGHBORS = 10


def _prepared(views: Views, fitted_on: Views | None = None) -> list[np.ndarray]:
    return (
        Prepared.fit(views) if fitted_on is None else prepare(views, Prepared.fit(fitted_on).preparations)
    ).arrays


def _best_view(views: Views, k: int, seed: int) -> np.ndarray:
    """The labels pick the view, so no user could count on this score: it is the most that one view offers."""
    found = (plain_kmeans(view, k, seed) for view in _prepared(views))
    return max(found, key=lambda clusters: accuracy(np.asarray(views.labels), clusters))


def _joined_kmeans(views: Views, k: int, seed: int) -> np.ndarray:
    return plain_kmeans(np.hstack(_prepared(views)), k, seed)


def _joined_spectral(views: Views, k: int, seed: int) -> np.ndarray:
    links = adjacency(nearest(np.hstack(_prepared(views)), min(_NEIGHBORS, len(views) - 1))[1])
    graph = sparse.csr_matrix(links.astype(float).tocoo())  # with the 32-bit indices that scikit-learn needs
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that well-separated groups leave the graph in pieces
        # The default solver factorises the graph, which takes minutes from about 10,000 samples.
        return spectral_clustering(graph, n_clusters=k, eigen_solver="lobpcg", random_state=seed)


CLUSTERERS: dict[str, Callable[[Views, int, int], np.ndarray]] = {
    "best single view": _best_view,
    "joined k-means": _joined_kmeans,
    "joined spectral": _joined_spectral,
}


def joined(train: Views, test: Views) -> tuple[np.ndarray, np.ndarray]:
    """Return both parts' views side by side, prepared as the training part calls for."""
    return np.hstack(_prepared(train)), np.hstack(_prepared(test, fitted_on=train))


def svm(train: np.ndarray, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Classify with an RBF support vector machine, its settings the same for every set."""
    return SVC(C=10).fit(train, classes).predict(test)
