"""Mending a partition on the neighbour graph.

k-means likes clusters of one size, so it cuts a large group in two and lets two small ones share a cluster.
Cutting the graph alone has the opposite fault: it spends clusters on small loose pieces. So the k-means
partition stands, except where the graph shows plainly that a cut is in the wrong place.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from viewfuse.clustering.kmeans import between, membership
from viewfuse.neighbors import adjacency
from viewfuse.neighbors.exact import Device, cheapest

_ACROSS = 0.7  # the weight of all links across views, against that of the links between neighbours
_TARGETS = 3000  # the most samples that such links lead to
_SIZE_POWER = 0.7  # at 0 any loose crumb is worth a cluster, at 1 only a piece of some size
_FIRST_MOVE = 1.4  # how much stronger a bond must be before the k-means partition is doubted at all
_STRAY_LINKS = 5  # added to every cut, since a few links more or less are chance
_SMOOTHING_STEPS = 15
_TRIAL_VECTORS = 8


def cross_view_links(
    codes: Sequence[np.ndarray], present: np.ndarray, k: int, device: Device
) -> sparse.csr_array:
    """Link each view's code of a sample to the ``k`` samples that the other views put at that place.

    A boundary that only one view sees, such as the slant of a digit, is crossed by many of these links.
    The codes are zero where a view is absent, and their rows are in random order.
    """
    links = sparse.csr_array((len(present),) * 2, dtype=np.float32)
    total = np.sum(codes, axis=0)
    for code, has in zip(codes, present.T, strict=True):
        rows = np.flatnonzero(has & (present.sum(axis=1) > 1))
        if len(rows) > len(present) / 4:
            others = (total - code)[rows[:_TARGETS]]
            others /= np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-12)
            found = cheapest(code[rows], -others, min(k, len(others)), device)[1]
            links += adjacency(found, rows, len(present))
    return links * (_ACROSS / len(codes))


def repair(
    labels: np.ndarray, embedding: np.ndarray, near: sparse.csr_array, across: sparse.csr_array
) -> np.ndarray:
    """Return better labels, with as many clusters.

    Every cluster is cut at its weakest place. While some other two pieces are bound together far more
    strongly than a cluster's halves, that cluster is split and those pieces are merged. The
    partition met on the way with the lowest normalised cut is kept, and samples at its borders follow their
    neighbours. A bond counts both in the neighbour graph ``near`` and in that
    graph with the links ``across`` views added.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    k = labels.max() + 1
    if k < 2:
        return labels
    least = max(2, 0.3 * len(labels) / k)  # a smaller piece must be an island: see `prefer_islands`
    # Among more clusters, the best move looks better by chance.
    decisive = np.clip(0.6 + 0.13 * k, 1.1, 3.5)
    visited = []
    weakest, side = np.full(k, np.inf), np.zeros(len(labels), int)
    changed, graphs = np.arange(k), (near, near + across)
    for step in range(k + 10):
        rows = np.flatnonzero(np.isin(labels, changed))
        weakest[changed], side[rows] = _weakest_splits(
            np.searchsorted(changed, labels[rows]),
            embedding[rows],
            [g[rows][:, rows].tocoo() for g in graphs],
            least,
        )
        halves = 2 * labels + side
        sizes, cuts = np.bincount(halves, minlength=2 * k), [between(g, halves, 2 * k) for g in graphs]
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
        if gain < (decisive if step else max(decisive, _FIRST_MOVE)):
            break
        labels[halves == 2 * loose + 1] = k
        labels[labels == b] = a
        labels[labels == k] = b
        changed = np.setdiff1d([a, b, loose], k)
        visited.append(labels.copy())
    labels = min(visited, key=lambda found: _normalised_cut(graphs[1], found), default=labels)
    return _follow_neighbors(labels, k, graphs[1])


def _normalised_cut(graph: sparse.csr_array, labels: np.ndarray) -> float:
    links = between(graph, labels)
    return float((1 - links.diagonal() / links.sum(axis=1)).sum())


