"""One view before it is lined up with the others, and the join that lines them up."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewfuse.data.axes import Axes
from viewfuse.data.checks import Matrix, as_matrix
from viewfuse.data.core import Views, require_equal_rows
from viewfuse.data.facts import at_rows, merged
from viewfuse.data.ids import (
    as_text,
    check_overlap,
    keys,
    numbers_serve_as_ids,
    require_unique,
    respelt,
    shortened,
)
from viewfuse.data.labels import match_rows
from viewfuse.data.limits import require_memory
from viewfuse.data.use import chosen
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError


@dataclass
class Table:
    """A matrix with its own samples, in its own order."""

    name: str
    source: str  # what messages call it: a file's name, or 'view "rna"'
    matrix: Matrix  # it has no columns if the table has no numbers
    ids: np.ndarray | range | None = None  # a range for row numbers that came with the data
    features: np.ndarray | None = None
    present: np.ndarray | None = None  # False in the rows that the source marks as placeholders
    notices: list[str] = field(default_factory=list)
    place: Callable[[int], int] | None = None  # from a sample's position to its number in the file...
    unit: str = "row"  # ...where it is a line, row or column
    others: pd.DataFrame = field(default_factory=pd.DataFrame)  # its categories, dates and text, row for row
    facts: pd.DataFrame = field(default_factory=pd.DataFrame)  # what can never be trained on, row for row
    corner: str | None = None  # the title of the row names. None if the rows are known to be the samples

    def __post_init__(self) -> None:
        if self.has_numbers or not self.matrix.shape[0]:
            self.matrix = as_matrix(self.matrix, self.source)

    @property
    def has_numbers(self) -> bool:
        return self.matrix.shape[1:] != (0,)

    def axes(self, pattern: re.Pattern[str] | None = None) -> Axes:
        """Return the names that show which way round the table lies."""
        axes = Axes.of(self.source, self.matrix.shape[0], self.ids, self.features, self.corner or "", pattern)
        axes.turned = False if self.corner is None or not self.has_numbers else None
        return axes

    def dense(self, rows: Any, columns: Any) -> np.ndarray:
        """Return a small part of the matrix as an array."""
        part = self.matrix[rows][:, columns]
        return part if isinstance(part, np.ndarray) else part.toarray()


def join(
    tables: Sequence[Table],
    use: Collection[str] = (),
    encoded: Collection[str] | None = None,
    id_pattern: re.Pattern[str] | None = None,
    notices: Iterable[str] = (),
) -> Views:
    """Line tables up by sample ID, or by position where they have none.

    Samples keep the first table's order, and those that it lacks follow in the order they are met. A table
    with nothing to train on adds facts, and no samples. The columns in ``use`` are encoded, as all are if
    there are no numbers. For a model none is, since it encodes its own, which ``encoded`` names.
    """
    _require_distinct_names(tables)
    notes = [*notices, *(notice for table in tables for notice in table.notices)]
    is_implied = not (use or encoded or any(table.has_numbers for table in tables))
    use = ("all",) if is_implied else use if encoded is None else encoded
    for table in tables:
        _shorten_ids(table, id_pattern)
    trained = [table for table in tables if table.has_numbers or chosen(table.name, table.others, use)]
    if not trained:
        raise _nothing_to_train_on(tables, notes)
    ids, places = _line_up(trained, notes)
    n_samples = trained[0].matrix.shape[0] if ids is None else len(ids)
    rows = {name: pd.Index(own).get_indexer(np.arange(n_samples)) for name, own in places.items()}
    for table in tables:
        if all(table is not other for other in trained):
            theirs = range(table.matrix.shape[0]) if table.ids is None else table.ids
            rows[table.name] = match_rows(theirs, n_samples if ids is None else ids, table.source)[0]

    def in_step(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
        is_moved = table.name in rows and frame.shape[1]
        return at_rows(frame, rows[table.name]) if is_moved else frame.reset_index(drop=True)

    numeric = [table for table in tables if table.has_numbers]
    present, empty = np.zeros((n_samples, len(numeric)), dtype=bool), np.zeros(n_samples, dtype=bool)
    for position, table in enumerate(numeric):
        own = places.get(table.name, slice(None))
        present[own, position] = True if table.present is None else table.present
        empty[own] |= ~present[own, position]
    others = {table.name: in_step(table, table.others) for table in tables if table.others.shape[1]}
    # A sample is empty, and no mistake, if a file marks it as unmeasured or only its text could be there.
    empty |= any(not table.has_numbers for table in trained)
    empty &= ~present.any(axis=1) if numeric else True
    for name, frame in others.items():
        empty &= frame[chosen(name, frame, use)].isna().all(axis=1).to_numpy()
    views = Views(
        {
            it.name: spread(it, places[it.name], n_samples) if it.name in places else it.matrix
            for it in numeric
        },
        feature_names={table.name: table.features for table in numeric if table.features is not None},
        sample_ids=ids,
        present=present,
        empty=empty,
        metadata=merged([*others.items(), *((table.name, in_step(table, table.facts)) for table in tables)]),
        others=others,
        notices=notes,
    )
    views.id_pattern = id_pattern
    if encoded is None:
        views = views.using(use)
    if is_implied and not views.matrices:
        raise _nothing_to_train_on(tables, notes)
    if not encoded and views.matrices:
        views.require_a_view_each(strict=bool(use))
    if n_empty := int(empty.sum()):
        views.notices.append(f"Nothing was measured in {count(n_empty, 'sample')}, which get no cluster.")
    for name, n_absent in zip(views.names, (~views.present[~views.empty]).sum(axis=0), strict=True):
        if n_absent:
            views.notices.append(f"View {quote(name)} lacks {n_absent:,} of {count(n_samples, 'sample')}.")
    return views


def _nothing_to_train_on(tables: Sequence[Table], notices: list[str]) -> InputError:
    columns = some([name for table in tables for name in table.others])
    rest = f", and none of {columns} has categories, dates or words that recur" if columns else ""
    return InputError(
        " ".join([f"{', '.join(it.source for it in tables)} holds no numbers{rest}.", *notices])
    )


def _shorten_ids(table: Table, pattern: re.Pattern[str] | None) -> None:
    if pattern is None or not isinstance(whole := table.ids, np.ndarray):
        return
    if (wrong := next((name for name in whole if not pattern.search(name)), None)) is not None:
        raise InputError(
            f"{table.source}: no part of the sample ID {quote(wrong)} matches {pattern.pattern}. Widen the "
            "pattern, or remove that sample."
        )
    table.ids = shortened(whole, pattern)
    if len(repeated := table.ids[pd.Index(table.ids).duplicated()]):
        raise InputError(
            f"{table.source}: the samples {some(whole[table.ids == repeated[0]], 2)} would be one, "
            f"{quote(repeated[0])}. Leave all but one out, or give a pattern that tells them apart."
        )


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
        require_unique(index := keys(own), table.source, table.place, table.unit)
        index, notes = respelt(index, union, table.source)
        indexes[table.name] = index
        notices += notes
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
