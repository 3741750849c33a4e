"""What is known of the samples beside their measurements: the columns that a job's options name."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data import Views
from viewfuse.data.batch import batch_of
from viewfuse.data.ids import as_text
from viewfuse.data.kinds import cells_of, kind_of
from viewfuse.data.labels import align_labels
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError, option, unknown
from viewfuse.explain.follow_up import FollowUp
from viewfuse.explain.names import Naming
from viewfuse.io import read_metadata
from viewfuse.io.annotations import read_cells
from viewfuse.io.labelling import label_source

# More values than this, if they seldom recur, are IDs or numbers and not one example of each class.
_MOST_EXAMPLES = 30


class Facts:
    """Looks up the columns that ``batch``, ``names`` and ``survival`` name, by row of the views.

    A name is sought in the metadata, then among the columns that came with the views (``obs``, or those that
    the reader left out), then among the features. Failing those, it is a FILE or FILE:COLUMN.

    Attributes
    ----------
    named : dict of str to Series
        The columns that have been looked up.
    sources : list of Path
        The files that have been read.
    notices : list of str
    """

    def __init__(self, views: Views, metadata: pd.DataFrame | str | PathLike[str] | None = None) -> None:
        self.views = views
        self.named: dict[str, pd.Series] = {}
        self.sources: list[Path] = []
        self.notices: list[str] = []
        self._given = pd.DataFrame() if metadata is None else self._table(metadata)
        self._own = pd.DataFrame() if views.metadata is None else views.metadata.rename(columns=str)

    def shown(self) -> pd.DataFrame:
        """Return the facts for the report. Of the views' own, free text and dates stay private."""
        unused = self._own.drop(columns=self.views.used, errors="ignore")
        others = {name: column for name, column in unused.items() if not _is_identifying(column)} | self.named
        columns = [self.named.get(name, column).rename(name) for name, column in self._given.items()]
        columns += [column.rename(name) for name, column in others.items() if name not in self._given]
        return pd.concat(columns, axis=1) if columns else pd.DataFrame()

    def possible_batches(self) -> set[str]:
        """Return the columns that have no role yet."""
        return {*self._given, *self._own} - {*self.named, *self.views.used}

    def measurements(self) -> Views:
        """Return the views without the columns that were looked up, so that none shapes the clusters."""
        views = copy.copy(self.views.without(self.named))
        views.matrices, views.given_feature_names = dict(views.matrices), dict(views.given_feature_names)
        for view in [view for view in views.given_feature_names if view not in views.encoders]:
            features = pd.Index(views.given_feature_names[view])
            if (taken := features.isin(list(self.named))).any():
                views.matrices[view] = views.matrices[view][:, np.flatnonzero(~taken)]
                views.given_feature_names[view] = features[~taken].to_numpy()
                self.notices.append(f"View {quote(view)}: {some(features[taken])} will not be trained on.")
            if len(shared := features[~taken].intersection(self._given.columns)):
                self.notices.append(
                    f"View {quote(view)} holds {some(shared)} of the metadata, and is trained on."
                )
        filled = [view for view, matrix in views.matrices.items() if matrix.shape[1]]
        return views if filled == views.names else views.select(filled)

    def batch(self, batch: Any) -> pd.Categorical | None:
        """Return each sample's batch."""
        column = self._column(batch, "batch")
        self.named[str(column.name)] = pd.Series(_categories(column))
        return batch_of(self.named[str(column.name)].array, self.views)

    def naming(self, names: Any) -> Naming:
        """Return names by cluster number, or else the known classes to take them from."""
        table = self._name_table(names)
        if table is not None:
            return _by_cluster(table.iloc[:, 0], table.iloc[:, 1])
        if isinstance(names, pd.Series) and names.index.name == "cluster":
            names = names.to_dict()
        if isinstance(names, Mapping) and len(names) < len(self.views) and all(map(_is_number, names)):
            return _by_cluster(pd.Series(list(names)), pd.Series(list(names.values())))
        if isinstance(names, list | tuple) and len(names) != len(self.views):
            return _by_cluster(pd.Series(range(len(names))), pd.Series(names))
        column = self._column(names, "names")
        if not 0 < column.nunique() <= max(_MOST_EXAMPLES, column.count() / 2):
            raise InputError(
                f"{quote(column.name)} has {column.nunique():,} values for {column.count():,} samples, "
                "so it holds no classes to name the clusters by."
            )
        return _categories(column)

    def follow_up(self, survival: str | Sequence[Any]) -> FollowUp:
        """Return each sample's time and event."""
        parts = [part.strip() for part in survival.split(",")] if isinstance(survival, str) else survival
        if not isinstance(parts, list | tuple) or len(parts) not in (2, 3):
            raise InputError(f"Survival takes two columns, as in {option('survival', 'TIME,EVENT')}.")
        roles = ("time", "event") if len(parts) == 2 else ("time", "second time", "event")
        *times, event = (
            self._column(part, role).set_axis(self.views.sample_ids)
            for part, role in zip(parts, roles, strict=True)
        )
        return FollowUp.read(times, event)

    def _column(self, wanted: Any, role: str) -> pd.Series:
        """Return a column, given by its name or as values, and remember it."""
        if isinstance(wanted, str | PathLike):
            column = self._held(str(wanted))
            column = self._from_file(wanted, role) if column is None else column
        else:
            values = align_labels(wanted, self.views, f"the {role}")[0]
            column = pd.Series(values, name=str(getattr(wanted, "name", None) or role)).infer_objects()
        self.named[str(column.name)] = column
        return column

    def _held(self, name: str) -> pd.Series | None:
        for table in (self._given, self._own):
            if name in table:
                return table[[name]].iloc[:, 0]
        for (view, matrix), present in zip(self.views.matrices.items(), self.views.present.T, strict=True):
            if (is_it := self.views.given_feature_names.get(view, np.array([], object)) == name).any():
                column = matrix[:, [is_it.argmax()]]
                values = column if isinstance(column, np.ndarray) else column.toarray()
                return pd.Series(values[:, 0], name=name).where(present)
        return None

    def _from_file(self, wanted: str | PathLike[str], role: str) -> pd.Series:
        path, name = label_source(wanted)
        if path is None:
            if not (offered := [*self._given, *self._own]):
                raise InputError(
                    f"There is no column {quote(name)} for the {role}. Give the table that holds it with "
                    f"{option('metadata')}, or write FILE:{name}."
                )
            raise unknown(f"column for the {role} named", name, dict.fromkeys(offered))
        table = self._table(path)
        if name is None and table.shape[1] != 1:
            raise InputError(
                f"{path} has {count(table.shape[1], 'column')} that could hold the {role}: "
                f"{some(table.columns, 20)}. Name one, as {path}:COLUMN."
            )
        if name is not None and name not in table:
            raise unknown(f"column in {path} named", name, table.columns)
        return (table if name is None else table[[name]]).iloc[:, 0]

    def _table(self, source: pd.DataFrame | str | PathLike[str]) -> pd.DataFrame:
        if not isinstance(source, pd.DataFrame | str | PathLike):
            raise InputError(f"The metadata must be a DataFrame or a file, not {type(source).__name__}.")
        if not isinstance(source, pd.DataFrame):
            self.sources.append(Path(source).expanduser())
        table = read_metadata(source, self.views.sample_ids, self.views.id_pattern)
        return table.reset_index(drop=True).rename(columns=str)

    def _name_table(self, names: Any) -> pd.DataFrame | None:
        """Return the columns ``cluster`` and ``name``, if ``names`` is a table that has them."""
        if isinstance(names, str | PathLike) and self._held(str(names)) is None:
            path, column = label_source(names)
            if path is None or column is not None:
                return None
            cells = read_cells(path)
            self.sources.append(path)
            if len(cells) < len(self.views) and cells.shape[1] == 2 and all(map(_is_number, cells[1:, 0])):
                cells = cells if _is_number(cells[0, 0]) else cells[1:]  # with any header, or none
                return None if set(cells[:, 0]) <= set(self.views.sample_ids) - {"0"} else pd.DataFrame(cells)
            names = pd.DataFrame(cells[1:], columns=cells[0])
        if isinstance(names, pd.DataFrame):
            names = names.rename(columns=lambda title: str(title).lower())
            if {"cluster", "name"} <= set(names) and "sample" not in names:
                return names[["cluster", "name"]]
        return None


