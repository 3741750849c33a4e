"""Preparation of one view: fitted once, stored with the model, and applied to each sample by itself."""

from viewfuse.preprocessing.preparation import Preparation, Prepared
from viewfuse.preprocessing.recipes import RECIPES

__all__ = ["RECIPES", "Preparation", "Prepared"]
