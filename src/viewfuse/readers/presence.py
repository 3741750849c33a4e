"""The two ways in which files of variables mark missing views: a 0/1 matrix, or row numbers for each view."""

import re
from typing import Any

import numpy as np

from viewfuse.errors import InputError
from viewfuse.views import Matrix
from viewfuse.views.checks import row_blocks
from viewfuse.views.wording import quote

_MARKS_GAPS = re.compile(r"miss|absent|lost|unobs", re.IGNORECASE)
_MARKS_VIEWS = re.compile(r"mask|ind(?:ex|ic|$)|idx|present|exist|avail|observ|fold|^sn$", re.IGNORECASE)


def is_named_as_mask(name: str) -> bool:
    return bool(_MARKS_GAPS.search(name) or _MARKS_VIEWS.search(name))


def as_mask(value: Any, n_views: int) -> np.ndarray | None:
    """Return a matrix of 0 and 1 with a column or a row for each view, as bool (n_samples, n_views)."""
    if (
        isinstance(value, list)
        or value.ndim != 2
        or n_views not in value.shape
        or value.dtype.kind not in "biuf"
    ):
        return None
    dense = value if isinstance(value, np.ndarray) else value.toarray()
    if n_views < 2 or min(value.shape) < n_views or not np.isin(dense, (0, 1)).all():
        return None
    return (dense if value.shape[1] == n_views else dense.T).astype(bool)


def as_row_lists(value: Any) -> list[np.ndarray] | None:
    """Return a cell of vectors of distinct whole numbers as positions from 0."""
    if not isinstance(value, list) or not value:
        return None
    for item in value:
        if (
            not isinstance(item, np.ndarray)
            or item.dtype.kind not in "iuf"
            or item.size not in (0, *item.shape)
        ):
            return None
        if (
            not (np.isfinite(item) & (item >= 0) & (item == np.floor(item))).all()
            or len(np.unique(item)) < item.size
        ):
            return None
    lists = [item.ravel().astype(np.int64) for item in value]
    first = 0 if any((rows == 0).any() for rows in lists) else 1
    return [rows - first for rows in lists]


def placeholder_rows(matrix: Matrix) -> np.ndarray:
    """Return a mask of the rows that hold only zeros or NaN."""
    if not isinstance(matrix, np.ndarray):
        return np.asarray((abs(matrix) > 0).sum(axis=1)).ravel() == 0
    return np.concatenate([~np.nan_to_num(matrix[rows]).any(axis=1) for rows in row_blocks(matrix)])


def who_is_present(marked: np.ndarray, matrices: list[Matrix], name: str, source: str) -> np.ndarray:
    """Return ``marked`` (n_samples, n_views) or its opposite, whichever says that a view is there."""
    empty = np.column_stack([placeholder_rows(matrix) for matrix in matrices])
    possible = [present for present in (marked, ~marked) if present.any(axis=1).all()]
    for present in possible:
        if not present.all() and empty[~present].all():
            return present
    if len(possible) == 1:
        return possible[0]
    if possible and not _MARKS_GAPS.search(name):
        return marked
    raise InputError(
        f"{source}: {quote(name)} seems to mark missing views, but it is unclear whether it marks those that a "
        "sample has or those that it lacks. Remove it, and fill the rows of missing views with NaN."
    )
