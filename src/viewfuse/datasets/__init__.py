"""Public data sets. ``catalogue`` lists them, ``loading.load`` opens one, and ``demo`` needs no network."""
