"""What a model says about a set of samples."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from viewfuse.data.ids import as_text


@dataclass(frozen=True)
class Assignment:
    """The place of each sample.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        Clusters from 0, largest first. A sample that cannot be placed has -1, and a flag that says why.
    confidence : ndarray of shape (n_samples,)
        The chance that a close neighbour of the sample, in the views that it has, is in the same cluster.
    flags : ndarray of str, shape (n_samples,)
        Why a sample's cluster deserves doubt, or "".
    embedding : ndarray of shape (n_samples, n_dimensions)
    notices : list of str
        Remarks on the input as a whole.
    levels : ndarray of shape (n_samples, n_levels)
        Nested clusterings, coarse to fine. One of them is ``labels``.
    level_sizes : tuple of int
        The number of clusters at each level.
    cluster_names : list of str or None
    ids : ndarray or range
        `sample_ids`, before row numbers are made text.
    """

    labels: np.ndarray
    confidence: np.ndarray
    flags: np.ndarray
    embedding: np.ndarray
    notices: list[str]
    levels: np.ndarray
    level_sizes: tuple[int, ...]
    cluster_names: list[str] | None
    ids: np.ndarray = field(repr=False)

    @cached_property
    def sample_ids(self) -> np.ndarray:
        """The samples' IDs, as ``str``."""
        return self.ids if self.ids.dtype == object else as_text(self.ids)

    @property
    def names(self) -> np.ndarray | None:
        """The name of each sample's cluster, "" where it has none. None if the clusters have no names."""
        return (
            None if self.cluster_names is None else np.array([*self.cluster_names, ""], object)[self.labels]
        )
