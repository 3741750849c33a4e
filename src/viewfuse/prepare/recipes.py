"""What kind of values a view holds, and the scale on which to compare them.

Every judgement rests on shares and quantiles of the observed values, so that no single cell decides it and
the unit of the view does not matter.
"""

import numpy as np

from viewfuse.data import Matrix
from viewfuse.prepare import columns as ops

RECIPES = {
    "tfidf": "logarithm, inverse document frequency, rows of unit length",
    "counts": "divided by the sample's total, logarithm",
    "log": "logarithm",
    "sqrt": "square root",
    "indicators": "centred",
    "center": "centred",
    "zscore": "centred",
    "none": "values as given",
}
# Where a column marks a word or a category, the weak axes are the rare ones, and must not be raised.
OCCURRENCES = ("tfidf", "indicators")
MOSTLY_ZEROS = 0.85  # from this share on, a view is about which of its features occur
VOCABULARY = 70  # the fewest columns for that. Among fewer, a row of zeros is one more pattern
NARROW = 25  # up to this many columns, each has a meaning and a unit of its own, and a row's total is signal
SIGNED = 0.01  # a smaller share of negative values is taken for stray ones
SKEWED = 0.3  # Kelly's skewness from which values are compared by ratio
MIXED_UNITS = 5  # the ratio between columns' spreads, at the quartiles, that one unit does not explain
# In one unit, the most that a column counts: in median spreads, and against the variance of all the columns.
LARGEST_COLUMN, LARGEST_SHARE = 8, 0.2
LEAST_NOISE = 0.1  # the least share of a column's spread that is taken for noise
# The steps of a column of so few values, such as sex as 0 or 1, would part the samples by themselves. So it
# counts by the share of it that the other columns explain, and at least this much.
STEPS, STEP_WEIGHT = 4, 0.4
FEW_LEVELS = 10  # up to this many different values are codes, not measurements
MANY_VALUES = 7  # a row of zeros is implausible where nearly all others have this many values
_MOST_COMPARED = 300  # columns, up to which each one's noise is told from the others


def is_signed(sample: Matrix) -> bool:
    """Return whether negative values are a regular part of the view."""
    values = ops.values(sample)
    return bool(np.count_nonzero(values < 0) > SIGNED * np.count_nonzero(values > 0))


def choose(sample: Matrix) -> str:
    """Return the recipe for a view, from some of its rows. They may have gaps."""
    if is_signed(sample):
        return "center"
    if not isinstance(sample, np.ndarray):
        return "tfidf"
    if sample.shape[1] > NARROW and not _one_column_is_the_total(sample):
        return "counts" if _skewness(_deciles(sample, by_column=False)) > SKEWED else "center"
    return "log" if (_skewness(_deciles(sample, by_column=True)) > SKEWED).any() else "center"


def knees(sample: Matrix, *, by_column: bool) -> np.ndarray:
    """Return the value up to which `compress` is linear, and above which it is a logarithm.

    It is the offset that makes the deciles symmetric, so the less skew there is, the less is changed. It is
    no less than the first decile, which puts a zero just under the smallest values that are detected.
    """
    low, middle, high = _deciles(sample, by_column=by_column)
    bend = np.maximum(low + high - 2 * middle, 1e-3 * middle)
    return np.maximum(
        np.maximum(middle * (middle / bend) - low * (high / bend), (high == low) * 1e3 * low), low
    )


def compress(matrix: Matrix, recipe: str, unit: float, knee: np.ndarray | None) -> Matrix:
    """Apply a recipe's function to the values. A negative value is treated as its opposite's mirror."""
    if recipe == "counts":
        matrix = ops.divide_rows(matrix, ops.totals(matrix) / unit)
    elif recipe == "tfidf":
        matrix = ops.apply(lambda x: x / unit, matrix)
    elif recipe not in ("log", "sqrt"):
        return matrix
    if knee is not None:
        matrix = ops.apply(lambda x: x / ops.by_column(matrix, knee.astype(x.dtype)), matrix)
    function = np.sqrt if recipe == "sqrt" else np.log1p
    if not (ops.values(matrix) < 0).any():
        return ops.apply(function, matrix)
    return ops.apply(lambda x: np.copysign(function(np.abs(x)), x), matrix)


