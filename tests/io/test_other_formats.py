"""Workbooks, Parquet and single-cell files."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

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
