"""Workbooks: a view for each sheet that holds numbers."""

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from viewfuse.data.limits import require_unpackable
from viewfuse.data.wording import left_out, quote
from viewfuse.errors import InputError
from viewfuse.io.guard import guarded
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.grid import read_grid
from viewfuse.io.tables.header import Head
from viewfuse.io.tables.rows import Rows


def read(file: File, request: Request) -> Contents:
    """Return a grid for each sheet, but for one of labels and those of notes."""
    loaded = guarded("Excel", _load, file.path).items()
    sheets = {title.strip(): Rows(f"{file}, sheet {quote(title)}", it, len(it)) for title, it in loaded}
    if not (heads := {title: Head(rows) for title, rows in sheets.items() if rows.head()}):
        raise InputError(f"{file} is empty. Give a table with a row for each sample.")
    column, contents, notes = request.label_column, Contents(offered={"column": set(heads)}), []
    holding = [title for title, head in heads.items() if column in head.cells]
    tables = [title for title, head in heads.items() if head.width > 1 and len(head.rows) > 2] or list(heads)
    if request.facts:
        title = column if column in heads else (holding or tables)[0]
        return Contents([read_grid(sheets[title], title, request)])
    numeric = [title for title, head in heads.items() if head.numeric.any()]
    for title, head in heads.items():
        contents.offer("view", [name := file.name_of(title, len(heads)), title])
        is_used = title in numeric or (title in tables and ("all" in request.use or not numeric))
        is_used = is_used or not request.encoded.isdisjoint(head.cells[:20].ravel())
        if title == column or (title in holding and not is_used):
            contents.labels = file.path
        elif request.wants(name, title) and (is_used or request.views):
            contents.views.append(read_grid(sheets[title], name, request))
        elif not request.views:
            notes.append(title)
    contents.notices = [left_out(str(file), "sheet", "without numbers", notes)] if notes else []
    return contents


def _load(path: Path) -> dict[str, list[list[Any]]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require_unpackable(sum(it.file_size for it in archive.infolist()), path.stat().st_size, str(path))
    with path.open("rb") as stream:  # given a path, the library would trust its extension
        workbook = CalamineWorkbook.from_filelike(stream)
    return {
        sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    }
