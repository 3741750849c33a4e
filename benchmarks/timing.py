"""Time every feature through Python and through the command line, on a small and a large input.

    python benchmarks/timing.py                 # 2,000 and 100,000 samples
    python benchmarks/timing.py --jobs 1000000  # only the whole command and predict
    python benchmarks/timing.py --against OTHER/src --tables A.csv B.csv  # both commands, against a checkout

Times are wall seconds. A command's time includes starting Python and importing, and its peak memory
includes the input. A comparison takes turns between the two checkouts, and gives median CPU seconds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import psutil
from scipy import io
from synthetic import unequal_groups

import viewfuse
from viewfuse.explain.follow_up import FollowUp
from viewfuse.explain.markers import find_markers
from viewfuse.explain.survival import compare_survival
from viewfuse.methods import make
from viewfuse.metrics import scores
from viewfuse.report.neighbor_graph import neighbor_graph

EXCEL_ROWS = 5000
Row = tuple[str, str, float]


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def command(feature: str, *arguments: object) -> Iterator[Row]:
    start = time.perf_counter()
    line = [sys.executable, "-m", "viewfuse", *map(str, arguments)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:  # the system's own figure would start from this large process's
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(line)}")
    yield feature, "command", time.perf_counter() - start
    yield feature, "peak MB", round(peak / 1e6)


def write_files(views: viewfuse.Views, folder: Path) -> dict[str, list[Path]]:
    """Save the views in each format, and return the files by format."""
    import anndata
    import mudata

    ids = pd.Index([f"S{row}" for row in range(len(views))], name="id")
    frames = {name: pd.DataFrame(x, ids).add_prefix(name) for name, x in views.matrices.items()}
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", float_format="%.4f")
        frame.to_parquet(folder / f"{name}.parquet")
        anndata.AnnData(frame).write(folder / f"{name}.h5ad")
    with pd.ExcelWriter(folder / "views.xlsx") as workbook:
        for name, frame in frames.items():
            frame[:EXCEL_ROWS].to_excel(workbook, sheet_name=name)
    mudata.MuData({name: anndata.AnnData(frame) for name, frame in frames.items()}).write(
        folder / "views.h5mu"
    )
    io.savemat(folder / "views.mat", views.matrices)
    np.savez(folder / "views.npz", **views.matrices)
    write_10x(np.hstack(list(views.matrices.values())) > 2, ids, folder / "views.h5")
    kinds = ("csv", "parquet", "xlsx", "mat", "npy", "npz", "h5ad", "h5mu", "h5")
    return {kind: sorted(folder.glob(f"*.{kind}")) for kind in kinds}


def write_10x(counts: np.ndarray, ids: pd.Index, path: Path) -> None:
    with h5py.File(path, "w") as file:
        matrix = file.create_group("matrix")
        matrix["indices"], matrix["indptr"] = counts.nonzero()[1], np.r_[0, counts.sum(axis=1).cumsum()]
        matrix["data"], matrix["shape"] = np.ones(counts.sum(), np.int32), counts.T.shape
        matrix["barcodes"] = ids.to_numpy().astype("S")
        matrix["features/id"] = matrix["features/name"] = [f"f{at}".encode() for at in range(counts.shape[1])]
        matrix["features/feature_type"] = np.resize(
            [b"Gene Expression", b"Antibody Capture"], counts.shape[1]
        )


def features(views: viewfuse.Views, folder: Path, files: list[Path]) -> Iterator[Row]:
    yield from command("start-up (--help)", "--help")
    for kind, paths in write_files(views, folder).items():
        feature = f"read .{kind}" + (f" (at most {EXCEL_ROWS:,} rows)" if kind == "xlsx" else "")
        yield feature, "Python", timed(partial(viewfuse.read, *paths))
        yield from command(feature, "inspect", *paths)
    for method in ("thcrl", "moriran"):
        feature = f"{method}, compact, k given"
        yield feature, "Python", timed(partial(make(method, compact=True, n_clusters=20).fit, views))
        options = ("--method", method, "--compact", "-k", 20, "-o", folder / method)
        yield from command(feature, "cluster", *files, *options)
    model = viewfuse.NeighborFusion(20, random_state=0).fit(views[:2000])
    yield "choose k and place", "Python", timed(partial(model.recluster, views, "auto"))
    yield "verdict and stability", "Python", timed(partial(model.diagnose, views))
    scales = {name: preparation.values for name, preparation in model.preparation_.items()}
    yield "markers", "Python", timed(partial(find_markers, views, model.labels_, model.n_clusters_, scales))
    result = viewfuse.cluster(views, 20, reuse=model)
    yield "write tables and report", "Python", timed(partial(result.write, folder / "written"))
    rng = np.random.default_rng(0)
    follow_up = FollowUp(rng.exponential(size=len(views)), rng.integers(2, size=len(views)), "time", "event")
    yield "survival", "Python", timed(partial(compare_survival, follow_up, model.labels_, model.n_clusters_))
    yield "neighbour graph", "Python", timed(partial(neighbor_graph, model.embedding_, model.labels_ >= 0))
    batched = partial(viewfuse.cluster, views, 20, batch=np.arange(len(views)) % 4)
    yield "whole job, k given, 4 batches", "Python", timed(batched)
    yield "save", "Python", timed(partial(model.save, folder / "model"))
    yield "load", "Python", timed(partial(viewfuse.load, folder / "model"))
    yield "predict one sample", "Python", min(timed(partial(model.predict, views[:1])) for _ in range(5))
    np.savez(folder / "one.npz", **views[:1].matrices)
    yield from command(
        "predict one sample", "predict", folder / "model", folder / "one.npz", "-o", folder / "one"
    )


def jobs(views: viewfuse.Views, folder: Path, files: list[Path]) -> Iterator[Row]:
    yield from command("whole job, k chosen", "cluster", *files, "-o", folder / "out")
    found = pd.read_csv(folder / "out/clusters.csv", usecols=["cluster"])["cluster"]
    smallest = found[views.labels == pd.Series(views.labels).value_counts().idxmin()].value_counts()
    print(
        f"{len(views):,} samples: k = {found.nunique()}, ARI {scores(views.labels, found)['ari']:.3f}; "
        f"the smallest group has {smallest.sum()}, of which {smallest.max()} are in a cluster of "
        f"{(found == smallest.idxmax()).sum()}"
    )
    yield from command(
        "predict all", "predict", folder / "out/model.safetensors", *files, "-o", folder / "new"
    )
    yield "whole job, k chosen", "Python", timed(lambda: viewfuse.cluster(views).write(folder / "python"))
    model = viewfuse.NeighborFusion(20, random_state=0)
    yield "fit, k given", "Python", timed(partial(model.fit, views))
    yield "predict all", "Python", timed(partial(model.predict, views))


def compare(other: Path, tables: list[Path], repeats: int = 7) -> pd.DataFrame:
    """Return the CPU seconds of ``cluster`` and ``predict`` on these tables, there and here."""
    checkouts, rows = {"other": other, "this": Path(viewfuse.__file__).parents[1]}, []
    with tempfile.TemporaryDirectory() as folder:
        for _, (name, source) in product(range(repeats), checkouts.items()):
            # Both get compiled bytecode, as an installed package has, even from a read-only checkout.
            cached = {"PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode")), "PYTHONDONTWRITEBYTECODE": ""}
            environment = os.environ | cached | {"PYTHONPATH": str(source)}
            model, placed = Path(folder, name), Path(folder, "placed")
            for words in (["cluster", *tables, "-o", model], ["predict", model, *tables, "-o", placed]):
                line = [sys.executable, "-m", "viewfuse", *words, "--overwrite"]
                before = sum(os.times()[2:4])
                subprocess.run(line, env=environment, check=True, capture_output=True)
                rows.append((words[0], name, sum(os.times()[2:4]) - before))
    table = pd.DataFrame(rows, columns=["command", "checkout", "seconds"])
    table = table.pivot_table("seconds", "command", "checkout", aggfunc="median")
    return table.assign(times_as_fast=table["other"] / table["this"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 100_000])
    parser.add_argument("--jobs", action="store_true", help="leave out the single features")
    parser.add_argument("--against", type=Path, metavar="SRC", help="the src folder of another checkout")
    parser.add_argument("--tables", type=Path, nargs="+", help="the input of that comparison")
    options = parser.parse_args()
    if options.against:
        if not (options.tables and (options.against / "viewfuse").is_dir()):
            parser.error("--against takes a folder that holds the package viewfuse, and needs --tables")
        print(compare(options.against, options.tables).round(2))
        return
    rows = []
    for size in options.sizes:
        views = unequal_groups(size, seed=1)
        with tempfile.TemporaryDirectory() as name:
            files = [Path(name, f"{view}.npy") for view in views.names]
            for path, matrix in zip(files, views.matrices.values(), strict=True):
                np.save(path, matrix)
            for part in (jobs,) if options.jobs else (jobs, features):
                rows += [(size, *row) for row in part(views, Path(name), files)]
    table = pd.DataFrame(rows, columns=["samples", "feature", "way", "seconds"])
    print(
        table.pivot_table("seconds", "feature", ["samples", "way"], sort=False).round(3).to_string(na_rep="")
    )


if __name__ == "__main__":
    main()
