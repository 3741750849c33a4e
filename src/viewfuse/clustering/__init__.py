"""From an embedding to clusters, and from clusters to a rule that places one sample."""

from viewfuse.clustering.centres import Centres
from viewfuse.clustering.kmeans import kmeans, membership
from viewfuse.clustering.repair import Links, repair

__all__ = ["Centres", "Links", "kmeans", "membership", "repair"]
