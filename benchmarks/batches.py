"""Time a fit with batches beside harmonypy alone, in one run.

    OMP_NUM_THREADS=1 python benchmarks/batches.py 400000 13    # made-up samples and batches
    OMP_NUM_THREADS=1 python benchmarks/batches.py counts.npz samples.parquet --k 6

A real set is one view, and a table with the columns `batch` and `label`. harmonypy gets the prepared view.
"""

import argparse
import resource
import time

import harmonypy
import numpy as np
import pandas as pd
from scipy import sparse
from synthetic import unequal_groups

from viewfuse import NeighborFusion, Views
from viewfuse.metrics import scores
from viewfuse.prepare import Prepared


def made_up(n_samples: int, n_batches: int) -> tuple[Views, np.ndarray]:
    rng, views = np.random.default_rng(0), unequal_groups(n_samples, n_groups=6, width=20)
    batch = rng.integers(n_batches, size=n_samples)
    for matrix in views.matrices.values():
        matrix += rng.normal(size=(n_batches, 20)).astype(np.float32)[batch]
    return views, batch


def real(matrix: str, table: str) -> tuple[Views, np.ndarray]:
    content, facts = np.load(matrix), pd.read_parquet(table)
    values = content["values"] if "values" in content else sparse.load_npz(matrix)
    return Views({"view": values}, labels=facts["label"]), facts["batch"].to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("input", nargs=2)
    parser.add_argument("--k", type=int, default=6)
    args = parser.parse_args()
    views, batch = made_up(*map(int, args.input)) if args.input[0].isdigit() else real(*args.input)
    start = time.process_time()
    labels = NeighborFusion(args.k, random_state=0).fit(views, batch=batch).labels_
    ours, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    joined, start = Prepared.fit(views).joined, time.process_time()
    harmonypy.run_harmony(joined, pd.DataFrame({"batch": batch.astype(str)}), "batch", verbose=False)
    theirs, ari = time.process_time() - start, scores(views.labels, labels)["ari"]
    print(
        f"fit {ours:.1f} s, ARI {ari:.3f}, peak {peak:.2f} GB"
        f"; harmonypy {theirs:.1f} s; ratio {theirs / ours:.1f}"
    )


if __name__ == "__main__":
    main()
