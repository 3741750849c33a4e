"""Workbooks: a view for each sheet that holds numbers."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from viewfuse.data.limits import require_memory, require_unpackable
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError
from viewfuse.io.grid import read_grid
from viewfuse.io.layout import NoNumbersError
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.rows import Rows, cell_text

_FILLED_CELL = re.compile(rb'c [^<>]*?\br="([A-Z]{1,3})(\d+)"[^<>/]*>')
_BYTES_PER_CELL = 100  # in the library, then as a Python object, then as text


def read_workbook(file: File, request: Request) -> Contents:
    """Return a grid for each sheet. A sheet that holds the labels is handed back as its rows."""
    contents, notes = Contents(), []
    sheets = list(sheets_of(file.path))
    for title, rows in sheets:
        name = file.name_of(title, len(sheets))
        request.offer("column", [title])
        if title == request.label_column:
            contents.labels = rows
        elif request.wants(name, title):
            try:
                contents.views.append(read_grid(rows, name, request))
            except NoNumbersError:
                notes.append(title)
                if request.label_column and any(request.label_column in cells for _, cells in rows.head()):
                    contents.labels = rows
    if notes and not contents.views:
        raise InputError(f"{file} has no numbers in {some(notes)}. A view is a table of measurements.")
    if notes:
        contents.notices.append(f"{file}: left out sheets that hold no numbers: {some(notes)}.")
    return contents


def sheets_of(path: Path) -> Iterator[tuple[str, Rows]]:
    """Yield the title and the rows of each visible sheet that is not empty."""
    if zipfile.is_zipfile(path):
        _require_room(path)
    found = False
    with path.open("rb") as stream:  # given a path, the library would trust its extension
        workbook = CalamineWorkbook.from_filelike(stream)
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            values = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            if cells := [list(map(cell_text, row)) for row in values]:
                found = True
                yield sheet.name.strip(), Rows(f"{path}, sheet {quote(sheet.name)}", cells, len(cells))
    if not found:
        raise InputError(f"{path} is empty. Give a table with a row for each sample.")


def _require_room(path: Path) -> None:
    """Refuse a workbook that unpacks too far, or whose few cells lie so far apart that it would."""
    packed = path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        require_unpackable(sum(member.file_size for member in archive.infolist()), packed, str(path))
        longest = 0
        for member in archive.namelist():
            if member.endswith("sharedStrings.xml"):  # each text is stored once, however many cells show it
                longest = max(map(len, archive.read(member).split(b"si>")))
        for member in archive.namelist():
            if "worksheets/" in member:
                with archive.open(member) as xml:
                    corner, n_cells, n_texts = _extent(xml)
                what = f"{path}, with cells as far as {corner},"
                require_unpackable(8 * n_cells, packed, what)
                require_memory(_BYTES_PER_CELL * n_cells + longest * n_texts, what)


def _extent(xml: IO[bytes]) -> tuple[str, int, int]:
    """Return a sheet's far corner, the cells up to there, and how many show a shared text."""
    last_column, last_row, n_texts = b"A", 1, 0
    while block := xml.read(1 << 24):
        n_texts += block.count(b't="s"')
        if found := _FILLED_CELL.findall(block):
            columns, rows = map(set, zip(*found, strict=True))
            last_column = max(last_column, *columns, key=lambda letters: (len(letters), letters))
            last_row = max(last_row, *map(int, rows))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last_column)))
    return f"{last_column.decode()}{last_row}", width * last_row, n_texts
