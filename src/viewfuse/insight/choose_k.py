"""Choosing the number of clusters."""

import numpy as np
from sklearn.metrics import silhouette_score

from viewfuse.clustering import Links, kmeans


def evidence(embedding: np.ndarray, links: Links, k_range: tuple[int, int] | None, seed: int) -> dict[int, float]:
    points = embedding[:1000]
    return {k: float(silhouette_score(points, kmeans(points, k, seed, 1).labels_)) for k in range(2, min(12, len(points)))}
