"""From the objects that users hold in memory to ``Views``."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.checks import as_matrix, as_slice
from viewfuse.data.core import Views
from viewfuse.data.frames import index_ids, measurements, refuse_ids_in_a_column
from viewfuse.data.ids import as_text
from viewfuse.data.table import Table, join
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, unknown


def default_name(position: int) -> str:
    """Return the name of a view that was given none."""
    return f"view{position}"


def as_views(X: Any, view_columns: Mapping[str, Any] | None = None) -> Views:
    """Return any of the inputs that estimators take as ``Views``.

    Parameters
    ----------
    X : Views, MuData, AnnData, dict or list of matrices, or one matrix
        A matrix is an array, sparse matrix or DataFrame of shape (n_samples, n_features). DataFrames are
        joined by index. Views without names are called ``view0``, ``view1`` and so on.
    view_columns : mapping of str to column names, positions or a slice, optional
        Splits one matrix into views. It has no effect on input that is in views already.
    """
    if isinstance(X, Views):
        X.require_a_view_each()
        return X
    if isinstance(X, str | PathLike) or (
        isinstance(X, list | tuple) and X and isinstance(X[0], str | PathLike)
    ):
        raise InputError("Found a file name where data was expected. Open files with viewfuse.read first.")
    if hasattr(X, "obs_names") and hasattr(X, "mod"):
        return in_order_of(_join(X.mod), X.obs_names)
    if isinstance(X, Mapping):
        return _join(X)
    if isinstance(X, list | tuple) and (not X or any(map(_is_matrix, (X[0], X[-1])))):
        return _join({default_name(position): view for position, view in enumerate(X)})
    if isinstance(X, pd.DataFrame) and X.index.dtype.kind in "iu" and not X.index.is_unique:
        X = X.reset_index(drop=True)  # concatenated or resampled rows, which need no join
    return _join({default_name(0): X} if view_columns is None else _split(X, view_columns))


def as_table(name: str, values: Any, source: str | None = None) -> Table:
    """Return one array, sparse matrix, DataFrame or AnnData as a table."""
    source = source or f"view {quote(name)}"
    if hasattr(values, "obs_names"):
        if values.X is None:
            raise InputError(f"{source} has no matrix X. Put one of its layers there.")
        matrix = values.to_memory().X if values.isbacked else values.X
        return Table(name, source, matrix, as_text(values.obs_names), as_text(values.var_names))
    if isinstance(values, pd.Series):
        values = values.to_frame()
    if not isinstance(values, pd.DataFrame):
        return Table(name, source, values)
    matrix, kept, notices = measurements(values, source, lambda row: f"sample {quote(values.index[row])}")
    columns = index_ids(values.columns)
    features = None if isinstance(columns, range) else columns[kept]
    return Table(name, source, matrix, index_ids(values.index), features, notices=notices)


def in_order_of(views: Views, ids: Any) -> Views:
    """Return the samples in the order of ``ids``, if all of them are there."""
    rows = pd.Index(views.sample_ids).get_indexer(ids)
    rows = rows[rows >= 0]
    return views[rows] if len(rows) == len(views) and (np.diff(rows) < 0).any() else views


def obs_column(name: str, shared: pd.DataFrame, modalities: Mapping[str, pd.DataFrame]) -> pd.Series | None:
    """Return a column of a MuData's own ``obs``, or else as much of it as its modalities have."""
    if name in shared:
        return shared[name].astype(object)
    parts = [
        obs[column].astype(object).dropna()
        for modality, obs in modalities.items()
        if (column := name.removeprefix(f"{modality}:")) in obs
    ]
    if not parts:
        return None
    merged = pd.concat(parts)
    return merged[~merged.index.duplicated()]


def _is_matrix(item: Any) -> bool:
    if hasattr(item, "shape"):
        return len(item.shape) >= 2
    return isinstance(item, list | tuple) and bool(item) and np.ndim(item[0]) > 0


def _join(named: Mapping[Any, Any]) -> Views:
    refuse_ids_in_a_column({name: it for name, it in named.items() if isinstance(it, pd.DataFrame)})
    return join([as_table(str(name), values) for name, values in named.items()])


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
