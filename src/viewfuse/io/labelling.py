"""Attaching known classes to views, from wherever the user keeps them."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Views, as_views
from viewfuse.data.convert import obs_column
from viewfuse.errors import InputError, unknown
from viewfuse.io.annotations import Annotations
from viewfuse.io.formats import is_file
from viewfuse.io.request import Request
from viewfuse.io.rows import Rows

_FILE_SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet", ".mat", ".npy", ".npz"}


def labelled(
    X: Any, labels: Any = None, view_columns: Mapping[str, Any] | None = None, use: Any = None
) -> Views:
    """Return data that is in memory as ``Views``, with known classes attached.

    Parameters
    ----------
    X : anything that estimators take
    labels : path, str, Series, mapping or array of shape (n_samples,), optional
        As in ``read``. A name is that of a column in ``obs`` or in a DataFrame of ``X``.
    view_columns : mapping of str to columns, optional
        Splits one matrix into views.
    """
    path, column = label_source(labels)
    if path:
        views, annotations = as_views(X, view_columns), Annotations.of_file(path, column)
        views = views.with_labels(annotations.labels(views, column), annotations.source)
        views.sources = [*views.sources, path]
        return views
    if column:
        X, labels = _without_column(X, column)
    views = as_views(X, view_columns)
    return views if labels is None else views.with_labels(labels)


def label_source(labels: Any) -> tuple[Path | None, str | None]:
    """Return the file and the column that ``labels`` names."""
    if not isinstance(labels, str | PathLike):
        return None, None
    text = str(labels)
    if is_file(text):
        return Path(text).expanduser(), None
    for position in (at for at, character in enumerate(text) if character == ":"):
        if is_file(text[:position]):
            return Path(text[:position]).expanduser(), text[position + 1 :]
    if not isinstance(labels, str) or Path(text).suffix.lower() in _FILE_SUFFIXES:
        return Path(text), None  # opening it will say that it does not exist
    return None, text


def with_own_labels(views: Views, found: list[Any], request: Request) -> Views:
    """Attach the labels that the data files themselves hold: columns, a sheet's rows or a variable."""
    found = [labels for labels in found if labels is not None]
    if not found:
        if request.label_column:
            raise _no_such(request.label_column, sorted(request.offered["column"]))
        return views
    if isinstance(found[0], Rows):
        return views.with_labels(Annotations(found[0]).labels(views, request.label_column), found[0].source)
    if all(isinstance(labels, pd.Series) for labels in found):
        return views.with_labels(_merged(found))
    if any(not np.array_equal(found[0], labels) for labels in found[1:]):
        views.notices.append("The files hold different labels. Those of the first are used.")
    return views.with_labels(found[0])


def _without_column(X: Any, column: str) -> tuple[Any, pd.Series]:
    """Return ``X`` without a column of labels, and that column."""
    if hasattr(X, "obs"):
        labels = obs_column(column, X.obs, {name: part.obs for name, part in getattr(X, "mod", {}).items()})
        if labels is None:
            raise _no_such(column, list(X.obs))
        return X, labels
    is_list = isinstance(X, list | tuple)
    parts = dict(X) if isinstance(X, Mapping) else dict(enumerate(X if is_list else [X]))
    frames = {key: part for key, part in parts.items() if isinstance(part, pd.DataFrame)}
    if not (holding := {key: frame for key, frame in frames.items() if column in frame}):
        raise _no_such(column, [name for frame in frames.values() for name in frame])
    labels = _merged([frame[column] for frame in holding.values()])
    parts |= {key: frame.drop(columns=column) for key, frame in holding.items()}
    if isinstance(X, Mapping):
        return parts, labels
    return list(parts.values()) if is_list else parts[0], labels


def _no_such(column: str, columns: list[Any]) -> InputError:
    return unknown("label file or column", column, map(str, columns))


def _merged(columns: list[pd.Series]) -> pd.Series:
    """Return each sample's label from the first column that has one."""
    merged, *others = columns
    for column in others:
        in_step = merged.index.equals(column.index)
        merged = merged.where(merged.notna(), column) if in_step else merged.combine_first(column)
    return merged
