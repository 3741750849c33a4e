"""Attaching known classes to views, from wherever the user keeps them."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Schema, Views, as_views
from viewfuse.data.labels import first_known, no_such_labels, without_column
from viewfuse.io.annotations import with_label_file
from viewfuse.io.formats import exists
from viewfuse.io.request import Contents

_FILE_SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet", ".mat", ".npy", ".npz", ".rds", ".rda"}


def labelled(
    X: Any,
    labels: Any = None,
    view_columns: Mapping[str, Any] | None = None,
    use: Any = None,
    schema: Schema | None = None,
) -> Views:
    """Return what estimators take as ``Views``, with ``labels`` as in ``read``. See ``as_views``.

    A name in ``labels`` is that of a column in ``obs``, in a DataFrame of ``X`` or in its metadata.
    """
    path, column = label_source(labels)
    if column and not path and not isinstance(X, Views):
        X, labels = without_column(X, column)
    views = as_views(X, view_columns, use=use, schema=schema)
    if path:
        views = with_label_file(views, path, column)
        views.sources = [*views.sources, path]
        return views
    if isinstance(labels, str):
        return with_own_labels(views.without([labels]), [], labels)
    return views if labels is None else views.with_labels(labels)


def label_source(labels: Any) -> tuple[Path | None, str | None]:
    """Return the file and the column that ``labels`` names."""
    if not isinstance(labels, str | PathLike):
        return None, None
    text = str(labels)
    if exists(text):
        return Path(text).expanduser(), None
    for position in (at for at, character in enumerate(text) if character == ":"):
        if exists(text[:position]):
            return Path(text[:position]).expanduser(), text[position + 1 :]
    if not isinstance(labels, str) or Path(text).suffix.lower() in _FILE_SUFFIXES:
        return Path(text), None  # opening it will say that it does not exist
    return None, text


def with_own_labels(views: Views, contents: list[Contents], column: str | None) -> Views:
    """Attach the labels that the data files themselves hold: in a column, a sheet or a variable."""
    found = [content.labels for content in contents if content.labels is not None]
    if found and isinstance(found[0], Path):
        return with_label_file(views, found[0], column)
    column = column or next((name for name in found if isinstance(name, str)), None)
    found = [labels for labels in found if not isinstance(labels, str)]
    facts = pd.DataFrame() if views.metadata is None else views.metadata
    if column in facts and not any(isinstance(it, pd.Series) for it in found):
        found = [pd.Series(facts[column].to_numpy(), views.sample_ids if views.has_sample_ids else None)]
    if not found:
        if column:
            offered = [name for content in contents for name in sorted(content.offered.get("column", ()))]
            raise no_such_labels(column, offered or list(facts))
        return views
    if all(isinstance(labels, pd.Series) for labels in found):
        return views.with_labels(first_known(found))
    if any(not np.array_equal(found[0], labels) for labels in found[1:]):
        views.notices.append("The files hold different labels. Those of the first are used.")
    return views.with_labels(found[0])
