"""Telling views, labels and marks of missing views apart among the variables of a MATLAB or NumPy file."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.ids import as_text
from viewfuse.data.table import Table, spread
from viewfuse.data.wording import count, quote, some
from viewfuse.errors import InputError
from viewfuse.io.classes import as_classes, is_named_as_labels
from viewfuse.io.presence import Marks, as_marks, as_row_lists, is_mask
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.vocabulary import BARE_NAME, ID_NAME, means

Matrices = dict[str, Any]  # by the name of the view

_SPLIT = re.compile("train|test|valid", re.IGNORECASE)


def read_variables(file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> Contents:
    """Return the views and labels among ``variables``.

    ``rows_first`` says that the format has a firm custom of samples in rows, as NumPy has and MATLAB has not.
    """
    return _Interpreter(file, variables, request, rows_first).run()


class _Interpreter:
    """Takes variables out of ``self.left`` as their roles become clear."""

    def __init__(self, file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> None:
        self.file, self.variables, self.request, self.rows_first = file, variables, request, rows_first
        self.left = dict(variables)
        self.notices: list[str] = []
        self.names: dict[str, str] = {}  # from a view's name in the file to its name in the result

    def run(self) -> Contents:
        labels = self._take_labels()
        if labels is not None and not self.left:
            return Contents(
                labels=labels, notices=[f"{self.file} holds labels, so it is not used as a view."]
            )
        ids = self._take_ids(None if labels is None else len(labels))
        n_samples = next((len(vector) for vector in (labels, ids) if vector is not None), None)
        matrices, wanted = self._take_views(n_samples)
        if not wanted:
            return Contents()
        if marks := self._take_marks(matrices):
            matrices, present = self._apply(marks, matrices, n_samples)
        else:
            matrices, present = self._orient({name: matrices[name] for name in wanted}, n_samples), {}
        if ids is None:
            ids = self._take_ids(matrices[wanted[0]].shape[0])
        tables = [
            Table(self.names[name], self._source(name), matrices[name], ids, present=present.get(name))
            for name in wanted
        ]
        if present and len(wanted) < len(present):
            rows = np.flatnonzero(np.any([present[name] for name in wanted], axis=0))
            labels, ids = self._keep(rows, tables, labels, ids)
        if unused := [
            name for name, it in self.left.items() if isinstance(it, list) or math.prod(it.shape) > 1
        ]:
            self.notices.append(f"{self.file}: left out the variables {some(unused)}.")
        by_id = labels if labels is None or ids is None else pd.Series(labels, index=ids)
        return Contents([*tables], by_id, self.notices)

    def _source(self, name: str) -> str:
        return str(self.file) if [name] == list(self.variables) else f"{self.file}, variable {quote(name)}"

    def _refusal(self, problem: str, remedy: str) -> InputError:
        listed = [f"{name} ({_describe(value)})" for name, value in list(self.variables.items())[:40]]
        return InputError(f"{self.file} {problem}. It holds: {', '.join(listed) or 'nothing'}. {remedy}")

    def _take_labels(self) -> np.ndarray | None:
        self.request.offer("column", self.left)
        asked = self.request.label_column
        found = {
            name: labels
            for name, value in self.left.items()
            if name == asked or (is_named_as_labels(name) and name not in self.request.views)
            if (labels := as_classes(value)) is not None
        }
        for name in found:
            del self.left[name]
        if asked in self.left:
            raise self._refusal(f"has no labels in {quote(asked)}", "Name a vector of classes with --labels.")
        if asked is not None and asked in self.variables:
            return found[asked]
        if len({pd.factorize(labels)[0].tobytes() for labels in found.values()}) > 1:
            if self.request.label_counts:  # a label file settles it
                return None
            raise self._refusal(f"has different labels in {some(found)}", "Name one with --labels.")
        return next(iter(found.values()), None)

    def _take_ids(self, n_samples: int | None) -> np.ndarray | None:
        """Return the IDs. A bare "names" waits until the samples are counted: features have names too."""
        asked = self.request.id_column
        for name, value in self.left.items():
            is_named = name in asked if asked else _is_called(ID_NAME, name)
            if not is_named or len(self.variables) == 1 or (ids := as_classes(value)) is None:
                continue
            others = [item for it in self.left.values() if it is not value for item in _items(it)]
            if n_samples is not None:
                fits = len(ids) == n_samples
            else:
                sizes = {size for matrix in others if _is_matrix(matrix) for size in matrix.shape}
                fits = len(ids) in sizes and not _is_called(BARE_NAME, name)
            if asked and n_samples is not None and not fits:
                raise self._refusal(
                    f"has {len(ids):,} IDs in {quote(name)} and {n_samples:,} labels",
                    "Name another variable with --id-column.",
                )
            if asked or (fits and len(set(as_text(ids))) > len(ids) / 2):
                del self.left[name]
                return as_text(ids)
        return None

    def _take_views(self, n_samples: int | None) -> tuple[Matrices, list[str]]:
        """Return the file's set of views, and the names of those that the user wants."""
        if len(self.variables) == 1:
            self.left = {name: it[:, None] if _is_vector(it) else it for name, it in self.left.items()}
        cells = {
            name: {f"{name}{number}": item for number, item in enumerate(value, 1)}
            for name, value in self.left.items()
            if isinstance(value, list) and value and all(map(_is_matrix, value)) and not as_row_lists(value)
        }
        groups = cells | {name: {name: value} for name, value in self.left.items() if _is_matrix(value)}
        owner = {name: variable for variable, group in groups.items() for name in group}
        self.request.offer("view", [*groups, *owner])
        asked = [name for name in owner if self._is_asked(name) or self._is_asked(owner[name])]
        loose = self._loose_views([name for name in groups if name not in cells], n_samples)
        if asked:
            chosen = list(dict.fromkeys(owner[name] for name in asked))
            # The views that were not asked for still tell which of the marks are whose.
            chosen = loose if set(chosen) <= set(loose) else chosen
        else:
            chosen = self._only_set(list(cells), loose)
        matrices = {name: matrix for variable in chosen for name, matrix in groups[variable].items()}
        for variable in chosen:
            del self.left[variable]
        self.names = {name: self.file.name_of(name, 2 if asked else len(matrices)) for name in matrices}
        return matrices, [
            name for name in matrices if self.request.wants(self.names[name], name, owner[name])
        ]

    def _is_asked(self, name: str) -> bool:
        return name in self.request.views or self.file.name_of(name, 2) in self.request.views

    def _loose_views(self, names: list[str], n_samples: int | None) -> list[str]:
        """Return those of the variables that are each a view. A vector of whole numbers is none."""
        is_one_sample = self.request.schema and all(self.left[name].shape[0] == 1 for name in names)
        if len(self.variables) == 1 or is_one_sample:
            return names
        sizes = {size for name in names if min(shape := self.left[name].shape) > 1 for size in shape}
        names = [
            name
            for name in names
            if min(shape := self.left[name].shape) > 1
            or (max(shape) in sizes and as_classes(self.left[name]) is None)
        ]
        names = [name for name in names if n_samples in self.left[name].shape] or names
        return [name for name in names if not is_mask(name, self.left[name], len(names) - 1)]

    def _only_set(self, cells: list[str], loose: list[str]) -> list[str]:
        """Return the variables that hold the views, where the user named none."""
        sizes = {len(self.left[name]) for name in cells} | {len(loose)}
        cells = [name for name in cells if not any(is_mask(name, self.left[name], size) for size in sizes)]
        if len(cells) > 1 or (not cells and len(loose) > 1 and any(map(_SPLIT.search, loose))):
            if self.request.views:
                return []
            raise self._refusal("holds more than one set of views", "Name those to use with --views.")
        if not cells and not loose:
            raise self._refusal(
                "holds no matrix of numbers", "Save each view as a samples × features matrix."
            )
        return cells or loose

    def _take_marks(self, matrices: Matrices) -> Marks | None:
        found = [
            marks for name, it in self.left.items() if (marks := as_marks(name, it, [*matrices.values()]))
        ]
        if len(found) > 1:
            names = some([marks.name for marks in found])
            raise self._refusal(f"marks missing views in each of {names}", "Keep only one of them.")
        if not found:
            return None
        del self.left[found[0].name]
        self.notices.append(f"{self.file}: {quote(found[0].name)} marks the missing views.")
        return found[0]

    def _apply(self, marks: Marks, matrices: Matrices, n_samples: int | None) -> tuple[Matrices, Matrices]:
        """Return the matrices with a row for every sample, and which of those rows are real."""
        if marks.count_rows_of(list(matrices.values())):
            present = marks.mask(n_samples or marks.fewest_samples, str(self.file))
            for (name, matrix), rows in zip(matrices.items(), marks.rows, strict=True):
                upright = matrix if matrix.shape[0] == len(rows) else matrix.T
                matrices[name] = spread(Table(name, self._source(name), upright), rows, len(present))
        else:
            matrices = self._orient(matrices, n_samples or marks.n_samples)
            present = marks.presence(list(matrices.values()), str(self.file))
        return matrices, dict(zip(matrices, present.T, strict=True))

    def _keep(self, rows: np.ndarray, tables: list[Table], labels: Any, ids: Any) -> tuple[Any, Any]:
        """Cut the tables down to ``rows``, and return those rows' labels and IDs."""
        if n_dropped := tables[0].matrix.shape[0] - len(rows):
            self.notices.append(
                f"{self.file}: left out {count(n_dropped, 'sample')} that lack the chosen views."
            )
            labels, ids = (
                None if labels is None else labels[rows],
                as_text(rows) if ids is None else ids[rows],
            )
            for table in tables:
                assert table.present is not None
                table.matrix, table.present, table.ids = table.matrix[rows], table.present[rows], ids
        return labels, ids

    def _orient(self, matrices: Matrices, n_samples: int | None) -> Matrices:
        """Return the matrices with samples in rows. The samples are the one size that they all have."""
        told = {name: self.request.transposes(name, self.names[name]) for name in matrices}
        sizes = [
            set(matrix.shape) if told[name] is None else {matrix.shape[1 if told[name] else 0]}
            for name, matrix in matrices.items()
        ]
        common = set.intersection(*sizes)
        if not common or (n_samples and n_samples not in common):
            against = f"the {n_samples:,} samples that it names or labels" if common else "each other"
            raise self._refusal(
                f"has views whose sizes don't fit {against}", "Name those to use with --views."
            )
        n_samples = n_samples or (common.pop() if len(common) == 1 else self._either_way(matrices, common))
        across = {name: bool(told[name]) or matrix.shape[0] != n_samples for name, matrix in matrices.items()}
        oblong = [across[name] for name, matrix in matrices.items() if matrix.shape[0] != matrix.shape[1]]
        if oblong and all(oblong):  # a square view lies as all the others do
            across = dict.fromkeys(matrices, True)
        if turned := [name for name in matrices if across[name]]:
            self.notices.append(f"{self.file}: transposed {some(turned)}, whose samples are in columns.")
        return {name: matrix.T if across[name] else matrix for name, matrix in matrices.items()}

    def _either_way(self, matrices: Matrices, sizes: set[int]) -> int:
        """Return the number of samples of views that all have the same two sizes."""
        shapes = [matrix.shape for matrix in matrices.values()]
        n_rows, n_columns = shapes[0]
        widths = set(self.request.schema.widths) if self.request.schema else set()
        if self.rows_first and len(set(shapes)) == 1 and n_columns in widths:
            return n_rows
        for fitting in (sizes.intersection(self.request.label_counts), sizes - widths):
            if len(fitting) == 1:
                return fitting.pop()
        vectors = (as_classes(it) for name, it in self.left.items() if _is_called(BARE_NAME, name))
        named = {len(vector) for vector in vectors if vector is not None}
        by_custom = (self.rows_first or n_rows > n_columns) and n_columns not in named
        if len(set(shapes)) == 1 and (by_custom or n_rows in named):
            return n_rows
        raise self._refusal(
            f"may have {n_rows:,} samples or {n_columns:,}",
            "Say --transpose none if samples are rows, or --transpose all if they are columns.",
        )


def _is_called(kind: re.Pattern[str], variable: str) -> bool:
    return means(kind, variable.rpartition(".")[2])


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_vector(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 1


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) == 2 and value.dtype.kind in "biufc" and math.prod(value.shape) > 1


def _describe(value: Any) -> str:
    if isinstance(value, list):
        return f"cell of {len(value)}"
    return " × ".join(map(str, value.shape)) or "scalar"
