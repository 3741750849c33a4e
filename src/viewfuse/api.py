"""The whole job, for Python and the command line alike: clusters, and the evidence about them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.data import Views
from viewfuse.data.ids import as_text
from viewfuse.errors import InputError, option
from viewfuse.explain.association import as_facts, associations, batch_hints, fact_tables
from viewfuse.explain.markers import find_markers
from viewfuse.explain.names import Naming, cluster_names, require_clusters
from viewfuse.explain.survival import compare_survival
from viewfuse.facts import Facts, names_or_labels
from viewfuse.io import labelled
from viewfuse.methods import load, make, method_class
from viewfuse.metrics import placed_scores
from viewfuse.plain import as_json
from viewfuse.report.files import model_file
from viewfuse.report.provenance import provenance, python_call
from viewfuse.result import Result

if TYPE_CHECKING:
    from viewfuse.methods.base import MultiViewClusterer

# What can change once a model is trained.
_REUSE_SETTINGS = {"n_clusters", "k_range", "device", "verbose", "encoders"}
_MOST_MOVED = 0.05  # of the samples, for clusters to count as the same ones


def cluster(
    X: Any,
    n_clusters: int | str = "auto",
    *,
    method: "str | type[MultiViewClusterer] | MultiViewClusterer" = "neighbor",
    compact: bool = False,
    as_printed: bool = False,
    labels: Any = None,
    metadata: pd.DataFrame | str | Path | None = None,
    batch: Any = None,
    names: Any = None,
    survival: Sequence[Any] | str | None = None,
    use: Any = None,
    reuse: "MultiViewClusterer | str | Path | None" = None,
    **settings: Any,
) -> Result:
    """Do everything that ``viewfuse cluster`` does, short of writing files.

    A column, below, is the name of one in ``metadata``, in ``obs`` or in a table of ``X``; "FILE:COLUMN"; a
    Series by sample ID; or an array of shape (n_samples,). It is never trained on.

    Parameters
    ----------
    X : Views, MuData, or dict or list of matrices of shape (n_samples, n_features)
    n_clusters : int or "auto"
    method : "neighbor", "thcrl", "moriran", or a subclass of `MultiViewClusterer` or an instance of one
        An instance is copied. It keeps its parameters, but for those given here.
    compact, as_printed : bool
        For a paper's method: narrower layers, which suit a CPU; no departure from the paper.
    labels : Series, array of shape (n_samples,), path or column name, optional
        Known classes, used only to score the result. By default those that were read with ``X``.
    metadata : DataFrame or path, optional
        Facts about the samples, indexed by sample ID. They are shown and never trained on.
    batch : column, optional
        Where each sample was measured. The clusters, the verdict and the markers then ignore what differs
        between batches.
    names : column, dict by cluster number, or a DataFrame or file of ``cluster`` and ``name``, optional
        Names for the clusters. From a column of known classes, each takes its commonest.
    survival : (time, event), optional
        Two columns, by which the finished clusters are compared.
    use : names or "all", optional
        Columns of categories, dates or text in ``X`` to train on too.
    reuse : fitted estimator, or path of a model file or of its folder, optional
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
    presets = {"compact": compact, "as_printed": as_printed}
    columns = {"batch": batch, "names": names, "survival": survival, "use": use}
    call = python_call(n_clusters, method, presets | columns | {"reuse": reuse}, settings)
    settings = settings if n_clusters == "auto" else {"n_clusters": n_clusters, **settings}
    model = _new(method, presets, settings) if reuse is None else _reused(reuse, method, presets, settings)

    # Every mistake that can be found before training is found here.
    views = labelled(X, labels, model.view_columns, use, None if reuse is None else model.schema_)
    if views.labels is not None and pd.isna(views.labels).all():
        raise InputError("No sample has a label, so there is nothing to score. Leave the labels out.")
    known = Facts(views, metadata)
    batches = None if batch is None else known.batch(batch)
    naming = None if names is None else known.naming(names_or_labels(names, labels, views))
    follow_up = None if survival is None else known.follow_up(survival)
    if batches is not None and (batches.value_counts() == 1).sum() > len(views) / 2:
        raise InputError(
            "Most samples are alone in their batch, so batches cannot be told from groups. Name a column "
            "that says where or when the samples were measured."
        )
    if model.n_clusters != "auto":
        require_clusters(naming, int(model.n_clusters))

    if reuse is None:
        model.fit(views := known.measurements(), batch=batches)
    else:
        _recluster(model, views, batches, keep=isinstance(naming, Mapping))
    views = model.schema_.match(views)
    found, k = model.labels_, model.n_clusters_
    notices = [*views.notices, *known.notices, *model.notices_, *_name(model, naming)]

    diagnosis = model.diagnose(views, batch=batches)
    views = model.model_.measured(views)
    scales = {name: preparation.values for name, preparation in model.preparation_.items()}
    markers, profiles = find_markers(views, found, k, scales, None if batches is None else batches.codes)
    facts = as_facts(known.shown(), views)
    strengths = associations(facts, found)
    notices += diagnosis.notices + (follow_up.notices if follow_up else [])
    if batches is None:
        notices += batch_hints(facts, strengths, known.possible_batches(), views.labels)
    sources = list(dict.fromkeys([*views.sources, *known.sources]))
    return Result(
        data=views,
        _assignment=model.assignment_,
        diagnosis=diagnosis,
        k_evidence=model.k_evidence_,
        k_rule=model.k_rule_,
        k_ties=list(model.k_ties_),
        views=_view_table(views, model),
        _markers=markers,
        marker_profiles=profiles,
        facts=facts,
        fact_tables=fact_tables(facts, found, k),
        associations=strengths,
        batch=batches,
        survival=compare_survival(follow_up, found, k) if follow_up else None,
        truth=None if views.labels is None else _classes(views.labels),
        scores=placed_scores(views.labels, found),
        notices=list(dict.fromkeys(notices)),
        provenance=provenance(model, sources, call),
        model=model,
        sources=sources,
    )


