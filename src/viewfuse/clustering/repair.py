"""Mending a partition on the neighbour graph.

k-means likes clusters of one size, so it cuts a large group in two and lets two small ones share a cluster.
Cutting the graph alone has the opposite fault: it spends clusters on small loose pieces. So the k-means
partition stands, except where the graph shows plainly that a cut is in the wrong place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewfuse.clustering.kmeans import membership
from viewfuse.neighbors import adjacency, search
from viewfuse.neighbors.exact import Device

_ACROSS = 0.5  # the weight of all links across views, against that of the links between neighbours
_SIZE_POWER = 0.7  # at 0 any loose crumb is worth a cluster, at 1 only a piece of some size
_STRAY_LINKS = 5  # added to every cut but an empty one, since a few links more or less are chance
_SMOOTHING_STEPS = 20


@dataclass(frozen=True)
class Links:
    """Two graphs on the same samples.

    Attributes
    ----------
    near : sparse matrix
        Neighbours in the joined views.
    confirmed : sparse matrix
        Those, and links from each view's code to the samples that the other views put there. A boundary
        that only one view sees, such as the slant of a digit, is crossed by many of these.
    """

    near: sparse.csr_array
    confirmed: sparse.csr_array

    @classmethod
    def of(cls, neighbors: np.ndarray, codes: Sequence[np.ndarray], present: np.ndarray, device: Device) -> Self:
        """Build the graphs from neighbour lists and from each view's codes, which are zero where absent."""
        near = confirmed = adjacency(neighbors)
        total = np.sum(codes, axis=0)
        for code, has in zip(codes, present.T, strict=True):
            rows = np.flatnonzero(has & (present.sum(axis=1) > 1))
            if len(rows) > len(present) / 4:
                others = (total - code)[rows]
                others /= np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-12)
                found = search(code[rows], others, min(neighbors.shape[1], len(rows)), device)[1]
                confirmed = confirmed + adjacency(found, rows, len(present)) * (_ACROSS / len(codes))
        return cls(near, confirmed)

    def among(self, rows: np.ndarray) -> "Links":
        """Return the graphs on some of the samples."""
        return Links(self.near[rows][:, rows], self.confirmed[rows][:, rows])


