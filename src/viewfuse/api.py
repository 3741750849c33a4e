"""Clustering with all its evidence, and placing new samples."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewfuse import distributed, metrics
from viewfuse.data import Views
from viewfuse.data.ids import as_text
from viewfuse.errors import InputError
from viewfuse.estimator import MultiViewClusterer
from viewfuse.explain.association import as_facts, associations
from viewfuse.explain.markers import find_markers
from viewfuse.io import labelled, read_metadata
from viewfuse.methods import load, make, method_class
from viewfuse.report.provenance import as_json, provenance, python_call
from viewfuse.result import Prediction, Result

# What can change once a model is trained.
_REUSE_SETTINGS = {"k_range", "device", "verbose"}


def cluster(
    X: Any,
    n_clusters: int | str = "auto",
    *,
    method: str = "neighbor",
    compact: bool = False,
    labels: Any = None,
    metadata: pd.DataFrame | str | Path | None = None,
    reuse: MultiViewClusterer | str | Path | None = None,
    **settings: Any,
) -> Result:
    """Do everything that ``viewfuse cluster`` does, short of writing files.

    Parameters
    ----------
    X : Views, MuData, or dict or list of matrices of shape (n_samples, n_features)
    n_clusters : int or "auto"
    method : {"neighbor", "thcrl", "moriran"}
    compact : bool
        Use the narrower layers of a paper's method, which suit a CPU.
    labels : Series, array of shape (n_samples,), path or column name, optional
        Known classes, used only to score the result. By default those that were read with ``X``.
    metadata : DataFrame or path, optional
        Facts about the samples, indexed by sample ID. They are shown and never trained on.
    reuse : fitted estimator or path of a model file, optional
        Cluster again with this model, without training. It is not changed.
    **settings
        Parameters of the method's estimator. ``random_state`` is 0 unless given.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, n_features=8, random_state=0)
    >>> cluster({"a": X[:, :4], "b": X[:, 4:]}, 3).overview["samples"].tolist()
    [30, 30, 30]
    """
    model = build(n_clusters, method=method, compact=compact, reuse=reuse, **settings)
    views = labelled(X, labels, model.view_columns)
    facts = None if metadata is None else read_metadata(metadata, views.sample_ids)
    if isinstance(metadata, str | Path):
        views = copy.copy(views)
        views.sources = [*views.sources, Path(metadata)]
    call = python_call(n_clusters, method=method, compact=compact, reuse=reuse, **settings)
    return examine(*train(model, views), facts, call, distributed.world_size())


def predict(model: MultiViewClusterer | str | Path, X: Any, *, labels: Any = None) -> Prediction:
    """Place new samples in the clusters of a fitted model or a model file, as ``viewfuse predict`` does."""
    fitted = load(model) if isinstance(model, str | Path) else model
    views = labelled(X, labels, fitted.view_columns)
    assignment = fitted.assign(views)
    notices = list(dict.fromkeys([*views.notices, *assignment.notices]))
    return Prediction(views.sample_ids, assignment, _scores(views, assignment.labels), notices, views.sources)


def build(
    n_clusters: int | str,
    *,
    method: str,
    compact: bool,
    reuse: MultiViewClusterer | str | Path | None,
    **settings: Any,
) -> MultiViewClusterer:
    """Return the estimator for a job, new or trained, with its settings checked."""
    if reuse is None:
        return make(method, compact=compact, **{"n_clusters": n_clusters, "random_state": 0, **settings})
    model = load(reuse) if isinstance(reuse, str | Path) else copy.deepcopy(reuse)
    if not hasattr(model, "schema_"):
        raise InputError("The model to reuse has not been fitted. Call its fit method first.")
    if method != "neighbor" and not isinstance(model, method_class(method)):
        raise InputError(f"The model to reuse is a {type(model).__name__}. Leave the method out.")
    trained = model.get_params(deep=False)
    model.set_params(**{"n_clusters": n_clusters, "k_range": None, **settings}).check_params()
    for name in sorted(settings.keys() - _REUSE_SETTINGS):
        if as_json(settings[name]) != as_json(trained[name]):
            raise InputError(
                f"The model to reuse was trained with {name}={trained[name]!r}, which only new training can "
                "change. Leave out either that setting or the model."
            )
    return model


def train(model: MultiViewClusterer, views: Views) -> tuple[MultiViewClusterer, Views]:
    """Fit a new model or cluster again with a trained one. Return it, and the views under its names."""
    if views.labels is not None and pd.isna(views.labels).all():
        raise InputError("No sample has a label, so there is nothing to score. Leave the labels out.")
    if hasattr(model, "schema_"):
        return model.recluster(views, model.n_clusters), model.schema_.match(views)
    return model.fit(views), views


def examine(
    model: MultiViewClusterer, views: Views, metadata: pd.DataFrame | None, command: str, n_processes: int
) -> Result:
    """Gather the evidence about the clusters that ``model`` found in ``views``."""
    assignment = model.assignment_
    markers, profiles = find_markers(views, assignment.labels, model.n_clusters_)
    facts = as_facts(metadata, views)
    summary = {
        "features": [matrix.shape[1] for matrix in views.matrices.values()],
        "samples": views.present.sum(axis=0),
        "share": [float(model.view_weights_.get(name, 0)) for name in views.names],
        "preparation": [str(model.preparation_.get(name, "left out")) for name in views.names],
    }
    return Result(
        sample_ids=views.sample_ids,
        assignment=assignment,
        scores=_scores(views, assignment.labels),
        notices=list(dict.fromkeys([*views.notices, *model.notices_])),
        n_clusters=int(model.n_clusters_),
        diagnosis=model.diagnose(views),
        k_evidence=dict(model.k_evidence_),
        views=pd.DataFrame(summary, index=pd.Index(views.names, name="view")),
        markers=markers,
        marker_profiles=profiles,
        facts=facts,
        associations=associations(facts, assignment.labels),
        truth=None if views.labels is None else _classes(views.labels),
        history=model.history_,
        provenance=provenance(model, views.sources, command, n_processes),
        model=model,
        sources=views.sources,
    )


def _classes(labels: np.ndarray) -> pd.Categorical:
    classes = pd.Categorical(labels)  # MATLAB keeps class 1 as 1.0
    return (
        classes.rename_categories(as_text(classes.categories))
        if classes.categories.dtype == float
        else classes
    )


def _scores(views: Views, found: np.ndarray) -> dict[str, float]:
    if views.labels is None:
        return {}
    scored = (found >= 0) & ~pd.isna(views.labels)
    return metrics.scores(views.labels[scored], found[scored]) if scored.any() else {}
