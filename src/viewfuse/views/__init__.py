"""Several matrices about the same samples: the plain data that every other layer takes."""

from viewfuse.views.checks import Matrix
from viewfuse.views.convert import as_views
from viewfuse.views.core import Views
from viewfuse.views.schema import Schema

__all__ = ["Matrix", "Schema", "Views", "as_views"]
