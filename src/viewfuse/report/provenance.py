"""What it takes to repeat a run. It holds no time or output path, so equal runs write equal files."""

from __future__ import annotations

import hashlib
import platform
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer


_LIBRARIES = ("viewfuse", "torch", "numpy", "scipy", "sklearn", "pandas")
_NO_EFFECT = {"verbose", "checkpoint_dir", "callback"}


def provenance(
    model: MultiViewClusterer, sources: Iterable[Path], command: str, n_processes: int
) -> dict[str, Any]:
    """Return the part of ``run.json`` that says how the result was made."""
    parameters = {k: as_json(v) for k, v in model.get_params(deep=False).items() if k not in _NO_EFFECT}
    versions = {name: str(sys.modules[name].__version__) for name in _LIBRARIES}
    return {
        "command": command,
        "method": type(model).__name__,
        "parameters": parameters,
        "seed": parameters["random_state"],
        "n_processes": n_processes,
        "versions": {**versions, "python": platform.python_version()},
        "inputs": {str(source): _sha256(source) for source in sources if source.is_file()},
    }


def python_call(n_clusters: int | str, **settings: Any) -> str:
    """Return the call of ``viewfuse.cluster`` with these arguments."""
    shown = {k: v for k, v in settings.items() if k not in _NO_EFFECT and (k != "compact" or v)}
    if shown["reuse"] is None:
        del shown["reuse"]
    else:
        del shown["method"]
    arguments = "".join(f", {name}={as_json(value)!r}" for name, value in shown.items())
    return f"viewfuse.cluster(views, {as_json(n_clusters)!r}{arguments})"


def as_json(value: Any) -> Any:
    """Return a setting as JSON can hold it. An object such as an encoder is only named."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, Path | slice | range):
        return str(value)
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
