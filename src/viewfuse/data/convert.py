"""From the objects that users hold in memory to ``Views``."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.axes import orient
from viewfuse.data.checks import as_matrix, as_slice
from viewfuse.data.columns import measurements_only, transposed
from viewfuse.data.core import Views, default_name
from viewfuse.data.facts import with_shared
from viewfuse.data.frames import frame_tables, refuse_ids_in_a_column
from viewfuse.data.ids import as_text
from viewfuse.data.schema import Schema
from viewfuse.data.table import Table, join
from viewfuse.data.use import as_names
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, unknown


def as_views(
    X: Any, view_columns: Mapping[str, Any] | None = None, *, use: Any = None, schema: Schema | None = None
) -> Views:
    """Return any of the inputs that estimators take as ``Views``.

    Parameters
    ----------
    X : Views, MuData, AnnData, dict or list of matrices, or one matrix
        A matrix is an array, sparse matrix or DataFrame of shape (n_samples, n_features). DataFrames are
        joined by index, under the column rules of files. Views without names are ``view0``, ``view1``...
    view_columns : mapping of str to column names, positions or a slice, optional
        Splits one matrix into views. It has no effect on input that is in views already.
    use : names or "all", optional
        Columns of categories, dates or text to train on too.
    schema : Schema, optional
        A model's views, whose column names show how to take new samples.
    """
    use = as_names(use)
    if isinstance(X, Views):
        views = X.using(use) if use else X
        views.require_a_view_each()
        return views
    if isinstance(X, str | PathLike) or (
        isinstance(X, list | tuple) and X and isinstance(X[0], str | PathLike)
    ):
        raise InputError("Found a file name where data was expected. Open files with viewfuse.read first.")
    if hasattr(X, "obs_names") and hasattr(X, "mod"):
        return _modalities(X)
    if isinstance(X, list | tuple) and (not X or any(map(_is_matrix, (X[0], X[-1])))):
        X = {default_name(position): view for position, view in enumerate(X)}
    elif not isinstance(X, Mapping):
        if isinstance(X, pd.DataFrame) and X.index.dtype.kind in "iu" and not X.index.is_unique:
            X = X.reset_index(drop=True)  # concatenated or resampled rows, which need no join
        X = {default_name(0): X} if view_columns is None else _split(X, view_columns)
    return _join(X, use, schema)


def in_order_of(views: Views, ids: Any) -> Views:
    """Return the samples in the order of ``ids``, if all of them are there."""
    if np.array_equal(views.sample_ids, ids):
        return views
    rows = pd.Index(views.sample_ids).get_indexer(ids)
    rows = rows[rows >= 0]
    return views[rows] if len(rows) == len(views) and (np.diff(rows) < 0).any() else views


def _modalities(mdata: Any) -> Views:
    measured = {name: part for name, part in mdata.mod.items() if part.X is not None} or mdata.mod
    tables = [table for name, part in measured.items() for table in _tables(name, part, ())]
    for table, part in zip(tables, measured.values(), strict=True):
        table.facts = with_shared(part.obs, mdata.obs, table.name)
    notices = [
        f"Left out the modality {quote(name)}, which has no X." for name in mdata.mod if name not in measured
    ]
    return in_order_of(join(tables, notices=notices), mdata.obs_names)


def _tables(name: str, values: Any, as_words: Any) -> list[Table]:
    source = f"view {quote(name)}"
    if hasattr(values, "obs_names"):
        if values.X is None:
            raise InputError(f"{source} has no matrix X. Put one of its layers there.")
        matrix = values.to_memory().X if values.isbacked else values.X
        return [
            Table(
                name, source, matrix, as_text(values.obs_names), as_text(values.var_names), facts=values.obs
            )
        ]
    if isinstance(values, pd.Series):
        values = values.to_frame()
    if isinstance(values, pd.DataFrame):
        return frame_tables(name, values, source, as_words)
    return [Table(name, source, as_matrix(values, source))]


def _is_matrix(item: Any) -> bool:
    if hasattr(item, "shape"):
        return len(item.shape) >= 2
    return isinstance(item, list | tuple) and bool(item) and np.ndim(item[0]) > 0


def _join(named: Mapping[Any, Any], use: tuple[str, ...], schema: Schema | None) -> Views:
    refuse_ids_in_a_column({name: it for name, it in named.items() if isinstance(it, pd.DataFrame)})
    features, encoded = (schema.numeric_columns, schema.encoded_columns) if schema else (set(), None)
    as_words = {*use, *(encoded or ())}
    tables = [table for name, values in named.items() for table in _tables(str(name), values, as_words)]
    if any(table.corner is not None for table in tables):
        turned = orient([table.axes() for table in tables], features=features, files=False)
        tables = [
            table
            if table.corner is None
            else measurements_only(transposed(table) if turn else table, features)
            for table, turn in zip(tables, turned, strict=True)
        ]
    return join(tables, use=use, encoded=encoded)


def _split(X: Any, view_columns: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(view_columns, Mapping):
        raise InputError('view_columns must map names of views to columns, as in {"rna": slice(0, 200)}.')
    names = X.columns if isinstance(X, pd.DataFrame) else None
    X = as_matrix(X, "X") if names is None else X
    parts = {}
    for view, columns in view_columns.items():
        picked = _positions(columns, names, X.shape[1], f"view_columns[{quote(view)}]")
        if names is not None:
            parts[view] = X.iloc[:, picked]
        else:
            parts[view] = X[:, picked if sparse.issparse(X) else as_slice(picked)]
    return parts


def _positions(columns: Any, names: pd.Index | None, width: int, what: str) -> np.ndarray:
    wanted = columns if isinstance(columns, slice) else np.atleast_1d(columns)
    ends = [wanted.start, wanted.stop] if isinstance(wanted, slice) else wanted[:1]
    if any(isinstance(end, str) for end in ends):
        if names is None:
            raise InputError(f"{what} names columns, but X has no column names. Give positions.")
        for name in ends if isinstance(wanted, slice) else wanted:
            if name is not None and name not in names:
                raise unknown("column", name, map(str, names))
        if not isinstance(wanted, slice):
            return names.get_indexer_for(wanted)
        wanted = names.slice_indexer(wanted.start, wanted.stop, wanted.step)
    try:
        return np.arange(width)[wanted]
    except IndexError as error:
        raise InputError(f"{what} does not fit the {width:,} columns of X: {error}.") from error
