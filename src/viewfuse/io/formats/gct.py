"""GenePattern's GCT. Its second line counts the genes, the samples and, from 1.3, their annotations."""

from itertools import islice

from viewfuse.errors import InputError
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.declared import contents_of, read_columns

_NULL = "-666"  # in the Connectivity Map's annotations


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    lines = (line for line in rows if any(line[1]))
    (_, version), (_, counts), (skip, header) = (next(lines, (0, [""])) for _ in range(3))
    sizes = [*(int(word) for word in " ".join(counts).split() if word.isdecimal()), 0, 0, 0, 0]
    n_genes, n_samples, n_about_genes, n_facts = [*sizes[:2], 1, 0] if "1.2" in version[0] else sizes[:4]
    samples, facts = [at for at in range(1 + n_about_genes, len(header)) if header[at]], {}
    for skip, cells in islice(lines, n_facts):  # noqa: B007
        facts[cells[0]] = [
            cells[at].strip() if cells[at : at + 1] not in ([], [_NULL]) else "" for at in samples
        ]
    grid = read_columns(rows, request, (skip, header), [0], samples)
    if ((genes := ~grid.blank).sum(), len(samples)) != (n_genes, n_samples):
        raise InputError(
            f"{file}: line 2 declares {n_genes:,} rows and {n_samples:,} samples, but there are "
            f"{genes.sum():,} and {len(samples):,}. Download it again or, if it was edited, correct line 2."
        )
    return contents_of(file, request, grid.values[genes, 1:], grid.text(0)[genes], grid.titles[1:], facts)
