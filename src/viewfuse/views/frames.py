"""Telling a DataFrame's measurements from its other columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.errors import InputError
from viewfuse.views.checks import Matrix
from viewfuse.views.ids import as_text
from viewfuse.views.wording import count, quote, some


def index_ids(index: pd.Index) -> np.ndarray | None:
    """Return an index as text, or None for the row numbers that pandas gives by default."""
    if isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None):
        return None
    return as_text(index)


def measurements(
    frame: pd.DataFrame, source: str, locate: Callable[[int], str]
) -> tuple[Matrix, np.ndarray, list[str]]:
    """Return the numeric columns as a matrix, a mask of which those are, and notices on the others.

    A column of text, categories or dates is left out. One that mixes numbers and words is refused, with
    ``locate(row)`` saying where.
    """
    dtypes = frame.dtypes.to_numpy()
    kept = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    converted = {}
    for position in np.flatnonzero(~kept):
        column = frame.iloc[:, position]
        if dtypes[position].kind == "c":
            raise InputError(f"{source}: column {quote(column.name)} holds complex numbers. Give real ones.")
        is_text = pd.api.types.is_string_dtype(dtypes[position])
        if is_text and (numbers := _numbers(column, source, locate)) is not None:
            converted[position], kept[position] = numbers, True
    if not kept.any():
        raise InputError(
            f"{source} has no column of numbers. Its columns are: {some(frame.columns) or 'none'}."
        )
    notices = []
    if converted:
        frame = frame.copy(deep=False)
        for position, numbers in converted.items():
            frame.isetitem(position, numbers)
    if not kept.all():
        left_out = frame.columns[~kept]
        notices.append(
            f"{source}: left out {count(len(left_out), 'column')} of text or dates: {some(left_out)}."
        )
        frame = frame.iloc[:, kept]
    return _matrix(frame), kept, notices


def _numbers(column: pd.Series, source: str, locate: Callable[[int], str]) -> np.ndarray | None:
    """Return a column of objects as numbers, or None if it is text."""
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    words = np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy())
    if not len(words):
        return numbers
    n_numbers = int((~np.isnan(numbers)).sum())
    if n_numbers < len(words):
        return None
    raise InputError(
        f"{source}: {locate(words[0])} has {quote(column.iloc[words[0]])} in column {quote(column.name)}, "
        f"among {count(n_numbers, 'number')}. Correct or empty that cell, or leave the column out."
    )


def _matrix(frame: pd.DataFrame) -> Matrix:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=np.result_type(*dtypes))
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
