"""Which way round tables lie: whether their samples are the rows or the columns.

One rule serves files and DataFrames. In order of authority: what the user or the format says, the columns
that a model knows, IDs that are known to be samples, what the names are, and what the tables share.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from viewfuse.data import vocabulary as words
from viewfuse.data.ids import common_stem, keys, loose_keys, shortened
from viewfuse.data.vocabulary import FEATURE_NAME, ID_NAME, SAMPLE_NAME, id_pattern, means
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option

# Two readings whose shares of common names differ by less than this fit equally.
_MARGIN = 0.2
# Beside so many times more names, a few show nothing, and are not worth comparing.
_DWARFING = 2_000
# Cell lines are named much as genes are, but there are fewer.
_MORE_THAN_CELL_LINES = 2_000


@dataclass(eq=False)
class Names:
    """The names along one side of a table."""

    values: Any = ()
    pattern: re.Pattern[str] | None = None  # the part of each that counts, if they are sample IDs
    weak: bool = False  # such as 1, 2, 3: they show something only by being just another table's IDs

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def keys(self) -> pa.Array:
        return loose_keys(keys(shortened(np.asarray(self.values, dtype=object), self.pattern))).unique()

    def n_shared(self, other: "Names") -> int:
        if not (self and other):
            return 0
        fewer, more = sorted((self.keys, other.keys), key=len)
        return pc.is_in(more, fewer).true_count

    def share(self, other: "Names") -> float:
        """Return the share of all their names that the two have in common, or 0 if that may be chance."""
        fewer, more = sorted((len(self), len(other)))
        if (self.weak and other.weak) or more > _DWARFING * max(fewer, 10):
            return 0
        if fewer == more > 0 and np.array_equal(self.values, other.values):
            return 1
        if not (shared := self.n_shared(other)):
            return 0
        share = shared / (len(self.keys) + len(other.keys) - shared)
        return 0 if (self.weak or other.weak) and share < 0.9 else share


@dataclass(eq=False)
class Axes:
    """The names of a table's rows and of its columns of numbers."""

    source: str
    n_rows: int
    rows: Names = field(default_factory=Names)
    columns: Names = field(default_factory=Names)
    corner: str = ""  # the title above the row names
    turned: bool | None = None  # whether the samples are the columns, where that has been said

    @classmethod
    def of(
        cls,
        source: str,
        n_rows: int,
        rows: Any,
        columns: Any,
        corner: str,
        pattern: re.Pattern[str] | None = None,
    ) -> "Axes":
        """Return the axes of a table. A side without names is None or a range."""
        rows, columns = (
            () if names is None or isinstance(names, range) else names for names in (rows, columns)
        )
        if about := set(words.about_features(columns)):
            columns = [name for at, name in enumerate(columns) if at not in about]
        is_generic = words.are_generic(columns)
        return cls(source, n_rows, Names(rows, pattern), Names(columns, pattern, is_generic), corner)

    @cached_property
    def look(self) -> bool | None:
        """Whether the names alone show the samples to be the columns, or None if they show nothing."""
        rows, columns = self.rows.values, self.columns.values
        if words.are_sample_accessions(rows) or words.are_accessions(columns):
            return False
        if (
            means(FEATURE_NAME, self.corner)
            or words.are_accessions(rows)
            or words.are_sample_accessions(columns)
        ):
            return True
        if any(map(words.COUNTING_SUMMARY.fullmatch, (*rows[:1], *rows[-1:]))):
            return True
        # R leaves the corner empty, and Xena writes "sample" there to name the header.
        is_open = self.corner.lower() in ("", "sample") and self.has_coded_header
        is_long = len(rows) > (len(columns) if is_open else max(len(columns), _MORE_THAN_CELL_LINES))
        return True if is_long and words.are_gene_symbols(rows) else None

    @property
    def has_coded_header(self) -> bool:
        return not self.columns.weak and id_pattern(self.columns.values) is not None

    def samples(self, turned: bool) -> Names:
        return self.columns if turned else self.rows


