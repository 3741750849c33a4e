"""MaxQuant's proteinGroups.txt, which has several blocks of columns with one for each experiment."""

import re

import numpy as np

from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError, option
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.declared import contents_of, read_columns

# In order of preference: label-free, isobaric labels, SILAC, and what every run has.
_QUANTITIES = ("LFQ intensity", "Reporter intensity corrected", "Ratio H/L normalized", "Intensity", "iBAQ")
_IDS = ("Majority protein IDs", "Protein IDs")
_FLAGS = ("Reverse", "Decoy", "Potential contaminant", "Contaminant")  # each under its old and its new name


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    rows.delimiter = "\t"
    skip, header = rows.head()[0]
    blocks = {quantity: block for quantity in _QUANTITIES if (block := _block(header, quantity))}
    ids = next(name for name in _IDS if name in header)
    if not blocks and ids != _IDS[0]:
        return None  # a table of someone's own, made from MaxQuant's
    if not blocks:
        raise InputError(f"{file} has no intensities by experiment. Name the experiments in MaxQuant.")
    asked = [it for it in blocks if it in request.layer or f"{file.name}:{it}" in request.layer]
    block = blocks[quantity := (asked or list(blocks))[0]]
    texts = [header.index(ids), *(at for at, name in enumerate(header) if name in _FLAGS)]
    grid = read_columns(rows, request, (skip, header), texts, list(block.values()))
    proteins = np.array([group.partition(";")[0] for group in grid.text(0)], dtype=object)
    false = np.array([name.startswith(("REV__", "CON__")) for name in proteins]) | grid.blank
    for column in range(1, len(texts)):
        false |= grid.text(column) == "+"
    values = grid.values[~false, len(texts) :]
    values[values == 0] = np.nan
    contents = contents_of(file, request, values, proteins[~false], list(block))
    contents.offer("layer", [*blocks, *(f"{file.name}:{it}" for it in blocks)])
    contents.notices.append(
        f"{file}: took the {quote(quantity)} columns ({option('layer')} picks others), with 0 as not "
        f"detected, and left out {count(int(false.sum()), 'row')} of decoys and contaminants."
    )
    return contents


def _block(header: list[str], quantity: str) -> dict[str, int]:
    """Return the column of each experiment. A label's total over all experiments is none."""
    named = {
        name[len(quantity) + 1 :]: at for at, name in enumerate(header) if name.startswith(f"{quantity} ")
    }
    totals = {name.partition(" ")[0] for name in named if re.match(r"(?:\d+|[LMH]) ", name)}
    return {name: at for name, at in named.items() if name not in totals and name != "peptides"}
