"""Choosing the number of clusters, and the levels around it."""

from dataclasses import dataclass, field

import numpy as np

from viewfuse.clustering import Tree, smoothed
from viewfuse.clustering.partition import pieces
from viewfuse.graph import TrainingSet, between
from viewfuse.graph.kmeans import membership

MOST_LEVELS = 5
RESOLUTION = 0.4
NEAR_TIE = 0.01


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
        Other numbers that score nearly as well.
    """

    k: int
    scores: dict[int, float] = field(default_factory=dict)
    rule: str = ""
    ties: list[int] = field(default_factory=list)


def choose(data: TrainingSet, embedding: np.ndarray, k_range: tuple[int, int] | None) -> Choice:
    """Score the cuts of one tree."""
    points = smoothed(embedding, data.graph)
    low, high = k_range or (2, int(np.clip(len(data) // 4, 2, 100)))
    parts = pieces(points, data.graph, 2 * high, np.random.default_rng(data.seed))
    tree, links = Tree.of(parts, points, data.graph), between(data.graph, parts)
    scores = {k: _score(links, tree.cut(k)) for k in range(min(low, len(tree)), min(high, len(tree)) + 1)}
    k = max(scores, key=scores.__getitem__)
    return Choice(
        k, scores, "", [other for other in scores if other != k and scores[other] > scores[k] - NEAR_TIE]
    )


def level_sizes(tree: Tree, links: np.ndarray, k: int) -> list[int]:
    """Return the numbers of clusters of the levels to offer beside ``k``."""
    return sorted({k} | {x for x in (k // 4, k // 2, 2 * k, 4 * k) if 2 <= x <= len(tree)})


def _score(links: np.ndarray, labels: np.ndarray) -> float:
    members = membership(labels)
    links = members @ (members @ links).T / links.sum()
    return float(links.trace() - RESOLUTION * np.square(links.sum(axis=1)).sum())