def _new(method: Any, presets: dict[str, bool], settings: dict[str, Any]) -> "MultiViewClusterer":
    model = make(method, **presets, **settings)
    is_unseeded = model.random_state is None and "random_state" not in settings
    return model.set_params(random_state=0) if is_unseeded else model


def _reused(
    reuse: "MultiViewClusterer | str | Path", method: Any, presets: dict[str, bool], settings: dict[str, Any]
) -> "MultiViewClusterer":
    """Return a copy of a trained model, refusing the settings that only new training could change."""
    placement = {name: settings[name] for name in ("device", "encoders") if name in settings}
    if isinstance(reuse, str | Path):
        model = load(model_file(reuse), **placement)
    elif hasattr(reuse, "model_"):
        model, frozen = copy.copy(reuse).set_params(**placement), reuse.model_
        if placement:
            widths = [preparation.width for preparation in frozen.used.values()]
            model.model_ = replace(
                frozen, embed=model.embedder(frozen.state, widths, frozen.notes["learned_k"])
            )
    else:
        raise InputError("The model to reuse has not been fitted. Call its fit method first.")
    if method != "neighbor" and not isinstance(model, method_class(method)):
        raise InputError(f"The model to reuse is a {type(model).__name__}. Leave the method out.")
    trained = model.get_params(deep=False)
    model.set_params(**{"n_clusters": "auto", "k_range": None, **settings}).check_params()
    if presets["as_printed"]:
        settings = make(type(model), **presets, **settings).get_params(deep=False)
        settings = {name: settings[name] for name in settings.keys() - {"random_state"}}
    for name in sorted(settings.keys() - _REUSE_SETTINGS):
        if as_json(settings[name]) != as_json(trained[name]):
            raise InputError(
                f"The model to reuse was trained with {name}={trained[name]!r}, which only new training can "
                "change. Leave out either that setting or the model."
            )
    return model


def _recluster(model: "MultiViewClusterer", views: Views, batches: pd.Categorical | None, keep: bool) -> None:
    """Cluster again. With ``keep``, the user has named the model's own clusters, so they must come back."""
    before = model.model_
    if before.shifts and batches is None:
        raise InputError(
            f"The model to reuse was fitted with batches. Give {option('batch')} as you did then."
        )
    if keep and (model.n_clusters, model.k_range) == ("auto", None):
        model.set_params(n_clusters=before.n_clusters)
    model.recluster(views, model.n_clusters, batch=batches)
    if keep and model.n_clusters_ == before.n_clusters:
        moved = np.mean(model.labels_ != before.assign(views, batches).labels)
        if moved > _MOST_MOVED:
            raise InputError(
                f"On this input, {moved:.0%} of the samples get another cluster than the model gives them, "
                "so the names would not fit. Give the input that the model was fitted on."
            )


def _name(model: "MultiViewClusterer", naming: Naming | None) -> list[str]:
    """Name the model's clusters, and return notices."""
    if naming is None:
        return []
    names, notices = cluster_names(naming, model.labels_, model.n_clusters_)
    named = model.name_clusters(names).cluster_names_ or ()
    if nameless := [name for at, name in enumerate(named) if name == str(at) and at not in names]:
        notices.append(f"These clusters have no name: {', '.join(nameless)}.")
    return notices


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
