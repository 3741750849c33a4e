"""A reader for each format, and telling a file's format from its content.

Each module has ``read(file, request)``, or ``read(rows, file, request)`` if its format is text. It is
imported, with its library, only when a file calls for it.
"""

import re
import zipfile
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from io import BufferedReader
from pathlib import Path

from viewfuse.data.long import names_views
from viewfuse.errors import InputError
from viewfuse.io.formats.text import TextRows, unpacked
from viewfuse.io.guard import damage_in
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.grid import read_grid

# How files start. The first that matches counts: MATLAB and MuData put a block of their own before HDF5's.
_BINARY = {
    rb"MATLAB .{,20}MAT-file": "matlab",
    rb"\x93NUMPY": "numpy_files",
    rb"(?:.{512})?\x89HDF": "singlecell",
    rb"PAR1.*\x00": "parquet",  # without the zero, it is a table that starts with a gene
    rb"\xd0\xcf\x11\xe0|PK\x03\x04": "excel",
    rb"RD[ABX][23]\r?\n|[BX]\n[\x00\x02\x03]\x00\x00|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n": "r",
    rb"%%MatrixMarket": "tenx",
}
_TEXT = {
    r"\"?!Series_": "geo",
    r"#1\.[23]\W*\n\d+\W+\d": "gct",
    r"(?:#.*\n)*\"?Geneid\W+Chr\W+Start\W+End\W+Strand\W+Length\W": "featurecounts",
    r"(?:.*\t)?(?:Majority p|P)rotein IDs\t(?:.*\t)?(?:Peptide|LFQ|Intensity|Reporter)": "maxquant",
    r"(?:#.*\n)+(?:.*\t)?(?:PATIENT|SAMPLE)_ID\b|(?:#.*\n)*Hugo_Symbol\t": "cbioportal",
    r"(?i)(?:\s*%.*\n)*\s*@relation\b": "arff",
}
# For files too damaged to show their kind. Not .xls, which many programs give to plain text.
_SUFFIXES = {
    **dict.fromkeys([".npy", ".npz"], "numpy_files"),
    **dict.fromkeys([".h5", ".h5ad", ".h5mu"], "singlecell"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "r"),
    ".mat": "matlab",
    ".parquet": "parquet",
    ".xlsx": "excel",
}
_FOLDERS = {
    **dict.fromkeys(["zarr.json", ".zgroup"], "singlecell"),
    **dict.fromkeys(["*matrix.mtx*", "*/matrix.mtx*"], "tenx"),
    **dict.fromkeys(["*.parquet", "*=*/**/*.parquet"], "parquet"),
}
_NOT_TABLES = {
    r"(?s)\s*<(?:!|\?|html)|%PDF": "an HTML, XML or PDF page, not a table. Download or save it again as CSV",
    r"(?s)\s*[\[{].*[\]},]\s*$": "JSON, not a table. Save it as CSV",
    r"(?s)\^DATABASE.*\n\^SERIES": "a SOFT family file of GEO, of many tables. Download the series matrix",
    "version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
}
_PICKLE = "a pickle, which could run code and so is never loaded. Save it as Parquet, CSV or .npz"
_REFUSED = {
    ".pkl": _PICKLE,
    ".pickle": _PICKLE,
    ".safetensors": "a model. Give it to viewfuse predict",
}


def read_file(file: File, request: Request) -> Contents:
    """Return what a file or folder of any kind holds."""
    _require_file(file.path)
    with damage_in(file.path, "data"):
        module = _kind_of_folder(file.path) if file.path.is_dir() else _kind(file.path)
    if module:
        return import_module(f"{__name__}.{module}").read(file, request)
    contents, rows = Contents(), TextRows(file.path, labels=request.facts)
    if kind := next((kind for start, kind in _NOT_TABLES.items() if re.match(start, rows.start)), None):
        raise InputError(f"{file} is {kind}.")
    # A long table's views go by the names in it.
    if request.wants(file.name) or names_views(re.split(r"[^\w .-]+", rows.start[:1000])):
        module = next((module for start, module in _TEXT.items() if re.match(start, rows.start)), None)
        declared = module and import_module(f"{__name__}.{module}").read(rows, file, request)
        contents = declared or Contents([read_grid(rows, file.name, request)])
    contents.offer("view", [file.name])
    return contents


def exists(text: str | Path, *, or_folder: bool = False) -> bool:
    """Say whether there is such a file. Text too long or odd to be a path is simply not one."""
    try:
        path = Path(text).expanduser()
        return path.is_file() or (path.is_dir() and (or_folder or path.suffix in (".zarr", ".parquet")))
    except (OSError, RuntimeError):
        return False


def _require_file(path: Path) -> None:
    if not exists(path, or_folder=True):
        nearest = []
        with suppress(OSError):
            if path.exists():
                raise InputError(f"{path} is a pipe or device. Give the file itself.")
            nearest = get_close_matches(path.name, [other.name for other in path.parent.iterdir()], n=1)
        hint = f" The nearest file is {path.with_name(nearest[0])}." if nearest else ""
        raise InputError(f"{path} does not exist.{hint}")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty. Save or download it again.")
    if advice := _REFUSED.get(path.suffix.lower()):
        raise InputError(f"{path} is {advice}.")


def _kind_of_folder(path: Path) -> str:
    if module := next((module for inside, module in _FOLDERS.items() if any(path.glob(inside))), None):
        return module
    raise InputError(f"{path} is a folder, but not one of 10x, Zarr or Parquet. Give the files in it.")


def _kind(path: Path) -> str | None:
    """Return the module that reads a file, or None if it is text."""
    with unpacked(path) as file:
        start, is_packed = file.read(520), not isinstance(file, BufferedReader)
    module = next((module for magic, module in _BINARY.items() if re.match(magic, start, re.DOTALL)), None)
    if is_packed and module not in (None, "r", "tenx"):
        raise InputError(f"{path} is packed, which this kind of file may not be. Unpack it first.")
    if module == "excel" and start.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        if any(member.endswith(".npy") for member in members):
            return "numpy_files"
        if not any(member.startswith(("xl/", "content.xml")) for member in members):
            raise InputError(f"{path} is an archive, not a workbook or a .npz file. Unpack it first.")
    by_name = _SUFFIXES.get(path.suffix.lower())
    return by_name if module is None or (module, by_name) == ("singlecell", "matlab") else module
