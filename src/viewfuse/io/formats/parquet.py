"""Parquet: one file, or a folder of parts as Spark, Dask and Arrow write them."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from viewfuse.data.limits import require_memory, require_unpackable
from viewfuse.data.long import names_views
from viewfuse.data.wording import some
from viewfuse.errors import InputError
from viewfuse.io.guard import guarded, stored_size
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.typed import typed_grid


def read(file: File, request: Request) -> Contents:
    contents = Contents(offered={"view": {file.name}})
    inside = (it for it in file.path.rglob("*") if it.is_file() and it.name[0] not in "._")
    contents.sources = sorted(inside, key=_in_natural_order) if file.path.is_dir() else [file.path]
    table = guarded("Parquet", _load, file.path, contents.sources)
    if request.wants(file.name) or names_views(table.schema.names):
        contents.views = [typed_grid(_columns(table), file.name, str(file), request)]
    return contents


def _in_natural_order(path: Path) -> str:
    """Return a key by which part.10 follows part.9."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _load(path: Path, parts: list[Path]) -> pa.Table:
    files = [pq.ParquetFile(part) for part in parts]
    if len({tuple(it.schema_arrow.names) for it in files}) != 1:
        names = some([part.name for part in parts])
        raise InputError(
            f"{path} is a folder whose files are not parts of one table: {names}. Give the files."
        )
    groups = [it.metadata.row_group(index) for it in files for index in range(it.metadata.num_row_groups)]
    size = 8 * sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    require_unpackable(size, stored_size(path), str(path))
    require_memory(2 * size, f"Reading {path}")
    if path.is_dir():  # the names of its folders, such as site=A, are columns too
        table = pq.ParquetDataset(list(map(str, parts)), partitioning="hive").read(use_threads=False)
    else:
        table = files[0].read(use_threads=False)
    table.validate(full=True)
    # A category's text is stored once for all the rows that have it, but is read for each.
    coded = [it for column in table.columns if pa.types.is_dictionary(column.type) for it in column.chunks]
    size = sum(len(it) * it.dictionary.nbytes // max(len(it.dictionary), 1) for it in coded)
    require_unpackable(table.nbytes + size, stored_size(path), str(path))
    table.schema.pandas_metadata  # noqa: B018  # JSON, which may be damaged too
    return table.unify_dictionaries()


def _columns(table: pa.Table) -> list[tuple[str, pa.Array]]:
    """Return names and columns, with the index that pandas stores last in front."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns = [
        (str(span["name"] or ""), pa.array(np.arange(span["start"], span["stop"], span["step"])))
        for span in index  # a RangeIndex is only described, and only as far as the first of several parts
        if isinstance(span, dict) and (span["name"], span["start"], span["step"]) != (None, 0, 1)
        if len(range(span["start"], span["stop"], span["step"])) == len(table)
    ]
    for name, column in sorted(
        zip(table.schema.names, table.columns, strict=True), key=lambda it: it[0] not in index
    ):
        whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        columns.append(
            ("" if name.startswith(("__index_level_", "__null_dask_index")) else name.strip(), whole)
        )
    return columns
