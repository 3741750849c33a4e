"""Finding where a table starts, and whether it has a header."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viewfuse.data.ids import row_numbers
from viewfuse.data.wording import count
from viewfuse.errors import InputError
from viewfuse.io.numbers import MISSING_NUMBER, are_numbers, are_whole, decimal_mark, parse
from viewfuse.io.request import Request
from viewfuse.io.rows import COMMENT, Row, Rows
from viewfuse.io.vocabulary import FEATURE_NAME, ID_NAME, INDEX_NAME, has_digit, means

_GAPS = frozenset(MISSING_NUMBER)
_LEADING = 3  # the IDs may follow one or two columns of row numbers


class NoNumbersError(InputError):
    """A table holds only text. In a workbook, that is a sheet of notes."""


@dataclass
class Layout:
    """What the first rows of a table show."""

    header: list[str] | None
    skip: int  # the number of the last row above the body
    width: int
    decimal: str
    wordy: np.ndarray  # (width,) True for columns that hold words
    leading: list[int]  # those of the first columns whose numbers could be IDs


def find_layout(rows: Rows, request: Request) -> Layout:
    """Tell the header from the titles above it and the body below it."""
    head = _Head(rows)
    top, start = head.find_start()
    body = head.cells[start:][head.fits[start:]]
    decimal = request.decimal or decimal_mark(body[:, head.numeric], rows.delimiter, rows.source)
    if request.header is False:
        top, start = None, start if top is None else top
    elif top is None and (
        request.header or _is_header(head.rows[start], body, decimal, rows.source, request)
    ):
        top = start
    if top is None:
        header, skip = None, head.rows[start][0] - 1
    else:
        start = top + 1
        ends_empty = not head.filled[start:, -1].any()
        header, skip = _names(head.rows[top][1], head.width, ends_empty), head.rows[top][0]
    wordy = head.is_word[start:][head.fits[start:]].any(axis=0)
    first, *others = np.flatnonzero(head.used)[:_LEADING].tolist()
    body = head.cells[start:]
    varied = [first, *(at for at in others if 2 * len(set(body[:, at])) > len(body))]
    leading = [at for at in varied if are_whole(parse(body[:, at], decimal)[0])]
    return Layout(header, skip, head.width, decimal, wordy, leading)


class _Head:
    """A table's first rows, with each cell classed as a number, a word or neither."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows.head()
        if not self.rows:
            raise NoNumbersError(f"{rows.source} is empty. Give a table with a row for each sample.")
        self.width = width = usual_width(self.rows)
        self.cells = cells = np.array([(row + [""] * width)[:width] for _, row in self.rows], dtype=object)
        self.fits = np.array([len(row) >= width - 1 and not any(row[width:]) for _, row in self.rows])
        self.filled, self.is_number = cells != "", are_numbers(cells.ravel()).reshape(cells.shape)
        self.is_word = ~self.is_number
        self.is_word[self.is_word] = [cell.lower() not in _GAPS for cell in cells[self.is_word]]
        self.has_number = self.is_number.sum(axis=1) > 0
        if not self.has_number.any():
            raise NoNumbersError(
                f"{rows.source} holds no numbers. A view is a table of measurements; labels go with --labels."
            )
        # The later rows are surely of the body, and show what each column holds.
        late = np.flatnonzero(
            self.has_number & self.fits if self.has_number[self.fits].any() else self.has_number
        )
        self.late = late = late[len(late) // 2 :]
        self.numeric = self.is_number[late].sum(axis=0) >= np.maximum(self.is_word[late].sum(axis=0), 1)
        self.used = self.filled[late].any(axis=0)

    def find_start(self) -> tuple[int | None, int]:
        """Return the positions of the header, if it is one of words, and of the first row of numbers."""
        # Titles and "key, value" lines are short. A header is as wide as the table, but for its corner.
        n_used = self.used.sum()
        needed = min(max(0.6 * n_used, 2), max(n_used - 1, 1))
        wide = self.fits & (self.filled[:, self.used].sum(axis=1) >= needed)
        n_words, n_numbers = (mask[:, self.numeric].sum(axis=1) for mask in (self.is_word, self.is_number))
        short = np.array([len(row) < self.width for _, row in self.rows])
        worded = (n_words >= np.maximum(n_numbers, 1)) | (short & ~self.has_number)
        comment = np.array([row[0].startswith(COMMENT) for _, row in self.rows]) & (worded | ~wide)
        is_data = self.fits & self.has_number & ~worded & ~comment
        start = int((wide & is_data).argmax() if (wide & is_data).any() else self.late[0])
        # Rows of words above the numbers may also be comments, groups of columns or units.
        above = np.flatnonzero((wide & worded)[:start])
        if len(plain := above[~comment[above]]):
            return int(max(plain, key=self._distinct_names)), start
        if len(above) and not short[above[-1]]:
            return int(above[-1]), start
        while start and is_data[start - 1]:  # rows with many gaps
            start -= 1
        return None, start

    def _distinct_names(self, row: int) -> int:
        return len(set(self.rows[row][1]) - {""})


def usual_width(head: list[Row]) -> int:
    """Return the number of cells that the rows of the body have."""
    rows = [cells for _, cells in head if not cells[0].startswith(COMMENT)] or [cells for _, cells in head]
    widths = Counter(map(len, rows))
    # Weighted by cells, so that many lines of title don't outvote a few of data.
    return max(widths, key=lambda width: (widths[width] * width, width))


def body_rows(rows: Rows, layout: Layout, notes: list[str]) -> Iterator[Row]:
    """Yield the rows below the header, all equally wide. Footnotes among them go to ``notes``."""
    width = layout.width
    for number, cells in rows:
        if number <= layout.skip:
            continue
        if len(cells) == width:
            yield number, cells
            continue
        filled = [cell for cell in cells if cell.strip()]
        if not filled or filled[0].lstrip().startswith(COMMENT):
            continue
        if len(cells) > width and not "".join(cells[width:]).strip():
            yield number, cells[:width]
        elif 2 * are_numbers(filled[1:]).sum() < len(filled) or (
            len(filled) == 2 < width and " " in filled[0]
        ):
            notes.append(" ".join(filled))
        else:
            raise InputError(
                f"{rows.source}: {rows.unit} {number} has {count(len(cells), 'field')}, where the others "
                f"have {width:,}. Look there for a lost or stray separator, or a file cut short."
            )


def _names(cells: list[str], width: int, ends_empty: bool) -> list[str]:
    names = list(cells)
    if names[0].startswith("#"):  # as NumPy and QIIME write a header
        names[0] = names[0].lstrip("# ")
    if len(names) < width:  # R leaves out the corner, and some programs end each row with a delimiter
        names = [*names, ""] if ends_empty else ["", *names]
    return names[:width]


def _is_header(row: Row, body: np.ndarray, decimal: str, source: str, request: Request) -> bool:
    """Say whether a first row of numbers names the columns: wavelengths, years, numeric IDs or 0, 1, 2."""
    number, first = row
    if len(body) < 2:
        return False
    if len(first) < body.shape[1] or 2 * len(request.model_features.intersection(first)) > len(first):
        return True
    body = body[:, (body != "").any(axis=0)]
    values, is_word = (part.reshape(body.shape) for part in parse(body.ravel(), decimal))
    numeric = ~np.isnan(values[0])
    names, rest = values[0, numeric], values[1:, numeric]
    distinct = len(np.unique(names)) == len(names)
    corner, below = body[0, 0], body[1:, 0]
    over_names = distinct and all(below) and are_whole(values[1:, 0])  # IDs are never empty or fractions
    if distinct and _is_a_scale(names, rest):
        return True
    if corner:
        serial = over_names and all(map(has_digit, below)) and not has_digit(corner)
        titled = any(means(kind, corner) for kind in (ID_NAME, INDEX_NAME, FEATURE_NAME))
        return bool(is_word[0, 0]) and (serial or titled)
    if not over_names or len(set(below)) < len(below):
        return False
    if is_word[1:, 0].any() or row_numbers(below) or (are_whole(names) and not are_whole(np.abs(rest))):
        return True
    if are_whole(names):
        raise InputError(
            f"{source}: row {number} has an empty cell and then whole numbers, so it may be the header or a "
            "sample with a gap. Say --header or --no-header."
        )
    return False


def _is_a_scale(names: np.ndarray, rest: np.ndarray) -> bool:
    """Say whether distinct numbers are too orderly to be one more row like ``rest``."""
    fractional = (rest > np.floor(rest)).mean() if rest.size else 0
    if len(names) < 2:
        return list(names) == [0] and fractional == 1 and len(rest) >= 10
    with np.errstate(invalid="ignore"):
        steps, steps_below = np.diff(names), np.diff(rest, axis=1)
    even, even_below = (steps == steps[0]).all(), (steps_below == steps[0]).all(axis=1).mean()
    if even and names[0] in (0, 1) and steps[0] == 1:  # as pandas numbers its columns
        return bool(fractional > 0.5 or (len(rest) >= 10 and (rest == names).all(axis=1).mean() < 0.01))
    unlikely = fractional > 0.5 and (1 - fractional) ** len(names) < 1e-4  # that a row of data is all whole
    if are_whole(names) and len(names) >= 3 and (unlikely or (even and _are_years(names))):
        return not even_below
    ordered_below = ((steps_below > 0).all(axis=1) | (steps_below < 0).all(axis=1)).any()
    ordered = len(names) >= 8 and ((steps > 0).all() or (steps < 0).all()) and not ordered_below
    return bool(ordered or (even and len(names) >= 5 and not even_below))


def _are_years(names: np.ndarray) -> bool:
    return bool(names.min() >= 1800 and names.max() <= 2100)
