"""Nearest neighbours, the graph that they make of the samples, and the correction for batches."""

from viewfuse.graph.links import adjacency, between
from viewfuse.graph.neighbors import nearest, search
from viewfuse.graph.training_set import TrainingSet

__all__ = ["TrainingSet", "adjacency", "between", "nearest", "search"]
