"""R's .rds and .rda: the matrices, data frames and factors in them, however deep. No R code is run."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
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
_TIMES = {"Date": "D", "POSIXct": "s"}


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
    if not tables:
        raise InputError(f"{file} holds no matrix of numbers and no data frame. Save one from R.")
    if is_mixed:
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
    if not isinstance(table, Table):
        return labels
    look = table.axes().look  # a vector may as well describe the features
    sizes = {len(it) for it in plain if it is labels or it.dtype == "category"} if look is None else None
    sizes = {table.matrix.shape[bool(look)]} if sizes is None else sizes & set(table.matrix.shape)
    if len(sizes) != 1:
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
    # Not rdata's converter: it gives up a whole workspace for one function, and drops a factor's names.
    return dict(_objects(rdata.parser.parse_data(path.read_bytes()).object, ()))


def _objects(obj: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """Yield the matrices in an object of R as tables, its data frames, and its vectors as Series."""
    obj = obj.referenced_object or obj
    kind, about = obj.info.type.name, _pairs(obj.attributes)
    names, shape = _vector(about.get("names")), _vector(about.get("dim") or about.get("Dim"))
    sides = about.get("dimnames") or about.get("Dimnames")
    rows, columns = [*map(_vector, sides.value if sides else ()), None, None][:2]
    if kind == "S4" and {"i", "p", "x", "Dim"} <= about.keys():  # the Matrix package's dgCMatrix
        matrix = sparse.csc_array(tuple(_vector(about[slot]) for slot in "xip"), tuple(shape))
        if "uplo" not in about:  # which would make it one triangle of a square
            yield place, Table("", "A matrix", checked_sparse(matrix, "A matrix"), rows, columns, corner="")
    elif kind == "VEC" and "row.names" in about and names is not None:
        named = {
            name: it for name, it in zip(names, obj.value, strict=True) if "dim" not in _pairs(it.attributes)
        }
        frame = pd.DataFrame({name: it for name in named if (it := _vector(named[name])) is not None})
        index = _vector(about["row.names"])  # by default, NA and the number of rows
        is_named = len(index) == len(frame) and not (pd.isna(index).any() or row_numbers(as_text(index)))
        yield place, frame.set_axis(as_text(index)) if is_named else frame
    elif (values := _vector(obj)) is not None and len(values) > 1:
        if shape is None:
            yield place, pd.Series(values, names, name=place[-1] if place else "labels")
        elif len(shape) == 2 and values.dtype.kind in "biuf":
            yield place, Table("", "A matrix", values.reshape(shape, order="F"), rows, columns, corner="")
    elif len(place) < _DEEPEST:
        inside = about if kind == "S4" else _pairs(obj)
        if kind == "VEC":
            inside = {(names is not None and names[at]) or str(at + 1): it for at, it in enumerate(obj.value)}
        elif kind == "ENV":
            for pairs in (obj.value.frame, *(obj.value.hash_table.value or ())):
                inside |= _pairs(pairs)
        for name in (name for name in inside if not name.startswith(".")):  # R hides such names
            yield from _objects(inside[name], (*place, name))


def _pairs(obj: Any) -> dict[str, Any]:
    """Return the items of a pair list, such as a workspace or an object's attributes."""
    found = {}
    while obj is not None and obj.info.type.name == "LIST" and obj.tag is not None:
        found[_text((obj.tag.referenced_object or obj.tag).value)], obj = obj.value
    return found


def _vector(obj: Any) -> Any:
    """Return numbers with NaN for NA, text, a factor or times, and None for anything else."""
    if obj is None or obj.info.type.name not in ("LGL", "INT", "REAL", "STR"):
        return None
    if obj.info.type.name == "STR":
        return np.array(list(map(_text, obj.value)), dtype=object)
    values, about = obj.value, _pairs(obj.attributes)
    values = np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else np.asarray(values)
    if "levels" in about:
        levels = np.array([None, *_vector(about["levels"])])
        return pd.Categorical(levels[np.nan_to_num(values).astype(int)])
    units = [_TIMES[name] for name in _vector(about["class"]) if name in _TIMES] if "class" in about else []
    return pd.to_datetime(values, unit=units[0]) if units else values


def _text(obj: Any) -> Any:
    is_latin = obj.info.gp & rdata.parser.CharFlags.LATIN1
    return None if obj.value is None else obj.value.decode("latin-1" if is_latin else "utf-8", "replace")
