"""From users' files to ``Views``.

A table passes through ``text``, ``excel`` or ``parquet`` (cells), ``layout`` (the header), ``grid`` (numbers
and words), ``identity`` and ``orientation`` (which samples, and where) and ``cleaning`` (measurements only).
MATLAB and NumPy files pass through ``variables``. ``files`` drives them all.
"""

from viewfuse.io.annotations import read_metadata
from viewfuse.io.files import read
from viewfuse.io.labelling import labelled

__all__ = ["labelled", "read", "read_metadata"]
