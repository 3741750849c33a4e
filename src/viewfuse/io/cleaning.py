"""From a grid whose samples are known to a table of measurements alone."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from viewfuse.data.checks import as_slice
from viewfuse.data.frames import is_text, stray_word
from viewfuse.data.ids import row_numbers
from viewfuse.data.table import Table
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError
from viewfuse.io.classes import is_named_as_labels
from viewfuse.io.identity import Candidate, Evidence
from viewfuse.io.numbers import are_numbers, are_quantities
from viewfuse.io.orientation import Reading
from viewfuse.io.request import Request
from viewfuse.io.totals import find_totals, named_as_totals
from viewfuse.io.vocabulary import DATE_NAME, ID_NAME, LABEL_NAME, LOCUS_NAME, has_digit, which_mean

_CODE = re.compile("[ _.]id$|I[Dd]$")
_SERIAL_DATES = (40_179, 49_310)  # 2010 to 2035, as spreadsheets count days


@dataclass
class Cleaned:
    """What is left of a grid."""

    table: Table | None  # None if nothing but labels was in it
    labels: pd.Series | None  # the label column's text, if this table has it
    blank: np.ndarray  # True for the rows of a table without IDs in which nothing is written
    notices: list[str]


def clean(reading: Reading, request: Request) -> Cleaned:
    """Leave out, with a notice, whatever is certainly not a measurement, and refuse what is doubtful."""
    return _Cleaner(reading, request).run()


class _Cleaner:
    """Narrows two masks, of the grid's rows and its columns, step by step."""

    def __init__(self, reading: Reading, request: Request) -> None:
        self.request, self.grid, self.notices = request, reading.grid, list(reading.grid.notices)
        self.ids: np.ndarray | None = None
        self.numbered = self.had_classes = False
        self._reset_masks()
        self._drop_asked_columns()
        if reading.names:
            self.columns[reading.names.column] = False
        spare = [
            it for it in reading.candidates if it is not reading.names and it.evidence != Evidence.DOUBTFUL
        ]
        if reading.names:
            self._refuse_tables_side_by_side(reading.names, spare)
        self._drop_columns([it.column for it in spare], "of text, IDs or row numbers")
        if reading.transposed:
            self._transpose(reading)
        elif reading.names:
            self.ids = self.grid.text(reading.names.column)
            self.numbered = reading.names.evidence == Evidence.ROW_NUMBERS
            column = reading.names.column
            is_guess = reading.names.evidence in (Evidence.CONTENT, Evidence.DOUBTFUL)
            is_unnamed = self.grid.header and not self.grid.header[column]
            if is_guess and not is_unnamed and not self.grid.words_in_column[column]:
                title = quote(self.grid.title(column))
                self.notices.append(f"{self.grid.source}: took the numbers in column {title} as sample IDs.")

    def run(self) -> Cleaned:
        grid = self.grid
        label_columns = grid.find([self.request.label_column])
        self.columns[label_columns] = False
        self._drop_text_columns()
        self._drop_wordy_rows()
        self._drop_totals()
        self._refuse_stray_words()
        self._drop_numbers_that_measure_nothing()
        rows, columns = np.flatnonzero(self.rows), np.flatnonzero(self.columns)
        if not len(rows) or not (len(columns) or label_columns or self.had_classes):
            raise InputError(" ".join([f"{grid.source} has no measurements.", *self.notices]))
        ids, table, labels = self._sample_ids(rows), None, None
        if len(columns):
            matrix, place = grid.values[as_slice(rows)][:, as_slice(columns)], grid.place
            features = (
                np.array([grid.title(at) for at in columns.tolist()], dtype=object) if grid.header else None
            )
            table = Table(grid.name, grid.source, matrix, ids, features)
            table.place, table.unit = lambda row: place(rows[row]), grid.unit
        if label_columns:
            labels = pd.Series(
                grid.text(label_columns[0])[rows], index=None if isinstance(ids, range) else ids
            )
        return Cleaned(table, labels, grid.blank[rows], self.notices)

    def _reset_masks(self) -> None:
        grid = self.grid
        self.rows = np.ones(len(grid.values), dtype=bool)
        titled = np.array([bool(name) for name in grid.header]) if grid.header else False
        self.columns = (grid.numbers_in_column + grid.words_in_column > 0) | titled
        if self.request.schema and not grid.header and len(self.columns) in self.request.schema.widths:
            self.columns[:] = True  # among a few new samples, a whole column may be missing

    def _refuse_tables_side_by_side(self, names: Candidate, spare: list[Candidate]) -> None:
        grid = self.grid
        for other in spare:
            is_twin = grid.title(other.column) == grid.title(names.column) and other.keys & names.keys
            if is_twin and not np.array_equal(other.names, names.names):
                raise InputError(
                    f"{grid.source} lists the samples in columns {names.column + 1} and {other.column + 1}, "
                    "in different orders. If these are two tables side by side, save each on its own."
                )

    def _drop_asked_columns(self) -> None:
        request = self.request
        if request.drop or request.id_column or request.label_column:
            request.offer("column", map(self.grid.title, range(len(self.columns))))
        self.columns[self.grid.find(request.drop)] = False

    def _drop_columns(self, columns: list[int] | np.ndarray, what: str) -> None:
        if columns := [column for column in columns if self.columns[column]]:
            self.columns[columns] = False
            titles = some([self.grid.title(column) for column in columns])
            self.notices.append(
                f"{self.grid.source}: left out {count(len(columns), 'column')} {what}: {titles}."
            )

    def _drop_rows(self, rows: list[int] | np.ndarray, what: str) -> None:
        if len(rows):
            self.rows[rows] = False
            names = [self._name(row) or self.grid.where(row) for row in rows[:5]]
            listed = some([*names, *rows[5:]])
            self.notices.append(
                f"{self.grid.source}: left out {count(len(rows), self.grid.unit)} {what}: {listed}."
            )

    def _name(self, row: int) -> str:
        """Return a row's ID, or else its first word."""
        if self.ids is not None and self.ids[row]:
            return self.ids[row]
        return next(iter(self.grid.words[self.grid.word_rows == row]), "")

    def _titled(self, kind: re.Pattern[str]) -> list[int]:
        return which_mean(kind, self.grid.header or [])

    def _transpose(self, reading: Reading) -> None:
        grid = self.grid
        self._drop_columns(np.flatnonzero(is_text(grid.words_in_column, grid.numbers_in_column)), "of text")
        self._drop_columns(self._titled(LOCUS_NAME), "about the features")
        columns = np.flatnonzero(self.columns)
        if grid.header and self.request.id_column != ["none"]:
            self.ids = np.array(grid.header, dtype=object)[columns]
        self.grid = grid.transposed(columns, reading.names.column if reading.names else None)
        self.notices.append(f"{grid.source} has its samples in columns, and was transposed.")
        self._reset_masks()
        self._drop_asked_columns()
        # A footnote has become a column with a sentence for a name and nothing in it.
        empty = np.flatnonzero(self.grid.numbers_in_column == 0).tolist()
        self._drop_columns([at for at in empty if self.grid.title(at).count(" ") > 1], "without numbers")

    def _drop_text_columns(self) -> None:
        grid = self.grid
        text = np.flatnonzero(is_text(grid.words_in_column, grid.numbers_in_column) & self.columns)
        for column in text[:50]:
            at = np.flatnonzero(grid.word_columns == column)[:100]
            if grid.title(column) in self.request.model_features:
                raise self._stray(at[0])
            if are_quantities(grid.words[at]):
                raise InputError(
                    f"{grid.source}: {grid.where(grid.word_rows[at[0]])} has {quote(grid.words[at[0]])} in "
                    f"column {quote(grid.title(column))}, and the rest of it is alike. Write plain numbers, "
                    "with the others' decimal mark and no units, or leave the column out with --drop."
                )
        self._drop_columns(text, "of text or dates")

    def _drop_wordy_rows(self) -> None:
        """Leave out units under the header, repeats of the header, footnotes and empty rows."""
        grid = self.grid
        in_use = self.columns[grid.word_columns]
        n_words = np.bincount(grid.word_rows[in_use], minlength=len(self.rows))
        others = np.flatnonzero(~self.columns & (grid.numbers_in_column > 0))
        n_numbers = grid.numbers_in_row - (~np.isnan(grid.values[:, others])).sum(axis=1)
        is_data = (n_numbers >= n_words) & (n_numbers > 0)
        if self.ids is not None:
            self.rows &= (self.ids != "") | (n_numbers + n_words > 0)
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
                if name and (remark or (at_edge and serial)):
                    notes.append(row)
                continue  # otherwise it is a sample that lacks this view
            words = np.flatnonzero(in_use & (grid.word_rows == row))
            is_comment = remark or grid.words[words[0]].startswith("# ")
            if not (is_comment or (at_edge and may_be_units) or header.issuperset(grid.words[words])):
                raise self._stray(words[0])
            notes.append(row)
        self._drop_rows(notes, "of units or notes")

    def _drop_totals(self) -> None:
        grid = self.grid
        rows, columns = np.flatnonzero(self.rows & ~grid.blank), np.flatnonzero(self.columns)
        self._drop_rows(find_totals(grid.values, rows, columns, self._name), "of totals")
        rows = np.flatnonzero(self.rows)
        if self.ids is not None and len(doubtful := rows[named_as_totals(self.ids[rows])]):
            raise InputError(
                f"{grid.source}: {grid.where(doubtful[0])} is called {quote(self.ids[doubtful[0]])}, but its "
                "values don't sum up the others. Remove it or, if it is a sample, rename it."
            )
        if grid.header and len(
            named := columns[named_as_totals(np.array(grid.header, dtype=object)[columns])]
        ):
            totals = find_totals(grid.values.T, columns, rows, grid.title)
            known = self.request.model_features
            self._drop_columns(
                [at for at in totals if at in named and grid.title(at) not in known], "of totals"
            )

    def _refuse_stray_words(self) -> None:
        grid = self.grid
        if len(strays := np.flatnonzero(self.rows[grid.word_rows] & self.columns[grid.word_columns])):
            raise self._stray(strays[grid.word_rows[strays].argmin()])

    def _stray(self, word: int) -> InputError:
        grid = self.grid
        row, column = grid.word_rows[word], grid.word_columns[word]
        if are_numbers([grid.words[word]])[0]:
            return InputError(
                f"{grid.source}: {grid.where(row)} has {quote(grid.words[word])} in column "
                f"{quote(grid.title(column))}, with another decimal mark than the first rows suggest. "
                "Use one mark throughout, and name it with --decimal."
            )
        return stray_word(grid.source, grid.where(row), grid.title(column), grid.words[word])

    def _drop_numbers_that_measure_nothing(self) -> None:
        """Leave out dates, classes and further IDs that are written as whole numbers."""
        if self.request.model_features:
            return  # the model names the columns that it needs
        grid = self.grid
        values = grid.values[np.flatnonzero(self.rows)[:200]]
        gap = np.isnan(values)
        whole = (gap | (values == np.floor(values))).all(axis=0) & ~gap.all(axis=0) & self.columns
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        dates = [at for at in self._titled(DATE_NAME) if low[at] > 10_000]
        if len(values) >= 5:
            dates += [
                at
                for at in np.flatnonzero(whole & (low > 19e6) & (high < 21e6)).tolist()
                if _are_days(values[:, at])
            ]
        self._drop_columns(sorted(set(dates)), "of dates")
        # In a table of word counts, "class" and "id" are words like any other.
        alone = self.columns.sum() == 1
        if alone or not (whole[self.columns].all() and (values == 0).mean() > 0.5):
            classes = [at for at in self._titled(LABEL_NAME) if whole[at]]
            if alone and any(map(is_named_as_labels, (grid.name, grid.title(int(self.columns.argmax()))))):
                classes = [
                    at for at in np.flatnonzero(whole).tolist() if 2 * len(set(values[:, at])) <= len(values)
                ]
            self.had_classes = bool(classes)
            self._drop_columns(classes, "of classes, which --labels can score the result against")
            codes = [at for at in self._titled(ID_NAME) if whole[at] and _CODE.search(grid.title(at))]
            self._drop_columns(codes, "of IDs")
        serials = whole & self.columns & (low > _SERIAL_DATES[0]) & (high < _SERIAL_DATES[1]) & (low < high)
        if len(values) >= 10 and serials.any():
            titles = some([grid.title(at) for at in np.flatnonzero(serials).tolist()])
            self.notices.append(
                f"{grid.source}: kept {titles} as measured, though the numbers could be a spreadsheet's "
                "dates. If they are, leave them out with --drop."
            )

    def _sample_ids(self, rows: np.ndarray) -> np.ndarray | range | None:
        if self.ids is None:
            return None
        ids = self.ids[rows]
        if len(unnamed := rows[ids == ""]):
            raise InputError(
                f"{self.grid.source}: {self.grid.where(unnamed[0])} has values but no sample ID. "
                "Give it one, or remove it."
            )
        return (row_numbers(ids) if self.numbered else None) or ids


def _are_days(values: np.ndarray) -> bool:
    """Say whether numbers are all dates such as 20240131."""
    digits = values[~np.isnan(values)].astype(np.int64).astype(str)
    return not pd.to_datetime(digits, format="%Y%m%d", errors="coerce").isna().any()
