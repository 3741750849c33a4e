"""A table's body as numbers and words, before it is known where the samples are."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data.checks import as_slice, count_numbers
from viewfuse.data.columns import stray_word
from viewfuse.data.limits import require_memory, require_shape
from viewfuse.data.numbers import cell_text, parse, with_gaps
from viewfuse.data.wording import some
from viewfuse.errors import InputError
from viewfuse.io.request import Request
from viewfuse.io.tables.header import find_layout
from viewfuse.io.tables.rows import Layout, Rows

_BLOCK_CELLS = 200_000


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
    blank: np.ndarray  # (n_rows,) True where nothing at all is written
    texts: dict[int, np.ndarray]  # the exact text of the columns that may hold IDs, labels or categories
    place: Callable[[int], int] = lambda row: row + 1  # from a row's position to its number in the file
    unit: str = "row"
    delimiter: str | None = None
    notices: list[str] = field(default_factory=list)
    # What a format may declare: columns that are no numbers, that of the labels, and unmeasured samples.
    categorical: list[int] = field(default_factory=list)
    classes: str | None = None
    absent: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.numbers_in_row, self.numbers_in_column = count_numbers(self.values)
        # In a table of numbers, the rows without any are units or notes, and their words don't count.
        self.is_data = has if (has := self.numbers_in_row > 0).mean() >= 0.5 else ~self.blank
        counted = self.word_columns[self.is_data[self.word_rows]]
        self.words_in_column = np.bincount(counted, minlength=self.values.shape[1])

    @cached_property
    def titles(self) -> list[str]:
        """Each column's name, or its number from 1 if it has none."""
        return [name or str(at + 1) for at, name in enumerate(self.header or [""] * self.values.shape[1])]

    def where(self, row: int) -> str:
        """Return a row's place as messages give it, such as "line 12"."""
        return f"{self.unit} {self.place(row)}"

    def find(self, names: Iterable[str | None]) -> list[int]:
        """Return the columns with these titles."""
        wanted = set(names) - {None}
        return [column for column, title in enumerate(self.titles) if title in wanted] if wanted else []

    def text(self, column: int) -> np.ndarray:
        if column in self.texts:
            return self.texts[column]
        text = np.array(list(map(cell_text, self.values[:, column].tolist())), dtype=object)
        here = self.word_columns == column
        text[self.word_rows[here]] = self.words[here]
        return text

    def frame(self, columns: Iterable[int], numbers: Iterable[int] = ()) -> pd.DataFrame:
        """Return columns under their titles: as text with None for gaps, or as they are if ``numbers``."""
        parts = {at: self.values[:, at] if at in numbers else with_gaps(self.text(at)) for at in columns}
        frame = pd.DataFrame(parts, index=pd.RangeIndex(len(self.values)))
        return frame.set_axis([self.titles[column] for column in parts], axis=1)

    def refuse_words(self, among: np.ndarray) -> None:
        """Refuse the first of the words that a mask picks, as standing where a number belongs."""
        if len(strays := np.flatnonzero(among)):
            at = strays[self.word_rows[strays].argmin()]
            title = self.titles[self.word_columns[at]]
            raise stray_word(self.source, self.where(self.word_rows[at]), title, self.words[at])

    def transposed(self, columns: np.ndarray, names: int | None) -> "Grid":
        """Return ``columns`` as rows, under the column ``names`` as a header."""
        kept = np.isin(self.word_columns, columns)
        words = np.searchsorted(columns, self.word_columns[kept]), self.word_rows[kept], self.words[kept]
        header, blank = None if names is None else list(self.text(names)), np.zeros(len(columns), bool)
        grid = Grid(self.name, self.source, header, self.values.T[columns], *words, blank, {})
        grid.place, grid.unit = lambda row: int(columns[row]) + 1, "column"
        return grid


