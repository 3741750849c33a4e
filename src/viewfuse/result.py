"""What a job returns, and the files that it becomes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse.model.assignment import Assignment, Diagnosis
from viewfuse.report import summary
from viewfuse.report.files import write_prediction, write_result
from viewfuse.report.folder import PREDICTION_FILES, RESULT_FILES, OutputFolder

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from viewfuse.estimator import MultiViewClusterer


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """Samples and their clusters.

    Attributes
    ----------
    sample_ids : ndarray of str, shape (n_samples,)
    assignment : Assignment
    scores : dict
        ``acc``, ``nmi``, ``ari`` and ``purity`` as fractions. Empty without known labels.
    notices : list of str
        Remarks from reading, preparing and clustering the input.
    """

    sample_ids: np.ndarray
    assignment: Assignment
    scores: dict[str, float]
    notices: list[str]
    sources: list[Path]

    @property
    def clusters(self) -> pd.DataFrame:
        """``sample``, ``cluster``, ``confidence`` and ``flag``, in the order of the input."""
        found = self.assignment
        columns = {"cluster": found.labels, "confidence": found.confidence, "flag": found.flags}
        return pd.DataFrame({"sample": self.sample_ids, **columns})

    @property
    def embedding(self) -> pd.DataFrame:
        """The fused embedding, of shape (n_samples, n_dimensions), indexed by sample."""
        values = self.assignment.embedding
        columns = [f"z{i}" for i in range(values.shape[1])]
        return pd.DataFrame(values, pd.Index(self.sample_ids, name="sample"), columns, copy=False)

    def write(self, folder: str | Path, *, overwrite: bool = False, parquet: bool = False) -> None:
        """Write ``clusters.csv`` and the embedding. The options are those of `Result.write`."""
        with OutputFolder(Path(folder).expanduser(), PREDICTION_FILES, overwrite).writing(
            self.sources
        ) as scratch:
            write_prediction(self, scratch, parquet=parquet)


@dataclass(frozen=True, repr=False, eq=False)
class Result(Prediction):
    """The clusters of the training samples, and the reasons to believe or doubt them.

    Attributes
    ----------
    n_clusters : int
    diagnosis : Diagnosis
    k_evidence : dict
        A score for each number of clusters that was tried, higher being better. Empty if k was given.
    views : DataFrame
        By view: ``features``, ``samples`` (how many have the view), ``share`` and ``preparation``.
    markers : DataFrame
        As in ``markers.csv``.
    marker_profiles : ndarray of shape (n_markers, n_clusters)
        The effect size of each marker's feature in every cluster.
    facts : DataFrame of shape (n_samples, n_facts)
        The metadata and the pattern of missing views. Nothing was trained on them.
    associations : DataFrame
        By fact: the ``strength`` from 0 to 1 with which it goes with the clusters.
    truth : Categorical of shape (n_samples,), or None
        The known labels.
    history : list of dict
        The loss terms of each epoch.
    provenance : dict
        How to repeat the run: ``command``, ``method``, ``parameters``, ``seed``, ``n_processes``,
        ``versions`` and ``inputs`` (each file's SHA-256).
    """

    n_clusters: int
    diagnosis: Diagnosis
    k_evidence: dict[int, float]
    views: pd.DataFrame
    markers: pd.DataFrame
    marker_profiles: np.ndarray
    facts: pd.DataFrame
    associations: pd.DataFrame
    truth: pd.Categorical | None
    history: list[dict[str, Any]]
    provenance: dict[str, Any]
    model: "MultiViewClusterer"

    @property
    def structure(self) -> str:
        """Whether the data hold groups at all: ``clear``, ``weak`` or ``none``."""
        return self.diagnosis.structure

    @property
    def overview(self) -> pd.DataFrame:
        """By cluster: ``samples``, ``stability`` and mean ``confidence``."""
        placed = self.assignment.labels >= 0
        labels = self.assignment.labels[placed]
        sizes = np.bincount(labels, minlength=self.n_clusters)
        confidence = np.bincount(labels, self.assignment.confidence[placed], self.n_clusters)
        columns = {"stability": self.diagnosis.stability, "confidence": confidence / np.maximum(sizes, 1)}
        return pd.DataFrame({"samples": sizes, **columns}).rename_axis("cluster")

    @property
    def run(self) -> dict[str, Any]:
        """The content of ``run.json``."""
        return {
            "n_samples": len(self.sample_ids),
            "n_clusters": self.n_clusters,
            "structure": self.structure,
            "explanation": self.diagnosis.explanation,
            "separation": self.diagnosis.separation,
            "null_separation": self.diagnosis.null_separation,
            **({"scores": self.scores} if self.scores else {}),
            "cluster_sizes": self.overview["samples"].tolist(),
            "stability": self.diagnosis.stability.tolist(),
            "k_evidence": {str(k): score for k, score in self.k_evidence.items()},
            "view_weights": self.views["share"].to_dict(),
            "views": self.views.drop(columns="share").to_dict("index"),
            "view_separation": self.diagnosis.view_separation.to_dict("list"),
            "associations": self.associations["strength"].to_dict(),
            "notices": self.notices,
            **self.provenance,
        }

    def __repr__(self) -> str:
        return "\n".join([summary.headline(self), self.diagnosis.explanation, *summary.sentences(self)])

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures: ``map``, ``sizes``, ``stability``, ``k``, ``shares``, ``separation``,
        ``markers``, ``associations``, ``confusion`` and ``training``, where there is something to draw."""
        from viewfuse.report.figures import figures

        return figures(self)

    def write(self, folder: str | Path, *, overwrite: bool = False, parquet: bool = False) -> None:
        """Write the files that ``viewfuse cluster`` writes: all of them or, after an error, none.

        Parameters
        ----------
        folder : path
            Made if it does not exist.
        overwrite : bool
            Replace earlier results. Other files in the folder are never touched.
        parquet : bool
            Write ``embedding.parquet`` in place of ``embedding.csv``.
        """
        from viewfuse import distributed

        if distributed.rank() > 0:
            return
        with OutputFolder(Path(folder).expanduser(), RESULT_FILES, overwrite).writing(
            self.sources
        ) as scratch:
            self.model.save(scratch / "model.safetensors")
            write_result(self, scratch, parquet=parquet)
