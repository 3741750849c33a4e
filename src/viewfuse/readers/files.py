"""Reading several files into one ``Views``."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.errors import InputError, unknown
from viewfuse.readers.annotations import Annotations, as_classes_text
from viewfuse.readers.cleaning import Cleaned, clean
from viewfuse.readers.formats import is_file, read_file
from viewfuse.readers.grid import Grid
from viewfuse.readers.orientation import orient
from viewfuse.readers.request import Contents, File, Request
from viewfuse.readers.rows import Rows
from viewfuse.views import Schema, Views, as_views
from viewfuse.views.convert import in_order_of, obs_column
from viewfuse.views.ids import keys
from viewfuse.views.table import Table, join
from viewfuse.views.wording import count, quote

Names = str | Iterable[str] | None


def read(
    *files: str | PathLike[str],
    labels: Any = None,
    views: Names = None,
    id_column: Names = None,
    transpose: bool | Names = None,
    drop: Names = None,
    layer: Names = None,
    header: bool | None = None,
    decimal: str | None = None,
    schema: Schema | None = None,
    **named_files: str | PathLike[str],
) -> Views:
    """Read files as they were saved, and join their views by sample ID.

    The options are needed only where a file is ambiguous, and then an error names the one to use.
    Those that take several names take a list, or one string with commas.

    Parameters
    ----------
    *files, **named_files : path or "NAME=FILE"
        Tables (text, Excel, Parquet) or .mat, .npy, .npz, .h5ad, .h5mu or 10x .h5 files. A view is named
        after its file, sheet, variable or modality unless it is given a name.
    labels : path, str, Series or array of shape (n_samples,), optional
        Known classes, for scoring: a file, "FILE:COLUMN", or the name of a column, sheet or variable in
        ``files``, which is then kept out of the features.
    views : names, optional
        The views to use, in this order. By default, all.
    id_column : names, optional
        The column of sample IDs, or "none" if the tables have none.
    transpose : bool or names, optional
        The views whose samples are columns. True or "all" means every one, and False or "none" means none.
    drop : names, optional
        Columns to leave out.
    layer : names, optional
        For .h5ad and .h5mu: the layer or ``obsm`` entry to use in place of X, as NAME or VIEW:NAME.
    header : bool, optional
        Whether the tables start with a row of column names.
    decimal : {".", ","}, optional
        The decimal mark.
    schema : Schema, optional
        A model's views. Their column names show how to read new samples, even a single one.

    Returns
    -------
    Views
        Its ``notices`` list all that was left out, transposed or matched by position.

    Examples
    --------
    >>> views = read("mrna.csv", protein="rppa_final.xlsx", labels="subtype.csv")  # doctest: +SKIP
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'The decimal mark is "." or ",", not {quote(decimal)}.')
    if isinstance(transpose, bool):
        transpose = "all" if transpose else "none"
    options = map(_names, (views, id_column, transpose, drop, layer))
    request = Request(*options, header=header, decimal=decimal, schema=schema)  # type: ignore[misc]
    given, notices = _files(files, named_files), []

    label_path, request.label_column = _label_source(labels)
    annotations = None
    if label_path and (
        twins := [file for file in given if is_file(file.path) and file.path.samefile(label_path)]
    ):
        if request.label_column:
            label_path = None
        elif len(given) > len(twins):  # caught by a pattern such as train_*.csv
            given = [file for file in given if file not in twins]
            notices.append(f"{label_path} holds the labels, so it is not used as a view.")
    if label_path:
        annotations = Annotations.of_file(label_path, request.label_column)
        request.label_ids, n_rows = annotations.ids, len(annotations.cells)
        request.label_counts = (n_rows, n_rows - 1)

    contents = [read_file(file, request) for file in given]
    request.require_offered("view", [*request.views, *set(request.transpose) - {"all", "none"}])
    tables, label_columns = _tables(contents, request)
    request.require_offered("layer", request.layer)
    request.require_offered("column", [*set(request.id_column) - {"none"}, *([] if schema else request.drop)])
    if request.views:
        tables.sort(key=lambda table: request.views.index(table.name) if table.name in request.views else 0)
    notices += [notice for content in contents for notice in content.notices]
    sources = [*(file.path for file in given), *([label_path] if label_path else [])]
    joined = join(tables, notices=notices, sources=sources)
    if (order := contents[0].sample_order) is not None:
        joined = in_order_of(joined, order)

    if annotations:
        return joined.with_labels(annotations.labels(joined, request.label_column), annotations.source)
    if labels is not None and not request.label_column:
        return joined.with_labels(labels)
    return _with_own_labels(joined, [*label_columns, *(content.labels for content in contents)], request)


def labelled(X: Any, labels: Any = None, view_columns: Mapping[str, Any] | None = None) -> Views:
    """Return data that is in memory as ``Views``, with known classes attached.

    Parameters
    ----------
    X : anything that estimators take
    labels : path, str, Series, mapping or array of shape (n_samples,), optional
        As in ``read``. A name is that of a column in ``obs`` or in a DataFrame of ``X``.
    view_columns : mapping of str to columns, optional
        Splits one matrix into views.
    """
    path, column = _label_source(labels)
    if path:
        views, annotations = as_views(X, view_columns), Annotations.of_file(path, column)
        views = views.with_labels(annotations.labels(views, column), annotations.source)
        views.sources = [*views.sources, path]
        return views
    if column:
        X, labels = _without_column(X, column)
    views = as_views(X, view_columns)
    return views if labels is None else views.with_labels(labels)


