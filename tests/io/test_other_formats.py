"""Workbooks, Parquet and single-cell files."""

import gzip
import sys
import uuid

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import io, sparse

from viewfuse import InputError
from viewfuse.io import labelled, read, read_metadata


def assert_views(views, **tables):
    assert views.names == list(tables)
    for name, table in tables.items():
        matrix = views.matrices[name]
        np.testing.assert_allclose(matrix.toarray() if sparse.issparse(matrix) else matrix, table, rtol=1e-14)
        assert list(views.sample_ids) == list(map(str, table.index))
        assert list(views.feature_names[name]) == list(table.columns)


def test_a_workbook_has_a_view_for_each_sheet(base, tmp_path):
    (a, b), truth, path = base[0].values(), base[1], tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Made in May", "Ask the lab"]}).to_excel(
            book, sheet_name="notes", index=False
        )
        a.assign(seen=pd.Timestamp("2024-05-01")).to_excel(book, sheet_name="a", startrow=3, startcol=2)
        book.sheets["a"]["A1"] = "Table S1"
        b[::-1].T.to_excel(book, sheet_name="b")
        truth[::-1].map("type {}".format).to_excel(book, sheet_name="diagnosis")
        pd.DataFrame().to_excel(book, sheet_name="empty")
    assert_views(read(path), a=a, b=b)
    assert read(f"old={path}", views="old_a").names == ["old_a"]
    for labels in ("diagnosis", "group", f"{path}:diagnosis"):
        assert list(read(path, labels=labels).labels) == [f"type {group}" for group in truth]


def test_a_workbook_with_one_sheet_and_whole_number_ids(base, tmp_path):
    a = base[0]["a"].set_axis(pd.RangeIndex(1001, 1121, name="patient"))
    a.to_excel(tmp_path / "a.xlsx")
    assert_views(read((tmp_path / "a.xlsx").rename(tmp_path / "a")), a=a)
    a.astype(object).assign(a3=[*a.a3[:-1], "oops"]).to_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match='sheet "Sheet1": row 121 has "oops" in column "a3"'):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "index", [None, pd.RangeIndex(1001, 1121, name="k"), pd.Index(10**17 + 9 * np.arange(120), name="k")]
)
@pytest.mark.parametrize("as_column", [False, True])
def test_parquet(base, tmp_path, index, as_column):
    a, b = (table if index is None else table.set_axis(index) for table in base[0].values())
    a = a.assign(flag=a.a0 > 0, count=pd.array([*range(119), None], dtype="Int64"))
    more = a.assign(site=pd.Categorical(["x", "y"] * 60), seen=pd.Timestamp("2024-05-01"))
    (more.reset_index() if as_column else more).to_parquet(tmp_path / "a.parquet")
    b[::-1].to_parquet(tmp_path / "b.parquet")
    assert_views(read(tmp_path / "a.parquet", tmp_path / "b.parquet"), a=a.astype(float), b=b)


def test_parquet_with_an_embedding_in_one_column(base, tmp_path):
    a = base[0]["a"]
    pd.DataFrame({"id": a.index, "a": list(a.to_numpy())}).to_parquet(tmp_path / "a.parquet")
    assert_views(read(tmp_path / "a.parquet"), a=a)


@pytest.fixture
def mdata(base):
    mudata = pytest.importorskip("mudata")
    (a, b), truth = base[0].values(), base[1]
    rna, adt = mudata.AnnData(a[:100]), mudata.AnnData(b[:19:-1])
    rna.X = sparse.csr_matrix(rna.X)
    rna.layers["counts"], rna.obsm["X_pca"] = 2 * rna.X, a.to_numpy()[:100, :3]
    rna.obs["type"] = truth.map("type {}".format).astype("category")
    with mudata.set_options(pull_on_update=False):
        yield mudata.MuData({"rna": rna, "adt": adt})


