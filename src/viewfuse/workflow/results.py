"""What a job returns, and the files that it becomes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viewfuse import distributed
from viewfuse.estimator import MultiViewClusterer
from viewfuse.outputs import summary
from viewfuse.outputs.files import write_findings, write_placement
from viewfuse.outputs.folder import PREDICTION_FILES, RESULT_FILES, OutputFolder
from viewfuse.result.findings import Findings, Placement

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Placement):
    """New samples placed in a model's clusters: ``clusters``, ``embedding``, ``scores`` and ``notices``."""

    sources: list[Path]

    def write(self, folder: str | Path, *, overwrite: bool = False, parquet: bool = False) -> None:
        """Write ``clusters.csv`` and the embedding. The options are those of `Result.write`."""
        with OutputFolder(Path(folder).expanduser(), PREDICTION_FILES, overwrite).writing(
            self.sources
        ) as scratch:
            write_placement(self, scratch, parquet=parquet)


@dataclass(frozen=True, repr=False, eq=False)
class Result(Findings):
    """A finished clustering. Printing it gives the finding in plain words.

    Attributes
    ----------
    clusters, embedding, markers : DataFrame
        The tables of the output folder.
    overview, views, associations : DataFrame
        A row for each cluster, each view and each column of metadata.
    n_clusters : int
    structure : {"clear", "weak", "none"}
    scores, k_evidence, run : dict
    notices : list of str
    figures : dict of plotly figures
    model : estimator
        Fitted, for ``predict``.
    """

    model: MultiViewClusterer
    sources: list[Path]

    def __repr__(self) -> str:
        return "\n".join([summary.headline(self), self.diagnosis.explanation, *summary.sentences(self)])

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures: ``map``, ``sizes``, ``stability``, ``k``, ``shares``, ``separation``,
        ``markers``, ``associations``, ``confusion`` and ``training``, where there is something to draw."""
        from viewfuse.outputs.figures import figures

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
        if distributed.rank() > 0:
            return
        with OutputFolder(Path(folder).expanduser(), RESULT_FILES, overwrite).writing(
            self.sources
        ) as scratch:
            self.model.save(scratch / "model.safetensors")
            write_findings(self, scratch, parquet=parquet)