def orient(
    tables: Sequence[Axes], known: Iterable[Names] = (), features: Iterable[str] = (), *, files: bool
) -> list[bool]:
    """Say of each table whether its samples are the columns.

    ``known`` are sample IDs from elsewhere, and ``features`` the columns of a model. Where either way fits,
    ``files`` are refused, and DataFrames keep to the custom of samples in rows.
    """
    model = Names(list(features))
    turned = {table: _by_model(table, model) if table.turned is None else table.turned for table in tables}
    known = list(known)
    while waiting := [table for table in tables if turned[table] is None]:
        samples = [*known, *(table.samples(way) for table, way in turned.items() if way is not None)]
        for table in waiting:
            down, across = (_best(side, samples) for side in (table.rows, table.columns))
            if down or across:
                turned[table] = across > down + _MARGIN * bool(down)
                break
        else:
            seed = next((table for table in waiting if table.look is not None), waiting[0])
            others = [table for table in waiting if table is not seed]
            settled = [table.samples(not way) for table, way in turned.items() if way is not None]
            if (way := seed.look) is None:
                # Its IDs fail to match, and it is turned if it has the others' features or IDs like theirs.
                is_alike = any(common_stem(seed.columns.values, it.values) for it in samples if it)
                way = is_alike or _best(seed.rows, settled) > 0.5 or _by_comparison(seed, others, files)
            turned[seed] = way
    return [bool(turned[table]) for table in tables]


def _by_model(table: Axes, model: Names) -> bool | None:
    in_header = table.columns.n_shared(model)
    if 2 * in_header > len(table.columns):
        return False
    rows = table.rows.values
    if table.rows.n_shared(model) > in_header and not (rows[0].isdigit() and words.are_generic(rows)):
        return True
    return False if in_header else None


def _best(names: Names, others: Iterable[Names]) -> float:
    return max(map(names.share, others), default=0)


def _by_comparison(seed: Axes, others: list[Axes], files: bool) -> bool:
    """Say whether a table's header holds its samples, going by what it shares with other tables."""
    if not others:
        return False
    down = _best(seed.rows, (side for other in others for side in (other.rows, other.columns)))
    crossing = max(others, key=lambda other: seed.columns.share(other.rows))
    if across := seed.columns.share(crossing.rows):
        is_called_ids = means(ID_NAME, crossing.corner) and not means(ID_NAME, seed.corner)
        return not down or across > down + (-_MARGIN if is_called_ids else _MARGIN)
    if seed.columns.weak:
        return False
    other = max(others, key=lambda other: seed.columns.share(other.columns))
    if seed.columns.n_shared(other.columns) >= max(3, min(len(seed.columns), len(other.columns)) / 2):
        return down <= seed.columns.share(other.columns) + _MARGIN and _are_samples(seed, other, down, files)
    alike = (
        it
        for it in others
        if seed.rows.share(it.rows) and common_stem(seed.columns.values, it.columns.values)
    )
    return (twin := next(alike, None)) is not None and _end_differently(seed, twin, files)


def _are_samples(first: Axes, second: Axes, down: float, files: bool) -> bool:
    """Say whether the names that two headers share are samples, and not common features."""
    if not (first.rows and second.rows):
        return first.n_rows != second.n_rows and first.has_coded_header
    rows = [first.rows.values, second.rows.values]
    if all(words.are_generic(names) and not names[0].isdigit() for names in rows):
        return True
    patterns, coded = [id_pattern(names) for names in rows], first.has_coded_header
    if not down:  # the rows are features, unless they look more like samples whose IDs fail to match
        like_samples = all(patterns) and (len(set(patterns)) == 1 or len(rows[0]) > len(first.columns))
        return not (like_samples or (_are_called(SAMPLE_NAME, first, second) and not coded))
    called_ids = _are_called(ID_NAME, first, second) or _are_called(SAMPLE_NAME, first, second)
    if not files or (all(patterns) and not coded) or (called_ids and (all(patterns) or not coded)):
        return False
    raise _either_way(first, second, files)


def _end_differently(first: Axes, second: Axes, files: bool) -> bool:
    """Judge tables with the same row names, whose column names start alike: P1-tumour, P1-normal."""
    rows = first.rows.values
    if words.are_gene_symbols(rows) or (words.are_generic(rows) and not rows[0].isdigit()):
        return True
    if _are_called(ID_NAME, first, second) or not first.has_coded_header:
        return False
    raise _either_way(first, second, files)


def _are_called(kind: re.Pattern[str], *tables: Axes) -> bool:
    return all(means(kind, table.corner) for table in tables)


def _either_way(first: Axes, second: Axes, files: bool) -> InputError:
    advice = (
        f"Say {option('transpose', 'none')} if samples are rows, or {option('transpose', 'all')} if columns."
        if files
        else 'Give them with samples in rows, and say so with .rename_axis("sample").'
    )
    row, column = quote(first.rows.values[0]), quote(first.columns.values[0])
    return InputError(
        f"{first.source} and {second.source} share both their row names (such as {row}) and their column "
        f"names or the start of those (such as {column}), so either could be the samples. {advice}"
    )
