"""One view before it is lined up with the others, and the join that lines them up."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.checks import Matrix, as_matrix
from viewfuse.data.core import Views, require_equal_rows
from viewfuse.data.ids import as_text, check_overlap, keys, numbers_serve_as_ids, require_unique
from viewfuse.data.limits import require_memory
from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError


@dataclass
class Table:
    """A matrix with its own samples, in its own order."""

    name: str
    source: str  # what messages call it: a file's name, or 'view "rna"'
    matrix: Matrix
    ids: np.ndarray | range | None = None  # a range for row numbers that came with the data
    features: np.ndarray | None = None
    present: np.ndarray | None = None  # False in placeholder rows
    notices: list[str] = field(default_factory=list)
    place: Callable[[int], int] | None = None  # from a sample's position to its number in the file...
    unit: str = "row"  # ...where it is a line, row or column

    def __post_init__(self) -> None:
        self.matrix = as_matrix(self.matrix, self.source)


def join(tables: Sequence[Table], *, notices: Iterable[str] = (), sources: Iterable[Path] = ()) -> Views:
    """Line tables up by sample ID, or by position where they have none.

    Samples keep the first table's order, and those that it lacks follow in the order they are met.
    """
    _require_distinct_names(tables)
    notes = [*notices, *(notice for table in tables for notice in table.notices)]
    ids, rows = _line_up(tables, notes)
    n_samples = tables[0].matrix.shape[0] if ids is None else len(ids)
    present = np.zeros((n_samples, len(tables)), dtype=bool)
    matrices = {}
    for position, table in enumerate(tables):
        places = rows.get(table.name)
        present[slice(None) if places is None else places, position] = (
            True if table.present is None else table.present
        )
        matrices[table.name] = table.matrix if places is None else spread(table, places, n_samples)
    views = Views(
        matrices,
        feature_names={table.name: table.features for table in tables if table.features is not None},
        sample_ids=ids,
        present=present,
        notices=notes,
        sources=sources,
    )
    for name, n_absent in zip(views.names, n_samples - views.present.sum(axis=0), strict=True):
        if n_absent:
            views.notices.append(f"View {quote(name)} lacks {n_absent:,} of {count(n_samples, 'sample')}.")
    return views


def _require_distinct_names(tables: Sequence[Table]) -> None:
    if not tables:
        raise InputError("There are no views. Give at least one.")
    seen: dict[str, Table] = {}
    for table in tables:
        if (other := seen.setdefault(table.name, table)) is not table:
            raise InputError(
                f"{other.source} and {table.source} would both be the view {quote(table.name)}. "
                "Give them different names, as NAME=FILE."
            )


def _line_up(
    tables: Sequence[Table], notices: list[str]
) -> tuple[np.ndarray | range | None, dict[str, np.ndarray]]:
    """Return all the IDs, and where the rows go of each table that is not in that order already."""
    named = [(table, ids) for table in tables if (ids := _ids_to_join(table, tables)) is not None]
    if len(named) < len(tables):
        require_equal_rows({table.source: table.matrix.shape[0] for table in tables})
    if not named:
        return next((table.ids for table in tables if table.ids is not None), None), {}
    first, ids = named[0]
    union = keys(ids)
    require_unique(union, first.source, first.place, first.unit)
    indexes = {first.name: union}
    rows = {first.name: np.arange(len(ids))}
    for table, own in named[1:]:
        if np.array_equal(own, named[0][1]):
            indexes[table.name], rows[table.name] = indexes[first.name], rows[first.name]
            continue
        indexes[table.name] = index = keys(own)
        require_unique(index, table.source, table.place, table.unit)
        rows[table.name] = places = union.get_indexer(index)
        if (new := places < 0).any():
            places[new] = len(ids) + np.arange(new.sum())
            union, ids = union.append(index[new]), np.concatenate([ids, own[new]])
    if len(ids) > len(rows[first.name]):
        notices += _check_overlaps({table.source: indexes[table.name] for table, _ in named})
    moved = {name: places for name, places in rows.items() if not np.array_equal(places, np.arange(len(ids)))}
    if bare := ", ".join(table.source for table in tables if table.name not in rows):
        if moved:
            raise InputError(
                f"There are no sample IDs in {bare}, and the other views list their samples in different "
                "orders, so its rows cannot be matched. Give it sample IDs."
            )
        notices.append(f"There are no sample IDs in {bare}: rows are matched to {first.source} by position.")
    return ids, moved


def _ids_to_join(table: Table, tables: Sequence[Table]) -> np.ndarray | None:
    """Return a table's IDs. Row numbers count only beside tables that are shuffled or filtered from them."""
    if not isinstance(table.ids, range):
        return table.ids
    others = [other.ids for other in tables if isinstance(other.ids, np.ndarray)]
    return (
        as_text(table.ids) if others and all(numbers_serve_as_ids(table.ids, ids) for ids in others) else None
    )


def _check_overlaps(indexes: dict[str, pd.Index]) -> list[str]:
    """Check that shared samples link all tables. Two may share none, if a third overlaps both."""
    waiting = dict(indexes)
    linked = [next(iter(waiting))]
    union = waiting.pop(linked[0])
    notices = []
    while waiting:
        source = max(waiting, key=lambda source: waiting[source].isin(union).sum())
        index = waiting.pop(source)
        notices += check_overlap(union, index, " + ".join(linked), source)
        linked.append(source)
        union = union.append(index[~index.isin(union)])
    return notices


def spread(table: Table, places: np.ndarray, n_samples: int) -> Matrix:
    """Return the table's rows at ``places`` among ``n_samples``, with placeholders between them."""
    matrix = table.matrix
    shape = (n_samples, matrix.shape[1])
    if isinstance(matrix, np.ndarray):
        require_memory(shape[0] * shape[1] * matrix.itemsize, f"Joining {table.source}")
        rows = np.full(shape, np.nan if matrix.dtype.kind == "f" else 0, dtype=matrix.dtype)
        rows[places] = matrix
        return rows
    ordered = matrix[np.argsort(places)]
    pointers = np.zeros(n_samples + 1, dtype=matrix.indptr.dtype)
    pointers[places + 1] = np.diff(matrix.indptr)
    return sparse.csr_array(
        (ordered.data, ordered.indices, pointers.cumsum(dtype=pointers.dtype)), shape=shape
    )
