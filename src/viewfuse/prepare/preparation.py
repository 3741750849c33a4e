"""The fitted preparation of one view."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from viewfuse.data import Matrix
from viewfuse.data.limits import require_memory
from viewfuse.prepare import columns as ops
from viewfuse.prepare import recipes
from viewfuse.prepare.pca import principal_axes, spectrum

SAMPLE_ROWS = 1000  # that the recipe is chosen from
FILL_ROUNDS = 12  # of filling gaps from the other columns
FILL_SHARES = (0.2, 0.05, 0.02, 0.005, 0)  # of the strongest axis's signal
OUTLIER = 3  # times the distance from the centre that 95% of the rows stay within
# Rows of unit length would erase groups that lie along a few axes, and help where the signal has many.
FEW_DIRECTIONS, MANY_DIRECTIONS = 3, 9
_LARGEST = 1e15  # so that squares fit float32


class Rows(NamedTuple):
    """Prepared rows, and each one's distance from the training centre before any axis was dropped."""

    values: np.ndarray
    distances: np.ndarray


@dataclass(frozen=True)
class Preparation:
    """Turns each row of a view into a few well-scaled numbers. ``str()`` says what was chosen.

    A row's values are compressed by the recipe, weighted by column and centred. Its gaps are filled from its
    other columns, and it is projected on the principal axes.

    Attributes
    ----------
    recipe : str
        A key of `RECIPES`.
    sparse : bool
        Whether the training view was mostly zeros. If so rows are handled sparse, however they arrive.
    columns : ndarray
        The columns that varied. All other arrays with a value per column follow them.
    fill : ndarray
        The first guess at a missing cell, in the view's units.
    unit : float
        The typical total for ``counts``, and the typical non-zero value for ``tfidf``.
    knee : ndarray or None
        See `recipes.knees`.
    standardised : bool
        Whether the columns were brought to one scale.
    angles : float
        From 0, where rows keep their lengths, to 1, where only their directions count.
    limit : float
        Rows that lie further out are pulled in to this distance, so that gross outliers stay finite.
    loadings : ndarray or None
        ``row @ loadings @ loadings.T`` is what the other columns say of each cell.
    carried : ndarray or None
        See `pca.Spectrum`.
    strength : float
        The signal along all axes together, in units of one axis's noise.
    zeros_are_missing : bool
        Whether a row of zeros stands for a sample that was not measured.
    shift, scale : ndarray, float
        What centres prepared rows and gives them a mean squared length of 1.
    """

    recipe: str
    sparse: bool
    columns: np.ndarray
    fill: np.ndarray
    weights: np.ndarray
    centre: np.ndarray
    axes: np.ndarray | None = None
    unit: float = 1.0
    knee: np.ndarray | None = None
    standardised: bool = False
    angles: float = 0.0
    limit: float = 1e30
    loadings: np.ndarray | None = None
    carried: np.ndarray | None = None
    strength: float = 1e30
    zeros_are_missing: bool = False
    shift: np.ndarray | None = None
    scale: float = 1.0

    @property
    def width(self) -> int:
        """The number of prepared features."""
        return max(1, len(self.columns)) if self.axes is None else self.axes.shape[1]

    @classmethod
    def fit(cls, matrix: Matrix, recipe: str = "auto", n_components: int | None = 50) -> tuple[Self, Rows]:
        """Learn the preparation from the measured rows of a view, and return it with those rows prepared."""
        n_rows, n_columns = matrix.shape
        picked = np.random.default_rng(0).permutation(n_rows)[:SAMPLE_ROWS]
        is_sparse = recipe == "tfidf" or (
            n_columns > recipes.VOCABULARY and ops.zero_share(matrix[picked]) > recipes.MOSTLY_ZEROS
        )
        if not is_sparse or recipe == "none" or n_components is None:
            require_memory(20 * n_rows * n_columns, f"Preparing {n_rows:,} × {n_columns:,} values")
        matrix = ops.as_floats(matrix, keep_sparse=is_sparse)
        fill = ops.means(matrix)
        kept = np.arange(n_columns if n_rows else 0)
        if n_rows and recipe != "none":
            kept = ops.varying(ops.filled(matrix, fill))
        matrix = ops.take(matrix, kept)
        self = cls("none", is_sparse, kept, fill[kept], np.ones(len(kept)), np.zeros(len(kept)))
        if recipe == "none" or not len(kept):
            standard = self._standard(ops.filled(matrix, self.fill))
        else:
            self = self._with_recipe(recipe, matrix[picked])
            values = self._compressed(matrix)
            self = self._with_columns(values, picked)
            standard = self._standard(values)
            if n_components is not None:
                self, standard = self._with_axes(standard, picked, n_components)
        rows = self._projected(self._filled(standard))
        shift = rows.values.sum(axis=0, dtype=float) / max(1, n_rows)
        variance = np.square(rows.values - shift).sum() / max(1, n_rows)
        return replace(self, shift=shift.astype(np.float32), scale=float(variance or 1) ** -0.5), rows

    def transform(self, matrix: Matrix) -> Rows:
        """Prepare rows as the training rows were, each by itself."""
        return self._projected(self.weighted(matrix))

    def values(self, matrix: Matrix) -> Matrix:
        """Return rows on the scale on which they are compared, with all their columns and their gaps."""
        knee = None
        if self.knee is not None:
            knee = np.full(matrix.shape[1], self.knee.max())
            knee[self.columns] = self.knee
        floats = ops.as_floats(matrix, keep_sparse=not isinstance(matrix, np.ndarray))
        return recipes.compress(floats, self.recipe, self.unit, knee)

    def weighted(self, matrix: Matrix) -> Matrix:
        """Return rows as they are just before they are projected."""
        matrix = ops.take(ops.as_floats(matrix, keep_sparse=self.sparse), self.columns)
        return self._filled(self._standard(self._compressed(matrix)))

    def __str__(self) -> str:
        if not len(self.columns):
            return "constant"
        steps = [recipes.RECIPES[self.recipe]]
        if self.standardised:
            steps.append("columns brought to one scale")
        if self.axes is not None:
            steps.append(f"{self.width} principal component{'s' * (self.width > 1)}")
        return ", ".join(steps)

    def _with_recipe(self, recipe: str, sample: Matrix) -> Self:
        recipe, unit, knee = recipes.choose(sample) if recipe == "auto" else recipe, 1.0, None
        if recipe in ("counts", "tfidf"):
            sizes = np.abs(
                ops.totals(ops.filled(sample, self.fill)) if recipe == "counts" else ops.values(sample)
            )
            unit = float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0
        if recipe in ("counts", "log"):
            found = recipes.knees(sample, by_column=recipe == "log" and not self.sparse)
            knee = np.resize(found, sample.shape[1])
        return replace(self, recipe=recipe, unit=unit, knee=knee)

    def _compressed(self, matrix: Matrix) -> Matrix:
        """Apply the recipe. The gaps of a dense view stay open if `_filled` can do better than the mean."""
        filled = ops.filled(matrix, self.fill)
        values = recipes.compress(filled, self.recipe, self.unit, self.knee)
        is_fitted = self.shift is not None
        if filled is matrix or self.sparse or (is_fitted and self.loadings is None):
            return values
        return np.where(np.isnan(matrix), np.nan, values)

    def _with_columns(self, values: Matrix, picked: np.ndarray) -> Self:
        """Set the weights and the centre, so that a typical value is near 1."""
        mean, forced = ops.means(values), self.recipe == "zscore"
        if isinstance(values, np.ndarray):
            if self.recipe == "indicators":
                return replace(self, centre=mean)
            scales, standardised = recipes.column_scales(values[picked], always=forced)
            recipe = "zscore" if standardised and self.recipe == "center" else self.recipe
            return replace(self, recipe=recipe, weights=1 / scales, centre=mean, standardised=standardised)
        if self.recipe == "tfidf":
            self = replace(self, weights=1 + np.log(values.shape[0] / (1 + (values != 0).sum(axis=0))))
            return replace(self, centre=ops.means(self._standard(values)))
        variance = ops.means(ops.apply(lambda x: np.square(x, dtype=float), values)) - mean**2
        weights = np.where((variance > 0) & forced, variance, variance.mean() or 1.0) ** -0.5
        return replace(self, weights=weights, centre=mean * weights, standardised=forced)

    def _standard(self, values: Matrix) -> Matrix:
        """Return weighted rows in float32. Dense ones are centred; sparse ones have yet to lose `_offset`."""
        weights = self.weights.astype(values.dtype)
        if isinstance(values, np.ndarray):
            standard = values - self.centre.astype(values.dtype)
            standard *= weights
        else:
            standard = ops.apply(lambda x: x * ops.by_column(values, weights), values)
            standard = ops.unit_rows(standard) if self.recipe == "tfidf" else standard
        np.clip(ops.values(standard), -_LARGEST, _LARGEST, out=ops.values(standard))
        return standard.astype(np.float32, copy=False)

    @property
    def _offset(self) -> np.ndarray:
        return (self.centre * self.sparse).astype(np.float32)

    def _filled(self, standard: Matrix) -> Matrix:
        """Fill each row's gaps with what its other columns predict."""
        if not np.isnan(ops.values(standard).sum()):
            return standard
        rows = np.flatnonzero(np.isnan(standard.sum(axis=1)))
        gaps, part = np.isnan(standard[rows]), np.nan_to_num(standard[rows])
        if self.loadings is not None:
            for _ in range(FILL_ROUNDS):
                np.copyto(part, part @ self.loadings @ self.loadings.T, where=gaps)
        standard = standard.copy()
        standard[rows] = part
        return standard

    def _with_axes(self, standard: Matrix, picked: np.ndarray, n_components: int) -> tuple[Self, Matrix]:
        """Set the axes and the geometry, and return the rows about their final centre."""
        # Axes and gaps improve each other. At first only the strongest axes may fill, as in soft-impute.
        for share in FILL_SHARES if np.isnan(ops.values(standard).sum()) else (0,):
            calm, shift = _without_outliers(self._filled(standard), picked)
            axes, variances = principal_axes(calm, self._offset, n_components)
            if not len(variances):  # the recipe has left no difference between the rows
                return replace(self, axes=np.zeros((len(self.columns), 1), np.float32)), standard
            most_noise = 1 if self.standardised else np.inf
            signal, noise, wanted, carried = spectrum(
                variances, calm.shape, most_noise, even=self.recipe not in recipes.OCCURRENCES
            )
            if not self.sparse:
                standard = standard - shift
                loadings = (axes * np.sqrt(np.maximum(signal - share * signal[0], 0) / variances)).astype(
                    np.float32
                )
                self = replace(self, centre=self.centre + shift / self.weights, loadings=loadings)
        strong = wanted * (signal > 0)
        directions = strong.sum() ** 2 / (np.square(strong).sum() or 1)
        angles = np.interp(directions, (FEW_DIRECTIONS, MANY_DIRECTIONS), (0, 1))
        far = OUTLIER * float(np.quantile(_distances(calm[picked], self._offset), 0.95))
        return replace(
            self,
            axes=(axes * np.sqrt(wanted / wanted.sum() / variances)).astype(np.float32),
            strength=float(signal.sum() / noise),
            carried=carried.astype(np.float32),
            angles=max(float(angles), float(self.recipe == "tfidf")),
            limit=10 * far or self.limit,
        ), standard

    def _projected(self, standard: Matrix) -> Rows:
        offset = self._offset
        distances = _distances(standard, offset)
        if not len(self.columns):
            return Rows(np.zeros((len(distances), 1), np.float32), distances)
        if self.axes is None:
            return Rows(standard - offset, distances)
        rows = standard @ self.axes
        if self.angles < 1:  # centring would point all nearly empty sparse rows the same way
            rows -= offset @ self.axes
            rows /= np.maximum(distances / np.float32(self.limit), 1)[:, None]
        if self.angles:
            rows = ops.divide_rows(rows, ops.squared_lengths(rows) ** (self.angles / 2))
        return Rows(rows, distances)


def _distances(standard: Matrix, offset: np.ndarray) -> np.ndarray:
    squares = ops.squared_lengths(standard)
    if offset.any():
        squares += offset @ offset - 2 * (standard @ offset)
    return np.sqrt(np.maximum(squares, 0))


def _without_outliers(centred: Matrix, picked: np.ndarray) -> tuple[Matrix, np.ndarray]:
    """Pull far rows in, so that they take no principal axes. Return the rows, centred anew, and the shift."""
    if not isinstance(centred, np.ndarray):
        return centred, np.zeros(centred.shape[1], np.float32)
    middle = np.median(centred[picked[: max(101, 2**18 // centred.shape[1])]], axis=0)
    distances = _distances(centred, middle)
    far = OUTLIER * np.quantile(distances, 0.95)
    if 0 < far < distances.max():
        centred = middle + (centred - middle) * (far / np.maximum(distances, far))[:, None].astype(np.float32)
    mean = centred.mean(axis=0)
    return centred - mean, mean