def column_scales(sample: np.ndarray, *, always: bool) -> tuple[np.ndarray, bool]:
    """Return a divisor for each column, and whether that brings them all to one scale.

    Columns in one unit keep their sizes, because there the large ones tend to hold the signal.
    """
    spreads = _spreads(sample)
    low, middle, high = np.quantile(spreads, [0.25, 0.5, 0.75])
    is_mixed = len(spreads) <= NARROW or high > MIXED_UNITS * low
    if always or (is_mixed and not _are_components(spreads)):
        if len(spreads) <= _MOST_COMPARED:
            n_levels = 1 + (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
            noise = np.minimum(_uniqueness(sample), 1)
            related = np.maximum(1 - noise**2, STEP_WEIGHT)
            spreads *= noise / np.where(n_levels <= STEPS, related, 1)
        return spreads, True
    return np.maximum(middle, spreads / min(LARGEST_COLUMN, (LARGEST_SHARE * len(spreads)) ** 0.5)), False


def zeros_are_missing(sample: Matrix) -> bool:
    """Return whether a row of zeros, beside these rows that have values, stands for "not measured"."""
    values = ops.values(sample).ravel()
    values = values[np.abs(values) > 0]
    if len(np.unique(values[:5000])) <= FEW_LEVELS:
        return False
    n_values = ops.apply(lambda x: np.abs(x) > 0, sample).sum(axis=1)
    return bool(
        np.quantile(n_values, 0.1)
        >= (min(MANY_VALUES, sample.shape[1]) if is_signed(sample) else MANY_VALUES)
    )


def _one_column_is_the_total(sample: np.ndarray) -> bool:
    """Return whether one column is most of most rows' totals, as where the columns are in mixed units."""
    largest = sample[:, ops.means(sample).argmax()]
    return bool(np.mean(largest > ops.totals(sample) / 2) > 0.5)


def _deciles(sample: Matrix, *, by_column: bool) -> np.ndarray:
    """Return the first, fifth and ninth decile of the positive values: (3, n_columns), or (3, 1) for all."""
    if by_column:
        columns = list(ops.as_floats(sample, keep_sparse=False).T)
    else:
        values = ops.values(sample).ravel()
        columns = [values[:: 1 + len(values) // 100_000 * 2]]
    ranked = (np.sort(column[column > 0]) for column in columns)
    return np.array(
        [x[len(x) * np.array([1, 5, 9]) // 10] if len(x) else np.ones(3) for x in ranked], float
    ).T


def _skewness(deciles: np.ndarray) -> np.ndarray:
    low, middle, high = deciles
    return (low + high - 2 * middle) / np.where(high > low, high - low, 1)


def _spreads(sample: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, with its most extreme values pulled in.

    It is taken per value that is there, so that a column of mostly zeros or gaps is not scaled up.
    """
    ranked = np.sort(sample.T.astype(float))
    counts = (~np.isnan(ranked)).sum(axis=1, keepdims=True)
    cut = counts // 50
    low, high = (np.take_along_axis(ranked, at, axis=1) for at in (cut, counts - 1 - cut))
    ranked = np.where(high > low, np.clip(ranked, low, high), ranked)
    ranked -= np.nansum(ranked, axis=1, keepdims=True) / np.maximum(counts, 1)
    spreads = np.sqrt(
        np.nansum(np.square(ranked), axis=1) / np.maximum(np.count_nonzero(np.abs(sample) > 0, axis=0), 1)
    )
    return np.where(spreads > 0, spreads, spreads.max() or 1.0)


def _uniqueness(sample: np.ndarray) -> np.ndarray:
    """Return the part of each column's spread that the other columns do not explain."""
    columns = ops.unit_rows(np.nan_to_num(sample - ops.means(sample)).T)
    ridge = LEAST_NOISE**2 + len(columns) / len(sample) / 4
    return np.diag(np.linalg.inv(columns @ columns.T + ridge * np.eye(len(columns)))) ** -0.5


def _are_components(spreads: np.ndarray) -> bool:
    """Return whether the columns look like principal components: many, and the largest first."""
    return len(spreads) >= 10 and bool(np.mean(np.diff(spreads) < 0) > 0.85)
