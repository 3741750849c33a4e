"""Facts about the samples, gathered from the tables that state them."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from viewfuse.data.axes import Names
from viewfuse.data.ids import as_text


def at_rows(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Return a frame's rows at these positions, with gaps for -1, under a default index."""
    return frame.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def upright(frame: pd.DataFrame, sample_ids: np.ndarray, pattern: re.Pattern[str] | None) -> pd.DataFrame:
    """Return a frame of facts with the samples in its rows."""
    down, across = (Names(sample_ids).n_shared(Names(as_text(side), pattern)) for side in frame.axes)
    return (
        frame.T.infer_objects() if across > down and not isinstance(frame.columns, pd.RangeIndex) else frame
    )


def merged(frames: Iterable[tuple[str, pd.DataFrame]]) -> pd.DataFrame | None:
    """Return the columns of frames whose rows are in step, or None if there are none.

    Columns of one name fill each other's gaps. Where they disagree, the later is called ``table:column``.
    """
    columns: dict[str, pd.Series] = {}
    for table, frame in frames:
        for name, column in frame.items():
            if (first := columns.setdefault(str(name), column)) is column or first.equals(column):
                continue
            ours, theirs, both = first.astype(object), column.astype(object), first.notna() & column.notna()
            if ours[both].astype(str).equals(theirs[both].astype(str)):
                columns[str(name)] = ours.where(first.notna(), theirs).infer_objects()
            else:
                columns[f"{table}:{name}"] = column
    return pd.DataFrame(columns) if columns else None


def obs_column(name: str, shared: pd.DataFrame, modalities: Mapping[str, pd.DataFrame]) -> pd.Series | None:
    """Return a column of a MuData's own ``obs``, or else as much of it as its modalities have."""
    if name in shared:
        return shared[name].astype(object)
    parts = [
        obs[column].astype(object).dropna()
        for modality, obs in modalities.items()
        if (column := name.removeprefix(f"{modality}:")) in obs
    ]
    if not parts:
        return None
    together = pd.concat(parts)
    return together[~together.index.duplicated()]


def with_shared(obs: pd.DataFrame, shared: pd.DataFrame, modality: str) -> pd.DataFrame:
    """Return what a MuData says about the samples of one modality, less its copies of the modalities' own."""
    if shared is obs or not shared.index.is_unique:
        return obs
    own = shared.drop(
        columns=[name for name in shared if str(name).partition(":")[2] in obs], errors="ignore"
    )
    frames = [
        (modality, at_rows(own, own.index.get_indexer(obs.index))),
        (modality, obs.reset_index(drop=True)),
    ]
    return obs if (facts := merged(frames)) is None else facts
