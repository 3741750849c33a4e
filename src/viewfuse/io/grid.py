"""A table's body as numbers and words, before it is known where the samples are."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.checks import as_slice, row_blocks
from viewfuse.data.limits import require_memory, require_shape
from viewfuse.data.wording import some
from viewfuse.errors import InputError
from viewfuse.io.layout import Layout, body_rows, find_layout
from viewfuse.io.numbers import parse
from viewfuse.io.request import Request
from viewfuse.io.rows import Rows
from viewfuse.io.vocabulary import ID_NAME, which_mean

_BLOCK_CELLS = 200_000
_MOST_TEXT_COLUMNS = 200


@dataclass
class Grid:
    """The cells below a header. A cell is a number, a gap or a word."""

    name: str
    source: str
    header: list[str] | None
    values: np.ndarray  # (n_rows, n_columns), NaN for gaps and words
    word_rows: np.ndarray  # these three list the words
    word_columns: np.ndarray
    words: np.ndarray
    texts: dict[int, np.ndarray]  # the exact text of the columns that may hold IDs or labels
    blank: np.ndarray  # (n_rows,) True where nothing at all is written
    place: Callable[[int], int]  # from a row's position to its number in the file
    unit: str = "row"
    notices: list[str] = field(default_factory=list)

    @cached_property
    def _numbers(self) -> tuple[np.ndarray, np.ndarray]:
        per_row, per_column = (np.zeros(size, dtype=np.int64) for size in self.values.shape)
        for rows in row_blocks(self.values):
            is_number = ~np.isnan(self.values[rows])
            per_row[rows] = is_number.sum(axis=1)
            per_column += is_number.sum(axis=0)
        return per_row, per_column

    @property
    def numbers_in_row(self) -> np.ndarray:
        return self._numbers[0]

    @property
    def numbers_in_column(self) -> np.ndarray:
        return self._numbers[1]

    @cached_property
    def words_in_column(self) -> np.ndarray:
        """Each column's count of words, but for those in rows of units or notes."""
        counted = self.numbers_in_row[self.word_rows] > 0
        return np.bincount(self.word_columns[counted], minlength=self.values.shape[1])

    def title(self, column: int) -> str:
        """Return a column's name, or its number from 1 if it has none."""
        return (self.header and self.header[column]) or str(column + 1)

    def where(self, row: int) -> str:
        """Return a row's place as messages give it, such as "line 12"."""
        return f"{self.unit} {self.place(row)}"

    def find(self, names: Iterable[str | None]) -> list[int]:
        """Return the columns with these titles."""
        wanted = set(names) - {None}
        return (
            [column for column in range(self.values.shape[1]) if self.title(column) in wanted]
            if wanted
            else []
        )

    def text(self, column: int) -> np.ndarray:
        """Return a column as text."""
        if column in self.texts:
            return self.texts[column]
        text = np.array(["" if np.isnan(x) else f"{x:.17g}" for x in self.values[:, column]], dtype=object)
        here = self.word_columns == column
        text[self.word_rows[here]] = self.words[here]
        return text

    def transposed(self, columns: np.ndarray, names: int | None) -> "Grid":
        """Return ``columns`` as rows, under the column ``names`` as a header."""
        position = np.full(self.values.shape[1], -1)
        position[columns] = np.arange(len(columns))
        kept = position[self.word_columns] >= 0
        return replace(
            self,
            header=None if names is None else list(self.text(names)),
            values=self.values.T[columns],
            word_rows=position[self.word_columns[kept]],
            word_columns=self.word_rows[kept],
            words=self.words[kept],
            texts={},
            blank=np.zeros(len(columns), dtype=bool),
            place=lambda row: int(columns[row]) + 1,
            unit="column",
        )


