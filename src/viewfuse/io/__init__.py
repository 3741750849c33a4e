"""From users' files to ``Views``.

``formats`` has a reader for each kind of file. A table that does not declare its layout passes through
``tables``, and the variables of a MATLAB or NumPy file through ``variables``. ``files`` drives them all.
"""

from viewfuse.io.annotations import read_metadata
from viewfuse.io.files import read
from viewfuse.io.labelling import labelled

__all__ = ["labelled", "read", "read_metadata"]
