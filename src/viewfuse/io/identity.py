"""Which of a table's columns could hold its sample IDs."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from viewfuse.data.ids import keys, row_numbers
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.io.grid import Grid
from viewfuse.io.numbers import are_quantities, are_whole
from viewfuse.io.request import Request
from viewfuse.io.vocabulary import COUNTER_NAME, FEATURE_NAME, ID_NAME, INDEX_NAME, means

# So few whole numbers are all different, or consecutive, by chance.
_FEWEST_TELLING = 8
# One repeated ID must lead to an error about that ID, and not turn its column into a measurement.
_NEARLY_ALL = 0.95


class Evidence(IntEnum):
    """Why a column may hold the IDs, strongest first."""

    TITLE = 0  # it is called "sample" or "patient_id", or the user named it
    CONTENT = 1  # row names, distinct words, or whole numbers that only IDs would be
    ROW_NUMBERS = 2  # 0, 1, 2 ... without a name, as pandas and R add them
    DOUBTFUL = 3  # distinct whole numbers: IDs if another table has them too


@dataclass
class Candidate:
    """A column that may hold the IDs."""

    column: int
    evidence: Evidence
    names: np.ndarray  # its text in the rows that have numbers
    leads: bool = True  # it is the first column, not counting row numbers

    @cached_property
    def keys(self) -> set[str]:
        return set(keys(self.names))

    @property
    def counts_rows(self) -> bool:
        return row_numbers(self.names) is not None

    @property
    def is_convincing(self) -> bool:
        """Whether it would be taken as the IDs whatever else the table held."""
        is_placed = self.evidence == Evidence.TITLE or (self.evidence == Evidence.CONTENT and self.leads)
        return is_placed and self.distinct > 0.5 and not self.counts_rows

    @property
    def distinct(self) -> float:
        """The share of its names that differ."""
        return len(self.keys) / len(self.names)


def id_candidates(grid: Grid, request: Request) -> list[Candidate]:
    """Return the columns that may hold a table's IDs, the likeliest first."""
    rows = grid.numbers_in_row > 0
    if request.id_column == ["none"] or not rows.any():
        return []
    if named := grid.find(request.id_column):
        return [Candidate(named[0], Evidence.TITLE, grid.text(named[0])[rows])]
    used = np.flatnonzero(grid.numbers_in_column + grid.words_in_column)
    excluded = grid.find([*request.drop, request.label_column])
    found: list[Candidate] = []
    for column in grid.texts:
        if (
            column not in used
            or column in excluded
            or (grid.header and grid.header[column] in request.model_features)
        ):
            continue
        # The first column is the usual place, or the second if the first merely counts the rows.
        leads = column == used[0] or (len(found) == 1 and column == used[1] and found[0].counts_rows)
        candidate = Candidate(column, Evidence.CONTENT, grid.texts[column][rows], leads)
        if (evidence := _evidence(grid, candidate, len(used), request)) is not None:
            candidate.evidence = evidence
            found.append(candidate)
    if len(found) < 2:
        return found
    return sorted(found, key=lambda it: (it.distinct <= 0.5, it.evidence, it.distinct < _NEARLY_ALL))


def unaided_choice(grid: Grid, candidates: list[Candidate], alone: bool) -> Candidate | None:
    """Return the ID column of a table that nothing else sheds light on, or None if it has none."""
    for candidate in candidates:
        if candidate.evidence != Evidence.DOUBTFUL:
            return candidate
    for candidate in candidates:
        others = np.delete(grid.values[:100], candidate.column, axis=1)
        like_codes = len(set(map(len, candidate.names))) == 1 and (alone or grid.header is None)
        if like_codes and (np.nan_to_num(others, posinf=0, neginf=0) % 1).any(axis=0).mean() > 0.5:
            title = grid.title(candidate.column)
            raise InputError(
                f"{grid.source}: column {quote(title)} holds whole numbers that all differ, such as "
                f"{candidate.names[0]}. If they are sample IDs, say --id-column {quote(title)}; "
                "if they are measurements, say --id-column none."
            )
    return None


def _evidence(grid: Grid, candidate: Candidate, n_used: int, request: Request) -> Evidence | None:
    column, leads = candidate.column, candidate.leads
    title = grid.header[column] if grid.header else None
    titled = title is not None and bool(title) and means(ID_NAME, title)
    # R calls the row names X or ...1 once they have been read in and written out again.
    unnamed = title is not None and leads and (means(INDEX_NAME, title) or title in ("X", "...1"))
    if grid.words_in_column[column] > grid.numbers_in_column[column] / 10:
        if titled and (leads or candidate.distinct > 0.5):
            return Evidence.TITLE
        if grid.words_in_column[column] > grid.numbers_in_column[column] or are_whole(grid.values[:, column]):
            if are_quantities(candidate.names):
                return None
            enough = 0.5 if leads else _NEARLY_ALL
            return Evidence.CONTENT if unnamed or candidate.distinct > enough else None
    if n_used == 1:
        return None
    if titled and leads and title is not None and title.lower().endswith("id"):
        return Evidence.TITLE
    if not (leads or titled) or not are_whole(grid.values[:, column]):
        return None
    if titled and means(COUNTER_NAME, title or "") and candidate.counts_rows:
        return Evidence.ROW_NUMBERS
    if titled:
        counts_a_word = (grid.values[:, column] == 0).mean() > 0.5  # "case" and "name" are words too
        return Evidence.TITLE if candidate.distinct > _NEARLY_ALL or (leads and not counts_a_word) else None
    if unnamed and title != "X":
        return Evidence.ROW_NUMBERS if candidate.counts_rows else Evidence.CONTENT
    if candidate.distinct < _NEARLY_ALL:
        return None
    if title and means(FEATURE_NAME, title):
        return Evidence.CONTENT
    return _whole_number_evidence(grid, candidate, n_used, request)


def _whole_number_evidence(
    grid: Grid, candidate: Candidate, n_used: int, request: Request
) -> Evidence | None:
    """Judge distinct whole numbers that lead a table, under a name that says nothing or under none."""
    if request.schema and grid.header and request.model_features.intersection(grid.header):
        return Evidence.CONTENT  # the model knows the other columns, and not this one
    if request.schema and (n_used in request.schema.widths) != (n_used - 1 in request.schema.widths):
        return None if n_used in request.schema.widths else Evidence.CONTENT
    if any(len(name) > 1 and name[0] == "0" and name.isdigit() for name in candidate.names):
        return Evidence.CONTENT
    values = grid.values[:, candidate.column]
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_TELLING:
        return Evidence.DOUBTFUL if len(values) > 2 and candidate.distinct == 1 else None
    if candidate.counts_rows and grid.title(candidate.column) == "X":
        return Evidence.ROW_NUMBERS
    # Measurements drawn from so narrow a range would repeat far more often.
    crowded = np.ptp(values) < len(values) * max(1.2, min(len(values) / 40, 3))
    return Evidence.CONTENT if crowded else Evidence.DOUBTFUL
