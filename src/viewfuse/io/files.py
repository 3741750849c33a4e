"""Reading several files into one ``Views``."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Schema, Views
from viewfuse.data.convert import in_order_of
from viewfuse.data.ids import keys
from viewfuse.data.table import Table, join
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, unknown
from viewfuse.io.annotations import Annotations
from viewfuse.io.classes import classes_from_text
from viewfuse.io.cleaning import Cleaned, clean
from viewfuse.io.formats import is_file, read_file
from viewfuse.io.grid import Grid
from viewfuse.io.labelling import label_source, with_own_labels
from viewfuse.io.orientation import orient
from viewfuse.io.request import Contents, File, Request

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
    label_path, label_column = label_source(labels)
    request = Request(
        views=_names(views),
        id_column=_names(id_column),
        transpose=_names(transpose),
        drop=_names(drop),
        layer=_names(layer),
        label_column=label_column,
        header=header,
        decimal=decimal,
        schema=schema,
    )
    given = _files(files, named_files)
    notices: list[str] = []
    annotations = _open_labels(label_path, given, request, notices) if label_path else None

    contents = [read_file(file, request) for file in given]
    request.require_offered("view", [*request.views, *set(request.transpose) - {"all", "none"}])
    notices += [notice for content in contents for notice in content.notices]
    tables, label_columns = _tables(contents, request, notices)
    request.require_offered("layer", request.layer)
    request.require_offered("column", [*set(request.id_column) - {"none"}, *([] if schema else request.drop)])
    if request.views:
        tables.sort(key=lambda table: request.views.index(table.name) if table.name in request.views else 0)
    sources = [*(file.path for file in given), *([label_path] if label_path and annotations else [])]
    joined = join(tables, notices=notices, sources=sources)
    if (order := contents[0].sample_order) is not None:
        joined = in_order_of(joined, order)

    if annotations:
        return joined.with_labels(annotations.labels(joined, request.label_column), annotations.source)
    if labels is not None and not (label_path or label_column):
        return joined.with_labels(labels)
    return with_own_labels(joined, [*label_columns, *(content.labels for content in contents)], request)


def _names(value: Any) -> list[str]:
    if isinstance(value, str):  # a name may itself hold a comma, when it is given in a list
        return [name.strip() for name in value.split(",") if name.strip()]
    return [] if value is None else list(map(str, value if isinstance(value, Iterable) else [value]))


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


def _open_labels(path: Path, given: list[File], request: Request, notices: list[str]) -> Annotations | None:
    """Open a label file, unless it is one of the data files, whose reader then takes the labels out."""
    twins = [file for file in given if is_file(path) and is_file(file.path) and file.path.samefile(path)]
    if twins and request.label_column:
        return None
    annotations = Annotations.of_file(path, request.label_column)
    n_rows, n_columns = annotations.cells.shape
    if twins and n_columns > 3 and n_rows > 2:
        raise InputError(f"{path} is both a view and the label file. Name the column, as --labels COLUMN.")
    if twins and len(twins) < len(given):  # caught by a pattern such as train_*.csv
        given[:] = [file for file in given if file not in twins]
        notices.append(f"{path} holds the labels, so it is not used as a view.")
    request.label_ids, request.label_counts = annotations.ids, (n_rows, n_rows - 1)
    return annotations


def _tables(
    contents: list[Contents], request: Request, notices: list[str]
) -> tuple[list[Table], list[pd.Series]]:
    """Return every view as a table, in the order given, and the label columns found on the way."""
    parts = [part for content in contents for part in content.views]
    grids = [part for part in parts if isinstance(part, Grid)]
    ready = [_without_dropped(part, request) for part in parts if isinstance(part, Table)]
    known = {key for table in ready if grids and isinstance(table.ids, np.ndarray) for key in keys(table.ids)}
    cleaned = [clean(reading, request) for reading in orient(grids, known, request)]
    _settle_blank_rows(cleaned, ready)
    notices += [notice for part in cleaned for notice in part.notices]
    from_grids = iter(cleaned)
    tables = [next(from_grids).table if isinstance(part, Grid) else part for part in parts]
    labels = [classes_from_text(part.labels) for part in cleaned if part.labels is not None]
    if not any(tables):
        raise InputError(" ".join(["There are no measurements to cluster.", *notices]))
    return [table for table in tables if table], labels


def _without_dropped(table: Table, request: Request) -> Table:
    if request.drop and table.features is not None:
        request.offer("column", table.features)
        if not (kept := ~pd.Index(table.features).isin(request.drop)).all():
            table.matrix, table.features = table.matrix[:, np.flatnonzero(kept)], table.features[kept]
    return table


def _settle_blank_rows(cleaned: list[Cleaned], others: list[Table]) -> None:
    """Remove the empty rows of tables without IDs, unless they hold the place of samples that others have."""
    lengths = {len(part.blank) for part in cleaned} | {table.matrix.shape[0] for table in others}
    in_step = len(lengths) == 1
    everywhere = np.logical_and.reduce([part.blank for part in cleaned]) & (not others) if in_step else None
    for part in cleaned:
        if (removed := part.blank if everywhere is None else everywhere).any():
            if part.table:
                part.table.matrix = part.table.matrix[~removed]
            if part.labels is not None:
                part.labels = part.labels[~removed].reset_index(drop=True)
