"""Known classes, lined up with the samples. They serve only to score a finished result."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.data.facts import obs_column
from viewfuse.data.ids import (
    as_text,
    check_overlap,
    index_ids,
    keys,
    numbers_serve_as_ids,
    require_unique,
    respelt,
    row_numbers,
    shortened,
)
from viewfuse.data.wording import count
from viewfuse.errors import InputError, unknown

if TYPE_CHECKING:
    from viewfuse.data.core import Views


def as_labels(labels: Any, n_samples: int, source: str = "the labels") -> np.ndarray:
    """Return one label per sample as an object array, with None for the unlabelled."""
    values = np.array(labels, dtype=object)
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.shape != (n_samples,):
        found = count(len(values), "label") if values.ndim == 1 else f"labels of shape {values.shape}"
        raise InputError(
            f"Found {found} in {source}, for {count(n_samples, 'sample')}. "
            "Give one label for each sample, or sample IDs with the labels."
        )
    values[pd.isna(values)] = None
    return values


def align_labels(labels: Any, views: "Views", source: str) -> tuple[np.ndarray, list[str]]:
    """Return ``labels`` in the order of the samples, and notices."""
    if isinstance(labels, Mapping):
        labels = pd.Series(labels)
    if isinstance(labels, pd.DataFrame) and len(labels) == 1 < len(views):
        labels = labels.T
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if not isinstance(labels, pd.Series):
        return as_labels(labels, len(views), source), []
    ours: Any = views.sample_ids if views.has_sample_ids or views.numbered else None
    if views.numbered and ours is not None and (numbers := row_numbers(ours)):
        ours = numbers
    rows, notices = match_rows(
        index_ids(labels.index), len(views) if ours is None else ours, source, views.id_pattern
    )
    aligned = as_labels(labels, len(labels), source)[rows]
    aligned[rows < 0] = None
    if n_unlabelled := int(pd.isna(aligned).sum()):
        notices.append(f"No label for {count(n_unlabelled, 'sample')}: clustered, but not scored.")
    return aligned, notices


def match_rows(
    theirs: np.ndarray | range,
    ours: np.ndarray | range | int,
    source: str,
    pattern: re.Pattern[str] | None = None,
) -> tuple[np.ndarray, list[str]]:
    """Return each sample's position among the IDs in ``source``, or -1, and notices.

    A range stands for row numbers, and an int for so many samples without IDs. Those match by position.
    """
    if isinstance(ours, range) and isinstance(theirs, np.ndarray) and numbers_serve_as_ids(ours, theirs):
        ours = as_text(ours)
    if isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray):
        samples = keys(ours)
        index, notices = respelt(keys(shortened(theirs, pattern)), samples, source)
        rows = np.flatnonzero(index.isin(samples))  # other samples' rows may repeat
        require_unique(index[rows], source, lambda at: rows[at] + 1)
        notices += check_overlap(samples, index.unique(), "the data", source)
        return np.append(rows, -1)[index[rows].get_indexer(samples)], notices
    n_samples = ours if isinstance(ours, int) else len(ours)
    if len(theirs) != n_samples:
        raise InputError(
            f"Found {count(len(theirs), 'row')} in {source}, for {count(n_samples, 'sample')}. Unless "
            "both have sample IDs, they are matched by position, so the numbers must agree."
        )
    one_sided = isinstance(ours, np.ndarray) or isinstance(theirs, np.ndarray)
    notices = [f"Matched {source} to the samples by position, since only one of the two has sample IDs."]
    return np.arange(n_samples), notices if one_sided else []


def without_column(X: Any, column: str) -> tuple[Any, pd.Series]:
    """Return ``X`` without a column of labels, and that column."""
    if hasattr(X, "obs"):
        labels = obs_column(column, X.obs, {name: part.obs for name, part in getattr(X, "mod", {}).items()})
        if labels is None:
            raise no_such_labels(column, list(X.obs))
        return X, labels
    is_list = isinstance(X, list | tuple)
    parts = dict(X) if isinstance(X, Mapping) else dict(enumerate(X if is_list else [X]))
    frames = {key: part for key, part in parts.items() if isinstance(part, pd.DataFrame)}
    if not (holding := {key: frame for key, frame in frames.items() if column in frame}):
        raise no_such_labels(column, [name for frame in frames.values() for name in frame])
    labels = first_known([frame[column] for frame in holding.values()])
    parts |= {key: frame.drop(columns=column) for key, frame in holding.items()}
    if isinstance(X, Mapping):
        return parts, labels
    return list(parts.values()) if is_list else parts[0], labels


def no_such_labels(column: str, columns: list[Any]) -> InputError:
    return unknown("label file or column", column, map(str, columns))


def first_known(columns: list[pd.Series]) -> pd.Series:
    """Return each sample's label from the first column that has one."""
    merged, *others = columns
    for column in others:
        in_step = merged.index.equals(column.index)
        merged = merged.where(merged.notna(), column) if in_step else merged.combine_first(column)
    return merged
