"""The features that set each cluster apart from the rest."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data import Matrix, Views

PER_DIRECTION = 10
SMALLEST_EFFECT = 0.2
_LARGEST_EFFECT = 50  # of a feature that is constant on both sides
_BLOCK_VALUES = 1 << 19

Scale = Callable[[Matrix], Matrix]


def find_markers(
    views: Views,
    labels: np.ndarray,
    n_clusters: int,
    scales: Mapping[str, Scale] | None = None,
    batches: np.ndarray | None = None,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Rank the features of every view by how far each cluster lies from all other samples.

    The effect size is Cohen's d: the difference of the two means over the root of the mean of the two
    variances. Missing views and cells are left out. An effect that noise would reach somewhere in a view
    that wide is not listed.

    Parameters
    ----------
    views : Views
    labels : ndarray of shape (n_samples,)
        Clusters from 0. Samples with -1 are left out.
    n_clusters : int
    scales : mapping of str to callable, optional
        By view, what puts rows on the scale on which they are compared, such as `Preparation.values`.
    batches : int array of shape (n_samples,), optional
        With these, a cluster is compared only with samples of the same batch, and the differences are
        averaged with the weights of a stratified test. So what differs between batches is no marker.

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
        contrast = _Contrast(matrix, n_clusters, (scales or {}).get(name))
        for part in [rows] if batches is None else pd.Series(rows).groupby(batches[rows]).unique():
            contrast.add(part, labels[part])
        effects = np.empty((n_clusters, matrix.shape[1]), np.float32)
        chosen = []
        for cluster in range(n_clusters):
            effects[cluster], credible, inside, outside = contrast.of(cluster)
            columns = _strongest(effects[cluster], credible)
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


class _Contrast:
    """Each cluster of one view against the other samples, added up over batches."""

    def __init__(self, matrix: Matrix, n_clusters: int, scale: Scale | None) -> None:
        self.matrix, self.scale = matrix, scale
        shape = n_clusters, matrix.shape[1]
        self.weight, self.difference, self.gap = np.zeros((3, *shape))
        self.squares, self.freedom = np.zeros((2, 2, *shape))  # inside and outside
        self.count, self.total = np.zeros((2, *shape))  # in the input's units

    def add(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Take in the samples of one batch."""
        clusters, labels = np.unique(labels, return_inverse=True)
        raw, compared = (_Sums(len(clusters), self.matrix.shape[1]) for _ in range(2))
        for span, block in _blocks(self.matrix, rows):
            if self.scale:
                compared.add(self.scale(block), labels[span])
            raw.add(block, labels[span])
        self.count[clusters] += raw.count
        self.total[clusters] += raw.first + raw.count * raw.origin
        sides = zip(clusters, raw.sides(), (compared if self.scale else raw).sides(), strict=True)
        for cluster, (count, raw_mean, _), (compared_count, mean, squares) in sides:
            weight = count.prod(axis=0) / np.maximum(count.sum(axis=0), 1)
            self.weight[cluster] += weight
            self.difference[cluster] += weight * (mean[0] - mean[1])
            self.gap[cluster] += weight * (raw_mean[0] - raw_mean[1])
            self.squares[:, cluster] += squares * (weight > 0)
            self.freedom[:, cluster] += (compared_count - 1) * (weight > 0)

    @cached_property
    def _everyone(self) -> np.ndarray:
        return np.stack([self.count.sum(axis=0), self.total.sum(axis=0)])

    def of(self, cluster: int) -> tuple[np.ndarray, ...]:
        """Return a cluster's effect sizes, which of them to believe, and the means inside and outside."""
        own = np.stack([self.count[cluster], self.total[cluster]])
        count, total = np.stack([own, self._everyone - own], axis=1)
        weight = np.where(self.weight[cluster] > 0, self.weight[cluster], np.nan)
        difference, gap = self.difference[cluster] / weight, self.gap[cluster] / weight
        variance = (self.squares[:, cluster] / (self.freedom[:, cluster] + 1)).mean(axis=0)
        rounding = max(1e-11, np.finfo(self.matrix.dtype).eps if self.matrix.dtype.kind == "f" else 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            means = total / count
            effect = difference / np.sqrt(variance + (difference / _LARGEST_EFFECT) ** 2)
        effect[np.abs(gap) <= rounding * np.abs(means).max(axis=0)] = 0
        chance = np.sqrt(2 * np.log(2 * len(effect)) / weight)  # about the largest effect among so much noise
        credible = (np.abs(effect) >= np.maximum(SMALLEST_EFFECT, chance)) & (effect * gap > 0)
        return effect, credible, means[0], means[1]


class _Sums:
    """Sums over each cluster's measured cells less ``origin``, of shape (n_clusters, n_features)."""

    def __init__(self, n_clusters: int, width: int) -> None:
        self.count, self.first, self.second = np.zeros((3, n_clusters, width))
        self.origin = np.zeros(width)

    def add(self, block: Matrix, labels: np.ndarray) -> None:
        members = sparse.csr_array(
            (np.ones(len(labels)), (labels, np.arange(len(labels)))), (len(self.count), len(labels))
        )
        if isinstance(block, np.ndarray):
            if not self.count.any():  # squares about zero would lose the variance of a column such as 1e9 ± 1
                self.origin = np.nan_to_num(np.fmax.reduce(block, axis=0), copy=False).astype(float)
            values = block - self.origin
        else:
            values = block.data.astype(float)
        self.count += members.sum(axis=1)[:, None]
        if (missing := np.isnan(values)).any():
            self.count -= _add_up(members, block, missing.astype(float))
            values[missing] = 0
        self.first += _add_up(members, block, values)
        self.second += _add_up(members, block, np.square(values, out=values))

    def sides(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield, for each cluster and beside it the rest, counts, means and squares about those means."""
        parts = np.stack([self.count, self.first, self.second], axis=1)
        everyone = parts.sum(axis=0)
        for own in parts:
            count, first, second = np.stack([own, everyone - own], axis=1)
            mean = first / np.maximum(count, 1)
            yield count, mean, np.maximum(second - first * mean, 0)


def _blocks(matrix: Matrix, rows: np.ndarray) -> Iterator[tuple[slice, Matrix]]:
    """Yield ``rows`` a few at a time, each block with its place in ``rows``."""
    per_row = matrix.shape[1] if isinstance(matrix, np.ndarray) else matrix.nnz / matrix.shape[0] / 4
    step = max(1, int(_BLOCK_VALUES / max(per_row, 16)))
    for start in range(0, len(rows), step):
        span = slice(start, start + step)
        yield span, matrix[rows[span]]


def _add_up(members: sparse.csr_array, block: Matrix, values: np.ndarray) -> np.ndarray:
    """Sum by cluster a matrix that has the layout of ``block`` and the given values."""
    if isinstance(block, np.ndarray):
        return members @ values
    return (members @ sparse.csr_array((values, block.indices, block.indptr), block.shape)).toarray()
