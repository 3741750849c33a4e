"""Placing samples, each by itself and in blocks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from viewfuse.clustering.centres import Centres
from viewfuse.data import Schema, Views
from viewfuse.data.batch import batch_of
from viewfuse.data.wording import count, quote
from viewfuse.errors import InputError, option
from viewfuse.graph.batches import MOST_MATCHED, Shift, corrected, fit_shift
from viewfuse.graph.links import completed
from viewfuse.model.assignment import Assignment
from viewfuse.model.landmarks import ALIKE, FALSE_ALARMS, Landmarks, share_alike
from viewfuse.prepare import Preparation, Prepared, blocks, measured, prepare
from viewfuse.threads import one_thread

State = dict[str, np.ndarray]
"""What a method has learned, as named arrays."""
Embed = Callable[[Prepared], np.ndarray]

FLAGS = np.array(["", "unlike any cluster", "no trusted view", "left out: lacks a view", "empty"], object)
_UNLIKE, _NO_VIEW, _LEFT_OUT, _EMPTY = range(1, 5)
_MOST_COMPARED = 2000  # flagged samples
_RATE_ERROR = 1.5  # the limit is an estimate, so ordinary samples may be flagged this much more often


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that a fit has learned. It holds no sample IDs and no training rows.

    Attributes
    ----------
    method : str
        The name of the estimator's class.
    params : dict
        Its parameters.
    schema : Schema
    preparations, weights : dict
        By view. A view of weight 0 is not used.
    state : dict of str to ndarray
        The method's arrays.
    embed : callable
        From prepared views to their embedding, by those arrays.
    centres : Centres
    landmarks : Landmarks
    shifts : dict of str to Shift
        By batch of the training. Empty without batches.
    needs_all_views : bool
    names : list of str or None
        The clusters' names.
    notes : dict
        What the fit reported, such as its notices, its history and the evidence for k.
    fitted_format : int
        The model file format of the release that made the fit. Format 1 has no data for batches, and puts
        a sample without a trusted view in the largest cluster.
    """

    method: str
    params: dict[str, Any]
    schema: Schema
    preparations: dict[str, Preparation]
    weights: dict[str, float]
    state: State
    embed: Embed
    centres: Centres
    landmarks: Landmarks
    shifts: dict[str, Shift] = field(default_factory=dict)
    needs_all_views: bool = False
    names: list[str] | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    fitted_format: int = 2

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return self.centres.sizes[self.centres.chosen]

    @property
    def view_columns(self) -> Mapping[str, Any] | None:
        """How one matrix is split into views."""
        return self.params["view_columns"]

    @property
    def used(self) -> dict[str, Preparation]:
        """The preparations of the views that have a weight."""
        return {name: step for name, step in self.preparations.items() if self.weights[name] > 0}

    def named(self, names: Mapping[int, str]) -> Self:
        """Return the model with these clusters named. The others keep their name, or else their number."""
        found = list(self.names or map(str, range(self.n_clusters)))
        for cluster, name in dict(names).items():
            if str(cluster) not in map(str, range(len(found))):
                raise InputError(f"There is no cluster {cluster!r} to name. They are 0 to {len(found) - 1}.")
            found[int(cluster)] = str(name)
        return replace(self, names=found)

    def measured(self, views: Views) -> Views:
        """Return matched views in which the rows of zeros that stand for "not measured" are absent."""
        return views._replace(present=measured(views, self.preparations))

    def prepare(self, views: Views) -> Prepared:
        """Return the used ones of matched views, prepared, with no correction for batches."""
        return prepare(views, self.used).weighted(self.weights)

    def shifts_for(self, views: Views, batch: pd.Categorical | None) -> list[Shift]:
        """Return the shift of each category of ``batch``: the saved one, or else one toward the landmarks."""
        if batch is None:
            return []
        if self.fitted_format < 2:
            raise InputError("This model was fitted before viewfuse knew batches. Fit it again to use them.")
        found = dict(self.shifts)
        for number, name in enumerate(batch.categories):
            if name not in found:
                rows = np.random.default_rng(0).permutation(np.flatnonzero(batch.codes == number))
                some = self.prepare(views[rows[:MOST_MATCHED]])
                found[name] = fit_shift(some.joined, completed(some), self.landmarks.reference(some))
        return [found[name] for name in batch.categories]

    def assign(self, views: Views, batch: Any = None) -> Assignment:
        """Return each sample's clusters, confidence, flag and embedding.

        Views are matched to those of the training by name or else by their columns, and columns by name.
        """
        batches = batch_of(batch, views)
        views = self.schema.match(views)
        placed = self.place(views, batches)
        return replace(placed, notices=views.notices + placed.notices)

    def place(
        self,
        views: Views,
        batch: pd.Categorical | None,
        known: Prepared | None = None,
        *,
        is_new: bool = True,
    ) -> Assignment:
        """Do `assign` for views that are matched already, and perhaps ``known`` in prepared form."""
        n_samples, centres = len(views), self.centres
        embedding = np.empty((n_samples, centres.points.shape[1]), np.float32)
        nearest, confidence, flags = (
            np.empty(n_samples, int),
            np.empty(n_samples),
            np.zeros(n_samples, np.int8),
        )
        n_odd, n_present = np.zeros((2, len(self.used)), int)
        strangers: list[np.ndarray] = []
        lacking = _LEFT_OUT if self.needs_all_views else _NO_VIEW
        with one_thread("blas"):
            for rows, block in self._blocks(views, batch, known):
                embedding[rows] = self.embed(block)
                nearest[rows], chances = self._nearest(embedding[rows], block.present)
                confidence[rows] = chances.max(axis=1)
                novelty, by_view = self.landmarks.novelty(block, corrected=batch is not None)
                flags[rows] = np.where(block.usable(self.needs_all_views), novelty > 1, lacking)
                n_odd, n_present = n_odd + (by_view > 1).sum(axis=0), n_present + block.present.sum(axis=0)
                if sum(map(len, strangers)) < _MOST_COMPARED:
                    strangers.append(block[flags[rows] == _UNLIKE].joined[:_MOST_COMPARED])
            notices = self._zero_notices(views, n_present)
            if is_new:
                notices += self._doubts(n_odd, n_present, flags, np.vstack(strangers), block)
        if self.shifts and batch is None:
            notices.append(
                f"The model was fitted with batches. For these samples too, give {option('batch')}."
            )
        flags[views.empty] = _EMPTY
        levels, lost = centres.levels.T[nearest], flags >= _NO_VIEW
        levels[lost], embedding[lost], confidence[lost] = -1, 0, 0
        if self.fitted_format < 2:
            levels[flags == _NO_VIEW], confidence[flags == _NO_VIEW] = 0, 1 / self.n_clusters
        labels = levels[:, centres.chosen].copy()
        return Assignment(
            labels,
            confidence,
            FLAGS[flags],
            embedding,
            notices,
            levels,
            centres.sizes,
            self.names,
            views._ids,
        )

    def probabilities(self, views: Views, batch: pd.Categorical | None = None) -> np.ndarray:
        """Return, for matched views, the chance that a close neighbour of each sample is in each cluster."""
        found = np.empty((len(views), self.n_clusters))
        for rows, block in self._blocks(views, batch, None):
            found[rows] = self._nearest(self.embed(block), block.present)[1]
            found[rows][~block.usable(self.needs_all_views)] = 1 / self.n_clusters
        return found

    def _blocks(
        self, views: Views, batch: pd.Categorical | None, known: Prepared | None
    ) -> Iterator[tuple[slice, Prepared]]:
        if self.needs_all_views:
            complete_rows(self.measured(views), self.method, self.params["incomplete"])
        shifts = self.shifts_for(views, batch)
        for rows in blocks(len(views), self.used):
            block = self.prepare(views[rows]) if known is None else known[rows]
            yield rows, block if batch is None else corrected(block, batch.codes[rows], shifts)

    def _nearest(self, embedding: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's nearest centre in its likeliest cluster, and the chances of all clusters."""
        costs = self.centres.costs(embedding)
        chances = self.landmarks.blurred(self.centres.probabilities(costs), present)
        if not present.all():
            costs[chances.argmax(axis=1)[:, None] != self.centres.labels] = np.inf
        return costs.argmin(axis=1), chances

    def _zero_notices(self, views: Views, n_present: np.ndarray) -> list[str]:
        given = (views.present[:, views.names.index(name)].sum() for name in self.used)
        return [
            f"View {quote(name)} has only zeros for {count(n_zeros, 'sample')}, unlike all others, so it "
            "counts as not measured for them."
            for name, n_zeros in zip(self.used, np.fromiter(given, int) - n_present, strict=True)
            if n_zeros
        ]

    def _doubts(
        self,
        n_odd: np.ndarray,
        n_present: np.ndarray,
        flags: np.ndarray,
        strangers: np.ndarray,
        like: Prepared,
    ) -> list[str]:
        """Return warnings about views that are mostly unlike the training ones, or else about a new group."""
        notices = [
            f"View {quote(name)} seems to be on another scale than in training, or its samples are of a new "
            f"kind: {odd / total:.0%} are unlike the training ones. Check its units and normalisation."
            for name, odd, total in zip(self.used, n_odd, n_present, strict=True)
            if total >= ALIKE and odd > total / 2
        ]
        n_flagged, expected = np.count_nonzero(flags == _UNLIKE), FALSE_ALARMS * len(flags)
        if n_flagged > _RATE_ERROR * expected + 3 * expected**0.5:
            n_alike = round(n_flagged * share_alike(strangers, self.landmarks.reference(like)))
            if n_alike >= max(ALIKE, (n_flagged - expected) / 4):
                notices.append(
                    f"{n_flagged:,} samples are unlike any cluster, where chance gives {expected:,.0f}, and "
                    f"about {n_alike:,} of them resemble each other. They may be a new group."
                )
        return notices


def complete_rows(views: Views, method: str, incomplete: str) -> np.ndarray:
    """Return the samples that have every view, or refuse the others unless ``incomplete`` drops them."""
    complete = views.present.all(axis=1)
    if (complete | views.empty).all() or (incomplete == "drop" and complete.any()):
        return np.flatnonzero(complete)
    counts = zip(views.names, (~views.present).sum(axis=0), strict=True)
    lacking = ", ".join(f"{n_lacking:,} lack {quote(name)}" for name, n_lacking in counts if n_lacking)
    advice = ', or keep only complete samples with incomplete="drop" (--set incomplete=drop)'
    raise InputError(
        f"{method} needs every view of every sample, and of {len(views):,} samples {lacking}. "
        f"Use the default method, NeighborFusion{advice if complete.any() else ''}."
    )
