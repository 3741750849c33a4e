"""The output of Subread's featureCounts: six columns about the genes, then one for each alignment file."""

import re

from viewfuse.data.numbers import are_numbers
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.declared import contents_of, read_columns

_ABOUT_GENES = 6
_ENDING = re.compile(r"(?:[._]?Aligned(?:\.sortedByCoord)?\.out|[._]sorted)?\.(?:bam|sam|cram)$")


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    (skip, header), *body = [line for line in rows.head() if not line[1][0].startswith("#")]
    # --extraAttributes puts further columns, of text, before the counts.
    columns = [at for at in range(_ABOUT_GENES, len(header)) if header[at]]
    while len(columns) > 1 and not _ENDING.search(header[columns[0]]):
        if are_numbers([cells[columns[0]] for _, cells in body if len(cells) == len(header)]).any():
            break
        del columns[0]
    grid = read_columns(rows, request, (skip, header), [0], columns)
    return contents_of(file, request, grid.values[:, 1:], grid.text(0), _ids(grid.titles[1:]))


def _ids(paths: list[str]) -> list[str]:
    """Return the samples' names: those of their files or, if these are all alike, of their folders."""
    parts = [re.split(r"[/\\]", path) for path in paths]
    for ids in ([_ENDING.sub("", it[-1]) for it in parts], [it[-2] for it in parts if len(it) > 1]):
        if len(set(ids) - {""}) == len(paths):
            return ids
    return paths
