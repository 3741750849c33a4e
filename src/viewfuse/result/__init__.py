"""What a model and a finished job give, as plain data."""

from viewfuse.result.samples import Assignment, Diagnosis

__all__ = ["Assignment", "Diagnosis"]
