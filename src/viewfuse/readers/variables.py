"""Telling views, labels and marks of missing views apart among the variables of a MATLAB or NumPy file."""

import re
from typing import Any

import numpy as np
import pandas as pd

from viewfuse.errors import InputError
from viewfuse.readers.presence import as_mask, as_row_lists, is_named_as_mask, who_is_present
from viewfuse.readers.request import Contents, File, Request
from viewfuse.readers.vocabulary import ID_NAME, LABEL_NAME, means
from viewfuse.views.ids import as_text
from viewfuse.views.limits import require_shape
from viewfuse.views.table import Table, spread
from viewfuse.views.wording import quote, some

_SPLIT = re.compile("train|test|valid", re.IGNORECASE)


def read_variables(file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> Contents:
    """Return the views and labels among ``variables``.

    ``rows_first`` says that the format has a firm custom of samples in rows, as NumPy has and MATLAB has not.
    """
    return _Interpreter(file, variables, request, rows_first).run()


def as_classes(value: Any) -> np.ndarray | None:
    """Return a vector, a one-hot matrix or a cell of equal vectors as labels, and anything else as None."""
    if isinstance(value, list):
        copies = [as_classes(item) for item in value]
        first = copies[0] if copies else None
        return first if first is not None and all(np.array_equal(first, it) for it in copies) else None  # type: ignore[arg-type]
    if not hasattr(value, "shape") or not 0 < value.ndim <= 2 or max(value.shape) < 2:
        return None
    if not isinstance(value, np.ndarray):
        return as_classes(value.toarray()) if min(value.shape) <= 1000 else None
    if value.size == max(value.shape):
        vector = value.ravel()
        if vector.dtype.kind == "f" and (np.nan_to_num(vector, posinf=0.5, neginf=0.5) % 1).any():
            return None
        return as_text(vector) if vector.dtype.kind == "S" else vector
    tall = value if value.shape[0] >= value.shape[1] else value.T
    if (
        value.size
        and value.dtype.kind in "biuf"
        and ((tall == 1).sum(axis=1) == 1).all()
        and np.isin(tall, (-1, 0, 1)).all()
    ):
        return tall.argmax(axis=1)
    return None


def is_named_as_labels(name: str) -> bool:
    field = name.rpartition(".")[2]
    return field.lower() in ("y", "y0", "ys", "y_true", "truey", "gts") or means(LABEL_NAME, field)


def _is_matrix(value: Any) -> bool:
    return (
        getattr(value, "ndim", 0) == 2
        and value.dtype.kind in "biufc"
        and max(value.shape) > 1
        and 0 not in value.shape
    )


def _describe(value: Any) -> str:
    return (
        f"cell of {len(value)}" if isinstance(value, list) else " × ".join(map(str, value.shape)) or "scalar"
    )


class _Interpreter:
    """Takes variables out of ``self.left`` as their roles become clear."""

    def __init__(self, file: File, variables: dict[str, Any], request: Request, rows_first: bool) -> None:
        self.file, self.variables, self.request, self.rows_first = file, variables, request, rows_first
        self.left = dict(variables)
        self.notices: list[str] = []

    def run(self) -> Contents:
        labels = self._take_labels()
        ids = self._take_ids()
        groups = self._take_views(None if labels is None else len(labels))
        if not groups:
            return Contents(labels=labels)
        matrices = {name: matrix for group in groups.values() for name, matrix in group.items()}
        owner = {name: variable for variable, group in groups.items() for name in group}
        names = {name: self.file.name_of(name, len(matrices)) for name in matrices}
        wanted = [name for name in matrices if self.request.wants(names[name], name, owner[name])]
        if not wanted:
            return Contents()
        known = next((len(vector) for vector in (labels, ids) if vector is not None), None)
        matrices, present = self._align(matrices, names, wanted, known)
        if unused := [
            name for name, value in self.left.items() if isinstance(value, list) or np.prod(value.shape) > 1
        ]:
            self.notices.append(f"{self.file}: left out the variables {some(unused)}.")
        tables: list[Any] = [
            Table(names[name], self._source(name), matrices[name], ids, present=present.get(name))
            for name in wanted
        ]
        by_id = labels if labels is None or ids is None else pd.Series(labels, index=ids)
        return Contents(tables, by_id, self.notices)

    def _source(self, name: str) -> str:
        return (
            f"{self.file}, variable {quote(name)}"
            if len(self.variables) > 1 or name not in self.variables
            else str(self.file)
        )

    def _refusal(self, problem: str, remedy: str) -> InputError:
        listed = [f"{name} ({_describe(value)})" for name, value in list(self.variables.items())[:40]]
        return InputError(f"{self.file} {problem}. It holds: {', '.join(listed) or 'nothing'}. {remedy}")

    def _take_labels(self) -> np.ndarray | None:
        self.request.offer("column", self.left)
        if (asked := self.request.label_column) in self.left:
            if (labels := as_classes(self.left.pop(asked))) is None:
                raise self._refusal(
                    f"has no labels in {quote(asked)}", "Name a vector of classes with --labels."
                )
            for name in [
                name
                for name in self.left
                if is_named_as_labels(name) and as_classes(self.left[name]) is not None
            ]:
                del self.left[name]
            return labels
        found = {
            name: labels
            for name, value in self.left.items()
            if len(self.variables) > 1 and is_named_as_labels(name) and name not in self.request.views
            if (labels := as_classes(value)) is not None
        }
        for name in found:
            del self.left[name]
        if (
            len({np.unique(as_text(labels), return_inverse=True)[1].tobytes() for labels in found.values()})
            > 1
        ):
            if self.request.label_counts:
                return None
            raise self._refusal(f"has different labels in {some(found)}", "Name one with --labels.")
        return next(iter(found.values()), None)

    def _take_ids(self) -> np.ndarray | None:
        for name, value in self.left.items():
            asked = name in self.request.id_column
            named = means(ID_NAME, name.rpartition(".")[2]) or name in (
                "sample_ids",
                "sample_names",
                "obs_names",
            )
            if (asked or (named and not self.request.id_column)) and (ids := as_classes(value)) is not None:
                sizes = {
                    size
                    for it in self.left.values()
                    for m in (it if isinstance(it, list) else [it])
                    if _is_matrix(m) and m is not value
                    for size in m.shape
                }
                if asked or (len(ids) in sizes and len(set(as_text(ids))) > len(ids) / 2):
                    del self.left[name]
                    return as_text(ids)
        return None

    def _take_views(self, n_labels: int | None) -> dict[str, dict[str, Any]]:
        """Return each variable that holds views, with those views by name."""
        asked = self.request.views
        if len(self.variables) == 1:
            self.left = {
                name: it[:, None] if getattr(it, "ndim", 0) == 1 else it for name, it in self.left.items()
            }
        cells = {
            name: {f"{name}{number}": item for number, item in enumerate(value, 1)}
            for name, value in self.left.items()
            if isinstance(value, list)
            and value
            and all(map(_is_matrix, value))
            and as_row_lists(value) is None
        }
        loose = {name: {name: value} for name, value in self.left.items() if _is_matrix(value)}
        everything = cells | loose
        self.request.offer(
            "view", [name for variable, group in everything.items() for name in (variable, *group)]
        )
        named = {
            variable: group
            for variable, group in everything.items()
            if any(name in asked or self.file.name_of(name, 2) in asked for name in (variable, *group))
        }
        sizes = {len(group) for group in cells.values()}
        cells = {name: group for name, group in cells.items() if not self._is_cell_of_masks(name, sizes)}
        wide = {
            name: group
            for name, group in loose.items()
            if min(group[name].shape) > 1
            or len(self.variables) == 1
            or (as_classes(group[name]) is None and max(group[name].shape) == n_labels)
        }
        if n_labels:
            wide = {name: group for name, group in wide.items() if n_labels in group[name].shape} or wide
        wide = {name: group for name, group in wide.items() if not self._is_mask(name, wide)}
        if named:
            # The views that were not asked for still tell which column of a mask is whose.
            masked = any(
                as_mask(it, len(wide)) is not None for name, it in self.left.items() if name not in wide
            )
            groups = wide if masked and named.keys() <= wide.keys() else named
        elif len(cells) > 1 or (not cells and len(wide) > 1 and any(map(_SPLIT.search, wide))):
            if asked:
                return {}
            raise self._refusal("holds more than one set of views", "Name those to use with --views.")
        elif not (groups := cells or wide):
            raise self._refusal(
                "holds no matrix of numbers", "Save each view as a samples × features matrix."
            )
        for name in groups:
            del self.left[name]
        return groups

    def _is_cell_of_masks(self, name: str, sizes: set[int]) -> bool:
        return (
            len(self.left) > 1
            and any(all(as_mask(item, size) is not None for item in self.left[name]) for size in sizes)
            and (is_named_as_mask(name) or len(sizes) > 1)
        )

    def _is_mask(self, name: str, matrices: dict[str, Any]) -> bool:
        mask = as_mask(self.left[name], len(matrices) - 1)
        return mask is not None and (
            is_named_as_mask(name)
            or mask.any(axis=1).all()
            or ((~mask).any(axis=1).all()
            and not mask.all(axis=1).any()
            and mask.mean() < 0.4)
        )

    def _align(
        self, matrices: dict[str, Any], names: dict[str, str], wanted: list[str], n_samples: int | None
    ) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the matrices with a row for each sample, and which of those rows are real."""
        n_views = len(matrices)
        masks = {name: mask for name, it in self.left.items() if (mask := as_mask(it, n_views)) is not None}
        masks = {
            name: mask
            for name, mask in masks.items()
            if any(len(mask) in m.shape for m in matrices.values())
            or all(n in m.shape for n, m in zip(mask.sum(axis=0), matrices.values(), strict=True))
        }
        lists = {
            name: rows
            for name, it in self.left.items()
            if (rows := as_row_lists(it)) and len(rows) == n_views
        }
        if len(masks) + len(lists) > 1:
            raise self._refusal(
                f"marks missing views in each of {some([*masks, *lists])}", "Keep only one of them."
            )
        if not masks and not lists:
            return self._orient({name: matrices[name] for name in wanted}, names, n_samples), {}
        (marker,) = [*masks, *lists]
        del self.left[marker]
        self.notices.append(f"{self.file}: {quote(marker)} marks the missing views.")
        rows = lists.get(marker) or [np.flatnonzero(column) for column in masks[marker].T]
        n_samples = n_samples or (len(masks[marker]) if masks else None)
        highest = max(int(listed.max(initial=0)) for listed in rows) + 1
        pairs = list(zip(matrices.items(), rows, strict=True))
        compact = all(len(listed) in matrix.shape for (_, matrix), listed in pairs)
        if compact:  # each view holds just its own samples
            n_samples = n_samples or highest
        else:
            matrices = self._orient(matrices, names, n_samples)
            n_samples = next(iter(matrices.values())).shape[0]
        if highest > n_samples:
            raise self._refusal(
                f"lists row {highest:,} in {quote(marker)}, of {n_samples:,}", "Correct or remove it."
            )
        require_shape(n_samples, 1, str(self.file))
        marked = np.zeros((n_samples, n_views), dtype=bool)
        for position, ((name, matrix), listed) in enumerate(pairs):
            marked[listed, position] = True
            if compact:
                upright = matrix if matrix.shape[0] == len(listed) else matrix.T
                matrices[name] = spread(Table(name, self._source(name), upright), listed, n_samples)
        present = (
            marked if compact else who_is_present(marked, list(matrices.values()), marker, str(self.file))
        )
        return matrices, dict(zip(matrices, present.T, strict=True))

    def _orient(
        self, matrices: dict[str, Any], names: dict[str, str], n_samples: int | None
    ) -> dict[str, Any]:
        told = {name: self.request.transposes(name, names[name]) for name in matrices}
        sizes = [
            {m.shape[int(told[name])]} if told[name] is not None else set(m.shape)
            for name, m in matrices.items()
        ]  # type: ignore[arg-type]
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
            across = {name: told[name] is not False for name in matrices}
        if turned := [name for name in matrices if across[name]]:
            self.notices.append(f"{self.file}: transposed {some(turned)}, whose samples are in columns.")
        return {name: matrix.T if across[name] else matrix for name, matrix in matrices.items()}

    def _either_way(self, matrices: dict[str, Any], sizes: set[int]) -> int:
        """Return the number of samples of views that all have the same two sizes."""
        shapes = [matrix.shape for matrix in matrices.values()]
        n_rows, n_columns = shapes[0]
        widths = set(self.request.schema.widths) if self.request.schema else set()
        for fitting in (sizes.intersection(self.request.label_counts), sizes - widths):
            if len(fitting) == 1:
                return fitting.pop()
        if len(set(shapes)) == 1 and (self.rows_first or n_rows > n_columns):
            return n_rows
        raise self._refusal(
            f"may have {n_rows:,} samples or {n_columns:,}",
            "Say --transpose none if samples are rows, or --transpose all if they are columns.",
        )
