"""A flat map of an embedding: t-SNE of some landmarks, with the other samples placed among them."""

import numpy as np

from viewfuse.clustering import stratified
from viewfuse.graph import nearest, search
from viewfuse.report.tsne import PERPLEXITY, tsne

EXTENT = 9999  # positions are whole numbers up to this, which keeps the page small
LANDMARKS = 2000  # the time of t-SNE grows with their square


def sample_map(embedding: np.ndarray, labels: np.ndarray, landmarks: int = LANDMARKS) -> np.ndarray:
    """Place the samples. The labels see to it that each cluster has landmarks, and never say where.

    Parameters
    ----------
    embedding : ndarray of shape (n_samples, n_dimensions)
    labels : ndarray of shape (n_samples,)
        Clusters from 0.

    Returns
    -------
    ndarray of int, shape (n_samples, 2)
        From 0 to `EXTENT`, and -1 for a sample whose label is -1.
    """
    rng = np.random.default_rng(0)
    chosen = draw(labels, landmarks, int(np.clip(landmarks // (labels.max() + 1), 1, PERPLEXITY)))
    others = np.setdiff1d(np.flatnonzero(labels >= 0), chosen, assume_unique=True)
    points = np.asarray(embedding[chosen], np.float32)
    places = np.full((len(labels), 2), np.nan)
    places[chosen] = anchors = tsne(points)
    if len(others):
        neighbors = search(np.asarray(embedding[others], np.float32), points, 3)[1]
        # The median never falls in the gap between two groups. The noise fills the space between landmarks.
        spacing = np.sqrt(np.median(nearest(anchors.astype(np.float32), 3)[0][:, -1]))
        places[others] = np.median(anchors[neighbors], axis=1) + rng.normal(0, spacing, (len(others), 2))
    places -= np.nanmin(places, axis=0)
    return np.nan_to_num(places / np.nanmax(places, axis=0).clip(1e-12) * EXTENT, nan=-1).round().astype(int)


def draw(labels: np.ndarray, size: int, least: int) -> np.ndarray:
    """Return, in order, about ``size`` of the rows that have a cluster, with ``least`` or all of each."""
    return np.sort(stratified(labels, size, least))
