"""The features that set each cluster apart from the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data import Matrix, Views
from viewfuse.prepare.columns import by_row
from viewfuse.prepare.columns import values as stored_values

PER_DIRECTION = 10
SMALLEST_EFFECT = 0.2
_BLOCK_VALUES = 1 << 19
# Narrower tables of whole numbers are ratings or antibody panels, where a sample's total is signal.
_WIDE = 500


def find_markers(views: Views, labels: np.ndarray, n_clusters: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Rank the features of every view by how far each cluster lies from all other samples.

    The effect size is Cohen's d: the difference of the two means over the root of the mean of the two
    variances. Counts are compared as ``log1p``, and wide tables of them after scaling each sample to the
    median total. Missing views and cells are left out. An effect that noise would reach somewhere in a view
    that wide is not listed.

    Parameters
    ----------
    views : Views
    labels : ndarray of shape (n_samples,)
        Clusters from 0. Samples with -1 are left out.
    n_clusters : int

    Returns
    -------
    markers : DataFrame
        ``cluster``, ``view``, ``feature``, ``effect_size`` (negative where the cluster is lower), and
        ``mean_in_cluster`` and ``mean_elsewhere`` in the input's units. Each cluster has, per view, up to ten
        higher and ten lower features, the largest effects first.
    profiles : ndarray of shape (n_markers, n_clusters)
        The effect size of each marker's feature in every cluster, NaN where it was not measured.
    """
    tables, profiles = [], []
    for position, (name, matrix) in enumerate(views.matrices.items()):
        rows = np.flatnonzero(views.present[:, position] & (labels >= 0))
        sums = _sum_by_cluster(matrix, rows, labels, n_clusters)
        effects = np.empty((n_clusters, matrix.shape[1]), np.float32)
        chosen = []
        for cluster, (effect, credible, inside, outside) in enumerate(sums.contrasts()):
            effects[cluster] = effect
            columns = _strongest(effect, credible)
            chosen.append((np.full(len(columns), cluster), columns, inside[columns], outside[columns]))
        clusters, columns, inside, outside = map(np.concatenate, zip(*chosen, strict=True))
        table = {
            "cluster": clusters,
            "view": name,
            "feature": views.feature_names[name][columns],
            "effect_size": effects[clusters, columns],
            "mean_in_cluster": inside,
            "mean_elsewhere": outside,
        }
        tables.append(pd.DataFrame(table))
        profiles.append(effects[:, columns].T)
    markers = pd.concat(tables)
    order = np.lexsort((-markers["effect_size"].abs(), markers["cluster"]))
    return markers.iloc[order].reset_index(drop=True), np.concatenate(profiles)[order]


def _strongest(effect: np.ndarray, credible: np.ndarray) -> np.ndarray:
    ranked = np.flatnonzero(credible)
    ranked = ranked[np.argsort(-np.abs(effect[ranked]), kind="stable")]
    higher = effect[ranked] > 0
    return np.concatenate([ranked[higher][:PER_DIRECTION], ranked[~higher][:PER_DIRECTION]])


