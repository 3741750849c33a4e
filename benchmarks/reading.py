"""Time ``viewfuse.read`` against the usual library call, for each format.

python benchmarks/reading.py [N_SAMPLES [FORMAT...]]

Times are the best of three in CPU seconds, those of child processes included.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import rdata
from scipy import io, sparse
from scipy.io import arff

import viewfuse

WIDTH = 50
EXCEL_WIDTH = 10  # writing more takes minutes


def write_gct(table, path):
    body = table.T.rename_axis("Name").assign(Description="na")[["Description", *table.index]]
    path.write_text(f"#1.2\n{table.shape[1]}\t{len(table)}\n" + body.to_csv(sep="\t"))


def write_arff(table, path):
    header = "".join(f"@attribute {name} real\n" for name in table)
    path.write_text(f"@relation r\n{header}@data\n" + table.to_csv(index=False, header=False))


def write_10x(table, path):
    path.mkdir()
    io.mmwrite(path / "matrix.mtx", sparse.coo_array(counts(table).T))
    (path / "barcodes.tsv").write_text("\n".join(table.index))
    (path / "genes.tsv").write_text("\n".join(f"g{i}\tG{i}" for i in range(2000)))


def read_10x(path):
    lists = [pd.read_csv(path / name, sep="\t", header=None) for name in ("barcodes.tsv", "genes.tsv")]
    return io.mmread(path / "matrix.mtx").T.tocsr(), lists


def counts(table):
    matrix = sparse.random(len(table), 2000, 0.05, "csr", np.float32, np.random.default_rng(0))
    matrix.data = np.ceil(10 * matrix.data)
    return matrix


def cells(table):
    return anndata.AnnData(counts(table), obs=pd.DataFrame(index=table.index))


def embeddings(table):
    vectors = np.random.default_rng(0).random((len(table), 384), np.float32)
    return pd.DataFrame({"id": table.index, "embedding": list(vectors)})


FORMATS = {
    "x.csv": (pd.DataFrame.to_csv, pd.read_csv),
    "genes.csv": (lambda table, path: table.T.rename_axis("gene").to_csv(path), pd.read_csv),
    "x.gct": (write_gct, lambda path: pd.read_csv(path, sep="\t", skiprows=2)),
    "x.arff": (write_arff, arff.loadarff),
    "x.xlsx": (
        lambda table, path: table.iloc[:, :EXCEL_WIDTH].to_excel(path),
        lambda path: pd.read_excel(path, engine="calamine"),
    ),
    "x.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "embedding.parquet": (lambda table, path: embeddings(table).to_parquet(path), pd.read_parquet),
    "x.mat": (lambda table, path: io.savemat(path, {"X": table.values}, do_compression=True), io.loadmat),
    "x.npz": (lambda table, path: np.savez(path, x=table.values), lambda path: np.load(path)["x"]),
    "x.npy": (lambda table, path: np.save(path, table.values), np.load),
    "x.rds": (lambda table, path: rdata.write_rds(path, table.reset_index(drop=True)), rdata.read_rds),
    "x.h5ad": (lambda table, path: cells(table).write_h5ad(path), anndata.read_h5ad),
    "x.zarr": (lambda table, path: cells(table).write_zarr(path), anndata.read_zarr),
    "10x": (write_10x, read_10x),
}


def seconds(read, path, repeats=1):
    times = []
    for _ in range(3):
        start = sum(os.times()[:4])
        for _ in range(repeats):
            read(path)
        times.append((sum(os.times()[:4]) - start) / repeats)
    return seconds(read, path, 20) if min(times) < 0.05 and repeats == 1 else min(times)


def main():
    warnings.simplefilter("ignore")
    n_samples = int(sys.argv[1]) if sys.argv[1:] else 100_000
    values = np.random.default_rng(0).normal(size=(n_samples, WIDTH)).round(4)
    ids = pd.Index([f"S{i:07}" for i in range(n_samples)], name="id")
    table = pd.DataFrame(values, ids).add_prefix("m")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or FORMATS:
            write, usual = FORMATS[name]
            write(table, path := Path(folder) / name)
            ours, theirs = seconds(viewfuse.read, path), seconds(usual, path)
            print(
                f"{name:18} read {ours:6.3f}   usual {theirs:6.3f}   ratio {ours / theirs:4.1f}", flush=True
            )


if __name__ == "__main__":
    main()
