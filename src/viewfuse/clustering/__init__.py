"""From an embedding to clusters, and from clusters to a rule that places one sample."""

from viewfuse.clustering.centres import Centres
from viewfuse.clustering.hierarchy import Hierarchy, prefer_islands
from viewfuse.clustering.kmeans import between, kmeans, membership
from viewfuse.clustering.repair import cross_view_links, repair

__all__ = [
    "Centres",
    "Hierarchy",
    "between",
    "cross_view_links",
    "kmeans",
    "membership",
    "prefer_islands",
    "repair",
]
