"""Telling a DataFrame's measurements from its other columns."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.checks import Matrix
from viewfuse.data.ids import as_text
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError


def index_ids(index: pd.Index) -> np.ndarray | range:
    """Return an index as text, or as a range if it is the row numbers that pandas gives by default."""
    if isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None):
        return range(len(index))
    return as_text(index)


def refuse_ids_in_a_column(frames: Mapping[Any, pd.DataFrame]) -> None:
    """Refuse frames that would be joined by row number, although a column shows that their orders differ."""
    numbered = [(name, frame) for name, frame in frames.items() if isinstance(frame.index, pd.RangeIndex)]
    for (left_name, left), (right_name, right) in pairwise(numbered):
        # IDs are text, or whole numbers in the first column.
        suspects = [
            name
            for at, (name, dtype) in enumerate(left.dtypes.items())
            if dtype.kind in ("O" if at else "Oiu")
        ]
        for column in right.columns.intersection(suspects):
            ours, theirs = as_text(left[[column]].iloc[:, 0]), as_text(right[[column]].iloc[:, 0])
            distinct = len(set(ours)) == len(ours) >= 10 and len(set(theirs)) == len(theirs)
            if distinct and 2 * len(set(ours) & set(theirs)) > len(ours) and not np.array_equal(ours, theirs):
                raise InputError(
                    f"Views {quote(left_name)} and {quote(right_name)} list their samples differently in "
                    f"column {quote(column)}. DataFrames are joined by index: call set_index({column!r})."
                )


def is_text(n_words: Any, n_numbers: Any) -> Any:
    """Say whether a column is certainly text. With more numbers than this, its words may be mistakes."""
    return (n_words > 0) & (10 * n_numbers <= n_words)


def stray_word(source: str, place: str, column: object, word: object) -> InputError:
    """Return the error for a cell that is not a number in a column of numbers."""
    return InputError(
        f"{source}: {place} has {quote(word)} in column {quote(column)}, which otherwise holds numbers. "
        "Correct or empty that cell, or leave the column out with --drop."
    )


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
        is_object = pd.api.types.is_string_dtype(dtypes[position])
        if is_object and (numbers := _numbers(column, source, locate)) is not None:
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
    if is_text(len(words), (~np.isnan(numbers)).sum()):
        return None
    raise stray_word(source, locate(words[0]), column.name, column.iloc[words[0]])


def _matrix(frame: pd.DataFrame) -> Matrix:
    dtypes = set(frame.dtypes)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=np.result_type(*dtypes))
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
