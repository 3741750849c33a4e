"""Reading several files into one ``Views``."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from viewfuse.data import Schema, Views
from viewfuse.data.columns import measurements_only, transposed, without_named
from viewfuse.data.convert import in_order_of
from viewfuse.data.ids import as_pattern
from viewfuse.data.long import long_roles, pivot
from viewfuse.data.table import Table, join
from viewfuse.data.use import as_names
from viewfuse.data.vocabulary import are_accessions
from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option, unknown
from viewfuse.io.annotations import read_facts, with_label_file
from viewfuse.io.formats import exists, read_file
from viewfuse.io.labelling import label_source, with_own_labels
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.cleaning import Cleaner
from viewfuse.io.tables.grid import Grid
from viewfuse.io.tables.ids import Evidence
from viewfuse.io.tables.orientation import readings

Names = str | Iterable[str] | None
_LISTS = ("barcodes.tsv", "features.tsv", "genes.tsv", "peaks.bed")


def read(
    *files: str | PathLike[str],
    labels: Any = None,
    views: Names = None,
    id_column: Names = None,
    transpose: bool | Names = None,
    drop: Names = None,
    layer: Names = None,
    header: bool | None = None,
    decimal: str | None = None,
    use: Names = None,
    id_pattern: str | re.Pattern[str] | None = None,
    mask: Names = None,
    schema: Schema | None = None,
    **named_files: str | PathLike[str],
) -> Views:
    """Read files as they were saved, and join their views by sample ID.

    The options are needed only where a file is ambiguous, and then an error names the one to use.
    Those that take several names take a list, or one string with commas.

    Parameters
    ----------
    *files, **named_files : path or "NAME=FILE"
        Files or folders of the formats in docs/inputs.md. A view is named after its file, sheet, variable
        or modality unless it is given a name.
    labels : path, str, Series or array of shape (n_samples,), optional
        Known classes, for scoring: a file, "FILE:COLUMN", or a column, sheet or variable in ``files``.
    views, drop, use : names, optional
        The views to use, in this order; columns to leave out; and columns of categories, dates or text to
        train on too, or "all".
    id_column, id_pattern : names or "none", and regular expression, optional
        The column of sample IDs, and the part of each ID by which samples are joined.
    transpose : bool or names, optional
        The views whose samples are columns. True or "all" means every one, and False or "none" means none.
    layer, mask : names, optional
        The layer or ``obsm`` entry to use in place of X, as NAME or VIEW:NAME; and the variable that marks
        missing views, or "none".
    header, decimal : bool, and "." or ",", optional
        Whether the tables start with a row of column names, and their decimal mark.
    schema : Schema, optional
        A model's views. Their column names show how to read new samples, even a single one.

    Returns
    -------
    Views
        Its ``notices`` list all that was left out, transposed or matched by position.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'The decimal mark is "." or ",", not {quote(decimal)}.')
    transpose = ("none", "all")[transpose] if isinstance(transpose, bool) else transpose
    label_path, label_column = label_source(labels)
    lists: Any = map(as_names, (views, id_column, transpose, drop, layer, use, mask))
    request = replace(Request(*lists), header=header, decimal=decimal, schema=schema)
    request = replace(request, label_column=label_column, id_pattern=as_pattern(id_pattern))
    given, notices = _files(files, named_files), list[str]()
    # A label file that is one of the data files gives up its column as that is read.
    twins = [it for it in given if label_path and it.path.resolve() == label_path.resolve()]
    if label_file := None if twins and label_column else label_path:
        request = _knowing(request, label_file, is_a_view=bool(twins))
        if twins and len(twins) < len(given):  # caught by a pattern such as train_*.csv
            given = [file for file in given if file not in twins]
            notices.append(f"{label_file} holds the labels, so it is not used as a view.")

    contents = [read_file(file, request) for file in given]
    notices += [notice for content in contents for notice in content.notices]
    for content in contents:
        content.views = [it for part in content.views for it in _pivoted(part, content, request)]
    _require_offered(contents, "view", [*request.views, *set(request.transpose) - {"all", "none"}])
    _require_offered(contents, "layer", request.layer)
    _require_offered(contents, "mask", set(request.mask) - {"none"})
    if not (tables := _stacked(_tables(contents, request))):
        raise InputError(" ".join(["There are no measurements to cluster.", *notices]))
    _require_offered(contents, "column", {*request.id_column, *(() if schema else request.drop)} - {"none"})
    tables.sort(key=lambda table: request.views.index(table.name) if table.name in request.views else 0)
    joined = join(tables, request.use, request.encoded if schema else None, request.id_pattern, notices)
    joined.sources = [
        path for file, it in zip(given, contents, strict=True) for path in it.sources or [file.path]
    ]
    if (order := contents[0].sample_order) is not None:
        joined = in_order_of(joined, order)

    if label_file:
        joined.sources.append(label_file)
        return with_label_file(joined, label_file, label_column)
    if labels is not None and not (label_path or label_column):
        return joined.with_labels(labels)
    return with_own_labels(joined, contents, label_column)


