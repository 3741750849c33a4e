"""The files of a result."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.report.tables import write_csv

if TYPE_CHECKING:
    from viewfuse.explain.survival import Survival
    from viewfuse.model.assignment import Assignment
    from viewfuse.result import Result


def cluster_table(sample_ids: np.ndarray, placed: Assignment) -> pd.DataFrame:
    """Return the content of ``clusters.csv``."""
    columns = {"cluster": placed.labels, "confidence": placed.confidence, "flag": placed.flags}
    return pd.DataFrame({"sample": sample_ids, **columns})


def embedding_table(sample_ids: np.ndarray, placed: Assignment) -> pd.DataFrame:
    """Return the embedding, indexed by sample, without copying it."""
    columns = [f"z{i}" for i in range(placed.embedding.shape[1])]
    return pd.DataFrame(placed.embedding, pd.Index(sample_ids, name="sample"), columns, copy=False)


def write_assignment(sample_ids: np.ndarray, placed: Assignment, folder: Path, *, parquet: bool) -> None:
    """Write ``clusters.csv`` and the embedding."""
    write_csv(cluster_table(sample_ids, placed).astype({"confidence": np.float32}), folder / "clusters.csv")
    embedding = embedding_table(sample_ids, placed)  # which reset_index might copy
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

    write_assignment(found.sample_ids, found.assignment, folder, parquet=parquet)
    tables = {"levels": found.levels.reset_index(), "markers": found.markers}
    if found.fact_tables:
        joined = pd.concat(found.fact_tables, names=["column"])
        tables["metadata_by_cluster"] = joined.add_prefix("cluster_").reset_index()
    if found.survival:
        tables["survival_by_cluster"] = found.survival.table.reset_index()
        tables["survival_curves"] = found.survival.curves
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    for name, text in (("run.json", run_json(found)), ("report.html", report(found))):
        (folder / name).write_bytes(text.encode(errors="backslashreplace"))


def survival_record(survival: Survival) -> dict[str, Any]:
    """Return what ``run.json`` says of survival: the test, and each column of the table as a list."""
    test = {name: value for name, value in vars(survival).items() if not isinstance(value, pd.DataFrame)}
    return {**test, **survival.table.to_dict("list")}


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
