"""The files of a result."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.report.tables import write_csv

if TYPE_CHECKING:
    from viewfuse.explain.survival import Survival
    from viewfuse.model.assignment import Assignment
    from viewfuse.result import Result

_MODEL_FILE = "model.safetensors"


def model_file(path: str | Path) -> Path:
    """Return the model file that ``path`` is, or that a folder of results holds."""
    path = Path(path).expanduser()
    return path / _MODEL_FILE if path.is_dir() else path


def cluster_table(placed: Assignment) -> pd.DataFrame:
    """Return the content of ``clusters.csv``."""
    columns = {"cluster": placed.labels, "confidence": placed.confidence, "flag": placed.flags}
    names = {} if placed.cluster_names is None else {"name": placed.names}
    return pd.DataFrame({"sample": placed.sample_ids, **columns, **names})


def level_table(placed: Assignment) -> pd.DataFrame:
    """Return a column of clusters for each level, indexed by sample."""
    return _by_sample(placed, placed.levels, [f"k{size}" for size in placed.level_sizes])


def embedding_table(placed: Assignment) -> pd.DataFrame:
    """Return the embedding, indexed by sample."""
    return _by_sample(placed, placed.embedding, [f"z{i}" for i in range(placed.embedding.shape[1])])


def _by_sample(placed: Assignment, values: np.ndarray, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(values, pd.Index(placed.sample_ids, name="sample"), columns, copy=False)


def write_assignment(placed: Assignment, folder: Path, *, parquet: bool) -> None:
    """Write ``clusters.csv`` and the embedding."""
    write_csv(cluster_table(placed).astype({"confidence": np.float32}), folder / "clusters.csv")
    embedding = embedding_table(placed)  # which reset_index might copy
    embedding.insert(0, "sample", embedding.index.to_numpy())
    if parquet:
        embedding.to_parquet(
            folder / "embedding.parquet", index=False, use_dictionary=False, compression=None
        )
    else:
        write_csv(embedding, folder / "embedding.csv")


def write_result(found: Result, folder: Path, *, parquet: bool) -> None:
    """Write every file of a clustering run."""
    from viewfuse.report.document import report  # predictions need no plotly

    found.model.save(folder / _MODEL_FILE)
    write_assignment(found.assignment, folder, parquet=parquet)
    tables = {"levels": found.levels.reset_index(), "markers": found.markers}
    if found.fact_tables:
        joined = pd.concat(found.fact_tables, names=["column"])
        tables["metadata_by_cluster"] = joined.add_prefix("cluster_").reset_index()
    if found.survival:
        tables["survival_by_cluster"] = found.survival.table.join(
            found.overview.filter(["name"])
        ).reset_index()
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
    return json.dumps(found.run, indent=2, ensure_ascii=False) + "\n"
