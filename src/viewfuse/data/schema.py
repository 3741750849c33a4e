"""What a model remembers of its training views, and how new data is matched to that."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from viewfuse.data.checks import Matrix
from viewfuse.data.core import Views, default_name
from viewfuse.data.encoders import RECIPES, Encoder
from viewfuse.data.ids import keys, loose_keys, respelt
from viewfuse.data.limits import MAX_FEATURES, MAX_VIEWS, require_memory
from viewfuse.data.raw import raw_columns
from viewfuse.data.use import left_out_notices
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError


@dataclass(frozen=True)
class Schema:
    """The names, widths and column names of the training views. It holds no sample's ID or row."""

    names: list[str]
    widths: list[int]
    features: list[list[str] | None]  # None for a view whose columns had no names
    encoders: dict[str, Encoder] = field(
        default_factory=dict
    )  # of the views made of categories, dates or text

    @classmethod
    def of(cls, views: Views) -> "Schema":
        """Return the schema of ``views``."""
        if not views.matrices:
            raise InputError("There is nothing to train on: no numbers, and no category or word that recurs.")
        given = views.given_feature_names
        return cls(
            views.names,
            [int(matrix.shape[1]) for matrix in views.matrices.values()],
            [given[name].tolist() if name in given else None for name in views.names],
            dict(views.encoders),
        )

    @property
    def recipes(self) -> dict[str, str]:
        """The preparation that each encoded view calls for, by its name."""
        return {name: RECIPES[encoder.kind] for name, encoder in self.encoders.items()}

    @property
    def shares(self) -> dict[str, float]:
        """How much each encoded view counts, beside 1 for a view of numbers, unless the user says."""
        return {name: encoder.share for name, encoder in self.encoders.items()}

    @cached_property
    def numeric_columns(self) -> set[str]:
        """The names of the columns of numbers that the model was trained on."""
        return {
            name for view, names in self._feature_names.items() if view not in self.encoders for name in names
        }

    @cached_property
    def encoded_columns(self) -> set[str]:
        """The names of its columns of categories, dates and text."""
        return {name for encoder in self.encoders.values() for name in encoder.terms}

    def to_json(self) -> dict[str, Any]:
        """Return the schema as plain data."""
        encoders = {name: asdict(encoder) for name, encoder in self.encoders.items()}
        return {"names": self.names, "widths": self.widths, "features": self.features, "encoders": encoders}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Schema":
        """Rebuild a schema from ``to_json``, refusing one that is inconsistent or past the limits."""
        encoders = {name: Encoder.from_json(it) for name, it in data.get("encoders", {}).items()}
        schema = cls(list(data["names"]), list(data["widths"]), list(data["features"]), encoders)
        if not (
            0 < len(set(schema.names)) == len(schema.widths) == len(schema.features) <= MAX_VIEWS
            and all(isinstance(name, str) for name in schema.names)
            and all(isinstance(width, int) and 0 < width <= MAX_FEATURES for width in schema.widths)
            and all(
                names is None or (len(names) == width and all(isinstance(name, str) for name in names))
                for names, width in zip(schema.features, schema.widths, strict=True)
            )
            and all(
                name in schema.names and encoder.features == schema.features[schema.names.index(name)]
                for name, encoder in encoders.items()
            )
        ):
            raise InputError("The description of the model's views is damaged.")
        return schema

    def match(self, views: Views) -> Views:
        """Return ``views`` as the training views, with the training columns, in the training order.

        A view is recognised by its name, or else by its column names, or else by its position if it has no
        name, or else by being the only one of its width. A view that is not given is absent for every sample.
        Categories, dates and text are encoded as in training.
        """
        is_encoded = views.encoders == self.encoders
        outdated = [] if is_encoded else left_out_notices(views.others, views.encoders)
        notices = [notice for notice in views.notices if notice not in outdated]
        numeric = views._only([name for name in views.names if name not in views.encoders])
        pairs = self._numeric._pair(numeric, notices, self.encoded_columns)
        partners = {self._numeric.names[position]: name for position, name in pairs.items()}
        matrices: dict[str, Matrix] = {}
        present = np.zeros((len(views), len(self.names)), dtype=bool)
        for position, (name, width) in enumerate(zip(self.names, self.widths, strict=True)):
            if name in partners:
                matrices[name] = self._columns(position, views, partners[name], notices)
                present[:, position] = views.present[:, views.names.index(partners[name])]
            elif name in self.encoders and views.encoders.get(name) == self.encoders[name]:
                matrices[name], present[:, position] = (
                    views.matrices[name],
                    views.present[:, views.names.index(name)],
                )
            elif name in self.encoders and (
                columns := raw_columns(name, self.encoders, numeric, partners, notices)
            ):
                matrices[name], present[:, position], notes = self.encoders[name].transform(
                    columns, len(views)
                )
                notices += notes
            else:
                matrices[name] = sparse.csr_array((len(views), width), dtype=np.float32)
                notices.append(f"The model's view {quote(name)} was not given.")
        matched = views._replace(
            matrices=matrices,
            present=present & ~views.empty[:, None],
            given_feature_names=self._feature_names,
            encoders=self.encoders,
            notices=notices,
        )
        matched.require_a_view_each(strict=True)
        return matched

    @cached_property
    def _numeric(self) -> "Schema":
        """The schema of the views that came as numbers."""
        kept = [at for at, name in enumerate(self.names) if name not in self.encoders]
        return Schema(*([part[at] for at in kept] for part in (self.names, self.widths, self.features)))  # type: ignore[arg-type]

    @cached_property
    def _feature_names(self) -> dict[str, np.ndarray]:
        pairs = zip(self.names, self.features, strict=True)
        return {name: np.array(features, dtype=object) for name, features in pairs if features is not None}

    def _pair(self, views: Views, notices: list[str], encoded: Collection[str]) -> dict[int, str]:
        """Return, for the position of each training view that is given, its name in ``views``."""
        unnamed = views.names == [default_name(position) for position in range(len(views.names))]
        if unnamed and not views.given_feature_names and len(views.names) == len(self.names):
            return dict(enumerate(views.names))
        partners = (
            {} if unnamed else {at: name for at, name in enumerate(self.names) if name in views.matrices}
        )

        def open_pairs() -> list[tuple[int, str]]:
            spare = [name for name in views.names if name not in partners.values()]
            return [(at, name) for at in range(len(self.names)) if at not in partners for name in spare]

        likeness = {(at, name): self._likeness(at, views, name) for at, name in open_pairs()}
        for level in sorted({value for value in likeness.values() if value}, reverse=True):
            partners |= _unrivalled([pair for pair in open_pairs() if likeness[pair] == level])
        if unnamed and len(views.names) == len(self.names):
            partners |= {at: name for at, name in open_pairs() if name == views.names[at]}
        fitting = [
            (at, name)
            for at, name in open_pairs()
            if likeness[at, name] is None and views.matrices[name].shape[1] == self.widths[at]
        ]
        for at, name in _unrivalled(fitting).items():
            partners[at] = name
            notices.append(f"Took {quote(name)} as the model's view {quote(self.names[at])}, by its width.")

        spare = [name for name in views.names if name not in partners.values()]
        spare = [
            name for name in spare if not set(views.given_feature_names.get(name, [None])) <= set(encoded)
        ]
        if spare and len(partners) < len(self.names):
            wanted = [
                f"{quote(name)} ({count(self.widths[at], 'column')})"
                for at, name in enumerate(self.names)
                if at not in partners
            ]
            raise InputError(
                f"Cannot tell which of the model's views {quote(spare[0])} is, by its name or its "
                f"{count(views.matrices[spare[0]].shape[1], 'column')}. The model expects "
                f"{', '.join(wanted)}. Give it such a name (NAME=FILE, or a dict's key), or leave it out."
            )
        if spare:
            notices.append(f"Left out {some(spare)}: the model was not trained on such a view.")
        return partners

    def _likeness(self, position: int, views: Views, name: str) -> float | None:
        """Return how well column names agree: 0 if most of the model's are lacking, None without names."""
        ours, theirs = self._feature_names.get(self.names[position]), views.given_feature_names.get(name)
        if ours is None or theirs is None:
            return None
        if np.array_equal(ours, theirs):
            return 1.0
        shared = pc.is_in(loose_keys(keys(ours)), loose_keys(keys(theirs))).true_count
        return 0.0 if 2 * shared < len(ours) else shared / max(len(ours), len(theirs))

    def _columns(self, position: int, views: Views, name: str, notices: list[str]) -> Matrix:
        matrix, width = views.matrices[name], self.widths[position]
        ours, theirs = self._feature_names.get(self.names[position]), views.given_feature_names.get(name)
        if ours is None or theirs is None:
            if matrix.shape[1] != width:
                raise InputError(
                    f"View {quote(name)} has {count(matrix.shape[1], 'feature')}, but the model's view "
                    f"{quote(self.names[position])} has {width:,}. Give the columns that it was trained on."
                )
            return matrix
        if np.array_equal(ours, theirs):
            return matrix
        # The column rules may have set aside a column of numbers that this model was trained on.
        others = views.others.get(name, pd.DataFrame()).select_dtypes("number")
        if (wanted := others.columns.isin(ours)).any():
            matrix, theirs = (
                _beside(matrix, others.loc[:, wanted].to_numpy(float)),
                np.append(theirs, others.columns[wanted]),
            )
        written, notes = respelt(keys(theirs), keys(ours), f"View {quote(name)}")
        places = {key: place for place, key in enumerate(_numbered(written))}
        columns = np.array([places.get(key, -1) for key in _numbered(keys(ours))])
        notices += notes
        if extra := [it for it in np.delete(theirs, columns[columns >= 0]) if it not in self.encoded_columns]:
            notices.append(
                f"View {quote(name)}: left out columns that the model was not trained on: {some(extra)}."
            )
        if len(lacking := ours[columns < 0]):
            share = f"{len(lacking):,} of the model's {count(width, 'column')}"
            problem = f"View {quote(name)} lacks {share}: {some(lacking)}."
            if 2 * len(lacking) > width:
                raise InputError(f"{problem} Give the columns that it was trained on, or leave the view out.")
            require_memory(12 * len(views) * len(lacking), f"Filling the columns that {quote(name)} lacks")
            notices.append(f"{problem} They are taken as missing cells.")
            gaps = np.full((len(views), 1), np.nan, dtype=np.float32)
            matrix, columns[columns < 0] = _beside(matrix, gaps), matrix.shape[1]
        picked = matrix[:, columns]
        return picked if isinstance(picked, np.ndarray) else picked.sorted_indices()


def _beside(matrix: Matrix, columns: np.ndarray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return np.hstack([matrix, columns])
    return sparse.hstack([matrix, sparse.csr_array(columns)], format="csr")


def _unrivalled(pairs: list[tuple[int, str]]) -> dict[int, str]:
    """Return the pairs of which neither member is in another pair."""
    uses = Counter(member for pair in pairs for member in pair)
    return {position: name for position, name in pairs if uses[position] == uses[name] == 1}


def _numbered(names: Iterable[str]) -> Iterable[tuple[str, int]]:
    """Tell repeated names apart by the order in which they come."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name, seen[name]
