"""Tables on disk, written in blocks, in which users' text stays text."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"  # noqa: RUF001  (East Asian spreadsheets run the wide forms too)
NUMBER = r"^\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_BLOCK_CELLS = 1 << 20


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write the columns of ``table`` as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, in the header too.
    Plain numbers such as ``-3`` are left alone, and missing values are empty.
    """
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_inert(pa.array(map(str, table.columns))).to_pylist())
    step = max(1, _BLOCK_CELLS // table.shape[1])
    starts, threads = range(0, len(table), step), min(pa.cpu_count(), 8)
    with Path(path).open("wb") as file, ThreadPoolExecutor(threads) as pool:
        file.write(header.getvalue().encode())
        for first in range(0, len(starts), threads):  # a block per thread at a time bounds the memory
            blocks = (table.iloc[start : start + step] for start in starts[first : first + threads])
            file.writelines(pool.map(_lines, blocks))


def _lines(block: pd.DataFrame) -> pa.Buffer:
    columns = [_arrow(column) for _, column in block.items()]
    # Arrow quotes either all text or none, so quotes appear only in a block that needs them.
    quoted = any(pc.any(_has(c, '[,"\r\n]')).as_py() for c in columns if pa.types.is_string(c.type))
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, names=[""] * len(columns)), sink, options)
    return sink.getvalue()


def _arrow(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column)
    return _inert(pa.array(column.astype("string")).cast(pa.string()))


def _inert(text: pa.Array) -> pa.Array:
    risky = pc.and_not(_has(text, FORMULA), _has(text, NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def _has(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)
