"""Known classes, lined up with the samples. They serve only to score a finished result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.errors import InputError
from viewfuse.views.frames import index_ids
from viewfuse.views.ids import as_text, check_overlap, keys, require_unique
from viewfuse.views.wording import count

if TYPE_CHECKING:
    from viewfuse.views.core import Views


def as_labels(labels: Any, n_samples: int, source: str = "the labels") -> np.ndarray:
    """Return one label per sample as an object array, with None for the unlabelled."""
    values = np.array(labels, dtype=object)
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    if values.shape != (n_samples,):
        found = count(len(values), "label") if values.ndim == 1 else f"labels of shape {values.shape}"
        raise InputError(
            f"Found {found} in {source}, for {count(n_samples, 'sample')}. "
            "Give one label for each sample, or sample IDs with the labels."
        )
    values[pd.isna(values)] = None
    return values


def align_labels(labels: Any, views: "Views", source: str) -> tuple[np.ndarray, list[str]]:
    """Return ``labels`` in the order of the samples, and notices."""
    if isinstance(labels, Mapping):
        labels = pd.Series(labels)
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if not isinstance(labels, pd.Series):
        return as_labels(labels, len(views), source), []
    rows, notices = match_rows(labels.index, views, source)
    aligned = as_labels(labels, len(labels), source)[rows]
    aligned[rows < 0] = None
    if n_unlabelled := int(pd.isna(aligned).sum()):
        notices.append(f"No label for {count(n_unlabelled, 'sample')}: clustered, but not scored.")
    return aligned, notices


def match_rows(index: pd.Index, views: "Views", source: str) -> tuple[np.ndarray, list[str]]:
    """Return each sample's position in ``index``, or -1, and notices. Without IDs, rows match by position."""
    ids = index_ids(index)
    if ids is not None and views.has_sample_ids:
        return match_ids(ids, views.sample_ids, source)
    if len(index) != len(views):
        raise InputError(
            f"Found {count(len(index), 'row')} in {source}, for {count(len(views), 'sample')}. They are matched "
            "by position unless both have sample IDs, so the numbers must agree."
        )
    one_sided = ids is not None or views.has_sample_ids
    notices = [f"Matched {source} to the samples by position, since only one of the two has sample IDs."]
    return np.arange(len(views)), notices if one_sided else []


def match_ids(ids: Any, sample_ids: Any, source: str) -> tuple[np.ndarray, list[str]]:
    """Return each sample's position among ``ids``, or -1, and notices."""
    theirs, ours = keys(as_text(ids)), keys(as_text(sample_ids))
    require_unique(theirs, source)
    return theirs.get_indexer(ours), check_overlap(ours, theirs, "the data", source)
