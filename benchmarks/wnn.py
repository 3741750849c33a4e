"""Time NeighborFusion beside muon's weighted nearest neighbours (WNN) with Leiden, in one run.

    pip install -e ".[peers]"
    OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 python benchmarks/wnn.py    # public sets of 2,000 samples or more
    python benchmarks/wnn.py 100000                                   # so many synthetic samples

WNN is treated kindly. Its time leaves out numba's compiling, the preparation of the views (it is given
viewfuse's) and the search for the resolution that yields k clusters: one Leiden run is counted.
NeighborFusion's time is all of `fit`.
"""

import sys
import time
import warnings
from collections.abc import Callable

import anndata
import muon
import numpy as np
import pandas as pd
import scanpy
from numba.core import event
from synthetic import unequal_groups

from viewfuse import NeighborFusion, Views
from viewfuse.datasets.loading import load
from viewfuse.metrics import scores
from viewfuse.prepare import Preparation

SETS = ("Scene-15", "LandUse-2v", "LandUse-3v", "Hdigit", "Handwritten", "Cora", "BDGP")


class Compiling(event.Listener):
    """Adds up the time during which numba holds its compiler lock."""

    def __init__(self) -> None:
        self.depth, self.total = 0, np.zeros(2)

    def on_start(self, _: event.Event) -> None:
        self.total -= clocks() * (self.depth == 0)
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        self.total += clocks() * (self.depth == 0)


def clocks() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])


def timed(job: Callable[[], object]) -> np.ndarray:
    """Return the CPU and wall seconds that a job takes, apart from compiling."""
    with event.install_listener("numba:compiler_lock", compiling := Compiling()):
        start = clocks()
        job()
        return clocks() - start - compiling.total


def wnn(views: Views, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return WNN's labels and seconds."""
    parts = {name: anndata.AnnData(Preparation.fit(x)[1].rows) for name, x in views.matrices.items()}
    data = muon.MuData(parts)

    def graph() -> None:
        for part in parts.values():
            scanpy.pp.neighbors(part, use_rep="X", transformer="sklearn")
        muon.pp.neighbors(data)

    seconds = timed(graph)
    holder = anndata.AnnData(obs=data.obs[[]])
    low, high, runs = 1e-3, 1e2, []
    for _ in range(10):
        resolution = (low * high) ** 0.5
        options = {"adjacency": data.obsp["connectivities"], "flavor": "igraph", "n_iterations": 2}
        spent = timed(lambda: scanpy.tl.leiden(holder, resolution, **options))  # noqa: B023
        labels = holder.obs["leiden"].cat.codes.to_numpy()
        runs.append((labels, seconds + spent))
        if labels.max() + 1 == k:
            break
        low, high = (resolution, high) if labels.max() + 1 < k else (low, resolution)
    return min(runs, key=lambda run: abs(run[0].max() + 1 - k))


def compare(views: Views) -> dict[str, float]:
    k = len(set(views.labels))
    model = NeighborFusion(k, random_state=0, device="cpu")
    ours = timed(lambda: model.fit(views))
    labels, theirs = wnn(views, k)
    row = {}
    for name, found, seconds in (("ours", model.labels_, ours), ("wnn", labels, theirs)):
        score = scores(views.labels, found)
        row |= {f"{name}_acc": score["acc"], f"{name}_ari": score["ari"], f"{name}_cpu_s": seconds[0]}
    return row | {"cpu_ratio": theirs[0] / ours[0], "wall_ratio": theirs[1] / ours[1]}


def main() -> None:
    warnings.simplefilter("ignore")
    compare(unequal_groups(600, n_groups=3))  # loads and warms both
    rows = {}
    for name in sys.argv[1:] or SETS:
        rows[name] = compare(unequal_groups(int(name)) if name.isdigit() else load(name))
        print(name, {key: round(float(value), 3) for key, value in rows[name].items()}, file=sys.stderr)
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string())
    print(f"Geometric mean of the CPU ratio: {np.exp(np.log(table['cpu_ratio']).mean()):.2f}")


if __name__ == "__main__":
    main()