def test_h5mu(base, mdata, tmp_path):
    path = tmp_path / "cells.h5mu"
    mdata.write(path)
    for views in (read(path, labels="type"), labelled(mdata, "rna:type")):
        assert views.names == ["rna", "adt"]
        assert list(views.sample_ids) == list(mdata.obs_names)
        assert views.present.sum(axis=0).tolist() == [100, 100]
        assert sparse.issparse(views.matrices["rna"])
        both = views[views.present.all(axis=1)]
        np.testing.assert_array_equal(both.matrices["rna"].toarray(), base[0]["a"].loc[both.sample_ids])
        np.testing.assert_array_equal(both.matrices["adt"], base[0]["b"].loc[both.sample_ids])
        assert list(both.labels) == [f"type {group}" for group in base[1][both.sample_ids]]
    assert_views(read(path, views="rna", layer="counts"), rna=2 * base[0]["a"][:100])
    assert read(path, layer="rna:X_pca").matrices["rna"].shape == (120, 3)
    with pytest.raises(InputError, match=r'no layer "count". The nearest is "counts"'):
        read(path, layer="count")


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_h5ad_beside_a_table(base, mdata, tmp_path):
    rna, path = mdata["rna"], tmp_path / "rna.h5ad"
    rna.var_names = ["twin", "twin", *rna.var_names[2:]]
    rna.write(path)
    base[0]["b"][:100].T.to_csv(tmp_path / "b.csv")
    expected = base[0]["a"][:100].set_axis(rna.var_names, axis=1)
    assert_views(read(path, tmp_path / "b.csv"), rna=expected, b=base[0]["b"][:100])
    assert read(path, layer="X,X_pca").names == ["rna_X_pca", "rna_X"]
    assert read_metadata(path, ["S099", "S000"]).type.tolist() == ["type 2", "type 0"]


def test_the_single_cell_extra_is_named_when_it_is_lacking(mdata, tmp_path, monkeypatch):
    mdata.write(tmp_path / "cells.h5mu")
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match=r'cells.h5mu.*pip install "\.\[singlecell\]"'):
        read(tmp_path / "cells.h5mu")


