"""Carrying out one run. Labels reach the scores and the classifiers, never an estimator."""

from typing import Any

import numpy as np
import pandas as pd

from viewfuse.benchmark import baselines
from viewfuse.benchmark.classification import classify
from viewfuse.benchmark.plan import Run, n_classes
from viewfuse.benchmark.stopwatch import Stopwatch
from viewfuse.clustering import plain_kmeans
from viewfuse.data import Views
from viewfuse.methods.published import PublishedMethod
from viewfuse.methods.trained import Snapshot
from viewfuse.metrics import scores
from viewfuse.report.layout import sample_map
from viewfuse.training import Record

_MAPPED = 1000  # samples in a t-SNE map, as in MORI-RAN's Figure 3
_SCORED = 2000  # samples in a score during training
_SCORED_EPOCHS = 20
_MAPPED_AT = np.array([0, 0.1, 0.2, 0.4, 1])  # of the training: that figure's epochs 1, 10, 20, 40 and 100


def measure(run: Run, views: Views, **fitting: Any) -> dict[str, Any]:
    """Return a run's ``scores`` as fractions, its times, and the data of its figures.

    ``fitting`` holds the settings that do not affect the result: ``verbose`` and ``checkpoint_dir``.
    """
    if run.experiment == "classification":
        return classify(run, views, **fitting)
    k = n_classes(views)
    if run.is_baseline:
        with Stopwatch() as watch:
            found = baselines.CLUSTERERS[run.method](views, k, run.seed)
        return {"scores": scores(np.asarray(views.labels), found), **watch.times}

    model = run.estimator(n_clusters=k, **fitting)
    if run.experiment == "epochs":  # a run that resumed would lack its earlier epochs
        assert isinstance(model, PublishedMethod)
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
        self.curve.append({"epoch": epoch, **scores(self.labels, plain_kmeans(fused[self.rows], self.k, 0))})
        if epoch in self.mapped:
            for name, code in zip(
                [*(f"view {name}" for name in self.names), "fused"], [*codes, fused], strict=True
            ):
                points = code[self.rows[:_MAPPED]]
                self.maps.append({"epoch": epoch, "code": name, **_map(points, self.labels[:_MAPPED])})


def _some(rows: np.ndarray, size: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:size]


def _map(points: np.ndarray, labels: np.ndarray) -> dict[str, list[Any]]:
    x, y = sample_map(points, np.zeros(len(points), int)).T.tolist()
    return {"x": x, "y": y, "label": [str(label) for label in labels]}
