"""The ``Views`` container."""

import copy
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.checks import Matrix, as_matrix, find_gaps
from viewfuse.data.encoders import Encoder, fit_encoders
from viewfuse.data.ids import as_text, keys, require_unique
from viewfuse.data.labels import align_labels, as_labels
from viewfuse.data.limits import MAX_VIEWS
from viewfuse.data.use import chosen, left_out_notices
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError, option, unknown


def default_name(position: int) -> str:
    """Return the name of a view that was given none."""
    return f"view{position}"


class Views:
    """Named matrices about the same samples, row for row. Their content is checked here, once.

    Parameters
    ----------
    matrices : mapping of str to array or sparse matrix of shape (n_samples, n_features)
        Kept as they are: arrays are not copied, memory maps stay on disk, sparse stays sparse.
        A row that is all NaN is a missing view, and any other NaN is a missing cell.
    sample_ids : sequence of shape (n_samples,), optional
        Unique. By default the row numbers, from 0.
    feature_names : mapping of str to sequence of shape (n_features,), optional
        By default ``x0``, ``x1`` and so on.
    present : bool array of shape (n_samples, n_views), optional
        False where a sample lacks a view. That row of the matrix is a placeholder, never data.
    labels : sequence of shape (n_samples,), optional
        Known classes, used only for scoring. None or NaN means unlabelled.
    metadata : DataFrame of shape (n_samples, n_columns), optional
        Facts about the samples, row for row: every column of the input that is not a measurement.
    others : mapping of str to DataFrame of shape (n_samples, n_columns), optional
        By table, the categories, dates and text that `using` or a model may encode.
    empty : bool array of shape (n_samples,), optional
        True for samples known to hold nothing, such as empty droplets. Only they may lack every view.
    notices : iterable of str
        What the user should know about how the data was read.
    sources : iterable of Path
        The files that it came from.

    Attributes
    ----------
    has_sample_ids : bool
        False if ``sample_ids`` are only row numbers.
    numbered : bool
        True if those row numbers came with the data, as a DataFrame's default index does.
    given_feature_names : dict of str to array of shape (n_features,)
        ``feature_names`` of only those views that came with names.
    encoders : dict of str to Encoder
        What made each of the views that are encoded from ``others``.
    id_pattern : re.Pattern or None
        The part of the files' IDs that ``sample_ids`` are. It applies to labels and metadata too.

    Examples
    --------
    >>> views = Views({"rna": np.ones((3, 5)), "protein": np.ones((3, 2))}, sample_ids=["a", "b", "c"])
    >>> views[1:]
    Views(2 samples; rna: 5 features, protein: 2 features)
    """

    def __init__(
        self,
        matrices: Mapping[str, Any],
        *,
        sample_ids: Any = None,
        feature_names: Mapping[str, Any] | None = None,
        present: Any = None,
        labels: Any = None,
        metadata: pd.DataFrame | None = None,
        others: Mapping[str, pd.DataFrame] | None = None,
        empty: Any = None,
        notices: Iterable[str] = (),
        sources: Iterable[Path] = (),
    ) -> None:
        self.others = dict(others or {})
        self.encoders: dict[str, Encoder] = {}
        self.id_pattern: re.Pattern[str] | None = None
        if len(matrices) > MAX_VIEWS or not (matrices or self.others):
            raise InputError(f"There are {len(matrices):,} views. Give from 1 to {MAX_VIEWS:,}.")
        self.matrices: dict[str, Matrix] = {
            str(name): as_matrix(values, f"View {quote(name)}") for name, values in matrices.items()
        }
        n_samples = require_equal_rows(
            {quote(name): m.shape[0] for name, m in (self.matrices or self.others).items()}
        )
        shape = (n_samples, len(self.matrices))
        self.present = np.ones(shape, dtype=bool) if present is None else np.array(present, dtype=bool)
        _require_shape(self.present, shape, "present")
        self.empty = np.zeros(n_samples, dtype=bool) if empty is None else np.array(empty, dtype=bool)
        _require_shape(self.empty, (n_samples,), "empty")
        self.present[self.empty] = False

        self.numbered = isinstance(sample_ids, range)
        self.has_sample_ids = sample_ids is not None and not self.numbered
        # Row numbers become text only on request: a million strings cost more than all the checks.
        numbers = sample_ids if self.numbered else range(n_samples)
        self._ids = (
            as_text(sample_ids)
            if self.has_sample_ids
            else np.arange(numbers.start, numbers.stop, numbers.step)
        )
        _require_shape(self._ids, (n_samples,), "sample_ids")
        if self.has_sample_ids:
            require_unique(keys(self._ids), "sample_ids")

        self.given_feature_names = {name: as_text(names) for name, names in (feature_names or {}).items()}
        self._require_names(self.given_feature_names)
        for name, names in self.given_feature_names.items():
            _require_shape(names, self.matrices[name].shape[1:], f"feature_names[{quote(name)}]")
        self._default_feature_names: dict[int, np.ndarray] = {}

        self.labels = None if labels is None else as_labels(labels, n_samples)
        self.metadata = None if metadata is None else metadata.reset_index(drop=True)
        if metadata is not None:
            _require_shape(metadata, (n_samples, metadata.shape[1]), "metadata")
        self.notices = list(notices)
        self.sources = list(sources)
        self._check_content()

    @property
    def names(self) -> list[str]:
        """The views' names, in order."""
        return list(self.matrices)

    @property
    def sample_ids(self) -> np.ndarray:
        """The samples' IDs, as ``str``, of shape (n_samples,)."""
        if self._ids.dtype != object:
            self._ids = self._ids.astype(str).astype(object)
        return self._ids

    @property
    def feature_names(self) -> dict[str, np.ndarray]:
        """Each view's column names, as ``str``, of shape (n_features,)."""
        return {name: self._feature_names_of(name) for name in self.matrices}

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: Any) -> "Views":
        """Return the samples that a slice, an array of positions or a mask picks."""
        if isinstance(rows, str):
            raise TypeError(f"Views are indexed by row. For one view, use .matrices[{rows!r}].")
        if isinstance(rows, tuple) and rows[1:] == (...,):  # as scikit-learn's splitters index
            rows = rows[0]
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            rows = rows if rows.size else rows.astype(np.intp)
        return self._replace(
            matrices={name: matrix[rows] for name, matrix in self.matrices.items()},
            present=self.present[rows],
            labels=None if self.labels is None else self.labels[rows],
            metadata=None if self.metadata is None else self.metadata.iloc[rows].reset_index(drop=True),
            others={name: frame.iloc[rows].reset_index(drop=True) for name, frame in self.others.items()},
            empty=self.empty[rows],
            _ids=self._ids[rows],
        )

    def __repr__(self) -> str:
        widths = ", ".join(f"{name}: {count(m.shape[1], 'feature')}" for name, m in self.matrices.items())
        return f"Views({count(len(self), 'sample')}; {widths})"

    def select(self, names: Sequence[str]) -> "Views":
        """Return the named views, in that order. Every sample stays, even one that has none of them."""
        names = list(dict.fromkeys(names))
        self._require_names(names)
        tables = {self.encoders[name].table if name in self.encoders else name for name in names}
        return self._only(
            names, others={name: frame for name, frame in self.others.items() if name in tables}
        )

    @property
    def used(self) -> list[str]:
        """The columns of categories, dates and text that are trained on."""
        return list(dict.fromkeys(name for encoder in self.encoders.values() for name in encoder.terms))

    def using(self, columns: Collection[str]) -> "Views":
        """Return these views and those that encode the named columns of ``others``, or "all" of them."""
        offered = {name for frame in self.others.values() for name in frame}
        for name in set(columns) - offered - {"all"}:
            if not any(name in features for features in self.given_feature_names.values()):
                raise unknown("column of categories, dates or text", name, sorted(offered))
        encoders: dict[str, Encoder] = {}
        for table, frame in self.others.items():
            picked = frame.loc[:, ~frame.columns.duplicated()][chosen(table, frame, {*columns, *self.used})]
            encoders |= fit_encoders(table, picked, {*self.matrices.keys() - self.encoders.keys(), *encoders})
        return self._with_encoders(encoders)

    def without(self, columns: Collection[str]) -> "Views":
        """Return these views with none of the named categories, dates or text in them."""
        encoders = {name: rest for name, it in self.encoders.items() if (rest := it.without(columns)).terms}
        return self if encoders == self.encoders else self._with_encoders(encoders)

    def with_labels(self, labels: Any, source: str = "the labels") -> "Views":
        """Return these views with known classes attached.

        Parameters
        ----------
        labels : Series, mapping or array of shape (n_samples,)
            A Series or mapping is matched by sample ID, an array by position.
        source : str
            What messages call the labels.
        """
        aligned, notices = align_labels(labels, self, source)
        return self._replace(labels=aligned, notices=[*self.notices, *notices])

    def require_a_view_each(self, *, strict: bool = False) -> None:
        """Refuse samples that have no view at all, since nothing could place them.

        Unless ``strict``, a value in ``others`` will do, because a model may yet encode it.
        """
        if self.matrices and self.present.all():
            return
        lacking = ~self.present.any(axis=1) & ~self.empty
        for frame in () if strict else self.others.values():
            lacking &= frame.isna().all(axis=1).to_numpy()
        if len(empty := np.flatnonzero(lacking)):
            raise InputError(
                f"No view has any value for {'sample' if self.has_sample_ids else 'row'} "
                f"{some(self._ids[empty])}. Remove such samples, or add a view that has them."
            )

    def _replace(self, **changes: Any) -> "Views":
        """Return a shallow copy with some attributes changed, without checking the content again."""
        changed = copy.copy(self)
        vars(changed).update({"notices": list(self.notices), **changes})
        return changed

    def _only(self, names: list[str], **changes: Any) -> "Views":
        return self._replace(
            matrices={name: self.matrices[name] for name in names},
            present=self.present[:, [self.names.index(name) for name in names]],
            given_feature_names={name: f for name, f in self.given_feature_names.items() if name in names},
            encoders={name: encoder for name, encoder in self.encoders.items() if name in names},
            **changes,
        )

    def _with_encoders(self, encoders: dict[str, Encoder]) -> "Views":
        outdated = left_out_notices(self.others, self.encoders)
        notices = [notice for notice in self.notices if notice not in outdated]
        views = self._only([name for name in self.names if name not in self.encoders], notices=notices)
        for name, encoder in encoders.items():
            frame = self.others[encoder.table]
            matrix, present, _ = encoder.transform(dict(reversed(list(frame.items()))), len(self))
            views.matrices[name], views.encoders[name] = matrix, encoder
            views.given_feature_names[name] = np.array(encoder.features, dtype=object)
            views.present = np.column_stack([views.present, present & ~self.empty])
        for name, encoder in encoders.items():
            rest = (matrix for other, matrix in views.matrices.items() if other != name)
            views.encoders[name] = encoder.weighed(views.matrices[name], rest)
        views.notices += left_out_notices(self.others, encoders)
        return views

    def _feature_names_of(self, name: str) -> np.ndarray:
        if name in self.given_feature_names:
            return self.given_feature_names[name]
        width = self.matrices[name].shape[1]
        if width not in self._default_feature_names:
            self._default_feature_names[width] = np.array([f"x{i}" for i in range(width)], dtype=object)
        return self._default_feature_names[width]

    def _require_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.matrices:
                raise unknown("view", name, self.matrices)

    def _check_content(self) -> None:
        for (name, matrix), present in zip(self.matrices.items(), self.present.T, strict=True):
            gaps = find_gaps(matrix, present)
            if gaps.infinite:
                row, column = gaps.infinite
                raise InputError(
                    f"View {quote(name)}: sample {quote(self._ids[row])} has {matrix[row, column]} in column "
                    f"{quote(self._feature_names_of(name)[column])}. "
                    "Replace infinite values with numbers, or leave those cells empty."
                )
            present &= gaps.per_row < matrix.shape[1]
            if n_cells := int(gaps.per_row.sum(where=present, dtype=np.int64)):
                self.notices.append(
                    f"View {quote(name)} has {count(n_cells, 'missing cell')}, filled from the training data."
                )
        self.require_a_view_each()


def require_equal_rows(n_rows: Mapping[str, int]) -> int:
    """Return the number of rows that views matched by position have in common, or refuse them."""
    if len(set(n_rows.values())) > 1:
        raise InputError(
            "Without sample IDs, rows are matched by position, but their numbers differ: "
            f"{', '.join(f'{name} has {n:,}' for name, n in n_rows.items())}. "
            "Give every view sample IDs, or a row for every sample. If a file has its samples in columns, "
            f"name it with {option('transpose')}."
        )
    return next(iter(n_rows.values()))


def _require_shape(array: Any, shape: tuple[int, ...], what: str) -> None:
    if array.shape != shape:
        raise InputError(f"{what} has shape {array.shape}, but the views call for {shape}.")
