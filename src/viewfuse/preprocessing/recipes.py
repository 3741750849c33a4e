"""The recipes for a view's values, and the rules that choose among them without labels."""

import numpy as np
from scipy import sparse
from scipy.stats import spearmanr

from viewfuse.data import Matrix
from viewfuse.preprocessing import columns as ops
from viewfuse.preprocessing.pca import principal_axes

RECIPES = {
    "tfidf": "logarithm, inverse document frequency, rows of unit length",
    "counts": "divided by the sample's total, logarithm",
    "log": "logarithm",
    "sqrt": "square root",
    "center": "centred",
    "zscore": "centred",
    "none": "values as given",
}
MOSTLY_ZEROS = 0.85
_CLUMPED = 0.2  # share of a column's range that lies in gaps


def choose(sample: Matrix, *, signed: bool) -> str:
    """Return the recipe for a view, from some of its rows and from whether any value is negative."""
    if sparse.issparse(sample):
        return "center" if signed else "tfidf"
    if signed:
        return "zscore" if column_units(sample) is not None else "center"
    if not (sample == sample.round()).all():
        return "sqrt"
    if _differ_in_depth(sample):
        return "counts"
    is_skewed = sample.max() > 300 and sample.mean() > 2 * np.median(sample)
    return "log" if is_skewed else "sqrt"


def _differ_in_depth(counts: np.ndarray) -> bool:
    """Return whether the totals are a nuisance: they vary, all columns follow, and they mark no groups."""
    counts = counts[counts.any(axis=1)]
    if min(counts.shape) < 5 or counts.max() <= 10:  # so small a range is more likely codes or ratings
        return False
    totals = counts.sum(axis=1)
    low, high = np.quantile(totals, [0.05, 0.95])
    if high < 2 * low:
        return False
    centred, depth = counts - counts.mean(axis=0), totals - totals.mean()
    follows = depth @ centred > 0.2 * np.linalg.norm(depth) * np.linalg.norm(centred, axis=0)
    if follows.mean() < 0.7:
        return False
    if not is_clumped(np.log(totals)[:, None]):
        return True
    shares = np.sqrt(counts / totals[:, None], dtype=np.float32)
    shares -= shares.mean(axis=0)
    if not shares.any():
        return False
    return is_clumped(shares @ principal_axes(shares, np.zeros(shares.shape[1], np.float32), 3)[0])


def column_units(sample: np.ndarray, *, always: bool = False) -> np.ndarray | None:
    """Return a divisor for each column if the columns are in different units, else None.

    Columns in one unit keep their sizes, because there the large ones tend to hold the signal. A gap
    between groups of values is signal too, so it counts neither as a column's size nor against it.
    """
    bulk = _bulk(sample, 0.02)
    spans, solid = bulk[-1] - bulk[0], np.maximum(1 - _gap_share(bulk), 0.1)
    solid[(np.diff(bulk, axis=0) > 0).sum(axis=0) < 20] = 1  # codes and small counts are all gaps
    sizes = (spans * solid)[spans > 0]
    if not always:
        if len(sizes) < 2:
            return None
        low, middle, high = np.quantile(sizes, [0.2, 0.5, 0.8], method="nearest")
        if (high < 5 * low and sizes.max() < 12 * middle) or _are_components(sample):
            return None
    units = np.where(spans > 0, bulk.std(axis=0, dtype=float) * solid, sample.std(axis=0, dtype=float))
    return np.where(units > 0, units, np.maximum(np.abs(sample[0]), 1))


def _are_components(sample: np.ndarray) -> bool:
    """Return whether the columns are principal components already: uncorrelated, the largest first."""
    spreads = sample.std(axis=0, dtype=float)
    if len(spreads) < 10 or not spreads.all() or spearmanr(spreads, np.arange(len(spreads))).statistic > -0.9:
        return False
    return np.abs(np.triu(np.corrcoef(sample[:, :50].T), 1)).max() < 0.2


def is_clumped(scores: np.ndarray) -> bool:
    """Return whether the values of any column fall into groups with empty gaps between them.

    The tails are left out, since a thin one has gaps too.
    """
    return bool((_gap_share(_bulk(scores, 0.05)) > _CLUMPED).any())


def _bulk(sample: np.ndarray, tail: float) -> np.ndarray:
    """Sort each column and drop this share at either end."""
    cut = int(tail * len(sample))
    return np.sort(np.ascontiguousarray(sample.T)).T[cut : len(sample) - cut]


def _gap_share(bulk: np.ndarray) -> np.ndarray:
    spans, steps = bulk[-1] - bulk[0], np.diff(bulk, axis=0)
    is_gap = steps > np.clip(30 / len(bulk), 0.03, 0.12) * spans
    return (steps * is_gap).sum(axis=0) / np.where(spans > 0, spans, 1)


def has_flat_floor(variances: np.ndarray, n_rows: int, n_columns: int) -> bool:
    """Return whether the smaller half of the principal variances is as even as white noise would give."""
    middle, last = len(variances) // 2, len(variances) - 1 - len(variances) // 10
    # Quantiles of the Marchenko–Pastur law, which the variances of white noise follow.
    rank, longer = sorted((n_rows - 1, n_columns))
    root = np.sqrt(rank / longer)
    grid = np.linspace((1 + root) ** 2, (1 - root) ** 2, 402)[1:-1]
    mass = np.cumsum(np.sqrt(((1 + root) ** 2 - grid) * (grid - (1 - root) ** 2)) / grid)
    expected = np.interp((np.array([middle, last]) + 0.5) / rank, mass / mass[-1], grid)
    return bool(variances[middle] / variances[last] < 1.1 * expected[0] / expected[1])


def compress(matrix: Matrix, recipe: str, unit: float) -> Matrix:
    """Apply a recipe's function to the values. A negative value is treated as its opposite's mirror."""
    if recipe == "counts":
        matrix = ops.divide_rows(matrix, matrix.sum(axis=1) / unit)
    elif recipe == "tfidf":
        matrix = ops.apply(lambda x: x / unit, matrix)
    elif recipe not in ("log", "sqrt"):
        return matrix
    function = np.sqrt if recipe == "sqrt" else np.log1p
    if ops.values(matrix).min(initial=0) >= 0:
        return ops.apply(function, matrix)
    return ops.apply(lambda x: np.copysign(function(np.abs(x)), x), matrix)
