"""Which of a table's columns holds its sample IDs."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from viewfuse.data.axes import Names
from viewfuse.data.ids import row_numbers
from viewfuse.data.kinds import may_be_ids
from viewfuse.data.numbers import are_quantities, are_whole
from viewfuse.data.vocabulary import (
    COUNTER_NAME,
    FEATURE_NAME,
    ID_NAME,
    INDEX_NAME,
    about_features,
    are_generic,
    means,
)
from viewfuse.errors import InputError
from viewfuse.io.request import Request
from viewfuse.io.tables.grid import Grid

_FEWEST_TELLING = 8  # so few whole numbers are all different, or consecutive, by chance
_NEARLY_ALL = 0.95  # one repeated ID must lead to an error about it, and not make its column a measurement


class Evidence(IntEnum):
    """Why a column may hold the IDs, strongest first."""

    TITLE = 0  # it is called "sample" or "patient_id", or the user named it
    CONTENT = 1  # row names, distinct words, or whole numbers that only IDs would be
    ROW_NUMBERS = 2  # 0, 1, 2 ... without a name, as pandas and R add them
    DOUBTFUL = 3  # distinct whole numbers, sentences or dates: IDs if another table has them too


@dataclass(eq=False)
class Candidate:
    """A column that may hold the IDs."""

    column: int
    title: str | None  # None in a table without a header
    names: Names  # its text in the rows of data
    leads: bool  # it is the first column, not counting row numbers
    evidence: Evidence = Evidence.TITLE

    @property
    def counts_rows(self) -> bool:
        return row_numbers(self.names.values) is not None

    @cached_property
    def distinct(self) -> float:
        """The share of its names that differ."""
        return len(pd.unique(self.names.values)) / len(self.names)

    @cached_property
    def is_convincing(self) -> bool:
        """Whether it would be taken as the IDs whatever else the table held."""
        is_placed = self.evidence == Evidence.TITLE or (self.evidence == Evidence.CONTENT and self.leads)
        return is_placed and self.distinct > 0.5 and not self.counts_rows


@dataclass(eq=False)
class Reading:
    """A grid, the columns that may name its rows with the likeliest first, and the one that does."""

    grid: Grid
    candidates: list[Candidate]
    names: Candidate | None = None

    @property
    def corner(self) -> str:
        return (self.names and self.names.title) or ""


def find_ids(grids: list[Grid], known: list[Names], request: Request) -> list[Reading]:
    """Name each grid's rows by the column that others share or that is ``known``, or else the likeliest."""
    readings = [Reading(grid, _candidates(grid, request)) for grid in grids]
    features = list(request.model_features)
    for reading in readings:
        others, own = [it for it in readings if it is not reading], reading.candidates
        sure = [it for it in own if it.evidence != Evidence.DOUBTFUL]
        reading.names = next(iter(sure), None)
        if len(own) > 1 or own != sure:
            headers = [it.grid.header for it in others if it.grid.header]
            outside = [
                *known,
                *(Names(it, request.id_pattern, are_generic(it[1:])) for it in (*headers, features)),
            ]
            fits = [_fit(it, reading, others, outside) for it in own]
            reading.names = own[fits.index(max(fits))] if max(fits) else reading.names
        for twin in sure:
            if (
                (names := reading.names)
                and twin.title == names.title
                and _are_shuffled(twin.names, names.names)
            ):
                raise InputError(
                    f"{reading.grid.source} lists the samples in columns {names.column + 1} and "
                    f"{twin.column + 1}, in different orders. Save tables that stand side by side apart."
                )
    return readings


def _are_shuffled(ours: Names, theirs: Names) -> bool:
    return ours is not theirs and not np.array_equal(ours.values, theirs.values) and ours.n_shared(theirs) > 0


def _fit(ours: Candidate, reading: Reading, others: list[Reading], outside: list[Names]) -> int:
    """Return, in fifths, how well a column matches other names. Row numbers or dates would by accident."""
    is_rivalled = not ours.is_convincing and any(it.is_convincing for it in reading.candidates)
    rivals = [(it, Evidence.TITLE) for it in outside if not is_rivalled or ours.evidence <= Evidence.CONTENT]
    for other in others:
        is_settled = any(it.is_convincing for it in other.candidates)
        for theirs in other.candidates:
            # The only IDs of another table, or its real IDs under the same title, are no accident.
            is_sole = theirs.is_convincing or (
                len(other.candidates) == 1 and theirs.evidence != Evidence.ROW_NUMBERS
            )
            is_twin = theirs.title == ours.title and (is_sole or ours.is_convincing)
            if is_twin or not (is_rivalled or (is_settled and not theirs.is_convincing)):
                rivals.append((theirs.names, theirs.evidence))
    best = 0.0
    for names, evidence in rivals:
        is_half = 2 * ours.names.n_shared(names) >= min(len(ours.names), len(names))
        if is_half or max(evidence, ours.evidence) < Evidence.ROW_NUMBERS:
            best = max(
                best, ours.names.share(names) / (1 + (Evidence.ROW_NUMBERS in (evidence, ours.evidence)))
            )
    return math.ceil(5 * best)


