"""Made-up input for the benchmarks."""

import numpy as np

from viewfuse import Views


def unequal_groups(n_samples: int, n_groups: int = 20, width: int = 50, seed: int = 0) -> Views:
    """Return two labelled views of well-separated groups, whose shares of 20 run from 0.2% to 22%."""
    rng = np.random.default_rng(seed)
    shares = np.geomspace(1, 110 if n_groups == 20 else 3, n_groups)
    labels = rng.choice(n_groups, n_samples, p=shares / shares.sum())
    matrices = {}
    for name in ("first", "second"):
        matrices[name] = rng.standard_normal((n_samples, width), dtype=np.float32)
        matrices[name] += rng.normal(size=(n_groups, width)).astype(np.float32)[labels]
    return Views(matrices, labels=labels)
