"""Telling views, labels and marks of missing views apart among the variables of a MATLAB or NumPy file."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.data.ids import as_text
from viewfuse.data.table import Table, spread
from viewfuse.data.vocabulary import BARE_NAME, ID_NAME, is_named_as_labels, means
from viewfuse.data.wording import quote, some
from viewfuse.errors import InputError, option
from viewfuse.io.request import Contents, File, Request
from viewfuse.io.tables.typed import frame_grid
from viewfuse.io.variables.classes import as_classes
from viewfuse.io.variables.presence import Marks, as_marks, as_row_lists, is_mask

Matrices = dict[str, Any]  # by the name of the view

_SPLIT = re.compile("train|test|valid", re.IGNORECASE)


def read_variables(file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> Contents:
    """Return the views and labels among ``variables``. ``rows_first`` is NumPy's custom, not MATLAB's."""
    interpreter = _Interpreter(file, variables, request, rows_first)
    return interpreter.only_labels() if request.facts else interpreter.run()


class _Interpreter:
    """Takes variables out of ``self.left`` as their roles become clear."""

    def __init__(self, file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> None:
        self.file, self.variables, self.request, self.rows_first = file, variables, request, rows_first
        self.left = dict(variables)
        self.contents = Contents(offered={"column": set(variables), "mask": set(variables)})
        self.names: dict[str, str] = {}  # from a view's name in the file to its name in the result

    def only_labels(self) -> Contents:
        found = {name: it for name in self.variables if (it := as_classes(self.variables[name])) is not None}
        asked = self.request.label_column
        names = [asked] if asked else [name for name in found if is_named_as_labels(name)] or list(found)
        if len(names) != 1 or names[0] not in found:
            raise self._refusal("has no one vector of classes", "labels", "FILE:VARIABLE")
        frame = pd.DataFrame({asked or "labels": found[names[0]]})
        return Contents([frame_grid(frame, self.file.name, str(self.file), self.request)])

    def run(self) -> Contents:
        contents, labels = self.contents, self._take_labels()
        if labels is not None and not self.left:
            contents.labels, contents.notices = labels, [f"{self.file} holds labels, so it is not a view."]
            return contents
        ids = self._take_ids(None if labels is None else len(labels))
        n_samples = next((len(vector) for vector in (labels, ids) if vector is not None), None)
        matrices, wanted = self._take_views(n_samples)
        if not wanted:
            return contents
        if marks := self._take_marks(matrices):
            matrices, present = self._apply(marks, matrices, n_samples)
        else:
            matrices, present = self._orient({name: matrices[name] for name in wanted}, n_samples), {}
        ids = self._take_ids(matrices[wanted[0]].shape[0]) if ids is None else ids
        for name in wanted:
            source = self._source(name)
            contents.views.append(
                Table(self.names[name], source, matrices[name], ids, None, present.get(name))
            )
        if unused := [
            key for key, it in self.left.items() if isinstance(it, list) or math.prod(it.shape) > 1
        ]:
            contents.notices.append(f"{self.file}: left out the variables {some(unused)}.")
        contents.labels = labels if labels is None or ids is None else pd.Series(labels, index=ids)
        return contents

    def _source(self, name: str) -> str:
        return str(self.file) if [name] == list(self.variables) else f"{self.file}, variable {quote(name)}"

    def _refusal(self, problem: str, remedy: str, *values: str) -> InputError:
        """Return an error that lists the variables, and names the option that settles it."""
        listed = ", ".join(f"{name} ({_describe(it)})" for name, it in list(self.variables.items())[:40])
        advice = " or ".join(option(remedy, value) for value in values) or option(remedy)
        return InputError(f"{self.file} {problem}. It holds: {listed or 'nothing'}. Choose with {advice}.")

    def _take_labels(self) -> np.ndarray | None:
        asked, views = self.request.label_column, self.request.views
        named = [it for it in self.left if it == asked or (is_named_as_labels(it) and it not in views)]
        found = {name: labels for name in named if (labels := as_classes(self.left[name])) is not None}
        self.left = {name: value for name, value in self.left.items() if name not in found}
        if asked in self.left:
            raise self._refusal(f"has no vector of classes in {quote(asked)}", "labels")
        if asked not in found and len({pd.factorize(it)[0].tobytes() for it in found.values()}) > 1:
            if self.request.known_counts:  # a label file settles it
                return None
            raise self._refusal(f"has different labels in {some(found)}", "labels")
        return found.get(asked or "", next(iter(found.values()), None))

    def _take_ids(self, n_samples: int | None) -> np.ndarray | None:
        """Return the IDs. A bare "names" waits until the samples are counted: features have names too."""
        asked = self.request.id_column
        for name, value in self.left.items():
            is_named = name in asked if asked else _is_called(ID_NAME, name)
            if not is_named or len(self.variables) == 1 or (ids := as_classes(value)) is None:
                continue
            others = [item for it in self.left.values() if it is not value for item in _items(it)]
            sizes = {
                size
                for it in others
                if _is_matrix(it) and not _is_called(BARE_NAME, name)
                for size in it.shape
            }
            fits = len(ids) in ({n_samples} if n_samples else sizes)
            if asked and n_samples and not fits:
                raise self._refusal(
                    f"has {len(ids):,} IDs in {quote(name)} and {n_samples:,} labels", "id_column"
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
        self.contents.offer("view", [*groups, *owner, *self.names.values()])
        return matrices, [it for it in matrices if self.request.wants(self.names[it], it, owner[it])]

    def _is_asked(self, name: str) -> bool:
        return name in self.request.views or self.file.name_of(name, 2) in self.request.views

    def _loose_views(self, names: list[str], n_samples: int | None) -> list[str]:
        """Return those of the variables that are each a view. A vector of whole numbers is none."""
        is_one_sample = self.request.schema and all(self.left[name].shape[0] == 1 for name in names)
        if len(self.variables) == 1 or is_one_sample:
            return names
        wide = [name for name in names if min(self.left[name].shape) > 1]
        sizes = {size for name in wide for size in self.left[name].shape}
        long = [it for it in names if max(self.left[it].shape) in sizes and as_classes(self.left[it]) is None]
        names = [name for name in names if name in wide or name in long]
        names = [name for name in names if n_samples in self.left[name].shape] or names
        return [name for name in names if not is_mask(name, self.left[name], len(names) - 1)]

    def _only_set(self, cells: list[str], loose: list[str]) -> list[str]:
        """Return the variables that hold the views, where the user named none."""
        sizes = {len(self.left[name]) for name in cells} | {len(loose)}
        cells = [name for name in cells if not any(is_mask(name, self.left[name], size) for size in sizes)]
        if len(cells) > 1 or (not cells and len(loose) > 1 and any(map(_SPLIT.search, loose))):
            if self.request.views:
                return []
            raise self._refusal("holds more than one set of views", "views")
        if not cells and not loose:
            raise InputError(f"{self.file} holds no matrix of numbers: {some(self.variables) or 'nothing'}.")
        return cells or loose

    def _take_marks(self, matrices: Matrices) -> Marks | None:
        found = {
            name: it for name in self.left if (it := as_marks(name, self.left[name], [*matrices.values()]))
        }
        asked = [name for name in self.request.mask if name in self.variables]
        names = [] if "none" in self.request.mask else asked or list(found)
        if len(names) > 1 or not set(names) <= found.keys():
            raise self._refusal(f"marks missing views in {some(found) or 'nothing'}", "mask", *found, "none")
        for name in names:
            del self.left[name]
            self.contents.notices.append(f"{self.file}: {quote(name)} marks the missing views.")
        return found[names[0]] if names else None

    def _apply(self, marks: Marks, matrices: Matrices, n_samples: int | None) -> tuple[Matrices, Matrices]:
        """Return the matrices with a row for every sample, and which of those rows are real."""
        if marks.count_rows_of(list(matrices.values())):
            present = marks.mask(n_samples or marks.fewest_samples, str(self.file))
            for (name, matrix), rows in zip(matrices.items(), marks.rows, strict=True):
                upright = matrix if matrix.shape[0] == len(rows) else matrix.T
                matrices[name] = spread(Table(name, self._source(name), upright), rows, len(present))
        else:
            matrices = self._orient(matrices, n_samples or marks.n_samples)
            present = marks.presence([*matrices.values()], str(self.file), marks.name in self.request.mask)
        return matrices, dict(zip(matrices, present.T, strict=True))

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
            raise self._refusal(f"has views whose sizes don't fit {against}", "views")
        n_samples = n_samples or (common.pop() if len(common) == 1 else self._either_way(matrices, common))
        across = {name: bool(told[name]) or matrix.shape[0] != n_samples for name, matrix in matrices.items()}
        oblong = [across[name] for name, matrix in matrices.items() if matrix.shape[0] != matrix.shape[1]]
        if oblong and all(oblong):  # a square view lies as all the others do
            across = dict.fromkeys(matrices, True)
        if turned := [name for name in matrices if across[name]]:
            self.contents.notices.append(f"{self.file}: transposed {some(turned)}, with samples in columns.")
        return {name: matrix.T if across[name] else matrix for name, matrix in matrices.items()}

    def _either_way(self, matrices: Matrices, sizes: set[int]) -> int:
        """Return the number of samples of views that all have the same two sizes."""
        shapes = [matrix.shape for matrix in matrices.values()]
        n_rows, n_columns = shapes[0]
        widths = set(self.request.schema.widths) if self.request.schema else set()
        if self.rows_first and len(set(shapes)) == 1 and n_columns in widths:
            return n_rows
        for fitting in (sizes.intersection(self.request.known_counts), sizes - widths):
            if len(fitting) == 1:
                return fitting.pop()
        vectors = (as_classes(it) for name, it in self.left.items() if _is_called(BARE_NAME, name))
        named = {len(vector) for vector in vectors if vector is not None}
        by_custom = (self.rows_first or n_rows > n_columns) and n_columns not in named
        if len(set(shapes)) == 1 and (by_custom or n_rows in named):
            return n_rows
        raise self._refusal(f"may have {n_rows:,} samples or {n_columns:,}", "transpose", "none", "all")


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
