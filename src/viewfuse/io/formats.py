"""Telling the kind of a file from its first bytes, and reporting a damaged one by name."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from viewfuse.errors import InputError
from viewfuse.io.grid import read_grid
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.text import TextRows
from viewfuse.io.variables import read_variables

_MAGIC = {
    b"MATLAB ": "MATLAB",
    b"\x93NUMPY": ".npy",
    b"\x89HDF": "HDF5",
    b"PAR1": "Parquet",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"PK\x03\x04": "zip",
}
# Not .xls, which many programs give to plain text.
_SUFFIXES = {
    ".mat": "MATLAB",
    ".npy": ".npy",
    ".npz": ".npz",
    ".h5": "HDF5",
    ".h5ad": "HDF5",
    ".h5mu": "HDF5",
    ".parquet": "Parquet",
    ".xlsx": "Excel",
}
_REFUSED = {
    ".rds": "R's own format. Save each table with write.csv",
    ".rda": "R's own format. Save each table with write.csv",
    ".rdata": "R's own format. Save each table with write.csv",
    ".pkl": "a pickle, which could run code and so is never loaded. Save it as Parquet, CSV or .npz",
    ".pickle": "a pickle, which could run code and so is never loaded. Save it as Parquet, CSV or .npz",
    ".safetensors": "a model, not data. To use it, run viewfuse predict MODEL FILE...",
}
VARIABLE_KINDS = ("MATLAB", ".npy", ".npz")


@contextmanager
def opened(path: Path) -> Iterator[str]:
    """Yield the kind of a file, and turn whatever its library raises into a message that names the file."""
    _require_file(path)
    kind = "data"
    try:
        kind = _kind(path)
        yield kind
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check its permissions.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Use a part of it.") from error
    except Exception as error:  # the libraries raise a dozen types between them
        raise InputError(
            f"{path} is damaged, or is not the {kind} file that it seems: {error}. Save or download it again."
        ) from error


def read_file(file: File, request: Request) -> Contents:
    """Return what a file of any kind holds. Each format's library is imported only when it is needed."""
    with opened(file.path) as kind:
        if kind in VARIABLE_KINDS:
            return read_variables(file, load_variables(file.path, kind), request, rows_first=kind != "MATLAB")
        if kind == "HDF5":
            from viewfuse.io.singlecell import read_hdf5

            return read_hdf5(file, request)
        if kind == "Excel":
            from viewfuse.io.excel import read_workbook

            return read_workbook(file, request)
        if kind == "Parquet":
            from viewfuse.io.parquet import read_parquet

            return read_parquet(file, request)
        return Contents(
            [read_grid(TextRows(file.path), file.name, request)] if request.wants(file.name) else []
        )


def load_variables(path: Path, kind: str) -> dict[str, Any]:
    if kind == "MATLAB":
        from viewfuse.io.matlab import load_matlab

        return load_matlab(path)
    from viewfuse.io.numpy_files import load_npy, load_npz

    return load_npy(path) if kind == ".npy" else load_npz(path)


def is_file(text: str | Path) -> bool:
    """Say whether there is such a file. Text too long or odd to be a path is simply not one."""
    try:
        return Path(text).expanduser().is_file()
    except (OSError, RuntimeError):
        return False


def _require_file(path: Path) -> None:
    if is_file(path):
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Save or download it again.")
        if advice := _REFUSED.get(path.suffix.lower()):
            raise InputError(f"{path} is {advice}.")
        return
    try:
        if path.exists():
            raise InputError(
                f"{path} is a {'folder' if path.is_dir() else 'pipe or device'}. Give the files themselves."
            )
        nearest = get_close_matches(path.name, [other.name for other in path.parent.iterdir()], n=1)
    except OSError:
        nearest = []
    raise InputError(
        f"{path} does not exist.{f' The nearest file is {path.with_name(nearest[0])}.' if nearest else ''}"
    )


def _kind(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(520)
    suffix = path.suffix.lower()
    kind = next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        if any(member.endswith(".npy") for member in members):
            return ".npz"
        if "content.xml" in members or any(member.startswith("xl/") for member in members):
            return "Excel"
        raise InputError(
            f"{path} is an archive, not a workbook or a .npz file. Unpack it and give its files."
        )
    if (kind == "MATLAB" and b"MAT-file" not in start[:30]) or (kind == "Parquet" and b"\0" not in start):
        kind = None  # text that happens to start so: PAR1 is a gene
    if start[512:].startswith(b"\x89HDF") and suffix != ".mat" and kind is None:
        return "HDF5"  # MuData and MATLAB both put a block of their own in front
    return "MATLAB" if suffix == ".mat" and kind == "HDF5" else kind or _SUFFIXES.get(suffix, "text")
