"""Files of labels or of metadata: facts about the samples, which are never trained on."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Views
from viewfuse.data.axes import Names
from viewfuse.data.facts import at_rows, upright
from viewfuse.data.ids import as_text, index_ids, row_numbers
from viewfuse.data.labels import match_rows
from viewfuse.data.numbers import typed_facts
from viewfuse.data.vocabulary import is_named_as_labels
from viewfuse.data.wording import count, some
from viewfuse.errors import InputError, option, unknown
from viewfuse.io.formats import read_file
from viewfuse.io.request import File, Request
from viewfuse.io.tables.grid import Grid
from viewfuse.io.tables.ids import Evidence, Reading, find_ids


def read_metadata(
    path: str | PathLike[str] | pd.DataFrame, sample_ids: Any, id_pattern: Any = None
) -> pd.DataFrame:
    """Return facts about the samples, such as age or site, with a row for each of ``sample_ids``.

    ``path`` is a table with samples in rows or in columns, or a file with facts of its own, such as .h5ad.
    Of its IDs, the part that matches ``id_pattern`` counts. Columns of numbers are float, the others hold
    text, and what is unknown is NaN.
    """
    ids, pattern = as_text(sample_ids), re.compile(id_pattern) if id_pattern else None
    if isinstance(path, pd.DataFrame):
        frame, source = upright(path, ids, pattern), "the metadata"
    else:
        grid, frame = _facts(Path(path).expanduser(), ids, len(ids), id_pattern=pattern)
        frame, source = typed_facts(frame, grid.delimiter, grid.source), grid.source
    rows, _ = match_rows(index_ids(frame.index), row_numbers(ids) or ids, source, pattern)
    return at_rows(frame, rows).set_axis(pd.Index(ids, name="sample"))


def with_label_file(views: Views, path: Path, column: str | None) -> Views:
    """Attach the labels in a file. ``column`` picks among its columns, sheets or variables."""
    ids = views.sample_ids if views.has_sample_ids or views.numbered else None
    grid, frame = _facts(path, ids, len(views), label_column=column, id_pattern=views.id_pattern)
    names = list(frame.columns)
    if column not in (None, grid.name, *names) and len(names) > 1:
        raise unknown(f"column in {grid.source}", column, names)
    names = [column] if column in names else [name for name in names if is_named_as_labels(name)] or names
    if len(names) != 1:
        raise InputError(
            f"{grid.source} has {count(len(names), 'column')} that could hold the labels: "
            f"{some(names, 20)}. Name one, as {option('labels', 'FILE:COLUMN')}."
        )
    return views.with_labels(frame[names].iloc[:, 0], grid.source)


def read_facts(path: Path, **known: Any) -> Reading:
    """Return the cells of a file of labels or metadata, and its IDs. ``known`` are fields of ``Request``."""
    request = Request(facts=True, decimal=".", **known)
    if not (grids := [part for part in read_file(File(path), request).views if isinstance(part, Grid)]):
        raise InputError(f"{path} holds measurements, and nothing about the samples. Give a table.")
    return find_ids(grids[:1], list(request.known_ids), request)[0]


def read_cells(path: Path) -> np.ndarray:
    """Return a small table as text, with its header if it has one."""
    grid = read_facts(path, header=False).grid
    cells = np.column_stack([grid.text(at) for at in range(len(grid.titles))])[~grid.blank]
    return np.vstack([grid.header, cells]) if grid.header else cells


def _facts(path: Path, ids: np.ndarray | None, n_samples: int, **options: Any) -> tuple[Grid, pd.DataFrame]:
    """Return a file's cells, and them as text by sample ID, or under a default index if it has no IDs."""
    known = () if ids is None else (Names(ids, weak=row_numbers(ids) is not None),)
    reading = read_facts(path, known_ids=known, known_counts=(n_samples,), **options)
    grid, names = reading.grid, reading.names
    is_sure = names and (
        names.evidence == Evidence.TITLE or (names.evidence == Evidence.CONTENT and names.leads)
    )
    names = names if is_sure or (names and any(map(names.names.share, known))) else None
    taken = [it.column for it in reading.candidates if it is names or it.evidence == Evidence.ROW_NUMBERS]
    written = grid.numbers_in_column + grid.words_in_column + [bool(it) for it in grid.header or [""]]
    frame = grid.frame(at for at in np.flatnonzero(written).tolist() if at not in taken)
    if names:
        return grid, frame.set_axis(pd.Index(own := grid.text(names.column)))[own != ""]
    # An empty row is an unlabelled sample if the count needs it.
    holds_places = len(frame) >= n_samples > (~grid.blank).sum() and grid.blank[n_samples:].all()
    return grid, (frame[:n_samples] if holds_places else frame[~grid.blank]).reset_index(drop=True)
