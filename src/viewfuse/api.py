"""The whole job, for Python and the command line alike: clustering with its evidence, and placing samples."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse import metrics
from viewfuse.data import Views
from viewfuse.data.ids import as_text
from viewfuse.errors import InputError
from viewfuse.explain.association import as_facts, associations, fact_tables
from viewfuse.explain.markers import find_markers
from viewfuse.facts import Facts
from viewfuse.io import labelled
from viewfuse.methods import load, make, method_class
from viewfuse.report.provenance import as_json, provenance, python_call
from viewfuse.result import Result

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer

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
    survival: Sequence[Any] | None = None,
    use: Any = None,
    reuse: "MultiViewClusterer | str | Path | None" = None,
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
    survival : (time, event), optional
        Two columns of the metadata or of ``obs``, by which the finished clusters are compared.
    use : names or "all", optional
        Columns of categories, dates or text in ``X`` to train on too.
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
    from viewfuse import distributed
    from viewfuse.explain.survival import compare_survival

    call = python_call(n_clusters, method=method, compact=compact, reuse=reuse, **settings)
    if reuse is None:
        model = make(method, compact=compact, **{"n_clusters": n_clusters, "random_state": 0, **settings})
    else:
        model = _reused(reuse, n_clusters, method, settings)
    views = labelled(X, labels, model.view_columns, use)
    if views.labels is not None and pd.isna(views.labels).all():
        raise InputError("No sample has a label, so there is nothing to score. Leave the labels out.")
    known = Facts(views, metadata)
    follow_up = None if survival is None else known.follow_up(survival)

    if reuse is None:
        views = known.measurements()
        model.fit(views)
    else:
        model.recluster(views, n_clusters)
    views = model.schema_.match(views)

    found, k = model.assignment_.labels, int(model.n_clusters_)
    diagnosis = model.diagnose(views)
    markers, profiles = find_markers(views, found, k)
    facts = as_facts(known.shown(), views)
    sources = list(dict.fromkeys([*views.sources, *known.sources]))
    notices = [*views.notices, *model.notices_, *(follow_up.notices if follow_up else [])]
    return Result(
        data=views,
        assignment=model.assignment_,
        diagnosis=diagnosis,
        k_evidence=dict(model.k_evidence_),
        views=_view_table(views, model),
        markers=markers,
        marker_profiles=profiles,
        facts=facts,
        fact_tables=fact_tables(facts, found, k),
        associations=associations(facts, found),
        batch=None,
        survival=compare_survival(follow_up, found, k) if follow_up else None,
        truth=None if views.labels is None else _classes(views.labels),
        scores=score(views, found),
        notices=list(dict.fromkeys(notices)),
        provenance=provenance(model, sources, call, distributed.world_size()),
        model=model,
        sources=sources,
    )


def score(views: Views, found: np.ndarray) -> dict[str, float]:
    """Return the scores of the placed samples against the views' labels, or none if there are no labels."""
    if views.labels is None:
        return {}
    scored = (found >= 0) & ~pd.isna(views.labels)
    return metrics.scores(views.labels[scored], found[scored]) if scored.any() else {}


def _reused(
    reuse: "MultiViewClusterer | str | Path", n_clusters: int | str, method: Any, settings: dict[str, Any]
) -> "MultiViewClusterer":
    """Return a copy of a trained model, refusing the settings that only new training could change."""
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


def _view_table(views: Views, model: "MultiViewClusterer") -> pd.DataFrame:
    columns = {
        "features": [matrix.shape[1] for matrix in views.matrices.values()],
        "samples": views.present.sum(axis=0),
        "share": [float(model.view_weights_.get(name, 0)) for name in views.names],
        "preparation": [str(model.preparation_.get(name, "left out")) for name in views.names],
    }
    return pd.DataFrame(columns, index=pd.Index(views.names, name="view"))


def _classes(labels: np.ndarray) -> pd.Categorical:
    classes = pd.Categorical(labels)  # MATLAB keeps class 1 as 1.0
    is_float = classes.categories.dtype == float
    return classes.rename_categories(as_text(classes.categories)) if is_float else classes
