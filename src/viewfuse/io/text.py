"""Delimited text files, plain or compressed."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from viewfuse.data.limits import MAX_LINE_BYTES, require_shape, require_unpackable
from viewfuse.errors import InputError
from viewfuse.io.numbers import MISSING_NUMBER, are_numbers
from viewfuse.io.rows import COMMENT, Row, Rows

_UNPACKERS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = "\t;,| "  # in order of preference
_NOT_TABLES = {
    "%%MatrixMarket": "a Matrix Market file. Use the .h5 file that 10x software writes beside it, or .h5ad",
    "<": "an HTML or XML page, not a table. Download or save it again as CSV",
    "{": "JSON, not a table. Save it as CSV",
    "[": "JSON, not a table. Save it as CSV",
    "%PDF": "a PDF, not a table. Save it as CSV",
    "version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
}
_HASH = re.compile("^# +")  # belongs to the first name of a header, and is no column
_BLOCK = 1 << 20
_SNIFFED_LINES = 1_000
_SNIFFED_CHARACTERS = 2_000
_WIDEST_FOR_ARROW = 5_000  # beyond this, its cost for each column outweighs its speed


class TextRows(Rows):
    """The rows of a text file, whose encoding and delimiter are found on opening it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        sample, n_lines = self._survey()
        self.encoding = _encoding(sample, path)
        with self._text() as text:
            lines = list(_starts_of_lines(text))
        _require_table(lines, path)
        delimiter, self.width = _delimiter(lines)
        super().__init__(str(path), [], n_lines, delimiter, "line")

    def __iter__(self) -> Iterator[Row]:
        assert self.delimiter
        with self._text() as text:
            reader, done = _reader(text, self.delimiter), 0
            try:
                for cells in reader:
                    if reader.line_num > done + 1 and self._swallows_rows(cells):
                        raise csv.Error("a quotation mark is opened and not closed")
                    yield done + 1, cells
                    done = reader.line_num
            except csv.Error as error:
                raise InputError(
                    f"{self.path}: line {done + 1} cannot be read: {error}. Check its quotation marks."
                ) from error

    def batches(self, skip: int, is_text: list[bool], decimal: str) -> Iterator[pa.RecordBatch]:
        if len(is_text) > _WIDEST_FOR_ARROW:
            raise pa.ArrowInvalid("The table is too wide.")
        types = {str(column): pa.string() if text else pa.float64() for column, text in enumerate(is_text)}
        reading = pyarrow.csv.ReadOptions(
            skip_rows=skip,
            column_names=list(types),
            encoding=self.encoding.replace("utf_8_sig", "utf8"),
            block_size=max(_BLOCK, 4_000 * len(types)),
            use_threads=False,
        )
        gaps = [case(word) for word in MISSING_NUMBER for case in (str.lower, str.upper, str.title)]
        converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=gaps, decimal_point=decimal)
        parsing = pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True)
        packing = {gzip.open: "gzip", bz2.open: "bz2", open: None}
        if (opener := self._opener()) not in packing:
            raise pa.ArrowInvalid("Arrow cannot unpack this file.")
        yield from pyarrow.csv.open_csv(
            pa.input_stream(self.path, packing[opener]), reading, parsing, converting
        )

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Say whether a quoted cell holds whole rows of the table, and not just a line break."""
        lines = chain.from_iterable(cell.splitlines()[1:] for cell in cells)
        return any(line.count(self.delimiter or "") >= self.width - 1 for line in lines)

    def _opener(self) -> Any:
        with self.path.open("rb") as file:
            start = file.read(8)
        return next((opener for magic, opener in _UNPACKERS.items() if re.match(magic, start)), open)

    def _text(self) -> IO[str]:
        return io.TextIOWrapper(self._opener()(self.path, "rb"), self.encoding, newline="")

    def _survey(self) -> tuple[bytes, int]:
        """Check the size. Return the first block that is more than ASCII, and the most lines there can be."""
        sample, size, n_lines, unbroken = b"", 0, 1, 0
        packed = self.path.stat().st_size
        with self._opener()(self.path, "rb") as file:
            while block := file.read(_BLOCK):
                size += len(block)
                require_unpackable(size, packed, str(self.path))
                n_breaks = block.count(b"\n")
                if b"\r" in block:
                    n_breaks += block.count(b"\r") - block.count(b"\r\n")
                n_lines += n_breaks
                unbroken = 0 if n_breaks else unbroken + len(block)
                if unbroken > MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.path} has a line of over {MAX_LINE_BYTES:,} bytes. Is it a table?"
                    )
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
            f"{path} is not a kind of file that can be read, or is damaged. Give a table (CSV or other text "
            "in UTF-8, Excel or Parquet), or a .mat, .npy, .npz, .h5ad, .h5mu or 10x .h5 file."
        )
    return match.encoding.replace("utf_8", "utf_8_sig")


def _starts_of_lines(text: IO[str]) -> Iterator[str]:
    """Yield the beginning of each of the first lines that hold anything."""
    n_long = 0
    for _ in range(_SNIFFED_LINES):
        line = text.readline()
        n_long += len(line) > 10 * _SNIFFED_CHARACTERS
        if line.strip() and n_long <= 20:
            yield line[:_SNIFFED_CHARACTERS]
        elif n_long > 20:
            return


def _require_table(lines: list[str], path: Path) -> None:
    if not lines:
        raise InputError(f"{path} is empty. Give a table with a row for each sample.")
    for start, kind in _NOT_TABLES.items():
        if lines[0].lstrip().startswith(start) and (len(start) > 1 or lines[-1].rstrip()[-1] in "]}>,"):
            raise InputError(f"{path} is {kind}.")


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


def _delimiter(lines: list[str]) -> tuple[str, int]:
    """Return the delimiter that cuts the most text into numbers and even rows, and those rows' width."""
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    body = lines[len(lines) // 2 :][-30:]  # clear of any title
    cuts = {delimiter: cut for delimiter in _DELIMITERS if (cut := _cut(body, delimiter)).width > 1}
    # Names such as "Sample 1" hold spaces, so spaces need more to show than any other delimiter does.
    if spaces := cuts.get(" "):
        several = spaces.n_numbers > spaces.n_even
        for delimiter, cut in cuts.items():
            if delimiter != " " and cut.n_even >= 0.8 * len(body):
                decimal_commas = delimiter == "," and (several or "," not in lines[0])
                if not (decimal_commas or (several and not cut.n_numbers)):
                    del cuts[" "]
                    break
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