def test_10x_is_split_by_feature_type(base, tmp_path):
    a, b = (table.abs().round() for table in base[0].values())
    counts = sparse.csc_array(np.hstack([a, b]).T.astype(np.int32))
    with h5py.File(tmp_path / "filtered.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(data=counts.data, indices=counts.indices, indptr=counts.indptr, shape=counts.shape)
        group["barcodes"] = a.index.to_numpy("S")
        group["features/name"] = np.array([*a.columns, *b.columns], dtype="S")
        group["features/feature_type"] = np.repeat([b"Gene Expression", b"Antibody Capture"], [10, 6])
    assert_views(read(tmp_path / "filtered.h5"), **{"Gene Expression": a, "Antibody Capture": b})
    with h5py.File(tmp_path / "filtered.h5", "r+") as file:
        file["matrix/indices"][0] = 10**6
    with pytest.raises(InputError, match=r"filtered.h5 is damaged"):
        read(tmp_path / "filtered.h5")


def test_parquet_with_uuids_a_tensor_and_a_null(base, tmp_path):
    a, b = base[0].values()
    ids = [uuid.UUID(int=7**30 * number) for number in range(1, 121)]
    keys = pa.array([it.bytes for it in ids], pa.binary(16))
    keys = keys.cast(pa.uuid()) if hasattr(pa, "uuid") else keys
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(a).reshape(120, 2, 5))
    pq.write_table(pa.table({"uuid": keys, "a": tensor}), tmp_path / "a.parquet")
    lists = [None, *b.to_numpy()[1:].tolist()]
    pq.write_table(pa.table({"id": list(map(str, ids)), "b": lists})[::-1], tmp_path / "b.parquet")
    views = read(tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert np.argwhere(~views.present).tolist() == [[0, 1]]
    assert_views(views[1:], a=a.set_axis(ids)[1:], b=b.set_axis(ids)[1:])
    assert np.flatnonzero(read(tmp_path / "b.parquet").empty).tolist() == [119]


def test_a_folder_of_parquet_parts(base, tmp_path):
    a, folder = base[0]["a"], tmp_path / "a"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for part in range(12):
        a[10 * part : 10 * part + 10].to_parquet(folder / f"part.{part}.parquet")
    assert_views(read(folder), a=a)
    a.assign(plate=base[1]).to_parquet(tmp_path / "split", partition_cols=["plate"])
    views = read(tmp_path / "split")
    assert_views(views, split=a)
    assert list(views.metadata.plate) == list(base[1].astype(str))


def test_a_modality_without_x_and_an_embedding_of_all(base, mdata, tmp_path):
    mdata.obsm["X_joint"] = joint = np.random.default_rng(0).random((120, 4))
    mdata["adt"].X = None
    mdata.write(path := tmp_path / "cells.h5mu")
    for views in (read(path), labelled(mdata)):
        assert views.names == ["rna"]
        assert any('"adt"' in notice for notice in views.notices)
        assert views.metadata.type[0] == "type 0"
    views = read(path, layer="X_joint")
    assert (views.names, list(views.sample_ids)) == (["X_joint"], list(mdata.obs_names))
    np.testing.assert_array_equal(views.matrices["X_joint"], joint)
    with pytest.raises(InputError, match='"adt" has no matrix X'):
        read(path, views="adt")


@pytest.mark.filterwarnings("ignore")
def test_zarr(base, mdata, tmp_path):
    mdata["rna"].write_zarr(tmp_path / "rna.zarr")
    mdata.write_zarr(tmp_path / "cells.zarr")
    assert_views(read(tmp_path / "rna.zarr"), rna=base[0]["a"][:100])
    views = read(tmp_path / "cells.zarr", labels="type")
    assert (views.names, views.labels[0]) == (["rna", "adt"], "type 0")


def test_an_h5ad_from_before_anndata_had_groups(base, tmp_path):
    pytest.importorskip("anndata")
    a, truth = base[0]["a"], base[1]
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["X"] = a.to_numpy()
        file["obs"] = np.array(list(truth.items()), dtype=[("index", "S4"), ("type", "i1")])
        file["var"] = np.array([(name,) for name in a], dtype=[("index", "S2")])
        file["uns/type_categories"] = np.array([b"B", b"NK", b"T"])
    views = read(tmp_path / "old.h5ad", labels="type")
    assert_views(views, old=a)
    assert list(views.labels[::40]) == ["B", "NK", "T"]


def write_10x(folder, counts, features, name="features.tsv", prefix="", packed=True):
    folder.mkdir(parents=True, exist_ok=True)
    io.mmwrite(folder / f"{prefix}matrix.mtx", sparse.coo_array(counts.T))
    (folder / f"{prefix}barcodes.tsv").write_text("".join(f"AAC{i}-1\n" for i in range(len(counts))))
    (folder / f"{prefix}{name}").write_text("".join("\t".join(feature) + "\n" for feature in features))
    for file in list(folder.iterdir()) if packed else ():
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder


@pytest.mark.parametrize(
    ("layout", "given"),
    [
        ({}, "run"),
        ({"name": "genes.tsv", "packed": False}, "run"),
        ({"name": "genes.tsv", "packed": False}, "."),
        ({"prefix": "GSM1_"}, "run/GSM1_matrix.mtx.gz"),
        ({}, "run/*"),
    ],
)
def test_10x_folders(tmp_path, layout, given):
    counts = np.random.default_rng(0).poisson(5, (30, 3))
    kind = () if "name" in layout else ("Gene Expression",)
    write_10x(tmp_path / "run", counts, [(f"ENSG{i}", f"G{i}", *kind) for i in range(3)], **layout)
    views = read(*(tmp_path.glob(given) if "*" in given else [tmp_path / given]))
    (name,) = views.names
    assert (views.sample_ids[1], list(views.feature_names[name])) == ("AAC1-1", ["G0", "G1", "G2"])
    np.testing.assert_array_equal(views.matrices[name].toarray(), counts)


def test_sample_tags_and_guides_are_no_views_unless_named(tmp_path):
    kinds = {
        "CD3E": "Gene Expression",
        "CD3": "Antibody Capture",
        "Hashtag_1": "Antibody Capture",
        "CMO301": "Multiplexing Capture",
        "sg1": "CRISPR Guide Capture",
    }
    folder = write_10x(tmp_path, np.full((30, 5), 9), [(name, name, kind) for name, kind in kinds.items()])
    views = read(folder)
    assert {name: list(it) for name, it in views.feature_names.items()} == {
        "Gene Expression": ["CD3E"],
        "Antibody Capture": ["CD3"],
    }
    assert read(folder, views="CRISPR Guide Capture").names == ["CRISPR Guide Capture"]


@pytest.mark.parametrize("depth", [100, 5_000])
def test_the_empty_droplets_of_a_raw_matrix(tmp_path, depth):
    rng = np.random.default_rng(0)
    is_cell = rng.permutation(6_000) < 900
    totals = np.where(is_cell, depth * rng.lognormal(0, 0.4, 6_000), rng.integers(4, size=6_000))
    counts, features = rng.multinomial(totals.astype(int), [0.1] * 10), [(f"G{i}",) for i in range(10)]
    np.testing.assert_array_equal(read(write_10x(tmp_path / "raw", counts, features)).empty, ~is_cell)
    assert not read(write_10x(tmp_path / "filtered", counts[is_cell], features)).empty.any()


def test_the_files_of_a_10x_folder_must_fit(tmp_path):
    with pytest.raises(InputError, match="is 3 × 30, but the files beside it list 2 features"):
        read(write_10x(tmp_path, np.ones((30, 3)), [("a",), ("b",)]))
