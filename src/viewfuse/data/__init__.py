"""Several matrices about the same samples: the plain data that every other layer takes."""

from viewfuse.data.checks import Matrix
from viewfuse.data.convert import as_views
from viewfuse.data.core import Views
from viewfuse.data.schema import Schema

__all__ = ["Matrix", "Schema", "Views", "as_views"]
