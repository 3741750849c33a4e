"""Nearest neighbours, and the graph that they make of the samples."""

from viewfuse.neighbors.exact import nearest, search
from viewfuse.neighbors.graph import adjacency, join, neighbor_lists

__all__ = ["adjacency", "join", "nearest", "neighbor_lists", "search"]
