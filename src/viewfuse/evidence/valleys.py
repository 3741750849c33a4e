"""How far the density of the samples dips between two clusters."""

import numpy as np

from viewfuse.graph.kmeans import means

DEEP = 0.5  # a valley under this share of the lower peak parts two groups


def valleys(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the least density on the line between each two clusters' means, against the lower peak.

    Only the upper triangle is filled. The count in a valley is taken at the upper end of what chance allows.
    """
    centres, k = means(points, labels), labels.max() + 1
    along = points @ centres.T
    starts = means(along, labels)
    # A sample's place on the line from its own cluster's mean, at 0, to another's, at 1.
    offsets = along - starts[labels]
    offsets -= offsets[np.arange(len(labels)), labels][:, None]
    lengths = starts.diagonal()[:, None] + starts.diagonal() - 2 * starts
    places = offsets / np.maximum(lengths, 1e-12)[labels]
    pairs = labels[:, None] * k + np.arange(k)
    counts = np.stack(
        [np.bincount(pairs[np.abs(places - at) < 1 / 6], minlength=k * k) for at in np.linspace(0, 1, 9)]
    )
    counts = counts.reshape(-1, k, k) + counts.reshape(-1, k, k)[::-1].transpose(0, 2, 1)
    before, after = np.maximum.accumulate(counts)[:-2], np.maximum.accumulate(counts[::-1])[::-1][2:]
    valley, peak = counts[1:-1], np.maximum(np.minimum(before, after), 1)  # so a mere slope is no valley
    return np.triu(((valley + 1 + 2 * valley**0.5) / peak).min(axis=0), 1)
