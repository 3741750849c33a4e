"""Putting a result where scanpy and muon look for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.data.ids import as_text
from viewfuse.data.labels import match_rows
from viewfuse.errors import InputError
from viewfuse.report.files import run_json

if TYPE_CHECKING:
    from viewfuse.result import Result


def annotate(data: Any, result: Result, key_added: str = "viewfuse") -> None:
    """Add a result to a MuData or AnnData, in place. Samples are matched by ID.

    With the default key it sets ``obs["viewfuse"]`` (the cluster, as a category),
    ``obs["viewfuse_confidence"]``, ``obsm["X_viewfuse"]`` (the embedding) and ``uns["viewfuse"]`` (markers,
    views, verdict, and ``run.json`` as text). Samples that were not clustered get NaN.
    """
    if not hasattr(data, "obs_names"):
        raise InputError(
            f"annotate takes a MuData or an AnnData and then the result, not {type(data).__name__}."
        )
    rows, _ = match_rows(result.sample_ids, as_text(data.obs_names), "the result")
    found = result.assignment
    labels = np.where(rows >= 0, found.labels[rows], -1)
    embedding = found.embedding[rows]
    embedding[labels < 0] = np.nan
    data.obs[key_added] = pd.Categorical.from_codes(labels, [str(i) for i in range(result.n_clusters)])
    data.obs[f"{key_added}_confidence"] = np.where(labels >= 0, found.confidence[rows], np.nan)
    data.obsm[f"X_{key_added}"] = embedding
    # Names go in table cells and in JSON, because as keys they would become paths in the HDF5 file.
    data.uns[key_added] = {
        "n_clusters": result.n_clusters,
        "structure": result.structure,
        "markers": result.markers.astype({"view": "category", "feature": "category"}),
        "views": result.views.copy(),
        "run": run_json(result),
    }
