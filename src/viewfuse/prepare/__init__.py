"""From raw views to a few well-scaled numbers each: fitted once, and applied to each sample by itself."""

from viewfuse.prepare.preparation import Preparation, Rows
from viewfuse.prepare.prepared import Prepared, blocks, measured, prepare
from viewfuse.prepare.recipes import RECIPES

__all__ = ["RECIPES", "Preparation", "Prepared", "Rows", "blocks", "measured", "prepare"]
