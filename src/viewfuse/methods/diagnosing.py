"""Gathering the evidence about a fitted method's clusters."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from viewfuse.clustering import stratified
from viewfuse.data import Views
from viewfuse.data.wording import count
from viewfuse.evidence import stability, verdict
from viewfuse.evidence.diagnosis import Diagnosis
from viewfuse.graph import TrainingSet
from viewfuse.graph.links import completed
from viewfuse.methods import stages
from viewfuse.model import Model
from viewfuse.prepare import Preparation, prepare

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer

_LEAST = 25  # samples of each cluster, so that a small one is judged too


def diagnose(method: "MultiViewClusterer", views: Views, batch: pd.Categorical | None) -> Diagnosis:
    """Return the verdict, stability and mixing for matched views."""
    model, seed = method.model_, method.model_.notes["seed"]
    known = getattr(method, "assignment_", None)
    if known is None or len(known.labels) != len(views):
        known = model.place(views, batch, is_new=False)
    rows = stratified(known.labels, stability.SAMPLE_SIZE, _LEAST, seed)
    data = stages.as_trained(model, views, batch, rows, model.n_clusters, seed)
    embedding = stages.embedded(model.embed, data.views)
    levels = model.centres.levels[:, model.centres.costs(embedding).argmin(axis=1)]
    sample, labels, k = model.measured(views[data.rows]), levels[model.centres.chosen], model.n_clusters
    batch = None if batch is None else batch[data.rows]

    draws = stability.resamples(len(data), seed)
    repeats = [
        _repeat(method, sample, batch, data, embedding, rows, seed + 1 + turn)
        for turn, rows in enumerate(draws)
    ]
    firmness = [
        stability.stability(level, size, ((rows, found[at]) for rows, found in repeats))
        for at, (level, size) in enumerate(zip(levels, model.centres.sizes, strict=True))
    ]
    what = "The whole fit was" if method.is_quick else "Only the last step, clustering the embedding, was"
    among = "the samples" if len(data) >= np.count_nonzero(known.labels >= 0) else count(len(data), "sample")

    some = stratified(labels, verdict.SAMPLE_SIZE, min(_LEAST, verdict.SAMPLE_SIZE // k), seed)
    found, alone = _verdict(model, sample[some], data[some], seed), prepare(sample[some], model.preparations)
    separation = {
        name: stability.view_separation(array[has], labels[some][has], k)
        for name, array, has in zip(alone.names, alone.arrays, alone.present.T, strict=True)
    }
    mixing, notices = None, []
    if batch is not None and len(batch.categories) > 1:
        mixing = stability.mixing(completed(model.prepare(sample)), embedding, labels, batch.codes)
        notices = [
            f"Cluster {cluster} cannot be told from a batch: it may be a group that only one batch holds, "
            "or a difference between batches."
            for cluster in mixing.confounded
        ]
    return Diagnosis(
        structure=found.word,
        explanation=found.explanation,
        separation=found.separation,
        null_separation=found.chance,
        stability=firmness[model.centres.chosen],
        view_separation=pd.DataFrame(separation),
        level_stability=firmness,
        resampled=f"{what} repeated {len(draws)} times, each on {stability.SHARE:.0%} of {among}.",
        mixing=mixing,
        notices=notices,
    )


def _repeat(
    method: "MultiViewClusterer",
    views: Views,
    batch: pd.Categorical | None,
    data: TrainingSet,
    embedding: np.ndarray,
    rows: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Cluster a resample at each level. Return the rows that took part, and their labels."""
    model = method.model_
    k = min(model.n_clusters, len(rows))
    if method.is_quick:
        data = method._training_set(
            views[rows], model.schema, None if batch is None else batch[rows], k, seed
        ).data
        embed = method.embedder(method.learn(data), [array.shape[1] for array in data.views.arrays], k)
        embedding, rows = stages.embedded(embed, data.views), rows[data.rows]
    else:
        data, embedding = data[rows], embedding[rows]
    labels = method.partition(data, embedding, min(k, len(rows)))
    _, parts, tree, _ = stages.tree_around(data, embedding, labels, any_shape=method.any_shape)
    return rows, [tree.cut(size)[parts] for size in model.centres.sizes]


def _verdict(model: Model, views: Views, data: TrainingSet, seed: int) -> verdict.Verdict:
    """Judge the raw views, or with batches the corrected ones, since batches are no groups."""
    if data.batch is None:
        return verdict.judge(views, model.used, model.weights, seed)
    views = Views(dict(zip(data.views.names, data.views.arrays, strict=True)), present=data.views.present)
    steps = {name: Preparation.fit(matrix, "center")[0] for name, matrix in views.matrices.items()}
    return verdict.judge(views, steps, model.weights, seed)
