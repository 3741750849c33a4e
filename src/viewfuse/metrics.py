"""Scores of a clustering against known labels. All follow from one table, without scikit-learn's import."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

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


def contingency(rows: np.ndarray, columns: np.ndarray) -> sparse.coo_array:
    """Count the samples in each pair of a row's and a column's number. Unused numbers are skipped."""
    places = tuple(pd.factorize(numbers)[0] for numbers in (rows, columns))
    return sparse.coo_array((np.ones(len(rows)), places)).tocsr().tocoo()


def _matched_share(table: sparse.coo_array) -> float:
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching  # a fifth of scipy.optimize's import

    counts = table.toarray()
    pairs = min_weight_full_bipartite_matching(sparse.csr_array(counts + 1), maximize=True)
    return float(counts[pairs].sum() / counts.sum())


def _normalised_information(table: sparse.coo_array) -> float:
    total = table.sum()
    rows, columns, joint = (
        -(n / total) @ np.log(n / total) for n in (table.sum(1), table.sum(0), table.data)
    )
    return 1.0 if table.shape == (1, 1) else float(np.clip(2 - 2 * joint / (rows + columns), 0, 1))


def _adjusted_rand(table: sparse.coo_array) -> float:
    rows, columns, both = (n @ (n - 1) for n in (table.sum(1), table.sum(0), table.data))
    if rows == columns == both:
        return 1.0
    chance = rows * columns / (table.sum() * (table.sum() - 1))
    return float((both - chance) / ((rows + columns) / 2 - chance))


def accuracy(truth: ArrayLike, found: ArrayLike) -> float:
    """Return the share of samples that agree under the best one-to-one matching of clusters to classes.

    Examples
    --------
    >>> accuracy(["a", "a", "b", "b"], [1, 1, 0, 1])
    0.75
    """
    return _matched_share(contingency(*_codes(truth, found)))


def placed_scores(truth: np.ndarray | None, found: np.ndarray) -> dict[str, float]:
    """Return the `scores` of the samples that have both a label and a cluster, or none if there are none."""
    if truth is None or not (scored := (found >= 0) & ~pd.isna(truth)).any():
        return {}
    return scores(truth[scored], found[scored])


def scores(truth: ArrayLike, found: ArrayLike) -> dict[str, float]:
    """Return ``acc``, ``nmi``, ``ari`` and ``purity`` as fractions.

    Parameters
    ----------
    truth : array-like of shape (n_samples,)
        Known classes in any coding. Samples with None or NaN are not scored.
    found : array-like of shape (n_samples,)
        Clusters.
    """
    table = contingency(*_codes(truth, found))
    return {
        "acc": _matched_share(table),
        "nmi": _normalised_information(table),
        "ari": _adjusted_rand(table),
        "purity": float(table.max(axis=0).sum() / table.sum()),
    }