def _candidates(grid: Grid, request: Request) -> list[Candidate]:
    used, named = np.flatnonzero(grid.numbers_in_column + grid.words_in_column), grid.find(request.id_column)
    excluded = grid.find([*request.drop, *request.encoded, request.label_column])
    excluded += grid.find(request.model_features) if grid.header else []
    is_open = len(used) > 1 and request.id_column != ("none",)
    found: list[Candidate] = []
    for column in named[:1] or [at for at in grid.texts if is_open and at in used and at not in excluded]:
        # The first column is the usual place, or the second if the first merely counts the rows.
        leads = column in used[: 1 + (len(found) == 1 and found[0].counts_rows)]
        names = Names(grid.text(column)[grid.is_data], request.id_pattern)
        candidate = Candidate(column, grid.header[column] if grid.header else None, names, leads)
        if (
            evidence := Evidence.TITLE if named else _evidence(grid, candidate, len(used), request)
        ) is not None:
            candidate.evidence = evidence
            found.append(candidate)
    if len(found) > 1:
        found.sort(key=lambda it: (it.distinct <= 0.5, it.evidence, it.distinct < _NEARLY_ALL))
    return found


def _evidence(grid: Grid, it: Candidate, n_used: int, request: Request) -> Evidence | None:
    title, leads, values, names = it.title or "", it.leads, grid.values[:, it.column], it.names.values
    n_words, n_numbers = grid.words_in_column[it.column], grid.numbers_in_column[it.column]
    titled = bool(title) and means(ID_NAME, title)
    if titled and not leads and about_features([title]):  # "Locus ID" yields to the gene symbols before it
        return Evidence.CONTENT
    # R calls the row names X or ...1 once they have been read in and written out again.
    unnamed = it.title is not None and leads and (means(INDEX_NAME, title) or title in ("X", "...1"))
    if n_words > n_numbers / 10:
        if titled and (leads or it.distinct > 0.5):
            return Evidence.TITLE
        if n_words > n_numbers or are_whole(values):
            if are_quantities(names) or not (unnamed or it.distinct > (0.5 if leads else _NEARLY_ALL)):
                return None
            return Evidence.CONTENT if unnamed or may_be_ids(names, leads) else Evidence.DOUBTFUL
    if titled and leads and title.lower().endswith("id"):
        return Evidence.TITLE
    if not (leads or titled) or not are_whole(values):
        return None
    if (unnamed or means(COUNTER_NAME, title)) and it.counts_rows:
        return Evidence.ROW_NUMBERS
    if titled:
        counts_a_word = (values == 0).mean() > 0.5  # "case" and "name" are words too
        return Evidence.TITLE if it.distinct > _NEARLY_ALL or (leads and not counts_a_word) else None
    if (unnamed and title != "X") or it.distinct < _NEARLY_ALL:
        return Evidence.CONTENT if unnamed and title != "X" else None
    # Distinct whole numbers lead the table, under a name that may say nothing.
    if means(FEATURE_NAME, title) and np.nanmax(values) >= 1000:  # Entrez numbers, and not grams of protein
        return Evidence.CONTENT
    if request.model_features.intersection(grid.header or ()):
        return Evidence.CONTENT  # the model knows the other columns, and not this one
    if request.schema and (n_used in request.schema.widths) != (n_used - 1 in request.schema.widths):
        return None if n_used in request.schema.widths else Evidence.CONTENT
    if any(len(name) > 1 and name[0] == "0" and name.isdigit() for name in names):
        return Evidence.CONTENT
    if n_numbers < _FEWEST_TELLING:
        return Evidence.DOUBTFUL if n_numbers > 2 and it.distinct == 1 else None
    # Measurements drawn from so narrow a range would repeat far more often.
    crowded = np.nanmax(values) - np.nanmin(values) < n_numbers * max(1.2, min(n_numbers / 40, 3))
    return Evidence.CONTENT if crowded else Evidence.DOUBTFUL
