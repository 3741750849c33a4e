"""The files of a result."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from viewfuse.report.tables import write_csv

if TYPE_CHECKING:
    from viewfuse.result import Prediction, Result


def write_prediction(placed: Prediction, folder: Path, *, parquet: bool) -> None:
    """Write ``clusters.csv`` and the embedding."""
    write_csv(placed.clusters.astype({"confidence": np.float32}), folder / "clusters.csv")
    embedding = placed.embedding  # a new frame on the same values, which reset_index might copy
    embedding.insert(0, "sample", embedding.index.to_numpy())
    if parquet:
        embedding.to_parquet(
            folder / "embedding.parquet", index=False, use_dictionary=False, compression=None
        )
    else:
        write_csv(embedding, folder / "embedding.csv")


def write_result(found: Result, folder: Path, *, parquet: bool) -> None:
    """Write every file of a clustering run except the model."""
    from viewfuse.report.document import report  # predictions need no plotly

    write_prediction(found, folder, parquet=parquet)
    write_csv(found.markers, folder / "markers.csv")
    for name, text in (("run.json", run_json(found)), ("report.html", report(found))):
        (folder / name).write_bytes(text.encode(errors="backslashreplace"))


def run_json(found: Result) -> str:
    """Return ``run.json``, in strict JSON: what could not be measured is null."""
    return json.dumps(_strict(found.run), indent=2, ensure_ascii=False) + "\n"


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
