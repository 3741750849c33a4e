"""Scores of a clustering against known labels."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from viewfuse.errors import InputError


def _codes(truth: ArrayLike, found: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Number the classes and the clusters, leaving out samples without a label."""
    classes, clusters = (pd.factorize(np.ravel(pd.array(x, dtype=object)))[0] for x in (truth, found))
    if len(classes) != len(clusters):
        raise InputError(f"There are {len(classes)} labels for {len(clusters)} clustered samples.")
    labelled = classes >= 0
    if not labelled.any():
        raise InputError("No sample has a label, so there is nothing to score.")
    return classes[labelled], clusters[labelled]


def _matched_share(table: np.ndarray) -> float:
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def accuracy(truth: ArrayLike, found: ArrayLike) -> float:
    """Return the share of samples that agree under the best one-to-one matching of clusters to classes.

    Examples
    --------
    >>> accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    return _matched_share(contingency_matrix(*_codes(truth, found)))


def scores(truth: ArrayLike, found: ArrayLike) -> dict[str, float]:
    """Return ``acc``, ``nmi``, ``ari`` and ``purity`` as fractions.

    Parameters
    ----------
    truth : array-like of shape (n_samples,)
        Known classes in any coding. Samples with None or NaN are not scored.
    found : array-like of shape (n_samples,)
        Clusters.
    """
    classes, clusters = _codes(truth, found)
    table = contingency_matrix(classes, clusters)
    return {
        "acc": _matched_share(table),
        "nmi": float(normalized_mutual_info_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "purity": float(table.max(axis=0).sum() / table.sum()),
    }