def _bond(cuts: Sequence[np.ndarray], one_side: np.ndarray, other_side: np.ndarray) -> np.ndarray:
    """Return how densely two sets of samples are linked, from the weight between them in both graphs."""
    small, large = np.minimum(one_side, other_side), np.maximum(one_side, other_side)
    return np.sqrt((cuts[0] + _STRAY_LINKS) * (cuts[1] + _STRAY_LINKS)) / (small * large**_SIZE_POWER)


def _weakest_splits(
    labels: np.ndarray, embedding: np.ndarray, graphs: Sequence[sparse.coo_array], least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cut every cluster into two parts of at least ``least``. Return each cut's bond, and each row's side."""
    edges = []
    for graph in graphs:
        inside = labels[graph.row] == labels[graph.col]
        edges.append((graph.data[inside], (graph.row[inside], graph.col[inside])))
    sizes = np.bincount(labels)
    starts, owner = np.cumsum(sizes) - sizes, np.sort(labels)
    before = np.arange(1, len(labels) + 1) - starts[owner]
    after = sizes[owner] - before
    weakest, side = np.full(len(sizes), np.inf), np.zeros(len(labels), int)
    within = sparse.csr_array(edges[0], shape=graphs[0].shape)
    for direction in _smooth_directions(within, labels, embedding).T:
        # Lined up by cluster and then along the direction, every place is a cut. An edge opens at its
        # earlier end and closes at its later one.
        place = np.argsort(np.lexsort((direction, labels)))
        cuts = [
            np.bincount(place[a], w * np.sign(place[b] - place[a]), len(labels)).cumsum()
            for w, (a, b) in edges
        ]
        bonds = np.where(np.minimum(before, after) < least, np.inf, _bond(cuts, before, np.maximum(after, 1)))
        best = np.lexsort((bonds, owner))[starts]
        side = np.where((bonds[best] < weakest)[labels], place > best[labels], side)
        weakest = np.minimum(weakest, bonds[best])
    return weakest, side


def _smooth_directions(graph: sparse.csr_array, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return three columns that change little along edges: roughly each cluster's Fiedler vectors."""
    degrees = graph.sum(axis=1) + 1
    walk = sparse.diags_array(1 / degrees) @ (graph + sparse.eye_array(len(degrees), dtype=np.float32))
    members = membership(labels, labels.max() + 1).T
    values = start @ np.random.default_rng(0).standard_normal(
        (start.shape[1], _TRIAL_VECTORS), dtype=np.float32
    )
    for step in range(_SMOOTHING_STEPS):
        values = walk @ values
        if step % 5 == 4:  # taking out each cluster's mean keeps its differences within float32's reach
            values -= (members @ (values * degrees[:, None]) / (members @ degrees)[:, None])[labels]
    # Rayleigh–Ritz in each cluster: the combinations of the columns that a further step changes least.
    weighted = (values * degrees[:, None].astype(float))[:, :, None]
    spread, kept = (
        (members @ (weighted * x[:, None]).reshape(len(x), -1)).reshape(-1, _TRIAL_VECTORS, _TRIAL_VECTORS)
        for x in (values, walk @ values)
    )
    sizes, axes = np.linalg.eigh(spread)
    white = axes / np.sqrt(np.maximum(sizes, 1e-9 * sizes[:, -1:] + 1e-60))[:, None]
    best = np.linalg.eigh(white.transpose(0, 2, 1) @ kept @ white)[1][:, :, -3:]
    return np.einsum("ni,nij->nj", values, (white @ best)[labels])


def _follow_neighbors(labels: np.ndarray, k: int, graph: sparse.csr_array, rounds: int = 3) -> np.ndarray:
    """Lower the normalised cut by a few rounds of kernel k-means, so long as no cluster empties."""
    degrees = graph.sum(axis=1)
    for _ in range(rounds):
        members = membership(labels, k)
        pull = (graph @ members).toarray()
        pull[np.arange(len(labels)), labels] += 0.2 * degrees  # reluctance to move, against oscillation
        volumes = members.T @ degrees
        moved = (2 * pull / degrees[:, None] / volumes - (members.T @ pull).diagonal() / volumes**2).argmax(
            axis=1
        )
        if len(np.unique(moved)) < k:
            break
        labels = moved
    return labels
