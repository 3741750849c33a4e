"""From a grid whose samples are known to a table of those samples alone."""

from functools import partial

import numpy as np

from viewfuse.data.checks import as_slice
from viewfuse.data.columns import is_text, refuse_quantities, turned_notice
from viewfuse.data.ids import row_numbers
from viewfuse.data.table import Table
from viewfuse.data.totals import find_totals, named_as_totals
from viewfuse.data.vocabulary import about_features, has_digit
from viewfuse.data.wording import left_out, quote
from viewfuse.errors import InputError
from viewfuse.io.request import Request
from viewfuse.io.tables.grid import Grid
from viewfuse.io.tables.ids import Evidence, Reading


class Cleaner:
    """Narrows two masks, of a grid's samples and its measurements, with a notice for what is left out."""

    def __init__(self, reading: Reading, is_turned: bool, request: Request) -> None:
        self.request, self.notices, names = request, list(reading.grid.notices), reading.names
        self.ids: np.ndarray | None = None
        self.numbered = bool(names and not is_turned and names.evidence == Evidence.ROW_NUMBERS)
        self._start(grid := reading.grid)
        self.columns[[names.column] if names else []] = False
        spare = [it.column for it in reading.candidates if it.evidence != Evidence.DOUBTFUL]
        self._drop_columns([at for at in spare if not grid.words_in_column[at]], "of IDs or row numbers")
        if is_turned:
            self._transpose(names.column if names else None)
        elif names:
            self.ids, title = grid.text(names.column), quote(grid.titles[names.column])
            is_guess = names.evidence in (Evidence.CONTENT, Evidence.DOUBTFUL)
            if is_guess and not grid.words_in_column[names.column] and (not grid.header or reading.corner):
                self.notices.append(f"{grid.source}: took the numbers in column {title} as sample IDs.")

    def table(self) -> tuple[Table, np.ndarray]:
        """Return the table, and a mask of its rows in which nothing is written."""
        grid, place = self.grid, self.grid.place
        self.columns[labels := grid.find([self.request.label_column, grid.classes])] = False
        self.columns[others := self._text_columns()] = False
        self._drop_wordy_rows()
        rows, columns = np.flatnonzero(self.rows & ~grid.blank), np.flatnonzero(self.columns)
        self._drop_rows(find_totals(grid.values, rows, columns, self._name), "of totals")
        grid.refuse_words(self.rows[grid.word_rows] & self.columns[grid.word_columns])
        if not len(rows := np.flatnonzero(self.rows)) or not (len(columns) or others or labels):
            raise InputError(" ".join([f"{grid.source} has no measurements.", *self.notices]))
        matrix = grid.values[picked := as_slice(rows)][:, as_slice(columns)]
        features = np.array(grid.titles, dtype=object)[columns] if grid.header else None
        table = Table(grid.name, grid.source, matrix, self._sample_ids(rows), features, notices=self.notices)
        table.place, table.unit = lambda row: place(rows[row]), grid.unit
        table.others, table.facts = (grid.frame(part).iloc[picked] for part in (others, labels))
        if grid.absent is not None and (absent := grid.absent[rows]).any():
            table.present = ~absent | ~np.isnan(matrix).all(axis=1)
        return table, grid.blank[rows]

    def _start(self, grid: Grid) -> None:
        self.grid, self.rows = grid, np.ones(len(grid.values), dtype=bool)
        titled = np.array([bool(name) for name in grid.header]) if grid.header else False
        self.columns = (grid.numbers_in_column + grid.words_in_column > 0) | titled
        if self.request.schema and not grid.header and len(self.columns) in self.request.schema.widths:
            self.columns[:] = True  # among a few new samples, a whole column may be missing
        self.columns[grid.find(self.request.drop)] = False

    def _drop_columns(self, columns: list[int], what: str) -> None:
        if titles := [self.grid.titles[column] for column in columns if self.columns[column]]:
            self.columns[columns] = False
            self.notices.append(left_out(self.grid.source, "column", what, titles))

    def _drop_rows(self, rows: list[int], what: str) -> None:
        if names := [*(self._name(row) or self.grid.where(row) for row in rows[:5]), *rows[5:]]:
            self.rows[rows] = False
            self.notices.append(left_out(self.grid.source, self.grid.unit, what, names))

    def _name(self, row: int) -> str:
        """Return a row's ID, or else its first word."""
        name = "" if self.ids is None else self.ids[row]
        return name or next(iter(self.grid.words[self.grid.word_rows == row]), "")

    def _transpose(self, names: int | None) -> None:
        grid = self.grid
        text = np.flatnonzero(is_text(grid.words_in_column, grid.numbers_in_column)).tolist()
        self._drop_columns(sorted({*text, *about_features(grid.titles)}), "about the features")
        if grid.header and self.request.id_column != ("none",):
            self.ids = np.array(grid.header, dtype=object)[self.columns]
        self.notices.append(turned_notice(grid.source, is_guess=not self.request.transposes(grid.name)))
        self._start(grid := grid.transposed(np.flatnonzero(self.columns), names))
        # A footnote has become a column with a sentence for a name and nothing in it.
        empty = np.flatnonzero(grid.numbers_in_column == 0).tolist()
        self._drop_columns([at for at in empty if grid.titles[at].count(" ") > 1], "without numbers")

    def _text_columns(self) -> list[int]:
        """Return the columns of categories, dates and text."""
        grid, request = self.grid, self.request
        asked = [at for at in grid.find(request.encoded) if request.schema or grid.words_in_column[at]]
        declared = np.isin(np.arange(len(self.columns)), [*grid.categorical, *asked])
        wordy = is_text(grid.words_in_column, grid.numbers_in_column)
        for column in np.flatnonzero(wordy & self.columns & ~declared)[:50]:
            here, title = grid.word_columns == column, grid.titles[column]
            grid.refuse_words(here & (title in request.model_features))
            refuse_quantities(
                grid.source, partial(grid.where, grid.word_rows[here][0]), title, grid.words[here]
            )
        return np.flatnonzero((wordy | declared) & self.columns).tolist()

    def _drop_wordy_rows(self) -> None:
        """Leave out units under the header, repeats of the header, footnotes and empty rows."""
        grid = self.grid
        in_use = self.columns[grid.word_columns]
        n_words = np.bincount(grid.word_rows[in_use], minlength=len(self.rows))
        n_texts = np.bincount(grid.word_rows, minlength=len(self.rows))
        others = np.flatnonzero(~self.columns & (grid.numbers_in_column > 0))
        n_numbers = grid.numbers_in_row - (~np.isnan(grid.values[:, others])).sum(axis=1)
        is_data = (n_numbers >= n_words) & (n_numbers > 0)
        if self.ids is not None:
            self.rows &= (self.ids != "") | (n_numbers + n_words > 0 if self.columns.any() else ~grid.blank)
        if not is_data.any():
            return
        data = np.flatnonzero(is_data)
        names = [] if self.ids is None else self.ids[data[:1000]].tolist()
        spaced, serial = any(" " in name for name in names), all(map(has_digit, names))
        # In a lone column of numbers, nothing tells a unit from a mistake.
        may_be_units = self.ids is not None or self.columns.sum() > 1
        header, notes = set(grid.header or ()), []
        for row in np.flatnonzero(~is_data & self.rows).tolist():
            name = "" if self.ids is None else self.ids[row]
            at_edge = not data[0] < row < data[-1] and not has_digit(name)
            remark = name.startswith(("#", "*")) or (" " in name and not spaced)
            if not n_words[row]:
                if name and (remark or (at_edge and serial and n_texts[row] == 1)):
                    notes.append(row)
                continue  # otherwise it is a sample that lacks this view
            words = np.flatnonzero(in_use & (grid.word_rows == row))
            is_comment = remark or grid.words[words[0]].startswith("# ")
            if not (is_comment or (at_edge and may_be_units) or header.issuperset(grid.words[words])):
                grid.refuse_words(in_use & (grid.word_rows == row))
            notes.append(row)
        self._drop_rows(notes, "of units or notes")

    def _sample_ids(self, rows: np.ndarray) -> np.ndarray | range | None:
        if self.ids is None:
            return None
        ids, source, where = self.ids[rows], self.grid.source, self.grid.where
        if len(totals := named_as_totals(ids)):
            raise InputError(
                f"{source}: {where(rows[totals[0]])} is called {quote(ids[totals[0]])}, but its values don't "
                "sum up the others. Remove it or, if it is a sample, rename it."
            )
        if len(bare := rows[ids == ""]):
            raise InputError(f"{source}: {where(bare[0])} has values but no sample ID. Give it one.")
        return (row_numbers(ids) if self.numbered else None) or ids