class GridBuilder:
    """Fills a grid block by block, so that the table is in memory only once."""

    def __init__(self, source: str, most_rows: int, width: int, exact: Iterable[int], decimal: str) -> None:
        require_shape(most_rows, width, source)
        require_memory(8 * most_rows * width, f"Reading {source}")
        self.source, self.decimal, self.n_rows = source, decimal, 0
        self.values = np.empty((most_rows, width))
        self.blank = np.zeros(most_rows, dtype=bool)
        self.texts: dict[int, list[np.ndarray]] = {column: [] for column in exact}
        self.words = [(np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0, dtype=object))]

    def add_rows(self, rows: list[list[str]]) -> None:
        """Add rows of text."""
        cells = pa.array(list(chain.from_iterable(rows)), pa.string())
        values, is_word = (part.reshape(len(rows), -1) for part in parse(cells, self.decimal))
        self.values[self.n_rows : self.n_rows + len(rows)] = values
        at, columns = np.nonzero(is_word)
        self.words.append((self.n_rows + at, columns, _trimmed(cells.filter(is_word.ravel()))))
        for column, parts in self.texts.items():
            parts.append(np.array([row[column].strip() for row in rows], dtype=object))
        for row in np.flatnonzero(np.isnan(values).all(axis=1)):
            self.blank[self.n_rows + row] = not "".join(rows[row]).strip()
        self.n_rows += len(rows)

    def add_batch(self, batch: pa.RecordBatch) -> np.ndarray:
        """Add columns that are each text or numbers, and return their values."""
        block = self.values[self.n_rows : self.n_rows + len(batch)]
        is_text = np.array([kind == pa.string() for kind in batch.schema.types])
        if len(numeric := np.flatnonzero(~is_text)) and len(batch):
            block[:, as_slice(numeric)] = (
                batch.select(numeric.tolist()).to_tensor(null_to_nan=True).to_numpy()
            )
        for column in np.flatnonzero(is_text).tolist():
            cells = batch.column(column).fill_null("")
            block[:, column], is_word = parse(cells, self.decimal)
            text, at = _trimmed(cells), np.flatnonzero(is_word)
            self.words.append((self.n_rows + at, np.full(len(at), column), text[at]))
            if column in self.texts:
                self.texts[column].append(text)
        self.n_rows += len(batch)
        return block

    def finish(self, name: str, header: list[str] | None, place: Callable[[int], int], unit: str) -> Grid:
        if not self.n_rows:
            raise InputError(f"{self.source} has a header but no rows. Give a row for each sample.")
        rows, columns, words = map(np.concatenate, zip(*self.words, strict=True))
        texts = {column: np.concatenate(parts) for column, parts in self.texts.items()}
        values, blank = self.values[: self.n_rows], self.blank[: self.n_rows]
        return Grid(name, self.source, header, values, rows, columns, words, texts, blank, place, unit)


def read_grid(rows: Rows, name: str, request: Request) -> Grid:
    """Read rows of text: at Arrow's speed if they are regular, and one by one if they are not."""
    layout = find_layout(rows, request)
    exact = exact_columns(layout.header, layout.wordy, layout.leading, request)
    notes: list[str] = []
    try:
        builder = _read_regular(rows, layout, exact)
    except pa.ArrowInvalid:
        builder = None
    if builder is None:
        builder = GridBuilder(rows.source, rows.most_rows, layout.width, exact, layout.decimal)
        body: Iterator[list[str]] = (cells for _, cells in body_rows(rows, layout, notes))
        while block := list(islice(body, max(1, _BLOCK_CELLS // layout.width))):
            builder.add_rows(block)

    def place(row: int) -> int:
        return next(islice(body_rows(rows, layout, []), row, None))[0]

    grid = builder.finish(name, layout.header, place, rows.unit)
    if layout.header is None and request.header is None:
        grid.notices.append(f"{rows.source} has no header: {rows.unit} {layout.skip + 1} is taken as data.")
    if notes:
        grid.notices.append(f"{rows.source}: left out {rows.unit}s that hold no measurements: {some(notes)}.")
    return grid


def exact_columns(
    header: list[str] | None, wordy: np.ndarray, leading: list[int], request: Request
) -> list[int]:
    """Return the columns whose text must be kept as written, since they may hold IDs or labels."""
    titles = [name or str(column + 1) for column, name in enumerate(header or [""] * len(wordy))]
    asked = {*request.id_column, request.label_column}
    columns = {*leading, *np.flatnonzero(wordy)[:_MOST_TEXT_COLUMNS].tolist(), *which_mean(ID_NAME, titles)}
    return sorted(columns.union(column for column, title in enumerate(titles) if title in asked))


def _read_regular(rows: Rows, layout: Layout, exact: list[int]) -> GridBuilder | None:
    builder = GridBuilder(rows.source, rows.most_rows, layout.width, exact, layout.decimal)
    is_text = np.isin(np.arange(layout.width), exact) | layout.wordy
    for batch in rows.batches(layout.skip, is_text.tolist(), layout.decimal):
        empty = np.isnan(builder.add_batch(batch)).all(axis=1)
        for parts in builder.texts.values():
            empty[empty] = parts[-1][empty] == ""
        if empty.any():
            return None  # Arrow cannot tell an empty row from one that says NA throughout
        if any(map(_spans_lines, (batch.column(column) for column in np.flatnonzero(is_text).tolist()))):
            return None  # perhaps a quotation mark left open
    return builder


def _spans_lines(cells: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(cells, "\n")).as_py())


def _trimmed(cells: pa.Array) -> np.ndarray:
    return pc.utf8_trim_whitespace(cells).to_numpy(zero_copy_only=False)
