"""From an embedding to nested clusters, and to a rule that places one sample."""

from viewfuse.clustering.centres import Centres
from viewfuse.clustering.draw import stratified
from viewfuse.clustering.partition import partition, plain_kmeans, smoothed
from viewfuse.clustering.tree import Tree

__all__ = ["Centres", "Tree", "partition", "plain_kmeans", "smoothed", "stratified"]
