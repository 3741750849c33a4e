"""MORI-RAN's classification experiment: codes learnt without labels, then one mean per class."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import precision_recall_fscore_support

from viewfuse.benchmark import baselines
from viewfuse.benchmark.plan import Run
from viewfuse.benchmark.stopwatch import Stopwatch
from viewfuse.data import Views
from viewfuse.errors import InputError
from viewfuse.nn import Whitening

_SAMPLES_PER_AXIS = 10  # with fewer, an axis's spread is mostly chance


def split(classes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and test rows of a shuffled 8:1:1 split. No run tunes anything on the rest."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(classes >= 0))
    return rows[: len(rows) * 8 // 10], rows[len(rows) * 9 // 10 :]


def whitened(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre both parts' codes and even out their principal axes, by the training part alone.

    Otherwise a dot product hears only the few strongest axes, which need not be those that part the classes.
    """
    known, new = torch.tensor(train, dtype=torch.float32), torch.tensor(test, dtype=torch.float32)
    whitening = Whitening(train.shape[1])
    whitening.fit(known, n_axes=max(1, len(train) // _SAMPLES_PER_AXIS))
    return whitening(known).numpy(), whitening(new).numpy()


def nearest_class_mean(train: np.ndarray, classes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """MORI-RAN's classifier: the class whose mean code has the largest dot product with the sample's."""
    means = pd.DataFrame(train).groupby(classes).mean()
    return means.index.to_numpy()[(test @ means.to_numpy().T).argmax(axis=1)]


def classify(run: Run, views: Views, **fitting: Any) -> dict[str, Any]:
    """Return the ``scores`` on the test part, as fractions, and the times."""
    classes = pd.factorize(np.asarray(views.labels))[0]
    train, test = split(classes, run.seed)
    taught, truth = classes[train], classes[test]
    if (k := len(set(taught))) < 2:
        raise InputError(f"{run.dataset} has too few labelled samples to split for classification.")
    if run.method == baselines.SUPERVISED:
        with Stopwatch() as watch:
            known, new = baselines.joined(views[train], views[test])
            found = baselines.svm(known, taught, new)
        return {"scores": _scores(truth, found), **watch.times}

    with Stopwatch() as watch:
        model = run.estimator(n_clusters=k, **fitting).fit(views[train])
        known, new = model.embedding_, model.transform(views[test])
        even_known, even_new = whitened(known, new)
        found = nearest_class_mean(even_known, taught, even_new)
    # These tell what the codes hold from what the rule gets out of them.
    others = {"plain_acc": nearest_class_mean, "svm_acc": baselines.svm}
    more = {name: float(np.mean(rule(known, taught, new) == truth)) for name, rule in others.items()}
    return {"scores": _scores(truth, found) | more, **watch.times}


def _scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    precision, _, f_score, _ = precision_recall_fscore_support(truth, found, average="macro", zero_division=0)
    return {"acc": float(np.mean(found == truth)), "precision": precision, "f_score": f_score}
