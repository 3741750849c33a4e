"""Deciding, for all tables together, whether the samples are rows or columns, and under which IDs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from viewfuse.data.ids import as_text, keys
from viewfuse.data.wording import quote
from viewfuse.errors import InputError
from viewfuse.io.grid import Grid
from viewfuse.io.identity import Candidate, Evidence, id_candidates, unaided_choice
from viewfuse.io.request import Request
from viewfuse.io.vocabulary import (
    FEATURE_NAME,
    ID_NAME,
    SAMPLE_NAME,
    are_accessions,
    are_generic,
    id_pattern,
    means,
)

# Two readings whose shares of common names differ by less than this fit equally.
_MARGIN = 0.2


@dataclass
class Reading:
    """One way to read a table."""

    grid: Grid
    candidates: list[Candidate]
    names: Candidate | None  # the column that names the rows
    transposed: bool

    @cached_property
    def ids(self) -> list[str]:
        """The sample IDs under this reading."""
        if not self.transposed:
            return [] if self.names is None else list(self.names.names)
        named = {candidate.column for candidate in self.candidates if candidate.evidence != Evidence.DOUBTFUL}
        numeric = self.grid.numbers_in_column > self.grid.words_in_column
        return [name for at, name in enumerate(self.grid.header or ()) if numeric[at] and at not in named]

    @cached_property
    def keys(self) -> set[str]:
        return self.names.keys if self.names and not self.transposed else set(keys(as_text(self.ids)))

    @property
    def corner(self) -> str:
        """The title above the row names."""
        return self.grid.header[self.names.column] if self.grid.header and self.names else ""

    def fit(self, known: set[str]) -> float:
        """Return the share of IDs that this reading has in common with ``known``, or 0 if it is chance."""
        shared = len(self.keys & known)
        if not shared:
            return 0
        share = shared / (len(self.keys) + len(known) - shared)
        if self.transposed and are_generic(self.ids):
            # V1, V2 show nothing, but 1, 2, 3 may be IDs if they are just the other table's.
            worded = self.names is not None and self.grid.words_in_column[self.names.column] > 0
            return share if worded and share >= 0.9 else 0
        if not self.transposed and self.names and self.names.evidence >= Evidence.ROW_NUMBERS:
            weight = 0.5 if self.names.evidence == Evidence.ROW_NUMBERS else 1
            return weight * share if 2 * shared >= min(len(self.keys), len(known)) else 0
        return share if not self.transposed or shared >= min(3, len(self.keys)) else 0


def orient(grids: list[Grid], known: set[str], request: Request) -> list[Reading]:
    """Return a reading of each grid. ``known`` holds the sample IDs that other kinds of file gave."""
    candidates = [id_candidates(grid, request) for grid in grids]
    options = [
        _readings(grid, own, _fit_to_join(grid, own, grids, candidates), request)
        for grid, own in zip(grids, candidates, strict=True)
    ]
    for anchor in (known, request.label_ids):
        if anchor and any(linked := _link(anchor, options)[0]):
            break
    else:
        linked = _link_to_each_other(options)
    alone = len(grids) == 1 and not known
    return [found or _by_default(readings, alone) for found, readings in zip(linked, options, strict=True)]


def _fit_to_join(
    grid: Grid, own: list[Candidate], grids: list[Grid], everyone: list[list[Candidate]]
) -> list[Candidate]:
    """Return the columns that may join a table to others. Row numbers or dates would match by accident."""
    if len(grids) == 1 or not any(candidate.is_convincing for candidate in own):
        return own
    others = [(other, theirs) for other, theirs in zip(grids, everyone, strict=True) if other is not grid]
    # A column that is the only IDs of another table, or its real IDs under the same title, is no accident.
    titles = {
        other.title(candidate.column)
        for other, theirs in others
        for candidate in theirs
        if candidate.evidence != Evidence.ROW_NUMBERS and (candidate.is_convincing or len(theirs) == 1)
    }
    return [it for it in own if it.is_convincing or grid.title(it.column) in titles]


def _readings(
    grid: Grid, candidates: list[Candidate], joining: list[Candidate], request: Request
) -> list[Reading]:
    """Return the readings that the user and the model leave open. The transposed one comes last."""
    sure = [candidate for candidate in candidates if candidate.evidence != Evidence.DOUBTFUL]
    across = Reading(grid, candidates, sure[0] if sure else None, True)
    transposed = request.transposes(grid.name)
    if transposed is None and (features := request.model_features):
        best = max(candidates, key=lambda candidate: len(candidate.keys & features), default=None)
        in_rows = len(best.keys & features) if best else 0
        in_header = len(features.intersection(grid.header or ()))
        if in_rows > in_header and best and not (best.names[0].isdigit() and are_generic(list(best.names))):
            across.names, transposed = best, True
        elif in_header:
            transposed = False
    if transposed:
        return [across]
    down = [Reading(grid, candidates, candidate, False) for candidate in (*joining, None)]
    return down if transposed is False or grid.header is None else [*down, across]


def _link(seed: set[str], options: list[list[Reading]]) -> tuple[list[Reading | None], float]:
    """Read each table so that it shares most IDs with ``seed`` and the tables linked to it already."""
    chosen: list[Reading | None] = [None] * len(options)
    known, fits = seed, []
    for _ in range(2):  # a table may link only through a later one
        for position, readings in enumerate(options):
            if chosen[position] is None:
                # Of readings that fit about equally, the first is the likelier.
                fit, best = max(
                    ((it.fit(known), it) for it in readings), key=lambda pair: math.ceil(5 * pair[0])
                )
                if fit:
                    chosen[position], known = best, known if best.keys <= known else known | best.keys
                    fits.append(fit)
    return chosen, float(np.mean(fits)) if fits else 0


def _link_to_each_other(options: list[list[Reading]]) -> list[Reading | None]:
    """Try each reading of one table as the truth, and keep the one that the other tables agree with."""
    for position, readings in enumerate(options[:-1]):
        best: dict[bool, tuple[int, float, list[Reading | None]]] = {}
        for seed in readings:
            if not seed.keys or (seed.transposed and len(readings) > 1 and are_generic(seed.ids)):
                continue
            others, fit = _link(seed.keys, options[position + 1 :])
            if seed.names and not seed.transposed and seed.names.evidence >= Evidence.ROW_NUMBERS:
                fit = min(fit, seed.fit(set().union(*(other.keys for other in others if other))))
            score = (sum(other is not None for other in others), round(fit, 1))
            if fit and score > best.get(seed.transposed, (0, 0))[:2]:
                best[seed.transposed] = (*score, [*[None] * position, seed, *others])
        if True in best and len(readings) > 1:
            across = [reading for reading in best[True][2] if reading]
            if not _header_holds_ids(across, best[True][:2], best[False][:2] if False in best else None):
                del best[True]
        if best:
            return best[True in best][2]
    return [None] * len(options)


def _header_holds_ids(
    across: list[Reading], score: tuple[int, float], rival: tuple[int, float] | None
) -> bool:
    """Say whether names that a header shares with other tables are samples, and not common features."""
    if rival and score[0] != rival[0]:
        return score[0] > rival[0]
    if not all(reading.transposed for reading in across):
        return rival is None or score[1] > rival[1] + _MARGIN
    first, second = across[:2]
    if len(first.keys & second.keys) < max(3, min(len(first.keys), len(second.keys)) / 2):
        return False
    if any(it.names is None or it.names.evidence == Evidence.ROW_NUMBERS for it in across):
        return len(first.grid.values) != len(second.grid.values) and id_pattern(first.ids) is not None
    rows = [list(reading.names.names) for reading in across if reading.names]
    if any(means(FEATURE_NAME, reading.corner) for reading in across) or any(map(are_accessions, rows)):
        return True
    if are_accessions(first.ids):
        return False
    if all(are_generic(names) and not names[0].isdigit() for names in rows):
        return True
    patterns, coded_header = [id_pattern(names) for names in rows], id_pattern(first.ids) is not None
    called_samples = all(means(SAMPLE_NAME, reading.corner) for reading in across)
    called_ids = called_samples or all(means(ID_NAME, reading.corner) for reading in across)
    if rival:
        if rival[1] > score[1] + _MARGIN or (all(patterns) and not coded_header):
            return False
        if called_ids and (all(patterns) or not coded_header):
            return False
        raise InputError(
            f"{first.grid.source} and {second.grid.source} share both their row names (such as "
            f"{quote(rows[0][0])}) and their column names (such as {quote(first.ids[0])}), so either "
            "could be the samples. Say --transpose none if samples are rows, or --transpose all if columns."
        )
    # The rows have nothing in common. They are features, unless they look more like samples whose IDs fail.
    like_samples = all(patterns) and (len(set(patterns)) == 1 or len(rows[0]) > len(first.ids))
    return not (like_samples or (called_samples and not coded_header))


def _by_default(readings: list[Reading], alone: bool) -> Reading:
    first = readings[0]
    if first.transposed:
        return first
    names = unaided_choice(first.grid, [reading.names for reading in readings if reading.names], alone)
    reading = Reading(first.grid, first.candidates, names, False)
    if alone and readings[-1].transposed and means(FEATURE_NAME, reading.corner):
        first.grid.notices.append(
            f"{first.grid.source}: each {quote(reading.corner)} is taken as a sample. "
            "If the samples are the columns, say --transpose all."
        )
    return reading
