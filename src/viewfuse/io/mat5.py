"""The framing of MATLAB's format 5, which files up to -v7 have, checked before SciPy reads it.

SciPy trusts the framing: one wrong type code ends the process, and it allocates whatever a cell declares.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from io import SEEK_END, BytesIO
from typing import BinaryIO

from viewfuse.data.limits import require_memory, require_unpackable

_HEADER = 128
_CHUNK = 1 << 20
_MOST_AXES = 32
# Types of elements.
_MATRIX, _COMPRESSED = 14, 15
_DATA = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# Classes of arrays, and the flag of complex ones.
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800


class Framing:
    """An open file of format 5. ``what`` is its name in messages."""

    def __init__(self, file: BinaryIO, what: str) -> None:
        self.file, self.what = file, what
        self.stored, self.needed = file.seek(0, SEEK_END), 0
        file.seek(0)
        self.header = file.read(_HEADER)
        self.order = "<" if self.header.endswith(b"IM") else ">"

    def checked(self) -> BinaryIO:
        """Return the file with nothing in it compressed, or raise if it is damaged or past a limit."""
        variables = [(kind, self._unpacked_length(kind, length)) for kind, length in self._variables()]
        size = sum(length for _, length in variables)
        self._reserve(size)
        if any(kind == _COMPRESSED for kind, _ in variables):
            self._require_memory(2 * size)  # the unpacked file, and the arrays read from it
            self.file = self._unpacked([length for _, length in variables])
        for kind, length in self._variables():
            end = self.file.tell() + length
            self._array(kind, length)
            if self.file.tell() >= end + 8:  # more than its last padding is lacking
                raise ValueError("a variable is cut short")
        self.file.seek(0)
        return self.file

    def _reserve(self, n_bytes: int) -> None:
        self.needed += n_bytes
        require_unpackable(self.needed, self.stored, self.what)
        self._require_memory(n_bytes)

    def _require_memory(self, n_bytes: int) -> None:
        require_memory(n_bytes, f"Reading {self.what}")

    def _variables(self) -> Iterator[tuple[int, int]]:
        """Yield each variable's type and length, with the file at the start of its content."""
        start, end = _HEADER, self.file.seek(0, SEEK_END)
        while start < end:
            self.file.seek(start)
            kind, length = self._words(2)
            start += 8 + length
            yield kind, length

    def _unpacked_length(self, kind: int, length: int) -> int:
        if kind != _COMPRESSED:
            return length
        tag = zlib.decompressobj().decompress(self.file.read(1024), 8)  # that of the array inside
        return struct.unpack(f"{self.order}II", tag)[1]

    def _unpacked(self, declared: list[int]) -> BytesIO:
        plain = BytesIO()
        plain.write(self.header)
        for (kind, length), most in zip(self._variables(), declared, strict=True):
            start = plain.tell()
            if kind == _COMPRESSED:
                stream, room = zlib.decompressobj(), 8 + most
                for done in range(0, length, _CHUNK):
                    room -= plain.write(
                        stream.decompress(self.file.read(min(_CHUNK, length - done)), room + 1)
                    )
                    if room < 0:
                        raise ValueError("a variable is longer than it declares")
            else:
                plain.write(struct.pack(f"{self.order}II", kind, length))
                plain.write(self.file.read(length))
            # The next variable is found by this length, so it must be the true one.
            struct.pack_into(f"{self.order}I", plain.getbuffer(), start + 4, plain.tell() - start - 8)
        return plain

    def _words(self, count: int) -> tuple[int, ...]:
        if len(raw := self.file.read(4 * count)) < 4 * count:
            raise ValueError("a variable is cut short")
        return struct.unpack(f"{self.order}{count}I", raw)

    def _data(self, n_words: int = 0) -> tuple[int, tuple[int, ...]]:
        """Pass an element of numbers or text. Return its length in bytes, and up to ``n_words`` of it."""
        start = self.file.tell()
        short, kind = divmod(self._words(1)[0], 1 << 16)  # up to 4 bytes fit in the tag, with their count
        if kind not in _DATA:
            raise ValueError(f"a variable has data of the unknown type {kind}")
        length = short or self._words(1)[0]
        words = self._words(min(n_words, length // 4))
        self.file.seek(start + 8 + (0 if short else length + -length % 8))
        return length, words

    def _array(self, kind: int, length: int) -> None:
        """Pass an array and those in it, in the order in which SciPy will read them."""
        if kind != _MATRIX:
            raise ValueError("an array is not where it should be")
        for _ in range(self._own_elements() if length else 0):
            self._array(*self._words(2))

    def _own_elements(self) -> int:
        """Pass an array's header and data, and return how many arrays follow inside it."""
        flags = self._words(4)[2]
        kind = flags & 0xFF
        if kind == _OPAQUE:
            for _ in ("name", "type system", "class"):
                self._data()
            return 1
        shape = self._data(_MOST_AXES)[1]
        if len(shape) < 2:
            raise ValueError("an array has no shape")
        self._data()  # its name
        size = math.prod(shape)
        if kind == _FUNCTION:
            return 1
        if kind == _CELL:
            self._reserve(8 * size)
            return size
        if kind in (_STRUCT, _OBJECT):
            if kind == _OBJECT:
                self._data()  # its class
            (name_length,) = self._data(1)[1]
            n_fields = self._data()[0] // max(name_length, 1)
            self._reserve(8 * size * max(n_fields, 1))
            return size * n_fields
        if kind == _CHAR:
            self._reserve(4 * size)  # text that is lacking is read as spaces
        for _ in range((3 if kind == _SPARSE else 1) + (kind != _CHAR and bool(flags & _COMPLEX))):
            self._data()
        return 0
