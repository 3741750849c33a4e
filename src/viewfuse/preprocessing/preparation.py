"""The fitted preparation of one view."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from viewfuse.data import Matrix
from viewfuse.data.limits import require_memory
from viewfuse.preprocessing import columns as ops
from viewfuse.preprocessing import recipes
from viewfuse.preprocessing.pca import principal_axes

_SAMPLE_ROWS = 1000  # that the rules look at
_MIN_AXES_FOR_ANGLES = 10


class Prepared(NamedTuple):
    """Prepared rows, and each one's distance from the training centre before any axis was dropped."""

    rows: np.ndarray
    reach: np.ndarray


@dataclass
class Preparation:
    """Turns each row of a view into a few well-scaled numbers. ``str()`` says what was chosen.

    A row's gaps are filled, its values compressed by the recipe, weighted by column and centred, and it
    is projected on the principal axes.

    Attributes
    ----------
    recipe : str
        A key of `RECIPES`.
    sparse : bool
        Whether the training view was mostly zeros. If so rows are handled sparse, however they arrive.
    columns : ndarray
        The columns that varied. ``fill``, ``weights``, ``centre`` and the rows of ``axes`` follow them.
    unit : float
        The typical total for ``counts``, and the typical non-zero value for ``tfidf``.
    standardised : bool
        Whether the columns were brought to one scale.
    angles : bool
        Whether prepared rows have unit length, so that only their directions count.
    limit : float
        Rows that reach further are pulled in to this distance, so that gross outliers stay finite.
    """

    recipe: str
    sparse: bool
    columns: np.ndarray
    fill: np.ndarray
    weights: np.ndarray
    centre: np.ndarray
    axes: np.ndarray | None = None
    unit: float = 1.0
    standardised: bool = False
    angles: bool = False
    limit: float = 1e30

    @property
    def width(self) -> int:
        """The number of prepared features."""
        return max(1, len(self.columns)) if self.axes is None else self.axes.shape[1]

    @classmethod
    def fit(
        cls, matrix: Matrix, recipe: str = "auto", n_components: int | None = 50
    ) -> tuple[Self, Prepared]:
        """Learn the preparation from the rows that have this view, and return it with those rows prepared."""
        n_rows = matrix.shape[0]
        picked = np.random.default_rng(0).permutation(n_rows)[:_SAMPLE_ROWS]
        is_sparse = recipe == "tfidf" or ops.zero_share(matrix[picked]) > recipes.MOSTLY_ZEROS
        if not is_sparse or recipe == "none" or n_components is None:
            require_memory(
                20 * n_rows * matrix.shape[1], f"Preparing {n_rows:,} × {matrix.shape[1]:,} values"
            )
        matrix = ops.as_floats(matrix, keep_sparse=is_sparse)
        fill = ops.means(matrix)
        matrix = ops.filled(matrix, fill)
        kept = np.arange(matrix.shape[1] if n_rows else 0)
        if n_rows and recipe != "none":
            kept = ops.varying(matrix)
        matrix = ops.take(matrix, kept)
        self = cls(recipe, is_sparse, kept, fill[kept], np.ones(len(kept)), np.zeros(len(kept)))
        if recipe == "none" or not len(kept):
            self.recipe = "none"
            return self, self._projected(*self._standard(matrix))
        if recipe == "auto":
            self.recipe = recipes.choose(matrix[picked], signed=ops.values(matrix).min() < 0)
        if self.recipe in ("counts", "tfidf"):
            sizes = matrix.sum(axis=1) if self.recipe == "counts" else ops.values(matrix)
            self.unit = float(np.median(np.abs(sizes[sizes != 0]))) if sizes.any() else 1.0
        matrix = recipes.compress(matrix, self.recipe, self.unit)
        self._fit_columns(matrix, picked)
        standard, offset = self._standard(matrix)
        if n_components is not None:
            standard, offset = self._fit_axes(standard, offset, n_components, picked)
        return self, self._projected(standard, offset)

    def transform(self, matrix: Matrix) -> Prepared:
        """Prepare rows as the training rows were, each by itself."""
        matrix = ops.take(ops.as_floats(matrix, keep_sparse=self.sparse), self.columns)
        return self._projected(
            *self._standard(recipes.compress(ops.filled(matrix, self.fill), self.recipe, self.unit))
        )

    def __str__(self) -> str:
        if not len(self.columns):
            return "constant"
        steps = [recipes.RECIPES[self.recipe]]
        if self.standardised:
            steps.append("columns brought to one scale")
        if self.axes is not None:
            steps.append(f"{self.width} principal component{'s' * (self.width > 1)}")
            steps.append("compared by direction" if self.angles else "compared by distance")
        return ", ".join(steps)

    def _fit_columns(self, matrix: Matrix, picked: np.ndarray) -> None:
        """Set the weights and the centre, so that a typical value is near 1."""
        if isinstance(matrix, np.ndarray):
            sample = matrix[picked]
            forced = self.recipe == "zscore"
            units = None if self.recipe == "center" else recipes.column_units(sample, always=forced)
            self.standardised = units is not None
            if units is None:
                units = np.full(len(self.columns), sample.std(axis=0, dtype=float).mean() or 1.0)
            self.weights, self.centre = 1 / units, ops.means(matrix)
        elif self.recipe == "tfidf":
            self.weights = 1 + np.log(matrix.shape[0] / (1 + (matrix != 0).sum(axis=0)))
            self.centre = ops.means(self._standard(matrix)[0])
        else:
            self.standardised = self.recipe == "zscore"
            mean = ops.means(matrix)
            variance = ops.means(ops.apply(lambda x: np.square(x, dtype=float), matrix)) - mean**2
            variance = np.where((variance > 0) & self.standardised, variance, variance.mean() or 1.0)
            self.weights = variance**-0.5
            self.centre = mean * self.weights

    def _standard(self, matrix: Matrix) -> tuple[Matrix, np.ndarray]:
        """Return weighted rows in float32, and the centre that sparse ones have yet to lose."""
        weights, centre = self.weights.astype(matrix.dtype), self.centre.astype(matrix.dtype)
        if isinstance(matrix, np.ndarray):
            standard = matrix - centre
            standard *= weights
            offset = np.zeros(len(centre), np.float32)
        else:
            standard = ops.apply(lambda x: x * ops.by_column(matrix, weights), matrix)
            standard = ops.unit_rows(standard) if self.recipe == "tfidf" else standard
            offset = centre.astype(np.float32)
        np.clip(ops.values(standard), -1e15, 1e15, out=ops.values(standard))  # squares must fit float32
        return standard.astype(np.float32, copy=False), offset

    def _fit_axes(
        self, standard: Matrix, offset: np.ndarray, n_components: int, picked: np.ndarray
    ) -> tuple[Matrix, np.ndarray]:
        """Set the axes and the geometry, and return the rows about their final centre."""
        calm = standard
        if isinstance(standard, np.ndarray):
            calm, shift = _without_outliers(standard, picked)
            if shift.any():
                self.centre = self.centre + shift / self.weights
                standard -= shift
        axes, variances = principal_axes(calm, offset, n_components)
        if not len(variances):  # the recipe has left no difference between the rows
            self.axes = np.zeros((len(self.columns), 1), np.float32)
            return standard, offset
        self.angles = len(variances) >= _MIN_AXES_FOR_ANGLES and (
            self.recipe == "tfidf"
            or not (
                recipes.has_flat_floor(variances, *calm.shape)
                or recipes.is_clumped(calm[picked] @ axes[:, :3])
            )
        )
        # What every axis has, down to the last one kept, is noise.
        signal = variances - 0.99 * variances[-1] * (len(variances) >= _MIN_AXES_FOR_ANGLES)
        if self.angles:
            wanted = np.sqrt(signal if len(variances) == n_components else variances)
        else:
            wanted = np.maximum(signal, variances / 4)
        self.axes = (axes * np.sqrt(wanted / wanted.sum() / variances)).astype(np.float32)
        self.limit = float(30 * np.quantile(_reach(standard[picked], offset), 0.95)) or self.limit
        return standard, offset

    def _projected(self, standard: Matrix, offset: np.ndarray) -> Prepared:
        reach = _reach(standard, offset)
        if not len(self.columns):
            return Prepared(np.zeros((len(reach), 1), np.float32), reach)
        if self.angles:
            # Sparse rows are not centred first: that would point all nearly empty ones the same way.
            return Prepared(ops.unit_rows(standard @ self.axes), reach)
        rows = standard - offset if self.axes is None else standard @ self.axes - offset @ self.axes
        if reach.max(initial=0) > self.limit:
            rows /= np.maximum(reach / self.limit, 1)[:, None]
        return Prepared(rows, reach)


def _reach(standard: Matrix, offset: np.ndarray) -> np.ndarray:
    squares = ops.squared_lengths(standard)
    if offset.any():
        squares += offset @ offset - 2 * (standard @ offset)
    return np.sqrt(np.maximum(squares, 0))


def _without_outliers(centred: np.ndarray, picked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pull far rows in, so that they take no principal axes. Return the rows, centred anew, and the shift."""
    middle = np.median(centred[picked[: max(101, 2**19 // centred.shape[1])]], axis=0)
    reach = _reach(centred, middle)
    far = 3 * np.quantile(reach, 0.95)
    if not 0 < far < reach.max():
        return centred, np.zeros_like(middle)
    calm = (centred - middle) * (far / np.maximum(reach, far))[:, None].astype(np.float32)
    mean = calm.mean(axis=0)
    return calm - mean, middle + mean
