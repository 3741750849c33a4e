"""Whether samples fall into groups at all, judged on the prepared input and never on a learned embedding.

The j-th eigenvalue of a neighbour graph's Laplacian says how many edges must be cut to part the graph into
j + 1 pieces. It is compared with that of a null: one Gaussian cloud with the data's covariance, missing
views and normalisation. Correlation, however strong, is thus no evidence of groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg

from viewfuse.neighbors import adjacency, join, nearest

SAMPLE_SIZE = 1000
CLEAR, WEAK = 2.0, 1.45
_MAX_PIECES = 40


@dataclass(frozen=True)
class Structure:
    """How much more easily than the null the data part into 2, 3, ... pieces.

    Attributes
    ----------
    gains : ndarray
        The factor for 2 pieces, for 3, and so on.
    chance : float
        The largest factor that one draw of the null has against the others.
    """

    gains: np.ndarray
    chance: float

    @property
    def separation(self) -> float:
        """The largest of the gains."""
        return float(self.gains.max(initial=1))

    @property
    def verdict(self) -> Literal["clear", "weak", "none"]:
        """The separation as a word."""
        if self.separation >= max(CLEAR, self.chance**2):
            return "clear"
        return "weak" if self.separation >= max(WEAK, self.chance**1.3) else "none"

    @property
    def explanation(self) -> str:
        """The verdict in a sentence or two."""
        words = {
            "clear": "The samples fall into clear groups.",
            "weak": "There are signs of groups, but they overlap or shade into each other.",
            "none": "There is no sign of separate groups, so these clusters may be slices of one cloud.",
        }
        return (
            f"{words[self.verdict]} The data come apart {self.separation:.1f} times as easily as "
            f"a single cloud with the same correlations; chance alone gives about {self.chance:.1f}."
        )


def measure(views: Sequence[np.ndarray], present: np.ndarray, angles: Sequence[bool], seed: int) -> Structure:
    """Compare the data with the null.

    Parameters
    ----------
    views : sequence of ndarray, each of shape (n_samples, width)
        Centred and weighted, with zeros where a view is missing. Up to `SAMPLE_SIZE` rows keep it quick.
    present : bool ndarray of shape (n_samples, n_views)
    angles : sequence of bool
        Which views had their rows scaled to one length.
    """
    if len(present) < 8:
        return Structure(np.ones(1), 1.0)
    rng = np.random.default_rng(seed)
    joined = join(views, present)
    n_draws = int(np.clip(2000 // len(present), 3, 12))
    draws = [_null(joined, views, present, angles, rng) for _ in range(n_draws)]
    real, *nulls = (np.log(_cut_costs(points)) for points in (joined, *draws))
    mean = np.mean(nulls, axis=0)
    chance = np.max(mean - nulls) * n_draws / (n_draws - 1)
    return Structure(np.exp(mean - real), float(np.exp(chance)))


def _null(
    joined: np.ndarray,
    views: Sequence[np.ndarray],
    present: np.ndarray,
    angles: Sequence[bool],
    rng: np.random.Generator,
) -> np.ndarray:
    # Turning the cloud at random among the samples keeps its covariance exactly.
    _, sizes, axes = linalg.svd(joined - joined.mean(axis=0), full_matrices=False)
    noise = rng.standard_normal((len(joined), len(sizes)), dtype=np.float32)
    cloud = (linalg.qr(noise - noise.mean(axis=0), mode="economic")[0] * sizes) @ axes
    parts = np.split(cloud, np.cumsum([view.shape[1] for view in views])[:-1], axis=1)
    parts = [_on_sphere(part) if unit else part for part, unit in zip(parts, angles, strict=True)]
    return join([part * has[:, None] for part, has in zip(parts, present.T, strict=True)], present)


def _on_sphere(cloud: np.ndarray) -> np.ndarray:
    """Give the rows one length while each column keeps its variance."""
    wanted = np.square(cloud).mean(axis=0) + 1e-20
    for _ in range(4):
        cloud = cloud * np.sqrt(wanted / (np.square(cloud).mean(axis=0) + 1e-20))
        cloud *= np.sqrt(wanted.sum() / (np.square(cloud).sum(axis=1, keepdims=True) + 1e-20))
    return cloud


def _cut_costs(points: np.ndarray) -> np.ndarray:
    """Return the smallest Laplacian eigenvalues after the first, raised by what a stray sample would add."""
    n_points = len(points)
    graph = adjacency(nearest(points, int(np.clip(n_points // 6, 2, 12)))[1]).toarray()
    scale = graph.sum(axis=1) ** -0.5
    count = int(np.clip(n_points // 10, 2, _MAX_PIECES))
    top = linalg.eigvalsh(
        graph * scale * scale[:, None], subset_by_index=(n_points - count - 1, n_points - 2)
    )
    return np.maximum(1 - top[::-1], 0) + 2 / n_points
