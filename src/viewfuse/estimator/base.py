"""The estimator that every method extends: what a method supplies, and how it is fitted."""

import hashlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from sklearn.utils import check_random_state
from torch import nn

from viewfuse import __version__, distributed, modelfile
from viewfuse.clustering import Centres, kmeans
from viewfuse.data import Schema, Views
from viewfuse.data.limits import require_memory
from viewfuse.errors import InputError, ViewfuseWarning, unknown
from viewfuse.estimator import storage
from viewfuse.estimator.inputs import Inputs, rows_with
from viewfuse.estimator.placing import Placer
from viewfuse.estimator.settings import COMMON_RULES, Rule
from viewfuse.insight import choose_k, stability, structure
from viewfuse.insight.novelty import Envelope
from viewfuse.model.assignment import Diagnosis
from viewfuse.preprocessing import Preparation
from viewfuse.threads import one_thread
from viewfuse.training import Checkpoints, Phase, Record, pick_device, seeded, train

Snapshot = Callable[[], tuple[np.ndarray, list[np.ndarray]]]
"""Returns the training samples' fused embedding and each view's codes, as they are at that moment."""

MAX_CLUSTERS = 1000
_GRAPH_SIZE = 20_000  # the most samples that neighbours are searched among, which bounds that quadratic step
_DIAGNOSIS_SIZE = 1000


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warnings.warn(notice, ViewfuseWarning, stacklevel=4)


