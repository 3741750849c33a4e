"""From a DataFrame to a table: its numbers, its other columns and its names."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.checks import Matrix
from viewfuse.data.columns import is_text, refuse_quantities, stray_word
from viewfuse.data.ids import as_text, index_ids
from viewfuse.data.long import long_roles, pivot
from viewfuse.data.numbers import parse
from viewfuse.data.table import Table
from viewfuse.data.vocabulary import FEATURE_NAME, are_accessions, means
from viewfuse.data.wording import quote
from viewfuse.errors import InputError


def frame_tables(name: str, frame: pd.DataFrame, source: str, as_words: Collection[str] = ()) -> list[Table]:
    """Return a DataFrame as a table, or as one for each view if it is long.

    A column that mixes numbers and words is refused, unless it is named in ``as_words``.
    """
    titles = as_text(frame.columns).tolist()
    roles = long_roles(titles, lambda at: frame.iloc[:, at])
    if roles and (values := _numbers(frame.iloc[:, roles.value], source)) is not None:
        frame = frame.copy(deep=False)
        frame.isetitem(roles.value, values)
        return pivot(frame, roles, name, source, lambda row: f"row {quote(frame.index[row])}")
    if isinstance(index_ids(frame.index), range) and titles and _names_features(frame.iloc[:, 0]):
        frame, titles = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0])), titles[1:]
    dtypes = frame.dtypes.to_numpy()
    kept = np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)
    numeric = frame if kept.all() else frame.copy(deep=False)
    for position in np.flatnonzero(~kept):
        if dtypes[position].kind == "c":
            raise InputError(
                f"{source}: column {quote(titles[position])} holds complex numbers. Give real ones."
            )
        is_open = pd.api.types.is_string_dtype(dtypes[position]) and titles[position] not in as_words
        if is_open and (numbers := _numbers(frame.iloc[:, position], source)) is not None:
            numeric.isetitem(position, numbers)
            kept[position] = True
    names = np.array(titles, dtype=object)
    return [
        Table(
            name,
            source,
            _matrix(numeric if kept.all() else numeric.iloc[:, kept]),
            index_ids(frame.index),
            None if isinstance(index_ids(frame.columns), range) else names[kept],
            others=frame.iloc[:, ~kept].set_axis(names[~kept], axis=1).reset_index(drop=True),
            corner=str(frame.index.name or ""),
        )
    ]


def refuse_ids_in_a_column(frames: Mapping[Any, pd.DataFrame]) -> None:
    """Refuse frames that would be joined by row number, although a column shows that their orders differ."""
    numbered = [(name, frame) for name, frame in frames.items() if isinstance(frame.index, pd.RangeIndex)]
    for (left_name, left), (right_name, right) in pairwise(numbered):
        # IDs are text, or whole numbers in the first column.
        suspects = [
            name
            for at, (name, dtype) in enumerate(left.dtypes.items())
            if dtype.kind in ("O" if at else "Oiu") and not means(FEATURE_NAME, str(name))
        ]
        for column in right.columns.intersection(suspects):
            ours, theirs = as_text(left[[column]].iloc[:, 0]), as_text(right[[column]].iloc[:, 0])
            distinct = len(set(ours)) == len(ours) >= 10 and len(set(theirs)) == len(theirs)
            if distinct and 2 * len(set(ours) & set(theirs)) > len(ours) and not np.array_equal(ours, theirs):
                raise InputError(
                    f"Views {quote(left_name)} and {quote(right_name)} list their samples differently in "
                    f"column {quote(column)}. DataFrames are joined by index: call set_index({column!r})."
                )


def _names_features(column: pd.Series) -> bool:
    """Say whether a first column names the genes of a table that was read without ``index_col``."""
    if column.dtype.kind != "O" or len(column) < 2 or column.nunique() < 0.9 * len(column):
        return False
    return means(FEATURE_NAME, str(column.name)) or are_accessions(as_text(column[:1000]).tolist())


def _numbers(column: pd.Series, source: str) -> np.ndarray | None:
    """Return a column of objects as numbers, or None if it is text."""
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    words = np.flatnonzero(np.isnan(numbers) & column.notna().to_numpy())
    numbers[words], is_word = parse(cells := column.iloc[words].astype(str).to_numpy(object))
    if not len(words := words[is_word]):
        return numbers
    place = f"sample {quote(column.index[words[0]])}"
    if not is_text(len(words), (~np.isnan(numbers)).sum()):
        raise stray_word(source, place, column.name, column.iloc[words[0]])
    refuse_quantities(source, lambda: place, str(column.name), cells[is_word])
    return None


def _matrix(frame: pd.DataFrame) -> Matrix:
    if not (dtypes := set(frame.dtypes)):
        return np.empty(frame.shape)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=np.result_type(*dtypes))
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