def _knowing(request: Request, label_file: Path, is_a_view: bool) -> Request:
    """Return a request that knows a label file's samples, which show which way round the views lie."""
    reading = read_facts(label_file, label_column=request.label_column, id_pattern=request.id_pattern)
    if is_a_view and min(reading.grid.values.shape) > 3:
        advice = f"Name the column, as {option('labels', 'COLUMN')}."
        raise InputError(f"{label_file} is both a view and the label file. {advice}")
    ids = [it.names for it in reading.candidates if it.evidence <= Evidence.CONTENT and not it.counts_rows]
    n_rows = len(reading.grid.values)
    return replace(request, known_ids=tuple(ids), known_counts=(n_rows, n_rows + 1))


def _files(files: Iterable[Any], named_files: Mapping[str, Any]) -> list[File]:
    given = []
    for item in files:
        if not isinstance(item, str | PathLike):
            raise InputError(f"read takes file names, one by one, but was given a {type(item).__name__}.")
        alias, _, path = str(item).partition("=")
        is_named = alias and path and not exists(str(item), or_folder=True) and "/" not in alias
        given.append(File(Path(path).expanduser(), alias) if is_named else File(Path(item).expanduser()))
    for alias, item in named_files.items():
        if not isinstance(item, str | PathLike) or not (
            exists(str(item), or_folder=True) or Path(item).suffix
        ):
            options = read.__kwdefaults__ or {}
            raise InputError(f"{alias}={item!r} is not a file. {unknown('option', alias, options)}")
        given.append(File(Path(item).expanduser(), alias))
    if not given:
        raise InputError("There are no files to read. Give at least one.")
    # A pattern such as run/* gives a 10x matrix's lists too, which are read with it.
    runs = [str(it.path).partition("matrix.mtx")[0] for it in given if "matrix.mtx" in it.path.name]
    return [
        it for it in given if not any(str(it.path).startswith(run + end) for run in runs for end in _LISTS)
    ]


def _require_offered(contents: list[Contents], kind: str, names: Iterable[str]) -> None:
    """Refuse a name that no file has."""
    offered = set[str]().union(*(content.offered.get(kind, ()) for content in contents))
    for name in names:
        if name not in offered:
            raise unknown(kind, name, sorted(offered))


def _pivoted(part: Table | Grid, contents: Contents, request: Request) -> list[Any]:
    """Return a long table's views, and any other table as it is."""
    if not isinstance(part, Grid):
        return [part]
    contents.offer("column", part.titles)
    if not (roles := long_roles(part.titles, part.text)) or not part.numbers_in_column[roles.value]:
        return [part]
    part.refuse_words(part.word_columns == roles.value)
    frame = part.frame(range(len(part.titles)), numbers=[roles.value])[~part.blank]
    tables = pivot(frame, roles, part.name, part.source, lambda row: part.where(frame.index[row]))
    contents.offer("view", [table.name for table in tables])
    return [table for table in tables if request.wants(table.name, part.name)]


def _stacked(tables: list[Table]) -> list[Table]:
    """Return files that each count the same genes in one sample, as HTSeq writes them, as one table."""
    if len(tables) < 2 or any(it.matrix.shape[0] > 1 or it.ids is not None for it in tables):
        return tables
    genes, *others = (() if it.features is None else tuple(it.features) for it in tables)
    if not are_accessions(genes) or set(others) != {genes}:
        return tables
    matrix, ids = np.vstack([it.matrix for it in tables]), np.array([it.name for it in tables], dtype=object)
    notices = [
        *tables[0].notices,
        f"Took the {len(tables):,} files, which count the same genes, as a sample each.",
    ]
    return [Table("counts", "the files of counts", matrix, ids, tables[0].features, notices=notices)]


def _tables(contents: list[Contents], request: Request) -> list[Table]:
    """Return every view as a table with samples in rows, in the order given."""
    tables, blanks = [], []
    for part, is_turned in readings([part for content in contents for part in content.views], request):
        if isinstance(part, Table):
            table, blank = transposed(part) if is_turned else part, None
        else:
            table, blank = (cleaner := Cleaner(part, is_turned, request)).table()
            contents[0].offer("column", cleaner.grid.titles if is_turned else ())
            table = measurements_only(table, request.model_features)
        if request.drop or request.label_column:
            contents[0].offer("column", [*table.facts, *(() if table.features is None else table.features)])
        tables.append(without_named(table, request.drop))
        blanks.append(np.zeros(table.matrix.shape[0], dtype=bool) if blank is None else blank)
    # The empty rows of a table without IDs go, unless they hold the place of samples that others have.
    everywhere = np.logical_and.reduce(blanks) if len(set(map(len, blanks))) == 1 else None
    for table, blank in zip(tables, blanks, strict=True):
        if not (kept := ~(blank if everywhere is None else everywhere)).all():
            table.matrix, table.others, table.facts = (
                table.matrix[kept],
                table.others[kept],
                table.facts[kept],
            )
    return tables