class MultiViewClusterer(Placer):
    """Base of all methods.

    A method stores its parameters and the common ones untouched, states `_rules` for its own, and fills in
    `_network`, `_phases` and `_encode`. The other hooks are optional. A parameter ``n_restarts`` is honoured.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
    k_range : (int, int), optional
        The fewest and the most clusters for "auto". By default from 2, widened while the best is at the edge.
    preparation : str or dict of str to str, default="auto"
        A recipe for all views, or for some by name: "tfidf", "counts", "log", "sqrt", "center", "zscore" or
        "none".
    n_components : int or None, default=50
        The most principal components kept of a view. None keeps the columns.
    view_columns : dict, optional
        Splits one matrix into views: names mapped to column names, positions or slices.
    max_samples : int or None
        Train on a random sample of this size, then place all samples.
    device : {"auto", "cpu", "cuda"}, default="auto"
    random_state : int, RandomState or None
    verbose : bool, default=False
        Show a progress bar on standard error.
    checkpoint_dir : path, optional
        Where a long fit saves its state. The same fit, with the same seed, resumes from there.
    callback : callable, optional
        Called as ``callback(record, snapshot)`` after each epoch. It cannot affect training.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters from 0, largest first.
    embedding_ : ndarray of shape (n_samples, n_dimensions)
    assignment_ : Assignment
        Those two, with confidence and flags.
    n_clusters_ : int
    k_evidence_ : dict of int to float
        The score of each number of clusters that was tried. Empty if the number was given.
    view_weights_ : dict of str to float
        Each view's share in the result, 0 if it was left out.
    preparation_ : dict of str to Preparation
    history_ : list of dict
        Per epoch: ``phase``, ``epoch``, ``loss`` and the named terms.
    notices_ : list of str
    """

    _rules: ClassVar[dict[str, Rule]] = {}
    _min_views: ClassVar[int] = 2

    n_clusters: int | str
    k_range: tuple[int, int] | None
    preparation: str | Mapping[str, str]
    n_components: int | None
    max_samples: int | None
    random_state: Any
    verbose: bool
    checkpoint_dir: str | Path | None
    callback: Callable[[Record, Snapshot], None] | None

    def _network(self, widths: list[int], n_clusters: int | None) -> nn.Module:
        """Build the untrained network for prepared views of these widths; ``n_clusters`` is None for "auto".

        It may depend on the parameters and the arguments alone, since `load` calls it too.
        """
        raise NotImplementedError

    def _phases(self, network: Any, inputs: Inputs) -> list[Phase]:
        """Describe the training."""
        raise NotImplementedError

    def _recipe(self, name: str, position: int) -> str:
        """Return the recipe that prepares a view."""
        return self.preparation if isinstance(self.preparation, str) else self.preparation.get(name, "auto")

    def _n_components(self, n_samples: int) -> int | None:
        """Return the most principal components to keep of a view."""
        return self.n_components

    def _weigh(self, inputs: Inputs, n_clusters: int | None) -> tuple[dict[str, float], list[str]] | None:
        """Return view weights and warnings. With None all views are used, and their shares measured later."""
        return None

    def _informative(self, inputs: Inputs) -> Inputs:
        """Return the samples to learn from."""
        return inputs

    def _partition(
        self, inputs: Inputs, embedding: np.ndarray, codes: list[np.ndarray], k: int, seed: int
    ) -> Centres:
        """Cluster the embedding of these samples, which are in random order."""
        return Centres(kmeans(embedding, k, seed).cluster_centers_[None])

    def set_params(self, **params: Any) -> Self:
        """Change settings, refusing unknown ones with the nearest valid name."""
        for name in params:
            if name not in (valid := self.get_params(deep=False)):
                raise unknown(f"{type(self).__name__} setting", name, valid)
        return super().set_params(**params)

    def check_params(self) -> None:
        """Refuse settings that are out of range. `fit` does this first."""
        for name, value in self.get_params(deep=False).items():
            rule = self._rules.get(name) or COMMON_RULES.get(name)
            if rule and not rule.accepts(value):
                raise InputError(f"{name} must be {rule.wanted}, not {value!r}.")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding and the clusters.

        Parameters
        ----------
        X : Views, MuData, dict or list of matrices, or one matrix
        y : ignored
        """
        self.check_params()
        self.__dict__.pop("centres_", None)  # a fit that fails must not leave half of an earlier model in use
        views = self._as_views(X, reset=True)
        self._require_views(views)
        k = self._checked_k(self.n_clusters, len(usable := self._usable_rows(views)))
        self.schema_, self.seed_, self.network_k_ = Schema.of(views), self._draw_seed(), k
        device = pick_device(self.device)

        rows = self._sample(usable, self.max_samples)
        everyone = len(rows) == len(views)
        sample = views if everyone else views[np.sort(rows)]
        fitted = {
            name: Preparation.fit(
                rows_with(sample, name), self._recipe(name, position), self._n_components(len(sample))
            )
            for position, name in enumerate(views.names)
        }
        self.preparation_ = {name: preparation for name, (preparation, _) in fitted.items()}
        prepared = Inputs.collect(sample, {name: result for name, (_, result) in fitted.items()}, device)
        inputs = replace(prepared, n_groups=k or 1)[self._sample(np.arange(len(prepared)), None)]
        weighing = self._weigh(inputs, k)
        self.view_weights_, self.view_notices_ = weighing or (
            dict.fromkeys(views.names, 1 / len(views.names)),
            [],
        )
        _warn(self.view_notices_)
        inputs = self._informative(inputs.weighted(self.view_weights_))

        checkpoints = self._train(inputs, prepared.weighted(self.view_weights_))
        if weighing is None:
            self.view_weights_ = self._influence(inputs[:_DIAGNOSIS_SIZE])
        with one_thread("blas"):
            self._cluster(views, inputs, k, prepared.weighted(self.view_weights_) if everyone else None)
        if checkpoints:
            checkpoints.clear()
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the embedding of the training samples."""
        return self.fit(X).embedding_

    def recluster(self, X: Any, n_clusters: int | str = "auto") -> Self:
        """Cluster ``X`` anew in the embedding that was learned, without training."""
        views = self._matched(X)
        self.check_params()
        k = self._checked_k(n_clusters, len(usable := self._usable_rows(views)))
        self.n_clusters = n_clusters
        inputs = self._prepare(views[self._sample(usable, self.max_samples)[:_GRAPH_SIZE]])
        with one_thread("blas"):
            self._cluster(views, self._informative(replace(inputs, n_groups=k or 1)), k, None)
        return self

    def diagnose(self, X: Any) -> Diagnosis:
        """Judge whether the training data ``X`` hold groups, and how firmly each cluster stands."""
        views, k = self._matched(X), self.n_clusters_
        guide = self.labels_ if len(getattr(self, "labels_", ())) == len(views) else self.predict(views)
        sample = views[stability.representatives(guide, _DIAGNOSIS_SIZE, self.seed_)]
        sample = sample[self._usable_rows(sample)]
        labels = self._place(sample, None).labels
        everything = replace(Inputs.of(sample, self.preparation_, self._device()), n_groups=k)
        separation = {
            name: stability.view_separation(array[has], labels[has], k)
            for name, array, has in zip(everything.names, everything.arrays, everything.has.T, strict=True)
        }
        inputs = everything.weighted(self.view_weights_)
        known = np.flatnonzero(inputs.has.any(axis=1))
        inputs, labels = inputs[known], labels[known]
        found = self._structure(self._informative(inputs))
        embedding, codes = self._embed(inputs)

        def cluster(some: np.ndarray, seed: int) -> np.ndarray:
            centres = self._partition(
                inputs[some], embedding[some], [x[some] for x in codes], min(k, len(some)), seed
            )
            return centres.distances(embedding[some]).argmin(axis=1)

        with one_thread("blas"):
            firmness = stability.stability(labels, k, cluster, self.seed_)
        return Diagnosis(
            found.verdict,
            found.explanation,
            found.separation,
            found.chance,
            firmness,
            pd.DataFrame(separation),
        )

    def save(self, path: str | Path) -> None:
        """Write all that `predict` needs to a safetensors file, which `viewfuse.load` opens."""
        self._require_fitted()
        modelfile.write(path, *storage.pack(self))

    def _require_views(self, views: Views) -> None:
        if len(views.names) < self._min_views:
            raise InputError(
                f"{type(self).__name__} needs at least two views, and there is only one. "
                "Add a view, or use the default method, NeighborFusion."
            )
        if isinstance(self.preparation, Mapping):
            for name in self.preparation.keys() - set(views.names):
                raise unknown("view", name, views.names)

    def _checked_k(self, n_clusters: Any, n_samples: int) -> int | None:
        if n_samples < 2:
            raise InputError(
                f"There {'is 1 sample' if n_samples else 'are no samples'} to cluster. Give at least 2."
            )
        if not COMMON_RULES["n_clusters"].accepts(n_clusters):
            raise InputError(f"n_clusters must be {COMMON_RULES['n_clusters'].wanted}, not {n_clusters!r}.")
        most = min(n_samples, self.max_samples or n_samples, MAX_CLUSTERS)
        k = None if isinstance(n_clusters, str) else int(n_clusters)
        least = k if k is not None else self.k_range[0] if self.k_range else 1
        if not 1 <= least <= most:
            raise InputError(
                f"Cannot make k = {least} clusters of {n_samples:,} samples. Choose k from 1 to {most:,}."
            )
        return k

    def _draw_seed(self) -> int:
        if self.random_state is None:  # from the system, as NumPy's global generator is not ours to advance
            return distributed.from_first(int(np.random.default_rng().integers(2**31)))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _sample(self, rows: np.ndarray, size: int | None) -> np.ndarray:
        """Return up to ``size`` of the rows in random order, so that the first of them are a sample too."""
        return np.random.default_rng(self.seed_).permutation(rows)[:size]

    def _structure(self, inputs: Inputs) -> structure.Structure:
        sample = inputs[np.flatnonzero(inputs.has.any(axis=1))[: structure.SAMPLE_SIZE]]
        angles = [self.preparation_[name].angles for name in sample.names]
        with one_thread("blas"):
            return structure.measure(sample.balanced, sample.has, angles, self.seed_)

    def _is_one_cloud(self, inputs: Inputs, rows: np.ndarray) -> bool:
        return self._structure(inputs[rows]).verdict == "none"

    def _train(self, inputs: Inputs, in_order: Inputs) -> Checkpoints | None:
        """Train from each restart's seed, and keep the network whose last loss is lowest."""
        if len(inputs) < 2:
            raise InputError("Fewer than 2 samples have a view with any weight. Check view_weights.")
        with torch.device("meta"):
            n_weights = sum(p.numel() for p in self._blank_network().parameters())
        require_memory(16 * n_weights, f"Training a network of {n_weights:,} weights")
        checkpoints = (
            Checkpoints(self.checkpoint_dir, self._fingerprint(inputs)) if self.checkpoint_dir else None
        )

        snapshot = partial(self._embed, in_order)
        callback, best = self.callback, None
        for seed in range(self.seed_, self.seed_ + getattr(self, "n_restarts", 1)):
            with seeded(seed, inputs.device):
                self.network_ = self._blank_network().to(inputs.device)
            history = train(
                self.network_,
                self._phases(self.network_, inputs),
                n_samples=len(inputs),
                seed=seed,
                device=inputs.device,
                verbose=self.verbose,
                checkpoints=checkpoints,
                after_epoch=(lambda record: callback(record, snapshot)) if callback else None,
            )
            if best is None or history[-1]["loss"] < best[0][-1]["loss"]:
                best = history, self.network_
        assert best is not None
        self.history_, self.network_ = best
        return checkpoints

    def _blank_network(self) -> nn.Module:
        return self._network([step.width for step in self._used().values()], self.network_k_)

    def _fingerprint(self, inputs: Inputs) -> str:
        """Return a hash of all that decides the course of training."""
        ignored = dict.fromkeys(("verbose", "checkpoint_dir", "callback", "random_state"))
        setting = (type(self).__name__, self.get_params(deep=False) | ignored, self.seed_, inputs.device.type)
        digest = hashlib.sha256(repr((*setting, __version__, distributed.world_size())).encode())
        with seeded(self.seed_, inputs.device):  # a user's encoders come with weights of their own
            start = [p.detach().cpu().numpy() for p in self._blank_network().parameters()]
        for array in (*inputs.arrays, inputs.has, inputs.weights, *start):
            digest.update(array.tobytes())
        return digest.hexdigest()[:24]

    def _influence(self, inputs: Inputs) -> dict[str, float]:
        """Return each view's share in how far the embedding moves when it is swapped with a stranger's."""
        embedding, moves = self._embed(inputs)[0], []
        for position in range(len(inputs.names)):
            arrays = [np.roll(x, 1, axis=0) if at == position else x for at, x in enumerate(inputs.arrays)]
            moves.append(
                float(np.square(self._embed(replace(inputs, arrays=arrays))[0] - embedding).sum()) + 1e-9
            )
        return {name: move / sum(moves) for name, move in zip(inputs.names, moves, strict=True)}

    def _cluster(self, views: Views, inputs: Inputs, k: int | None, prepared: Inputs | None) -> None:
        """Find the clusters among ``inputs`` and place all ``views``, which may be ``prepared`` already."""
        graphed = inputs if len(inputs) <= _GRAPH_SIZE else inputs[:_GRAPH_SIZE]
        embedding, codes = self._embed(graphed)
        self.k_evidence_, notices = {}, []
        if k is None:
            self.k_evidence_ = choose_k.evidence(
                embedding,
                graphed.joined,
                graphed.graph,
                self.k_range,
                partial(self._is_one_cloud, graphed),
                self.seed_,
            )
            k = max(self.k_evidence_, key=self.k_evidence_.__getitem__)
            if self.k_range and 2 < k in self.k_range and self.k_range[0] < self.k_range[1]:
                notices.append(
                    f"The best number of clusters, {k}, is at the edge of the range given. Try a wider one."
                )
        centres = self._partition(graphed, embedding, codes, min(k, len(embedding)), self.seed_)
        found = centres.distances(embedding).argmin(axis=1)
        filled, found = np.unique(found, return_inverse=True)
        if len(filled) < k:
            notices.append(f"The samples are too alike for {k} clusters, so there are {len(filled)}.")
        self.notices_ = self.view_notices_ + notices
        _warn(notices)
        self.centres_ = Centres(centres.points[:, filled]).calibrated(embedding, graphed.neighbors)
        self.envelope_ = Envelope.of(graphed.arrays, graphed.has, graphed.reach, found, len(filled))
        self._adopt(views, prepared)
