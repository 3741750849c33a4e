"""The base of every method: what a method supplies, and the order in which a fit calls the stages."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from viewfuse import distributed
from viewfuse.clustering import Centres, partition
from viewfuse.data import Schema, Views
from viewfuse.data.batch import batch_of
from viewfuse.errors import InputError, unknown
from viewfuse.evidence import choose_k
from viewfuse.evidence.diagnosis import Diagnosis
from viewfuse.graph import TrainingSet
from viewfuse.graph.batches import Shift
from viewfuse.methods import stages
from viewfuse.methods.estimator import Estimator, input_notes, warn
from viewfuse.methods.settings import COMMON_RULES
from viewfuse.model import Embed, Model, State
from viewfuse.model.landmarks import Landmarks
from viewfuse.model.model import complete_rows
from viewfuse.prepare import Preparation, Prepared
from viewfuse.threads import one_thread

MAX_CLUSTERS = 1000
_MOST_CLUSTERED = 25_000  # samples in the neighbour graph
NOT_SAVED = ("device", "verbose", "checkpoint_dir", "callback", "encoders")  # of one machine, or code


class Drawn(NamedTuple):
    """The training samples, and what the stages before `MultiViewClusterer.learn` found out about them."""

    data: TrainingSet
    everyone: Prepared | None
    preparations: dict[str, Preparation]
    weights: dict[str, float]
    shifts: dict[str, Shift]
    notices: list[str]


class MultiViewClusterer(Estimator):
    """Base of all methods.

    A method declares its own parameters as annotated class attributes, and supplies `learn` and `embed`.
    docs/architecture.md has an example, and docs/api.md the attributes of a fitted one.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
    k_range : (int, int), optional
        The fewest and the most clusters for "auto".
    preparation : str or dict of str to str, default="auto"
        A recipe for all views, or for some by name: "tfidf", "counts", "log", "sqrt", "center", "zscore",
        "indicators" or "none".
    n_components : int or None, default=50
        The most principal components kept of a view. None keeps the columns.
    view_columns : dict, optional
        Splits one matrix into views: names mapped to column names, positions or slices.
    max_samples : int or None, default=20_000
        Learn from a sample of about this size, then place all samples.
    device : str, default="auto"
        Where a method that uses torch runs.
    random_state : int, RandomState or None
    verbose : bool, default=False
        Show the progress of training on standard error.
    """

    min_views: ClassVar[int] = 1
    needs_all_views: ClassVar[bool] = False
    """If so, the method has the parameter ``incomplete``. Otherwise it gets zeros for a missing view."""
    is_quick: ClassVar[bool] = True
    """Whether `learn` is quick enough to repeat, for stability and once the number of clusters is chosen."""
    any_shape: ClassVar[bool] = True
    """Whether `partition` may give clusters that their means alone do not describe."""

    def learn(self, data: TrainingSet) -> State:
        """Return the named arrays from which `embed` works. They are saved with the model."""
        raise NotImplementedError

    def embed(self, state: State, views: Prepared) -> np.ndarray:
        """Return the embedding of some samples, of shape (n_samples, n_dimensions), each by itself."""
        raise NotImplementedError

    def embedder(self, state: State, widths: list[int], n_clusters: int | None) -> Embed:
        """Return `embed` for this state. Override this instead where that takes some setting up."""
        return partial(_embed, clone(self), state)

    def preparation_for(self, name: str, position: int, n_samples: int) -> tuple[str, int | None]:
        """Return a view's recipe, and the most principal components to keep of it."""
        recipe = self.preparation if isinstance(self.preparation, str) else self.preparation.get(name, "auto")
        return recipe, self.n_components

    def weigh(
        self, data: TrainingSet, views: Views, priors: Mapping[str, float]
    ) -> tuple[dict[str, float], list[str]]:
        """Return the share of each view, and warnings. ``views`` are raw; ``priors`` is `Schema.shares`."""
        return dict.fromkeys(data.views.names, 1 / len(data.views.names)), []

    def select(self, data: TrainingSet) -> TrainingSet:
        """Return the samples to learn from."""
        return data

    def partition(self, data: TrainingSet, embedding: np.ndarray, k: int) -> np.ndarray:
        """Return labels for up to ``k`` clusters, counted from 0."""
        return partition(embedding, data.graph, k, np.random.default_rng(data.seed))

    def notes(self, data: TrainingSet, embed: Embed) -> dict[str, Any]:
        """Return plain data to keep with the model, such as the ``history`` of training."""
        return {}

    @classmethod
    def saved_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters of a model file as the constructor takes them. It may be an old one."""
        return params

    def fit(self, X: Any, y: Any = None, batch: Any = None) -> Self:
        """Learn the embedding and the clusters.

        Parameters
        ----------
        X : Views, MuData, dict or list of matrices, or one matrix
        y : ignored
        batch : array of shape (n_samples,), Series by ID or column name, optional
            Where each sample was measured. The clusters then ignore what differs between batches.
        """
        self.check_params()
        for name in ("model_", "assignment_"):  # a fit that fails must not leave an earlier model in use
            self.__dict__.pop(name, None)
        given = self._as_views(X, reset=True)
        schema, batches = Schema.of(given), batch_of(batch, given, X)
        views = schema.match(given)
        self._check_views(views)
        seed, k = self._draw_seed(), self._checked_k(self.n_clusters, len(self._usable(views)))

        with one_thread("blas"):
            found = self._training_set(views, schema, batches, k, seed)
            data, widths = found.data, [array.shape[1] for array in found.data.views.arrays]
        embed = self.embedder(state := self.learn(data), widths, k)
        with one_thread("blas"):
            choice = self._choose(some := _clustered(data), embed, k)
            if k is None and self.is_quick:
                known = some.with_clusters(choice.k)
                if known.neighbors.shape != some.neighbors.shape:  # small groups show better with fewer
                    choice = self._choose(known, self.embedder(self.learn(known), widths, choice.k), None)
                data = data.with_clusters(k := choice.k)
                embed, some = self.embedder(state := self.learn(data), widths, k), _clustered(data)
            centres, landmarks, notes = self._clusters(some, embed, choice, found.notices)
        notes |= {"seed": seed, "learned_k": k, **input_notes(X), **self.notes(some, embed)}
        model = Model(
            method=type(self).__name__,
            params=self._saved_params(),
            schema=schema,
            preparations=found.preparations,
            weights=found.weights,
            state=state,
            embed=embed,
            centres=centres,
            landmarks=landmarks,
            shifts=found.shifts,
            needs_all_views=self.needs_all_views,
            notes=notes,
        )
        return self._adopt(model, views, batches, found.everyone)

    def recluster(self, X: Any, n_clusters: int | str = "auto", batch: Any = None) -> Self:
        """Cluster ``X`` anew in the learned embedding. On the training data, a level's k gives that level."""
        views, batches = self._matched(X, batch)
        self.check_params()
        model, usable = self.model_, self._usable(views)
        k, seed = self._checked_k(n_clusters, len(usable)), model.notes["seed"]
        with one_thread("blas"):
            rows = np.random.default_rng(seed).permutation(usable)[: self.max_samples][:_MOST_CLUSTERED]
            data = self.select(stages.as_trained(model, views, batches, rows, k, seed))
            level = None
            if k in model.centres.sizes:
                finest = model.place(views, batches).levels[:, -1]
                if np.bincount(finest[finest >= 0]).tolist() == model.notes.get("sizes"):
                    level = replace(model.centres, chosen=model.centres.sizes.index(k))
            choice = self._choose(data, model.embed, k)
            centres, landmarks, notes = self._clusters(
                data, model.embed, choice, model.notes["view_notices"], level
            )
        names = model.names if level and k == model.n_clusters else None
        changed = replace(model, centres=centres, landmarks=landmarks, names=names, notes=model.notes | notes)
        return self._adopt(changed, views, batches, None)

    def diagnose(self, X: Any, batch: Any = None) -> Diagnosis:
        """Judge whether the training data ``X`` hold groups, and how firmly each cluster stands."""
        from viewfuse.methods.diagnosing import diagnose

        views, batches = self._matched(X, batch)
        with one_thread("blas"):
            return diagnose(self, views, batches)

    def _training_set(
        self, views: Views, schema: Schema, batch: pd.Categorical | None, k: int | None, seed: int
    ) -> Drawn:
        """Draw the samples to learn from, prepare and weigh their views, and correct them for batches."""
        usable, size = self._usable(views), self.max_samples or len(views)
        rows = np.random.default_rng(seed).permutation(usable)[:size]
        settings = {}
        for position, name in enumerate(views.names):
            recipe, n_components = self.preparation_for(name, position, len(rows))
            settings[name] = schema.recipes.get(name, recipe) if recipe == "auto" else recipe, n_components
        if len(rows) < len(usable):
            pilot = Prepared.fit(views[np.sort(rows[: stages.PILOT_SIZE])], settings)
            rows = stages.covering_draw(views, usable, pilot, size, seed)
        prepared = Prepared.fit(views if len(rows) == len(views) else views[np.sort(rows)], settings)
        data = TrainingSet(prepared[np.argsort(np.argsort(rows))], k, seed, None, rows)
        weights, notices = self.weigh(data, views, schema.shares)
        used = data.views.weighted(weights)
        data = replace(data, views=used)
        if not (kept := used.usable(self.needs_all_views)).all():
            data = data[kept]
        if len(data) < 2:
            raise InputError("Fewer than 2 samples have a view with any weight. Check view_weights.")
        data, shifts = stages.without_batches(data, batch)
        everyone = prepared.weighted(weights) if len(rows) == len(views) else None
        return Drawn(self.select(data), everyone, prepared.preparations, weights, shifts, notices)

    def _choose(self, data: TrainingSet, embed: Embed, k: int | None) -> choose_k.Choice:
        return (
            choose_k.Choice(k)
            if k
            else choose_k.choose(data, stages.embedded(embed, data.views), self.k_range)
        )

    def _clusters(
        self,
        data: TrainingSet,
        embed: Embed,
        choice: choose_k.Choice,
        earlier: list[str],
        level: Centres | None = None,
    ) -> tuple[Centres, Landmarks, dict[str, Any]]:
        """Return new clusters, or a saved ``level``, and what there is to say about them."""
        embedding = stages.embedded(embed, data.views)
        if level:
            centres = level.calibrated(embedding, data.neighbors)
        else:
            labels = self.partition(data, embedding, min(choice.k, len(data)))
            centres = stages.centres_of(data, embedding, labels, any_shape=self.any_shape)
        notices = []
        if choice.scores and self.k_range and 2 < choice.k in self.k_range and len(choice.scores) > 1:
            notices.append(
                f"The best number of clusters, {choice.k}, is at the edge of the range. Try a wider one."
            )
        if (n_found := centres.sizes[centres.chosen]) < choice.k:
            notices.append(f"The samples are too alike for {choice.k} clusters, so there are {n_found}.")
        labels = centres.labels[centres.costs(embedding).argmin(axis=1)]
        notes = {"k_evidence": list(choice.scores.items()), "k_rule": choice.rule, "k_ties": choice.ties}
        notes |= {"view_notices": earlier, "notices": earlier + notices}
        return centres, Landmarks.fit(data.views, labels, n_found), notes

    def _adopt(
        self, model: Model, views: Views, batch: pd.Categorical | None, known: Prepared | None
    ) -> Self:
        """Place the training samples as `predict` does, and keep the model."""
        model, placed = stages.numbered_by_size(model, model.place(views, batch, known, is_new=False))
        notices = model.notes["notices"] + placed.notices
        warn(notices)
        self.model_ = replace(model, notes=model.notes | {"notices": notices})
        self.assignment_ = replace(placed, notices=[])
        return self

    def _usable(self, views: Views) -> np.ndarray:
        if self.needs_all_views:
            return complete_rows(views, type(self).__name__, self.incomplete)
        return np.flatnonzero(~views.empty)

    def _saved_params(self) -> dict[str, Any]:
        params = {name: value for name, value in self.get_params(deep=False).items() if name not in NOT_SAVED}
        return params | (
            {"random_state": None} if isinstance(self.random_state, np.random.RandomState) else {}
        )

    def _check_views(self, views: Views) -> None:
        if len(views.names) < self.min_views:
            raise InputError(
                f"{type(self).__name__} needs at least two views, and there is only one. "
                "Add a view, or use the default method, NeighborFusion."
            )
        if not isinstance(self.preparation, str):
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


def _clustered(data: TrainingSet) -> TrainingSet:
    return data if len(data) <= _MOST_CLUSTERED else data[:_MOST_CLUSTERED]


def _embed(method: MultiViewClusterer, state: State, views: Prepared) -> np.ndarray:
    return np.asarray(method.embed(state, views), np.float32)
