"""MORI-RAN's classification experiment: codes learnt without labels, then one mean per class."""

from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import precision_recall_fscore_support
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from viewfuse import training
from viewfuse.benchmark import baselines, papers
from viewfuse.benchmark.plan import Run
from viewfuse.benchmark.stopwatch import Stopwatch
from viewfuse.data import Views
from viewfuse.errors import InputError
from viewfuse.methods.moriran import MORIRAN
from viewfuse.methods.trained import on_device
from viewfuse.nn import Whitening
from viewfuse.training import Phase, working_on

FINE_TUNING_EPOCHS = 30
_RAW_CODE = {"whitening": 0.0, "unit_length": False}  # neither changes the training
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
    """Return the ``scores`` on the test part, as fractions, the times, and those of further ``variants``."""
    classes = pd.factorize(np.asarray(views.labels))[0]
    train, test = split(classes, run.seed)
    taught, truth = classes[train], classes[test]
    if (k := len(set(taught))) < 2:
        raise InputError(f"{run.dataset} has too few labelled samples to split for classification.")
    if run.is_baseline:
        with Stopwatch() as watch:
            known, new = baselines.joined(views[train], views[test])
            found = baselines.svm(known, taught, new)
        return {"scores": _scores(truth, found), **watch.times}

    with Stopwatch() as watch:
        model = run.estimator(n_clusters=k, **_RAW_CODE, **fitting).fit(views[train])
        known, new = model.embedding_, model.transform(views[test])
        found = nearest_class_mean(known, taught, new)
    # These tell what the codes hold from what the rule gets out of them.
    even_known, even_new = whitened(known, new)
    more = {
        "whitened_acc": float(np.mean(nearest_class_mean(even_known, taught, even_new) == truth)),
        "svm_acc": float(np.mean(baselines.svm(known, taught, new) == truth)),
    }
    result = {"scores": _scores(truth, found) | more, **watch.times}
    if run.method != "moriran":
        return result
    with Stopwatch() as further:
        fine_tune(cast(MORIRAN, model), views[train], taught, run.seed)
        found = nearest_class_mean(model.transform(views[train]), taught, model.transform(views[test]))
    times = {name: spent + further.times[name] for name, spent in watch.times.items()}
    return result | {"variants": {"": result, papers.FINE_TUNED: {"scores": _scores(truth, found), **times}}}


def fine_tune(model: MORIRAN, views: Views, classes: np.ndarray, seed: int) -> None:
    """Go on training a model's encoders and fusion with labels, so that `nearest_class_mean` suits z.

    Only its `transform` is of use after this, since its clusters are those of the earlier code.
    """
    network: Any = model.network_
    device, frozen = torch.device(model.device_), model.model_
    inputs = on_device(frozen.prepare(frozen.schema.match(views)), device)
    labels = torch.tensor(classes, dtype=torch.int64, device=device)
    with working_on(device):
        phase = Phase(
            name="supervised",
            epochs=FINE_TUNING_EPOCHS,
            trained=[network.encoders, network.fusion],
            draw=lambda rows: [labels[rows], *network.gains([view[rows] for view in inputs])],
            forward=lambda taught, *batch: [network(batch)[:, 0], taught],
            loss=lambda codes, taught: {"labels": _rule_loss(codes, taught, classes.max() + 1)},
            batch_size=model.batch_size,
            learning_rate=model.learning_rate,
            mixed_precision=model.mixed_precision,
        )
        training.train(network, [phase], n_samples=len(labels), seed=seed, device=device)


def _rule_loss(codes: Tensor, classes: Tensor, n_classes: int) -> Tensor:
    """The cross-entropy of each code's dot products with the batch's class means."""
    members = one_hot(classes, n_classes).to(codes.dtype)
    means = members.T @ codes / members.sum(0).clamp_min(1)[:, None]
    return cross_entropy((codes @ means.T).masked_fill(members.sum(0) == 0, -torch.inf), classes)


def _scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    precision, _, f_score, _ = precision_recall_fscore_support(truth, found, average="macro", zero_division=0)
    return {"acc": float(np.mean(found == truth)), "precision": precision, "f_score": f_score}
