"""What a job returns, and the files that it becomes."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewfuse import distributed
from viewfuse.data import Views
from viewfuse.evidence.diagnosis import Diagnosis
from viewfuse.model.assignment import Assignment
from viewfuse.plain import as_json
from viewfuse.report import files, summary
from viewfuse.report.folder import RESULT_FILES, OutputFolder

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from viewfuse.explain.survival import Survival
    from viewfuse.methods.base import MultiViewClusterer


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result:
    """The clusters of the training samples, and the reasons to believe or doubt them.

    Attributes
    ----------
    data : Views
        The samples, under the model's names for their views and features.
    diagnosis : Diagnosis
    k_evidence : dict
        A score for each number of clusters that was tried, higher being better. Empty if k was given.
    k_rule : str
        What chose the number of clusters, if the best score did not.
    k_ties : list of int
        Other numbers that score nearly as well.
    views : DataFrame
        By view: ``features``, ``samples`` (how many have the view), ``share`` and ``preparation``.
    marker_profiles : ndarray of shape (n_markers, n_clusters)
        The effect size of each marker's feature in every cluster.
    facts : DataFrame of shape (n_samples, n_facts)
        The metadata and the pattern of missing views. Nothing was trained on them.
    fact_tables : dict of str to DataFrame
        Each fact against the clusters: counts for categories, and the median and quartiles for numbers.
    associations : DataFrame
        By fact: the ``strength`` from 0 to 1 with which it goes with the clusters.
    batch : Categorical of shape (n_samples,), or None
    survival : Survival or None
    truth : Categorical of shape (n_samples,), or None
        The known labels.
    scores : dict
        ``acc``, ``nmi``, ``ari`` and ``purity`` as fractions. Empty without known labels.
    notices : list of str
        Remarks from reading, preparing and clustering the input.
    provenance : dict
        How to repeat the run: ``command``, ``method``, ``parameters``, ``seed``, ``device``, ``n_processes``,
        ``versions`` and ``inputs`` (each file's SHA-256).
    model : the fitted estimator
    sources : list of Path
        The files that were read, which `write` never replaces.
    """

    data: Views
    _assignment: Assignment
    diagnosis: Diagnosis
    k_evidence: dict[int, float]
    k_rule: str
    k_ties: list[int]
    views: pd.DataFrame
    _markers: pd.DataFrame
    marker_profiles: np.ndarray
    facts: pd.DataFrame
    fact_tables: dict[str, pd.DataFrame]
    associations: pd.DataFrame
    batch: pd.Categorical | None
    survival: "Survival | None"
    truth: pd.Categorical | None
    scores: dict[str, float]
    notices: list[str]
    provenance: dict[str, Any]
    model: "MultiViewClusterer"
    sources: list[Path]

    @property
    def assignment(self) -> Assignment:
        """Each sample's place, with any names that the model's clusters have been given since."""
        latest = getattr(self.model, "assignment_", self._assignment)
        return latest if latest.labels is self._assignment.labels else self._assignment

    @property
    def markers(self) -> pd.DataFrame:
        """As in ``markers.csv``."""
        return self._with_names(self._markers, self._markers["cluster"])

    @property
    def sample_ids(self) -> np.ndarray:
        """The samples' IDs, as ``str``, in the order of the input."""
        return self.data.sample_ids

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.diagnosis.stability)

    @property
    def names(self) -> list[str] | None:
        """Each cluster's name, or None if they have not been named."""
        return self.assignment.cluster_names

    @property
    def history(self) -> list[dict[str, Any]]:
        """The loss terms of each epoch, if the method trains a network."""
        return self.model.history_

    @property
    def clusters(self) -> pd.DataFrame:
        """``sample``, ``cluster``, ``confidence``, ``flag`` and any ``name``, in the order of the input."""
        return files.cluster_table(self.assignment)

    @property
    def embedding(self) -> pd.DataFrame:
        """The fused embedding, of shape (n_samples, n_dimensions), indexed by sample."""
        return files.embedding_table(self.assignment)

    @property
    def levels(self) -> pd.DataFrame:
        """Nested clusterings from coarse to fine, by sample. Column "k4" has 4 clusters."""
        return files.level_table(self.assignment)

    @property
    def level_stability(self) -> dict[str, np.ndarray]:
        """For each column of `levels`, the stability of its clusters."""
        return {f"k{len(level)}": level for level in self.diagnosis.level_stability}

    @property
    def structure(self) -> str:
        """Whether the data hold groups at all: ``clear``, ``weak`` or ``none``."""
        return self.diagnosis.structure

    @property
    def overview(self) -> pd.DataFrame:
        """By cluster: ``samples``, ``stability``, mean ``confidence`` and any ``name``."""
        placed = self.assignment.labels >= 0
        labels = self.assignment.labels[placed]
        sizes = np.bincount(labels, minlength=self.n_clusters)
        confidence = np.bincount(labels, self.assignment.confidence[placed], self.n_clusters)
        columns = {"stability": self.diagnosis.stability, "confidence": confidence / np.maximum(sizes, 1)}
        table = pd.DataFrame({"samples": sizes, **columns}).rename_axis("cluster")
        return self._with_names(table, table.index)

    @property
    def run(self) -> dict[str, Any]:
        """The content of ``run.json``."""
        diagnosis, levels = self.diagnosis, self.levels
        content = {
            "n_samples": len(self.sample_ids),
            "n_clusters": self.n_clusters,
            "structure": self.structure,
            "explanation": diagnosis.explanation,
            "summary": summary.sentences(self),
            "separation": diagnosis.separation,
            "null_separation": diagnosis.null_separation,
            "scores": self.scores or None,
            "cluster_sizes": self.overview["samples"],
            "names": self.names,
            "stability": diagnosis.stability,
            "resampled": diagnosis.resampled,
            "levels": {
                name: {"sizes": np.bincount(levels[name] + 1, minlength=len(firm) + 1)[1:], "stability": firm}
                for name, firm in self.level_stability.items()
            },
            "k_evidence": self.k_evidence,
            "k_rule": self.k_rule,
            "k_ties": self.k_ties,
            "view_weights": self.views["share"].to_dict(),
            "views": self.views.drop(columns="share").to_dict("index"),
            "view_separation": diagnosis.view_separation.to_dict("list"),
            "associations": self.associations["strength"].to_dict(),
            "batches": None if self.batch is None else self.batch.value_counts().to_dict(),
            "mixing": diagnosis.mixing and asdict(diagnosis.mixing),
            "survival": self.survival and files.survival_record(self.survival),
            "notices": self.notices,
        }
        return as_json({key: value for key, value in content.items() if value is not None} | self.provenance)

    def __repr__(self) -> str:
        said = [summary.headline(self), self.diagnosis.explanation, *summary.sentences(self)]
        return "\n".join([*said, *(f"Notice: {notice}" for notice in self.notices)])

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures by name, as docs/report.md lists them."""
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
        if distributed.rank() == 0:
            output = OutputFolder(Path(folder).expanduser(), RESULT_FILES, overwrite)
            with output.writing(self.sources) as scratch:
                files.write_result(self, scratch, parquet=parquet)

    def _with_names(self, table: pd.DataFrame, clusters: Any) -> pd.DataFrame:
        return table if self.names is None else table.assign(name=np.array(self.names, object)[clusters])
