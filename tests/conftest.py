import os
from pathlib import Path

# The suite runs one worker per core, and its subprocesses inherit this.
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(pool, "1")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pytest  # noqa: E402


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("VIEWFUSE_DATA"):
        pytest.skip("set VIEWFUSE_DATA to a folder with the public data sets")
    return Path(os.environ["VIEWFUSE_DATA"]).resolve()


@pytest.fixture
def base():
    """120 samples in three well-separated groups, as tables `a` and `b`, and their groups."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"S{i:03}" for i in range(120)], name="id")
    truth = np.repeat(np.arange(3), 40)
    tables = {
        name: pd.DataFrame(
            (rng.normal(scale=5, size=(3, width))[truth] + rng.normal(size=(120, width))).round(4),
            index=ids,
            columns=[f"{name}{i}" for i in range(width)],
        )
        for name, width in (("a", 10), ("b", 6))
    }
    return tables, pd.Series(truth, index=ids, name="group")
