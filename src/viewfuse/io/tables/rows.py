"""A table as rows of cells, whatever kind of file it came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from viewfuse.data.numbers import are_numbers, cell_text
from viewfuse.data.vocabulary import has_digit
from viewfuse.data.wording import count
from viewfuse.errors import InputError

Row = tuple[int, list[Any]]  # its number in the file, from 1, and its cells: text, or a workbook's values
COMMENT = ("#", "!")
_HEAD_ROWS, _HEAD_CELLS, _LEAST_HEAD_ROWS = 1_000, 10_000, 12


def _is_remark(filled: list[str], width: int, is_short: bool) -> bool:
    """Say whether a row of another width is a sentence. Without the spaces of one, it starts with an ID."""
    n_numbers, is_spaced = are_numbers(filled[1:]).sum(), " " in filled[0].strip() or filled[0][-1] == ":"
    is_worded = 2 * n_numbers < len(filled) and (is_spaced or (is_short and not has_digit(filled[0])))
    return is_worded or (is_spaced and len(filled) == 2 < width)


class Layout(NamedTuple):
    header: list[str] | None
    skip: int  # the number of the last row above the body
    width: int
    decimal: str
    exact: list[int]  # of the columns that are read, those whose text is kept as written


@dataclass
class Rows:
    """Rows that are held in memory. A text file's are read afresh on each pass."""

    source: str
    cells: list[list[Any]]
    most_rows: int
    delimiter: str | None = None  # None for a workbook
    unit: str = "row"

    def __iter__(self) -> Iterator[Row]:
        return enumerate(self.cells, 1)

    def head(self, skip: int = 0) -> list[Row]:
        """Return enough of the first rows that hold anything to judge the layout by, as trimmed text."""
        head, n_cells, n_wide = [], 0, 0
        for number, cells in self:
            if number > skip and any(trimmed := [cell_text(cell).strip() for cell in cells]):
                head.append((number, trimmed))
                n_cells += len(cells)
                n_wide += len(cells) * _HEAD_ROWS > _HEAD_CELLS and any(trimmed[2:])
            if len(head) >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and n_wide >= _LEAST_HEAD_ROWS):
                break
        return head

    def body(self, layout: Layout, notes: list[str]) -> Iterator[Row]:
        """Yield the rows below the header, all equally wide. Footnotes among them go to ``notes``."""
        width = layout.width
        for number, cells in (row for row in self if row[0] > layout.skip):
            if len(cells) == width or (width == 1 and not cells):
                yield number, cells or [""]
            elif not (filled := [it for it in cells if it.strip()]) or filled[0].lstrip().startswith(COMMENT):
                continue
            elif len(cells) > width and not "".join(cells[width:]).strip():
                yield number, cells[:width]
            elif _is_remark(filled, width, len(cells) < width):
                notes.append(" ".join(filled))
            else:
                raise InputError(
                    f"{self.source}: {self.unit} {number} has {count(len(cells), 'field')}, where the others "
                    f"have {width:,}. Look there for a lost or stray separator, or a file cut short."
                )

    def batches(self, layout: Layout, is_text: dict[int, bool]) -> Iterator[pa.RecordBatch]:
        """Yield some columns of the body already parsed, or raise ``ArrowInvalid`` if that fails."""
        raise pa.ArrowInvalid("These rows have no fast reader.")
