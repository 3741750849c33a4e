"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from viewfuse.data.limits import require_memory, require_unpackable
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.io.grid import GridBuilder, exact_columns
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.rows import Rows, cell_text

_BATCH_CELLS = 4_000_000


def read_parquet(file: File, request: Request) -> Contents:
    """Return the file's one table. A column of equally long lists, such as an embedding, is spread out."""
    if not request.wants(file.name):
        return Contents()
    builder = None
    parquet = _open(file.path)
    size = max(1024, _BATCH_CELLS // max(parquet.metadata.num_columns, 64))
    for batch in parquet.iter_batches(size, use_threads=False):
        header, columns = _columns(batch, parquet.schema_arrow, builder.n_rows if builder else 0, file.path)
        if builder is None:
            is_text = np.array([not _is_numeric(column.type) for column in columns])
            leading = [at for at, column in enumerate(columns[:3]) if not pa.types.is_floating(column.type)]
            exact = exact_columns(header, is_text, leading, request)
            is_text[exact] = True
            builder = GridBuilder(
                str(file), parquet.metadata.num_rows, len(columns), exact, request.decimal or "."
            )
        arrays = [
            _text(column) if text else column.cast(pa.float64(), safe=False)
            for column, text in zip(columns, is_text, strict=True)
        ]
        builder.add_batch(pa.record_batch(arrays, names=header))
    if builder is None:
        raise InputError(f"{file} is empty. Give a table with a row for each sample.")
    return Contents([builder.finish(file.name, header, lambda row: row + 1, "row")])


def parquet_rows(path: Path) -> Rows:
    """Return a small file, of labels or metadata, as text under its header."""
    parquet = _open(path)
    header, columns = _columns(parquet.read().combine_chunks().to_batches()[0], parquet.schema_arrow, 0, path)
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    cells = [header, *(list(map(cell_text, row)) for row in rows)]
    return Rows(str(path), cells, len(cells))


def _open(path: Path) -> pq.ParquetFile:
    parquet = pq.ParquetFile(path)
    groups = [parquet.metadata.row_group(index) for index in range(parquet.metadata.num_row_groups)]
    n_values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    size = max(8 * n_values, sum(group.total_byte_size for group in groups))
    require_unpackable(size, path.stat().st_size, str(path))
    require_memory(size, f"Reading {path}")
    # A text is stored once for all the rows that have it, so it can be measured before it is spread out.
    texts = [field.name for field in parquet.schema_arrow if _is_string(field.type)]
    for column in pq.ParquetFile(path, read_dictionary=texts).read(texts, use_threads=False).columns:
        for chunk in column.chunks:
            size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    require_unpackable(size, path.stat().st_size, str(path))
    return parquet


def _is_string(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _columns(
    batch: pa.RecordBatch, schema: pa.Schema, offset: int, path: Path
) -> tuple[list[str], list[pa.Array]]:
    """Return names and columns, with the index that pandas stores last in front."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    pairs = sorted(zip(batch.schema.names, batch.columns, strict=True), key=lambda pair: pair[0] not in index)
    names, columns = [], []
    for span in index:  # a RangeIndex is only described
        if isinstance(span, dict) and (span["name"], span["start"], span["step"]) != (None, 0, 1):
            names.append(str(span["name"] or ""))
            columns.append(pa.array(span["start"] + span["step"] * np.arange(offset, offset + len(batch))))
    for name, column in pairs:
        if pa.types.is_nested(column.type) and _is_numeric(getattr(column.type, "value_type", pa.string())):
            lengths = column.value_lengths().unique() if hasattr(column, "value_lengths") else []
            if len(lengths) != 1 or column.null_count:
                raise InputError(
                    f"{path}: the lists in column {quote(name)} differ in length. Make them equal."
                )
            matrix = column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
            names += [f"{name}{position}" for position in range(matrix.shape[1])]
            columns += map(pa.array, matrix.T)
        else:
            names.append("" if name.startswith("__index_level_") else name.strip())
            columns.append(column)
    return names, columns


def _is_numeric(kind: pa.DataType) -> bool:
    return any(
        test(kind)
        for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    )


def _text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or "binary" in str(column.type) or pa.types.is_duration(column.type):
        return pa.array(map(cell_text, column.to_pylist()), pa.string())
    return column.cast(pa.string())
