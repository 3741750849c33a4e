"""Where each sample was measured."""

from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.core import Views
from viewfuse.data.facts import obs_column
from viewfuse.data.ids import as_text
from viewfuse.data.labels import align_labels
from viewfuse.data.wording import count, some
from viewfuse.errors import InputError, unknown


def batch_of(batch: Any, views: Views, X: Any = None) -> pd.Categorical | None:
    """Return each sample's batch as text, or None if there are no batches.

    Parameters
    ----------
    batch : array of shape (n_samples,), Series by ID, column name or None
        A column is one of ``views.metadata``, or of ``obs`` if the views were made from an ``X`` that has it.
    """
    if batch is None:
        return None
    if isinstance(batch, str):
        batch = _column(batch, views, X)
    if not isinstance(batch, pd.Categorical) or len(batch) != len(views):
        batch = pd.Categorical(align_labels(batch, views, "the batches")[0])
    if len(lacking := np.flatnonzero((batch.codes < 0) & ~views.empty)):
        raise InputError(
            f"There is no batch for {count(len(lacking), 'sample')}: {some(views.sample_ids[lacking])}. "
            "Give every sample one, or leave those samples out."
        )
    batch = batch.remove_unused_categories()
    names, numbers = np.unique(as_text(batch.categories), return_inverse=True)
    return pd.Categorical.from_codes(np.append(numbers, -1)[batch.codes], names)


def _column(name: str, views: Views, X: Any) -> Any:
    if hasattr(X, "obs"):
        found = obs_column(name, X.obs, {key: part.obs for key, part in getattr(X, "mod", {}).items()})
        if found is not None:
            return found
    if views.metadata is not None and name in views.metadata:
        return views.metadata[name].to_numpy(object)
    offered = [*getattr(X, "obs", ()), *(() if views.metadata is None else views.metadata)]
    raise unknown("batch column", name, map(str, offered))
