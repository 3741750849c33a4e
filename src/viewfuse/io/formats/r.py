"""R's .rds and .rda: the matrices, data frames and factors in them, however deep. No R code is run."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import rdata
from scipy import sparse

from viewfuse.data.checks import checked_sparse
from viewfuse.data.ids import as_text, row_numbers
from viewfuse.data.table import Table
from viewfuse.data.vocabulary import is_named_as_labels
from viewfuse.errors import InputError, option
from viewfuse.io.guard import guarded
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.typed import frame_grid

Place = tuple[str, ...]  # the names of the lists around an object, and its own
_DEEPEST = 8  # environments may hold each other


def read(file: File, request: Request) -> Contents:
    objects, contents = guarded("R", _load, file.path), Contents()
    vectors = [place for place, it in objects.items() if isinstance(it, pd.Series)]
    tables = [place for place in objects if place not in vectors]
    shapes = {".".join(at): (it.matrix if isinstance(it, Table) else it).shape for at, it in objects.items()}
    held = ", ".join(f"{name or file.name} {shape}" for name, shape in list(shapes.items())[:40]) or "nothing"
    if request.facts:
        frames = [at for at in objects if not isinstance(objects[at], Table)]
        if len(named := _picked(request.label_column or "", frames, file) or frames) != 1:
            raise InputError(f"{file} holds: {held}. Name one factor or data frame, as FILE:NAME.")
        return Contents([frame_grid(pd.DataFrame(objects[named[0]]), file.name, str(file), request)])
    picks = {name: picked for name in request.views if (picked := _picked(name, tables, file))}
    chosen = list(dict.fromkeys(at for it in picks.values() for at in it)) if request.views else tables
    is_mixed = any(
        len({at[:-1] for at in picked}) > 1 for picked in (picks.values() if request.views else [tables])
    )
    if is_mixed or not tables:
        raise InputError(f"{file} holds: {held}. Name one list of matrices, or some, with {option('views')}.")
    contents.offered = {"view": {*picks, *shapes}, "column": set(shapes)}
    for place in chosen:
        name = file.name_of(place[-1], 2) if len(tables) > 1 or (place and place[-1] in picks) else file.name
        table, source = objects[place], f"{file}, {'.'.join(place)}" if place else str(file)
        table = table if isinstance(table, Table) else frame_grid(table, name, source, request)
        table.name, table.source = name, source
        contents.views.append(table)
        contents.offer("view", [name])
    if chosen:
        beside = [at for at in vectors if at[:-1] == chosen[0][:-1]]
        asked = request.label_column or ""
        named = _picked(asked, beside, file) or _picked(asked, vectors, file)
        labels = [objects[at] for at in named or [at for at in beside if is_named_as_labels(at[-1])]]
        contents.labels = _attach(contents.views[0], [objects[at] for at in beside], *labels[:1])
    return contents


def _attach(table: Any, factors: list[pd.Series], labels: pd.Series | None = None) -> pd.Series | None:
    """Make facts of the factors beside a matrix, whose length shows its samples. Return the labels by ID."""
    plain = [it for it in (*factors, labels) if it is not None and isinstance(it.index, pd.RangeIndex)]
    if not isinstance(table, Table) or len(sizes := set(map(len, plain)) & set(table.matrix.shape)) != 1:
        return labels
    if table.matrix.shape[0] != (n_samples := sizes.pop()):
        table.matrix, table.ids, table.features = table.matrix.T, table.features, table.ids
    table.corner, table.facts = None, pd.DataFrame({it.name: it for it in plain if len(it) == n_samples})
    is_in_step = labels is not None and labels.name in table.facts and table.ids is not None
    return labels.set_axis(table.ids) if labels is not None and is_in_step else labels


def _picked(name: str, places: Iterable[Place], file: File) -> list[Place]:
    """Return the objects that a name picks: its own or a list's, after any number of the lists around it."""
    name = re.sub("[$/@]", ".", name.removeprefix(f"{file.alias}_"))
    spans = {at: {".".join(at[i : j + 1]) for j in range(len(at)) for i in range(j + 1)} for at in places}
    return [at for at in spans if name in spans[at]] or [at for at in spans if name == file.name]


def _load(path: Path) -> dict[Place, Any]:
    classes: Any = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": partial(_times, "D"),
        "POSIXct": partial(_times, "s"),
    }
    parsed = rdata.parser.parse_data(path.read_bytes())
    return dict(_objects(rdata.conversion.convert(parsed, classes, default_encoding="utf-8"), ()))


def _objects(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """Yield the matrices in an object of R as tables, its data frames, and its vectors as Series."""
    slots = vars(value) if isinstance(value, SimpleNamespace) else {}
    if {"i", "p", "x", "Dim"} <= slots.keys():  # the Matrix package's dgCMatrix
        matrix = checked_sparse(sparse.csc_array((value.x, value.i, value.p), tuple(value.Dim)), "A matrix")
        names = value.Dimnames.values() if isinstance(value.Dimnames, Mapping) else value.Dimnames
        rows, columns = (None if it is None else as_text(it) for it in [*names, None][:2])
        yield place, Table("", "A matrix", matrix, rows, columns, corner="")
    elif isinstance(value, pd.DataFrame):
        yield place, value.reset_index(drop=True) if row_numbers(as_text(value.index)) else value
    elif (slots or isinstance(value, Mapping | list)) and len(place) < _DEEPEST:
        for name, item in enumerate(value, 1) if isinstance(value, list) else (slots or value).items():
            yield from _objects(item, (*place, str(name)))
    elif getattr(value, "ndim", 0) in (1, 2) and value.size > 1:
        names = [as_text(value[it].data) if it in value.coords else None for it in getattr(value, "dims", ())]
        values, (rows, columns) = value.data if names else value, [*names, None, None][:2]
        if value.ndim == 1:
            yield place, pd.Series(values, rows, name=place[-1] if place else "labels")
        elif value.dtype.kind in "biuf":
            yield place, Table("", "A matrix", values, rows, columns, corner="")


def _times(unit: str, values: Any, attributes: Any) -> np.ndarray:
    return pd.to_datetime(np.ma.filled(np.ma.asarray(values, float), np.nan), unit=unit).to_numpy()
