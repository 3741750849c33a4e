"""Choosing the number of clusters, and the levels around it."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from viewfuse.clustering import Tree, smoothed
from viewfuse.clustering.partition import pieces
from viewfuse.evidence.valleys import valleys
from viewfuse.graph import TrainingSet, between
from viewfuse.graph.links import components

# The score's weights lie in the middle of a wide plateau on the public sets.
PER_CLUSTER, LEAKS, ELBOW = 0.6, 5.0, 0.6
NEAR_TIE = 0.15
FLAT = 0.8  # a density between two clusters, against their peaks, that is no valley
STRAY = 0.5  # the weight of links that a stray sample may add to those that leave a group
APART = 0.001  # the share of its links that leave a group that lies apart
TREES = 3  # whose scores are averaged
PIECES, MOST_PIECES = 160, 640
MOST_LEVELS, LEVEL_STEP = 5, 1.5  # levels differ by at least this factor


@dataclass(frozen=True)
class Choice:
    """The number of clusters and the evidence for it.

    Attributes
    ----------
    scores : dict of int to float
        Of each number that was tried, as measured. Higher is better.
    rule : str
        What decided, if the best score did not.
    ties : list of int
        Other numbers that score nearly as well, the best first.
    """

    k: int
    scores: dict[int, float] = field(default_factory=dict)
    rule: str = ""
    ties: list[int] = field(default_factory=list)


def choose(data: TrainingSet, embedding: np.ndarray, k_range: tuple[int, int] | None) -> Choice:
    """Score the cuts of trees of small pieces. Without a range, the pieces double while they are too few."""
    points, rng = smoothed(embedding, data.graph), np.random.default_rng(data.seed)
    low, high = k_range or (2, MOST_PIECES)
    low = max(low, 2)  # one cluster has no score: the verdict says whether there are groups at all
    n_pieces = max(min(PIECES, max(len(data) // 4, min(len(data) // 2, 16))), 2 * high if k_range else 3)
    while True:
        cuts = [pieces(points, data.graph, n_pieces, rng) for _ in range(TREES)]
        trees = [Tree.of(parts, embedding, data.graph) for parts in cuts]
        most = min(map(len, trees))
        if min(high, most) == 1:
            return Choice(1)
        tried = range(min(low, most), max(min(high, most, n_pieces * 3 // 4), min(low, most)) + 1)
        mean = np.mean([_scores(tree)[:most] for tree in trees], axis=0)
        scores = {k: float(mean[k - 1]) for k in tried}
        best = max(scores, key=scores.__getitem__)
        if k_range or 3 * best < n_pieces or 2 * n_pieces > min(MOST_PIECES, len(data) // 3):
            break
        n_pieces *= 2
    k, rule = _separate_groups(data, trees[0], cuts[0], best), ""
    if k == best or k not in scores:
        k = best
    else:
        rule = f"The best score was for {best} clusters, but exactly {k} groups lie well apart."
    ties = [] if rule else [x for x in scores if x != k and scores[x] > scores[k] - NEAR_TIE]
    return Choice(k, scores, rule, sorted(ties, key=scores.__getitem__, reverse=True)[:3])


def level_sizes(tree: Tree, k: int) -> list[int]:
    """Return the numbers of clusters to offer: ``k``, and the best-scoring ones that differ enough."""
    sizes = [k]
    for size in (2 + np.argsort(-_scores(tree)[1 : len(tree) * 3 // 4], kind="stable")).tolist():
        if len(sizes) < MOST_LEVELS and all(max(size, x) >= LEVEL_STEP * min(size, x) for x in sizes):
            sizes.append(size)
    return sorted(sizes)


def _scores(tree: Tree) -> np.ndarray:
    """Return the score of 1, 2, ... clusters. That of 1 is only a placeholder."""
    k = np.arange(1, len(tree) + 1)
    within = np.clip(tree.within, 1e-6, 1 - 1e-6)
    gains = np.maximum(-np.diff(within, prepend=1), 1e-5)
    later = np.append(np.maximum.accumulate(gains[::-1])[::-1][1:], gains[-1])
    leaks = np.maximum(tree.mean_leak, 0) * k / np.maximum(k - 1, 1)  # against those of random clusters
    spread = np.log((1 - within) / within) - PER_CLUSTER * np.log(np.maximum(k - 1, 1))
    return spread - LEAKS * leaks**0.5 + ELBOW * np.log(gains / later)


def _separate_groups(data: TrainingSet, tree: Tree, parts: np.ndarray, best: int) -> int:
    """Return the number of groups that lie far apart, unless ``best`` is more and valleys part them further.

    The score is glad to cut up a large flat group, and hardly notices a tiny one.
    """
    k = 1
    for size in (np.flatnonzero(tree.most_leak < 20 * APART) + 1).tolist():
        links = between(data.graph, tree.cut(size)[parts])
        if (links.sum(axis=1) * (1 - APART) - links.diagonal()).max() < STRAY:
            k = size
    if k >= best:
        return k
    finer = valleys(data.joined, tree.cut(min(best, 2 * k + 2))[parts])
    return k if k > 1 and components(sparse.csr_array(finer > FLAT)).max() < k else best
