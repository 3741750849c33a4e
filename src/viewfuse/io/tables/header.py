"""Finding where a table starts, and whether it has a header."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from viewfuse.data import vocabulary as words
from viewfuse.data.ids import row_numbers
from viewfuse.data.limits import require_memory
from viewfuse.data.numbers import are_numbers, are_whole, decimal_mark, is_a_scale, parse
from viewfuse.data.vocabulary import FEATURE_NAME, ID_NAME, INDEX_NAME, has_digit, means, which_mean
from viewfuse.errors import InputError, option
from viewfuse.io.request import Request
from viewfuse.io.tables.rows import COMMENT, Layout, Row, Rows

_GAPS = frozenset(words.MISSING_NUMBER)
_LEADING = 3  # the IDs may follow one or two columns of row numbers


def find_layout(rows: Rows, request: Request) -> tuple[Rows, Layout]:
    """Tell the header from the titles above it and the body below it. Facts along rows are stood up first."""
    head = Head(rows)
    if request.facts and head.lies_across(request):
        require_memory(60 * (width := head.width) * rows.most_rows, f"Reading {rows.source}")
        lines = [([""] * (width - len(it)) + it)[:width] for _, it in rows if len(it) >= width - 1]
        columns = list(map(list, zip(*(it for it in lines if set(it[1:]) != {""}), strict=True)))
        head = Head(rows := Rows(rows.source, columns, width, rows.delimiter, "column"))
    top, start = head.find_start()
    body = head.cells[start:][head.fits[start:]]
    decimal = request.decimal or decimal_mark(body[:, head.numeric], rows.delimiter, rows.source)
    if request.header is False:
        top, start = None, start if top is None else top
    elif top is None and not (head.numeric.any() or request.header):
        top = start if _names_text(body[:, head.used], rows, start, request) else None
    elif top is None and (request.header or _is_header(head.rows[start], body, decimal, rows, request)):
        top = start
    header, skip = None, head.rows[start][0] - 1
    if top is not None:
        start, (skip, header) = top + 1, head.rows[top]
        header[0] = header[0].lstrip("# ")  # as NumPy and QIIME write a header
        # R leaves out the corner, and some programs end each row with a delimiter.
        header = [""] * (len(header) < head.width and head.filled[start:, -1].any().item()) + header
        header = [*header, ""][: head.width]
    wordy = np.flatnonzero(head.is_word[start:][head.fits[start:]].any(axis=0)).tolist()
    body, (first, *others) = head.cells[start:], np.flatnonzero(head.used)[:_LEADING].tolist()
    varied = [first, *(at for at in others if 2 * len(set(body[:, at])) > len(body))]
    leading = [at for at in varied if are_whole(parse(body[:, at], decimal)[0])]
    exact = exact_columns(header or [str(at + 1) for at in range(head.width)], [*wordy, *leading], request)
    return rows, Layout(header, skip, head.width, decimal, exact)


def exact_columns(titles: list[str], suspects: Iterable[int], request: Request) -> list[int]:
    """Return the columns whose text must be kept as written, as they may hold IDs, labels or categories."""
    asked = {*request.id_column, *request.encoded, request.label_column}
    named = [at for at, title in enumerate(titles) if request.facts or title in asked]
    return sorted({*suspects, *named, *which_mean(ID_NAME, titles), *which_mean(FEATURE_NAME, titles[:1])})


class Head:
    """A table's first rows, with each cell classed as a number, a word or neither."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows.head()
        if not self.rows:
            raise InputError(f"{rows.source} is empty. Give a table with a row for each sample.")
        self.comment = np.array([row[0].startswith(COMMENT) for _, row in self.rows])
        widths = Counter(len(row) for _, row in self.rows if self.comment.all() or row[0][:1] not in COMMENT)
        # Weighted by cells, so that many lines of title don't outvote a few of data.
        self.width = width = max(widths, key=lambda width: (widths[width] * width, width))
        self.cells = cells = np.array([(row + [""] * width)[:width] for _, row in self.rows], dtype=object)
        self.fits = np.array([len(row) >= width - 1 and not any(row[width:]) for _, row in self.rows])
        self.filled, self.is_number = cells != "", are_numbers(cells.ravel()).reshape(cells.shape)
        self.is_word = ~self.is_number
        self.is_word[self.is_word] = [cell.lower() not in _GAPS for cell in cells[self.is_word]]
        # The later rows are surely of the body, and show what each column holds.
        full = self.fits & (self.filled.sum(axis=1) >= 2)
        late = np.flatnonzero(full if full.any() else self.fits)
        self.late = late = late[len(late) // 2 :]
        self.numeric = self.is_number[late].sum(axis=0) >= np.maximum(self.is_word[late].sum(axis=0), 1)
        self.used = self.filled[late].any(axis=0)

    def lies_across(self, request: Request) -> bool:
        """Say whether a table of labels or metadata has its samples in columns."""
        down, across = (max(map(request.n_known, lines[:_LEADING])) for lines in (self.cells.T, self.cells))
        is_one_line = len(self.rows) <= 2 and self.width > max([4, *request.known_counts]) / 2 and not down
        return is_one_line or across > max(down, 2, self.width / 10)

    def find_start(self) -> tuple[int | None, int]:
        """Return the positions of the header, if it is words above numbers, and of the first row of data."""
        # Titles and "key, value" lines are short. A header is as wide as the table, but for its corner.
        n_used, n_filled = self.used.sum(), self.filled[:, self.used].sum(axis=1)
        wide = self.fits & (n_filled >= min(max(0.6 * n_used, 2), max(n_used - 1, 1)))
        short = np.array([len(row) < self.width for _, row in self.rows])
        if not self.numeric.any():
            # A title may pass for R's header, which is a field short, unless a gap or a header follows it.
            pairs = pairwise(self.rows)
            is_title = [
                *(then[0] > now[0] + 1 or any(map(_is_customary, then[1])) for now, then in pairs),
                False,
            ]
            starts = wide & ~((n_filled < n_used) & is_title) & ~(self.comment & (n_filled < max(n_used, 2)))
            return (start, start + 1) if short[start := int(starts.argmax())] else (None, start)
        n_words, n_numbers = (mask[:, self.numeric].sum(axis=1) for mask in (self.is_word, self.is_number))
        has_number = self.is_number.any(axis=1)
        worded = (n_words >= np.maximum(n_numbers, 1)) | ((short | ~self.filled[:, 0]) & ~has_number)
        comment = self.comment & (worded | ~wide)
        is_data = self.fits & has_number & ~worded & ~comment
        start = int((wide & is_data).argmax() if (wide & is_data).any() else self.late[0])
        # Rows of words above the numbers may also be comments, groups of columns or units.
        above = np.flatnonzero((wide & worded)[:start])
        if len(plain := above[~comment[above]]):
            return int(max(plain, key=lambda row: len(set(self.rows[row][1]) - {""}))), start
        if len(above) and not short[above[-1]]:
            return int(above[-1]), start
        while start and is_data[start - 1]:  # rows with many gaps
            start -= 1
        return None, start


def _is_customary(title: str) -> bool:
    return (means(ID_NAME, title) and not has_digit(title)) or words.is_named_as_labels(title)


def _names_text(body: np.ndarray, rows: Rows, n_above: int, request: Request) -> bool:
    """Say whether the first row of a table without numbers names the columns."""
    pairs = list(zip(first := body[0], body[1:].T.tolist(), strict=True))
    if len(body) < 2 or not first[0] or any(map(_is_customary, first)):
        return not all(cell in column for cell, column in pairs)
    if request.n_known(first) or any(cell in column for cell, column in pairs if cell):
        return False  # it is one more sample, or one more of a class
    if any(has_digit(cell) and words.id_pattern([cell, *column[:5]]) for cell, column in pairs):
        return False
    # One label without a like is a title, unless rare labels are common and the count calls for it.
    recur = len(body) > 10 and min(Counter(body[1:, -1]).values()) > 1
    return recur or len(first) > 1 or sum(1 for _ in rows) - n_above not in request.known_counts


def _is_header(row: Row, body: np.ndarray, decimal: str, rows: Rows, request: Request) -> bool:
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
    if distinct and is_a_scale(names, rest):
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
            f"{rows.source}: row {number} has an empty cell and then whole numbers, so it may be the header "
            f"or a sample with a gap. Say {option('header', True)} or {option('header', False)}."
        )
    return False
