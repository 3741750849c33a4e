"""Peak memory of the whole job. tracemalloc sees NumPy's and SciPy's arrays, which hold the data."""

import tracemalloc

import numpy as np
from scipy import sparse

import viewfuse


def peak_of_job(views, truth, folder):
    tracemalloc.start()
    try:
        result = viewfuse.cluster(views, labels=truth)
        result.write(folder)
        result.model.predict(views)
        assert result.scores["ari"] > 0.99
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_wide_sparse_view_is_never_made_dense(tmp_path):
    rng = np.random.default_rng(0)
    truth, shape = rng.integers(5, size=20_000), (20_000, 100)
    own, anywhere = 500 * truth[:, None] + rng.integers(500, size=shape), rng.integers(100_000, size=shape)
    columns = np.where(rng.random(shape) < 0.3, own, anywhere).ravel()
    view = sparse.csr_array((np.ones(columns.size), columns, np.arange(20_001) * 100), (20_000, 100_000))
    assert peak_of_job([view], truth, tmp_path) < 1e9


def test_memory_grows_no_faster_than_the_samples(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=100_000)
    views = [4 * rng.normal(size=(4, 10))[truth] + rng.normal(size=(100_000, 10)) for _ in range(2)]
    half, whole = (
        peak_of_job([x[:n] for x in views], truth[:n], tmp_path / str(n)) for n in (50_000, 100_000)
    )
    assert whole < 2.5 * half
