"""The evidence about a finished clustering, as plain data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Mixing:
    """How well batches mix.

    Attributes
    ----------
    before, after : float
        From 0, where a sample's neighbours are all of its own batch, to 1, where as many are of others as
        its cluster's make-up allows. ``before`` is in the joined views, and ``after`` in the embedding.
    confounded : list of int
        The clusters that cannot be told from a batch: each is most of a batch, and little else.
    """

    before: float
    after: float
    confounded: list[int]


@dataclass(frozen=True)
class Diagnosis:
    """How far a clustering can be believed.

    Attributes
    ----------
    structure : {"clear", "weak", "none"}
        Whether the data hold groups at all.
    explanation : str
        The verdict in plain words.
    separation, null_separation : float
        How well the data fall apart into groups, and how well data of the same kind without groups do.
    stability : ndarray of shape (n_clusters,)
        From 0 to 1: how nearly each cluster comes back on resamples.
    view_separation : DataFrame of shape (n_clusters, n_views)
        The AUC with which each view alone tells each cluster from the rest; 0.5 is chance.
    level_stability : list of ndarray
        ``stability`` at each level.
    resampled : str
        What was repeated on the resamples.
    mixing : Mixing or None
        None without batches.
    notices : list of str
    """

    structure: Literal["clear", "weak", "none"]
    explanation: str
    separation: float
    null_separation: float
    stability: np.ndarray
    view_separation: pd.DataFrame
    level_stability: list[np.ndarray]
    resampled: str
    mixing: Mixing | None
    notices: list[str]
