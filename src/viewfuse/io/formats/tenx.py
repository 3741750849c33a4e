"""10x Genomics' matrices of features × barcodes: a Matrix Market file and its lists, or an .h5 file."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import io, sparse

from viewfuse.data.ids import as_text
from viewfuse.data.limits import require_unpackable
from viewfuse.data.table import Table
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError, option
from viewfuse.io.formats.text import unpacked
from viewfuse.io.guard import damage_in, guarded
from viewfuse.io.request import Contents, File, Request

# These tell which sample a cell came from, or what was done to it, and not what it is.
_TAGS = ("Multiplexing Capture", "CRISPR Guide Capture", "Sample tags")
_TAG_NAME = re.compile(r"(?i).*hash ?tag|(?:.*[\W_])?(?:HTO|CMO|sample[ _]?tag)(?![a-z]{2})")
_AMBIENT = 100  # counts. Droplets with fewer are taken to be empty by EmptyDrops, and by Cell Ranger after it


class Counts(NamedTuple):
    matrix: sparse.csr_array  # barcodes × features
    barcodes: np.ndarray
    names: np.ndarray
    kinds: np.ndarray  # each feature's type or, before Cell Ranger 3, its genome


def read(file: File, request: Request) -> Contents:
    matrix = file.path
    if file.path.is_dir():
        found = sorted(file.path.glob("*matrix.mtx*")) or sorted(file.path.glob("*/matrix.mtx*"))
        if len({it.parent / it.name.removesuffix(".gz") for it in found}) > 1:
            raise InputError(f"{file} holds several matrices: {some(found)}. Give one of them.")
        matrix = found[0]
    prefix = matrix.name.partition(".mtx")[0].removesuffix("matrix")
    lists = _beside(matrix, prefix, "barcodes.tsv")
    sides = lists, _beside(matrix, prefix, "features.tsv", "genes.tsv", "peaks.bed")
    barcodes, features = map(_listed, sides)
    values = guarded("Matrix Market", _load, matrix, (len(features), len(barcodes)))
    if "peaks.bed" in sides[1].name:
        features[1], features[2] = features[0] + ":" + features[1] + "-" + features[2], "Peaks"
    kinds = features.get(2, ["Gene Expression"] * len(features))
    counts = Counts(values, as_text(barcodes[0]), as_text(features.get(1, features[0])), as_text(kinds))
    stem = file.name if file.path.is_dir() else file.alias or prefix.rstrip("._-") or File(matrix.parent).name
    return replace(views_of([counts], file, request, stem), sources=[matrix, *sides])


def views_of(groups: list[Counts], file: File, request: Request, stem: str) -> Contents:
    """Return a view for each type of feature. A lone one is called ``stem``."""
    parts, contents = {}, Contents()
    for matrix, barcodes, names, kinds in groups:
        kinds = kinds.copy()
        antibodies = np.flatnonzero(np.isin(kinds, ["Antibody Capture", "Custom"]))
        kinds[[at for at in antibodies if _TAG_NAME.match(names[at])]] = "Sample tags"
        for kind in pd.unique(kinds):
            columns = np.flatnonzero(kinds == kind)
            parts[kind] = (
                matrix if len(columns) == len(names) else matrix[:, columns],
                barcodes,
                names[columns],
            )
    measured = [kind for kind in parts if kind not in _TAGS] or list(parts)
    judged = ["Gene Expression"] if "Gene Expression" in parts else measured
    totals = [parts[kind][0].sum(axis=1) for kind in judged]
    cells = ~_empty_droplets(np.sum(totals, axis=0)) if len(set(map(len, totals))) == 1 else None
    for kind, part in parts.items():
        contents.offer("view", [name := stem if len(parts) == 1 else file.name_of(kind, 2), kind])
        if request.wants(name, kind) and (kind in measured or request.views):
            contents.views.append(Table(name, f"{file}, {quote(kind)}", *part, present=cells))
    if (tags := [kind for kind in parts if kind not in measured]) and not request.views:
        contents.notices.append(f"{file}: left out {some(tags)}, unless {option('views')} names such a view.")
    if cells is not None and not cells.all():
        contents.notices.append(f"{file} is a raw matrix: {(~cells).sum():,} barcodes are empty droplets.")
    return contents


def _empty_droplets(totals: np.ndarray) -> np.ndarray:
    """Return a mask of the barcodes with under a tenth of a typical cell's counts, if they are many."""
    ordered = np.sort(totals)
    typical = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]  # the cell of the median count
    empty = totals < min(typical / 10, _AMBIENT)
    return empty if empty.mean() >= 0.1 else np.zeros(len(totals), dtype=bool)


def _beside(matrix: Path, prefix: str, *names: str) -> Path:
    for path in (matrix.with_name(prefix + name + packing) for name in names for packing in ("", ".gz")):
        if path.is_file():
            return path
    raise InputError(
        f"{matrix} is a Matrix Market file, which names neither its rows nor its columns. Put "
        f"{' or '.join(prefix + name for name in names)} beside it, as 10x software does."
    )


def _listed(path: Path) -> pd.DataFrame:
    with damage_in(path, "10x"), unpacked(path) as lines:
        return pd.read_csv(
            lines, sep="\t", header=None, dtype=object, na_filter=False, quoting=csv.QUOTE_NONE
        )


def _load(path: Path, shape: tuple[int, int]) -> Any:
    n_rows, n_columns, n_values, *_ = io.mminfo(path)
    if (n_rows, n_columns) not in (shape, shape[::-1]):
        raise InputError(
            f"{path} is {n_rows:,} × {n_columns:,}, but the files beside it list {shape[0]:,} features and "
            f"{shape[1]:,} barcodes. Give the three files of one run, without header lines."
        )
    require_unpackable(16 * n_values, path.stat().st_size, str(path))
    matrix = io.mmread(path)
    return sparse.csr_array(matrix.T if matrix.shape == shape else matrix)
