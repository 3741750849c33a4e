"""The scikit-learn contract that all methods share."""

from viewfuse.estimator.base import MultiViewClusterer, Snapshot
from viewfuse.estimator.inputs import Inputs
from viewfuse.estimator.settings import Rule, flag, one_of, optional, per_view, real, sequence_of, whole

__all__ = [
    "Inputs",
    "MultiViewClusterer",
    "Rule",
    "Snapshot",
    "flag",
    "one_of",
    "optional",
    "per_view",
    "real",
    "sequence_of",
    "whole",
]
