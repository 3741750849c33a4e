"""A table as rows of text, whatever kind of file it came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

Row = tuple[int, list[str]]  # its number in the file, from 1, and its cells

COMMENT = ("#", "!")  # GEO's files use the second

_HEAD_ROWS = 1_000
_HEAD_CELLS = 30_000
_LEAST_HEAD_ROWS = 6


@dataclass
class Rows:
    """Rows that are held in memory. A text file's are read afresh on each pass."""

    source: str
    cells: list[list[str]]
    most_rows: int
    delimiter: str | None = None
    unit: str = "row"

    def __iter__(self) -> Iterator[Row]:
        return enumerate(self.cells, 1)

    def head(self) -> list[Row]:
        """Return enough of the first rows that hold anything to judge the layout by, with cells trimmed."""
        head, n_cells, n_wide = [], 0, 0
        for number, cells in self:
            if any(trimmed := [cell.strip() for cell in cells]):
                head.append((number, trimmed))
                n_cells += len(cells)
                n_wide += len(cells) * _HEAD_ROWS > _HEAD_CELLS
            if len(head) >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and n_wide >= _LEAST_HEAD_ROWS):
                break
        return head

    def batches(self, skip: int, is_text: list[bool], decimal: str) -> Iterator[pa.RecordBatch]:
        """Yield the rows after the first ``skip`` already parsed, or raise ``ArrowInvalid`` if that fails."""
        raise pa.ArrowInvalid("These rows have no fast reader.")


def cell_text(value: object) -> str:
    """Return a typed cell as it would be written in a text file."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(float(value))
    return "" if value is None else str(value)
