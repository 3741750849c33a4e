"""What it takes to repeat a run. It holds no time or output path, so equal runs write equal files."""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewfuse import distributed
from viewfuse.plain import as_json

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer


_LIBRARIES = ("viewfuse", "numpy", "scipy", "sklearn", "pandas")
_NO_EFFECT = {"verbose", "checkpoint_dir", "callback"}


def provenance(model: MultiViewClusterer, sources: Iterable[Path], command: str) -> dict[str, Any]:
    """Return the part of ``run.json`` that says how the result was made."""
    parameters = as_json({k: v for k, v in model.get_params(deep=False).items() if k not in _NO_EFFECT})
    libraries = _LIBRARIES if model.is_quick else (*_LIBRARIES, "torch")
    versions = {name: str(sys.modules[name].__version__) for name in libraries if name in sys.modules}
    return {
        "command": command,
        "method": type(model).__name__,
        "parameters": parameters,
        "seed": parameters["random_state"],
        "device": model.device_,
        "n_processes": 1 if model.is_quick else distributed.world_size(),
        "versions": {**versions, "python": platform.python_version()},
        "inputs": {str(source): _sha256(source) for source in sources if source.is_file() or source.is_dir()},
    }


def python_call(n_clusters: int | str, method: Any, options: dict[str, Any], settings: dict[str, Any]) -> str:
    """Return the call of ``viewfuse.cluster``. Options that hold samples' values are only named."""
    words = ["views", repr(as_json(n_clusters))]
    if options["reuse"] is None:
        words.append(f"method={method.__name__ if isinstance(method, type) else repr(method)}")
    for name, value in options.items():
        if value is not None and value is not False:
            parts = value if isinstance(value, list | tuple) and name in ("survival", "use") else [value]
            is_plain = all(isinstance(part, str | Path | bool) for part in parts)
            words.append(f"{name}={as_json(value)!r}" if is_plain else f"{name}={name}")
    words += [f"{name}={as_json(value)!r}" for name, value in settings.items() if name not in _NO_EFFECT]
    return f"viewfuse.cluster({', '.join(words)})"


def _sha256(path: Path) -> str:
    """Return a file's hash, or for a folder the hash of a list of its files' hashes and names."""
    if path.is_dir():
        parts = sorted(part for part in path.rglob("*") if part.is_file())
        listing = "".join(f"{_sha256(part)}  {part.relative_to(path).as_posix()}\n" for part in parts)
        return hashlib.sha256(os.fsencode(listing)).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
