"""Tables of any layout: finding the header, the sample IDs and the orientation.

``rows`` (cells) → ``header`` → ``grid`` (numbers and words) → ``ids`` and ``orientation`` → ``cleaning``.
Views, labels and metadata take the same path as far as the IDs.
"""
