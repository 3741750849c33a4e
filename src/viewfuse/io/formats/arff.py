"""Weka's ARFF, dense or sparse. SciPy's reader takes neither sparse rows nor attributes of text."""

import re
from itertools import takewhile

from viewfuse.data.limits import require_memory
from viewfuse.data.vocabulary import is_named_as_labels
from viewfuse.errors import InputError
from viewfuse.io.formats.text import TextRows
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.grid import read_body
from viewfuse.io.tables.header import exact_columns
from viewfuse.io.tables.rows import Layout, Rows

_WORD = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}]+"""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_WORD})\s*(\S.*)")
_ENTRY = re.compile(rf"(\d+)\s+({_WORD})")
_WEIGHT = re.compile(r",?\s*\{[\d.eE+-]+\}$")


def read(rows: TextRows, file: File, request: Request) -> Contents | None:
    lines = rows.lines()
    above = list(takewhile(lambda line: not line.lower().startswith("@data"), lines))
    attributes = [found for line in above if (found := _ATTRIBUTE.match(line))]
    names, kinds = [_unquoted(it[1]) for it in attributes], [it[2] for it in attributes]
    if not names or any(kind.lower().startswith("relational") for kind in kinds):
        raise InputError(f"{file} has no attributes, or relational ones. Save it with a row for each sample.")
    require_memory(16 * rows.most_rows * len(names), f"Reading {file}")
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    zeros = ["".join(_cells(kind[1:-1])[:1]) if kind[0] == "{" else "0" for kind in kinds]
    cells = [*[[""]] * (skip := len(above) + 1), *(_row(line, zeros) for line in lines)]
    declared = [at for at, kind in enumerate(kinds) if not kind.lower().startswith(("num", "real", "int"))]
    layout = Layout(names, skip, len(names), ".", exact_columns(names, declared, request))
    grid = read_body(Rows(rows.source, cells, len(cells), ",", "line"), file.name, layout)
    # The class is the nominal attribute that is called so or else, by Weka's custom, the last.
    nominal = [
        it for it, kind in zip(names, kinds, strict=True) if kind[0] == "{" and it not in request.encoded
    ]
    classes = [*filter(is_named_as_labels, nominal), *(name for name in nominal if name == names[-1]), None]
    grid.categorical, grid.classes = declared, classes[0]
    return Contents([grid], labels=grid.classes)


def _row(line: str, zeros: list[str]) -> list[str]:
    line = _WEIGHT.sub("", line) if line.endswith("}") else line
    if not line.startswith("{"):
        return _cells(line) if line else []
    entries = {int(at): _unquoted(value) for at, value in _ENTRY.findall(line)}
    return [entries.pop(at, zero) for at, zero in enumerate(zeros)] + list(entries.values())


def _cells(line: str) -> list[str]:
    if not any(mark in line for mark in "'\"\t%") and line.count(", ") == line.count(" "):
        return line.split(",")
    words = re.findall(rf"{_WORD}|%.*", line)
    return [
        _unquoted(word) for word in words[: next((at for at, it in enumerate(words) if it[0] == "%"), None)]
    ]


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], word[1:-1])
