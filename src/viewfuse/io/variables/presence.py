"""The two ways in which files of variables mark missing views: a 0/1 matrix, or row numbers for each view."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from viewfuse.data import Matrix
from viewfuse.data.checks import row_blocks
from viewfuse.data.limits import require_memory
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option

_MARKS_GAPS = re.compile(r"miss|absent|lost|unobs", re.IGNORECASE)
_MARKS_VIEWS = re.compile(r"mask|ind(?:ex|ic|$)|idx|present|exist|avail|observ|fold|^sn$", re.IGNORECASE)


@dataclass
class Marks:
    """A variable that lists some rows for each view: those it has or, in some files, those it lacks."""

    name: str
    rows: list[np.ndarray]  # positions from 0
    n_samples: int | None  # a matrix tells, and lists of rows don't

    def count_rows_of(self, matrices: list[Any]) -> bool:
        """Say whether each view holds just the listed rows, with no placeholders."""
        return all(len(rows) in matrix.shape for rows, matrix in zip(self.rows, matrices, strict=True))

    @property
    def fewest_samples(self) -> int:
        return self.n_samples or max(int(rows.max(initial=0)) for rows in self.rows) + 1

    def mask(self, n_samples: int, source: str) -> np.ndarray:
        """Return the marks as bool (n_samples, n_views)."""
        if self.fewest_samples > n_samples:
            raise InputError(
                f"{source}: {quote(self.name)} lists row {self.fewest_samples:,}, but there are "
                f"{n_samples:,} samples. Correct or remove it."
            )
        require_memory(n_samples * len(self.rows), f"Reading {source}")
        marked = np.zeros((n_samples, len(self.rows)), dtype=bool)
        for position, rows in enumerate(self.rows):
            marked[rows, position] = True
        return marked

    def presence(self, matrices: list[Matrix], source: str, is_asked: bool) -> np.ndarray:
        """Return the mask or its opposite, whichever says that a view is there."""
        marked = self.mask(matrices[0].shape[0], source)
        empty = np.column_stack([_placeholder_rows(matrix) for matrix in matrices])
        possible = [present for present in (marked, ~marked) if present.any(axis=1).all()]
        for present in possible:
            if not present.all() and empty[~present].all():
                return present
        if len(possible) == 1 or (possible and not _MARKS_GAPS.search(self.name)):
            return possible[0]
        if possible and is_asked:  # the user vouches for it, so its name is taken at its word
            return possible[1] & ~np.column_stack([_is_nan(matrix) for matrix in matrices])
        raise InputError(
            f"{source}: {quote(self.name)} seems to mark missing views, but it is unclear whether it marks "
            f"those that a sample has or lacks. Say {option('mask', self.name)} if it marks those it lacks."
        )


def as_marks(name: str, value: Any, matrices: list[Any]) -> Marks | None:
    """Return a variable as marks of which samples have ``matrices``, or None if it is something else."""
    if (rows := as_row_lists(value)) is not None:
        return Marks(name, rows, None) if len(rows) == len(matrices) else None
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if (mask := _as_mask(value, len(matrices))) is None:
        return None
    marks = Marks(name, [np.flatnonzero(column) for column in mask.T], len(mask))
    fits = all(len(mask) in matrix.shape for matrix in matrices) or marks.count_rows_of(matrices)
    return marks if fits else None


def is_mask(name: str, value: Any, n_views: int) -> bool:
    """Say whether a matrix, or a cell of them, marks views and is not itself a narrow view of 0 and 1."""
    is_named = bool(_MARKS_GAPS.search(name) or _MARKS_VIEWS.search(name))
    if isinstance(value, list):
        return is_named and all(_as_mask(item, n_views) is not None for item in value)
    mask = _as_mask(value, n_views)
    # In a mask no sample lacks every view, whereas binary features are now and then all 0.
    return mask is not None and (is_named or bool(mask.any(axis=1).all()))


def as_row_lists(value: Any) -> list[np.ndarray] | None:
    """Return a cell of vectors of distinct whole numbers as positions from 0."""
    if not isinstance(value, list) or not value or not all(map(_lists_rows, value)):
        return None
    lists = [item.ravel().astype(np.int64) for item in value]
    first = 0 if any((rows == 0).any() for rows in lists) else 1
    return [rows - first for rows in lists]


def _lists_rows(item: Any) -> bool:
    if not isinstance(item, np.ndarray) or item.dtype.kind not in "iuf" or item.size not in (0, *item.shape):
        return False
    whole = np.isfinite(item) & (item >= 0) & (item == np.floor(item))
    return bool(whole.all()) and len(np.unique(item)) == item.size


def _as_mask(value: Any, n_views: int) -> np.ndarray | None:
    """Return a matrix of 0 and 1 with a column or a row for each view, as bool (n_samples, n_views)."""
    if (
        getattr(value, "ndim", 0) != 2
        or value.dtype.kind not in "biuf"
        or not 2 <= n_views == min(value.shape)
    ):
        return None
    dense = value if isinstance(value, np.ndarray) else value.toarray()
    if not np.isin(dense, (0, 1)).all():
        return None
    return (dense if value.shape[1] == n_views else dense.T).astype(bool)


def _is_nan(matrix: Matrix) -> Any:
    return np.isnan(matrix).all(axis=1) if isinstance(matrix, np.ndarray) else np.zeros(matrix.shape[0], bool)


def _placeholder_rows(matrix: Matrix) -> np.ndarray:
    """Return a mask of the rows that hold only zeros or NaN."""
    if not isinstance(matrix, np.ndarray):
        return np.asarray((abs(matrix) > 0).sum(axis=1)).ravel() == 0
    return np.concatenate([~np.nan_to_num(matrix[rows]).any(axis=1) for rows in row_blocks(matrix)])