def _without_column(X: Any, column: str) -> tuple[Any, pd.Series]:
    if hasattr(X, "obs"):
        labels = obs_column(column, X.obs, {name: part.obs for name, part in getattr(X, "mod", {}).items()})
        if labels is None:
            raise unknown("label file or column", column, map(str, X.obs))
        return X, labels
    parts = dict(X) if isinstance(X, Mapping) else dict(enumerate(X if isinstance(X, list | tuple) else [X]))
    frames = {key: part for key, part in parts.items() if isinstance(part, pd.DataFrame)}
    if not (holding := {key: frame for key, frame in frames.items() if column in frame}):
        raise unknown(
            "label file or column", column, (str(name) for frame in frames.values() for name in frame)
        )
    parts |= {key: frame.drop(columns=column) for key, frame in holding.items()}
    rest = (
        parts if isinstance(X, Mapping) else list(parts.values()) if isinstance(X, list | tuple) else parts[0]
    )
    return rest, _merged([frame[column] for frame in holding.values()])


def _names(value: Any) -> list[str]:
    if isinstance(value, str):  # a name may itself hold a comma, when it is given in a list
        return [name.strip() for name in value.split(",") if name.strip()]
    return (
        []
        if value is None
        else [str(name) for name in np.atleast_1d(list(value) if isinstance(value, Iterable) else value)]
    )


def _files(files: Iterable[Any], named_files: Mapping[str, Any]) -> list[File]:
    given = []
    for item in files:
        if not isinstance(item, str | PathLike):
            raise InputError(f"read takes file names, one by one, but was given a {type(item).__name__}.")
        alias, _, path = str(item).partition("=")
        is_named = alias and path and not is_file(str(item)) and "/" not in alias
        given.append(File(Path(path).expanduser(), alias) if is_named else File(Path(item).expanduser()))
    for alias, item in named_files.items():
        if not isinstance(item, str | PathLike) or not (is_file(str(item)) or Path(item).suffix):
            options = read.__kwdefaults__ or {}
            raise InputError(f"{alias}={item!r} is not a file. {unknown('option', alias, options)}")
        given.append(File(Path(item).expanduser(), alias))
    if not given:
        raise InputError("There are no files to read. Give at least one.")
    return given


def _label_source(labels: Any) -> tuple[Path | None, str | None]:
    """Return the file and the column that ``labels`` names."""
    if not isinstance(labels, str | PathLike):
        return None, None
    text = str(labels)
    if is_file(text):
        return Path(text).expanduser(), None
    for position in (at for at, character in enumerate(text) if character == ":"):
        if is_file(text[:position]):
            return Path(text[:position]).expanduser(), text[position + 1 :]
    return None, text


def _tables(contents: list[Contents], request: Request) -> tuple[list[Table], list[pd.Series]]:
    """Return every view as a table, in the order given, and the label columns found on the way."""
    parts = [part for content in contents for part in content.views]
    grids = [part for part in parts if isinstance(part, Grid)]
    ready = [_without_dropped(part, request) for part in parts if isinstance(part, Table)]
    known = {key for table in ready if grids and isinstance(table.ids, np.ndarray) for key in keys(table.ids)}
    cleaned = [clean(reading, request) for reading in orient(grids, known, request)]
    _settle_blank_rows(cleaned, ready)
    from_grids = iter(cleaned)
    tables = [next(from_grids).table if isinstance(part, Grid) else part for part in parts]
    return tables, [as_classes_text(part.labels) for part in cleaned if part.labels is not None]


def _without_dropped(table: Table, request: Request) -> Table:
    if request.drop and table.features is not None:
        request.offer("column", table.features)
        if not (kept := ~pd.Index(table.features).isin(request.drop)).all():
            table.matrix, table.features = table.matrix[:, np.flatnonzero(kept)], table.features[kept]
    return table


def _settle_blank_rows(cleaned: list[Cleaned], others: list[Table]) -> None:
    """Remove the empty rows of tables without IDs, unless they hold the place of samples that others have."""
    lengths = {table.matrix.shape[0] for table in (*(part.table for part in cleaned), *others)}
    everywhere = np.logical_and.reduce([part.blank for part in cleaned]) if len(lengths) == 1 else None
    for part in cleaned:
        removed = part.blank if everywhere is None else everywhere & (not others)
        if removed.any():
            part.table.matrix = part.table.matrix[~removed]
            part.labels = None if part.labels is None else part.labels[~removed].reset_index(drop=True)


def _with_own_labels(views: Views, found: list[Any], request: Request) -> Views:
    """Attach the labels that the data files themselves hold."""
    found = [labels for labels in found if labels is not None]
    if not found:
        if request.label_column:
            raise unknown("label file or column", request.label_column, sorted(request.offered["column"]))
        return views
    if isinstance(found[0], Rows):
        return views.with_labels(Annotations(found[0]).labels(views, request.label_column), found[0].source)
    if all(isinstance(labels, pd.Series) for labels in found):
        return views.with_labels(_merged(found))
    if any(not np.array_equal(found[0], labels) for labels in found[1:]):
        views.notices.append(
            f"{count(len(found), 'file')} hold different labels. Those of the first are used."
        )
    return views.with_labels(found[0])


def _merged(columns: list[pd.Series]) -> pd.Series:
    """Return each sample's label from the first column that has one."""
    merged = columns[0]
    for column in columns[1:]:
        merged = (
            merged.combine_first(column)
            if not merged.index.equals(column.index)
            else merged.where(merged.notna(), column)
        )
    return merged
