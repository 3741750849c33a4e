"""What samples can be coloured by. A cluster or a category has one colour throughout a report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from viewfuse.report.plot import CLUSTER_COLOURS, OTHER_COLOURS
from viewfuse.report.summary import cluster_title

if TYPE_CHECKING:
    from viewfuse.result import Result

MOST_KEYS = len(OTHER_COLOURS)  # past this the colours repeat, and a legend would mislead


@dataclass
class Colouring:
    """One value for each sample.

    Attributes
    ----------
    key : str
        How the page's controls refer to it.
    values : ndarray of shape (n_samples,)
        Numbers with NaN for unknown or, if there are ``categories``, their positions with -1 for unknown.
    """

    key: str
    name: str
    values: np.ndarray
    categories: list[str] | None = None
    colours: list[str] = field(default_factory=list)


def levels(found: Result) -> list[Colouring]:
    """Return the clusterings, coarse to fine. The chosen one has the key "cluster"."""
    labels = found.assignment.labels
    placed = labels >= 0
    colourings = []
    for name, column in found.levels.items():
        codes = column.to_numpy()
        if np.array_equal(codes, labels):
            titles = [cluster_title(found, cluster) for cluster in range(found.n_clusters)]
            colours = _cycled(CLUSTER_COLOURS, 0, found.n_clusters)
            colourings.append(Colouring("cluster", "cluster", codes, titles, colours))
        else:
            size = len(found.level_stability[name])
            shared = overlap(codes[placed], labels[placed], size, found.n_clusters)
            titles = [str(cluster) for cluster in range(size)]
            colourings.append(Colouring(name, f"cluster (of {size})", codes, titles, _inherited(shared)))
    return colourings


def overlap(rows: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """Count the samples with each pair of codes, leaving out those with -1."""
    both = (rows >= 0) & (columns >= 0)
    pairs = rows[both].astype(np.int64) * n_columns + columns[both]
    return np.bincount(pairs, minlength=n_rows * n_columns).reshape(n_rows, n_columns)


def _inherited(shared: np.ndarray) -> list[str]:
    """Give a chosen cluster's colour to its largest part, or to the whole of which it is the largest part."""
    spare = count(shared.shape[1])
    heirs = shared.argmax(axis=0)
    places = [main if heirs[main] == own else next(spare) for own, main in enumerate(shared.argmax(axis=1))]
    return [CLUSTER_COLOURS[place % len(CLUSTER_COLOURS)] for place in places]


def facts(found: Result) -> list[Colouring]:
    """Return the known labels, the batch, and the facts that go most strongly with the clusters first."""
    colourings, used = [], 0
    for key, name, column in _columns(found):
        if isinstance(column.dtype, pd.CategoricalDtype):
            known = pd.Categorical(column).remove_unused_categories()
            colours = _cycled(OTHER_COLOURS, used, len(known.categories))
            colourings.append(Colouring(key, name, known.codes, list(map(str, known.categories)), colours))
            used += len(colours)
        else:
            colourings.append(Colouring(key, name, column.to_numpy(float)))
    return colourings


def _columns(found: Result) -> Iterator[tuple[str, str, pd.Series | pd.Categorical]]:
    if found.truth is not None:
        yield "truth", "known label", found.truth
    batch = None
    if found.batch is not None:
        texts = np.asarray(found.batch.astype(str))
        same = (name for name, fact in found.facts.items() if np.array_equal(fact.astype(str), texts))
        batch = next(same, None)
        yield "batch", batch or "batch", found.batch
    for position, name in enumerate(found.associations.index):
        if name != batch:
            yield f"fact-{position}", name, found.facts[name]


def _cycled(colours: tuple[str, ...], start: int, size: int) -> list[str]:
    start %= len(colours)
    return list(islice(cycle(colours), start, start + size))
