"""The model file: named arrays in safetensors, with a JSON description in its metadata. It holds no code."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from viewfuse import __version__
from viewfuse.errors import InputError

FORMAT_VERSION = 1
_KEY = "viewfuse"


def write(path: str | Path, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write a model file. One that is already at ``path`` stays whole until the new one is complete."""
    path = Path(path)
    header = {"format_version": FORMAT_VERSION, "written_by": __version__, **description}
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    content = save(contiguous, metadata={_KEY: json.dumps(header)})
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: str | Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the description and the arrays of a model file."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file.")
    try:
        with safe_open(path, framework="numpy") as file:
            description = json.loads(file.metadata()[_KEY])
            version = int(description["format_version"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the model file has format {version}, and this viewfuse reads up to format "
            f"{FORMAT_VERSION}. Upgrade viewfuse."
        )
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise damaged(path, ValueError("it holds values that are not numbers"))
    return description, arrays


def damaged(path: str | Path, cause: Exception) -> InputError:
    """Return the error for a file that cannot be a model."""
    detail = " ".join(str(cause).split())[:160]
    return InputError(
        f"{path}: this is not a viewfuse model file, or it is damaged ({detail}). "
        'Use the model.safetensors that "viewfuse cluster" wrote.'
    )
