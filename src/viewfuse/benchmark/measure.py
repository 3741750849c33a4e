"""Carrying out one run. Labels reach the scores and the classifiers, never an estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from viewfuse.benchmark import baselines
from viewfuse.benchmark.plan import Run, n_classes
from viewfuse.benchmark.stopwatch import Stopwatch
from viewfuse.clustering import kmeans
from viewfuse.errors import InputError
from viewfuse.estimator import Snapshot
from viewfuse.metrics import scores
from viewfuse.outputs.layout import sample_map
from viewfuse.training import Record
from viewfuse.views import Views

_MAPPED = 1000  # samples in a t-SNE map, as in MORI-RAN's Figure 3
_SCORED = 2000  # samples in a score during training
_SCORED_EPOCHS = 20
_MAPPED_AT = np.array([0, 0.1, 0.2, 0.4, 1])  # of the training: that figure's epochs 1, 10, 20, 40 and 100


def measure(run: Run, views: Views, **fitting: Any) -> dict[str, Any]:
    """Return a run's ``scores`` as fractions, its times, and the data of its figures.

    ``fitting`` holds the settings that do not affect the result: ``verbose`` and ``checkpoint_dir``.
    """
    classes, k = pd.factorize(np.asarray(views.labels))[0], n_classes(views)
    if run.experiment == "classification":
        return _classify(run, views, classes, fitting)
    if run.method in baselines.CLUSTERERS:
        with Stopwatch() as watch:
            found = baselines.CLUSTERERS[run.method](views, k, run.seed)
        return {"scores": scores(np.asarray(views.labels), found), **watch.times}

    model = run.estimator(n_clusters=k, **fitting)
    if run.experiment == "epochs":  # a run that resumed would lack its earlier epochs
        trace = _Trace(views, k, model.n_epochs(len(views)))
        model.set_params(callback=trace, checkpoint_dir=None).fit(views)
        figures = {"history": model.history_, "curve": trace.curve, "maps": trace.maps}
        return {"scores": scores(np.asarray(views.labels), model.labels_), **figures}
    with Stopwatch() as watch:
        model.fit(views)
    result = {"scores": scores(np.asarray(views.labels), model.labels_), **watch.times}
    if run.seed == 0 and run.experiment == "clustering":
        rows = _some(np.flatnonzero(model.labels_ >= 0), _MAPPED)
        result["map"] = _map(model.embedding_[rows], np.asarray(views.labels)[rows])
    return result


def split(classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test rows of a shuffled 8:1:1 split. Nothing is tuned on the rest."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(classes >= 0))
    return rows[: len(rows) * 8 // 10], rows[len(rows) * 9 // 10 :]


def nearest_class_mean(train: np.ndarray, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """MORI-RAN's classifier: the class whose mean code has the largest dot product with the sample's."""
    means = pd.DataFrame(train).groupby(classes).mean()
    return means.index.to_numpy()[(test @ means.to_numpy().T).argmax(axis=1)]


def _classify(run: Run, views: Views, classes: np.ndarray, fitting: dict[str, Any]) -> dict[str, Any]:
    train, test = split(classes, run.seed)
    if (k := len(set(classes[train]))) < 2:
        raise InputError(f"{run.dataset} has too few labelled samples to split for classification.")
    more = {}
    with Stopwatch() as watch:
        if run.method == baselines.SUPERVISED:
            known, new = baselines.joined(views[train], views[test])
            found = baselines.svm(known, classes[train], new)
        else:
            model = run.estimator(n_clusters=k, **fitting).fit(views[train])
            known, new = model.embedding_, model.transform(views[test])
            found = nearest_class_mean(known, classes[train], new)
    if run.method != baselines.SUPERVISED:  # tells what the codes hold from what the paper's rule gets out
        more["svm_acc"] = float(np.mean(baselines.svm(known, classes[train], new) == classes[test]))
    precision, _, f_score, _ = precision_recall_fscore_support(
        classes[test], found, average="macro", zero_division=0
    )
    usual = {"acc": float(np.mean(found == classes[test])), "precision": precision, "f_score": f_score}
    return {"scores": usual | more, **watch.times}


class _Trace:
    """A callback that scores and maps a fixed sample as training goes on."""

    def __init__(self, views: Views, k: int, n_epochs: int) -> None:
        self.rows = _some(np.flatnonzero(pd.notna(views.labels) & views.present.all(axis=1)), _SCORED)
        self.labels, self.names, self.k = np.asarray(views.labels)[self.rows], views.names, k
        self.mapped = set(np.maximum(1, np.round(_MAPPED_AT * n_epochs)))
        self.scored = self.mapped | set(np.linspace(1, n_epochs, _SCORED_EPOCHS).round())
        self.curve: list[dict[str, float]] = []
        self.maps: list[dict[str, Any]] = []

    def __call__(self, record: Record, snapshot: Snapshot) -> None:
        if (epoch := record["epoch"]) not in self.scored:
            return
        fused, codes = snapshot()
        self.curve.append(
            {"epoch": epoch, **scores(self.labels, kmeans(fused[self.rows], self.k, 0).labels_)}
        )
        if epoch in self.mapped:
            for name, code in zip(
                [*(f"view {name}" for name in self.names), "fused"], [*codes, fused], strict=True
            ):
                points = code[self.rows[:_MAPPED]]
                self.maps.append({"epoch": epoch, "code": name, **_map(points, self.labels[:_MAPPED])})


def _some(rows: np.ndarray, size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:size]


def _map(points: np.ndarray, labels: np.ndarray) -> dict[str, list[Any]]:
    shown, positions = sample_map(points, np.zeros(len(points), int))
    x, y = positions.astype(float).round(2).T.tolist()
    return {"x": x, "y": y, "label": [str(label) for label in labels[shown]]}
