"""Delimited text files, plain or compressed."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, compress, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer
import pyarrow as pa
import pyarrow.csv as arrow

from viewfuse.data.limits import MAX_LINE_BYTES, require_shape, require_unpackable
from viewfuse.data.numbers import are_numbers
from viewfuse.data.vocabulary import MISSING_NUMBER
from viewfuse.errors import InputError
from viewfuse.io.guard import damage_in, damaged
from viewfuse.io.tables.rows import COMMENT, Layout, Row, Rows

_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = "\t;,| "  # in order of preference
_HASH = re.compile("^# +")  # belongs to the first name of a header, and is no column
_GAPS = [case(word) for word in MISSING_NUMBER for case in (str.lower, str.upper, str.title)]
_BLOCK, _END = 1 << 20, 1 << 16
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 1_000, 2_000
_WIDEST_FOR_ARROW = 5_000  # beyond this, its cost for each column outweighs its speed


def unpacked(path: Path) -> IO[bytes]:
    """Open a file that may be packed with gzip, bzip2 or xz."""
    return _opener(path)(path, "rb")


def _opener(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(8)
    return next((opener for magic, opener in _UNPACKERS.items() if re.match(magic, start)), open)


class TextRows(Rows):
    """The rows of a text file, whose encoding and delimiter are found on opening it.

    ``start`` is the beginning of each of its first lines, and ``end`` its last bytes.
    """

    def __init__(self, path: Path, *, labels: bool = False) -> None:
        self.path, self.end = path, b""
        with damage_in(path, "text"):
            sample, n_lines = self._survey()
        self.encoding = _encoding(sample, path)
        with self._text() as text:
            lines = list(_starts_of_lines(text))
        if not lines:
            raise InputError(f"{path} is empty. Give a table with a row for each sample.")
        self.start = "".join(lines)
        delimiter, self.width = _delimiter(lines, labels)
        super().__init__(str(path), [], n_lines, delimiter, "line")
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))  # a cell may hold a whole document

    def lines(self) -> Iterator[str]:
        with self._text() as text:
            yield from map(str.strip, text)

    def __iter__(self) -> Iterator[Row]:
        assert self.delimiter
        with self._text() as text:
            reader, done = _reader(text, self.delimiter), 0
            try:
                for cells in reader:
                    if reader.line_num > done + 1 and self._swallows_rows(cells):
                        raise csv.Error("a quotation mark is opened there. Close or remove it")
                    yield done + 1, cells
                    done = reader.line_num
            except csv.Error as error:
                raise InputError(f"{self.path}: line {done + 1} cannot be read: {error}.") from error

    def batches(self, layout: Layout, is_text: dict[int, bool]) -> Iterator[pa.RecordBatch]:
        packing = {gzip.open: "gzip", bz2.open: "bz2", open: None}
        if (opener := _opener(self.path)) not in packing or layout.width > _WIDEST_FOR_ARROW:
            raise pa.ArrowInvalid("Arrow cannot unpack this file, or would be slow.")
        reading = arrow.ReadOptions(use_threads=False, skip_rows=layout.skip)
        reading.block_size = max(_BLOCK, 4_000 * layout.width)
        reading.column_names = list(map(str, range(layout.width)))
        reading.encoding = self.encoding.replace("utf_8_sig", "utf8")
        parsing = arrow.ParseOptions(delimiter=self.delimiter, newlines_in_values=True)
        parsing.ignore_empty_lines = layout.width > 1
        parsing.invalid_row_handler = lambda row: "skip" if row.text.startswith(COMMENT) else "error"
        types = {str(column): pa.string() if text else pa.float64() for column, text in is_text.items()}
        converting = arrow.ConvertOptions(column_types=types, null_values=_GAPS, decimal_point=layout.decimal)
        converting.include_columns = list(types)
        yield from arrow.open_csv(pa.input_stream(self.path, packing[opener]), reading, parsing, converting)

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Say whether a quoted cell holds whole rows of the table, and not just lines of prose."""
        lines = chain.from_iterable(cell.splitlines()[1:] for cell in cells)
        cuts = re.compile(rf"{re.escape(self.delimiter or '')}(?! |\d{{3}} )")
        return any(len(cuts.findall(line)) >= max(self.width - 1, 1) for line in lines)

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with io.TextIOWrapper(unpacked(self.path), self.encoding, newline="") as text:
            try:
                yield text
            except UnicodeError as error:
                raise damaged(self.path, "text", error) from error

    def _survey(self) -> tuple[bytes, int]:
        """Check the size. Return the first block that is more than ASCII, and the most lines there can be."""
        sample, size, n_lines, unbroken = b"", 0, 1, 0
        packed = self.path.stat().st_size
        with unpacked(self.path) as file:
            while block := file.read(_BLOCK):
                size, self.end = size + len(block), (self.end + block[-_END:])[-_END:]
                require_unpackable(size, packed, str(self.path))
                n_breaks = block.count(b"\n")
                if b"\r" in block:
                    n_breaks += block.count(b"\r") - block.count(b"\r\n")
                n_lines += n_breaks
                unbroken = 0 if n_breaks else unbroken + len(block)
                if unbroken > MAX_LINE_BYTES:
                    raise InputError(f"{self.path} is no table: it has a line of {MAX_LINE_BYTES:,} bytes.")
                require_shape(n_lines, 1, str(self.path))
                if not sample or (sample.isascii() and not block.isascii()):
                    sample = block
                    # End on a whole character.
                    while sample[-1] > 127 and (more := file.read(2)) and len(sample) < 2 * _BLOCK:
                        sample, n_lines = sample + more, n_lines + 2
        return sample, n_lines


