"""The frozen result of a fit. It places samples, saves and loads, without torch or scikit-learn."""

from viewfuse.model.assignment import Assignment
from viewfuse.model.model import Embed, Model, State

__all__ = ["Assignment", "Embed", "Model", "State"]
