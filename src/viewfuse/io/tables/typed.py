"""Tables whose columns have types and names already, such as Parquet's and R's."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.numbers import cell_text
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.io.request import Request
from viewfuse.io.tables.grid import Grid, GridBuilder
from viewfuse.io.tables.header import exact_columns

_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)


def frame_grid(frame: pd.DataFrame, name: str, source: str, request: Request) -> Grid:
    """Return a DataFrame as a grid, with its index in front unless that is the default one."""
    index = [] if isinstance(frame.index, pd.RangeIndex) else [(frame.index.name or "", frame.index)]
    columns = [
        (str(title), it.map(cell_text) if it.dtype == object else it)
        for title, it in (*index, *frame.items())
    ]
    return typed_grid([(title, pa.array(it)) for title, it in columns], name, source, request)


def typed_grid(columns: list[tuple[str, pa.Array]], name: str, source: str, request: Request) -> Grid:
    """Return columns as a grid. One of equally long lists, such as an embedding, is spread out."""
    if not columns or not (n_rows := len(columns[0][1])):
        raise InputError(f"{source} is empty. Give a table with a row for each sample.")
    header, blocks, singles, nulls = list[str](), {}, {}, []
    for title, column in columns:
        column = column.storage if isinstance(column, pa.ExtensionArray) else column  # tensors and UUIDs
        if (block := _spread(column, title, source)) is None:
            singles[len(header)] = column
        else:
            blocks[len(header)] = block
            nulls.append(np.isnan(block[:, 0]))
        header += [title] if block is None else [f"{title}{position}" for position in range(block.shape[1])]
    wordy = [at for at, it in singles.items() if not any(test(it.type) for test in _NUMERIC)]
    leading = [at for at, it in singles.items() if at < 3 and not pa.types.is_floating(it.type)]
    exact = [at for at in exact_columns(header, [*wordy, *leading], request) if at in singles]
    blocks |= {at: _floats(column)[:, None] for at, column in singles.items() if at not in exact}
    is_single = exact == wordy and {block.itemsize for block in blocks.values()} == {4}
    storage = {"dtype": np.float32 if is_single else np.float64, "order": "C" if nulls else "F"}
    builder = GridBuilder(source, (n_rows, len(header)), exact, request.decimal or ".", **storage)
    for at, block in blocks.items():
        builder.values[:, at : at + block.shape[1]] = block
    for at in exact:
        builder.add_text(at, _text(singles[at]).fill_null(""))
    builder.n_rows = n_rows
    grid = builder.finish(name, header)
    grid.categorical = [at for at, column in singles.items() if pa.types.is_dictionary(column.type)]
    grid.absent = np.logical_and.reduce(nulls) if nulls else None
    return grid


def _spread(column: pa.Array, title: str, source: str) -> np.ndarray | None:
    """Return a column of lists of numbers, however deep, as a matrix with NaN for a null, or else None."""
    if not hasattr(column, "value_lengths") or pa.types.is_map(column.type):
        return None
    is_given = pc.greater(column.value_lengths(), 0).fill_null(False).to_numpy(zero_copy_only=False)
    values, is_even = column if is_given.all() else column.filter(is_given), True
    while hasattr(values, "value_lengths") and not pa.types.is_map(values.type):
        is_even, values = is_even and len(values.value_lengths().unique()) == 1, values.flatten()
    if not (len(values) and any(test(values.type) for test in _NUMERIC)):
        return None
    if not is_even:
        raise InputError(f"{source}: the lists in column {quote(title)} differ in length. Make them equal.")
    given = _floats(values).reshape(is_given.sum(), -1)
    return given if is_given.all() else np.where(is_given[:, None], given[is_given.cumsum() - 1], np.nan)


def _floats(column: pa.Array) -> np.ndarray:
    floats = column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
    return floats.to_numpy(zero_copy_only=False)


def _text(column: pa.Array) -> pa.Array:
    if column.type == pa.binary(16):
        return pa.array([it and str(uuid.UUID(bytes=it)) for it in column.to_pylist()], pa.string())
    if pa.types.is_nested(column.type) or "binary" in str(column.type) or pa.types.is_duration(column.type):
        return pa.array(map(cell_text, column.to_pylist()), pa.string())
    return column.cast(pa.string())
