"""Putting a result where scanpy and muon look for it."""

from __future__ import annotations

import re
import warnings
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.data.ids import as_text, row_numbers, shortened
from viewfuse.data.labels import match_rows
from viewfuse.errors import InputError
from viewfuse.model.assignment import Assignment
from viewfuse.report.files import level_table, run_json
from viewfuse.report.neighbor_graph import N_NEIGHBORS, neighbor_graph

if TYPE_CHECKING:
    from viewfuse.result import Result


def annotate(
    data: Any,
    result: Result | Assignment,
    key_added: str = "viewfuse",
    *,
    graph: bool = True,
    id_pattern: Any = None,
) -> None:
    """Add what `cluster` or a model's ``assign`` returned to a MuData or AnnData, in place.

    Samples are matched by ID, or by its part that matches ``id_pattern``, and those that were not clustered
    get NaN. With the default key it sets:

    - ``obs["viewfuse"]``, the cluster as a category; ``viewfuse_confidence``; ``viewfuse_flag``;
      ``viewfuse_name``, if the clusters have names; and a column for each level, such as ``viewfuse_k4``
    - ``obsm["X_viewfuse"]``, the embedding
    - ``obsp["viewfuse_connectivities"]`` and ``obsp["viewfuse_distances"]``, unless ``graph`` is False. Pass
      ``neighbors_key="viewfuse"`` to scanpy's tools. If ``data`` has no graph of its own, they need no key
    - ``uns["viewfuse"]``: the graph's description and, of a `Result`, the markers, the views, the verdict and
      ``run.json`` as text
    """
    placed = getattr(result, "assignment", result)
    if not hasattr(data, "obs_names") or not isinstance(placed, Assignment):
        raise InputError(
            "annotate takes a MuData or an AnnData, and then what cluster or assign returned, not "
            f"{type(data).__name__} and {type(result).__name__}."
        )
    ids = placed.sample_ids
    names = shortened(as_text(data.obs_names), re.compile(id_pattern) if id_pattern else None)
    rows, _ = match_rows(row_numbers(ids) or ids, names, "the result")
    known = (rows >= 0) & (placed.labels[rows] >= 0)

    def numbered(labels: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(np.where(known, labels[rows], -1), as_text(range(labels.max() + 1)))

    columns = {
        "": numbered(placed.labels),
        "_confidence": np.where(known, placed.confidence[rows], np.nan),
        "_flag": pd.Series(placed.flags[rows]).where(rows >= 0).astype("category").array,
        **{f"_{name}": numbered(level.to_numpy()) for name, level in level_table(placed).items()},
    }
    if placed.names is not None:
        columns["_name"] = pd.Series(placed.names[rows]).where(known).astype("category").array
    for stale in data.uns.get(key_added, {}).get("columns", ()):  # the levels and names of an earlier result
        data.obs.drop(columns=stale, errors="ignore", inplace=True)
    for suffix, column in columns.items():
        data.obs[key_added + suffix] = column
    data.obsm[f"X_{key_added}"] = np.where(known[:, None], placed.embedding[rows], np.nan)
    data.uns[key_added] = {"columns": [key_added + suffix for suffix in columns]}
    if not isinstance(result, Assignment):
        data.uns[key_added] |= _findings(result)
    if graph:
        _add_graph(data, known, key_added)


def opened(path: Path) -> Any:
    """Return the whole of an .h5ad or .h5mu file."""
    if path.suffix.lower() == ".h5mu":
        return import_module("mudata").read_h5mu(path)
    return import_module("anndata").read_h5ad(path)


def write_annotated(source: Path, result: Result | Assignment, path: Path, id_pattern: Any = None) -> None:
    """Write a copy of an .h5ad or .h5mu file to which `annotate` has been applied."""
    with warnings.catch_warnings(action="ignore"):  # on repeated gene names, and on the libraries' own future
        annotate(data := opened(source), result, id_pattern=id_pattern)
        data.write(path)


def _findings(result: Result) -> dict[str, Any]:
    # Names go in table cells and in JSON, because as keys they would become paths in the HDF5 file.
    return {
        "n_clusters": result.n_clusters,
        "structure": result.structure,
        "markers": result.markers.astype(
            dict.fromkeys(result.markers.select_dtypes(exclude="number"), "category")
        ),
        "views": result.views.copy(),
        "run": run_json(result),
    }


def _add_graph(data: Any, known: np.ndarray, key: str) -> None:
    embedding = f"X_{key}"
    if not known.all():  # UMAP lays out the graph's components by their means, and refuses NaN
        data.obsm[f"{embedding}_filled"] = np.nan_to_num(data.obsm[embedding])
        embedding = f"{embedding}_filled"
    distances, connectivities = neighbor_graph(data.obsm[embedding], known)
    params = {"n_neighbors": N_NEIGHBORS, "method": "umap", "metric": "euclidean", "use_rep": embedding}
    places = {key: f"{key}_"}
    has_default = "neighbors" in data.uns or {"connectivities", "distances"} & set(data.obsp)
    if not has_default or data.uns.get("neighbors", {}).get("copy_of") == key:
        data.uns["neighbors"], places["neighbors"] = {"copy_of": key}, ""
    for entry, prefix in places.items():
        data.obsp[f"{prefix}distances"], data.obsp[f"{prefix}connectivities"] = distances, connectivities
        keys = {f"{part}_key": prefix + part for part in ("distances", "connectivities")}
        data.uns[entry] |= {**keys, "params": dict(params)}
