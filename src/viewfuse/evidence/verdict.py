"""Whether samples fall into groups at all, judged on the input and never on a learned embedding.

The data are compared with draws from a null distribution: a Gaussian copula that keeps the correlations, the
gaps and each column's distribution, with its levels, zeros and skew, but with one peak. Each draw is prepared
as the data are. Groups are clear only if the density also dips between them, which a curve's does not.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft, linalg, special
from scipy.sparse.csgraph import minimum_spanning_tree

from viewfuse.data import Views
from viewfuse.evidence.valleys import DEEP, valleys
from viewfuse.graph import adjacency, nearest
from viewfuse.graph.kmeans import kmeans
from viewfuse.graph.links import completed, normalised
from viewfuse.prepare import Preparation, Prepared, prepare
from viewfuse.prepare import columns as ops
from viewfuse.prepare.recipes import FEW_LEVELS

SAMPLE_SIZE = 700
MOST_COLUMNS = 400  # of a view, those that vary most
SEPARATION = 1.4  # under this, a difference from the null is too small to matter
SIGMAS = 3  # standard deviations of the null that chance may give
VALLEY = 3  # times the step between quantiles on both sides, which the null's steps stay within
TOO_FEW = 50  # samples, among which only very distinct groups show


@dataclass(frozen=True)
class Verdict:
    """The tests of structure.

    Attributes
    ----------
    separation : float
        The largest factor by which the neighbour graph parts into 2, 3, ... pieces more easily than the
        null's do, by the eigenvalues of its Laplacian.
    chance : float
        The factor that chance may give for that number of pieces.
    split : float
        By how many standard deviations the best split in two explains more variance than in the null.
    dip : float
        The density in the deepest valley that parts the samples, against the peaks beside it.
    """

    separation: float
    chance: float
    split: float
    dip: float
    n_samples: int

    @property
    def word(self) -> Literal["clear", "weak", "none"]:
        """The verdict."""
        # Each test in units of what it would need alone.
        easily, split = np.log(self.separation / self.chance) / np.log(SEPARATION), self.split / SIGMAS
        if np.hypot(max(easily, 0), max(split, 0)) < 1:
            return "none"
        return "clear" if self.dip < DEEP and (easily >= 1 or split >= 2) else "weak"

    @property
    def explanation(self) -> str:
        """The verdict in plain words."""
        if self.word == "none" and self.n_samples < TOO_FEW:
            return (
                f"There are too few samples to tell whether they form groups. Among {self.n_samples}, only "
                "very distinct groups would show."
            )
        return {
            "clear": "The samples fall into clear groups, with few samples in between.",
            "weak": "There are signs of groups, but they overlap or shade into each other. Random data of "
            "the same kind divide less well.",
            "none": "There is no sign of separate groups: random data of the same kind divide as well. So "
            "the clusters may be arbitrary slices of one population.",
        }[self.word]


def judge(
    views: Views, preparations: Mapping[str, Preparation], weights: Mapping[str, float], seed: int
) -> Verdict:
    """Compare up to about `SAMPLE_SIZE` samples, each with one of the weighted views, with the null."""
    if len(views) < 8:
        return Verdict(1.0, 1.0, 0.0, 1.0, len(views))
    rng = np.random.default_rng(seed)
    tables = {name: _table(views, name, step) for name, step in preparations.items()}
    settings = {
        name: (step.recipe, None if step.axes is None else step.width) for name, step in preparations.items()
    }

    fitted = Prepared.fit(Views(tables), settings)
    copulas = {name: _Copula(table) for name, table in tables.items()}
    real, draws = completed(fitted.weighted(weights)), []
    for _ in range(int(np.clip(250_000 // len(views) ** 2, 6, 32))):
        turn = rng.choice(np.array([-1, 1], np.float32), (2, len(views))), rng.permutation(len(views))
        null = Views({name: copula.draw(*turn) for name, copula in copulas.items()})
        draws.append(completed(prepare(null, fitted.preparations).weighted(weights)))
    cuts, *null_cuts = (np.log(cut_costs(points)) for points in (real, *draws))
    split, *null_splits = (_best_split(points) for points in (real, *draws))
    gains, chances = np.mean(null_cuts, axis=0) - cuts, SIGMAS * np.std(null_cuts, axis=0, ddof=1)
    best = np.argmax(gains - chances)
    # The second deepest counts, since a curve that is cut in halves shows a valley where there is none.
    dips = [
        _deepest_valley(real, kmeans(real, k, rng)) for k in (2, 3, 4, 6, 9, 13, 20) if k <= len(real) / 3
    ]
    return Verdict(
        separation=float(np.exp(gains[best])),
        chance=float(np.exp(chances[best])),
        split=float((split - np.mean(null_splits)) / (np.std(null_splits, ddof=1) + 0.005)),
        dip=sorted(dips)[:2][-1],
        n_samples=len(views),
    )


def cut_costs(points: np.ndarray, most: int = 40) -> np.ndarray:
    """Return how hard the neighbour graph is to cut into 2, 3, ... pieces.

    These are its Laplacian's eigenvalues, raised by what a stray sample would add.
    """
    n_points = len(points)
    graph = normalised(adjacency(nearest(points, int(np.clip(n_points // 6, 2, 10)))[1])).toarray()
    count = int(np.clip(n_points // 4, 1, most))
    top = linalg.eigvalsh(graph, subset_by_index=(n_points - count - 1, n_points - 2), check_finite=False)
    return np.maximum(1 - top[::-1], 0) + 2 / n_points + 0.005


def _table(views: Views, name: str, step: Preparation) -> np.ndarray:
    """Return the raw columns of a view that count most, with NaN where a sample lacks it."""
    matrix, has = views.matrices[name], views.present[:, views.names.index(name)]
    columns = step.columns if len(step.columns) else np.arange(1)
    if len(columns) > MOST_COLUMNS:
        weighted = step.weighted(matrix[has])
        variances = ops.means(ops.apply(np.square, weighted)) - ops.means(weighted) ** 2
        columns = np.sort(columns[np.argsort(-variances)[:MOST_COLUMNS]])
    return np.where(has[:, None], ops.as_floats(matrix[:, columns], keep_sparse=False), np.nan)


class _Copula:
    """The null distribution of one view."""

    def __init__(self, table: np.ndarray) -> None:
        self.gaps = np.isnan(table.T)
        ranked = np.sort(table.T)
        self.scores, self.values = np.zeros(ranked.shape, np.float32), ranked
        for column, gaps, values, scores in zip(table.T, self.gaps, ranked, self.scores, strict=True):
            if len(known := values[: np.count_nonzero(~gaps)]):
                ranks = (known.searchsorted(column[~gaps]) + known.searchsorted(column[~gaps], "right")) / 2
                scores[~gaps] = (normal := special.ndtri(ranks / len(known))) - normal.mean()
                if np.count_nonzero(np.diff(known)) >= FEW_LEVELS:
                    known[:] = _one_peak(known)

    def draw(self, signs: np.ndarray, shuffle: np.ndarray) -> np.ndarray:
        """Rotate the normal scores among the samples, which keeps their correlations, and map them back."""
        turned = fft.dct(fft.dct(self.scores * signs[0], norm="ortho")[:, shuffle] * signs[1], norm="ortho")
        order = np.where(self.gaps, np.inf, turned).argsort()
        drawn = np.empty_like(self.values)
        np.put_along_axis(drawn, order, self.values, axis=1)
        return drawn.T


def _one_peak(ranked: np.ndarray) -> np.ndarray:
    """Narrow the valleys of a distribution, where quantiles lie much further apart than on both sides."""
    knots = np.linspace(0, len(ranked) - 1, int(np.clip(len(ranked) // 8, 3, 13))).astype(int)
    steps = np.diff(ranked[knots])
    least = np.where(steps > 0, steps, np.inf)
    most = VALLEY * np.maximum(np.minimum.accumulate(least), np.minimum.accumulate(least[::-1])[::-1])
    if (steps <= most).all():
        return ranked
    closed = np.interp(ranked, ranked[knots], np.r_[0, np.minimum(steps, most).cumsum()])
    return ranked[0] + closed * (ranked[-1] - ranked[0]) / closed[-1]


def _best_split(points: np.ndarray) -> float:
    """Return the share of the variance on ten principal axes that the best split in two explains."""
    centred = points - points.mean(axis=0)
    scores = centred @ linalg.eigh(centred.T @ centred, check_finite=False)[1][:, -10:]
    sides = np.sign(scores[:, -3:])
    for _ in range(8):
        shares = np.clip((sides > 0).mean(axis=0), 1e-6, 1 - 1e-6)
        upper = scores.T @ (sides > 0) / len(scores)
        high, low = upper / shares, -upper / (1 - shares)
        sides = scores @ (high - low) - (np.square(high) - np.square(low)).sum(axis=0) / 2
    explained = np.square(upper).sum(axis=0) / (shares * (1 - shares))
    return float(explained.max() / (np.square(scores).sum() / len(scores) + 1e-20))


def _deepest_valley(points: np.ndarray, cells: np.ndarray) -> float:
    """Return the least density that must be crossed to get from every cell to every other."""
    return float(-minimum_spanning_tree(-valleys(points, cells)).data.max(initial=-1))
