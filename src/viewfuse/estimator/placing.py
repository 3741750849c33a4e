"""The fitted half of an estimator: placing samples, each by itself and in blocks."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from viewfuse.clustering import Centres
from viewfuse.data import Schema, Views, as_views
from viewfuse.errors import InputError, ViewfuseWarning
from viewfuse.estimator.inputs import Inputs
from viewfuse.insight.novelty import Envelope, scale_warning
from viewfuse.model.assignment import Assignment
from viewfuse.preprocessing import Preparation
from viewfuse.threads import one_thread

_BLOCK_ROWS = 4096
_BLOCK_CELLS = 1 << 23

_FLAGS = np.array(["", "unlike any cluster", "no trusted view", "left out: lacks a view"], dtype=object)
_BLIND, _LEFT_OUT = 2, 3


class Placer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """The methods that use a model once it has been fitted or loaded."""

    _takes_missing_views: ClassVar[bool] = False

    view_columns: Any
    incomplete: str
    device: str

    schema_: Schema
    preparation_: dict[str, Preparation]
    view_weights_: dict[str, float]
    network_: nn.Module
    centres_: Centres
    envelope_: Envelope

    def _encode(self, network: Any, inputs: Inputs) -> tuple[Tensor, list[Tensor]]:
        """Return the fused embedding and each view's codes for a block of rows, each from its row alone."""
        raise NotImplementedError

    @property
    def n_clusters_(self) -> int:
        """The number of clusters that were found."""
        return self.centres_.points.shape[1]

    @property
    def _n_features_out(self) -> int:
        return self.centres_.points.shape[2]

    def predict(self, X: Any) -> np.ndarray:
        """Return each sample's cluster, of shape (n_samples,)."""
        return self._assign(X, thorough=False).labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return, of shape (n_samples, n_clusters), the chance that a close neighbour is in each cluster."""
        assignment = self._assign(X, thorough=False)
        blocks = np.array_split(assignment.embedding, 1 + len(assignment.labels) // _BLOCK_ROWS)
        chances = np.vstack([self.centres_.probabilities(self.centres_.distances(block)) for block in blocks])
        chances[np.isin(assignment.flags, _FLAGS[_BLIND:])] = 1 / self.n_clusters_
        return chances

    def transform(self, X: Any) -> np.ndarray:
        """Return the fused embedding, of shape (n_samples, n_dimensions)."""
        return self._assign(X, thorough=False).embedding

    def assign(self, X: Any) -> Assignment:
        """Return each sample's cluster, confidence, flag and embedding.

        Views are matched to those of the training by name or else by their columns, and columns by name.
        """
        return self._assign(X, thorough=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centres_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _assign(self, X: Any, *, thorough: bool) -> Assignment:
        views = self._matched(X)
        with one_thread("blas"):
            assignment = self._place(views, None, thorough=thorough)
        for notice in assignment.notices:
            warnings.warn(notice, ViewfuseWarning, stacklevel=3)
        return replace(assignment, notices=views.notices + assignment.notices)

    def _require_fitted(self) -> None:
        check_is_fitted(self)

    def _as_views(self, X: Any, *, reset: bool) -> Views:
        """Return the input as views, after scikit-learn's own checks if it is one bare matrix."""
        if isinstance(X, list | tuple):
            is_bare = (
                bool(X) and not hasattr(X[0], "columns") and not sparse.issparse(X[0]) and np.ndim(X[0]) == 1
            )
        else:
            is_bare = (sparse.issparse(X) or hasattr(X, "__array__")) and not hasattr(X, "obs_names")
        if reset:
            self.__dict__.pop("n_features_in_", None)
        if isinstance(X, pd.DataFrame):
            if reset:
                self.n_features_in_ = X.shape[1]
        elif is_bare:
            X = validate_data(self, X, reset=reset, accept_sparse=True, ensure_all_finite=False)
        return as_views(X, self.view_columns)

    def _matched(self, X: Any) -> Views:
        self._require_fitted()
        return self.schema_.match(self._as_views(X, reset=False))

    def _usable_rows(self, views: Views) -> np.ndarray:
        """Return the samples that this method can take, or refuse the others."""
        if self._takes_missing_views or views.present.all():
            return np.arange(len(views))
        complete = views.present.all(axis=1)
        if self.incomplete != "drop" or not complete.any():
            lacking = ", ".join(
                f'{count:,} lack "{name}"'
                for name, count in zip(views.names, (~views.present).sum(axis=0), strict=True)
                if count
            )
            option = ', or keep only complete samples with incomplete="drop" (--set incomplete=drop)'
            raise InputError(
                f"{type(self).__name__} needs every view of every sample, and of {len(views):,} samples "
                f"{lacking}. Use the default method, NeighborFusion{option if complete.any() else ''}."
            )
        return np.flatnonzero(complete)

    def _used(self) -> dict[str, Preparation]:
        return {name: step for name, step in self.preparation_.items() if self.view_weights_[name] > 0}

    def _device(self) -> torch.device:
        return next(self.network_.parameters()).device

    def _prepare(self, views: Views) -> Inputs:
        return Inputs.of(views, self._used(), self._device()).weighted(self.view_weights_)

    def _embed(self, inputs: Inputs) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the fused embedding and each view's codes."""
        blocks = []
        with torch.no_grad():
            for start in range(0, len(inputs), _BLOCK_ROWS):
                fused, codes = self._encode(self.network_, inputs[start : start + _BLOCK_ROWS])
                blocks.append([tensor.float().cpu().numpy() for tensor in (fused, *codes)])
        embedding, *per_view = (
            np.vstack(parts) if len(parts) > 1 else parts[0] for parts in zip(*blocks, strict=True)
        )
        return embedding, per_view

    def _blocks(self, views: Views, prepared: Inputs | None) -> Iterator[tuple[slice, Inputs]]:
        dense_width = sum(len(step.columns) for step in self._used().values() if not step.sparse)
        size = int(np.clip(_BLOCK_CELLS // max(dense_width, 1), 16, _BLOCK_ROWS))
        for start in range(0, len(views), size):
            rows = slice(start, start + size)
            yield rows, self._prepare(views[rows]) if prepared is None else prepared[rows]

    def _place(self, views: Views, prepared: Inputs | None, *, thorough: bool = True) -> Assignment:
        """Place the samples. Unless ``thorough``, most get no confidence and are not checked for novelty."""
        n_samples = len(views)
        embedding = np.empty((n_samples, self._n_features_out), np.float32)
        labels, confidence = np.empty(n_samples, np.int64), np.full(n_samples, np.nan)
        flags = np.full(n_samples, _LEFT_OUT, np.int8)
        flags[self._usable_rows(views)] = 0
        n_odd, n_checked = np.zeros((2, len(self._used())), int)
        for number, (rows, inputs) in enumerate(self._blocks(views, prepared)):
            embedding[rows] = self._embed(inputs)[0]
            distances = self.centres_.distances(embedding[rows])
            labels[rows] = distances.argmin(axis=1)
            flags[rows] = np.maximum(flags[rows], _BLIND * ~inputs.has.any(axis=1))
            if thorough or number % 8 == 0:
                confidence[rows] = self.centres_.probabilities(distances).max(axis=1)
                strange, odd = self.envelope_.compare(
                    inputs.arrays, inputs.has * inputs.weights, inputs.reach, labels[rows]
                )
                flags[rows] = np.maximum(flags[rows], strange)
                n_odd, n_checked = n_odd + odd.sum(axis=0), n_checked + inputs.has.sum(axis=0)
        # With nothing to go by, the best guess is the largest cluster.
        blind = flags >= _BLIND
        embedding[blind], labels[blind], confidence[blind] = 0, 0, 1 / self.n_clusters_
        labels[flags == _LEFT_OUT], confidence[flags == _LEFT_OUT] = -1, 0
        notices = list(filter(None, map(scale_warning, self._used(), n_odd, n_checked)))
        return Assignment(labels, confidence, _FLAGS[flags], embedding, notices)

    def _adopt(self, views: Views, prepared: Inputs | None) -> None:
        """Place the training samples, and number the clusters by their size."""
        found = replace(self._place(views, prepared), notices=[])
        placed = np.flatnonzero((found.flags != _FLAGS[_BLIND]) & (found.labels >= 0))
        labels = found.labels[placed]
        first_seen = np.full(self.n_clusters_, len(views))
        first_seen[labels[::-1]] = placed[::-1]
        order = np.lexsort((first_seen, -np.bincount(labels, minlength=self.n_clusters_)))
        found.labels[placed] = np.argsort(order)[labels]
        self.centres_ = replace(self.centres_, points=self.centres_.points[:, order])
        self.envelope_ = replace(
            self.envelope_, means=self.envelope_.means[order], usual_reach=self.envelope_.usual_reach[order]
        )
        self.assignment_, self.labels_, self.embedding_ = found, found.labels, found.embedding