@dataclass
class _Sums:
    """Sums over each cluster's measured cells, of shape (n_clusters, n_features)."""

    count: np.ndarray
    raw: np.ndarray  # of the values less `origin`
    first: np.ndarray  # of the values as they are compared
    second: np.ndarray  # of their squares
    origin: np.ndarray  # (n_features,)
    rounding: float  # relative differences below this come from the number format

    def contrasts(self) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield, per cluster: effect sizes, which of them to believe, and the means inside and outside."""
        parts = (self.count, self.raw, self.first, self.second)
        totals = np.stack([part.sum(axis=0) for part in parts])
        chance = np.sqrt(2 * np.log(2 * totals.shape[1]))  # about the largest of so many standard normals
        for cluster in range(len(self.count)):
            own = np.stack([part[cluster] for part in parts])
            sides = np.stack([own, totals - own], axis=1)
            with np.errstate(divide="ignore", invalid="ignore"):
                count = np.where(sides[0] > 0, sides[0], np.nan)
                raw, mean, square = sides[1:] / count
                difference = mean[0] - mean[1]
                # The second term holds a feature that is constant on both sides at an effect of 50.
                variance = np.maximum(square - mean**2, 0).mean(axis=0) + (difference / 50) ** 2
                gap = raw[0] - raw[1]
                raw += self.origin
                constant = np.abs(gap) <= self.rounding * np.abs(raw).max(axis=0)
                effect = np.where(constant, 0, difference / np.sqrt(variance))
            least = np.maximum(SMALLEST_EFFECT, chance * np.sqrt((1 / count).sum(axis=0)))
            yield effect, (np.abs(effect) >= least) & (np.sign(effect) == np.sign(gap)), raw[0], raw[1]


def _sum_by_cluster(matrix: Matrix, rows: np.ndarray, labels: np.ndarray, n_clusters: int) -> _Sums:
    width = matrix.shape[1]
    totals = _count_totals(matrix, rows)
    count, raw, first, second = np.zeros((4, n_clusters, width))
    origin = np.zeros(width)
    depth = np.median(totals) if totals is not None and width >= _WIDE else 0
    for span, block in _blocks(matrix, rows):
        size = block.shape[0]
        members = sparse.csc_array(
            (np.ones(size), labels[rows[span]], np.arange(size + 1)), (n_clusters, size)
        )
        values = stored_values(block)
        missing = np.isnan(values)
        if span.start == 0 and totals is None and not sparse.issparse(block):
            # Squares taken about zero would lose the variance of a column such as 1e9 ± 1.
            origin = np.nan_to_num(np.fmax.reduce(values, axis=0))
        if origin.any():
            values -= origin
        count += members.sum(axis=1)[:, None]
        if missing.any():
            count -= _add_up(members, block, missing.astype(float))
            values[missing] = 0
        raw += _add_up(members, block, values)
        if totals is not None:
            if depth:
                values *= by_row(block, depth / np.maximum(totals[span], 1))
            first += _add_up(members, block, np.log1p(values, out=values))
        second += _add_up(members, block, np.square(values, out=values))
    precision = np.finfo(matrix.dtype).eps if matrix.dtype.kind == "f" and totals is None else 0
    return _Sums(count, raw, raw if totals is None else first, second, origin, max(1e-11, float(precision)))


def _count_totals(matrix: Matrix, rows: np.ndarray) -> np.ndarray | None:
    """Return each row's total if the view holds counts, and None if it does not."""
    totals, largest = np.zeros(len(rows)), 0.0
    for span, block in _blocks(matrix, rows):
        values = stored_values(block)
        values[np.isnan(values)] = 0
        if (values < 0).any() or (values != np.rint(values)).any():
            return None
        totals[span] = block.sum(axis=1)
        largest = max(largest, values.max(initial=0))
    return totals if largest > 1 else None


def _blocks(matrix: Matrix, rows: np.ndarray) -> Iterator[tuple[slice, Matrix]]:
    """Yield float64 copies of ``rows``, a few at a time, each with its place in ``rows``."""
    per_row = matrix.shape[1] if isinstance(matrix, np.ndarray) else matrix.nnz / matrix.shape[0] / 4
    step = max(1, int(_BLOCK_VALUES / max(per_row, 16)))
    for start in range(0, len(rows), step):
        span = slice(start, start + step)
        yield span, matrix[rows[span]].astype(np.float64, copy=False)


def _add_up(members: sparse.csc_array, block: Matrix, values: np.ndarray) -> np.ndarray:
    """Sum by cluster a matrix that has the layout of ``block`` and the given values."""
    if isinstance(block, np.ndarray):
        return members @ values
    return (members.tocsr() @ sparse.csr_array((values, block.indices, block.indptr), block.shape)).toarray()