def names_or_labels(names: Any, labels: Any, views: Views) -> Any:
    """Return ``names``, or the labels if it names their column, which the reader has taken out."""
    is_theirs = isinstance(names, str) and isinstance(labels, str) and names == labels
    return pd.Series(views.labels, views.sample_ids, name=label_source(names)[1]) if is_theirs else names


def files_named(*options: str | PathLike[str] | None) -> list[Path]:
    """Return the files among options that are a FILE, a FILE:COLUMN or a COLUMN."""
    return [path for path, _ in map(label_source, options) if path]


def _is_identifying(column: pd.Series) -> bool:
    """Say whether a column holds dates, text, or words that seldom recur, such as names."""
    if kind_of(column) != "category":
        return True
    return column.dtype.kind not in "biuf" and 2 * len(cells_of(column)[1]) > column.count()


def _is_number(cluster: object) -> bool:
    return as_text([cluster])[0].isdecimal()


def _by_cluster(clusters: pd.Series, names: pd.Series) -> dict[int, str]:
    if wrong := [cluster for cluster in clusters if not _is_number(cluster)]:
        raise InputError(f"The table of names has {quote(wrong[0])} where a cluster's number belongs.")
    numbers = pd.Index(as_text(clusters).astype(int))
    if not numbers.is_unique:
        raise InputError(f"Cluster {numbers[numbers.duplicated()][0]} is named twice. Keep one of its names.")
    pairs = zip(numbers.tolist(), as_text(names.fillna("")), strict=True)
    return {number: name for number, name in pairs if name}


def _categories(column: pd.Series) -> pd.Categorical:
    """Return a column as categories of text, in which 1.0 is "1"."""
    codes, values = pd.factorize(column)
    return pd.Categorical(np.array([*as_text(values), None], object)[codes])
