"""Whole jobs: from views to a result that can be read, drawn and written."""

from viewfuse.workflow.jobs import cluster, predict
from viewfuse.workflow.results import Prediction, Result
from viewfuse.workflow.singlecell import annotate

__all__ = ["Prediction", "Result", "annotate", "cluster", "predict"]
