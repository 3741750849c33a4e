"""GEO's series matrix: "!Sample_" lines of facts, then a table of probes × samples."""

import re
from collections import defaultdict

import numpy as np

from viewfuse.errors import InputError
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.declared import contents_of, read_columns

_NOT_FACTS = re.compile("contact_|supplementary_file|relation|geo_accession|data_row_count")


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    rows.delimiter, above = "\t", []
    lines = (line for line in rows if line[1])
    while (header := next(lines, (0, ["ID_REF"])))[1][0] != "ID_REF":
        above.append(header[1])
    is_opened = any("table_begin" in cells[0] for cells in above)
    if not (ids := [name for name in header[1][1:] if name]) or (is_opened and b"_table_end" not in rows.end):
        raise InputError(f"{file} is a series matrix of GEO that is cut short. Download it again.")
    if request.facts:
        return contents_of(file, request, None, None, ids, _facts(above, len(ids)))
    if next(lines, (0, ["!"]))[1][0].startswith("!"):
        raise InputError(
            f"{file} describes {len(ids):,} samples, but its table is empty, as is usual for sequencing. "
            "Give the series' supplementary file of counts, and this one as metadata."
        )
    grid = read_columns(rows, request, header, [0], range(1, len(ids) + 1))
    probes = np.array([name[:1] not in "!" for name in grid.text(0)])
    return contents_of(
        file, request, grid.values[probes, 1:], grid.text(0)[probes], ids, _facts(above, len(ids))
    )


def _facts(lines: list[list[str]], n_samples: int) -> dict[str, list[str]]:
    """Return the characteristics, and whatever else differs between samples."""
    facts: dict[str, list[str]] = defaultdict(lambda: [""] * n_samples)
    for tag, *cells in lines:
        name, cells = tag.removeprefix("!Sample_"), cells[:n_samples]
        is_keyed = name.startswith("characteristics")
        if name == tag or _NOT_FACTS.match(name) or not (is_keyed or len(set(cells)) > 1):
            continue
        for at, cell in ((at, cell) for at, cell in enumerate(cells) if cell.strip()):
            key, value = cell.split(":", 1) if is_keyed and ":" in cell else (name, cell)
            column = facts[key.strip() + "_ch2" * (key != name and name.endswith("_ch2"))]
            column[at] = f"{column[at]}; {value.strip()}".removeprefix("; ")
    return facts
