"""Files of labels or of metadata: facts about the samples, which are never trained on."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Views
from viewfuse.data.frames import index_ids
from viewfuse.data.ids import as_text, keys, row_numbers
from viewfuse.data.labels import match_rows
from viewfuse.data.limits import require_memory
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError, unknown
from viewfuse.io.classes import as_classes, classes_from_text, is_named_as_labels
from viewfuse.io.formats import VARIABLE_KINDS, load_variables, opened
from viewfuse.io.layout import usual_width
from viewfuse.io.numbers import MISSING_TEXT, are_whole, decimal_mark, parse
from viewfuse.io.rows import Rows, cell_text
from viewfuse.io.text import TextRows
from viewfuse.io.vocabulary import ID_NAME, INDEX_NAME, means

_BYTES_PER_CELL = 60


class Annotations:
    """The cells of a small table, as text. Its header and IDs are found by comparing it with the samples."""

    def __init__(self, rows: Rows) -> None:
        self.source, self.delimiter = rows.source, rows.delimiter
        if not (head := rows.head()):
            raise InputError(f"{rows.source} is empty. Give a row for each sample.")
        width = usual_width(head)
        require_memory(_BYTES_PER_CELL * width * rows.most_rows, f"Reading {rows.source}")
        lines = [[cell.strip() for cell in cells] for _, cells in rows]
        if rows.delimiter == " " and len({cells[0] for _, cells in head}) < len(head) / 2:
            width, lines = 1, [[" ".join(cells)] for cells in lines]  # no IDs: the spaces are in the labels
        while not any(lines[-1]):
            lines.pop()
        start = next((at for at in range(len(lines)) if _starts_table(lines[at : at + 2], width)), 0)
        lines = lines[start:]
        if len(lines[0]) == width - 1:  # R leaves out the corner
            lines[0] = ["", *lines[0]]
        cells = np.array([self._fitted(cells, width) for cells in lines], dtype=object)
        self.cells = cells[:, (cells != "").any(axis=0)]

    @classmethod
    def of_file(cls, path: Path, column: str | None = None) -> "Annotations":
        """Open a file of any kind. ``column`` picks among a workbook's sheets or a file's variables."""
        with opened(path) as kind:
            return cls(_rows(path, kind, column))

    @property
    def ids(self) -> set[str]:
        """All that may be sample IDs."""
        columns = [
            column for column in self.cells.T if _mostly_distinct(column) and not row_numbers(column[1:])
        ]
        return {key for column in columns for key in keys(column)} if self.cells.shape[1] > 1 else set()

    def labels(self, views: Views, column: str | None) -> pd.Series:
        """Return the labels, by sample ID if the file has IDs."""
        cells = self.cells
        if len(cells) <= 2 and cells.shape[1] > max(len(cells), len(views) / 2):
            self.cells = cells.T  # written along a row
        frame = self.frame(views.sample_ids if views.has_sample_ids or views.numbered else None, len(views))
        names = list(frame.columns)
        if column is not None and column in names:
            names = [column]
        elif column is not None and len(names) > 1:
            raise unknown(f"column in {self.source}", column, names)
        elif len(names) > 1:
            names = [name for name in names if is_named_as_labels(name)] or names
        if len(names) != 1:
            raise InputError(
                f"{self.source} has {count(len(names), 'column')} that could hold the labels: "
                f"{some(names, 20)}. Name one, as --labels FILE:COLUMN."
            )
        return classes_from_text(frame.iloc[:, list(frame.columns).index(names[0])])

    def frame(self, sample_ids: np.ndarray | None, n_samples: int) -> pd.DataFrame:
        """Return the table under its header, indexed by its IDs, or with a default index if it has none."""
        known = set() if sample_ids is None else set(keys(sample_ids))
        written = self.cells[(self.cells != "").any(axis=1)]
        counters = [at for at, column in enumerate(written.T) if _counts_rows(column)]
        at = _id_column(written, known, counters)
        if at is None:
            # An empty row is an unlabelled sample if the count needs it.
            is_padded = len(self.cells) - _is_title(self.cells[:, -1]) != n_samples
            cells = written if is_padded and len(written) in (n_samples, n_samples + 1) else self.cells
            has_header = len(cells) == n_samples + 1 or _is_title(cells[:, -1])
        else:
            cells = written[(written[:, at] != "") | (np.arange(len(written)) == 0)]
            has_header = keys(cells[:1, at])[0] not in known
            if known.isdisjoint(keys(cells[:, at])):
                has_header = len(cells) != n_samples or _is_title(cells[:, -1])
        kept = [column for column in range(cells.shape[1]) if column != at and column not in counters]
        header = [(has_header and cells[0, column]) or str(column + 1) for column in kept]
        body = cells[int(has_header) :]
        return pd.DataFrame(body[:, kept], index=None if at is None else body[:, at], columns=header)

    def _fitted(self, cells: list[str], width: int) -> list[str]:
        if any(cells[width:]):
            return [*cells[: width - 1], (self.delimiter or " ").join(cells[width - 1 :])]
        return (cells + [""] * width)[:width]


def read_metadata(
    path: str | PathLike[str] | pd.DataFrame, sample_ids: Sequence[str] | np.ndarray
) -> pd.DataFrame:
    """Read facts about the samples, such as age or site.

    Parameters
    ----------
    path : path or DataFrame
        A table with a header, or a .h5ad or .h5mu file, whose ``obs`` is used.
    sample_ids : sequence of str of shape (n_samples,)

    Returns
    -------
    DataFrame of shape (n_samples, n_columns)
        A row for each of ``sample_ids``, in their order. Columns of numbers are float, the others hold text,
        and what is unknown is NaN.
    """
    ids = as_text(sample_ids)
    if isinstance(path, pd.DataFrame):
        frame, source = path, "the metadata"
    else:
        annotations = Annotations.of_file(Path(path).expanduser())
        frame, source = annotations.frame(ids, len(ids)), annotations.source
        decimal = decimal_mark(frame.to_numpy()[:1000], None, source)
        for position in range(frame.shape[1]):
            frame.isetitem(position, _typed(frame.iloc[:, position], decimal))
    rows, _ = match_rows(index_ids(frame.index), row_numbers(ids) or ids, source)
    return frame.reset_index(drop=True).reindex(rows).set_axis(pd.Index(ids, name="sample"))


def _typed(cells: pd.Series, decimal: str) -> np.ndarray:
    values, is_word = parse(cells.to_numpy(), decimal)
    if is_word.any() or cells.str.match(r"0\d|(?i:true|false)").any():  # codes such as 007 stay as written
        return cells.where(~cells.str.lower().isin(MISSING_TEXT)).to_numpy()
    return values


def _starts_table(lines: list[list[str]], width: int) -> bool:
    """Say whether the first of ``lines`` is the table's first row, and not a title or comment above it."""
    cells, following = lines[0], lines[-1]
    n_filled = sum(map(bool, cells))
    if not n_filled or any(cells[width:]) or (cells[0].startswith("#") and (n_filled < width or width == 1)):
        return False
    if len(cells) == width - 1 == n_filled:  # R's header, unless a header follows
        return any(following) and not (means(ID_NAME, following[0]) or is_named_as_labels(following[-1]))
    return n_filled >= min(width, 2) or not cells[0]