def repair(labels: np.ndarray, embedding: np.ndarray, links: Links) -> np.ndarray:
    """Return better labels, with as many clusters.

    Every cluster is cut at its weakest place. While some other two pieces are bound together far more
    strongly than a cluster's halves, that cluster is split and those pieces are merged. Then samples at
    the borders follow their neighbours.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    k = labels.max() + 1
    if k < 2:
        return labels
    graphs = [graph.tocoo() for graph in (links.near, links.confirmed)]
    weakest, side = np.full(k, np.inf), np.zeros(len(labels), int)
    changed = np.arange(k)
    decisive = np.clip(0.6 * np.sqrt(k), 1.4, 3.5)  # among more clusters, the best move looks better by chance
    for _ in range(k):
        rows = np.flatnonzero(np.isin(labels, changed))
        weakest[changed], side[rows] = _weakest_splits(rows, np.searchsorted(changed, labels[rows]), embedding, graphs)
        halves = 2 * labels + side
        sizes = np.bincount(halves, minlength=2 * k)
        cuts = [np.bincount(halves[g.row] * 2 * k + halves[g.col], g.data, 4 * k * k).reshape(2 * k, -1) for g in graphs]
        moves = []
        for loose in np.argsort(weakest)[:3]:
            piece = np.arange(2 * k) // 2
            piece[2 * loose + 1] = k
            pieces = membership(piece, k + 1).T
            counts = np.maximum(pieces @ sizes, 1)
            bonds = np.triu(_bond([pieces @ (pieces @ cut).T for cut in cuts], counts[:, None], counts), 1)
            bonds[loose, k] = 0
            a, b = np.unravel_index(bonds.argmax(), bonds.shape)
            moves.append((bonds[a, b] / weakest[loose], a, b, loose))
        gain, a, b, loose = max(moves)
        if gain < decisive:
            break
        labels[halves == 2 * loose + 1] = k
        labels[labels == b] = a
        labels[labels == k] = b
        changed = np.setdiff1d([a, b, loose], k)
    return _follow_neighbors(labels, k, links.confirmed)


def _bond(cuts: Sequence[np.ndarray], one_side: np.ndarray, other_side: np.ndarray) -> np.ndarray:
    """Return how densely two sets of samples are linked, from the weight between them in both graphs."""
    near, confirmed = cuts
    weight = np.sqrt((near + _STRAY_LINKS) * (confirmed + _STRAY_LINKS))
    small, large = np.minimum(one_side, other_side), np.maximum(one_side, other_side)
    return np.where(near > 0, weight, 1e-3 * weight) / (small * large**_SIZE_POWER)


def _weakest_splits(
    rows: np.ndarray, labels: np.ndarray, embedding: np.ndarray, graphs: Sequence[sparse.coo_array]
) -> tuple[np.ndarray, np.ndarray]:
    """Cut in two each of the clusters that ``rows`` make up. Return each cut's bond, and each row's side."""
    position, cluster = np.zeros(len(embedding), int), np.full(len(embedding), -1)
    position[rows], cluster[rows] = np.arange(len(rows)), labels
    edges = []
    for graph in graphs:
        inside = (cluster[graph.row] == cluster[graph.col]) & (cluster[graph.row] >= 0)
        edges.append((position[graph.row[inside]], position[graph.col[inside]], graph.data[inside]))
    first, second, weights = edges[0]
    near = sparse.csr_array((weights, (first, second)), shape=(len(rows),) * 2)

    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    owner = np.sort(labels)
    before = np.arange(1, len(rows) + 1) - starts[owner]
    after = sizes[owner] - before
    weakest, side = np.full(len(sizes), np.inf), np.zeros(len(rows), int)
    for direction in _smooth_directions(near, labels, embedding[rows]).T:
        # Lined up by cluster and then along the direction, every place is a cut. An edge opens at its
        # earlier end and closes at its later one.
        place = np.argsort(np.lexsort((direction, labels)))
        cuts = [
            np.bincount(place[a], weight * np.sign(place[b] - place[a]), len(rows)).cumsum().round(2)
            for a, b, weight in edges
        ]
        bonds = np.where(np.minimum(before, after) < 2, np.inf, _bond(cuts, before, np.maximum(after, 1)))
        best = np.lexsort((bonds, owner))[starts]
        side = np.where((bonds[best] < weakest)[labels], place > best[labels], side)
        weakest = np.minimum(weakest, bonds[best])
    return weakest, side


def _smooth_directions(graph: sparse.csr_array, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return three numbers per sample that change little along edges: roughly each cluster's Fiedler vectors."""
    degrees = graph.sum(axis=1) + 1
    walk = sparse.diags_array(1 / degrees) @ (graph + sparse.eye_array(len(degrees), dtype=np.float32))
    members = membership(labels, labels.max() + 1).T
    values = start @ np.random.default_rng(0).standard_normal((start.shape[1], 8), dtype=np.float32)
    for step in range(_SMOOTHING_STEPS):
        values = walk @ values
        if step % 5 == 4:  # taking out each cluster's mean keeps its differences within float32's reach
            values -= (members @ (values * degrees[:, None]) / (members @ degrees)[:, None])[labels]
    # Rayleigh–Ritz in each cluster: the combinations of the columns that a further step changes least.
    weighted, stepped = values * degrees[:, None].astype(float), walk @ values
    spread, kept = (members @ (weighted[:, :, None] * x[:, None]).reshape(len(values), -1) for x in (values, stepped))
    sizes, axes = np.linalg.eigh(spread.reshape(-1, 8, 8))
    white = axes / np.sqrt(np.maximum(sizes, 1e-9 * sizes[:, -1:] + 1e-60))[:, None]
    best = np.linalg.eigh(white.transpose(0, 2, 1) @ kept.reshape(-1, 8, 8) @ white)[1][:, :, -3:]
    return np.einsum("ni,nij->nj", values, (white @ best)[labels])


def _follow_neighbors(labels: np.ndarray, k: int, graph: sparse.csr_array, rounds: int = 3) -> np.ndarray:
    """Lower the normalised cut by a few rounds of kernel k-means, so long as no cluster empties."""
    degrees = graph.sum(axis=1)
    for _ in range(rounds):
        members = membership(labels, k)
        pull = (graph @ members).toarray()
        pull[np.arange(len(labels)), labels] += 0.2 * degrees  # reluctance to move, against oscillation
        volumes = members.T @ degrees
        moved = (2 * pull / degrees[:, None] / volumes - (members.T @ pull).diagonal() / volumes**2).argmax(axis=1)
        if len(np.unique(moved)) < k:
            break
        labels = moved
    return labels
