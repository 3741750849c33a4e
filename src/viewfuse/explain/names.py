"""Names for finished clusters, from known classes or from the user's own table."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from viewfuse.data.wording import quote
from viewfuse.errors import InputError, option

Naming: TypeAlias = Mapping[int, str] | pd.Categorical
"""Names by cluster number, or each sample's known class."""


def require_clusters(naming: Naming | None, n_clusters: int) -> None:
    """Refuse names for clusters that do not exist: they were written for another run."""
    if isinstance(naming, Mapping) and (strangers := sorted(naming.keys() - set(range(n_clusters)))):
        raise InputError(
            f"The names include cluster {strangers[0]}, but the clusters are 0 to {n_clusters - 1}. Number "
            f"them as clusters.csv does, and name an earlier run's with {option('reuse')}."
        )


def cluster_names(naming: Naming, labels: np.ndarray, n_clusters: int) -> tuple[dict[int, str], list[str]]:
    """Return the names by cluster, and notices. From known classes, a cluster takes its commonest.

    Examples
    --------
    >>> cluster_names(pd.Categorical(["B", "B", "T", "T", None]), np.array([1, 1, 1, 0, 0]), 2)
    ({0: 'T', 1: 'B'}, [])
    """
    require_clusters(naming, n_clusters)
    notices = []
    if isinstance(naming, Mapping):
        names = dict(naming)
    else:
        known = pd.Series(naming, dtype=object)[labels >= 0].dropna()
        shares = {
            int(at): part.value_counts(normalize=True) for at, part in known.groupby(labels[known.index])
        }
        names = {at: str(share.index[0]) for at, share in shares.items()}
        if mixed := [
            f"{at} ({share.iloc[0]:.0%} {quote(names[at])})"
            for at, share in shares.items()
            if share.iloc[0] <= 0.5
        ]:
            notices.append(f"At most half of these clusters' known samples fit the name: {', '.join(mixed)}.")
    return names, notices
