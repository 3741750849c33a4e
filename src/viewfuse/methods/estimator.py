"""scikit-learn's conventions around a frozen `Model`: parameters, input, and all that a fitted one can do."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from viewfuse.data import Schema, Views, as_views
from viewfuse.data.batch import batch_of
from viewfuse.errors import InputError, ViewfuseWarning, unknown
from viewfuse.methods.settings import COMMON_RULES, Rule
from viewfuse.model import Assignment, Model, file
from viewfuse.prepare import Preparation


def warn(notices: Iterable[str]) -> None:
    """Raise each notice as a warning at the line that called the estimator."""
    for notice in notices:
        warnings.warn(notice, ViewfuseWarning, stacklevel=4)


@dataclass_transform(kw_only_default=True, eq_default=False)
@dataclass(repr=False, eq=False)
class Estimator(  # type: ignore[call-arg]
    ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):
    """The annotated attributes of a subclass become its keyword-only parameters, beside the common ones."""

    n_clusters: int | str = "auto"
    _: KW_ONLY
    k_range: tuple[int, int] | None = None
    preparation: str | Mapping[str, str] = "auto"
    n_components: int | None = 50
    view_columns: Mapping[str, Any] | None = None
    max_samples: int | None = 20_000
    device: str = "auto"
    random_state: Any = None
    verbose: bool = False

    rules: ClassVar[dict[str, Rule]] = {}
    """What each of the method's own parameters may be. Those without a rule are not checked."""
    removed: ClassVar[dict[str, str]] = {}
    """Parameters that the method once had, and what to do in their place."""
    _sklearn_auto_wrap_output_keys: ClassVar[set[str]] = {"transform"}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **options)
        cls._sklearn_auto_wrap_output_keys = {"transform"}
        dataclass(kw_only=True, repr=False, eq=False)(cls)

    def __new__(cls, *values: Any, **params: Any) -> Self:
        cls._refuse_removed(params)
        return super().__new__(cls)

    def set_params(self, **params: Any) -> Self:
        """Change settings, refusing unknown ones with the nearest valid name."""
        self._refuse_removed(params)
        for name in params:
            if name not in (valid := self.get_params(deep=False)):
                raise unknown(f"{type(self).__name__} setting", name, valid)
        return super().set_params(**params)

    def check_params(self) -> None:
        """Refuse settings that are out of range. `fit` does this first."""
        for name, rule in (COMMON_RULES | self.rules).items():
            if not rule.accepts(value := getattr(self, name)):
                raise InputError(f"{name} must be {rule.wanted}, not {value!r}.")

    def assign(self, X: Any, batch: Any = None) -> Assignment:
        """Return each sample's clusters, confidence, flag and embedding.

        Views are matched to those of the training by name or else by their columns, and columns by name.
        """
        return self._assign(X, batch)

    def predict(self, X: Any, batch: Any = None) -> np.ndarray:
        """Return each sample's cluster, of shape (n_samples,)."""
        return self._assign(X, batch).labels

    def predict_proba(self, X: Any, batch: Any = None) -> np.ndarray:
        """Return, of shape (n_samples, n_clusters), the chance that a close neighbour is in each cluster."""
        return self._fitted().probabilities(*self._matched(X, batch))

    def transform(self, X: Any, batch: Any = None) -> Any:
        """Return the fused embedding, of shape (n_samples, n_dimensions)."""
        return self._as_output(self._assign(X, batch), X)

    def fit_transform(self, X: Any, y: Any = None, batch: Any = None) -> Any:
        """Fit, and return the embedding of the training samples."""
        return self._as_output(self.fit(X, batch=batch).assignment_, X)

    def name_clusters(self, names: Mapping[int, str]) -> Self:
        """Name some or all clusters, as in ``{0: "B cell"}``. The model keeps the names, in its file too."""
        self.model_ = self._fitted().named(names)
        if hasattr(self, "assignment_"):
            self.assignment_: Assignment = replace(self.assignment_, cluster_names=self.model_.names)
        return self

    def save(self, path: str | Path) -> None:
        """Write all that `predict` needs to a safetensors file, which `viewfuse.load` opens."""
        file.write(self._fitted(), path)

    @property
    def labels_(self) -> np.ndarray:
        """The training samples' clusters."""
        return self.assignment_.labels

    @property
    def embedding_(self) -> np.ndarray:
        """The training samples' embedding."""
        return self.assignment_.embedding

    @property
    def n_clusters_(self) -> int:
        """The number of clusters that were found."""
        return self.model_.n_clusters

    @property
    def level_sizes_(self) -> tuple[int, ...]:
        """The number of clusters at each level."""
        return self.model_.centres.sizes

    @property
    def cluster_names_(self) -> list[str] | None:
        """The clusters' names."""
        return self.model_.names

    @property
    def schema_(self) -> Schema:
        """The names and columns of the training views."""
        return self.model_.schema

    @property
    def preparation_(self) -> dict[str, Preparation]:
        """Each view's preparation."""
        return self.model_.preparations

    @property
    def view_weights_(self) -> dict[str, float]:
        """Each view's share in the result, 0 if it was left out."""
        return self.model_.notes.get("shares", self.model_.weights)

    @property
    def k_evidence_(self) -> dict[int, float]:
        """The score of each number of clusters that was tried."""
        return dict(self.model_.notes["k_evidence"])

    @property
    def k_rule_(self) -> str:
        """What chose the number of clusters, if the best score did not."""
        return self.model_.notes.get("k_rule", "")

    @property
    def k_ties_(self) -> list[int]:
        """Other numbers of clusters that score nearly as well."""
        return self.model_.notes.get("k_ties", [])

    @property
    def history_(self) -> list[dict[str, Any]]:
        """The loss terms of each epoch, if the method trains."""
        return self.model_.notes.get("history", [])

    @property
    def notices_(self) -> list[str]:
        """The warnings of the fit."""
        return self.model_.notes["notices"]

    @property
    def device_(self) -> str:
        """Where the embedding is computed."""
        return str(getattr(self.model_.embed, "device", "cpu"))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of a training input that was one matrix."""
        return self._input_note("n_features_in_")

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names of a training input that was one DataFrame."""
        return np.array(self._input_note("feature_names_in_"), object)

    @property
    def _n_features_out(self) -> int:
        return self.model_.centres.points.shape[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _as_views(self, X: Any, *, reset: bool) -> Views:
        """Return the input of any public call as views. ``reset`` is true for `fit`."""
        if _is_bare(X) and not isinstance(X, pd.DataFrame):
            X = check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
            if not reset and X.shape[1] != getattr(self, "n_features_in_", X.shape[1]):
                raise InputError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
        return as_views(X, self.view_columns, schema=None if reset else self._fitted().schema)

    def _matched(self, X: Any, batch: Any) -> tuple[Views, pd.Categorical | None]:
        schema, views = self._fitted().schema, self._as_views(X, reset=False)
        return schema.match(views), batch_of(batch, views, X)

    def _assign(self, X: Any, batch: Any) -> Assignment:
        views, batches = self._matched(X, batch)
        placed = self.model_.place(views, batches)
        warn(placed.notices)
        return replace(placed, notices=views.notices + placed.notices)

    def _as_output(self, placed: Assignment, X: Any) -> Any:
        """Return the embedding in the container that `set_output` asked for, with the samples' IDs."""
        wanted = (
            getattr(self, "_sklearn_output_config", {}).get("transform") or get_config()["transform_output"]
        )
        if wanted == "default":
            return placed.embedding
        index = X.index if isinstance(X, pd.DataFrame) else placed.ids
        table = pd.DataFrame(placed.embedding, index, self.get_feature_names_out())
        return table if wanted == "pandas" else import_module(wanted).from_pandas(table)

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _input_note(self, name: str) -> Any:
        if name not in self.model_.notes:
            raise AttributeError(name)
        return self.model_.notes[name]

    @classmethod
    def _refuse_removed(cls, params: Mapping[str, Any]) -> None:
        for name in params.keys() & cls.removed.keys():
            raise InputError(f"{cls.__name__} no longer has the setting {name}: {cls.removed[name]}")


def input_notes(X: Any) -> dict[str, Any]:
    """Return what scikit-learn remembers of an input that is one matrix."""
    if not _is_bare(X):
        return {}
    names = list(getattr(X, "columns", [None]))
    named = {"feature_names_in_": names} if all(isinstance(name, str) for name in names) else {}
    return {"n_features_in_": int((X.shape if hasattr(X, "shape") else np.asarray(X).shape)[1]), **named}


def _is_bare(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and not hasattr(X[0], "columns") and not sparse.issparse(X[0]) and np.ndim(X[0]) == 1
    return (sparse.issparse(X) or hasattr(X, "__array__")) and not hasattr(X, "obs_names")