def _id_column(cells: np.ndarray, known: set[str], counters: list[int]) -> int | None:
    """Return the column that has most of the ``known`` IDs, or else one that looks like IDs."""
    merits = {}
    for at, column in enumerate(cells.T if cells.shape[1] > 1 else ()):
        if not _mostly_distinct(column):
            continue
        shared, is_titled = len(known.intersection(keys(column))), means(ID_NAME, column[0])
        if at in counters:  # IDs only if they are exactly the samples' IDs: 0 to n - 1 are not 1 to n
            is_ids = shared == len(known) == len(cells) - 1
        else:
            is_ids = is_titled or 2 * shared > min(len(known), len(cells)) or (at == 0 and _are_names(column))
        if is_ids or (shared and _are_names(column) and at not in counters):
            merits[at] = (shared, at not in counters, is_titled)
    return max(merits, key=merits.__getitem__, default=None)


def _are_names(column: np.ndarray) -> bool:
    return are_whole(parse(column[:1000])[0])


def _mostly_distinct(column: np.ndarray) -> bool:
    names = column[column != ""]
    return len(set(names)) > 0.9 * len(names) > 0.45 * len(column)


def _counts_rows(column: np.ndarray) -> bool:
    return means(INDEX_NAME, column[0]) and row_numbers(column[1:]) is not None


def _is_title(column: np.ndarray) -> bool:
    """Say whether a column's first cell is its name, where the number of rows doesn't settle that."""
    if column[0] in column[1:]:
        return False
    if is_named_as_labels(column[0]):
        return True
    _, is_word = parse(column[:1000])
    classes_recur = len(column) > 10 and pd.Series(column[1:]).value_counts().min() > 1
    return bool(is_word[0] and (classes_recur or not is_word[1:].any()))


def _rows(path: Path, kind: str, column: str | None) -> Rows:
    if kind in VARIABLE_KINDS:
        return _frame_rows(pd.DataFrame({column or "labels": _label_variable(path, kind, column)}), path)
    if kind == "HDF5":
        from viewfuse.io.singlecell import read_obs

        return _frame_rows(read_obs(path).reset_index(names="sample ID"), path)
    if kind == "Excel":
        from viewfuse.io.excel import sheets_of

        sheets = dict(sheets_of(path))
        holding = [rows for rows in sheets.values() if any(column in cells for _, cells in rows.head())]
        return sheets[column] if column in sheets else (holding or list(sheets.values()))[0]
    if kind == "Parquet":
        from viewfuse.io.parquet import parquet_rows

        return parquet_rows(path)
    return TextRows(path)


def _label_variable(path: Path, kind: str, name: str | None) -> np.ndarray:
    found = {
        key: it for key, value in load_variables(path, kind).items() if (it := as_classes(value)) is not None
    }
    names: list[Any] = [name] if name else [key for key in found if is_named_as_labels(key)] or list(found)
    if len(names) != 1 or names[0] not in found:
        raise InputError(
            f"Cannot find {quote(name) if name else 'the labels'} in {path}. Its vectors of classes are: "
            f"{some(found) or 'none'}. Name one, as --labels FILE:VARIABLE."
        )
    return found[names[0]]


def _frame_rows(frame: pd.DataFrame, path: Path) -> Rows:
    body = frame.astype(object).where(frame.notna(), "NA").to_numpy()
    cells = [list(map(str, frame.columns)), *(list(map(cell_text, row)) for row in body)]
    return Rows(str(path), cells, len(cells))
