"""``--annotate``: which input gets an annotated copy."""

from pathlib import Path
from typing import Annotated

from typer import Option

from viewfuse.errors import InputError

Annotate = Annotated[
    bool, Option("--annotate", help="Also write a copy of the .h5ad or .h5mu input, with the results in it.")
]
_SUFFIXES = (".h5ad", ".h5mu")


def copies(sources: list[Path], wanted: bool) -> dict[str, Path]:
    """Return the name of the annotated copy with the input that it is made from, if one is wanted."""
    if not wanted:
        return {}
    source = next((source for source in sources if source.suffix.lower() in _SUFFIXES), None)
    if source is None:
        raise InputError("--annotate copies an .h5ad or .h5mu input, and there is none. Leave it out.")

    from viewfuse.io.guard import guarded

    guarded("HDF5", _read_whole, source)
    return {f"annotated{source.suffix.lower()}": source}


def _read_whole(path: Path) -> None:
    """Meet any damage in the parts that the views did not need, before the fit and not after it."""
    import h5py

    from viewfuse.io.guard import require_readable
    from viewfuse.report.singlecell import opened

    with h5py.File(path, "r") as root:
        require_readable(root, path)
    opened(path)
