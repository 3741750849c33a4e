"""A cBioPortal study's files: clinical tables under "#" lines, and profiles with genes in rows."""

import numpy as np

from viewfuse.data.numbers import with_gaps
from viewfuse.errors import InputError
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.declared import contents_of, read_columns
from viewfuse.io.tables.grid import read_body
from viewfuse.io.tables.rows import Layout

_ABOUT_GENES = {
    "hugo_symbol",
    "entrez_gene_id",
    "cytoband",
    "locus id",
    "gene_id",
    "composite.element.ref",
    "",
}
_TYPES = {"STRING", "NUMBER", "BOOLEAN"}


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    rows.delimiter = "\t"
    head = rows.head()
    skip, header = next(line for line in head if not line[1][0].startswith("#"))
    titles = [name.lower() for name in header]
    if titles[0] != "hugo_symbol":
        above = [[cell.lstrip("#").upper() for cell in cells] for number, cells in head if number < skip]
        types = next((cells for cells in above if set(cells) - {""} <= _TYPES), [])
        layout = Layout(header, skip, len(header), request.decimal or ".", [*range(len(header))])
        grid = read_body(rows, file.name, layout)
        grid.categorical = [at for at, kind in enumerate(types) if kind in ("STRING", "BOOLEAN")]
        grid.absent = ~grid.blank  # a study lists samples of which it knows nothing
        # A table of samples names their patients too. Its own IDs go first, where they are taken.
        grid.texts = dict(sorted(grid.texts.items(), key=lambda it: header[it[0]] != "SAMPLE_ID"))
        return Contents([grid])
    if "tumor_sample_barcode" in titles:
        raise InputError(f"{file} lists mutations (MAF). Count them into a table of samples × genes first.")
    if "sample_id" in titles:
        return None  # the long form, which is pivoted like any other
    samples = [at for at, title in enumerate(titles) if title not in _ABOUT_GENES]
    texts = [at for at, title in enumerate(titles) if title in ("hugo_symbol", "entrez_gene_id")]
    grid = read_columns(rows, request, (skip, header), texts, samples)
    symbols, genes = with_gaps(grid.text(0)), ~grid.blank
    names = np.where(symbols.astype(bool), symbols, grid.text(len(texts) - 1))[genes]
    return contents_of(file, request, grid.values[genes, len(texts) :], names, grid.titles[len(texts) :])
