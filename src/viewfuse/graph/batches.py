"""Batches: the mutual nearest neighbours between them, and the shifts that bring those together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from viewfuse.graph.kmeans import costs, kmeans, means
from viewfuse.graph.neighbors import search
from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import squared_lengths

MUTUAL = 10  # neighbours in the other batch
PARTNERS = 4  # that each batch is matched with at least, so that the cost grows gently with their number
REGIONS = 12
REGION_SIZE = 40
ROUNDS = 4
PRIOR = 5  # samples' worth of belief that a region shifts as its batch does, and a batch not at all
FAR = 2.0
LINKS = 1.0
MOST_MATCHED = 1500  # samples of a batch


@dataclass(frozen=True)
class Shift:
    """Moves the samples of one batch, each by the offsets of the regions that it lies near.

    Attributes
    ----------
    centres, offsets : ndarray of shape (n_regions, width)
        In the joined views.
    softness : float
        The squared distance over which one region gives way to the next.
    """

    centres: np.ndarray
    offsets: np.ndarray
    softness: float

    @classmethod
    def none(cls, points: np.ndarray) -> "Shift":
        """Return the regions of a batch's points, with offsets of 0."""
        labels = kmeans(
            points, int(np.clip(len(points) // REGION_SIZE, 1, REGIONS)), np.random.default_rng(0)
        )
        centres = means(points, labels) * (len(points) > 2)  # a mean of so few would give the samples away
        return cls(
            centres,
            np.zeros_like(centres),
            float(squared_lengths(points - centres[labels]).mean()) / 4 + 1e-9,
        )

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return each point's offset."""
        return self._shares(points) @ self.offsets

    def toward(self, points: np.ndarray, pulls: np.ndarray, belief: np.ndarray) -> "Shift":
        """Return the shift that also follows each point's pull, as far as the belief in it goes, up to 1."""
        overall = belief @ pulls / (belief.sum() + PRIOR)
        shares = self._shares(points).T * belief
        own = shares @ (pulls - overall) / (shares.sum(axis=1, keepdims=True) + PRIOR)
        return Shift(self.centres, (self.offsets + overall + own).astype(np.float32), self.softness)

    def _shares(self, points: np.ndarray) -> np.ndarray:
        found = costs(points, self.centres)
        shares = np.exp((found.min(axis=1, keepdims=True) - found) / np.float32(self.softness))
        return shares / shares.sum(axis=1, keepdims=True)


def fit_shifts(joined: np.ndarray, completed: np.ndarray, batch: np.ndarray) -> dict[int, Shift]:
    """Return the shift of each batch that brings its samples to their mutual neighbours in the others.

    Regions are judged by ``joined``, which depends on no other sample, and neighbours by ``completed``.
    """
    members = {int(number): np.flatnonzero(batch == number)[:MOST_MATCHED] for number in np.unique(batch)}
    shifts = {number: Shift.none(joined[rows]) for number, rows in members.items()}
    moved = completed.copy()
    for turn in range(ROUNDS):
        pulls, belief = _pulls(_across(moved, list(members.values()), turn), moved, moved)
        for number, rows in members.items():  # both ends of a pair move, so each goes half of the way
            shifts[number] = shifts[number].toward(joined[rows], pulls[rows] / 2, belief[rows])
            moved[rows] = completed[rows] + shifts[number](joined[rows])
    return shifts


def fit_shift(joined: np.ndarray, completed: np.ndarray, reference: np.ndarray) -> Shift:
    """Return the shift that brings a new batch to its mutual neighbours among fixed points."""
    shift = Shift.none(joined)
    for _ in range(ROUNDS):
        moved = completed + shift(joined)
        ours, theirs, weights = _mutual(moved, reference)
        pairs = sparse.csr_array((weights, (ours, theirs)), (len(moved), len(reference)))
        shift = shift.toward(joined, *_pulls(pairs, moved, reference))
    return shift


def corrected(views: Prepared, batch: np.ndarray, shifts: Sequence[Shift] | Mapping[int, Shift]) -> Prepared:
    """Return the views with each sample moved by its batch's shift. A batch of -1 stays."""
    offsets = np.zeros_like(views.joined)
    for number in np.unique(batch[batch >= 0]):
        offsets[batch == number] = shifts[number](views.joined[batch == number])
    return views.moved(offsets)


def linked(graph: sparse.csr_array, points: np.ndarray, batch: np.ndarray) -> sparse.csr_array:
    """Add links between mutual neighbours in different batches, together as strong as the graph's own."""
    pairs = _across(points, [np.flatnonzero(batch == number) for number in np.unique(batch)], ROUNDS)
    return graph + pairs * np.float32(LINKS * graph.sum() / max(pairs.sum(), 1))


def _pulls(
    pairs: sparse.csr_array, points: np.ndarray, partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    totals = pairs.sum(axis=1)
    return pairs @ partners / np.maximum(totals, 1e-9)[:, None] - points, np.minimum(totals, 1)


def _across(points: np.ndarray, members: list[np.ndarray], seed: int) -> sparse.csr_array:
    """Return the symmetric matrix of mutual neighbours between batches that lie near on a random ring."""
    ring = np.random.default_rng(seed).permutation(len(members))
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32))]
    for a, b in combinations(range(len(ring)), 2):
        if min(b - a, len(ring) + a - b) <= PARTNERS // 2:
            one, other = members[ring[a]], members[ring[b]]
            ours, theirs, weights = _mutual(points[one], points[other])
            found.append((one[ours], other[theirs], weights))
    ours, theirs, weights = map(np.concatenate, zip(*found, strict=True))
    pairs = sparse.csr_array((weights, (ours, theirs)), (len(points),) * 2)
    return pairs + pairs.T


def _mutual(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows on either side of each pair of mutual neighbours, and the pair's weight."""
    distances, forth = search(one, other, min(MUTUAL, len(other)))
    limits = search(other, one, min(MUTUAL, len(one)))[0][:, -1]
    ours, places = np.nonzero(distances <= limits[forth] * 1.0001)
    found = distances[ours, places]
    weights = np.minimum(1, FAR * np.median(found) / np.maximum(found, 1e-12)) ** 4
    return ours, forth[ours, places], weights.astype(np.float32)