class GridBuilder:
    """Fills a grid block by block, so that the table is in memory only once."""

    def __init__(self, source: str, shape: Any, exact: list[int], decimal: str, **storage: Any) -> None:
        require_shape(shape[0], shape[1], source)
        require_memory(8 * shape[0] * shape[1], f"Reading {source}")
        self.source, self.decimal, self.n_rows = source, decimal, 0
        self.values, self.blank = np.empty(shape, **storage), np.zeros(shape[0], dtype=bool)
        self.texts: dict[int, list[np.ndarray]] = {column: [] for column in exact}
        self.words = [(np.empty(0, dtype=int), np.empty(0, dtype=int), np.empty(0, dtype=object))]

    def add_rows(self, rows: list[list[Any]], typed: bool) -> None:
        """Add rows of text or, if they are ``typed``, of a workbook's values."""
        flat: Any = list(chain.from_iterable(rows))
        block, places = self.values[self.n_rows : self.n_rows + len(rows)].reshape(-1), np.arange(len(flat))
        if typed:
            flat = np.array(flat, dtype=object)
            is_number = np.frompyfunc(type, 1, 1)(flat) == float  # noqa: E721
            block[is_number], places = flat[is_number], places[~is_number]
            flat = list(map(cell_text, flat[places]))
        block[places], is_word = parse(cells := pa.array(flat, pa.string()), self.decimal)
        at, columns = np.divmod(places[is_word], len(rows[0]))
        self.words.append((self.n_rows + at, columns, _trimmed(cells.filter(is_word))))
        for column, parts in self.texts.items():
            parts.append(np.array([cell_text(row[column]).strip() for row in rows], dtype=object))
        for row in np.flatnonzero(np.isnan(block.reshape(len(rows), -1)).all(axis=1)):
            self.blank[self.n_rows + row] = not "".join(map(cell_text, rows[row])).strip()
        self.n_rows += len(rows)

    def add_text(self, column: int, cells: pa.Array) -> None:
        """Add one column of the rows that follow. The caller counts them."""
        self.values[self.n_rows : self.n_rows + len(cells), column], is_word = parse(cells, self.decimal)
        text, at = _trimmed(cells), np.flatnonzero(is_word)
        self.words.append((self.n_rows + at, np.full(len(at), column), text[at]))
        self.texts[column].append(text)

    def add_batch(self, batch: pa.RecordBatch) -> bool:
        """Add rows that Arrow has parsed, and say whether they are certainly right."""
        block = self.values[self.n_rows : self.n_rows + len(batch)]
        if len(numeric := np.delete(np.arange(block.shape[1]), list(self.texts))) and len(batch):
            block[:, as_slice(numeric)] = batch.select(numeric.tolist()).to_tensor(null_to_nan=True)
        for column in self.texts:
            self.add_text(column, batch[column])
        self.n_rows += len(batch)
        empty: Any = np.isnan(block).all(axis=1)
        for parts in self.texts.values():
            empty[empty] = parts[-1][empty] == ""
        # Arrow cannot tell an empty row from one of NA, nor a line break from a quotation mark left open.
        return not (empty.any() or any(pc.match_substring(batch[at], "\n").true_count for at in self.texts))

    def finish(self, name: str, header: list[str] | None) -> Grid:
        if (blank := self.blank[: self.n_rows]).all():
            raise InputError(f"{self.source} has a header but no rows. Give a row for each sample.")
        rows, columns, words = map(np.concatenate, zip(*self.words, strict=True))
        texts = {column: np.concatenate(parts) for column, parts in self.texts.items()}
        return Grid(name, self.source, header, self.values[: self.n_rows], rows, columns, words, blank, texts)


def read_grid(rows: Rows, name: str, request: Request) -> Grid:
    """Read a table whose layout has to be found."""
    rows, layout = find_layout(rows, request)
    grid = read_body(rows, name, layout)
    if layout.header is None and request.header is None:
        grid.notices.append(f"{rows.source} has no header: {rows.unit} {layout.skip + 1} is taken as data.")
    return grid


def read_body(rows: Rows, name: str, layout: Layout, kept: list[int] | None = None) -> Grid:
    """Read the ``kept`` columns: at Arrow's speed if the rows are regular, and one by one if they are not."""
    columns, notes = kept or range(layout.width), list[str]()
    arguments = rows.source, (rows.most_rows, len(columns)), layout.exact, layout.decimal
    builder, is_regular = GridBuilder(*arguments), False
    is_text = {column: at in builder.texts for at, column in enumerate(columns)}
    with suppress(pa.ArrowInvalid):
        is_regular = all(map(builder.add_batch, rows.batches(layout, is_text)))
    if not is_regular:
        builder, lines = GridBuilder(*arguments), rows.body(layout, notes)
        body = ([cells[at] for at in kept] if kept else cells for _, cells in lines)
        while block := list(islice(body, max(1, _BLOCK_CELLS // len(columns)))):
            builder.add_rows(block, typed=rows.delimiter is None)
    grid = builder.finish(name, layout.header and [layout.header[at] for at in columns])
    grid.place = lambda row: next(islice(rows.body(layout, []), row, None))[0]
    grid.unit, grid.delimiter = rows.unit, rows.delimiter
    if notes:
        grid.notices.append(f"{rows.source}: left out {rows.unit}s that hold no measurements: {some(notes)}.")
    return grid


def _trimmed(cells: pa.Array) -> np.ndarray:
    return pc.utf8_trim_whitespace(cells).to_numpy(zero_copy_only=False)