def _encoding(sample: bytes, path: Path) -> str:
    # Tables of numbers look like noise to its measure of mess, hence no threshold and our own order.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not a kind of file that can be read, or is text with NUL or other stray bytes in it. "
            "Give a table (text in UTF-8, Excel or Parquet), or another of the formats in docs/inputs.md."
        )
    return match.encoding.replace("utf_8", "utf_8_sig")


def _starts_of_lines(text: IO[str]) -> Iterator[str]:
    """Yield the beginning of each of the first lines that hold anything."""
    n_long = 0
    for line in filter(str.strip, islice(text, _SNIFFED_LINES)):
        if (n_long := n_long + (len(line) > 10 * _SNIFFED_CHARACTERS)) > 20:
            return
        yield line[:_SNIFFED_CHARACTERS].rstrip("\r\n") + "\n"


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (_HASH.sub("#", line.replace("\t", " ").strip()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


class _Cut(NamedTuple):
    """How well a delimiter cuts some lines. The greater tuple is the better cut."""

    n_digits: int  # characters in the cells that are numbers
    n_even: int  # rows of the usual width
    n_numbers: int
    width: int


def _delimiter(lines: list[str], labels: bool) -> tuple[str, int]:
    """Return the delimiter that cuts the most text into numbers and even rows, and those rows' width."""
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    body = lines[len(lines) // 2 :][-30:]  # clear of any title
    cuts = {it: cut for it in _DELIMITERS if it in "".join(body) and (cut := _cut(body, it)).width > 1}
    # Names and sentences hold spaces, so spaces need more to show than any other delimiter does.
    if spaces := cuts.get(" "):
        several, is_even = spaces.n_numbers > spaces.n_even, spaces.n_even >= 0.8 * len(body)
        is_named = 2 * len({line.split()[0] for line in body}) >= len(body)
        is_even = is_even and len(lines[0].split()) >= spaces.width - 1  # unlike sentences under a header
        is_table = is_even and (is_named if labels else spaces.n_numbers or '"' in body[0])
        rivals = [it for it, cut in cuts.items() if it != " " and cut.n_even >= 0.8 * len(body)]
        rivals = [it for it in rivals if it != "," or not (several or "," not in lines[0])]  # decimal commas
        is_numeric = 2 * spaces.n_numbers > spaces.n_even * spaces.width
        if not (is_table or is_numeric) or any(cuts[it].n_numbers or not several for it in rivals):
            del cuts[" "]
    best = max(cuts, key=lambda delimiter: cuts[delimiter][:2], default=",")
    return best, cuts[best].width if cuts else 2


def _cut(lines: list[str], delimiter: str) -> _Cut:
    rows = [next(_reader([line], delimiter)) for line in lines]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if max(map(len, lines)) < _SNIFFED_CHARACTERS:  # lines that were cut short are uneven
        rows = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in rows for cell in row]
    numbers = list(compress(cells, are_numbers(cells)))
    return _Cut(sum(map(len, numbers)), len(rows), len(numbers), width)
