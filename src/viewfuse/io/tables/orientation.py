"""Deciding, for all tables together, which column names the rows, and whether the samples are the columns."""

import numpy as np

from viewfuse.data.axes import Axes, Names, orient
from viewfuse.data.columns import is_text
from viewfuse.data.table import Table
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option
from viewfuse.io.request import Request
from viewfuse.io.tables.grid import Grid
from viewfuse.io.tables.ids import Evidence, Reading, find_ids


def readings(parts: list[Grid | Table], request: Request) -> list[tuple[Reading | Table, bool]]:
    """Return each grid's reading and each table, and whether its samples are the columns."""
    named = (part.ids for part in parts if isinstance(part, Table) and part.corner is None)
    known = [
        *request.known_ids,
        *(Names(it, request.id_pattern) for it in named if isinstance(it, np.ndarray)),
    ]
    found = iter(find_ids([part for part in parts if isinstance(part, Grid)], known, request))
    tables = [next(found) if isinstance(part, Grid) else part for part in parts]
    axes = [_axes(it, request) if isinstance(it, Reading) else it.axes(request.id_pattern) for it in tables]
    for own, part in zip(axes, parts, strict=True):
        if (told := request.transposes(part.name)) is not None and getattr(part, "corner", "") is not None:
            own.turned = told
    turned = orient(axes, request.known_ids, request.model_features, files=True)
    for table, is_turned in zip(tables, turned, strict=True):
        if isinstance(table, Reading) and not (is_turned or table.names):
            _refuse_doubtful(table, alone=len(parts) == 1)
    return list(zip(tables, turned, strict=True))


def _axes(reading: Reading, request: Request) -> Axes:
    grid, names = reading.grid, reading.names
    numeric = ~is_text(grid.words_in_column, grid.numbers_in_column) & (grid.numbers_in_column > 0)
    numeric[[it.column for it in reading.candidates if it is names or it.evidence != Evidence.DOUBTFUL]] = 0
    columns = grid.header and np.array(grid.header, dtype=object)[numeric].tolist()
    axes = Axes.of(grid.source, len(grid.values), None, columns, reading.corner, request.id_pattern)
    axes.rows = names.names if names and names.evidence != Evidence.ROW_NUMBERS else axes.rows
    # --id-column names the samples' IDs, unless the table is said to be transposed too.
    axes.turned = False if not numeric.any() or grid.find(request.id_column) else None
    return axes


def _refuse_doubtful(reading: Reading, alone: bool) -> None:
    """Refuse a table without IDs that starts with what could as well be numeric IDs as measurements."""
    grid = reading.grid
    for it in (it for it in reading.candidates if not grid.words_in_column[it.column]):
        others, title = np.delete(grid.values[:100], it.column, axis=1), grid.titles[it.column]
        like_codes = len(set(map(len, it.names.values))) == 1 and (alone or grid.header is None)
        if like_codes and (np.nan_to_num(others, posinf=0, neginf=0) % 1).any(axis=0).mean() > 0.5:
            raise InputError(
                f"{grid.source}: column {quote(title)} holds whole numbers that all differ, such as "
                f"{it.names.values[0]}. If they are sample IDs, say {option('id_column', title)}; "
                f"if they are measurements, say {option('id_column', 'none')}."
            )
