"""What a fitted model says about a set of samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Assignment:
    """The place of each sample.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        Clusters from 0, largest first. A sample that ``incomplete="drop"`` left out has -1.
    confidence : ndarray of shape (n_samples,)
        The chance that a close neighbour of the sample is in the same cluster.
    flags : ndarray of str, shape (n_samples,)
        Why a sample's cluster deserves doubt, or "".
    embedding : ndarray of shape (n_samples, n_dimensions)
    notices : list of str
        Remarks on the input as a whole.
    """

    labels: np.ndarray
    confidence: np.ndarray
    flags: np.ndarray
    embedding: np.ndarray
    notices: list[str]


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
        How well the data fall apart into groups, and how well data of the same shape without groups do.
    stability : ndarray of shape (n_clusters,)
        From 0 to 1: how nearly each cluster comes back when resamples are clustered.
    view_separation : DataFrame of shape (n_clusters, n_views)
        The AUC with which each view alone tells each cluster from the rest; 0.5 is chance.
    """

    structure: Literal["clear", "weak", "none"]
    explanation: str
    separation: float
    null_separation: float
    stability: np.ndarray
    view_separation: pd.DataFrame
