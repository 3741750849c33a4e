"""The experiments of both papers, on public sets or on any labelled views.

``plan`` lists the runs, ``measure`` and ``baselines`` carry one out, ``store`` keeps the finished ones, and
``tables`` and ``page`` show them beside the figures in ``papers`` and ``competitors``.
"""

from viewfuse.benchmark.plan import Run, plan
from viewfuse.benchmark.sets import open_sets
from viewfuse.benchmark.store import Store
from viewfuse.benchmark.tables import summarise

__all__ = ["Run", "Store", "open_sets", "plan", "summarise"]
