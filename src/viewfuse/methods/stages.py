"""The stages of a fit that are the same for every method, each a function from plain data to plain data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from viewfuse.clustering import Centres, Tree, stratified
from viewfuse.data import Views
from viewfuse.evidence.choose_k import level_sizes
from viewfuse.graph import TrainingSet
from viewfuse.graph.batches import Shift, corrected, fit_shifts
from viewfuse.graph.kmeans import costs, kmeans, means, renumbered, subdivide
from viewfuse.graph.links import completed
from viewfuse.model import Assignment, Embed, Model
from viewfuse.model.landmarks import MEMBERS, coordinates
from viewfuse.prepare import Prepared, blocks, prepare
from viewfuse.prepare.columns import squared_lengths

CENTRES = 120  # in the embedding, or four for each cluster if that is more
PILOT_SIZE, COVER_CELLS, COVER_SIZE = 4000, 32, 150
FAR = 1.3  # times the squared distance from its cell's mean that 99% of the samples stay within


def covering_draw(views: Views, usable: np.ndarray, pilot: Prepared, size: int, seed: int) -> np.ndarray:
    """Return about ``size`` of the usable rows, with some tens from every part of the data, however rare.

    The parts are the k-means cells of a random ``pilot`` sample, and the rows that lie far outside each.
    """
    points = np.hstack(coordinates(pilot))
    centres = means(points, kmeans(points, COVER_CELLS, np.random.default_rng(seed), 3))
    limit = FAR * np.quantile(costs(points, centres).min(axis=1) + squared_lengths(points), 0.99)
    parts = np.empty(len(views), int)
    for rows in blocks(len(views), pilot.preparations):
        points = np.hstack(coordinates(prepare(views[rows], pilot.preparations)))
        found = costs(points, centres)
        parts[rows] = 2 * found.argmin(axis=1) + (found.min(axis=1) + squared_lengths(points) > limit)
    return usable[stratified(parts[usable], size, min(COVER_SIZE, size // (4 * COVER_CELLS)), seed)]


def without_batches(data: TrainingSet, batch: pd.Categorical | None) -> tuple[TrainingSet, dict[str, Shift]]:
    """Return the samples corrected for their batches, and each batch's shift."""
    if batch is None:
        return data, {}
    codes = batch.codes[data.rows]
    shifts = fit_shifts(data.views.joined, completed(data.views), codes)
    data = replace(data, views=corrected(data.views, codes, shifts), batch=codes)
    return data, {batch.categories[number]: shift for number, shift in shifts.items()}


def as_trained(
    model: Model, views: Views, batch: pd.Categorical | None, rows: np.ndarray, k: int | None, seed: int
) -> TrainingSet:
    """Return those of the rows that a model can place, prepared and corrected as it does."""
    prepared, codes = model.prepare(views[rows]), None if batch is None else batch.codes[rows]
    if codes is not None:
        prepared = corrected(prepared, codes, model.shifts_for(views, batch))
    return TrainingSet(prepared, k, seed, codes, rows)[prepared.usable(model.needs_all_views)]


def embedded(embed: Embed, views: Prepared) -> np.ndarray:
    """Return the embedding of any number of samples."""
    return np.vstack([embed(views[rows]) for rows in blocks(len(views), {})])


def tree_around(
    data: TrainingSet, embedding: np.ndarray, labels: np.ndarray, *, any_shape: bool
) -> tuple[np.ndarray, np.ndarray, Tree, int]:
    """Return centres for these clusters, each sample's nearest, a tree of them, and the number of clusters.

    Clusters of ``any_shape`` get several centres each, which the finer levels are made of. Others get their
    mean, as in k-means.
    """
    parts = subdivide(embedding, labels, max(CENTRES, 4 * labels.max()), MEMBERS) if any_shape else labels
    points, owners = means(embedding, parts), np.zeros(parts.max() + 1, int)
    owners[parts] = labels
    # A centre that no sample is nearest to would leave a cluster empty.
    kept, parts = np.unique(costs(embedding, points).argmin(axis=1), return_inverse=True)
    owners = renumbered(owners[kept])
    return points[kept], parts, Tree.of(parts, embedding, data.graph, owners=owners), int(owners.max()) + 1


def centres_of(data: TrainingSet, embedding: np.ndarray, labels: np.ndarray, *, any_shape: bool) -> Centres:
    """Return calibrated centres for these clusters, with nested levels around them."""
    points, _, tree, k = tree_around(data, embedding, labels, any_shape=any_shape)
    sizes = level_sizes(tree, k)
    centres = Centres(points, np.stack([tree.cut(size) for size in sizes]), sizes.index(k))
    return centres.calibrated(embedding, data.neighbors)


def numbered_by_size(model: Model, placed: Assignment) -> tuple[Model, Assignment]:
    """Return both with each level's clusters counted from the largest, and among equals the first seen."""
    rows = np.flatnonzero(placed.levels[:, 0] >= 0)
    of_centres, of_samples = model.centres.levels.copy(), placed.levels.copy()
    for level, k in enumerate(placed.level_sizes):
        labels, first_seen = of_samples[rows, level], np.full(k, len(of_samples))
        first_seen[labels[::-1]] = rows[::-1]
        order = np.lexsort((first_seen, -np.bincount(labels, minlength=k)))
        numbers = np.argsort(order)
        of_centres[level], of_samples[rows, level] = numbers[of_centres[level]], numbers[labels]
        if level == model.centres.chosen and (overlap := model.landmarks.overlap) is not None:
            model = replace(model, landmarks=replace(model.landmarks, overlap=overlap[:, order][:, :, order]))
    labels = of_samples[:, model.centres.chosen].copy()
    notes = model.notes | {"sizes": np.bincount(of_samples[rows, -1]).tolist()}
    model = replace(model, centres=replace(model.centres, levels=of_centres), notes=notes)
    return model, replace(placed, labels=labels, levels=of_samples)
