"""The frozen result of a fit."""
