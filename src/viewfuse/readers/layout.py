"""Finding where a table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from viewfuse.errors import InputError
from viewfuse.readers.numbers import MISSING_NUMBER, are_numbers, decimal_mark, parse
from viewfuse.readers.request import Request
from viewfuse.readers.rows import Row, Rows
from viewfuse.readers.vocabulary import FEATURE_NAME, ID_NAME, INDEX_NAME, means
from viewfuse.views.wording import count

_GAPS = frozenset(MISSING_NUMBER)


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


def find_layout(rows: Rows, request: Request) -> Layout:
    """Tell the header from the titles above it and the body below it."""
    head = rows.head()
    if not head:
        raise NoNumbersError(f"{rows.source} is empty. Give a table with a row for each sample.")
    width = usual_width(head)
    cells = np.array([(cells + [""] * width)[:width] for _, cells in head], dtype=object)
    filled, is_number = cells != "", are_numbers(cells.ravel()).reshape(cells.shape)
    is_word = ~is_number
    is_word[is_word] = [cell.lower() not in _GAPS for cell in cells[is_word]]
    fits = np.array([len(row) >= width - 1 and not any(row[width:]) for _, row in head])
    has_number = is_number.any(axis=1)
    if not has_number.any():
        raise NoNumbersError(
            f"{rows.source} holds no numbers. A view is a table of measurements; give labels with --labels."
        )
    late = np.flatnonzero(has_number & fits if (has_number & fits).any() else has_number)
    late = late[len(late) // 2 :]
    numeric = is_number[late].sum(axis=0) >= np.maximum(is_word[late].sum(axis=0), 1)
    used = filled[late].any(axis=0)

    # Titles and "key, value" lines are short. A header is as wide as the table, but for its corner.
    n_filled = filled[:, used].sum(axis=1)
    wide = fits & (n_filled >= min(max(0.6 * used.sum(), 2), max(used.sum() - 1, 1)))
    worded = is_word[:, numeric].sum(axis=1) >= np.maximum(is_number[:, numeric].sum(axis=1), 1)
    comment = np.array([row[0].startswith("#") for _, row in head]) & (worded | ~wide)
    start = _first(wide & ~worded & ~comment & has_number, default=late[0])
    above = np.flatnonzero((wide & worded)[:start])
    top = _header_among(above, head, comment, filled, numeric) if len(above) else None
    if top is None:
        # Rows with many gaps may lie above the first full one.
        while start and fits[start - 1] and has_number[start - 1] and not (worded | comment)[start - 1]:
            start -= 1
    body = cells[start:][fits[start:]]
    decimal = request.decimal or decimal_mark(body[:, numeric], rows.delimiter, rows.source)
    if request.header is False:
        top, start = None, start if top is None else top
    elif top is None and (request.header or _is_header(head[start][1], body, decimal, request)):
        top = start
    if top is None:
        return Layout(None, head[start][0] - 1, width, decimal, is_word[start:].any(axis=0))
    header = _names(head[top][1], width, ends_empty=not filled[top + 1 :, -1].any())
    return Layout(header, head[top][0], width, decimal, is_word[top + 1 :][fits[top + 1 :]].any(axis=0))


def usual_width(head: list[Row]) -> int:
    """Return the number of cells that the rows of the body have."""
    rows = [cells for _, cells in head if not cells[0].startswith("#")] or [cells for _, cells in head]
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
        if not filled or filled[0].lstrip().startswith("#"):
            continue
        if len(cells) > width and not "".join(cells[width:]).strip():
            yield number, cells[:width]
        elif 2 * are_numbers(filled[1:]).sum() < len(filled) or (
            len(filled) == 2 < width and " " in filled[0]
        ):
            notes.append(" ".join(filled))
        else:
            raise InputError(
                f"{rows.source}: {rows.unit} {number} has {count(len(cells), 'field')}, where the others have "
                f"{width:,}. Look there for a lost or stray separator, or for the place where the file was cut."
            )


def _first(mask: np.ndarray, default: int) -> int:
    return int(mask.argmax() if mask.any() else default)


def _header_among(
    candidates: np.ndarray, head: list[Row], comment: np.ndarray, filled: np.ndarray, numeric: np.ndarray
) -> int:
    """Pick the header from the rows of words above the body, which may also be groups, units or comments."""
    plain = candidates[~comment[candidates]]
    if not len(plain):
        return int(candidates[-1])

    def distinct_names(row: int) -> int:
        return min(len(set(head[row][1]) - {""}), int(numeric.sum()) + int(filled[row, ~numeric].any()))

    return int(max(plain, key=lambda row: (distinct_names(row) >= numeric.sum(), distinct_names(row))))


def _names(cells: list[str], width: int, ends_empty: bool) -> list[str]:
    names = list(cells)
    if names[0].startswith("#"):  # as NumPy and QIIME write a header
        names[0] = names[0].lstrip("# ")
    if len(names) < width:  # R leaves out the corner, and some programs end each row with a delimiter
        names = [*names, ""] if ends_empty else ["", *names]
    return names[:width]


def _is_header(first: list[str], body: np.ndarray, decimal: str, request: Request) -> bool:
    """Say whether a first row of numbers names the columns: wavelengths, years, numeric IDs or 0, 1, 2."""
    if len(body) < 2:
        return False
    if len(first) < body.shape[1] or 2 * len(request.model_features.intersection(first)) > len(first):
        return True
    body = body[:, (body != "").any(axis=0)]
    values, is_word = (part.reshape(body.shape) for part in parse(body.ravel(), decimal))
    corner, below = body[0, 0], body[1:, 0]
    names, rest = values[0][~np.isnan(values[0])], values[1:, ~np.isnan(values[0])]
    distinct = len(np.unique(names)) == len(names)
    if not corner:
        # An empty corner stands above row names, which are never empty or fractions.
        return (
            distinct
            and bool(((is_word[1:, 0]) | (values[1:, 0] % 1 == 0)).all())
            and len({*below}) == len(below)
        )
    if is_word[0, 0]:
        if any(means(kind, corner) for kind in (ID_NAME, INDEX_NAME, FEATURE_NAME)):
            return True
        serial = all(re.search(r"\d", name) for name in below)
        if (
            distinct
            and serial
            and not re.search(r"\d", corner)
            and (is_word[1:, 0] | (values[1:, 0] % 1 == 0)).all()
        ):
            return True
    if len(names) < 2 or not distinct:
        return False
    with np.errstate(invalid="ignore"):
        fractional = (rest % 1 > 0).mean() > 0.5
        steps, steps_below = np.diff(names), np.diff(rest, axis=1)
    ordered_below = ((steps_below > 0).all(axis=1) | (steps_below < 0).all(axis=1)).mean()
    if names[0] in (0, 1) and (steps == 1).all():
        return bool(fractional or (len(names) >= 4 and ordered_below < 0.1))
    if (names % 1 == 0).all() and len(names) >= 3 and (rest % 1 > 0).mean() > 0.9:
        return True
    return bool(len(names) >= 8 and ((steps > 0).all() or (steps < 0).all()) and not ordered_below)
