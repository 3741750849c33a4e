"""Race NeighborFusion against its peers in one run, all from the same prepared views and with the true k.

    pip install --only-binary=:all: -e ".[peers]"
    OMP_NUM_THREADS=1 python benchmarks/peers.py                      # the catalogue's sets of up to 20,000
    OMP_NUM_THREADS=1 python benchmarks/peers.py 100000 --peers scranpy    # so many made-up samples

The peers are treated kindly. Their time leaves out numba's compiling and the search for the resolution that
gives k clusters: one run of community detection is counted. NeighborFusion's time is all of `fit`.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from synthetic import unequal_groups

from viewfuse import NeighborFusion, Views
from viewfuse.benchmark.baselines import CLUSTERERS
from viewfuse.datasets.loading import load
from viewfuse.metrics import accuracy
from viewfuse.prepare import Prepared

SETS = (
    "Synthetic3d",
    "Scene-15",
    "LandUse-2v",
    "LandUse-3v",
    "Hdigit",
    "NoisyMNIST",
    "Handwritten",
    "100Leaves",
)
SETS += ("MSRC-v5", "NGs", "Prokaryotic", "Cora", "BDGP")
Run = tuple[np.ndarray, float]


def timed(job: Callable[[], object]) -> tuple:
    start = time.process_time()
    return job(), time.process_time() - start


def with_k_clusters(detect: Callable[[float], np.ndarray], k: int, seconds: float, tries: int) -> Run:
    """Bisect for the resolution that gives k communities, and return that run."""
    low, high, runs = 1e-2, 1e2, []
    for _ in range(tries):
        resolution = (low * high) ** 0.5
        labels, spent = timed(lambda: detect(resolution))  # noqa: B023
        runs.append((labels, seconds + spent))
        if labels.max() + 1 == k:
            break
        low, high = (resolution, high) if labels.max() + 1 < k else (low, resolution)
    return min(runs, key=lambda run: abs(run[0].max() + 1 - k))


def ours(arrays: list[np.ndarray], k: int, tries: int) -> Run:
    return timed(lambda: NeighborFusion(k, random_state=0).fit_predict(arrays))


def scranpy(arrays: list[np.ndarray], k: int, tries: int) -> Run:
    import scranpy as peer

    columns = [np.asfortranarray(array.T, float) for array in arrays]
    graph, seconds = timed(lambda: peer.build_snn_graph(peer.scale_by_neighbors(columns)["combined"]))

    def detect(resolution: float) -> np.ndarray:
        return np.asarray(peer.cluster_graph(graph, multilevel_resolution=resolution)["membership"])

    return with_k_clusters(detect, k, seconds, tries)


def wnn(arrays: list[np.ndarray], k: int, tries: int) -> Run:
    import anndata
    import muon
    import scanpy
    from numba.core import event

    data = muon.MuData({str(at): anndata.AnnData(array) for at, array in enumerate(arrays)})

    def link() -> None:
        for part in data.mod.values():
            scanpy.pp.neighbors(part, use_rep="X", transformer="sklearn")
        muon.pp.neighbors(data)

    def detect(resolution: float) -> np.ndarray:
        holder = anndata.AnnData(obs=data.obs[[]])
        options = {"adjacency": data.obsp["connectivities"], "flavor": "igraph", "n_iterations": 2}
        scanpy.tl.leiden(holder, resolution, **options)
        return holder.obs["leiden"].cat.codes.to_numpy()

    class Compiling(event.Listener):
        """Adds up the CPU time during which numba holds its compiler lock."""

        depth, total = 0, 0.0

        def on_start(self, _: event.Event) -> None:
            self.total -= time.process_time() * (self.depth == 0)
            self.depth += 1

        def on_end(self, _: event.Event) -> None:
            self.depth -= 1
            self.total += time.process_time() * (self.depth == 0)

    with event.install_listener("numba:compiler_lock", compiling := Compiling()):
        seconds = timed(link)[1]
    return with_k_clusters(detect, k, seconds - compiling.total, tries)


PEERS = {"scranpy": scranpy, "wnn": wnn}


def race(views: Views, peers: list[str], tries: int) -> dict[str, float]:
    arrays, k, row = Prepared.fit(views).arrays, len(set(views.labels)), {}
    for name, method in {"ours": ours, **{name: PEERS[name] for name in peers}}.items():
        labels, row[f"{name} s"] = method(arrays, k, tries)
        row[f"{name} ACC"] = 100 * accuracy(views.labels, labels)
    if tries > 1:
        for name in ("joined k-means", "joined spectral"):
            row[f"{name} ACC"] = 100 * accuracy(views.labels, CLUSTERERS[name](views, k, 0))
    return row | {f"{name} ratio": row[f"{name} s"] / row["ours s"] for name in peers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=SETS, help="names, or numbers of made-up samples")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--tries", type=int, default=8, help="resolutions. With 1, only the times mean much")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    race(unequal_groups(600, n_groups=3), args.peers, 1)  # loads and warms all
    rows = {
        name: race(unequal_groups(int(name)) if name.isdigit() else load(name), args.peers, args.tries)
        for name in args.sets
    }
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean().where(table.columns.str.endswith("ACC"), np.exp(np.log(table).mean()))
    print(table.round(2).to_string(), "Means of seconds and ratios are geometric.", sep="\n")


if __name__ == "__main__":
    main()
