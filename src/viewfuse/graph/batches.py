"""Batches: the mutual nearest neighbours between them, and the shifts that bring those together.

Each batch first moves as a whole, toward its best matches. Only pairs that then lie close, against the
distances between groups, move its regions. So a group that one batch has alone stays apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from viewfuse.graph.kmeans import costs, kmeans, means
from viewfuse.graph.neighbors import search
from viewfuse.prepare import Prepared
from viewfuse.prepare.columns import squared_lengths

MUTUAL = 10  # neighbours in the other batch
PARTNERS = 4  # that a batch is matched with in one round, so that the cost grows gently with their number
REGIONS, REGION_SIZE = 12, 40  # the most regions of a batch, and the samples that one needs
ROUNDS, WHOLE = 6, 4  # in the first four, each batch moves as a whole
PRIOR = 5  # samples' worth of belief that a region shifts as its batch does, and a batch not at all
CLOSE = 0.15  # a true pair's squared distance, against the variance between a batch's neighbourhoods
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
        centres = means(points, labels)
        softness = float(squared_lengths(points - centres[labels]).mean()) / 4 + 1e-9
        is_large = np.bincount(labels) > REGION_SIZE / 10  # the mean of fewer would give the samples away
        centres = centres[is_large] if is_large.any() else np.zeros_like(centres[:1])
        return cls(centres, np.zeros_like(centres), softness)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return each point's offset."""
        return self._shares(points) @ self.offsets

    def toward(self, points: np.ndarray, pulls: np.ndarray, belief: np.ndarray, *, whole: bool) -> "Shift":
        """Return the shift that also follows each point's pull, as far as the belief in it goes, up to 1."""
        step = belief @ pulls / (belief.sum() + PRIOR)
        if not whole:
            shares = self._shares(points).T * belief
            step = step + shares @ (pulls - step) / (shares.sum(axis=1, keepdims=True) + PRIOR)
        return Shift(self.centres, (self.offsets + step).astype(np.float32), self.softness)

    def _shares(self, points: np.ndarray) -> np.ndarray:
        found = costs(points, self.centres)
        shares = np.exp((found.min(axis=1, keepdims=True) - found) / np.float32(self.softness))
        return shares / shares.sum(axis=1, keepdims=True)


class _Side(NamedTuple):
    """Points to match, and each one's neighbourhood mean, which has less noise."""

    points: np.ndarray
    smooth: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "_Side":
        return cls(
            points, points[search(points, points, int(np.clip(len(points) // 5, 1, MUTUAL)))[1]].mean(axis=1)
        )

    def moved(self, offsets: np.ndarray) -> "_Side":
        return _Side(self.points + offsets, self.smooth + offsets)


def fit_shifts(joined: np.ndarray, completed: np.ndarray, batch: np.ndarray) -> dict[int, Shift]:
    """Return the shift of each batch that brings its samples to their mutual neighbours in the others.

    Regions are judged by ``joined``, which depends on no other sample, and neighbours by ``completed``.
    """
    numbers = dict.fromkeys(batch.tolist())  # as they come, so that the batches' names change nothing
    members = {number: np.flatnonzero(batch == number)[:MOST_MATCHED] for number in numbers}
    own, sides = ([x[rows] for rows in members.values()] for x in (joined, completed))
    start, shifts = [_Side.of(points) for points in sides], [Shift.none(points) for points in own]
    for turn in range(ROUNDS if len(members) > 1 else 0):
        now = [side.moved(shift(points)) for side, shift, points in zip(start, shifts, own, strict=True)]
        points, ends = np.vstack([side.points for side in now]), np.cumsum([len(x) for x in own])[:-1]
        pulls, belief = _pulls(_across(now, turn), points, points)
        shifts = [  # both ends of a pair move, so each goes half of the way
            shift.toward(*parts, whole=turn < WHOLE)
            for shift, *parts in zip(
                shifts, own, np.split(pulls / 2, ends), np.split(belief, ends), strict=True
            )
        ]
    return dict(zip(members, shifts, strict=True))


def fit_shift(joined: np.ndarray, completed: np.ndarray, reference: np.ndarray) -> Shift:
    """Return the shift that brings a new batch to its mutual neighbours among fixed means."""
    start, shift = _Side.of(completed), Shift.none(joined)
    for turn in range(ROUNDS):
        side = start.moved(shift(joined))
        pairs = _mutual(side, _Side(reference, reference), whole=turn < WHOLE).tocsr()
        shift = shift.toward(joined, *_pulls(pairs, side.points, reference), whole=turn < WHOLE)
    return shift


def corrected(views: Prepared, batch: np.ndarray, shifts: Sequence[Shift] | Mapping[int, Shift]) -> Prepared:
    """Return the views with each sample moved by its batch's shift. A batch of -1 stays."""
    offsets = np.zeros_like(views.joined)
    for number in np.unique(batch[batch >= 0]):
        offsets[batch == number] = shifts[number](views.joined[batch == number])
    return views.moved(offsets)


def _pulls(
    pairs: sparse.csr_array, points: np.ndarray, partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    totals = pairs.sum(axis=1)
    return pairs @ partners / np.maximum(totals, 1e-9)[:, None] - points, np.minimum(totals, 1)


def _across(sides: list[_Side], turn: int) -> sparse.csr_array:
    """Return the symmetric matrix of mutual neighbours between batches that lie near on a random ring."""
    ring, starts = (
        np.random.default_rng(turn).permutation(len(sides)),
        np.cumsum([0, *(len(x.points) for x in sides)]),
    )
    found = []
    for a, b in combinations(range(len(ring)), 2):
        if min(b - a, len(ring) + a - b) <= PARTNERS // 2:
            pairs = _mutual(sides[ring[a]], sides[ring[b]], whole=turn < WHOLE)
            found.append((pairs.data, pairs.row + starts[ring[a]], pairs.col + starts[ring[b]]))
    weights, ours, theirs = map(np.concatenate, zip(*found, strict=True))
    links = sparse.csr_array((weights, (ours, theirs)), (starts[-1],) * 2)
    return links + links.T


def _mutual(one: _Side, other: _Side, *, whole: bool) -> sparse.coo_array:
    """Return the belief in each pair of mutual neighbours, from 0 to 1."""
    distances, forth = search(one.points, other.points, min(MUTUAL, len(other.points)))
    limits = search(other.points, one.points, min(MUTUAL, len(one.points)))[0][:, -1]
    ours, places = np.nonzero(distances <= limits[forth] * 1.001 + 1e-6)
    theirs = forth[ours, places]
    apart = squared_lengths(one.smooth[ours] - other.smooth[theirs])
    close = CLOSE * max(side.smooth.var(axis=0).sum() for side in (one, other))
    if whole:
        close = max(close, np.quantile(apart, 0.25))
    belief = np.exp(-np.square(apart / (close + 1e-12)), dtype=np.float32)
    return sparse.coo_array((belief, (ours, theirs)), (len(one.points), len(other.points)))
